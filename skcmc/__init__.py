"""Judge recognition and detection systems, the scikit-learn way."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names load on first use, so that `skcmc --help` does not wait for scikit-learn.
_NAMES_BY_MODULE = {
    "_scores._pairwise": ["PairwiseDistances"],
    "_warnings": ["EvaluationWarning"],
    "detection._boxes": ["Boxes"],
    "detection._geometry": ["box_iou"],
    "detection._metrics": ["detection_average_precision_score", "evaluate_detections"],
    "detection._protocol": ["DetectionProtocol"],
    "detection._results": ["DetectionResult"],
    "identification._cmc": [
        "cmc_auc_score",
        "cmc_curve",
        "cmc_rank_k",
        "evaluate_identification",
    ],
    "identification._results": ["IdentificationResult", "ReidResult"],
    "model_selection._cmc_scorer": ["CMCScorer"],
    "plot._cmc": ["CMCDisplay"],
    "plot._detection_ap": ["DetectionAPDisplay"],
}
_MODULES = {
    name: module for module, names in _NAMES_BY_MODULE.items() for name in names
}

if TYPE_CHECKING:
    from skcmc._scores._pairwise import PairwiseDistances as PairwiseDistances
    from skcmc._warnings import EvaluationWarning as EvaluationWarning
    from skcmc.detection._boxes import Boxes as Boxes
    from skcmc.detection._geometry import box_iou as box_iou
    from skcmc.detection._metrics import (
        detection_average_precision_score as detection_average_precision_score,
        evaluate_detections as evaluate_detections,
    )
    from skcmc.detection._protocol import DetectionProtocol as DetectionProtocol
    from skcmc.detection._results import DetectionResult as DetectionResult
    from skcmc.identification._cmc import (
        cmc_auc_score as cmc_auc_score,
        cmc_curve as cmc_curve,
        cmc_rank_k as cmc_rank_k,
        evaluate_identification as evaluate_identification,
    )
    from skcmc.identification._results import (
        IdentificationResult as IdentificationResult,
        ReidResult as ReidResult,
    )
    from skcmc.model_selection._cmc_scorer import CMCScorer as CMCScorer
    from skcmc.plot._cmc import CMCDisplay as CMCDisplay
    from skcmc.plot._detection_ap import DetectionAPDisplay as DetectionAPDisplay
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
