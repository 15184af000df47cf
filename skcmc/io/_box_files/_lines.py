"""Text files with one box per line: a class or an image, and then numbers."""

import csv
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, wording
from skcmc.io._box_files._classes import unquote
from skcmc.io._box_files._columns import BOX_ROLES, roles_of
from skcmc.io._box_files._folders import (
    FORMATS_READ,
    SAMPLED_FILES,
    file_stem,
    label_text,
)
from skcmc.io._box_files._rows import CORNERS
from skcmc.io._cells import Row, as_numbers, is_number, is_numeric, trimmed
from skcmc.io._coded import Coded
from skcmc.io._text import SUMMARY, File, ReadError, quote

COMMENT_MARKS = ("#", "// ", "% ")
AS_TABLE = wording(
    python=" For a table of all images, use read_box_table.",
    command_line=" For a table of all images, pass the file itself.",
)

_COLUMNS = {"xyxy": "x y x2 y2", "xywh": "x y w h", "cxcywh": "cx cy w h"}
_COLUMNS[CORNERS] = "x1 y1 x2 y2 x3 y3 x4 y4"
_PUNCTUATION = re.compile("[,;|\"'#]")
_COMMENT = re.compile(r"sep=|#(?!N/A|[A-Z/0]{3,6}[!?])")  # not a spreadsheet's error
_LONGEST_TITLE, _SAMPLED_LINES = 10, 50


class BoxLines(NamedTuple):
    """Each line's head, which stands before its numbers, and the stem of its file.

    `values` holds the `counts` numbers of all lines, end to end.
    """

    heads: Coded
    stems: Coded
    values: Array
    counts: Array
    is_difficult: Array

    def where(self, is_kept: Array) -> Self:
        """Return the lines that are flagged."""
        rows, values = np.flatnonzero(is_kept), self.values[is_kept.repeat(self.counts)]
        heads, stems = self.heads.take(rows), self.stems.take(rows)
        return type(self)(
            heads, stems, values, self.counts[rows], self.is_difficult[rows]
        )


def box_columns(layout: str) -> list[str]:
    """Name the numbers of a box."""
    return _COLUMNS[layout.removesuffix("_inclusive")].split()


def read_box_lines(
    files: list[File],
    expected: Sequence[str],
    *,
    any_count: bool = False,
    is_name: Callable[[str], bool] = lambda _: False,
    read: Callable[[File, Sequence[str]], list[Row]] | None = None,
) -> BoxLines:
    """Read lines of the `expected` fields, or of a head and `any_count` of numbers.

    Numbers are counted from the end, so that the head may hold spaces and digits.
    A line that begins with a comment's mark is skipped, unless its head `is_name`.
    A format with another order of fields can `read` them in place of `read_fields`.
    """
    read, columns = read or read_fields, expected[1:]
    heads, counts, line_numbers, flags = list[str](), [], [], []
    n_lines, values = [], [np.zeros(0)]
    for file in files:
        boxes = []
        for number, fields in read(file, columns):
            if is_difficult := fields[-1].lower() == "difficult":
                fields.pop()
            start = _first_number(fields) if any_count else len(fields) - len(columns)
            head = " ".join(fields[: max(start, 1)])
            if head.startswith(COMMENT_MARKS) and not (start > 0 and is_name(head)):
                continue
            if start < 1:
                line = quote(" ".join(fields))
                problem = f"found only {len(fields)} fields in {line}."
                hint = _hint(fields, expected) or FORMATS_READ * (not heads)
                raise ReadError(_expecting(file, number, expected) + problem + hint)
            heads.append(head)
            counts.append(len(fields) - start)
            line_numbers.append(number)
            flags.append(is_difficult)
            boxes.append((number, fields[start:]))
        n_lines.append(len(boxes))
        values.append(_as_values(file, boxes, expected))
        file.forget()
    owners = np.repeat(np.arange(len(files)), n_lines)

    def place(row: int) -> str:
        return f"{files[owners[row]]}, line {line_numbers[row]}"

    lines = BoxLines(
        Coded.of(heads, place).map(unquote),
        Coded([file_stem(file) for file in files], owners, place),
        np.concatenate(values),
        np.array(counts, dtype=np.intp),
        np.array(flags, dtype=bool),
    )
    _refuse_totals(lines)
    return lines


def read_fields(file: File, columns: Sequence[str] | None = None) -> list[Row]:
    """Return the lines that should hold a box. A header must name any `columns`."""
    text = label_text(file)
    lines = enumerate(text.split("\n"), 1)
    if _PUNCTUATION.search(text):
        rows = [(n, fields) for n, line in lines if (fields := _split(line, file, n))]
    else:
        rows = [(n, fields) for n, line in lines if (fields := line.split())]
    for at, (number, fields) in enumerate(rows[:_LONGEST_TITLE]):
        if ends_like_box(fields):
            break
        if header := _header(fields):
            if columns is not None:
                _check_header(f"{file}, line {number}", header, columns)
            return rows[at + 1 :]
    return rows


