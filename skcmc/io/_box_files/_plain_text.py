"""Text files with a box in each line: one file per image, or one per class."""

import re
from collections import Counter
from statistics import fmean

import numpy as np

from skcmc._utils._arrays import positions_in_runs
from skcmc._utils._messages import option, wording
from skcmc.detection._axis_aligned import are_fractions
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files import _classes, _lines
from skcmc.io._box_files._classes import known_labels, plain_spelling
from skcmc.io._box_files._folders import (
    FORMATS_READ,
    IMAGE_SUFFIX,
    detection_files,
    file_stem,
    truth_files,
)
from skcmc.io._box_files._images import ImageIndex
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._rows import Rows, truth_table
from skcmc.io._coded import Coded
from skcmc.io._text import File, ReadError, misread, quote

_DEVKIT_PREFIX = re.compile(r"(?:(?:comp\d.*?_)?det_[^_]+|task[12])_(?=.)", re.I)


def read_truth(source: File, options: Options) -> BoxTable:
    """Read a file for each image, with lines of a class and a box."""
    layout, names = options.truth_layout, set((options.names or {}).values())
    columns = ["class", *_lines.box_columns(layout)]
    lines = _read_truth_lines(truth_files(source), columns, names, options.check_input)
    fix = "If it has a score, pass the ground truth first"
    _refuse_more_columns(lines, names, "a class and four numbers. " + fix)
    labels = _classes.truth_labels(lines.heads, options.names)
    rows = Rows("text", lines.stems, labels, lines.values.reshape(-1, 4), layout)
    images = Images(lines.stems.values, are_normalized=are_fractions(rows.coordinates))
    return truth_table(rows, images, options.names, is_difficult=lines.is_difficult)


def read_detections(source: File, truth: BoxTable, options: Options) -> Rows:
    """Read a file for each image, with lines of a class, a score and a box."""
    files, layout = detection_files(source), options.detection_layout
    names = options.detection_names(truth)
    known = known_labels(truth).union((names or {}).values())
    columns = ["class", "score", *_lines.box_columns(layout)]
    lines = _lines.read_box_lines(files, columns, is_name=known.__contains__)
    images = lines.stems._replace(values=ImageIndex(truth).find_files(files))
    expected = "a class, a score and four numbers. Remove the other columns"
    _refuse_more_columns(lines, known, expected)
    labels = _classes.detection_labels(lines.heads, truth, names)
    numbers = lines.values.reshape(-1, 5)
    rows = Rows("text", images, labels, numbers[:, 1:], layout, numbers[:, 0].copy())
    message = (
        f"The detections in {source} would fit the truth far better if the score were "
        "the last number of a line. It must come right after the class."
    )
    rows.format_hypotheses = [(message, {"coordinates": numbers[:, :4]})]
    return rows


def _read_truth_lines(
    files: list[File], columns: list[str], names: set[str], check_input: bool
) -> _lines.BoxLines:
    """Skip "# cat" as a comment. "#cat" is one too if "cat" is a class."""
    comments: set[str] = set()

    def is_name(head: str) -> bool:
        return head in names or not (head in comments or re.match("(#+|//|%) ", head))

    lines = _lines.read_box_lines(files, columns, is_name=is_name)
    heads = lines.heads.values
    classes = names.union(head for head in heads if not head.startswith("#"))
    marked = [head for head in heads if head not in classes and head != "#"]
    if comments := {head for head in marked if head.lstrip("#") in classes}:
        lines = _lines.read_box_lines(files, columns, is_name=is_name)
    unclear = [head for head in marked if head not in comments]
    if check_input and classes and unclear:
        raise misread(
            f"{lines.heads.place_of(unclear[0])}: {quote(unclear[0])} would be read as "
            "a class. If the line is a comment, put a space after the #. If not, list "
            "the classes in " + option("names") + "."
        )
    return lines


