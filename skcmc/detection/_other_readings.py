"""Other ways to read the same numbers, tried when few detections match."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skcmc._utils._arrays import Array, begins_run, concatenated_ranges
from skcmc._utils._labels import encode, is_text, preview
from skcmc._utils._messages import option, wording
from skcmc.detection._geometry import Shapes
from skcmc.detection._matching import Matches
from skcmc.detection._sorting import descending_within
from skcmc.detection._table import BoxColumns, Origin
from skcmc.detection._upright_boxes import UprightBoxes, are_fractions, is_inverted

# Against a wrong image size, almost any other reading finds a few more objects.
LEAST_SHARE_IF_SIZES_DOUBTED = 0.5

_SAMPLED_OBJECTS = 500
_DETECTIONS_PER_VOTER = 20
_FEWEST_VOTES = 3
# For classes that seem to stand for others.
_FEWEST_OBJECTS, _FEWEST_IMAGES = 3, 5
_SAMPLED_IMAGES, _SAMPLED_PER_CLASS = 20, 10
_PURITY = 0.75
_MEANINGS = {
    "xyxy": "left, top, right, bottom",
    "xywh": "left, top, width, height",
    "cxcywh": "centre x, centre y, width, height",
}


class Reading(NamedTuple):
    """Both sides, as one way of reading them gives them."""

    truth: BoxColumns
    detections: BoxColumns

    def with_shapes(self, side: str, shapes: Shapes) -> "Reading":
        """Return the reading in which one side has other shapes."""
        return self._replace(**{side: replace(getattr(self, side), shapes=shapes)})


class Origins(NamedTuple):
    """Where both sides came from, which decides what advice can be followed."""

    truth: Origin
    detections: Origin


def last_sampled_image(truth: BoxColumns) -> int:
    """Return the last of the images on which other readings are tried."""
    return int(truth.images[:_SAMPLED_OBJECTS][-1])


def fits_far_better(
    as_read: Reading, others: dict[str, Reading], n_classes: int, least: float = 0
) -> str | None:
    """Name the other reading in which far more objects are found, if there is one.

    It must find at `least` this share of them.
    """
    n_objects, n_found = len(as_read.truth), _count_covered(as_read, n_classes, 0.5)
    min_iou = 0.5 if n_objects > 2 else 0.85  # a box or two fit loosely by chance
    counts = {k: _count_covered(v, n_classes, min_iou) for k, v in others.items()}
    name = max(counts, key=counts.__getitem__)
    if counts[name] < least * n_objects:
        return None
    if 2 * n_found < counts[name] < 0.75 * n_objects:
        n_found = max(n_found, _count_by_chance(others[name], n_classes))
    is_beyond_chance = counts[name] - n_found >= 10 or counts[name] >= 0.75 * n_objects
    return name if counts[name] > 2 * n_found and is_beyond_chance else None


def _count_by_chance(reading: Reading, n_classes: int) -> int:
    """Count what is found if each object takes a box of another image.

    A reading that makes boxes larger finds more of them, even with random detections.
    """
    truth = reading.truth
    if truth.images[0] == truth.images[-1]:
        return 0
    shapes = truth.shapes.take(np.roll(np.arange(len(truth)), len(truth) // 2))
    return _count_covered(reading.with_shapes("truth", shapes), n_classes, 0.5)


def _count_covered(reading: Reading, n_classes: int, min_iou: float) -> int:
    truth, detections = reading
    pairs = detections.overlaps(truth, min_iou + 1e-9, n_classes=n_classes)
    return int(np.count_nonzero(begins_run(pairs.objects)))


def better_reading(
    both: Reading, labels: Array, origins: Origins, least: float
) -> str | None:
    """Say in which other units, layout or numbering far more would match, if any."""
    images = np.arange(last_sampled_image(both.truth) + 1)
    sample = Reading(*(side.of_images(images) for side in both))
    are_upright = both.truth.shapes.iou_type == "bbox"
    if not are_upright:  # the boxes around other shapes show the same mistakes
        both = sample = Reading(*map(_as_upright, sample))
    if len(both.detections) and (units := _different_units(both)):
        return units
    others = {
        **_swapped_axes(sample),
        **(_other_layouts(sample, origins) if are_upright else {}),
        **_other_numberings(sample, labels, origins),
        **_other_scale(sample, len(labels), origins),
    }
    better = fits_far_better(sample, others, len(labels), least)
    return better and "Few detections match, but far more would if " + better


def numbering_advice(labels: Array, origins: Origins) -> str:
    """Say how to give both sides the same classes."""
    if origins.detections.format is None:
        return "Give both sides the same labels."
    advice = "Give both sides the same labels, or pass " + option("prediction_names")
    advice += wording(
        python=", a mapping from each of their numbers to its name",
        command_line=", a .yaml file whose 'names' maps their numbers to names",
    )
    if not is_text(labels):
        advice += ", and name the truth's classes with " + option("names")
    return advice + "."


def _different_units(both: Reading) -> str | None:
    truth, detections = (side.shapes.corners for side in both)
    sides = {
        wording(python="y_true", command_line="the truth"): truth,
        wording(python="y_pred", command_line="the detections"): detections,
    }
    # Spares a pass over all boxes, where the first of each side are in pixels.
    if not any(corners[0].max() <= 4 for corners in sides.values()):
        return None
    small, large = sorted(sides, key=lambda name: sides[name].max())
    if not (are_fractions(sides[small]) and sides[large].max() > 4):
        return None
    return (
        "The boxes of "
        + small
        + " look normalized, within about [0, 1], while those of "
        + large
        + " look like pixels. Multiply each x and width by the image's width, and each "
        "y and height by its height."
    )


def _as_upright(boxes: BoxColumns) -> BoxColumns:
    return replace(boxes, shapes=UprightBoxes.from_format(boxes.shapes.corners))


def _swapped_axes(sample: Reading) -> dict[str, Reading]:
    shapes = sample.detections.shapes
    swapped = UprightBoxes(shapes.corners[:, [1, 0, 3, 2]], shapes.areas)
    name = "their boxes were yxyx, with y before x. Swap x and y in each box."
    return {name: sample.with_shapes("detections", swapped)}


def _other_layouts(sample: Reading, origins: Origins) -> dict[str, Reading]:
    """Read the four numbers of either side in other ways."""
    readings = {}
    for side, whose in (("detections", "their"), ("truth", "the truth's")):
        columns, origin = getattr(sample, side), getattr(origins, side)
        low, high = np.hsplit(columns.shapes.corners, 2)
        numbers = {
            "xyxy": np.hstack([low, high]),
            "xywh": np.hstack([low, high - low]),
            "cxcywh": np.hstack([(low + high) / 2, high - low]),
        }
        stated = origin.layout and [origin.layout.removesuffix("_inclusive")]
        for read_as in stated or numbers:
            for layout in (other for other in numbers if other != read_as):
                name = f"{whose} boxes were {layout!r} rather than {read_as!r}. "
                name += _layout_advice(side, read_as, layout, origins)
                boxes = UprightBoxes.from_format(numbers[read_as], layout)
                if side != "truth" or not is_inverted(boxes.corners).any():
                    readings[name] = sample.with_shapes(side, boxes)
    return readings


def _layout_advice(side: str, read_as: str, layout: str, origins: Origins) -> str:
    origin: Origin = getattr(origins, side)
    if not origin.takes_box_format:
        return f"Rewrite each box in the file as {_MEANINGS[read_as]}."
    # To `evaluate_detections`, a side that came from a file is "xyxy" by now.
    pair = [
        "xyxy" if other.format and not origin.format else other.layout or "xyxy"
        for other in origins
    ]
    pair[origins._fields.index(side)] = layout
    reader = wording(
        python=f" to read_box_{origin.format}" * bool(origin.format), command_line=""
    )
    return "Pass " + option("box_format", tuple(pair)) + reader + "."


def _other_numberings(
    sample: Reading, labels: Array, origins: Origins
) -> dict[str, Reading]:
    """Shift the detections' classes by one, where that cannot fit by chance."""
    truth, detections = sample
    detected = np.flatnonzero(np.bincount(detections.classes))
    if labels.dtype.kind not in "iuf" or (
        len(detected) < 3 and np.isin(detected, truth.classes).all()
    ):
        return {}
    readings, numbers = {}, labels.astype(float)
    for shift, direction in ((-1, "lower"), (1, "higher")):
        classes = encode(numbers + shift, numbers)[detections.classes]
        name = f"their class numbers were one {direction}: one side may count from 0 "
        name += "and the other from 1. " + numbering_advice(labels, origins)
        shifted = replace(detections, classes=classes)
        readings[name] = Reading(truth, shifted.where(classes >= 0))
    return readings


