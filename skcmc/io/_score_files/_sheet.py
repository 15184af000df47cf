"""A score file as cells: a sample to tell its layout by, and then whole columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from skcmc._utils._arrays import Array
from skcmc.io._cells import (
    COMMENT_MARKS,
    FILLER,
    LINE_BREAK,
    find_separator,
    join_quoted_lines,
    split_line,
    split_plain_table,
    split_table,
    trimmed,
)
from skcmc.io._coded import Coded, Coder
from skcmc.io._numbers import (
    DecimalMarks,
    is_fraction,
    is_numeric,
    parse_numbers,
    parse_padded_numbers,
)
from skcmc.io._score_files._ids import cleaned
from skcmc.io._score_files._names import as_flag
from skcmc.io._text import Place, ReadError, line_error, quote, read_text

_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_HEAD_LINES = 200, 200_000, 12
_BLOCK_CHARACTERS, _FEWEST_BLOCK_LINES = 2**17, 16
_LONGEST_PADDED_ID, _MOST_PADDING = 256, 8  # characters, and times the text
# A large file repays the import that `parse_padded_numbers` needs.
_PADDED_SCORE, _LARGE_FILE = "S32", 2**21  # characters
_BETWEEN_WORDS = re.compile(r"[\s,;|]+")
# Beside these separators, only the other mark may separate thousands.
_DOUBTED_MARKS = {",": ",", " ": ",", ";": "."}

_Block: TypeAlias = tuple[Sequence[list[str] | Array], Array]  # its ids, and its scores


class Row(NamedTuple):
    """A line's number, and its cells without the empty ones at its end."""

    line: int
    cells: list[str]


def cells_of(rows: Sequence[Row], column: int) -> list[str]:
    """Return one column of these rows."""
    return [cells[column] if column < len(cells) else "" for _, cells in rows]


def holds_fractions(cells: Sequence[str]) -> bool:
    """Tell whether these are numbers and not all whole, as scores are and ids not."""
    return all(map(is_numeric, filter(None, cells))) and any(map(is_fraction, cells))


def lists_probes(ids: list[str], rows: Sequence[Row], column: int = 0) -> bool:
    """Tell whether most of a column's values are among the ids, or the reverse."""
    one, other = set(ids), set(cells_of(rows, column))
    return 2 * len(one & other) > min(len(one), len(other))


