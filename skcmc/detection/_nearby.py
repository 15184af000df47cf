"""Find the pairs of boxes that may overlap enough, without trying every pair.

A detection can match an object only if its centre lies in a *window* around it. With
the centres sorted along one axis, two binary searches find those in each window.
"""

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

Windows = tuple[Array, Array]  # the lowest and the highest centre, for each object
Pairs = Iterator[tuple[Array, Array]]  # rows of detections and objects, in chunks


def nearby_pairs(
    detections: Array,
    objects: Array,
    groups: Groups,
    min_iou: float,
    crowds: Array | None,
) -> Pairs:
    """Yield, in chunks, the pairs of one group with the centre in the object's window.

    Boxes are given by their corners. At a low IoU the largest detection sets the width
    of the windows, so detections are searched in bands of similar size.
    """
    if not (len(detections) and len(objects)):
        return
    if min_iou >= _LOW_IOU:
        yield from _pairs_in_windows(detections, objects, groups, min_iou, crowds)
        return
    sides = np.maximum(*(detections[:, a + 2] - detections[:, a] for a in (0, 1)))
    # The logarithm to base 8 of each size, relative to the median.
    bands = np.frexp(np.maximum(sides / max(np.median(sides), 1e-30), 1))[1] // 3
    for band in np.flatnonzero(np.bincount(bands)):
        rows = np.flatnonzero(bands == band)
        for in_band, object_rows in _pairs_in_windows(
            detections[rows], objects, (groups[0][rows], groups[1]), min_iou, crowds
        ):
            yield rows[in_band], object_rows


def touching_pairs(
    detections: Array,
    objects: Array,
    groups: Groups,
    min_iou: float,
    chunk_size: int = _PAIRS_AT_A_TIME,
) -> Pairs:
    """Yield the pairs whose boxes touch, for shapes that those boxes only enclose.

    At a `min_iou` of 0, these are all the pairs of each group.
    """
    lowest = min(min_iou, 1e-50)
    for rows, object_rows in nearby_pairs(detections, objects, groups, lowest, None):
        if min_iou > 0:
            a, b = detections.take(rows, axis=0).T, objects.take(object_rows, axis=0).T
            touch = (a[0] <= b[2]) & (b[0] <= a[2]) & (a[1] <= b[3]) & (b[1] <= a[3])
            rows, object_rows = rows[touch], object_rows[touch]
        for chunk in slices(len(rows), chunk_size):
            yield rows[chunk], object_rows[chunk]


def _pairs_in_windows(
    detections: Array,
    objects: Array,
    groups: Groups,
    min_iou: float,
    crowds: Array | None,
) -> Pairs:
    """Yield the pairs in the objects' order.

    Centres are searched along the scene's longer axis, and then filtered by the window
    on the other axis. A large scene is first cut into strips along the longer axis.
    """
    extents = [(objects[:, a].min(), objects[:, a + 2].max()) for a in (0, 1)]
    (left, right), (top, bottom) = extents
    axis = int(bottom - top > right - left)
    along, across = (_centres(detections, a) for a in (axis, 1 - axis))
    window, cross_window = (
        _windows(detections, objects, a, min_iou, crowds) for a in (axis, 1 - axis)
    )
    rows = np.arange(len(objects))  # with strips, an object's row may repeat
    order, starts, sizes = _search_windows(along, window, groups, extents[axis])
    if sizes.sum() > _WIDE_WINDOW * (len(detections) + len(objects)):
        rows, groups = _in_strips(across, cross_window, groups)
        window, cross_window = ((a[rows], b[rows]) for a, b in (window, cross_window))
        order, starts, sizes = _search_windows(along, window, groups, extents[axis])
    centres = across.take(order)

    # Cut the objects into chunks with about `_PAIRS_AT_A_TIME` pairs each.
    totals = np.cumsum(sizes)
    cuts = totals.searchsorted(np.arange(0, totals[-1], _PAIRS_AT_A_TIME))
    for first, stop in pairwise(dict.fromkeys([*cuts.tolist(), len(rows)])):
        lengths = sizes[first:stop]
        positions = concatenated_ranges(starts[first:stop], lengths)
        across = centres.take(positions)
        low, high = (np.repeat(ends[first:stop], lengths) for ends in cross_window)
        near = np.flatnonzero((across >= low) & (across <= high))
        object_rows = np.repeat(rows[first:stop], lengths)
        yield order.take(positions.take(near)), object_rows.take(near)


def _centres(boxes: Array, axis: int) -> Array:
    return (boxes[:, axis] + boxes[:, axis + 2]) * 0.5


def _windows(
    detections: Array, objects: Array, axis: int, min_iou: float, crowds: Array | None
) -> Windows:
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


def _in_strips(
    centres: Array, windows: Windows, groups: Groups
) -> tuple[Array, Groups]:
    """Cut the groups into strips as high as the mean window.

    Returns each object's row, once for each strip that its window spans, and the
    new groups.
    """
    bottom, top = centres.min(), centres.max()
    low, high = (ends.clip(bottom, top) for ends in windows)
    high = np.maximum(high, low)
    most = int(len(centres) ** 0.5)
    height = max(np.mean(high - low), (top - bottom) / most, 1e-30)
    strips, first, last = (
        ((positions - bottom) / height).astype(np.intp)
        for positions in (centres, low, high)
    )
    n_strips, n_spanned = strips.max() + 1, last - first + 1
    return np.repeat(np.arange(len(low)), n_spanned), (
        groups[0] * n_strips + strips,
        concatenated_ranges(groups[1] * n_strips + first, n_spanned),
    )


def _search_windows(
    centres: Array, windows: Windows, groups: Groups, extent: tuple[float, float]
) -> tuple[Array, Array, Array]:
    """Return the detections' order by group and centre, and each window's range in it.

    A range is a start and a size. Centres are quantized so that they fit into one
    integer key with their group, which can only add pairs.
    """
    largest = int(max(side.max() for side in groups))
    room = 63 - index_bits(max(map(len, groups))) - largest.bit_length()
    bits = min(room, 20)
    left, right = extent
    scale = (2**bits - 1) / max(right - left, 1e-30)

    def keys(group: Array, positions: Array) -> Array:
        packed = np.left_shift(group, bits, dtype=np.int64)
        for chunk in slices(len(group), _PAIRS_AT_A_TIME):
            cells = (positions[chunk].clip(left, right) - left) * scale
            packed[chunk] |= cells.astype(np.int64)
        return packed

    sorted_keys = keys(groups[0], centres)
    order = sort_with_index(sorted_keys)
    low, high = (keys(groups[1], ends) for ends in windows)
    ascending = sort_with_index(low)  # searches in order are several times faster
    starts, stops = np.empty((2, len(low)), dtype=np.intp)
    starts[ascending] = sorted_keys.searchsorted(low)
    stops[ascending] = sorted_keys.searchsorted(high.take(ascending), "right")
    return order, starts, np.maximum(stops - starts, 0)
