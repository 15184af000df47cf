"""Matching detections to objects, greedily by descending score.

For one image, class and IoU threshold, COCO's rule is::

    for detection in sorted(detections, key=score, reverse=True):
        free = [o for o in objects if iou(detection, o) >= threshold and not taken[o]]
        if free:
            best = max(free, key=lambda o: (counts[o], iou(detection, o)))
            taken[best] = not is_crowd[best]

The detection is then a true positive, or is ignored if `best` does not count. Without
any, it is a false positive. VOC's rule differs in that a detection tries only the
object that it overlaps most, be it taken or not.

Here all of them are matched at once. `_candidates` lists the pairs in the order in
which the loop would try them, and `greedy_match` decides those that no longer wait for
an earlier one. The thresholds and the area ranges are the bits of one integer.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from skcmc._utils._arrays import Array, begins_run, runs, slices
from skcmc.detection._match_table import (
    THRESHOLDS_PER_WORD,
    Assignment,
    Matches,
    Ranking,
)
from skcmc.detection._protocol import Rules
from skcmc.detection._shapes import Overlaps, best_of_two_kinds
from skcmc.detection._sorting import descending_within, inverse, sort_with_index
from skcmc.detection._table import BoxColumns, Images

# A round that decides a smaller share of the pairs is slower than a Python loop.
_LEAST_PROGRESS = 0.03


def match(
    truth: BoxColumns,
    detections: BoxColumns,
    labels: Array,
    images: Images,
    rules: Rules,
    groups_ties: bool,
) -> Matches:
    """Rank the detections, and match them at every IoU threshold and area range."""
    if groups_ties:
        truth, detections = in_coordinate_order(truth), in_coordinate_order(detections)
    rows = detections.ranked(detections.classes)
    ranking = _capped(Ranking(detections, rows, len(labels)), rules)
    is_reusable, is_counted = _objects_that_count(truth, rules)
    candidates = _candidates(ranking, truth, rules)
    assignment = _assign(candidates, is_counted, is_reusable, rules.passing_ious)
    return Matches(
        labels, images, rules, groups_ties, truth, is_counted, ranking, assignment
    )


def in_coordinate_order(boxes: BoxColumns) -> BoxColumns:
    """Sort each image's boxes, so that nothing depends on how they were listed."""
    boxes = replace(boxes, tie_order=None)
    boxes = boxes.take(descending_within(boxes.images, -boxes.shapes.corners[:, 0]))
    # Only boxes with the same left edge need the slow sort by all that is known.
    _, sizes = runs(boxes.images, boxes.shapes.corners[:, 0])
    rows = np.flatnonzero(np.repeat(sizes > 1, sizes))
    tied, order = boxes.take(rows), np.arange(len(boxes))
    flags = tied.is_ignored, tied.is_difficult, tied.is_crowd
    details = (*flags, tied.areas, tied.shapes.areas)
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
    """Flag the objects that can match many times, and those that count in each range.

    The former are crowds and, under VOC's rules, difficult objects. They never count.
    """
    is_reusable = truth.is_crowd | (truth.is_difficult & (not rules.counts_difficult))
    counts = ~(is_reusable | truth.shapes.is_blank)
    if rules.is_federated and truth.is_ignored is not None:
        counts &= ~truth.is_ignored
    return is_reusable, [
        counts & (truth.areas >= low) & (truth.areas <= high)
        for low, high in rules.area_ranges
    ]


def _candidates(ranking: Ranking, truth: BoxColumns, rules: Rules) -> Overlaps:
    """Return the pairs that pass the lowest threshold, by rank and then as tried.

    Their `detections` are ranks, not rows.
    """
    detections, ranks = ranking.detections, inverse(ranking.rows)
    search = truth, rules.passing_ious[0], ranking.n_classes, truth.is_crowd
    if rules.takes_free_objects:
        pairs = detections.overlaps(*search)
        # Of two objects with equal IoUs, COCO prefers the last.
        rows, objects, ious = (column[::-1] for column in pairs)
        order = descending_within(ranks[rows], ious)
    else:  # VOC tries only the best object, and then the best crowd region
        best = best_of_two_kinds(
            detections.overlaps_in_chunks(*search),
            lambda pairs: truth.is_crowd[pairs.objects],
            len(detections),
        )
        rows, objects, ious = map(np.concatenate, zip(*best, strict=True))
        order = sort_with_index(ranks[rows])
    return Overlaps(ranks[rows[order]], objects[order], ious[order])


