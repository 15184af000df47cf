"""The truth's images: finding them by name, and the sizes that scale fractions."""

import os
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skcmc._diagnostics._evidence import loose_spelling
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files._folders import IMAGE_SUFFIX, composed, visible_names
from skcmc.io._coded import Coded
from skcmc.io._text import PathLike, ReadError

Size: TypeAlias = tuple[float, float]
ImageSizes: TypeAlias = Sequence[float] | Mapping[str, Sequence[float]] | PathLike

PROJECT, TABLE = "project", "table"  # as the `Origin.format` of truth
IN_PIXELS = ("segm", "keypoints")  # the geometries that cannot be fractions
LARGEST_NUMBER = 1e15  # keeps areas, also of scaled fractions, far from overflow

_SEVERAL = -1
_ORIENTATION, _QUARTER_TURNS = 274, (5, 6, 7, 8)  # in EXIF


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
        tails = list(map(_tails, self._names))
        numbers = ([t[-1].lstrip("0")] if t[-1].isdigit() else [] for t in tails)
        return _index(t[:1] for t in tails), _index(tails), _index(numbers)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {loose_spelling(_stem(name)): name for name in self._names}

    def get(self, name: str | float) -> int | None:
        """Return the position. A number stands for a stem with any zeros in front."""
        if name in self._by_name:
            return self._by_name[str(name)]
        by_path, by_tail, by_number = self._by_part
        if not isinstance(name, str):
            digits = str(name).removesuffix(".0").lstrip("0")
            return by_number.get(digits, self._by_name.get(str(name)))
        tails = _tails(name)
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
        index = _index([_stem(n)] if n and isinstance(n, str) else [] for n in others)
        return [index.get(_stem(str(name))) for name in names]

    def has_all(self, names: list[Any]) -> bool:
        """Tell whether each name stands for exactly one image, or may add one."""
        found = set() if None in names else set(self.positions(names))
        if self._is_open:
            found.discard(None)
        return bool(found or not names) and found.isdisjoint({None, _SEVERAL})

    def find(self, images: Coded) -> Coded:
        """Replace names by the truth's ids. Beside a table, an id may be new."""
        positions, ids = self.positions(images.values), []
        may_be_new = self._is_open and positions.count(None) < len(positions)
        for name, position in zip(images.values, positions, strict=True):
            if position is None and not may_be_new:
                raise images.error(
                    name,
                    f"the image {name!r:.200} is not in the truth, whose images have "
                    f"names such as {''.join(self._names[:1])!r}. " + self._advice(),
                )
            if position == _SEVERAL:
                problem = f"several images of the truth go by the name {name!r:.200}."
                raise images.error(name, problem + " Give each a name of its own.")
            if position is not None:
                ids.append(self._truth.images.ids[position])
            elif (
                alike := self._by_spelling.get(loose_spelling(_stem(str(name))))
            ) and _stem(alike) != _stem(str(name)):
                problem = (
                    f"the image {name!r:.200} is not in the truth, but {alike!r} is."
                )
                raise images.error(name, problem + " Spell them alike.")
            else:
                ids.append(_as_number(str(name)) if self._has_numbers else str(name))
        return images._replace(values=ids)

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

    def find_files(self, files: list[Path]) -> list[Any]:
        """Return the id of the image that each file is named after."""
        stems = Coded.of([file.stem for file in files], lambda row: str(files[row]))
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
    return ids.expand([positions[image_id] for image_id in ids.values])


def with_images(truth: BoxTable, new_ids: set[Any]) -> BoxTable:
    """Add images without objects to truth from a table."""
    old, ids = truth.images, in_id_order(new_ids.union(truth.images.ids))
    sizes = dict(zip(old.ids, old.sizes or [], strict=False))
    images = replace(
        old, ids=ids, sizes=list(map(sizes.get, ids)), lacks_empty_images=True
    )
    moved = positions_of(Coded(old.ids, truth.columns.images, str), images)
    return replace(truth, columns=replace(truth.columns, images=moved), images=images)


