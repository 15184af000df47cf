"""YOLO's labels: a text file per image, with centres and sizes as fractions of it."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from skcmc._utils._arrays import Array, run_starts
from skcmc._utils._messages import option, warn
from skcmc.detection._axis_aligned import LARGEST_FRACTION
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files import _classes, _folders, _images, _sizes
from skcmc.io._box_files._images import PROJECT
from skcmc.io._box_files._lines import (
    BoxLines,
    box_columns,
    read_box_lines,
    sample_lines,
)
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._project import Project
from skcmc.io._box_files._rows import CORNERS, Rows, are_mostly_fractions, truth_table
from skcmc.io._box_files._sizes import IN_PIXELS
from skcmc.io._box_files._yolo_shapes import ShapeLines, boxes_around
from skcmc.io._cells import as_float, is_number
from skcmc.io._text import File, ReadError, clean, listing, misread, refuse_rows

_AS_TEXT = "as text, with " + option("box_format") + "."
_SKIPPED_FORMATS = (".jfif", ".gif")
_MARGIN = 0.01  # by which Ultralytics lets a label lie outside [0, 1]


class Labels:
    """The images of a project's split or of a folder of labels, and their lines."""

    def __init__(self, source: File, options: Options) -> None:
        self._source, self._options = source, options
        self._is_project = _folders.is_yaml(source)
        if self._is_project:
            self._images, files = Project(source).read_split(options.split)
        else:
            self._images, files = _read_folder(source)
        self._layout = CORNERS if options.iou_type == "obb" else "cxcywh"
        lines = _read_lines(list(filter(None, files)), box_columns(self._layout))
        ids = [i for i, file in zip(self._images.ids, files, strict=True) if file]
        self._lines = lines._replace(stems=lines.stems._replace(values=ids))

    @cached_property
    def skipped(self) -> list[set[str]]:
        """The images that Ultralytics skips, for each of its reasons."""
        lines, images = self._lines, self._images
        if not images.file_names or not len(lines.counts):
            return []

        def owners(is_flagged: Array) -> set[str]:
            return set(lines.stems.take(np.flatnonzero(is_flagged)).values)

        files = zip(images.ids, images.file_names, strict=True)
        is_polygon = (lines.counts > 4) & (lines.counts % 2 == 0)
        by_reason = [
            {i for i, file in files if str(file).lower().endswith(_SKIPPED_FORMATS)},
            owners(lines.counts == 4) & owners(is_polygon),
            owners(self._is_out_of_range(is_polygon)),
        ]
        skipped = set().union(*by_reason)
        # If no object would be left, the labels are not meant for Ultralytics.
        return by_reason if skipped and owners(lines.counts > 0) - skipped else []

    def _is_out_of_range(self, is_polygon: Array) -> Array:
        """Flag lines as Ultralytics does. Of a polygon, it checks only the box."""
        counts, file = self._lines.counts, self._options.yaml_file
        values = np.where(self._lines.values == 2, 0, self._lines.values)  # visibility
        distances = np.maximum.reduceat(np.abs(values - 0.5), run_starts(counts))
        if is_polygon.any() and not (file and Project(file).keypoint_shape()):
            boxes = boxes_around(values[is_polygon.repeat(counts)], counts[is_polygon])
            distances[is_polygon] = np.abs(boxes - 0.5).max(axis=1)
        return distances > 0.5 + _MARGIN

    def as_seen(self, detected: Mapping[str, set[str]]) -> BoxTable:
        """Leave out the `skipped` images, given those in which each model detects."""
        left_out = self._unseen(set().union(*detected.values()))
        if left_out:
            warn(
                f"Left out {len(left_out)} of the images of {self._source}, which have "
                f"no detections: {listing(sorted(left_out), 3)}. Ultralytics skips "
                ".jfif and .gif files, and labels that mix boxes and polygons or have "
                f"a value under {-_MARGIN} or over {1 + _MARGIN}."
            )
        for model, images in detected.items():
            if missed := self._unseen(images) - left_out:
                warn(
                    f"{model} has no detections in {len(missed)} of the images that "
                    f"Ultralytics skips: {listing(sorted(missed), 3)}. Their objects "
                    "count as missed, since another model was run on them. To leave "
                    "them out, evaluate this model on its own."
                )
        truth = self.as_truth(emptied=left_out)
        is_kept = [image not in left_out for image in truth.images.ids]
        return truth.of_images(np.flatnonzero(is_kept))

    def _unseen(self, detected: set[str]) -> set[str]:
        """Return skipped images without detections, unless most of their kind have."""
        kinds = (ids for ids in self.skipped if 2 * len(ids & detected) <= len(ids))
        return set().union(*kinds) - detected

    def as_truth(self, emptied: Collection[str] = ()) -> BoxTable:
        """Return the objects, but for those of the `emptied` images."""
        lines, options, source = self._without(emptied), self._options, self._source
        names, listed_in = options.names, ""
        if self._is_project and names is None:
            names = _classes.keep_apart(_classes.read_names("truth", source) or {})
            listed_in = f"the names in {source}"
        shapes = ShapeLines(lines, options, is_truth=True)
        shapes.check_for_poses()
        labels = _classes.truth_labels(lines.heads, names, listed_in)
        is_outside = (shapes.boxes > LARGEST_FRACTION).any(axis=1)
        problem = "is not in fractions of the image. Read pixels " + _AS_TEXT
        refuse_rows(is_outside, labels.place, problem, shapes.boxes)
        format = PROJECT if self._is_project else "yolo"
        rows = Rows(format, lines.stems, labels, shapes.boxes, self._layout)
        rows.other_shapes = shapes.omitted
        truth = truth_table(rows, self._images, names, is_difficult=lines.is_difficult)
        corners = truth.columns.shapes.corners
        n_outside = np.count_nonzero((np.abs(corners - 0.5) > 0.55).any(axis=1))
        if options.check_input and n_outside >= max(10, len(corners) / 4):
            raise misread(
                f"{n_outside} of {len(corners)} boxes in {source} reach well outside "
                "their image. If they are not 'cx cy w h', read them " + _AS_TEXT
            )
        needs_pixels = options.iou_type in IN_PIXELS
        needs_sizes = options.image_sizes is None and (self._is_project or needs_pixels)
        if needs_sizes and all(self._images.file_names or [None]):
            truth = _sizes.with_header_sizes(truth)
        truth = _sizes.with_sizes(truth, options.image_sizes)
        if not needs_pixels:
            return truth
        scaled = shapes.in_pixels(lines.stems, truth)
        columns = replace(truth.columns, shapes=scaled, areas=scaled.areas)
        return replace(truth, columns=columns)

    def held_shapes(self) -> list[str]:
        """Name each `iou_type` that the lines state. The options must ask for boxes."""
        lines = self._without(set().union(*self.skipped))
        return ShapeLines(lines, self._options, is_truth=True).held()

    def _without(self, ids: Collection[str]) -> BoxLines:
        if not ids:
            return self._lines
        return self._lines.where(self._lines.stems.expand(lambda i: i not in ids, bool))


