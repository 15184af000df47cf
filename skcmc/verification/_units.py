"""Resampling pairs by their probe's identity, from a small table of counts."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from skcmc._arrays import Array, ratio, running_total
from skcmc._labels import distinct
from skcmc._resampling import Units
from skcmc._statistics import Statistic
from skcmc._thresholds import last_within
from skcmc.verification._counts import Counts
from skcmc.verification._figures import d_prime, last_before_eer, moments, roc_figure
from skcmc.verification._pairs import Chunk, Pairs

# More units are dealt at random into this many groups, which vary just as much.
_MOST_UNITS = 2048
_MOST_THRESHOLDS = 400


def pair_units(pairs: Pairs, corners: Counts, statistic: Statistic) -> Units:
    """Tabulate each unit's pairs, so that a resample is one matrix product."""
    units = _deal_units(pairs)
    n_units, sides = int(units.max()) + 1, (pairs.genuine, pairs.impostors)
    compute: Callable[[Array], Array]
    if statistic.kind == "d_prime":
        centres = [moments(side, pairs.weights)[0] for side in sides]
        tables = [
            _power_sums(side, pairs.weights, units, centre)
            for side, centre in zip(sides, centres, strict=True)
        ]
        compute, totals = partial(_d_primes, tables, centres), [t[:, 0] for t in tables]
    else:
        thresholds = _thresholds(corners, statistic)
        tables = [_tabulate(side, pairs.weights, units, thresholds) for side in sides]
        compute, totals = (
            partial(_figures, tables, statistic),
            [t[:, -1] for t in tables],
        )
    return Units(
        name="pairs of each kind" if pairs.is_list else "identities",
        n_units=n_units,
        statistic=compute,
        n_informative=min(int(np.count_nonzero(total)) for total in totals),
        is_rate=statistic.kind != "d_prime",
    )


def _deal_units(pairs: Pairs) -> Array:
    """Return the unit of each sample; one of no weight is in none, and gets 0."""
    counts = slice(None) if pairs.weights is None else pairs.weights > 0
    labels = pairs.labels[counts]
    codes = np.arange(len(labels)) if pairs.is_list else distinct(labels)[1]
    if codes.max() >= _MOST_UNITS:
        rng = np.random.default_rng(0)
        codes = rng.integers(_MOST_UNITS, size=codes.max() + 1, dtype=np.int16)[codes]
    units = np.zeros(len(pairs.labels), dtype=np.intp)
    units[counts] = codes
    return units


def _thresholds(corners: Counts, statistic: Statistic) -> Array:
    """Thin out the genuine costs, least where the statistic is most sensitive."""
    costs, tp, fp = corners
    n = len(costs)
    if n <= _MOST_THRESHOLDS:
        return costs
    anchors = [0, n // 2, n - 1]
    if statistic.kind == "eer":
        anchors = [last_before_eer(tp, fp) // 2]
    elif statistic.kind == "tar@<rate>":
        anchors = [last_within(fp, fp[-1], statistic.at) // 2]
    offsets = np.geomspace(1, n, _MOST_THRESHOLDS // 2).astype(int) - 1
    chosen = np.add.outer(anchors, np.concatenate([-offsets, offsets]))
    return costs[np.unique(chosen.clip(0, n - 1))]


def _tabulate(
    side: Iterable[Chunk], weights: Array | None, units: Array, thresholds: Array
) -> Array:
    """Return what `accepted` does, for each unit (row)."""
    n_steps = 2 * len(thresholds) + 1
    table = np.zeros((units.max() + 1) * n_steps)
    for chunk in side:
        steps = thresholds.searchsorted(chunk.costs)
        steps += steps + (thresholds.take(steps, mode="clip") == chunk.costs)
        steps += chunk.spread(units) * n_steps
        np.add.at(table, steps, 1.0 if weights is None else chunk.spread(weights))
    return running_total(table.reshape(-1, n_steps).T).T


def _figures(tables: list[Array], statistic: Statistic, counts: Array) -> Array:
    tps, fps = (counts.astype(float) @ table for table in tables)
    return np.array(
        [roc_figure(statistic, *curve) for curve in zip(tps, fps, strict=True)]
    )


def _power_sums(
    side: Iterable[Chunk], weights: Array | None, units: Array, centre: float
) -> Array:
    table = np.zeros((units.max() + 1, 3))
    for chunk in side:
        owners, offsets = chunk.spread(units), chunk.costs.astype(float) - centre
        terms = np.ones(len(owners)) if weights is None else chunk.spread(weights)
        for power in range(3):
            table[:, power] += np.bincount(owners, terms, len(table))
            terms = terms * offsets
    return table


def _d_primes(tables: list[Array], centres: list[float], counts: Array) -> Array:
    sides = []
    for table, centre in zip(tables, centres, strict=True):
        total, first, second = (counts @ table).T
        shift = ratio(first, total)
        sides.append((centre + shift, ratio(second, total) - shift**2))
    return d_prime(*sides)
