"""Telling the format of a path, for the command line.

A new ambiguity gets an error that names the format's option, not a further guess.
"""

import re
from typing import Any

import numpy as np

from skcmc._utils._messages import option
from skcmc.detection._table import BoxTable
from skcmc.io._box_files import _folders
from skcmc.io._box_files._columns import VOCABULARY, roles_of
from skcmc.io._box_files._images import PROJECT
from skcmc.io._box_files._lines import is_value, sample_lines
from skcmc.io._box_files._plain_text import are_per_class
from skcmc.io._box_files._rows import are_mostly_fractions
from skcmc.io._box_files._sizes import IN_PIXELS
from skcmc.io._box_files._voc import is_image_set
from skcmc.io._cells import as_float, is_number
from skcmc.io._containers import container_of, open_table
from skcmc.io._text import File, ReadError

_BY_SUFFIX = {".json": "coco", ".xml": "voc", ".yaml": "yolo", ".yml": "yolo"}
_BY_FIRST_CHARACTER = {b"{": "coco", b"[": "coco", b"<": "voc"}
_FIRST_CHARACTER = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*(.?)")  # in any encoding
_CSV_SUFFIXES = (".csv", ".tsv")


def is_json(source: Any) -> bool:
    """Tell JSON, loaded or in a file, from text labels."""
    if isinstance(source, File):
        return _marked_format(source) == "coco"
    return isinstance(source, list | dict)


def recognise(source: File, truth: BoxTable | None, has_columns: bool) -> str:
    """Name the format of ground truth or, given the `truth`, of its detections."""
    if truth is None and is_image_set(source):
        return "voc"
    if format := _marked_format(source):
        return format
    if not source.path.is_dir():
        if has_columns or _is_table(source, has_scores=truth is not None):
            return "table"
    elif truth is None and (xml_files := _folders.label_files(source, ".xml")):
        for text_file in _folders.label_files(source, ".txt"):
            raise ReadError(
                f"{source} holds both XML and text labels, such as "
                f"{xml_files[0].path.name} and {text_file.path.name}. Pass "
                + option("truth_format")
                + " as voc, yolo or text."
            )
        return "voc"
    return _by_lines(source, truth)


def _marked_format(file: File) -> str | None:
    """Recognise JSON, XML and YAML. A pipe has no extension."""
    if file.path.is_dir() or file.suffix in (".txt", *_CSV_SUFFIXES):
        return None
    if file.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix]
    first = _FIRST_CHARACTER.match(file.content)
    return _BY_FIRST_CHARACTER.get(first[1]) if first else None


def _is_table(file: File, has_scores: bool) -> bool:
    """Tell a table from the text file of one image or class."""
    if container_of(file) != "text":
        return True
    is_csv = file.suffix in _CSV_SUFFIXES
    try:
        table = open_table(file, VOCABULARY)
    except ReadError:
        return is_csv
    if {"image", "image_id"}.intersection(roles_of(table.header)):
        return True
    first_row = table.head[0] if table.head else []
    cells = [cell for cell in first_row if cell.lower() not in ("", "difficult")]
    is_text = len(cells) == 5 + has_scores and all(map(is_number, cells[1:]))
    return is_csv and not is_text


def _by_lines(source: File, truth: BoxTable | None) -> str:
    if truth is not None:
        files = _folders.detection_files(source)
    elif not (files := _folders.label_files(source, ".txt")):
        raise _folders.nothing_to_read(source.path, ".xml or .txt")
    lines = sample_lines(files)
    # Only the last four fields count, since a class may hold numbers too. Longer lines
    # are polygons, or boxes with keypoints after them.
    boxes = (line[1:][-4:] if len(line) < 10 else line[1:5] for line in lines)
    numbers = [as_float(field) for box in boxes for field in box if is_number(field)]
    are_fractions = are_mostly_fractions(np.array(numbers))
    if are_fractions and any(is_number(line[0]) for line in lines):
        return "yolo"
    if are_fractions and max(map(len, lines)) < 10:
        argument = "truth_format" if truth is None else "detection_format"
        raise ReadError(
            f"{source} has fractions of the image, as YOLO does, but names where YOLO "
            "has class numbers. State the format: " + option(argument, "yolo") + " "
            "for centre and size, or else " + option(argument, "text") + " together "
            "with " + option("box_format") + "."
        )
    if truth is None and not lines:
        raise ReadError(f"{source} holds no box to tell its format by. Check the path.")
    if truth is None:
        return "dota" if any(map(_is_dota_label, lines)) else "text"
    iou_type = truth.columns.shapes.iou_type
    expects_yolo = truth.images.are_normalized or truth.origin.format == PROJECT
    if not lines and (expects_yolo or iou_type in IN_PIXELS):
        return "yolo"
    if iou_type == "obb" and (not lines or max(map(len, lines)) > 8):
        return "dota"
    if not are_per_class(files, truth):
        return "text"
    return "dota" if truth.origin.format == "dota" else "voc"


def _is_dota_label(fields: list[str]) -> bool:
    """Tell whether a line has eight numbers and then a word, or opens the header."""
    opens_header = fields[0].lower().startswith("imagesource:")
    return opens_header or list(map(is_value, fields[:9])) == [True] * 8 + [False]
