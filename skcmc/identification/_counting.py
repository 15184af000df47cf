"""Where mates stand among non-mates. A rank is a count, not a sort."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skcmc._search._blocks import Block, MatrixBlock, Piece
from skcmc._search._pairing import count_in_runs
from skcmc._utils._arrays import (
    Array,
    concatenated_ranges,
    count_in_rows,
    positions_in_runs,
    reduce_runs,
    running_total,
    slices,
)
from skcmc.identification._nearest_rivals import RivalKeeper

TIES = ("average", "pessimistic", "optimistic", "first", "last")

# Handling a row on its own costs about as much as this many comparisons.
_ROW_OVERHEAD = 4096
_DIRECT_COUNT_COST, _LEAST_DIRECT_COST = 0.012, 300
_FEW_FLAGS = 1 / 25  # up to this share, seeking each is quickest
# Sorting a whole piece repays if its mates, and their rivals, are these shares of it.
_MERGED_MATES, _MERGED_RIVALS = 1 / 25, 1 / 8
_AS_INTEGERS: dict[int, Any] = {4: (np.int32, np.uint32), 8: (np.int64, np.uint64)}
_CELLS_AT_A_TIME = 2**19
# From this many tied mates in a row on, one sort of the row beats counting for each.
_SORT_FROM = 64


class _Mates(NamedTuple):
    """A piece's sorted mates, the `bounds` of each row's, and the counts to fill in."""

    costs: Array
    bounds: Array
    ahead: Array
    not_behind: Array


def count_rivals(
    block: Block,
    pieces: Iterable[Piece],
    mates: Array,
    n_mates: Array,
    keeper: RivalKeeper | None,
) -> tuple[Array, Array]:
    """Count the non-mates strictly ahead of each row's sorted mates, and the tied."""
    ahead, not_behind = np.zeros((2, len(mates)), dtype=np.intp)
    bounds, n_rounds, rounds = running_total(n_mates), n_mates.max(), None
    if n_rounds <= 1 or n_rounds * block.width <= _ROW_OVERHEAD:
        is_mate = np.arange(n_rounds) < n_mates[:, None]
        rounds = np.full(is_mate.T.shape, np.nan, dtype=mates.dtype)
        rounds.T[is_mate] = mates
    for piece in pieces:
        starts = bounds[piece.rows.start : piece.rows.stop + 1]
        if rounds is not None:
            _in_rounds(piece, rounds[:, piece.rows], starts, ahead, not_behind)
        else:
            span = slice(starts[0], starts[-1])
            some = _Mates(
                mates[span], starts - starts[0], ahead[span], not_behind[span]
            )
            if not _by_merging(piece, some, block.mate_columns[span]):
                _row_by_row(piece, some)
        if keeper is not None:
            keeper.take(piece, not_behind)
    tied = np.subtract(not_behind, ahead, out=not_behind)
    if mates.max(initial=0) == np.inf:
        tied -= np.repeat(block.n_hidden, n_mates) * (mates == np.inf)
    return ahead, tied


def count_rivals_of_one(block: MatrixBlock, limits: Array) -> tuple[Array, Array]:
    """Count the same in a block that `has_one_gap`, from each row's mate or -inf."""
    ahead, not_behind = np.zeros((2, len(block)), dtype=np.intp)
    for rows, others in block.contested(limits):
        ahead[rows], not_behind[rows] = _compare(others, limits[rows])
    tied = not_behind - ahead - (limits == np.inf)  # as the hidden entry is
    return ahead[block.mate_rows], tied[block.mate_rows]


def best_mates(block: Block) -> tuple[Array, Array, Array]:
    """Return each probe's best mate's cost and first column, and how many share it."""
    cost = reduce_runs(np.minimum, block.mates, block.n_mates, np.inf)
    n_best, columns = block.n_mates, block.mate_columns
    if n_best.max() > 1:
        best = np.flatnonzero(block.mates == np.repeat(cost, block.n_mates))
        n_best, columns = count_in_runs(best, block.n_mates), columns[best]
    return cost, reduce_runs(np.minimum, columns, n_best, block.width), n_best


def top_identities(block: Block, mate_cost: Array, mate_column: Array) -> Array:
    """Return the code of each probe's first top candidate, once all are read."""
    wins_tie = (mate_cost == block.best) & (mate_column < block.best_column)
    mate_wins = (mate_cost < block.best) | wins_tie | (block.n_others == 0)
    column = np.where(mate_wins, mate_column, block.best_column)
    has_any = column < block.width
    top = block.identities_at(np.arange(len(block)), column * has_any)
    # A probe without any candidate must not seem to be recognised.
    return np.where(has_any, top, np.where(block.codes == 0, -1, 0))


