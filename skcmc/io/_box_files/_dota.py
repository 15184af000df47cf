"""DOTA's oriented boxes: a label file per image, and a file of detections per class."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

import numpy as np

from skcmc.detection._table import Boxes, BoxTable, Images
from skcmc.io._box_files import _lines
from skcmc.io._box_files._classes import truth_labels
from skcmc.io._box_files._folders import detection_files, truth_files
from skcmc.io._box_files._formats import Options, read_pair
from skcmc.io._box_files._plain_text import read_per_class
from skcmc.io._box_files._rows import CORNERS, Rows, refuse, truth_table
from skcmc.io._numbers import is_number
from skcmc.io._text import PathLike, line_error


def read_dota(
    truth: PathLike | Boxes,
    detections: PathLike | None = None,
    *,
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read oriented boxes in DOTA's formats.

    Parameters
    ----------
    truth : path or Boxes
        A folder such as ``labelTxt``, with one file per image and lines of
        ``x1 y1 x2 y2 x3 y3 x4 y4 class difficult``; or oriented truth that any reader
        returned. The header and the flag are optional.
    detections : path, default=None
        A folder with a ``Task1_<class>.txt`` for each class, and lines of
        ``image score x1 y1 x2 y2 x3 y3 x4 y4``.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, with eight numbers for each box.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skcmc.io import read_dota
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "P0001.txt").write_text("5 0 9 4 4 9 0 5 ship 0")
    ...     y_true, _ = read_dota(folder)
    >>> y_true[0]["labels"].tolist(), y_true[0]["boxes"].tolist()
    (['ship'], [[5.0, 0.0, 9.0, 4.0, 4.0, 9.0, 0.0, 5.0]])
    """
    return read_pair(
        "dota", truth, detections, Options(iou_type="obb", check_input=check_input)
    )


def read_truth(path: PathLike, options: Options) -> BoxTable:
    """Read a label file for each image."""
    columns = ["class", *_lines.box_columns(CORNERS), "difficult"]
    lines = _lines.read_box_lines(
        truth_files(path), columns, is_name=lambda _: True, read=_with_class_first
    )
    corners, flags = lines.values.reshape(-1, 9)[:, :8], lines.values[8::9]
    # The devkit writes 2 for an object that it cut while splitting an image.
    problem = "is not a flag of 0 to 2. If it is a score, pass the ground truth first."
    refuse(~np.isin(flags, (0, 1, 2)), lines.heads.place, problem, flags)
    labels = truth_labels(lines.heads, options.names)
    rows = Rows("dota", lines.stems, labels, corners, CORNERS)
    images = Images(lines.stems.values)
    return truth_table(rows, images, options.names, is_difficult=flags > 0)


def read_detections(path: PathLike, truth: BoxTable, options: Options) -> Rows:
    """Read a file for each class."""
    return read_per_class("dota", detection_files(path), CORNERS, truth, options)


def _with_class_first(path: Path, columns: Sequence[str]) -> Iterator[_lines.Line]:
    corners = columns[:8]
    for number, fields in dropwhile(_is_heading, _lines.read_fields(path, corners)):
        if f"{fields[0]} " in ("# ", *_lines.COMMENT_MARKS):
            continue
        if len(fields) not in (9, 10) or not all(map(is_number, fields[9:])):
            problem = f"expected '{' '.join(corners)} class difficult', "
            problem += f"but found {' '.join(fields)!r:.100}."
            problem += " Write a space in a class as '-'." * (len(fields) > 9)
            raise line_error(path, number, problem)
        yield number, [fields[8], *fields[:8], *(fields[9:] or ["0"])]


def _is_heading(line: _lines.Line) -> bool:
    """Tell a line such as "gsd:0.146" from a box, even from one that is damaged."""
    _, fields = line
    return not is_number(fields[0]) and sum(map(is_number, fields)) < 4
