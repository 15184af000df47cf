"""The Display of CMC curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._validation import check_count
from skcmc.identification._metrics import evaluate_identification
from skcmc.identification._results import IdentificationResult, chance_rates, probes_of
from skcmc.plot._base import (
    BaseDisplay,
    Curve,
    CurveKwargs,
    Names,
    Note,
    as_curves,
    as_results,
    check_matplotlib,
    draw_band,
    draw_chance,
    draw_legend,
    fit_rates,
)
from skcmc.plot._estimators import rank_folds, rank_with_estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_RANKS_WITH_MARKERS = 25
_MAX_RANKS_ON_LINEAR_AXIS = 200
# The confidence band is computed at the first ranks, and at some log-spaced ones.
_BAND_FIRST_RANKS = 20
_BAND_SPACED_RANKS = 40


@public
@dataclass(kw_only=True, eq=False, repr=False)
class CMCDisplay(BaseDisplay):
    """The cumulative match characteristic: recognition rate against rank.

    Create it with one of the ``from_*`` methods. Past 200 ranks the rank axis is
    logarithmic; ``ax_.set_xscale("linear")`` undoes that.

    Several curves are the runs or folds of one model. They are drawn as their mean,
    with a band of one standard deviation, up to the last rank that all of them have. To
    draw each one, pass a list of names or of ``curve_kwargs``.

    Parameters
    ----------
    ranks : ndarray or list of ndarray
        The ranks of one curve, or of several.
    rates : ndarray or list of ndarray
        The recognition rate at each rank.
    chance_rates : ndarray, default=None
        The rates of a random ranking, at the ranks of the first curve.
    band : tuple of three ndarray, default=None
        An interval to shade: ranks, and the lower and the upper bound at each.
    fusion : str, default=None
        How gallery samples were fused, if any were. The legend names it.
    name : str or list of str, default=None
        The name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D or list of Line2D
        The curve, or the curves.
    band_ : matplotlib PolyCollection or None
        The shaded interval, or the band of the runs.
    chance_level_ : matplotlib Line2D or None
        The curve of a random ranking.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import CMCDisplay
    >>> scores = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    >>> display = CMCDisplay.from_predictions([0, 1, 2], scores, name="mine")
    >>> display.line_.get_label()
    'mine (Rank-1 = 0.67)'
    """

    ranks: Any
    rates: Any
    chance_rates: Any = None
    band: Any = None
    fusion: str | None = None
    name: Names = None

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: Names = None,
        curve_kwargs: CurveKwargs = None,
        max_rank: int | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: dict[str, Any] | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. By default those of a new figure.
        name : str, default=None
            The name in the legend, shown as typed.
        curve_kwargs : dict or list of dict, default=None
            Arguments for matplotlib's ``plot``: one dict for all curves, or one each.
        max_rank : int, default=None
            The last rank to draw.
        plot_chance_level : bool, default=False
            Whether to draw the curve of a random ranking.
        chance_level_kw : dict, default=None
            Arguments for matplotlib's ``plot`` for that curve.
        despine : bool, default=False
            Whether to remove the top and right spines.

        Returns
        -------
        CMCDisplay
            This display.
        """
        curves = as_curves(ranks=self.ranks, rates=self.rates)
        limit = np.inf if max_rank is None else check_count("max_rank", max_rank)
        if plot_chance_level and self.chance_rates is None:
            raise ValueError(
                "plot_chance_level needs chance_rates. Pass them to CMCDisplay."
            )
        shown = [(x[x <= limit], y[x <= limit]) for x, y in curves]
        starts_at_one = all(ranks[0] == 1 for ranks, _ in curves)
        rank1 = [rates[0] for _, rates in curves] if starts_at_one else None
        fusion = f", {self.fusion} fusion" if self.fusion else ""
        note = Note("Rank-1 = {}" + fusion, rank1)
        is_short = max(len(ranks) for ranks, _ in shown) <= _MAX_RANKS_WITH_MARKERS
        style = {"marker": "o", "markersize": 3} if is_short else {}
        name = self.name if name is None else name
        line, *_ = self._draw_runs(
            ax, shown, _at_common_ranks, name, note, style, curve_kwargs, despine
        )
        if self.band is not None:
            band = np.asarray(self.band)
            self.band_ = draw_band(line, *band[:, band[0] <= limit])
        self.chance_level_: Any = None
        if plot_chance_level:
            ranks = line.get_xdata()
            chance = np.asarray(self.chance_rates)[: len(ranks)]
            label = f"Chance level (Rank-1 = {chance[0]:.2g})"
            self.chance_level_ = draw_chance(
                self.ax_, (ranks, chance), label, chance_level_kw
            )
        self._format_axes()
        return self

    def _format_axes(self) -> None:
        from matplotlib import ticker

        ax = self.ax_
        last = int(max(ax.dataLim.x1, 1))  # the last rank of any curve on these axes
        if last > _MAX_RANKS_ON_LINEAR_AXIS or ax.get_xscale() == "log":
            ax.set(xscale="log", xlim=(0.93, last * 1.07))
            ax.xaxis.set_major_locator(ticker.LogLocator())
            ax.xaxis.set_major_formatter("{x:,.0f}")
            ax.xaxis.set_minor_formatter(ticker.NullFormatter())
        else:
            locator = ticker.MaxNLocator(10, integer=True, steps=[1, 2, 5, 10])
            ticks = locator.tick_values(0, last)
            ax.set_xticks([1, *(int(tick) for tick in ticks if 1 < tick <= last)])
            margin = 0.02 * max(last - 1, 5)
            ax.set_xlim(1 - margin, last + margin)
        ax.set(xlabel="Rank", ylabel="Recognition Rate")
        fit_rates(ax, top=max(ax.dataLim.y1, 0.01))
        draw_legend(ax, "lower right")

    @classmethod
    def from_result(
        cls,
        result: IdentificationResult | Sequence[IdentificationResult],
        *,
        name: Names = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        max_rank: int | None = None,
        confidence_level: float | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: dict[str, Any] | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the CMC of a result, or the mean CMC of several runs.

        Parameters
        ----------
        result : IdentificationResult or list of them
            What :func:`evaluate_identification` or :func:`evaluate_reid` returned.
        confidence_level : float, default=None
            If given, such as 0.95, shade one result's interval at each rank.
        name, ax, curve_kwargs, max_rank, plot_chance_level, chance_level_kw, despine
            As in :meth:`plot`.

        Returns
        -------
        CMCDisplay
            The display.
        """
        results = as_rankings(result)
        curves = [each.cmc_curve(max_rank=max_rank) for each in results]
        ranks, rates = (
            curves[0] if len(curves) == 1 else map(list, zip(*curves, strict=True))
        )
        tables = map(probes_of, results)
        fusions = {str(table.options["fusion"]) for table in tables if table.is_fused}
        display = cls(
            ranks=ranks,
            rates=rates,
            chance_rates=chance_rates(results[0])[:max_rank],
            fusion=" or ".join(sorted(fusions)) or None,
            name=name,
        )
        if confidence_level is not None:
            if len(results) > 1:
                raise ValueError(
                    "The band of several runs is their standard deviation. Omit "
                    "confidence_level, or pass one result."
                )
            display.band = _confidence_band(results[0], len(ranks), confidence_level)
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            max_rank=max_rank,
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
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        max_rank: int | None = None,
        confidence_level: float | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: dict[str, Any] | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the CMC of a score matrix.

        Parameters
        ----------
        y_true : array-like of shape (n_probes,)
            The identity of each probe.
        y_score : array-like of shape (n_probes, n_columns) or PairwiseDistances
            The scores. Several samples of one identity are fused by their median,
            unless ``fusion`` says otherwise.
        **options
            As in :func:`evaluate_identification`.
        name, ax, curve_kwargs, max_rank, confidence_level, plot_chance_level, \
        chance_level_kw, despine
            As in :meth:`from_result`.

        Returns
        -------
        CMCDisplay
            The display.
        """
        check_matplotlib()
        result = evaluate_identification(y_true, y_score, **options)
        return cls.from_result(
            result,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            max_rank=max_rank,
            confidence_level=confidence_level,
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
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        max_rank: int | None = None,
        confidence_level: float | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: dict[str, Any] | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the CMC of a fitted classifier or embedding model.

        Parameters
        ----------
        estimator : estimator instance
            A fitted estimator.
        X : array-like
            The samples to evaluate on.
        y : array-like
            Their ground truth.
        response_method : str, default="auto"
            A classifier's method, as in :class:`CMCScorer`, or "transform" for an
            embedding model, whose samples are searched among each other.
        **options
            As in :func:`evaluate_identification`, except ``max_cutoff``. The defaults
            are the scorers': samples are not fused, and a probe without a mate is a
            miss for a classifier and is ignored for an embedding model. An embedding
            model also takes ``metric``, ``metric_params`` and ``is_probe``, as in
            :class:`EmbeddingScorer`.
        name, ax, curve_kwargs, max_rank, confidence_level, plot_chance_level, \
        chance_level_kw, despine
            As in :meth:`from_result`.

        Returns
        -------
        CMCDisplay
            The display.
        """
        check_matplotlib()
        name = type(estimator).__name__ if name is None else name
        result = rank_with_estimator(estimator, X, y, response_method, **options)
        return cls.from_result(
            result,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            max_rank=max_rank,
            confidence_level=confidence_level,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Mapping[str, Any],
        X: Any,
        y: ArrayLike,
        *,
        response_method: str = "auto",
        name: Names = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        max_rank: int | None = None,
        plot_chance_level: bool = False,
        chance_level_kwargs: dict[str, Any] | None = None,
        chance_level_kw: dict[str, Any] | None = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the mean CMC of the folds of a cross-validation, with a band.

        Parameters
        ----------
        cv_results : dict
            What :func:`~sklearn.model_selection.cross_validate` returns with
            ``return_estimator=True`` and ``return_indices=True``.
        X, y, response_method, **options
            As in :meth:`from_estimator`. ``sample_weight``, ``cameras``, ``is_probe``
            and ``exclude`` cover all samples, and are split along with `X`.
        name, ax, curve_kwargs, max_rank, plot_chance_level, chance_level_kw, despine
            As in :meth:`plot`. The chance level is the first fold's.
        chance_level_kwargs : dict, default=None
            scikit-learn's name for `chance_level_kw` in this method.

        Returns
        -------
        CMCDisplay
            The display.
        """
        check_matplotlib()
        return cls.from_result(
            list(rank_folds(cv_results, X, y, response_method, **options)),
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            max_rank=max_rank,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kwargs or chance_level_kw,
            despine=despine,
        )


def as_rankings(result: object) -> list[IdentificationResult]:
    """Return one identification result, or several, as a list."""
    source = "evaluate_identification or evaluate_reid"
    return as_results(result, IdentificationResult, source)


def _at_common_ranks(curves: list[Curve]) -> Curve:
    common = reduce(np.intersect1d, (ranks for ranks, _ in curves))
    return common, np.array([rates[np.isin(ranks, common)] for ranks, rates in curves])


def _confidence_band(
    result: IdentificationResult, last: int, level: float
) -> tuple[Array, ...]:
    """Return ranks from 1 to `last`, and the lower and the upper bound at each."""
    spaced = np.geomspace(1, last, _BAND_SPACED_RANKS).round().astype(int)
    ranks = np.union1d(np.arange(min(last, _BAND_FIRST_RANKS)) + 1, spaced)
    low, high = np.transpose(
        [result.confidence_interval(f"rank{k}", confidence_level=level) for k in ranks]
    )
    # A CMC never decreases, so a lower bound also holds at all later ranks.
    return ranks, np.maximum.accumulate(low), high
