"""Which column of a list is which: by the caller, the header, or the usual order."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._score_files import _names
from skcmc.io._score_files._comparisons import Comparisons, joined_ids, unknown_layout
from skcmc.io._score_files._names import FLAG_ROLES, SAMPLES, SIDES
from skcmc.io._text import advise

# Of two, three or four ids before the score, those of the probe and of the gallery.
_USUAL_ORDERS = {2: ([0], [1]), 3: ([1, 2], [0]), 4: ([2, 3], [0, 1])}
_N_IDS = {"long": (2,), "pyeer": (2,), "bob": (3, 4)}
# A column that the caller names ranks above, or below, any that a header names.
_GIVEN_IDENTITY, _GIVEN_SAMPLE = 9, -1


@dataclass(frozen=True)
class Layout:
    """The roles of a list's columns.

    Each of the `sides` lists a column of identities, and then those that tell their
    samples apart. Without sides, the `flag` alone says which pairs are genuine.
    """

    rows: Comparisons
    format: str
    flag: int | None = None
    sides: tuple[list[int], ...] = ()

    @cached_property
    def pair(self) -> list[int]:
        """The two columns of ids, in the file's order, if there are any."""
        if self.sides:
            return sorted(side[0] for side in self.sides)
        ids, flags = self.rows.ids, self.rows.ids[self.flag or 0].values
        pair = self.rows.find_pair([self.flag])
        is_countermeasure = "spoof" in map(str.lower, flags)  # a trial has one id
        has_gaps = any("" in ids[column].values for column in pair)
        return [] if has_gaps or is_countermeasure else pair

    @cached_property
    def pair_ids(self) -> tuple[list[str], Array] | None:
        """The distinct ids, and each row's two codes."""
        if not self.pair:
            return None
        return joined_ids(*(self.rows.ids[column] for column in self.pair))

    @cached_property
    def same_ids(self) -> Array:
        """Which rows have one id on both sides."""
        if self.pair_ids is None:
            return np.zeros(len(self.rows.scores), dtype=bool)
        return np.equal(*self.pair_ids[1].T)

    @cached_property
    def flags(self) -> Array:
        """Which rows the column of flags marks as genuine."""
        assert self.flag is not None
        return self.rows.are_genuine(self.flag)

    @cached_property
    def samples(self) -> tuple[Array, ...]:
        """Each row's place among the probes, and among the gallery's entries."""
        return tuple(map(self.rows.combined, self.sides))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The numbers of probes and of gallery entries."""
        return tuple(int(codes.max()) + 1 for codes in self.samples)

    @cached_property
    def cells(self) -> Array:
        """Each row's place in a table of that shape, counted row by row."""
        return self.samples[0] * self.shape[1] + self.samples[1]

    @cached_property
    def matrix(self) -> Array | None:
        """That table, if the rows fill each of its places once."""
        if not self.sides or self.shape[0] * self.shape[1] != len(self.rows.scores):
            return None
        matrix = np.full(len(self.rows.scores), np.nan)
        matrix[self.cells] = self.rows.scores
        return None if np.isnan(matrix.max()) else matrix.reshape(self.shape)


def find_layout(rows: Comparisons, format: str | None) -> Layout:
    """Give the columns their roles, or say which option would."""
    ranks = [_ranks(rows, side) for side in SIDES]
    if not ranks[1]:  # without a gallery, y_true is a flag and not the probe's identity
        ranks[0] = {c: r for c, r in ranks[0].items() if not _is_named_flag(rows, c)}
    spare = [c for c in rows.free if c not in ranks[0] | ranks[1]]
    flag = _find_flag(rows, spare, has_ids=rows.given.keys() >= {*SIDES})
    spare = [c for c in spare if c != flag and not _is_named_flag(rows, c)]
    # A side that has only the caller's samples still lacks its identities.
    lacking = [side for side in ranks if max(side.values(), default=-1) < 0]
    if len(lacking) == len(spare) == 1:
        if flag is None and rows.holds_flags(spare[0]):
            side = SIDES[ranks.index(lacking[0])]
            raise rows.unclear_flags(spare, rows.naming(**{side: spare[0]}))
        lacking.pop()[spare[0]] = 1
    if not lacking:
        sides = tuple(_side(rows, *pair) for pair in zip(SIDES, ranks, strict=True))
        firsts = {_names.words(name)[:1] for name in rows.table.header}
        is_bob = firsts & {("bio",), ("claimed",)}
        return Layout(rows, "bob" if is_bob else "long", flag, sides)
    if flag is not None:
        return Layout(rows, "pairs", flag)
    if len(lacking) == 1:
        raise unknown_layout(rows.table)
    return _by_order(rows, spare, format)


def _ranks(rows: Comparisons, side: str) -> dict[int, int]:
    """Find the columns of one side. That of the identities ranks highest."""
    named = {column: _names.as_ids(rows.name(column)) for column in rows.free}
    ranks = {c: ids.priority for c, ids in named.items() if ids and ids.side == side}
    for role, rank in (side, _GIVEN_IDENTITY), (f"{side}_sample", _GIVEN_SAMPLE):
        if role in rows.roles:
            ranks[rows.roles[role]] = rank
    return ranks


