"""Mean AP, recall and miss rate, and their values on resamples of the images."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from skcmc._statistics._intervals import Resampling, SamplingVariance
from skcmc._utils._arrays import Array, ratio, running_total, runs, slices
from skcmc.detection._average_precision import AreaRange, Curves
from skcmc.detection._bootstrap import ClassMean, by_image
from skcmc.detection._match_table import FALSE_POSITIVE, TRUE_POSITIVE

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_RESAMPLES_AT_A_TIME = 16
_POINTS_AT_A_TIME = 2**14
_LAMR_RATES = np.logspace(-2, 0, 9)
_LOWEST_MISS_RATE = 1e-10


class MeanRecall(ClassMean):
    """Recall over some IoU thresholds, perhaps of each image's `top` detections."""

    def __init__(
        self, area: AreaRange, top: int | None = None, thresholds: Array | None = None
    ) -> None:
        matches = area.matches
        every = np.arange(len(matches.rules.passing_ious))
        self.hit_rates = area.curves.hit_rate(
            every if thresholds is None else thresholds
        )
        if top is not None:
            self.hit_rates *= matches.ranking.is_among_top(top)[area.ranks]
        super().__init__(area, area.curves.recall(self.hit_rates))

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's recall in each resample."""
        return ratio((self._hits_by_image @ draws.T).T, self._totals(draws))

    @cached_property
    def _hits_by_image(self) -> "csr_array":
        ranking, ranks = self.area.matches.ranking, self.area.ranks
        classes, images = ranking.classes[ranks], ranking.images[ranks]
        return by_image(classes, images, self.totals_by_image.shape, self.hit_rates)


