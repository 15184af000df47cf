"""The bootstrap variance and the bias of a mean over classes."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from skcmc._diagnostics._box_images import check_independent
from skcmc._statistics._intervals import Estimate, Resampling, SamplingVariance
from skcmc._utils._arrays import Array, slices
from skcmc._utils._labels import in_order_of_appearance
from skcmc._utils._messages import warn, wording
from skcmc.detection._average_precision import AreaRange, mean_of_defined
from skcmc.detection._protocol import SIZES

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CELLS_AT_A_TIME = 2**19
_MOST_SPLITS = 16
# AP is too high on n images, by about n ** -_BIAS_ORDER. So is recall, where crowded
# images are the harder ones.
_BIAS_ORDER = 2 / 3
RARE_CLASSES = "The error of this mean over classes cannot be trusted: "

_FEWEST_IMAGES = 5
# Never warn of up to 9 rare classes, always of 61, and in between if they are half.
_ALWAYS_FEW_CLASSES, _ALWAYS_TOO_MANY_CLASSES = 9, 61
_OBJECTS = ("objects that count", *(f"{size} objects" for size in SIZES))


class ClassMean(Estimate):
    """The mean over the classes that have objects, in one area range.

    `draws` is how often each image (column) is drawn in each resample (row).
    """

    def __init__(self, area: AreaRange, by_class: Array) -> None:
        self.area, self.by_class = area, by_class
        self.value = mean_of_defined(by_class)

    def variance(self, resampling: Resampling) -> SamplingVariance:
        """Resample the images, or their groups."""
        check_independent(self.area.matches)
        return variance_of_mean(self, resampling)

    @abstractmethod
    def resampled_by_class(self, draws: Array) -> Array:
        """Return each class's value in each resample; NaN if it has no objects."""

    def _totals(self, draws: Array) -> Array:
        return (self.totals_by_image @ draws.T).T

    @cached_property
    def totals_by_image(self) -> "csr_array":
        """What each class's value (row) rests on in each image: here, its objects."""
        matches = self.area.matches
        rows = np.flatnonzero(matches.is_counted[self.area.area])
        classes, images = matches.truth.classes[rows], matches.truth.images[rows]
        return by_image(classes, images, (len(matches.labels), len(matches.images)))


@dataclass(frozen=True, kw_only=True)
class Resamples(SamplingVariance):
    """The statistic on each resample, or NaN."""

    values: Array
    unequal_bias: float = 0  # for a difference, the gap between the two biases
    warning: str | None = None  # deferred, so that a difference warns only once

    def standard_error(self) -> float:
        """Return the standard deviation, with the variance scaled by n / (n - 1)."""
        if self.warning:
            warn(self.warning)
        values, n = self.values[np.isfinite(self.values)], self.n_units
        if len(values) < 2:
            return np.nan
        return float(np.sqrt(values.var(ddof=1) * n / (n - 1))) + self.unequal_bias

    def minus(self, other: Self) -> Self:
        """Return the differences on the same resamples."""
        return replace(
            self,
            values=self.values - other.values,
            n_units=min(self.n_units, other.n_units),
            bias=0,
            downward_bias=0,
            unequal_bias=abs(self.bias - other.bias),
        )


