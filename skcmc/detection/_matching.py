"""Matching detections to objects, stage by stage.

A *row* indexes the ground truth or the detections, as they are listed. A *rank*
indexes the detections in order of class and falling score. Each pair of an area
range and an IoU threshold is a matching of its own, held as one bit of a word.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skcmc._utils._arrays import Array, begins_run, runs, slices
from skcmc.detection._geometry import Overlaps
from skcmc.detection._protocol import Rules
from skcmc.detection._sorting import descending_within, inverse, narrowed, stable_order
from skcmc.detection._table import BoxColumns, Images

TRUE_POSITIVE, FALSE_POSITIVE, IGNORED = 1, 0, -1
THRESHOLDS_PER_WORD = 16
# A round that settles a smaller share of the pairs is slower than a Python loop.
_LEAST_PROGRESS = 0.03


class Ranking:
    """The row of `detections` at each rank, and their columns by rank."""

    def __init__(self, detections: BoxColumns, rows: Array, n_classes: int) -> None:
        self.detections, self.rows, self.n_classes = detections, rows, n_classes

    @cached_property
    def class_bounds(self) -> Array:
        """The first rank of each class, and the end."""
        codes = np.arange(self.n_classes + 1)
        return self.detections.classes.searchsorted(codes, sorter=self.rows)

    @cached_property
    def classes(self) -> Array:
        """The class at each rank."""
        return np.repeat(np.arange(self.n_classes), np.diff(self.class_bounds))

    @cached_property
    def scores(self) -> Array:
        """The score at each rank."""
        return self.detections.scores.take(self.rows)

    @cached_property
    def images(self) -> Array:
        """The image at each rank."""
        return self.detections.images.take(self.rows)

    @cached_property
    def areas(self) -> Array:
        """The area at each rank."""
        return self.detections.shapes.areas.take(self.rows)

    def is_among_top(self, k: int) -> Array:
        """Flag the ranks of the top `k` detections of each image and class.

        Under LVIS's rules, they are those of each image.
        """
        if self.detections.places is not None:
            return self.detections.places.take(self.rows) < k
        images, (order, classes) = self.detections.images, self._by_image_and_class
        is_early = np.ones(len(order), dtype=bool)
        differs = (images[k:] != images[:-k]) | (classes[k:] != classes[:-k])
        is_early[order[k:]] = differs
        return is_early

    @cached_property
    def _by_image_and_class(self) -> tuple[Array, Array]:
        """The ranks in order of image and class, and the class of each."""
        order = stable_order(narrowed(self.detections.images).take(self.rows))
        classes = narrowed(np.arange(self.n_classes)).repeat(np.diff(self.class_bounds))
        return order, classes.take(order)


class Assignment(NamedTuple):
    """The detections that match anything in any matching."""

    ranks: Array  # rising
    objects: Array  # the row that each matched in the first matching, or -1
    ious: Array  # of that match
    hits: Array  # (n_words, n_ranks): the matchings in which its object counts
    misses: Array  # those in which it matched nothing


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """The table that every detection statistic comes from."""

    labels: Array
    images: Images
    rules: Rules
    groups_ties: bool
    truth: BoxColumns
    is_counted: list[Array]  # for each area range, the objects that must be found
    ranking: Ranking
    assignment: Assignment
    frequencies: Array | None = None  # LVIS's letter for each class
    check_input: bool = True  # whether statistics and intervals make their own checks

    def outcomes(self, area: int) -> tuple[Array, Array]:
        """Return the assignment's hits and misses in an area range, by threshold."""
        shift = np.uint64(area * THRESHOLDS_PER_WORD)
        hits, misses = self.assignment.hits, self.assignment.misses
        return (hits >> shift).astype(np.uint16), (misses >> shift).astype(np.uint16)

    def in_range(self, area: int) -> Array:
        """Flag, by rank, the detections that are false positives unless they match."""
        low, high = self.rules.area_ranges[area]
        ranking = self.ranking
        in_range = (ranking.areas >= low) & (ranking.areas <= high)
        if ranking.detections.is_excused is not None:
            in_range &= ~ranking.detections.is_excused.take(ranking.rows)
        return in_range

    @cached_property
    def n_objects(self) -> list[Array]:
        """For each area range, the number of objects of each class."""
        classes, n = self.truth.classes, len(self.labels)
        return [np.bincount(classes.compress(f), minlength=n) for f in self.is_counted]

    def is_missed(self, is_hit: Array) -> Array:
        """Flag the objects that none of some hits, flagged by rank, has found."""
        is_missed = self.is_counted[0].copy()
        is_missed[self.assignment.objects[is_hit[self.assignment.ranks]]] = False
        return is_missed

    @cached_property
    def verdicts(self) -> Array:
        """What the detection at each rank is, at the lowest IoU threshold."""
        verdicts = np.where(self.in_range(0), FALSE_POSITIVE, IGNORED).astype(np.int8)
        hits, misses = (is_set(words, 0) for words in self.outcomes(0))
        verdicts[self.assignment.ranks[~misses]] = IGNORED
        verdicts[self.assignment.ranks[hits]] = TRUE_POSITIVE
        return verdicts