def read_truth(source: File, options: Options) -> BoxTable:
    """Read a split of a project, or a folder of labels."""
    return Labels(source, options).as_truth()


def read_detections(source: File, truth: BoxTable, options: Options) -> Rows:
    """Read a folder of labels with scores."""
    files, column = _folders.detection_files(source), options.score_column
    layout = CORNERS if options.iou_type == "obb" else "cxcywh"
    columns = box_columns(layout)
    columns.insert(column - 1 if column > 0 else len(columns) + 1 + column, "score")
    whole = _read_lines(files, columns)
    lines, scores = _without_scores(whole, column)
    has_poses = "keypoints" in truth.origin.other_shapes
    shapes = ShapeLines(lines, options, is_truth=False, has_poses=has_poses)
    shapes.check_for_poses()
    images = lines.stems._replace(values=_images.ImageIndex(truth).find_files(files))
    names, boxes = options.detection_names(truth), shapes.boxes
    labels = _classes.detection_labels(lines.heads, truth, names)
    rows = Rows("yolo", images, labels, boxes, layout, scores, are_fractions=True)
    rows.other_shapes = shapes.omitted
    if len(boxes) and not are_mostly_fractions(boxes):
        raise ReadError(
            f"{labels.place(int(boxes.max(axis=1).argmax()))}: the boxes are not "
            "in fractions of the image. Check " + option("score_column") + ", or "
            "read pixels " + _AS_TEXT
        )
    are_whole = scores.max(initial=0) > 1 and (scores == scores.round()).all()
    if are_whole and options.check_input and not options.states_score_column:
        raise misread(
            f"All scores in {source} are whole numbers, so they may be track ids. In "
            "Ultralytics, predict with save_conf=True."
        )
    if options.iou_type in IN_PIXELS:
        rows.shapes = shapes.in_pixels(images, truth)
    elif (whole.counts == 5).all() and not options.states_score_column:
        numbers = whole.values.reshape(-1, 5)
        message = f"The detections in {source} would fit the truth far better with "
        message += option("score_column", 1) + "."
        changes = {"coordinates": numbers[:, 1:], "scores": numbers[:, 0]}
        rows.format_hypotheses = [(message, changes)]
    return rows