class Sheet:
    """A file's text, with its first rows split into cells.

    `head` holds those rows, `comments` the comment lines above them, and `width`
    their usual number of cells. Rows leave out the `empty_columns` that a spreadsheet
    has beside or inside its table. A key `holds` flags, and a file of mates only ids.
    """

    def __init__(
        self, path: Path, holds: Literal["scores", "flags", "ids"] = "scores"
    ) -> None:
        self.path, self._holds, self._text = path, holds, read_text(path)
        self.size = len(self._text)
        joined = self._join_quoted_lines()
        self.empty_columns: set[int] = set()
        self._model: list[str] = []  # a usual row, to tell comments from
        lines, has_scores = dict(self._first_lines()), holds == "scores"
        if not lines:
            raise ReadError(f"{path} is empty.")
        self.separator = find_separator(list(lines.values()), has_numbers=has_scores)
        rows = self._rows(lines)
        used = {index for row in rows for index, cell in enumerate(row.cells) if cell}
        self.empty_columns = set(range(max(len(row.cells) for row in rows))) - used
        rows = self._rows(lines) if self.empty_columns else rows
        filled = [c for _, c in rows if not has_scores or any(map(is_numeric, c))]
        if not filled:
            raise self.error(
                rows[-1].line,
                f"found {quote(lines[rows[-1].line])}, and no score up to here. "
                "Check that this is a score file, and that it is not cut short.",
            )
        widths = Counter(map(len, filled))
        self.width = max(widths, key=lambda width: (widths[width], width))
        self._model = [cells for cells in filled if len(cells) == self.width][-1]
        self.head = [row for row in rows if self.is_row(lines[row.line])]
        self.full_rows = [row for row in self.head if len(row.cells) == self.width]
        self.comments = self._comments()
        if any("#" in line for line in lines.values()):
            self._check_comments()
        self._check_joined(joined)

    @cached_property
    def later_rows(self) -> list[Row]:
        """Some unnumbered rows below the head, since a file may come sorted."""
        text, rows = self._text, []
        below = range(self._offset(self.head[-1].line + 1), len(text))
        # At random, since even steps may keep in time with a table's rows.
        offsets = Random(0).sample(below, min(len(self.head), len(below)))
        for start in sorted({text.rfind("\n", 0, offset) + 1 for offset in offsets}):
            line = text[start : self._line_end(start)]
            with suppress(ReadError):  # reading the columns names the line
                rows += self._rows({0: line}) if self.is_row(line) else []
        return rows

    def last_words(self) -> list[str]:
        """Return the words of the last row."""
        lines = reversed(self._text[-_HEAD_CHARACTERS:].split("\n"))
        last = next(filter(self.is_row, lines), "")
        return _BETWEEN_WORDS.split(last.replace('"', ""))

    def has_room_for(self, cells: list[str], row: Row) -> bool:
        """Tell whether a row is shorter than these cells only by empty ones."""
        if len(cells) <= len(row.cells):
            return False
        start = self._offset(row.line)
        line = self._text[start : self._line_end(start)]
        return len(self.split(row.line, line)) >= len(cells)

    def blocks(self, start: int, size: int) -> Iterator[tuple[range, str]]:
        """Yield the line numbers and the text of each block.

        A block has about `size` characters, so that few strings exist at a time.
        """
        offset = self._offset(start)
        while offset < len(self._text):
            block = self._text[offset : self._line_end(offset + size)]
            # NumPy counts several times faster than str does.
            characters = np.frombuffer(block.encode(errors="replace"), np.uint8)
            stop = start + int(np.count_nonzero(characters == ord("\n"))) + 1
            yield range(start, stop), block
            start, offset = stop, offset + len(block) + 1

    def split(self, number: int, line: str) -> list[str]:
        """Split one line. Its cells keep their outer spaces."""
        cells = split_line(line, self.separator, self.path, number)
        if empty := self.empty_columns:
            return [c for i, c in enumerate(cells) if i not in empty or c.strip()]
        return cells

    def is_row(self, line: str) -> bool:
        """Tell a row, whose id may be like "#7", from an empty line or a comment."""
        text = line.strip(FILLER)
        if not text or text.isspace():
            return line == '""'  # how pandas writes a NaN in a lone column
        if not line.startswith("#"):
            return True
        if text.startswith(COMMENT_MARKS) or text == "#":
            return False
        words = _BETWEEN_WORDS.split(text)
        if self._holds == "flags":
            return len(words) > 2 and any(as_flag(word) is not None for word in words)
        if self._holds == "ids":
            return len(words) == 2
        if not self._model:  # any number will do, since the head is asked again
            return any(map(is_numeric, words))
        return self._is_like_the_model(text) or is_numeric(words[-1])

    def position_of(self, column: int) -> int:
        """Count a column as the file does, where empty columns count too."""
        for empty in sorted(self.empty_columns):
            column += empty <= column
        return column

    def error(self, line: int, problem: str) -> ReadError:
        """Make the error about one line."""
        return line_error(self.path, line, problem)

    def above(self, row: Row) -> list[Row]:
        """Return the rows of the head that come before `row`."""
        return [other for other in self.head if other.line < row.line]

    def below(self, line: int) -> list[Row]:
        """Return the rows of the head that come after this line."""
        return [row for row in self.head if row.line > line]

    def may_split_decimals(self, rows: list[Row]) -> bool:
        """Tell whether each row's last two cells may be one number with a comma."""
        return self.separator == "," and all(
            len(cells) > 1 and cells[-1].isdigit() and cells[-2].lstrip("-").isdigit()
            for _, cells in rows
        )

    def _line_end(self, offset: int) -> int:
        end = self._text.find("\n", offset)
        return len(self._text) if end < 0 else end

    def _offset(self, line: int) -> int:
        offset = 0
        for _ in range(line - 1):
            offset = self._line_end(offset) + 1
        return offset

    def _lines(self) -> Iterator[tuple[int, str]]:
        for numbers, text in self.blocks(1, _HEAD_CHARACTERS):
            yield from zip(numbers, text.split("\n"), strict=True)

    def _first_lines(self) -> Iterator[tuple[int, str]]:
        count = size = 0
        for number, line in self._lines():
            if self.is_row(line) and not re.match('"?sep=.', line):
                yield number, line
                count, size = count + 1, size + len(line)
            is_large = size > _HEAD_CHARACTERS and count >= _FEWEST_HEAD_LINES
            if is_large or count == _HEAD_LINES:
                return

    def _rows(self, lines: dict[int, str]) -> list[Row]:
        return [Row(n, trimmed(self.split(n, line))) for n, line in lines.items()]

    def _comments(self) -> list[Row]:
        """Split the lines above the head, since one of them may be a header."""
        ids, lines = set(cells_of(self.head, 0)), {}
        for n, line in islice(self._lines(), min(self.head[0].line - 1, _HEAD_LINES)):
            if '"' not in line:
                is_id = _BETWEEN_WORDS.split(line)[0] in ids
                lines[n] = line if is_id else line.lstrip("# ")
        return self._rows(lines)

    def _loosely_split(self, line: str) -> list[str]:
        cells = split_line(line.replace('"', ""), self.separator, self.path, 0)
        return [cell.strip() for cell in cells]

    def _is_like_the_model(self, line: str) -> bool:
        model, has_spaces = self._model, self.separator == " "
        if model[0].startswith("#") and not has_spaces:
            return self.separator in line  # a damaged row must not vanish
        cells = trimmed(self._loosely_split(line))
        if len(cells) < len(model) or (has_spaces and len(cells) > len(model)):
            return False
        pairs = zip(cells, model, strict=False)
        return any(is_numeric(cell) and is_numeric(usual) for cell, usual in pairs)

    def _check_comments(self) -> None:
        """Refuse to skip the rows of an id such as "# 7", which other cells have."""
        inner = (cell for row in self.head for cell in row.cells[1:])
        ids = {cell for cell in inner if cell.startswith(COMMENT_MARKS)}
        for number, line in self._lines() if ids else ():
            first, found, _ = line.partition(self.separator)
            if found and first.strip() in ids:
                problem = f"{quote(first)} may be an id, or may begin a comment."
                raise self.error(number, f"{problem} Put quotes around such ids.")

    def _join_quoted_lines(self) -> dict[int, str]:
        """Make one line of each row that has line breaks in quotes. Return those."""
        lines = self._text.split("\n") if '"' in self._text else []
        joined = {index + 1: lines[index] for index in join_quoted_lines(lines)}
        self._text = "\n".join(lines) if joined else self._text
        return joined

    def _check_joined(self, joined: dict[int, str]) -> None:
        """Refuse two stray quotes, which would make one cell of several rows."""
        for number, row in joined.items():
            lines = list(map(self._loosely_split, row.split(LINE_BREAK)))
            wide = [cells for cells in lines if len(cells) >= self.width]
            if sum(any(map(is_numeric, cells)) for cells in wide) > 1:
                raise self.error(
                    number,
                    f"the quotes do not pair up until line {number + len(lines) - 1}, "
                    "though these lines look like separate rows. Remove the quotes.",
                )