def _other_scale(
    sample: Reading, n_classes: int, origins: Origins
) -> dict[str, Reading]:
    """Undo a resizing of the images, which moves and stretches boxes by one factor."""
    truth, detections = sample
    if (scale := _likely_scale(sample, n_classes)) is None:
        return {}
    name = f"their x were divided by {scale[0]:.2f} and their y by {scale[1]:.2f}. "
    if origins.truth.has_given_sizes:
        name += "Pass each image's true size as " + option("image_sizes") + "."
    else:
        name += "Scale boxes that were found on resized images back to the originals."
    corners = detections.shapes.corners / np.tile(scale, 2)
    scaled = sample.with_shapes("detections", UprightBoxes.from_format(corners))
    # Factors that were fitted to these boxes find some of them by chance.
    n_found = _count_covered(scaled, n_classes, 0.5)
    return {name: scaled} if n_found >= 0.3 * len(truth) else {}


def _likely_scale(sample: Reading, n_classes: int) -> Array | None:
    """Let the pairs vote whose centres and whose sides differ by a like factor."""
    truth, detections = sample
    groups = detections.groups(n_classes)
    order = descending_within(groups, detections.scores)
    wanted = truth.groups(n_classes)[:_SAMPLED_OBJECTS]
    starts, stops = (groups[order].searchsorted(wanted, s) for s in ("left", "right"))
    sizes = np.minimum(stops - starts, _DETECTIONS_PER_VOTER)
    found = detections.shapes.corners[order[concatenated_ranges(starts, sizes)]]
    true = np.repeat(truth.shapes.corners[: len(wanted)], sizes, axis=0)
    with np.errstate(all="ignore"):
        moved = np.log((found[:, :2] + found[:, 2:]) / (true[:, :2] + true[:, 2:]))
        grown = np.log((found[:, 2:] - found[:, :2]) / (true[:, 2:] - true[:, :2]))
        agrees = (np.abs(moved - grown) < 0.15).all(axis=1)
    if np.count_nonzero(agrees) < _FEWEST_VOTES:
        return None
    moved, grown = (np.median(logs[agrees], axis=0) for logs in (moved, grown))
    # Boxes that are only shifted, or only loose, are those of a poor model.
    is_scaled = np.abs(moved - grown).max() < 0.25 * np.abs(moved).max()
    return np.exp(moved) if is_scaled else None


