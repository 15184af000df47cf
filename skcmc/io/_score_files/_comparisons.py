"""The lines of a list, and the signs of a wrong order of columns or of copies."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.io._coded import Coded, factorize
from skcmc.io._numbers import is_number
from skcmc.io._score_files import _names
from skcmc.io._score_files._header import SAMPLES, SIDES, Body, Column, Header, advise
from skcmc.io._score_files._ids import PairIds, are_equal, combine, first_repeat
from skcmc.io._score_files._layout import Layout, find_pair
from skcmc.io._text import ReadError

_MOST_COLUMNS, _MOST_MODELS, _FEWEST_PAIRS, _MOST_SPELLINGS = 30, 50, 4, 12


@dataclass(frozen=True)
class Comparisons:
    """A score on each line, with flags, the ids of both sides, or both."""

    layout: Layout
    body: Body
    pair: list[Column]  # the two ids, in the file's order, if it has them
    copies: "Copies"

    @staticmethod
    def read(layout: Layout) -> "Comparisons":
        """Read the whole list."""
        header, copies = layout.header, Copies(layout)
        pair = sorted(layout.identities or header.given_as(SIDES))
        if len(pair) < 2:
            pair = find_pair(header, [layout.score, layout.flag])
        ids = layout.ids + ([layout.flag] if layout.flag else [])
        optional = pair + copies.key + copies.suspects
        body = header.read(ids, [layout.score.index], optional)
        lines = Comparisons(layout, body, pair, copies)
        return _as_the_cells_say(lines) if layout.is_guess else lines

    @property
    def header(self) -> Header:
        """The names of the columns."""
        return self.layout.header

    @property
    def scores(self) -> Array:
        """The score of each line."""
        return self.body.scores[:, 0]

    def ids(self, columns: list[Column]) -> list[Coded]:
        """Return what each line has in these columns."""
        return [self.body.ids[column] for column in columns]

    @cached_property
    def flags(self) -> Array:
        """Which lines the column of flags marks as genuine."""
        assert self.layout.flag
        fix = advise("columns", "impostors")
        return self.header.are_genuine(self.layout.flag, self.body, fix)

    @cached_property
    def pair_ids(self) -> PairIds | None:
        """The two ids of each line, if the file has them all."""
        ids = self.ids(self.pair)
        has_all = ids and not any("" in column.values for column in ids)
        return PairIds.of(*ids) if has_all else None

    @cached_property
    def same_ids(self) -> Array:
        """Which lines have one id on both sides."""
        if not self.layout.sides and self.pair_ids:  # needed anyway, and faster
            return np.equal(*self.pair_ids.codes.T)
        return are_equal(*self.ids(self.pair))

    @cached_property
    def samples(self) -> tuple[Array, ...]:
        """Each line's row and column in a table of probes by gallery entries."""
        return tuple(combine(self.ids(side)) for side in self.layout.sides)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of that table."""
        return tuple(int(codes.max()) + 1 for codes in self.samples)

    @cached_property
    def cells(self) -> Array:
        """Each line's place in it, counted row by row."""
        return np.ravel_multi_index(self.samples, self.shape)

    @cached_property
    def matrix(self) -> Array | None:
        """The table itself, if the lines fill each of its places once."""
        if self.shape[0] * self.shape[1] != len(self.scores):
            return None
        matrix = np.full(self.shape, np.nan)
        matrix[self.samples] = self.scores
        return None if np.isnan(matrix.max()) else matrix

    @cached_property
    def repeat(self) -> list[int]:
        """The first two rows that compare the same samples, if any do."""
        return first_repeat(self.cells) if self.matrix is None else []

    def of_samples(self, column: Column) -> Coded:
        """Return what each probe, or each gallery entry, has in one of its columns."""
        side, ids = int(column in self.layout.sides[1]), self.body.ids[column]
        codes = np.arange(self.shape[side])
        if len(self.layout.sides[side]) > 1:
            codes[self.samples[side]] = ids.codes
        return ids._replace(codes=codes)


