"""The header of a sheet, the columns under it, and what to advise about them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import Message, option, warn
from skcmc.io._coded import Coded
from skcmc.io._numbers import is_fraction, is_number, is_numeric, parse_numbers
from skcmc.io._roles import Roles
from skcmc.io._score_files import _names
from skcmc.io._score_files._names import as_flag
from skcmc.io._score_files._sheet import (
    ColumnReader,
    Row,
    Sheet,
    cells_of,
    holds_fractions,
    lists_probes,
)
from skcmc.io._text import ReadError, listing, quote

SIDES, SAMPLES = ("probe", "gallery"), ("probe_sample", "gallery_sample")
SCORE_ROLES, FLAG_ROLES = ("score", "distance"), ("genuine", "impostor")
MOST_COLUMNS = 200  # of a list, that are looked into

_ADVICE = {
    "matrix": option("format", "matrix") + " if the first row and column are ids",
    "long": option("format", "long") + " if each line has two ids and a score",
    "bob": option("format", "bob") + " if the columns are in bob's order",
    "pairs": option("format", "pairs") + " to take each line as a pair",
    "pyeer": option("format", "pyeer") + " to take each last cell as the score",
    "mates": option("mates") + " with a file that lists each probe's mate",
    "trials": option("trials") + " with a key that marks each pair",
    "impostors": option("impostors") + " with the other scores, if these are genuine",
    "columns": option("columns") + " to name the columns",
}
_TERM = re.compile(r"(?:is )?\S+(?: id\b)?", re.I)  # a name may have two words
_PUNCTUATION = re.compile(r"\s*[,;|\t]\s*")
_DAMAGED_SCORE = re.compile(r"[-+]?\d*[.,]\d+\D+")


def advise(*choices: str) -> Message:
    """Make the sentence that offers these options. `_ADVICE` spells the usual ones."""
    parts = [part for c in choices for part in (", or ", _ADVICE.get(c, c))]
    return Message(" Pass ", *parts[1:], ".")


def needless(name: str, reason: str) -> ReadError:
    """Make the error about an option that a file has no use for."""
    return ReadError(f"{reason}. Omit " + option(name) + ".")


def find(names: Sequence[str], name: str | int) -> list[int]:
    """Find a name as it is written, or else in any letter case and spacing."""
    if name in names or isinstance(name, int):
        return [i for i, other in enumerate(names) if other == name]
    return [i for i, other in enumerate(names) if _folded(other) == _folded(name)]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_cut(scores: Array, flags: Array) -> bool:
    """Tell whether one threshold on the scores gives exactly these flags."""
    marked, others = scores[flags], scores[~flags]
    if not marked.size or not others.size:
        return False
    return bool(marked.min() >= others.max() or marked.max() <= others.min())


@dataclass(frozen=True, order=True)
class Column:
    """A column of a sheet whose rows begin at line `start`."""

    index: int
    name: str
    start: int
    sheet: Sheet = field(compare=False)

    @property
    def position(self) -> int:
        """Its index in the file, where empty columns count too."""
        return self.sheet.position_of(self.index)

    @cached_property
    def cells(self) -> list[str]:
        """Its first cells, and some later ones."""
        rows = self.sheet.below(self.start - 1) + self.sheet.later_rows
        return cells_of(rows, self.index)

    @cached_property
    def values(self) -> set[str]:
        """The distinct ones."""
        return set(self.cells)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether most are numbers. Reading then reports a damaged one by its line."""
        return 2 * sum(map(is_numeric, self.cells)) >= sum(map(bool, self.cells)) > 0

    @property
    def holds_scores(self) -> bool:
        """Whether those numbers are not all whole."""
        return self.holds_numbers and any(map(is_fraction, self.cells))

    @property
    def holds_flags(self) -> bool:
        """Whether all cells are flags."""
        return None not in map(as_flag, self.values)

    def __str__(self) -> str:
        return quote(self.name) if self.name else f"column {self.position + 1}"


class Body(NamedTuple):
    """The rows under a header: their line numbers, columns of ids, and scores."""

    lines: Array
    ids: dict[Column, Coded]
    scores: Array


