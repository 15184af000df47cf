"""Whether two sets of boxes are about the same images and objects."""

from dataclasses import replace

import numpy as np

from skcmc._arrays import Array
from skcmc._labels import encode
from skcmc.detection._boxes import BoxColumns, Boxes
from skcmc.detection._matches import in_coordinate_order


def different_images(a: Boxes, b: Boxes) -> str | None:
    """Say how two lists of images differ, if they do. An unstated id fits any."""
    if len(a) != len(b):
        return f"there are {len(a)} images against {len(b)}"
    if a._images.ids != b._images.ids:
        for image, ids in enumerate(zip(a._images.ids, b._images.ids, strict=True)):
            if None not in ids and ids[0] != ids[1]:
                return f"image {image} has image_id {ids[0]!r} against {ids[1]!r}"
    return None


def different_objects(
    a: BoxColumns, labels_a: Array, b: BoxColumns, labels_b: Array
) -> str | None:
    """Say how two ground truths differ, if they do by more than order or rounding."""
    if len(a) != len(b):
        return f"the evaluated classes have {len(a)} true boxes against {len(b)}"
    b = replace(b, classes=encode(labels_b, labels_a)[b.classes])
    if not _differs(a, b).any():
        return None
    differs = _differs(in_coordinate_order(a), in_coordinate_order(b))
    if not differs.any():
        return None
    image = np.minimum(a.images, b.images)[differs.argmax()]
    return f"the ground truth of image {image} differs"


def _differs(a: BoxColumns, b: BoxColumns) -> Array:
    is_same = np.isclose(a.corners, b.corners).all(axis=1) & np.isclose(
        a.areas, b.areas
    )
    for column in ("images", "classes", "is_crowd", "is_difficult"):
        is_same &= getattr(a, column) == getattr(b, column)
    return ~is_same
