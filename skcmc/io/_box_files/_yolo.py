"""YOLO's labels: a text file per image, with centres and sizes as fractions of it."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array, run_starts
from skcmc._utils._messages import option, warn
from skcmc.detection._table import Boxes, BoxTable, Images
from skcmc.detection._upright_boxes import LARGEST_FRACTION
from skcmc.io._box_files import _classes, _folders, _images
from skcmc.io._box_files._classes import NamesLike
from skcmc.io._box_files._formats import Options, read_pair
from skcmc.io._box_files._images import IN_PIXELS, PROJECT, ImageSizes
from skcmc.io._box_files._lines import (
    BoxLines,
    box_columns,
    read_box_lines,
    sample_lines,
)
from skcmc.io._box_files._project import Project
from skcmc.io._box_files._rows import (
    CORNERS,
    Rows,
    are_mostly_fractions,
    refuse,
    truth_table,
)
from skcmc.io._box_files._yolo_shapes import ShapeLines
from skcmc.io._numbers import parse_numbers
from skcmc.io._text import PathLike, ReadError

_AS_TEXT = "as text, with " + option("box_format") + "."


def read_yolo(
    truth: PathLike | Boxes,
    detections: PathLike | Sequence[Mapping[str, Any]] | None = None,
    *,
    names: NamesLike | None = None,
    prediction_names: NamesLike | None = None,
    image_sizes: ImageSizes | None = None,
    score_column: int | str = "auto",
    split: str = "val",
    first_class_id: int | None = None,
    iou_type: str = "auto",
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read a YOLO project or folders of its labels, as Ultralytics writes them.

    Parameters
    ----------
    truth : path or Boxes
        A project's ``data.yaml``; a folder with one file per image and lines of
        ``class cx cy w h``, in fractions of the image; or the truth that any reader
        returned. For boxes, a polygon gives the box around it, and keypoints are
        skipped.
    detections : path or list, default=None
        A folder of such files with a score in each line, where an image without a file
        has no detections; or a ``predictions.json``, as :func:`read_coco` takes it.
    names : list of str, mapping or path, default=None
        The name of each class number, from 0: a list, a mapping, a file with one name
        per line, or a ``data.yaml``. By default the project's; without any,
        classes are labelled by number.
    prediction_names : list of str, mapping or path, default=None
        The same for the detections, if they number the classes differently.
    image_sizes : (width, height), mapping or path, default=None
        One size for all images, one for each file stem, or the folder of the images.
        By default a project's images or the truth supply them. Without any, boxes stay
        fractions, and figures by object size are NaN.
    score_column : int or "auto", default="auto"
        The score's position in a line: -1 is last, 1 is right after the class. "auto"
        is -1, but refuses files in which it clearly follows the class.
    split : str, default="val"
        Which of a project's sets of images to read.
    first_class_id : int, default=None
        The ``category_id`` of class 0 in JSON: Ultralytics writes 1, and its older
        versions 0. By default the one that fits a project, and otherwise 0.
    iou_type : {"auto", "bbox", "segm", "keypoints", "obb"}, default="auto"
        The shapes to read: those of Ultralytics' detect, segment, pose or OBB task.
        "auto" takes boxes if the detections state boxes, and otherwise the kind of
        shape that both sides hold. Masks and keypoints need the images' sizes.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, with upright boxes in continuous xyxy.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skcmc.io import read_yolo
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "yard.txt").write_text("1 0.5 0.5 0.25 0.5")
    ...     y_true, _ = read_yolo(folder, names=["cat", "dog"], image_sizes=(80, 60))
    >>> y_true[0]["labels"].tolist(), y_true[0]["boxes"].tolist()
    (['dog'], [[30.0, 15.0, 50.0, 45.0]])
    """
    options = Options(
        truth,
        names=names,
        prediction_names=prediction_names,
        image_sizes=image_sizes,
        score_column=score_column,
        split=None if split == "val" else split,
        first_class_id=first_class_id,
        iou_type=iou_type,
        check_input=check_input,
    )
    is_loaded = isinstance(detections, list | dict)
    is_json = is_loaded or str(detections).lower().endswith(".json")
    if first_class_id is not None and detections is not None and not is_json:
        raise ReadError(
            option("first_class_id") + " is for results in JSON. For text files that "
            "number the classes differently, pass " + option("prediction_names") + "."
        )
    return read_pair("yolo", truth, detections, options, "coco" if is_json else "yolo")


