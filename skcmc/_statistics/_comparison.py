"""Whether one model is really better than another on the same test data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skcmc._statistics._intervals import (
    Seed,
    check_settings,
    checked_error,
    t_quantile,
)
from skcmc._statistics._result import Result
from skcmc._storage import public

# A relative difference under this is rounding error.
_ROUNDING = 1e-12


@public
class Comparison(NamedTuple):
    """A paired difference, as :func:`compare` returns it.

    Attributes
    ----------
    difference : float
        The first result's statistic minus the second's.
    low, high : float
        The ends of its confidence interval.
    pvalue : float
        The two-sided p-value for no difference.

    Examples
    --------
    >>> import numpy as np
    >>> from skcmc import compare, evaluate_identification
    >>> perfect = evaluate_identification(range(50), np.eye(50))
    >>> compare(perfect, perfect, "rank1")
    Comparison(difference=0.0, low=-0.020..., high=0.020..., pvalue=1.0)
    """

    difference: float
    low: float
    high: float
    pvalue: float


@public
def compare(
    result_a: Result,
    result_b: Result,
    statistic: str,
    *,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = None,
) -> Comparison:
    """Compare two models that were evaluated on the same probes, pairs or images.

    What is hard for both models cancels out. The interval and the p-value come from
    Student's t and the standard error of the difference, which is found as in
    ``confidence_interval``. The interval leaves out 0 exactly when the p-value is under
    ``1 - confidence_level``.

    Parameters
    ----------
    result_a, result_b : result
        What one of the ``evaluate_*`` functions returned for each model.
    statistic : str
        Its name, as in ``summary``.
    confidence_level : float, default=0.95
        The share of test sets whose interval should hold the true value.
    n_resamples : int, default=1000
        The number of bootstrap resamples, for detection.
    random_state : int, Generator or RandomState, default=None
        For detection, pass an int for the same interval on every call.

    Returns
    -------
    Comparison
        The difference a - b, its interval and its p-value.

    Examples
    --------
    >>> import numpy as np
    >>> from skcmc import compare, evaluate_identification
    >>> noise = np.random.default_rng(0).normal(size=(200, 200))
    >>> a = evaluate_identification(range(200), noise + 3 * np.eye(200))
    >>> b = evaluate_identification(range(200), noise + 2 * np.eye(200))
    >>> compare(a, b, "rank1").pvalue < 0.001
    True
    """
    from scipy.special import stdtr

    resampling = check_settings(confidence_level, n_resamples, random_state)
    _check_paired(result_a, result_b)
    first, second = result_a._estimate(statistic), result_b._estimate(statistic)
    difference = float(first.value - second.value)
    undefined = Comparison(difference, np.nan, np.nan, np.nan)
    if not np.isfinite(difference):
        return undefined
    variance = first.variance(resampling).minus(second.variance(resampling))
    n, error = variance.n_units, checked_error(variance)
    if np.isnan(error) or not (first.has_interval and second.has_interval):
        return undefined
    rounding = _ROUNDING * max(abs(first.value), abs(second.value))
    size, floored_error = abs(difference), max(error, variance.resolution)
    margin = t_quantile(confidence_level, n) * floored_error
    if error > rounding:
        pvalue = float(2 * stdtr(n - 1, -size / floored_error))
    else:
        # All units differ by the same amount, so use a sign test, and make the
        # interval agree with it.
        pvalue = 0.5 ** (n - 1) if size > rounding else 1.0
        is_significant = pvalue < 1 - confidence_level
        margin = min(margin, size / 2) if is_significant else max(margin, size)
    return Comparison(difference, difference - margin, difference + margin, pvalue)


def _check_paired(a: Result, b: Result) -> None:
    is_same_kind = isinstance(a, type(b)) or isinstance(b, type(a))
    if not (isinstance(a, Result) and isinstance(b, Result) and is_same_kind):
        raise ValueError(
            "compare takes two results of the same kind, from the evaluate_* "
            f"functions; got {type(a).__name__} and {type(b).__name__}."
        )
    if difference := a._mismatch(b):
        raise ValueError(
            f"The results are not on the same test data: {difference}. Evaluate both "
            "models on the same data, in the same order."
        )
