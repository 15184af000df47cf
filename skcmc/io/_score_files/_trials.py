"""Scores joined to a key by their two ids, as Kaldi, VoxSRC and NIST write them."""

from itertools import permutations

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._coded import Coded
from skcmc.io._containers import open_table
from skcmc.io._score_files import _names
from skcmc.io._score_files._comparisons import (
    Comparisons,
    find_score,
    first_repeat,
    joined_ids,
    vocabulary,
)
from skcmc.io._score_files._names import FLAG_ROLES, SIDES
from skcmc.io._score_files._table import Request, ScoreTable
from skcmc.io._text import File, ReadError, advise, quote

_NEEDS_FLAGS = option("trials") + " needs two ids and a flag on each line, such as "
_NEEDS_FLAGS += "target or nontarget, or 1 or 0. The scores go first."


def read_trials(request: Request, key_file: File) -> ScoreTable:
    """List the key's pairs, in its order. Flags among the roles are the key's."""
    of_key = {r: name for r, name in request.given.items() if r in FLAG_ROLES}
    of_scores = {r: name for r, name in request.given.items() if r not in of_key}
    table = open_table(request.file, vocabulary(of_scores))
    if len(table.columns) < 3:
        problem = " never goes by the order of lines. Write two ids beside each score."
        raise table.error(option("trials") + problem)
    scored = Comparisons(table, of_scores, find_score(table, of_scores))
    words = vocabulary(of_key)._replace(is_value=_names.is_flag)
    if not (key_table := open_table(key_file, words)).head:
        raise ReadError(f"{key_file}: " + _NEEDS_FLAGS)
    key = Comparisons(key_table, of_key)

    pair = _scored_pair(scored)
    key_pair = _key_pair(key, scored, pair)
    genuine = key.are_genuine(_key_flag(key, key_pair))
    remark = f"joined to {key_file}"
    if key_pair[0] > key_pair[1]:
        pair, key_pair = pair[::-1], key_pair[::-1]
        remark += ", which has the ids in the other order"
    ours, theirs = [scored.ids[c] for c in pair], [key.ids[c] for c in key_pair]
    our_sides, their_sides = _channel(scored, pair), _channel(key, key_pair)
    if our_sides and their_sides and len({*our_sides.values, *their_sides.values}) > 1:
        ours[1] = _by_channel(ours[1], our_sides)
        theirs[1] = _by_channel(theirs[1], their_sides)
    return ScoreTable(
        y_true=genuine,
        y_score=scored.scores[_join(scored, ours, key, theirs)],
        score_type=scored.score_type,
        format="pairs",
        _ids=joined_ids(*theirs),
        _remark=remark,
    )


def _scored_pair(rows: Comparisons) -> list[int]:
    """Return the two columns of ids. Samples go before their identities."""
    named = sorted(rows.roles[side] for side in SIDES if side in rows.roles)
    n_values = {column: len(ids.values) for column, ids in rows.ids.items()}
    pair = list(rows.ids)
    if twins := rows.find_twins([]).values():
        pair = max(twins, key=lambda twin: sum(map(n_values.__getitem__, twin)))
    if len(pair) > 2:
        pair = [c for c in pair if n_values[c] > 1 and not rows.holds_flags(c)]
    pair = named if len(named) == 2 else pair
    if len(pair) != 2 or not set(named) <= set(pair):
        problem = "expected two ids beside each score, but cannot tell which they are."
        fix = advise(option("columns") + " to name the probe and the gallery")
        raise rows.table.error(problem + fix)
    return pair


def _key_pair(key: Comparisons, scored: Comparisons, pair: list[int]) -> list[int]:
    """Return the key's columns with the first and the second ids of the scores.

    Keys have many layouts, so these are whichever hold the most scored trials.
    """
    first, second = (scored.ids[column] for column in pair)
    cells = {column: key.table.cells(column) for column in key.free}
    sampled = set().union(*cells.values())
    is_near = first.expand(sampled.__contains__, bool)
    is_near &= second.expand(sampled.__contains__, bool)
    trials = {
        (first.at(row), second.at(row)) for row in np.flatnonzero(is_near).tolist()
    }

    def fit(columns: tuple[int, ...]) -> tuple[int, int, bool]:
        """Where all were tried against all, the names decide, and then the order."""
        listed = zip(*map(cells.__getitem__, columns), strict=True)
        n_alike = 0
        for ours, theirs in zip(
            map(scored.name, pair), map(key.name, columns), strict=True
        ):
            side = _names.side_of_trial(ours)
            n_alike += bool(ours and ours == theirs)
            n_alike += bool(side and side == _names.side_of_trial(theirs))
        return sum(map(trials.__contains__, listed)), n_alike, columns[0] < columns[1]

    best = max(permutations(cells, 2), key=fit, default=None)
    if best is None or not fit(best)[0]:
        raise key.table.error(
            f"no trial has a score in {scored.table.name}, which begins with "
            f"{_shown([first, second], 0)}. A key has two ids and a flag on each line. "
            "Write the ids alike, with the same folders and extensions."
        )
    return list(best)


