"""Non-maximum suppression, class by class."""

from itertools import pairwise

import numpy as np

from skcmc._arrays import Array, runs
from skcmc.detection._boxes import BoxColumns
from skcmc.detection._ordering import descending_within
from skcmc.detection._overlap import overlapping_pairs

_BOXES_AT_A_TIME = 2**13


def is_unsuppressed(found: BoxColumns, n_classes: int, max_iou: float) -> Array:
    """Flag the boxes that no kept, better box of their image and class overlaps more.

    Of equal scores, the earlier box is the better.
    """
    groups = found.groups(n_classes)
    order = descending_within(groups, found.scores)
    groups = groups[order]
    # Raw detections overlap a lot, so hold the pairs of only a few groups at once.
    cuts = np.unique(groups.searchsorted(groups[::_BOXES_AT_A_TIME]))
    is_kept = np.empty(len(found), dtype=bool)
    for start, stop in pairwise([*cuts, len(found)]):
        rows = order[start:stop]
        is_kept[rows] = _suppress(found.take(rows), n_classes, max_iou)
    return is_kept


def _suppress(ranked: BoxColumns, n_classes: int, max_iou: float) -> Array:
    worse, better, ious = overlapping_pairs(
        ranked, ranked, max(max_iou, np.finfo(float).tiny), n_classes=n_classes
    )
    # Rounding can put the IoU of identical boxes just over 1.
    is_threat = (better < worse) & (np.minimum(ious, 1) > max_iou)
    worse, better = worse[is_threat], better[is_threat]
    starts, sizes = runs(better)
    is_kept = np.ones(len(ranked), dtype=bool)
    for box, start, stop in np.column_stack(
        [better[starts], starts, starts + sizes]
    ).tolist():
        if is_kept[box]:
            is_kept[worse[start:stop]] = False
    return is_kept
