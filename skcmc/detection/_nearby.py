"""Finding the pairs of boxes that may overlap enough, without trying every pair."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from skcmc._utils._arrays import Array, concatenated_ranges, slices
from skcmc.detection._shapes import Groups
from skcmc.detection._sorting import index_bits, sort_with_index

_PAIRS_AT_A_TIME = 2**15
# With more pairs than this in the windows, for each box, strips pay for their sort.
_WIDE_WINDOW = 16
_LOW_IOU = 0.05

Reach = tuple[Array, Array]  # the lowest and the highest centre, for each object
Pairs = Iterator[tuple[Array, Array]]  # rows of detections and objects, in batches


def nearby_pairs(
    detections: Array,
    objects: Array,
    groups: Groups,
    min_iou: float,
    crowds: Array | None,
) -> Pairs:
    """Yield, some at a time, the pairs in which the detection's centre is in reach.

    Boxes are given by their corners, and the two of a pair are of one group. At a low
    IoU the largest detection sets the reach, so each band of sizes is searched alone.
    """
    if not (len(detections) and len(objects)):
        return
    if min_iou >= _LOW_IOU:
        yield from _pairs_in_reach(detections, objects, groups, min_iou, crowds)
        return
    sides = np.maximum(*(detections[:, a + 2] - detections[:, a] for a in (0, 1)))
    bands = np.frexp(np.maximum(sides / max(np.median(sides), 1e-30), 1))[1] // 3
    for band in np.flatnonzero(np.bincount(bands)):
        rows = np.flatnonzero(bands == band)
        for own, other in _pairs_in_reach(
            detections[rows], objects, (groups[0][rows], groups[1]), min_iou, crowds
        ):
            yield rows[own], other


def touching_pairs(
    detections: Array,
    objects: Array,
    groups: Groups,
    min_iou: float,
    at_a_time: int = _PAIRS_AT_A_TIME,
) -> Pairs:
    """Yield the pairs whose boxes touch, for shapes that those boxes only enclose.

    At a `min_iou` of 0, these are all the pairs of each group.
    """
    lowest = min(min_iou, 1e-50)
    for own, other in nearby_pairs(detections, objects, groups, lowest, None):
        if min_iou > 0:
            a, b = detections.take(own, axis=0).T, objects.take(other, axis=0).T
            touch = (a[0] <= b[2]) & (b[0] <= a[2]) & (a[1] <= b[3]) & (b[1] <= a[3])
            own, other = own[touch], other[touch]
        yield from ((own[some], other[some]) for some in slices(len(own), at_a_time))


def _pairs_in_reach(
    detections: Array,
    objects: Array,
    groups: Groups,
    min_iou: float,
    crowds: Array | None,
) -> Pairs:
    """Yield the pairs in the objects' order.

    A window along the longer axis spares most pairs even a look at the other one.
    In a large scene, each strip along that axis has its own windows.
    """
    extents = [(objects[:, a].min(), objects[:, a + 2].max()) for a in (0, 1)]
    (left, right), (top, bottom) = extents
    axis = int(bottom - top > right - left)
    along, across = (_centres(detections, a) for a in (axis, 1 - axis))
    window, reach = (
        _reach(detections, objects, a, min_iou, crowds) for a in (axis, 1 - axis)
    )
    rows = np.arange(len(objects))
    order, starts, sizes = _windows(along, window, groups, extents[axis])
    if sizes.sum() > _WIDE_WINDOW * (len(detections) + len(objects)):
        rows, groups = _in_strips(across, reach, groups)
        window, reach = ((low[rows], high[rows]) for low, high in (window, reach))
        order, starts, sizes = _windows(along, window, groups, extents[axis])
    centres = across.take(order)

    totals = np.cumsum(sizes)
    cuts = totals.searchsorted(np.arange(0, totals[-1], _PAIRS_AT_A_TIME))
    for first, stop in pairwise(dict.fromkeys([*cuts.tolist(), len(rows)])):
        lengths = sizes[first:stop]
        positions = concatenated_ranges(starts[first:stop], lengths)
        across = centres.take(positions)
        low, high = (np.repeat(ends[first:stop], lengths) for ends in reach)
        near = np.flatnonzero((across >= low) & (across <= high))
        owners = np.repeat(rows[first:stop], lengths)
        yield order.take(positions.take(near)), owners.take(near)


def _centres(boxes: Array, axis: int) -> Array:
    return (boxes[:, axis] + boxes[:, axis + 2]) * 0.5


def _reach(
    detections: Array, objects: Array, axis: int, min_iou: float, crowds: Array | None
) -> Reach:
    """Return where on an axis the centre of a detection that matches can lie.

    At an IoU of t, the object covers at least t of the detection's width, which is
    at most 1 / t of its own. So the centre lies at most (1/2 - t) / t of the object's
    width outside it. Past t = 1/2 that is inside, but anywhere inside for a crowd.
    """
    low, high = objects[:, axis], objects[:, axis + 2]
    if min_iou <= 0:
        return np.full(len(low), -np.inf), np.full(len(low), np.inf)
    share = (0.5 - min_iou) / max(min_iou, 1e-100) + 1e-6
    margin = (high - low) * share
    if min_iou < 0.5:  # however low the IoU, the two must touch
        widest = np.max(detections[:, axis + 2] - detections[:, axis])
        np.minimum(margin, widest * (0.5 + 1e-6), out=margin)
    elif crowds is not None:
        margin[crowds] = 0
    margin += 1e-9 * np.maximum(-low, high)  # for rounding
    return low - margin, high + margin


def _in_strips(centres: Array, reach: Reach, groups: Groups) -> tuple[Array, Groups]:
    """Cut the groups into strips as high as the mean reach.

    Returns each object's row, once for each strip that it reaches, and the new groups.
    """
    bottom, top = centres.min(), centres.max()
    low, high = (ends.clip(bottom, top) for ends in reach)
    high = np.maximum(high, low)
    most = int(len(centres) ** 0.5)
    height = max(np.mean(high - low), (top - bottom) / most, 1e-30)
    strips, first, last = (
        ((positions - bottom) / height).astype(np.intp)
        for positions in (centres, low, high)
    )
    n_strips, n_reached = strips.max() + 1, last - first + 1
    return np.repeat(np.arange(len(low)), n_reached), (
        groups[0] * n_strips + strips,
        concatenated_ranges(groups[1] * n_strips + first, n_reached),
    )


def _windows(
    centres: Array, reach: Reach, groups: Groups, extent: tuple[float, float]
) -> tuple[Array, Array, Array]:
    """Sort detections by group and centre, and find each object's stretch of them."""
    largest = int(max(side.max() for side in groups))
    room = 63 - index_bits(max(map(len, groups))) - largest.bit_length()
    bits = min(room, 20)
    left, right = extent
    scale = (2**bits - 1) / max(right - left, 1e-30)

    def keys(group: Array, positions: Array) -> Array:
        packed = np.left_shift(group, bits, dtype=np.int64)
        for some in slices(len(group), _PAIRS_AT_A_TIME):
            cells = (positions[some].clip(left, right) - left) * scale
            packed[some] |= cells.astype(np.int64)
        return packed

    sorted_keys = keys(groups[0], centres)
    order = sort_with_index(sorted_keys)
    low, high = (keys(groups[1], ends) for ends in reach)
    ascending = sort_with_index(low)  # searches in order are several times faster
    starts, stops = np.empty((2, len(low)), dtype=np.intp)
    starts[ascending] = sorted_keys.searchsorted(low)
    stops[ascending] = sorted_keys.searchsorted(high.take(ascending), "right")
    return order, starts, np.maximum(stops - starts, 0)
