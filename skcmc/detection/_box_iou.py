"""The IoU of every pair of two lists of boxes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from skcmc._storage import public
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._validation import check_flag
from skcmc.detection._axis_aligned import (
    AxisAlignedBoxes,
    check_pixels,
    intersection,
    is_inverted,
)
from skcmc.detection._geometries import BoxFormat, box_format_pair, check_box_formats


@public
def box_iou(
    a: ArrayLike,
    b: ArrayLike,
    *,
    box_format: BoxFormat = "auto",
    check_input: bool = True,
) -> Array:
    """Return the intersection over union of every box of `a` with every box of `b`.

    Parameters
    ----------
    a : array-like of shape (n, 4)
        Boxes. An empty box overlaps nothing.
    b : array-like of shape (m, 4)
        More boxes.
    box_format : str or pair of str, default="auto"
        The layout, as in :func:`evaluate_detections`; a pair gives that of `a`
        and that of `b`. "auto" is "xyxy", but refuses inverted boxes. In a stated
        layout, they overlap nothing.
    check_input : bool, default=True
        Whether "auto" refuses inverted boxes.

    Returns
    -------
    ndarray of shape (n, m)
        The IoUs.

    Examples
    --------
    >>> from skcmc import box_iou
    >>> box_iou([[0, 0, 4, 4]], [[0, 0, 4, 2], [5, 5, 6, 6]])
    array([[0.5, 0. ]])
    """
    formats = check_box_formats(box_format)
    first, second = _as_boxes("a", a, formats[0]), _as_boxes("b", b, formats[1])
    stated = box_format_pair(box_format)
    check_flag("check_input", check_input)
    for name, boxes, layout in zip("ab", (first, second), stated, strict=True):
        inverted = is_inverted(boxes.corners)
        if check_input and layout == "auto" and inverted.any():
            raise ValueError(
                f"{name}[{inverted.argmax()}] is inverted when read as 'xyxy'. Pass "
                "the layout as box_format, such as 'xywh', or 'xyxy' for an IoU of 0."
            )
    shared = intersection(first.corners[:, None], second.corners)
    unions = first.areas[:, None] + second.areas - shared
    return ratio(shared, unions, 0.0).clip(0, 1) + 0.0  # + 0.0 removes -0.0


def _as_boxes(name: str, values: ArrayLike, box_format: str) -> AxisAlignedBoxes:
    coordinates = AxisAlignedBoxes.convert(name, values).astype(np.float64)
    if not np.isfinite(coordinates).all():
        row = np.isfinite(coordinates).all(axis=1).argmin()
        raise ValueError(
            f"{name}[{row}] is {coordinates[row].tolist()}. Coordinates must be finite."
        )
    check_pixels(name, coordinates, box_format)
    return AxisAlignedBoxes.from_format(coordinates, box_format)
