"""Average precision and recall of every class.

With a class's detections in order of descending score, and without the ignored ones::

    tp = np.cumsum(is_true_positive)
    recall, precision = tp / n_objects, tp / np.arange(1, len(tp) + 1)
    ap = np.mean([precision[recall >= r].max(initial=0) for r in recall_levels])

The recall levels are 11 or 101 from 0 to 1, or else that of each object. Recall rises
only at true positives, and precision peaks there, so only those are visited.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skcmc._utils._arrays import Array, ratio, reduce_runs, run_starts, runs
from skcmc.detection._match_table import Matches, is_set
from skcmc.detection._protocol import RECALL_GRIDS


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """Precision-recall curves, class after class, at several IoU thresholds.

    A *point* is a detection, by descending score, and a *hit* is a true positive. Most
    detections are false positives at every threshold. Those get no point, and are only
    counted in the `skipped` of the points after them.
    """

    hits: Array  # one bit per threshold, in words of shape (n_words, n_points)
    counted: Array  # likewise, whether it is either a hit or a false positive
    skipped: Array  # the number of such false positives of its class, up to its score
    bounds: Array  # the first point of each class, and the end
    tie_ends: Array | None  # if ties are grouped, the point after the last of its score
    n_objects: Array  # of each class

    def average_precision(
        self, thresholds: Iterable[int], interpolation: str | Sequence[float]
    ) -> Array:
        """Return the AP at each threshold (row) of each class; NaN without objects."""
        hits_needed = _hits_needed(interpolation, self.n_objects)
        totals = []
        for threshold in thresholds:
            precision, n_hits = self._precision_at_hits(threshold)
            if interpolation != "none":
                precision = _envelope(precision, n_hits)
            totals.append(_sum_precision(precision, n_hits, hits_needed))
        if hits_needed is None:
            return ratio(np.array(totals), self.n_objects)
        return ratio(np.array(totals), hits_needed.shape[1] * (self.n_objects > 0))

    def hit_rate(self, thresholds: Array) -> Array:
        """Return the share of the thresholds at which each point is a hit."""
        n_hits = np.zeros(len(self.skipped), dtype=np.min_scalar_type(len(thresholds)))
        for threshold in thresholds:
            n_hits += is_set(self.hits, threshold)
        return n_hits / len(thresholds)

    def recall(self, hit_rates: Array) -> Array:
        """Return each class's recall, given the `hit_rate` of each point."""
        n_hits = reduce_runs(np.add, hit_rates, np.diff(self.bounds), 0)
        return ratio(n_hits, self.n_objects)

    def _precision_at_hits(self, threshold: int) -> tuple[Array, Array]:
        """Return the precision at each hit, and the number of hits of each class."""
        counted = np.flatnonzero(is_set(self.counted, threshold))
        counted_index = np.flatnonzero(is_set(self.hits, threshold).take(counted))
        hits = counted.take(counted_index)
        # The indices are those of the last hit and the last counted point so far.
        if self.tie_ends is None:
            hit_index = np.arange(len(hits))
        else:
            ends = self.tie_ends.take(hits)
            hit_index = hits.searchsorted(ends) - 1
            counted_index = counted.searchsorted(ends) - 1
        # Counted from 1 within each class, they become TP and TP + FP.
        hit_bounds = hits.searchsorted(self.bounds)
        n_hits = hit_bounds[1:] - hit_bounds[:-1]
        hit_index -= (hit_bounds[:-1] - 1).repeat(n_hits)
        counted_index -= (counted.searchsorted(self.bounds[:-1]) - 1).repeat(n_hits)
        counted_index += self.skipped.take(hits)
        return hit_index / counted_index, n_hits


