"""Box formats, and the overlap of two boxes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._arrays import Array, ratio
from skcmc._validation import as_numbers, check_option
from skcmc._warnings import warn

BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "xyxy_inclusive", "xywh_inclusive")
BoxFormat = str | tuple[str, str]


def box_iou(a: ArrayLike, b: ArrayLike, *, box_format: BoxFormat = "xyxy") -> Array:
    """Return the intersection over union of every box of `a` with every box of `b`.

    Parameters
    ----------
    a : array-like of shape (n, 4)
        Boxes. An empty or inverted box overlaps nothing.
    b : array-like of shape (m, 4)
        More boxes.
    box_format : str or pair of str, default="xyxy"
        The layout, as in :func:`evaluate_detections`; a pair gives that of `a`
        and that of `b`.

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
    sides = []
    for name, boxes, layout in zip(
        "ab", (a, b), check_box_formats(box_format), strict=True
    ):
        coordinates = as_coordinates(name, boxes).astype(np.float64)
        if not np.isfinite(coordinates).all():
            row = np.isfinite(coordinates).all(axis=1).argmin()
            raise ValueError(
                f"{name}[{row}] is {coordinates[row].tolist()}. "
                "Coordinates must be finite."
            )
        check_pixels(name, coordinates, layout)
        corners, areas = to_corners(coordinates, layout)
        if is_inverted(corners).any():
            warn(
                f"{name}[{is_inverted(corners).argmax()}] is inverted when read as "
                f"{layout!r}, so it overlaps nothing. Check box_format."
            )
        sides.append((corners, areas))
    (corners_a, areas_a), (corners_b, areas_b) = sides
    shared = intersection(corners_a[:, None], corners_b)
    return ratio(shared, areas_a[:, None] + areas_b - shared, 0.0).clip(0, 1) + 0.0


def check_box_formats(box_format: Any) -> tuple[str, str]:
    """Return the format of each side."""
    is_pair = isinstance(box_format, tuple | list) and len(box_format) == 2
    first, second = box_format if is_pair else (box_format, box_format)
    check_option("box_format", first, BOX_FORMATS)
    check_option("box_format", second, BOX_FORMATS)
    return first, second


def as_coordinates(name: str, boxes: Any) -> Array:
    """Return an array with four numbers a row."""
    coordinates = as_numbers(name, boxes)
    if coordinates.ndim == 2 and coordinates.shape[1] == 4:
        return coordinates
    if coordinates.size:
        raise ValueError(
            f"{name} must have shape (n, 4); got shape {coordinates.shape}. "
            "Pass one row of four coordinates for each box."
        )
    return np.zeros((0, 4))


def are_fractions(coordinates: Array) -> bool:
    """Tell whether there are boxes, and all their numbers lie in [0, 1]."""
    return bool(coordinates.size and coordinates.max() <= 1 and coordinates.min() >= 0)


def check_pixels(name: str, coordinates: Array, box_format: str) -> None:
    """Refuse to add a pixel to fractions of the image."""
    if box_format.endswith("_inclusive") and are_fractions(coordinates):
        raise ValueError(
            f"All boxes of {name} lie within [0, 1], but {box_format!r} is for pixel "
            "indices: adding a pixel to fractions makes distant boxes overlap. Use "
            f"box_format={box_format.removesuffix('_inclusive')!r}."
        )


def to_corners(coordinates: Array, box_format: str) -> tuple[Array, Array]:
    """Return continuous corners, and areas, of float64 coordinates.

    A stated width and height give the area directly, as in pycocotools: going
    through corners would change the last digit of an IoU that sits on a threshold.
    """
    x, y, third, fourth = coordinates.T
    if box_format.endswith("_inclusive"):
        third, fourth = third + 1, fourth + 1
    if box_format.startswith("xyxy"):
        corners = (
            coordinates
            if box_format == "xyxy"
            else np.column_stack([x, y, third, fourth])
        )
        return corners, (third - x) * (fourth - y)
    if box_format == "cxcywh":
        x, y = x - third / 2, y - fourth / 2
    return np.column_stack([x, y, x + third, y + fourth]), third * fourth


def is_inverted(corners: Array) -> Array:
    """Flag boxes with a negative width or height."""
    return (corners[:, 2] < corners[:, 0]) | (corners[:, 3] < corners[:, 1])


def intersection(a: Array, b: Array) -> Array:
    """Return the area that boxes share; corners lie along the last axis."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)
