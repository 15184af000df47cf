"""The Display of verification: the ROC, the DET curve and the score histograms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._labels import preview
from skcmc._utils._validation import check_option
from skcmc.plot._base import (
    BaseDisplay,
    Curve,
    CurveKwargs,
    Note,
    Style,
    as_results,
    check_matplotlib,
    draw_chance,
    draw_legend,
    fit_rates,
    legend_label,
)
from skcmc.plot._estimators import score_samples
from skcmc.plot._roc_points import at_common_far, error_rates, smallest_rates
from skcmc.verification._histograms import check_bins, histograms
from skcmc.verification._metrics import evaluate_verification
from skcmc.verification._results import VerificationResult, roc_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_KINDS = ("roc", "det", "scores")
_MIN_RATE_WITH_MINOR_TICKS = 1e-4


@public
@dataclass(kw_only=True, eq=False, repr=False)
class VerificationDisplay(BaseDisplay):
    """The logarithmic ROC, the DET curve, or the histograms of the scores.

    Create it with one of the ``from_*`` methods. A curve starts at the FAR of one
    false accept. Where genuine and impostor scores tie, it follows the straight line
    that gives the AUC and the EER, which bends on a logarithmic axis. A DET curve
    leaves the axes where its FRR falls to 0.

    Parameters
    ----------
    result : VerificationResult or list of them
        What :func:`evaluate_verification` returned. Several are runs, whose curves are
        drawn as in :class:`CMCDisplay`.
    kind : {"roc", "det", "scores"}, default="roc"
        "roc" is the true accept rate over a logarithmic false accept rate. "det" is
        the false reject rate over it, both logarithmic. "scores" is the density of
        the genuine scores and that of the impostor scores.
    bins : int or array-like, default=None
        For "scores", the maximum number of bins, or their edges. By default there are
        at most 100, and fewer for few pairs. The legend gives the share of the scores
        that is in no bin: infinite ones, and by default a few that lie far from all
        others.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D or list of Line2D
        The curve, or the outlines of the genuine and the impostor histogram.
    chance_level_ : matplotlib Line2D or None
        The curve of random scores.
    band_ : matplotlib PolyCollection or None
        The band of several runs.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import VerificationDisplay
    >>> y, scores = [0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 8, 5, 6, 7, 9]
    >>> display = VerificationDisplay.from_predictions(y, scores, kind="det", name="a")
    >>> display.line_.get_label()
    'a (EER = 0.25)'
    """

    result: VerificationResult | Sequence[VerificationResult]
    kind: str = "roc"
    bins: int | ArrayLike | None = None
    name: str | None = None

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curve, or the histograms.

        Parameters
        ----------
        ax, name, curve_kwargs, plot_chance_level, chance_level_kw, despine
            As in :meth:`CMCDisplay.plot`. For "scores", a list in `curve_kwargs`
            styles the genuine and then the impostor histogram.

        Returns
        -------
        VerificationDisplay
            This display.
        """
        _check_kind(self.kind, self.bins)
        results = as_results(self.result, VerificationResult, "evaluate_verification")
        for result in results:
            check_both_kinds(result, "result")
        if self.kind == "scores" and (len(results) > 1 or plot_chance_level):
            raise ValueError(
                "kind='scores' takes one result, and has no chance level. Pass "
                "kind='roc' or kind='det'."
            )
        self.band_ = self.chance_level_ = None
        name = self.name if name is None else name
        if self.kind == "scores":
            self._plot_scores(results[0], ax, name, curve_kwargs, despine)
        else:
            self._plot_rates(results, ax, name, curve_kwargs, despine)
            if plot_chance_level:
                is_det = self.kind == "det"
                self.chance_level_ = draw_chance_roc(self.ax_, chance_level_kw, is_det)
            if self.kind == "roc":
                fit_rates(self.ax_, top=1)
        draw_legend(self.ax_, "best")
        return self

    def _plot_rates(
        self,
        results: list[VerificationResult],
        ax: Axes | None,
        name: str | None,
        curve_kwargs: CurveKwargs,
        despine: bool,
    ) -> None:
        rocs, is_det = list(map(roc_of, results)), self.kind == "det"
        curves = list(map(error_rates, rocs))
        if is_det:
            note = Note("EER = {}", [result.eer for result in results], ".3g")
        else:
            note = Note("AUC = {}", [result.auc for result in results], ".4f")
            curves = [(far, 1 - frr) for far, frr in curves]
        # Keep in view any DET curve that is already on the axes.
        earlier_bottom = ax.get_ylim()[0] if ax and ax.get_yscale() == "log" else 1
        self._draw_runs(
            ax, curves, at_common_far, name, note, {}, curve_kwargs, despine
        )
        ax = self.ax_
        set_log_far(ax)
        if is_det:
            min_frr = min(smallest_rates(roc)[1] for roc in rocs)
            ax.set_ylim(min(min_frr / 2, earlier_bottom), 1)
            ax.set(yscale="log", ylabel="False Reject Rate")
            _hide_minor_ticks(ax.yaxis)
        else:
            ax.set_ylabel("True Accept Rate")
        ax.grid(True, alpha=0.3)

    def _plot_scores(
        self,
        result: VerificationResult,
        ax: Axes | None,
        name: str | None,
        curve_kwargs: CurveKwargs,
        despine: bool,
    ) -> None:
        pairs = roc_of(result).pairs
        edges, by_kind = histograms(pairs, check_bins(self.bins))
        outlines, styles = [], []
        for histogram, kind in zip(by_kind, ("genuine", "impostor"), strict=True):
            outlines.append(_outline(edges, histogram.shares / np.diff(edges)))
            percent_outside = 100 * histogram.outside
            note = f"{percent_outside:.3g}% not shown" if percent_outside else None
            style = {"linestyle": "-", "linewidth": 1.2}
            styles.append(style | {"label": legend_label(name, note, kind)})
        styles[1]["linestyle"] = "--"
        genuine, impostor = self._draw_curves(
            ax, outlines, styles, curve_kwargs, despine
        )
        ax = self.ax_
        for line, alpha in ((genuine, 0.3), (impostor, 0.15)):
            ax.fill(*line.get_data(), color=line.get_color(), alpha=alpha, linewidth=0)
            line.sticky_edges.y.append(0)
        ax.set_ymargin(0.2)  # room for the legend
        # If similarities are already on these axes, the label stays "Score".
        all_distances = pairs.is_distance and ax.get_xlabel() != "Score"
        ax.set(xlabel="Distance" if all_distances else "Score", ylabel="Density")

    @classmethod
    def from_result(
        cls,
        result: VerificationResult | Sequence[VerificationResult],
        *,
        kind: str = "roc",
        bins: int | ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw a result, or the mean curve of several runs.

        Parameters
        ----------
        result : VerificationResult or list of them
            What :func:`evaluate_verification` returned.
        kind, bins
            As in :class:`VerificationDisplay`.
        name, ax, curve_kwargs, plot_chance_level, chance_level_kw, despine
            As in :meth:`plot`.

        Returns
        -------
        VerificationDisplay
            The display.
        """
        display = cls(result=result, kind=kind, bins=bins, name=name)
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: Any,
        *,
        kind: str = "roc",
        bins: int | ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw a list of pairs, or all pairs of a score matrix.

        Parameters
        ----------
        y_true, y_score, **options
            As in :func:`evaluate_verification`.
        kind, bins, name, ax, curve_kwargs, plot_chance_level, chance_level_kw, despine
            As in :meth:`from_result`.

        Returns
        -------
        VerificationDisplay
            The display.
        """
        check_matplotlib()
        _check_kind(kind, bins)
        result = evaluate_verification(y_true, y_score, **options)
        return cls.from_result(
            result,
            kind=kind,
            bins=bins,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        response_method: str = "auto",
        kind: str = "roc",
        bins: int | ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the pairs that a fitted classifier or embedding model scores.

        A classifier of identities pairs each sample with each class. A binary
        classifier takes each sample as one pair, which is genuine if its class is
        `pos_label`, unless `labels` says that the classes are two identities.

        Parameters
        ----------
        estimator, X, y, response_method
            As in :meth:`CMCDisplay.from_estimator`.
        **options
            As in :func:`evaluate_verification`. An embedding model also takes
            ``metric``, ``metric_params`` and ``is_probe``, as in
            :class:`EmbeddingScorer`.
        kind, bins, name, ax, curve_kwargs, plot_chance_level, chance_level_kw, despine
            As in :meth:`from_result`.

        Returns
        -------
        VerificationDisplay
            The display.
        """
        check_matplotlib()
        _check_kind(kind, bins)
        name = type(estimator).__name__ if name is None else name
        labels_are_classes = (
            response_method != "transform" and options.get("labels") is None
        )
        y_true, y_score, options = score_samples(
            estimator, X, y, response_method, **options
        )
        if labels_are_classes and len(options["labels"]) == 2:
            classes = options.pop("labels")
            y_score = y_score[:, _genuine_column(classes, options.get("pos_label"))]
        result = evaluate_verification(y_true, y_score, **options)
        return cls.from_result(
            result,
            kind=kind,
            bins=bins,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )


def check_both_kinds(result: VerificationResult, name: str) -> None:
    """Raise if `result` lacks genuine or impostor pairs, as a group's result may."""
    if not roc_of(result).pairs.has_both_kinds:
        raise ValueError(
            f"{name} has {result.n_genuine} genuine and {result.n_impostor} impostor "
            "pairs, but a plot needs both kinds. Leave this group out."
        )


def draw_chance_roc(ax: Axes, style: Style | None = None, is_det: bool = False) -> Any:
    """Draw the ROC or the DET curve of random scores, across the axes."""
    is_log = ax.get_xscale() == "log"
    far = np.geomspace(*ax.get_xlim(), 200) if is_log else np.array([0, 1])
    label = f"Chance level ({'EER' if is_det else 'AUC'} = 0.5)"
    return draw_chance(ax, (far, 1 - far if is_det else far), label, style)


def set_log_far(ax: Axes) -> None:
    """Make the x axis a logarithmic FAR, wide enough for every curve on it."""
    ax.set_xlim(ax.dataLim.minposx, 1)
    ax.set(xscale="log", xlabel="False Accept Rate")
    _hide_minor_ticks(ax.xaxis)


def _hide_minor_ticks(axis: Axis) -> None:
    """Hide the labels of minor ticks, and over many decades the ticks as well.

    There they would crowd together, and take most of the drawing time.
    """
    axis.set_minor_formatter("")
    if axis.get_view_interval()[0] < _MIN_RATE_WITH_MINOR_TICKS:
        axis.set_ticks([], minor=True)


def _check_kind(kind: str, bins: Any) -> None:
    check_option("kind", kind, _KINDS)
    if check_bins(bins) is not None and kind != "scores":
        raise ValueError(f"bins is for kind='scores', but kind={kind!r}. Omit bins.")


def _genuine_column(classes: Array, pos_label: Any) -> int:
    """Return the column of a binary classifier's scores that is the genuine class."""
    genuine = 1 if pos_label is None else pos_label
    if genuine not in list(classes):
        raise ValueError(
            f"pos_label must be the class of genuine pairs, one of "
            f"{preview(classes)}; got {pos_label!r}. If the classes are two "
            "identities, pass labels=estimator.classes_."
        )
    return list(classes).index(genuine)


def _outline(edges: Array, heights: Array) -> Curve:
    """Return the outline of a histogram, without the empty bins at either end."""
    filled = np.flatnonzero(heights)
    first, stop = (filled[0], filled[-1] + 1) if filled.size else (0, 0)
    return edges[first : stop + 1].repeat(2), np.r_[0, heights[first:stop].repeat(2), 0]
