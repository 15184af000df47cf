"""The geometry of axis-aligned boxes: their formats, and their overlap."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc._utils._validation import as_numbers
from skcmc.detection._items import ItemReader
from skcmc.detection._nearby import nearby_pairs
from skcmc.detection._shapes import Groups, Overlaps, Shapes, over_union

LARGEST_FRACTION = 1.5  # a normalized box may extend a little beyond its image


@dataclass(frozen=True, eq=False, repr=False)
class AxisAlignedBoxes(Shapes):
    """Boxes whose sides run along the axes."""

    iou_type = "bbox"

    corners: Array
    areas: Array

    @classmethod
    def from_format(cls, coordinates: Array, box_format: str = "xyxy") -> Self:
        """Convert float64 coordinates in one of the `box_formats`.

        A stated width and height give the area directly, as in pycocotools: going
        through corners would change the last digit of an IoU that sits on a threshold.
        """
        x, y, third, fourth = coordinates.T
        if box_format.endswith("_inclusive"):
            third, fourth = third + 1, fourth + 1
        if box_format == "xyxy_inclusive":
            coordinates = np.column_stack([x, y, third, fourth])
        if box_format.startswith("xyxy"):
            return cls(coordinates, (third - x) * (fourth - y))
        if box_format == "cxcywh":
            x, y = x - third / 2, y - fourth / 2
        return cls(np.column_stack([x, y, x + third, y + fourth]), third * fourth)

    @staticmethod
    def convert(name: str, entry: Any) -> Array:
        """Return an array with four numbers a row."""
        coordinates = as_numbers(name, entry)
        if coordinates.ndim == 2 and coordinates.shape[1] == 4:
            return coordinates
        if coordinates.size:
            hint = ""
            if coordinates.shape[1:] in ((5,), (8,), (4, 2)):
                hint = " For oriented boxes, evaluate with iou_type='obb'."
            raise ValueError(
                f"{name} must have shape (n, 4); got shape {coordinates.shape}. "
                f"Pass one row of four coordinates for each box.{hint}"
            )
        return np.zeros((0, 4))

    @classmethod
    def read(cls, reader: ItemReader, box_format: str, is_truth: bool) -> Self:
        """Read the boxes. Only a detection may be inverted."""
        numbers = np.concatenate([np.zeros((0, 4)), *reader.entries], dtype=np.float64)
        return cls._checked(reader, numbers, box_format, is_truth)

    @classmethod
    def read_optional(cls, reader: ItemReader, box_format: str, is_truth: bool) -> Self:
        """Read the boxes that come with other shapes; NaN for an image without any."""
        parts = {}
        for image, (item, n) in enumerate(zip(reader.items, reader.sizes, strict=True)):
            if "boxes" in item:
                name = f"{reader.name}[{image}]['boxes']"
                parts[image] = cls.convert(name, item["boxes"])
                if len(parts[image]) != n:
                    raise ValueError(
                        f"In {reader.name}, image {image} has {n} {reader.key} but "
                        f"{len(parts[image])} boxes. Pass one box for each, or none."
                    )
        numbers = reader.overlay(parts, np.zeros((len(reader.images), 4)))
        boxes = cls._checked(reader, numbers, box_format, is_truth)
        is_absent = ~np.isin(reader.images, list(parts))
        boxes.corners[is_absent] = boxes.areas[is_absent] = np.nan
        return boxes

    @classmethod
    def _checked(
        cls, reader: ItemReader, numbers: Array, box_format: str, is_truth: bool
    ) -> Self:
        if not np.isfinite(numbers).all():
            is_wrong = ~np.isfinite(numbers).all(axis=1)
            fix = "They must be finite, not NaN."
            reader.refuse(is_wrong, numbers, "coordinates", fix)
        check_pixels(reader.name, numbers, box_format)
        boxes = cls.from_format(numbers, box_format)
        if is_truth and is_inverted(boxes.corners).any():
            fix = f"As {box_format!r} the box is inverted. " + (
                "If boxes are x, y, width, height, pass box_format='xywh' or 'cxcywh'."
                if box_format.startswith("xyxy")
                else "A width or height cannot be negative."
            )
            inverted = is_inverted(boxes.corners) & (numbers != -1).any(axis=1)
            reader.refuse(inverted, numbers, "coordinates", fix)
        return cls(boxes.corners, reader.exact_areas(boxes.areas))

    def item(self, rows: slice) -> dict[str, Array]:
        """Return the entries that hold these boxes in an image's dict."""
        return {"boxes": self.corners[rows], "box_area": self.areas[rows]}

    def overlaps(
        self, objects: Self, groups: Groups, min_iou: float, crowds: Array | None
    ) -> Iterator[Overlaps]:
        """Pair these detections with the objects that they overlap by `min_iou`."""

        def iou(rows: Array, object_rows: Array) -> Array:
            a = self.corners.take(rows, axis=0)
            b = objects.corners.take(object_rows, axis=0)
            areas = self.areas.take(rows), objects.areas.take(object_rows)
            return over_union(intersection(a, b), areas, object_rows, crowds)

        nearby = nearby_pairs(self.corners, objects.corners, groups, min_iou, crowds)
        return Overlaps.among(nearby, iou, min_iou)


def are_fractions(coordinates: Array) -> bool:
    """Tell whether the coordinates look normalized to the image's size."""
    return bool(coordinates.size and 0 < coordinates.max() <= LARGEST_FRACTION)


def check_pixels(name: str, coordinates: Array, box_format: str) -> None:
    """Refuse an inclusive format, which adds a pixel, for normalized boxes."""
    is_suspect = box_format.endswith("_inclusive") and are_fractions(coordinates)
    if is_suspect and coordinates.min() >= 0 and coordinates.max() <= 1:
        raise ValueError(
            f"All boxes of {name} lie within [0, 1], but {box_format!r} is for pixel "
            "indices: adding a pixel to fractions makes distant boxes overlap. Use "
            + option("box_format", box_format.removesuffix("_inclusive"))
            + "."
        )


def is_inverted(corners: Array) -> Array:
    """Flag boxes with a negative width or height."""
    return (corners[:, 2] < corners[:, 0]) | (corners[:, 3] < corners[:, 1])


def is_padding(corners: Array, layout: str | None = None) -> Array:
    """Flag the boxes that were given as all 0 or all -1, in any `layout`."""
    left, top, right, bottom = corners.T
    added_pixel = int(layout is not None and layout.endswith("_inclusive"))
    is_near_origin = (right <= added_pixel) & (left >= -1) & (right >= -2)
    return is_near_origin & (right == bottom) & (left == top)


def intersection(a: Array, b: Array) -> Array:
    """Return the area that boxes share; corners lie along the last axis."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)