def _side(rows: Comparisons, name: str, ranks: dict[int, int]) -> list[int]:
    ids = {c: rank for c, rank in ranks.items() if not is_camera(rows, c)}
    if not ids:
        raise rows.table.error(f"the {name}'s camera has no column of ids beside it.")
    best = [column for column in ids if ids[column] == max(ids.values())]
    identity = rows.table.only(best, name, rows.given)
    return [identity, *(column for column in ranks if column != identity)]


def is_camera(rows: Comparisons, column: int) -> bool:
    """Tell a column such as ``q_camid``, unless the caller gave it another role."""
    ids = _names.as_ids(rows.name(column))
    return bool(ids and ids.is_camera and column in rows.free)


def _is_named_flag(rows: Comparisons, column: int) -> bool:
    return column in rows.free and _names.flag_role(rows.name(column)) is not None


def _find_flag(rows: Comparisons, spare: list[int], has_ids: bool) -> int | None:
    """Go by the caller, the names, or words such as "nontarget"."""
    for role in rows.roles.keys() & FLAG_ROLES:
        return rows.roles[role]
    values = {column: rows.ids[column].values for column in spare}
    named = [column for column in spare if _is_named_flag(rows, column)]
    flags = [column for column in named if all(map(_names.is_flag, values[column]))]
    flags = flags or [
        column
        for column in spare
        if all(map(_names.names_its_kind, values[column]))
        or ("spoof" in values[column] and len(values[column]) < 5 and not has_ids)
    ]
    if not flags and not has_ids:  # a damaged flag is reported, and not passed over
        flags = [c for c in named if any(map(_names.is_flag, values[c]))]
    # Beside the flags, ASVspoof's sources may all be "bonafide".
    flags = [column for column in flags if len(values[column]) > 1] or flags
    if len(flags) > 1:
        first, *others = map(rows.are_genuine, flags)
        if not all(np.array_equal(first, other) for other in others):
            raise rows.unclear_flags(flags)
    return flags[0] if flags else None


def _by_order(rows: Comparisons, spare: list[int], format: str | None) -> Layout:
    """Take the usual order, unless the cells contradict it."""
    table = rows.table
    if format in _N_IDS and len(spare) not in _N_IDS[format]:
        widths = " or ".join(str(n + 1) for n in _N_IDS[format])
        problem = f" needs {widths} cells in each line, or a header that names them."
        raise table.error(
            option("format", format) + problem + advise(option("columns"))
        )
    flags = [] if format in _N_IDS else list(filter(rows.holds_flags, spare))
    is_bare = not table.has_header or format is not None
    if is_bare and len(spare) == 1:
        return Layout(rows, "pairs", spare[0])

    usual = None
    is_last = rows.score in rows.roles.values() or all(c < rows.score for c in spare)
    if is_last and (len(spare) == 2 or (is_bare and len(spare) in _USUAL_ORDERS)):
        sides = tuple([spare[at] for at in side] for side in _USUAL_ORDERS[len(spare)])
        for side, role in zip(sides, SAMPLES, strict=True):
            if role in rows.roles:
                side.append(rows.roles[role])
        usual = Layout(rows, "long" if len(spare) == 2 else "bob", None, sides)
        # Two people, or the two samples of each, may be called 0 and 1.
        if not flags or usual.matrix is not None or set(flags) >= set(usual.pair):
            if format is None:
                _check_order(usual)
            return usual
    if is_bare and len(spare) == 3 and len(flags) == 1:
        flagged = Layout(rows, "pairs", flags[0])
        if _flags_fit(flagged):
            return flagged
    if flags:
        as_usual = [option("format", usual.format)] if usual else []
        raise rows.unclear_flags(flags, *as_usual)
    raise unknown_layout(table)


def _flags_fit(layout: Layout) -> bool:
    """Tell flags from the numbers of two samples: a pair of ids has just one flag."""
    flags, same = layout.flags, layout.same_ids
    if not same.any():
        return True
    pairs = layout.rows.combined(layout.pair)
    return not (same & ~flags).any() and not np.isin(pairs[flags], pairs[~flags]).any()


def _check_order(layout: Layout) -> None:
    """Refuse columns that may be the scores of a matrix, or stand in another order."""
    rows, table = layout.rows, layout.rows.table
    is_small = not table.has_header and len(table.head) <= len(table.columns)
    if is_small and not rows.given and all(c.isdigit() for r in table.head for c in r):
        ways = advise(option("format", layout.format), option("format", "matrix"))
        problem = "all cells are whole, so ids cannot be told from scores."
        raise table.error(problem + ways)
    values = {c: set(rows.ids[c].values) for side in layout.sides for c in side}

    def shared(one: int, other: int) -> float:
        return len(values[one] & values[other]) / len(values[one] | values[other])

    if (usual := shared(*layout.pair)) >= 0.5:
        return
    for pair in combinations(sorted(values), 2):
        if set(pair) & set(layout.pair) and shared(*pair) > max(0.5, 2 * usual):
            other = replace(layout, sides=([pair[0]], [pair[1]]))
            if other.same_ids.mean() <= 0.5:
                order = *pair, *sorted(values.keys() - set(pair))
                fix = rows.naming(**dict(zip(SIDES + SAMPLES, order, strict=False)))
                shown = " and ".join(map(table.describe, pair))
                problem = f"{shown} share more ids than bob's identities would."
                raise table.error(problem + advise(fix, option("format", "bob")))
