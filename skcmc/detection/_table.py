"""The plain table of many images' boxes, and `Boxes`, its public view."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np

from skcmc._storage import State, Stored, _schema, public
from skcmc._utils._arrays import (
    Array,
    concatenated_ranges,
    read_only,
    run_starts,
    running_total,
)
from skcmc._utils._labels import distinct
from skcmc._utils._messages import option
from skcmc._utils._printing import describe_counts
from skcmc._utils._validation import to_host
from skcmc.detection._geometries import geometry_of
from skcmc.detection._shapes import Overlaps, Shapes
from skcmc.detection._sorting import descending_within

# How many overlapping pairs may be listed. Matching takes about 100 bytes for each.
_FREE_PAIRS, _PAIRS_PER_BOX = 2**24, 100
_GIVEN_COLUMNS = (
    "scores",
    "tie_order",
    "areas",
    "is_crowd",
    "is_difficult",
    "is_ignored",
)


# Each method that a dataclass defines slows the import, so unused ones are left out.
@dataclass(frozen=True, eq=False, repr=False)
class BoxColumns:
    """One row for each box, in image order."""

    images: Array
    classes: Array  # indices into a list of labels
    shapes: Shapes
    scores: Any = None  # detections only
    tie_order: Any = None  # how equal scores rank, unless by row
    areas: Any = None  # truth only: the stated size, which need not be the shape's
    is_crowd: Any = None
    is_difficult: Any = None
    input_rows: Any = None  # in an evaluation, the box's row among all that were given
    # For LVIS only:
    is_ignored: Any = None  # of objects
    ranks_in_image: Any = None  # of detections, over all classes
    is_ignored_if_unmatched: Any = None  # of detections

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: Array) -> Self:
        """Return some rows."""
        columns = vars(self).items()
        return type(self)(**{k: v.take(rows) for k, v in columns if v is not None})

    def where(self, is_kept: Array) -> Self:
        """Return the rows that are flagged, without a copy if all are."""
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def of_images(self, images: Array) -> Self:
        """Return the rows of some images."""
        starts, stops = (self.images.searchsorted(images, s) for s in ("left", "right"))
        return self.take(concatenated_ranges(starts, stops - starts))

    def groups(self, n_classes: int | None) -> Array:
        """Return an id for each box's image, or with `n_classes` image and class."""
        if n_classes is None:
            return self.images
        return self.images * n_classes + self.classes

    def ranked(self, classes: Array) -> Array:
        """Return the rows of detections by class, and then by descending score."""
        if self.tie_order is None:
            return descending_within(classes, self.scores)
        rows = np.argsort(self.tie_order, kind="stable")
        return rows[descending_within(classes[rows], self.scores[rows])]

    def overlaps_in_chunks(
        self,
        objects: Self,
        min_iou: float,
        n_classes: int | None = None,
        crowds: Array | None = None,
    ) -> Iterator[Overlaps]:
        """Pair detections with their image's objects; with `n_classes`, by class."""
        groups = self.groups(n_classes), objects.groups(n_classes)
        return self.shapes.overlaps(objects.shapes, groups, min_iou, crowds)

    def overlaps(
        self,
        objects: Self,
        min_iou: float,
        n_classes: int | None = None,
        crowds: Array | None = None,
    ) -> Overlaps:
        """Return all of `overlaps_in_chunks`, unless they are too many to hold."""
        chunks, n_boxes, n_pairs = [], len(self) + len(objects), 0
        limit = _FREE_PAIRS + _PAIRS_PER_BOX * n_boxes
        for pairs in self.overlaps_in_chunks(objects, min_iou, n_classes, crowds):
            chunks.append(pairs)
            if (n_pairs := n_pairs + len(pairs.ious)) > limit:
                raise ValueError(
                    f"Over {limit:,} pairs of a detection and an object overlap by "
                    f"{min_iou:.3g} or more, the limit for {n_boxes:,} boxes. Suppress "
                    "duplicates, or lower " + option("max_detections") + "."
                )
        return Overlaps.join(chunks)

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        state = _schema.BOX_COLUMNS.dump(self, shapes=self.shapes.state())
        return state | {"geometry": self.shapes.iou_type}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        shapes = geometry_of(state["geometry"]).from_state(state["shapes"])
        return cls(**_schema.BOX_COLUMNS.load(state, shapes=shapes))


