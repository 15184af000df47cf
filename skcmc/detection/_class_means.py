"""Means over classes, also on resampled images, from the matches that are made."""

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
_FALSE_POSITIVES_PER_IMAGE = np.logspace(-2, 0, 9)
_LOWEST_MISS_RATE = 1e-10


class MeanRecall(ClassMean):
    """Recall over some IoU thresholds, perhaps of each image's `top` detections."""

    def __init__(
        self, area: AreaRange, top: int | None = None, thresholds: Array | None = None
    ) -> None:
        matches = area.matches
        every = np.arange(len(matches.rules.passing_ious))
        self.shares = area.curves.share_hit(every if thresholds is None else thresholds)
        if top is not None:
            self.shares *= matches.ranking.is_among_top(top)[area.ranks]
        super().__init__(area, area.curves.recall(self.shares))

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's recall in each resample."""
        return ratio((self._hits_by_image @ draws.T).T, self._n_objects(draws))

    @cached_property
    def _hits_by_image(self) -> "csr_array":
        ranking, ranks = self.area.matches.ranking, self.area.ranks
        classes, images = ranking.classes[ranks], ranking.images[ranks]
        return by_image(classes, images, self.objects_by_image.shape, self.shares)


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
        area, n_objects = self.area, self._n_objects(draws)
        interpolation = area.matches.rules.protocol.interpolation
        images = area.matches.ranking.images[area.ranks]
        values = np.empty(n_objects.shape)
        for some, skipped in self._skipped(draws):
            repeats = draws[some].take(images, axis=1)
            curves = _repeated(area.curves, repeats, skipped, n_objects[some])
            table = curves.average_precision(self.thresholds, interpolation)
            values[some] = table.mean(axis=0).reshape(len(repeats), -1)
        return values

    def _skipped(self, draws: Array) -> Iterator[tuple[slice, Array]]:
        """Yield some resamples at a time, with the `skipped` of the curves in each."""
        stretches, starts, ends = self._gaps
        step = max(_POINTS_AT_A_TIME // (len(starts) + 16 * len(self.by_class)), 1)
        for many in slices(len(draws), max(step, _RESAMPLES_AT_A_TIME)):
            in_gaps = (stretches @ draws[many].T.astype(np.int32, order="C")).T
            for some in slices(len(in_gaps), step):
                totals = np.cumsum(in_gaps[some], axis=1, dtype=np.int32)
                skipped = totals.take(ends, axis=1) - totals.take(starts, axis=1)
                rows = slice(many.start + some.start, many.start + some.stop)
                yield rows, skipped.astype(np.intp)

    @cached_property
    def _gaps(self) -> tuple["csr_array", Array, Array]:
        """Cut the skipped detections at each point's start and end, to sum in between.

        Returns the detections of each stretch by image, and each point's two cuts.
        """
        from scipy.sparse import csr_array

        area = self.area
        before = running_total(area.is_skipped)
        starts, ends = before[area.starts], before[area.ends]
        cuts = np.unique(np.concatenate([[0], starts, ends]))
        images = area.matches.ranking.images[area.is_skipped][: cuts[-1]]
        stretches = csr_array(
            (np.ones(len(images), dtype=np.int32), images, np.append(0, cuts)),
            shape=(len(cuts), len(area.matches.images)),
        )
        return stretches, cuts.searchsorted(starts), cuts.searchsorted(ends)


class LogAverageMissRate(ClassMean):
    """The geometric mean of the miss rate at nine rates (Dollár et al. 2012).

    A threshold that allows k false positives keeps what outscores the next one.
    """

    def __init__(self, area: AreaRange) -> None:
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

    def variance(self, resampling: Resampling) -> SamplingVariance:
        """Resample the images. On few of them, a miss rate comes out too low."""
        spread = super().variance(resampling)
        return replace(spread, downward_bias=max(-spread.bias, 0))

    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's value in each resample."""
        return np.array(list(map(self._of_images, draws, self._n_objects(draws))))

    def _of_images(self, drawn: Array, n_objects: Array) -> Array:
        """Return each class's value, given how often each image is drawn."""
        n_hits = running_total(drawn.take(self._hit_images))
        n_false = running_total(drawn.take(self._false_images))
        allowed = np.floor(_FALSE_POSITIVES_PER_IMAGE * drawn.sum() + 1e-9)
        limits = n_false[self._false_bounds[:-1]] + allowed.astype(np.intp)
        one_too_many = n_false.searchsorted(limits, "right") - 1
        ends = np.minimum(self._hits_ahead[one_too_many], self._hit_bounds[1:])
        recall = ratio(n_hits[ends] - n_hits[self._hit_bounds[:-1]], n_objects[:, None])
        return np.exp(np.log(np.maximum(1 - recall, _LOWEST_MISS_RATE)).mean(axis=1))


def _repeated(
    curves: Curves, repeats: Array, skipped: Array, n_objects: Array
) -> Curves:
    """Return the curves with each point repeated, and with other totals.

    Each row of the arguments gives one copy of all classes, after the last.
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
