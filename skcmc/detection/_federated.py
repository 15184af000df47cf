"""LVIS's rules, for truth in which each image was checked for only some classes."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array, positions_in_runs
from skcmc._utils._labels import as_labels, check_comparable, encode, preview
from skcmc._utils._messages import option, wording
from skcmc.detection._matching import in_coordinate_order
from skcmc.detection._protocol import FREQUENCIES
from skcmc.detection._sorting import descending_within
from skcmc.detection._table import BoxColumns, Images


def cap_per_image(
    detections: BoxColumns, cap: int | None, groups_ties: bool
) -> BoxColumns:
    """Keep each image's best detections over all classes, and record their ranks."""
    if groups_ties:
        detections = in_coordinate_order(detections)
    ranks = np.empty(len(detections), dtype=np.intp)
    order = descending_within(detections.images, detections.scores)
    ranks[order] = positions_in_runs(np.bincount(detections.images))
    detections = replace(detections, ranks_in_image=ranks)
    return detections if cap is None else detections.where(ranks < cap)


def apply_federated_rules(
    truth: BoxColumns, detections: BoxColumns, images: Images, labels: Array
) -> tuple[BoxColumns, BoxColumns]:
    """Keep the detections of the classes that their image was checked for.

    Where a class was not labelled exhaustively, its unmatched detections are ignored.
    As in the LVIS API, shapes without an area are dropped, and a crowd is an object
    like any other.
    """
    if images.neg_labels is None:
        raise ValueError(
            option("protocol", "lvis")
            + " needs the classes that each image was found not to hold: "
            + wording(
                python="'neg_labels' in each dict of y_true, or an LVIS file's "
                "'neg_category_ids'",
                command_line="the truth's 'neg_category_ids'",
            )
            + ". For truth that is labelled for all classes, use "
            + option("protocol", "coco")
            + "."
        )
    truth = replace(truth, is_crowd=np.zeros(len(truth), bool)).where(truth.areas > 0)
    absent = _listed_groups("neg_labels", images.neg_labels, labels)
    checked = np.concatenate([truth.groups(len(labels)), absent])
    is_checked = np.isin(detections.groups(len(labels)), checked)
    detections = detections.where(is_checked & (detections.shapes.areas > 0))
    lists = images.not_exhaustive_labels or []
    not_exhaustive = _listed_groups("not_exhaustive_labels", lists, labels)
    is_ignored_if_unmatched = np.isin(detections.groups(len(labels)), not_exhaustive)
    return truth, replace(detections, is_ignored_if_unmatched=is_ignored_if_unmatched)


def _listed_groups(key: str, lists: list[list[Any]], labels: Array) -> Array:
    """Return the `BoxColumns.groups` id of each class that each image lists."""
    listed = as_labels(f"y_true's {key!r}", list(chain.from_iterable(lists)))
    check_comparable(f"y_true's {key!r}", listed, "its 'labels'", labels)
    classes = encode(listed, labels)
    images = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    return (images * len(labels) + classes)[classes >= 0]


def frequencies_of(given: Any, labels: Array, has_objects: Array) -> Array | None:
    """Return each class's letter in `FREQUENCIES`; one without objects needs none."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise ValueError(
            "label_frequencies must map each class to 'r', 'c' or 'f'; got "
            f"{type(given).__name__}."
        )
    letters = np.array([str(given.get(label)) for label in labels.tolist()], dtype=str)
    is_wrong = has_objects & ~np.isin(letters, list(FREQUENCIES.values()))
    if is_wrong.any():
        raise ValueError(
            "label_frequencies must give each class that has objects 'r', 'c' or 'f', "
            f"but does not for {preview(labels[is_wrong])}."
        )
    return letters
