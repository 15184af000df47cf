"""What all Displays share: axes, line styles, and legends that show names as typed."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._printing import plain
from skcmc._utils._validation import to_host

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curve: TypeAlias = tuple[Array, Array]
Style: TypeAlias = dict[str, Any]
CurveKwargs: TypeAlias = Style | list[Style] | None
Names: TypeAlias = str | Sequence[str] | None

# A placeholder colour. The curves that have it all get the axes' next colour.
SHARED_COLOR = object()
# Matplotlib hides a legend label that begins with "_", and typesets "$...$" as maths.
# `legend_label` escapes such a label and prefixes this mark. `draw_legend` undoes both.
_ESCAPED = "\N{ZERO WIDTH SPACE}"
_LONG_LABEL = 28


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
    """Raise unless `result` is a `kind`. `source` names what returns one."""
    if not isinstance(result, kind):
        raise ValueError(
            f"result must come from {source}; got {type(result).__name__}."
        )


def as_results(result: object, kind: type, source: str) -> list[Any]:
    """Return one result, or a list with one for each run, as a checked list."""
    results = list(result) if isinstance(result, list | tuple) and result else [result]
    for each in results:
        check_result(each, kind, source)
    return results


class Note(NamedTuple):
    """What a legend says of curves: a `template`, filled with their `values`."""

    template: str
    values: Any
    format: str = ".2f"

    def of_run(self, run: int) -> str | None:
        """Give one run's value."""
        if self.values is None:
            return None
        return self.template.format(format(np.ravel(self.values)[run], self.format))

    def of_mean(self) -> str | None:
        """Give the mean over the runs, and their standard deviation with n - 1."""
        if np.size(self.values) == 1:
            return self.of_run(0)
        mean, sd = np.mean(self.values), np.std(self.values, ddof=1)
        return self.template.format(f"{mean:{self.format}} +/- {sd:{self.format}}")


class BaseDisplay:
    """The base class of the Displays that draw on a single Axes."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            setattr(self, name, to_host(value))

    def _set_up_axes(self, ax: Axes | None, despine: bool) -> None:
        self.ax_: Axes = pyplot().subplots()[1] if ax is None else ax
        self.figure_: Any = self.ax_.figure
        if despine:
            self.ax_.spines[["top", "right"]].set_visible(False)

    def _draw_curves(
        self,
        ax: Axes | None,
        curves: Sequence[Curve],
        defaults: list[Style],
        curve_kwargs: CurveKwargs,
        despine: bool,
    ) -> list[Any]:
        """Draw the curves. The user's `curve_kwargs` override the `defaults`."""
        given: Sequence[Style | None]
        if isinstance(curve_kwargs, list):
            given = curve_kwargs
        else:
            given = [curve_kwargs] * len(curves)
        if len(given) != len(curves):
            raise ValueError(
                f"curve_kwargs must be a dict, or a list of {len(curves)} dicts, one "
                f"for each curve; got {len(given)}."
            )
        styles = list(map(merge_styles, defaults, given))
        self._set_up_axes(ax, despine)
        if any(style.get("color") is SHARED_COLOR for style in defaults):
            (empty_line,) = self.ax_.plot([], [])  # takes the axes' next colour
            empty_line.remove()
            for style in styles:
                if style["color"] is SHARED_COLOR:
                    style["color"] = empty_line.get_color()
        lines = [
            self.ax_.plot(*curve, **style)[0]
            for curve, style in zip(curves, styles, strict=True)
        ]
        self.line_: Any = lines[0] if len(lines) == 1 else lines
        return lines

    def _draw_runs(
        self,
        ax: Axes | None,
        curves: list[Curve],
        align: Callable[[list[Curve]], Curve],
        name: Names,
        note: Note,
        style: Style,
        curve_kwargs: CurveKwargs,
        despine: bool,
    ) -> list[Any]:
        """Draw runs as their mean with a band, unless each has its own name or style.

        `align` returns common x values, and a row of y values for each curve.
        """
        names = list(name) if isinstance(name, list | tuple) else [name]
        if len(names) not in (1, len(curves)):
            raise ValueError(
                f"name must be one name or {len(curves)} names; got {len(names)}."
            )
        self.band_: Any = None
        if len(curves) == 1 or isinstance(curve_kwargs, list) or len(set(names)) > 1:
            names *= len(curves) // len(names)
            labels = (legend_label(n, note.of_run(i)) for i, n in enumerate(names))
            styles = [style | {"label": label} for label in labels]
            return self._draw_curves(ax, curves, styles, curve_kwargs, despine)
        x, rates = align(curves)
        styles = [style | {"label": legend_label(names[0], note.of_mean())}]
        mean = [(x, rates.mean(axis=0))]
        lines = self._draw_curves(ax, mean, styles, curve_kwargs, despine)
        self.band_ = draw_spread(lines[0], rates)
        return lines


