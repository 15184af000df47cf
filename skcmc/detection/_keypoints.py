"""The geometry of poses, which overlap by their object keypoint similarity (OKS)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skcmc._utils._arrays import Array, count_in_rows
from skcmc._utils._messages import option
from skcmc._utils._validation import as_numbers
from skcmc.detection._axis_aligned import AxisAlignedBoxes
from skcmc.detection._items import ItemReader
from skcmc.detection._nearby import touching_pairs
from skcmc.detection._shapes import Groups, Overlaps, Shapes

_COCO_SIGMAS = (
    np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89])
    / 100
) / 10
# How much of its box a person covers on average, as Ultralytics takes it.
_SHARE_OF_BOX = 0.53
_POINTS_AT_A_TIME = 2**15


@dataclass(frozen=True)
class Keypoints(Shapes):
    """Poses with the same k points each."""

    iou_type = "keypoints"
    key = "keypoints"

    x: Array  # of shape (n, k), as are the next two
    y: Array
    is_labelled: Array  # all True for detections
    extents: Array  # the box around the labelled points
    corners: Array  # the pose's own box, or else its extents
    areas: Array  # its scale: an object's stated area, or that of a detection's box
    is_blank: Array  # its "num_keypoints" is 0; by default, it has no labelled point
    remark: str | None = None
    sigmas: tuple[float, ...] = ()

    @classmethod
    def of_detections(cls, points: Array, boxes: AxisAlignedBoxes) -> Self:
        """Take points of shape (n, k, 2 or 3), and boxes that are NaN where absent."""
        x, y = (np.ascontiguousarray(points[..., axis]) for axis in (0, 1))
        is_labelled = np.ones(x.shape, dtype=bool)
        extents = _extents(x, y, is_labelled)
        boxes = _or_extents(boxes, extents)
        is_blank = np.zeros(len(x), dtype=bool)
        return cls(x, y, is_labelled, extents, boxes.corners, boxes.areas, is_blank)

    @classmethod
    def of_objects(
        cls, points: Array, boxes: AxisAlignedBoxes, areas: Array, counts: Any = np.nan
    ) -> Self:
        """Do as `of_detections`, with stated areas and numbers of points, or NaN."""
        is_labelled = _is_labelled(points)
        x, y = (np.where(is_labelled, points[..., axis], 0) for axis in (0, 1))
        remark = None
        if np.isnan(areas).any():
            areas = np.where(np.isnan(areas), _SHARE_OF_BOX * boxes.areas, areas)
            remark = f"Where an object states no area, OKS takes {_SHARE_OF_BOX} times "
            remark += "its box's"
        extents = _extents(x, y, is_labelled)
        corners = _or_extents(boxes, extents).corners
        is_blank = np.where(np.isnan(counts), count_in_rows(is_labelled), counts) == 0
        return cls(x, y, is_labelled, extents, corners, areas, is_blank, remark)

    @staticmethod
    def convert(name: str, entry: Any) -> Array:
        """Return an array of shape (n, k, 2 or 3)."""
        points = as_numbers(name, entry)
        if points.ndim == 3 and points.shape[1] and points.shape[2] in (2, 3):
            return points
        if points.size:
            raise ValueError(
                f"{name} must have shape (n, k, 3), or (n, k, 2) if all points are "
                f"labelled; got shape {points.shape}. Reshape each object's flat list "
                "into rows of x, y and visibility."
            )
        return np.zeros((0, 0, 3))

    @classmethod
    def read(cls, reader: ItemReader, box_format: str, is_truth: bool) -> Self:
        """Read the points, with the boxes and areas that come with them."""
        points = _joined(reader)
        boxes = AxisAlignedBoxes.read_optional(reader, box_format, is_truth)
        if not np.isfinite(points).all():
            is_wrong: Any = ~np.isfinite(points[..., :2]).all(axis=2)
            if is_truth:
                is_wrong = is_wrong & _is_labelled(points) | np.isnan(points[..., -1])
            fix = "They must be finite. Give an unlabelled point a visibility of 0."
            reader.refuse(is_wrong.any(axis=1), points, "keypoints", fix)
        if not is_truth:
            return cls.of_detections(points, boxes)
        unstated = np.full(len(points), np.nan)
        counts = reader.numbers("num_keypoints", unstated)
        shapes = cls.of_objects(points, boxes, reader.areas(unstated), counts)
        fix = "OKS needs each object's 'area', or else its box in 'boxes'."
        reader.refuse(np.isnan(shapes.areas), shapes.areas, "area", fix)
        return shapes

    @cached_property
    def _has_no_points(self) -> Array:
        return count_in_rows(self.is_labelled) == 0

    @property
    def bounds(self) -> Array:
        """Return the box around the labelled points."""
        return self.extents

    @property
    def default_areas(self) -> Array:
        """Return a share of each pose's box, or of its points' if that is empty."""
        stated = AxisAlignedBoxes.from_format(self.corners).areas
        around = AxisAlignedBoxes.from_format(self.extents).areas
        return _SHARE_OF_BOX * np.where(stated > 0, stated, around)

    @property
    def contents(self) -> Array:
        """Return the points, since several poses may have one box."""
        return np.hstack([self.x, self.y, self.is_labelled])

    def item(self, rows: slice) -> dict[str, Array]:
        """Return the entries that hold these poses in an image's dict."""
        points = np.stack([self.x[rows], self.y[rows], self.is_labelled[rows]], axis=2)
        boxes = {"boxes": self.corners[rows], "box_area": self.areas[rows]}
        if (self.is_blank[rows] != self._has_no_points[rows]).any():
            counts = count_in_rows(self.is_labelled[rows]).clip(1)
            boxes["num_keypoints"] = counts * ~self.is_blank[rows]
        sigmas = {"sigmas": np.array(self.sigmas)} if self.sigmas else {}
        return {"keypoints": points} | boxes | sigmas

    def with_sigmas(self, sigmas: tuple[float, ...] | None) -> Self:
        """Return the poses with each point's tolerance."""
        chosen, k = sigmas or tuple(_COCO_SIGMAS.tolist()), self.x.shape[1]
        if len(self.x) and len(chosen) != k:
            raise ValueError(
                f"The poses have {k} keypoints, but "
                + (option("sigmas") if sigmas else "COCO's skeleton")
                + f" has {len(chosen)}. Give both sides the same points, and pass "
                + option("sigmas")
                + " with one value for each."
            )
        return replace(self, sigmas=chosen)

    def overlaps(
        self, objects: Self, groups: Groups, min_iou: float, crowds: Array | None
    ) -> Iterator[Overlaps]:
        """Pair these detections with the objects at an OKS of at least `min_iou`."""
        if not (len(self.x) and len(objects.x)):
            return iter(())
        # An object without points stands for a region of three times its box's sides.
        low, high = np.hsplit(objects.corners, 2)
        regions = np.hstack([low - (high - low), high + (high - low)])
        variances = (2 * np.array(objects.sigmas)) ** 2
        # In NMS the objects are detections, whose box may be inverted.
        scales = np.maximum(objects.areas, 0) + np.spacing(1)

        def similarity(rows: Array, object_rows: Array) -> Array:
            x, y = self.x.take(rows, axis=0), self.y.take(rows, axis=0)
            dx = x - objects.x.take(object_rows, axis=0)
            dy = y - objects.y.take(object_rows, axis=0)
            is_used = objects.is_labelled.take(object_rows, axis=0)
            if (blank := np.flatnonzero(objects._has_no_points[object_rows])).size:
                left, top, right, bottom = regions[object_rows[blank]].T[..., None]
                dx[blank] = x[blank] - x[blank].clip(left, right)
                dy[blank] = y[blank] - y[blank].clip(top, bottom)
                is_used[blank] = True
            errors = (dx**2 + dy**2) / variances / scales[object_rows, None] / -2
            # exp is many times slower where it underflows.
            closeness = np.exp(np.maximum(errors, -100, out=errors), out=errors)
            return np.einsum("ij,ij->i", closeness, is_used) / is_used.sum(axis=1)

        # The mean reaches min_iou only if some point does, which limits its distance.
        limit = -2 * np.log(np.clip(min_iou, 1e-40, 1)) * variances.max()
        radius = np.sqrt(limit * scales)[:, None] * 1.001 + 1e-6
        extents = np.where(objects._has_no_points[:, None], regions, objects.extents)
        candidates = touching_pairs(
            self.extents,
            extents + radius * [-1, -1, 1, 1],
            groups,
            min_iou,
            chunk_size=_POINTS_AT_A_TIME // len(variances),
        )
        return Overlaps.among(candidates, similarity, min_iou)


