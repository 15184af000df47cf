"""Warnings about detections that are valid but probably not what was meant."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skcmc._warnings import warn
from skcmc.detection._boxes import BoxColumns, Boxes
from skcmc.detection._mistakes import fits_far_better
from skcmc.io._boxes._coco_json import source_name
from skcmc.io._boxes._rows import LARGEST_NUMBER, Rows, as_columns, in_image_order

_SAMPLED_OBJECTS = 500
_FEWEST_IMAGES = 25


def warn_of_images_not_run(truth: Boxes, found: Boxes, source: object) -> None:
    """Tell a split that was left out from a weak model, which often finds one box."""
    objects, detections = truth._columns, found._columns
    counts = np.bincount(detections.images, minlength=len(truth))
    n_none, n_one, n_several = np.bincount(counts.clip(max=2), minlength=3)
    if min(n_none, n_several) < max(_FEWEST_IMAGES, 3 * n_one):
        return
    with_objects = np.unique(
        objects.images[np.isin(objects.classes, detections.classes)]
    )
    n_missed = np.count_nonzero(counts[with_objects] == 0)
    if n_missed >= max(_FEWEST_IMAGES, len(with_objects) / 3):
        warn(
            f"{source_name('detections', source)}: {n_missed} of {len(with_objects)} "
            "images with objects have no detection, while most others have several. "
            "Their objects count as missed. If the model ran on one split only, pass "
            "that split's truth: for VOC, a list such as ImageSets/Main/test.txt."
        )


def warn_of_better_reading(
    truth: Boxes, found: Boxes, readings: Iterable[tuple[str, Rows]]
) -> None:
    """Issue the warning whose rows find far more of the objects."""
    if not len(truth._columns):
        return
    last_image = truth._columns.images[:_SAMPLED_OBJECTS][-1]

    def sample(columns: BoxColumns) -> BoxColumns:
        kept = (columns.images <= last_image) & (columns.classes < len(truth._labels))
        return in_image_order(columns.take(np.flatnonzero(kept)))

    objects, as_read = sample(truth._columns), sample(found._columns)
    n_classes = len(truth._labels)
    if not fits_far_better(objects, as_read, {"perfect": objects}, n_classes):
        return
    others = {}
    for message, rows in readings:
        rows = rows.take(np.flatnonzero(rows.images <= last_image))
        bounded = np.nan_to_num(rows.coordinates).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        columns, _ = as_columns(
            replace(rows, coordinates=bounded), truth._labels.tolist()
        )
        others[message] = sample(columns)
    if others and (better := fits_far_better(objects, as_read, others, n_classes)):
        warn(better)
