"""What every result can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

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

    @abstractmethod
    def _headlines(self) -> list[str]:
        """Name the statistics of the default summary."""

    @abstractmethod
    def _statistic(self, name: str) -> float:
        """Compute one statistic, without warnings."""
