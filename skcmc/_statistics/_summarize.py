"""The statistics of several models over their runs, with intervals and differences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from skcmc._statistics._comparison import (
    Comparison,
    check_defined,
    compare_estimates,
    compare_runs,
    why_not_paired,
)
from skcmc._statistics._intervals import (
    ConfidenceInterval,
    Estimate,
    Resampling,
    SamplingVariance,
    Seed,
    check_settings,
    interval_of,
    t_quantile,
)
from skcmc._statistics._result import Result, ScoreThreshold, headlines
from skcmc._statistics._runs import Runs, Thresholds, as_models, for_each_model
from skcmc._statistics._summary_table import Cell, SummaryTable, differences_table
from skcmc._statistics._table import as_names, look_up
from skcmc._storage import public
from skcmc._utils._printing import Table
from skcmc._utils._validation import check_flag

# Takes what is being done and to which model, to show progress and place warnings.
Step: TypeAlias = Callable[[str, str], AbstractContextManager[Any]]


@public
def summarize(
    results: Mapping[Any, Any],
    statistics: str | Iterable[str] | None = None,
    *,
    intervals: bool = False,
    score_threshold: Thresholds = None,
    confidence_level: float = 0.95,
    n_resamples: int = 200,
    random_state: Seed = 0,
) -> SummaryTable:
    """Tabulate several models, each with one run or with several.

    Parameters
    ----------
    results : dict
        For each model's name, its result, or a list with one for each seed or split.
        In recognition, a run may be a pair of an identification and a verification
        result.
    statistics : list of str, default=None
        The names, as in ``summary``. One that is undefined for a run is an error. By
        default, those of ``summary`` that are defined for some model.
    intervals : bool, default=False
        Whether to add confidence intervals. That of one run is its
        ``confidence_interval``. That of several is Student's, for their mean.
    score_threshold : float, mapping or list, default=None
        As in ``summary``: one for all models, or a list with one for each.
    confidence_level, n_resamples
        As in ``confidence_interval``.
    random_state : int, Generator or RandomState, default=0
        The seed of detection's resamples.

    Returns
    -------
    SummaryTable
        The mean and the standard deviation over each model's runs.

    Examples
    --------
    >>> from skcmc import evaluate_verification, summarize
    >>> y = [0, 0, 1, 1]
    >>> old = evaluate_verification(y, [1, 3, 2, 4])
    >>> new = [evaluate_verification(y, s) for s in ([1, 2, 3, 4], [1, 3, 2, 4])]
    >>> print(summarize({"old": old, "new": new}, "auc").to_markdown(decimals=2))
    | Model |             auc |
    |:------|----------------:|
    | old   |            0.75 |
    | new   | **0.88 ± 0.18** |
    """
    resampling = check_settings(confidence_level, n_resamples, random_state)
    check_flag("intervals", intervals)
    summary = Summary.of(as_models(results), statistics, score_threshold)
    if intervals:
        summary.add_intervals(confidence_level, resampling)
    return summary.table()


class Measured:
    """One statistic of one model, over its runs.

    Unless it `is_named` by the user, a rate that the data cannot resolve is NaN.
    """

    def __init__(
        self, name: str, runs: list[Result], threshold: ScoreThreshold, is_named: bool
    ) -> None:
        self.name, self.runs, self.threshold = name, runs, threshold
        self.values = [
            result.summary(name, score_threshold=threshold)[name]
            if is_named
            else result._headline(name, threshold)
            for result in runs
        ]
        self.interval = ConfidenceInterval(np.nan, np.nan)
        self.difference: Comparison | None = None

    @property
    def is_defined(self) -> bool:
        """Whether every run has a value."""
        return bool(np.isfinite(self.values).all())

    @cached_property
    def estimate(self) -> Estimate:
        """The estimate of the first run."""
        return self.runs[0]._estimate(self.name, self.threshold)

    def cell(self) -> Cell:
        """Return the numbers for a table."""
        n_runs = len(self.values)
        sd = float(np.std(self.values, ddof=1)) if n_runs > 1 else np.nan
        return Cell(float(np.mean(self.values)), sd, n_runs, *self.interval)

    def add_interval(
        self, level: float, resampling: Resampling
    ) -> SamplingVariance | None:
        """Find the interval, and return the variance behind that of a single run."""
        if len(self.runs) == 1:
            variance = self.estimate.variance(resampling)
            self.interval = interval_of(self.estimate, variance, level)
            return variance
        mean, sd, n_runs, *_ = self.cell()
        margin = t_quantile(level, n_runs) * sd / np.sqrt(n_runs)
        ends = np.array([mean - margin, mean + margin])
        ends = ends.clip(0, 1) if self.estimate.is_rate else ends
        self.interval = ConfidenceInterval(*ends.tolist())
        return None


@dataclass
class Summary:
    """The statistics of some models. The first is the baseline of any differences.

    `unpaired` says, by model, why it has no differences.
    """

    models: dict[Any, dict[str, Measured]]
    statistics: list[str]
    confidence_level: float | None = None
    unpaired: dict[Any, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        models: dict[Any, Runs],
        statistics: str | Iterable[str] | None,
        score_threshold: Thresholds,
    ) -> Summary:
        """Measure the statistics, and refuse runs on which one is undefined."""
        named = None if statistics is None else as_names(statistics)
        thresholds, measured = for_each_model(score_threshold, len(models)), {}
        for (model, runs), threshold in zip(models.items(), thresholds, strict=True):
            measured[model] = {
                name: Measured(name, results, threshold, named is not None)
                for name, results in _sources(model, runs, named, threshold).items()
            }
            for name, each in measured[model].items():
                if named is not None or np.isfinite(each.values).any():
                    check_defined(name, f"results[{model!r}]", each.values)
        defined = (s for own in measured.values() for s in own if own[s].is_defined)
        return cls(measured, list(dict.fromkeys(defined)))

    def add_intervals(
        self,
        level: float,
        resampling: Resampling,
        *,
        differences: bool = False,
        step: Step = lambda *_: nullcontext(),
    ) -> None:
        """Find each variance once, for its interval and for any difference."""
        self.confidence_level = level
        for name in self.statistics:
            baseline = None
            for index, (model, own) in enumerate(self.models.items()):
                if name not in own or not own[name].is_defined:
                    continue
                with step(f"Finding the interval of {name} for", str(model)):
                    variance = own[name].add_interval(level, resampling)
                    if index == 0:
                        baseline = own[name], variance
                    elif differences and baseline:
                        self._add_difference(model, (own[name], variance), baseline)

    def _add_difference(
        self, model: Any, *sides: tuple[Measured, SamplingVariance | None]
    ) -> None:
        assert self.confidence_level is not None
        (own, variance), (first, first_variance) = sides
        if problem := why_not_paired(own.runs, first.runs):
            self.unpaired.setdefault(model, problem)
        elif variance is None or first_variance is None:
            own.difference = compare_runs(
                own.values, first.values, self.confidence_level
            )
        else:
            own.difference = compare_estimates(
                own.estimate,
                first.estimate,
                variance.minus(first_variance),
                self.confidence_level,
            )

    def differences(self, model: Any) -> dict[str, Comparison]:
        """Return a model's difference from the first in each statistic that has one."""
        own = self.models[model].items()
        return {name: each.difference for name, each in own if each.difference}

    def difference_tables(self) -> list[Table]:
        """Return a table for each model that has differences."""
        first = next(iter(self.models))
        return [
            differences_table(model, first, differences)
            for model in self.models
            if (differences := self.differences(model))
        ]

    def notes(self) -> list[str]:
        """Say which models have no differences, and why."""
        first = next(iter(self.models))
        return [
            f"{model} is not paired with {first}: {problem}"
            for model, problem in self.unpaired.items()
        ]

    def table(self) -> SummaryTable:
        """Return the numbers without the results behind them."""
        cells = {
            str(model): {s: own[s].cell() for s in self.statistics if s in own}
            for model, own in self.models.items()
        }
        if len(cells) < len(self.models):
            raise ValueError("Two keys of results print alike. Give each model a name.")
        return SummaryTable(cells, self.statistics, self.confidence_level)


def _sources(
    model: Any, runs: Runs, names: list[str] | None, threshold: ScoreThreshold
) -> dict[str, list[Result]]:
    """Return the results behind each statistic, by default behind the usual ones."""
    if names is None:
        return {s: own for own in runs.values() for s in headlines(own[0], threshold)}
    by_family = {family: own for own in runs.values() for family in own[0]._families}
    try:
        return {name: by_family[look_up(name, by_family).family] for name in names}
    except ValueError as error:  # another model may well have the statistic
        raise ValueError(f"results[{model!r}]: {error}") from None
