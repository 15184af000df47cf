"""AP and recall of every class, from the few detections that match something."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from skcmc._arrays import Array, ratio, reduce_runs, running_total, runs
from skcmc.detection._precision import Interpolator

THRESHOLDS_A_WORD = 16


@dataclass(frozen=True)
class Curves:
    """Precision-recall curves, class after class, at several IoU thresholds.

    Rows are detections by falling score. One that is a false alarm at every
    threshold needs no row: it only adds to the `alarms` of those after it.

    Attributes
    ----------
    hits, counted
        One bit a threshold, in words of shape (n_words, n_rows): whether the
        detection is a hit, and whether it is either a hit or a false alarm.
    alarms
        The false alarms of its class that have no row and are not ranked after it.
    bounds
        The first row of each class, and the end.
    tie_ends
        If ties are grouped, the row after the last one with the same score.
    n_objects
        The objects of each class.
    """

    hits: Array
    counted: Array
    alarms: Array
    bounds: Array
    tie_ends: Array | None
    n_objects: Array

    def average_precision(
        self, thresholds: Iterable[int], interpolation: str | Sequence[float]
    ) -> Array:
        """Return the AP at each threshold (row) of each class."""
        interpolate = Interpolator(interpolation, self.n_objects)
        return np.array([interpolate(*self._precision_at_hits(t)) for t in thresholds])

    def share_hit(self, thresholds: Array) -> Array:
        """Return the share of the thresholds at which each row is a hit."""
        n_hits = np.zeros(len(self.alarms), dtype=np.min_scalar_type(len(thresholds)))
        for threshold in thresholds:
            n_hits += is_set(self.hits, threshold)
        return n_hits / len(thresholds)

    def recall(self, found: Array) -> Array:
        """Return each class's recall, given how much each row finds."""
        return ratio(
            reduce_runs(np.add, found, np.diff(self.bounds), 0), self.n_objects
        )

    def repeat(self, repeats: Array, alarms: Array, n_objects: Array) -> "Curves":
        """Return the curves with each row repeated, among other alarms and objects."""
        starts = running_total(repeats)
        rows = np.repeat(np.arange(len(repeats)), repeats)
        return Curves(
            self.hits.take(rows, axis=1),
            self.counted.take(rows, axis=1),
            alarms.take(rows),
            starts[self.bounds],
            None if self.tie_ends is None else starts[self.tie_ends[rows]],
            n_objects,
        )

    def _precision_at_hits(self, threshold: int) -> tuple[Array, Array]:
        """Return the precision at each hit, and the number of hits of each class."""
        counted = np.flatnonzero(is_set(self.counted, threshold))
        seen = np.flatnonzero(is_set(self.hits, threshold).take(counted))
        hits = counted.take(seen)
        # `found` and `seen` index the last hit and the last counted row so far.
        if self.tie_ends is None:
            found = np.arange(len(hits))
        else:
            ends = self.tie_ends.take(hits)
            found, seen = hits.searchsorted(ends) - 1, counted.searchsorted(ends) - 1
        hit_bounds = hits.searchsorted(self.bounds)
        n_hits = hit_bounds[1:] - hit_bounds[:-1]
        found -= (hit_bounds[:-1] - 1).repeat(n_hits)
        seen -= (counted.searchsorted(self.bounds[:-1]) - 1).repeat(n_hits)
        seen += self.alarms.take(hits)
        return found / seen, n_hits


def is_set(words: Array, threshold: int) -> Array:
    """Flag the entries whose bit for a threshold is set."""
    word, bit = divmod(int(threshold), THRESHOLDS_A_WORD)
    return words[word] & (1 << bit) != 0


def tie_ends(classes: Array, scores: Array) -> Array:
    """Return, for ranked detections, the index after the last of equal score."""
    starts, sizes = runs(classes, scores)
    return np.repeat(starts + sizes, sizes)