def _as_the_cells_say(lines: Comparisons) -> Comparisons:
    """Hold the usual order against the whole file, whose flags may come sorted."""
    layout, header, ids = lines.layout, lines.header, lines.body.ids
    if not layout.sides or layout.flag:
        return lines
    flags = [column for column in layout.ids if _holds_both_flags(ids[column])]
    if set(flags) >= set(layout.identities):  # two people, called 0 and 1
        are_named = any(header.names) and layout.format == "long"
        flags.sort(key=header.may_be_decisions)
        flags = flags if are_named and len(lines.scores) > 4 else []
    if flags and lines.matrix is None:
        pair = sorted(set(layout.ids) - set(flags))
        if len(header.names) == 4 and len(pair) == 2:
            sides = tuple([column] for column in pair)
            flagged = Layout(header, "pairs", layout.score, flags[0], sides)
            if _flags_fit(read := replace(lines, layout=flagged, pair=pair)):
                return read
        problem = f"{flags[0]} may hold ids, or mark the genuine pairs"
        raise _ambiguous(lines, problem, genuine=flags[0], score=layout.score)
    if len(layout.ids) > 2:
        _check_bobs_order(lines)
    return lines


def _holds_both_flags(ids: Coded) -> bool:
    is_few = len(ids.values) <= _MOST_SPELLINGS
    return is_few and set(map(_names.as_flag, ids.values)) == {True, False}


def _flags_fit(lines: Comparisons) -> bool:
    """Tell flags from the numbers of two samples: a pair of ids has just one."""
    flags, same = lines.flags, lines.same_ids
    if not same.any():
        return True
    has_both = np.isin(lines.cells[flags], lines.cells[~flags]).any()
    return not has_both and not (same & ~flags).any()


def _check_bobs_order(lines: Comparisons) -> None:
    """Refuse four or five columns that seem to stand in another order."""
    identities, last = lines.layout.identities, lines.layout.score
    ids = {column: lines.body.ids[column].values for column in sorted(lines.layout.ids)}
    if np.isin(lines.scores, (1, 0, -1)).all():
        for column in sorted(ids.keys() - identities, reverse=True):
            if len(ids[column]) > 2 and all(map(is_number, ids[column])):
                problem = "the last column may hold scores, or mark the genuine pairs"
                raise _ambiguous(lines, problem, genuine=last, score=column)

    def overlap(one: Column, other: Column) -> float:
        n_shared = len(set(ids[one]).intersection(ids[other]))
        return n_shared / (len(ids[one]) + len(ids[other]) - n_shared)

    usual = overlap(*identities)
    for one, other in combinations(ids, 2) if usual < 0.5 else ():
        has_identity = one in identities or other in identities
        fits_better = has_identity and overlap(one, other) > max(0.5, 2 * usual)
        if fits_better and are_equal(*lines.ids([one, other])).mean() <= 0.5:
            problem = f"{one} and {other} share more ids than bob's identities would"
            order = one, other, *sorted(ids.keys() - {one, other})
            roles = dict(zip(SIDES + SAMPLES, order, strict=False))
            raise _ambiguous(lines, problem, score=last, **roles)


def _ambiguous(lines: Comparisons, problem: str, **roles: Column) -> ReadError:
    positions = option("columns", {role: c.position for role, c in roles.items()})
    fix = advise(positions + ", which counts from 0", lines.layout.format)
    return lines.header.sheet.error(lines.body.lines[0], f"{problem}." + fix)


