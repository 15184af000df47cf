"""The rank of a mate, which is a count.

With `non_mates` the distances from one probe to its non-mates, a mate at the distance
`mate` has::

    ahead = np.sum(non_mates < mate)
    tied = np.sum(non_mates == mate)

Without ties, the probe's rank is 1 plus the `ahead` of its best mate, and with ties see
`_rank_distributions`. This module gives the two counts for a block of probes at once.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from skcmc._search._blocks import Block, RowChunk
from skcmc._search._list_block import ListBlock
from skcmc._search._pairing import count_in_runs
from skcmc._utils._arrays import (
    Array,
    begins_run,
    concatenated_ranges,
    count_in_rows,
    positions_in_runs,
    reduce_runs,
    run_starts,
    running_total,
    slices,
)
from skcmc.identification._many_mates import count_by_sorting_rows

TIES = ("average", "pessimistic", "optimistic", "first", "last")

# Handling a row on its own takes about as long as this many comparisons.
_ROW_OVERHEAD = 4096
_CELLS_AT_A_TIME = 2**19


def count_non_mates(
    block: Block,
    mates: Array,
    n_mates: Array,
    limits: Array | None = None,
    observe: Callable[[RowChunk, Array], None] | None = None,
) -> tuple[Array, Array]:
    """Return `ahead` and `tied` for each of the `mates`.

    `mates` has the `n_mates` sorted distances of each row, end to end. `limits` is as
    in `Block.chunks`. `observe` is called with each chunk, and with ``ahead + tied``
    for all mates, which is filled in up to that chunk.
    """
    if isinstance(block, ListBlock):
        return _by_position(block, n_mates, observe)
    counts = np.zeros((2, len(mates)), dtype=np.intp)  # non-mates < and <= each mate
    bounds, most = running_total(n_mates), n_mates.max()
    has_short_rows = most <= 1 or most * block.width <= _ROW_OVERHEAD
    for chunk in block.chunks(limits=limits):
        starts = bounds[chunk.rows.start : chunk.rows.stop + 1]
        span = slice(starts[0], starts[-1])
        arguments = chunk, mates[span], starts - starts[0], counts[:, span]
        if has_short_rows:
            _in_rounds(*arguments)
        elif not count_by_sorting_rows(*arguments, block.mate_columns[span]):
            _by_row(*arguments)
        if observe is not None:
            observe(chunk, counts[1])
    ahead, tied = counts[0], counts[1] - counts[0]
    if mates.max(initial=0) == np.inf:  # hidden entries are inf too, but must not tie
        tied -= np.repeat(block.n_hidden, n_mates) * (mates == np.inf)
    return ahead, tied


def _by_position(
    block: ListBlock, n_mates: Array, observe: Callable[[RowChunk, Array], None] | None
) -> tuple[Array, Array]:
    """Read the counts of each row's best `n_mates` from the places in sorted lists."""
    ahead, tied = block.count_around_mates()
    if n_mates.sum() < len(ahead):
        best = concatenated_ranges(run_starts(block.n_mates), n_mates)
        ahead, tied = ahead[best], tied[best]
    for chunk in block.chunks():
        if observe is not None:
            observe(chunk, ahead + tied)
    return ahead, tied


def _in_rounds(chunk: RowChunk, mates: Array, bounds: Array, counts: Array) -> None:
    """Compare all rows with their first mate, then with their second, and so on.

    Row i has ``mates[bounds[i]:bounds[i + 1]]``, and `counts` is filled in. For short
    rows this is six times faster than a Python loop over them.
    """
    (_, non_mates, best), (under, up_to) = chunk, counts
    n_mates = bounds[1:] - bounds[:-1]
    for turn in range(n_mates.max()):
        at = bounds[:-1] + turn
        mate = mates.take(at, mode="clip")
        # A mate that beats the best non-mate keeps its counts of 0.
        (rows,) = ((n_mates > turn) & (best <= mate)).nonzero()
        others = non_mates if len(rows) == len(best) else non_mates.take(rows, axis=0)
        at, mate = at[rows], mate[rows, None]
        under[at] = count_in_rows(others < mate)
        up_to[at] = count_in_rows(others <= mate)


