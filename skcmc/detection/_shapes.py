"""The interface of a geometry, as matching, error analysis and NMS use it."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from skcmc._storage import State, _schema
from skcmc._utils._arrays import Array, ratio

if TYPE_CHECKING:
    from skcmc.detection._items import ItemReader

_BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "xyxy_inclusive", "xywh_inclusive")
# A group id for each detection and each object. Only those of one group are paired.
Groups = tuple[Array, Array]


class Overlaps(NamedTuple):
    """Pairs of a detection and an object, by index, with the IoU of each pair."""

    detections: Array
    objects: Array
    ious: Array

    @classmethod
    def empty(cls) -> "Overlaps":
        """Return no pairs."""
        return cls(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))

    @classmethod
    def among(
        cls,
        candidates: Iterable[tuple[Array, Array]],
        measure: Callable[[Array, Array], Array],
        min_iou: float,
    ) -> Iterator["Overlaps"]:
        """Yield the pairs with at least `min_iou` from each chunk of candidates."""
        for detections, objects in candidates:
            pairs = cls(detections, objects, measure(detections, objects))
            yield pairs.where(pairs.ious >= min_iou)

    @classmethod
    def join(cls, chunks: Iterable["Overlaps"]) -> "Overlaps":
        """Return the pairs of all chunks, sorted by object."""
        pairs = cls(*map(np.concatenate, zip(cls.empty(), *chunks, strict=True)))
        if (np.diff(pairs.objects) < 0).any():
            return pairs.take(np.argsort(pairs.objects, kind="stable"))
        return pairs

    def take(self, pairs: Array) -> "Overlaps":
        """Return some pairs."""
        return Overlaps(*(column.take(pairs) for column in self))

    def where(self, is_kept: Array) -> "Overlaps":
        """Return the pairs that are flagged."""
        return self.take(np.flatnonzero(is_kept))


class Shapes:
    """Many shapes of one geometry. A subclass is a dataclass of arrays."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    iou_type: ClassVar[str]
    key: ClassVar[str] = "boxes"  # in an image's dict
    box_formats: ClassVar[tuple[str, ...]] = _BOX_FORMATS
    corners: Array  # of each shape's bounding box, as continuous xyxy
    areas: Array  # for the area ranges, unless the truth states its own
    is_blank: Any = np.False_  # ignored objects, such as poses without keypoints
    remark: str | None = None  # a note for the printed result

    @staticmethod
    def convert(name: str, entry: Any) -> Sized:
        """Check the form of one image's entry under `key`, with one row per shape."""
        raise NotImplementedError

    @classmethod
    def read(cls, reader: "ItemReader", box_format: str, is_truth: bool) -> Self:
        """Join the converted `entries` of all images, and check their values."""
        raise NotImplementedError

    @property
    def bounds(self) -> Array:
        """Return the box around what is matched: for a pose, around its points."""
        return self.corners

    @property
    def default_areas(self) -> Array:
        """Return the area that each object has if it states none."""
        return self.areas

    @property
    def outlines(self) -> Array:
        """Return each shape's corner coordinates, to sort or compare shapes by."""
        return self.corners

    @property
    def contents(self) -> Array:
        """Return more columns that distinguish shapes with the same `outlines`."""
        return np.zeros((len(self.corners), 0))

    def item(self, rows: slice) -> dict[str, Any]:
        """Return the entries that hold these shapes in an image's dict."""
        raise NotImplementedError

    def overlaps(
        self, objects: Self, groups: Groups, min_iou: float, crowds: Array | None
    ) -> Iterator[Overlaps]:
        """Pair these detections with the objects that they overlap by `min_iou`.

        Pairs come in chunks, since there may be too many to hold. The overlap with an
        object flagged in `crowds` is measured against the detection's area alone.
        """
        raise NotImplementedError

    def with_sigmas(self, sigmas: tuple[float, ...] | None) -> Self:
        """Attach the OKS sigmas. Only keypoints use them."""
        return self

    def mask_sizes(self) -> Array | None:
        """Return the height and width of each mask; None for other geometries."""
        return None

    def take(self, rows: Array) -> Self:
        """Return some shapes."""
        columns = ((field.name, getattr(self, field.name)) for field in fields(self))
        taken = {k: v.take(rows, 0) for k, v in columns if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put shapes end to end. A field that is no array keeps its first value."""
        joined = {}
        for field in fields(cls):
            values = [getattr(part, field.name) for part in parts]
            if isinstance(values[0], np.ndarray):
                joined[field.name] = np.concatenate(values)
            else:
                joined[field.name] = next(filter(None, values), values[0])
        return cls(**joined)

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        return _schema.SHAPES[self.iou_type].dump(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        return cls(**_schema.SHAPES[cls.iou_type].load(state))


def best_of_two_kinds(
    chunks: Iterable[Overlaps], is_second: Callable[[Overlaps], Array], n: int
) -> tuple[Overlaps, Overlaps]:
    """Return the best pair of each of `n` detections, for either of two kinds of pairs.

    Of equal IoUs, the first object's is the best. Only one chunk is held at a time.
    """
    none = np.iinfo(np.intp).max
    ious, objects = np.full(2 * n, -np.inf), np.full(2 * n, none)
    for pairs in chunks:
        slots = pairs.detections + n * is_second(pairs)
        before = ious.take(slots)
        np.maximum.at(ious, slots, pairs.ious)
        top = np.flatnonzero(pairs.ious == ious.take(slots))
        objects[slots[top[pairs.ious[top] > before[top]]]] = none
        np.minimum.at(objects, slots[top], pairs.objects[top])
    first, second = (
        Overlaps(np.arange(n), objects[kind], ious[kind]).where(objects[kind] != none)
        for kind in (slice(n), slice(n, None))
    )
    return first, second


def over_union(
    shared: Array, areas: tuple[Array, Array], objects: Array, crowds: Array | None
) -> Array:
    """Return the IoU of pairs. For a crowd, divide by the detection's area instead."""
    detected, true = areas
    unions = detected + true - shared
    if crowds is not None:
        unions = np.where(crowds.take(objects), detected, unions)
    return ratio(shared, unions, 0.0)
