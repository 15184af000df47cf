"""The Display of open-set identification."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._diagnostics._evidence import refuse
from skcmc._statistics._false_rates import last_within
from skcmc._storage import public
from skcmc.identification._metrics import open_set_curve
from skcmc.identification._results import IdentificationResult
from skcmc.plot._base import (
    BaseDisplay,
    Curve,
    CurveKwargs,
    Note,
    as_curves,
    check_matplotlib,
    draw_legend,
)
from skcmc.plot._cmc import as_rankings
from skcmc.plot._estimators import rank_with_estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
@dataclass(kw_only=True, eq=False, repr=False)
class OpenSetDisplay(BaseDisplay):
    """The detection and identification rate against the FPIR, on a log axis.

    Create it with one of the ``from_*`` methods. The legend gives the DIR at an
    FPIR of 0.01, or at 0.1 if there are too few non-mated probes for that.
    Several curves are runs, which are drawn as in :class:`CMCDisplay`.

    Parameters
    ----------
    fpir : ndarray or list of ndarray
        The false positive identification rates, ascending.
    dir : ndarray or list of ndarray
        The detection and identification rate at each.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    band_ : matplotlib PolyCollection or None
        The band of several runs.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import OpenSetDisplay
    >>> scores = [[0.9, 0.1], [0.7, 0.8], [0.6, 0.2], [0.3, 0.1]]
    >>> display = OpenSetDisplay.from_predictions([1, 1, 8, 9], scores, labels=[1, 2])
    >>> display.dir[-1].item()
    0.5
    """

    fpir: Any
    dir: Any
    name: str | None = None

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
    ) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax, name, curve_kwargs, despine
            As in :meth:`CMCDisplay.plot`.

        Returns
        -------
        OpenSetDisplay
            This display.
        """
        curves = as_curves(fpir=self.fpir, dir=self.dir)
        left = min(fpir[fpir > 0].min(initial=0.2) for fpir, _ in curves) / 2
        if ax is not None and ax.get_xscale() == "log":  # keep earlier curves in view
            left = min(left, ax.get_xlim()[0])
        name = self.name if name is None else name
        note, style = _dir_note(curves), {"drawstyle": "steps-post"}
        self._draw_runs(
            ax, curves, _at_common_fpir, name, note, style, curve_kwargs, despine
        )
        self.ax_.set_xlim(left, 1)
        self.ax_.set(
            xscale="log",
            ylim=(-0.01, 1.01),
            xlabel="False Positive Identification Rate",
            ylabel="Detection and Identification Rate",
        )
        self.ax_.xaxis.set_major_formatter("{x:g}")
        self.ax_.xaxis.set_minor_formatter("")
        draw_legend(self.ax_, "lower right")
        return self

    @classmethod
    def from_result(
        cls,
        result: IdentificationResult | Sequence[IdentificationResult],
        *,
        k: int = 1,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
    ) -> Self:
        """Draw the open-set curve of a result, or the mean curve of several runs.

        Parameters
        ----------
        result : IdentificationResult or list of them
            What :func:`evaluate_identification` or :func:`evaluate_reid` returned.
        k : int, default=1
            The rank within which a mate counts as identified.
        name, ax, curve_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        OpenSetDisplay
            The display.
        """
        curves = [each.open_set_curve(k) for each in as_rankings(result)]
        fpir, rates, _ = curves[0] if len(curves) == 1 else zip(*curves, strict=True)
        display = cls(fpir=fpir, dir=rates, name=name)
        return display.plot(ax, curve_kwargs=curve_kwargs, despine=despine)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: Any,
        *,
        k: int = 1,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the open-set curve of a score matrix in which some probes have no mate.

        Parameters
        ----------
        y_true, y_score, k, **options
            As in :func:`open_set_curve`.
        name, ax, curve_kwargs, despine
            As in :meth:`plot`.

        Returns
        -------
        OpenSetDisplay
            The display.
        """
        check_matplotlib()
        fpir, rates, _ = open_set_curve(y_true, y_score, k=k, **options)
        display = cls(fpir=fpir, dir=rates, name=name)
        return display.plot(ax, curve_kwargs=curve_kwargs, despine=despine)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        response_method: str = "auto",
        k: int = 1,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the curve of a fitted model. Probes it has not enrolled are non-mated.

        Parameters
        ----------
        estimator, X, y, response_method, **options
            As in :meth:`CMCDisplay.from_estimator`.
        k, name, ax, curve_kwargs, despine
            As in :meth:`from_result`.

        Returns
        -------
        OpenSetDisplay
            The display.
        """
        check_matplotlib()
        is_classifier = response_method != "transform"
        is_binary = is_classifier and len(getattr(estimator, "classes_", ())) == 2
        if is_binary and options.get("check_input", True):
            refuse(
                "A classifier of two identities only says which of them is likelier, "
                "so non-mated probes can score high. Pass distances to "
                "from_predictions."
            )
        name = type(estimator).__name__ if name is None else name
        result = rank_with_estimator(estimator, X, y, response_method, **options)
        return cls.from_result(
            result, k=k, name=name, ax=ax, curve_kwargs=curve_kwargs, despine=despine
        )


def _dir_note(curves: list[Curve]) -> Note:
    """Return the DIR at an FPIR of 0.01 or else 0.1, if the curves are fine enough."""
    step = max(np.diff(np.unique([0, *fpir, 1])).min() for fpir, _ in curves)
    for target in (0.01, 0.1):
        if step <= target * 1.001 and all(fpir[0] <= target for fpir, _ in curves):
            values = [rates[last_within(fpir, 1, target)] for fpir, rates in curves]
            return Note(f"DIR = {{}} at FPIR {target}", values)
    return Note("", None)


def _at_common_fpir(curves: list[Curve]) -> Curve:
    common = np.unique(np.concatenate([fpir for fpir, _ in curves]))
    common = common[common >= max(fpir[0] for fpir, _ in curves)]
    rows = [rates[fpir.searchsorted(common, "right") - 1] for fpir, rates in curves]
    return common, np.array(rows)
