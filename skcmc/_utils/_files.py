"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(argument: str, path: Path) -> None:
    """Report now, before the work, whatever would keep a file from being saved."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{argument} needs the name of a file, but {path} is not one.")
    if not target.parent.is_dir():
        raise ValueError(f"{argument} {path}: there is no folder {target.parent}.")
    if not all(os.access(p, os.W_OK) for p in (target, target.parent) if p.exists()):
        raise ValueError(f"{argument} {path}: there is no permission to write there.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, and move it into place if the block succeeds."""
    target = Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".skcmc-", dir=target.parent) as folder:
            draft = Path(folder, f"draft{path.suffix.lower()}")
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