def match(
    truth: BoxColumns,
    detections: BoxColumns,
    labels: Array,
    images: Images,
    rules: Rules,
    groups_ties: bool,
) -> Matches:
    """Run all stages."""
    if groups_ties:
        truth, detections = in_coordinate_order(truth), in_coordinate_order(detections)
    rows = detections.ranked(detections.classes)
    ranking = _capped(Ranking(detections, rows, len(labels)), rules)
    is_left_out, is_counted = _objects_that_count(truth, rules)
    candidates = _candidates(ranking, truth, rules)
    assignment = _assign(candidates, is_counted, is_left_out, rules.passing_ious)
    return Matches(
        labels, images, rules, groups_ties, truth, is_counted, ranking, assignment
    )


def is_set(words: Array, threshold: int) -> Array:
    """Flag the entries whose bit for a threshold is set."""
    word, bit = divmod(int(threshold), THRESHOLDS_PER_WORD)
    return words[word] & (1 << bit) != 0


def in_coordinate_order(boxes: BoxColumns) -> BoxColumns:
    """Sort each image's boxes, so that nothing depends on how they were listed."""
    boxes = replace(boxes, tie_order=None)
    boxes = boxes.take(descending_within(boxes.images, -boxes.shapes.corners[:, 0]))
    # Only boxes with the same left edge need the slow sort by all that is known.
    _, sizes = runs(boxes.images, boxes.shapes.corners[:, 0])
    rows = np.flatnonzero(np.repeat(sizes > 1, sizes))
    tied, order = boxes.take(rows), np.arange(len(boxes))
    details = (
        tied.is_ignored,
        tied.is_difficult,
        tied.is_crowd,
        tied.areas,
        tied.shapes.areas,
    )
    keys = [*tied.shapes.contents.T, *(key for key in details if key is not None)]
    keys += [tied.classes, *tied.shapes.outlines.T[::-1], tied.images]
    order[rows] = rows[np.lexsort(keys)]
    return boxes.take(order)


def _capped(ranking: Ranking, rules: Rules) -> Ranking:
    """Drop the detections that lie past the protocol's cap."""
    cap, detections = rules.protocol.max_detections, ranking.detections
    if cap is None or np.bincount(detections.images).max(initial=0) <= cap:
        return ranking
    rows = ranking.rows[ranking.is_among_top(cap)]
    if len(rows) == len(detections):
        return ranking
    is_kept = np.zeros(len(detections), dtype=bool)
    is_kept[rows] = True
    rows = (np.cumsum(is_kept) - 1)[rows]
    return Ranking(detections.where(is_kept), rows, ranking.n_classes)


def _objects_that_count(truth: BoxColumns, rules: Rules) -> tuple[Array, list[Array]]:
    """Flag the objects that never count, and those that do in each area range."""
    is_left_out = truth.is_crowd | (truth.is_difficult & (not rules.counts_difficult))
    counts = ~(is_left_out | truth.shapes.is_blank)
    if rules.is_federated and truth.is_ignored is not None:
        counts &= ~truth.is_ignored
    return is_left_out, [
        counts & (truth.areas >= low) & (truth.areas <= high)
        for low, high in rules.area_ranges
    ]


def _candidates(ranking: Ranking, truth: BoxColumns, rules: Rules) -> Overlaps:
    """Return pairs of a rank and an object that it may take, its best one first."""
    pairs = ranking.detections.overlaps(
        truth,
        rules.passing_ious[0],
        n_classes=ranking.n_classes,
        crowds=truth.is_crowd,
    )
    ranks = inverse(ranking.rows, pairs.detections)
    pairs = Overlaps(ranks, pairs.objects, pairs.ious)
    if rules.prefers_last_object:
        order = len(ranks) - 1 - descending_within(ranks[::-1], pairs.ious[::-1])
    else:
        order = descending_within(ranks, pairs.ious)
    pairs = pairs.take(order)
    if rules.takes_free_objects:
        return pairs
    # The best object, and then the best crowd region as a fallback.
    is_crowd = truth.is_crowd[pairs.objects]
    order = np.argsort(2 * pairs.detections + is_crowd, kind="stable")
    return pairs.take(order[begins_run(pairs.detections[order], is_crowd[order])])


