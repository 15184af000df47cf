"""Where mates stand among non-mates. A rank is a count, not a sort."""

from typing import NamedTuple

import numpy as np

from skcmc._arrays import Array, count_in_rows, reduce_runs, run_starts, sort_runs
from skcmc._scores._blocks import Block

TIES = ("average", "pessimistic", "optimistic", "first", "last")

# Counting a mate directly costs about as much as sorting this share of its row.
_DIRECT_COUNT_COST = 1 / 12


class Standing(NamedTuple):
    """For some mates, the non-mates strictly `ahead` of each and `tied` with it."""

    ahead: Array
    tied: Array


class Leaders(NamedTuple):
    """For each probe, its best mate and its best non-mate; inf if there is none."""

    mate: Array
    tied_mates: Array
    first_mate_column: Array
    last_mate_column: Array
    other: Array
    other_column: Array


def find_leaders(block: Block) -> Leaders:
    """Find each probe's best mate and best non-mate."""
    n_rows, n_columns = block.others.shape
    mate = reduce_runs(np.minimum, block.mates, block.n_mates, np.inf)
    is_best = block.mates == mate[block.mate_rows]
    tied_mates = np.bincount(block.mate_rows[is_best], minlength=n_rows)
    columns = block.mate_columns[is_best]
    other_column = block.others.argmin(axis=1)
    other = block.others[np.arange(n_rows), other_column]
    hopeless = np.flatnonzero(other == np.inf)  # argmin may have met a hidden entry
    if hopeless.size:
        other_column[hopeless] = block.is_other(hopeless).argmax(axis=1)
    return Leaders(
        mate,
        tied_mates,
        reduce_runs(np.minimum, columns, tied_mates, n_columns),
        reduce_runs(np.maximum, columns, tied_mates, -1),
        other,
        other_column,
    )


def top_identities(block: Block, leaders: Leaders) -> Array:
    """Return the code of the first top candidate of each probe."""
    is_earlier = leaders.first_mate_column < leaders.other_column
    mate_wins = (leaders.mate < leaders.other) | (
        (leaders.mate == leaders.other) & is_earlier
    )
    return np.where(mate_wins, block.codes, block.column_codes[leaders.other_column])


def stand_best_mates(block: Block, leaders: Leaders) -> Standing:
    """Count the rivals of each probe's best mate, in rows where it has any."""
    ahead, tied = np.zeros((2, len(block.others)), dtype=np.intp)
    rows = np.flatnonzero((leaders.other <= leaders.mate) & (block.n_mates > 0))
    others = block.others if len(rows) == len(ahead) else block.others[rows]
    mates = leaders.mate[rows, None]
    ahead[rows] = count_in_rows(others < mates)
    hidden = block.n_hidden[rows] * (mates[:, 0] == np.inf)
    tied[rows] = count_in_rows(others == mates) - hidden
    return Standing(ahead, tied)


def ties_lost_by_best_mates(
    block: Block, leaders: Leaders, tied: Array, ties: str
) -> Array:
    """Count the tied non-mates that a fixed rule puts before the best mate."""
    if ties not in ("first", "last"):
        return tied * (ties == "pessimistic")
    rows = np.flatnonzero(tied)
    rivals = block.others[rows] == leaders.mate[rows, None]
    if (leaders.mate[rows] == np.inf).any():
        rivals &= block.is_other(rows)
    columns = np.arange(rivals.shape[1], dtype=np.int32)
    if ties == "first":
        rivals &= columns < leaders.first_mate_column[rows, None].astype(np.int32)
    else:
        rivals &= columns > leaders.last_mate_column[rows, None].astype(np.int32)
    lost = np.zeros_like(tied)
    lost[rows] = count_in_rows(rivals)
    return lost


def stand_all_mates(block: Block, leaders: Leaders) -> tuple[Array, Standing]:
    """Return each probe's mates from best to worst, and the rivals of each."""
    mates = sort_runs(block.mates, block.n_mates)
    ahead, through = np.zeros((2, len(mates)), dtype=np.intp)
    is_contested = mates >= leaders.other[block.mate_rows]
    n_contested = np.bincount(
        block.mate_rows[is_contested], minlength=len(block.others)
    )
    rows = np.flatnonzero(n_contested)
    stops = np.cumsum(block.n_mates)[rows]
    starts = stops - n_contested[rows]
    for row, start, stop in zip(
        rows.tolist(), starts.tolist(), stops.tolist(), strict=True
    ):
        span = slice(start, stop)
        _count_rivals(block.others[row], mates[span], ahead[span], through[span])
    through -= block.n_hidden[block.mate_rows] * (mates == np.inf)
    return mates, Standing(ahead, through - ahead)


def _count_rivals(others: Array, mates: Array, ahead: Array, through: Array) -> None:
    """Count the entries below, and not above, each of the sorted mates.

    Entries behind the worst mate cannot matter, so only the rest is sorted. A few
    hard mates usually trail far behind; counting those directly leaves little.
    """
    worth_sorting = len(others) * _DIRECT_COUNT_COST
    n_left = len(mates)
    while n_left:
        mate = mates[n_left - 1]
        rivals = others <= mate
        n_rivals = np.count_nonzero(rivals)
        if n_rivals <= worth_sorting * (1 + n_left / 8):
            kept = others.compress(rivals)
            kept.sort()
            ahead[:n_left] = kept.searchsorted(mates[:n_left])
            through[:n_left] = kept.searchsorted(mates[:n_left], "right")
            return
        n_left -= 1
        through[n_left] = n_rivals
        ahead[n_left] = np.count_nonzero(others < mate)


def ties_lost_by_all_mates(block: Block, standing: Standing, ties: str) -> Array:
    """Count the ties that a fixed rule makes each mate lose, from best to worst."""
    if ties not in ("first", "last"):
        return standing.tied * (ties == "pessimistic")
    lost = np.zeros_like(standing.tied)
    starts = run_starts(block.n_mates)
    direction = 1 if ties == "first" else -1
    for row in np.unique(block.mate_rows[standing.tied > 0]):
        span = slice(starts[row], starts[row] + block.n_mates[row])
        costs = block.others[row].copy()
        costs[block.mate_columns[span]] = block.mates[span]
        is_mate = np.zeros(len(costs), dtype=bool)
        is_mate[block.mate_columns[span]] = True
        counts = is_mate | (block.column_codes != block.codes[row])
        columns = np.flatnonzero(counts & np.isin(costs, block.mates[span]))[
            ::direction
        ]
        ranked = columns[np.argsort(costs[columns], kind="stable")]
        # The non-mates before a mate, less those that tie with better mates.
        others_before = np.cumsum(~is_mate[ranked]) - ~is_mate[ranked]
        positions = np.flatnonzero(is_mate[ranked])
        tie_starts = costs[ranked].searchsorted(costs[ranked[positions]])
        lost[span] = others_before[positions] - others_before[tie_starts]
    return lost
