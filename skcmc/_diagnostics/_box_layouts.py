"""Check whether boxes are in another format or at another scale, when few match.

Each `Hypothesis` reads a sample of the boxes in another way. It is reported if it finds
far more objects than the input does, and more than unrelated boxes would by chance.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from skcmc._diagnostics._evidence import (
    P_REFUSE,
    P_WARN,
    binomial_tail,
    log_comb,
    report,
)
from skcmc._utils._arrays import (
    Array,
    begins_run,
    concatenated_ranges,
    positions_in_runs,
    runs,
)
from skcmc._utils._messages import option, wording
from skcmc.detection._axis_aligned import AxisAlignedBoxes, are_fractions, is_inverted
from skcmc.detection._match_table import Matches
from skcmc.detection._sorting import descending_within
from skcmc.detection._table import BoxColumns, Origin

_SAMPLED_OBJECTS, _VOTES_PER_OBJECT = 300, 20
# At most this share of unrelated pairs of boxes have an IoU over each level.
_CHANCE_OF_IOU = {0.5: 1, 0.7: 1, 0.85: 4e-3}
_MEANINGS = {
    "xyxy": "left, top, right, bottom",
    "xywh": "left, top, width, height",
    "cxcywh": "centre x, centre y, width, height",
}


class Sample(NamedTuple):
    """The objects of the first images and their best detections, as plain boxes."""

    truth: BoxColumns
    detections: BoxColumns

    @classmethod
    def of(cls, truth: BoxColumns, detections: BoxColumns) -> Self:
        """Take the sample. Images that repeat another's first box add no evidence."""
        truth = truth.take(np.arange(min(len(truth), _SAMPLED_OBJECTS)))
        starts, sizes = runs(truth.images)
        firsts = np.unique(truth.shapes.corners[starts], axis=0, return_index=True)[1]
        images = truth.images[starts[np.sort(firsts)]]
        truth, detections = truth.of_images(images), detections.of_images(images)
        best = detections.take(descending_within(detections.images, detections.scores))
        most = (2 * sizes[np.sort(firsts)] + 2)[images.searchsorted(best.images)]
        is_kept = positions_in_runs(runs(best.images)[1]) < most
        return cls(*map(_as_boxes, (truth, best.where(is_kept))))

    def with_corners(
        self, corners: Array, layout: str = "xyxy", *, of_truth: bool = False
    ) -> Self:
        """Return the sample with other coordinates for the detections, or the truth."""
        shapes = AxisAlignedBoxes.from_format(corners, layout)
        if of_truth:
            return self._replace(truth=replace(self.truth, shapes=shapes))
        return self._replace(detections=replace(self.detections, shapes=shapes))

    def best_ious(self) -> Array:
        """Return each object's best IoU with a detection of any class, from 0.5 on."""
        ious = np.zeros(len(self.truth))
        pairs = self.detections.overlaps(self.truth, 0.5)
        pairs = pairs.take(descending_within(pairs.detections, pairs.ious))
        pairs = pairs.where(begins_run(pairs.detections))
        np.maximum.at(ious, pairs.objects, pairs.ious)
        return ious

    def unrelated(self) -> Iterator[Self]:
        """Yield null samples, with the detections moved to other images, or shifted."""
        images, corners = np.unique(self.truth.images), self.truth.shapes.corners
        for step in {len(images) // 2, len(images) // 3} - {0}:
            moved = np.roll(images, step)[images.searchsorted(self.detections.images)]
            order = np.argsort(moved, kind="stable")
            yield self._replace(
                detections=replace(self.detections, images=moved).take(order)
            )
        if len(images) < 3:
            size = np.median(corners[:, 2:] - corners[:, :2], axis=0)
            shifted = self.detections.shapes.corners + np.tile(size * [0.6, 0.4], 2)
            yield self.with_corners(shifted)


class Hypothesis(NamedTuple):
    """Another way to read a sample. `fit` estimates its parameters, if it has any."""

    message: str
    sample: Sample
    fit: Callable[[Sample], Sample] | None = None


def _as_boxes(boxes: BoxColumns) -> BoxColumns:
    return replace(boxes, shapes=AxisAlignedBoxes.from_format(boxes.shapes.bounds))


def check_hypotheses(
    as_read: Sample, hypotheses: list[Hypothesis], has_other_evidence: bool = False
) -> bool:
    """Report the hypothesis that finds most objects, if that is far more than now."""
    found = as_read.best_ious()
    tested = [(*_test(found, h, has_other_evidence), h.message) for h in hypotheses]
    # Among the significant ones, take that with the highest IoUs.
    p_value, _, message = min(tested, key=lambda t: (max(t[0], P_REFUSE), -t[1]))
    return report(0 if has_other_evidence and p_value < P_WARN else p_value, message)


def _test(
    found: Array, hypothesis: Hypothesis, has_other_evidence: bool
) -> tuple[float, float]:
    """Return a hypothesis's p-value, and the sum of the objects' best IoUs under it.

    `found` holds each object's best IoU as the input was read.
    """
    _, sample, fit = hypothesis
    ious, n = (fit(sample) if fit else sample).best_ious(), len(found)
    counts = {}  # the objects found, at each IoU level where that is a clear gain
    for level in _CHANCE_OF_IOU:
        n_hits = int(np.count_nonzero(ious > level))
        if n_hits > max(2 * (found > level).sum(), n / 8):
            counts[level] = n_hits
    if not counts:
        return 1.0, 0.0
    unrelated = () if has_other_evidence else sample.unrelated()
    by_chance = [(fit(s) if fit else s).best_ious() for s in unrelated]
    per_image = len(sample.detections) / len(np.unique(sample.truth.images))
    p_values = []
    for level, n_hits in counts.items():
        n_chance = max((int(np.sum(other > level)) for other in by_chance), default=0)
        prior = _CHANCE_OF_IOU[level] * (20 if fit else 1) * per_image**0.5
        p_value = min(
            _fisher_tail(n_hits, n_chance, n),
            binomial_tail(n_hits, n, n_chance / n + prior),
        )
        if n_hits == n and _CHANCE_OF_IOU[level] < 1 and not (fit or n_chance):
            p_value = min(p_value, P_WARN)  # even for a single object
        # Boxes that are merely too small or large fit better here and there.
        p_values.append(p_value if n_hits >= 0.3 * n else max(p_value, P_WARN))
    return min(p_values), float(ious.sum())


def _fisher_tail(n_hits: int, n_chance: int, n: int) -> float:
    """Return Fisher's one-sided p-value for n_hits of n against 3 * n_chance of 3n."""
    total = n_hits + 3 * n_chance
    return sum(
        math.exp(log_comb(n, k) + log_comb(3 * n, total - k) - log_comb(4 * n, total))
        for k in range(n_hits, min(n, total) + 1)
    )


def check_coordinates(
    matches: Matches, detections: BoxColumns, origins: tuple[Origin, Origin]
) -> bool:
    """Report other units, axes, a layout or a scale in which far more would match."""
    truth, n_found = matches.truth, np.count_nonzero(matches.assignment.objects >= 0)
    most_match = 2 * n_found > matches.n_objects[0].sum()
    if most_match:
        if not origins[0].has_given_sizes or origins[1].has_given_sizes:
            return False
        # The sizes that scaled the truth may be wrong where detections exceed them.
        sizes = np.array(
            [size or (np.inf, np.inf) for size in matches.images.sizes or ()]
        )
        is_outside = detections.shapes.corners[:, 2:] > 1.1 * sizes[detections.images]
        truth = truth.of_images(np.unique(detections.images[is_outside.any(axis=1)]))
    if not len(truth):
        return False
    sample = Sample.of(truth, detections)
    if not len(sample.detections):
        return False
    start = "Far more detections would match if "
    swapped = sample.detections.shapes.corners[:, [1, 0, 3, 2]]
    hypotheses = [
        Hypothesis(
            f"{start}their boxes were yxyx, with y before x. Swap x and y in each box.",
            sample.with_corners(swapped),
        )
    ]
    if truth.shapes.iou_type == "bbox":
        hypotheses += _other_layouts(sample, origins, start)
    advice = "Scale what was found on resized images back to the originals."
    if origins[0].has_given_sizes:
        advice = "Pass each image's true size as " + option("image_sizes") + "."
    for by_image in (False, True):
        x, y = np.median(_scales(sample, by_image), axis=0)
        how = "image by image" if by_image else f"by 1/{x:.3g} in x and 1/{y:.3g} in y"
        fit = partial(_rescaled, by_image=by_image)
        message = f"{start}their coordinates were scaled, {how}. " + advice
        hypotheses.append(Hypothesis(message, sample, fit))
    return _check_units(sample) or check_hypotheses(sample, hypotheses, most_match)


def _check_units(sample: Sample) -> bool:
    truth = wording(python="y_true", command_line="the truth")
    detected = wording(python="y_pred", command_line="the detections")
    sides = {
        truth: sample.truth.shapes.corners,
        detected: sample.detections.shapes.corners,
    }
    small, large = sorted(sides, key=lambda name: sides[name].max())
    if not (are_fractions(sides[small]) and sides[large].max() > 4):
        return False
    # An untrained model's numbers are small too, but constant or no valid boxes.
    is_valid = ~is_inverted(sides[small]) & (sides[small].min(axis=1) > -0.1)
    is_valid &= np.median(sides[small][:, :2]) >= 0
    is_clear = is_valid.mean() > 0.9 and len(np.unique(sides[small], axis=0)) > 2
    return report(
        0 if is_clear else P_WARN,
        "The boxes of " + small + " look normalized, within about [0, 1], while "
        "those of " + large + " look like pixels. Multiply each x and width by the "
        "image's width, and each y and height by its height.",
    )


def _other_layouts(
    sample: Sample, origins: tuple[Origin, Origin], start: str
) -> Iterator[Hypothesis]:
    """Read the four numbers of either side in other ways."""
    for index, origin in enumerate(origins):
        if "layout" in origin.skipped_checks:
            continue
        low, high = np.hsplit(sample[index].shapes.corners, 2)
        numbers = {
            "xyxy": np.hstack([low, high]),
            "xywh": np.hstack([low, high - low]),
            "cxcywh": np.hstack([(low + high) / 2, high - low]),
        }
        whose = "their" if index else "the truth's"
        known = origin.layout and [origin.layout.removesuffix("_inclusive")]
        for read_as in known or numbers:
            for layout in (other for other in numbers if other != read_as):
                message = f"{start}{whose} boxes were {layout!r} rather than "
                message += f"{read_as!r}. "
                message += _layout_advice(index, read_as, layout, origins)
                other = sample.with_corners(
                    numbers[read_as], layout, of_truth=not index
                )
                if not is_inverted(other.truth.shapes.corners).any():
                    yield Hypothesis(message, other)


def _layout_advice(
    index: int, read_as: str, layout: str, origins: tuple[Origin, Origin]
) -> str:
    origin = origins[index]
    if not origin.takes_box_format:
        return f"Rewrite each box in the file as {_MEANINGS[read_as]}."
    # To `evaluate_detections`, a side that came from a file is "xyxy" by now.
    pair = [
        "xyxy" if other.format and not origin.format else other.layout or "xyxy"
        for other in origins
    ]
    pair[index] = layout
    to_reader = f" to read_box_{origin.format}" if origin.format else ""
    reader = wording(python=to_reader, command_line="")
    return "Pass " + option("box_format", tuple(pair)) + reader + "."


def _rescaled(sample: Sample, by_image: bool) -> Sample:
    corners = sample.detections.shapes.corners / np.tile(_scales(sample, by_image), 2)
    return sample.with_corners(corners)


def _scales(sample: Sample, by_image: bool) -> Array:
    """Return the factors by which each detection's image seems to have been resized.

    Resizing scales a box's centre and its size by the same factor. So each pair of an
    object and a detection for which the two ratios agree votes for that factor.
    """
    truth, detections = sample
    starts, stops = (
        detections.images.searchsorted(truth.images, s) for s in ("left", "right")
    )
    sizes = np.minimum(stops - starts, _VOTES_PER_OBJECT)
    found = detections.shapes.corners[concatenated_ranges(starts, sizes)]
    true, images = (
        np.repeat(c, sizes, axis=0) for c in (truth.shapes.corners, truth.images)
    )
    with np.errstate(all="ignore"):
        centres = (found[:, :2] + found[:, 2:]) / (true[:, :2] + true[:, 2:])
        sides = (found[:, 2:] - found[:, :2]) / (true[:, 2:] - true[:, :2])
        shifts, growths = np.log(centres), np.log(sides)
        gaps = np.abs(shifts - growths).max(axis=1)
    scales, agrees = np.ones((len(detections), 2)), gaps < 0.15
    for image in np.unique(images[agrees] * by_image):  # all are 0 unless `by_image`
        votes = np.flatnonzero(agrees & (images * by_image == image))
        # The votes of unrelated pairs scatter, so take the one with most neighbours.
        votes = votes[np.argsort(gaps[votes])[:_SAMPLED_OBJECTS]]
        is_near = np.abs(shifts[votes, None] - shifts[votes]).max(axis=2) < 0.05
        votes = votes[is_near[is_near.sum(axis=1).argmax()]]
        shift, growth = shifts[votes].mean(axis=0), growths[votes].mean(axis=0)
        # Boxes that are only shifted, or only loose, are those of a poor model.
        if np.abs(shift).max() > max(0.1, 4 * np.abs(shift - growth).max()):
            scales[detections.images * by_image == image] = np.exp(shift)
    return scales