class AreaRange:
    """The precision-recall `curves` of one area range, and the ranks behind them."""

    ranks: Array  # of the points
    is_skipped: Array  # by rank, the false positives that have no point
    starts: Array  # a point's `skipped` is the sum of is_skipped[start:end]
    ends: Array

    def __init__(self, matches: Matches, area: int) -> None:
        self.matches, self.area = matches, area
        ranking, matched = matches.ranking, matches.assignment.ranks
        hits, misses = matches.outcomes(area)
        self.is_skipped = matches.in_range(area)
        counted = hits | misses * self.is_skipped[matched]
        self.is_skipped[matched] = False
        points = np.flatnonzero(counted.any(axis=0))
        self.ranks = self.ends = matched[points]

        last_of_ties = None
        if matches.groups_ties:
            self.ends = tie_ends(ranking.classes, ranking.scores)[self.ranks]
            last_of_ties = self.ranks.searchsorted(self.ends)
        bounds = self.ranks.searchsorted(ranking.class_bounds)
        self.starts = np.repeat(ranking.class_bounds[:-1], np.diff(bounds))
        skipped = np.zeros(len(self.is_skipped) + 1, dtype=np.int32)
        np.cumsum(self.is_skipped, dtype=np.int32, out=skipped[1:])
        self.curves = Curves(
            hits.take(points, axis=1),
            counted.take(points, axis=1),
            (skipped[self.ends] - skipped[self.starts]).astype(np.intp),
            bounds,
            last_of_ties,
            matches.n_objects[area],
        )

    @cached_property
    def average_precision(self) -> Array:
        """The AP at each threshold (row) of each class."""
        rules = self.matches.rules
        every = range(len(rules.iou_thresholds))
        return self.curves.average_precision(every, rules.protocol.interpolation)


class AreaRanges(dict[int, AreaRange]):
    """Builds the curves of each area range when a statistic first needs them."""

    def __init__(self, matches: Matches) -> None:
        self.matches = matches

    def __missing__(self, area: int) -> AreaRange:
        return self.setdefault(area, AreaRange(self.matches, area))


def mean_of_defined(values: Array, weights: Array | None = None) -> float:
    """Average the values that are not NaN; NaN if there is none."""
    defined = ~np.isnan(values)
    if not defined.any():
        return np.nan
    kept = None if weights is None else weights[defined]
    return float(np.average(values[defined], weights=kept))


def tie_ends(classes: Array, scores: Array) -> Array:
    """Return, for ranked detections, the index after the last of equal score."""
    starts, sizes = runs(classes, scores)
    return np.repeat(starts + sizes, sizes)


def _sum_precision(precision: Array, n_hits: Array, hits_needed: Array | None) -> Array:
    """Sum each class's precision at the recall levels, or without any at every hit."""
    if hits_needed is None or not len(precision):
        return reduce_runs(np.add, precision, n_hits, 0)
    rows = hits_needed + (run_starts(n_hits) - 1)[:, None]
    is_reached = hits_needed <= n_hits[:, None]
    return (precision.take(rows, mode="clip") * is_reached).sum(axis=1)


def _hits_needed(grid: str | Sequence[float], n_objects: Array) -> Array | None:
    """Return the hits that each class (row) needs for each recall level of the grid.

    It is None if the interpolation has no grid.
    """
    recalls = RECALL_GRIDS.get(grid) if isinstance(grid, str) else np.asarray(grid)
    if recalls is None:
        return None
    n = np.maximum(n_objects, 1)[:, None]
    needed = np.ceil(recalls * n)
    # The reference tools compare the rounded quotient, so this must too.
    needed -= (needed - 1) / n >= recalls
    needed += needed / n < recalls
    return np.maximum(needed, 1).astype(np.intp)


def _envelope(precision: Array, n_hits: Array) -> Array:
    """Return the best precision from each hit on, within its class.

    Complex numbers compare by their real part first. With an ascending class number
    there, one running maximum restarts in each class.
    """
    backwards = np.repeat(np.arange(len(n_hits), dtype=np.complex128), n_hits[::-1])
    backwards.imag = precision[::-1]
    return np.maximum.accumulate(backwards).imag[::-1]