def _refuse_more_columns(
    lines: _lines.BoxLines, known: set[str], expected: str
) -> None:
    """Keep row numbers, image names and a number too many out of class names."""
    heads, is_value = lines.heads, _lines.is_value
    words = [head.split() for head in heads.values]
    if words and min(map(len, words)) > 1:
        leading = [words[code][0] for code in heads.codes.tolist()]
        row_numbers = positions_in_runs(np.bincount(lines.stems.codes)).tolist()
        are_images = all(IMAGE_SUFFIX.search(w[0]) for w in words)
        if are_images or leading == list(map(str, row_numbers)):
            raise ReadError(
                f"{heads.place(0)}: found {words[0][0]!r:.60} before the class. Save "
                "one file per image, without a column of row numbers or image names."
                + _lines.AS_TABLE
            )
    all_end_in_two = all(len(w) > 2 and all(map(is_value, w[-2:])) for w in words)
    for name in heads.values:  # "cat 0.9" is no class, but "route 66" may be
        start, _, last = name.rpartition(" ")
        if not start or name in known or not is_value(last):
            continue
        if all_end_in_two or not last.isdigit() or is_value(start) or start in known:
            raise ReadError(
                f"{heads.place_of(name)}: the line has more numbers than {expected}. "
                f"If {quote(name)} is the name of a class, list it in "
                + option("names")
                + "."
                + FORMATS_READ * all_end_in_two
            )


def read_per_class(
    format: str, files: list[File], layout: str, truth: BoxTable, options: Options
) -> Rows:
    """Read a file for each class, with lines of an image, a score and a box."""
    index, columns = ImageIndex(truth), ["image", "score", *_lines.box_columns(layout)]
    lines = _lines.read_box_lines(
        files, columns, is_name=lambda name: index.get(name) is not None
    )
    problem = "is no image: the line has more numbers than a score and a box. Oriented "
    problem += "boxes need oriented truth, and " + option("iou_type", "obb") + "."
    lines.heads.require(lambda head: not _lines.ends_like_box(head.split()), problem)
    images = index.find(lines.heads)
    classes = _classes_of(files, known_labels(truth), options.check_input)
    classes = _classes.detection_labels(classes, truth, options.detection_names(truth))
    labels = Coded(classes.values, classes.codes[lines.stems.codes], images.place)
    numbers = lines.values.reshape(-1, len(columns) - 1)
    return Rows(format, images, labels, numbers[:, 1:], layout, numbers[:, 0].copy())


def are_per_class(files: list[File], truth: BoxTable) -> bool:
    """Tell whether files are named after classes and their lines after images."""
    index, classes = ImageIndex(truth), set(map(plain_spelling, known_labels(truth)))
    stems = [file_stem(file) for file in files]
    if any(_DEVKIT_PREFIX.match(s) and index.get(s) is None for s in stems):
        return True
    heads = [" ".join(fields[:-5]) for fields in _lines.sample_lines(files)]

    def share_of_images(names: list[str]) -> float:
        return fmean([at is not None for at in index.positions(names)] or [0])

    def share_of_classes(names: list[str]) -> float:
        return fmean([plain_spelling(name) in classes for name in names] or [0])

    if share_of_images(stems) > 0.5 and not share_of_classes(stems):
        return False
    by_class = share_of_images(heads) + share_of_classes(stems)
    by_image = share_of_images(stems) + share_of_classes(heads)
    if by_class == by_image == 2 and set(heads + stems) != {stems[0]}:
        flag = option("detection_format", "text")
        as_text = wording(python="read_box_text", command_line=flag)
        raise ReadError(
            f"{files[0]} may hold the detections of an image or of a class, since both "
            "go by such names. Call each class's file comp4_det_test_<class>.txt, or "
            "read one file per image with " + as_text + "."
        )
    return by_class > by_image


def _classes_of(files: list[File], known: set[str], check_input: bool) -> Coded:
    """Return each file's class. A file name may spell a space as "_" or "-"."""

    def spelling(name: str) -> str:
        return plain_spelling(name).replace("-", " ")

    spellings = Counter(map(spelling, known))
    alike = {spelling(name): name for name in known if spellings[spelling(name)] == 1}
    by_class: dict[str, File] = {}
    for file in files:
        name = file_stem(file)
        if name not in known and (prefix := _DEVKIT_PREFIX.match(name)):
            name = name[prefix.end() :]
        name = name if name in known else alike.get(spelling(name), name)
        if name not in known and not file.path.is_file():
            raise ReadError(
                f"{file} is a pipe, but the name of a file must tell the class of "
                "these detections. Save them as <class>.txt."
            )
        if (first := by_class.setdefault(name, file)) is not file:
            raise ReadError(f"{first} and {file} both hold class {name!r}. Remove one.")
    unfiled = sorted(name for name in known.difference(by_class) if not name.isdigit())
    for name in sorted(by_class.keys() - known) if check_input else ():
        for inside in (other for other in unfiled if spelling(other) in spelling(name)):
            raise misread(
                f"{by_class[name]} would be read as class {name!r}, which the truth "
                f"lacks, while {inside!r} has no file. Call each file <class>.txt."
            )
    return Coded.of(by_class, lambda row: str(files[row]))
