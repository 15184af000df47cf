"""One result for each group of the test data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from operator import getitem
from typing import Any, Generic, TypeVar

import numpy as np

from skcmc._statistics._intervals import (
    CONFIDENCE_LEVEL,
    RESAMPLING,
    ConfidenceInterval,
    estimate_interval,
)
from skcmc._statistics._result import Result, ScoreThreshold
from skcmc._statistics._table import as_names
from skcmc._storage import Stored, _schema, public
from skcmc._utils._arrays import Array, concatenated_ranges, run_starts, slices
from skcmc._utils._labels import as_label_vector, as_labels, distinct
from skcmc._utils._printing import Printable, Table
from skcmc._utils._validation import check_length, to_host

R = TypeVar("R", bound=Result)

# A table of more groups is printed without intervals, each of which takes a pass.
_MOST_INTERVALS = 100
_ENTRIES_AT_A_TIME = 2**18
_COUNTING_OPTIONS = ("left_out_by_camera", "excluded_pairs", "identities")


@public
class GroupResults(Printable, Stored, Mapping[Any, R], Generic[R]):
    """A mapping from each group to its result, as ``by_group`` returns it.

    It prints as one table, in recognition with the 95% interval of the leading
    statistic. A statistic is NaN for a group that is too small.

    Examples
    --------
    >>> from skcmc import evaluate_verification
    >>> result = evaluate_verification([1, 0, 1, 0], [0.9, 0.2, 0.4, 0.1])
    >>> groups = result.by_group(["day", "day", "night", "night"])
    >>> {name: r.at_threshold(0.5).frr for name, r in groups.items()}
    {'day': 0.0, 'night': 1.0}
    >>> list(groups.rows(["eer"]))
    ['group', 'n_genuine', 'n_impostor', 'eer']
    """

    _record = _schema.GROUP_RESULTS

    def __init__(self, results: Mapping[Any, R]) -> None:
        self._results = dict(results)

    def __getitem__(self, group: Any) -> R:
        return self._results[group]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def rows(
        self,
        statistics: str | Iterable[str] | None = None,
        *,
        score_threshold: ScoreThreshold = None,
        confidence_level: float | None = None,
    ) -> dict[str, Array]:
        """Return columns for a data frame, with one row per group.

        Parameters
        ----------
        statistics : list of str, default=None
            The names, as in ``summary``.
        score_threshold : float or mapping, default=None
            As in ``summary``: the one threshold of all groups.
        confidence_level : float, default=None
            If given, such as 0.95, each statistic also gets the ends of its interval,
            in columns such as ``eer_low`` and ``eer_high``. Images are resampled with
            ``random_state=0``.

        Returns
        -------
        dict of str to ndarray
            The ``group``, its size, and the statistics.
        """
        names = None if statistics is None else as_names(statistics)
        records = []
        for result in self.values():
            record: dict[str, float] = dict(result._group_facts().sizes)
            values = result.summary(names, score_threshold=score_threshold)
            for name, value in values.items():
                record[name] = value
                if confidence_level is not None:
                    record[f"{name}_low"], record[f"{name}_high"] = (
                        (value, value)
                        if np.isnan(value)
                        else result.confidence_interval(
                            name,
                            score_threshold=score_threshold,
                            confidence_level=confidence_level,
                            random_state=0,
                        )
                    )
            records.append(record)
        groups = np.fromiter(self, object)
        return {
            "group": as_labels("group", groups) if np.isscalar(groups[0]) else groups,
            **{key: np.array([each[key] for each in records]) for key in records[0]},
        }

    def _tables(self) -> list[Table]:
        facts = next(iter(self.values()))._group_facts()
        columns = {name: column.tolist() for name, column in self.rows().items()}
        if facts.lead and len(self) <= _MOST_INTERVALS:
            ends = (_quiet_interval(result, facts.lead) for result in self.values())
            columns[f"{facts.lead} (95%)"] = [f"{a:.4f} to {b:.4f}" for a, b in ends]
        columns["group"] = list(map(str, self))
        rows = list(zip(*columns.values(), strict=True))
        return [Table(f"{facts.title} by group", facts.notes, rows, list(columns))]


def _quiet_interval(result: Result, name: str) -> ConfidenceInterval:
    """Return a statistic's 95% interval for printing: NaN in place of a warning."""
    if np.isnan(result._headline(name)):
        return ConfidenceInterval(np.nan, np.nan)
    statistic = result._estimate(name)
    return estimate_interval(statistic, CONFIDENCE_LEVEL, RESAMPLING, warns=False)


class Grouping:
    """The group of each sample, and a way to cut any column by it.

    Attributes
    ----------
    names, codes
        The groups in order, and the index among them of each sample's.
    """

    def __init__(
        self, groups: Any, n_samples: int, sample: str, name: str = "groups"
    ) -> None:
        self.names, self.codes = _code_groups(name, groups)
        check_length(name, self.codes, n_samples, sample)
        self._rows = rows_by_group(self.codes, len(self.names))

    def of_samples(self, rows: Array) -> Grouping:
        """Return the groups of some samples."""
        subset = Grouping(self.codes[rows], len(rows), "sample")
        subset.names = [self.names[code] for code in subset.names]
        return subset

    def split(self, column: Array | None) -> list[Any]:
        """Cut a column with one entry per sample, or repeat None."""
        if column is None:
            return [None] * len(self.names)
        return [column[rows] for rows in self._rows]

    def split_runs(self, column: Array, sizes: Array) -> list[Array]:
        """Cut a column in which each sample has a run of entries."""
        sizes = sizes.astype(np.intp)
        starts, runs = run_starts(sizes), []
        step = _ENTRIES_AT_A_TIME // max(int(sizes.max()), 1)
        for rows in self._rows:
            chunks = (rows[chunk] for chunk in slices(len(rows), step))
            runs.append(
                np.concatenate(
                    [column[concatenated_ranges(starts[c], sizes[c])] for c in chunks]
                )
            )
        return runs

    def results(self, results: Iterable[R]) -> GroupResults[R]:
        """Name the results, which are in the order of `names`."""
        return GroupResults(dict(zip(self.names, results, strict=True)))


def rows_by_group(codes: Array, n_groups: int) -> list[Array]:
    """Return the ascending rows of each group, given each row's group number."""
    ends = np.cumsum(np.bincount(codes, minlength=n_groups))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def options_of_group(options: dict[str, object]) -> dict[str, object]:
    """Return a result's options with True for each count, which is of all groups."""
    return options | {name: True for name in _COUNTING_OPTIONS if name in options}


def _code_groups(name: str, groups: Any) -> tuple[list[Any], Array]:
    """Code labels, a categorical in its own order, or the rows of several columns."""
    groups = to_host(groups)
    if str(getattr(groups, "dtype", "")) == "category" and not groups.isna().any():
        categorical = getattr(groups, "array", groups)
        used, codes = distinct(categorical.codes)
        return categorical.categories[used].tolist(), codes
    if isinstance(groups, list | tuple):
        groups = np.array(groups, dtype=object)
    shape = tuple(getattr(groups, "shape", ()))
    if len(shape) != 2 or min(shape) < 2:
        labels, codes = distinct(as_label_vector(name, groups))
        return labels.tolist(), codes
    table = getattr(groups, "iloc", groups)
    names, columns = zip(
        *(_code_groups(f"{name}[:, {j}]", table[:, j]) for j in range(shape[1])),
        strict=True,
    )
    rows, codes = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    return [tuple(map(getitem, names, row)) for row in rows], codes.ravel()
