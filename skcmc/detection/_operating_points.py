"""One score threshold for all classes: the rates at one or many, and the best one."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from skcmc._statistics._result import ScoreThreshold
from skcmc._utils._arrays import Array, begins_run, ratio, running_total, runs, slices
from skcmc.detection._average_precision import AreaRange
from skcmc.detection._bootstrap import ClassMean, by_image
from skcmc.detection._match_table import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE, Matches
from skcmc.detection._thresholds import Counts, count_by_class, positives

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A smaller difference is the rounding of a long sum.
_ROUNDING = 1e-12
# A resample chooses among this many thresholds, since all scores would be slow.
_RESAMPLED_THRESHOLDS = 64
_DRAWN_THRESHOLDS = 500
_CELLS_AT_A_TIME = 2**19


def best_threshold(matches: Matches, min_precision: float | None = None) -> float:
    """Return the highest threshold of the best macro F1, or inf without a hit.

    With `min_precision`, it is that of the best macro recall at this macro precision.
    """
    ranking, n_objects = matches.ranking, matches.n_objects[0]
    ranks = np.flatnonzero(matches.verdicts != IGNORED)
    ranks = ranks[n_objects[ranking.classes[ranks]] > 0]
    classes, scores = ranking.classes[ranks], ranking.scores[ranks]
    hits = running_total(matches.verdicts[ranks])
    if not hits[-1]:
        return np.inf
    first, ends = np.repeat(*runs(classes)), np.arange(1, len(ranks) + 1)
    tp, n_kept, n_objects = hits[ends] - hits[first], ends - first, n_objects[classes]
    order = np.argsort(-scores)
    last_of_ties = np.add(*runs(scores[order])) - 1

    def sum_over_classes(values: Array) -> Array:
        """Sum at each threshold, given each detection's value for its own class."""
        changes = np.where(begins_run(classes), values, np.diff(values, prepend=0))
        return np.cumsum(changes[order])[last_of_ties]

    if min_precision is None:
        merits = sum_over_classes(2 * tp / (n_kept + n_objects))
    else:
        n_detected_classes = sum_over_classes(np.ones(len(tp)))
        precision = sum_over_classes(tp / n_kept) / n_detected_classes
        is_precise = precision >= min_precision - _ROUNDING
        merits = sum_over_classes(tp / n_objects) * is_precise
    best = np.argmax(merits >= merits.max() * (1 - _ROUNDING))
    return float(scores[order[last_of_ties[best]]]) if merits[best] else np.inf


class RateAtThreshold(ClassMean):
    """The macro precision, recall or F1 of the detections that a threshold keeps.

    Each divides a class's hits by ``w * detections + (1 - w) * objects``, where the
    `weight` w is 1 for precision, 0 for recall and 0.5 for F1. A class without objects
    stays out of the mean, and so does one without detections for precision.
    """

    def __init__(
        self, area: AreaRange, threshold: ScoreThreshold, weight: float
    ) -> None:
        self.threshold, self.weight = threshold, weight
        tp, fp, fn = count_by_class(area.matches, threshold)
        rates = ratio(tp, tp + weight * fp + (1 - weight) * fn)
        super().__init__(area, np.where(tp + fn > 0, rates, np.nan))

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's rate in each resample."""
        hits, _ = self._positives_by_image
        return ratio((hits @ draws.T).T, self._totals(draws))

    @cached_property
    def totals_by_image(self) -> "csr_array":
        """What each image (column) adds to the divisor of each class."""
        hits, false = self._positives_by_image
        objects = super().totals_by_image
        return self.weight * (hits + false) + (1 - self.weight) * objects

    @cached_property
    def _positives_by_image(self) -> list["csr_array"]:
        matches = self.area.matches
        classes, images = matches.ranking.classes, matches.ranking.images
        shape = len(matches.labels), len(matches.images)
        has_objects = matches.n_objects[0][classes] > 0
        kept = (flags & has_objects for flags in positives(matches, self.threshold))
        return [by_image(classes[flags], images[flags], shape) for flags in kept]


