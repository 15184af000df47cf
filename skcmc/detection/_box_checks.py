"""Warnings about boxes that are valid but probably not what was meant."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.detection._matching import Matches
from skcmc.detection._other_readings import (
    LEAST_SHARE_IF_SIZES_DOUBTED,
    Origins,
    Reading,
    better_reading,
    other_classes,
)
from skcmc.detection._table import BoxColumns, Images, Origin
from skcmc.detection._upright_boxes import UprightBoxes, is_inverted, is_padding

_SAMPLED_DETECTIONS = 2000
_OVERHANG = 0.1  # how far a box that was not clipped may reach beyond its image
# Large public sets repeat a box here and there, which moves no figure.
_HARMLESS_SHARE = 0.002
_FEWEST_DETECTIONS = 3


def warn_of_mistakes(
    matches: Matches, detections: BoxColumns, origins: Origins, chose_cap: bool
) -> None:
    """Warn of everything that the matches show. `detections` are not yet capped."""
    misfit = _explain_misfit(matches, origins)
    for message in (
        *_unfit_rules(matches, origins, len(detections), chose_cap),
        *surplus(matches, detections, origins),
        _areas_of_nothing(matches),
        misfit or _inverted(detections, matches.images, origins.detections),
    ):
        if message:
            warn(message)


def _unfit_rules(
    matches: Matches, origins: Origins, n_detections: int, chose_cap: bool
) -> Iterator[str]:
    truth, rules = matches.truth, matches.rules
    if not matches.n_objects[0].sum():
        yield (
            f"y_true holds no object that counts (of {len(truth)} boxes in the chosen "
            "classes), so every AP is NaN. Check y_true and labels."
        )
    if rules.counts_difficult and truth.is_difficult.any():
        yield (
            f"{truth.is_difficult.sum()} boxes are marked difficult, but COCO's rules "
            "count them like any other. Use "
            + option("protocol", "voc")
            + " to leave them out."
        )
    if origins.truth.is_federated and not rules.is_federated:
        yield (
            "The truth lists the classes that each image was checked for, as LVIS "
            "does. LVIS leaves out detections of other classes, but here they are "
            "false positives, so AP is too low. For LVIS's own AP, use "
            + option("protocol", "lvis")
            + "."
        )
    n_cut = n_detections - len(matches.ranking.rows)
    if n_cut and (not chose_cap or _has_more_objects_than_cap(matches)):
        yield (
            f"{n_cut} detections were cut, because only the top "
            f"{rules.protocol.max_detections} of each image and class count. For "
            "crowded scenes, raise " + option("max_detections") + "."
        )


def _has_more_objects_than_cap(matches: Matches) -> bool:
    _, sizes = np.unique(matches.truth.groups(len(matches.labels)), return_counts=True)
    return bool(sizes.max(initial=0) > matches.rules.protocol.max_detections)


def _areas_of_nothing(matches: Matches) -> str | None:
    """Notice an area of 0 or 1, or a share of the image, on larger boxes."""
    truth, limits = matches.truth, matches.rules.protocol.area_limits
    if limits is None or matches.images.are_normalized:
        return None
    rows = np.flatnonzero(truth.areas <= 1)
    boxes = UprightBoxes.from_format(truth.shapes.take(rows).corners)
    is_large = boxes.areas > max(limits[0], 4)
    rows, box_areas = rows[is_large], boxes.areas[is_large]
    if len(rows) <= len(truth) / 100:
        return None
    first = rows[0]
    return (
        f"{len(rows)} of {len(truth)} objects count as small because of their stated "
        f"area, such as {truth.areas[first]:g} for a box of "
        f"{box_areas[0]:g} pixels in "
        f"{matches.images.name(truth.images[first])}. Results by size are wrong. "
        "State each 'area' in pixels, or leave it out to use the box's."
    )


def _inverted(detections: BoxColumns, images: Images, origin: Origin) -> str | None:
    is_known = origin.is_tidy or origin.is_misfit_explained
    if is_known or detections.shapes.iou_type != "bbox":
        return None
    corners = detections.shapes.corners
    rows = np.flatnonzero(is_inverted(corners))
    rows = rows[~is_padding(corners[rows]) | (detections.scores[rows] > 0)]
    if not rows.size:
        return None
    cause = "the order of their four numbers"
    return (
        f"{len(rows)} of {len(detections)} detections are inverted (a negative width "
        f"or height), the first in {images.name(detections.images[rows[0]])}. They "
        "overlap nothing. If there are many, check "
        + (option("box_format") if origin.takes_box_format else cause)
        + "."
    )


def _explain_misfit(matches: Matches, origins: Origins) -> str | None:
    """Give the one likeliest reason, other than a poor model, for missed objects."""
    both = Reading(matches.truth, matches.ranking.detections)
    n_objects = matches.n_objects[0].sum()
    if origins.detections.is_misfit_explained or not n_objects or not both.detections:
        return None
    outside = _outside_given_sizes(matches, origins)
    if 2 * np.count_nonzero(matches.assignment.objects >= 0) < n_objects:
        least = LEAST_SHARE_IF_SIZES_DOUBTED if outside else 0
        if better := better_reading(both, matches.labels, origins, least):
            return better
    return outside or other_classes(matches, origins)


def _outside_given_sizes(matches: Matches, origins: Origins) -> str | None:
    """Notice pixels beyond the size by which the truth's fractions were scaled."""
    sizes, detections = matches.images.sizes, matches.ranking.detections
    is_scaled = origins.truth.has_given_sizes and not origins.detections.has_given_sizes
    if not (sizes and is_scaled):
        return None
    step = len(detections) // _SAMPLED_DETECTIONS + 1
    sample = detections.take(np.arange(0, len(detections), step))
    sides = np.array([sizes[i] or (np.inf, np.inf) for i in sample.images.tolist()])
    shares = sample.shapes.corners / np.tile(sides, 2)
    beyond = np.flatnonzero((shares[:, 2:] > 1 + _OVERHANG).any(axis=1))
    # Boxes that are merely not clipped overhang the left and the top as often.
    n_before = np.count_nonzero((shares[:, :2] < -_OVERHANG).any(axis=1))
    fewest = min(3, len(sample)) if (shares[:, :2] > 1).any() else 5
    if len(beyond) < max(fewest, len(sample) // 50, 4 * int(n_before)):
        return None
    if len(beyond) < 0.1 * np.isin(sample.images, sample.images[beyond]).sum():
        return None  # strays among many boxes that fit
    is_concerned = np.isin(matches.truth.images, sample.images[beyond])
    found = matches.assignment.objects[matches.assignment.objects >= 0]
    if 2 * np.count_nonzero(is_concerned[found]) >= np.count_nonzero(is_concerned):
        return None
    first = beyond[0]
    (right, bottom), (width, height) = sample.shapes.corners[first, 2:], sides[first]
    return (
        f"{len(beyond) / len(sample):.0%} of the detections lie outside their image, "
        f"such as one that reaches ({right:g}, {bottom:g}) in "
        f"{matches.images.name(sample.images[first])}, whose size is given as "
        f"{width:g} x {height:g}. Pass each image's own width and height as "
        + option("image_sizes")
        + "."
    )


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