class Copies:
    """Notices a list that holds its pairs several times over, as for several models.

    The `key` columns name a pair, and each of the `suspects` may tell its copies apart.
    """

    def __init__(self, layout: Layout) -> None:
        header, given = layout.header, layout.header.given_as(SIDES + SAMPLES)
        columns = sorted([*header.free[:_MOST_COLUMNS], *given])
        self._varying = [
            column
            for column in (columns if any(header.names) else ())
            if column not in (layout.score, layout.flag)
            and not (_names.is_score(column.name) or _counts_lines(column))
            and len(column.values) > 1
        ]
        suspects = [
            column
            for column in self._varying
            if column not in (*given, *layout.identities)
            and (column not in layout.ids or _is_model(column))
            and not _names.is_repetition(column.name)
            and len(column.values) <= _MOST_MODELS
        ]
        self.suspects = sorted(suspects, key=_is_model, reverse=True)
        models = list(filter(_is_model, suspects))
        key = [c for c in self._varying if not c.holds_scores and c not in models]
        key.sort(key=lambda column: -len(column.values))
        needed = layout.ids if layout.sides else [*key[:2], *given]
        self.key = [column for column in key if column in needed]

    def warn(self, lines: Comparisons) -> None:
        """Warn if the figures would pool several models."""
        path = lines.header.sheet.path
        if column := self.telling_column(lines):
            advice = about_copies(lines.header, column)
            warn(f"{path}: the same pairs repeat, and " + advice)
        elif self._are_doubled(lines):
            warn(
                f"{path}: the pairs repeat, and each copy counts. If the file holds "
                "several models or runs, save each to a file of its own."
            )

    def telling_column(self, lines: Comparisons) -> Column | None:
        """Return the column under each of whose values the same pairs come again."""
        return next((c for c in self.suspects if self._tells_apart(lines, c)), None)

    def _tells_apart(self, lines: Comparisons, column: Column) -> bool:
        layout, ids = lines.layout, lines.body.ids
        key = [other for other in self.key if other != column]
        if not key:
            return _is_model(column) and not layout.sides
        if layout.sides and layout.identities[1] not in self._varying:
            return False  # they may be the enrolled models of that one identity
        if layout.sides and column not in layout.ids and not lines.repeat:
            return False
        pairs = combine(lines.ids(key))
        n_lines = np.bincount(pairs)

        def n_values(other: Coded) -> Array:
            """Count the distinct values that each pair has in another column."""
            rows, _ = factorize(pairs * len(other.values) + other.codes)
            return np.bincount(pairs[rows])

        is_copied = 2 * n_lines > max(len(column.values), 2)
        is_copied &= n_lines == n_values(ids[column])
        if layout.flag:
            has_one_flag = n_values(ids[layout.flag]) == 1
            is_copied &= has_one_flag
            # A lone column may name people, who have trials of both kinds.
            names_pairs = has_one_flag.all() and len(ids[layout.flag].values) > 1
            if len(key) == 1 and not names_pairs and not _is_model(column):
                return False
        return bool(2 * n_lines[is_copied].sum() > len(pairs))

    def _are_doubled(self, lines: Comparisons) -> bool:
        """Tell whether nearly all pairs of samples repeat equally often."""
        flag, identities = lines.layout.flag, lines.layout.identities
        if flag and identities and not any(lines.header.names):
            key = lines.ids(identities)
        elif flag and not identities and len(self.key) == len(self._varying) == 2:
            key = lines.ids([*self.key, flag])
        else:
            return False
        same, counts = are_equal(*key[:2]), np.bincount(combine(key))
        are_samples = not same.any() or (lines.flags & ~same).any()
        usual = np.bincount(counts).argmax()
        is_even = usual > 1 and np.mean(counts == usual) > 0.9
        return bool(are_samples and is_even and len(counts) >= _FEWEST_PAIRS)


def about_copies(header: Header, column: Column) -> str:
    """Name the column that tells the copies of a pair apart, and what to do."""
    role = "gallery_sample" if _is_model(column) else "probe_sample"
    return f"{column} tells the copies apart." + header.pooling_advice(column, role)


def _is_model(column: Column) -> bool:
    return _names.is_model(column.name)


def _counts_lines(column: Column) -> bool:
    """Tell a running number, which differs on each line whatever the pair."""
    if not all(cell.isdecimal() and len(cell) < 20 for cell in column.cells):
        return False
    return all(earlier < later for earlier, later in pairwise(map(int, column.cells)))
