"""What a report is made of, and the sections that detection and recognition share."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from skcmc._statistics._intervals import CONFIDENCE_LEVEL, RESAMPLING
from skcmc._statistics._result import ScoreThreshold
from skcmc._statistics._runs import Runs
from skcmc._statistics._summarize import Measured, Step, Summary
from skcmc._statistics._summary_table import by_statistic
from skcmc._statistics._table import Family
from skcmc._utils._printing import Table, plain, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHART_SIZE = (4.8, 4.2)
_PHOTO_WIDTH, _PHOTO_DPI = 4.2, 140


class Figure(NamedTuple):
    """A picture as a data URI. Its `kind` is "chart", "photo" or "sample"."""

    source: str
    caption: str
    kind: str


@dataclass
class Section:
    """A heading, with paragraphs, tables and rows of figures under it."""

    title: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    figures: Mapping[str, Sequence[Figure]] = field(default_factory=dict)


@dataclass
class Part:
    """Models that are compared with each other. The command has one per kind of shape.

    `thresholds` has each model's, or None where the report chooses it.
    """

    title: str
    models: dict[Any, Runs]
    summary: Summary
    thresholds: list[ScoreThreshold]
    settings: list[str]

    def runs_of(self, kind: Family) -> dict[Any, list[Any]]:
        """Return the runs of each model that has a kind of result."""
        return {name: runs[kind] for name, runs in self.models.items() if kind in runs}

    def first_runs(self, kind: Family) -> dict[Any, Any]:
        """Return the first of those runs."""
        return {name: runs[0] for name, runs in self.runs_of(kind).items()}

    def thresholds_or(
        self, results: dict[Any, Any], choose: Callable[[Any], float]
    ) -> dict[Any, ScoreThreshold]:
        """Return the threshold that each model was given, or else choose one."""
        given = dict(zip(self.models, self.thresholds, strict=True))
        return {
            name: choose(result) if given[name] is None else given[name]
            for name, result in results.items()
        }

    @property
    def has_thresholds(self) -> bool:
        """Whether the user gave the thresholds."""
        return None not in self.thresholds


def results_section(part: Part) -> Section:
    """Give the statistics with their intervals, and the paired differences."""
    summary = part.summary
    tables = [by_statistic(summary.table()), *summary.difference_tables()]
    notes = [f"{note}." for note in summary.notes()]
    if len(tables) > 1:
        notes.append(
            "A difference whose interval leaves out 0 is unlikely to be chance. It can "
            "be so although the two models' own intervals overlap."
        )
    if any(len(own) > 1 for runs in part.models.values() for own in runs.values()):
        notes.append(
            "Intervals and differences of several runs are those of their mean, and a "
            "curve's band is their standard deviation. The sections after the curves "
            "describe each model's first run."
        )
    return Section("Results", notes, tables)


def rates_at(
    thresholds: dict[Any, ScoreThreshold],
    results: dict[Any, Any],
    statistics: list[str],
    step: Step,
) -> Table:
    """Tabulate each model's threshold, and its rates there with their intervals."""
    measured = {
        name: {s: Measured(s, [result], thresholds[name], False) for s in statistics}
        for name, result in results.items()
    }
    summary = Summary(measured, statistics)
    summary.add_intervals(CONFIDENCE_LEVEL, RESAMPLING, step=step)
    table = by_statistic(summary.table())
    # Every digit is given, since a rounded threshold can decide otherwise.
    shown = (
        "by class" if isinstance(t, Mapping) else str(t) for t in thresholds.values()
    )
    return replace(table, rows=[["threshold", *shown], *table.rows])


def chart(
    caption: str, display: Any, models: Mapping[Any, Any], **options: Any
) -> Figure:
    """Draw each model's result with a Display's `from_result`, on common axes."""
    ax = _new_axes(_CHART_SIZE)
    for name, result in models.items():
        shown = None if name is None else shortened(plain(str(name)), 30)
        display.from_result(result, name=shown, ax=ax, **options)
    file = io.BytesIO()
    ax.figure.savefig(file, format="svg", metadata={"Date": None})
    return Figure(data_uri("svg+xml", file), caption, "chart")


def photo(caption: str, draw: Callable[[Axes], None], aspect: float) -> Figure:
    """Draw over an image whose height is `aspect` times its width."""
    ax = _new_axes((_PHOTO_WIDTH, _PHOTO_WIDTH * min(max(aspect, 0.1), 2)), layout=None)
    ax.set_position((0, 0, 1, 1))
    draw(ax)
    file = io.BytesIO()
    ax.figure.savefig(file, format="jpeg", dpi=_PHOTO_DPI, pil_kwargs={"quality": 80})
    return Figure(data_uri("jpeg", file), caption, "photo")


def data_uri(subtype: str, file: io.BytesIO) -> str:
    """Return an image as text that a page can hold."""
    return f"data:image/{subtype};base64,{base64.b64encode(file.getvalue()).decode()}"


def _new_axes(size: tuple[float, float], layout: Any = "constrained") -> Any:
    """Return axes outside pyplot, so that no window or notebook shows them."""
    import matplotlib.figure

    return matplotlib.figure.Figure(figsize=size, layout=layout).add_subplot()
