"""The classes of an evaluation: renaming, merging and choosing them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._labels import (
    as_labels,
    check_comparable,
    distinct,
    encode,
    is_text,
    union,
)
from skcmc._utils._messages import option
from skcmc.detection._table import BoxColumns, BoxTable

Renaming: TypeAlias = Mapping[Any, Any] | None
ClassMap: TypeAlias = Renaming | tuple[Renaming, Renaming]
ONE_CLASS = np.array(["object"])


def check_class_map(class_map: Any) -> tuple[Renaming, Renaming]:
    """Return the mapping of the truth's classes, and that of the detections'."""
    is_pair = isinstance(class_map, tuple | list) and len(class_map) == 2
    first, second = class_map if is_pair else (None, class_map)
    if not all(isinstance(side, Mapping | None) for side in (first, second)):
        raise ValueError(
            option("class_map") + " must map old classes to new ones, or be a pair of "
            f"such mappings for the truth and the detections; got {class_map!r:.100}."
        )
    return first, second


def renamed(table: BoxTable, mapping: Renaming) -> BoxTable:
    """Rename all classes at once. Those that the mapping lacks keep their label."""
    if not mapping:
        return table

    def rename(labels: Any) -> list[Any]:
        return [mapping.get(label, label) for label in labels]

    used, classes = distinct(table.columns.classes)
    keys = as_labels("class_map's keys", list(mapping))
    check_comparable("class_map's keys", keys, "the labels", table.labels[used])
    names = rename(table.labels[used].tolist())
    labels, codes = distinct(as_labels("What class_map makes of the labels", names))
    lists: dict[str, Any] = {
        key: list(map(rename, listed))
        for key in ("neg_labels", "not_exhaustive_labels")
        if (listed := getattr(table.images, key)) is not None
    }
    categories, frequencies = table.categories, table.label_frequencies
    if frequencies:
        frequencies = dict(zip(rename(frequencies), frequencies.values(), strict=True))
    return replace(
        table,
        columns=replace(table.columns, classes=codes[classes]),
        labels=labels,
        images=replace(table.images, **lists),
        categories=dict(zip(categories, rename(categories.values()), strict=True)),
        label_frequencies=frequencies or None,
    )


def categories_by_id(table: BoxTable) -> list[Any]:
    """Return the labels of the declared categories, in the order of their ids."""
    ids = sorted(table.categories, key=lambda key: (isinstance(key, str), key))
    return [table.categories[key] for key in ids]


def named_by_category(detected: BoxTable, truth: BoxTable) -> BoxTable:
    """Take a model's integer labels as the ids of the COCO truth's categories."""
    are_ids = detected.origin.format is None and detected.labels.dtype.kind in "iu"
    if not (are_ids and truth.numbering == "coco" and is_text(truth.labels)):
        return detected
    ids, known = detected.labels.tolist(), truth.categories
    unknown = [n for n in ids if n not in known]
    may_be_positions = unknown and min(ids) >= 0 and max(ids) < len(known)
    if may_be_positions and "classes" not in detected.origin.skipped_checks:
        names = categories_by_id(truth)
        raise ValueError(
            f"y_pred has the label {unknown[0]}, which is none of the truth's category "
            "ids. If the labels count its classes from 0, name each of them, as "
            "in " + option("class_map", dict(enumerate(names[:3]))) + ". If they are "
            "ids, pass " + option("class_map", {}) + "."
        )
    return renamed(detected, {n: known.get(n, str(n)) for n in ids})


def as_one_class(table: BoxTable, labels: Any, order: list[Any] | None) -> BoxTable:
    """Merge all classes, or the chosen `labels`.

    With an `order` of classes, each image's boxes are listed by class, which is how
    pycocotools ranks equal scores under ``useCats=0``.
    """
    columns = table.columns
    if labels is not None:
        chosen = _check_labels(labels, table)
        columns = columns.where((encode(table.labels, chosen) >= 0)[columns.classes])
    if order is not None:
        position = {label: index for index, label in enumerate(order)}
        by_id = np.array([position.get(n, -1) for n in table.labels.tolist()], int)
        by_label = distinct(table.labels)[1]
        keys = by_label[columns.classes], by_id[columns.classes], columns.images
        columns = columns.take(np.lexsort(keys))
    columns = replace(columns, classes=np.zeros_like(columns.classes))
    return replace(table, columns=columns, labels=ONE_CLASS, label_frequencies=None)


def choose_classes(labels: Any, truth: BoxTable, detected: BoxTable) -> Array:
    """Return the classes to evaluate: the `labels`, or all that have a box."""
    true, found = truth.used_labels(), detected.used_labels()
    check_comparable("y_true's labels", true, "y_pred's labels", found)
    return union(true, found) if labels is None else _check_labels(labels, truth)


def encode_classes(table: BoxTable, columns: BoxColumns, classes: Array) -> BoxColumns:
    """Make the class codes index `classes`, and drop the boxes of other classes."""
    codes = encode(table.labels, classes)
    if (codes < 0).any():
        columns = columns.where((codes >= 0)[columns.classes])
    return replace(columns, classes=codes.take(columns.classes))


def _check_labels(labels: Any, table: BoxTable) -> Array:
    classes = as_labels("labels", labels).copy()
    if not classes.size or len(np.unique(classes)) < len(classes):
        raise ValueError(
            f"labels must list classes, each once; got {classes.tolist()}."
        )
    check_comparable("labels", classes, "y_true's labels", table.labels)
    return classes