@dataclass(frozen=True, repr=False)
class Images:
    """What is known of each image; None where it is not."""

    ids: list[Any]
    file_names: list[str | None] | None = None
    sizes: list[tuple[float, float] | None] | None = None
    are_normalized: bool = False  # boxes are fractions, and have no size in pixels
    neg_labels: list[list[Any]] | None = None  # LVIS: the classes that it lacks
    not_exhaustive_labels: list[list[Any]] | None = None  # those not all labelled
    is_listed: list[bool] | None = None  # whether a file of detections names it
    lacks_empty_images: bool = False  # detections named images that a table did not
    groups: list[int] | None = None  # a number for its clip or patient

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, chosen: Array) -> Self:
        """Return some images."""
        lists = {k: v for k, v in vars(self).items() if isinstance(v, list)}
        taken: State = {k: [v[i] for i in chosen] for k, v in lists.items()}
        return replace(self, **taken)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put lists of images end to end."""
        unstated: State = {
            "file_names": None,
            "sizes": None,
            "neg_labels": [],
            "not_exhaustive_labels": [],
            "is_listed": True,
        }
        lists: State = {
            name: [v for p in parts for v in getattr(p, name) or [filler] * len(p)]
            for name, filler in unstated.items()
            if any(getattr(part, name) is not None for part in parts)
        }
        return cls(
            [image_id for part in parts for image_id in part.ids],
            are_normalized=any(part.are_normalized for part in parts),
            lacks_empty_images=any(part.lacks_empty_images for part in parts),
            **lists,
        )

    def named_like(self, other: Self) -> Self:
        """Fill in the ids that only the other side states."""
        if None not in self.ids:
            return self
        pairs = zip(self.ids, other.ids, strict=True)
        return replace(self, ids=[b if a is None else a for a, b in pairs])

    def name(self, image: int) -> str:
        """Name an image in a message."""
        if self.ids[image] is None:
            return f"image {image}"
        return f"image {image} (id {self.ids[image]!r:.60})"

    def difference(self, other: Self) -> str | None:
        """Say how two lists of images differ, if they do. An unstated id fits any."""
        if len(self) != len(other):
            return f"there are {len(self)} images against {len(other)}"
        if self.ids != other.ids:
            for image, ids in enumerate(zip(self.ids, other.ids, strict=True)):
                if None not in ids and ids[0] != ids[1]:
                    return f"image {image} has image_id {ids[0]!r} against {ids[1]!r}"
        return None


@dataclass(frozen=True, repr=False)
class Origin:
    """How the boxes were read, for the input checks. It changes no statistic."""

    format: str | None = None  # of the files, or None for dicts
    layout: str | None = None  # their box format before conversion
    other_shapes: tuple[str, ...] = ()  # present but not read, such as "masks"
    has_given_sizes: bool = False  # image sizes turned fractions into pixels
    n_unknown: int = 0  # results that were left out for their category_id
    # The checks that a stated option turns off: "layout", "classes" or "all".
    skipped_checks: tuple[str, ...] = ()

    @property
    def takes_box_format(self) -> bool:
        """Whether that option can change how the four numbers are read."""
        return self.layout is not None and self.format in (None, "text", "table")


@dataclass(frozen=True, eq=False, repr=False)
class BoxTable:
    """Ground truth or detections, as they are read."""

    columns: BoxColumns
    labels: Array  # of the columns' `classes`
    images: Images
    # The label of each class number that the truth declares, and whether those are a
    # COCO file's ids or positions in a list of names.
    categories: dict[Any, Any] = field(default_factory=dict)
    numbering: Literal["coco", "names"] | None = None
    origin: Origin = Origin()
    label_frequencies: dict[Any, str] | None = None  # "r", "c" or "f", as LVIS has them
    protocol: str | None = None  # the truth's own, or None for plain dicts
    is_capped: bool = True  # YOLO's is COCO's protocol without the cap on detections

    def used_labels(self) -> Array:
        """Return the labels that have at least one box."""
        return self.labels[np.flatnonzero(np.bincount(self.columns.classes))]

    def skipping_checks(self, *checks: str) -> Self:
        """Return the table with more checks turned off."""
        return self.with_origin(skipped_checks=(*self.origin.skipped_checks, *checks))

    @classmethod
    def join(cls, tables: Sequence[Self], no_shapes: Shapes) -> Self:
        """Put the images of tables end to end. `no_shapes` serves if all are empty."""
        offsets = running_total(np.array([len(table.images) for table in tables]))
        filled = [
            (t, n) for t, n in zip(tables, offsets, strict=False) if len(t.columns)
        ]
        others = dict.fromkeys(s for table in tables for s in table.origin.other_shapes)
        whole = replace(
            filled[0][0] if filled else tables[0],
            images=Images.join([table.images for table in tables]),
        ).with_origin(other_shapes=tuple(others))
        if not filled:
            return replace(whole, columns=replace(whole.columns, shapes=no_shapes))
        parts = [table.columns for table, _ in filled]
        labels, codes = distinct(np.concatenate([table.labels for table, _ in filled]))
        starts = run_starts(np.array([len(table.labels) for table, _ in filled]))
        columns = BoxColumns(
            np.concatenate([table.columns.images + offset for table, offset in filled]),
            np.concatenate(
                [codes[n:].take(p.classes) for p, n in zip(parts, starts, strict=True)]
            ),
            parts[0].shapes.join([part.shapes for part in parts]),
            **{name: _joined_column(parts, name) for name in _GIVEN_COLUMNS},
        )
        return replace(whole, columns=columns, labels=labels)

    def of_images(self, chosen: Array) -> Self:
        """Return the table of some images, which may repeat."""
        find = self.columns.images.searchsorted
        sizes = find(chosen, "right") - find(chosen)
        images = np.repeat(np.arange(len(chosen)), sizes)
        columns = replace(self.columns.of_images(chosen), images=images)
        return replace(self, columns=columns, images=self.images.take(chosen))

    def with_origin(self, **facts: Any) -> Self:
        """Return the table with some fields of its `origin` replaced."""
        return replace(self, origin=replace(self.origin, **facts))


def _joined_column(parts: list[BoxColumns], name: str) -> Array | None:
    """Concatenate an optional column, with zeros for the parts that lack it."""
    columns = [getattr(part, name) for part in parts]
    if (given := next((c for c in columns if c is not None), None)) is None:
        return None
    pairs = zip(columns, parts, strict=True)
    return np.concatenate(
        [np.zeros(len(p), given.dtype) if c is None else c for c, p in pairs]
    )


class Listing(NamedTuple):
    """Every box of one side as it was given, also those that were never matched."""

    images: Array
    classes: Array
    labels: Array
    scores: Any

    @classmethod
    def of(cls, table: BoxTable) -> Self:
        """Keep what a result's rows need of a table."""
        columns = table.columns
        return cls(columns.images, columns.classes, table.labels, columns.scores)


