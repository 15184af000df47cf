"""The zoo plot of the biometric menagerie."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._storage import public
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._printing import plain
from skcmc._utils._validation import check_count, check_length
from skcmc.identification._menagerie import Menagerie, menagerie
from skcmc.plot._base import (
    BaseDisplay,
    CurveKwargs,
    Style,
    check_matplotlib,
    check_result,
    draw_legend,
    legend_label,
)
from skcmc.plot._estimators import score_samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = {"normal": ".", "dove": "o", "worm": "X", "chameleon": "^", "phantom": "s"}
# Two named points must be this far apart in x or in y, as a fraction of its range.
_MIN_NAME_DISTANCE = (0.18, 0.05)
_MAX_NAME_LENGTH = 10
_LEGEND_GAP = 4  # pixels, about the radius of a marker


@public
@dataclass(kw_only=True, eq=False, repr=False)
class ZooDisplay(BaseDisplay):
    """A zoo plot: each identity at its mean genuine and mean impostor score.

    Create it with one of the ``from_*`` methods.

    Parameters
    ----------
    genuine_mean, impostor_mean : ndarray of shape (n_identities,)
        The mean scores.
    animals : ndarray of shape (n_identities,)
        The animal of each identity, as :func:`menagerie` names them.
    identities : ndarray of shape (n_identities,), default=None
        Their names. Those of the most extreme identities are drawn.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D or list of Line2D
        The markers of each animal that occurs.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from skcmc import ZooDisplay
    >>> scores = [[9, 1, 1], [2, 6, 2], [3, 3, 4]]
    >>> display = ZooDisplay.from_predictions(["a", "b", "c"], scores)
    >>> [line.get_label() for line in display.line_]
    ['normal (1)', 'dove (1)', 'worm (1)']
    """

    genuine_mean: Any
    impostor_mean: Any
    animals: Any
    identities: Any = None
    name: str | None = None

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        curve_kwargs: CurveKwargs = None,
        n_named: int = 2,
        despine: bool = False,
    ) -> Self:
        """Draw the identities.

        Parameters
        ----------
        ax, name, curve_kwargs, despine
            As in :meth:`CMCDisplay.plot`.
        n_named : int, default=2
            How many of the most extreme identities of each animal to name. A name
            that would overlap another is left out.

        Returns
        -------
        ZooDisplay
            This display.
        """
        check_count("n_named", n_named, minimum=0)
        animals = np.asarray(self.animals)
        check_length("genuine_mean", self.genuine_mean, len(animals), "animal")
        check_length("impostor_mean", self.impostor_mean, len(animals), "animal")
        if self.identities is not None:
            check_length("identities", self.identities, len(animals), "animal")
        points = np.column_stack([self.genuine_mean, self.impostor_mean])
        kinds = dict.fromkeys([*_MARKERS, *animals.tolist()])
        zoo = {kind: points[animals == kind] for kind in kinds if kind in animals}
        name = self.name if name is None else name
        n_drawn = 0 if ax is None else len(ax.lines)
        styles = [_style(kind, len(zoo[kind]), name, n_drawn) for kind in zoo]
        curves = [(members[:, 0], members[:, 1]) for members in zoo.values()]
        self._draw_curves(ax, curves, styles, curve_kwargs, despine)
        if self.identities is not None:
            for row in _rows_to_name(points, animals, n_named):
                self._name_point(np.asarray(self.identities)[row], points[row])
        self.ax_.margins(0.1, 0.06)
        self.ax_.set(xlabel="Mean Genuine Score", ylabel="Mean Impostor Score")
        draw_legend(self.ax_, "best", fontsize="small")
        self._make_room_for_legend()
        return self

    def _make_room_for_legend(self) -> None:
        """Extend the x axis if the legend covers a point or a name."""
        ax, legend = self.ax_, self.ax_.get_legend()
        if legend is None or not ax.get_autoscalex_on():
            return
        left, right = ax.get_xlim()
        box = legend.get_window_extent().padded(_LEGEND_GAP)
        points = np.vstack([line.get_xydata() for line in ax.lines])
        n_points = box.count_contains(ax.transData.transform(points))
        n_names = box.count_overlaps([text.get_window_extent() for text in ax.texts])
        if n_points or n_names:
            data_share = max(1 - box.width / ax.bbox.width, 0.4)
            ax.set_xlim(left, left + (right - left) / data_share, auto=None)

    def _name_point(self, identity: object, point: Array) -> None:
        text = plain(str(identity))
        if len(text) > _MAX_NAME_LENGTH:
            half = _MAX_NAME_LENGTH // 2
            text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
        self.ax_.annotate(
            text,
            (point[0], point[1]),
            xytext=(0, 4),
            textcoords="offset points",
            ha="center",
            fontsize="x-small",
            parse_math=False,
        )

    @classmethod
    def from_result(
        cls,
        result: Menagerie,
        *,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        n_named: int = 2,
        despine: bool = False,
    ) -> Self:
        """Draw a menagerie.

        Parameters
        ----------
        result : Menagerie
            What :func:`menagerie` returned.
        name, ax, curve_kwargs, n_named, despine
            As in :meth:`plot`.

        Returns
        -------
        ZooDisplay
            The display.
        """
        check_result(result, Menagerie, "menagerie")
        display = cls(
            genuine_mean=result.genuine_mean,
            impostor_mean=result.impostor_mean,
            animals=result.animals,
            identities=result.identities,
            name=name,
        )
        return display.plot(
            ax, curve_kwargs=curve_kwargs, n_named=n_named, despine=despine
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
        n_named: int = 2,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the menagerie of a score matrix.

        Parameters
        ----------
        y_true, y_score, **options
            As in :func:`menagerie`.
        name, ax, curve_kwargs, n_named, despine
            As in :meth:`plot`.

        Returns
        -------
        ZooDisplay
            The display.
        """
        check_matplotlib()
        result = menagerie(y_true, y_score, **options)
        return cls.from_result(
            result,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            n_named=n_named,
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
        fusion: str | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        curve_kwargs: CurveKwargs = None,
        n_named: int = 2,
        despine: bool = False,
        **options: Any,
    ) -> Self:
        """Draw the menagerie of a fitted classifier or embedding model.

        Parameters
        ----------
        estimator, X, y, response_method
            As in :meth:`CMCDisplay.from_estimator`.
        fusion, **options
            As in :func:`menagerie`, except that samples are not fused by default. An
            embedding model also takes ``metric``, ``metric_params`` and ``is_probe``,
            as in :class:`EmbeddingScorer`.
        name, ax, curve_kwargs, n_named, despine
            As in :meth:`plot`.

        Returns
        -------
        ZooDisplay
            The display.
        """
        check_matplotlib()
        name = type(estimator).__name__ if name is None else name
        y_true, y_score, options = score_samples(
            estimator, X, y, response_method, **options
        )
        result = menagerie(y_true, y_score, fusion=fusion, **options)
        return cls.from_result(
            result,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            n_named=n_named,
            despine=despine,
        )


def _style(kind: str, count: int, name: str | None, n_drawn: int) -> Style:
    """Return the style of one animal. Normal identities are grey.

    The colours skip the `n_drawn` lines on the axes, so that overlaid zoos differ.
    """
    index = [*_MARKERS, kind].index(kind)
    return {
        "label": legend_label(name, str(count), kind),
        "linestyle": "none",
        "marker": _MARKERS.get(kind, "D"),
        "markersize": 5,
        "color": f"C{n_drawn + index - 1}" if index else "0.65",
    }


def _rows_to_name(points: Array, animals: Array, n_named: int) -> list[int]:
    """Return each animal's rows farthest from the median, unless names overlap."""
    scaled = ratio(points - np.median(points, axis=0), np.ptp(points, axis=0), 0.0)
    by_extremity = np.argsort(-np.hypot(*scaled.T), kind="stable")
    named: list[int] = []
    for kind in np.unique(animals[animals != "normal"]):
        for row in by_extremity[animals[by_extremity] == kind][:n_named]:
            is_close = np.abs(scaled[named] - scaled[row]) < _MIN_NAME_DISTANCE
            if not is_close.all(axis=1).any():
                named.append(row)
    return named