@dataclass(frozen=True)
class Header:
    """The `names` on one `line` of a sheet, above rows that begin at line `start`.

    In a file without a header, the names are empty, and `line` is the first row's.
    The caller gave `roles` to columns, and in a matrix `row_roles` to rows.
    """

    sheet: Sheet
    line: int
    names: list[str]
    start: int
    roles: Roles
    row_roles: Roles = field(default_factory=dict)

    @classmethod
    def of(cls, sheet: Sheet, row: Row, roles: Roles) -> Self:
        """Take a row or a comment as the header."""
        return cls(sheet, *row, max(row.line + 1, sheet.head[0].line), roles)

    @classmethod
    def absent(cls, sheet: Sheet, start: int, roles: Roles) -> Self:
        """Stand in for the header of a file whose rows begin at this line."""
        return cls(sheet, start, [""] * sheet.width, start, roles)

    @property
    def is_comment(self) -> bool:
        """Whether it is a comment, which may as well be a title."""
        return self.line < self.sheet.head[0].line

    @cached_property
    def head(self) -> list[Row]:
        """The first rows below."""
        return self.sheet.below(self.start - 1)

    def column(self, index: int) -> Column:
        """Return one column. A matrix has too many to make them all."""
        return Column(index, self.names[index], self.start, self.sheet)

    @cached_property
    def given(self) -> dict[str, Column]:
        """The column of each role that the caller named."""
        given = {role: self._locate(role, name) for role, name in self.roles.items()}
        for one, other in combinations(given, 2):
            if given[one] == given[other]:
                problem = f" gives {given[one]} two roles, {one!r} and {other!r}."
                raise self.error(option("columns") + problem)
        return given

    @cached_property
    def free(self) -> list[Column]:
        """The columns of a list that the caller did not name."""
        columns = map(self.column, range(len(self.names)))
        return [column for column in columns if column not in self.given.values()]

    def given_as(self, roles: Sequence[str]) -> list[Column]:
        """Return the columns to which the caller gave one of these roles."""
        return [self.given[role] for role in roles if role in self.given]

    def read(
        self, ids: list[Column], scores: Sequence[int], optional: Sequence[Column] = ()
    ) -> Body:
        """Read these columns to the end. Only `optional` ids may be empty."""
        columns = sorted({*ids, *optional})
        indices = [column.index for column in columns]
        reader = ColumnReader(self.sheet, len(self.names), indices, scores)
        lines, coded, values = reader.read(self.start)
        body = Body(lines, dict(zip(columns, coded, strict=True)), values)
        for column in ids:
            if "" in body.ids[column].values:
                raise body.ids[column].error("", "the cell is empty. Fill it in.")
        return body

    def score_type(self, index: int) -> str:
        """Say which way the scores in this column run."""
        stated = _names.score_type(self.names[index])
        return "distance" if "distance" in self.roles else stated or "auto"

    def flag_role(self, flag: Column) -> str:
        """Say whether these flags are true for "genuine" or for "impostor" pairs."""
        is_negated = "impostor" in self.roles or _names.marks_impostors(flag.name)
        return "impostor" if is_negated and "genuine" not in self.roles else "genuine"

    def are_genuine(self, flag: Column, body: Body, fix: str) -> Array:
        """Understand each row's flag. `fix` is the advice about any other cell."""
        cells, is_negated = body.ids[flag], self.flag_role(flag) == "impostor"
        genuine = [as_flag(cell, is_negated=is_negated) for cell in cells.values]
        if None in genuine:
            cell = cells.values[genuine.index(None)]
            problem = "this column should say whether the pair is genuine (1 or 0, "
            problem += f"true or false), but it holds {quote(cell)}."
            raise cells.error(cell, problem + fix)
        return np.array(genuine)[cells.codes]

    def may_be_decisions(self, flag: Column) -> bool:
        """Tell flags that are only a threshold on some scores, and so show no error."""
        flags = np.array([bool(as_flag(cell)) for cell in flag.cells])
        return any(
            is_cut(parse_numbers(column.cells), flags)
            for column in (*self.given.values(), *self.free[:MOST_COLUMNS])
            if column.holds_scores and len(column.values) > 2
        )

    def check_flag_name(self, flag: Column) -> None:
        """Refuse flags such as 1 and 0 under a name that does not explain them."""
        if self.given_as(FLAG_ROLES) or _names.explains_flags(flag.name):
            return
        if not flag.holds_flags or all(map(_names.names_its_kind, flag.values)):
            return
        problem: str = f"{flag} may mark the genuine pairs or the impostors."
        if self.may_be_decisions(flag):
            problem += " It may also hold the system's decisions, which show no error."
        problem += advise(self.naming(genuine=flag), self.naming(impostor=flag))
        if not self.is_comment:
            raise self.error(problem + " If this line is a title, begin it with '# '.")
        if self.sheet.separator != " ":  # which makes columns of any comment's words
            warn(f"{self.sheet.path}, line {self.line}: " + problem)

    def only(self, columns: list[Column], role: str) -> Column:
        """Return the one column that may have this role, or ask the caller for it."""
        if len(columns) == 1:
            return columns[0]
        shown = ", ".join(map(str, sorted(columns)[:8])) + ", ..." * (len(columns) > 8)
        what = "the scores" if role == "score" else f"the {role} ids"
        if role == "genuine":
            columns = sorted(columns, key=self.may_be_decisions)
            what, role = "the flags of genuine pairs", self.flag_role(columns[0])
        fix = "Choose one, as in " + self.naming(**{role: columns[0]})
        raise self.error(f"each of {shown} may be {what}. " + fix + ".")

    def naming(self, **more: Column | str) -> Message:
        """Spell the option that also gives these columns, or rows, these roles."""
        freed = {role for role, column in self.given.items() if column in more.values()}
        freed |= {role for role, row in self.row_roles.items() if row in more.values()}
        freed |= set(FLAG_ROLES if more.keys() & FLAG_ROLES else ())
        roles: dict[str, str | int] = {**self.roles, **self.row_roles}
        roles = {role: name for role, name in roles.items() if role not in freed}
        for role, new in more.items():
            if isinstance(new, str):
                roles[role] = new
            else:  # by its name, if that finds it
                is_clear = new.name and self.names.count(new.name) == 1
                roles[role] = new.name if is_clear else new.position
        return option("columns", roles)

    def pooling_advice(self, column: Column, role: str) -> str:
        """Say what to do about a column that may name several models."""
        fix = " If it names models, save each to a file of its own. To pool them, pass "
        return fix + self.naming(**{role: column}) + "."

    def error(self, problem: str) -> ReadError:
        """Make an error about the header."""
        return self.sheet.error(self.line, problem)

    def unknown_columns(self) -> ReadError:
        """Make the error about a list whose columns no name or option explains."""
        among = f" among {listing(self.names, 12)}" if any(self.names) else ""
        may_be_title = among and self.sheet.separator == " " and not self.roles
        problem = (
            f"cannot tell which column is which{among}. A list needs a score or "
            "distance, and either a probe and a gallery, or flags for genuine pairs."
        )
        problem += " Begin a title with '# '." if may_be_title else ""
        return self.error(problem + advise("trials", self.likely_roles()))

    def likely_roles(self) -> Message:
        """Name the option, with an example if the cells suggest one."""
        free = self.free[:MOST_COLUMNS]
        flags = [c for c in free if c.holds_flags and len(c.values) > 1]
        scores = [column for column in free if column.holds_scores]
        ids = [column for column in free if column not in (*flags, *scores)]
        likely = {}
        if not self.given_as(SCORE_ROLES) and (scores or ids):
            likely["score"] = scores[0] if scores else ids.pop()
        missing = [side for side in SIDES if side not in self.roles]
        if self.given_as(FLAG_ROLES):
            missing = []
        elif flags:
            likely["genuine"], missing = min(flags[::-1], key=self.may_be_decisions), []
        elif len(missing) == 2 < len(ids):  # the two that have most values in common
            shared = {(a, b): a.values & b.values for a, b in combinations(ids, 2)}
            ids = list(max(shared, key=lambda pair: len(shared[pair])))
        likely |= zip(missing, ids, strict=False)
        is_open = len(ids) < len(missing) or (len(scores) > 1 and not any(self.names))
        if is_open or not likely:
            return _ADVICE["columns"]
        return _ADVICE["columns"] + ", for example " + self.naming(**likely)

    def _locate(self, role: str, name: str | int) -> Column:
        positions = list(map(self.sheet.position_of, range(len(self.names))))
        found = find(self.names, name)
        if len(found) == 1:
            return self.column(found[0])
        if found:
            problem = f"{len(found)} columns have that name. Give a position from 0, "
            problem += "as in " + option("columns", {role: positions[found[0]]})
        elif _is_position(name):
            if int(name) in positions:
                return self.column(positions.index(int(name)))
            problem = "no filled column is at that position. Counting from 0, they run "
            problem += f"from {positions[0]} to {positions[-1]}"
        elif any(self.names):
            problem = f"the header has only {listing(self.names, 20)}"
        else:
            problem = "the file has no header with that name. Give positions from 0"
        given = option("columns", {role: name})
        raise self.error(given + " was given, but " + problem + ".")


