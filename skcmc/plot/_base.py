"""What all Displays share: axes, line styles, and legends that show names as typed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._printing import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curve: TypeAlias = tuple[Array, Array]
Style: TypeAlias = dict[str, Any]
CurveKwargs: TypeAlias = Style | list[Style] | None
Names: TypeAlias = str | Sequence[str] | None

# In a default style, it stands for the next colour of the axes, taken once for all.
SHARED_COLOR = object()
# Matplotlib hides legend labels that begin with "_". This invisible mark goes first.
_MARK = "\N{ZERO WIDTH SPACE}"


def check_matplotlib() -> None:
    """Say how to install matplotlib if it is missing. Call this before evaluating."""
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib. Install it with `pip install matplotlib`, or "
            "install skcmc with its extra, skcmc[plot]."
        ) from error


def pyplot() -> Any:
    """Import and return `matplotlib.pyplot`, which is an optional dependency."""
    check_matplotlib()
    import matplotlib.pyplot as plt

    return plt


def check_result(result: object, kind: type, source: str) -> None:
    """Refuse anything but the `kind` of result that the functions in `source` give."""
    if not isinstance(result, kind):
        raise ValueError(
            f"result must come from {source}; got {type(result).__name__}."
        )


class BaseDisplay:
    """Draws on one pair of axes."""

    def _start(self, ax: Axes | None, despine: bool) -> None:
        self.ax_: Axes = pyplot().subplots()[1] if ax is None else ax
        self.figure_: Any = self.ax_.figure
        if despine:
            self.ax_.spines[["top", "right"]].set_visible(False)

    def _draw(
        self,
        ax: Axes | None,
        curves: Sequence[Curve],
        defaults: list[Style],
        kwargs: CurveKwargs,
        despine: bool,
    ) -> list[Any]:
        """Draw each curve in its default style, with the caller's laid over that."""
        given = kwargs if isinstance(kwargs, list) else [kwargs] * len(curves)
        if len(given) != len(curves):
            raise ValueError(
                f"curve_kwargs must be a dict, or a list of {len(curves)} dicts, one "
                f"for each curve; got {len(given)}."
            )
        styles = list(map(merge_styles, defaults, given))
        self._start(ax, despine)
        if any(style.get("color") is SHARED_COLOR for style in defaults):
            (probe,) = self.ax_.plot([], [])
            probe.remove()
            for style in styles:
                if style["color"] is SHARED_COLOR:
                    style["color"] = probe.get_color()
        lines = [
            self.ax_.plot(*curve, **style)[0]
            for curve, style in zip(curves, styles, strict=True)
        ]
        self.line_: Any = lines[0] if len(lines) == 1 else lines
        return lines


def new_panels(n_panels: int, n_columns: int, width: float = 4.4) -> list[Any]:
    """Return the axes of a new figure, row by row, each `width` inches wide."""
    n_rows = -(-n_panels // n_columns)
    size = (width * n_columns, 4.4 * n_rows)
    figure = pyplot().figure(figsize=size, layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)]


def fold_styles(
    n_curves: int, name: Names, metric: str, values: Any, kwargs: CurveKwargs
) -> list[Style]:
    """Style one model's curves. Folds that look alike share a legend entry."""
    names = list(name) if isinstance(name, list | tuple) else [name]
    if len(names) not in (1, n_curves):
        raise ValueError(
            f"name must be one name or {n_curves} names; got {len(names)}."
        )
    if n_curves == 1 or isinstance(kwargs, list) or len(set(names)) > 1:
        names *= n_curves // len(names)
        labels = map(legend_label, names, score_notes(metric, values, n_curves))
        return [{"label": label} for label in labels]
    note = None
    if values is not None:
        note = f"{metric} = {np.mean(values):.2f} +/- {np.std(values):.2f}"
    default = {"alpha": 0.6, "linestyle": "--", "color": SHARED_COLOR}
    style = merge_styles(default, kwargs)  # a given colour uses up none of the axes'
    return [style | {"label": legend_label(names[0], note)}, *[style] * (n_curves - 1)]


def score_notes(metric: str, values: Any, n_curves: int) -> list[str | None]:
    """State each curve's score for the legend, if there are scores."""
    if values is None:
        return [None] * n_curves
    return [f"{metric} = {value:.2f}" for value in np.atleast_1d(values)]


def merge_styles(default: Style, given: Style | None) -> Style:
    """Merge line styles, whichever of matplotlib's aliases they use."""
    line_class = pyplot().Line2D
    from matplotlib.cbook import normalize_kwargs

    if not isinstance(given, Mapping | None):
        raise ValueError(f"A line style must be a dict; got {given!r}.")
    return default | normalize_kwargs(dict(given or {}), line_class)


def as_curves(**arrays: Any) -> list[Curve]:
    """Pair up two arrays, or two lists of arrays, or an array and a list."""
    x, y = ([v] if len(v) and np.ndim(v[0]) == 0 else list(v) for v in arrays.values())
    x = x * len(y) if len(x) == 1 else x
    shapes = [[len(curve) for curve in side] for side in (x, y)]
    if shapes[0] != shapes[1] or not x:
        raise ValueError(
            f"{' and '.join(arrays)} must be curves of equal lengths; got lengths "
            f"{shapes[0]} and {shapes[1]}."
        )
    return [(np.asarray(a), np.asarray(b)) for a, b in zip(x, y, strict=True)]


def legend_label(name: object, note: str | None, part: object = None) -> str | None:
    """Write "name: part (note)", safe from being hidden or typeset as mathematics."""
    words = [str(word) for word in (name, part) if word is not None]
    if not words:
        return note
    text = plain(": ".join(words) + ("" if note is None else f" ({note})"))
    is_safe = "$" not in text and not text.startswith("_")
    return text if is_safe else _MARK + text.replace("$", r"\$")


def draw_legend(ax: Axes, loc: Any, **kwargs: Any) -> None:
    """Draw the legend, if anything has a label."""
    if ax.get_legend_handles_labels()[1]:
        for text in ax.legend(loc=loc, **kwargs).get_texts():
            if text.get_text().startswith(_MARK):
                text.set(text=text.get_text()[1:].replace(r"\$", "$"), parse_math=False)
