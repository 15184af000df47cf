"""Check for repeated images and boxes, padding, and areas that are not in pixels."""

import math
from dataclasses import replace

import numpy as np

from skcmc._diagnostics._evidence import P_WARN, refuse, report
from skcmc._utils._arrays import Array, runs
from skcmc._utils._messages import warn
from skcmc._utils._printing import describe_counts
from skcmc.detection._axis_aligned import is_padding
from skcmc.detection._match_table import Matches
from skcmc.detection._table import BoxColumns, BoxTable, Images

# Large public sets repeat a box here and there, which changes no statistic.
_HARMLESS_SHARE = 0.002


def first_occurrences(truth: BoxTable, detected: BoxTable) -> Array:
    """Return the images without those that repeat another's id and content."""
    images = truth.images
    first_of: dict[object, int] = {}
    firsts = np.arange(len(images))
    for image, image_id in enumerate(images.ids):
        if image_id is not None:
            firsts[image] = first_of.setdefault(image_id, image)
    is_first = firsts == np.arange(len(images))
    if is_first.all():
        return firsts
    repeats = np.flatnonzero(~is_first)
    name = images.name(repeats[0])
    if not _are_equal(truth.columns, repeats, firsts[repeats]):
        warn(
            f"{len(repeats)} images repeat an image_id with other objects, the first "
            f"being {name}. Each counts as an image of its own."
        )
        return np.arange(len(images))
    if not _are_equal(detected.columns, repeats, firsts[repeats]):
        refuse(
            f"{len(repeats)} images repeat an image_id and its objects, but not its "
            f"detections, the first being {name}. Keep each image once."
        )
    return np.flatnonzero(is_first)


def _are_equal(boxes: BoxColumns, images: Array, others: Array) -> bool:
    sizes = np.bincount(boxes.images, minlength=images.max() + 1)
    if (sizes[images] != sizes[others]).any():
        return False
    a, b = boxes.of_images(images), boxes.of_images(others)
    # A model's output changes in the last digits with the rest of its batch.
    return np.array_equal(a.classes, b.classes) and all(
        x is None or np.allclose(x, y, rtol=1e-3, atol=1e-3)
        for x, y in ((a.shapes.outlines, b.shapes.outlines), (a.scores, b.scores))
    )


def without_padding_and_bad_areas(
    truth: BoxTable, detected: BoxTable
) -> tuple[BoxTable, BoxTable, list[str]]:
    """Drop padding rows and repair areas. Also return notes for the printed result.

    COCO, LVIS and DOTA truth is left as it is, to agree with their reference tools.
    """
    if truth.protocol not in (None, "voc"):
        return truth, detected, []
    objects, detections = _without_padding(truth), _without_padding(detected)
    notes, n_areas = [], 0
    n_rows = len(truth.columns) + len(detected.columns) - len(objects) - len(detections)
    if n_rows:
        notes.append(f"Left out as padding: {describe_counts({'row': n_rows})}")
    if not truth.images.are_normalized:
        objects, n_areas = _with_pixel_areas(objects)
    if n_areas:
        notes.append(
            f"Taken from the shape: {describe_counts({'area': n_areas})} of at most 1"
        )
    return replace(truth, columns=objects), replace(detected, columns=detections), notes


def _without_padding(table: BoxTable) -> BoxColumns:
    layout = None if table.origin.format == "voc" else table.origin.layout
    return table.columns.where(~_padding_rows(table.columns, layout))


def _padding_rows(boxes: BoxColumns, layout: str | None) -> Array:
    """Flag the rows that only fill an image's arrays up to a fixed length."""
    if boxes.scores is not None:
        # Clipping can shrink a real detection to a point too, but leaves it its score.
        if boxes.scores.min(initial=1) > 0:
            return np.zeros(len(boxes), dtype=bool)
        is_real = (boxes.scores != 0) & (boxes.scores != -1)
    elif boxes.shapes.iou_type == "segm":  # a thin polygon may cover no pixel
        is_real = boxes.areas > 0
    else:
        is_real = boxes.shapes.is_blank
    return is_padding(boxes.shapes.bounds, layout) & ~is_real


def _with_pixel_areas(truth: BoxColumns) -> tuple[BoxColumns, int]:
    """Replace areas of 0, 1 or a share of the image by the shapes' own; count them."""
    rows = np.flatnonzero((truth.areas <= 1) & ~truth.shapes.is_blank)
    own = truth.shapes.take(rows).default_areas
    is_wrong = (own > 4) | ((truth.areas[rows] == 0) & (own > 0))
    if not is_wrong.any():
        return truth, 0
    areas = truth.areas.copy()
    areas[rows[is_wrong]] = own[is_wrong]
    is_pose = truth.shapes.iou_type == "keypoints"  # whose OKS depends on the area
    shapes = replace(truth.shapes, areas=areas) if is_pose else truth.shapes
    return replace(truth, areas=areas, shapes=shapes), int(is_wrong.sum())


