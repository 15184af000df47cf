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
from skcmc.detection._results import DetectionResult, lowest_threshold_ap, matches_of
from skcmc.plot._base import (
    BaseDisplay,
    Curve,
    CurveKwargs,
    Names,
    Note,
    Style,
    as_curves,
    as_results,
    check_matplotlib,
    draw_legend,
    legend_label,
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
    lowest IoU threshold, and so is the AP in the legend. More than ten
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
        The class of each curve. Without it, the curves are runs of one model, which are
        drawn as in :class:`CMCDisplay`.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D or list of Line2D
        The curve, or the curves.
    band_ : matplotlib PolyCollection or None
        The band of several runs.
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
            Whether to draw the mean curve in place of each class's or run's. By
            default, for several runs or more than ten classes.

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
        note = Note(self._metric + " = {}", scores)
        if self.labels is not None:
            if plot_mean is None:
                plot_mean = len(curves) > _MAX_CLASSES_IN_LEGEND
            if plot_mean:
                name = f"Mean of {len(curves)} classes" if name is None else name
                mean = None if scores is None else mean_of_defined(np.ravel(scores))
                curves, note = [_mean_curve(curves)], Note("mAP = {}", mean)
        elif plot_mean is False and not isinstance(curve_kwargs, list):
            curve_kwargs = [curve_kwargs or {}] * len(curves)
        # Each step is at the precision of its higher recall.
        recall, _ = curves[0]
        style: Style = {
            "drawstyle": "steps-pre" if recall[0] < recall[-1] else "steps-post"
        }
        if self.labels is None or plot_mean:
            self._draw_runs(
                ax, curves, _envelopes, name, note, style, curve_kwargs, despine
            )
        else:
            styles = [
                style | {"label": legend_label(name, note.of_run(index), label)}
                for index, label in enumerate(np.ravel(self.labels).tolist())
            ]
            self._draw_curves(ax, curves, styles, curve_kwargs, despine)
            self.band_ = None
        limits = (-0.01, 1.01)
        self.ax_.set(xlabel="Recall", xlim=limits, ylabel="Precision", ylim=limits)
        self.ax_.set_aspect("equal")
        legend = {"title": self._note or None, "title_fontsize": "small"}
        draw_legend(self.ax_, "lower left", fontsize="small", **legend)
        return self

    @classmethod
    def from_result(
        cls,
        result: DetectionResult | Sequence[DetectionResult],
        *,
        name: Names = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_mean: bool | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curves of a result, or the mean over the classes of several runs.

        Parameters
        ----------
        result : DetectionResult or list of them
            What :func:`evaluate_detections` returned.
        name, ax, curve_kwargs, plot_mean, despine
            As in :meth:`plot`.

        Returns
        -------
        DetectionAPDisplay
            The display.
        """
        results = as_results(result, DetectionResult, "evaluate_detections")
        by_run = list(map(_class_curves, results))
        labels, scores, curves = by_run[0]
        if is_list := isinstance(result, list | tuple):
            scores = np.array([own.mean() for _, own, _ in by_run])
            curves = [_mean_curve(own) for *_, own in by_run]
        display = cls(
            precision=[precision for _, precision in curves],
            recall=[recall for recall, _ in curves],
            average_precision=scores,
            labels=None if is_list else labels,
            name=name,
        )
        display._metric = "mAP" if is_list else "AP"
        rules = matches_of(results[0]).rules
        if rules.iou_type != "bbox" or list(rules.iou_thresholds) != [0.5]:
            display._note = f"At {rules.describe_lowest_threshold()}"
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
        """Draw the mean curve over the classes and folds of a cross-validation.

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
        return cls.from_result(
            results,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_mean=plot_mean,
            despine=despine,
        )


def _class_curves(result: DetectionResult) -> tuple[Array, Array, list[Curve]]:
    """Return the label, AP and curve of each class that has ground truth."""
    scores = lowest_threshold_ap(result)
    labels = result.labels[~np.isnan(scores)]
    if not labels.size:
        raise ValueError("No class has ground truth, so there is no curve to draw.")
    curves = (result.precision_recall_curve(label) for label in labels.tolist())
    return labels, scores[~np.isnan(scores)], [(r, p) for p, r, _ in curves]


def _mean_curve(curves: list[Curve]) -> Curve:
    recall, precisions = _envelopes(curves)
    return recall, precisions.mean(axis=0)


def _envelopes(curves: list[Curve]) -> Curve:
    """Return a grid of recalls, and a row with each curve's precision envelope there.

    The envelope at recall r is the highest precision at any recall of r or more. It
    is 0 beyond the curve's highest recall.
    """
    grid, rows = np.linspace(0, 1, _MEAN_CURVE_POINTS), []
    for recall, precision in curves:
        recall, precision = recall[recall > 0], precision[recall > 0]
        order = np.argsort(recall)
        envelope = np.maximum.accumulate(precision[order][::-1])[::-1]
        rows.append(np.append(envelope, 0)[recall[order].searchsorted(grid)])
    return grid, np.array(rows)
