"""Numbers written as text, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc.io._text import Place, ReadError

_DOUBLE = 0xCB  # the byte that precedes one in MessagePack
_MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(
    rf"[-+{_MINUS}]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+{_MINUS}]?\d+)?|(?a:inf(inity)?))",
    re.I,
)
_MISSING = re.compile(r"-?nan|#?n/?a|#nv|<na>|none|null|#[A-Z/0]+[!?]|[-?]", re.I)
_DIGIT_OF_ANOTHER_SCRIPT = re.compile(r"[^\D0-9]")
_COMMA_WITHOUT_DECIMALS = re.compile(r",(?!\d)")  # "8." is a number, but "8," is not
# Numbers that may have a thousands separator, and those that would then need none.
_OF_SCORES = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}"), re.compile(r"[-+]?[1-9]\d?\d?")
_OF_PIXELS = re.compile(r"-?[1-9]\d?[,.]\d{3}"), re.compile(r"\d+")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number. Infinity is one; NaN and ``1_0`` are not."""
    return bool(_NUMBER.fullmatch(cell))


def is_numeric(cell: str) -> bool:
    """Tell whether a cell is a number, or what programs write for a missing one."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell))


def is_fraction(cell: str) -> bool:
    """Tell whether a cell is a number that is not whole, and so hardly an id."""
    return is_number(cell) and not float(_standard(cell)).is_integer()


def parse_numbers(cells: Sequence[str]) -> Array:
    """Convert many cells in one call. A cell that is no number becomes NaN.

    A comma counts as a decimal mark: `DecimalMarks` tells whether that is safe.
    """
    # The extra 0 keeps the line from being blank, which NumPy would warn of.
    line = ";".join([*cells, "0"])
    if not _COMMA_WITHOUT_DECIMALS.search(line):
        with suppress(ValueError):
            row = np.loadtxt([_standard(line)], delimiter=";", comments=None, ndmin=1)
            return row[:-1].reshape(len(cells))
    # Find the cells at fault, for the caller to name their place.
    stripped = map(str.strip, cells)
    return np.array(
        [float(_standard(cell)) if is_number(cell) else np.nan for cell in stripped]
    )


def parse_padded_numbers(cells: Array) -> Array:
    """Convert padded bytes, several times faster than NumPy's parser does.

    JSON's numbers are among ours, and msgspec too rounds them exactly. Raises
    `ValueError` if a cell holds anything else, or fills its size and so may be cut.
    """
    import msgspec

    characters = cells.ravel().view(np.uint8).reshape(-1, cells.itemsize)
    if not characters[:, -1].any():
        spaced = characters | (characters == 0) * np.uint8(ord(" "))
        spaced[:-1, -1] = ord(",")
        with suppress(msgspec.DecodeError):
            numbers = msgspec.json.decode(b"[%s]" % spaced.data, type=list[float])
            return as_doubles(numbers, 0.0)[0].astype(float).reshape(cells.shape)
    raise ValueError("A cell is too long, or is no number in JSON.")


def as_doubles(records: list[Any], blank: Any) -> list[Array]:
    """Return an array for each number of the records, which hold only floats.

    In MessagePack such records all have the layout of `blank`, so NumPy can pick out
    their doubles: several times faster than visiting each number in Python.
    """
    import msgspec

    template, packed = map(msgspec.msgpack.encode, (blank, records))
    size, n_records = len(template), len(records)
    body = memoryview(packed)[len(packed) - size * n_records :]
    shape = max(size - 7, 0), n_records
    at_each_byte = np.ndarray(shape, ">f8", body, strides=(1, size))
    return [at_each_byte[at + 1] for at, byte in enumerate(template) if byte == _DOUBLE]


def _standard(text: str) -> str:
    if not text.isascii():
        text = _DIGIT_OF_ANOTHER_SCRIPT.sub(lambda digit: str(int(digit[0])), text)
    return text.replace(",", ".").replace(_MINUS, "-")


class DecimalMarks:
    """Watches the numbers of one file for a mark that may separate thousands.

    A `doubted` mark is refused beside whole numbers, unless some number shows it to be
    decimal. Scores may have only one mark. Among `pixels`, which tools write with
    both, ``1,300`` needs no whole number beside it, nor ``1.300`` beside commas.
    """

    def __init__(self, doubted: str, *, pixels: bool = False) -> None:
        self._doubted, self._pixels = doubted, pixels
        # For each mark, the first number that shows it to be decimal, or does not.
        self._decimal: dict[str, tuple[str, str]] = {}
        self._grouped: dict[str, tuple[str, str]] = {}
        self._has_whole = False

    def add(self, cells: Sequence[str], place: Place) -> None:
        """Look at some more cells."""
        grouped, whole = _OF_PIXELS if self._pixels else _OF_SCORES
        text = "".join(cells)
        # Among pixels, 1.300 is in doubt beside commas even after a decimal point.
        settled = self._decimal.keys() - ({"."} if self._pixels else set())
        for mark in (m for m in ".," if m not in settled and m in text):
            marked = {c.strip(): c for c in dict.fromkeys(cells) if mark in c}
            for first, pick in (self._grouped, filter), (self._decimal, filterfalse):
                numbers = filter(is_number, pick(grouped.fullmatch, marked))
                if mark not in first and (cell := next(numbers, None)):
                    first[mark] = place(cells.index(marked[cell])), cell[:60]
        if not self._decimal and not self._has_whole:
            self._has_whole = any(whole.fullmatch(cell.strip()) for cell in set(cells))

    def can_skip(self, text: str) -> bool:
        """Tell whether numbers without commas in `text` can change nothing."""
        if "." in self._grouped | self._decimal:
            return "." in self._decimal or "." not in self._doubted
        return self._has_whole and "." not in text

    def check(self) -> None:
        """Refuse mixed marks, and a mark that may separate thousands."""
        fix = "Save all numbers with a decimal point and no thousands separator, and "
        fix += "add a 0 to one with just three decimals."
        firsts = self._decimal | self._grouped
        seen = {mark: ": ".join(first) for mark, first in firsts.items()}
        problem = "has a mark that may be a decimal mark or separate thousands"
        if self._pixels:
            problem = "has a mark that may stand for decimals or for thousands"
            if "." in self._grouped and "," in seen:
                cause = f"since {seen[',']} has a comma"
                raise ReadError(f"{seen['.']} {problem}, {cause}. {fix}")
        elif len(seen) > 1:
            point, comma = ("{} has {!r}".format(*firsts[mark]) for mark in ".,")
            problem = "so the decimal mark is unclear"
            raise ReadError(f"{point} but {comma}, {problem}. {fix}")
        for mark in self._doubted:
            is_beside_whole = self._has_whole or (self._pixels and mark == ",")
            if mark in seen and mark not in self._decimal and is_beside_whole:
                raise ReadError(f"{seen[mark]} {problem}. {fix}")


def check_marks(cells: Sequence[str], place: Place, *, doubts_points: bool) -> None:
    """Check coordinates. A spreadsheet with decimal commas groups digits by points."""
    doubted, text = ".," if doubts_points else ",", "".join(cells)
    if any(mark in text for mark in doubted):
        marks = DecimalMarks(doubted, pixels=True)
        marks.add(cells, place)
        marks.check()