def macro_curves(matches: Matches) -> tuple[Array, Array, Array, Array]:
    """Return ascending thresholds, and the mean precision, recall and F1 at each."""
    scores, verdicts = matches.ranking.scores, matches.verdicts
    n_objects, best = matches.n_objects[0], best_threshold(matches)
    if not n_objects.any() or (verdicts == IGNORED).all():
        raise ValueError(
            "There is no curve to draw unless some ground truth and detections count."
        )
    # Most detections have low scores, so the true positives are also sampled alone.
    thresholds = np.union1d(
        _sample_scores(scores[verdicts != IGNORED], _DRAWN_THRESHOLDS, best),
        _sample_scores(scores[verdicts == TRUE_POSITIVE], _DRAWN_THRESHOLDS, best),
    )
    once = np.ones((1, len(matches.images)))
    counts = _CountsAtThresholds(matches, thresholds)(once, n_objects[None])
    tp, fp, fn = counts = Counts(*(column[0, n_objects > 0] for column in counts))
    precision = ratio(ratio(tp, tp + fp, 0.0).sum(axis=0), (tp + fp > 0).sum(axis=0))
    recall = (tp / (tp + fn)).mean(axis=0)
    return thresholds, precision, recall, counts.f1().mean(axis=0)


def _sample_scores(scores: Array, n: int, best: float) -> Array:
    """Return about `n` of the scores, evenly by rank, and the `best`, ascending."""
    scores = np.unique(scores)
    indices = np.linspace(0, len(scores) - 1, min(n, len(scores))).astype(np.intp)
    return np.union1d(scores[indices], scores[scores == best])


class _CountsAtThresholds:
    """Counts each class at ascending thresholds, on any resample of the images."""

    def __init__(self, matches: Matches, thresholds: Array) -> None:
        ranking, self.shape = matches.ranking, (len(matches.labels), len(thresholds))
        steps = thresholds.searchsorted(ranking.scores, "right") - 1
        cells = ranking.classes * len(thresholds) + steps
        size = len(matches.labels) * len(thresholds), len(matches.images)
        self._cells_by_image = []
        for verdict in (TRUE_POSITIVE, FALSE_POSITIVE):
            flags = (matches.verdicts == verdict) & (steps >= 0)
            self._cells_by_image.append(
                by_image(cells[flags], ranking.images[flags], size)
            )

    def __call__(self, draws: Array, n_objects: Array) -> Counts:
        """Return counts by resample (a row of both arguments), class and threshold."""
        tp, fp = (
            (cells @ draws.T).T.reshape(-1, *self.shape)[..., ::-1].cumsum(2)[..., ::-1]
            for cells in self._cells_by_image
        )
        return Counts(tp, fp, n_objects[..., None] - tp)


class BestF1(ClassMean):
    """The macro F1 at its best threshold, which each resample chooses for itself."""

    def __init__(self, area: AreaRange) -> None:
        self.threshold = best_threshold(area.matches)
        counts = count_by_class(area.matches, self.threshold)
        super().__init__(area, counts.f1())

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's F1 in each resample."""
        n_objects = self._totals(draws)
        values = np.empty(n_objects.shape)
        step = _CELLS_AT_A_TIME // math.prod(self._counts.shape)
        for chunk in slices(len(draws), step):
            f1 = self._counts(draws[chunk], n_objects[chunk]).f1()
            best = np.nansum(f1, axis=1).argmax(axis=1)
            values[chunk] = f1[np.arange(len(best)), :, best]
        return values

    @cached_property
    def _counts(self) -> _CountsAtThresholds:
        matches = self.area.matches
        scores = matches.ranking.scores[matches.verdicts == TRUE_POSITIVE]
        thresholds = _sample_scores(scores, _RESAMPLED_THRESHOLDS, self.threshold)
        return _CountsAtThresholds(matches, np.r_[thresholds, np.inf])
