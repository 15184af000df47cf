"""The counts behind the ROC: how many pairs each threshold accepts.

With the distances of the genuine and the impostor pairs, a threshold `t` has::

    tp = np.sum(genuine <= t)
    fp = np.sum(impostors <= t)

For many thresholds at once, `accepted` sorts the distances in batches, and searches
each batch for the thresholds. Nothing needs the order of all pairs.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from skcmc._statistics._false_rates import SLACK
from skcmc._utils._arrays import Array, begins_run, running_total, slices
from skcmc.verification._chunks import Chunk
from skcmc.verification._pair_distances import Pairs
from skcmc.verification._sieve import Weighted, sift

_VALUES_AT_A_TIME = 2**17
_LARGE_BATCH = 2**21
_THRESHOLDS_AT_A_TIME = 2**15
# Under this, the sum of two counts fits in 32 bits.
_NARROW_COUNT = 2**30
# In what `accepted` returns, the weight under each threshold, and up to it.
UNDER, UP_TO = slice(1, -1, 2), slice(2, -1, 2)


class Counts(NamedTuple):
    """The genuine and the impostor weight accepted at ascending `distances`."""

    distances: Array
    tp: Array
    fp: Array


class Roc(NamedTuple):
    """The table that every verification statistic comes from."""

    pairs: Pairs
    corners: Counts


def corners(pairs: Pairs) -> Counts:
    """Return the points where the ROC can bend, which fix every summary statistic.

    The curve is flat between genuine scores. So `tp` and `fp` have the layout of
    `accepted` for the distinct genuine distances: a point just before each and one at
    it, between the two ends.
    """
    is_narrow = max(pairs.n_genuine, pairs.n_impostors) < _NARROW_COUNT
    count_type = np.int32 if is_narrow else np.int64
    genuine = np.concatenate([chunk.distances for chunk in pairs.genuine])
    genuine.sort()
    n_under = np.flatnonzero(begins_run(genuine))
    distances = genuine[n_under]
    if pairs.weights is None:  # the sort has already counted the genuine pairs
        tp = np.append(n_under, len(genuine)).astype(count_type).repeat(2)
    else:
        tp = accepted(pairs.genuine, pairs.weights, distances)
    del genuine, n_under
    fp = accepted(pairs.impostors, pairs.weights, distances, count_type)
    return Counts(distances, tp, fp)


def sum_over_steps(counts: Counts, term: Callable[[Array, Array], Array]) -> float:
    """Sum a term for each step between points, from the `tp` and `fp` at its ends."""
    total = 0.0
    for steps in slices(len(counts.tp) - 1, _VALUES_AT_A_TIME):
        ends = slice(steps.start, steps.stop + 1)
        tp, fp = counts.tp[ends].astype(float), counts.fp[ends].astype(float)
        total += term(tp, fp).sum()
    return float(total)


def best_corner(counts: Counts, reward: float, penalty: float) -> tuple[int, float]:
    """Return where ``reward * tp - penalty * fp`` first peaks, and the peak."""
    # Sums of weights are rounded, so peaks within rounding error count as equal.
    rounding = (SLACK - 1) * reward * float(counts.tp[-1])
    best, peak = 0, 0.0
    for points in slices(len(counts.tp), _VALUES_AT_A_TIME):
        gains = float(reward) * counts.tp[points] - float(penalty) * counts.fp[points]
        if gains.max() > peak + rounding:
            peak = float(gains.max())
            best = points.start + int((gains >= peak - rounding).argmax())
    return best, peak


def last_before_eer(tp: Array, fp: Array) -> int:
    """Return the last point at which the FAR is still under the FRR."""
    points = range(len(tp))
    return bisect_left(points, 1, key=lambda i: fp[i] / fp[-1] + tp[i] / tp[-1]) - 1


def at_observed(pairs: Pairs, low: float = -np.inf, high: float = np.inf) -> Counts:
    """Return the counts at every observed distance from `low` to `high`."""
    kinds = pairs.genuine, pairs.impostors
    distances = observed(chain(*kinds), low, high)
    tp, fp = (accepted(chunks, pairs.weights, distances)[UP_TO] for chunks in kinds)
    return Counts(distances, tp, fp)


def next_observed(pairs: Pairs, distance: Any) -> Any:
    """Return the least observed distance above the given one, or None."""
    chunks = chain(pairs.genuine, pairs.impostors)
    above = (chunk.distances[chunk.distances > distance] for chunk in chunks)
    return min((distances.min() for distances in above if distances.size), default=None)


def observed(
    chunks: Iterable[Chunk], low: float = -np.inf, high: float = np.inf
) -> Array:
    """Return the distinct distances from `low` to `high`, sorted."""
    distances = np.concatenate(
        [c.distances[(c.distances >= low) & (c.distances <= high)] for c in chunks]
    )
    distances.sort()
    return distances[begins_run(distances)]


def accepted(
    chunks: Iterable[Chunk],
    weights: Array | None,
    thresholds: Array,
    count_type: type = np.int64,
) -> Array:
    """Return the weight of the pairs that each of the sorted thresholds accepts.

    The result is ``[0, under t0, up to t0, under t1, up to t1, ..., total]``, which
    the slices `UNDER` and `UP_TO` take apart.
    """
    n = len(thresholds)
    totals: Array = np.zeros(2 * n + 2, dtype=count_type if weights is None else float)
    parts = (
        (c.distances, None if weights is None else c.repeat(weights)) for c in chunks
    )
    for distances, each in _sorted_batches(sift(parts, thresholds, totals), n):
        cumulative = None if each is None else running_total(each)
        skipped = int(thresholds.searchsorted(distances[0]))  # these accept none
        for start in range(skipped, n, _THRESHOLDS_AT_A_TIME):
            some = thresholds[start : start + _THRESHOLDS_AT_A_TIME]
            counts = _count_sorted(distances, some)
            totals[2 * start + 1 :][: len(counts)] += (
                counts if cumulative is None else cumulative[counts]
            )
        totals[-1] += len(distances) if cumulative is None else cumulative[-1]
        del distances  # before the next batch is built
    return totals


def _sorted_batches(parts: Iterable[Weighted], n_thresholds: int) -> Iterator[Weighted]:
    """Yield all distances with their weights, in sorted batches that are not empty."""
    # With more thresholds than distances, searching would take longer than sorting. So
    # batches grow with the thresholds, up to a bound on memory.
    most = max(_LARGE_BATCH, n_thresholds // 2)
    size = max(_VALUES_AT_A_TIME, min(2 * n_thresholds, most))
    batch, filled = list[Weighted](), 0
    for part in parts:
        batch.append(part)
        filled += len(part[0])
        if filled >= 0.75 * size:
            yield _sort(batch)
            batch, filled = [], 0
    if filled:
        yield _sort(batch)


def _sort(parts: list[Weighted]) -> Weighted:
    distances = np.concatenate([distances for distances, _ in parts])
    weights = [each for _, each in parts if each is not None]
    if not weights:
        distances.sort()
        return distances, None
    order = distances.argsort()
    return distances[order], np.concatenate(weights)[order]


def _count_sorted(distances: Array, thresholds: Array) -> Array:
    """Count the sorted distances under and up to each threshold, interleaved."""
    first = distances.searchsorted(thresholds[0])
    near = distances[first : distances.searchsorted(thresholds[-1], "right") + 1]
    places = np.zeros((len(thresholds), 2), dtype=np.intp)
    if near.size:
        places[:, 0] = places[:, 1] = under = near.searchsorted(thresholds)
        tied = np.flatnonzero(near.take(under, mode="clip") == thresholds)
        places[tied, 1] = near.searchsorted(thresholds[tied], "right")
    places += first
    return places.ravel()