class Source(NamedTuple):
    """Maps a result's images and boxes back to their positions in the input."""

    positions: Array  # of the images in y_true, of which a group holds only a part
    objects: Listing | None
    detections: Listing | None
    n_given: int | None = None  # the length of y_true, if repeated images were left out


@public
class Boxes(Stored, Sequence[dict[str, Any]]):
    """The boxes of many images, as the readers of :mod:`skcmc.io` return them.

    A read-only sequence with one dict per image, stored in columns. Each dict has
    ``"boxes"`` (continuous xyxy), ``"labels"`` and ``"image_id"``; ``"scores"``
    for detections; ``"area"``, ``"iscrowd"`` and ``"difficult"`` for ground
    truth; and ``"file_name"`` and ``"image_size"`` where they are known.
    ``"protocol"``, ``"is_capped"``, ``"iou_type"``, ``"box_area"`` and ``"normalized"``
    carry the rules, the exact width times height and the unit, so that a list of some
    of the dicts, such as a fold, gives the same numbers.

    Under another ``iou_type``, a dict has that geometry's entry: ``"masks"``,
    ``"keypoints"``, or eight numbers for each of its ``"boxes"``. COCO's truth has
    ``"categories"``, the pairs of an id and its label. LVIS truth also has
    ``"neg_labels"``, ``"not_exhaustive_labels"`` and any ``"ignore"`` flags. DOTA's
    detections have a ``"tie_order"``, so that equal scores rank as their lines stood in
    the file.

    Examples
    --------
    >>> from skcmc.io import read_coco
    >>> truth, _ = read_coco({
    ...     "images": [{"id": 7}],
    ...     "categories": [{"id": 1, "name": "cat"}],
    ...     "annotations": [{"image_id": 7, "category_id": 1, "bbox": [1, 2, 3, 4]}],
    ... })
    >>> truth
    <Boxes: 1 image, 1 box, 1 class>
    >>> truth[0]["boxes"]
    array([[1., 2., 4., 6.]])
    """

    def __init__(self, table: BoxTable) -> None:
        self._table = table
        sizes = np.bincount(table.columns.images, minlength=len(table.images))
        self._bounds = running_total(sizes)
        is_coco = table.numbering == "coco"
        self._categories = tuple(table.categories.items()) if is_coco else ()

    def __len__(self) -> int:
        return len(self._table.images)

    def __repr__(self) -> str:
        columns = self._table.columns
        n_classes = np.count_nonzero(np.bincount(columns.classes))
        counts = {"image": len(self), "box": len(columns), "class": n_classes}
        return f"<Boxes: {describe_counts(counts)}>"

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...

    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Boxes: ...

    def __getitem__(self, index: Any) -> dict[str, Any] | Boxes:
        if isinstance(index, slice) or np.ndim(index := to_host(index)):
            return Boxes(self._table.of_images(np.arange(len(self))[index]))
        image = range(len(self))[index]
        rows = slice(self._bounds[image], self._bounds[image + 1])
        columns, images = self._table.columns, self._table.images
        optional = {
            "scores": columns.scores,
            "tie_order": columns.tie_order,
            "area": columns.areas,
            "iscrowd": columns.is_crowd,
            "difficult": columns.is_difficult,
            "ignore": columns.is_ignored,
        }
        arrays = columns.shapes.item(rows)
        arrays |= {k: v[rows] for k, v in optional.items() if v is not None}
        arrays["labels"] = self._table.labels[columns.classes[rows]]
        item: dict[str, Any] = {
            k: read_only(v) if isinstance(v, np.ndarray) else v
            for k, v in arrays.items()
        }
        item["image_id"] = images.ids[image]
        item["normalized"] = images.are_normalized
        item["protocol"] = self._table.protocol
        item["is_capped"] = self._table.is_capped
        item["iou_type"] = columns.shapes.iou_type
        if self._categories:
            item["categories"] = self._categories
        for key, values in (
            ("file_name", images.file_names),
            ("image_size", images.sizes),
            ("neg_labels", images.neg_labels),
            ("not_exhaustive_labels", images.not_exhaustive_labels),
        ):
            if values is not None and values[image] is not None:
                item[key] = copy(values[image])
        return item

    def _state(self) -> State:
        table = self._table
        return _schema.BOX_TABLE.dump(
            table,
            columns=table.columns.state(),
            images=_schema.IMAGES.dump(table.images),
            origin=_schema.ORIGIN.dump(table.origin),
        )

    def _restore(self, state: State) -> None:
        fields = _schema.BOX_TABLE.load(
            state,
            columns=BoxColumns.from_state(state["columns"]),
            images=Images(**_schema.IMAGES.load(state["images"])),
            origin=Origin(**_schema.ORIGIN.load(state["origin"])),
        )
        Boxes.__init__(self, BoxTable(**fields))


def table_of(boxes: Boxes) -> BoxTable:
    """Return the table behind the view."""
    return boxes._table
