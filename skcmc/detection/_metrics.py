"""The public functions of detection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._arrays import Array
from skcmc._docstrings import shared_parameters
from skcmc._labels import as_labels, check_comparable, encode, union
from skcmc._validation import check_option
from skcmc.detection._boxes import BoxColumns, Boxes
from skcmc.detection._figures import mean_of_defined
from skcmc.detection._geometry import BoxFormat, check_box_formats
from skcmc.detection._input import as_boxes, check_aligned
from skcmc.detection._items import Item
from skcmc.detection._matches import Matches
from skcmc.detection._mistakes import warn_if_inverted, warn_of_mistakes
from skcmc.detection._protocol import DetectionProtocol, resolve_protocol
from skcmc.detection._results import DetectionResult

detection_parameters = shared_parameters("""
y_true : sequence of dict
    One dict an image: ``"boxes"`` of shape (n, 4) and ``"labels"`` of shape (n,),
    and optionally ``"difficult"``, ``"iscrowd"``, ``"area"`` and ``"image_id"``.
    Values are lists, arrays or CPU tensors, and may be empty.
y_pred : sequence of dict
    The detections of the same images: ``"boxes"``, ``"labels"`` and ``"scores"``.
protocol : {"voc", "voc07", "coco"} or DetectionProtocol, default="voc"
    The rules of matching and averaging.
iou_threshold : float or sequence of float, default=None
    Replaces the protocol's IoU thresholds.
interpolation : {"all-point", "11-point", "101-point", "none"}, default=None
    Replaces the protocol's. "none" sums the precision at each hit and divides
    by the number of objects.
max_detections : int, default=None
    Replaces the protocol's cap on the detections of each image and class.
box_format : str or pair of str, default="xyxy"
    "xyxy", "xywh" or "cxcywh"; "xyxy_inclusive" for pixel indices whose width is
    x2 - x1 + 1; "xywh_inclusive" where x + w is the last pixel. A pair gives the
    truth's and the detections'.
labels : array-like, default=None
    The classes to evaluate, in order. By default all that occur, sorted.
ties : {"order", "group"}, default="order"
    "order" ranks equal scores by image, then input order, as the reference
    tools do. "group" gives them one threshold, so input order never matters.
score_threshold : float or mapping, default=None
    Keep detections with at least this score: one number, or one for each
    class. None keeps all.
""")


@detection_parameters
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
) -> DetectionResult:
    """Match detections to the ground truth once, and return all detection figures.

    Parameters
    ----------
    {y_true} {y_pred} {protocol} {iou_threshold} {interpolation} {max_detections}
    {box_format} {labels} {ties}

    Returns
    -------
    DetectionResult
        Later changes to the inputs do not affect it.

    Examples
    --------
    >>> from skcmc import evaluate_detections
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "dog"]}]
    >>> found = [{"boxes": [[0, 0, 9, 8]], "labels": ["cat"], "scores": [0.8]}]
    >>> evaluate_detections(truth, found)
    Detection: 1 images, 2 objects, 1 detections
    protocol='voc', IoU > 0.5, interpolation='all-point', ties='order'
      map  0.5000
    <BLANKLINE>
    By class
    TP, FP and FN at IoU 0.5
      class      AP  TP  FP  FN
      cat    1.0000   1   0   0
      dog    0.0000   0   0   1
    """
    rules = resolve_protocol(
        protocol,
        iou_threshold=iou_threshold,
        interpolation=interpolation,
        max_detections=max_detections,
    )
    check_option("ties", ties, ("order", "group"))
    true_format, found_format = check_box_formats(box_format)
    truth = as_boxes("y_true", y_true, true_format, scored=False)
    found = as_boxes("y_pred", y_pred, found_format, scored=True)
    check_aligned(truth, found)
    classes = _choose_classes(labels, truth, found)
    sides = _recode(truth, classes), _recode(found, classes)
    matches = Matches(*sides, len(classes), rules, groups_ties=ties == "group")
    warn_if_inverted(sides[1], found._images.ids)
    warn_of_mistakes(
        matches,
        classes,
        box_format=None if found is y_pred else found_format,
        chose_cap=max_detections is not None or not isinstance(protocol, str),
    )
    return DetectionResult(matches, classes, truth)


@detection_parameters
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
    average: str | None = "macro",
) -> float | Array:
    """Return the mean average precision (mAP) of detections.

    Unlike :func:`sklearn.metrics.average_precision_score`, it counts the objects
    that were never detected.

    Parameters
    ----------
    {y_true} {y_pred} {protocol} {iou_threshold} {interpolation} {max_detections}
    {box_format} {labels} {ties}
    average : {"macro", "weighted"} or None, default="macro"
        The mean over classes, that mean weighted by their objects, or each AP.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        A class without ground truth has AP NaN and stays out of the mean.

    Examples
    --------
    >>> from skcmc import detection_average_precision_score
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [1, 1]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [0.8]}]
    >>> detection_average_precision_score(truth, found)
    0.5
    """
    check_option("average", average, ("macro", "weighted", None))
    result = evaluate_detections(
        y_true,
        y_pred,
        protocol=protocol,
        iou_threshold=iou_threshold,
        interpolation=interpolation,
        max_detections=max_detections,
        box_format=box_format,
        labels=labels,
        ties=ties,
    )
    return average_classes(result.average_precision, average, result)


def average_classes(
    values: Array, average: str | None, result: DetectionResult
) -> float | Array:
    """Average one value a class, leaving out NaN."""
    if average is None:
        return values
    return mean_of_defined(
        values, result.tp + result.fn if average == "weighted" else None
    )


def _choose_classes(labels: Any, truth: Boxes, found: Boxes) -> Array:
    if labels is None:
        return union(_labels_in_use(truth), _labels_in_use(found))
    classes = as_labels("labels", labels).copy()
    if not classes.size or len(np.unique(classes)) < len(classes):
        raise ValueError(
            f"labels must list classes, each once; got {classes.tolist()}."
        )
    check_comparable("labels", classes, "y_true's labels", truth._labels)
    return classes


def _labels_in_use(boxes: Boxes) -> Array:
    return boxes._labels[np.flatnonzero(np.bincount(boxes._columns.classes))]


def _recode(boxes: Boxes, classes: Array) -> BoxColumns:
    """Index the chosen classes, and leave out the boxes of others."""
    codes, columns = encode(boxes._labels, classes), boxes._columns
    if (codes < 0).any():
        columns = columns.take(np.flatnonzero((codes >= 0)[columns.classes]))
    return replace(columns, classes=codes.take(columns.classes))
