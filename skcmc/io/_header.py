"""Telling the titles and the header of a sheet from its first row of data."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from skcmc.io._cells import Row, is_fraction, is_number, is_numeric, trimmed

_BEGINS_AS_NUMBER = re.compile(r"[-+]?\d*[.,]\d")  # a score with a slip, as in "0.5x"
_WHOLE_WITH_SLIP = re.compile(r"[-+]?\d+[^\d\s]\d*")  # as in "91x"
_PROSE = re.compile(
    r"\b(of|for|the|and|from|with|by|(similarity|match) scores)\b|: |:$"
)


class Vocabulary(NamedTuple):
    """What a kind of table calls its columns, and what each of its rows must hold.

    A word is no name above cells that `are_alike`, as "target" is to "nontarget".
    """

    is_name: Callable[[str], bool]
    is_value: Callable[[str], bool] = is_numeric
    are_alike: Callable[[str, str], bool] = str.__eq__


def are_counts(names: list[str]) -> bool:
    """Tell the names 0, 1, 2 and so on, which pandas gives columns that have none."""
    return names == list(map(str, range(len(names))))


def overlap(one: list[str], other: list[str]) -> bool:
    """Tell whether most values of the shorter list are in the other."""
    first, second = set(one) - {""}, set(other) - {""}
    return 2 * len(first & second) > min(len(first), len(second))


class Top:
    """The first rows of a sheet, of which most have `width` cells.

    Between spaces, a title may happen to have as many words as a row has cells.
    """

    def __init__(
        self, rows: list[Row], vocabulary: Vocabulary, has_spaces: bool
    ) -> None:
        self._rows = [cells for _, cells in rows]
        self._is_name, self._is_value, self._are_alike = vocabulary
        self._has_spaces = has_spaces
        self.has_upper_header = False
        filled = list(map(trimmed, self._rows))
        valued = [cells for cells in filled if any(map(self._is_value, cells))]
        widths = Counter(map(len, valued or filled))
        self.width = max(widths, key=lambda width: (widths[width], width))
        usual = [cells for cells in valued if len(cells) == self.width][-9:]
        self._values = [
            column
            for column, cells in enumerate(zip(*usual, strict=True))
            if 2 * sum(map(self._is_value, cells)) > len(cells)
        ]
        last = (usual or filled)[-1]
        self._corner = next((column for column, cell in enumerate(last) if cell), 0)

    def find_header(self) -> tuple[list[str], int]:
        """Return the names, if any, and the index of the first row of data."""
        indices = range(len(self._rows))
        start = next(filter(self._has_values, indices), len(self._rows))
        while start and self._is_damaged(start - 1):
            start -= 1
        headers = {at: names for at in range(start) if (names := self._as_header(at))}
        if headers:
            # Where no row has a value, the lower ones are damaged data.
            order = reversed(headers) if start < len(self._rows) else headers
            at = max(order, key=lambda at: self._rank(headers[at]))
            upper = headers.get(at - 1, [])
            self.has_upper_header = len(upper) == self.width and all(upper[1:])
            is_sure = self.has_upper_header and not self._has_spaces
            if is_sure and self._n_names(upper) > self._n_names(headers[at]):
                at -= 1  # the lower row may be damaged data
            return headers[at], at + 1
        if start < len(self._rows) - 1 and self._is_header_of_numbers(start):
            return trimmed(self._rows[start]), start + 1
        return [], start

    def header_in(self, comment: str) -> list[str]:
        """Return the names in a comment, where ``numpy.savetxt`` writes its header."""
        text = comment.lstrip("# ").strip()
        cells = re.split(r"\s*[,;|\t]\s*", text)
        if len(cells) > 1 and overlap(cells[1:], self._column(0, 0)):
            return cells if len(cells) == self.width else []  # the ids of a matrix
        if len(cells) == 1 and self._is_prose(cells := text.split()):
            return []
        return cells if len(cells) == self.width and self._n_names(cells) else []

    def _column(self, column: int, start: int) -> list[str]:
        return [cells[column] for cells in self._rows[start:] if column < len(cells)]

    def _n_names(self, cells: list[str]) -> int:
        return sum(map(self._is_name, cells[:50]))

    def _rank(self, names: list[str]) -> tuple[bool, int]:
        """Prefer a row that has several usual names. Otherwise the order decides."""
        fits = len(names) <= self.width or not self._has_spaces
        return fits, max(self._n_names(names), 1)

    def _has_values(self, at: int) -> bool:
        """Tell a row with a fraction, or with values where the others have theirs."""
        cells = trimmed(self._rows[at])
        found = [cells[column] for column in self._values if column < len(cells)]
        if any(map(_BEGINS_AS_NUMBER.match, found)) or is_fraction(cells[-1]):
            return any(map(is_number, cells)) or not self._n_names(cells)
        if self._values == [len(cells) - 1] and _WHOLE_WITH_SLIP.fullmatch(found[0]):
            return not self._n_names(cells)
        is_too_long = self._has_spaces and len(cells) > self.width
        is_whole = len(cells) >= self.width and not is_too_long
        return is_whole and bool(found) and all(map(self._is_value, found))

    def _is_damaged(self, at: int) -> bool:
        """Tell a row without its value from a title: its cells recur below it."""
        cells = trimmed(self._rows[at])[:50]
        if self._n_names(cells) > 1:
            return False
        if self._has_spaces and len(cells) == self.width - 1 > 1:
            cells.insert(-1, "")  # an empty cell before the last leaves no trace
        new = [
            cell
            for column, cell in enumerate(cells)
            if not cell or cell not in self._column(column, at + 1)
        ]
        if len(cells) == self.width and not self._n_names(new):
            faults = [c for c in self._values if not self._is_value(cells[c])]
            if faults and faults == self._values[-1:]:  # only its last value is lost
                return len(new) < len(cells)
        return 2 * len(new) < len(cells)

    def _is_prose(self, words: list[str]) -> bool:
        if _PROSE.search(" ".join(words)):
            return True
        is_sentence = " ".join(words).capitalize() == " ".join(words)
        is_sentence &= len(words) > 1 and all(map(str.isalpha, words))
        return is_sentence and self._n_names(words) < len(words)

    def _as_header(self, at: int) -> list[str]:
        """Return a row's names if it can head the rows below, and none for a title."""
        cells, below = self._rows[at], self._column(0, at + 1)
        names, n_known = trimmed(cells), self._n_names(cells)
        if len(names) == self.width - 1 and names[0]:
            # R leaves out the cell above its row numbers, or the ids of a matrix.
            are_numbered = len(set(below)) == len(below) and "".join(below).isdigit()
            if self._has_spaces:
                are_numbered &= n_known > 1
            else:  # a decimal comma also adds a cell
                may_be_split = "".join(self._rows[-1][-2:]).lstrip("-").isdigit()
                are_numbered &= len(names) > 1 and not may_be_split
            if are_numbered or overlap(names, below):
                return ["", *names]
            if len(names) > 1 and n_known and not self._has_spaces:
                return names  # too short, which reading then reports
        if self._has_spaces:
            # Names of two words make a header too long, which reading then reports.
            is_long = len(names) > self.width and 2 * n_known > len(names)
            fits = is_long or len(names) == self.width
            return names if fits and not self._is_prose(names) else []
        if n_known > 1 or not names[min(self._corner, len(names) - 1)]:
            return names
        if len(names) > self.width:  # its last columns may be unused
            has_room = all(len(row) >= len(names) for row in self._rows[at + 1 :])
            return names if has_room or n_known else []
        is_named = 2 * sum(map(bool, names)) > self.width - self._corner
        return cells[: self.width] if is_named and len(cells) >= self.width else []

    def _is_header_of_numbers(self, at: int) -> bool:
        """Tell names such as ``,1,2``, ``probe,7,8`` or ``0,1,2`` from a row."""
        cells, below = trimmed(self._rows[at]), self._rows[at + 1 :]
        if any(map(_BEGINS_AS_NUMBER.match, cells)) or len(cells) < self.width:
            return not cells[0] and not any(map(is_fraction, cells))
        if not cells[self._corner] and all(self._column(self._corner, at + 1)):
            return True
        if are_counts(cells) and self.width > 2:
            return not all(cell.isdigit() for row in below for cell in trimmed(row))
        return any(
            self._is_name(cell)
            and not any(self._are_alike(cell, c) for c in self._column(column, at + 1))
            for column, cell in enumerate(cells[:50])
            if len(cell) > 1 and not is_numeric(cell)
        )
