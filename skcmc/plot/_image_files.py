"""Finding the file of each image or sample in a folder."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from skcmc._utils._messages import option, wording
from skcmc.detection._table import Images
from skcmc.io._box_files._folders import IMAGE_SUFFIX, walk
from skcmc.io._box_files._images import stem_of
from skcmc.io._box_files._sizes import fitting_keys

_OR_A_LIST = wording(
    python=" Or pass a list with each one's path, in order.", command_line=""
)


def own_files(images: Images) -> list[str] | None:
    """Return the images' absolute paths, if the truth has them, as YOLO's does."""
    names = [name for name in images.file_names or () if name and os.path.isabs(name)]
    return names if len(names) == len(images) else None


def files_of_images(
    argument: str, folder: Path, images: Images
) -> Callable[[int], Path]:
    """Return what finds an image's file: by its name, or else by its place."""
    if not any(images.file_names or ()) and set(images.ids) <= {None}:
        return files_of_samples(argument, folder, [None] * len(images)).__getitem__
    files, ids = set(_listed(argument, folder)), list(map(str, images.ids))
    if not any(images.file_names or ()):  # LVIS's image 139 is 000000000139.jpg
        stems = {_as_label(stem): stem for stem in sorted(map(stem_of, files))}
        ids = [stems.get(i, i) if isinstance(images.ids[0], int) else i for i in ids]
    names = [name or i for name, i in zip(images.file_names or ids, ids, strict=True)]
    # A text id is the stem of a label file, which is surer than VOC's <filename>.
    choices = (ids, names) if isinstance(images.ids[0], str) else (names,)
    fitting = [fitting_keys(files, choice) for choice in choices]

    def find(image: int) -> Path:
        found = next(filter(None, (keys[image] for keys in fitting)), [])
        if len(found) != 1:
            problem = (
                f"several files, {found[0]} and {found[1]}," if found else "no file"
            )
            _refuse(
                argument,
                f"{folder} has {problem} for the image {names[image]!r}. Pass the "
                "folder of these very images.",
            )
        return folder / found[0]

    return find


def files_of_samples(argument: str, folder: Path, labels: list[Any]) -> list[Path]:
    """Return each sample's file.

    If files or their folders are named after the `labels`, each identity's samples take
    its files in order. Otherwise all samples take all files in order.
    """
    files, labels = _listed(argument, folder), [_as_label(str(own)) for own in labels]
    counts = Counter(labels)
    # A file that is named by a number alone is an identity's only if each has one.
    for owner_of in (_parent, _prefix, *[stem_of] * (len(counts) == len(labels))):
        by_owner = defaultdict(list)
        for file in files:
            by_owner[_as_label(owner_of(file))].append(file)
        if all(label in by_owner for label in counts):
            queues = {
                label: iter(_in_order(argument, folder, by_owner[label], n, label))
                for label, n in counts.items()
            }
            return [next(queues[label]) for label in labels]
    paths = _in_order(argument, folder, files, len(labels))
    files = [path.relative_to(folder).as_posix() for path in paths]
    for owner_of in (_parent, _prefix):
        _check_owners(argument, folder, files, list(map(owner_of, files)), labels)
    return paths


def _check_owners(
    argument: str, folder: Path, files: list[str], owners: list[str], labels: list[str]
) -> None:
    """Refuse files that are sorted by identity, if the samples are in another order."""
    if len(set(owners)) != len(set(labels)):
        return
    first: dict[str, tuple[str, str]] = {}
    for file, owner, label in zip(files, owners, labels, strict=True):
        other_file, other = first.setdefault(owner, (file, label))
        if other != label:
            _refuse(
                argument,
                f"in {folder}, {other_file} and {file} seem to show one identity, but "
                f"in this order they are samples of {other!r} and {label!r}. Name the "
                "files or their folders as the identities are labelled.",
            )


def _listed(argument: str, folder: Path) -> list[str]:
    """Return the images in a folder and below it, relative to it."""
    paths = (Path(at, name) for at, names in walk(folder) for name in names)
    images = (path for path in paths if IMAGE_SUFFIX.search(path.name))
    if not (files := sorted(path.relative_to(folder).as_posix() for path in images)):
        _refuse(argument, f"{folder} is no folder of images. Name one.")
    return files


def _in_order(
    argument: str, folder: Path, files: list[str], n: int, label: str = ""
) -> list[Path]:
    """Return sorted files, unless their number or their order is in doubt."""
    if len(files) != n:
        whose = f" of {label!r}" if label else ""
        _refuse(
            argument,
            f"{folder} has {len(files)} images{whose} for {n} samples. Keep one for "
            "each.",
        )
    by_number = sorted(files, key=lambda file: re.sub(r"\d+", _padded, file))
    are_positions = list(map(stem_of, by_number)) == list(map(str, range(n)))
    if by_number != files and not are_positions:
        first, other = next(
            p for p in zip(files, by_number, strict=True) if p[0] != p[1]
        )
        _refuse(
            argument,
            f"in {folder}, {first} may come before or after {other}. Pad the numbers "
            "with zeros.",
        )
    return [folder / file for file in by_number]


def _refuse(argument: str, problem: str) -> NoReturn:
    raise ValueError(option(argument) + f": {problem}" + _OR_A_LIST)


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)


def _as_label(text: str) -> str:
    return text.lstrip("0") or "0" if text.isdecimal() else text


def _parent(file: str) -> str:
    return Path(file).parent.name


def _prefix(file: str) -> str:
    """Return the identity in a name such as Market-1501's 0002_c1s1_000451_03.jpg."""
    prefix, mark, _ = stem_of(file).partition("_")
    return prefix if mark else ""
