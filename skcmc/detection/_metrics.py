"""The public functions of detection."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._utils._arrays import Array
from skcmc._utils._labels import as_labels, check_comparable, encode, union
from skcmc._utils._validation import check_option
from skcmc.detection._box_checks import warn_of_mistakes
from skcmc.detection._curves import mean_of_defined
from skcmc.detection._federated import frequencies_of, top_of_images, verified
from skcmc.detection._geometry import BoxFormat, check_box_formats
from skcmc.detection._input import as_table, check_aligned
from skcmc.detection._items import Item
from skcmc.detection._matching import match
from skcmc.detection._other_readings import Origins
from skcmc.detection._protocol import (
    DetectionProtocol,
    Rules,
    check_sigmas,
    resolve_protocol,
)
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.detection._table import BoxColumns, BoxTable, Images, Listing, Source
from skcmc.detection._thresholds import Counts, ScoreThreshold, count_by_class
from skcmc.detection._upright_boxes import are_fractions


def evaluate_detections(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    protocol: str | DetectionProtocol = "voc",
    iou_threshold: float | Sequence[float] | None = None,
    interpolation: str | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "xyxy",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "bbox",
    sigmas: ArrayLike | None = None,
    label_frequencies: Mapping[Any, str] | None = None,
) -> DetectionResult:
    """Match detections to the ground truth once, and return every statistic.

    Parameters
    ----------
    y_true : sequence of dict
        One dict per image: ``"boxes"`` of shape (n, 4) and ``"labels"`` of shape (n,),
        and optionally ``"difficult"``, ``"iscrowd"``, ``"area"`` and ``"image_id"``.
        Values are lists, arrays or CPU tensors, and may be empty.
    y_pred : sequence of dict
        The detections of the same images: ``"boxes"``, ``"labels"`` and ``"scores"``.
    protocol : {"voc", "voc07", "coco", "lvis"} or DetectionProtocol, default="voc"
        The rules of matching and averaging. "lvis" needs each image's
        ``"neg_labels"`` in `y_true`, and reads its ``"not_exhaustive_labels"``.
    iou_threshold : float or sequence of float, default=None
        Replaces the protocol's IoU thresholds.
    interpolation : {"all-point", "11-point", "101-point", "none"}, default=None
        Replaces the protocol's. "none" sums the precision at each hit and divides
        by the number of objects.
    max_detections : int, default=None
        Replaces the protocol's cap on the detections of each image and class, or
        with "lvis" of each image.
    box_format : str or pair of str, default="xyxy"
        "xyxy", "xywh" or "cxcywh"; "xyxy_inclusive" for pixel indices whose width is
        x2 - x1 + 1; "xywh_inclusive" where x + w is the last pixel. A pair gives the
        truth's and the detections'. Oriented boxes are corners, or "cxcywhr".
    labels : array-like, default=None
        The classes to evaluate, in order. By default all that occur, sorted.
    ties : {"order", "group"}, default="order"
        "order" ranks equal scores by image, then input order, as the reference
        tools do. "group" gives them one threshold, so input order never matters.
    iou_type : {"bbox", "segm", "keypoints", "obb"}, default="bbox"
        The geometry, and so the entry of each image's dict that is judged:

        - "segm": ``"masks"``, as a boolean array of shape (n, h, w), or a list of COCO
          RLE dicts or polygon lists. Polygons need ``"image_size"``: width, height.
        - "keypoints": ``"keypoints"`` of shape (n, k, 3), or (n, k, 2) if all are
          labelled. An object needs its ``"area"``, or else its box. The "coco"
          protocol then counts 20 detections.
        - "obb": ``"boxes"`` of shape (n, 8) or (n, 4, 2) for corners, or (n, 5) for
          "cxcywhr": centre, width, height and an angle in radians.
    sigmas : array-like of shape (k,), default=None
        The tolerance of each keypoint. By default COCO's, for 17 points.
    label_frequencies : mapping, default=None
        For ``map_rare``, ``map_common`` and ``map_frequent``, each class's "r", "c" or
        "f". By default those of the LVIS file that `y_true` was read from.

    Returns
    -------
    DetectionResult
        Later changes to the inputs do not affect it.

    See Also
    --------
    detection_average_precision_score : The mAP as a single number.
    DetectionAPDisplay : Draw the precision-recall curves.
    skcmc.io.read_coco : Read both arguments from COCO's files.

    References
    ----------
    M. Everingham et al., "The PASCAL Visual Object Classes (VOC) Challenge", IJCV
    88(2), 2010.

    T.-Y. Lin et al., "Microsoft COCO: Common Objects in Context", ECCV 2014.

    Examples
    --------
    >>> from skcmc import evaluate_detections
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "dog"]}]
    >>> found = [{"boxes": [[0, 0, 9, 8]], "labels": ["cat"], "scores": [0.8]}]
    >>> evaluate_detections(truth, found)
    Detection: 1 image, 2 objects, 1 detection
    protocol='voc', IoU > 0.5, interpolation='all-point', ties='order'
      map  0.5000
    <BLANKLINE>
    By class
    TP, FP and FN at IoU 0.5
      class      AP  TP  FP  FN
      cat    1.0000   1   0   0
      dog    0.0000   0   0   1
    """
    true_format, pred_format = check_box_formats(box_format, iou_type)
    chosen = resolve_protocol(
        protocol,
        iou_type,
        iou_threshold=iou_threshold,
        interpolation=interpolation,
        max_detections=max_detections,
    )
    check_option("ties", ties, ("order", "group"))
    rules = Rules.of(chosen, iou_type, check_sigmas(sigmas, iou_type))
    truth = as_table("y_true", y_true, true_format, scored=False, iou_type=iou_type)
    detected = as_table("y_pred", y_pred, pred_format, scored=True, iou_type=iou_type)
    check_aligned(truth, detected)
    classes = _choose_classes(labels, truth, detected)
    images = _with_unit(truth, chosen).named_like(detected.images)

    objects, detections = (_prepared(side, rules) for side in (truth, detected))
    if rules.is_federated:
        detections = top_of_images(detections, chosen.max_detections, ties == "group")
    objects = _recode(objects, truth.labels, classes)
    detections = _recode(detections, detected.labels, classes)
    if rules.is_federated:
        objects, detections = verified(objects, detections, images, classes)
    matches = match(objects, detections, classes, images, rules, ties == "group")
    given = truth.label_frequencies if label_frequencies is None else label_frequencies
    frequencies = frequencies_of(given, classes, matches.n_objects[0] > 0)

    warn_of_mistakes(
        matches,
        detections,
        Origins(truth.origin, detected.origin),
        chose_cap=max_detections is not None or not isinstance(protocol, str),
    )
    other_shapes = truth.origin.other_shapes + detected.origin.other_shapes
    return DetectionResult(
        replace(matches, frequencies=frequencies),
        Source(np.arange(len(images)), Listing.of(truth), Listing.of(detected)),
        tuple(dict.fromkeys(other_shapes)),
    )


def detection_average_precision_score(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    protocol: str | DetectionProtocol = "voc",
    iou_threshold: float | Sequence[float] | None = None,
    interpolation: str | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "xyxy",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "bbox",
    sigmas: ArrayLike | None = None,
    average: str | None = "macro",
) -> float | Array:
    """Return the mean average precision (mAP) of detections.

    Unlike :func:`sklearn.metrics.average_precision_score`, it counts the objects
    that were never detected.

    Parameters
    ----------
    y_true, y_pred : sequence of dict
        The ground truth and the detections, with one dict per image.
    protocol, iou_threshold, interpolation, max_detections, box_format, labels, \
    ties, iou_type, sigmas
        As in :func:`evaluate_detections`.
    average : {"macro", "weighted"} or None, default="macro"
        The mean over classes, that mean weighted by their objects, or each AP.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        A class without ground truth has AP NaN and stays out of the mean.

    See Also
    --------
    evaluate_detections : Every statistic, with curves and error bars.
    detection_f1_score : Judge one score threshold.

    Examples
    --------
    >>> from skcmc import detection_average_precision_score
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [1, 1]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [0.8]}]
    >>> detection_average_precision_score(truth, found)
    0.5
    """
    check_option("average", average, ("macro", "weighted", None))
    result = _evaluate(locals())
    return _average_classes(result.average_precision, average, result)


def detection_f1_score(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    score_threshold: ScoreThreshold = None,
    protocol: str | DetectionProtocol = "voc",
    iou_threshold: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "xyxy",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "bbox",
    sigmas: ArrayLike | None = None,
    average: str | None = "macro",
) -> float | Array:
    """Return the F1 of detections, at the protocol's lowest IoU threshold.

    Unlike mAP, it falls when weak detections are kept, so it can choose a threshold.

    Parameters
    ----------
    y_true, y_pred : sequence of dict
        The ground truth and the detections, with one dict per image.
    score_threshold : float or mapping, default=None
        Keep detections with at least this score: one number, or one for each
        class. None keeps all.
    protocol, iou_threshold, max_detections, box_format, labels, ties, iou_type, sigmas
        As in :func:`evaluate_detections`.
    average : {"macro", "weighted", "micro"} or None, default="macro"
        The mean over classes, that mean weighted by their objects, the F1 of
        their summed counts, or each F1.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        A class without ground truth has F1 NaN and stays out of the mean; only
        "micro" counts its false positives.

    Examples
    --------
    >>> from skcmc import detection_f1_score
    >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": [1]}]
    >>> boxes = [[0, 0, 9, 9], [20, 20, 29, 29]]
    >>> found = [{"boxes": boxes, "labels": [1, 1], "scores": [0.8, 0.3]}]
    >>> round(detection_f1_score(truth, found), 2)
    0.67
    >>> detection_f1_score(truth, found, score_threshold=0.5)
    1.0
    """
    check_option("average", average, ("macro", "weighted", "micro", None))
    result = _evaluate(locals())
    counts = count_by_class(matches_of(result), score_threshold)
    if average == "micro":
        return float(Counts(*(column.sum() for column in counts)).f1())
    return _average_classes(counts.f1(), average, result)


def detection_confusion_matrix(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    score_threshold: ScoreThreshold = None,
    protocol: str | DetectionProtocol = "voc",
    iou_threshold: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "xyxy",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "bbox",
    sigmas: ArrayLike | None = None,
) -> Array:
    """Count true classes (rows) against detected ones, with the background last.

    Boxes are matched within each class first, at the protocol's lowest IoU
    threshold, so the diagonal holds the true positives. Of what is left, false
    positives are paired with missed objects of other classes.

    Parameters
    ----------
    y_true, y_pred : sequence of dict
        The ground truth and the detections, with one dict per image.
    score_threshold : float or mapping, default=None
        Keep detections with at least this score: one number, or one for each
        class. None keeps all.
    protocol, iou_threshold, max_detections, box_format, labels, ties, iou_type, sigmas
        As in :func:`evaluate_detections`.

    Returns
    -------
    ndarray of shape (n_classes + 1, n_classes + 1)
        The last column holds the objects without a detection, and the last row
        the detections without an object.

    Examples
    --------
    >>> from skcmc import detection_confusion_matrix
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "dog"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": ["dog"], "scores": [0.8]}]
    >>> detection_confusion_matrix(truth, found)
    array([[0, 1, 0],
           [0, 0, 1],
           [0, 0, 0]])
    """
    return _evaluate(locals()).confusion_matrix(score_threshold)


def _evaluate(arguments: dict[str, Any]) -> DetectionResult:
    """Evaluate with a public function's ``locals()``, so that no option is lost."""
    own = ("average", "score_threshold")
    return evaluate_detections(**{k: v for k, v in arguments.items() if k not in own})


