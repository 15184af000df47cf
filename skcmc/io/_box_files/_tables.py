"""One table for all images, with a row per box: a CSV file or a data frame."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import is_text
from skcmc._utils._messages import option
from skcmc.detection._geometry import BoxFormat, box_format_pair
from skcmc.detection._table import Boxes, BoxTable, Images
from skcmc.detection._upright_boxes import are_fractions
from skcmc.io._box_files import _classes, _images
from skcmc.io._box_files._classes import NamesLike
from skcmc.io._box_files._folders import composed, is_path
from skcmc.io._box_files._formats import Options, read_pair
from skcmc.io._box_files._images import TABLE, ImageSizes
from skcmc.io._box_files._rows import Rows, truth_table
from skcmc.io._box_files._sheets import FLAGS, Columns, CsvSheet, FrameSheet
from skcmc.io._coded import Coded
from skcmc.io._text import SUMMARY, ReadError, quote

_WHOLE_NUMBER = re.compile("0|[1-9][0-9]{0,17}")
_FLAGS = FLAGS | {"-1": False}  # Open Images' "unknown"
_FLAG_COLUMNS = {"iscrowd": "is_crowd", "difficult": "is_difficult"}
_ONLY_CLASS = "object"


def read_box_table(
    truth: Any,
    detections: Any = None,
    *,
    columns: Mapping[str, str | int] | None = None,
    box_format: BoxFormat | None = "auto",
    names: NamesLike | None = None,
    prediction_names: NamesLike | None = None,
    image_sizes: ImageSizes | None = None,
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read CSV files or data frames with one row per box, in any order.

    The images are those of both tables, sorted. Within an image, boxes keep the order
    of their rows.

    Parameters
    ----------
    truth : path, DataFrame or Boxes
        A table with an image, a class and four numbers in each row; or the truth that
        any reader returned. A row without numbers is an image without objects.
    detections : path or DataFrame, default=None
        Such a table with a score in each row.
    columns : mapping, default=None
        The header name, or the position from 0, of columns whose names do not tell
        their role: ``"image"``, ``"label"``, ``"score"``, ``"iscrowd"``,
        ``"difficult"``, and ``"x1"``, ``"y1"``, ``"x2"``, ``"y2"`` or ``"x"``, ``"y"``
        (the top left), ``"width"``, ``"height"``. One mapping serves both tables.
    box_format : str or pair of str, default="auto"
        What the four numbers are, as in :func:`skcmc.evaluate_detections`. "auto" is
        what their columns say, in continuous coordinates.
    names, prediction_names : list of str, mapping or path, default=None
        The name of each class number, as in :func:`read_yolo`.
    image_sizes : (width, height), mapping or path, default=None
        As in :func:`read_yolo`, for a table whose boxes are fractions of the image.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, in continuous xyxy.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcmc.io import read_box_table
    >>> box = {"image": "pier", "bird": "gull", "x": 6, "y": 3, "width": 8, "height": 5}
    >>> truth = pd.DataFrame([box])
    >>> found = pd.DataFrame([box, box | {"image": "bay"}]).assign(score=[0.9, 0.2])
    >>> y_true, y_pred = read_box_table(truth, found, columns={"label": "bird"})
    >>> [(item["image_id"], item["boxes"].tolist()) for item in y_true]
    [('bay', []), ('pier', [[6.0, 3.0, 14.0, 8.0]])]
    """
    options = Options(
        columns=columns,
        box_format=box_format,
        names=names,
        prediction_names=prediction_names,
        image_sizes=image_sizes,
        check_input=check_input,
    )
    return read_pair("table", truth, detections, options)


def read_truth(source: Any, options: Options) -> BoxTable:
    """Read a table with any flags and image sizes."""
    rows, texts, numbers = _load(source, options, "truth")
    rows.labels = _classes.truth_labels(rows.labels, options.names)
    ids = _images.in_id_order(rows.images.values)
    images = Images(ids, are_normalized=are_fractions(rows.coordinates))
    flags = {name: _flags(texts[r]) for r, name in _FLAG_COLUMNS.items() if r in texts}
    truth = truth_table(rows, images, options.names, **flags)
    return _images.with_sizes(truth, _image_sizes(texts["image"], numbers))


def read_detections(source: Any, truth: BoxTable, options: Options) -> Rows:
    """Read a table with scores. Beside COCO truth, it may go by the truth's ids."""
    rows, texts, _ = _load(source, options, "detections")
    labels, images, is_coco = rows.labels, texts["image"], truth.numbering == "coco"
    by_text = {str(image_id): image_id for image_id in truth.images.ids if is_coco}
    ids = [by_text.get(str(name)) for name in images.values]
    if None in ids:
        ids = _images.ImageIndex(truth).find_each_once(images).values
    rows.images = rows.images._replace(values=ids)
    names, known = options.detection_names(truth), _classes.known_labels(truth)
    is_unlabelled = truth.origin.format == TABLE and known == {_ONLY_CLASS}
    if "label" not in texts:
        if len(truth.labels) > 1 and labels.values:
            raise ReadError(
                f"{labels.place(0)}: the table has no column of classes, but the truth "
                f"has {len(truth.labels)} classes. Add a column 'label'."
            )
        rows.labels = labels._replace(values=truth.labels.tolist()[:1] or labels.values)
    elif is_unlabelled and labels.values and _ONLY_CLASS not in labels.values:
        raise ReadError(
            f"{labels.place(0)}: the detections have classes, but the truth has none. "
            "Add a column 'label' to the truth."
        )
    else:
        if is_coco and is_text(truth.labels) and not known.issuperset(labels.values):
            names = names or truth.categories
        rows.labels = _classes.detection_labels(labels, truth, names)
    rows.are_fractions = are_fractions(rows.coordinates)
    return rows


