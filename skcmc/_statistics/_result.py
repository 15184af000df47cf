"""What every result can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from math import nan
from typing import Any, ClassVar, NamedTuple, ParamSpec, Self, TypeVar

from skcmc._statistics._intervals import (
    ConfidenceInterval,
    Estimate,
    Seed,
    check_settings,
    estimate_interval,
)
from skcmc._statistics._table import Family, Statistic, as_names, at_threshold, look_up
from skcmc._storage import StoredResult
from skcmc._utils._arrays import Array
from skcmc._utils._labels import is_text
from skcmc._utils._messages import recorded_warnings, warn
from skcmc._utils._printing import Printable

# One number, or in detection one for each class.
ScoreThreshold = float | Mapping[Any, float] | None
P = ParamSpec("P")
R = TypeVar("R", bound="Result")


class GroupFacts(NamedTuple):
    """What a table of groups prints of a result. Only `lead` gets an interval."""

    title: str
    notes: list[str]
    sizes: dict[str, int]
    lead: str | None


class Result(Printable, StoredResult, ABC):
    """An evaluation whose statistics have names."""

    _families: ClassVar[tuple[Family, ...]]

    def summary(
        self,
        statistics: str | Iterable[str] | None = None,
        *,
        score_threshold: ScoreThreshold = None,
    ) -> dict[str, float]:
        """Return statistics by name.

        Parameters
        ----------
        statistics : list of str, default=None
            The names, such as ``["rank3", "map"]``. By default, those
            that a paper would give, and those at any `score_threshold`.
        score_threshold : float or mapping, default=None
            The threshold of ``far``, ``frr``, ``fpir``, ``fnir``, ``precision``,
            ``recall`` and ``f1``, in the units of the scores. A score that equals it is
            accepted. Detection also takes one for each class.

        Returns
        -------
        dict of str to float
            An undefined statistic is NaN. So, by default, is a rate at a FAR that is
            finer than one false accept. Asked for by name, that gives a warning.
        """
        if statistics is None:
            names = headlines(self, score_threshold)
            return {name: self._headline(name, score_threshold) for name in names}
        names = as_names(statistics)
        estimates = {name: self._estimate(name, score_threshold) for name in names}
        for statistic in estimates.values():
            if statistic.unresolved:
                warn(statistic.unresolved)
        return {name: float(each.value) for name, each in estimates.items()}

    def confidence_interval(
        self,
        statistic: str,
        *,
        score_threshold: ScoreThreshold = None,
        confidence_level: float = 0.95,
        n_resamples: int = 200,
        random_state: Seed = None,
    ) -> ConfidenceInterval:
        """Return a confidence interval of a statistic, for other people or images.

        In recognition, it counts each identity as a probe and as a non-mate of the
        others, and nothing is random. A list of pairs without ``identities`` is taken
        as independent pairs. In detection, images are resampled, and since AP comes
        out too high on few objects, its interval reaches further down than up. With
        ``groups``, whole groups are resampled. Nothing is ranked or matched again.

        Parameters
        ----------
        statistic : str
            Its name, as in ``summary``.
        score_threshold : float or mapping, default=None
            As in ``summary``. It is taken as fixed, and not as chosen on this data.
        confidence_level : float, default=0.95
            The share of test sets whose interval should hold the true value.
        n_resamples : int, default=200
            The number of bootstrap resamples, for detection.
        random_state : int, Generator or RandomState, default=None
            For detection, pass an int for the same interval on every call.

        Returns
        -------
        ConfidenceInterval
            Its ``low`` and ``high`` are NaN if the statistic is undefined, or rests
            on less than one expected false accept.
        """
        resampling = check_settings(confidence_level, n_resamples, random_state)
        estimate = self._estimate(statistic, score_threshold)
        return estimate_interval(estimate, confidence_level, resampling)

    def _estimate(self, name: str, score_threshold: ScoreThreshold = None) -> Estimate:
        return self._compute(look_up(name, self._families).at(score_threshold))

    def _headline(self, name: str, score_threshold: ScoreThreshold = None) -> float:
        """Compute a statistic for the default summary: NaN in place of a warning."""
        statistic = self._estimate(name, score_threshold)
        return nan if statistic.unresolved else float(statistic.value)

    def _group_facts(self) -> GroupFacts:
        raise NotImplementedError

    @abstractmethod
    def _settings(self) -> dict[str, object]:
        """Return the options behind the numbers, as the printed result states them."""

    @abstractmethod
    def _headlines(self) -> list[str]:
        """Name the statistics of the default summary."""

    @abstractmethod
    def _compute(self, statistic: Statistic) -> Estimate:
        """Compute a statistic of one of the `_families`."""

    @abstractmethod
    def _mismatch(self, other: Self) -> str | None:
        """Say how the other result's test data differs, if it does."""


def keeps_warnings(evaluate: Callable[P, R]) -> Callable[P, R]:
    """Let the result of a function keep the warnings that it issues, for a report."""

    @wraps(evaluate)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with recorded_warnings() as messages:
            result = evaluate(*args, **kwargs)
        result._warnings = tuple(messages)
        return result

    return wrapper


def warnings_of(result: Result) -> tuple[str, ...]:
    """Return the warnings of the evaluation behind a result."""
    return result._warnings


def headlines(result: Result, score_threshold: ScoreThreshold = None) -> list[str]:
    """Name the statistics of a result's default summary."""
    added = [] if score_threshold is None else at_threshold(result._families[0])
    return result._headlines() + added


def settings_of(result: Result) -> dict[str, object]:
    """Return the options behind a result's numbers."""
    return result._settings()


def estimate(
    result: Result, name: str, score_threshold: ScoreThreshold = None
) -> Estimate:
    """Compute one statistic of a result."""
    return result._estimate(name, score_threshold)


def sample_mismatch(sample: str, **columns: tuple[Array, ...]) -> str | None:
    """Describe the first difference between two results' columns, if there is one."""
    for name, (a, b) in columns.items():
        if len(a) != len(b):
            return f"they have {len(a)} and {len(b)} {sample}s"
        if is_text(a) != is_text(b) or (a != b).any():
            row = 0 if is_text(a) != is_text(b) else int((a != b).argmax())
            values = f"{a.item(row)!r} in one and {b.item(row)!r} in the other"
            return f"the {name} of {sample} {row} is {values}"
    return None
