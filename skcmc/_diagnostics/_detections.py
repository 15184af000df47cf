"""The checks of one evaluation of detections, in the order in which they are made."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcmc._diagnostics._box_classes import check_classes, check_spellings
from skcmc._diagnostics._box_images import check_split
from skcmc._diagnostics._box_layouts import check_coordinates
from skcmc._diagnostics._box_repeats import check_repeated_detections, warn_of_truth
from skcmc._diagnostics._evidence import refuse
from skcmc._utils._messages import option, warn
from skcmc._utils._validation import as_array, to_host
from skcmc.detection._axis_aligned import is_inverted
from skcmc.detection._items import Item
from skcmc.detection._match_table import Matches
from skcmc.detection._table import BoxColumns, Boxes, BoxTable

_MISSPELLINGS = {
    "is_crowd": "iscrowd",
    "crowd": "iscrowd",
    "is_difficult": "difficult",
    "difficulties": "difficult",
    "areas": "area",
    "not_exhaustive_category_ids": "not_exhaustive_labels",
}
_MANY = 10


def check_dicts(
    y_true: Any, y_pred: Any, truth: BoxTable, detected: BoxTable, states_protocol: bool
) -> None:
    """Refuse the mistakes that only the dicts show, and not their tables."""
    for name, items, table in (("y_true", y_true, truth), ("y_pred", y_pred, detected)):
        if table.origin.layout == "cxcywhr" and not isinstance(items, Boxes):
            check_angles(name, items)
    if not isinstance(y_true, Boxes):
        _check_truth_keys(y_true, states_protocol or truth.protocol is not None)


def _check_truth_keys(items: Sequence[Item], has_own_protocol: bool) -> None:
    """Refuse entries of the truth's dicts that would silently have no effect."""
    keys = set().union(*items)
    for wrong, right in _MISSPELLINGS.items():
        is_unread = wrong in keys and right not in keys
        if is_unread and any(
            np.any(as_array(wrong, i.get(wrong, 0)) != 0) for i in items
        ):
            refuse(
                f"y_true has the key {wrong!r}, which is not read. Name it {right!r}."
            )
    if has_own_protocol:
        return
    for key in ("neg_labels", "neg_category_ids"):
        if key in keys and any(len(to_host(item.get(key, ()))) for item in items):
            refuse(
                f"y_true lists the classes that each image lacks in {key!r}, as LVIS "
                "does, but dicts are judged by VOC's rules unless another protocol is "
                "stated. For LVIS's AP, pass protocol='lvis'."
            )


def check_angles(name: str, items: Sequence[Item]) -> None:
    """Refuse rotated rectangles whose angles seem to be in degrees."""
    for image, item in enumerate(items):
        angles = as_array("boxes", item["boxes"]).reshape(-1, 5)[:, 4].astype(float)
        if np.abs(angles).max(initial=0) > 6.3:  # a full turn, however it was rounded
            refuse(
                f"In {name}, image {image} has an angle of "
                f"{angles[np.abs(angles).argmax()]:g}, which looks like degrees but "
                "would be read as radians. Convert angles with numpy.radians."
            )


def check_sigma_scale(sigmas: Any) -> None:
    """Refuse COCO's list of sigmas without its division by 10."""
    if sigmas and len(sigmas) > 1 and np.mean(sigmas) > 0.5:
        refuse(
            option("sigmas") + f" average {np.mean(sigmas):.2f}, at which almost any "
            "pose matches. COCO's lie between 0.025 and 0.107: its code divides its "
            "list by 10. Divide them by 10."
        )


def check_matches(
    matches: Matches,
    truth: BoxTable,
    detected: BoxTable,
    uncapped: BoxColumns,
    is_agnostic: bool,
) -> None:
    """Raise or warn if the matches suggest that the input was misread.

    The tables are as they were given, before classes were chosen or merged into one.
    """
    origins = truth.origin, detected.origin
    checks_classes = "classes" not in detected.origin.skipped_checks
    has_objects = np.bincount(matches.truth.classes, minlength=len(matches.labels)) > 0
    n_objects = matches.n_objects[0].sum()
    n_found = np.count_nonzero(matches.assignment.objects >= 0)
    if checks_classes and not is_agnostic:
        check_spellings(truth, detected)
    if n_found:  # otherwise the result is 0 with or without the copies
        check_repeated_detections(detected.columns, matches.images)
    check_split(truth.columns, detected)
    is_explained = check_coordinates(matches, uncapped, origins)
    if not is_explained and checks_classes:
        is_explained = check_classes(matches, has_objects, bool(detected.origin.format))

    warn_of_truth(matches, truth.origin.layout)
    _warn_of_cap(matches, len(uncapped) - len(matches.ranking.rows))
    if not n_objects:
        warn(
            f"y_true holds no object that counts (of {len(matches.truth)} boxes in the "
            "chosen classes), so every AP is NaN. Check y_true and labels."
        )
    if not is_explained and not n_found and min(n_objects, len(uncapped)) >= _MANY:
        warn(
            f"None of the {len(uncapped)} detections matches any of the {n_objects} "
            "objects. Unless the model is untrained, check that both sides are about "
            "the same images, in the same units, and that no shape is empty."
        )
    elif not is_explained:
        _warn_of_inverted(uncapped, matches)


def _warn_of_cap(matches: Matches, n_cut: int) -> None:
    if not n_cut:
        return
    _, sizes = np.unique(matches.truth.groups(len(matches.labels)), return_counts=True)
    if sizes.max(initial=0) > (cap := matches.rules.protocol.max_detections):
        warn(
            f"An image has {sizes.max()} objects of one class, but only the top {cap} "
            f"detections of each image and class count, so {n_cut} were cut. For "
            "crowded scenes, raise " + option("max_detections") + "."
        )


def _warn_of_inverted(detections: BoxColumns, matches: Matches) -> None:
    if detections.shapes.iou_type != "bbox":
        return
    rows = np.flatnonzero(is_inverted(detections.shapes.corners))
    if rows.size:
        warn(
            f"{len(rows)} of {len(detections)} detections are inverted (a negative "
            f"width or height), the first in "
            f"{matches.images.name(detections.images[rows[0]])}. They overlap nothing. "
            "If there are many, check the order of their four numbers."
        )
