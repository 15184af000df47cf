"""The door through which boxes come in: one dict an image, into checked columns."""

from dataclasses import replace
from typing import Any

from skcmc._arrays import Array
from skcmc._labels import check_comparable
from skcmc._validation import as_array
from skcmc._warnings import warn
from skcmc.detection._boxes import BoxColumns, Boxes, Images
from skcmc.detection._geometry import check_pixels, is_inverted, to_corners
from skcmc.detection._items import ItemReader, as_items
from skcmc.detection._same_data import different_images

_MISSPELLINGS = {
    "is_crowd": "iscrowd",
    "crowd": "iscrowd",
    "is_difficult": "difficult",
    "difficulties": "difficult",
    "areas": "area",
}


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
    items = as_items(name, images, scored)
    reader = ItemReader(name, items)
    coordinates = reader.coordinates()
    if any("box_area" in item for item in items):
        _check_converted(name, box_format)
    check_pixels(name, coordinates, box_format)
    corners, box_areas = to_corners(coordinates, box_format)
    box_areas = reader.exact_areas(box_areas)
    labels, classes = reader.labels()
    columns = BoxColumns(reader.images, classes, corners, box_areas)
    if scored:
        columns = replace(columns, scores=reader.scores())
    else:
        _refuse_inverted(reader, coordinates, corners, box_format)
        _warn_of_misspelt_keys(name, set().union(*items))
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
    if difference := different_images(truth, found):
        raise ValueError(
            f"y_true and y_pred are not about the same images: {difference}. List the "
            "same images in the same order, and give one without detections a dict of "
            "empty boxes, labels and scores."
        )
    if not len(truth):
        raise ValueError("y_true is empty. Pass at least one image.")
    check_comparable("y_true's labels", truth._labels, "y_pred's labels", found._labels)


def _check_converted(name: str, box_format: str) -> None:
    if box_format != "xyxy":
        raise ValueError(
            f"{name} comes from a reader, which already converted it to 'xyxy', but "
            f"box_format is {box_format!r}. Omit box_format, or pass a pair that "
            "gives the truth's format and the detections'."
        )


def _warn_of_misspelt_keys(name: str, keys: set[str]) -> None:
    for wrong, right in _MISSPELLINGS.items():
        if wrong in keys and right not in keys:
            warn(f"{name} has the key {wrong!r}, which is not read. Name it {right!r}.")


def _as_id(image_id: Any) -> Any:
    if image_id is None or isinstance(image_id, int | str):
        return image_id
    values = as_array("image_id", image_id).ravel().tolist()
    return values[0] if len(values) == 1 else tuple(values)


def _refuse_inverted(
    reader: ItemReader, coordinates: Array, corners: Array, box_format: str
) -> None:
    if box_format.startswith("xyxy"):
        fix = "If boxes are x, y, width, height, pass box_format='xywh' or 'cxcywh'."
    else:
        fix = "A width or height cannot be negative."
    fix = f"As {box_format!r} the box is inverted. {fix}"
    reader.refuse(is_inverted(corners), coordinates, "coordinates", fix)
