"""Many masks: reading each of their forms, and their overlap."""

from array import array
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self
from zlib import crc32

import numpy as np

from skcmc._storage import State, _schema
from skcmc._utils._arrays import Array, begins_run, running_total
from skcmc._utils._validation import as_array, as_numbers, to_host
from skcmc.detection._axis_aligned import AxisAlignedBoxes, intersection
from skcmc.detection._items import ItemReader
from skcmc.detection._masks._polygons import Polygons
from skcmc.detection._masks._rle import (
    PIXEL_BITS,
    Faults,
    Runs,
    batches,
    decode,
    encode,
    lengths_of,
    runs_of_bitmap,
    split,
)
from skcmc.detection._nearby import touching_pairs
from skcmc.detection._shapes import Groups, Overlaps, Shapes, over_union

_CHECKED = Faults(str)  # of strings that were decoded before
_MOST_PIXELS = 2**PIXEL_BITS - 1
_FORMS = (
    "A mask is a 2-D array of 0 and 1, a dict of RLE with 'size' and 'counts', or a "
    "list of polygons, each a list of x, y, x, y, ..."
)


@dataclass(frozen=True)
class Masks(Shapes):
    """Masks as COCO's compressed strings, which take about two bytes a run.

    Each is decoded once as it is read, to check and measure it, and again only if its
    box and area allow a match.

    The constructors take `image_sizes`, the width and height of every mask's image in
    an (n, 2) array that is NaN where they are not known.
    """

    iou_type = "segm"
    key = "masks"

    strings: Array
    sizes: Array  # height and width
    n_pixels: Array
    corners: Array
    areas: Array
    boxes: Array | None = None  # that came with detections, or NaN; only areas count

    @classmethod
    def of(
        cls,
        masks: Sequence[Any],
        image_sizes: Array,
        faults: Faults,
        threshold: float | None = None,
    ) -> Self:
        """Take bitmaps, dicts of RLE and lists of polygons, in any mixture."""
        return cls._measured(
            *_as_strings(masks, image_sizes, faults, threshold), faults
        )

    @classmethod
    def of_polygons(
        cls, coordinates: Array, lengths: Array, image_sizes: Array, faults: Faults
    ) -> Self:
        """Take one polygon a mask, as all their x, y, x, y, ... in one flat array."""
        sizes = _checked_sizes(np.full(image_sizes.shape, np.nan), image_sizes, faults)
        polygons = Polygons(coordinates, lengths, np.ones_like(lengths))
        return cls._measured(polygons.strings(sizes, faults), sizes, faults)

    @classmethod
    def of_strings(
        cls, strings: Sequence[str], sizes: Array, image_sizes: Array, faults: Faults
    ) -> Self:
        """Take the 'counts' and the 'size' of compressed RLE."""
        sizes = _checked_sizes(sizes, image_sizes, faults)
        return cls._measured(strings, sizes, faults)

    @classmethod
    def _measured(cls, listed: Any, sizes: Array, faults: Faults) -> Self:
        strings = np.fromiter(listed, object, len(listed))
        totals = sizes[:, 0] * sizes[:, 1]
        n_pixels, corners = np.empty(len(sizes)), np.empty((len(sizes), 4))
        for chunk in batches(lengths_of(listed)):
            in_chunk = faults.among(range(chunk.start, chunk.stop))
            runs = decode(strings[chunk], totals[chunk], in_chunk)
            n_pixels[chunk], corners[chunk] = runs.measures(sizes[chunk, 0])
        return cls(strings, sizes, n_pixels, corners, n_pixels)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put masks end to end, of which only some may have come with boxes."""
        if any(part.boxes is not None for part in parts):
            parts = [
                replace(p, boxes=np.full(p.corners.shape, np.nan))
                if p.boxes is None
                else p
                for p in parts
            ]
        return super().join(parts)

    def with_boxes(self, boxes: AxisAlignedBoxes) -> Self:
        """Let detections take the areas of their boxes, where those are not NaN."""
        if (is_absent := np.isnan(boxes.areas)).all():
            return self
        areas = np.where(is_absent, self.n_pixels, boxes.areas)
        return replace(self, areas=areas, boxes=boxes.corners)

    @staticmethod
    def convert(name: str, entry: Any) -> Sized:
        """Return a list or an array with one mask a row."""
        if isinstance(entry, list | tuple):
            return entry
        masks = as_array(name, entry)
        is_list = masks.ndim == 1 and masks.dtype == object
        if is_list or masks.ndim == 3 or (masks.ndim == 4 and masks.shape[1] == 1):
            return masks
        if masks.size:
            raise ValueError(
                f"{name} must have shape (n, h, w) or (n, 1, h, w), or be a list of "
                f"masks; got shape {masks.shape}. Pass one mask for each object."
            )
        return []

    @classmethod
    def read(cls, reader: ItemReader, box_format: str, is_truth: bool) -> Self:
        """Read the masks, with the boxes that come with detections."""
        faults, sizes = Faults(reader.place), _image_sizes(reader)[reader.images]
        listed = list(chain.from_iterable(reader.entries))
        masks = cls.of(listed, sizes, faults, reader.mask_threshold)
        firsts = reader.images.searchsorted(reader.images)
        _checked_sizes(masks.sizes, masks.sizes[firsts, ::-1], faults)
        if is_truth:
            return masks
        return masks.with_boxes(
            AxisAlignedBoxes.read_optional(reader, box_format, False)
        )

    @property
    def contents(self) -> Array:
        """Return a checksum of each mask, since several may have one box and area."""
        return np.array([crc32(s.encode()) for s in self.strings], float)[:, None]

    def item(self, rows: slice) -> dict[str, Any]:
        """Return the entries that hold these masks in an image's dict."""
        pairs = zip(self.sizes[rows].tolist(), self.strings[rows], strict=True)
        item = {"masks": [{"size": size, "counts": counts} for size, counts in pairs]}
        if self.boxes is None or np.isnan(self.boxes[rows]).any():
            return item
        return item | {"boxes": self.boxes[rows], "box_area": self.areas[rows]}

    def overlaps(
        self, objects: Self, groups: Groups, min_iou: float, crowds: Array | None
    ) -> Iterator[Overlaps]:
        """Pair these detections with the objects that they overlap by `min_iou`."""

        def iou(rows: Array, object_rows: Array) -> Array:
            areas = self.n_pixels.take(rows), objects.n_pixels.take(object_rows)
            a, b = (
                self.corners.take(rows, axis=0),
                objects.corners.take(object_rows, axis=0),
            )
            upper_bound = np.minimum(intersection(a, b), np.minimum(*areas))
            may_pass = (upper_bound > 0) & (
                over_union(upper_bound, areas, object_rows, crowds) >= min_iou
            )
            shared = np.zeros(len(rows))
            for pairs, n in self._shared(
                objects, rows, object_rows, np.flatnonzero(may_pass)
            ):
                shared[pairs] = n
            return over_union(shared, areas, object_rows, crowds)

        nearby = touching_pairs(self.corners, objects.corners, groups, min_iou)
        return Overlaps.among(nearby, iou, min_iou)

    def _shared(
        self, objects: Self, rows: Array, object_rows: Array, pairs: Array
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the `pairs` in chunks, with the pixels that each shares."""
        is_new = begins_run(object_rows[pairs])
        work = lengths_of(self.strings[rows[pairs]])
        work[is_new] += lengths_of(objects.strings[object_rows[pairs[is_new]]])
        for batch in batches(work):
            chunk = pairs[batch]
            distinct, partners = np.unique(object_rows[chunk], return_inverse=True)
            detected, true = self._runs(rows[chunk]), objects._runs(distinct)
            yield chunk, detected.shared_with(true, partners)

    def _runs(self, rows: Array) -> Runs:
        return decode(self.strings[rows], self.sizes[rows].prod(axis=1), _CHECKED)

    def covers(self, row: int, x: Array, y: Array) -> Array:
        """Flag which of some pixels belong to one mask."""
        starts, stops, _ = self._runs(np.array([row]))
        flips = np.column_stack([starts, stops]).ravel()
        return flips.searchsorted(x * self.sizes[row, 0] + y, "right") % 2 == 1

    def mask_sizes(self) -> Array:
        """Return the height and width of each mask."""
        return self.sizes

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        text = np.frombuffer("".join(self.strings).encode(), dtype=np.uint8)
        bounds = running_total(lengths_of(self.strings))
        return _schema.SHAPES["segm"].dump(self, strings=text, bounds=bounds)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        columns = _schema.SHAPES["segm"].load(state)
        strings = split(state["strings"].tobytes(), columns.pop("bounds"))
        return cls(**columns | {"strings": np.array(strings, dtype=object)})


def _image_sizes(reader: ItemReader) -> Array:
    """Return the width and height of each image that has masks and states them."""
    sizes = np.full((len(reader.items), 2), np.nan)
    for image, item in enumerate(reader.items):
        if reader.sizes[image] and item.get("image_size") is not None:
            name = f"{reader.name}[{image}]['image_size']"
            size = as_numbers(name, item["image_size"])
            if size.shape != (2,):
                raise ValueError(
                    f"{name} must be the width and the height; got {size.tolist()}."
                )
            sizes[image] = size
    return sizes


def _as_strings(
    masks: Sequence[Any], image_sizes: Array, faults: Faults, threshold: float | None
) -> tuple[Array, Array]:
    """Return each mask's string, which may yet be damaged, and its height and width."""
    strings = np.empty(len(masks), dtype=object)
    stated: list[Any] = [(np.nan, np.nan)] * len(masks)
    plain: dict[int, Array] = {}
    bitmaps: dict[int, Runs] = {}
    n_parts: dict[int, int] = {}
    coordinates, n_numbers = array("d"), []
    for row, mask in enumerate(masks):
        try:
            if isinstance(mask, (list, tuple)) and not _is_listed_bitmap(mask):
                n_parts[row] = len(mask)
                n_numbers += [_add_polygon(part, coordinates) for part in mask]
            elif type(mask) is dict or isinstance(mask, Mapping):
                stated[row], counts = _size_and_counts(mask)
                (strings if isinstance(counts, str) else plain)[row] = counts
            else:
                stated[row], bitmaps[row] = _size_and_runs(mask, threshold)
        except ValueError as error:
            raise faults.error(row, str(error)) from None
    sizes = _checked_sizes(np.array(stated, float).reshape(-1, 2), image_sizes, faults)

    rows, listed = np.array(list(plain), dtype=np.intp), list(plain.values())
    for chunk in batches(lengths := lengths_of(listed)):
        strings[rows[chunk]] = encode(np.concatenate(listed[chunk]), lengths[chunk])
    rows, found = np.array(list(bitmaps), dtype=np.intp), list(bitmaps.values())
    for chunk in batches(lengths_of([runs.starts for runs in found])):
        runs = Runs(*map(np.concatenate, zip(*found[chunk], strict=True)))
        strings[rows[chunk]] = runs.strings(sizes[rows[chunk]].prod(axis=1))
    if n_parts:
        rows, parts = np.array(list(n_parts.items())).T
        polygons = Polygons(np.asarray(coordinates), np.array(n_numbers), parts)
        strings[rows] = polygons.strings(sizes[rows], faults.among(rows))
    return strings, sizes


def _checked_sizes(stated: Array, image_sizes: Array, faults: Faults) -> Array:
    """Return the heights and widths that masks state, or where NaN their images'."""
    known = image_sizes[:, ::-1]
    sizes = np.where(np.isnan(stated), known, stated)
    heights, widths = sizes.T
    faults.refuse(
        np.isnan(heights + widths),
        "polygons need the width and height of their image, as 'image_size' in a dict "
        "or 'width' and 'height' in a file. If this is a soft mask, threshold it.",
    )

    def found(row: int, sides: Array = sizes) -> str:
        return f"{sides[row, 1]:g} wide and {sides[row, 0]:g} high"

    is_whole = (sizes >= 1) & (sizes == np.floor(sizes)) & (sizes <= _MOST_PIXELS)
    faults.refuse(
        ~(is_whole[:, 0] & is_whole[:, 1]) | (heights > _MOST_PIXELS / widths.clip(1)),
        lambda row: (
            f"the mask is {found(row)}. Its sides must be whole numbers from 1, with "
            f"at most {_MOST_PIXELS:,} pixels in all. Correct the size, or cut the "
            "image into tiles."
        ),
    )
    differs = np.abs(sizes - known) > 0
    faults.refuse(
        differs[:, 0] | differs[:, 1],
        lambda row: (
            f"the mask is {found(row)}, but its image is {found(row, known)}. Resize "
            "masks to their image. An RLE's 'size' is height first, and 'image_size' "
            "width first."
        ),
    )
    return sizes.astype(np.int64)


def _size_and_counts(rle: Mapping[str, Any]) -> tuple[tuple[float, float], Any]:
    try:
        (height, width), counts = to_host(rle["size"]), rle["counts"]
        size = float(height), float(width)
        int(sum(size))  # NaN would mean that no size is stated
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError(
            "an RLE needs 'counts', and a 'size' of height and width; got "
            f"{rle!r:.100}."
        ) from None
    if isinstance(counts, str):
        return size, counts
    if isinstance(counts, bytes | bytearray):
        return size, counts.decode("latin-1")
    counts = as_numbers("the RLE's 'counts'", counts)
    is_count = (counts >= 0) & (counts <= _MOST_PIXELS) & (counts == counts.round())
    if counts.ndim != 1 or not is_count.all():
        raise ValueError(
            "the RLE's 'counts' must be a string, or a flat list of whole numbers from "
            f"0 to {_MOST_PIXELS:,}; got {rle['counts']!r:.100}."
        )
    return size, counts.astype(np.int32)


def _is_listed_bitmap(mask: Sequence[Any]) -> bool:
    """Tell rows of 0 and 1 from polygons, which never lie within a single pixel."""
    try:
        return mask[0][0] in (0, 1) and all(v in (0, 1) for row in mask for v in row)
    except (LookupError, TypeError, ValueError):
        return False


def _add_polygon(polygon: Any, coordinates: "array[float]") -> int:
    """Append its numbers, and count them."""
    try:
        coordinates.fromlist(polygon)  # several times faster than NumPy
    except (TypeError, OverflowError):
        points = as_numbers("a polygon", polygon)
        if points.ndim != 1 and points.shape[1:] != (2,):
            raise ValueError(f"a polygon has shape {points.shape}. {_FORMS}") from None
        coordinates.frombytes(points.astype(float).tobytes())
        return points.size
    return len(polygon)


def _size_and_runs(mask: Any, threshold: float | None) -> tuple[tuple[int, ...], Runs]:
    bitmap = as_numbers("a mask", mask)
    if bitmap.ndim == 3 and len(bitmap) == 1:
        bitmap = bitmap[0]
    if bitmap.ndim != 2:
        raise ValueError(f"the mask has shape {bitmap.shape}. {_FORMS}")
    if bitmap.size > _MOST_PIXELS:  # refused later, by `_checked_sizes`
        return bitmap.shape, runs_of_bitmap(bitmap[:0])
    is_set = bitmap
    if bitmap.dtype != bool and threshold is not None:
        if np.isnan(bitmap.min(initial=0)):
            raise ValueError("the mask holds NaN. Remove that detection.")
        is_set = bitmap > threshold
    elif bitmap.dtype != bool:
        is_set = bitmap == 1
        if (is_soft := is_set != (bitmap != 0)).any():
            raise ValueError(
                f"the mask holds {bitmap.flat[is_soft.argmax()]:g}, not only 0 and 1. "
                "Threshold it, as with masks > 0.5, or for detections pass "
                "mask_threshold=0.5. If these are the points of a polygon, put them "
                "in a list of the object's polygons."
            )
    return bitmap.shape, runs_of_bitmap(is_set)