def _load(
    source: Any, options: Options, argument: str
) -> tuple[Rows, dict[str, Coded], Array]:
    """Return the boxes, the columns of text by role, and those of numbers.

    The numbers and the column "image" keep the rows without a box.
    """
    is_truth = argument == "truth"
    sheet = CsvSheet(Path(source)) if is_path(source) else FrameSheet(argument, source)
    columns = options.columns or Columns({})
    at, layout = columns.locate(sheet.name, sheet.header, has_scores=not is_truth)
    layout = _layout(sheet.name, layout, options, is_truth)
    text_roles = [role for role in ("image", "label", *_FLAG_COLUMNS) if role in at]
    more = [r for r in ("image_w", "image_h") if r in at] if is_truth else ["score"]
    coded, numbers = sheet.read(
        [at[role] for role in text_roles],
        [at[role] for role in ("x", "y", "x2", "y2", *more)],
    )
    if is_truth and not len(numbers):
        raise ReadError(f"{sheet.name}: the table has no rows.")
    texts = dict(zip(text_roles, coded, strict=True))
    images = _image_ids(texts.pop("image"))
    only_class = Coded([_ONLY_CLASS], np.zeros(len(numbers), np.intp), sheet.place)
    is_box = ~np.isnan(numbers[:, :4]).all(axis=1)
    if labels := texts.get("label"):  # a class that has boxes elsewhere lacks one here
        is_named = labels.expand(list(map(bool, labels.values))) == 1
        is_box |= np.isin(labels.codes, labels.codes[is_box & is_named])
    kept = np.flatnonzero(is_box)
    texts = {role: _taken(column, kept) for role, column in texts.items()}
    labels = texts.get("label") or _taken(only_class, kept)
    rows = Rows(TABLE, images.take(kept), labels, numbers[kept, :4], layout)
    rows.scores = None if is_truth else numbers[kept, 4]
    return rows, texts | {"image": images}, numbers


def _layout(place: str, named: str, options: Options, is_truth: bool) -> str:
    """Let `box_format` refine what the header says. Only a pair can contradict it."""
    if box_format_pair(options.box_format)[not is_truth] in (None, "auto"):
        return named
    stated = options.truth_layout if is_truth else options.detection_layout
    if isinstance(options.box_format, str) and ("xyxy" in stated) != (named == "xyxy"):
        pair = option("box_format", (named, stated) if is_truth else (stated, named))
        raise ReadError(
            f"{place}: the columns are named as in {named}, not {stated}. Give the "
            "truth's format and the detections', as in " + pair + "."
        )
    return stated


def _taken(column: Coded, rows: Array) -> Coded:
    """Select rows, and drop the values that none of them has."""
    column = column.take(rows)
    used, codes, _ = Coded.of_integers(column.codes, column.place)
    return Coded([column.values[code] for code in used], codes, column.place)


def _image_ids(names: Coded) -> Coded:
    """Make numbers of ids that are all numbers, so that they sort as in a frame."""
    if "" in names.values:
        raise names.error("", "the row names no image. Fill it in, or remove the row.")
    for name in filter(SUMMARY.fullmatch, names.values):
        if names.place_of(name) == names.place(len(names.codes) - 1):
            raise names.error(name, f"{name!r} looks like a row of totals. Remove it.")
    are_numbers = all(map(_WHOLE_NUMBER.fullmatch, names.values))
    return names.map(int if are_numbers else composed).merged()


def _flags(column: Coded) -> Array:
    for cell in column.values:
        if cell.lower() not in _FLAGS:
            raise column.error(cell, f"a flag must be 0 or 1; got {quote(cell)}.")
    return column.expand([_FLAGS[cell.lower()] for cell in column.values]) == 1


def _image_sizes(images: Coded, numbers: Array) -> dict[str, _images.Size] | None:
    """Return each image's size, unless those two columns are the sides of the boxes."""
    sides, stated = numbers[:, 2:4] - numbers[:, :2], numbers[:, 4:]
    if stated.shape[1] < 2 or not (np.abs(sides - stated) > 1.5).any():
        return None
    sizes = np.empty((len(images.values), 2))
    sizes[images.codes] = stated
    if not np.array_equal(sizes[images.codes], stated, equal_nan=True):
        return None
    pairs = zip(images.values, sizes.tolist(), strict=True)
    return {str(i): size for i, s in pairs if (size := _images.as_size(*s))} or None
