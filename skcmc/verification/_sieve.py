"""A fast path of `_roc.accepted`: count by histogram what is far from all thresholds.

Only the distances that share a bin with a threshold are left to sort.
"""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from skcmc._utils._arrays import Array, running_total

Weighted: TypeAlias = tuple[Array, Array | None]
_BINS = 2**17
_VALUES_AT_A_TIME = 2**16
_FEWEST_VALUES = 2**15
# With more thresholds, or a larger share left to sort, sorting all is faster.
_MOST_THRESHOLDS, _MOST_LEFT = 2**20, 0.35


def sift(
    parts: Iterable[Weighted], thresholds: Array, totals: Array
) -> Iterator[Weighted]:
    """Yield the distances that lie close to one of the sorted thresholds.

    Once exhausted, it adds the others to `totals`, which has the layout of `accepted`.
    """
    bins, is_faster = None, len(thresholds) <= _MOST_THRESHOLDS
    for distances, weights in parts:
        done = 0
        if len(distances) >= _FEWEST_VALUES and distances.dtype == thresholds.dtype:
            while is_faster and done < len(distances):
                bins = bins or _Bins(thresholds, weights is not None)
                chunk = _pick(distances, weights, slice(done, done + _VALUES_AT_A_TIME))
                left = bins.add(*chunk)
                yield _pick(*chunk, left)
                done += len(chunk[0])
                is_faster = len(left) <= _MOST_LEFT * _VALUES_AT_A_TIME
        yield _pick(distances, weights, slice(done, None))
    if bins:
        cumulative = running_total(bins.weights * ~bins.holds_threshold)
        totals[1:-1] += cumulative[bins.of_thresholds].repeat(2)
        totals[-1] += cumulative[-1]


def _pick(distances: Array, weights: Array | None, which: slice | Array) -> Weighted:
    return distances[which], None if weights is None else weights[which]


class _Bins:
    """Equal bins across some sorted thresholds, and the weight counted in each.

    Rounding never reverses the order of two numbers. So a distance in a bin that holds
    no threshold is under exactly the thresholds of the later bins.
    """

    def __init__(self, thresholds: Array, is_weighted: bool) -> None:
        # With a finite origin and a finite, positive scale, no place is NaN.
        dtype, limits = thresholds.dtype, np.finfo(thresholds.dtype)
        finite = thresholds[np.isfinite(thresholds)]
        self.origin, last = finite[[0, -1]] if finite.size else np.zeros(2, dtype)
        with np.errstate(over="ignore", divide="ignore"):
            scale = (_BINS - 4) / (last - self.origin)
        self.scale = dtype.type(np.clip(scale, limits.tiny, limits.max))
        size = max(_VALUES_AT_A_TIME, len(thresholds))
        self.buffers = [np.empty(size, kind) for kind in (dtype, np.int32, np.intp)]
        self.of_thresholds = self._find(thresholds).copy()
        self.holds_threshold = np.bincount(self.of_thresholds, minlength=_BINS) > 0
        self.weights = np.zeros(_BINS, dtype=float if is_weighted else np.intp)

    def add(self, distances: Array, weights: Array | None) -> Array:
        """Count some distances, and return the indices of any in a threshold's bin."""
        bins = self._find(distances)
        np.add.at(self.weights, bins, 1 if weights is None else weights)
        return np.flatnonzero(self.holds_threshold.take(bins))

    def _find(self, distances: Array) -> Array:
        places, narrow, bins = (buffer[: len(distances)] for buffer in self.buffers)
        with np.errstate(over="ignore", under="ignore"):
            np.subtract(distances, self.origin, out=places)
            places *= self.scale
        places += 1.5  # leaves the first bin to what lies under all thresholds
        # NumPy has vector instructions for a cast to 32 bits alone.
        narrow[:] = places.clip(0, _BINS - 1, out=places)
        bins[:] = narrow
        return bins
