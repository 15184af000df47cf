"""Figures of the detections that reach a score threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skcmc._arrays import Array, ratio
from skcmc._validation import check_option
from skcmc.detection._geometry import BoxFormat
from skcmc.detection._items import Item
from skcmc.detection._metrics import (
    average_classes,
    detection_parameters,
    evaluate_detections,
)
from skcmc.detection._protocol import DetectionProtocol
from skcmc.detection._thresholds import ScoreThreshold


@detection_parameters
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
    average: str | None = "macro",
) -> float | Array:
    """Return the F1 of detections, at the protocol's lowest IoU threshold.

    Unlike mAP, it falls when weak detections are kept, so it can choose a threshold.

    Parameters
    ----------
    {y_true} {y_pred} {score_threshold} {protocol} {iou_threshold} {max_detections}
    {box_format} {labels} {ties}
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
    result = evaluate_detections(
        y_true,
        y_pred,
        protocol=protocol,
        iou_threshold=iou_threshold,
        max_detections=max_detections,
        box_format=box_format,
        labels=labels,
        ties=ties,
    )
    tp, fp, fn = result._counts(score_threshold)
    if average == "micro":
        return float(_f1(tp.sum(), fp.sum(), fn.sum()))
    return average_classes(_f1(tp, fp, fn), average, result)


@detection_parameters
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
) -> Array:
    """Count true classes (rows) against detected ones, with the background last.

    Boxes are matched within each class first, at the protocol's lowest IoU
    threshold, so the diagonal holds the true positives. Of what is left, false
    positives are paired with missed objects of other classes.

    Parameters
    ----------
    {y_true} {y_pred} {score_threshold} {protocol} {iou_threshold} {max_detections}
    {box_format} {labels} {ties}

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
    return evaluate_detections(
        y_true,
        y_pred,
        protocol=protocol,
        iou_threshold=iou_threshold,
        max_detections=max_detections,
        box_format=box_format,
        labels=labels,
        ties=ties,
    ).confusion_matrix(score_threshold)


def _f1(tp: Array, fp: Array, fn: Array) -> Array:
    return np.where(tp + fn > 0, ratio(2 * tp, 2 * tp + fp + fn), np.nan)
