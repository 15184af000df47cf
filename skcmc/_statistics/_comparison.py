"""Whether one model is really better than another on the same test data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skcmc._statistics._intervals import (
    Estimate,
    SamplingVariance,
    Seed,
    check_settings,
    checked_error,
    t_quantile,
)
from skcmc._statistics._result import Result
from skcmc._statistics._runs import Thresholds, as_runs, for_each_model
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
    result_a: Result | Sequence[Result],
    result_b: Result | Sequence[Result],
    statistic: str,
    *,
    score_threshold: Thresholds = None,
    confidence_level: float = 0.95,
    n_resamples: int = 200,
    random_state: Seed = None,
) -> Comparison:
    """Compare two models that were evaluated on the same probes, pairs or images.

    What is hard for both models cancels out. The interval and the p-value come from
    Student's t and the standard error of the difference, which is found as in
    ``confidence_interval``. The interval leaves out 0 exactly when the p-value is under
    ``1 - confidence_level``.

    Two lists of runs, such as seeds or splits, are tested over the runs. Lists of one
    length get the paired t-test, run by run. Lists of different lengths must all be on
    the same test data, and get Welch's t-test.

    Parameters
    ----------
    result_a, result_b : result or list of result
        What one of the ``evaluate_*`` functions returned for each model.
    statistic : str
        Its name, as in ``summary``.
    score_threshold : float, mapping or list of two, default=None
        As in ``summary``: one for both models, or one for each.
    confidence_level : float, default=0.95
        The share of test sets whose interval should hold the true value.
    n_resamples : int, default=200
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
    resampling = check_settings(confidence_level, n_resamples, random_state)
    a, b = _runs_of_one_kind(result_a, result_b)
    if problem := why_not_paired(a, b):
        raise ValueError(
            f"The results cannot be compared: {problem}. Evaluate both models on the "
            "same data, in the same order."
        )
    first, second = (
        [result._estimate(statistic, threshold) for result in runs]
        for runs, threshold in zip(
            (a, b), for_each_model(score_threshold, 2), strict=True
        )
    )
    if len(a) > 1:
        values = [[estimate.value for estimate in side] for side in (first, second)]
        check_defined(statistic, "result_a", values[0])
        check_defined(statistic, "result_b", values[1])
        return compare_runs(values[0], values[1], confidence_level)
    if not np.isfinite(difference := float(first[0].value - second[0].value)):
        return Comparison(difference, np.nan, np.nan, np.nan)
    variance = first[0].variance(resampling).minus(second[0].variance(resampling))
    return compare_estimates(first[0], second[0], variance, confidence_level)


def compare_estimates(
    first: Estimate, second: Estimate, variance: SamplingVariance, level: float
) -> Comparison:
    """Test a difference on one test set, given the `variance` of that difference."""
    error = checked_error(variance)
    if np.isnan(error) or not (first.has_interval and second.has_interval):
        return Comparison(float(first.value - second.value), np.nan, np.nan, np.nan)
    n_units, resolution = variance.n_units, variance.resolution
    return _t_test(first.value, second.value, error, n_units, level, resolution)


def compare_runs(a: Sequence[float], b: Sequence[float], level: float) -> Comparison:
    """Test the difference of two means over runs, in pairs if the lengths are equal."""
    n: float = min(len(a), len(b))
    if len(a) == len(b):
        variance = np.var(np.subtract(a, b), ddof=1) / n
    else:
        counts = np.array([len(a), len(b)])
        parts = np.array([np.var(a, ddof=1), np.var(b, ddof=1)]) / counts
        if variance := parts.sum():  # Welch's degrees of freedom
            n = 1 + variance**2 / (parts**2 / (counts - 1)).sum()
    return _t_test(float(np.mean(a)), float(np.mean(b)), np.sqrt(variance), n, level)


def _t_test(
    a: float, b: float, error: float, n: float, level: float, resolution: float = 0
) -> Comparison:
    """Test ``a - b`` with n - 1 degrees of freedom."""
    from scipy.special import stdtr

    difference, rounding = float(a - b), _ROUNDING * max(abs(a), abs(b))
    size, floored_error = abs(difference), float(max(error, resolution))
    margin = t_quantile(level, n) * floored_error
    if error > rounding:
        pvalue = float(2 * stdtr(n - 1, -size / floored_error))
    else:
        # All units differ by the same amount, so use a sign test, and make the
        # interval agree with it.
        pvalue = float(0.5 ** (n - 1)) if size > rounding else 1.0
        margin = min(margin, size / 2) if pvalue < 1 - level else max(margin, size)
    return Comparison(difference, difference - margin, difference + margin, pvalue)


def check_defined(statistic: str, model: str, values: Sequence[float]) -> None:
    """Refuse runs that have no value, which a mean would hide."""
    if runs := np.flatnonzero(~np.isfinite(values)).tolist():
        where = ", ".join(f"{model}[{run}]" for run in runs)
        raise ValueError(
            f"{statistic} is undefined for {where if len(values) > 1 else model}. "
            "Ask for other statistics, or evaluate on data that defines it."
        )


def why_not_paired(a: Sequence[Result], b: Sequence[Result]) -> str | None:
    """Say why two models' runs cannot be compared, if they cannot."""
    if len(a) != len(b) and 1 in (len(a), len(b)):
        return f"they have {len(a)} and {len(b)} runs, and one run shows no spread"
    pairs = [(run, run) for run in range(len(a))]
    if len(a) != len(b):
        pairs = [(run, 0) for run in range(len(a))] + [(0, r) for r in range(len(b))]
    for i, j in pairs:
        if difference := a[i]._mismatch(b[j]):
            runs = f"runs {i} and {j}" if len(a) > 1 else "they"
            return f"{runs} are not on the same test data, since {difference}"
    return None


def _runs_of_one_kind(a: object, b: object) -> tuple[list[Result], list[Result]]:
    first, second = as_runs("result_a", a), as_runs("result_b", b)
    if len(kinds := first.keys() | second.keys()) > 1:
        found = {type(runs[0]).__name__ for runs in (*first.values(), *second.values())}
        raise ValueError(
            f"compare needs the same kind of result; got {' and '.join(sorted(found))}."
        )
    kind = kinds.pop()
    return first[kind], second[kind]
