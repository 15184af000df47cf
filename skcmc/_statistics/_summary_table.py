"""The table that `summarize` returns."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skcmc._statistics._comparison import Comparison
from skcmc._statistics._table import Definition, Family, look_up
from skcmc._storage import State, Stored, _schema, public
from skcmc._utils import _markup
from skcmc._utils._arrays import Array
from skcmc._utils._printing import Printable, Table
from skcmc._utils._validation import check_count, check_flag

_DECIMALS, _MOST_DECIMALS = 4, 12


class Cell(NamedTuple):
    """One statistic of one model. What it lacks is NaN."""

    value: float
    sd: float
    n_runs: int
    low: float
    high: float


@public
class SummaryTable(Printable, Stored):
    """The statistics of several models, as :func:`summarize` returns them.

    It prints with a column for each model. Markdown and LaTeX have a row for each, and
    the best value of each column in bold.

    Examples
    --------
    >>> from skcmc import evaluate_verification, summarize
    >>> runs = [evaluate_verification([0, 1], s) for s in ([1, 2], [1, 1])]
    >>> summarize({"mine": runs}, ["auc", "eer"])
    Mean ± standard deviation over 2 runs
                      mine
      auc  0.7500 ± 0.3536
      eer  0.2500 ± 0.3536
    """

    def __init__(
        self,
        cells: dict[str, dict[str, Cell]],
        statistics: list[str],
        confidence_level: float | None,
    ) -> None:
        self._cells, self._statistics = cells, statistics
        self._confidence_level = confidence_level

    def rows(self) -> dict[str, Array]:
        """Return columns for a data frame, with one row per model and statistic.

        They are ``model``, ``statistic``, ``value`` (the mean over the runs), ``sd``
        (with n - 1, so NaN for one run) and ``n_runs``, and with intervals ``low`` and
        ``high``.
        """
        header = ["model", "statistic", *Cell._fields]
        records = [
            (model, name, *cell)
            for model, cells in self._cells.items()
            for name, cell in cells.items()
        ]
        return {
            key: np.array([record[index] for record in records])
            for index, key in enumerate(header)
            if self._confidence_level or key not in ("low", "high")
        }

    def to_markdown(self, *, decimals: int | None = None, percent: bool = False) -> str:
        """Return a Markdown table.

        Parameters
        ----------
        decimals : int, default=None
            The digits after the point. By default four, or two for percentages, and
            more where a small error rate needs them.
        percent : bool, default=False
            Whether to give rates as percentages.

        Returns
        -------
        str
            The table. Names are escaped, so that they show as typed.
        """
        return _markup.markdown_table(
            self._by_model(_markup.MARKDOWN, decimals, percent)
        )

    def to_latex(self, *, decimals: int | None = None, percent: bool = False) -> str:
        """Return a LaTeX ``tabular``, which needs no package.

        `decimals` and `percent` are as in :meth:`to_markdown`.
        """
        return _markup.latex_table(self._by_model(_markup.LATEX, decimals, percent))

    def to_csv(self) -> str:
        """Return :meth:`rows` as CSV, with every digit.

        A name that a spreadsheet would take for a formula gets an apostrophe in front.
        """
        return _markup.csv_table({k: v.tolist() for k, v in self.rows().items()})

    def _by_model(
        self, markup: _markup.Markup, decimals: int | None, percent: bool
    ) -> list[list[str]]:
        """Return a header, and a row of marked-up cells for each model."""
        if decimals is not None:
            check_count("decimals", decimals, minimum=0)
        check_flag("percent", percent)
        columns = [list(map(markup.escape, ["Model", *self._cells]))]
        for name in self._statistics:
            column = self._column(name, decimals, percent)
            cells = [markup.numbers(text) for text in column.texts]
            for index in column.best:
                cells[index] = markup.bold(cells[index])
            columns.append([markup.escape(column.title), *cells])
        return list(map(list, zip(*columns, strict=True)))

    def _column(
        self, name: str, decimals: int | None = None, percent: bool = False
    ) -> _Column:
        """Format one statistic of all models."""
        row, cells = _definition(name), [own.get(name) for own in self._cells.values()]
        values = np.array([np.nan if cell is None else cell.value for cell in cells])
        scale = 100 if percent and row.is_rate else 1
        if decimals is None:
            errors = values if row.lower_is_better else values[:0]
            decimals = _enough_decimals(errors) - 2 * (scale == 100)

        def number(value: float) -> str:
            return f"{value * scale:.{decimals}f}"

        # Values that print alike are equally good.
        merits = np.array([float(number(value)) for value in values])
        merits *= -1 if row.lower_is_better else 1
        has_several = np.isfinite(merits).sum() > 1
        best = (
            np.flatnonzero(merits == np.nanmax(merits)).tolist() if has_several else []
        )
        texts = ["-" if cell is None else _text(cell, number) for cell in cells]
        return _Column(name + " (%)" * (scale == 100), texts, best)

    def _tables(self) -> list[Table]:
        counts = {c.n_runs for own in self._cells.values() for c in own.values()} - {1}
        notes = []
        if counts:
            n_runs = " or ".join(map(str, sorted(counts)))
            notes.append(f"Mean ± standard deviation over {n_runs} runs")
        if self._confidence_level:
            notes.append(f"In brackets, {100 * self._confidence_level:g}% intervals")
        rows = [[name, *self._column(name).texts] for name in self._statistics]
        return [Table("", notes, rows, ["", *self._cells])]

    def _state(self) -> State:
        cells = {
            model: {name: tuple(cell) for name, cell in own.items()}
            for model, own in self._cells.items()
        }
        return _schema.SUMMARY_TABLE.dump(self, cells=cells)

    def _restore(self, state: State) -> None:
        cells = {
            model: {name: Cell(*cell) for name, cell in own.items()}
            for model, own in state["cells"].items()
        }
        vars(self).update(_schema.SUMMARY_TABLE.load(state, cells=cells))


class _Column(NamedTuple):
    title: str
    texts: list[str]
    best: list[int]


def by_statistic(table: SummaryTable) -> Table:
    """Return the table as it prints."""
    return table._tables()[0]


def side_by_side(tables: dict[str, SummaryTable]) -> SummaryTable:
    """Join tables of the same models, with each one's key after its statistics."""
    cells: dict[str, dict[str, Cell]] = {}
    statistics = []
    for key, table in tables.items():
        suffix = f" ({key})" if len(tables) > 1 else ""
        statistics += [name + suffix for name in table._statistics]
        for model, own in table._cells.items():
            cells.setdefault(model, {}).update({s + suffix: own[s] for s in own})
    return SummaryTable(cells, statistics, table._confidence_level)


