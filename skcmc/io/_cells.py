"""Finding what separates the cells of a text file, and splitting lines at it.

The separator ``" "`` stands for any run of white space.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from skcmc._utils._arrays import Array
from skcmc.io._numbers import is_number, is_numeric
from skcmc.io._text import line_error

# What a line that holds nothing may consist of.
FILLER = ' \t,;|"\xa0\x0c\x1a'
COMMENT_MARKS = ("# ", "##")  # in a table, "#7" may be an id

# Stands for a line break inside a quoted cell, so that each row stays one line.
LINE_BREAK = "\N{LINE SEPARATOR}"

_QUOTED_CELL = re.compile(r'(?<![^\t;,| ])"(?:[^"]++|"")*+"(?![^\t;,| ])')
_SEPARATORS = "\t;,| "
# Lines that cannot be an id, a comma and a whole number.
_SURELY_DECIMAL = re.compile(r"-\d+,\d+|\d+,(0\d+|\d+[eE][-+]?\d+)|-?\d+")


def join_quoted_lines(lines: list[str]) -> list[int]:
    """Join, in place, the lines that a quoted cell spans. Return their indices.

    A row moves to its first line and leaves the others blank, so that all lines keep
    their numbers. A quote that nothing closes stays, for `split_line` to refuse.
    """
    if '"' not in "".join(lines):
        return []
    odd = [i for i, line in enumerate(lines) if line.count('"') % 2]
    joined = []
    for first, last in pairwise(odd):
        if '"' not in lines[first] or lines[first].startswith("# "):
            continue
        row = LINE_BREAK.join(lines[first : last + 1])
        if '"' not in _QUOTED_CELL.sub("", row):
            lines[first : last + 1] = [row] + [""] * (last - first)
            joined.append(first)
    return joined


def split_table(
    lines: Sequence[str],
    separator: str,
    dtype: DTypeLike = object,
    *,
    may_have_quotes: bool = True,
) -> Array:
    """Split lines that are not blank into a 2-D array of strings, in one call.

    A structured `dtype` gives one column of records instead. Raises `ValueError` if
    the lines differ in width or leave a quote open, and `split_line` then tells which.
    """
    if may_have_quotes and '"' in (text := "\n".join(lines)):
        text = _with_plain_quotes(text, separator)
        _check_quotes(text, separator)
        lines = text.split("\n")
    cells = np.loadtxt(
        lines,
        dtype=dtype,
        delimiter=None if separator == " " else separator,
        quotechar='"',
        comments=None,
        ndmin=2,
    )
    if len(cells) != len(lines):
        raise ValueError("A line is blank.")
    return cells


def split_plain_table(text: str, separator: str, dtype: DTypeLike) -> dict[str, Array]:
    """Cut ASCII lines without quotes into the fields of `dtype`, which all hold bytes.

    This is several times faster than `split_table`, and cuts longer cells as that does.
    Raises `ValueError` unless each line has exactly one separator between two cells.
    """
    record = np.dtype(dtype)
    characters = np.frombuffer(
        f"\n{text}\n".encode() + bytes(record.itemsize), np.uint8
    )
    body = characters[: -record.itemsize]
    is_gap = body <= ord(" ") if separator == " " else body == ord(separator)
    (gaps,) = (is_gap | (body == ord("\n"))).nonzero()
    counts = {name: math.prod(record[name].shape) for name in record.names or ()}
    starts = (gaps[:-1] + 1).reshape(-1, sum(counts.values()))
    lengths = gaps[1:].reshape(starts.shape) - starts
    line_gaps = f"{separator * (starts.shape[1] - 1)}\n".encode()
    is_even = body.take(gaps[1:]).tobytes() == line_gaps * len(starts)
    if not is_even or (separator == " " and not lengths.all()):
        raise ValueError("The lines differ in width, or their cells are padded.")
    fields, stop = {}, 0
    for name, count in counts.items():
        columns, stop = slice(stop, stop + count), stop + count
        size = record[name].base.itemsize
        fields[name] = _cut(characters, starts[:, columns], lengths[:, columns], size)
    return fields


def _cut(characters: Array, starts: Array, lengths: Array, size: int) -> Array:
    """Copy up to `size` bytes from each start, and clear those past its length."""
    size = min(size, int(lengths.max(initial=0)) // 8 * 8 + 8)
    at_each_byte = np.ndarray(len(characters) - size, f"S{size}", characters, strides=1)
    cells = at_each_byte[starts.ravel()].view(np.uint8).reshape(-1, size)
    cells &= _masks(size).take(lengths.ravel(), axis=0, mode="clip")
    return cells.view(f"S{size}").reshape(starts.shape)


@cache
def _masks(size: int) -> Array:
    return np.tri(size + 1, size, -1, np.uint8) * np.uint8(255)


def _check_quotes(text: str, separator: str) -> None:
    """Refuse a quoted cell that is left open or runs on. NumPy would merge cells."""
    edge = r"\s" if separator == " " else rf"{re.escape(separator)}\n"
    inside_a_cell = rf'(?<=[^{edge}]")'
    whole_cell = rf'[^"\n]*"(?:"[^"\n]*")*(?= *(?:[{edge}]|$))'
    if '"' in re.sub(f'"(?:{inside_a_cell}|{whole_cell})', "", text):
        raise ValueError("The quotes do not pair up.")


def _with_plain_quotes(text: str, separator: str) -> str:
    """Rewrite the two uses of quotes that NumPy takes for something else."""
    if separator == " ":  # it drops an empty last cell
        return re.sub(r'(?m)""(?<!\S"")[ \t]*$', '" "', text) if '""' in text else text
    if ' "' not in text:  # it sees a quote only at the very start of a cell
        return text
    quoted_cell = rf'(?m)(^|{re.escape(separator)}) *((?:"[^"\n]*"?)+)'
    return re.sub(quoted_cell, r"\1\2", text)


def split_line(line: str, separator: str, path: Path, number: int) -> list[str]:
    """Split line `number` of a file. Cells keep their outer spaces."""
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    try:
        return list(split_table([line], separator)[0])
    except ValueError:
        raise line_error(path, number, "the quotes do not pair up.") from None


def trimmed(cells: Sequence[str]) -> list[str]:
    """Strip each cell, and drop the empty ones at the end, down to the first."""
    stripped = [cell.strip() for cell in cells]
    while len(stripped) > 1 and not stripped[-1]:
        stripped.pop()
    return stripped or [""]


def find_separator(lines: Sequence[str], *, has_numbers: bool = True) -> str:
    """Take the first separator that sets off a number in about as many lines as any.

    `lines` are a file's first lines, without blank ones and comments. In a file
    without numbers, any two cells count.
    """
    if has_numbers:
        lines = [line for line in lines if re.search(r"\d", line)]
    later = lines[len(lines) // 2 :]  # titles are in the first half
    counts = {
        separator: sum(_separates(separator, line, has_numbers) for line in later)
        for separator in _SEPARATORS
    }
    for separator, count in counts.items():
        if count and 2 * count >= max(counts.values()):
            is_decimal = separator == "," and has_numbers and _has_decimal_commas(lines)
            return " " if is_decimal else separator
    return " "


def _separates(separator: str, line: str, has_numbers: bool) -> bool:
    if separator not in line:
        return False
    cells = line.split(separator)
    if not has_numbers:
        return len(trimmed(cells)) > 1
    return any(is_numeric(cell.strip(' "')) for cell in cells)


def _has_decimal_commas(lines: Sequence[str]) -> bool:
    """Tell whether spaces separate the cells, and each comma is inside a number."""
    rows = [line.replace('"', "").split() for line in lines]
    later = rows[len(rows) // 2 :]
    if not all(is_number(cell) for row in later for cell in row if "," in cell):
        return False
    if all(len(row) > 1 for row in later):
        return True
    cells = [row[0] for row in rows if len(row) == 1]
    return any(map(_SURELY_DECIMAL.fullmatch, cells)) or all(
        cell.startswith("0,") for cell in cells
    )
