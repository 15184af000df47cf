"""The geometry of oriented boxes: any quadrilaterals, or rotated rectangles.

To measure what two share, one is cut into triangles. In a triangle's own frame, the
shared area is an integral around the other's edges. That varies continuously with the
corners, so edges that touch or coincide are no special case.

Arrays of quadrilaterals have shape (2, 4, n): x or y, the corner, and the box.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc._utils._validation import as_numbers
from skcmc.detection._items import ItemReader
from skcmc.detection._nearby import touching_pairs
from skcmc.detection._shapes import Groups, Overlaps, Shapes, over_union

PAIRS_AT_A_TIME = 2**12  # so that the intermediate arrays stay in the cache
_LARGEST_COORDINATE = 1e15
# Rounding to these makes the IoU exactly 0 for boxes that touch, 1 for identical ones,
# and a half where it is a half, so that a threshold decides as it does on paper.
_DECIMALS = 12
# Added to a divisor that is 0 only where the quotient does not count.
_TINY = 1e-100


@dataclass(frozen=True)
class OrientedBoxes(Shapes):
    """Quadrilaterals. `points` has x and y of each corner, in order around the box."""

    iou_type = "obb"
    box_formats = ("xyxy", "cxcywhr")

    points: Array
    corners: Array
    areas: Array

    @classmethod
    def from_points(cls, points: Array) -> Self:
        """Take finite corners of shape (n, 8), in any order."""
        quads = _untangled(np.ascontiguousarray(_as_quads(points)))
        corners = np.column_stack([*quads.min(axis=1), *quads.max(axis=1)])
        return cls(quads.T.reshape(-1, 8), corners, _areas_of(quads))

    @staticmethod
    def convert(name: str, entry: Any) -> Array:
        """Return an array with eight or five numbers per row."""
        numbers = as_numbers(name, entry)
        if numbers.shape[1:] == (5,):
            return numbers
        if numbers.shape[1:] in ((8,), (4, 2)) or not numbers.size:
            return numbers.reshape(-1, 8)
        is_box = numbers.shape[1:] == (4,)
        hint = " For axis-aligned boxes, leave out iou_type." if is_box else ""
        raise ValueError(
            f"{name} must have shape (n, 8) or (n, 4, 2) for corners, or (n, 5) for "
            f"'cxcywhr'; got shape {numbers.shape}.{hint}"
        )

    @classmethod
    def read(cls, reader: ItemReader, box_format: str, is_truth: bool) -> Self:
        """Read corners, or rectangles under "cxcywhr"."""
        width, other = (5, "xyxy") if box_format == "cxcywhr" else (8, "cxcywhr")
        filled = {i: entry for i, entry in enumerate(reader.entries) if len(entry)}
        for image, entry in filled.items():
            if entry.shape[1] != width:
                raise ValueError(
                    f"In {reader.name}, the boxes of image {image} have "
                    f"{entry.shape[1]} numbers, but {box_format!r} takes {width}. Pass "
                    + option("box_format", other)
                    + ", or a pair that gives the truth's format and the detections'."
                )
        numbers = np.concatenate([np.zeros((0, width)), *filled.values()], dtype=float)
        is_wrong = ~(np.abs(numbers) <= _LARGEST_COORDINATE).all(axis=1)
        fix = f"They must be finite, and at most {_LARGEST_COORDINATE:g}."
        reader.refuse(is_wrong, numbers, "coordinates", fix)
        if box_format == "cxcywhr":
            _check_rectangles(reader, numbers, is_truth)
            numbers = _corners_of(numbers)
        return cls.from_points(numbers)

    @property
    def outlines(self) -> Array:
        """Return all four corners, since different shapes can share a bounding box."""
        return self.points

    def item(self, rows: slice) -> dict[str, Array]:
        """Return the entries that hold these boxes in an image's dict."""
        return {"boxes": self.points[rows], "box_area": self.areas[rows]}

    def overlaps(
        self, objects: Self, groups: Groups, min_iou: float, crowds: Array | None
    ) -> Iterator[Overlaps]:
        """Pair these detections with the objects that they overlap by `min_iou`."""
        pairs = touching_pairs(
            self.corners, objects.corners, groups, min_iou, PAIRS_AT_A_TIME
        )
        return Overlaps.among(pairs, partial(self.ious, objects, crowds), min_iou)

    def ious(
        self, objects: Self, crowds: Array | None, rows: Array, object_rows: Array
    ) -> Array:
        """Return the IoU of pairs, given by their rows."""
        a, b = self.points.take(rows, axis=0), objects.points.take(object_rows, axis=0)
        areas = self.areas.take(rows), objects.areas.take(object_rows)
        shared = _shared_areas(_as_quads(a), _as_quads(b))
        shared = np.minimum(shared, np.minimum(*areas))
        return over_union(shared, areas, object_rows, crowds).round(_DECIMALS)


def _as_quads(points: Array) -> Array:
    return points.reshape(-1, 4, 2).T


