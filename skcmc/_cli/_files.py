"""The files of ``--plot`` and ``--report``. A failed run leaves them as they were."""

from pathlib import Path
from typing import Any

from skcmc._utils._files import check_writable, replacing
from skcmc.plot._base import pyplot

_SUFFIXES = {
    "--plot": [
        ".png",
        ".pdf",
        ".svg",
        ".eps",
        ".jpg",
        ".jpeg",
        ".tif",
        ".tiff",
        ".webp",
    ],
    "--report": [".html", ".htm"],
}


def check_file(flag: str, path: Path) -> None:
    """Refuse a path before the work. Its suffix keeps it from being an input."""
    check_writable(flag, path)
    if path.suffix.lower() not in (suffixes := _SUFFIXES[flag]):
        raise ValueError(f"{flag} {path} must end in one of {', '.join(suffixes)}.")
    pyplot().switch_backend("agg")


def save_plot(path: Path, figure: Any) -> None:
    """Write a figure, and close it."""
    try:
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150, bbox_inches="tight")
    finally:
        pyplot().close(figure)
