"""One table for all images, with a row per box."""

import re
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import is_text
from skcmc._utils._messages import option
from skcmc.detection._axis_aligned import are_fractions
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files import _classes, _images, _sizes
from skcmc.io._box_files._columns import FLAGS, VOCABULARY
from skcmc.io._box_files._images import TABLE
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._rows import Rows, truth_table
from skcmc.io._coded import Coded
from skcmc.io._containers import open_table
from skcmc.io._text import SUMMARY, ReadError

_WHOLE_NUMBER = re.compile("0|[1-9][0-9]{0,17}")
_FLAGS = FLAGS | {"-1": False}  # Open Images' "unknown"
_FLAG_COLUMNS = {"iscrowd": "is_crowd", "difficult": "is_difficult"}
_ONLY_CLASS = "object"


def read_truth(source: Any, options: Options) -> BoxTable:
    """Read a table with any flags and image sizes."""
    rows, texts, numbers = _load(source, options, "truth")
    rows.labels = _classes.truth_labels(rows.labels, options.names)
    ids = _images.in_id_order(rows.images.values)
    images = Images(ids, are_normalized=are_fractions(rows.coordinates))
    flags = {name: _flags(texts[r]) for r, name in _FLAG_COLUMNS.items() if r in texts}
    truth = truth_table(rows, images, options.names, **flags)
    return _sizes.with_sizes(truth, _image_sizes(texts["image"], numbers))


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
    table = open_table(source, VOCABULARY, argument)
    at, layout = options.columns.locate(table, has_scores=not is_truth)
    layout = _layout(table.name, layout, options, is_truth)
    text_roles = [role for role in ("image", "label", *_FLAG_COLUMNS) if role in at]
    more = [r for r in ("image_w", "image_h") if r in at] if is_truth else ["score"]
    coded, numbers = table.read(
        [at[role] for role in text_roles],
        [at[role] for role in ("x", "y", "x2", "y2", *more)],
        are_pixels=True,
    )
    if is_truth and not len(numbers):
        raise ReadError(f"{table.name}: the table has no rows.")
    texts = dict(zip(text_roles, coded, strict=True))
    images = _image_ids(texts.pop("image"))
    only_class = Coded([_ONLY_CLASS], np.zeros(len(numbers), np.intp), table.place)
    is_box = ~np.isnan(numbers[:, :4]).all(axis=1)
    if labels := texts.get("label"):  # a class that has boxes elsewhere lacks one here
        is_named = labels.expand(bool, bool)
        is_box |= np.isin(labels.codes, labels.codes[is_box & is_named])
    kept = np.flatnonzero(is_box)
    texts = {role: column.take(kept) for role, column in texts.items()}
    labels = texts.get("label") or only_class.take(kept)
    labels = labels._replace(place=lambda row: table.place(int(kept[row])))
    owners = Coded(images.values, images.codes[kept], labels.place)
    rows = Rows(TABLE, owners, labels, numbers[kept, :4], layout)
    rows.scores = None if is_truth else numbers[kept, 4]
    return rows, texts | {"image": images}, numbers


def _layout(place: str, named: str, options: Options, is_truth: bool) -> str:
    """Let `box_format` refine what the header says. Only a pair can contradict it."""
    if not options.states_layout(is_truth):
        return named
    stated = options.truth_layout if is_truth else options.detection_layout
    if isinstance(options.box_format, str) and ("xyxy" in stated) != (named == "xyxy"):
        pair = option("box_format", (named, stated) if is_truth else (stated, named))
        raise ReadError(
            f"{place}: the columns are named as in {named}, not {stated}. Give the "
            "truth's format and the detections', as in " + pair + "."
        )
    return stated


def _image_ids(names: Coded) -> Coded:
    """Make numbers of ids that are all numbers, so that they sort as in a frame."""
    names.require(bool, "names no image. Fill it in, or remove the row.")
    for name in filter(SUMMARY.fullmatch, names.values):
        if names.place_of(name) == (last := names.place(len(names.codes) - 1)):
            raise ReadError(f"{last}: {name!r} looks like a row of totals. Remove it.")
    return names.map(int) if all(map(_WHOLE_NUMBER.fullmatch, names.values)) else names


def _flags(column: Coded) -> Array:
    column.require(lambda cell: cell.lower() in _FLAGS, "is no flag. Write 0 or 1.")
    return column.expand(lambda cell: _FLAGS[cell.lower()], bool)


def _image_sizes(images: Coded, numbers: Array) -> dict[str, _sizes.Size] | None:
    """Return each image's size, unless those two columns are the sides of the boxes."""
    sides, stated = numbers[:, 2:4] - numbers[:, :2], numbers[:, 4:]
    if stated.shape[1] < 2 or not (np.abs(sides - stated) > 1.5).any():
        return None
    sizes = np.empty((len(images.values), 2))
    sizes[images.codes] = stated
    if not np.array_equal(sizes[images.codes], stated, equal_nan=True):
        return None
    pairs = zip(images.values, sizes.tolist(), strict=True)
    return {str(i): size for i, s in pairs if (size := _sizes.as_size(*s))} or None
