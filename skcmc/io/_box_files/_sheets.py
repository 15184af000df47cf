"""The columns of a CSV file or a data frame: which is which, and what they hold."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._box_files._folders import composed
from skcmc.io._box_files._rows import as_coordinates
from skcmc.io._cells import (
    COMMENT_MARKS,
    FILLER,
    LINE_BREAK,
    find_separator,
    join_quoted_lines,
    split_line,
    split_table,
    trimmed,
)
from skcmc.io._coded import Coded, Coder
from skcmc.io._numbers import DecimalMarks, is_number
from skcmc.io._roles import check_roles
from skcmc.io._text import Place, ReadError, line_error, listing, quote, read_lines

FLAGS = dict.fromkeys(["0", "0.0", "false", "no", "unspecified", ""], False)
FLAGS |= dict.fromkeys(["1", "1.0", "true", "yes"], True)
BOX_ROLES = {
    "score": "score|conf|confidence|prob|probability",
    "x": "x|x[01]|xmin|minx|xtl|left",
    "y": "y|y[01]|ymin|miny|ytl|top",
    "x2": "x2|xmax|maxx|xbr|right",
    "y2": "y2|ymax|maxy|ybr|bottom",
    "cx": "cx|xc|xcent(er|re)|cent(er|re)x",
    "cy": "cy|yc|ycent(er|re)|cent(er|re)y",
    "w": "w|width",
    "h": "h|height",
}
_SPELLINGS = {role: f"(b?box)?({names})" for role, names in BOX_ROLES.items()} | {
    "image": "(image|img)(file)?(name|path)?|file(name|path)?|path",
    "image_id": "(image|img|frame)id|frame",
    "label": "(label|class|category)(name)?",
    "label_id": "(label|class|category)id|cls",
    "name": "name",
    "iscrowd": "iscrowd|isgroupof",
    "difficult": "(is)?difficult",
    "image_w": "(image|img)(w|width)",
    "image_h": "(image|img)(h|height)",
}
_STAND_INS = {"image": ["image_id"], "label": ["name", "label_id"]}
# The caller's word for each role.
_GIVEN = {name: name for name in ("image", "label", "score", "iscrowd", "difficult")}
_GIVEN |= {"x1": "x", "y1": "y", "x2": "x2", "y2": "y2"}
_GIVEN |= {"x": "x", "y": "y", "width": "w", "height": "h"}
_WORDS = {role: word for word, role in _GIVEN.items()} | {"cx": "x", "cy": "y"}
_SKIPPED_LINES = (*COMMENT_MARKS, "sep=")
_HEAD_LINES, _BLOCK_LINES = 30, 4000


def roles_of(header: Sequence[str]) -> list[str]:
    """Return the role that each name usually has, or ""."""
    roles = [
        next((r for r, names in _SPELLINGS.items() if re.fullmatch(names, word)), "")
        for word in map(_plain, header)
    ]
    if "x2" not in roles and {"x0", "x1"} <= {_plain(name)[-2:] for name in header}:
        for column, name in enumerate(header):
            roles[column] += "2" * (roles[column] in ("x", "y") and "1" in name)
    return roles


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", composed(name).casefold())


class Columns:
    """The ``columns`` option. A table that lacks a given name goes by its header."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = check_roles(
            given,
            list(_GIVEN),
            [("x1", "x"), ("y1", "y")],
            is_name=lambda name: not re.fullmatch(r"-\d+", name),
        )
        self._errors: dict[str, ReadError | None] = {}

    def locate(
        self, place: str, header: list[str], *, has_scores: bool
    ) -> tuple[dict[str, int], str]:
        """Return the column of each role, and the layout that their names imply.

        The roles "x", "y", "x2" and "y2" are the four numbers of that layout.
        """
        others = ["score"] if has_scores else ["iscrowd", "difficult"]
        given = self._find_given(place, header, others)
        found: dict[str, list[int]] = {}
        for column, role in enumerate(roles_of(header)):
            if column not in given.values():
                found.setdefault(role, []).append(column)
        for role, stand_ins in _STAND_INS.items():
            found[role] = next(filter(None, map(found.get, [role, *stand_ins])), [])
        found |= {role: [column] for role, column in given.items()}
        if "x2" in given or ("w" not in given and ("x2" in found or "w" not in found)):
            layout, box = "xyxy", ["x", "y", "x2", "y2"]
            for side in "wh":  # as TensorFlow has them
                found.setdefault(f"image_{side}", found.get(side, []))
        elif "cx" in found and "x" not in found:
            layout, box = "cxcywh", ["cx", "cy", "w", "h"]
        else:
            layout, box = "xywh", ["x", "y", "w", "h"]
        needed = ["image", *box, *["score"] * has_scores]
        # An unknown column may be the class, so only a table without any has just one.
        if found["label"] or any(
            header[c] or not any(header) for c in found.get("", [])
        ):
            needed.append("label")
        located = {}
        for role in dict.fromkeys([*needed, *others, "image_w", "image_h"]):
            columns = found.get(role, [])
            if len(columns) == 1:
                located[role] = columns[0]
            elif role in needed or (columns and role in others):
                word = _WORDS[role] + "1" * (layout == "xyxy" and role in ("x", "y"))
                raise self._errors.get(word) or _unclear(place, header, word, columns)
        numbers = [located.pop(role) for role in box]
        return located | dict(zip(("x", "y", "x2", "y2"), numbers, strict=True)), layout

    def check_all_found(self) -> None:
        """Refuse a name that none of the tables has."""
        for error in filter(None, self._errors.values()):
            raise error

    def _find_given(
        self, place: str, header: list[str], others: list[str]
    ) -> dict[str, int]:
        given: dict[str, int] = {}
        for word, name in self._given.items():
            if word in ("score", "iscrowd", "difficult") and word not in others:
                continue
            text = str(name)
            columns = [c for c, cell in enumerate(header) if cell == text] or [
                c for c, cell in enumerate(header) if _plain(cell) == _plain(text) != ""
            ]
            if not columns and text.isdecimal() and int(text) < len(header):
                columns = [int(text)]
            start = f"{place}: " + option("columns", {word: name}) + " was given, but "
            if len(columns) > 1:
                raise _unclear(place, header, word, columns)
            if not columns:
                self._errors.setdefault(word, ReadError(start + _shown(header)))
            elif columns[0] in given.values():
                raise ReadError(start + "another role has that column too.")
            else:
                given[_GIVEN[word]], self._errors[word] = columns[0], None
        return given