def _assign(
    pairs: Overlaps, is_counted: list[Array], is_reusable: Array, thresholds: Array
) -> Assignment:
    """Match the candidate `pairs` in every area range and at every threshold.

    Each such matching is one bit of a 64-bit word, which has room for 4 area ranges
    of 16 thresholds. More thresholds take more words.
    """
    starts, n_choices = runs(pairs.detections)
    detection_of_pair = np.repeat(np.arange(len(starts)), n_choices)
    has_choice = np.repeat(n_choices > 1, n_choices)
    counted, first_n = _bit_masks(is_counted)

    chunks = list(slices(len(thresholds), THRESHOLDS_PER_WORD))
    hits, matched = np.zeros((2, len(chunks), len(starts)), dtype=np.uint64)
    first_pairs = np.full(len(starts), -1)  # each detection's pair in bit 0
    for word, chunk in enumerate(chunks):
        masks = first_n[thresholds[chunk].searchsorted(pairs.ious, "right")]
        # A detection tries the ignored objects only after all that count.
        fallback = masks & ~counted[pairs.objects] * has_choice
        order, masks = _interleave(detection_of_pair, masks ^ fallback, fallback)
        detections, objects = detection_of_pair[order], pairs.objects[order]
        taken = greedy_match(detections, objects, masks, is_reusable)
        np.add.at(matched[word], detections, taken)  # no bit twice, so + acts as |
        np.add.at(hits[word], detections, taken & counted[objects])
        if word == 0:
            first = np.flatnonzero(taken & 1 != 0)
            first_pairs[detections[first]] = order[first]
    kept = np.flatnonzero(matched.any(axis=0))
    all_bits = first_n[[chunk.stop - chunk.start for chunk in chunks]]
    first_pairs = first_pairs[kept]
    return Assignment(
        ranks=pairs.detections[starts[kept]],
        objects=np.where(first_pairs >= 0, pairs.objects[first_pairs], -1),
        ious=pairs.ious[first_pairs],
        hits=hits.take(kept, axis=1),
        misses=matched.take(kept, axis=1) ^ all_bits[:, None],
    )


def _bit_masks(is_counted: list[Array]) -> tuple[Array, Array]:
    """Return the bits in which each object counts, and a table of threshold masks.

    Entry n of the table has the bits of the n lowest thresholds, in every area range.
    """
    range_bits = [1 << (area * THRESHOLDS_PER_WORD) for area in range(len(is_counted))]
    counted = np.zeros(len(is_counted[0]), dtype=np.uint64)
    for range_bit, flags in zip(range_bits, is_counted, strict=True):
        counted |= flags * np.uint64(range_bit * (2**THRESHOLDS_PER_WORD - 1))
    first_n = [sum(range_bits) * (2**n - 1) for n in range(THRESHOLDS_PER_WORD + 1)]
    return counted, np.array(first_n, dtype=np.uint64)


def _interleave(detections: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """List each detection's pairs with their `first` masks, then with their `second`.

    Returns the index of each pair and its mask. Empty masks are left out.
    """
    early, late = np.flatnonzero(first != 0), np.flatnonzero(second != 0)
    pairs = np.concatenate([early, late])
    order = np.argsort(detections[pairs], kind="stable")
    return pairs[order], np.concatenate([first[early], second[late]])[order]


def greedy_match(
    detections: Array, objects: Array, masks: Array, is_reusable: Array
) -> Array:
    """Match pairs in their order, and return the bits in which each is matched.

    `masks` has a bit for each matching in which a pair overlaps enough. The pair is
    matched in those in which its detection and its object are both still free. Objects
    flagged `is_reusable` stay free. Pairs must be grouped by detection.

    `_match_in_turn` is the plain loop. But a pair depends only on earlier pairs that
    share a side with it, so each round here decides all that come first on both sides.
    """
    taken = np.zeros_like(masks)
    if not len(masks):
        return taken
    detection_used = np.zeros(detections.max() + 1, dtype=masks.dtype)
    object_used = np.zeros(len(is_reusable), dtype=masks.dtype)
    first_pair = np.empty(len(is_reusable), dtype=np.intp)
    pairs: Array = np.arange(len(masks))
    while pairs.size:
        first_pair[objects] = len(taken)
        np.minimum.at(first_pair, objects, pairs)
        reusable = is_reusable[objects]
        ready = np.flatnonzero(
            begins_run(detections) & ((first_pair[objects] == pairs) | reusable)
        )
        bits = masks[ready]
        taken[pairs[ready]] = bits
        detection_used[detections[ready]] |= bits
        object_used[objects[ready]] |= bits * ~reusable[ready]

        masks = masks & ~(detection_used[detections] | object_used[objects])
        left = np.flatnonzero(masks != 0)
        is_stalled = len(left) > (1 - _LEAST_PROGRESS) * len(pairs)
        pairs, detections, objects, masks = (
            column[left] for column in (pairs, detections, objects, masks)
        )
        if is_stalled:
            taken[pairs] = _match_in_turn(detections, objects, masks, is_reusable)
            break
    return taken


def _match_in_turn(
    detections: Array, objects: Array, masks: Array, is_reusable: Array
) -> Array:
    """Match pairs one by one, for long chains in which each waits for the last."""
    detection_used: defaultdict[int, int] = defaultdict(int)
    object_used: defaultdict[int, int] = defaultdict(int)
    taken = np.zeros_like(masks)
    columns = (detections, objects, masks, is_reusable[objects])
    for pair, row in enumerate(zip(*(c.data for c in columns), strict=True)):
        detection, box, mask, reusable = row
        if bits := mask & ~(detection_used[detection] | object_used[box]):
            taken[pair] = bits
            detection_used[detection] |= bits
            object_used[box] |= 0 if reusable else bits
    return taken