def read_truth(source: PathLike, options: Options) -> BoxTable:
    """Read a split of a project, or a folder of labels."""
    path, names, listed_in = _folders.as_path("truth", source), options.names, ""
    if (is_project := _folders.is_yaml(path)) and names is None:
        names = _classes.keep_apart(_classes.read_names("truth", path) or {})
        listed_in = f"the names in {path}"
    images, files = (
        Project(path).read_split(options.split) if is_project else _read_folder(path)
    )
    layout = CORNERS if options.iou_type == "obb" else "cxcywh"
    lines = _read_lines(list(filter(None, files)), box_columns(layout))
    shapes = ShapeLines(lines, options, is_truth=True)
    shapes.warn_of_poses()
    ids = [image_id for image_id, file in zip(images.ids, files, strict=True) if file]
    owners = lines.stems._replace(values=ids)
    labels = _classes.truth_labels(lines.heads, names, listed_in)
    is_outside = (shapes.boxes > LARGEST_FRACTION).any(axis=1)
    problem = "is not in fractions of the image. Read pixels " + _AS_TEXT
    refuse(is_outside, labels.place, problem, shapes.boxes)
    rows = Rows(PROJECT if is_project else "yolo", owners, labels, shapes.boxes, layout)
    rows.other_shapes = shapes.omitted
    truth = truth_table(rows, images, names, is_difficult=lines.is_difficult)
    corners = truth.columns.shapes.corners
    n_outside = np.count_nonzero((np.abs(corners - 0.5) > 0.55).any(axis=1))
    if n_outside >= max(10, len(corners) / 4):
        warn(
            f"{n_outside} of {len(corners)} boxes in {path} reach well outside their "
            "image. If they are not 'cx cy w h', read them " + _AS_TEXT
        )
    needs_pixels = options.iou_type in IN_PIXELS
    has_images = is_project or (needs_pixels and all(images.file_names or [None]))
    if options.image_sizes is None and has_images:
        truth = _images.with_header_sizes(truth)
    elif needs_pixels:
        truth = _images.with_sizes(truth, options.image_sizes)
    if not needs_pixels:
        return truth
    scaled = shapes.in_pixels(owners, truth)
    columns = replace(truth.columns, shapes=scaled, areas=scaled.areas)
    return replace(truth, columns=columns)


def read_detections(path: PathLike, truth: BoxTable, options: Options) -> Rows:
    """Read a folder of labels with scores."""
    files, column = _folders.detection_files(path), options.score_column
    layout = CORNERS if options.iou_type == "obb" else "cxcywh"
    columns = box_columns(layout)
    columns.insert(column - 1 if column > 0 else len(columns) + 1 + column, "score")
    whole = _read_lines(files, columns)
    lines, scores = _without_scores(whole, column)
    shapes = ShapeLines(lines, options, is_truth=False)
    shapes.warn_of_poses()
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
    if scores.max(initial=0) > 1 and (scores == scores.round()).all():
        warn(
            f"All scores in {path} are whole numbers, so they may be track ids. In "
            "Ultralytics, predict with save_conf=True."
        )
    if options.iou_type in IN_PIXELS:
        rows.shapes = shapes.in_pixels(images, truth)
    elif (whole.counts == 5).all() and not options.states_score_column:
        numbers = whole.values.reshape(-1, 5)
        message = f"The detections in {path} would fit the truth far better with "
        message += option("score_column", 1) + "."
        rows.other_readings = [
            (message, {"coordinates": numbers[:, 1:], "scores": numbers[:, 0]})
        ]
    return rows


def held_shapes(path: Path, options: Options, is_truth: bool) -> list[str]:
    """Name each `iou_type` that a project's or a folder's lines state."""
    if _folders.is_yaml(path):
        files = list(filter(None, Project(path).read_split(options.split)[1]))
    else:
        files = _folders.label_files(path, ".txt")
    sample = sample_lines(files)
    if max(map(len, sample), default=0) <= 6:
        return ["bbox"]
    is_by_class = {len(line) for line in sample} == {10}  # as DOTA's detections are
    if is_by_class and not are_mostly_fractions(parse_numbers(sample[0][1:])):
        return ["obb"]
    lines = _read_lines(files, box_columns("cxcywh"))
    if not is_truth:
        lines, _ = _without_scores(lines, options.score_column)
        if lines.counts.min() < 4:  # the mask of a few pixels
            return ["segm"]
    as_boxes = copy(options)
    as_boxes.iou_type = "bbox"
    return ShapeLines(lines, as_boxes, is_truth).held()


def _read_folder(folder: Path) -> tuple[Images, list[Path | None]]:
    """Return the images and their labels. In Ultralytics' layout, some need none."""
    labels = {file.stem: file for file in _folders.truth_files(folder)}
    stems = {_folders.composed(stem): stem for stem in labels}
    parts = list(folder.absolute().parts)
    if is_laid_out := "labels" in parts[-2:]:
        parts[-1 if parts[-1] == "labels" else -2] = "images"
    found = _folders.images_in(Path(*parts)) or _folders.images_in(folder.absolute())
    files = {stems.get(k, k): _images.any_of_one_size(v) for k, v in found.items()}
    if files.keys().isdisjoint(labels):
        files = {}
    has_backgrounds = is_laid_out and Path(*parts).is_dir()
    ids = sorted({*labels, *files} if has_backgrounds else labels)
    file_names = [files.get(name) for name in ids] if files else None
    return Images(ids, file_names, are_normalized=True), [labels.get(i) for i in ids]


def _read_lines(files: list[Path], columns: list[str]) -> BoxLines:
    lines = read_box_lines(files, ["class", *columns], any_count=True)
    classes = lines.heads.values
    if any(name[:1] in "-.0123456789" for name in classes):
        for name in classes:
            if (index := _classes.as_index(name)) is None or index < 0:
                problem = f"the class must be a whole number from 0; got {name!r:.60}."
                raise lines.heads.error(name, problem)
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
