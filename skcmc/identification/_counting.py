"""Where mates stand among non-mates. A rank is a count, not a sort."""

from typing import NamedTuple, TypeAlias

import numpy as np

from skcmc._arrays import Array, count_in_rows, reduce_runs, running_total
from skcmc._scores._blocks import Block
from skcmc.identification._rivals import count_rivals

TIES = ("average", "pessimistic", "optimistic", "first", "last")

# Handling a row on its own costs about as much as this many comparisons.
_ROW_OVERHEAD = 4096

# The non-mates ahead of and not behind each mate, and each piece's best ones.
_Counted: TypeAlias = tuple[Array, Array, list[tuple[Array, Array]]]


class Standing(NamedTuple):
    """For some mates, the non-mates strictly `ahead` of each and `tied` with it."""

    ahead: Array
    tied: Array


class Leader(NamedTuple):
    """Each probe's best mate, or best non-mate, and its first column; or inf."""

    cost: Array
    column: Array


def stand_mates(block: Block, mates: Array, n_mates: Array) -> tuple[Standing, Leader]:
    """Count the rivals of `n_mates` sorted mates a row, and find the best non-mates."""
    n_rounds = n_mates.max()
    is_quick = n_rounds <= 1 or n_rounds * len(block.column_codes) <= _ROW_OVERHEAD
    count = _count_in_rounds if is_quick else _count_row_by_row
    ahead, through, leaders = count(block, mates, n_mates)
    through -= np.repeat(block.n_hidden, n_mates) * (mates == np.inf)
    cost, column = map(np.concatenate, zip(*leaders, strict=True))
    # If all entries are inf, argmin gives column 0 even where that one is hidden.
    codes = block.column_codes
    column[codes[column] == block.codes] = (codes != codes[0]).argmax()
    return Standing(ahead, through - ahead), Leader(cost, column)


def _count_in_rounds(block: Block, mates: Array, n_mates: Array) -> _Counted:
    """Compare with every row's first mate at once, then with the second, and so on."""
    is_mate = np.arange(n_mates.max()) < n_mates[:, None]
    rounds = np.full(is_mate.T.shape, np.nan, dtype=mates.dtype)
    rounds.T[is_mate] = mates
    ahead, tied = (np.zeros_like(rounds, dtype=np.intp) for _ in range(2))
    by_round, leaders = list(zip(rounds, ahead, tied, strict=True)), []
    for rows, others, best_column, best in block.pieces():
        leaders.append((best, best_column))
        for limits, n_ahead, n_tied in by_round:
            (contested,) = (best <= limits[rows]).nonzero()
            if contested.size:
                rivals = (
                    others
                    if contested.size == len(others)
                    else others.take(contested, axis=0)
                )
                contested += rows.start
                limit = limits.take(contested)[:, None]
                n_ahead[contested] = count_in_rows(rivals < limit)
                if np.count_nonzero(is_tied := rivals == limit):
                    n_tied[contested] = count_in_rows(is_tied)
    return ahead.T[is_mate], (ahead + tied).T[is_mate], leaders


def _count_row_by_row(block: Block, mates: Array, n_mates: Array) -> _Counted:
    ahead, through = np.zeros((2, len(mates)), dtype=np.intp)
    bounds = running_total(n_mates).tolist()
    worst = reduce_runs(np.maximum, mates, n_mates, np.nan)
    leaders = []
    for rows, others, best_column, best in block.pieces():
        leaders.append((best, best_column))
        for row in (best <= worst[rows]).nonzero()[0].tolist():
            span = slice(bounds[rows.start + row], bounds[rows.start + row + 1])
            count_rivals(
                others[row], best[row], mates[span], ahead[span], through[span]
            )
    return ahead, through, leaders


def best_mates(block: Block) -> tuple[Leader, Array]:
    """Return each probe's best mate, and how many mates share its cost."""
    cost = reduce_runs(np.minimum, block.mates, block.n_mates, np.inf)
    is_best = block.mates == cost[block.mate_rows]
    n_best = np.bincount(block.mate_rows[is_best], minlength=len(block))
    column = reduce_runs(
        np.minimum, block.mate_columns[is_best], n_best, len(block.column_codes)
    )
    return Leader(cost, column), n_best


def top_identities(block: Block, mate: Leader, other: Leader) -> Array:
    """Return the code of the first top candidate of each probe."""
    wins_tie = (mate.cost == other.cost) & (mate.column < other.column)
    mate_wins = (mate.cost < other.cost) | wins_tie
    return np.where(mate_wins, block.codes, block.column_codes[other.column])
