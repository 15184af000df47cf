"""Warnings about boxes that are valid but probably not what was meant."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._arrays import Array
from skcmc._labels import encode, preview
from skcmc._warnings import warn
from skcmc.detection._boxes import BoxColumns
from skcmc.detection._geometry import is_inverted, to_corners
from skcmc.detection._matches import Matches
from skcmc.detection._overlap import overlapping_pairs

_SAMPLED_OBJECTS = 500


def warn_of_mistakes(
    matches: Matches, labels: Array, box_format: str | None, chose_cap: bool
) -> None:
    """Warn of everything that the matches show; `box_format` is the detections'."""
    truth, found, protocol = matches.truth, matches.found, matches.protocol
    n_objects = matches.n_objects().sum()
    if not n_objects:
        warn(
            f"y_true holds no object that counts (of {len(truth)} boxes in the chosen "
            "classes), so every AP is NaN. Check y_true and labels."
        )
    if protocol.matching == "coco" and truth.is_difficult.any():
        warn(
            f"{truth.is_difficult.sum()} boxes are marked difficult, but COCO's rules "
            "count them like any other. Use protocol='voc' to leave them out."
        )
    if matches.n_cut and (not chose_cap or _has_more_objects_than_cap(matches)):
        warn(
            f"{matches.n_cut} detections were cut, because only the top "
            f"{protocol.max_detections} of each image and class count. For crowded "
            "scenes, raise max_detections."
        )
    if len(found) and 2 * np.count_nonzero(matches.partners >= 0) < n_objects:
        _explain_few_matches(truth, found, labels, box_format)


def warn_if_inverted(found: BoxColumns, image_ids: list[Any]) -> None:
    """Warn once of all detections with a negative width or height."""
    inverted = is_inverted(found.corners)
    if inverted.any():
        image = found.images[inverted.argmax()]
        known_as = "" if image_ids[image] is None else f" (id {image_ids[image]!r})"
        warn(
            f"{inverted.sum()} of {len(found)} detections are inverted (a negative "
            f"width or height), the first in image {image}{known_as}. They overlap "
            "nothing. If there are many, check box_format."
        )


def fits_far_better(
    truth: BoxColumns,
    found: BoxColumns,
    readings: dict[str, BoxColumns],
    n_classes: int,
) -> str | None:
    """Name the other reading of the detections that finds far more objects, if any."""
    as_read = _count_covered(truth, found, n_classes, 0.5)
    min_iou = 0.5 if len(truth) > 2 else 0.85  # a box or two fit loosely by chance
    counts = {
        name: _count_covered(truth, other, n_classes, min_iou)
        for name, other in readings.items()
    }
    name = max(counts, key=counts.__getitem__)
    is_beyond_chance = counts[name] - as_read >= 10 or counts[name] >= 0.75 * len(truth)
    return name if counts[name] > 2 * as_read and is_beyond_chance else None


def _count_covered(
    truth: BoxColumns, found: BoxColumns, n_classes: int, min_iou: float
) -> int:
    pairs = overlapping_pairs(found, truth, min_iou + 1e-9, n_classes=n_classes)
    return len(np.unique(pairs.truth))


def _has_more_objects_than_cap(matches: Matches) -> bool:
    _, sizes = np.unique(matches.truth.groups(matches.n_classes), return_counts=True)
    return bool(sizes.max(initial=0) > matches.protocol.max_detections)


def _explain_few_matches(
    truth: BoxColumns, found: BoxColumns, labels: Array, box_format: str | None
) -> None:
    true_classes, found_classes = np.unique(truth.classes), np.unique(found.classes)
    if len(found_classes) > 1 and not np.isin(found_classes, true_classes).any():
        warn(
            f"No detection has a class of the ground truth: y_true holds "
            f"{preview(labels[true_classes])}, and y_pred "
            f"{preview(labels[found_classes])}. Name the classes alike on both sides."
        )
    extents = {"y_true": truth.corners.max(), "y_pred": found.corners.max()}
    small, large = sorted(extents, key=extents.__getitem__)
    if 0 < extents[small] <= 1.5 and extents[large] > 4:
        warn(
            f"The boxes of {small} look normalized, within about [0, 1], while those "
            f"of {large} look like pixels. Scale them to the same units."
        )
        return
    last_image = truth.images[:_SAMPLED_OBJECTS][-1]
    truth, found = (
        side.take(np.flatnonzero(side.images <= last_image)) for side in (truth, found)
    )
    readings = _other_layouts(found, box_format) | _other_numberings(found, labels)
    if reading := fits_far_better(truth, found, readings, len(labels)):
        warn(f"Few detections match, but far more would if their {reading}.")


def _other_numberings(found: BoxColumns, labels: Array) -> dict[str, BoxColumns]:
    """Shift the detections' classes by one, where that cannot fit by chance."""
    if labels.dtype.kind not in "if" or len(np.unique(found.classes)) < 3:
        return {}
    readings = {}
    for shift, direction in ((-1, "lower"), (1, "higher")):
        classes = encode(labels + shift, labels)[found.classes]
        name = f"class numbers were one {direction}. Check which side counts from 0"
        shifted = replace(found, classes=classes)
        readings[name] = shifted.take(np.flatnonzero(classes >= 0))
    return readings


def _other_layouts(found: BoxColumns, box_format: str | None) -> dict[str, BoxColumns]:
    """Read the detections' four numbers in other ways."""
    low, high = found.corners[:, :2], found.corners[:, 2:]
    numbers = {
        "xyxy": found.corners,
        "xywh": np.hstack([low, high - low]),
        "cxcywh": np.hstack([(low + high) / 2, high - low]),
    }
    # A file's format is fixed, and most state a width and a height.
    given = numbers if box_format is None else [box_format.removesuffix("_inclusive")]
    layouts = {
        "yxyx, with y before x": (found.corners[:, [1, 0, 3, 2]], found.box_areas)
    }
    for read_as in given:
        for layout in numbers:
            if layout != read_as:
                layouts[f"{layout!r} rather than {read_as!r}"] = to_corners(
                    numbers[read_as], layout
                )
    fix = "Check box_format; a pair gives the truth's format and the detections'"
    if box_format is None:
        fix = "Check the layout that the file was written in, and read with"
    return {
        f"boxes were {name}. {fix}": replace(found, corners=corners, box_areas=areas)
        for name, (corners, areas) in layouts.items()
    }
