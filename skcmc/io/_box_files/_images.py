"""The truth's images, and finding them by the names that other files give them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from skcmc._diagnostics._evidence import loose_spelling
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files._folders import IMAGE_SUFFIX, MOST_FOLDERS, file_stem
from skcmc.io._coded import Coded
from skcmc.io._text import File, ReadError, clean, misread, quote

PROJECT, TABLE = "project", "table"  # as the `Origin.format` of truth
_SEVERAL = -1


class ImageIndex:
    """The truth's images, under the names by which other files may know them."""

    def __init__(self, truth: BoxTable) -> None:
        self._truth, self._names = truth, image_names(truth)
        self._is_project = truth.origin.format == PROJECT
        self._is_open = truth.origin.format == TABLE  # it may lack empty images
        self._has_numbers = all(isinstance(i, int) for i in truth.images.ids[:1])
        self._by_name = _index(  # in a project, "a" may be short for "more/a" too
            [] if self._is_project and not IMAGE_SUFFIX.search(name) else [name]
            for name in self._names
        )

    @cached_property
    def _by_part(self) -> tuple[dict[str, int], ...]:
        """Index the images by whole path, by any tail of it, and by number."""
        tails = list(map(tails_of, self._names))
        numbers = ([t[-1].lstrip("0")] if t[-1].isdigit() else [] for t in tails)
        return _index(t[:1] for t in tails), _index(tails), _index(numbers)

    def get(self, name: str | float) -> int | None:
        """Return the position. A number stands for a stem with any zeros in front."""
        if name in self._by_name:
            return self._by_name[str(name)]
        by_path, by_tail, by_number = self._by_part
        if not isinstance(name, str):
            digits = str(name).removesuffix(".0").lstrip("0")
            return by_number.get(digits, self._by_name.get(str(name)))
        tails = tails_of(name)
        found = [by_tail.get(tails[0]), *map(by_path.get, tails[1:])]
        if not self._is_open:  # there, the same stem in another folder is another image
            found.append(by_tail.get(tails[-1]))
        elif self._has_numbers and isinstance(number := _as_number(tails[-1]), int):
            found.append(self.get(number))
        return next((position for position in found if position is not None), None)

    def positions(self, names: list[Any]) -> list[Any]:
        """Look up all names. If none fits, try the truth's other name for each."""
        positions = [self.get(name) for name in names]
        if positions.count(None) < len(names):
            return positions
        images, is_coco = self._truth.images, self._truth.numbering == "coco"
        others = images.ids if is_coco else images.file_names or []
        index = _index([stem_of(n)] if n and isinstance(n, str) else [] for n in others)
        return [index.get(stem_of(str(name))) for name in names]

    def has_all(self, names: list[Any]) -> bool:
        """Tell whether each name stands for exactly one image, or may add one."""
        found = set() if None in names else set(self.positions(names))
        if self._is_open:
            found.discard(None)
        return bool(found or not names) and found.isdisjoint({None, _SEVERAL})

    def find(self, images: Coded) -> Coded:
        """Replace names by the truth's ids. Beside a table, an id may be new."""
        positions = dict(zip(images.values, self.positions(images.values), strict=True))
        if not self._is_open or set(positions.values()) == {None}:
            problem = "is not among the truth's images, which have names such as "
            problem += f"{quote(''.join(self._names[:1]))}. " + self._advice()
            images.require(lambda name: positions[name] is not None, problem)
        problem = "stands for several images of the truth. Give each a name of its own."
        images.require(lambda name: positions[name] != _SEVERAL, problem)
        ids, new_id = self._truth.images.ids, _as_number if self._has_numbers else str
        pairs = positions.items()
        found = [new_id(str(name)) if at is None else ids[at] for name, at in pairs]
        return images._replace(values=found)

    def find_each_once(self, images: Coded) -> Coded:
        """Find images whose codes must stand for different ones."""
        ids, codes = self.find(images), dict[Any, int]()
        for code, image_id in enumerate(ids.values):
            if (first := codes.setdefault(image_id, code)) != code:
                rows = (int((ids.codes == c).argmax()) for c in (code, first))
                raise ReadError(
                    f"{' and '.join(map(ids.place, rows))} are both about the truth's "
                    f"image {image_id!r}."
                )
        return ids

    def find_files(self, files: list[File]) -> list[Any]:
        """Return the id of the image that each file is named after."""
        stems = Coded.of(map(file_stem, files), lambda row: str(files[row]))
        images = self._truth.images
        if self._is_project:  # Ultralytics writes a/1 as a_1.txt
            flat = _index([name.replace("/", "_")] for name in self._names)
            positions = [flat.get(name, _SEVERAL) for name in stems.values]
            if _SEVERAL not in positions:
                return [images.ids[position] for position in positions]
        elif self._truth.numbering == "coco" and not any(images.file_names or []):
            stems = stems.map(_as_number)  # in LVIS, 000000000139.jpg has the id 139
        return self.find_each_once(stems).values

    def _advice(self) -> str:
        if self._is_open:
            return "The two share no image at all. Name the images alike."
        if self._is_project:
            return "Restore it, or pass the " + option("split") + " that the model saw."
        return "If it has no objects, add it to the truth, as an empty label file."


