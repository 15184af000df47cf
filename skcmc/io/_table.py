"""What every table offers, be it text, a workbook, Parquet or a data frame."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._cells import as_numbers
from skcmc.io._coded import Coded
from skcmc.io._text import ReadError, clean, listing, quote

Roles: TypeAlias = Mapping[str, str | int]  # the ``columns`` option
HEAD_ROWS = 200


def plain(name: str) -> str:
    """Drop a name's letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", clean(name).casefold())


def as_text(value: Any) -> str:
    """Spell a typed cell. Whole numbers are floats in a workbook, or beside a NaN."""
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    is_missing = value is None or type(value).__name__ == "NAType"
    return "" if is_missing else clean(str(value))


def check_roles(
    columns: object, known: Collection[str], exclusive: Sequence[tuple[str, str]]
) -> Roles:
    """Check the ``columns`` option as far as that needs no file."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise TypeError(
            "columns must map roles to header names or positions, such as "
            f"{{'score': 'cosine'}}; got {type(columns).__name__}."
        )
    for role, name in columns.items():
        if role not in known:
            problem = f" has the unknown role {quote(role)}. The role comes first, "
            problem += f"and is one of {listing(known, 20)}."
            raise ValueError(option("columns") + problem)
        is_valid = isinstance(name, str | Integral) and not isinstance(name, bool)
        if not is_valid or re.fullmatch(r"-\d+", str(name)):
            problem = f" needs a header name or a position from 0 for {role!r}"
            raise ValueError(option("columns") + f"{problem}; got {quote(name)}.")
    for one, other in exclusive:
        if one in columns and other in columns:
            problem = f" has both {one!r} and {other!r}. Give one."
            raise ValueError(option("columns") + problem)
    return {role: n if isinstance(n, str) else int(n) for role, n in columns.items()}


class Table(ABC):
    """Named columns, with a sample of their cells to tell their roles by.

    Attributes
    ----------
    name
        The file, with the line of the header or the first row.
    header
        The name at each position, which is "" in a table without a header.
    head
        The first rows, each as long as the header.
    columns
        The positions that are in use. A spreadsheet may leave others empty.
    separator
        That of a text file.
    has_upper_header
        Whether another full row of names stands above the header.
    """

    name: str
    header: list[str]
    head: list[list[str]]
    columns: list[int]
    separator = ""
    has_upper_header = False

    @abstractmethod
    def read(
        self, texts: list[int], numbers: list[int], *, are_pixels: bool = False
    ) -> tuple[list[Coded], Array]:
        """Return some columns as text, and others as numbers, with NaN if missing."""

    @abstractmethod
    def place(self, row: int, column: int | None = None) -> str:
        """Name a row or a cell."""

    def take_first_row_as_header(self) -> None:  # noqa: B027
        """Make a header of ids that looked like numbers. Typed tables have theirs."""

    @property
    def has_header(self) -> bool:
        """Whether any column has a name."""
        return any(self.header)

    def cells(self, column: int) -> list[str]:
        """Return the first cells of a column."""
        return [row[column] for row in self.head]

    def describe(self, column: int) -> str:
        """Name a column in a message."""
        name = self.header[column]
        return quote(name) if name else f"column {column + 1}"

    def error(self, problem: str) -> ReadError:
        """Make an error about the layout, and show what was found."""
        if not self.has_header:
            found = f" It has no header, and begins with {listing(self.head[0])}."
        else:
            found = f" The header is {listing(self.header, 12)}."
            found += " Begin a title with '# '." * (self.separator == " ")
        return ReadError(f"{self.name}: " + problem + found)

    def naming(self, given: Roles, **more: int) -> str:
        """Spell the option that gives these columns these roles, beside the `given`."""
        roles = {r: n for r, n in given.items() if self.find(n) not in more.values()}
        for role, column in more.items():
            name = self.header[column]
            roles[role] = name if name and self.header.count(name) == 1 else column
        return option("columns", roles)

    def find(self, name: str | int) -> int | None:
        """Return the column of a name, in any letter case, or of a position."""
        found = [c for c in self.columns if self.header[c] == name]
        if not found and isinstance(name, str) and plain(name):
            found = [c for c in self.columns if plain(self.header[c]) == plain(name)]
        if len(found) > 1:
            raise self.error(
                f"{len(found)} columns have the name {quote(name)}. In "
                + option("columns")
                + f", give a position from 0: {listing(found)}."
            )
        found = found or [c for c in self.columns if str(c) == str(name)]
        return found[0] if found else None

    def locate(self, given: Roles) -> dict[str, int]:
        """Return the column of each role that the caller named."""
        located: dict[str, int] = {}
        for role, name in given.items():
            if (column := self.find(name)) is None:
                raise self.lacks(role, name)
            for other in (r for r in located if located[r] == column):
                problem = f" gives one column two roles, {other!r} and {role!r}."
                raise self.error(option("columns") + problem)
            located[role] = column
        return located

    def lacks(self, role: str, name: str | int) -> ReadError:
        """Make the error about a name or a position that the table does not have."""
        return self.error(
            option("columns", {role: name}) + " fits no column. Give a header name, or "
            f"a position from {self.columns[0]} to {self.columns[-1]}."
        )

    def only(self, columns: list[int], role: str, given: Roles) -> int:
        """Return the one column that may have a role, or ask the caller for it."""
        if len(columns) == 1:
            return columns[0]
        shown = ", ".join(map(self.describe, columns[:8]))
        fix = self.naming(given, **{role: columns[0]})
        problem = f"each of {shown} may be the {role!r} column. Choose one, as in "
        raise self.error(problem + fix + ".")


class Frame(Table):
    """A data frame of pandas, polars or Arrow."""

    def __init__(self, frame: Any, name: str, header: list[str] | None = None) -> None:
        import narwhals

        try:
            self._frame = narwhals.from_native(frame, eager_only=True)
        except (TypeError, ValueError) as error:
            raise ReadError(
                f"{name} must be the path of a table, or a data frame whose columns "
                f"have distinct names; got {type(frame).__name__} ({error})."
            ) from None
        self.name = name
        self.header = header or [str(column).strip() for column in self._frame.columns]
        self.columns = list(range(len(self.header)))
        if not self.columns:
            raise ReadError(f"{name} has no columns.")
        rows = self._frame.head(HEAD_ROWS).rows()
        self.head = [list(map(as_text, row)) for row in rows]

    def place(self, row: int, column: int | None = None) -> str:
        """Name a row by its position, whatever its index."""
        cell = "" if column is None else f", {self.describe(column)}"
        return f"{self.name}, row {row}{cell}"

    def read(
        self, texts: list[int], numbers: list[int], *, are_pixels: bool = False
    ) -> tuple[list[Coded], Array]:
        """Return some columns as text, and others as numbers, with NaN if missing."""
        n_rows, written = len(self._frame), []
        values = np.empty((n_rows, len(numbers)))
        for index, column in enumerate(numbers):
            if (series := self._frame[:, column]).dtype.is_numeric():
                values[:, index] = series.to_numpy()
            else:
                written.append(index)
        # Columns of text are converted together, since they share a decimal mark.
        series = (self._frame[:, numbers[index]].to_list() for index in written)
        converted = as_numbers(
            [as_text(value) for column in series for value in column],
            lambda at: self.place(at % n_rows, numbers[written[at // n_rows]]),
            are_pixels=are_pixels,
        )
        values[:, written] = converted.reshape(len(written), n_rows).T
        return list(map(self._text, texts)), values

    def _text(self, column: int) -> Coded:
        try:
            values = self._frame[:, column].to_list()
            return Coded.of(values, lambda row: self.place(row, column)).map(as_text)
        except TypeError:  # they cannot be hashed
            problem = f"{self.describe(column)} holds lists. Give each value a cell."
            raise self.error(problem) from None