class ColumnReader:
    """Reads some of a sheet's `width` columns as `ids`, and others as `scores`.

    NumPy parses a block into padded ids and floats. Anything unusual sends the block
    through text, which is several times slower, but takes any number and names the
    place of any fault. The first block goes that way, and shows how long the ids are.
    """

    def __init__(
        self, sheet: Sheet, width: int, ids: list[int], scores: Sequence[int]
    ) -> None:
        self._sheet, self._scores = sheet, np.array(scores, dtype=np.intp)
        self._id_sizes = dict.fromkeys(ids, 0)
        empty = list(sheet.empty_columns)
        self._positions = np.setdiff1d(np.arange(width + len(empty)), empty)[:width]
        self._marks = DecimalMarks(_DOUBTED_MARKS.get(sheet.separator, ".,"))

    def read(self, start: int) -> tuple[Array, list[Coded], Array]:
        """Return the line numbers, ids and scores of the rows from line `start` on."""
        sheet, coders = self._sheet, {column: Coder() for column in self._id_sizes}
        line_length = sum(len(cell) + 1 for cell in sheet.head[-1].cells)
        size = max(_BLOCK_CHARACTERS, _FEWEST_BLOCK_LINES * line_length)
        all_numbers, all_scores = bytearray(), bytearray()  # these grow in place
        for numbers, (id_cells, scores) in self._parse(sheet.blocks(start, size)):
            for coder, cells in zip(coders.values(), id_cells, strict=True):
                coder.add(cells)
            all_numbers += numbers.tobytes()
            all_scores += scores.tobytes()
        if not all_numbers:
            raise sheet.error(start - 1, "no scores follow. The file may be cut short.")
        self._marks.check()
        lines = np.frombuffer(all_numbers, np.int32)
        ids = [
            cleaned(coders.pop(column).coded(self._place(lines, [column])))
            for column in self._id_sizes
        ]
        return lines, ids, np.frombuffer(all_scores).reshape(len(lines), -1)

    def _parse(
        self, blocks: Iterable[tuple[range, str]]
    ) -> Iterator[tuple[Array, _Block]]:
        for span, text in blocks:
            numbers = np.arange(span.start, span.stop, dtype=np.int32)
            are_rows = self._scores.size and "#" not in text  # if each has a score
            if are_rows and (block := self._as_records(text, len(span))):
                yield numbers, block
                continue
            lines = text.split("\n")
            # Most lines begin with a letter or a digit, which spares the call.
            is_row = [line[:1].isalnum() or self._sheet.is_row(line) for line in lines]
            numbers, lines = numbers[is_row], list(compress(lines, is_row))
            if lines:
                block = self._as_records("\n".join(lines), len(lines))
                yield numbers, block or self._as_text(numbers, lines)

    def _as_records(self, text: str, n_lines: int) -> _Block | None:
        """Parse the lines in one call. Return None if anything is unusual."""
        sheet, sizes, positions = self._sheet, self._id_sizes, self._positions
        first_line = text.partition("\n")[0]
        can_pad = all(0 < size <= _LONGEST_PADDED_ID for size in sizes.values())
        can_pad &= n_lines * sum(sizes.values()) <= _MOST_PADDING * len(text)
        can_skip_marks = not self._scores.size or self._marks.can_skip(text)
        if not (can_pad and can_skip_marks and first_line.strip()):
            return None
        try:
            n_cells = len(split_line(first_line, sheet.separator, sheet.path, 0))
            records, scores = self._records(text, n_cells)
        except ValueError:
            return None
        ids = [records[str(positions[column])].flatten() for column in sizes]
        # The last character of each padded id must be empty, as must spare cells.
        character = np.uint8 if text.isascii() else np.uint32
        spare = {*sheet.empty_columns, *range(positions[-1] + 1, n_cells)}
        empty = [cells.view(character).reshape(n_lines, -1)[:, -1] for cells in ids]
        empty += [records[str(p)].view(character) for p in spare if p < n_cells]
        is_unusual = any(map(np.count_nonzero, empty)) or np.isnan(scores).any()
        return None if is_unusual else (ids, scores)

    def _records(self, text: str, n_cells: int) -> tuple[Any, Array]:
        """Return the cells that are no scores, by their position, and the scores."""
        separator, has_quotes = self._sheet.separator, '"' in text
        if self._sheet.size > _LARGE_FILE and text.isascii() and not has_quotes:
            with suppress(ValueError):  # loadtxt also takes numbers such as inf and .5
                dtype = self._record_type(n_cells, "S", _PADDED_SCORE)
                fields = split_plain_table(text, separator, dtype)
                return fields, parse_padded_numbers(fields["scores"])
        dtype = self._record_type(n_cells, "S" if text.isascii() else "U", float)
        lines = text.split("\n")
        records = split_table(lines, separator, dtype, may_have_quotes=has_quotes)
        return records, records["scores"][:, 0]

    def _record_type(self, n_cells: int, kind: str, score: DTypeLike) -> list[Any]:
        """Give the scores one field, and each other cell one named by its position."""
        at = self._positions[self._scores]
        begin, end = (at[0], at[-1] + 1) if at.size else (0, 0)
        if end - begin != len(at) or n_cells <= self._positions[-1]:
            raise ValueError("The scores are not side by side, or a cell is missing.")
        sizes = {self._positions[c]: size for c, size in self._id_sizes.items()}
        others = (*range(begin), *range(end, n_cells))
        fields: list[Any] = [(str(p), f"{kind}{sizes.get(p, 1)}") for p in others]
        fields.insert(begin, ("scores", score, (len(at),)))
        return fields

    def _as_text(self, numbers: Array, lines: list[str]) -> _Block:
        table = self._split(numbers, lines)
        ids = {column: table[:, column].tolist() for column in self._id_sizes}
        for column, cells in ids.items():
            # NumPy cuts longer ids silently, so one character must stay free.
            size = max(map(len, cells)) // 8 * 8 + 8
            self._id_sizes[column] = max(size, self._id_sizes[column])
        cells = table[:, self._scores].ravel().tolist()
        scores, place = parse_numbers(cells), self._place(numbers, self._scores)
        for index in np.flatnonzero(np.isnan(scores))[:1]:
            raise _no_score(place(index), cells[index].strip())
        self._marks.add(cells, place)
        return list(ids.values()), scores

    def _split(self, numbers: Array, lines: list[str]) -> Array:
        """Split lines in one call, or one by one if they are uneven or at fault."""
        with suppress(ValueError, IndexError):
            table = split_table(lines, self._sheet.separator)
            spare = np.delete(table, self._positions, axis=1)
            if not "".join(spare.flat).strip():
                return table[:, self._positions] if spare.size else table
        return np.array(list(map(self._split_line, numbers, lines)), dtype=object)

    def _split_line(self, number: int, line: str) -> list[str]:
        cells, width = self._sheet.split(number, line), len(self._positions)
        if len(cells) >= width and not "".join(cells[width:]).strip():
            return cells[:width]
        n_cells = len(trimmed(cells))
        if n_cells < width:
            cause = "The line may be cut short."
        elif self._sheet.separator == ",":
            cause = "If commas are also decimal marks, separate the cells with ';'."
        else:
            cause = "Put quotes around an id that holds the separator."
        problem = f"expected {width} cell{'s' * (width > 1)}, found {n_cells}. {cause}"
        raise self._sheet.error(number, problem)

    def _place(self, lines: Array, columns: Sequence[int] | Array) -> Place:
        """Name the cells of these lines and columns, counted row by row."""
        path, positions = self._sheet.path, self._positions[columns] + 1

        def place(index: int) -> str:
            row, column = divmod(index, len(positions))
            return f"{path}, line {lines[row]}, column {positions[column]}"

        return place


def _no_score(place: str, cell: str) -> ReadError:
    if not cell or is_numeric(cell):
        return ReadError(
            f"{place}: the score is {quote(cell) if cell else 'empty'}. Give a failed "
            "comparison the worst score (-inf, or inf for a distance), or list only "
            "the pairs that have a score, one per line."
        )
    return ReadError(
        f"{place}: {quote(cell)} is not a number. Write scores like 0.25 or 0,25, "
        "without units or thousands separators."
    )
