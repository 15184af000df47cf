"""From the boxes that a file lists to a checked `BoxTable`, whatever the format."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skcmc._diagnostics._box_layouts import Hypothesis, Sample, check_hypotheses
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.detection._axis_aligned import (
    LARGEST_FRACTION,
    AxisAlignedBoxes,
    are_fractions,
    is_inverted,
)
from skcmc.detection._shapes import Shapes
from skcmc.detection._table import BoxColumns, BoxTable, Images, Origin
from skcmc.io._box_files import _images, _sizes
from skcmc.io._box_files._classes import Names
from skcmc.io._box_files._sizes import IN_PIXELS, LARGEST_NUMBER, ImageSizes
from skcmc.io._coded import Coded
from skcmc.io._text import Place, ReadError, refuse_rows

CORNERS = "corners"  # the layout of oriented boxes, with eight coordinates
_YOLO = ("yolo", _images.PROJECT)
_PROTOCOLS = {"coco": "coco", "dota": "dota"} | dict.fromkeys(_YOLO, "coco")


@dataclass
class Rows:
    """Boxes in file order, with the id of each one's image and its final label.

    Attributes
    ----------
    are_fractions
        Whether detections are fractions of the image, even beside truth in pixels.
    sizes
        The size of each of the `images`, if detections in pixels state it.
    shapes
        Masks or poses in pixels. The checks look only at the coordinates.
    other_shapes
        What the file holds beyond the boxes that were read.
    categories
        The name that was chosen for each class number.
    format_hypotheses
        A message for each way in which the file may be meant, with the fields that
        would then differ.
    is_unknown
        Flags the results to leave out, since the truth lacks their category.
    """

    format: str
    images: Coded
    labels: Coded
    coordinates: Array
    layout: str
    scores: Any = None
    are_fractions: bool = False
    sizes: Array | None = None
    shapes: Shapes | None = None
    other_shapes: tuple[str, ...] = ()
    categories: Names = field(default_factory=dict)
    format_hypotheses: Iterable[tuple[str, dict[str, Any]]] = ()
    is_unknown: Array | None = None


def truth_table(
    rows: Rows, images: Images, names: Names | None = None, **stated: Any
) -> BoxTable:
    """Check ground truth, with the `BoxColumns` that it states. An area may be NaN."""
    _check_coordinates(rows)
    columns, labels = _columns(rows, images, [])
    problem = f"has a negative width or height when read as {rows.layout}. Correct or "
    problem += "remove the box, or for text, check " + option("box_format") + "."
    is_wrong = is_inverted(columns.shapes.corners)
    refuse_rows(is_wrong, rows.labels.place, problem, rows.coordinates)
    unset, areas = np.zeros(len(columns), dtype=bool), columns.shapes.areas
    if "areas" in stated:
        stated["areas"] = np.where(np.isnan(stated["areas"]), areas, stated["areas"])
    stated = {"areas": areas, "is_crowd": unset, "is_difficult": unset} | stated
    columns = _in_image_order(replace(columns, **stated))
    origin = Origin(rows.format, rows.layout, rows.other_shapes)
    numbering: Any = "names" if names else None
    table = BoxTable(columns, labels, images, names or {}, numbering, origin)
    protocol = _PROTOCOLS.get(rows.format, "voc")
    return replace(table, protocol=protocol, is_capped=rows.format not in _YOLO)


def completed_truth(truth: BoxTable, rows: Rows, sizes: ImageSizes | None) -> BoxTable:
    """Add what the detections need: the images that a table lacks, or pixels."""
    if unlisted := set(rows.images.values).difference(truth.images.ids):
        truth = _sizes.with_sizes(_images.with_images(truth, unlisted), sizes)
    if not truth.images.are_normalized or rows.are_fractions or rows.sizes is not None:
        return truth
    if not len(rows.scores) or are_mostly_fractions(rows.coordinates):
        return truth
    files = truth.images.file_names
    if files and all(files):
        return _sizes.with_header_sizes(truth)
    lacking = files and (
        f" Found no image for {truth.images.ids[files.index(None)]!r}, or several that "
        "differ in size."
    )
    raise ReadError(
        f"{rows.labels.place(0)}: the detections are in pixels, but the truth is in "
        f"fractions of the image.{lacking or ''} Read the truth "
        "with " + option("image_sizes") + "."
    )


def detection_table(rows: Rows, truth: BoxTable) -> BoxTable:
    """Check detections, against truth that is complete."""
    _check_coordinates(rows)
    problem = "the score nan is not a number. Remove that box."
    refuse_rows(np.isnan(rows.scores), rows.labels.place, problem)
    columns, labels = _columns(rows, truth.images, truth.labels.tolist())
    # DOTA's files list the images in any order, and its devkit ranks their lines.
    tie_order = np.arange(len(columns)) if rows.format == "dota" else None
    columns = replace(columns, tie_order=tie_order)
    if rows.is_unknown is not None:
        columns = columns.where(~rows.is_unknown)
    columns = _in_image_order(columns)
    _check_format_hypotheses(rows, columns, truth)
    named = set(rows.images.values)
    images = replace(truth.images, is_listed=[i in named for i in truth.images.ids])
    origin = Origin(
        rows.format,
        rows.layout,
        rows.other_shapes,
        has_given_sizes=_is_scaled(rows, truth.images),
        n_unknown=len(rows.scores) - len(columns),
    )
    table = BoxTable(columns, labels, images, rows.categories, origin=origin)
    return replace(table, protocol=truth.protocol, is_capped=truth.is_capped)


def sampled_boxes(
    rows: Rows, truth: BoxTable, n_images: int
) -> tuple[BoxColumns, Array]:
    """Return the boxes in the first images, unchecked, and the label of each class."""
    kept = np.flatnonzero(_images.positions_of(rows.images, truth.images) < n_images)
    sample = replace(
        rows,
        images=rows.images.take(kept),
        labels=rows.labels.take(kept),
        coordinates=rows.coordinates[kept].clip(-LARGEST_NUMBER, LARGEST_NUMBER),
        scores=rows.scores[kept],
        shapes=None,
    )
    np.nan_to_num(sample.coordinates, copy=False)
    columns, labels = _columns(sample, truth.images, truth.labels.tolist())
    return _in_image_order(columns), labels


def as_boxes(columns: BoxColumns) -> BoxColumns:
    """Replace masks or poses by the boxes around them, which are quick to compare."""
    if columns.shapes.iou_type not in IN_PIXELS:
        return columns
    boxes = AxisAlignedBoxes.from_format(columns.shapes.corners, "xyxy")
    return replace(columns, shapes=boxes)


def are_mostly_fractions(numbers: Array) -> bool:
    """Tell fractions of the image from pixels where some numbers may be outliers."""
    n_fractions = np.count_nonzero(np.abs(numbers) <= LARGEST_FRACTION)
    return bool(n_fractions > 0.7 * numbers.size)


def check_finite(numbers: Array, place: Place, what: str = "box") -> None:
    """Refuse the first row that holds NaN, or a number past the limit."""
    extremes = numbers.min(initial=0), numbers.max(initial=0)
    if not np.abs(extremes).max() <= LARGEST_NUMBER:
        at = tuple(np.argwhere(~(np.abs(numbers) <= LARGEST_NUMBER))[0])
        raise ReadError(
            f"{place(int(at[0]))}: the {what} must hold finite numbers up to "
            f"{LARGEST_NUMBER:g}, and no NaN; got {numbers[at]}."
        )


def _check_coordinates(rows: Rows) -> None:
    check_finite(rows.coordinates, rows.labels.place)
    if rows.layout.endswith("_inclusive") and are_fractions(rows.coordinates):
        raise ReadError(
            f"{rows.labels.place(0)}: this box and all others lie within about [0, 1], "
            f"but {rows.layout} is for pixels. Read fractions of the image as YOLO, "
            "or as text with a " + option("box_format") + " that is not inclusive."
        )


def _is_scaled(rows: Rows, images: Images) -> bool:
    return rows.sizes is not None if images.are_normalized else rows.are_fractions


def _columns(rows: Rows, images: Images, known: list[Any]) -> tuple[BoxColumns, Array]:
    """Return boxes in the units of the `images`. The `known` labels come first."""
    labels = dict.fromkeys([*known, *rows.labels.values])
    index = {label: code for code, label in enumerate(labels)}
    classes = rows.labels.expand(index.__getitem__)
    coordinates, shapes = rows.coordinates, rows.shapes
    if _is_scaled(rows, images):
        if rows.sizes is None:
            scale = _sizes.needed_sizes(rows.images, images)
        else:
            scale = 1 / rows.sizes[rows.images.codes]
        coordinates = coordinates * np.tile(scale, coordinates.shape[1] // 2)
    if rows.layout == CORNERS:
        from skcmc.detection._oriented_boxes import OrientedBoxes

        shapes = OrientedBoxes.from_points(coordinates)
    elif shapes is None:
        shapes = AxisAlignedBoxes.from_format(coordinates, rows.layout)
    positions = _images.positions_of(rows.images, images)
    columns = BoxColumns(positions, classes, shapes, rows.scores)
    return columns, np.array(list(labels)) if labels else np.zeros(0, dtype=int)


def _in_image_order(columns: BoxColumns) -> BoxColumns:
    if (columns.images[1:] >= columns.images[:-1]).all():
        return columns
    return columns.take(np.argsort(columns.images, kind="stable"))


def _check_format_hypotheses(rows: Rows, found: BoxColumns, truth: BoxTable) -> None:
    """Report another way to read the file, if that finds far more objects."""
    if not (rows.format_hypotheses and len(truth.columns) and len(found)):
        return
    as_read = Sample.of(truth.columns, found)
    if 2 * np.count_nonzero(as_read.best_ious()) > len(as_read.truth):
        return
    n_images, hypotheses = as_read.truth.images[-1] + 1, []
    for message, changes in rows.format_hypotheses:
        other, _ = sampled_boxes(replace(rows, **changes), truth, n_images)
        hypotheses.append(Hypothesis(message, Sample.of(truth.columns, other)))
    if hypotheses:
        check_hypotheses(as_read, hypotheses)
