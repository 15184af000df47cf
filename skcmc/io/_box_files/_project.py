"""A YOLO project: its ``data.yaml``, the images of a split, and their label files.

The YAML is read as text: no tag is run, and no alias is expanded.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from math import inf
from pathlib import Path, PurePosixPath
from typing import Any

from skcmc._utils._messages import option, warn
from skcmc.detection._table import Images
from skcmc.io._box_files._folders import (
    IMAGE_SUFFIX,
    MOST_FOLDERS,
    file_stem,
    label_files,
    label_text,
    walk,
)
from skcmc.io._cells import as_float, is_number
from skcmc.io._text import File, ReadError, clean, listing, quote

_VALIDATION = ("val", "valid", "validation")
_SPLITS = ("train", *_VALIDATION, "test")
_WITHOUT_IMAGES = "Without the images, pass the folder of labels as the truth, and "
_WITHOUT_IMAGES += "this file as " + option("names") + "."
_LARGEST_YAML, _MOST_UNNAMED_CLASSES = 200_000, 100_000


class Project:
    """A ``data.yaml``. Its fields are nodes, which keep lines and repeated keys."""

    def __init__(self, file: File) -> None:
        import yaml

        self._path = path = file.path
        text = file.text()
        if len(text) > _LARGEST_YAML:
            raise ReadError(
                f"{path} is longer than {_LARGEST_YAML:,} characters. List the class "
                "names in a .names file, one per line."
            )
        try:
            root = _compose(text)
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            words = str(error).replace('in "<unicode string>",', "at").split()
            raise ReadError(f"{path} is not valid YAML: {' '.join(words)}") from None
        except RecursionError:
            raise ReadError(f"{path} is nested too deeply to be a data.yaml.") from None
        pairs = root.value if root and root.id == "mapping" else []
        self._fields = {k.value.lower(): v for k, v in pairs if k.id == "scalar"}

    def classes(self) -> list[tuple[str, Any, Any]]:
        """Return the place, the number and the name of each class."""
        path, names = self._path, self._fields.get("names")
        count = "".join(self._texts("nc")[:1])
        n_classes = int(count) if count.isdecimal() and len(count) < 10 else None
        if names and names.id == "sequence":
            pairs = list(enumerate(names.value))
        elif names and names.id == "mapping":
            pairs = [(key.value, node) for key, node in names.value]
        elif names is None and n_classes and n_classes <= _MOST_UNNAMED_CLASSES:
            return [(str(path), n, f"class_{n}") for n in range(n_classes)]
        else:
            raise ReadError(f"{path} has no list or mapping under 'names'.")
        if n_classes not in (None, len(pairs)):
            raise ReadError(
                f"{path}: 'nc' is {n_classes}, but 'names' has {len(pairs)} entries. "
                "The file may be cut short."
            )
        return [(self._place(node), key, node.value) for key, node in pairs]

    def keypoint_shape(self) -> tuple[int, ...] | None:
        """Return the number of points and the numbers of each; () for another task.

        A file without any split may only list names, and so gives None.
        """
        if not (shape := self._texts("kpt_shape")):
            return None if self._fields.keys().isdisjoint(_SPLITS) else ()
        if not re.fullmatch(r"[0-9]{1,9} [23]", " ".join(shape)) or len(shape) != 2:
            raise ReadError(
                f"{self._path}: 'kpt_shape' must be the number of points and 2 or 3, "
                f"such as [17, 3]; got {shape!s:.60}."
            )
        return tuple(map(int, shape))

    def sigmas(self) -> tuple[float, ...]:
        """Return the tolerance of each keypoint, if the project states its own."""
        texts = self._texts("kpt_oks_sigmas")
        sigmas = tuple(as_float(text) if is_number(text) else 0 for text in texts)
        n_points, *_ = self.keypoint_shape() or (len(sigmas),)
        if texts and not (len(sigmas) == n_points and all(0 < s < inf for s in sigmas)):
            raise ReadError(
                f"{self._path}: 'kpt_oks_sigmas' must list one positive number for "
                f"each of the {n_points} keypoints; got {listing(texts)}."
            )
        return sigmas

    def read_split(self, split: str) -> tuple[Images, list[File | None]]:
        """Return the images, and the label file of each. A background has none."""
        sources = self._sources(split)
        found = [file for source in sources for file in _images(source, self._path)]
        by_id = dict(sorted(_by_id(list(dict.fromkeys(found))).items()))
        files = list(by_id.values())
        if not any(labels := _label_files(files, sources)):
            raise ReadError(
                f"{self._path}: no image of the split {split!r} has a label file. That "
                f"of {files[0]} belongs in {_label_folder(os.path.dirname(files[0]))}."
            )
        return Images(list(by_id), [*files], are_normalized=True), labels

    def _sources(self, split: str) -> list[Path]:
        """Return the folders and the lists of images that make up the split."""
        path, home = self._path, self._path.parent
        keys = [split.lower(), *_VALIDATION * (split.lower() in _VALIDATION)]
        if not (entries := next(filter(None, map(self._texts, keys)), None)):
            fix = "Add a line such as 'val: images/val'. " + _WITHOUT_IMAGES
            if others := list(filter(self._texts, _SPLITS)):
                fix = f"Pass one of {listing(others)} as " + option("split") + "."
            raise ReadError(f"{path} has no split {quote(split)}. " + fix)
        root = "".join(self._texts("path")[:1])
        sources: dict[Path, PurePosixPath] = {}
        for entry in map(_as_posix, entries):
            places = _places(home, entry, root)
            # A bare "images" may hold all splits, so only the entry itself can name it.
            if entry.name == "images" and entry.parent.name:
                places = (place for place in places if place != home / "images")
            source = next((p.resolve() for p in places if os.path.exists(p)), None)
            if source is None or sources.setdefault(source, entry) != entry:
                raise ReadError(
                    f"{path}: the images of the split {quote(split)} are not at "
                    f"{_as_posix(root) / entry}, nor beside this file. Correct the "
                    "entry or 'path', or choose another " + option("split") + ". "
                    "Nothing is downloaded. " + _WITHOUT_IMAGES
                )
        return list(sources)

    def _texts(self, key: str) -> list[str]:
        """Return the one value of a field, or its list of them; none if it is unset."""
        if (node := self._fields.get(key)) is None:
            return []
        nodes = node.value if node.id == "sequence" else [node]
        if not all(item.id == "scalar" for item in nodes):
            problem = f"{key!r} must be one value, or a list of values."
            raise ReadError(f"{self._place(node)}: {problem}")
        return [n.value.strip() for n in nodes if n.value not in ("", "~", "null")]

    def _place(self, node: Any) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"


@lru_cache(1)  # one call asks for the names, the split and the keypoints in turn
def _compose(text: str) -> Any:
    import yaml

    return yaml.compose(text, Loader=yaml.BaseLoader)


def _as_posix(text: str) -> PurePosixPath:
    return PurePosixPath(text.replace("\\", "/"))


def _places(home: Path, entry: PurePosixPath, root: str = "") -> Iterator[Path]:
    """Yield where an entry may lie, given the folder of the file that holds it."""
    whole = _as_posix(root) / entry
    yield home / whole
    yield home / _as_posix(root) / str(entry).removeprefix("../")  # as in Roboflow's
    if root:  # Ultralytics starts from the working folder, then from its data sets'
        yield from (Path(whole), Path("datasets", whole))
    # The project was moved, or comes from another computer.
    parts = whole.parts[1:][-MOST_FOLDERS:]
    yield from (home.joinpath(*parts[start:]) for start in range(len(parts)))
    yield Path(whole)


def _images(source: Path, project: Path) -> list[str]:
    if source.is_dir():
        nested = (os.path.join(at, n) for at, names in walk(source) for n in names)
        files = list(filter(IMAGE_SUFFIX.search, nested))
    else:
        files = list(_listed_images(source, project))
    if not files:
        raise ReadError(f"{project}: {source} holds no images. " + _WITHOUT_IMAGES)
    return files


def _listed_images(source: Path, project: Path) -> Iterator[str]:
    folders: dict[str, str] = {}  # each is searched for once
    for number, line in enumerate(label_text(File(source)).split("\n"), 1):
        line = line.strip(' \t"').replace("\\", "/")
        if not line or (line[0] == "#" and not IMAGE_SUFFIX.search(line)):
            continue
        folder, name = os.path.split(line)
        if folder not in folders:
            homes, entry = (source.parent, project.parent), _as_posix(line)
            places = (p for home in homes for p in _places(home, entry))
            found = next(filter(os.path.isfile, places), source.parent / line)
            folders[folder] = os.path.abspath(found.parent)
        file = os.path.join(folders[folder], name)
        if not (IMAGE_SUFFIX.search(name) and os.path.isfile(file)):
            problem = f"there is no image {line!r:.200}. Correct or remove the line."
            raise ReadError(f"{source}, line {number}: {problem}")
        yield file


def _by_id(files: list[str]) -> dict[str, str]:
    """Name each image by its stem, after the folders in which the images differ."""
    stems = [file.rpartition(".")[0] for file in files]
    n_formats = Counter(stems)
    root = os.path.commonpath(list(set(map(os.path.dirname, files))))
    names = (f if n_formats[s] > 1 else s for f, s in zip(files, stems, strict=True))
    ids = (name[len(root) :].replace(os.sep, "/").lstrip("/") for name in names)
    return dict(zip(ids, files, strict=True))


def _label_folder(folder: str) -> Path:
    """Replace the last "images" in a path. Without any, labels lie by their images."""
    images, labels = (f"{os.sep}{name}{os.sep}" for name in ("images", "labels"))
    return Path(labels.join((folder + os.sep).rsplit(images, 1)))


def _label_files(images: list[str], whole_folders: list[Path]) -> list[File | None]:
    """Pair images with labels. In `whole_folders`, each label should have its image."""
    paths = (os.path.split(image.rpartition(".")[0]) for image in images)
    keys = [(clean(folder), clean(stem)) for folder, stem in paths]
    labels: dict[tuple[str, str], File] = {}
    expected: list[tuple[str, str]] = []
    for folder in dict.fromkeys(map(os.path.dirname, images)):
        if (beside := _label_folder(folder)).is_dir():
            found = label_files(File(beside), ".txt")
            files = {(clean(folder), clean(file_stem(file))): file for file in found}
            labels |= files
            if any(map(Path(folder).is_relative_to, whole_folders)):
                expected += files
    if lone := sorted(set(expected).difference(keys)):
        warn(
            f"{labels[lone[0]]} has no image in {lone[0][0]}. Such label files, "
            f"{len(lone)} in all, are left out, as in training. Restore the images, or "
            "remove the labels."
        )
    return [labels.get(key) for key in keys]
