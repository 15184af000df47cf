"""Picking the label files and the images out of a folder."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from skcmc._utils._messages import warn
from skcmc.io._text import PathLike, ReadError, read_lines

_COMPANIONS = re.compile(
    r"(\w*[_.])?(classes|classe?_?names|class_list|labels|label_?map|names)"
    r"|(readme|licen[cs]e)(\..*)?|notes?|train|val|valid|trainval|test"
)
_FOUR_NUMBERS = re.compile(r"""(?:[\s,;|"']{1,9}[-+]?[.,]?\d[\d.eE+-]{0,40}){4}""")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_SEARCHED_FOLDERS, SAMPLED_FILES = 200, 20
IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|jfif|jp2|png|bmp|tiff?|webp|gif|p[bgpf]m|hei[cf]|avif|dng|mpo|dcm)$",
    re.I,
)


def source_name(argument: str, source: Any) -> str:
    """Return what to call a file, or content that is already loaded, in a message."""
    return str(source) if is_path(source) else argument


def is_path(source: Any) -> bool:
    """Tell a path from content that is already loaded."""
    return isinstance(source, str | os.PathLike)


def is_yaml(source: Any) -> bool:
    """Tell whether this is the path of a YAML file."""
    return is_path(source) and Path(source).suffix.lower() in (".yaml", ".yml")


def as_path(argument: str, source: Any) -> Path:
    """Return a path, or say that the argument is none."""
    if not is_path(source):
        found = type(source).__name__
        raise ReadError(f"{argument} must be the path of a folder; got {found}.")
    return Path(source)


def label_files(path: Path, suffix: str) -> list[Path]:
    """Return a folder's label files, sorted by stem. A file stands for itself."""
    if not path.is_dir():
        path.stat()
        return [path]
    names = [name for name in visible_names(path) if name.lower().endswith(suffix)]
    named = sorted((name[: -len(suffix)], name) for name in names)
    for (stem, name), (next_stem, next_name) in pairwise(named):
        if stem == next_stem:
            raise ReadError(f"{path} holds both {name} and {next_name}. Remove one.")
    return [
        path / name
        for stem, name in named
        if suffix != ".txt" or not _is_companion(path, name, stem.lower())
    ]


def truth_files(source: PathLike, suffix: str = ".txt") -> list[Path]:
    """Return the label files, of which there must be some."""
    files = label_files(path := as_path("truth", source), suffix)
    if not files:
        raise nothing_to_read(path, suffix)
    return files


def detection_files(source: PathLike) -> list[Path]:
    """Return the text files. A model that finds nothing leaves an empty folder."""
    files = label_files(path := as_path("detections", source), ".txt")
    if not files and any(not n.lower().endswith(".txt") for n in visible_names(path)):
        raise nothing_to_read(path, ".txt")
    return files


def nothing_to_read(folder: Path, suffix: str) -> ReadError:
    """Return the error for a folder without labels, with what it holds instead."""
    names = sorted(visible_names(folder), key=lambda n: (n[-4:].lower() != "json", n))
    shown = ", only " * bool(names) + ", ".join(names[:5]) + ", ..." * (len(names) > 5)
    return ReadError(
        f"{folder} holds no {suffix} label files{shown}. Pass the folder that holds "
        "the labels themselves, a data.yaml, or a COCO or CSV file."
    )


def visible_names(folder: Path) -> list[str]:
    """List a folder without what systems and editors leave in it."""
    return list(filter(_is_visible, os.listdir(folder)))


def composed(name: str) -> str:
    """Join the accents that macOS takes apart in file names."""
    return unicodedata.normalize("NFC", name)


def images_in(folder: Path) -> dict[str, list[str]]:
    """Return the paths of a folder's images, if it has any, by their composed stem."""
    names = sorted(visible_names(folder)) if folder.is_dir() else []
    images: dict[str, list[str]] = {}
    for suffix in filter(None, map(IMAGE_SUFFIX.search, names)):
        stem = composed(suffix.string[: suffix.start()])
        images.setdefault(stem, []).append(str(folder / suffix.string))
    return images


def walk(top: Path, skipped: Collection[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder with its visible files, once, even if links lead back to it."""
    seen = {os.path.realpath(top), *skipped}
    for folder, below, names in os.walk(top, followlinks=True):
        visible = sorted(filter(_is_visible, below))
        real = {os.path.realpath(Path(folder, name)): name for name in visible}
        below[:] = [name for path, name in real.items() if path not in seen]
        seen.update(real)
        yield folder, list(filter(_is_visible, names))


def warn_of_subfolders(source: Any, suffix: str, inputs: Collection[Any]) -> None:
    """Warn of labels below a folder, unless they are another of the call's `inputs`."""
    if not is_path(source):
        return
    taken = set(map(os.path.realpath, filter(is_path, inputs)))
    for folder, names in islice(walk(Path(source), taken), 1, _SEARCHED_FOLDERS):
        files = (Path(folder, name) for name in names if name.lower().endswith(suffix))
        if any(map(_holds_boxes, islice(files, SAMPLED_FILES))):
            warn(
                f"{folder} holds label files too, but only those directly in {source} "
                "are read. If they belong to this set, move them up, under names that "
                "stay distinct. Otherwise move the subfolder away."
            )
            return


def opening(path: Path, n_bytes: int = 1 << 16) -> str:
    """Return the ASCII at a file's start, which UTF-16 keeps between zeros."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        start = file.read(n_bytes)
    return start.translate(None, b"\0\r").decode("ascii", "ignore").strip()


def _holds_boxes(path: Path) -> bool:
    text = opening(path, 1 << 14)
    return "<bndbox" in text.lower() or any(map(_FOUR_NUMBERS.search, text.split("\n")))


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_FILES


def _is_companion(folder: Path, name: str, stem: str) -> bool:
    """Tell a class list or a note from the labels of an image or class of that name."""
    if not _COMPANIONS.fullmatch(stem):
        return False
    lines = [line for line in read_lines(folder / name) if line.strip()]
    return not any(map(_FOUR_NUMBERS.search, lines)) if lines else stem == "classes"
