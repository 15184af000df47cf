"""Finding the pairs of boxes that overlap enough, without trying every pair."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skcmc._arrays import Array, begins_run, concatenated_ranges, ratio
from skcmc.detection._boxes import BoxColumns
from skcmc.detection._geometry import intersection
from skcmc.detection._ordering import index_bits, sort_with_index

_PAIRS_AT_A_TIME = 2**15


class Pairs(NamedTuple):
    """Rows of detections and of objects, with the IoU of each pair."""

    found: Array
    truth: Array
    ious: Array

    def take(self, rows: Array) -> "Pairs":
        """Return some pairs."""
        return Pairs(*(column.take(rows) for column in self))

    def best(self) -> "Pairs":
        """Return each detection's first pair, of pairs that are grouped best first."""
        return self.take(np.flatnonzero(begins_run(self.found)))


def overlapping_pairs(
    found: BoxColumns,
    truth: BoxColumns,
    min_iou: float,
    *,
    n_classes: int | None = None,
    crowds: Array | None = None,
) -> Pairs:
    """Return the pairs of one image with an IoU of `min_iou` or more, in truth order.

    With `n_classes`, pairs are also of one class. The overlap with `crowds` is
    measured against the detection's area alone, as in pycocotools.
    """
    none = np.zeros(0, dtype=np.intp)
    parts = [Pairs(none, none, np.zeros(0))]
    for detections, objects in _nearby(found, truth, min_iou, n_classes):
        shared = intersection(
            found.corners.take(detections, axis=0), truth.corners.take(objects, axis=0)
        )
        own = found.box_areas.take(detections)
        unions = own + truth.box_areas.take(objects) - shared
        if crowds is not None:
            unions = np.where(crowds.take(objects), own, unions)
        pairs = Pairs(detections, objects, ratio(shared, unions, 0.0))
        parts.append(pairs.take(np.flatnonzero(pairs.ious >= min_iou)))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _nearby(
    found: BoxColumns, truth: BoxColumns, min_iou: float, n_classes: int | None
) -> Iterator[tuple[Array, Array]]:
    """Yield, some at a time, the pairs in which the detection's centre is in reach.

    A window along the longer axis spares most pairs even a look at the other one.
    """
    if not (len(found) and len(truth)):
        return
    along = int(np.ptp(truth.corners[:, 1]) > np.ptp(truth.corners[:, 0]))
    order, starts, sizes = _windows(found, truth, along, min_iou, n_classes)
    centres = _centres(found, 1 - along).take(order)
    reach = _reach(truth, 1 - along, min_iou)

    totals = np.cumsum(sizes)
    cuts = totals.searchsorted(np.arange(0, totals[-1], _PAIRS_AT_A_TIME))
    for first, stop in pairwise(np.unique([*cuts, len(truth)])):
        counts = sizes[first:stop]
        places = concatenated_ranges(starts[first:stop], counts)
        across = centres.take(places)
        low, high = (np.repeat(ends[first:stop], counts) for ends in reach)
        near = np.flatnonzero((across >= low) & (across <= high))
        objects = np.repeat(np.arange(first, stop), counts)
        yield order.take(places.take(near)), objects.take(near)


def _centres(boxes: BoxColumns, axis: int) -> Array:
    return (boxes.corners[:, axis] + boxes.corners[:, axis + 2]) * 0.5


def _reach(truth: BoxColumns, axis: int, min_iou: float) -> tuple[Array, Array]:
    """Return where on an axis the centre of a detection that matches can lie.

    At an IoU of t, the object covers at least t of the detection's width, which is
    at most 1 / t of its own. So from t = 1/2 on, the centre lies inside the object.
    """
    low, high = truth.corners[:, axis], truth.corners[:, axis + 2]
    if min_iou < 1e-6:
        return np.full(len(low), -np.inf), np.full(len(low), np.inf)
    margin = 1e-9 * np.maximum(-low, high)  # for rounding
    if min_iou < 0.5:
        margin += (high - low) * ((0.5 - min_iou) / min_iou)
    return low - margin, high + margin


def _windows(
    found: BoxColumns,
    truth: BoxColumns,
    axis: int,
    min_iou: float,
    n_classes: int | None,
) -> tuple[Array, Array, Array]:
    """Sort detections by group and centre, and find each object's stretch of them."""
    found_groups, truth_groups = (
        side.images if n_classes is None else side.groups(n_classes)
        for side in (found, truth)
    )
    largest = int(max(found_groups.max(), truth_groups.max()))
    room = 63 - index_bits(max(len(found), len(truth))) - largest.bit_length()
    bits = min(room, 20)
    left, right = truth.corners[:, axis].min(), truth.corners[:, axis + 2].max()
    scale = (2**bits - 1) / max(right - left, 1e-30)

    def keys(groups: Array, positions: Array) -> Array:
        cells = positions.clip(left, right)
        cells -= left
        cells *= scale
        packed = cells.astype(np.int64)
        packed |= groups << bits
        return packed

    sorted_keys = keys(found_groups, _centres(found, axis))
    order = sort_with_index(sorted_keys)
    low, high = (keys(truth_groups, ends) for ends in _reach(truth, axis, min_iou))
    rising = sort_with_index(low)  # searches in order are several times faster
    starts, stops = np.empty((2, len(truth)), dtype=np.intp)
    starts[rising] = sorted_keys.searchsorted(low)
    stops[rising] = sorted_keys.searchsorted(high.take(rising), "right")
    return order, starts, np.maximum(stops - starts, 0)
