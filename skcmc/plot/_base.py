"""What all Displays share: axes, line styles, and legends that show names as typed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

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


def new_panels(n_panels: int, n_columns: int, width: float = 4.4) -> list[Any]:
    """Return the axes of a new figure, row by row, each `width` inches wide."""
    n_rows = math.ceil(n_panels / n_columns)
    size = (width * n_columns, 4.4 * n_rows)
    figure = pyplot().figure(figsize=size, layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)]


def fold_styles(
    n_curves: int, name: Names, metric: str, values: Any, curve_kwargs: CurveKwargs
) -> list[Style]:
    """Return the default style of each fold's curve, with its `metric` in the label.

    Folds with names or styles of their own get a legend entry each. Otherwise they
    share one colour and one entry, with the mean and standard deviation of `values`.
    """
    names = list(name) if isinstance(name, list | tuple) else [name]
    if len(names) not in (1, n_curves):
        raise ValueError(
            f"name must be one name or {n_curves} names; got {len(names)}."
        )
    if n_curves == 1 or isinstance(curve_kwargs, list) or len(set(names)) > 1:
        names *= n_curves // len(names)
        labels = map(legend_label, names, score_notes(metric, values, n_curves))
        return [{"label": label} for label in labels]
    note = None
    if values is not None:
        note = f"{metric} = {np.mean(values):.2f} +/- {np.std(values):.2f}"
    default = {"alpha": 0.6, "linestyle": "--", "color": SHARED_COLOR}
    # Merge now, so that a colour from the user does not advance the colour cycle.
    style = merge_styles(default, curve_kwargs)
    return [style | {"label": legend_label(names[0], note)}, *[style] * (n_curves - 1)]


def score_notes(metric: str, values: Any, n_curves: int) -> list[str | None]:
    """Return a note such as "AP = 0.50" for each curve, or None without `values`."""
    if values is None:
        return [None] * n_curves
    return [f"{metric} = {value:.2f}" for value in np.atleast_1d(values)]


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
    if ax.get_legend_handles_labels()[1]:
        for text in ax.legend(loc=loc, **kwargs).get_texts():
            if text.get_text().startswith(_ESCAPED):
                text.set(text=text.get_text()[1:].replace(r"\$", "$"), parse_math=False)