def warn_of_truth(matches: Matches, layout: str | None) -> None:
    """Warn of faults in a file's truth, which count as they do in its own tool."""
    truth, images = matches.truth, matches.images
    is_padded = _padding_rows(truth, layout)
    if is_padded.any():
        warn(
            f"{is_padded.sum()} true boxes look like padding, with all 0 or all -1, "
            f"the first in {images.name(truth.images[is_padded.argmax()])}. They count "
            "as missed objects, as in the format's own tool. Remove those rows."
        )
    uses_areas = matches.rules.protocol.area_limits and not images.are_normalized
    if uses_areas or matches.rules.iou_type == "keypoints":
        _, n_wrong = _with_pixel_areas(truth)
        if n_wrong > len(truth) / 100:
            warn(
                f"{n_wrong} of {len(truth)} objects state an area of at most 1, far "
                "under that of their shape. As in pycocotools, they count as small, "
                "and no pose can match them. State 'area' in pixels, or leave it out."
            )
    rows = _duplicate_rows(truth, _HARMLESS_SHARE * len(truth))
    rows = rows[matches.is_counted[0][rows] & ~is_padded[rows]]
    if len(rows) > _HARMLESS_SHARE * len(truth):
        label = matches.labels.item(truth.classes[rows[0]])
        warn(
            f"{len(rows)} of {len(truth)} true boxes are duplicates of another, the "
            f"first of class {label!r} in {images.name(truth.images[rows[0]])}. Each "
            "copy must be detected on its own, or counts as missed. Remove the repeats."
        )


def check_repeated_detections(detections: BoxColumns, images: Images) -> None:
    """Report images in which every detection occurs equally often, twice or more."""
    bounds = detections.images.searchsorted(np.arange(len(images) + 1))
    several = np.flatnonzero(np.diff(bounds) > 1)
    starts, sizes = bounds[several], np.diff(bounds)[several]
    # Filter cheaply first: in a list of 2, 3, 5 or 7 copies, or with each detection
    # repeated in place, the first detection recurs at a known position.
    again = starts + np.stack([sizes // n for n in (2, 3, 5, 7, sizes)]).clip(min=1)
    has_same_score = detections.scores.take(again) == detections.scores.take(starts)
    way, tied = np.nonzero(has_same_score)
    first = detections.shapes.take(starts[tied]).corners
    second = detections.shapes.take(again[way, tied]).corners
    suspects = np.unique(several[tied[(first == second).all(axis=1)]])
    boxes = detections.of_images(suspects)
    if not len(boxes):
        return
    _, rows, counts = np.unique(
        _whole_rows(boxes), axis=0, return_index=True, return_counts=True
    )
    starts, sizes = runs(boxes.images[rows])
    least, most = (f.reduceat(counts, starts) for f in (np.minimum, np.maximum))
    # A collapsed model gives one box many times over.
    is_repeated = (least == most) & (least > 1) & ((sizes > 1) | (most <= 4))
    repeated = boxes.take(rows[is_repeated.repeat(sizes)])
    n_shapes = len(np.unique(repeated.shapes.outlines, axis=0))
    if n_shapes >= 3:
        report(
            0 if n_shapes >= 5 else P_WARN,
            f"The detections of {is_repeated.sum()} images are each listed twice or "
            f"more, the first in {images.name(repeated.images[0])}. A distributed "
            "sampler can cause this. The copies would be false positives. Remove the "
            "repeats.",
        )


def _duplicate_rows(boxes: BoxColumns, tolerated: float) -> Array:
    """Return the rows that equal an earlier one; none if at most `tolerated` can."""
    # Sorting a hash of each box leaves few that must be compared in full.
    digests = boxes.images * math.pi + boxes.shapes.corners[:, 0] * math.e
    digests += boxes.shapes.areas
    ordered = np.sort(digests)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(shared) <= tolerated:
        return np.zeros(0, dtype=np.intp)
    rows = np.flatnonzero(np.isin(digests, shared))
    whole = _whole_rows(boxes.take(rows))
    return np.delete(rows, np.unique(whole, axis=0, return_index=True)[1])


def _whole_rows(boxes: BoxColumns) -> Array:
    shapes, scores = boxes.shapes, [] if boxes.scores is None else [boxes.scores]
    geometry = shapes.areas, shapes.outlines, shapes.contents
    return np.column_stack([boxes.images, boxes.classes, *geometry, *scores])
