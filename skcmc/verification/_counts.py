"""How many pairs each threshold accepts. Values are sorted, never indices."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skcmc._arrays import Array, begins_run, running_total
from skcmc.verification._pairs import Chunk, Pairs

_COSTS_AT_A_TIME = 2**20


class Counts(NamedTuple):
    """The genuine and impostor weight accepted at each of some rising costs."""

    costs: Array
    tp: Array
    fp: Array


def corners(pairs: Pairs) -> Counts:
    """Return the points where the ROC can bend, which fix every summary figure.

    Between genuine scores the curve runs flat. So there are two points for each of
    `costs`, the distinct genuine ones: just before it and at it; and both ends.
    """
    costs = observed([pairs.genuine])
    tp, fp = (
        accepted(side, pairs.weights, costs)
        for side in (pairs.genuine, pairs.impostors)
    )
    return Counts(costs, tp, fp)


def at_observed(pairs: Pairs, low: float = -np.inf, high: float = np.inf) -> Counts:
    """Return the counts at every observed cost from `low` to `high`."""
    sides = pairs.genuine, pairs.impostors
    costs = observed(sides, low, high)
    tp, fp = (accepted(side, pairs.weights, costs)[2:-1:2] for side in sides)
    return Counts(costs, tp, fp)


def observed(
    sides: Iterable[Iterable[Chunk]], low: float = -np.inf, high: float = np.inf
) -> Array:
    """Return the distinct costs from `low` to `high`, sorted."""
    costs = np.concatenate(
        [c.costs[(c.costs >= low) & (c.costs <= high)] for side in sides for c in side]
    )
    costs.sort()
    return costs[begins_run(costs)]


def accepted(side: Iterable[Chunk], weights: Array | None, thresholds: Array) -> Array:
    """Return 0, the weight under and up to each sorted threshold, and the total."""
    totals = np.zeros(2 * len(thresholds) + 2, dtype=int if weights is None else float)
    # Batches outgrow the thresholds, or searching them would outweigh sorting.
    for batch in _batches(side, max(_COSTS_AT_A_TIME, 4 * len(thresholds))):
        costs = np.concatenate([chunk.costs for chunk in batch])
        if weights is None:
            costs.sort()
            totals += _places(costs, thresholds)
        else:
            order = costs.argsort()
            spread = np.concatenate([chunk.spread(weights) for chunk in batch])
            totals += running_total(spread[order])[_places(costs[order], thresholds)]
    return totals


def _places(costs: Array, thresholds: Array) -> Array:
    places = np.full(2 * len(thresholds) + 2, len(costs))
    places[0] = 0
    places[1:-1:2] = places[2:-1:2] = under = costs.searchsorted(thresholds)
    tied = np.flatnonzero(costs.take(under, mode="clip") == thresholds)
    places[2 * tied + 2] = costs.searchsorted(thresholds[tied], "right")
    return places


def _batches(chunks: Iterable[Chunk], size: int) -> Iterator[list[Chunk]]:
    batch: list[Chunk] = []
    filled = 0
    for chunk in chunks:
        batch.append(chunk)
        filled += len(chunk.costs)
        if filled >= 0.75 * size:
            yield batch
            batch, filled = [], 0
    if filled:
        yield batch
