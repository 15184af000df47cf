"""One score threshold for all classes: the counts at many, and the best for F1."""

import math
from functools import cached_property

import numpy as np

from skcmc._utils._arrays import Array, begins_run, ratio, running_total, runs, slices
from skcmc.detection._average_precision import AreaRange
from skcmc.detection._bootstrap import ClassMean, by_image
from skcmc.detection._match_table import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE, Matches
from skcmc.detection._thresholds import Counts, count_by_class

# A smaller gain in F1 is the rounding of a long sum.
_ROUNDING = 1e-12
# A resample chooses among this many thresholds, since all scores would be slow.
_RESAMPLED_THRESHOLDS = 64
_DRAWN_THRESHOLDS = 500
_CELLS_AT_A_TIME = 2**19


def best_threshold(matches: Matches) -> float:
    """Return the highest threshold of the best macro F1, or inf without a hit."""
    ranking, n_objects = matches.ranking, matches.n_objects[0]
    ranks = np.flatnonzero(matches.verdicts != IGNORED)
    classes, scores = ranking.classes[ranks], ranking.scores[ranks]
    hits = running_total(matches.verdicts[ranks])
    if not hits[-1]:
        return np.inf
    first, ends = np.repeat(*runs(classes)), np.arange(1, len(ranks) + 1)
    f1 = ratio(2 * (hits[ends] - hits[first]), ends - first + n_objects[classes])
    # A detection changes only its own class's F1, so the macro F1 at a threshold is
    # proportional to the cumulative sum of those changes.
    gains = np.where(begins_run(classes), f1, np.diff(f1, prepend=0))
    order = np.argsort(-scores)
    last_of_ties = np.add(*runs(scores[order])) - 1
    totals = np.cumsum(gains[order])[last_of_ties]
    best = np.argmax(totals >= totals.max() * (1 - _ROUNDING))
    return float(scores[order[last_of_ties[best]]])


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
        n_objects = self._n_objects(draws)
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
