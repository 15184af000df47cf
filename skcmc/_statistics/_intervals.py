"""Intervals from how a statistic varies between test sets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from skcmc._storage import public
from skcmc._utils._messages import warn
from skcmc._utils._validation import check_count, check_fraction

# Quoted, since naming np.random would import it, which is slow.
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


@public
class ConfidenceInterval(NamedTuple):
    """The ends of an interval, as ``confidence_interval`` returns them.

    Examples
    --------
    >>> import numpy as np
    >>> from skcmc import evaluate_identification
    >>> result = evaluate_identification(np.arange(50), np.eye(50))
    >>> low, high = result.confidence_interval("rank1")
    >>> round(low, 2), high
    (0.93, 1.0)
    """

    low: float
    high: float


class Resampling(NamedTuple):
    """The bootstrap's settings. With one seed, two results get the same resamples."""

    n_resamples: int
    seed: int


# For intervals that take no settings. So many resamples fix a width to about 5%.
CONFIDENCE_LEVEL = 0.95
RESAMPLING = Resampling(n_resamples=200, seed=0)


@dataclass(frozen=True, kw_only=True)
class SamplingVariance(ABC):
    """How a statistic would vary between test sets.

    Attributes
    ----------
    units, n_units
        What is sampled independently, as a plural noun, and how many there are. That
        sets the degrees of freedom, and the interval's width if the variance is 0.
    resolution
        Half of the change that one more error makes: a floor for the standard error.
    bias
        How far too high the statistic may be. It lowers the low end alone.
    downward_bias
        How far too low it may be, as a cost is that was minimised on the test set. It
        raises the high end alone.
    """

    units: str
    n_units: int
    resolution: float = 0
    bias: float = 0
    downward_bias: float = 0

    @abstractmethod
    def standard_error(self) -> float:
        """Return the standard error, or NaN."""

    @abstractmethod
    def minus(self, other: Self) -> Self:
        """Return the variance of the difference from a result on the same test set."""


class Estimate:
    """The `value` of a statistic on one test set.

    Attributes
    ----------
    is_rate
        Whether it lies in [0, 1].
    unresolved
        Why the test set is too small for the false rate that was asked for, if it is.
    has_interval
        False where a threshold rests on less than one expected false accept.
    """

    value: float
    is_rate = True
    unresolved = ""
    has_interval = True

    def variance(self, resampling: Resampling) -> SamplingVariance:
        """Return the sampling variance, and warn if an interval cannot be trusted."""
        raise NotImplementedError

    def check(self) -> None:
        """Warn if there are too few samples for the rate that was asked for."""
        if self.unresolved:
            warn(self.unresolved)


class Undefined(Estimate):
    """A statistic that the data cannot give."""

    value = np.nan


def estimate_interval(
    statistic: Estimate,
    confidence_level: float,
    resampling: Resampling,
    warns: bool = True,
) -> ConfidenceInterval:
    """Find the variance of a statistic, and return its interval."""
    if np.isfinite(statistic.value):
        variance = statistic.variance(resampling)
        if warns or variance.n_units >= 2:
            return interval_of(statistic, variance, confidence_level)
    return ConfidenceInterval(np.nan, np.nan)


def interval_of(
    statistic: Estimate, variance: SamplingVariance, confidence_level: float
) -> ConfidenceInterval:
    """Return Wilson's interval for the sample size that the standard error implies.

    Unlike the normal one, it keeps its coverage near 0 and 1.
    """
    value = statistic.value
    if not statistic.has_interval or np.isnan(error := checked_error(variance)):
        return ConfidenceInterval(np.nan, np.nan)
    quantile = t_quantile(confidence_level, variance.n_units)
    if not statistic.is_rate:
        margin = quantile * error
        return ConfidenceInterval(float(value - margin), float(value + margin))
    n_effective: float = variance.n_units
    if error > 1e-12:
        error = max(error, variance.resolution)
        # A rate within one standard error of 0 or 1 would imply a sample size near 0.
        rate = np.clip(value, min(error, 0.5), max(1 - error, 0.5))
        n_effective = rate * (1 - rate) / error**2
    low, high = _wilson(value, n_effective, quantile)
    low = max(min(low, value) - max(variance.bias, 0), 0)
    high = min(max(high, value) + variance.downward_bias, 1)
    return ConfidenceInterval(float(low), float(high))


def checked_error(variance: SamplingVariance) -> float:
    """Return the standard error, or NaN with a warning if there are too few units."""
    if variance.n_units < 2:
        warn(
            f"The statistic rests on fewer than two {variance.units}, so its error "
            f"cannot be estimated and is NaN. Evaluate on more {variance.units}."
        )
        return np.nan
    return variance.standard_error()


def check_settings(confidence_level: float, n_resamples: int, seed: Seed) -> Resampling:
    """Validate the arguments of an interval, and turn `seed` into an integer."""
    if check_fraction("confidence_level", confidence_level) in (0, 1):
        raise ValueError(
            f"confidence_level must lie between 0 and 1; got {confidence_level!r}."
        )
    if isinstance(seed, np.random.RandomState):
        seed = int(seed.randint(2**31))
    elif isinstance(seed, np.random.Generator | None):
        seed = int(np.random.default_rng(seed).integers(2**63))
    return Resampling(
        check_count("n_resamples", n_resamples, minimum=2),
        check_count("random_state", seed, minimum=0),
    )


def t_quantile(confidence_level: float, n_units: float) -> float:
    """Return the half-width of a two-sided t interval, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(n_units - 1, (1 + confidence_level) / 2))


def _wilson(rate: float, n: float, quantile: float) -> tuple[float, float]:
    shrink = quantile**2 / n
    middle = (rate + shrink / 2) / (1 + shrink)
    half_width = np.sqrt(shrink * rate * (1 - rate) + shrink**2 / 4) / (1 + shrink)
    return max(middle - half_width, 0), min(middle + half_width, 1)