def _assign(
    pairs: Overlaps, is_counted: list[Array], is_left_out: Array, thresholds: Array
) -> Assignment:
    """Let each detection in turn take an object. One that is left out stays free."""
    starts, n_choices = runs(pairs.detections)
    owners = np.repeat(np.arange(len(starts)), n_choices)
    has_choice = np.repeat(n_choices > 1, n_choices)
    counted, first_n = _bit_masks(is_counted)

    in_word = list(slices(len(thresholds), THRESHOLDS_PER_WORD))
    hits, claims = np.zeros((2, len(in_word), len(starts)), dtype=np.uint64)
    partners = np.full(len(starts), -1)  # the pair of each in the first matching
    for word, some in enumerate(in_word):
        wants = first_n[_count_reached(thresholds[some], pairs.ious)]
        # A detection turns to objects that do not count only after those that do.
        fallback = wants & ~counted[pairs.objects] * has_choice
        turns, wants = _interleave(owners, wants ^ fallback, fallback)
        detections, objects = owners[turns], pairs.objects[turns]
        taken = settle(detections, objects, wants, is_left_out)
        np.add.at(claims[word], detections, taken)  # no bit twice, so + is or
        np.add.at(hits[word], detections, taken & counted[objects])
        if word == 0:
            first = np.flatnonzero(taken & np.uint64(1) != 0)
            partners[detections[first]] = turns[first]
    matched = np.flatnonzero(claims.any(axis=0))
    every = first_n[[some.stop - some.start for some in in_word]]
    partners = partners[matched]
    return Assignment(
        ranks=pairs.detections[starts[matched]],
        objects=np.where(partners >= 0, pairs.objects[partners], -1),
        ious=pairs.ious[partners],
        hits=hits.take(matched, axis=1),
        misses=claims.take(matched, axis=1) ^ every[:, None],
    )


def _bit_masks(is_counted: list[Array]) -> tuple[Array, Array]:
    """Return the bits in which each object counts, and those of the n first IoUs."""
    lanes = [1 << (area * THRESHOLDS_PER_WORD) for area in range(len(is_counted))]
    counted = np.zeros(len(is_counted[0]), dtype=np.uint64)
    for lane, flags in zip(lanes, is_counted, strict=True):
        counted |= flags * np.uint64(lane * (2**THRESHOLDS_PER_WORD - 1))
    first_n = [sum(lanes) * (2**n - 1) for n in range(THRESHOLDS_PER_WORD + 1)]
    return counted, np.array(first_n, dtype=np.uint64)


def _count_reached(thresholds: Array, ious: Array) -> Array:
    """Count the thresholds that each IoU reaches; so few are quicker than a search."""
    reached = np.zeros(len(ious), dtype=np.uint8)
    for threshold in thresholds:
        reached += ious >= threshold
    return reached


def _interleave(owners: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """List each owner's `first` bits, then its `second`, as pairs and bits."""
    early, late = np.flatnonzero(first != 0), np.flatnonzero(second != 0)
    pairs = np.concatenate([early, late])
    order = np.argsort(owners[pairs], kind="stable")
    return pairs[order], np.concatenate([first[early], second[late]])[order]


def settle(
    detections: Array, objects: Array, wants: Array, is_reusable: Array
) -> Array:
    """Return the bits that each pair in turn takes, of those free on both its sides.

    Pairs must be grouped by detection, and objects flagged `is_reusable` stay free.
    A pair depends only on earlier pairs that share a side with it, so each round
    settles all pairs that are the first one left on both sides.
    """
    taken = np.zeros_like(wants)
    if not len(wants):
        return taken
    detection_used = np.zeros(detections.max() + 1, dtype=wants.dtype)
    object_used = np.zeros(len(is_reusable), dtype=wants.dtype)
    first_pair = np.empty(len(is_reusable), dtype=np.intp)
    pairs: Array = np.arange(len(wants))
    while pairs.size:
        first_pair[objects] = len(taken)
        np.minimum.at(first_pair, objects, pairs)
        reusable = is_reusable[objects]
        ready = np.flatnonzero(
            begins_run(detections) & ((first_pair[objects] == pairs) | reusable)
        )
        bits = wants[ready]
        taken[pairs[ready]] = bits
        detection_used[detections[ready]] |= bits
        object_used[objects[ready]] |= bits * ~reusable[ready]

        wants = wants & ~(detection_used[detections] | object_used[objects])
        left = np.flatnonzero(wants != 0)
        is_stalled = len(left) > (1 - _LEAST_PROGRESS) * len(pairs)
        pairs, detections, objects, wants = (
            column[left] for column in (pairs, detections, objects, wants)
        )
        if is_stalled:
            taken[pairs] = _settle_in_turn(detections, objects, wants, is_reusable)
            break
    return taken


def _settle_in_turn(
    detections: Array, objects: Array, wants: Array, is_reusable: Array
) -> Array:
    """Settle pairs one by one, for long chains in which each waits for the last."""
    detection_used: defaultdict[int, int] = defaultdict(int)
    object_used: defaultdict[int, int] = defaultdict(int)
    taken = np.zeros_like(wants)
    columns = (detections, objects, wants, is_reusable[objects])
    for pair, row in enumerate(zip(*(c.data for c in columns), strict=True)):
        detection, box, wanted, reusable = row
        if bits := wanted & ~(detection_used[detection] | object_used[box]):
            taken[pair] = bits
            detection_used[detection] |= bits
            object_used[box] |= 0 if reusable else bits
    return taken
