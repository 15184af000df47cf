"""The sizes of images, which turn fractions into pixels."""

import os
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files._folders import IMAGE_SUFFIX, visible_names
from skcmc.io._box_files._images import image_names, positions_of, stem_of, tails_of
from skcmc.io._coded import Coded
from skcmc.io._text import PathLike, ReadError

Size: TypeAlias = tuple[float, float]
ImageSizes: TypeAlias = Sequence[float] | Mapping[str, Sequence[float]] | PathLike

IN_PIXELS = ("segm", "keypoints")  # the geometries that cannot be fractions
LARGEST_NUMBER = 1e15  # keeps areas, also of scaled fractions, far from overflow

_ORIENTATION, _QUARTER_TURNS = 274, (5, 6, 7, 8)  # in EXIF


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
    return replace(truth, columns=columns).with_origin(has_given_sizes=True)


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
        keys = fitting_keys(files, names)
        sizes = {key: _header_size(files[key]) for fitting in keys for key in fitting}
    elif isinstance(image_sizes, Mapping):
        sizes = {str(k): _checked_size(s, f"[{k!r}]") for k, s in image_sizes.items()}
        keys = fitting_keys(sizes, names)
    else:
        return [_checked_size(image_sizes)] * len(names)
    found = ({sizes[key] for key in fitting} for fitting in keys)
    return [stated.pop() if len(stated) == 1 else None for stated in found]


def _image_files(folder: Path, names: list[str]) -> dict[str, str]:
    """Find the images in a folder, and in the subfolders that the names have."""
    files = {}
    for below in sorted({"", *(os.path.dirname(tails_of(name)[0]) for name in names)}):
        if os.path.isdir(at := folder / below):
            for name in filter(IMAGE_SUFFIX.search, visible_names(at)):
                files[os.path.join(below, name)] = file = os.path.join(at, name)
                if IMAGE_SUFFIX.search(stem := stem_of(name)):  # a.jpg for a.jpg.png
                    files.setdefault(os.path.join(below, stem), file)
    if not files:
        raise ReadError(
            option("image_sizes") + f" is {str(folder)!r:.200}, which is no folder of "
            "images. Pass one, or a (width, height)."
        )
    return files


def fitting_keys(keys: Collection[str], names: list[str]) -> list[list[str]]:
    """Give each key to the image that shares the longest tail of its path.

    A tail that several images have stands only for the one whose whole path it is.
    """
    if all(name in keys for name in names):
        return [[name] for name in names]
    tails = {name: tails_of(name) for name in names}
    n_formats = Counter(own[0] for own in tails.values())
    paths = {own[0]: own for own in tails.values()}
    n_paths = Counter(tail for own in paths.values() for tail in own)
    by_tail = defaultdict(list)
    for key in keys:
        by_tail[next((t for t in tails_of(key) if t in n_paths), None)].append(key)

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
