"""A figure on resampled images, from the matches that are already made."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from skcmc._arrays import Array, ratio, running_total, slices
from skcmc._resampling import Units
from skcmc.detection._area_range import AreaRange
from skcmc.detection._figures import Figure

_RESAMPLES_AT_A_TIME = 16

# AP is too high on few objects, by about n ** (-2/3). A resample holds 63% of the
# images, so it shows 0.63 ** (-2/3) - 1 of that bias: in simulations, 30 to 50%.
_BIAS_OVER_BIAS_SHOWN = 2.5


class ResampledFigure:
    """One figure as a function of `counts`: how often each image (column) is drawn."""

    def __init__(self, area: AreaRange, figure: Figure, n_images: int) -> None:
        self.area, self.figure, self.n_images = area, figure, n_images
        matches = area.matches
        objects = np.flatnonzero(matches.counts_as_object[area.area])
        self.objects_by_image = self._by_class_and_image(
            np.ones(len(objects)),
            matches.truth.classes[objects],
            matches.truth.images[objects],
        )
        self.row_images = matches.images[area.places]

    def units(self) -> Units:
        """Describe the figure for intervals and comparisons."""
        n_informative = len(np.unique(self.objects_by_image.indices))
        bias = 0 if self.figure.is_recall else _BIAS_OVER_BIAS_SHOWN
        return Units(
            "images", self.n_images, self.mean, n_informative, upward_bias=bias
        )

    def by_class(self, counts: Array) -> Array:
        """Return each class's value in each resample (row); NaN if it drops out."""
        n_objects = (self.objects_by_image @ counts.T).T
        if self.figure.is_recall:
            return ratio((self._found_by_image @ counts.T).T, n_objects)
        interpolation = self.area.matches.protocol.interpolation
        table = []
        resamples = zip(counts, self._alarms(counts), n_objects, strict=True)
        for drawn, alarms, objects in resamples:
            curves = self.area.curves.repeat(drawn[self.row_images], alarms, objects)
            table.append(
                curves.average_precision(self.figure.thresholds, interpolation)
            )
        return np.mean(table, axis=1)

    def mean(self, counts: Array) -> Array:
        """Return the mean over classes in each resample, with the right spread.

        Leaving out a class that drops out would shift the mean, so it keeps its own
        estimate, a. But a class in one image then never varies, and one in two or
        three too little. So dropping out also serves as a coin, centred on 0, that
        swings the class by 1 - 2a. That adds about the variance that is missing,
        for one model and for the difference of two.
        """
        values, own = self.by_class(counts), self.area.by_class(self.figure)
        share_of_images = np.diff(self.objects_by_image.indptr) / self.n_images
        coins = np.isnan(values) - (1 - share_of_images) ** self.n_images
        values = np.where(np.isnan(values), own, values) + coins * (1 - 2 * own)
        return values[:, ~np.isnan(own)].mean(axis=1)

    def _by_class_and_image(
        self, values: Array, classes: Array, images: Array
    ) -> csr_array:
        shape = self.area.matches.n_classes, self.n_images
        return csr_array((values, (classes, images)), shape=shape)

    @cached_property
    def _found_by_image(self) -> csr_array:
        classes = self.area.matches.classes[self.area.places]
        found = self.area.found(self.figure)
        return self._by_class_and_image(found, classes, self.row_images)

    def _alarms(self, counts: Array) -> Iterator[Array]:
        """Yield the `alarms` of the curves in each resample."""
        by_image, starts, ends = self._stretches
        for some in slices(len(counts), _RESAMPLES_AT_A_TIME):
            drawn = counts[some].T.astype(np.int32, order="C")
            for in_stretches in (by_image @ drawn).T:
                totals = np.cumsum(in_stretches, dtype=np.int32)
                yield (totals.take(ends) - totals.take(starts)).astype(np.intp)

    @cached_property
    def _stretches(self) -> tuple[csr_array, Array, Array]:
        """Cut the false alarms wherever a row's start or end, to sum them in between.

        Returns the alarms of each stretch by image, and each row's two cuts.
        """
        area = self.area
        before = running_total(area.is_alarm)
        starts, ends = before[area.starts], before[area.ends]
        cuts = np.unique(np.concatenate([[0], starts, ends]))
        images = area.matches.images[area.is_alarm][: cuts[-1]]
        by_image = csr_array(
            (np.ones(len(images), dtype=np.int32), images, np.append(0, cuts)),
            shape=(len(cuts), self.n_images),
        )
        return by_image, cuts.searchsorted(starts), cuts.searchsorted(ends)
