"""A column of ids or classes, kept as codes, so that each value is handled once."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import distinct, numbering
from skcmc.io._text import Place, ReadError, quote


class Coded(NamedTuple):
    """Row i holds ``values[codes[i]]``, and stands at ``place(i)`` in its file."""

    values: list[Any]
    codes: Array
    place: Place

    @classmethod
    def of(cls, column: Iterable[Any], place: Place = str) -> Self:
        """Number the values as they first appear."""
        numbers = numbering()
        codes = np.fromiter(map(numbers.__getitem__, column), np.intp)
        return cls(list(numbers), codes, place)

    @classmethod
    def of_integers(cls, column: Array, place: Place = str) -> Self:
        """Number whole numbers in ascending order."""
        values, codes = distinct(column)
        return cls(values.tolist(), codes, place)

    def map(self, function: Callable[[Any], Any]) -> Self:
        """Replace each value, and merge those that become equal."""
        values, codes, _ = self.of(map(function, self.values))
        is_merged = len(values) < len(self.values)
        return type(self)(
            values, codes[self.codes] if is_merged else self.codes, self.place
        )

    def expand(self, function: Callable[[Any], Any], dtype: Any = np.intp) -> Array:
        """Compute a number for each distinct value, and return that of each row."""
        return np.array(list(map(function, self.values)), dtype)[self.codes]

    def take(self, rows: Array) -> Self:
        """Select rows by their indices. Each keeps its place."""
        used, codes = distinct(self.codes[rows])
        values = [self.values[code] for code in used.tolist()]
        return type(self)(values, codes, lambda row: self.place(int(rows[row])))

    def at(self, row: int) -> Any:
        """Return one row's value."""
        return self.values[self.codes[row]]

    def place_of(self, value: Any) -> str:
        """Name the first row that has this value."""
        return self.place(int((self.codes == self.values.index(value)).argmax()))

    def require(self, is_valid: Callable[[Any], Any], problem: str) -> None:
        """Refuse the first value that is not valid. `problem` follows that value."""
        for value in self.values:
            if not is_valid(value):
                raise ReadError(f"{self.place_of(value)}: {quote(value)} " + problem)
