"""Loading an image, in any form that users have it, as a small picture."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageOps

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc._utils._validation import as_numbers
from skcmc.plot._image_files import files_of_samples

Size: TypeAlias = tuple[float, float]
Getter: TypeAlias = Callable[[int], Any]

_LONGEST_SIDE = 800
_CHANNELS = (1, 3, 4)


class Picture(NamedTuple):
    """RGB pixels, the width and height before shrinking, and the name of any file."""

    pixels: Array
    size: Size
    name: str | None


def is_path(images: object) -> bool:
    """Tell a folder or a file from images in any other form."""
    return isinstance(images, str | os.PathLike)


def as_getter(
    argument: str, images: Any, n_needed: int, is_exact: bool = True
) -> Getter:
    """Return a function from a position to an image, given that or a sequence."""
    if callable(images):
        return images
    is_sequence = hasattr(images, "__getitem__") and hasattr(images, "__len__")
    # A dict's keys are likely to be ids, which could pass for positions.
    if not is_sequence or isinstance(images, Mapping):
        raise ValueError(
            f"{argument} must be a folder, a sequence of images, or a function from a "
            f"position to an image; got {type(images).__name__}."
        )
    if len(images) < n_needed or (is_exact and len(images) > n_needed):
        raise ValueError(
            f"{argument} has {len(images)} images, but {n_needed} were evaluated. Pass "
            "one for each, in the same order."
        )
    return getattr(images, "iloc", images).__getitem__


def sample_getter(argument: str, images: Any, labels: list[Any]) -> Getter:
    """Do as `as_getter` for samples with these identities, and take a folder too."""
    if is_path(images):
        images = files_of_samples(argument, Path(images), labels)
    return as_getter(argument, images, len(labels))


def load(
    argument: str, get: Getter, position: int, size: Size | None = None
) -> Picture:
    """Load a path, a Pillow image or an array. `size` is what the truth states."""
    place = option(argument) + f", at position {position}"
    try:
        item = get(position)
    except (LookupError, OSError) as error:
        raise ValueError(place + f": there is no image ({error!r}).") from error
    if isinstance(item, tuple) and item:  # a data set's image, with its target
        item = item[0]
    if not (is_path(item) or isinstance(item, Image.Image)):
        return _shrunk(_from_array(place, item), None)
    try:
        if isinstance(item, Image.Image):  # which may not have read its file yet
            return _shrunk(item, None)
        with Image.open(item) as stored:
            # Some labelling tools ignore the turn that a camera noted.
            image = ImageOps.exif_transpose(stored)
            is_unturned = size == stored.size != image.size
            return _shrunk(stored if is_unturned else image, os.path.basename(item))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(
            (str(item) if is_path(item) else place)
            + f": the image cannot be read ({reason}). Restore the file, or pass other "
            + option(argument)
            + "."
        ) from None


def _shrunk(image: Image.Image, name: str | None) -> Picture:
    if image.mode.startswith(("I", "F")):  # Pillow would clip more than eight bits
        image = _from_array("", np.asarray(image))
    small = image.convert("RGBA").convert("RGB")
    small.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return Picture(np.asarray(small), image.size, name)


def _from_array(place: str, item: Any) -> Image.Image:
    """Take grey or colour pixels, with the channels last or, as in PyTorch, first."""
    pixels = as_numbers(place, item)
    if (
        pixels.ndim == 3
        and pixels.shape[2] not in _CHANNELS
        and len(pixels) in _CHANNELS
    ):
        pixels = pixels.transpose(1, 2, 0)
    has_channels = pixels.ndim == 3 and pixels.shape[2] in _CHANNELS
    if not pixels.size or not (pixels.ndim == 2 or has_channels):
        raise ValueError(
            place + f": an array of shape {pixels.shape} is no image. Reshape it to "
            "(height, width) or (height, width, 3)."
        )
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(float), posinf=0, neginf=0)
        low, high = pixels.min(), pixels.max()
        if low < 0 or high > 1:
            pixels = (pixels - low) / (high - low or 1)
        pixels = (255 * pixels).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