def _check_rectangles(reader: ItemReader, rectangles: Array, is_truth: bool) -> None:
    is_inverted = (rectangles[:, 2:4] < 0).any(axis=1) & (rectangles != -1).any(axis=1)
    fix = "A width or height cannot be negative."
    if is_truth:
        reader.refuse(is_inverted, rectangles, "coordinates", fix)
    elif is_inverted.any():
        warn(
            f"{reader.place(int(is_inverted.argmax()))} has a negative width or "
            f"height, as {is_inverted.sum()} of {len(rectangles)} do. They overlap "
            "nothing. Give each box as centre x, centre y, width, height and angle."
        )


def _corners_of(rectangles: Array) -> Array:
    """Rotate rectangles by their angle, from the x axis towards the y axis."""
    x, y, width, height, angle = rectangles.T[..., None]
    along = width.clip(0) * [-0.5, 0.5, 0.5, -0.5]
    across = height.clip(0) * [-0.5, -0.5, 0.5, 0.5]
    cos, sin = np.cos(angle), np.sin(angle)
    points = x + (along * cos - across * sin), y + (along * sin + across * cos)
    return np.stack(points, axis=2).reshape(-1, 8)


def _areas_of(quads: Array) -> Array:
    """Return the areas, which are 0 where the corners lie on a line."""
    areas = np.abs(_cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])) / 2
    return np.where(areas > _rounding(quads), areas, 0)


def _untangled(quads: Array) -> Array:
    """Swap two corners of those that cross themselves.

    Such a one turns left twice in a row, and then right twice.
    """
    edges = np.roll(quads, -1, axis=1) - quads
    turns = _cross(np.roll(edges, 1, axis=1), edges)
    noise = _rounding(quads)
    is_left, is_right = turns > noise, turns < -noise
    is_crossed = (is_left.sum(axis=0) == 2) & (is_right.sum(axis=0) == 2)
    if is_crossed.any():
        rows = np.flatnonzero(is_crossed)
        first_edge_crosses = is_left[0, rows] != is_left[1, rows]
        order = np.where(first_edge_crosses[:, None], [0, 2, 1, 3], [0, 1, 3, 2])
        quads = quads.copy()
        quads[:, :, rows] = quads[:, order.T, rows]
    return quads


def _shared_areas(a: Array, b: Array) -> Array:
    """Return the area that each of `a` shares with its counterpart in `b`."""
    # Differences from a nearby corner are exact, however far the origin is.
    origin, ring = b[:, :1].copy(), np.empty((2, 5, a.shape[2]))
    np.subtract(a, origin, out=ring[:, :4])
    ring[:, 4] = ring[:, 0]
    first, diagonal, last = np.subtract(b[:, 1:], origin, order="C").swapaxes(0, 1)
    offsets = _cross(diagonal, ring)
    halves = [_in_triangle(ring, offsets, diagonal, side) for side in (first, last)]
    # Their signs make up for a diagonal that runs outside a concave quadrilateral.
    return np.abs(halves[0] - halves[1])


def _in_triangle(ring: Array, offsets: Array, base: Array, side: Array) -> Array:
    """Return the signed area of a ring within the triangle that two vectors span.

    With those as axes, the triangle is 0 <= v <= 1 and 0 <= u <= 1 - v, where v grows
    with the ring's `offsets` from the base. Each edge is cut to that range of v. By
    Green's theorem it adds its rise in v times its mean u, clipped to the triangle.
    """
    span = _cross(base, side)
    scale = span / (span * span + _TINY)
    u, v = _cross(ring, side * scale), offsets * scale
    heights = v.clip(0, 1)
    rises = heights[1:] - heights[:-1]
    slopes = u[1:] - u[:-1]
    slopes /= v[1:] - v[:-1] + _TINY
    starts = heights[:-1] - v[:-1]
    starts *= slopes
    starts += u[:-1]
    stops = np.multiply(slopes, rises, out=slopes)
    stops += starts
    widths = _mean_positive_part(starts, stops)
    heights -= 1
    starts += heights[:-1]
    stops += heights[1:]
    widths -= _mean_positive_part(starts, stops)
    return np.einsum("ij,ij->j", widths, rises) * np.abs(span) / 8


def _mean_positive_part(starts: Array, stops: Array) -> Array:
    """Return 8 times the mean of max(t, 0), as t runs evenly from start to stop."""
    lengths = np.abs(starts)
    lengths += np.abs(stops)
    positive = starts + stops
    positive += lengths
    lengths += _TINY
    positive *= np.divide(positive, lengths, out=lengths)
    return positive


def _cross(a: Array, b: Array) -> Array:
    """Return the signed area that two vectors span."""
    area = a[0] * b[1]
    area -= a[1] * b[0]
    return area


def _rounding(quads: Array) -> Array:
    """Return a bound on the rounding error of each area."""
    return 1e-15 * np.abs(quads).max(axis=(0, 1)) * np.ptp(quads, axis=1).max(axis=0)
