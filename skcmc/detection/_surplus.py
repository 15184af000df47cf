"""Noticing what should not count: padding, and repeated images or boxes."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from skcmc._utils._arrays import Array
from skcmc.detection._matching import Matches
from skcmc.detection._other_readings import Origins
from skcmc.detection._table import BoxColumns, Images, Origin
from skcmc.detection._upright_boxes import is_padding

# Large public sets repeat a box here and there, which moves no figure.
_HARMLESS_SHARE = 0.002
_FEWEST_DETECTIONS = 3


def surplus(
    matches: Matches, detections: BoxColumns, origins: Origins
) -> Iterator[str | None]:
    """Yield each kind's warning, if any. `detections` includes those past the cap."""
    yield _padding(matches, detections, origins)
    yield _repeated_images(matches.images)
    yield _repeated_objects(matches, origins.truth)
    if not origins.detections.is_tidy:
        yield _repeated_detections(detections, matches.images)


def _padding(matches: Matches, detections: BoxColumns, origins: Origins) -> str | None:
    truth, are_masks = matches.truth, matches.rules.iou_type == "segm"
    # A thin polygon may cover no pixel.
    is_meant = truth.areas > 0 if are_masks else truth.shapes.is_blank
    truth = truth.where(~is_meant)
    sides = {"true boxes": (truth, origins.truth)}
    # Clipping can shrink a real detection to a point too, but leaves it its score.
    if detections.scores.min(initial=1) <= 0:
        is_unscored = (detections.scores == 0) | (detections.scores == -1)
        sides["detections"] = detections.where(is_unscored), origins.detections
    owners = {
        name: boxes.images[is_padding(boxes.shapes.corners, origin.layout)]
        for name, (boxes, origin) in sides.items()
    }
    owners = {name: found for name, found in owners.items() if found.size}
    if not owners:
        return None
    counts = " and ".join(f"{len(found)} {name}" for name, found in owners.items())
    first = min(found[0] for found in owners.values())
    sign = "an empty mask" if are_masks else "a box of all 0 or all -1"
    return (
        f"{counts} look like padding, with {sign}, the first in "
        f"{matches.images.name(first)}. They count like any other. Remove those rows."
    )


def _repeated_images(images: Images) -> str | None:
    ids = [i for i in images.ids if i is not None]
    if len(set(ids)) == len(ids):
        return None
    ((image_id, n),) = Counter(ids).most_common(1)
    return (
        f"{len(ids) - len(set(ids))} of {len(images)} images repeat an image_id, such "
        f"as {image_id!r:.60}, which counts {n} times. A distributed sampler can cause "
        "this. Keep each image once, or give different images their own ids."
    )


def _repeated_objects(matches: Matches, origin: Origin) -> str | None:
    truth, images = matches.truth, matches.images
    rows = _repeats(truth, _HARMLESS_SHARE * len(truth))
    rows = rows[matches.is_counted[0][rows]]
    rows = rows[~is_padding(truth.shapes.corners[rows], origin.layout)]
    if len(rows) <= _HARMLESS_SHARE * len(truth):
        return None
    label = matches.labels.item(truth.classes[rows[0]])
    return (
        f"{len(rows)} of {len(truth)} true boxes are duplicates of another, the first "
        f"of class {label!r} in {images.name(truth.images[rows[0]])}. Each copy must "
        "be detected on its own, or counts as missed. Remove the repeats."
    )


def images_that_may_repeat(detections: BoxColumns, n_images: int) -> Array:
    """Return the images whose first detection comes again, next or halfway down."""
    bounds = detections.images.searchsorted(np.arange(n_images + 1))
    several = np.flatnonzero(np.diff(bounds) > 1)
    starts, sizes = bounds[several], np.diff(bounds)[several]
    again = starts + np.stack([np.ones_like(sizes), sizes // 2])
    scores, shapes = detections.scores, detections.shapes
    way, tied = np.nonzero(scores.take(again) == scores.take(starts))
    first, second = (shapes.take(r).corners for r in (starts[tied], again[way, tied]))
    alike = tied[(first == second).all(axis=1)]
    return several[np.flatnonzero(np.bincount(alike))]


def _repeated_detections(detections: BoxColumns, images: Images) -> str | None:
    """Tell images whose every detection is repeated from a model without NMS."""
    suspects = detections.of_images(images_that_may_repeat(detections, len(images)))
    if not len(suspects):
        return None
    owners = suspects.images[_repeats(suspects)]
    n_boxes = np.bincount(suspects.images)
    n_copies = np.bincount(owners, minlength=len(n_boxes))
    doubled = np.flatnonzero((n_copies > 0) & (2 * n_copies >= n_boxes))
    if (n_boxes - n_copies)[doubled].sum() < _FEWEST_DETECTIONS:
        return None
    return (
        f"The detections of {len(doubled)} images are listed twice, the first "
        f"in {images.name(doubled[0])}. A distributed sampler can cause this. "
        "The copies count as false positives. Remove the repeats."
    )


def _repeats(boxes: BoxColumns, tolerated: float = 0) -> Array:
    """Return the rows that equal an earlier one in image, class, shape and score.

    If they cannot be more than `tolerated`, they are not sought.
    """
    corners = boxes.shapes.corners
    # Sorting one number a box leaves few that must be compared in full.
    digests = boxes.images * math.pi + corners[:, 0] * math.e + boxes.shapes.areas
    ordered = np.sort(digests)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(shared) <= tolerated:
        return np.zeros(0, dtype=np.intp)
    rows = np.flatnonzero(np.isin(digests, shared))
    some = boxes.take(rows)
    columns = [some.images, some.classes, some.shapes.areas]
    columns += [some.shapes.outlines, some.shapes.contents]
    whole = np.column_stack(columns if some.scores is None else [*columns, some.scores])
    return np.delete(rows, np.unique(whole, axis=0, return_index=True)[1])
