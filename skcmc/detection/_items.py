"""Join per-image dicts into columns, with errors that name the image and the box."""

from collections.abc import Callable, Iterable, Mapping, Sized
from itertools import chain
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import (
    as_labels,
    check_comparable,
    distinct,
    is_text,
    numbering,
)
from skcmc._utils._validation import as_numbers

Item = Mapping[str, Any]


class ItemReader:
    """Reads columns with one row per box from a list of per-image dicts.

    `key` holds the shapes, such as "boxes". `entries` has each image's shapes after
    `convert`, `sizes` their number, and `images` the image of each row.
    """

    def __init__(
        self,
        name: str,
        items: list[Item],
        key: str,
        convert: Callable[..., Sized],
        mask_threshold: float | None = None,
    ) -> None:
        self.mask_threshold = mask_threshold
        self.name, self.items, self.key = name, items, key
        self.entries: list[Any] = [
            convert(f"{name}[{image}][{key!r}] (image {image})", item[key])
            for image, item in enumerate(items)
        ]
        self.sizes = list(map(len, self.entries))
        self.images = np.repeat(np.arange(len(items)), self.sizes)

    def place(self, row: int) -> str:
        """Say where a box is, to open a message."""
        image = self.images[row]
        noun = "box" if self.key == "boxes" else "object"
        index = row - self.images.searchsorted(image)
        return f"In {self.name}, image {image}, {noun} {index}"

    def refuse(self, is_wrong: Any, values: Array, what: str, fix: str) -> None:
        """Raise for the first box that is flagged, if any."""
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise ValueError(
                f"{self.place(row)} has {what} {values[row].tolist()}. {fix}"
            )

    def labels(self) -> tuple[Array, Array]:
        """Return the distinct labels, and each box's index among them."""
        listed = [item["labels"] for item in self.items]
        lengths = [len(v) if isinstance(v, list | tuple) else None for v in listed]
        if lengths == self.sizes:
            kinds = set(map(type, chain.from_iterable(listed)))
            if kinds and kinds <= {str, np.str_}:
                return _distinct_text(listed)
        parts = self._by_image("labels", as_labels, "iuU")
        if not parts:
            return distinct(np.zeros(0, dtype=int))
        first = next(iter(parts))
        for image in {part.dtype.kind: i for i, part in parts.items()}.values():
            names = [f"{self.name}[{i}]['labels']" for i in (first, image)]
            check_comparable(names[0], parts[first], names[1], parts[image])
        if is_text(parts[first]):
            return _distinct_text(part.tolist() for part in parts.values())
        return distinct(np.concatenate(list(parts.values())))

    def scores(self) -> Array:
        """Return floats, in their own precision."""
        parts = self._by_image("scores")
        scores = np.concatenate(list(parts.values())) if parts else np.zeros(0)
        if scores.dtype.kind != "f":
            scores = scores.astype(np.float64)
        self.refuse(np.isnan(scores), scores, "score", "Remove boxes scored NaN.")
        return scores

    def areas(self, defaults: Array) -> Array:
        """Return each object's stated area, or else its default."""
        parts = self._by_image("area")
        stated = self.overlay(parts, np.zeros(len(defaults)))
        self.refuse(~(stated >= 0), stated, "area", "An area must be 0 or more.")
        if self._cover_all(parts):
            return stated
        return self.overlay(parts, defaults.astype(np.float64))

    def label_lists(self, key: str) -> list[list[Any]] | None:
        """Return the classes that each image lists, if any image has the key."""
        if not any(key in item for item in self.items):
            return None
        given = (item.get(key, []) for item in self.items)
        lists = enumerate(list(v) if type(v) is set else v for v in given)
        return [as_labels(f"{self.name}[{i}][{key!r}]", v).tolist() for i, v in lists]

    def numbers(self, key: str, defaults: Array) -> Array:
        """Return each box's stated number, or else its default."""
        return self.overlay(self._by_image(key), defaults)

    def flags(self, key: str) -> Array:
        """Return a flag that is off where it is not stated."""
        parts = self._by_image(key)
        if all(part.dtype == bool for part in parts.values()):
            return self.overlay(parts, np.zeros(len(self.images), dtype=bool))
        flags = self.overlay(parts, np.zeros(len(self.images)))
        self.refuse((flags != 0) & (flags != 1), flags, key, "It must be 0 or 1.")
        return flags == 1

    def exact_areas(self, box_areas: Array) -> Array:
        """Use the "box_area" that a reader stored, unless the boxes have changed."""
        stored = {
            image: as_numbers(f"{self.name}[{image}]['box_area']", item["box_area"])
            for image, item in enumerate(self.items)
            if "box_area" in item
            and as_numbers("box_area", item["box_area"]).shape == (self.sizes[image],)
        }
        if not stored:
            return box_areas
        exact = self.overlay(stored, box_areas)
        is_unchanged = np.abs(exact - box_areas) <= 1e-9 * np.abs(box_areas)
        return np.where(is_unchanged, exact, box_areas)

    def overlay(self, parts: dict[int, Array], default: Array) -> Array:
        """Return a copy of `default` with the rows of the given images replaced."""
        if self._cover_all(parts):
            return np.concatenate(list(parts.values()), dtype=default.dtype)
        column = default.copy()
        if parts:
            has_part = np.zeros(len(self.items), dtype=bool)
            has_part[list(parts)] = True
            column[has_part[self.images]] = np.concatenate(list(parts.values()))
        return column

    def _cover_all(self, parts: dict[int, Array]) -> bool:
        return 0 < len(self.images) == sum(map(len, parts.values()))

    def _by_image(
        self,
        key: str,
        convert: Callable[[str, Any], Array] = as_numbers,
        ready_kinds: str = "biuf",
    ) -> dict[int, Array]:
        """Return the values of each image that has the key and has boxes."""
        parts = {}
        for image, (item, size) in enumerate(zip(self.items, self.sizes, strict=True)):
            if key not in item:
                continue
            values = item[key]
            is_ready = type(values) is np.ndarray and values.dtype.kind in ready_kinds
            if not (is_ready and values.ndim == 1):
                values = convert(f"{self.name}[{image}][{key!r}]", values)
            if values.shape != (size,) and (size or values.size):
                raise ValueError(
                    f"In {self.name}, image {image} has {size} {self.key} but {key!r} "
                    f"of shape {values.shape}. Pass one value for each box."
                )
            if size:
                parts[image] = values
        return parts


def _distinct_text(by_image: Iterable[Iterable[str]]) -> tuple[Array, Array]:
    """Do as `distinct`, but without one array, which pads all labels to the longest."""
    numbers = numbering()
    codes = np.fromiter(
        map(numbers.__getitem__, chain.from_iterable(by_image)), np.intp
    )
    labels, places = distinct(np.array(list(numbers)))
    return labels, places[codes]
