"""Validate per-image dicts, and convert them to columns."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._utils._messages import option
from skcmc._utils._validation import as_array, check_number, to_host
from skcmc.detection._geometries import box_format_pair, check_box_formats, geometry_of
from skcmc.detection._items import Item, ItemReader
from skcmc.detection._table import BoxColumns, Boxes, BoxTable, Images, Origin, table_of

_OTHER_SHAPES = {"masks": "masks", "segmentation": "masks", "keypoints": "keypoints"}


def as_sequence(images: Any) -> Any:
    """Return `Boxes` or a list, to be read twice. Invalid input is refused later."""
    is_kept = isinstance(images, Boxes | Mapping | str) or not np.iterable(images)
    return images if is_kept else list(images)


def read_tables(
    y_true: Any,
    y_pred: Any,
    iou_type: str,
    box_format: Any,
    *,
    is_lvis: bool,
    mask_threshold: Any,
) -> tuple[BoxTable, BoxTable]:
    """Return both sides. One whose `box_format` is stated skips the check of that."""
    if mask_threshold is not None:
        mask_threshold = check_number("mask_threshold", mask_threshold)
    first, second = check_box_formats(box_format, iou_type)
    tables = (
        as_table(
            "y_true", y_true, first, scored=False, iou_type=iou_type, is_lvis=is_lvis
        ),
        as_table(
            "y_pred",
            y_pred,
            second,
            scored=True,
            iou_type=iou_type,
            mask_threshold=mask_threshold,
        ),
    )
    truth, detected = (
        table if stated == "auto" else table.skipping_checks("layout")
        for table, stated in zip(tables, box_format_pair(box_format), strict=True)
    )
    return truth, detected


def as_table(
    name: str,
    images: Any,
    box_format: str,
    *,
    scored: bool,
    iou_type: str = "bbox",
    is_lvis: bool = False,
    mask_threshold: float | None = None,
) -> BoxTable:
    """Return ground truth, or detections if `scored`, as checked columns."""
    if isinstance(images, Boxes):
        _check_converted(name, box_format)
        table = table_of(images)
        if (read_as := table.columns.shapes.iou_type) != iou_type:
            raise ValueError(
                f"{name} was read with "
                + option("iou_type", read_as)
                + ", but is judged with "
                + option("iou_type", iou_type)
                + ". Pass the same iou_type to both."
            )
        if scored and table.columns.scores is None:
            raise ValueError(
                f"{name} has no scores: it was read as ground truth. Pass the ground "
                "truth first and the detections second."
            )
        if scored or table.columns.areas is not None:
            return table
    geometry = geometry_of(iou_type)
    items = as_items(name, images, geometry.key, scored)
    reader = ItemReader(name, items, geometry.key, geometry.convert, mask_threshold)
    keys: set[str] = set().union(*items)
    if is_converted := "box_area" in keys:
        _check_converted(name, box_format)
    shapes = geometry.read(reader, box_format, is_truth=not scored)
    labels, classes = reader.labels()
    common = reader.images, classes, shapes
    if scored:
        columns = BoxColumns(*common, scores=reader.scores())
        if "tie_order" in keys:
            tie_order = reader.numbers("tie_order", np.zeros(len(columns)))
            columns = replace(columns, tie_order=tie_order)
    else:
        columns = BoxColumns(
            *common,
            areas=reader.areas(shapes.areas),
            is_crowd=reader.flags("iscrowd"),
            is_difficult=reader.flags("difficult"),
            is_ignored=reader.flags("ignore") if "ignore" in keys and is_lvis else None,
        )
    other_shapes = tuple(v for k, v in _OTHER_SHAPES.items() if k in keys)
    origin = Origin(
        layout=None if is_converted else box_format,
        other_shapes=other_shapes if scored and iou_type == "bbox" else (),
    )
    metadata = Images(
        [_as_id(item.get("image_id")) for item in items],
        list(map(_file_name, items)) if "file_name" in keys else None,
        are_normalized="normalized" in keys
        and any(to_host(item.get("normalized")) for item in items),
        neg_labels=reader.label_lists("neg_labels"),
        not_exhaustive_labels=reader.label_lists("not_exhaustive_labels"),
    )
    first = items[0] if items else {}
    table = BoxTable(
        columns,
        labels,
        metadata,
        origin=origin,
        protocol=first.get("protocol"),
        is_capped=first.get("is_capped", True),
    )
    if "protocol" in first and "categories" in first:  # a dict from a reader
        return replace(table, categories=dict(first["categories"]), numbering="coco")
    return table


def check_aligned(truth: BoxTable, detections: BoxTable) -> None:
    """Refuse ground truth and detections that are not of the same images."""
    if difference := truth.images.difference(detections.images):
        raise ValueError(
            f"y_true and y_pred are not about the same images: {difference}. List the "
            "same images in the same order, and give one without detections a dict of "
            "empty boxes, labels and scores."
        )
    if not truth.images:
        raise ValueError("y_true is empty. Pass at least one image.")
    _check_mask_sizes(truth, detections)


def _check_mask_sizes(truth: BoxTable, detections: BoxTable) -> None:
    """Refuse masks of one image that differ in size."""
    true, detected = (side.columns.shapes.mask_sizes() for side in (truth, detections))
    if true is None or detected is None:
        return
    sides = (detections.columns.images, detected), (truth.columns.images, true)
    expected = np.zeros((len(truth.images), 2), dtype=true.dtype)
    for images, mask_sizes in sides:
        expected[images] = mask_sizes
    for images, mask_sizes in sides:
        if (wrong := np.flatnonzero(expected.take(images, axis=0) != mask_sizes)).size:
            image, found = images[wrong[0] // 2], mask_sizes[wrong[0] // 2]
            raise ValueError(
                f"The masks of {truth.images.name(image)} differ in height and width: "
                f"{expected[image].tolist()} against {found.tolist()}. Resize the "
                "detections' masks to the size of the truth's."
            )


def _check_converted(name: str, box_format: str) -> None:
    if box_format != "xyxy":
        raise ValueError(
            f"{name} comes from a reader, which already converted it to 'xyxy', but "
            f"box_format is {box_format!r}. Omit box_format, or pass a pair that "
            "gives the truth's format and the detections'."
        )


def _as_id(image_id: Any) -> Any:
    if image_id is None or isinstance(image_id, int | str):
        return image_id
    if isinstance(image_id, tuple | list) and len(image_id) > 1:
        return tuple(map(_as_id, image_id))  # NumPy would make text of ("clip", 7)
    values = as_array("image_id", image_id).ravel().tolist()
    values = [v if isinstance(v, Hashable) else repr(v) for v in values]
    return values[0] if len(values) == 1 else tuple(values)


def as_items(name: str, images: Any, shape_key: str, scored: bool) -> list[Item]:
    """Return a list of dicts that have the keys of truth, or of detections."""
    keys = (shape_key, "labels", "scores") if scored else (shape_key, "labels")
    expected = f"{name} must be a sequence with one dict per image, with keys {keys}"
    if isinstance(images, Mapping | str) or not np.iterable(images):
        raise ValueError(f"{expected}; got {type(images).__name__}.")
    items = list(images)
    for image, item in enumerate(items):
        if type(item) is not dict and not isinstance(item, Mapping):
            raise ValueError(f"{expected}; image {image} is {type(item).__name__}.")
        for key in keys:
            if key not in item:
                hint = (
                    " For other shapes, pass their iou_type."
                    if key == shape_key
                    else ""
                )
                raise ValueError(f"{expected}; image {image} has no {key!r}.{hint}")
    return items


def _file_name(item: Item) -> str | None:
    name = item.get("file_name")
    return str(name) if isinstance(name, str | os.PathLike) else None
