"""Rasterize polygons to exactly the pixels that pycocotools gives them.

It rounds the points to a grid five times finer than the pixels, and walks each edge
on that grid. Only the steps across the middle of a column of pixels start or stop a
run, so only those are computed here, and only inside the image.
"""

from typing import NamedTuple

import numpy as np

from skcmc._utils._arrays import Array, concatenated_ranges, reduce_runs, running_total
from skcmc._utils._messages import option
from skcmc.detection._axis_aligned import are_fractions
from skcmc.detection._masks._rle import PIXEL_BITS, Faults, Runs, batches

_FARTHEST = 10**7
# How many columns of pixels the edges may cross. Each crossing costs time in every
# pair that its mask is in, so a few points must not make many.
_FREE_IN_ONE_MASK, _FREE_IN_ALL, _CROSSINGS_PER_POINT = 2**18, 2**26, 1000
_MOST_IN_ONE_MASK = 2**21
_COST_OF_A_CROSSING = 4  # in characters to decode


class Polygons(NamedTuple):
    """The polygons of many masks. Each polygon is one *part* of its mask."""

    coordinates: Array  # x, y, x, y, ... of all parts
    lengths: Array  # the number of coordinates of each part
    n_parts: Array  # of each mask

    def strings(self, sizes: Array, faults: Faults) -> list[str]:
        """Return the compressed RLE of masks whose heights and widths are `sizes`."""
        faults.refuse(
            self.n_parts == 0,
            "the list of polygons is empty. Give the object a mask, remove it, or "
            "judge the boxes with " + option("iou_type", "bbox") + ".",
        )
        owners = np.repeat(np.arange(len(sizes)), self.n_parts)
        self._check(faults.among(owners))
        n_points = self.lengths // 2
        parts = np.repeat(np.arange(len(owners)), n_points)

        # Edge i runs from point i to point following[i], which closes each part.
        x, y = (5 * self.coordinates.reshape(-1, 2).T + 0.5).astype(np.int32)
        bounds, following = running_total(n_points), np.arange(1, len(x) + 1)
        following[bounds[1:][n_points > 0] - 1] = bounds[:-1][n_points > 0]
        columns = ((x + 2) // 5).clip(0, sizes[owners, 1][parts])
        first_parts = running_total(self.n_parts)
        bounds = bounds[first_parts]
        n_crossed = np.abs(columns[following] - columns)
        n_crossings = reduce_runs(np.add, n_crossed, np.diff(bounds), 0)
        _check_crossings(n_crossings, np.diff(bounds), faults)

        strings = []
        for chunk in batches(_COST_OF_A_CROSSING * n_crossings):
            start, stop = bounds[chunk.start], bounds[chunk.stop]
            a = start + np.flatnonzero(n_crossed[start:stop])
            b = following[a]
            # Each crossing starts or stops a run, in turn.
            flips = _crossings(
                np.stack([x[a], y[a], x[b], y[b]]),
                np.minimum(columns[a], columns[b]),
                n_crossed[a],
                sizes[owners[parts[a]], 0],
                parts[a] << PIXEL_BITS,
            )
            flips.sort()
            # Number the runs by mask, no longer by part. The parts may overlap.
            own = np.arange(first_parts[chunk.start], first_parts[chunk.stop])
            n_flips = np.diff(flips.searchsorted(own << PIXEL_BITS), append=len(flips))
            flips -= np.repeat((own - owners[own] + chunk.start) << PIXEL_BITS, n_flips)
            starts, stops = (np.sort(flips[end::2], kind="stable") for end in (0, 1))
            runs = Runs.united(starts, stops, chunk.stop - chunk.start)
            strings += runs.strings(sizes[chunk].prod(axis=1))
        return strings

    def _check(self, faults: Faults) -> None:
        """Check the parts, which `faults` names."""
        faults.refuse(
            self.lengths % 2 == 1,
            lambda part: (
                f"a polygon has {self.lengths[part]} numbers. List an x and "
                "a y for each point."
            ),
        )
        extents = reduce_runs(np.maximum, np.abs(self.coordinates), self.lengths, 0)
        faults.refuse(
            ~(extents <= _FARTHEST),
            lambda part: (
                f"a polygon has a coordinate of size {extents[part]:g}. They "
                f"must be finite pixels, at most {_FARTHEST:,} from the origin."
            ),
        )
        if len(self.lengths) and (self.lengths < 6).all():
            raise faults.error(
                0,
                "a polygon has fewer than three points, and so covers no pixel. Give "
                "each part as x, y, x, y, x, y, ..., or remove it.",
            )
        if are_fractions(self.coordinates):
            raise faults.error(
                0,
                "this polygon and all others lie within about [0, 1]. Multiply each x "
                "by the image's width, and each y by its height.",
            )


def _check_crossings(n_crossings: Array, n_points: Array, faults: Faults) -> None:
    earned = _CROSSINGS_PER_POINT * n_points
    limits = np.minimum(_FREE_IN_ONE_MASK + earned, _MOST_IN_ONE_MASK)
    faults.refuse(
        n_crossings > limits,
        lambda row: (
            f"the polygons' edges are {n_crossings[row]:,} pixels wide in all, past "
            f"the limit of {limits[row]:,} for a mask of {n_points[row]:,} points. "
            "Pass it as RLE."
        ),
    )
    limit = _FREE_IN_ALL + earned.sum()
    faults.refuse(
        np.cumsum(n_crossings) > limit,
        f"the edges of the polygons up to here are over {limit:,} pixels wide in all, "
        f"the limit for {n_points.sum():,} points. Check the images' sizes, or pass "
        "RLE.",
    )


def _crossings(
    edges: Array, firsts: Array, n_columns: Array, heights: Array, keys: Array
) -> Array:
    """Return the pixel index of every crossing of an edge with a column's middle.

    `edges` has the rows x0, y0, x1 and y1, on the fine grid. Each edge crosses
    `n_columns` columns from its `firsts` on, and its `keys` are added to its pixels.
    """
    dx, dy = edges[2:] - edges[:2]
    is_steep = np.abs(dx) < np.abs(dy)
    # An edge is walked from the lower end of its longer axis.
    along, across = np.where(is_steep, [dy, dx], [dx, dy])
    origins, slopes = np.where(along < 0, edges[2:], edges[:2]), across / along
    found = []
    for steep in (False, True):
        rows = np.flatnonzero(is_steep == steep)
        n = n_columns[rows]
        columns = concatenated_ranges(firsts[rows], n)
        x, y, slope = (np.repeat(v[rows].astype(float), n) for v in (*origins, slopes))
        middles = 5.0 * columns + 2.5
        if steep:
            steps = np.rint((middles - x) / slope)
            y += steps - ((x + slope * steps + 0.5 >= middles + 0.5) == (slope > 0))
        else:  # of the two points beside the middle, the upper one counts
            y = y + slope * (middles - x - np.copysign(0.5, slope)) + 0.5
        height = np.repeat(heights[rows], n)
        pixels = np.minimum(np.maximum((y.astype(np.int64) + 2) // 5, 0), height)
        found.append(pixels + columns * height + np.repeat(keys[rows], n))
    return np.concatenate(found)