def _is_position(name: str | int) -> bool:
    """Tell whether this counts columns, unless a header has it as a name."""
    return isinstance(name, int) or (name.isascii() and name.isdigit())


def find_header(sheet: Sheet, roles: Roles, *, is_lenient: bool = False) -> Header:
    """Find a list's header by the caller's names, or else by its place and shape.

    A lenient search also takes one that has numbers for names, or more cells than
    the rows. Unless the caller knows better, that could be a first row or a title.
    """
    names, below = [n for n in roles.values() if not _is_position(n)], _scored(sheet)
    wide = [row for row, _ in _titles(sheet) if len(row.cells) >= sheet.width]
    for row in *wide, below[0]:
        if any(find(row.cells, name) for name in names):
            return Header.of(sheet, row, roles)
    top, rows = None, sheet.full_rows
    while _heads_the_others(rows, is_lenient):  # a title may be as wide as the header
        if top and not _is_sentence(top.cells) and any(map(is_numeric, rows[0].cells)):
            break
        top, *rows = rows
    skipped = sheet.above(rows[0])
    _check_titles(sheet, [row for row in skipped if not top or row.line > top.line])
    if top is None:
        top = next(possible_headers(sheet), None)
    elif sheet.separator == " " and _is_sentence(top.cells):
        top = None
    if top and not is_lenient:
        top = _without_unused(sheet, top)
    excess = len(top.cells) - sheet.width if top else -1
    if top and (excess == 0 or (excess > 0 and is_lenient)):
        # Text that has words of the rows may be a damaged one, which reading reports.
        is_sure = top.line >= rows[0].line and any(map(_names.is_score, top.cells))
        return Header(sheet, *top, top.line + 1 if is_sure else rows[0].line, roles)
    if top and excess > 0 and sheet.width > 1 and any(map(_names.is_score, top.cells)):
        warn(
            f"{sheet.path}, line {top.line}: this line is passed over, since the rows "
            f"fill only {sheet.width} of its {len(top.cells)} cells. If it is the "
            "header, fill or remove the other columns; if not, begin it with '# '."
        )
    return Header.absent(sheet, rows[0].line, roles)


