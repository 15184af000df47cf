"""The file of ``--plot``. A failed run leaves an existing one as it was."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from skcmc.plot._base import pyplot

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


def save_plot(path: Path, figure: Any) -> None:
    """Write a figure beside `path`, then move it into place."""
    target = Path(os.path.realpath(path))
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
