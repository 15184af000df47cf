"""What the names of detection statistics stand for."""

import re
from typing import NamedTuple

import numpy as np

from skcmc._arrays import Array
from skcmc.detection._protocol import SIZES, DetectionProtocol, iou_thresholds


class Figure(NamedTuple):
    """A mean over classes of AP or recall, in an area range, over some thresholds."""

    is_recall: bool
    area: int
    thresholds: Array
    depth: int | None = None


def headline_names(protocol: DetectionProtocol) -> list[str]:
    """Name the figures that a paper would give: all twelve for COCO."""
    if protocol.matching != "coco" and protocol.area_limits is None:
        return ["map"]
    cap = protocol.max_detections
    depths = (
        [1, 10] if cap is None else [depth for depth in (1, 10) if depth < cap] + [cap]
    )
    sizes = SIZES if protocol.area_limits else ()
    return [
        "map",
        "map_50",
        "map_75",
        *(f"map_{size}" for size in sizes),
        *(f"mar_{depth}" for depth in depths),
        *(f"mar_{size}" for size in sizes),
    ]


def parse_figure(name: str, protocol: DetectionProtocol) -> Figure:
    """Look a name up. A threshold that the protocol lacks gives an empty figure."""
    thresholds = iou_thresholds(protocol)
    every = np.arange(len(thresholds))
    found = re.fullmatch(r"ma([pr])_([a-z]+|[1-9][0-9]*)", str(name))
    if name == "map":
        return Figure(False, 0, every)
    if found and found[2] in SIZES and protocol.area_limits:
        return Figure(found[1] == "r", 1 + SIZES.index(found[2]), every)
    if found and found[2].isdigit():
        number = int(found[2])
        if found[1] == "p" and number <= 100:
            return Figure(False, 0, every[np.isclose(thresholds, number / 100)])
        if found[1] == "r" and number <= (protocol.max_detections or number):
            return Figure(True, 0, every, number)
    raise ValueError(
        f"Unknown statistic {name!r}. This protocol has "
        f"{', '.join(headline_names(protocol))}, map_<IoU in percent>, and "
        "mar_<detections an image> up to max_detections."
    )


def mean_of_defined(values: Array, weights: Array | None = None) -> float:
    """Average the values that are not NaN; NaN if there is none."""
    defined = ~np.isnan(values)
    if not defined.any():
        return np.nan
    return float(
        np.average(
            values[defined], weights=None if weights is None else weights[defined]
        )
    )
