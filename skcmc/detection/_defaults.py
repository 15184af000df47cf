"""What "auto" means: the protocol and the geometry that the input itself implies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skcmc._utils._messages import option
from skcmc._utils._validation import to_host
from skcmc.detection._geometries import box_format_pair
from skcmc.detection._protocol import DetectionProtocol, check_sigmas, resolve_protocol
from skcmc.detection._table import Boxes, table_of


def choose_protocol(
    protocol: str | DetectionProtocol, y_true: Any, iou_type: str, **changes: Any
) -> DetectionProtocol:
    """Return the stated protocol, or the truth's own, with the `changes` applied."""
    if isinstance(protocol, str) and protocol == "auto":
        name, is_capped = own_protocol(y_true)
        protocol = resolve_protocol(name, iou_type)
        if not is_capped:
            protocol = protocol.replace(max_detections=None)
    return resolve_protocol(protocol, iou_type, **changes)


def own_protocol(y_true: Any) -> tuple[str, bool]:
    """Return the name of the truth's protocol, and whether its cap applies."""
    if isinstance(y_true, Boxes):
        table = table_of(y_true)
        return table.protocol or "voc", table.is_capped
    stated = [
        (i.get("protocol", "voc"), i.get("is_capped", True)) for i in _dicts(y_true)
    ]
    return _unanimous("protocol", stated or [("voc", True)])


def choose_iou_type(iou_type: str, y_true: Any, y_pred: Any, box_format: Any) -> str:
    """Return the stated geometry, that of a reader, or that which the dicts hold."""
    if not (isinstance(iou_type, str) and iou_type == "auto"):
        return iou_type
    if read_as := [kind for side in (y_true, y_pred) for kind in _read_as(side)]:
        return _unanimous("iou_type", read_as)
    true, detected = _dicts(y_true), _dicts(y_pred)
    if not detected or all("boxes" in side[0] for side in (true, detected) if side):
        formats = list(map(str, box_format_pair(box_format)))
        listed = (to_host(item.get("boxes")) for item in (*detected, *true))
        first: Any = next(filter(_has_rows, listed), [[]])
        shape = np.shape(first[0])
        is_oriented = "cxcywhr" in formats or shape in ((8,), (4, 2))
        return "obb" if is_oriented else "bbox"
    shared = [
        kind
        for kind, key in (("segm", "masks"), ("keypoints", "keypoints"))
        if all(key in side[0] for side in (true, detected) if side)
    ]
    return _unanimous("iou_type", shared or ["bbox"])


def choose_sigmas(sigmas: Any, images: Any, iou_type: str) -> tuple[float, ...] | None:
    """Return the stated tolerances of keypoints, or else those of a YOLO project."""
    if sigmas is None and iou_type == "keypoints":
        items = list(images[:1]) if isinstance(images, Boxes) else _dicts(images)
        sigmas = next((item["sigmas"] for item in items if "sigmas" in item), None)
    return check_sigmas(sigmas, iou_type)


def _read_as(images: Any) -> list[str]:
    if isinstance(images, Boxes):
        return [table_of(images).columns.shapes.iou_type]
    return [item["iou_type"] for item in _dicts(images) if "iou_type" in item]


def _dicts(images: Any) -> list[Mapping[str, Any]]:
    """Return the dicts in a list. Anything else is refused later, by `as_items`."""
    items = images if isinstance(images, list) else []
    return [item for item in items if type(item) is dict or isinstance(item, Mapping)]


def _has_rows(boxes: Any) -> bool:
    is_array = isinstance(boxes, np.ndarray) and boxes.ndim > 1
    return (is_array or isinstance(boxes, Sequence)) and len(boxes) > 0


def _unanimous(name: str, values: list[Any]) -> Any:
    if len(distinct := list(dict.fromkeys(values))) > 1:
        first, second = (v[0] if isinstance(v, tuple) else v for v in distinct[:2])
        raise ValueError(
            f"The images are a mix: {name} is {first!r} for some and {second!r} for "
            "others. Read all of them alike, or pass " + option(name) + "."
        )
    return distinct[0]
