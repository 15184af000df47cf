"""Non-maximum suppression, class by class.

Where few boxes overlap, NMS works on the list of all overlapping pairs. Where many do,
that list grows quadratically. There NMS first runs on the top quarter by score, and the
boxes that it keeps remove most of the rest. The choice gains 3 to 6 times.
"""

from itertools import pairwise

import numpy as np

from skcmc._utils._arrays import Array, positions_in_runs, runs
from skcmc.detection._shapes import Overlaps, Shapes
from skcmc.detection._sorting import descending_within
from skcmc.detection._table import BoxColumns

_BOXES_AT_A_TIME = 2**13
# Up to either number, listing all pairs is the quicker way.
_FEW_PAIRS, _FEW_PAIRS_PER_BOX = 2**13, 16


def is_unsuppressed(
    detections: BoxColumns, n_classes: int | None, max_iou: float
) -> Array:
    """Flag the boxes that no kept, better box of their image and class overlaps more.

    Of equal scores, the earlier box is the better. Without `n_classes`, all boxes of
    an image compete.
    """
    if max_iou >= 1:  # rounding can put the IoU of identical boxes just over 1
        return np.ones(len(detections), dtype=bool)
    groups = detections.groups(n_classes)
    order = descending_within(groups, detections.scores)
    suppression = _Suppression(detections.shapes, groups, np.nextafter(max_iou, 1))
    groups = groups[order]
    cuts = dict.fromkeys(groups.searchsorted(groups[::_BOXES_AT_A_TIME]).tolist())
    is_kept = np.zeros(len(detections), dtype=bool)
    for start, stop in pairwise([*cuts, len(detections)]):
        is_kept[suppression.survivors(order[start:stop])] = True
    return is_kept


class _Suppression:
    """Works on `rows` of the shapes that are sorted by group and descending score."""

    def __init__(self, shapes: Shapes, groups: Array, min_iou: float) -> None:
        self._shapes, self._groups, self._min_iou = shapes, groups, min_iou

    def survivors(self, rows: Array) -> Array:
        """Return the rows that are kept, in any order."""
        kept = []
        while self._are_dense(rows):
            _, sizes = runs(self._groups[rows])
            is_top_quarter = 4 * positions_in_runs(sizes) < np.repeat(sizes, sizes)
            best, rest = self.survivors(rows[is_top_quarter]), rows[~is_top_quarter]
            rows = np.delete(rest, self._overlaps(rest, best).detections)
            kept.append(best)
        return np.concatenate([*kept, self._survivors_of_all_pairs(rows)])

    def _are_dense(self, rows: Array) -> bool:
        """Estimate from a sample whether many pairs overlap. Only speed is at stake."""
        n = len(rows)
        few = max(_FEW_PAIRS, _FEW_PAIRS_PER_BOX * n)
        if n * n <= few:
            return False
        # Steps of the golden ratio cannot coincide with a period in the input.
        sample = rows[(np.arange(int(2 * n**0.5)) * 0.618034 % 1 * n).astype(np.intp)]
        limit = few * (len(sample) / n) ** 2
        if self._count_touching(sample) <= limit:
            return False
        first, second, _ = self._overlaps(sample, sample)
        return bool(np.count_nonzero(first != second) > limit)

    def _count_touching(self, rows: Array) -> int:
        """Count the pairs whose boxes touch, which is quicker than any overlap."""
        left, top, right, bottom = self._shapes.take(rows).corners.T.copy()
        groups = self._groups[rows]
        starts_before = (left[:, None] < right) & (top[:, None] < bottom)
        np.fill_diagonal(starts_before, False)
        return int(
            np.count_nonzero(
                starts_before & starts_before.T & (groups[:, None] == groups)
            )
        )

    def _survivors_of_all_pairs(self, rows: Array) -> Array:
        worse, better, _ = self._overlaps(rows, rows)
        ordered = np.flatnonzero(better < worse)
        worse, better = worse[ordered], better[ordered]
        is_kept = np.ones(len(rows), dtype=bool)
        # A box that no better one overlaps is kept, so those need no loop.
        is_safe = np.bincount(worse, minlength=len(rows)) == 0
        is_kept[worse[is_safe[better]]] = False
        left = np.flatnonzero(is_kept[better] & is_kept[worse])
        worse, better = worse[left], better[left]
        starts, sizes = runs(better)
        columns = better[starts].tolist(), starts.tolist(), (starts + sizes).tolist()
        for box, start, stop in zip(*columns, strict=True):
            if is_kept[box]:
                is_kept[worse[start:stop]] = False
        return rows[is_kept]

    def _overlaps(self, worse: Array, better: Array) -> Overlaps:
        shapes = self._shapes.take(worse)
        others = shapes if better is worse else self._shapes.take(better)
        groups = self._groups[worse], self._groups[better]
        return Overlaps.join(shapes.overlaps(others, groups, self._min_iou, None))
