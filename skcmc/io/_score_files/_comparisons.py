"""The columns of a list that has a comparison in each row."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import reduce

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import in_order_of_appearance
from skcmc._utils._messages import option
from skcmc.io._cells import as_float, is_fraction, is_number, is_numeric
from skcmc.io._coded import Coded
from skcmc.io._header import Vocabulary
from skcmc.io._score_files import _names
from skcmc.io._score_files._names import FLAG_ROLES, SCORE_ROLES, as_flag, is_flag
from skcmc.io._table import Roles, Table, plain
from skcmc.io._text import File, ReadError, advise, listing, refuse_rows

_MOST_COLUMNS, _MOST_SPELLINGS, MOST_MODELS = 30, 12, 50
_FEWEST_IDS = 10  # a column with fewer values holds a trait, such as an accent
_NO_SCORE = (
    "the score is missing. Give a failed comparison the worst score (-inf, or inf for "
    "a distance), or list only the pairs that have a score."
)


def vocabulary(given: Roles) -> Vocabulary:
    """Return the usual names of columns, and those that the caller uses."""
    own = {plain(name) for name in given.values() if isinstance(name, str)} - {""}
    return Vocabulary(
        lambda cell: _names.is_column_name(cell) or plain(cell) in own,
        are_alike=_names.are_alike,
    )


def holds_numbers(table: Table, column: int) -> bool:
    """Tell whether most cells are numbers. Reading then reports a damaged one."""
    cells = table.cells(column)
    return 2 * sum(map(is_numeric, cells)) >= sum(map(bool, cells)) > 0


def holds_fractions(table: Table, column: int) -> bool:
    """Tell numbers that are not all whole, as scores are and ids are not."""
    return any(map(is_fraction, table.cells(column))) and holds_numbers(table, column)


def check_scores(table: Table, scores: Array, columns: list[int]) -> None:
    """Refuse a table without rows, and a missing score."""
    if not len(scores):
        raise table.error("no scores follow. The file may be cut short.")
    if np.isnan(scores.min(initial=0)):
        width = len(columns)
        refuse_rows(
            np.isnan(scores.ravel()),
            lambda at: table.place(at // width, columns[at % width]),
            _NO_SCORE,
        )


def unknown_layout(table: Table) -> ReadError:
    """Make the error about a table that is no known kind of score file."""
    return table.error(
        "expected a matrix with the probes' ids among those of its columns, or a list "
        "with one score in each row, beside a probe and a gallery id or a flag for "
        "genuine pairs."
        + advise(
            option("columns") + " to name a list's score, probe, gallery or genuine",
            option("format", "matrix") + " if the first row and column are ids",
            option("trials") + " with a key that marks each pair",
            option("mates") + " with a file that lists each probe's mate",
            option("impostors") + " with the other scores, if these are genuine",
        )
    )


def find_score(table: Table, given: Roles) -> int:
    """Go by the caller, then by the header, then by the cells."""
    roles = table.locate(given)
    for role in roles.keys() & SCORE_ROLES:
        return roles[role]
    free = [column for column in table.columns if column not in roles.values()]
    named = [column for column in free if _names.is_score(table.header[column])]
    if named := [column for column in named if holds_numbers(table, column)] or named:
        return table.only(named, "score", given)
    free = [c for c in free if not _names.is_column_name(table.header[c])] or free
    numbers = [column for column in free if holds_numbers(table, column)]
    fractions = [column for column in numbers if holds_fractions(table, column)]
    if len(fractions) > 1 or not numbers:
        raise unknown_layout(table)
    others = [c for c in numbers if not all(map(is_flag, table.cells(c)))]
    if fractions or not others or others[-1] == numbers[-1]:
        return (fractions or numbers)[-1]
    if len(table.columns) == 3 and not table.has_header:  # two ids and a binary score
        return numbers[-1]
    if len(free) > 2 and not table.has_header:
        fix = table.naming(given, genuine=numbers[-1], score=others[-1])
        problem = "the last column may hold scores, or mark the genuine pairs."
        raise table.error(problem + advise(fix, table.naming(given, score=numbers[-1])))
    return others[-1]


class Comparisons:
    """The `scores` of a list, and its other columns as `ids`, by their positions.

    A key has no column of scores, and leaves `score` at -1.
    """

    def __init__(self, table: Table, given: Roles, score: int = -1) -> None:
        self.table, self.given, self.score = table, given, score
        self.roles = table.locate(given)
        others = [c for c in table.columns[:_MOST_COLUMNS] if self._may_matter(c)]
        others = sorted({*others, *self.roles.values()} - {score})
        numbers = [] if score < 0 else [score]
        coded, scores = table.read(others, numbers)
        check_scores(table, scores, numbers)
        self.ids, self.scores = dict(zip(others, coded, strict=True)), scores.ravel()
        self.free = [column for column in others if column not in self.roles.values()]

    def _may_matter(self, column: int) -> bool:
        """Skip row numbers, unused columns and the scores of other models."""
        table, cells = self.table, self.table.cells(column)
        if _names.as_ids(name := table.header[column]) and plain(name) != "index":
            return True
        is_first = table.has_header and column == table.columns[0]
        if is_first and _names.is_row_number(name) and "".join(cells).isdigit():
            return len(set(cells)) < len(cells)
        has_many = len(set(cells)) > min(MOST_MODELS, len(cells) / 2)
        return any(cells) and not (has_many and holds_fractions(table, column))

    def name(self, column: int) -> str:
        """Return a column's name."""
        return self.table.header[column]

    def naming(self, **roles: int) -> str:
        """Spell the option that also gives these columns these roles."""
        is_replaced = FLAG_ROLES if roles.keys() & FLAG_ROLES else ()
        kept = {role: n for role, n in self.given.items() if role not in is_replaced}
        return self.table.naming(kept, **roles)

    @property
    def score_type(self) -> str:
        """Which way the scores run, or "auto"."""
        named = _names.score_type(self.name(self.score))
        return "distance" if "distance" in self.given else named or "auto"

    def holds_flags(self, column: int) -> bool:
        """Tell a column of flags. It has both kinds, unless its words say which."""
        values = self.ids[column].values
        if len(values) > _MOST_SPELLINGS or not all(map(is_flag, values)):
            return False
        return len(set(map(as_flag, values))) > 1 or _names.names_its_kind(values[0])

    def flag_role(self, column: int) -> str:
        """Say whether a column's flags are true for "genuine" or "impostor" pairs."""
        stated = self.roles.keys() & FLAG_ROLES
        return min(stated, default=_names.flag_role(self.name(column)) or "genuine")

    def are_genuine(self, column: int) -> Array:
        """Parse each row's flag."""
        flags, is_negated = self.ids[column], self.flag_role(column) == "impostor"
        kinds = {plain(value): value for value in flags.values[:_MOST_SPELLINGS]}
        if "spoof" in kinds and kinds.keys() & {"target", "nontarget"}:
            raise ReadError(
                f"{flags.place_of(kinds['spoof'])}: the trials are of three kinds. To "
                "judge the speaker verifier, leave out the lines with 'spoof'. To "
                "judge it against attacks, leave out those with 'nontarget', and write "
                "'nontarget' for 'spoof'."
            )
        problem = "is not a flag such as 1 or 0, true or false, target or nontarget."
        flags.require(is_flag, problem + advise(option("columns") + " to name them"))
        return flags.expand(lambda cell: as_flag(cell, is_negated), bool)

    def unclear_flags(self, columns: list[int], *other_ways: str) -> ReadError:
        """Make the error about flags that neither a name nor the caller explains."""
        shown = " or ".join(map(self.table.describe, columns))
        column = min(columns, key=lambda c: is_cut(self.scores, self.are_genuine(c)))
        named = _names.flag_role(self.name(column))
        score = {} if self.table.has_header or self.score < 0 else {"score": self.score}
        roles = [named] if named else FLAG_ROLES
        ways = [self.naming(**{role: column}, **score) for role in roles]
        problem = f"{shown} may mark the genuine pairs or the impostors, or hold ids."
        return self.table.error(problem + advise(*ways, *other_ways))

    def combined(self, columns: Iterable[int]) -> Array:
        """Number the distinct combinations of some columns as they first appear."""

        def extended(codes: Array, column: Coded) -> Array:
            return in_order_of_appearance(codes * len(column.values) + column.codes)[1]

        first, *others = map(self.ids.__getitem__, columns)
        return reduce(extended, others, first.codes)

    def find_twins(self, taken: Collection[int | None]) -> dict[str, list[int]]:
        """Return the columns with names such as ``image1`` and ``image2``, by stem."""
        groups = defaultdict(list)
        for column in self.ids.keys() - taken:
            if (stem := _names.without_side(self.name(column))) is not None:
                groups[stem].append(column)
        return {stem: sorted(pair) for stem, pair in groups.items() if len(pair) == 2}

    def find_pair(self, taken: Collection[int | None]) -> list[int]:
        """Find the ids of a list that has flags. Identities go before their samples."""
        twins, ranked = self.find_twins(taken), []
        for stem, pair in twins.items():
            ids = _names.as_ids(stem or "image")
            if ids and not ids.is_camera:
                # A label or a class may be a trait, or a system's guess.
                ranked.append((1 if stem in ("label", "class") else ids.priority, pair))
        if ranked:
            return max(ranked)[1]
        others = [column for column in self.ids if column not in taken]
        if not self.table.has_header:
            return others if len(others) == 2 else []
        varied = list(filter(self._holds_varied_text, others))
        pairs = [pair for pair in twins.values() if set(pair) <= set(varied)]
        return pairs[0] if pairs else varied if len(varied) == 2 else []

    def _holds_varied_text(self, column: int) -> bool:
        values, codes, _ = self.ids[column]
        fewest = min(_FEWEST_IDS, max(len(codes) // 4, 2))
        return not is_numeric(values[0]) and len(values) >= fewest

    def check_first_row(self) -> None:
        """Refuse a first row such as ``Fold 1`` or ``img,2024``, which may be none."""
        table = self.table
        first, *others = table.cells(self.score)
        if table.has_header or not (others and first.isdigit()):
            return
        if not all(
            is_number(cell) and not cell.lstrip("-").isdigit() for cell in others
        ):
            return
        scores = list(map(as_float, others))
        is_far = float(first) > max(1, *scores) + 3 * max(np.ptp(scores), 1)
        ids = [table.cells(column) for column in self.ids]
        is_series = first == "0" and not ids  # pandas' name for a lone column
        if is_far or is_series or (ids and all(map(_begins_unlike, ids))):
            raise ReadError(
                f"{table.place(0)}: {listing(table.head[0])} may be a title or a "
                "header, since its number is whole and no other is. If so, begin the "
                f"line with '# '. If it is a score, write {first}.0."
            )

    def check_commas(self) -> None:
        """Refuse rows whose last two cells may be one number with a decimal comma."""
        table = self.table
        if table.separator != "," or table.has_header or len(table.columns) in (1, 3):
            return
        before, last = (table.cells(column) for column in table.columns[-2:])
        if all(c.lstrip("-").isdigit() for c in before) and "".join(last).isdigit():
            raise table.error(
                "the commas may separate cells or mark decimals. If they mark "
                "decimals, write points. If the scores are whole, pass "
                + self.naming(score=table.columns[-1])
                + "."
            )


def _begins_unlike(cells: list[str]) -> bool:
    """Tell a first cell that is new among few values, or a word among numbered ids."""
    first, *others = cells
    if first in others:
        return False
    has_digit = [any(map(str.isdigit, cell)) for cell in cells]
    is_word = not has_digit[0] and all(has_digit[1:])
    return is_word or 2 * len(set(others)) <= len(others) or len(others) < 3


def is_cut(scores: Array, flags: Array) -> bool:
    """Tell whether one threshold on the scores gives exactly these flags."""
    if not scores.size or flags.all() or not flags.any():
        return False
    marked, others = scores[flags], scores[~flags]
    return bool(marked.min() >= others.max() or marked.max() <= others.min())


def joined_ids(first: Coded, second: Coded) -> tuple[list[str], Array]:
    """Return the distinct ids of two columns, and each row's two codes."""
    names, codes, _ = Coded.of(first.values + second.values)
    codes = codes.astype(np.int32)
    both = codes[first.codes], codes[len(first.values) :][second.codes]
    return names, np.column_stack(both)


def as_strings(ids: Coded, file: File) -> Array:
    """Return the id of each row. NumPy pads each to the length of the longest."""
    n_rows = max(len(ids.codes), len(ids.values))
    file.check_size(4 * max(map(len, ids.values)) * n_rows, "the ids")
    return np.array(ids.values)[ids.codes]


def first_repeat(keys: Array) -> list[int]:
    """Return the first two rows that have the same key, if there are any."""
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    later = int((firsts[codes] != np.arange(len(keys))).argmax())
    return [int(firsts[codes[later]]), later] if later else []
