"""The door through which boxes come in: one dict an image, into checked columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._arrays import Array
from skcmc._labels import as_labels, check_comparable, distinct
from skcmc._validation import as_array, as_numbers
from skcmc.detection._boxes import BoxColumns, Boxes, Images
from skcmc.detection._geometry import (
    as_coordinates,
    check_pixels,
    is_inverted,
    to_corners,
)

Item = Mapping[str, Any]


def as_boxes(name: str, images: Any, box_format: str, *, scored: bool) -> Boxes:
    """Return ground truth, or detections if `scored`, as checked columns."""
    if isinstance(images, Boxes):
        _check_converted(name, box_format)
        if scored and images._columns.scores is None:
            raise ValueError(
                f"{name} has no scores: it was read as ground truth. Pass the ground "
                "truth first and the detections second."
            )
        if scored or images._columns.areas is not None:
            return images
    items = _as_items(name, images, scored)
    reader = _ItemReader(name, items)
    coordinates = reader.coordinates()
    if any("box_area" in item for item in items):
        _check_converted(name, box_format)
    check_pixels(name, coordinates, box_format)
    corners, box_areas = to_corners(coordinates, box_format)
    box_areas = reader.exact_areas(box_areas)
    labels, classes = distinct(reader.labels())
    columns = BoxColumns(reader.images, classes, corners, box_areas)
    if scored:
        columns = replace(columns, scores=reader.scores())
    else:
        _refuse_inverted(reader, coordinates, corners, box_format)
        columns = replace(
            columns,
            areas=reader.areas(box_areas),
            is_crowd=reader.flags("iscrowd"),
            is_difficult=reader.flags("difficult"),
        )
    ids = [_as_id(item.get("image_id")) for item in items]
    are_normalized = any(item.get("normalized", False) for item in items)
    return Boxes(columns, labels, Images(ids, are_normalized=are_normalized))


def check_aligned(truth: Boxes, found: Boxes) -> None:
    """Refuse two sides that are not about the same images and labels."""
    if len(truth) != len(found):
        raise ValueError(
            f"y_true has {len(truth)} images but y_pred has {len(found)}. Give an image "
            "without detections a dict of empty boxes, labels and scores."
        )
    if not len(truth):
        raise ValueError("y_true is empty. Pass at least one image.")
    if truth._images.ids != found._images.ids:
        for image, ids in enumerate(
            zip(truth._images.ids, found._images.ids, strict=True)
        ):
            if None not in ids and ids[0] != ids[1]:
                raise ValueError(
                    f"Image {image} has image_id {ids[0]!r} in y_true but {ids[1]!r} "
                    "in y_pred. List the same images in the same order."
                )
    check_comparable("y_true's labels", truth._labels, "y_pred's labels", found._labels)


def _check_converted(name: str, box_format: str) -> None:
    if box_format != "xyxy":
        raise ValueError(
            f"{name} comes from a reader, which already converted it to 'xyxy', but "
            f"box_format is {box_format!r}. Omit box_format, or pass a pair that "
            "gives the truth's format and the detections'."
        )


def _as_items(name: str, images: Any, scored: bool) -> list[Item]:
    keys = ("boxes", "labels", "scores") if scored else ("boxes", "labels")
    expected = f"{name} must be a sequence with one dict an image, with keys {keys}"
    if isinstance(images, Mapping | str) or not isinstance(images, Iterable):
        raise ValueError(f"{expected}; got {type(images).__name__}.")
    items = list(images)
    for image, item in enumerate(items):
        if not isinstance(item, dict | Mapping):
            raise ValueError(f"{expected}; image {image} is {type(item).__name__}.")
        for key in keys:
            if key not in item:
                raise ValueError(f"{expected}; image {image} has no {key!r}.")
    return items


def _as_id(image_id: Any) -> Any:
    if image_id is None or isinstance(image_id, int | str):
        return image_id
    values = as_array("image_id", image_id).ravel().tolist()
    return values[0] if len(values) == 1 else tuple(values)


class _ItemReader:
    """Joins one key of all images into a column, and names the box of any fault."""

    def __init__(self, name: str, items: list[Item]) -> None:
        self.name = name
        self.items = items
        self.boxes = [
            as_coordinates(f"{name}[{image}]['boxes'] (image {image})", item["boxes"])
            for image, item in enumerate(items)
        ]
        self.sizes = [len(boxes) for boxes in self.boxes]
        self.images = np.repeat(np.arange(len(items)), self.sizes)

    def refuse(self, is_wrong: Array, values: Array, what: str, fix: str) -> None:
        if is_wrong.any():
            row = int(is_wrong.argmax())
            image = self.images[row]
            raise ValueError(
                f"In {self.name}, image {image}, box {row - self.images.searchsorted(image)} "
                f"has {what} {values[row].tolist()}. {fix}"
            )

    def coordinates(self) -> Array:
        joined = np.concatenate([np.zeros((0, 4)), *self.boxes], dtype=np.float64)
        if not np.isfinite(joined).all():
            is_wrong = ~np.isfinite(joined).all(axis=1)
            self.refuse(
                is_wrong, joined, "coordinates", "They must be finite, not NaN."
            )
        return joined

    def labels(self) -> Array:
        parts = self._parts("labels", as_labels)
        kinds = {part.dtype.kind: image for image, part in parts.items()}
        for image in kinds.values():
            first = next(iter(parts))
            names = (f"{self.name}[{i}]['labels']" for i in (first, image))
            check_comparable(next(names), parts[first], next(names), parts[image])
        return np.concatenate(list(parts.values())) if parts else np.zeros(0, dtype=int)

    def scores(self) -> Array:
        parts = self._parts("scores", as_numbers)
        scores = np.concatenate(list(parts.values())) if parts else np.zeros(0)
        if scores.dtype.kind != "f":
            scores = scores.astype(np.float64)
        self.refuse(
            np.isnan(scores), scores, "score", "Remove boxes whose score is NaN."
        )
        return scores

    def areas(self, box_areas: Array) -> Array:
        areas = self._overlay("area", box_areas)
        self.refuse(~(areas >= 0), areas, "area", "An area must be 0 or more.")
        return areas

    def flags(self, key: str) -> Array:
        flags = self._overlay(key, np.zeros(len(self.images)))
        self.refuse((flags != 0) & (flags != 1), flags, key, "It must be 0 or 1.")
        return flags == 1

    def exact_areas(self, box_areas: Array) -> Array:
        """Use the areas that a reader noted, unless the boxes were changed since."""
        noted = [item.get("box_area", ()) for item in self.items]
        is_noted = np.array(
            [len(a) == n for a, n in zip(noted, self.sizes, strict=True)]
        )
        if not is_noted[self.images].any():
            return box_areas
        exact = box_areas.copy()
        exact[is_noted[self.images]] = np.concatenate(
            [noted[i] for i in np.flatnonzero(is_noted)]
        )
        return np.where(
            np.isclose(exact, box_areas, rtol=1e-9, atol=0), exact, box_areas
        )

    def _overlay(self, key: str, default: Array) -> Array:
        parts = self._parts(key, as_numbers)
        column = default.copy()
        if parts:
            column[np.isin(self.images, list(parts))] = np.concatenate(
                list(parts.values())
            )
        return column

    def _parts(
        self, key: str, convert: Callable[[str, Any], Array]
    ) -> dict[int, Array]:
        """Return the values of each image that has the key and has boxes."""
        parts = {}
        for image, (item, size) in enumerate(zip(self.items, self.sizes, strict=True)):
            if key in item:
                part = convert(f"{self.name}[{image}][{key!r}]", item[key])
                if part.shape != (size,) and (size or part.size):
                    raise ValueError(
                        f"In {self.name}, image {image} has {size} boxes but {key!r} of "
                        f"shape {part.shape}. Pass one value for each box."
                    )
                if size:
                    parts[image] = part
        return parts


def _refuse_inverted(
    reader: _ItemReader, coordinates: Array, corners: Array, box_format: str
) -> None:
    if box_format.startswith("xyxy"):
        fix = "If boxes are x, y, width, height, pass box_format='xywh' or 'cxcywh'."
    else:
        fix = "A width or height cannot be negative."
    fix = f"As {box_format!r} the box is inverted. {fix}"
    reader.refuse(is_inverted(corners), coordinates, "coordinates", fix)
