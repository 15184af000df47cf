"""What every result can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from skcmc._arrays import Array
from skcmc._labels import is_text
from skcmc._resampling import (
    ConfidenceInterval,
    Seed,
    Units,
    estimate_interval,
    resampling_parameters,
)
from skcmc._statistics import as_names
from skcmc._tables import Printable


class Result(Printable, ABC):
    """An evaluation whose statistics have names."""

    def summary(
        self, statistics: str | Iterable[str] | None = None
    ) -> dict[str, float]:
        """Return statistics by name.

        Parameters
        ----------
        statistics : list of str, default=None
            The names, such as ``["rank3", "map"]``. By default, the figures
            that a paper would give.

        Returns
        -------
        dict of str to float
            An undefined statistic is NaN.
        """
        names = self._headlines() if statistics is None else as_names(statistics)
        return {name: float(self._statistic(name)) for name in names}

    @resampling_parameters
    def confidence_interval(
        self,
        statistic: str,
        *,
        confidence_level: float = 0.95,
        n_resamples: int = 1000,
        random_state: Seed = None,
    ) -> ConfidenceInterval:
        """Return a bootstrap confidence interval of a statistic.

        Probe identities are resampled with the gallery fixed, or images, or the
        pairs of a bare list. Nothing is ranked or matched again. It leaves out the
        luck of who is in the gallery, so for other people it can be too narrow.
        A detector's AP comes out too high on few objects, so its interval reaches
        further down than up.

        Parameters
        ----------
        {statistic} {confidence_level} {n_resamples} {random_state}

        Returns
        -------
        ConfidenceInterval
            Its ``low`` and ``high`` are NaN if the statistic is undefined.
        """
        return estimate_interval(
            self._statistic(statistic),
            self._units(statistic),
            confidence_level,
            n_resamples,
            random_state,
        )

    @abstractmethod
    def _headlines(self) -> list[str]:
        """Name the statistics of the default summary."""

    @abstractmethod
    def _statistic(self, name: str) -> float:
        """Compute one statistic, without warnings."""

    @abstractmethod
    def _units(self, name: str) -> Units:
        """Say how one statistic depends on the units that are resampled."""

    @abstractmethod
    def _mismatch(self, other: Self) -> str | None:
        """Say how the other result's test data differs, if it does."""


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