def image_names(truth: BoxTable) -> list[str]:
    """Name each image. A VOC <filename> is often stale, and a COCO id arbitrary."""
    images = truth.images
    if truth.numbering != "coco":
        return list(map(str, images.ids))
    pairs = zip(images.file_names or [], images.ids, strict=True)
    return [file_name or str(image_id) for file_name, image_id in pairs]


def in_id_order(ids: Iterable[Any]) -> list[Any]:
    """Sort numbers as numbers, and before text."""
    return sorted(ids, key=lambda image_id: (isinstance(image_id, str), image_id))


def positions_of(ids: Coded, images: Images) -> Array:
    """Return the position of each row's image."""
    positions = {image_id: position for position, image_id in enumerate(images.ids)}
    return ids.expand(positions.__getitem__)


def check_new_images(found: Coded, truth: BoxTable) -> None:
    """Refuse images that a table lacks, if they are its own under other names."""
    listed, detected = set(truth.images.ids), set(found.values)
    new = {stem_of(str(i)): i for i in found.values if i not in listed}
    if not new:
        return
    missed = {stem_of(str(i)): i for i in truth.images.ids if i not in detected}
    spellings = {loose_spelling(stem_of(str(i))): i for i in truth.images.ids}
    pairs = [
        (i, alike)
        for stem, i in new.items()
        if (alike := spellings.get(loose_spelling(stem))) is not None
        and stem_of(str(alike)) != stem
    ]
    affixed = {i: missed[p] for s, i in new.items() for p in _parts(s) if p in missed}
    affixed |= {new[p]: i for s, i in missed.items() for p in _parts(s) if p in new}
    if 2 * len(affixed) >= len(new):
        pairs += affixed.items()
    for image_id, alike in pairs:
        raise misread(
            f"{found.place_of(image_id)}: the image {quote(image_id)} is not in the "
            f"truth, but {quote(alike)} is. Spell them alike, or list the image in the "
            "truth, as a row without a box."
        )


def _parts(stem: str) -> Iterator[str]:
    """Yield a name without a prefix or a suffix, such as "_pred"."""
    for mark in re.finditer(r"[-_. ]", stem[:200]):
        yield from (stem[: mark.start()], stem[mark.end() :])


def with_images(truth: BoxTable, new_ids: set[Any]) -> BoxTable:
    """Add images without objects to truth from a table."""
    old, ids = truth.images, in_id_order(new_ids.union(truth.images.ids))
    sizes = dict(zip(old.ids, old.sizes or [], strict=False))
    images = replace(
        old, ids=ids, sizes=list(map(sizes.get, ids)), lacks_empty_images=True
    )
    moved = positions_of(Coded(old.ids, truth.columns.images, str), images)
    return replace(truth, columns=replace(truth.columns, images=moved), images=images)


def tails_of(name: str) -> list[str]:
    """Return a path without its extension, and then without more and more folders."""
    *folders, stem = IMAGE_SUFFIX.sub("", clean(name)).replace("\\", "/").split("/")
    folders = [part for part in folders if part not in ("", ".", "..")][-MOST_FOLDERS:]
    return ["/".join([*folders[start:], stem]) for start in range(len(folders) + 1)]


def stem_of(name: str) -> str:
    """Return a path without its folders and its extension."""
    return tails_of(name)[-1]


def _as_number(name: str) -> int | str:
    return int(name) if re.fullmatch("[0-9]{1,18}", name) else name


def _index(keys_by_image: Iterable[list[str]]) -> dict[str, int]:
    index: dict[str, int] = {}
    for position, keys in enumerate(keys_by_image):
        for key in keys:
            index[key] = _SEVERAL if key in index else position
    return index