def variance_of_mean(mean: ClassMean, resampling: Resampling) -> Resamples:
    """Bootstrap the images, or their groups, and estimate the bias by the jackknife.

    A class may be absent from a resample. If it then kept its full-sample estimate, a,
    one in a single image would never vary, and one in two or three too little. So it
    gets 1 - a. That adds about the variance that is missing, for one model and for the
    difference of two. It also shifts the mean of the resamples, which is not used.
    """
    objects, has_objects = mean.totals_by_image, ~np.isnan(mean.by_class)
    (n_classes, n_images), groups = objects.shape, mean.area.matches.images.groups
    units, unit_of_image = "images", None
    if groups is not None:
        units = "groups"
        names, unit_of_image = in_order_of_appearance(np.array(groups))
        shape = len(names), n_images
        objects = objects @ by_image(unit_of_image, np.arange(n_images), shape).T
    n_units = objects.shape[1]
    estimates = mean.by_class[has_objects]
    units_per_class = np.diff(objects.indptr)[has_objects]
    step = _CELLS_AT_A_TIME // max(n_images, 4 * n_classes)

    def mean_of(draws: Array, if_absent: Array = estimates) -> Array:
        draws = draws if unit_of_image is None else draws[:, unit_of_image]
        values = mean.resampled_by_class(draws)[:, has_objects]
        return np.where(np.isnan(values), if_absent, values).mean(axis=1)

    n_objects = objects.sum(axis=1)[has_objects]
    batches = _draw(n_units, step, *resampling)
    return Resamples(
        units=units,
        n_units=len(np.unique(objects.indices)),
        resolution=0.5 * np.mean(1 / n_objects) / len(n_objects),
        bias=jackknife_bias(mean_of, mean.value, _BIAS_ORDER, n_units, resampling),
        values=np.concatenate([mean_of(draws, 1 - estimates) for draws in batches]),
        warning=rare_class_warning(units_per_class, mean.area.area, units),
    )


def jackknife_bias(
    statistic: Callable[[Array], Array],
    value: float,
    order: float,
    n_images: int,
    resampling: Resampling,
) -> float:
    """Estimate a bias of order ``n_images ** -order`` from random half-samples.

    This is the generalised jackknife (Schucany, Gray and Owen 1971). The noise of a
    split cancels in the mean of its two halves, so few splits are enough.
    """
    if not (half := n_images // 2):
        return 0
    rng = np.random.default_rng(resampling.seed)
    values = []
    n_splits = min(resampling.n_resamples // 2, _MOST_SPLITS)
    for splits in slices(n_splits, _CELLS_AT_A_TIME // (2 * n_images)):
        positions = np.tile(np.arange(n_images), (splits.stop - splits.start, 1))
        positions = rng.permuted(positions, axis=1)
        halves = np.vstack([positions < half, positions >= n_images - half])
        values.append(statistic(halves.astype(np.intp)))
    excess = float(np.concatenate(values).mean() - value)
    return excess / ((n_images / half) ** order - 1)


def _draw(n_images: int, step: int, n_resamples: int, seed: int) -> Iterator[Array]:
    """Yield how often each image is drawn, for `step` resamples at a time."""
    rng = np.random.default_rng(seed)
    for rows in slices(n_resamples, step):
        n_rows = rows.stop - rows.start
        cells = rng.integers(n_images, size=(n_rows, n_images), dtype=np.int32)
        cells += np.arange(n_rows, dtype=np.int32)[:, None] * n_images
        yield np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)


def by_image(
    rows: Array, images: Array, shape: tuple[int, int], values: Array | None = None
) -> "csr_array":
    """Sum the values, or count, in a matrix with one column per image."""
    from scipy.sparse import csr_array

    values = np.ones(len(rows)) if values is None else values
    return csr_array((values, (rows, images)), shape=shape)


def rare_class_warning(n_images: Array, area: int, units: str) -> str | None:
    """Return a warning if too many classes are rare, given each one's number of images.

    A class's figures are biased up on few images, by more than the jackknife finds.
    Over many such classes the noise averages out, and the bias does not. The limits are
    where benchmarks/detection_coverage.py finds 95% intervals that cover under 90%.
    """
    n_rare = np.count_nonzero(n_images < _FEWEST_IMAGES)
    too_many = min(len(n_images) / 2, _ALWAYS_TOO_MANY_CLASSES)
    if n_rare <= _ALWAYS_FEW_CLASSES or n_rare < too_many:
        return None
    return (
        f"{RARE_CLASSES}{n_rare} of {len(n_images)} classes have "
        f"{_OBJECTS[area]} in fewer than "
        f"{_FEWEST_IMAGES} {units}, where results come out too good and gaps between "
        f"detectors too small. Evaluate on more {units}"
    ) + wording(
        python=", or pass only the frequent classes as labels.",
        command_line=". Other statistics may be affected too.",
    )
