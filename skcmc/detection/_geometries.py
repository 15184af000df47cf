"""The geometries by `iou_type`, and the box formats that each takes."""

from typing import Any

from skcmc._utils._messages import option
from skcmc._utils._validation import check_option
from skcmc.detection._axis_aligned import AxisAlignedBoxes
from skcmc.detection._shapes import Shapes

GEOMETRIES = ("bbox", "segm", "keypoints", "obb")
BoxFormat = str | tuple[str, str]


def geometry_of(iou_type: str) -> type[Shapes]:
    """Return the class of a geometry."""
    check_option("iou_type", iou_type, GEOMETRIES)
    # Lazy imports keep the command quick to start.
    if iou_type == "segm":
        from skcmc.detection._masks import Masks

        return Masks
    if iou_type == "keypoints":
        from skcmc.detection._keypoints import Keypoints

        return Keypoints
    if iou_type == "obb":
        from skcmc.detection._oriented_boxes import OrientedBoxes

        return OrientedBoxes
    return AxisAlignedBoxes


def box_format_pair(box_format: Any) -> tuple[Any, Any]:
    """Return what was passed for the truth, and for the detections."""
    is_pair = isinstance(box_format, tuple | list) and len(box_format) == 2
    first, second = box_format if is_pair else (box_format, box_format)
    return first, second


def check_box_formats(
    box_format: Any, iou_type: str = "bbox", auto: str = "xyxy"
) -> tuple[str, str]:
    """Return the format of each side, with `auto` for "auto"."""
    first, second = box_format_pair(box_format)
    for layout in (first, second):
        if iou_type != "obb" and isinstance(layout, str) and layout == "cxcywhr":
            needed = option("iou_type", "obb")
            raise ValueError(option("box_format", layout) + " needs " + needed + ".")
        check_option("box_format", layout, ("auto", *geometry_of(iou_type).box_formats))
    return auto if first == "auto" else first, auto if second == "auto" else second
