"""The boxes of many images, stored in columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, overload

import numpy as np

from skcmc._arrays import Array, concatenated_ranges, read_only, running_total


@dataclass(frozen=True)
class BoxColumns:
    """One row a box, in image order. `classes` indexes a vocabulary of labels.

    `box_areas` is width times height, for IoUs; `areas` is the object's own size.
    Detections have `scores`, and ground truth has the columns after it.
    """

    images: Array
    classes: Array
    corners: Array
    box_areas: Array
    scores: Any = None
    areas: Any = None
    is_crowd: Any = None
    is_difficult: Any = None

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: Array) -> Self:
        """Return some rows."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(
            self,
            **{k: v.take(rows, axis=0) for k, v in columns.items() if v is not None},
        )

    def groups(self, n_classes: int) -> Array:
        """Number each box's pair of image and class."""
        return self.images * n_classes + self.classes


@dataclass(frozen=True)
class Images:
    """What is known of each image; None where it is not.

    If `are_normalized`, boxes are fractions of the image and have no size in pixels.
    """

    ids: list[Any]
    file_names: list[str | None] | None = None
    sizes: list[tuple[float, float] | None] | None = None
    are_normalized: bool = False


class Boxes(Sequence[dict[str, Any]]):
    """The boxes of many images, as the readers of :mod:`skcmc.io` return them.

    A read-only sequence with one dict an image, stored in columns. Each dict has
    ``"boxes"`` (continuous xyxy), ``"labels"`` and ``"image_id"``; ``"scores"``
    for detections; ``"area"``, ``"iscrowd"`` and ``"difficult"`` for ground
    truth; and ``"file_name"`` and ``"image_size"`` where they are known.
    ``"box_area"`` and ``"normalized"`` carry the exact width times height and the
    unit, so that a list of some of the dicts gives the same numbers.

    Examples
    --------
    >>> from skcmc.io import read_coco
    >>> truth, _ = read_coco({
    ...     "images": [{"id": 7}],
    ...     "categories": [{"id": 1, "name": "cat"}],
    ...     "annotations": [{"image_id": 7, "category_id": 1, "bbox": [1, 2, 3, 4]}],
    ... })
    >>> truth
    <Boxes: 1 images, 1 boxes, 1 classes>
    >>> truth[0]["boxes"]
    array([[1., 2., 4., 6.]])
    """

    def __init__(
        self,
        columns: BoxColumns,
        labels: Array,
        images: Images,
        categories: Mapping[Any, Any] | None = None,
    ) -> None:
        self._columns = columns
        self._labels = labels
        self._images = images
        self._categories = categories
        self._bounds = running_total(
            np.bincount(columns.images, minlength=len(images.ids))
        )

    def __len__(self) -> int:
        return len(self._images.ids)

    def __repr__(self) -> str:
        n_classes = np.count_nonzero(np.bincount(self._columns.classes))
        n_boxes = len(self._columns)
        return f"<Boxes: {len(self)} images, {n_boxes} boxes, {n_classes} classes>"

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...

    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> "Boxes": ...

    def __getitem__(self, index: Any) -> "dict[str, Any] | Boxes":
        if isinstance(index, slice) or np.ndim(index):
            return self._select(np.arange(len(self))[index])
        image = range(len(self))[index]
        rows = slice(self._bounds[image], self._bounds[image + 1])
        columns, images = self._columns, self._images
        arrays = {
            "boxes": columns.corners,
            "scores": columns.scores,
            "area": columns.areas,
            "iscrowd": columns.is_crowd,
            "difficult": columns.is_difficult,
            "box_area": columns.box_areas,
        }
        item: dict[str, Any] = {
            k: read_only(v[rows]) for k, v in arrays.items() if v is not None
        }
        item["labels"] = read_only(self._labels[columns.classes[rows]])
        item["image_id"] = images.ids[image]
        item["normalized"] = images.are_normalized
        for key, values in (
            ("file_name", images.file_names),
            ("image_size", images.sizes),
        ):
            if values is not None and values[image] is not None:
                item[key] = values[image]
        return item

    def _select(self, chosen: Array) -> "Boxes":
        sizes = np.diff(self._bounds)[chosen]
        columns = self._columns.take(concatenated_ranges(self._bounds[chosen], sizes))
        images = self._images
        return Boxes(
            replace(columns, images=np.repeat(np.arange(len(chosen)), sizes)),
            self._labels,
            Images(
                [images.ids[i] for i in chosen],
                images.file_names and [images.file_names[i] for i in chosen],
                images.sizes and [images.sizes[i] for i in chosen],
                images.are_normalized,
            ),
            self._categories,
        )
