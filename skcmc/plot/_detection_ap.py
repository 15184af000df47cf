"""The Display of a detector's precision-recall curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc.detection._average_precision import mean_of_defined
from skcmc.detection._items import Item
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.plot._base import (
    BaseDisplay,
    Curve,
    CurveKwargs,
    Names,
    Style,
    as_curves,
    check_matplotlib,
    check_result,
    draw_legend,
    fold_styles,
    legend_label,
    score_notes,
)
from skcmc.plot._estimators import detect_with_estimator, iter_folds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CLASSES_IN_LEGEND = 10
_MEAN_CURVE_POINTS = 501


@public
@dataclass(kw_only=True, eq=False, repr=False)
class DetectionAPDisplay(BaseDisplay):
    """A detector's precision against its recall, with one curve per class.

    Create it with one of the ``from_*`` methods. Curves are at the protocol's
    lowest IoU threshold, and the legend gives the protocol's AP. More than ten
    classes are drawn as the mean of their precision envelopes; choose some with
    ``labels`` to see each one. Classes without ground truth have no curve.

    Parameters
    ----------
    precision : ndarray or list of ndarray
        The precision of one curve, or of several.
    recall : ndarray or list of ndarray
        The recall at the same points.
    average_precision : float or array-like, default=None
        The AP of each curve.
    labels : array-like, default=None
        The class of each curve. Without it, curves are the folds of one model.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D or list of Line2D
        The curve, or the curves.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import DetectionAPDisplay
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"], "scores": [0.8]}]
    >>> DetectionAPDisplay.from_predictions(truth, found).line_.get_label()
    'cat (AP = 0.50)'
    """

    precision: Any
    recall: Any
    average_precision: Any = None
    labels: Any = None
    name: Names = None
    _note = ""  # the title of the legend
    _metric = "AP"  # "mAP" if each curve is already a mean over classes

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: Names = None,
        curve_kwargs: CurveKwargs = None,
        plot_mean: bool | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax, name, curve_kwargs, despine
            As in :meth:`CMCDisplay.plot`.
        plot_mean : bool, default=None
            Whether to draw the mean curve in place of each class's. By default,
            if there are more than ten classes.

        Returns
        -------
        DetectionAPDisplay
            This display.
        """
        curves = as_curves(recall=self.recall, precision=self.precision)
        scores = self.average_precision
        for key, values in (("average_precision", scores), ("labels", self.labels)):
            if values is not None and np.size(values) != len(curves):
                raise ValueError(
                    f"{key} has {np.size(values)} entries for {len(curves)} curves."
                )
        name = self.name if name is None else name
        if plot_mean is None:
            plot_mean = len(curves) > _MAX_CLASSES_IN_LEGEND and self._metric == "AP"
        if plot_mean:
            if name is None and self.labels is not None:
                name = f"Mean of {len(curves)} classes"
            mean = None if scores is None else mean_of_defined(np.atleast_1d(scores))
            curves = [_mean_curve(curves)]
            styles = fold_styles(1, name, "mAP", mean, curve_kwargs)
        elif self.labels is None:
            styles = fold_styles(len(curves), name, self._metric, scores, curve_kwargs)
        else:
            labels = np.ravel(self.labels).tolist()
            notes = score_notes("AP", scores, len(curves))
            styles = [
                {"label": legend_label(name, note, label)}
                for label, note in zip(labels, notes, strict=True)
            ]
        styles = list(map(_step_style, curves, styles))
        self._draw_curves(ax, curves, styles, curve_kwargs, despine)
        limits = (-0.01, 1.01)
        self.ax_.set(xlabel="Recall", xlim=limits, ylabel="Precision", ylim=limits)
        self.ax_.set_aspect("equal")
        legend = {"title": self._note or None, "title_fontsize": "small"}
        draw_legend(self.ax_, "lower left", fontsize="small", **legend)
        return self

    @classmethod
    def from_result(
        cls,
        result: DetectionResult,
        *,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_mean: bool | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curves of a result.

        Parameters
        ----------
        result : DetectionResult
            What :func:`evaluate_detections` returned.
        name, ax, curve_kwargs, plot_mean, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionAPDisplay
            The display.
        """
        labels, scores, curves = _class_curves(result)
        display = cls._from_curves(curves, scores, result, name)
        display.labels = labels
        return display.plot(
            ax, curve_kwargs=curve_kwargs, plot_mean=plot_mean, despine=despine
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Sequence[Item],
        y_pred: Sequence[Item],
        *,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_mean: bool | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the curves of detections.

        Parameters
        ----------
        y_true, y_pred, **options
            As in :func:`evaluate_detections`.
        name, ax, curve_kwargs, plot_mean, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionAPDisplay
            The display.
        """
        check_matplotlib()
        result = evaluate_detections(y_true, y_pred, **options)
        return cls.from_result(
            result,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_mean=plot_mean,
            despine=despine,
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
        plot_mean: bool | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the curves of a fitted estimator that predicts one dict per image.

        Parameters
        ----------
        estimator : estimator instance
            A fitted estimator.
        X : array-like
            The images, as its ``predict`` takes them.
        y : sequence of dict
            The ground truth of each image.
        **options
            As in :func:`evaluate_detections`.
        name, ax, curve_kwargs, plot_mean, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionAPDisplay
            The display.
        """
        check_matplotlib()
        name = type(estimator).__name__ if name is None else name
        result = detect_with_estimator(estimator, X, y, **options)
        return cls.from_result(
            result,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_mean=plot_mean,
            despine=despine,
        )

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Mapping[str, Any],
        X: Any,
        y: Sequence[Item],
        *,
        name: Names = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_mean: bool | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the mean curve over classes of each fold of a cross-validation.

        Parameters
        ----------
        cv_results, X, y
            As in :meth:`CMCDisplay.from_cv_results`.
        **options
            As in :func:`evaluate_detections`.
        name, ax, curve_kwargs, plot_mean, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionAPDisplay
            The display.
        """
        check_matplotlib()
        results = [
            detect_with_estimator(estimator, fold["X"], fold["y"], **options)
            for estimator, _, fold in iter_folds(cv_results, X=X, y=y)
        ]
        curves = [_mean_curve(_class_curves(result)[2]) for result in results]
        scores = [result.mean_average_precision for result in results]
        display = cls._from_curves(curves, scores, results[0], name)
        display._metric = "mAP"
        return display.plot(
            ax, curve_kwargs=curve_kwargs, plot_mean=plot_mean, despine=despine
        )

    @classmethod
    def _from_curves(
        cls, curves: list[Curve], scores: Any, result: DetectionResult, name: Names
    ) -> Self:
        """Create a display whose legend title gives the IoU thresholds of `result`."""
        recall = [x for x, _ in curves]
        precision = [y for _, y in curves]
        display = cls(
            precision=precision, recall=recall, average_precision=scores, name=name
        )
        rules = matches_of(result).rules
        low, *higher = rules.iou_thresholds
        if higher or rules.iou_type != "bbox":
            display._note = f"Curves at {rules.describe_lowest_threshold()}"
        if higher:
            display._note += f", AP over {low:g} to {higher[-1]:g}"
        return display


def _class_curves(result: DetectionResult) -> tuple[Array, Array, list[Curve]]:
    """Return the label, AP and curve of each class that has ground truth."""
    check_result(result, DetectionResult, "evaluate_detections")
    scores = result.average_precision
    labels = result.labels[~np.isnan(scores)]
    if not labels.size:
        raise ValueError("No class has ground truth, so there is no curve to draw.")
    curves = (result.precision_recall_curve(label) for label in labels.tolist())
    return labels, scores[~np.isnan(scores)], [(r, p) for p, r, _ in curves]


def _step_style(curve: Curve, style: Style) -> Style:
    """Return `style` with steps, each at the precision of its higher recall."""
    recall, _ = curve
    steps = "steps-pre" if recall[0] < recall[-1] else "steps-post"
    return style | {"drawstyle": steps}


def _mean_curve(curves: list[Curve]) -> Curve:
    """Average the precision envelopes of the curves over a grid of recalls.

    The envelope at recall r is the highest precision at any recall of r or more. It
    is 0 beyond the curve's highest recall.
    """
    grid = np.linspace(0, 1, _MEAN_CURVE_POINTS)
    total = np.zeros(len(grid))
    for recall, precision in curves:
        recall, precision = recall[recall > 0], precision[recall > 0]
        order = np.argsort(recall)
        envelope = np.maximum.accumulate(precision[order][::-1])[::-1]
        total += np.append(envelope, 0)[recall[order].searchsorted(grid)]
    return grid, total / len(curves)
