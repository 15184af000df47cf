"""Picking the label files and the images out of a folder."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from skcmc.io._text import File, ReadError, clean, misread

FORMATS_READ = (
    " The formats that are read are COCO JSON, PASCAL VOC, YOLO, DOTA, a table with a "
    "row per box, and a text file per image with a line per box. Convert any other."
)
IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|jfif|jp2|png|bmp|tiff?|webp|gif|p[bgpf]m|hei[cf]|avif|dng|mpo|dcm)$",
    re.I,
)
SAMPLED_FILES = 20
MOST_FOLDERS = 30  # of a path, counted from its end, by which a file is searched for

_COMPANIONS = re.compile(
    r"(\w*[_.])?(classes|classe?_?names|class_list|labels|label_?map|names)"
    r"|(readme|licen[cs]e)(\..*)?|notes?|train|val|valid|trainval|test"
)
_FOUR_NUMBERS = re.compile(r"""(?:[ \t,;|"']{1,9}[-+]?[.,]?\d[\d.eE+-]{0,40}){4}""")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_SEARCHED_FOLDERS = 200
_ALLOWED_LABELS = 2**20  # bytes, however small the packed file is


def source_name(argument: str, source: Any) -> str:
    """Return what to call a file, or content that is already loaded, in a message."""
    return str(source) if isinstance(source, File) else argument


def is_yaml(source: Any) -> bool:
    """Tell whether this is a YAML file."""
    return isinstance(source, File) and source.suffix in (".yaml", ".yml")


def label_files(source: File, suffix: str) -> list[File]:
    """Return a folder's label files, sorted by stem. A file stands for itself."""
    if not (folder := source.path).is_dir():
        if not folder.is_file() and not source.content:
            raise ReadError(f"{source} is empty. Check the command that writes to it.")
        return [source]
    names = sorted(n for n in visible_names(folder) if _has_suffix(n, suffix))
    files = sorted((File(folder / name) for name in names), key=file_stem)
    for one, other in pairwise(files):
        if file_stem(one) == file_stem(other):
            both = f"{one.path.name} and {other.path.name}"
            raise ReadError(f"{folder} holds both {both}. Remove one.")
    return [file for file in files if suffix != ".txt" or not _is_companion(file)]


def file_stem(file: File) -> str:
    """Return the image or the class that a label file is named after."""
    name = file.path.name
    return os.path.splitext(name[:-3] if name.lower().endswith(".gz") else name)[0]


def label_text(file: File, encoding: str | None = None) -> str:
    """Return the text of labels or a list. These may unpack less far than a table."""
    file.check_size(len(file.content), "its text", _ALLOWED_LABELS)
    return file.text(encoding)


def truth_files(source: File, suffix: str = ".txt") -> list[File]:
    """Return the label files, of which there must be some."""
    if not (files := label_files(source, suffix)):
        raise nothing_to_read(source.path, suffix)
    return files


def detection_files(source: File) -> list[File]:
    """Return the text files. A model that finds nothing leaves an empty folder."""
    files, folder = label_files(source, ".txt"), source.path
    if not files and any(not _has_suffix(n, ".txt") for n in visible_names(folder)):
        raise nothing_to_read(folder, ".txt")
    return files


def nothing_to_read(folder: Path, suffix: str) -> ReadError:
    """Return the error for a folder without labels, with what it holds instead."""
    names = sorted(visible_names(folder), key=lambda n: (n[-4:].lower() != "json", n))
    shown = ", only " * bool(names) + ", ".join(names[:5]) + ", ..." * (len(names) > 5)
    return ReadError(
        f"{folder} holds no {suffix} label files{shown}. Pass the folder that holds "
        "the labels themselves, a data.yaml, or a COCO or CSV file." + FORMATS_READ
    )


def visible_names(folder: Path) -> list[str]:
    """List a folder without what systems and editors leave in it."""
    return list(filter(_is_visible, os.listdir(folder)))


def images_in(folder: Path) -> dict[str, list[str]]:
    """Return the paths of a folder's images, if it has any, by their cleaned stem."""
    names = sorted(visible_names(folder)) if folder.is_dir() else []
    images: dict[str, list[str]] = {}
    for suffix in filter(None, map(IMAGE_SUFFIX.search, names)):
        stem = clean(suffix.string[: suffix.start()])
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


def check_subfolders(source: File, suffix: str, inputs: Collection[File]) -> None:
    """Refuse labels below a folder, unless they are another of the call's `inputs`."""
    taken = {os.path.realpath(other.path) for other in inputs}
    for folder, names in islice(walk(source.path, taken), 1, _SEARCHED_FOLDERS):
        files = (File(Path(folder, n)) for n in names if _has_suffix(n, suffix))
        if any(map(_holds_boxes, islice(files, SAMPLED_FILES))):
            raise misread(
                f"{folder} holds label files too, but only those directly in {source} "
                "are read. If they belong to this set, move them up, under names that "
                "stay distinct. Otherwise move the subfolder away."
            )


def _holds_boxes(file: File) -> bool:
    with suppress(ReadError, OSError):
        text = file.text() if file.path.is_file() else ""
        return "<bndbox" in text.lower() or bool(_FOUR_NUMBERS.search(text))
    return False


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_FILES


def _has_suffix(name: str, suffix: str) -> bool:
    return name.lower().endswith((suffix, suffix + ".gz"))


def _is_companion(file: File) -> bool:
    """Tell a class list or a note from the labels of an image or class of that name."""
    stem = file_stem(file).lower()
    if not _COMPANIONS.fullmatch(stem):
        return False
    if text := file.text().strip():
        return not _FOUR_NUMBERS.search(text)
    return stem == "classes"
