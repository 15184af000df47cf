"""The Display of a detector's precision, recall and F1 over the score threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc.detection._items import Item
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._operating_points import macro_curves
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.plot._base import (
    SHARED_COLOR,
    BaseDisplay,
    CurveKwargs,
    Style,
    as_curves,
    as_results,
    check_matplotlib,
    draw_legend,
    draw_spread,
    legend_label,
)
from skcmc.plot._estimators import detect_with_estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
@dataclass(kw_only=True, eq=False, repr=False)
class DetectionThresholdDisplay(BaseDisplay):
    """A detector's precision, recall and F1 over the score threshold.

    Create it with one of the ``from_*`` methods. Each curve is a mean over the classes
    that have ground truth, at the protocol's lowest IoU threshold, so F1 peaks at
    :meth:`DetectionResult.best_threshold`. At each threshold, the mean precision leaves
    out the classes that have no detection left.

    Parameters
    ----------
    thresholds : ndarray
        The score thresholds, ascending.
    precision, recall, f1 : ndarray
        The value at each threshold. Several rows are runs, which are drawn as their
        mean, with a band of one standard deviation.
    name : str, default=None
        The name in the legend. A named detector's curves share one colour.

    Attributes
    ----------
    line_ : list of matplotlib Line2D
        The curves of precision, recall and F1.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import DetectionThresholdDisplay
    >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": [1]}]
    >>> boxes = [[0, 0, 9, 9], [20, 20, 29, 29]]
    >>> found = [{"boxes": boxes, "labels": [1, 1], "scores": [0.8, 0.3]}]
    >>> DetectionThresholdDisplay.from_predictions(truth, found).line_[2].get_label()
    'F1 (1.00 at 0.8)'
    """

    thresholds: ArrayLike
    precision: ArrayLike
    recall: ArrayLike
    f1: ArrayLike
    name: str | None = None
    _ylabel = "Mean over classes"

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curves, and mark the best F1.

        Parameters
        ----------
        ax, name, curve_kwargs, despine
            As in :meth:`CMCDisplay.plot`.

        Returns
        -------
        DetectionThresholdDisplay
            This display.
        """
        by_run = [
            np.atleast_2d(rate) for rate in (self.precision, self.recall, self.f1)
        ]
        means = [rates.mean(axis=0) for rates in by_run]
        curves = as_curves(thresholds=self.thresholds, rates=means)
        name = self.name if name is None else name
        thresholds, f1 = curves[2]
        # Of the thresholds that tie for the best F1, mark the highest.
        best = int(np.flatnonzero(np.isclose(f1, f1.max(), rtol=1e-12, atol=0))[-1])
        peak = f"{f1[best]:.2f} at {thresholds[best]:.3g}"
        # A score equal to the threshold is kept, so each step ends at its threshold.
        style: Style = {"drawstyle": "steps-pre"}
        if name is not None:
            style["color"] = SHARED_COLOR
        styles = [
            style | {"label": legend_label(name, None, "Precision"), "linestyle": "--"},
            style | {"label": legend_label(name, None, "Recall"), "linestyle": ":"},
            style | {"label": legend_label(name, peak, "F1"), "linestyle": "-"},
        ]
        styles[2] |= {"marker": "o", "markevery": [best]}
        lines = self._draw_curves(ax, curves, styles, curve_kwargs, despine)
        for line, rates in zip(lines, by_run, strict=True):
            if len(rates) > 1:
                draw_spread(line, rates)
        self.ax_.set(xlabel="Score threshold", ylabel=self._ylabel, ylim=(-0.01, 1.01))
        draw_legend(self.ax_, "best", fontsize="small")
        return self

    @classmethod
    def from_result(
        cls,
        result: DetectionResult | Sequence[DetectionResult],
        *,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curves of a result, at up to a thousand of its scores.

        Parameters
        ----------
        result : DetectionResult or list of them
            What :func:`evaluate_detections` returned, for one run or several.
        name, ax, curve_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionThresholdDisplay
            The display.
        """
        results = as_results(result, DetectionResult, "evaluate_detections")
        matches = matches_of(results[0])
        by_run = [macro_curves(matches_of(each)) for each in results]
        thresholds, precision, recall, f1 = (
            by_run[0] if len(by_run) == 1 else _at_common_thresholds(by_run)
        )
        display = cls(
            thresholds=thresholds, precision=precision, recall=recall, f1=f1, name=name
        )
        display._ylabel += f", at {matches.rules.describe_lowest_threshold()}"
        return display.plot(ax, curve_kwargs=curve_kwargs, despine=despine)

    @classmethod
    def from_predictions(
        cls,
        y_true: Sequence[Item],
        y_pred: Sequence[Item],
        *,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the curves of detections.

        Parameters
        ----------
        y_true, y_pred, **options
            As in :func:`evaluate_detections`.
        name, ax, curve_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionThresholdDisplay
            The display.
        """
        check_matplotlib()
        result = evaluate_detections(y_true, y_pred, **options)
        return cls.from_result(
            result, name=name, ax=ax, curve_kwargs=curve_kwargs, despine=despine
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Sequence[Item],
        *,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the curves of a fitted estimator that predicts one dict per image.

        Parameters
        ----------
        estimator, X, y
            As in :meth:`DetectionAPDisplay.from_estimator`.
        **options
            As in :func:`evaluate_detections`.
        name, ax, curve_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionThresholdDisplay
            The display.
        """
        check_matplotlib()
        name = type(estimator).__name__ if name is None else name
        result = detect_with_estimator(estimator, X, y, **options)
        return cls.from_result(
            result, name=name, ax=ax, curve_kwargs=curve_kwargs, despine=despine
        )


def _at_common_thresholds(by_run: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Return the thresholds at which all runs keep something, and the rates by run."""
    common = np.unique(np.concatenate([own for own, *_ in by_run]))
    common = common[common <= min(own[-1] for own, *_ in by_run)]
    rates = [np.array(rates)[:, own.searchsorted(common)] for own, *rates in by_run]
    return common, *np.stack(rates, axis=1)
