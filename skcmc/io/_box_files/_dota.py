"""DOTA's oriented boxes: a label file per image, and a file of detections per class."""

from collections.abc import Sequence
from itertools import dropwhile

import numpy as np

from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files import _lines
from skcmc.io._box_files._classes import truth_labels
from skcmc.io._box_files._folders import detection_files, truth_files
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._plain_text import read_per_class
from skcmc.io._box_files._rows import CORNERS, Rows, truth_table
from skcmc.io._cells import Row, is_number
from skcmc.io._text import File, ReadError, refuse_rows

_LAYOUTS = {"obb": CORNERS, "bbox": "xyxy_inclusive"}  # those of Task 1 and Task 2


def read_truth(source: File, options: Options) -> BoxTable:
    """Read a label file for each image."""
    columns = ["class", *_lines.box_columns(CORNERS), "difficult"]
    lines = _lines.read_box_lines(
        truth_files(source), columns, is_name=lambda _: True, read=_with_class_first
    )
    corners, flags = lines.values.reshape(-1, 9)[:, :8], lines.values[8::9]
    # The devkit writes 2 for an object that it cut while splitting an image.
    problem = "is not a flag of 0 to 2. If it is a score, pass the ground truth first."
    refuse_rows(~np.isin(flags, (0, 1, 2)), lines.heads.place, problem, flags)
    labels = truth_labels(lines.heads, options.names)
    if options.iou_type == "bbox":
        points = corners.reshape(-1, 4, 2)
        corners = np.hstack([points.min(axis=1), points.max(axis=1)])
    rows = Rows("dota", lines.stems, labels, corners, _LAYOUTS[options.iou_type])
    images = Images(lines.stems.values)
    return truth_table(rows, images, options.names, is_difficult=flags > 0)


def read_detections(source: File, truth: BoxTable, options: Options) -> Rows:
    """Read a file for each class."""
    layout = _LAYOUTS[options.iou_type]
    return read_per_class("dota", detection_files(source), layout, truth, options)


def _with_class_first(file: File, columns: Sequence[str]) -> list[Row]:
    corners, rows = columns[:8], []
    for number, fields in dropwhile(_is_heading, _lines.read_fields(file, corners)):
        if f"{fields[0]} " in ("# ", *_lines.COMMENT_MARKS):
            continue
        if len(fields) not in (9, 10) or not all(map(is_number, fields[9:])):
            problem = f"expected '{' '.join(corners)} class difficult', "
            problem += f"but found {' '.join(fields)!r:.100}."
            problem += " Write a space in a class as '-'." * (len(fields) > 9)
            raise ReadError(f"{file}, line {number}: {problem}")
        rows.append((number, [fields[8], *fields[:8], *(fields[9:] or ["0"])]))
    return rows


def _is_heading(line: Row) -> bool:
    """Tell a line such as "gsd:0.146" from a box, even from one that is damaged."""
    _, fields = line
    return not is_number(fields[0]) and sum(map(is_number, fields)) < 4
