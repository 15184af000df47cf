"""How each statistic of detection is computed, from the curves of an area range."""

from collections.abc import Callable
from functools import partial

import numpy as np

from skcmc._diagnostics._box_images import check_image_count
from skcmc._statistics._intervals import Estimate, Undefined
from skcmc._statistics._result import ScoreThreshold
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn, wording
from skcmc.detection._average_precision import AreaRanges
from skcmc.detection._bootstrap import ClassMean
from skcmc.detection._class_means import (
    LogAverageMissRate,
    MeanAP,
    MeanRecall,
    Sensitivity,
)
from skcmc.detection._operating_points import BestF1, RateAtThreshold
from skcmc.detection._protocol import FREQUENCIES, SIZES


def mean_ap(areas: AreaRanges) -> ClassMean:
    """Return the AP, averaged over all IoU thresholds."""
    return MeanAP(areas[0])


def mean_ap_at_iou(areas: AreaRanges, percent: int) -> Estimate:
    """Return the AP at one IoU threshold; NaN if the protocol lacks it."""
    return _at_iou(partial(MeanAP, areas[0]), areas, percent)


def mean_ap_of_frequency(areas: AreaRanges, frequency: str) -> Estimate:
    """Return the AP of the classes that LVIS calls rare, common or frequent."""
    if (letters := areas.matches.frequencies) is None:
        needed = wording(
            python="label_frequencies", command_line="a 'frequency' for each category"
        )
        return _Undefined(f"map_{frequency} is undefined without " + needed + ".")
    return MeanAP(areas[0], is_chosen=letters == FREQUENCIES[frequency])


def mean_ap_of_size(areas: AreaRanges, size: str) -> Estimate:
    """Return the AP among the objects of one size."""
    return _of_size(MeanAP, areas, size)


def mean_recall_of_top(
    areas: AreaRanges, k: int, percent: int | None = None
) -> Estimate:
    """Return the recall of the top `k` detections, at one IoU threshold or all."""
    cap = areas.matches.rules.protocol.max_detections
    if cap is not None and k > cap:
        raise ValueError(
            f"The statistic mar_{k} needs more than the {cap} detections that count. "
            "Raise " + option("max_detections") + "."
        )
    mean = partial(MeanRecall, areas[0], None if k == cap else k)
    return mean() if percent is None else _at_iou(mean, areas, percent)


def mean_recall_of_size(areas: AreaRanges, size: str) -> Estimate:
    """Return the recall among the objects of one size."""
    return _of_size(MeanRecall, areas, size)


def max_f1(areas: AreaRanges) -> Estimate:
    """Return the best macro F1 of one score threshold for all classes."""
    return BestF1(areas[0])


def log_average_miss_rate(areas: AreaRanges) -> Estimate:
    """Return the miss rate, averaged from 0.01 to 1 false positives per image."""
    check_image_count(areas.matches, "lamr")
    return LogAverageMissRate(areas[0])


def sensitivity(areas: AreaRanges, per_image: float) -> Estimate:
    """Return the recall at a number of false positives per image."""
    check_image_count(areas.matches, "sensitivity")
    return Sensitivity(areas[0], np.array([per_image]))


def precision(areas: AreaRanges, threshold: ScoreThreshold) -> Estimate:
    """Return the share of the kept detections that are hits."""
    return RateAtThreshold(areas[0], threshold, weight=1)


def recall(areas: AreaRanges, threshold: ScoreThreshold) -> Estimate:
    """Return the share of the objects that the kept detections find."""
    return RateAtThreshold(areas[0], threshold, weight=0)


def f1(areas: AreaRanges, threshold: ScoreThreshold) -> Estimate:
    """Return the harmonic mean of each class's precision and recall."""
    return RateAtThreshold(areas[0], threshold, weight=0.5)


FUNCTIONS: dict[str, Callable[..., Estimate]] = {
    "map": mean_ap,
    "map_<percent>": mean_ap_at_iou,
    "map_<size>": mean_ap_of_size,
    "map_<frequency>": mean_ap_of_frequency,
    "mar_<k>": mean_recall_of_top,
    "mar_<k>_<percent>": mean_recall_of_top,
    "mar_<size>": mean_recall_of_size,
    "max_f1": max_f1,
    "lamr": log_average_miss_rate,
    "sensitivity@<fppi>": sensitivity,
    "precision": precision,
    "recall": recall,
    "f1": f1,
}


def _at_iou(
    mean: Callable[[Array], ClassMean], areas: AreaRanges, percent: int
) -> Estimate:
    iou = percent / 100
    thresholds = np.flatnonzero(np.isclose(areas.matches.rules.iou_thresholds, iou))
    if not thresholds.size:
        return _Undefined(
            f"A statistic that ends in _{percent} is undefined without "
            + option("iou_threshold", iou)
            + "."
        )
    return mean(thresholds)


def _of_size(mean: type[MeanAP | MeanRecall], areas: AreaRanges, size: str) -> Estimate:
    if areas.matches.rules.protocol.area_limits is None:
        raise ValueError(
            f"A statistic of {size} objects needs a protocol with area_limits, such "
            "as " + option("protocol", "coco") + "."
        )
    if areas.matches.images.are_normalized:
        return _Undefined(
            "Boxes that are fractions of the image have no size in pixels. Read them "
            "with " + option("image_sizes") + ", or scale them to pixels."
        )
    return mean(areas[1 + SIZES.index(size)])


class _Undefined(Undefined):
    def __init__(self, reason: str) -> None:
        self.reason = reason

    def check(self) -> None:
        warn(self.reason)
