"""A figure on resampled images, from the matches that are already made."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from skcmc._arrays import Array, ratio, running_total, slices
from skcmc._resampling import Units
from skcmc.detection._area_range import AreaRange
from skcmc.detection._figures import Figure

_RESAMPLES_AT_A_TIME = 16


def image_units(area: AreaRange, figure: Figure, n_images: int) -> Units:
    """Say how a figure depends on the images.

    A class that drops out of a resample keeps its own estimate there. Leaving it
    out would shift the mean, because rare classes are seldom average ones.
    """
    matches = area.matches
    objects = matches.truth.take(np.flatnonzero(matches.counts_as_object[area.area]))
    shape = (matches.n_classes, n_images)
    objects_by_image = _table(
        np.ones(len(objects)), objects.classes, objects.images, shape
    )
    by_class = (_Recall if figure.is_recall else _Precision)(area, figure, n_images)
    estimates = area.by_class(figure)

    def statistic(counts: Array) -> Array:
        values = by_class(counts, (objects_by_image @ counts.T).T)
        values = np.where(np.isnan(values), estimates, values)
        return values[:, ~np.isnan(estimates)].mean(axis=1)

    n_informative = len(np.unique(objects.images))
    return Units(
        "images", n_images, statistic, n_informative, is_biased=not figure.is_recall
    )


def _table(
    values: Array, rows: Array, columns: Array, shape: tuple[int, int]
) -> csr_array:
    return csr_array((values, (rows, columns)), shape=shape)


class _Recall:
    """Gives each class's recall (column) in each resample (row)."""

    def __init__(self, area: AreaRange, figure: Figure, n_images: int) -> None:
        matches = area.matches
        self.found_by_image = _table(
            area.found(figure),
            matches.classes[area.places],
            matches.images[area.places],
            (matches.n_classes, n_images),
        )

    def __call__(self, counts: Array, n_objects: Array) -> Array:
        return ratio((self.found_by_image @ counts.T).T, n_objects)


class _Precision:
    """Gives each class's AP (column) in each resample (row)."""

    def __init__(self, area: AreaRange, figure: Figure, n_images: int) -> None:
        self.area, self.figure = area, figure
        images = area.matches.images
        self.images = images[area.places]
        # Alarms are only ever summed between these cuts, which one product does.
        before = running_total(area.is_alarm)
        sides = before[area.starts], before[area.ends]
        cuts = np.unique(np.concatenate([[0], *sides]))
        self.starts, self.ends = map(cuts.searchsorted, sides)
        self.alarms_by_image = csr_array(
            (
                np.ones(cuts[-1], np.int32),
                images[area.is_alarm][: cuts[-1]],
                np.append(0, cuts),
            ),
            shape=(len(cuts), n_images),
        )

    def __call__(self, counts: Array, n_objects: Array) -> Array:
        thresholds = self.figure.thresholds
        interpolation = self.area.matches.protocol.interpolation
        resamples = zip(counts, self._alarms(counts), n_objects, strict=True)
        return np.array(
            [
                self.area.curves.repeat(drawn.take(self.images), alarms, objects)
                .average_precision(thresholds, interpolation)
                .mean(axis=0)
                for drawn, alarms, objects in resamples
            ]
        )

    def _alarms(self, counts: Array) -> Iterator[Array]:
        for some in slices(len(counts), _RESAMPLES_AT_A_TIME):
            between = self.alarms_by_image @ counts[some].T.astype(np.int32, order="C")
            for totals in np.cumsum(between.T, axis=1):
                yield totals.take(self.ends) - totals.take(self.starts)
