"""Histograms of the genuine and the impostor scores."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skcmc._search._rows import as_scores
from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_numbers, check_count, to_host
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
    if np.ndim(bins := to_host(bins)) == 0:
        return None if bins is None else check_count("bins", bins)
    edges = as_numbers("bins", bins).astype(float)
    is_list = edges.ndim == 1 and len(edges) > 1 and np.isfinite(edges).all()
    if not is_list or (np.diff(edges) <= 0).any():
        raise ValueError(
            "bins must be a number, or two or more finite, increasing edges; got "
            f"{edges}."
        )
    return edges


def histograms(pairs: Pairs, bins: int | Array | None) -> tuple[Array, list[Histogram]]:
    """Return the edges, and the genuine and the impostor histogram.

    As in NumPy, a bin holds its lower edge, and the last one its upper edge too.
    """
    if bins is None:
        n_rarer = min(pairs.n_genuine, pairs.n_impostors)
        bins = int(np.clip(2 * np.sqrt(n_rarer), _FEWEST_BINS, _MOST_BINS))
    edges = _even_edges(_scores_to_show(pairs), bins) if isinstance(bins, int) else bins
    # In the scores' own precision, an edge of 0.7 holds a float32 score of 0.7.
    limits = _limits(pairs)
    rounded = edges.clip(limits.min, limits.max).astype(limits.dtype)
    order = slice(None, None, 1 if pairs.is_distance else -1)
    thresholds = as_scores(rounded, pairs.is_distance)[order]
    kinds = []
    for chunks in (pairs.genuine, pairs.impostors):
        counts = accepted(chunks, pairs.weights, thresholds)
        cumulative = counts[UNDER if pairs.is_distance else UP_TO].copy()
        cumulative[[0, -1]] = counts[1], counts[-2]  # both outer edges are included
        total, outside = counts[-1], counts[1] + (counts[-1] - counts[-2])
        kinds.append(Histogram(np.diff(cumulative)[order] / total, outside / total))
    return edges, kinds


def _scores_to_show(pairs: Pairs) -> Array:
    """Return a sorted sample of the distinct scores to show, with both extremes.

    A few scores far from all others, such as -1 for a failed comparison, are left
    out, or they would squeeze the rest into one bin.
    """
    kinds = pairs.genuine, pairs.impostors
    # Also leave out the largest floats, which np.nan_to_num puts for an infinity.
    huge = float(np.sqrt(min(_limits(pairs).max, np.finfo(float).max)))
    samples = [_sample(chunks, -huge, huge) for chunks in kinds]
    distances = np.concatenate(samples)
    if not distances.size:
        return np.zeros(1)
    bulk = np.array(
        [np.quantile(s, _BULK, method="nearest") for s in samples if s.size]
    )
    low, high = bulk.min() - np.ptp(bulk), bulk.max() + np.ptp(bulk)
    if low < high and (distances.min() < low or distances.max() > high):
        distances = np.concatenate([_sample(chunks, low, high) for chunks in kinds])
    return np.unique(as_scores(distances, pairs.is_distance))


def _sample(chunks: Iterable[Chunk], low: float, high: float) -> Array:
    """Return some of the distances from `low` to `high`, with both extremes."""
    found, extremes = [], []
    for chunk in chunks:
        distances = chunk.distances
        if distances.size and (distances.min() < low or distances.max() > high):
            distances = distances[(distances >= low) & (distances <= high)]
        if distances.size:
            extremes += [distances.min(), distances.max()]
            step = 1 + len(distances) // _SAMPLED_PER_CHUNK
            found.append(distances[::step].astype(float))
    ends = [min(extremes), max(extremes)] if extremes else []
    return np.concatenate([np.array(ends, dtype=float), *found])


def _limits(pairs: Pairs) -> "np.finfo[Any]":
    return np.finfo(next(iter(pairs.genuine)).distances.dtype)


def _even_edges(scores: Array, most_bins: int) -> Array:
    """Cover the sorted scores with bins whose width is a multiple of their least gap.

    Otherwise rounded scores would fill some bins with more values than others.
    """
    low, span = scores[0], scores[-1] - scores[0]
    if span < _NARROWEST_SPAN:
        return np.asarray(low + max(abs(low), 1) * np.array([-0.5, 0.5]))
    n_steps = round(1 / max(np.diff(scores).min() / span, _FINEST_STEP))
    width = n_steps // most_bins + 1
    places = np.arange(0, n_steps + width + 1, width) - 0.5
    return np.unique(low + places * (span / n_steps))
