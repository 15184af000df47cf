"""How the genuine and the impostor scores are spread over bins."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skcmc._search._rows import as_scores
from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_numbers, check_count
from skcmc.verification._chunks import Chunk
from skcmc.verification._pair_distances import Pairs
from skcmc.verification._roc import UNDER, UP_TO, accepted

_FEWEST_BINS, _MOST_BINS = 10, 100
_SAMPLED_PER_CHUNK = 512
_FINEST_STEP = 1e-6
# Under this, a density could overflow.
_NARROWEST_SPAN = 1e-200
_BULK = (0.01, 0.99)


class Histogram(NamedTuple):
    """The shares of one kind of pair's weight in each bin, and outside all of them."""

    shares: Array
    outside: float


def check_bins(bins: Any) -> int | Array | None:
    """Return None, a number of bins, or their edges."""
    if np.ndim(bins) == 0:
        return None if bins is None else check_count("bins", bins)
    edges = as_numbers("bins", bins).astype(float)
    is_list = edges.ndim == 1 and len(edges) > 1 and np.isfinite(edges).all()
    if not is_list or (np.diff(edges) <= 0).any():
        raise ValueError(
            f"bins must be a number, or two or more finite, rising edges; got {edges}."
        )
    return edges


def histograms(pairs: Pairs, bins: int | Array | None) -> tuple[Array, list[Histogram]]:
    """Return the edges, and the genuine and the impostor histogram.

    As in NumPy, a bin holds its lower edge, and the last one its upper edge too.
    """
    if bins is None:
        n_rarer = min(pairs.n_genuine, pairs.n_impostors)
        bins = int(np.clip(2 * np.sqrt(n_rarer), _FEWEST_BINS, _MOST_BINS))
    edges = _even_edges(_landmarks(pairs), bins) if isinstance(bins, int) else bins
    # In the scores' own precision, an edge of 0.7 holds a float32 score of 0.7.
    limits = _limits(pairs)
    rounded = edges.clip(limits.min, limits.max).astype(limits.dtype)
    order = slice(None, None, 1 if pairs.is_distance else -1)
    thresholds = as_scores(rounded, pairs.is_distance)[order]
    sides = []
    for side in (pairs.genuine, pairs.impostors):
        counts = accepted(side, pairs.weights, thresholds)
        reached = counts[UNDER if pairs.is_distance else UP_TO].copy()
        reached[[0, -1]] = counts[1], counts[-2]
        outside = counts[1] + (counts[-1] - counts[-2])
        sides.append(
            Histogram(np.diff(reached)[order] / counts[-1], outside / counts[-1])
        )
    return edges, sides


def _landmarks(pairs: Pairs) -> Array:
    """Return a sorted sample of the distinct scores to show, with both extremes.

    A few scores far from all others, such as -1 for a failed comparison, are left
    out, or they would squeeze the rest into one bin.
    """
    sides = pairs.genuine, pairs.impostors
    # np.nan_to_num turns an infinity into the largest float, which no axis holds.
    huge = float(np.sqrt(min(_limits(pairs).max, np.finfo(float).max)))
    samples = [_sample(side, -huge, huge) for side in sides]
    distances = np.concatenate(samples)
    if not distances.size:
        return np.zeros(1)
    bulk = np.array(
        [np.quantile(s, _BULK, method="nearest") for s in samples if s.size]
    )
    low, high = bulk.min() - np.ptp(bulk), bulk.max() + np.ptp(bulk)
    if low < high and (distances.min() < low or distances.max() > high):
        distances = np.concatenate([_sample(side, low, high) for side in sides])
    return np.unique(as_scores(distances, pairs.is_distance))


def _sample(side: Iterable[Chunk], low: float, high: float) -> Array:
    """Return some of the costs from `low` to `high`, with the least and the most."""
    found, extremes = [], []
    for chunk in side:
        distances = chunk.distances
        if distances.size and (distances.min() < low or distances.max() > high):
            distances = distances[(distances >= low) & (distances <= high)]
        if distances.size:
            extremes += [distances.min(), distances.max()]
            found.append(
                distances[:: 1 + len(distances) // _SAMPLED_PER_CHUNK].astype(float)
            )
    ends = [min(extremes), max(extremes)] if extremes else []
    return np.concatenate([np.array(ends, dtype=float), *found])


def _limits(pairs: Pairs) -> "np.finfo[Any]":
    return np.finfo(next(iter(pairs.genuine)).distances.dtype)


def _even_edges(scores: Array, most_bins: int) -> Array:
    """Cover the sorted scores with bins that are a whole number of their steps wide.

    Otherwise rounded scores would fill some bins with more values than others.
    """
    low, span = scores[0], scores[-1] - scores[0]
    if span < _NARROWEST_SPAN:
        return np.asarray(low + max(abs(low), 1) * np.array([-0.5, 0.5]))
    n_steps = round(1 / max(np.diff(scores).min() / span, _FINEST_STEP))
    width = n_steps // most_bins + 1
    places = np.arange(0, n_steps + width + 1, width) - 0.5
    return np.unique(low + places * (span / n_steps))
