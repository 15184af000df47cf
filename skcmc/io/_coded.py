"""A column of ids or classes, kept as codes, so that each value is handled once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from random import Random
from typing import Any, NamedTuple, Self

import numpy as np

from skcmc._utils._arrays import Array, begins_run, runs
from skcmc._utils._labels import distinct
from skcmc.io._text import Place, ReadError

# Cells wait while they fit the cache, and longer in a column of many values.
_WAITING_BYTES, _WAITING_BYTES_PER_VALUE = 2**19, 64


class Coded(NamedTuple):
    """Row i holds ``values[codes[i]]``, and stands at ``place(i)`` in its file."""

    values: list[Any]
    codes: Array
    place: Place

    @classmethod
    def of(cls, column: Sequence[Any], place: Place) -> Self:
        """Code whole numbers in sorted order, and anything else as it first appears."""
        with suppress(TypeError, OverflowError):  # whole numbers have a faster way
            return cls.of_integers(np.frombuffer(array("q", column), np.int64), place)
        index = {value: code for code, value in enumerate(dict.fromkeys(column))}
        codes = np.fromiter(map(index.__getitem__, column), np.intp, len(column))
        return cls(list(index), codes, place)

    @classmethod
    def of_integers(cls, column: Array, place: Place) -> Self:
        """Code an array of whole numbers."""
        values, codes = distinct(column)
        return cls(values.tolist(), codes, place)

    @classmethod
    def concatenate(cls, parts: Sequence[Self], place: Place) -> Self:
        """Join columns end to end."""
        values: list[Any] = []
        codes = []
        for part in parts:
            codes.append(part.codes + len(values))
            values += part.values
        return cls(values, np.concatenate(codes), place).merged()

    def map(self, function: Callable[[Any], Any]) -> Self:
        """Replace each value. They need not stay distinct."""
        return self._replace(values=[function(value) for value in self.values])

    def merged(self) -> Self:
        """Give equal values one code."""
        values, codes, _ = self.of(self.values, self.place)
        return self._replace(values=values, codes=codes[self.codes])

    def take(self, rows: Array) -> Self:
        """Select rows by their indices. Each keeps its place."""
        return self._replace(
            codes=self.codes[rows], place=lambda row: self.place(int(rows[row]))
        )

    def at(self, row: int) -> Any:
        """Return one row's value."""
        return self.values[self.codes[row]]

    def expand(self, numbers: Sequence[int]) -> Array:
        """Turn a number for each distinct value into one for each row."""
        return np.array(numbers, dtype=np.intp)[self.codes]

    def place_of(self, value: Any) -> str:
        """Name the first row that has this value."""
        return self.place(int((self.codes == self.values.index(value)).argmax()))

    def error(self, value: Any, problem: str) -> ReadError:
        """Make the error about a value. Options that `problem` carries are kept."""
        return ReadError(f"{self.place_of(value)}: " + problem)


class Coder:
    """Codes a column of text block by block, and holds each distinct value once."""

    def __init__(self) -> None:
        self._index: dict[str, int] = defaultdict(count().__next__)
        self._codes = bytearray()  # grows in place, where arrays would be copied
        self._waiting: list[Array] = []
        self._room = 0

    def add(self, cells: list[str] | Array) -> None:
        """Code the next cells: a list, or an array of strings that suits `factorize`.

        Arrays wait for each other, so that a value which many hold is looked up once.
        """
        if isinstance(cells, list):
            self._code_waiting()
            self._codes += self._look_up(cells).data
        else:
            self._waiting.append(cells)
            self._room -= cells.nbytes
            if self._room < 0:
                self._code_waiting()

    def coded(self, place: Place) -> Coded:
        """Return the whole column."""
        self._code_waiting()
        codes = np.frombuffer(self._codes, np.uint32).astype(np.intp)
        return Coded(list(self._index), codes, place)

    def _code_waiting(self) -> None:
        if self._waiting:
            cells, self._waiting = np.concatenate(self._waiting), []
            first_rows, codes = factorize(cells)
            values = cells[first_rows].astype(str).tolist()
            self._codes += self._look_up(values).take(codes).data
        self._room = max(_WAITING_BYTES, _WAITING_BYTES_PER_VALUE * len(self._index))

    def _look_up(self, cells: list[str]) -> Array:
        return np.fromiter(map(self._index.__getitem__, cells), np.uint32, len(cells))


def factorize(keys: Array) -> tuple[Array, Array]:
    """Number keys as they first appear. Return the first row of each, and all codes.

    The keys are 64-bit integers, or strings padded to a multiple of 8 bytes. Hashing
    them is several times faster than the sort in `numpy.unique`.
    """
    words = keys.view(np.uint64).reshape(len(keys), -1)
    if np.count_nonzero(begins_run(*words.T)) < len(keys) // 8:  # as in sorted files
        starts, sizes = runs(*words.T)
        first_runs, codes = factorize(keys[starts])
        return starts[first_runs], codes.repeat(sizes)
    firsts = _first_equal_rows(words)
    first_rows = np.flatnonzero(firsts == np.arange(len(keys)))
    code_of_row = np.empty(len(keys), dtype=np.intp)
    code_of_row[first_rows] = np.arange(len(first_rows))
    return first_rows, code_of_row[firsts]


def _first_equal_rows(words: Array) -> Array:
    """Return, for each row of a matrix, the first row that equals it."""
    n_rows, n_bits = len(words), len(words).bit_length()
    factor = np.uint64(Random(n_rows).getrandbits(64) | 1)
    slots = words[:, 0] * factor
    for column in words.T[1:]:
        slots ^= (slots >> np.uint64(32)) ^ column
        slots *= factor
    slots >>= np.uint64(64 - n_bits)
    owners = np.full(2**n_bits, n_rows)
    np.minimum.at(owners, slots.view(np.int64), np.arange(n_rows))
    firsts = owners[slots.view(np.int64)]
    # Rows whose slot went to another key try again, with another factor.
    differs = np.zeros(n_rows, dtype=bool)
    for column in words.T:
        differs |= column != column[firsts]
    if (rest := np.flatnonzero(differs)).size:
        firsts[rest] = rest[_first_equal_rows(words[rest])]
    return firsts