class MeanAP(ClassMean):
    """AP over some IoU thresholds, given by index; by default over all.

    With `is_chosen`, it is that of some classes, and NaN for the others.
    """

    def __init__(
        self, area: AreaRange, thresholds: Array | None = None, is_chosen: Any = True
    ) -> None:
        every = np.arange(len(area.average_precision))
        self.thresholds = every if thresholds is None else thresholds
        by_class = area.average_precision[self.thresholds].mean(axis=0)
        super().__init__(area, np.where(is_chosen, by_class, np.nan))

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's AP in each resample."""
        area, n_objects = self.area, self._totals(draws)
        interpolation = area.matches.rules.protocol.interpolation
        images = area.matches.ranking.images[area.ranks]
        values = np.empty(n_objects.shape)
        for chunk, skipped in self._skipped(draws):
            repeats = draws[chunk].take(images, axis=1)
            curves = _repeated(area.curves, repeats, skipped, n_objects[chunk])
            table = curves.average_precision(self.thresholds, interpolation)
            values[chunk] = table.mean(axis=0).reshape(len(repeats), -1)
        return values

    def _skipped(self, draws: Array) -> Iterator[tuple[slice, Array]]:
        """Yield chunks of resamples, each with the `Curves.skipped` of its rows."""
        segments, starts, ends = self._skipped_segments
        step = max(_POINTS_AT_A_TIME // (len(starts) + 16 * len(self.by_class)), 1)
        for batch in slices(len(draws), max(step, _RESAMPLES_AT_A_TIME)):
            in_segments = (segments @ draws[batch].T.astype(np.int32, order="C")).T
            for chunk in slices(len(in_segments), step):
                totals = np.cumsum(in_segments[chunk], axis=1, dtype=np.int32)
                skipped = totals.take(ends, axis=1) - totals.take(starts, axis=1)
                rows = slice(batch.start + chunk.start, batch.start + chunk.stop)
                yield rows, skipped.astype(np.intp)

    @cached_property
    def _skipped_segments(self) -> tuple["csr_array", Array, Array]:
        """Cut the skipped false positives into segments, at every point's ends.

        Returns their counts by segment (row) and image, and for each point the two
        indices between which the cumulative sum over segments gives its `skipped`.
        """
        from scipy.sparse import csr_array

        area = self.area
        before = running_total(area.is_skipped)
        starts, ends = before[area.starts], before[area.ends]
        cuts = np.unique(np.concatenate([[0], starts, ends]))
        images = area.matches.ranking.images[area.is_skipped][: cuts[-1]]
        segments = csr_array(
            (np.ones(len(images), dtype=np.int32), images, np.append(0, cuts)),
            shape=(len(cuts), len(area.matches.images)),
        )
        return segments, cuts.searchsorted(starts), cuts.searchsorted(ends)


class Sensitivity(ClassMean):
    """The recall at some `rates` of false positives per image (FPPI), averaged.

    A rate allows k false positives of each class. The true positives that count at that
    rate are those with a higher score than false positive k + 1.
    """

    def __init__(self, area: AreaRange, rates: Array) -> None:
        self._rates = rates
        ranking, verdicts = area.matches.ranking, area.matches.verdicts
        hits = np.flatnonzero(verdicts == TRUE_POSITIVE)
        false = np.flatnonzero(verdicts == FALSE_POSITIVE)
        self._hit_images = ranking.images[hits]
        self._false_images = ranking.images[false]
        self._hit_bounds = hits.searchsorted(ranking.class_bounds)[:, None]
        self._false_bounds = false.searchsorted(ranking.class_bounds)[:, None]
        first_of_ties = np.repeat(*runs(ranking.classes, ranking.scores))
        self._hits_ahead = np.append(hits.searchsorted(first_of_ties[false]), len(hits))
        once = np.ones(len(area.matches.images), dtype=np.intp)
        super().__init__(area, self._of_images(once, area.curves.n_objects))

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's value in each resample."""
        return np.array(list(map(self._of_images, draws, self._totals(draws))))

    def _of_images(self, drawn: Array, n_objects: Array) -> Array:
        """Return each class's value, given how often each image is drawn."""
        n_hits = running_total(drawn.take(self._hit_images))
        n_false = running_total(drawn.take(self._false_images))
        allowed = np.floor(self._rates * drawn.sum() + 1e-9)
        limits = n_false[self._false_bounds[:-1]] + allowed.astype(np.intp)
        one_too_many = n_false.searchsorted(limits, "right") - 1
        ends = np.minimum(self._hits_ahead[one_too_many], self._hit_bounds[1:])
        recall = ratio(n_hits[ends] - n_hits[self._hit_bounds[:-1]], n_objects[:, None])
        return self._average(recall)

    def _average(self, recall: Array) -> Array:
        return recall.mean(axis=1)


class LogAverageMissRate(Sensitivity):
    """The geometric mean of the miss rate at nine FPPI rates (Dollár et al. 2012)."""

    def __init__(self, area: AreaRange) -> None:
        super().__init__(area, _LAMR_RATES)

    def variance(self, resampling: Resampling) -> SamplingVariance:
        """Resample the images. On few of them, a miss rate comes out too low."""
        variance = super().variance(resampling)
        return replace(variance, downward_bias=max(-variance.bias, 0))

    def _average(self, recall: Array) -> Array:
        return np.exp(np.log(np.maximum(1 - recall, _LOWEST_MISS_RATE)).mean(axis=1))


def _repeated(
    curves: Curves, repeats: Array, skipped: Array, n_objects: Array
) -> Curves:
    """Return the curves of several resamples, with each point repeated as it is drawn.

    Each row of the arguments is a resample. Its classes follow those of the row before,
    so that one call of `Curves.average_precision` serves all of them.
    """
    n_copies, n_points = repeats.shape
    starts = running_total(repeats.ravel())
    points = np.repeat(np.arange(repeats.size), repeats.ravel())
    offsets = np.arange(n_copies)[:, None] * n_points
    ends = curves.tie_ends
    return Curves(
        np.tile(curves.hits, n_copies).take(points, axis=1),
        np.tile(curves.counted, n_copies).take(points, axis=1),
        skipped.take(points),
        starts[np.append(0, offsets + curves.bounds[1:])],
        None if ends is None else starts[(offsets + ends).take(points)],
        n_objects.ravel(),
    )
