"""The spread and the bias of a mean over classes, from resampled images."""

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
        """Return each class's value in each resample; NaN if it drops out."""

    def _n_objects(self, draws: Array) -> Array:
        return (self.objects_by_image @ draws.T).T

    @cached_property
    def objects_by_image(self) -> "csr_array":
        """The objects of each class (row) in each image."""
        matches = self.area.matches
        rows = np.flatnonzero(matches.is_counted[self.area.area])
        classes, images = matches.truth.classes[rows], matches.truth.images[rows]
        return by_image(classes, images, (len(matches.labels), len(matches.images)))


@dataclass(frozen=True, kw_only=True)
class Resamples(SamplingVariance):
    """The statistic on each resample, or NaN."""

    values: Array
    unequal_bias: float = 0  # in a difference, how much more one side is too high
    doubt: str | None = None  # a warning, which waits so that a difference gives one

    def standard_error(self) -> float:
        """Return the spread of the resamples, which understates it by (n - 1) / n."""
        if self.doubt:
            warn(self.doubt)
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
    """Resample the images, and halve them to find the bias.

    Leaving out a class that drops out of a resample would shift the mean, so it keeps
    its own estimate, a. But a class in one image then never varies, and one in two or
    three too little. So dropping out also serves as a coin, centred on 0, that swings
    the class by 1 - 2a. That adds about the variance that is missing, for one model
    and for the difference of two.

    With groups, each group takes the place of an image.
    """
    objects, has_objects = mean.objects_by_image, ~np.isnan(mean.by_class)
    (n_classes, n_images), groups = objects.shape, mean.area.matches.images.groups
    units, unit_of_image = "images", None
    if groups is not None:
        units, (names, unit_of_image) = (
            "groups",
            in_order_of_appearance(np.array(groups)),
        )
        shape = len(names), n_images
        objects = objects @ by_image(unit_of_image, np.arange(n_images), shape).T
    n_units = objects.shape[1]
    own, in_units = mean.by_class[has_objects], np.diff(objects.indptr)[has_objects]
    chance_of_dropping = (1 - in_units / n_units) ** n_units
    step = _CELLS_AT_A_TIME // max(n_images, 4 * n_classes)

    def mean_of(draws: Array, swing: Array | float = 0) -> Array:
        draws = draws if unit_of_image is None else draws[:, unit_of_image]
        values = mean.resampled_by_class(draws)[:, has_objects]
        coins = np.isnan(values) - chance_of_dropping
        return (np.where(np.isnan(values), own, values) + coins * swing).mean(axis=1)

    n_objects = mean.area.curves.n_objects[has_objects]
    batches = _draw(n_units, step, *resampling)
    return Resamples(
        units=units,
        n_units=len(np.unique(objects.indices)),
        resolution=0.5 * np.mean(1 / n_objects) / len(n_objects),
        bias=jackknife_bias(mean_of, mean.value, _BIAS_ORDER, n_units, resampling),
        values=np.concatenate([mean_of(draws, 1 - 2 * own) for draws in batches]),
        doubt=rare_class_warning(in_units, mean.area.area, units),
    )


def jackknife_bias(
    statistic: Callable[[Array], Array],
    value: float,
    order: float,
    n_images: int,
    resampling: Resampling,
) -> float:
    """Return a bias that falls as ``n_images ** -order``, from its size on halves.

    This is the generalised jackknife (Schucany, Gray and Owen 1971). What the two
    halves of a split differ by cancels in their mean, so few splits are enough.
    """
    if not (half := n_images // 2):
        return 0
    rng = np.random.default_rng(resampling.seed)
    values = []
    n_splits = min(resampling.n_resamples // 2, _MOST_SPLITS)
    for splits in slices(n_splits, _CELLS_AT_A_TIME // (2 * n_images)):
        places = np.tile(np.arange(n_images), (splits.stop - splits.start, 1))
        places = rng.permuted(places, axis=1)
        halves = np.vstack([places < half, places >= n_images - half])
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
    """Say so if too many classes are rare, given each one's images in an area range.

    A class's figures come out too high on few images, by more than those can show.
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
