"""The Display of the mAP that a detector loses to each kind of error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcmc._storage import public
from skcmc.detection._errors import ErrorBreakdown
from skcmc.detection._items import Item
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._protocol import describe_threshold
from skcmc.detection._results import DetectionResult
from skcmc.plot._base import (
    BaseDisplay,
    Style,
    check_matplotlib,
    check_result,
    draw_legend,
    legend_label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GROUP_HEIGHT = 0.8  # the share of a row that its bars fill


@public
@dataclass(kw_only=True, eq=False, repr=False)
class DetectionErrorDisplay(BaseDisplay):
    """The mAP that each kind of error costs, as bars labelled with their counts.

    Create it with one of the ``from_*`` methods. Detectors that are drawn on the
    same axes stand side by side.

    Parameters
    ----------
    breakdown : ErrorBreakdown
        What :meth:`DetectionResult.error_breakdown` returned.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        One bar per kind.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import DetectionErrorDisplay
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"], "scores": [0.8]}]
    >>> DetectionErrorDisplay.from_predictions(truth, found).breakdown.costs["missed"]
    0.5
    """

    breakdown: ErrorBreakdown
    name: str | None = None

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        bar_kwargs: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the bars.

        Parameters
        ----------
        ax, name, despine
            As in :meth:`CMCDisplay.plot`.
        bar_kwargs : dict, default=None
            Arguments for matplotlib's ``barh``.

        Returns
        -------
        DetectionErrorDisplay
            This display.
        """
        errors = self.breakdown
        if np.isnan(errors.mean_average_precision):
            raise ValueError(
                "No class has ground truth, so errors have no cost to draw."
            )
        self._set_up_axes(ax, despine)
        if ax is None:  # the names of the kinds need a wide margin
            self.figure_.set_layout_engine("constrained")
        note = f"mAP = {errors.mean_average_precision:.2f}"
        label = legend_label(self.name if name is None else name, note)
        rows, costs = range(len(errors.costs)), list(errors.costs.values())
        style: Style = {"label": label} | (bar_kwargs or {})
        self.bars_ = self.ax_.barh(rows, costs, **style)
        for bar, count in zip(self.bars_, errors.counts.values(), strict=True):
            self.ax_.annotate(
                f"n = {count:,}",
                (1, 0.5),
                (3, 0),
                xycoords=bar,  # the text follows the bar if a later plot moves it
                textcoords="offset points",
                va="center",
                fontsize="small",
                annotation_clip=False,
            )
        self.ax_.set_yticks(rows, [kind.capitalize() for kind in errors.costs])
        threshold = describe_threshold(errors.iou_type, errors.iou_threshold)
        self.ax_.set_xlabel(f"mAP gained by fixing, at {threshold}")
        self._arrange_bars(len(rows))
        draw_legend(self.ax_, "best", fontsize="small")
        return self

    def _arrange_bars(self, n_kinds: int) -> None:
        """Put the bars of all detectors on the axes side by side in each row."""
        detectors = [bars for bars in self.ax_.containers if len(bars) == n_kinds]
        height = _GROUP_HEIGHT / len(detectors)
        for detector, bars in enumerate(detectors):
            for row, bar in enumerate(bars):
                bar.set(y=row - _GROUP_HEIGHT / 2 + detector * height, height=height)
        widest = max(bar.get_width() for bars in detectors for bar in bars)
        self.ax_.set(xlim=(0, 1.25 * widest or 1), ylim=(n_kinds - 0.5, -0.5))

    @classmethod
    def from_result(
        cls,
        result: DetectionResult,
        *,
        name: str | None = None,
        ax: Axes | None = None,
        bar_kwargs: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the errors of a result.

        Parameters
        ----------
        result : DetectionResult
            What :func:`evaluate_detections` returned.
        name, ax, bar_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionErrorDisplay
            The display.
        """
        check_result(result, DetectionResult, "evaluate_detections")
        display = cls(breakdown=result.error_breakdown(), name=name)
        return display.plot(ax, bar_kwargs=bar_kwargs, despine=despine)

    @classmethod
    def from_predictions(
        cls,
        y_true: Sequence[Item],
        y_pred: Sequence[Item],
        *,
        name: str | None = None,
        ax: Axes | None = None,
        bar_kwargs: Style | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the errors of detections.

        Parameters
        ----------
        y_true, y_pred, **options
            As in :func:`evaluate_detections`.
        name, ax, bar_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionErrorDisplay
            The display.
        """
        check_matplotlib()
        result = evaluate_detections(y_true, y_pred, **options)
        return cls.from_result(
            result, name=name, ax=ax, bar_kwargs=bar_kwargs, despine=despine
        )
