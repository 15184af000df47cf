"""Judge recognition and detection systems, the scikit-learn way."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names load on first use, so that `skcmc --help` does not wait for scikit-learn.
_NAMES_BY_MODULE = {
    "_comparison": ["Comparison", "compare"],
    "_resampling": ["ConfidenceInterval"],
    "_scores._pairwise": ["PairwiseDistances"],
    "_warnings": ["EvaluationWarning"],
    "detection._boxes": ["Boxes"],
    "detection._errors": ["ErrorBreakdown"],
    "detection._geometry": ["box_iou"],
    "detection._metrics": ["detection_average_precision_score", "evaluate_detections"],
    "detection._protocol": ["DetectionProtocol"],
    "detection._results": ["DetectionResult"],
    "detection._threshold_metrics": [
        "detection_confusion_matrix",
        "detection_f1_score",
    ],
    "identification._cmc": [
        "cmc_auc_score",
        "cmc_curve",
        "cmc_rank_k",
        "evaluate_identification",
    ],
    "identification._from_roc": ["cmc_from_roc"],
    "identification._menagerie": ["Menagerie", "menagerie"],
    "identification._open_set_metrics": ["dir_at_fpir", "open_set_curve"],
    "identification._reid": ["evaluate_reid", "retrieval_average_precision_score"],
    "identification._results": ["IdentificationResult", "ReidResult"],
    "model_selection._cmc_scorer": ["CMCScorer"],
    "model_selection._embedding_scorer": ["EmbeddingScorer"],
    "model_selection._gallery_classifier": ["GalleryClassifier"],
    "model_selection._postprocessor": ["DetectionPostprocessor"],
    "model_selection._split": ["IdentityKFold"],
    "plot._cmc": ["CMCDisplay"],
    "plot._detection_ap": ["DetectionAPDisplay"],
    "plot._detection_errors": ["DetectionErrorDisplay"],
    "plot._open_set": ["OpenSetDisplay"],
    "plot._report": ["RecognitionReportDisplay"],
    "plot._zoo": ["ZooDisplay"],
    "verification._metrics": [
        "equal_error_rate",
        "evaluate_verification",
        "tar_at_far",
    ],
    "verification._operating_point": ["OperatingPoint"],
    "verification._results": ["VerificationResult"],
}
_MODULES = {
    name: module for module, names in _NAMES_BY_MODULE.items() for name in names
}

if TYPE_CHECKING:
    from skcmc import io as io
    from skcmc._comparison import Comparison as Comparison, compare as compare
    from skcmc._resampling import ConfidenceInterval as ConfidenceInterval
    from skcmc._scores._pairwise import PairwiseDistances as PairwiseDistances
    from skcmc._warnings import EvaluationWarning as EvaluationWarning
    from skcmc.detection._boxes import Boxes as Boxes
    from skcmc.detection._errors import ErrorBreakdown as ErrorBreakdown
    from skcmc.detection._geometry import box_iou as box_iou
    from skcmc.detection._metrics import (
        detection_average_precision_score as detection_average_precision_score,
        evaluate_detections as evaluate_detections,
    )
    from skcmc.detection._protocol import DetectionProtocol as DetectionProtocol
    from skcmc.detection._results import DetectionResult as DetectionResult
    from skcmc.detection._threshold_metrics import (
        detection_confusion_matrix as detection_confusion_matrix,
        detection_f1_score as detection_f1_score,
    )
    from skcmc.identification._cmc import (
        cmc_auc_score as cmc_auc_score,
        cmc_curve as cmc_curve,
        cmc_rank_k as cmc_rank_k,
        evaluate_identification as evaluate_identification,
    )
    from skcmc.identification._from_roc import cmc_from_roc as cmc_from_roc
    from skcmc.identification._menagerie import (
        Menagerie as Menagerie,
        menagerie as menagerie,
    )
    from skcmc.identification._open_set_metrics import (
        dir_at_fpir as dir_at_fpir,
        open_set_curve as open_set_curve,
    )
    from skcmc.identification._reid import (
        evaluate_reid as evaluate_reid,
        retrieval_average_precision_score as retrieval_average_precision_score,
    )
    from skcmc.identification._results import (
        IdentificationResult as IdentificationResult,
        ReidResult as ReidResult,
    )
    from skcmc.model_selection._cmc_scorer import CMCScorer as CMCScorer
    from skcmc.model_selection._embedding_scorer import (
        EmbeddingScorer as EmbeddingScorer,
    )
    from skcmc.model_selection._gallery_classifier import (
        GalleryClassifier as GalleryClassifier,
    )
    from skcmc.model_selection._postprocessor import (
        DetectionPostprocessor as DetectionPostprocessor,
    )
    from skcmc.model_selection._split import IdentityKFold as IdentityKFold
    from skcmc.plot._cmc import CMCDisplay as CMCDisplay
    from skcmc.plot._detection_ap import DetectionAPDisplay as DetectionAPDisplay
    from skcmc.plot._detection_errors import (
        DetectionErrorDisplay as DetectionErrorDisplay,
    )
    from skcmc.plot._open_set import OpenSetDisplay as OpenSetDisplay
    from skcmc.plot._report import RecognitionReportDisplay as RecognitionReportDisplay
    from skcmc.plot._zoo import ZooDisplay as ZooDisplay
    from skcmc.verification._metrics import (
        equal_error_rate as equal_error_rate,
        evaluate_verification as evaluate_verification,
        tar_at_far as tar_at_far,
    )
    from skcmc.verification._operating_point import OperatingPoint as OperatingPoint
    from skcmc.verification._results import VerificationResult as VerificationResult
else:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name == "io":
            return import_module("skcmc.io")
        if name not in _MODULES:
            raise AttributeError(f"module 'skcmc' has no attribute {name!r}")
        return getattr(import_module(f"skcmc.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