def differences_table(
    model: object, first: object, differences: dict[str, Comparison]
) -> Table:
    """Return a model's differences from the first, for printing."""
    rows = []
    for name, (*ends, pvalue) in differences.items():
        is_error = _definition(name).lower_is_better
        decimals = _enough_decimals(np.abs(ends).max(keepdims=True)[:is_error])
        texts = (f"{end:+.{decimals}f}".replace("+nan", "nan") for end in ends)
        rows.append([name, *texts, f"{pvalue:.2g}"])
    header = ["", "difference", "low", "high", "p"]
    return Table(f"{model} minus {first}, paired", [], rows, header)


def _definition(name: str) -> Definition:
    return look_up(name.split()[0], list(Family)).definition


def _enough_decimals(error_rates: Array) -> int:
    """Return the decimals that show two digits of the smallest rate above 0."""
    smallest = error_rates[error_rates > 0].min(initial=1)
    return min(max(1 - math.floor(math.log10(smallest)), _DECIMALS), _MOST_DECIMALS)


def _text(cell: Cell, number: Callable[[float], str]) -> str:
    text = number(cell.value)
    if np.isfinite(cell.sd):
        text += f" ± {number(cell.sd)}"
    if not np.isnan(cell.low):
        text += f" [{number(cell.low)}, {number(cell.high)}]"
    return text