def draw_band(line: Any, x: Array, low: Array, high: Array) -> Any:
    """Shade an interval in the colour of a line, and with its steps."""
    step = line.get_drawstyle().partition("-")[2] or None
    return line.axes.fill_between(
        x, low, high, step=step, color=line.get_color(), alpha=0.2, linewidth=0
    )


def draw_spread(line: Any, rates: Array) -> Any:
    """Shade one standard deviation of the runs (rows) around the line of their mean."""
    (x, mean), sd = line.get_data(), rates.std(axis=0, ddof=1)
    return draw_band(line, x, (mean - sd).clip(0, 1), (mean + sd).clip(0, 1))


def draw_chance(ax: Axes, curve: Curve, label: str, style: Style | None) -> Any:
    """Draw the curve of a random model, with one legend entry however often."""
    default = {"color": "k", "linestyle": "--", "linewidth": 1}
    if label not in ax.get_legend_handles_labels()[1]:
        default["label"] = label
    return ax.plot(*curve, **merge_styles(default, style))[0]


def fit_rates(ax: Axes, top: float) -> None:
    """Fit the y-axis to every curve on the axes, and up to `top`."""
    height = max(top - ax.dataLim.y0, 0.01)
    ax.set_ylim(top - 1.03 * height, top + 0.03 * height)


def new_panels(n_panels: int, n_columns: int, width: float = 4.4) -> list[Any]:
    """Return the axes of a new figure, row by row, each `width` inches wide."""
    n_rows = math.ceil(n_panels / n_columns)
    size = (width * n_columns, 4.4 * n_rows)
    figure = pyplot().figure(figsize=size, layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)]


def merge_styles(default: Style, given: Style | None) -> Style:
    """Override `default` with `given`, which may use aliases such as "c" or "lw"."""
    line_class = pyplot().Line2D
    from matplotlib.cbook import normalize_kwargs

    if not isinstance(given, Mapping | None):
        raise ValueError(f"A line style must be a dict; got {given!r}.")
    return default | normalize_kwargs(dict(given or {}), line_class)


def as_curves(**arrays: Any) -> list[Curve]:
    """Return (x, y) pairs from two arguments, whose names go into the error message.

    Each is one array or a list of arrays. A single x is shared by all the y.
    """
    x, y = map(_as_list_of_arrays, arrays.values())
    if len(x) == 1:
        x = x * len(y)
    x_lengths, y_lengths = list(map(len, x)), list(map(len, y))
    if x_lengths != y_lengths or not x:
        raise ValueError(
            f"{' and '.join(arrays)} must be curves of equal lengths; got lengths "
            f"{x_lengths} and {y_lengths}."
        )
    return [(np.asarray(a), np.asarray(b)) for a, b in zip(x, y, strict=True)]


def _as_list_of_arrays(values: Any) -> list[Any]:
    is_one_array = len(values) > 0 and np.ndim(values[0]) == 0
    return [values] if is_one_array else list(values)


def legend_label(name: object, note: str | None, part: object = None) -> str | None:
    """Return "name: part (note)", escaped so that the legend shows it as typed."""
    words = [str(word) for word in (name, part) if word is not None]
    if not words:
        return note
    text = plain(": ".join(words) + ("" if note is None else f" ({note})"))
    is_safe = "$" not in text and not text.startswith("_")
    return text if is_safe else _ESCAPED + text.replace("$", r"\$")


def draw_legend(ax: Axes, loc: Any, **kwargs: Any) -> None:
    """Draw the legend if anything has a label, and unescape the labels."""
    if labels := ax.get_legend_handles_labels()[1]:
        if max(map(len, labels)) > _LONG_LABEL:
            kwargs.setdefault("fontsize", "small")
        for text in ax.legend(loc=loc, **kwargs).get_texts():
            if text.get_text().startswith(_ESCAPED):
                text.set(text=text.get_text()[1:].replace(r"\$", "$"), parse_math=False)