def _tails(name: str) -> list[str]:
    """Return a path without its extension, and then without more and more folders."""
    parts = IMAGE_SUFFIX.sub("", composed(name)).replace("\\", "/").split("/")
    parts = [part for part in parts[:-1] if part not in ("", ".", "..")] + parts[-1:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _stem(name: str) -> str:
    return _tails(name)[-1]


def _as_number(name: str) -> int | str:
    return int(name) if re.fullmatch("[0-9]{1,18}", name) else name


def _index(keys_by_image: Iterable[list[str]]) -> dict[str, int]:
    index: dict[str, int] = {}
    for position, keys in enumerate(keys_by_image):
        for key in keys:
            index[key] = _SEVERAL if key in index else position
    return index


def as_size(width: Any, height: Any) -> Size | None:
    """Return a usable size. Tools write 0, or nothing, where they do not know it."""
    try:
        width, height = float(width), float(height)
    except (ValueError, TypeError, OverflowError):
        return None
    is_usable = 1e-3 < width <= LARGEST_NUMBER and 1e-3 < height <= LARGEST_NUMBER
    return (width, height) if is_usable else None


def size_table(images: Images) -> Array:
    """Return the width and height of each image; NaN where they are unknown."""
    sizes = images.sizes or [None] * len(images)
    return np.array([size or (np.nan, np.nan) for size in sizes], float).reshape(-1, 2)


def needed_sizes(ids: Coded, images: Images) -> Array:
    """Return the size of each row's image, to turn its fractions into pixels."""
    sizes = size_table(images)[positions_of(ids, images)]
    if np.isnan(sizes).any():
        raise ReadError(
            f"{ids.place(int(np.isnan(sizes[:, 0]).argmax()))}: the box is in "
            "fractions of the image, but the truth is in pixels and does not state "
            "the size of this image. Pass " + option("image_sizes") + "."
        )
    return sizes


def with_sizes(truth: BoxTable, image_sizes: ImageSizes | None) -> BoxTable:
    """Note the sizes that the caller gave, and turn fractions into pixels."""
    if image_sizes is None:
        return truth
    names, old, columns = image_names(truth), truth.images, truth.columns
    given, stated = _given_sizes(image_sizes, names), old.sizes or [None] * len(old)
    sizes = [new or size for new, size in zip(given, stated, strict=True)]
    truth = replace(truth, images=replace(old, sizes=sizes, are_normalized=False))
    if not (old.are_normalized or truth.origin.has_given_sizes):
        return truth
    before = 1 if old.are_normalized else size_table(old)  # which these replace
    scale = (size_table(truth.images) / before)[columns.images]
    if (lacking := columns.images[np.isnan(scale[:, 0])]).size:
        raise ReadError(
            option("image_sizes") + " has no entry for the image "
            f"{names[lacking[0]]!r}. Give one size for each image that has boxes, by "
            "its path if several have the same stem."
        )
    if (scale != 1).any():
        shapes = _scaled(columns.shapes, scale)
        columns = replace(columns, shapes=shapes, areas=shapes.areas)
    return replace(truth, columns=columns).noting(has_given_sizes=True)


def with_header_sizes(truth: BoxTable) -> BoxTable:
    """Take the sizes of YOLO's images from their files."""
    files = zip(image_names(truth), truth.images.file_names or [], strict=True)
    return with_sizes(truth, {name: _header_size(file) for name, file in files if file})


def any_of_one_size(files: list[str]) -> str | None:
    """Choose among files such as a.jpg and a.png, unless the choice would matter."""
    with suppress(ReadError):
        if len(files) == 1 or len(set(map(_header_size, files))) == 1:
            return files[-1]
    return None


def _scaled(shapes: Any, scale: Array) -> Any:
    if shapes.iou_type in IN_PIXELS:
        raise ReadError(
            option("image_sizes") + " differs from the sizes with which the truth's "
            "masks or keypoints were read. Read its files again with the right ones."
        )
    if shapes.iou_type == "obb":
        shapes = replace(shapes, points=shapes.points * np.tile(scale, 4))
    areas = shapes.areas * scale[:, 0] * scale[:, 1]
    return replace(shapes, corners=shapes.corners * np.tile(scale, 2), areas=areas)


def _given_sizes(image_sizes: ImageSizes, names: list[str]) -> list[Size | None]:
    sizes: dict[str, Size]
    if isinstance(image_sizes, str | os.PathLike):
        files = _image_files(Path(image_sizes), names)
        keys = _fitting_keys(files, names)
        sizes = {key: _header_size(files[key]) for fitting in keys for key in fitting}
    elif isinstance(image_sizes, Mapping):
        sizes = {str(k): _checked_size(s, f"[{k!r}]") for k, s in image_sizes.items()}
        keys = _fitting_keys(sizes, names)
    else:
        return [_checked_size(image_sizes)] * len(names)
    found = ({sizes[key] for key in fitting} for fitting in keys)
    return [stated.pop() if len(stated) == 1 else None for stated in found]


def _image_files(folder: Path, names: list[str]) -> dict[str, str]:
    """Find the images in a folder, and in the subfolders that the names have."""
    files = {}
    for below in sorted({"", *(os.path.dirname(_tails(name)[0]) for name in names)}):
        if os.path.isdir(at := folder / below):
            for name in filter(IMAGE_SUFFIX.search, visible_names(at)):
                files[os.path.join(below, name)] = file = os.path.join(at, name)
                if IMAGE_SUFFIX.search(stem := _stem(name)):  # a.jpg for a.jpg.png
                    files.setdefault(os.path.join(below, stem), file)
    if not files:
        raise ReadError(
            option("image_sizes") + f" is {str(folder)!r:.200}, which is no folder of "
            "images. Pass one, or a (width, height)."
        )
    return files


def _fitting_keys(keys: Collection[str], names: list[str]) -> list[list[str]]:
    """Give each key to the image that shares the longest tail of its path.

    A tail that several images have stands only for the one whose whole path it is.
    """
    if all(name in keys for name in names):
        return [[name] for name in names]
    tails = {name: _tails(name) for name in names}
    n_formats = Counter(own[0] for own in tails.values())
    paths = {own[0]: own for own in tails.values()}
    n_paths = Counter(tail for own in paths.values() for tail in own)
    by_tail = defaultdict(list)
    for key in keys:
        by_tail[next((t for t in _tails(key) if t in n_paths), None)].append(key)

    def fitting(name: str) -> list[str]:
        path, *shorter = tails[name]
        own = [path, *(tail for tail in shorter if n_paths[tail] == 1)]
        found = next((by_tail[tail] for tail in own if tail in by_tail), [])
        alike = [key for key in found if key.endswith(os.path.splitext(name)[1])]
        return alike if alike or n_formats[path] > 1 else found  # a.jpg beside a.png

    return [[name] if name in keys else fitting(name) for name in names]


def _checked_size(size: Any, entry: str = "") -> Size:
    sides = list(size) if np.iterable(size) and not isinstance(size, str) else []
    if len(sides) != 2 or (checked := as_size(*sides)) is None:
        raise ReadError(
            option("image_sizes") + f"{entry} must be a (width, height) above 0; got "
            f"{size!r:.80}. Pass one size for all images, or a mapping by file stem."
        )
    return checked


def _header_size(path: str) -> tuple[int, int]:
    """Return the width and height of an image as it is shown, decoding no pixel."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            width, height = image.size
            is_tiff, header = image.format == "TIFF", image.info.get("exif", b"")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ReadError(
            f"{path}: the image's size cannot be read ({error}). Replace the file, or "
            "pass " + option("image_sizes") + "."
        ) from None
    # Pillow turns a TIFF's size itself. For a PNG, `getexif` would decode the image.
    if header and not is_tiff:
        with suppress(OSError, ValueError, SyntaxError, struct.error):  # as OpenCV does
            (exif := Image.Exif()).load(header)
            if exif.get(_ORIENTATION) in _QUARTER_TURNS:
                return height, width
    return width, height
