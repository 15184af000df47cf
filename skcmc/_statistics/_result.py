"""What every result can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import nan
from typing import NamedTuple, Self

from skcmc._statistics._intervals import (
    ConfidenceInterval,
    Estimate,
    Seed,
    check_settings,
    estimate_interval,
)
from skcmc._statistics._table import as_names
from skcmc._storage import Stored
from skcmc._utils._arrays import Array
from skcmc._utils._labels import is_text
from skcmc._utils._messages import warn
from skcmc._utils._printing import Printable


class GroupFacts(NamedTuple):
    """What a table of groups prints of a result. Only `lead` gets an interval."""

    title: str
    notes: list[str]
    sizes: dict[str, int]
    lead: str | None


class Result(Printable, Stored, ABC):
    """An evaluation whose statistics have names."""

    def summary(
        self, statistics: str | Iterable[str] | None = None
    ) -> dict[str, float]:
        """Return statistics by name.

        Parameters
        ----------
        statistics : list of str, default=None
            The names, such as ``["rank3", "map"]``. By default, those
            that a paper would give.

        Returns
        -------
        dict of str to float
            An undefined statistic is NaN. So, by default, is a rate at a FAR that is
            finer than one false accept. Asked for by name, that gives a warning.
        """
        if statistics is None:
            return {name: self._headline(name) for name in self._headlines()}
        estimates = {name: self._estimate(name) for name in as_names(statistics)}
        for statistic in estimates.values():
            if statistic.unresolved:
                warn(statistic.unresolved)
        return {name: float(each.value) for name, each in estimates.items()}

    def confidence_interval(
        self,
        statistic: str,
        *,
        confidence_level: float = 0.95,
        n_resamples: int = 1000,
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
        confidence_level : float, default=0.95
            The share of test sets whose interval should hold the true value.
        n_resamples : int, default=1000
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
        return estimate_interval(
            self._estimate(statistic), confidence_level, resampling
        )

    def _headline(self, name: str) -> float:
        """Compute a statistic for the default summary: NaN in place of a warning."""
        statistic = self._estimate(name)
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
    def _estimate(self, name: str) -> Estimate:
        """Look a statistic up in the table, and compute it."""

    @abstractmethod
    def _mismatch(self, other: Self) -> str | None:
        """Say how the other result's test data differs, if it does."""


def headlines(result: Result) -> list[str]:
    """Name the statistics of a result's default summary."""
    return result._headlines()


def headline(result: Result, name: str) -> float:
    """Return a statistic as the default summary does."""
    return result._headline(name)


def settings_of(result: Result) -> dict[str, object]:
    """Return the options behind a result's numbers."""
    return result._settings()


def estimate(result: Result, name: str) -> Estimate:
    """Compute one statistic of a result."""
    return result._estimate(name)


def mismatch(a: Result, b: Result) -> str | None:
    """Say how the test data of two results of one kind differ, if they do."""
    return a._mismatch(b)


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