def possible_headers(sheet: Sheet) -> Iterator[Row]:
    """Yield the lines that may name a list's columns, lowest first."""
    below = _scored(sheet)
    for row, is_prose in _titles(sheet):
        excess = len(row.cells) - sheet.width
        if excess < -1 or (is_prose and excess > 0):
            continue
        if lists_probes(list(filter(None, row.cells[1:])), below):
            return  # a matrix, though its ids may be words such as "Sim" or "q"
        if not is_prose or (not excess and _names_columns(row.cells)):
            yield row
            if (shorter := _without_unused(sheet, row)) != row:
                yield shorter


def _without_unused(sheet: Sheet, header: Row) -> Row:
    """Drop the last names if the rows have empty cells there, and not for scores."""
    used, unused = header.cells[: sheet.width], header.cells[sheet.width :]
    if any(map(_names.is_score, unused)) or any(map(is_numeric, used)):
        return header
    is_padded = unused and sheet.has_room_for(header.cells, _scored(sheet)[0])
    return Row(header.line, used) if is_padded else header


def with_row_numbers(sheet: Sheet, header: Row, rows: list[Row]) -> Row:
    """Add the cell that R leaves out of a header, above its row numbers."""
    firsts = set(cells_of(rows, 0))
    are_numbered = len(firsts) == len(rows) and all(map(str.isdigit, firsts))
    is_short = 1 < len(header.cells) == sheet.width - 1
    if is_short and are_numbered and not sheet.may_split_decimals(rows):
        return Row(header.line, ["", *header.cells])
    return header