def _average_classes(
    values: Array, average: str | None, result: DetectionResult
) -> float | Array:
    """Average one value per class, leaving out NaN."""
    if average is None:
        return values
    weights = matches_of(result).n_objects[0] if average == "weighted" else None
    return mean_of_defined(values, weights)


def _with_unit(truth: BoxTable, protocol: DetectionProtocol) -> Images:
    """Note boxes that are fractions of the image, unless the size limits are too."""
    shapes, limits = truth.columns.shapes, protocol.area_limits
    first = shapes.take(np.arange(min(len(truth.columns), 1))).corners
    may_be_fractions = limits and limits[1] > 1 and first.max(initial=0) < 2
    if may_be_fractions and are_fractions(shapes.corners):
        return replace(truth.images, are_normalized=True)
    return truth.images


def _choose_classes(labels: Any, truth: BoxTable, detected: BoxTable) -> Array:
    if labels is None:
        return union(_labels_in_use(truth), _labels_in_use(detected))
    classes = as_labels("labels", labels).copy()
    if not classes.size or len(np.unique(classes)) < len(classes):
        raise ValueError(
            f"labels must list classes, each once; got {classes.tolist()}."
        )
    check_comparable("labels", classes, "y_true's labels", truth.labels)
    return classes


def _labels_in_use(boxes: BoxTable) -> Array:
    return boxes.labels[np.flatnonzero(np.bincount(boxes.columns.classes))]


def _prepared(boxes: BoxTable, rules: Rules) -> BoxColumns:
    shapes = boxes.columns.shapes.with_sigmas(rules.sigmas)
    return replace(boxes.columns, shapes=shapes, listed=np.arange(len(boxes.columns)))


def _recode(columns: BoxColumns, labels: Array, classes: Array) -> BoxColumns:
    """Index the chosen classes, and leave out the boxes of others."""
    codes = encode(labels, classes)
    if (codes < 0).any():
        columns = columns.where((codes >= 0)[columns.classes])
    return replace(columns, classes=codes.take(columns.classes))