def other_classes(matches: Matches, origins: Origins) -> str | None:
    """Say which classes of the detections stand for others of the truth, if any do."""
    labels, is_lost = matches.labels, _is_lost(matches)
    is_detected = np.diff(matches.ranking.class_bounds) > 0
    if not (is_lost & is_detected).any():
        return None
    is_true = np.bincount(matches.truth.classes, minlength=len(labels)) > 0
    images, true, given = _best_guesses(matches, is_lost)
    advice = numbering_advice(labels, origins)
    if not (is_true & is_detected).any() and (
        is_detected.sum() > 1 or len(images) >= _FEWEST_OBJECTS
    ):
        return (
            "No detection has a class of the ground truth: "
            + wording(python="y_true", command_line="it")
            + f" holds {preview(labels[is_true])}, and "
            + wording(python="y_pred", command_line="they hold")
            + f" {preview(labels[is_detected])}. "
            + advice
        )
    if len(matches.images) < _FEWEST_IMAGES:
        images = np.arange(len(images))
    pairs = _renamed(images, true, given, is_lost)
    # Two objects of a pair may agree by chance, so only those after them count.
    if sum(n - 2 for n in pairs.values()) < _FEWEST_IMAGES - 2:
        return None
    shown = ", ".join(
        f"{labels.item(ours)!r} as {labels.item(theirs)!r}"
        for (ours, theirs), _ in pairs.most_common(3)
    )
    return (
        "The detections find objects under another class, and hardly ever under their "
        f"own: {shown}{', and more' * (len(pairs) > 3)}. They seem to number or name "
        "the classes differently from the truth. " + advice
    )


def _is_lost(matches: Matches) -> Array:
    """Flag the classes whose n best detections find under a tenth of the n objects."""
    ranks = matches.assignment.ranks[matches.assignment.objects >= 0]
    starts, n_objects = matches.ranking.class_bounds[:-1], matches.n_objects[0]
    stops = np.minimum(starts + n_objects, matches.ranking.class_bounds[1:])
    return 10 * (ranks.searchsorted(stops) - ranks.searchsorted(starts)) <= n_objects


def _best_guesses(matches: Matches, is_lost: Array) -> tuple[Array, Array, Array]:
    """Return the image, the class and the best detection's class of some objects.

    They are those of a few images for each of the largest lost classes.
    """
    truth, n_objects = matches.truth, matches.n_objects[0]
    chosen: set[int] = set()
    lost = np.flatnonzero(is_lost)
    for code in lost[np.argsort(-n_objects[lost], kind="stable")[:_SAMPLED_IMAGES]]:
        if len(chosen) >= _SAMPLED_IMAGES:
            break
        images = truth.images.compress(truth.classes == code)
        chosen.update(images[begins_run(images)][:_SAMPLED_PER_CLASS].tolist())
    images = np.array(sorted(chosen), dtype=np.intp)
    truth = truth.of_images(images)
    detections = matches.ranking.detections.of_images(images)
    pairs = detections.overlaps(truth, 0.5)
    scores = detections.scores[pairs.detections]
    pairs = pairs.take(np.lexsort((-pairs.ious, -scores, pairs.objects)))
    best, objects, _ = pairs.where(begins_run(pairs.objects))
    return truth.images[objects], truth.classes[objects], detections.classes[best]


def _renamed(
    images: Array, true: Array, given: Array, is_lost: Array
) -> Counter[tuple[int, int]]:
    """Count the images of each pair of lost classes that go with each other alone.

    A poor model spreads its confusions, or gives a class to its own objects too.
    """
    pairs = list(zip(true.tolist(), given.tolist(), strict=True))
    counts, n_true, n_given = map(Counter, (pairs, true.tolist(), given.tolist()))
    n_images = Counter(p for p, _ in set(zip(pairs, images.tolist(), strict=True)))
    return Counter(
        {
            (ours, theirs): n_images[ours, theirs]
            for (ours, theirs), n in counts.items()
            if is_lost[ours]
            and is_lost[theirs]
            and n >= _PURITY * max(n_true[ours], n_given[theirs])
            and 2 * counts[theirs, theirs] <= n_true[theirs]
            and n_images[ours, theirs] >= _FEWEST_OBJECTS
        }
    )
