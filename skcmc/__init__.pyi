from . import io as io
from ._search._candidates import Candidates as Candidates
from ._search._pairwise import PairwiseDistances as PairwiseDistances
from ._statistics._comparison import Comparison as Comparison, compare as compare
from ._statistics._groups import GroupResults as GroupResults
from ._statistics._intervals import ConfidenceInterval as ConfidenceInterval
from ._statistics._summarize import summarize as summarize
from ._statistics._summary_table import SummaryTable as SummaryTable
from ._utils._messages import EvaluationWarning as EvaluationWarning
from .accumulation._detection import DetectionAccumulator as DetectionAccumulator
from .accumulation._embedding import EmbeddingAccumulator as EmbeddingAccumulator
from .detection._box_iou import box_iou as box_iou
from .detection._errors import ErrorBreakdown as ErrorBreakdown
from .detection._metrics import (
    detection_average_precision_score as detection_average_precision_score,
    detection_confusion_matrix as detection_confusion_matrix,
    detection_f1_score as detection_f1_score,
    evaluate_detections as evaluate_detections,
)
from .detection._protocol import DetectionProtocol as DetectionProtocol
from .detection._results import DetectionResult as DetectionResult
from .detection._table import Boxes as Boxes
from .identification._from_roc import cmc_from_roc as cmc_from_roc
from .identification._menagerie import Menagerie as Menagerie, menagerie as menagerie
from .identification._metrics import (
    cmc_auc_score as cmc_auc_score,
    cmc_curve as cmc_curve,
    cmc_rank_k as cmc_rank_k,
    dir_at_fpir as dir_at_fpir,
    evaluate_identification as evaluate_identification,
    open_set_curve as open_set_curve,
)
from .identification._reid import (
    evaluate_reid as evaluate_reid,
    retrieval_average_precision_score as retrieval_average_precision_score,
    top_candidates as top_candidates,
)
from .identification._results import (
    IdentificationResult as IdentificationResult,
    ReidResult as ReidResult,
)
from .model_selection._cmc_scorer import CMCScorer as CMCScorer
from .model_selection._embedding_scorer import EmbeddingScorer as EmbeddingScorer
from .model_selection._gallery_classifier import GalleryClassifier as GalleryClassifier
from .model_selection._postprocessor import (
    DetectionPostprocessor as DetectionPostprocessor,
)
from .model_selection._split import IdentityKFold as IdentityKFold
from .plot._cmc import CMCDisplay as CMCDisplay
from .plot._detection_ap import DetectionAPDisplay as DetectionAPDisplay
from .plot._detection_errors import DetectionErrorDisplay as DetectionErrorDisplay
from .plot._detection_images import DetectionImageDisplay as DetectionImageDisplay
from .plot._detection_thresholds import (
    DetectionThresholdDisplay as DetectionThresholdDisplay,
)
from .plot._open_set import OpenSetDisplay as OpenSetDisplay
from .plot._ranked_list import RankedListDisplay as RankedListDisplay
from .plot._report import RecognitionReportDisplay as RecognitionReportDisplay
from .plot._verification import VerificationDisplay as VerificationDisplay
from .plot._zoo import ZooDisplay as ZooDisplay
from .report._write import write_report as write_report
from .verification._metrics import (
    equal_error_rate as equal_error_rate,
    evaluate_verification as evaluate_verification,
    tar_at_far as tar_at_far,
    verification_accuracy_score as verification_accuracy_score,
)
from .verification._results import VerificationResult as VerificationResult
from .verification._thresholds import OperatingPoint as OperatingPoint

__version__: str