def _joined(reader: ItemReader) -> Array:
    """Return all images' points, which have a third number if any image's do."""
    filled = {image: entry for image, entry in enumerate(reader.entries) if len(entry)}
    if not filled:
        return np.zeros((0, 1, 3))
    first = next(iter(filled))
    if len({entry.shape[1:] for entry in filled.values()}) > 1:
        k = filled[first].shape[1]
        for image, entry in filled.items():
            if entry.shape[1] != k:
                raise ValueError(
                    f"In {reader.name}, the objects of image {image} have "
                    f"{entry.shape[1]} keypoints, but those of image {first} have {k}. "
                    "List every point, with a visibility of 0 if it is not labelled."
                )
            widths = [(0, 0), (0, 0), (0, 3 - entry.shape[2])]
            filled[image] = np.pad(entry, widths, constant_values=1)
    return np.concatenate(list(filled.values()), dtype=np.float64)


def _is_labelled(points: Array) -> Array:
    if points.shape[2] == 2:
        return np.ones(points.shape[:2], dtype=bool)
    return points[..., 2] > 0


def _extents(x: Array, y: Array, is_labelled: Array) -> Array:
    """Return the box around each pose's labelled points, or zeros without any."""
    if not is_labelled.all():
        first = np.arange(len(x)), is_labelled.argmax(axis=1)
        x, y = (np.where(is_labelled, side, side[first][:, None]) for side in (x, y))
    # NumPy reduces the long axis of a copy faster than many short rows.
    x, y = x.T.copy(), y.T.copy()
    return np.column_stack([x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)])


def _or_extents(boxes: AxisAlignedBoxes, extents: Array) -> AxisAlignedBoxes:
    is_absent = np.isnan(boxes.areas)
    areas = AxisAlignedBoxes.from_format(extents).areas
    return AxisAlignedBoxes(
        np.where(is_absent[:, None], extents, boxes.corners),
        np.where(is_absent, areas, boxes.areas),
    )
