"""Choosing a threshold that keeps a false rate within a target."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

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


def slope_at(rate: Callable[[float], float], target: float, n_negatives: int) -> float:
    """Estimate the slope of `rate` at a false rate, from a third to three times it.

    The difference is taken over the logarithm of the false rate, where a ROC is nearly
    straight.
    """
    target = max(target, 1 / n_negatives)
    low, high = target / 3, min(3 * target, 1)
    return (rate(high) - rate(low)) / (target * np.log(high / low))
