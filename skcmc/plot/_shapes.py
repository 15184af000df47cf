"""Drawing boxes, masks, poses and oriented boxes over an image."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc.detection._shapes import Shapes
from skcmc.plot._base import Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MASK_SAMPLES = 200  # along each side of a mask's box
_LINE_WIDTH = 1.4
# The limbs between COCO's 17 keypoints, as chains of indices. -1 ends a chain.
_COCO_LIMBS = [
    *(3, 1, 0, 2, 4, -1),
    *(9, 7, 5, 6, 8, 10, -1),
    *(15, 13, 11, 12, 14, 16, -1),
    *(5, 11, -1, 6, 12, -1),
]


def draw_shapes(ax: Axes, shapes: Shapes, scale: Array, style: Style) -> None:
    """Draw shapes with a colour and a line style. `scale` turns x and y into pixels."""
    _DRAWERS.get(shapes.iou_type, _draw_boxes)(ax, shapes, scale, style)


def _draw_boxes(ax: Axes, shapes: Shapes, scale: Array, style: Style) -> None:
    _draw_outlines(ax, shapes.corners[:, [0, 1, 2, 1, 2, 3, 0, 3]], scale, style)


def _draw_oriented_boxes(ax: Axes, shapes: Any, scale: Array, style: Style) -> None:
    _draw_outlines(ax, shapes.points, scale, style)


def _draw_outlines(ax: Axes, corners: Array, scale: Array, style: Style) -> None:
    from matplotlib.collections import PolyCollection

    ax.add_collection(
        PolyCollection(
            list(corners.reshape(-1, 4, 2) * scale),
            facecolors="none",
            edgecolors=style["color"],
            linestyles=style["linestyle"],
            linewidths=_LINE_WIDTH,
        )
    )


def _draw_poses(ax: Axes, shapes: Any, scale: Array, style: Style) -> None:
    points = np.stack([shapes.x, shapes.y], axis=2) * scale
    points[~shapes.is_labelled] = np.nan
    points = np.pad(points, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    ax.plot(*points.reshape(-1, 2).T, "o", color=style["color"], markersize=2.5)
    if shapes.x.shape[1] == 17:
        limbs = points[:, _COCO_LIMBS].reshape(-1, 2)
        ax.plot(*limbs.T, linewidth=_LINE_WIDTH, **style)
    else:
        _draw_boxes(ax, shapes, scale, style)


def _draw_masks(ax: Axes, shapes: Any, scale: Array, style: Style) -> None:
    color, linestyle = style["color"], style["linestyle"]
    for row in np.flatnonzero(shapes.n_pixels):
        left, top, right, bottom = shapes.corners[row].astype(int)
        step = max(right - left, bottom - top) // _MASK_SAMPLES + 1
        # An empty sample on each side closes the outline.
        x, y = (
            np.arange(a - step, b + step, step)
            for a, b in ((left, right), (top, bottom))
        )
        inside = np.pad(shapes.covers(row, x[1:-1], y[1:-1, None]), 1).astype(float)
        if inside.any():
            grid = x + 0.5, y + 0.5, inside
            ax.contourf(*grid, [0.5, 1], colors=color, alpha=0.25)
            ax.contour(
                *grid, [0.5], colors=color, linestyles=linestyle, linewidths=_LINE_WIDTH
            )


_DRAWERS: dict[str, Callable[[Axes, Any, Array, Style], None]] = {
    "obb": _draw_oriented_boxes,
    "keypoints": _draw_poses,
    "segm": _draw_masks,
}
