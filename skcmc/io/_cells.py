"""The cells of a line of text, and the numbers in them.

The separator ``" "`` stands for any run of spaces and tabs.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc.io._text import Place, ReadError, quote

Row: TypeAlias = tuple[int, list[str]]  # the number of its line, and its cells

# "#7" may be an id. Excel writes its separator above the header as "sep=;".
COMMENT = re.compile(r'#[#\s]|#$|"?sep=.')
_SEPARATORS = "\t;,| "
_MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(
    rf"[-+{_MINUS}]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+{_MINUS}]?\d+)?|inf(inity)?)",
    re.IGNORECASE | re.ASCII,
)
_MISSING = re.compile(r"-?nan|#?n/?a|#nv|<na>|none|null|#[A-Z/0]+[!?]|[-?]", re.I)
# Lines that cannot be an id, a comma and a whole number.
_SURELY_DECIMAL = re.compile(r"-\d+,\d+|\d+,(0\d+|\d+[eE][-+]?\d+)|-?\d+")
# Numbers whose mark may separate thousands. No image is 100,000 pixels wide.
_GROUPED_SCORE = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_PIXELS = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")
_WITH_THOUSANDS = re.compile(
    r"[-+]?[1-9]\d{0,2}((,\d{3})+\.|(\.\d{3})+,|([\s']\d{3})+[.,])\d+"
)
_HOW_TO_WRITE = "Write all numbers like 1250.5, without units or thousands separators."


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number. Infinity is one; NaN and ``1_0`` are not."""
    return bool(_NUMBER.fullmatch(cell))