def _by_row(chunk: RowChunk, mates: Array, bounds: Array, counts: Array) -> None:
    """Sort each row's non-mates up to its worst mate, and search them for each mate."""
    _, non_mates, best = chunk
    for row, (start, stop) in enumerate(pairwise(bounds.tolist())):
        if start < stop and best[row] <= mates[stop - 1]:
            near = non_mates[row].compress(non_mates[row] <= mates[stop - 1])
            near.sort()
            counts[0, start:stop] = near.searchsorted(mates[start:stop], "left")
            counts[1, start:stop] = near.searchsorted(mates[start:stop], "right")


def ties_lost(block: Block, n_mates: Array, tied: Array, ties: str) -> Array:
    """Count the `tied` non-mates that the rule `ties` puts before each mate.

    The mates are the best `n_mates` of each row, as in `count_non_mates`.
    """
    if ties not in ("first", "last") or not tied.any():
        return tied * (ties == "pessimistic")
    direction = 1 if ties == "first" else -1
    order = np.lexsort((direction * block.mate_columns, block.mates, block.mate_rows))
    order = order[positions_in_runs(block.n_mates) < n_mates[block.mate_rows]]
    chosen = order[tied > 0]
    mates = block.mates[chosen]
    rows, columns = block.mate_rows[chosen], block.mate_columns[chosen]
    n_tied = np.bincount(rows, minlength=len(block))
    bounds, earlier = running_total(n_tied), []
    for chunk in block.chunks(wanted=n_tied > 0):
        span = slice(bounds[chunk.rows.start], bounds[chunk.rows.stop])
        if np.isinf(mates[span]).any():  # hidden entries must not tie with these
            chunk.non_mates[~block.is_non_mate(chunk.rows)] = np.nan
        own_rows = rows[span] - chunk.rows.start
        earlier += _equal_and_earlier(
            chunk.non_mates, own_rows, columns[span], mates[span]
        )
    lost = np.zeros_like(tied)
    lost[tied > 0] = np.concatenate(earlier)
    return lost if ties == "first" else tied - lost


def _equal_and_earlier(
    non_mates: Array, rows: Array, columns: Array, mates: Array
) -> list[Array]:
    """Count ``non_mates[row, :column] == mate`` for each mate.

    Equal mates of one row are neighbours, and share one comparison of that row.
    """
    width, is_first = non_mates.shape[1], begins_run(rows, mates)
    firsts, groups, counts = np.flatnonzero(is_first), np.cumsum(is_first) - 1, []
    for batch in slices(len(firsts), _CELLS_AT_A_TIME // width):
        compared = firsts[batch]
        equal = np.flatnonzero(non_mates[rows[compared]] == mates[compared, None])
        span = slice(*groups.searchsorted([batch.start, batch.stop]))
        starts = (groups[span] - batch.start) * width
        counts.append(
            equal.searchsorted(starts + columns[span]) - equal.searchsorted(starts)
        )
    return counts


def best_mates(block: Block) -> tuple[Array, Array, Array]:
    """Return each probe's least mate distance, its first column, and how many tie."""
    distance = reduce_runs(np.minimum, block.mates, block.n_mates, np.inf)
    n_best, columns = block.n_mates, block.mate_columns
    if n_best.max() > 1:
        best = np.flatnonzero(block.mates == np.repeat(distance, block.n_mates))
        n_best, columns = count_in_runs(best, block.n_mates), columns[best]
    return distance, reduce_runs(np.minimum, columns, n_best, block.width), n_best


def top_identities(block: Block, mate_distance: Array, mate_column: Array) -> Array:
    """Return the identity of each probe's top candidate. `chunks` must have run."""
    wins_tie = (mate_distance == block.best) & (mate_column < block.best_column)
    mate_wins = (mate_distance < block.best) | wins_tie | (block.n_non_mates == 0)
    column = np.where(mate_wins, mate_column, block.best_column)
    has_any = column < block.width
    top = block.identities_at(np.arange(len(block)), column * has_any)
    # A probe without any candidate must not seem to be recognised.
    return np.where(has_any, top, np.where(block.codes == 0, -1, 0))