def sample_lines(files: list[File]) -> list[list[str]]:
    """Return the fields of the first lines of the first files that have any."""
    sampled = islice(filter(None, map(read_fields, files)), SAMPLED_FILES)
    lines = [fields for rows in sampled for _, fields in rows[:_SAMPLED_LINES]]
    return [f for f in lines if not " ".join(f).startswith(COMMENT_MARKS)] or lines


def is_value(field: str) -> bool:
    """Tell a number, or the NaN in place of one, from a word of a class name."""
    return is_number(field) or field.lower() in ("nan", "-nan")


def _split(line: str, file: File, number: int) -> list[str]:
    """Split at white space where that gives a box, since a class may hold commas."""
    line = line.replace("\t", " ").strip().strip(",;| ")
    fields = [word.strip('"') for word in line.split()]
    separator = next((s for s in ";|," if line.count(s) >= 4), None)
    if separator and not ends_like_box(fields):
        try:
            (fields,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise ReadError(f"{file}, line {number}: {error}.") from None
    fields = trimmed([unquote(field.strip()) for field in fields])
    is_comment = _COMMENT.match(line) and not (ends_like_box(fields) or _header(fields))
    return fields if any(fields) and not is_comment else []


def ends_like_box(fields: list[str]) -> bool:
    """Tell whether a head is followed by at least four numbers."""
    if len(fields) < 5:
        return False
    last = fields[-5:-1] if fields[-1].lower() == "difficult" else fields[-4:]
    return all(map(is_value, last))


def _first_number(fields: list[str]) -> int:
    for position in range(1, len(fields)):
        if fields[0].isdecimal() or is_value(fields[position]) or is_value(fields[0]):
            return position
    return 0


def _as_values(file: File, boxes: list[Row], expected: Sequence[str]) -> Array:
    """Convert the numbers of one file, which has one decimal mark."""
    cells = [cell for _, numbers in boxes for cell in numbers]

    def place(index: int) -> str:
        return f"{file}, line {[n for n, numbers in boxes for _ in numbers][index]}"

    try:
        points_may_group = b";" in file.content
        values = as_numbers(
            cells, place, points_may_group=points_may_group, are_pixels=True
        )
    except ReadError:
        for number, numbers in boxes:
            for word in (cell for cell in numbers if not is_numeric(cell)):
                problem = f"{quote(word)} is not a number." + _hint(numbers, expected)
                raise ReadError(_expecting(file, number, expected) + problem) from None
        raise
    for at in np.flatnonzero(np.isnan(values))[:1]:
        raise ReadError(f"{place(at)}: {quote(cells[at])} is not a number.")
    return values


def _expecting(file: File, number: int, expected: Sequence[str]) -> str:
    return f"{file}, line {number}: expected '{' '.join(expected)}', but "


def _hint(fields: list[str], expected: Sequence[str]) -> str:
    if "score" not in expected or not ends_like_box(fields):
        return ""
    if "x4" in expected and len(fields) == 6:
        return (
            " For axis-aligned boxes, read both sides with "
            + option("iou_type", "bbox")
            + "."
        )
    return " The detections may have been saved without their scores."


def _refuse_totals(lines: BoxLines) -> None:
    """Tell a total by its sums, since receipts have a class of that name."""
    heads, files = lines.heads, lines.stems.codes
    if not any(map(SUMMARY.fullmatch, heads.values)):
        return
    last_four = np.arange(1, 5).clip(max=lines.counts.min())
    boxes = lines.values[lines.counts.cumsum()[:, None] - last_four]
    is_last = np.append(np.diff(files) > 0, True)
    for row in np.flatnonzero(heads.expand(SUMMARY.fullmatch, bool) & is_last).tolist():
        above = boxes[files.searchsorted(files[row]) : row]
        if len(above) and np.allclose(above.sum(axis=0), boxes[row], rtol=1e-3):
            problem = "this line sums up those above it, and is no box. Remove it."
            raise ReadError(f"{heads.place(row)}: {problem}")


def _header(fields: list[str]) -> list[str]:
    """Return the columns that a line names, if they are enough to be a header."""
    columns = [role for role in roles_of(fields[:20]) if role in BOX_ROLES]
    return columns if len(columns) >= 4 else []


def _check_header(place: str, header: list[str], columns: Sequence[str]) -> None:
    # A centre is often headed plain x and y, and a score by a word of its own.
    named = [c.removeprefix("c") if c not in header else c for c in _header([*columns])]
    if header not in (named, [column for column in named if column != "score"]):
        raise ReadError(
            f"{place}: the header names the columns {' '.join(header)}, but they would "
            f"be read as {' '.join(columns)}. Reorder them, or check the "
            "format, " + option("box_format") + " and, for the place of the "
            "score, " + option("score_column") + "." + AS_TABLE
        )