def _in_rounds(
    piece: Piece, rounds: Array, starts: Array, ahead: Array, not_behind: Array
) -> None:
    """Compare with every row's first mate at once, then with the second, and on."""
    _, others, best = piece
    for turn in range(len(rounds)):
        (contested,) = (best <= rounds[turn]).nonzero()
        if contested.size:
            is_all = contested.size == len(others)
            rivals = others if is_all else others.take(contested, axis=0)
            mates = starts[contested] + turn
            ahead[mates], not_behind[mates] = _compare(rivals, rounds[turn][contested])


def _compare(others: Array, mates: Array) -> tuple[Array, Array]:
    """Count the entries of each row below its mate, and those not above it."""
    # Spreading the mates once is quicker than broadcasting them twice.
    limits = np.empty_like(others)
    limits[:] = mates[:, None]
    ahead, is_tied = count_in_rows(others < limits), others == limits
    return ahead, ahead + count_in_rows(is_tied) if np.count_nonzero(is_tied) else ahead


def _by_merging(piece: Piece, mates: _Mates, columns: Array) -> bool:
    """Sort the rows as integers, with the mates as the odd ones, if that repays."""
    (_, others, best), (costs, bounds, ahead, not_behind) = piece, mates
    if len(costs) <= others.size * _MERGED_MATES:
        return False
    is_rival = others[:, ::16] <= costs[bounds[1:] - 1, None]
    if np.count_nonzero(is_rival) < is_rival.size * _MERGED_RIVALS:
        return False
    if (as_keys := _even_keys(costs, best)) is None:
        return False
    keys, even = as_keys(others), as_keys(costs)
    flat, n_mates = keys.reshape(-1), bounds[1:] - bounds[:-1]
    row_starts = np.arange(0, keys.size, keys.shape[1])
    flat[row_starts.repeat(n_mates) + columns] = even + 1
    keys.sort()
    places = _find((flat.astype(np.uint8) & 1).view(bool), len(costs))
    np.subtract(places, (row_starts - bounds[:-1]).repeat(n_mates), out=not_behind)
    not_behind -= np.arange(len(costs))
    ahead[:] = not_behind

    # Equal mates follow the non-mates that tie with them.
    (firsts,) = (flat.take(places - 1) == even).nonzero()
    sought = even[firsts, None] + np.arange(3, dtype=keys.dtype)
    cuts = zip(keys, pairwise(firsts.searchsorted(bounds).tolist()), strict=True)
    ends = np.concatenate([row.searchsorted(sought[a:b]) for row, (a, b) in cuts])
    n_tied, n_equal = np.diff(ends).T
    ahead[concatenated_ranges(firsts, n_equal)] -= n_tied.repeat(n_equal)
    return True


def _row_by_row(piece: Piece, mates: _Mates) -> None:
    """Visit the rows in which a mate has a rival."""
    (_, others, best), (costs, bounds, ahead, not_behind) = piece, mates
    for row, (start, stop) in enumerate(pairwise(bounds.tolist())):
        if start < stop and best[row] <= costs[stop - 1]:
            span = slice(start, stop)
            _count_in_row(
                others[row], best[row], costs[span], ahead[span], not_behind[span]
            )


def _count_in_row(
    others: Array, best: float, mates: Array, ahead: Array, not_behind: Array
) -> None:
    """Count the `others` below, and not above, each sorted mate; `best` is their least.

    Entries behind the worst mate cannot matter, so only the rest is sorted. A few
    hard mates usually trail far behind; counting those directly leaves little.
    """
    for n_left in range(len(mates), 0, -1):
        mate = mates[n_left - 1]
        is_rival = others <= mate
        n_rivals = int(np.count_nonzero(is_rival))
        if n_rivals <= _direct_cost(len(others)) * n_left:
            others = others.take(_find(is_rival, n_rivals))
            if n_rivals <= _direct_cost(n_rivals) * n_left:
                if best >= 0 and others.itemsize in _AS_INTEGERS:
                    # These are in the order of their bits, which NumPy sorts faster.
                    others.view(_AS_INTEGERS[others.itemsize][0]).sort()
                else:
                    others.sort()
                ahead[:n_left] = others.searchsorted(mates[:n_left])
                not_behind[:n_left] = others.searchsorted(mates[:n_left], "right")
                return
        not_behind[n_left - 1] = n_rivals
        ahead[n_left - 1] = np.count_nonzero(others < mate)