def held_shapes(source: File, options: Options, is_truth: bool) -> list[str]:
    """Name each `iou_type` that a project's or a folder's lines state."""
    options = copy(options)
    options.iou_type = "bbox"
    if is_truth:
        return Labels(source, options).held_shapes()
    sample = sample_lines(files := _folders.label_files(source, ".txt"))
    if max(map(len, sample), default=0) <= 6:
        return ["bbox"] * bool(sample)
    numbers = np.array([as_float(field) for field in sample[0][1:] if is_number(field)])
    if not are_mostly_fractions(numbers):  # DOTA's detections, or else plain text
        return ["obb" if len(numbers) >= 8 else "bbox"]
    lines = _read_lines(files, box_columns("cxcywh"))
    lines, _ = _without_scores(lines, options.score_column)
    if lines.counts.min() < 4:  # the mask of a few pixels
        return ["segm"]
    return ShapeLines(lines, options, is_truth).held()


def _read_folder(source: File) -> tuple[Images, list[File | None]]:
    """Return the images and their labels. In Ultralytics' layout, some need none."""
    labels = {_folders.file_stem(file): file for file in _folders.truth_files(source)}
    stems, folder = {clean(stem): stem for stem in labels}, source.path.absolute()
    parts = list(folder.parts)
    if is_laid_out := "labels" in parts[-2:]:
        parts[-1 if parts[-1] == "labels" else -2] = "images"
    found = _folders.images_in(Path(*parts)) or _folders.images_in(folder)
    files = {stems.get(k, k): _sizes.any_of_one_size(v) for k, v in found.items()}
    if files.keys().isdisjoint(labels):
        files = {}
    has_backgrounds = is_laid_out and Path(*parts).is_dir()
    ids = sorted({*labels, *files} if has_backgrounds else labels)
    file_names = [files.get(name) for name in ids] if files else None
    return Images(ids, file_names, are_normalized=True), [labels.get(i) for i in ids]


def _read_lines(files: list[File], columns: list[str]) -> BoxLines:
    def is_class(head: str) -> bool:
        return (index := _classes.as_index(head)) is not None and index >= 0

    lines = read_box_lines(files, ["class", *columns], any_count=True)
    if any(head[:1] in "-.0123456789" for head in lines.heads.values):
        problem = "is no class, which must be a whole number from 0."
        lines.heads.require(is_class, problem)
    return lines


def _without_scores(lines: BoxLines, column: int) -> tuple[BoxLines, Array]:
    """Return the lines with only their coordinates, and the scores."""
    values, counts = lines.values, lines.counts
    if not len(counts):
        return lines, values
    if abs(column) > counts.min():
        raise ReadError(
            f"{lines.heads.place(int(counts.argmin()))}: the line has only "
            f"{counts.min()} numbers after the class, too few "
            "for " + option("score_column", column) + "."
        )
    at = run_starts(counts) + (column - 1 if column > 0 else counts + column)
    return lines._replace(values=np.delete(values, at), counts=counts - 1), values[at]
