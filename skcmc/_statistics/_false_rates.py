"""False rates: the threshold that keeps one within a target, and their variance."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skcmc._statistics._influence import Influence
from skcmc._utils._arrays import Array
from skcmc._utils._messages import warn

# Sums of weights are rounded, so a rate that equals the target may seem to exceed it.
SLACK = 1 + 1e-12
FEWEST_ERRORS = 10


def last_within(false_counts: Array, total: float, target: float) -> int:
    """Return the last index where ``false_counts / total <= target``, or -1."""
    # NumPy's search would first convert all the counts to floats.
    return bisect_right(false_counts, target * total * SLACK) - 1


def unresolved(name: str, target: float, n_negatives: int, negatives: str) -> str:
    """Return a warning if one false accept already exceeds the target, or else ""."""
    if not 0 < n_negatives * target * SLACK < 1:
        return ""
    return (
        f"{n_negatives} {negatives} cannot resolve {name}={target:g}: one false "
        f"accept is already a rate of {1 / n_negatives:.3g}. The result allows no "
        f"false accept. Raise {name} or add {negatives}."
    )


def warn_if_few_false_accepts(
    name: str, target: float, n_negatives: int, negatives: str
) -> None:
    """Warn if the threshold rests on too few false accepts for any interval to hold."""
    if n_negatives * target * SLACK < FEWEST_ERRORS:
        warn(
            f"The error of {name}@{target:g} cannot be trusted: {n_negatives} "
            f"{negatives} give {n_negatives * target:.2g} expected false accepts, but "
            f"it needs {FEWEST_ERRORS}. Raise the rate, or add {negatives}."
        )


def of_false_rate(name: str, rate: float, n: int, influence: Influence) -> Influence:
    """Adapt the variance of the share of `n` negatives that a threshold accepts.

    False accepts cluster on a few look-alikes. A test set that lacks them has too low a
    rate and too low a variance, so the high end is raised, by a term that was chosen on
    simulations.
    """
    if round(rate * n) < FEWEST_ERRORS:
        warn(
            f"The interval of {name} is rough: the threshold gives {rate * n:.0f} "
            f"false accepts, but it needs {FEWEST_ERRORS}. Evaluate on more identities."
        )
    if not rate or influence.n_units < 2:
        return influence
    return replace(influence, downward_bias=2 * influence.standard_error() ** 2 / rate)


def slope_at(rate: Callable[[float], float], target: float, n_negatives: int) -> float:
    """Estimate the slope of `rate` at a false rate, from a third to three times it.

    The difference is taken over the logarithm of the false rate, where a ROC is nearly
    straight.
    """
    target = max(target, 1 / n_negatives)
    low, high = target / 3, min(3 * target, 1)
    return (rate(high) - rate(low)) / (target * np.log(high / low))
