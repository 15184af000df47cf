"""Tables that are rows of cells: text files and workbooks."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile, filterfalse, islice
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import numbering
from skcmc.io._cells import (
    Row,
    as_float,
    as_numbers,
    decimal_mark,
    find_separator,
    is_number,
    is_numeric,
    is_skipped,
    split_rows,
    trimmed,
)
from skcmc.io._coded import Coded
from skcmc.io._header import Top, Vocabulary
from skcmc.io._table import HEAD_ROWS, Table
from skcmc.io._text import File, ReadError, clean

_HEAD_CELLS, _FEWEST_HEAD_ROWS = 20_000, 12
_BLOCK_SIZE = 2**18  # characters, so that a few odd rows slow down few others
_SWAPPED_MARKS = bytes.maketrans(b".,", b",.")
# A comment, a lone word such as "#end", or a row of empty cells.
_MAY_BE_SKIPPED = re.compile(r'\n(?:#[#\s]|(?:"?#[^\t\n,;|]*+)?[ \t\xa0,;|\x1a"]*+\n)')


class Sheet(Table):
    """The rows of a file, below any titles and a header. `rows` lists them anew."""

    def __init__(
        self,
        file: File,
        rows: Callable[[], Iterator[Row]],
        vocabulary: Vocabulary,
        comments: list[Row] | None = None,
    ) -> None:
        self._file, self._all_rows = file, rows
        self._top, n_cells = [], 0
        for row in islice(rows(), HEAD_ROWS):
            self._top.append(row)
            n_cells += len(row[1])
            if n_cells > _HEAD_CELLS and len(self._top) >= _FEWEST_HEAD_ROWS:
                break
        # A lone word such as "#end" is a comment. Among more cells, "#7" is an id.
        self._top = [row for row in self._top if not self._is_comment(row[1])]
        if not self._top:
            raise ReadError(f"{file} is empty.")
        top = Top(self._top, vocabulary, self.separator == " ")
        names, start = top.find_header()
        self.has_upper_header = top.has_upper_header
        line = self._top[start - 1 if names or start == len(self._top) else start][0]
        above = [row for row in comments or () if row[0] < line and not names]
        if above and (names := top.header_in(above[-1][1][0])):
            line = above[-1][0]
        self._top = self._top[start:]
        self._start = self._top[0][0] if self._top else np.inf
        self._use(names or [""] * top.width, line)

    def _use(self, names: list[str], line: int) -> None:
        self.name, self.header = f"{self._file}, line {line}", list(map(clean, names))
        padding = [""] * len(names)
        self.head = [
            list(map(clean, (cells + padding)[: len(names)])) for _, cells in self._top
        ]
        if not self.head and not self.has_header:
            raise ReadError(f"{self.name}: found no header, and no row with a number.")
        columns = zip(names, *self.head, strict=True)
        self.columns = [at for at, cells in enumerate(columns) if any(cells)] or [0]

    def take_first_row_as_header(self) -> None:
        """Make a header of ids that looked like numbers."""
        if len(self._top) > 1:
            (line, names), *self._top = self._top
            self._start = self._top[0][0]
            self._use(trimmed(names), line)

    @staticmethod
    def _is_comment(cells: list[str]) -> bool:
        is_marked = cells[0].startswith("#") and not is_numeric(cells[0])
        return is_marked and not any(cells[1:])

    def _rows_from(self, row: int) -> Iterator[Row]:
        below = dropwhile(lambda each: each[0] < self._start, self._all_rows())
        rows = (each for each in below if not self._is_comment(each[1]))
        return islice(rows, row, None)

    def place(self, row: int, column: int | None = None) -> str:
        """Name a row or a cell. Only errors ask, so the line is searched for."""
        line, _ = next(self._rows_from(row))
        cell = "" if column is None else f", column {column + 1}"
        return f"{self._file}, line {line}{cell}"

    def read(
        self, texts: list[int], numbers: list[int], *, are_pixels: bool = False
    ) -> tuple[list[Coded], Array]:
        """Return some columns as text, and others as numbers, with NaN if missing."""
        columns: list[list[str]] = [[] for _ in texts]
        written: list[str] = []
        n_rows, width = 0, len(self.header)
        for line, cells in self._rows_from(0):
            if len(cells) < width or any(cells[width:]):
                raise self._wrong_width(line, cells)
            for column, cells_so_far in zip(texts, columns, strict=True):
                cells_so_far.append(cells[column])
            written += map(cells.__getitem__, numbers)
            n_rows += 1
        values = as_numbers(
            written,
            lambda at: self.place(at // len(numbers), numbers[at % len(numbers)]),
            # A spreadsheet that separates cells by ";" groups digits by points.
            points_may_group=self.separator == ";",
            are_pixels=are_pixels,
        )
        coded = [
            Coded.of(cells, partial(self.place, column=column)).map(clean)
            for column, cells in zip(texts, columns, strict=True)
        ]
        return coded, values.reshape(n_rows, len(numbers))

    def _wrong_width(self, line: int, cells: list[str]) -> ReadError:
        width, n_cells = len(self.header), len(trimmed(cells))
        if n_cells < width and self.separator == " " and self.has_header:
            cause = "The line may be cut short. In the header, put quotes around a "
            cause += "name of two words. Begin a title or a comment with '# '."
        elif n_cells < width:
            cause = "The line may be cut short. Begin a title or a comment with '# '."
        elif self.separator == ",":
            cause = "If commas are also decimal marks, separate the cells with ';'. "
            cause += "Begin a title with '# '."
        else:
            cause = "Put quotes around a cell that holds the separator."
        problem = f"expected {width} cells, found {n_cells}. {cause}"
        return ReadError(f"{self._file}, line {line}: {problem}")


class TextSheet(Sheet):
    """A text file. NumPy parses a long one if its lines are regular."""

    def __init__(self, file: File, vocabulary: Vocabulary) -> None:
        lines, comments, size = [], [], 0
        with suppress(UnicodeError):  # reading the rows reports it
            for number, line in enumerate(file.lines(), 1):
                if line.startswith("#"):
                    comments.append((number, [line]))
                if not is_skipped(line):
                    lines.append(line)
                    size += len(line)
                if len(lines) == HEAD_ROWS or (size > 10**5 and len(lines) > 5):
                    break
        has_numbers = vocabulary.is_value is is_numeric
        self.separator = find_separator(lines, has_numbers=has_numbers)
        self._is_long = len(lines) == HEAD_ROWS or size > 10**5
        self._block_starts: list[tuple[int, int]] = []  # a row, and its line

        def rows() -> Iterator[Row]:
            return split_rows(file.lines(), self.separator, file)

        super().__init__(file, rows, vocabulary, comments)

    def read(
        self, texts: list[int], numbers: list[int], *, are_pixels: bool = False
    ) -> tuple[list[Coded], Array]:
        """Return some columns as text, and others as numbers, with NaN if missing."""
        mark = decimal_mark(row[column] for row in self.head for column in numbers)
        is_clear = (
            mark != "," if self.separator == "," else mark or self.separator != ";"
        )
        if self._is_long and is_clear:
            with suppress(ValueError):  # row by row, the fault is found or read past
                return self._read_regular(texts, numbers, mark == ",")
        return super().read(texts, numbers, are_pixels=are_pixels)

    def _rows_from(self, row: int) -> Iterator[Row]:
        starts = [start for start in self._block_starts if start[0] <= row]
        if not starts:
            return super()._rows_from(row)
        first_row, line = starts[-1]
        lines = islice(self._file.lines(), line - 1, None)
        rows = split_rows(lines, self.separator, self._file, first_line=line)
        return islice(rows, row - first_row, None)

    def _read_regular(
        self, texts: list[int], numbers: list[int], has_commas: bool
    ) -> tuple[list[Coded], Array]:
        """Parse all rows as numbers, with a code for each text. Raises `ValueError`."""
        codes = {column: numbering() for column in texts}
        unread = set(range(len(self._top[0][1]))).difference(numbers)
        converters: dict[int, Any] = dict.fromkeys(unread, _length_of_one_line)
        converters |= {column: codes[column].__getitem__ for column in texts}
        tables, starts, n_rows = [], [], 0
        for line, block in self._blocks():
            # After the swap, a point among decimal commas fails, as it should.
            text = _swap_marks(block) if has_commas else block
            try:
                table = self._parse(text, converters)
            except ValueError:
                with_gaps = converters | dict.fromkeys(numbers, _number_or_gap)
                table = self._parse(text, with_gaps)
            tables.append(table)
            starts.append((n_rows, line))
            n_rows += len(table)
        coded = []
        for column, values in codes.items():
            cells = _as_cells(list(values), has_commas)
            own = np.concatenate([table[:, column].astype(np.intp) for table in tables])
            raw = Coded(cells, own, partial(self.place, column=column))
            coded.append(raw if cells == list(values) else raw.map(str))
        self._block_starts = starts
        return coded, np.concatenate([table.take(numbers, axis=1) for table in tables])

    def _blocks(self) -> Iterator[tuple[int, str]]:
        """Yield the number of a line, and some rows from there on."""
        stream, line = self._file.lines(), int(self._start)
        for _ in range(line - 1):
            stream.readline()
        while text := stream.read(_BLOCK_SIZE) + stream.readline():
            rows = text.removesuffix("\n") + "\n"
            if _MAY_BE_SKIPPED.search(f"\n{rows}"):
                rows = "".join(filterfalse(is_skipped, io.StringIO(rows)))
                if _MAY_BE_SKIPPED.search(f"\n{rows}"):
                    raise ValueError("Only its cells tell whether a line is a row.")
            if rows:
                yield line, rows
            line += text.count("\n")

    def _parse(self, text: str, converters: dict[Any, Any]) -> Array:
        table = np.loadtxt(
            io.StringIO(text),
            delimiter=None if self.separator == " " else self.separator,
            comments=None,
            quotechar='"',
            converters=converters,
            ndmin=2,
            encoding=None,
        )
        if table.shape[1] < len(self.header) or table[:, len(self.header) :].any():
            raise ValueError("The rows are not as wide as the header.")
        return table


def _swap_marks(text: str) -> str:
    return text.encode().translate(_SWAPPED_MARKS).decode()


def _as_cells(values: list[str], has_commas: bool) -> list[str]:
    """Spell the texts that NumPy found as they are when read row by row."""
    if re.search('["\n]', "".join(values)):
        raise ValueError("NumPy reads some quotes in another way.")
    return list(map(clean, map(_swap_marks, values) if has_commas else values))


def _number_or_gap(cell: str) -> float:
    cell = cell.strip(" \t\xa0")
    if is_number(cell) and "," not in cell:
        return as_float(cell)
    if not cell or (is_numeric(cell) and not is_number(cell)):
        return np.nan
    raise ValueError("The cell is no number, or has the other decimal mark.")


def _length_of_one_line(cell: str) -> int:
    if "\n" in cell:
        raise ValueError("Quotes may have merged some rows.")
    return len(cell)