def _scored(sheet: Sheet) -> list[Row]:
    """Return the head from its first full row that has a number."""
    first = next(row for row in sheet.full_rows if any(map(is_numeric, row.cells)))
    return sheet.below(first.line - 1)


def _titles(sheet: Sheet) -> Iterator[tuple[Row, bool]]:
    """Yield the lines above the scores, lowest first, and whether each may be prose."""
    below, has_spaces = _scored(sheet), sheet.separator == " "
    for row in reversed([*sheet.comments, *sheet.above(below[0])]):
        # numpy.savetxt writes a header as it is given, whatever separates the cells.
        cells = _PUNCTUATION.split(" ".join(row.cells))
        terms = _TERM.findall(" ".join(row.cells)) if has_spaces else []
        if len(cells) == sheet.width > 1 and not all(map(str.isalnum, row.cells)):
            yield Row(row.line, cells), True
        elif len(terms) == sheet.width < len(row.cells):
            yield Row(row.line, terms), True
        else:
            is_prose = has_spaces or row in sheet.comments
            yield with_row_numbers(sheet, row, below), is_prose


def _check_titles(sheet: Sheet, titles: list[Row]) -> None:
    """Refuse to skip, as a title, a line that may be a damaged row."""
    rows = sheet.below(titles[-1].line) if titles else []
    below, first = {cell for row in rows for cell in row.cells}, _scored(sheet)[0]
    for line, cells in titles:
        n_known = sum(is_number(cell) or cell in below for cell in cells)
        pairs = zip(cells, first.cells, strict=False)
        has_score = cells[0] and any(is_number(a) and is_number(b) for a, b in pairs)
        has_note = has_score and sheet.has_room_for(cells, first)
        if has_note or is_fraction(cells[-1]) or n_known > len(cells) / 2:
            raise sheet.error(
                line,
                f"expected {sheet.width} cells, as in the lines below, but found "
                f"{len(cells)}. If this line is a title, begin it with '# '.",
            )


def _heads_the_others(rows: list[Row], is_lenient: bool) -> bool:
    """Tell a header in any language from a first row, whose score may be damaged."""
    (_, first), *others = rows
    has_score = any(map(is_fraction, first)) or _DAMAGED_SCORE.fullmatch(first[-1])
    if has_score or not others:
        return False
    below = {cell for row in others for cell in row.cells}
    if not any(map(is_numeric, first)):
        return below.isdisjoint(first)
    columns = [(name, cells_of(others, index)) for index, name in enumerate(first)]
    if is_lenient and not first[0] and _names.count_columns(first[1:]):
        return True  # as pandas writes it above its index
    if _names.count_columns(first):
        has_no_counts = any(not any(map(str.isdigit, cells)) for _, cells in columns)
        return has_no_counts and (is_lenient or not all(map(is_numeric, below)))
    has_decimals = any(is_numeric(n) and holds_fractions(cells) for n, cells in columns)
    has_name = any(
        (as_flag(name) is None and None not in map(as_flag, cells))
        or (_names.spelled_role(name) and name not in cells)
        for name, cells in columns
        if not is_numeric(name)
    )
    # "label,2019,2024" has both.
    return _names.are_stacked(first) or (is_lenient and has_decimals and has_name)


def _is_sentence(words: list[str]) -> bool:
    """Tell a title such as "Results of the test" from names such as ``id1 id2``."""
    is_capitalised = words[0].istitle() and all(word.islower() for word in words[1:])
    is_plain = all(word.strip(":,.").isalpha() for word in words)
    return is_capitalised and is_plain and not _names_columns(words)


def _names_columns(words: list[str]) -> bool:
    """Keep a title such as "Face similarity scores" from naming three columns."""
    ends_in_score = list(filter(_names.score_type, words)) == words[-1:]
    return ends_in_score or any(_names.role(w) or _names.names_flags(w) for w in words)
