"""Choosing a detector's worst images, and drawing one with its errors."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skcmc._statistics._result import ScoreThreshold
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc._utils._printing import plain, shortened
from skcmc._utils._validation import check_count
from skcmc.detection._axis_aligned import are_fractions
from skcmc.detection._match_table import Matches
from skcmc.detection._results import DetectionResult, matches_of, positions_of
from skcmc.detection._table import BoxColumns
from skcmc.detection._thresholds import positives
from skcmc.plot._base import Style, check_result
from skcmc.plot._image_files import files_of_images, own_files
from skcmc.plot._pictures import Getter, Size, as_getter, is_path, load
from skcmc.plot._shapes import draw_shapes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# These colours differ in lightness too, for readers who confuse red and green.
STYLES: dict[str, Style] = {
    "found": {"color": "#2ee6a8", "linestyle": "solid"},
    "false": {"color": "#ff3b30", "linestyle": "solid"},
    "missed": {"color": "#ffd60a", "linestyle": "dashed"},
}
_MOST_IMAGES = 100
_MOST_LABELS = 25  # in one image, which more would hide
_ASPECT_TOLERANCE = 0.03


class Scene(NamedTuple):
    """One image to draw, with its boxes by outcome. `scale` turns them into pixels."""

    pixels: Array
    size: Size
    scale: Array
    name: str
    boxes: dict[str, BoxColumns]
    labels: Array


class WorstImages(NamedTuple):
    """The scenes, worst first, their positions in `y_true`, and the threshold."""

    scenes: list[Scene]
    positions: Array
    score_threshold: ScoreThreshold


def worst_images(
    result: DetectionResult, images: Any, n_images: int, threshold: ScoreThreshold
) -> WorstImages:
    """Choose and load the images, so that any error comes before a figure is made."""
    check_result(result, DetectionResult, "evaluate_detections")
    if check_count("n_images", n_images) > _MOST_IMAGES:
        raise ValueError(f"n_images must be at most {_MOST_IMAGES}; got {n_images}.")
    if threshold is None:
        best = result.best_threshold()
        threshold = best if best < np.inf else -np.inf  # without a hit, show all
    matches, positions = matches_of(result), positions_of(result)
    get = _getter(images, matches, positions)
    counts = result.rows("image", score_threshold=threshold)
    worst = np.argsort(-(counts["fp"] + counts["fn"]), kind="stable")[:n_images]
    ranking, (is_hit, is_false) = matches.ranking, positives(matches, threshold)
    is_missed, scenes = matches.is_missed(is_hit), []
    for image in worst.tolist():
        is_here = ranking.images == image
        boxes = {
            "found": ranking.detections.take(ranking.rows[is_hit & is_here]),
            "false": ranking.detections.take(ranking.rows[is_false & is_here]),
            "missed": matches.truth.where(is_missed & (matches.truth.images == image)),
        }
        scenes.append(_scene(matches, image, int(positions[image]), boxes, get))
    return WorstImages(scenes, positions[worst], threshold)


def _getter(images: Any, matches: Matches, positions: Array) -> Getter:
    """Return what gives the image at a position in `y_true`."""
    if not len(positions):
        raise ValueError("The result has no images to draw.")
    if images is not None and not is_path(images):
        return as_getter("images", images, positions.max() + 1, is_exact=False)
    get: Getter
    if images is not None:
        get = files_of_images("images", Path(images), matches.images)
    elif files := own_files(matches.images):
        get = files.__getitem__
    else:
        raise ValueError(
            "The truth does not say where its images are. Pass their folder as "
            + option("images")
            + "."
        )
    index = {position: image for image, position in enumerate(positions.tolist())}
    return lambda position: get(index[position])


def _scene(
    matches: Matches,
    image: int,
    position: int,
    boxes: dict[str, BoxColumns],
    get: Getter,
) -> Scene:
    """Load an image, and refuse one that cannot be the truth's."""
    known = matches.images
    stated = known.sizes[image] if known.sizes else None
    for sizes in (part.shapes.mask_sizes() for part in boxes.values()):
        if sizes is not None and len(sizes):
            stated = tuple(sizes[0, ::-1].tolist())
    pixels, size, name = load("images", get, position, stated)
    name = name or (known.file_names[image] if known.file_names else None)
    name = name or str(
        f"image {position}" if known.ids[image] is None else known.ids[image]
    )
    if stated is not None:
        stretch = size[0] * stated[1] / (size[1] * stated[0])
        if abs(math.log(stretch)) > _ASPECT_TOLERANCE:
            raise ValueError(
                f"{name} is {size[0]} x {size[1]}, but the truth's image is "
                f"{stated[0]:g} x {stated[1]:g}. Pass the "
                + option("images")
                + " that were labelled."
            )
        size = stated
    are_normalized = known.are_normalized or are_fractions(matches.truth.shapes.corners)
    scale = np.array(size if are_normalized else (1, 1))
    return Scene(pixels, size, scale, plain(name), boxes, matches.labels)


def draw_scene(ax: Axes, scene: Scene) -> None:
    """Draw an image with its shapes and their labels."""
    width, height = scene.size
    ax.imshow(scene.pixels, extent=(0, width, height, 0))
    ax.set_autoscale_on(False)
    ax.set_axis_off()
    for outcome, boxes in scene.boxes.items():
        if len(boxes):
            draw_shapes(ax, boxes.shapes, scene.scale, STYLES[outcome])
    rows = [(o, row) for o in reversed(STYLES) for row in range(len(scene.boxes[o]))]
    for outcome, row in reversed(rows[:_MOST_LABELS]):
        _draw_label(ax, scene, outcome, row)


def _draw_label(ax: Axes, scene: Scene, outcome: str, row: int) -> None:
    """Label a detection at its top, and an object at its bottom, so that both show."""
    boxes, (width, height) = scene.boxes[outcome], scene.size
    text = shortened(plain(str(scene.labels[boxes.classes[row]])), 20)
    left, top, _, bottom = boxes.shapes.bounds[row] * np.tile(scene.scale, 2)
    if outcome == "missed":
        y, is_above = bottom, bottom > 0.94 * height
    else:
        y, is_above = top, top > 0.06 * height
        text += f" {boxes.scores[row]:.2f}"
    ax.text(
        np.clip(left, 0, max(width * (1 - 0.017 * len(text)), 0)),
        np.clip(y, 0, height),
        text,
        va="bottom" if is_above else "top",
        fontsize=7,
        parse_math=False,
        clip_on=True,
        bbox={
            "facecolor": STYLES[outcome]["color"],
            "linewidth": 0,
            "pad": 0.8,
            "alpha": 0.85,
        },
    )


def describe_outcomes(scene: Scene) -> str:
    """Write "2 found, 1 false, 0 missed"."""
    return ", ".join(
        f"{len(boxes)} {outcome}" for outcome, boxes in scene.boxes.items()
    )


def describe_threshold(threshold: ScoreThreshold) -> str:
    """Say which detections are drawn."""
    if isinstance(threshold, Mapping):
        return "At each class's threshold"
    return (
        "All detections"
        if threshold == -np.inf
        else f"Scores of {threshold:.4g} or more"
    )