def _direct_cost(n_others: int) -> float:
    """Return how many entries can be sorted in the time that counting a mate takes."""
    return max(n_others * _DIRECT_COUNT_COST, _LEAST_DIRECT_COST)


def _find(flags: Array, n_set: int) -> Array:
    """Return where flags are set.

    NumPy seeks few flags one by one, but takes a quicker way if over a tenth are set.
    Short of that, some more are put after the real ones.
    """
    if _FEW_FLAGS * len(flags) < n_set <= len(flags) / 10:
        flags = np.concatenate([flags, np.ones(len(flags) // 8 - n_set, dtype=bool)])
    return flags.nonzero()[0][:n_set]


def _even_keys(mates: Array, best: Array) -> Callable[[Array], Array] | None:
    """Return a map of costs to even integers that compare alike with the `mates`.

    Doubling a float's bits drops its sign. If that is needed, the spare bit comes from
    the exponent, unless the mates span half of its range.
    """
    if mates.itemsize not in _AS_INTEGERS or mates.max() == np.inf:
        return None
    signed, unsigned = _AS_INTEGERS[mates.itemsize]
    if min(best.min(), mates.min()) >= 0:
        return lambda costs: costs.view(unsigned) << 1
    sizes, sign_bit = np.abs(mates).view(signed), 8 * mates.itemsize - 1
    low, high = signed(max(int(sizes.min()) - 1, 0)), signed(int(sizes.max()) + 1)

    def as_keys(costs: Array) -> Array:
        keys, signs = np.abs(costs).view(signed), costs.view(signed) >> sign_bit
        keys.clip(low, high, out=keys)
        keys -= low
        keys ^= signs
        if not low:  # -0.0 must meet 0.0
            keys -= signs
        keys += keys
        return keys

    return as_keys if int(high - low) < 2 ** (sign_bit - 1) else None


def ties_lost(block: Block, n_mates: Array, tied: Array, ties: str) -> Array:
    """Count how many of the `tied` non-mates a fixed order puts before each mate."""
    if ties not in ("first", "last") or not tied.any():
        return tied * (ties == "pessimistic")
    direction = 1 if ties == "first" else -1
    order = np.lexsort((direction * block.mate_columns, block.mates, block.mate_rows))
    order = order[positions_in_runs(block.n_mates) < n_mates[block.mate_rows]]
    places = np.flatnonzero(tied)
    mates, rows, columns = (
        c[order[places]] for c in (block.mates, block.mate_rows, block.mate_columns)
    )
    n_tied = np.bincount(rows, minlength=len(block))
    bounds, earlier = running_total(n_tied), []
    for piece in block.pieces(wanted=n_tied > 0):
        span = slice(bounds[piece.rows.start], bounds[piece.rows.stop])
        if np.isinf(mates[span]).any():  # hidden entries must not tie with these
            piece.others[~block.is_other(piece.rows)] = np.nan
        count = _by_comparing if n_tied[piece.rows].max() < _SORT_FROM else _by_sorting
        earlier += count(
            piece.others, rows[span] - piece.rows.start, columns[span], mates[span]
        )
    lost = np.zeros_like(tied)
    lost[places] = np.concatenate(earlier)
    return lost if ties == "first" else tied - lost


def _by_comparing(
    others: Array, rows: Array, columns: Array, mates: Array
) -> list[Array]:
    """Count the equal entries in earlier columns of each mate's row."""
    narrow = np.min_scalar_type(others.shape[1])
    everywhere = np.arange(others.shape[1], dtype=narrow)
    columns = columns.astype(narrow)
    return [
        count_in_rows(
            (others[rows[part]] == mates[part, None])
            & (everywhere < columns[part, None])
        )
        for part in slices(len(rows), _CELLS_AT_A_TIME // others.shape[1])
    ]


def _by_sorting(
    others: Array, rows: Array, columns: Array, mates: Array
) -> list[Array]:
    """Count the same by searching each row's sorted keys of a cost and a column."""
    counts = []
    for row in np.unique(rows):
        own = rows == row
        costs = np.unique(mates[own])
        steps = costs.searchsorted(others[row])
        equal = np.flatnonzero(costs.take(steps, mode="clip") == others[row])
        keys = np.sort(steps[equal] * others.shape[1] + equal)
        starts = costs.searchsorted(mates[own]) * others.shape[1]
        counts.append(
            keys.searchsorted(starts + columns[own]) - keys.searchsorted(starts)
        )
    return counts