def _shown(header: list[str]) -> str:
    if any(header):
        return f"the header has only {listing(header, 20)}."
    return f"there is no header, and the positions run from 0 to {len(header) - 1}."


def _unclear(place: str, header: list[str], word: str, columns: list[int]) -> ReadError:
    if columns:
        names = [header[column] for column in columns]
        example = {word: names[0] if names.count(names[0]) == 1 else columns[0]}
        return ReadError(
            f"{place}: each of {listing(names)} may be the {word!r} column. Choose "
            "one, as in " + option("columns", example) + "."
        )
    return ReadError(
        f"{place}: found no {word!r} column: {_shown(header)} Add one, or name it: "
        + option("columns", {word: "NAME" if any(header) else 0})
        + "."
        + " The ground truth goes first, and detections second." * (word == "score")
    )


class CsvSheet:
    """A text file. Without a header, each name in `header` is empty."""

    def __init__(self, path: Path) -> None:
        self._path, self._lines = path, read_lines(path)
        join_quoted_lines(self._lines)
        numbers = [
            number
            for number, line in enumerate(self._lines, 1)
            if line.strip(FILLER) and not line.startswith(_SKIPPED_LINES)
        ]
        if not numbers:
            raise ReadError(f"{path} is empty. A table of boxes needs a header.")
        sample = [self._lines[number - 1] for number in numbers[:_HEAD_LINES]]
        # Without any box, only the header shows the separator.
        has_numbers = any(len(re.findall(r"\d+", line)) >= 4 for line in sample[1:])
        self._separator = find_separator(sample, has_numbers=has_numbers)
        head = [self._cells(number) for number in numbers[:_HEAD_LINES]]
        n_above = next((i for i, row in enumerate(head) if _has_box(row)), len(head))
        self.first_box = trimmed(head[n_above]) if n_above < len(head) else []
        top = max(head[:n_above], key=_likeness_to_header, default=[])
        has_header = sum(map(bool, top)) >= 4 or not self.first_box
        start = head.index(top) + 1 if has_header else 0
        self.header = top if start else [""] * max(map(len, head))
        self.name = f"{path}, line {numbers[max(start - 1, 0)]}"
        self._numbers = np.array(numbers[start:], dtype=np.intp)

    def place(self, row: int) -> str:
        """Name a row."""
        return f"{self._path}, line {self._numbers[row]}"

    def read(self, texts: list[int], numbers: list[int]) -> tuple[list[Coded], Array]:
        """Return some columns as text, and others as numbers: NaN where empty."""
        coders = [Coder() for _ in texts]
        floats = np.empty((len(self._numbers), len(numbers)))
        # Between semicolons, a point too may separate thousands.
        doubted = ".," if self._separator == ";" else ","
        marks, plain_blocks = DecimalMarks(doubted, pixels=True), []
        starts = range(0, len(floats), _BLOCK_LINES)
        for start in starts:
            block = self._numbers[start : start + _BLOCK_LINES]
            cells = self._split(block, [] if "." in doubted else numbers)
            for coder, column in zip(coders, texts, strict=True):
                coder.add(cells[column].tolist())
            values, written = np.column_stack([cells[column] for column in numbers]), ""
            if values.dtype == object:
                fields, place = self._fields(values, block, numbers)
                values = as_coordinates(fields, place, may_lack=True)
                written = "".join(fields)
            if any(mark in written for mark in doubted):
                marks.add(fields, place)
            else:
                plain_blocks.append(block)
            floats[start : start + _BLOCK_LINES] = values.reshape(len(block), -1)
        if len(plain_blocks) < len(starts):  # a doubted mark makes all numbers matter
            for block in plain_blocks:
                values = np.transpose(self._split(block, []))[:, numbers]
                marks.add(*self._fields(values, block, numbers))
        marks.check()
        return [c.coded(self.place).map(_cleaned).merged() for c in coders], floats

    def _cells(self, number: int) -> list[str]:
        cells = split_line(self._lines[number - 1], self._separator, self._path, number)
        return [cell.strip(" \t\xa0\x1a") for cell in cells]

    def _split(self, block: Array, numbers: list[int]) -> Any:
        """Return the columns of some lines, with floats for any plain `numbers`."""
        width, lines = len(self.header), [self._lines[n - 1] for n in block.tolist()]
        as_text = [object] * width
        typed = [float if column in numbers else object for column in range(width)]
        for types in [typed, as_text] if numbers else [as_text]:
            with suppress(ValueError):
                table = split_table(lines, self._separator, [("", t) for t in types])
                return [table[name][:, 0] for name in table.dtype.names or ()]
        needed = len(trimmed(self.header)) if any(self.header) else width
        rows = []
        for number in block.tolist():
            if len(cells := self._cells(number)) < needed or any(cells[width:]):
                problem = f"expected {width} cells, found {len(cells)}. The line may "
                problem += "be cut short, or hold the separator outside of quotes."
                raise line_error(self._path, number, problem)
            rows.append((cells + [""] * width)[:width])
        return np.array(rows, dtype=object).T

    def _fields(
        self, cells: Array, block: Array, columns: list[int]
    ) -> tuple[list[str], Place]:
        def place(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"{self._path}, line {block[row]}, column {columns[column] + 1}"

        return cells.ravel().tolist(), place


class FrameSheet:
    """A pandas or polars data frame."""

    def __init__(self, argument: str, frame: Any) -> None:
        if not (hasattr(frame, "shape") and hasattr(frame, "columns")):
            raise ReadError(
                f"{argument} must be the path of a CSV file, or a pandas or polars "
                f"DataFrame; got {type(frame).__name__}."
            )
        self.name, self._frame = argument, frame
        self.header = [str(name).strip() for name in frame.columns]

    def place(self, row: int) -> str:
        """Name a row by its position, whatever its index."""
        return f"{self.name}, row {row}"

    def read(self, texts: list[int], numbers: list[int]) -> tuple[list[Coded], Array]:
        """Return some columns as text, and others as numbers: NaN where empty."""
        marks = DecimalMarks(",", pixels=True)
        floats = np.column_stack([self._floats(column, marks) for column in numbers])
        marks.check()
        return [self._texts(column) for column in texts], floats

    def _series(self, column: int) -> Any:
        return getattr(self._frame, "iloc", self._frame)[:, column]

    def _texts(self, column: int) -> Coded:
        try:
            values = Coded.of(self._series(column).to_list(), self.place)
        except TypeError:  # they cannot be hashed
            raise ReadError(
                f"{self.name}: the column {quote(self.header[column])} holds lists. "
                "Give each box a row, and each of its numbers a column."
            ) from None
        return values.map(_as_text).merged()

    def _floats(self, column: int, marks: DecimalMarks) -> Array:
        values = self._series(column).to_numpy()
        if values.dtype.kind in "fiu" and values.ndim == 1:
            return values.astype(float)
        cells = self._texts(column)

        def place(code: int) -> str:
            return f"{cells.place_of(cells.values[code])}, {quote(self.header[column])}"

        marks.add(cells.values, place)
        return as_coordinates(cells.values, place, may_lack=True)[cells.codes]


def _has_box(cells: list[str]) -> bool:
    """Tell a box from a header, also from pandas' default of 0, 1, 2 and so on."""
    numbers = list(filter(is_number, cells))
    is_count = list(filter(None, cells)) == list(map(str, range(len(numbers))))
    return len(numbers) >= 4 and not is_count


def _likeness_to_header(cells: list[str]) -> tuple[int, int]:
    return sum(map(bool, roles_of(cells))), sum(map(bool, cells))


def _cleaned(cell: str) -> str:
    return cell.replace(LINE_BREAK, " ").strip()


def _as_text(value: Any) -> str:
    """Spell a frame's value. Whole numbers become floats beside a missing one."""
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    is_missing = value is None or type(value).__name__ == "NAType"
    return "" if is_missing else str(value).strip()
