"""All that matching, errors and suppression know of shapes."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from skcmc._storage import State, _schema
from skcmc._utils._arrays import Array, begins_run, ratio

if TYPE_CHECKING:
    from skcmc.detection._items import ItemReader

_BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "xyxy_inclusive", "xywh_inclusive")
# A number for each detection and each object. The two of a pair have the same.
Groups = tuple[Array, Array]


class Overlaps(NamedTuple):
    """Pairs of a detection and an object, by index, with the IoU of each pair."""

    detections: Array
    objects: Array
    ious: Array

    @classmethod
    def among(
        cls,
        candidates: Iterable[tuple[Array, Array]],
        measure: Callable[[Array, Array], Array],
        min_iou: float,
    ) -> "Overlaps":
        """Measure batches of pairs, and keep those that pass, in the objects' order."""
        none = np.zeros(0, dtype=np.intp)
        parts = [cls(none, none, np.zeros(0))]
        for detections, objects in candidates:
            pairs = cls(detections, objects, measure(detections, objects))
            parts.append(pairs.where(pairs.ious >= min_iou))
        pairs = cls(*map(np.concatenate, zip(*parts, strict=True)))
        if (np.diff(pairs.objects) < 0).any():
            return pairs.take(np.argsort(pairs.objects, kind="stable"))
        return pairs

    def take(self, pairs: Array) -> "Overlaps":
        """Return some pairs."""
        return Overlaps(*(column.take(pairs) for column in self))

    def where(self, is_kept: Array) -> "Overlaps":
        """Return the pairs that are flagged."""
        return self.take(np.flatnonzero(is_kept))

    def best(self) -> "Overlaps":
        """Return each detection's first pair, of pairs that are grouped best first."""
        return self.where(begins_run(self.detections))


class Shapes:
    """Many shapes of one geometry. A subclass is a dataclass of arrays."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    iou_type: ClassVar[str]
    key: ClassVar[str] = "boxes"  # in an image's dict
    box_formats: ClassVar[tuple[str, ...]] = _BOX_FORMATS
    corners: Array  # of the upright box around each shape, as continuous xyxy
    areas: Array  # by which each is small, medium or large, unless the truth states one
    is_blank: Any = np.False_  # objects that need not be found, as nothing is labelled
    remark: str | None = None  # what a printed result must say of how they were read

    @staticmethod
    def convert(name: str, entry: Any) -> Sized:
        """Check the form of one image's entry under `key`, which has a row a shape."""
        raise NotImplementedError

    @classmethod
    def read(cls, reader: "ItemReader", box_format: str, is_truth: bool) -> Self:
        """Join the converted `entries` of all images, and check their values."""
        raise NotImplementedError

    @property
    def bounds(self) -> Array:
        """Return the box around what is matched, which a pose's own box need not be."""
        return self.corners

    @property
    def default_areas(self) -> Array:
        """Return the area that each object has if it states none."""
        return self.areas

    @property
    def outlines(self) -> Array:
        """Return a row of numbers for each shape, by which to tell it from others."""
        return self.corners

    @property
    def contents(self) -> Array:
        """Return rows that tell apart shapes with one outline, if there can be such."""
        return np.zeros((len(self.corners), 0))

    def item(self, rows: slice) -> dict[str, Any]:
        """Return the entries that hold these shapes in an image's dict."""
        raise NotImplementedError

    def overlaps(
        self, objects: Self, groups: Groups, min_iou: float, crowds: Array | None
    ) -> Overlaps:
        """Pair these detections with the objects that they overlap by `min_iou`.

        Pairs come in the objects' order. The overlap with an object that is flagged
        in `crowds` is measured against the detection's area alone.
        """
        raise NotImplementedError

    def with_sigmas(self, sigmas: tuple[float, ...] | None) -> Self:
        """Return the shapes ready to be measured, which only keypoints need."""
        return self

    def grids(self) -> Array | None:
        """Return the height and width on which each shape is drawn, if it has them."""
        return None

    def take(self, rows: Array) -> Self:
        """Return some shapes."""
        columns = ((field.name, getattr(self, field.name)) for field in fields(self))
        taken = {k: v.take(rows, 0) for k, v in columns if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        return _schema.SHAPES[self.iou_type].dump(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        return cls(**_schema.SHAPES[cls.iou_type].load(state))


def over_union(
    shared: Array, areas: tuple[Array, Array], objects: Array, crowds: Array | None
) -> Array:
    """Return the IoU of pairs from their areas; for a crowd, the detection's share."""
    detected, true = areas
    unions = detected + true - shared
    if crowds is not None:
        unions = np.where(crowds.take(objects), detected, unions)
    return ratio(shared, unions, 0.0)