def _key_flag(key: Comparisons, pair: list[int]) -> int:
    for role in key.roles.keys() & FLAG_ROLES:
        return key.roles[role]
    free = [column for column in key.free if column not in pair]
    if not free:
        raise key.table.error(_NEEDS_FLAGS)
    kinds = [c for c in free if any(map(_names.names_its_kind, key.ids[c].values[:9]))]
    kinds = [column for column in kinds if len(key.ids[column].values) > 1] or kinds
    flags = list(filter(key.holds_flags, free))
    named = [column for column in flags if _names.flag_role(key.name(column))]
    column = key.table.only(kinds or named or flags or free, "genuine", key.given)
    if key.name(column) and column in flags and column not in kinds + named:
        raise key.unclear_flags([column])
    return column


def _channel(rows: Comparisons, pair: list[int]) -> Coded | None:
    """Return NIST's sides of each recording."""
    for column in rows.ids.keys() - pair:
        if _names.words(rows.name(column)) in (("side",), ("channel",)):
            return rows.ids[column].map(str.lower)
    return None


def _by_channel(ids: Coded, channels: Coded) -> Coded:
    """Make each side of a recording an id of its own, such as ``seg7:b``."""
    n = len(channels.values)
    both = Coded.of_integers(ids.codes * n + channels.codes, ids.place)
    return both.map(lambda code: f"{ids.values[code // n]}:{channels.values[code % n]}")


def _shown(ids: list[Coded], row: int) -> str:
    return " with ".join(quote(column.at(row)) for column in ids)


def _join(
    scored: Comparisons, ours: list[Coded], key: Comparisons, theirs: list[Coded]
) -> Array:
    """Return the row of each trial's score."""
    own, wanted = (np.zeros(len(ids[0].codes), np.int64) for ids in (ours, theirs))
    for our, their in zip(ours, theirs, strict=True):
        names, codes, _ = Coded.of(our.values + their.values)
        own = own * len(names) + codes[our.codes]
        wanted = wanted * len(names) + codes[len(our.values) :][their.codes]
    our_order, their_order = np.argsort(own), np.argsort(wanted)
    ordered = own[our_order]
    if np.array_equal(ordered, wanted[their_order]) and np.diff(ordered).all():
        rows = np.empty_like(our_order)
        rows[their_order] = our_order
        return rows

    def error(rows: Comparisons, ids: list[Coded], row: int, problem: str) -> ReadError:
        return ReadError(
            f"{rows.table.place(row)}: the trial {_shown(ids, row)} " + problem
        )

    for side, ids, trials in (key, theirs, wanted), (scored, ours, own):
        if repeat := first_repeat(trials):
            problem = f"is already at {side.table.place(repeat[0])}. Keep one line per "
            raise error(side, ids, repeat[1], problem + "trial, and a file per model.")
    unscored = np.flatnonzero(~np.isin(wanted, own))
    unused = np.flatnonzero(~np.isin(own, wanted))
    if not unscored.size:
        problem = f"is not in the key ({len(unused)} of {len(own)} scores are not). "
        problem += "Remove these lines, or pass the key that has them all as "
        raise error(scored, ours, int(unused[0]), problem + option("trials") + ".")
    fix = "Score a failed trial as -inf (inf for a distance), or remove its line."
    if unused.size:
        extra = f"{scored.table.place(int(unused[0]))} has {_shown(ours, unused[0])}"
        fix = f"But {extra}, which the key lacks. Write and order the ids alike."
    problem = f"has no score in {scored.table.name} ({len(unscored)} of {len(wanted)} "
    problem += f"trials lack one). {fix}"
    raise error(key, theirs, int(unscored[0]), problem)
