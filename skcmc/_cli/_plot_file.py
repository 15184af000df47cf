"""The file of ``--plot``. A failed run leaves an existing one as it was."""

import os
import shutil
from collections.abc import Callable, Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

from skcmc._utils._printing import plain
from skcmc.plot._base import new_panels, pyplot

_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def check_plot_file(path: Path) -> None:
    """Report now, before the work, whatever would keep the plot from being saved."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"--plot needs the name of a file, but {path} is not one.")
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"--plot {path} must end in one of {', '.join(_SUFFIXES)}.")
    if not target.parent.is_dir():
        raise ValueError(f"--plot {path}: there is no folder {target.parent}.")
    if not all(os.access(p, os.W_OK) for p in (target, target.parent) if p.exists()):
        raise ValueError(f"--plot {path}: there is no permission to write there.")
    pyplot().switch_backend("agg")


def draw_verification(results: Mapping[str, Any], kind: str) -> Any:
    """Overlay the models' curves. Their scores share no scale, so each gets a panel."""
    from skcmc.plot._verification import VerificationDisplay

    n_panels = len(results) if kind == "scores" else 1
    axes = new_panels(n_panels, min(n_panels, 3), width=5.4)
    for ax, (name, result) in zip(cycle(axes), results.items()):
        if kind == "scores":
            colors = [{"color": "C0"}, {"color": "C1"}]
            VerificationDisplay.from_result(
                result, kind=kind, ax=ax, curve_kwargs=colors
            )
            ax.set_title(plain(name), parse_math=False)
        else:
            VerificationDisplay.from_result(result, kind=kind, ax=ax, name=name)
    return axes[0].figure


def save_plot(path: Path, draw: Callable[[], Any]) -> None:
    """Write the figure that `draw` returns beside `path`, then move it into place."""
    import tempfile

    figure, target = draw(), Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".skcmc-", dir=target.parent) as folder:
            draft = Path(folder, f"plot{path.suffix.lower()}")
            figure.savefig(draft, dpi=150, bbox_inches="tight")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        pyplot().close(figure)