def is_numeric(cell: str) -> bool:
    """Tell whether a cell is a number, or what programs write for a missing one."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell))


def as_float(number: str) -> float:
    """Convert a cell that `is_number`."""
    return float(number.replace(",", ".").replace(_MINUS, "-"))


def is_fraction(cell: str) -> bool:
    """Tell whether a cell is a number that is not whole, and so hardly an id."""
    return is_number(cell) and not as_float(cell).is_integer()


def decimal_mark(cells: Iterable[str]) -> str:
    """Return the mark of the first number in which it cannot separate thousands."""
    for cell in cells:
        if is_number(cell) and not _GROUPED_SCORE.fullmatch(cell):
            for mark in filter(cell.__contains__, ".,"):
                return mark
    return ""


def as_numbers(
    cells: list[str],
    place: Place,
    *,
    points_may_group: bool = False,
    are_pixels: bool = False,
) -> Array:
    """Convert the numbers of a file, which has one decimal mark. Missing ones are NaN.

    A comma may also separate thousands, and so may a point if `points_may_group`.
    """
    text = " ".join(cells)
    if "," in text or (points_may_group and "." in text):
        _check_marks(cells, place, _GROUPED_PIXELS if are_pixels else _GROUPED_SCORE)
    if text.isascii() and "_" not in text and "," not in text:
        with suppress(ValueError):  # the loop below names the cell
            return np.array(cells, dtype=float)
    numbers = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        if is_number(cell):
            numbers[index] = as_float(cell)
        elif cell and not is_numeric(cell):
            problem = f"{quote(cell)} is not a number. {_HOW_TO_WRITE}"
            raise ReadError(f"{place(index)}: {problem}")
    return numbers


def _check_marks(cells: list[str], place: Place, grouped: re.Pattern[str]) -> None:
    numbers = list(filter(is_number, dict.fromkeys(cells)))
    points, commas = ([n for n in numbers if mark in n] for mark in ".,")
    if points and commas:
        point, comma = (f"{place(cells.index(n[0]))}: {n[0]}" for n in (points, commas))
        raise ReadError(
            f"{point} has a point, but {comma} has a comma, so the decimal mark is "
            f"unclear, and one may separate thousands. {_HOW_TO_WRITE}"
        )
    marked = points or commas
    is_ambiguous = len(marked) < len(numbers) or (commas and grouped is _GROUPED_PIXELS)
    if marked and is_ambiguous and all(map(grouped.fullmatch, marked)):
        raise ReadError(
            f"{place(cells.index(marked[0]))}: {marked[0]} has a mark that may stand "
            f"for decimals or for thousands. {_HOW_TO_WRITE} Add a 0 to a number with "
            "just three decimals."
        )


def find_separator(lines: Sequence[str], *, has_numbers: bool = True) -> str:
    """Take the first separator that sets off a number in about as many lines as any.

    `lines` are a file's first, without comments. Without numbers, any two cells count.
    """

    def separates(separator: str, line: str) -> bool:
        cells = [cell.strip(' "\n') for cell in line.split(separator)]
        if has_numbers:
            return len(cells) > 1 and any(map(_is_meant_as_number, cells))
        return sum(map(bool, cells)) > 1

    # Two names with a comma between them may head cells that hold spaces.
    is_pair = bool(lines and re.fullmatch(r"[^\W\d]\w*,[^\W\d]\w*\s*", lines[0]))
    if is_pair and all(line.count(",") == 1 for line in lines):
        return ","
    # A digit in a name, as in "x1", is no sign of a row.
    with_digits = [line for line in lines if re.search(r"\b\d", line)]
    has_numbers = has_numbers and bool(with_digits)
    lines = with_digits if has_numbers else lines
    later = lines[len(lines) // 2 :]  # titles are in the first half
    if not any(separates(s, line) for line in later for s in _SEPARATORS):
        later = lines
    counts = {s: sum(separates(s, line) for line in later) for s in _SEPARATORS}
    most = max(*counts.values(), 1)
    separator = next((s for s in counts if 2 * counts[s] >= most), " ")
    if separator == "," and has_numbers:
        if counts["|"] >= counts[","]:
            return "|"
        if _has_decimal_commas(lines):
            return " "
    return separator


def _is_meant_as_number(cell: str) -> bool:
    """Include ``2.362,01``, so that it is refused, and not split at its comma."""
    return is_numeric(cell) or bool(_WITH_THOUSANDS.fullmatch(cell))


def _has_decimal_commas(lines: Sequence[str]) -> bool:
    """Tell whether spaces separate the cells, and each comma is inside a number."""
    rows = [line.replace('"', "").split() for line in lines]
    later = rows[len(rows) // 2 :]
    if not all(_is_meant_as_number(c) for row in later for c in row if "," in c):
        return False
    if all(len(row) > 1 for row in later):
        return True
    cells = [row[0] for row in rows if len(row) == 1]
    return any(map(_SURELY_DECIMAL.fullmatch, cells)) or all(
        cell.startswith("0,") for cell in cells
    )


def is_skipped(line: str) -> bool:
    """Tell whether a line is a comment, or an empty row under any separator."""
    return bool(COMMENT.match(line)) or not line.strip(" \t\xa0,;|\x1a\n")


def split_rows(
    lines: Iterable[str], separator: str, name: object, first_line: int = 1
) -> Iterator[Row]:
    """Yield the rows that are neither empty nor comments, with their cells stripped."""
    first = last = 0  # the lines of the row that is being read

    def row_lines() -> Iterator[str]:
        nonlocal first, last
        for last, line in enumerate(lines, first_line):
            if first or not is_skipped(line):  # in quotes, a line may begin in any way
                first = first or last
                yield line.replace("\t", " ").strip(" ") if separator == " " else line

    reader = csv.reader(
        row_lines(), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        for cells in reader:
            if last > first and _encloses_a_row(cells, separator):
                raise csv.Error("they enclose what looks like another row")
            # A lone "" is how pandas writes a NaN in a table of one column.
            if any(stripped := [cell.strip() for cell in cells]) or cells == [""]:
                yield first, stripped
            first = 0
    except csv.Error as error:
        problem = f"the quotes do not pair up, or a cell is too long ({error})."
        raise ReadError(f"{name}, line {first}: {problem}") from None
    except UnicodeError as error:
        raise ReadError(f"{name} is cut short, or is not text ({error}).") from None


def _encloses_a_row(cells: list[str], separator: str) -> bool:
    """Tell two stray quotes, which make one cell of several rows, from a long note."""
    parts = (cell.replace("\n", separator).split(separator) for cell in cells)
    return any(len(own) > len(cells) and any(map(is_numeric, own)) for own in parts)


def trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells at the end of a row, down to the first."""
    stop = len(cells)
    while stop > 1 and not cells[stop - 1]:
        stop -= 1
    return cells[:stop]
