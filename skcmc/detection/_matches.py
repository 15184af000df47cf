"""The table that every detection figure comes from: what each detection matched."""

from functools import cached_property

import numpy as np

from skcmc._arrays import Array, running_total, runs, slices
from skcmc.detection._boxes import BoxColumns
from skcmc.detection._curves import THRESHOLDS_A_WORD, is_set
from skcmc.detection._greedy import settle
from skcmc.detection._ordering import Heads, descending_within, inverse
from skcmc.detection._overlap import Pairs, overlapping_pairs
from skcmc.detection._protocol import DetectionProtocol, area_ranges, passing_ious

HIT, FALSE_ALARM, IGNORED = 1, 0, -1


class Matches:
    """Detections ranked by class and score, and matched to objects.

    A detection's *place* is its index in that ranking. Each pair of an area range
    and an IoU threshold is a matching of its own, held as one bit of a word.

    Attributes
    ----------
    order
        The row of `found` at each place.
    class_bounds
        The first place of each class, and the end.
    counts_as_object
        For each area range, which rows of `truth` must be found.
    matched
        The places of detections that match anything in any matching.
    partners
        The row of `truth` that each of those matched in the first one, or -1.
    """

    def __init__(
        self,
        truth: BoxColumns,
        found: BoxColumns,
        n_classes: int,
        protocol: DetectionProtocol,
        groups_ties: bool = False,
    ) -> None:
        if groups_ties:
            truth, found = in_coordinate_order(truth), in_coordinate_order(found)
        self.truth, self.found, self.n_classes = truth, found, n_classes
        self.protocol, self.groups_ties = protocol, groups_ties
        self.order = descending_within(found.classes, found.scores)
        self.n_cut = self._keep_top_detections()
        sizes = np.bincount(self.found.classes, minlength=n_classes)
        self.class_bounds = running_total(sizes)

        is_coco = protocol.matching == "coco"
        self._is_reusable = (
            truth.is_crowd if is_coco else truth.is_crowd | truth.is_difficult
        )
        self.counts_as_object = [
            ~self._is_reusable & (truth.areas >= low) & (truth.areas <= high)
            for low, high in area_ranges(protocol)
        ]
        self._match(self._candidate_pairs())

    def outcomes(self, area: int) -> tuple[Array, Array]:
        """Return the thresholds at which each of `matched` hits, and matches nothing.

        Both are bits in words, as in `Curves`.
        """
        shift = np.uint64(area * THRESHOLDS_A_WORD)
        hits, misses = (self._words >> shift).astype(np.uint16)
        return hits, misses

    def in_range(self, area: int) -> Array:
        """Flag, by place, the detections that are false alarms unless they match."""
        low, high = area_ranges(self.protocol)[area]
        return (self._ranked_areas >= low) & (self._ranked_areas <= high)

    def n_objects(self, area: int = 0) -> Array:
        """Count the objects of each class."""
        classes = self.truth.classes[self.counts_as_object[area]]
        return np.bincount(classes, minlength=self.n_classes)

    def is_missed(self, is_hit: Array) -> Array:
        """Flag the objects that none of some hits, flagged by place, has found."""
        is_missed = self.counts_as_object[0].copy()
        is_missed[self.partners[is_hit[self.matched]]] = False
        return is_missed

    @cached_property
    def verdicts(self) -> Array:
        """`HIT`, `FALSE_ALARM` or `IGNORED` by place, at the lowest IoU threshold."""
        verdicts = np.where(self.in_range(0), FALSE_ALARM, IGNORED).astype(np.int8)
        hits, misses = (is_set(words, 0) for words in self.outcomes(0))
        verdicts[self.matched[~misses]] = IGNORED
        verdicts[self.matched[hits]] = HIT
        return verdicts

    @cached_property
    def scores(self) -> Array:
        """The score at each place."""
        return self.found.scores[self.order]

    @cached_property
    def images(self) -> Array:
        """The image at each place."""
        return self.found.images[self.order]

    @cached_property
    def classes(self) -> Array:
        """The class at each place."""
        return np.repeat(np.arange(self.n_classes), np.diff(self.class_bounds))

    @cached_property
    def heads(self) -> Heads:
        """Tells, by place, the top detections of each image and class."""
        return Heads(self.found.groups(self.n_classes).take(self.order))

    @cached_property
    def _ranked_areas(self) -> Array:
        return self.found.box_areas.take(self.order)

    def _keep_top_detections(self) -> int:
        """Drop what lies past the protocol's cap, and return how many that was."""
        cap = self.protocol.max_detections
        if cap is None or np.bincount(self.found.images).max(initial=0) <= cap:
            return 0
        places = np.flatnonzero(self.heads.is_among_first(cap))
        n_cut = len(self.order) - len(places)
        if n_cut:
            is_kept = np.zeros(len(self.order), dtype=bool)
            is_kept[self.order[places]] = True
            self.found = self.found.take(np.flatnonzero(is_kept))
            self.order = (np.cumsum(is_kept) - 1)[self.order[places]]
            del self.heads
        return n_cut

    def _candidate_pairs(self) -> Pairs:
        """Return pairs of a place and an object, each detection's best first."""
        is_coco = self.protocol.matching == "coco"
        pairs = overlapping_pairs(
            self.found,
            self.truth,
            passing_ious(self.protocol)[0],
            n_classes=self.n_classes,
            crowds=self.truth.is_crowd if is_coco else None,
        )
        pairs = pairs._replace(found=inverse(self.order).take(pairs.found))
        # Of equal IoUs the VOC devkit takes the first, and pycocotools the last.
        if not is_coco:
            return pairs.take(descending_within(pairs.found, pairs.ious)).best()
        backwards = descending_within(pairs.found[::-1], pairs.ious[::-1])
        return pairs.take(len(backwards) - 1 - backwards)

    def _match(self, pairs: Pairs) -> None:
        starts, n_choices = runs(pairs.found)
        owners = np.repeat(np.arange(len(starts)), n_choices)
        has_choice = np.repeat(n_choices > 1, n_choices)
        counted, first_n = _bit_masks(self.counts_as_object)

        thresholds = passing_ious(self.protocol)
        in_word = list(slices(len(thresholds), THRESHOLDS_A_WORD))
        hits, claims = words = np.zeros((2, len(in_word), len(starts)), dtype=np.uint64)
        partners = np.full(len(starts), -1)
        for word, some in enumerate(in_word):
            wants = first_n[_count_reached(thresholds[some], pairs.ious)]
            # A detection turns to boxes that do not count only after those that do.
            fallback = wants & ~counted[pairs.truth] * has_choice
            rows, wants = _interleave(owners, wants ^ fallback, fallback)
            detections, objects = owners[rows], pairs.truth[rows]
            taken = settle(detections, objects, wants, self._is_reusable)
            np.add.at(claims[word], detections, taken)  # no bit twice, so + is or
            np.add.at(hits[word], detections, taken & counted[objects])
            if word == 0:
                first = np.flatnonzero(taken & np.uint64(1) != 0)
                partners[detections[first]] = objects[first]
        rows = np.flatnonzero(claims.any(axis=0))
        self.matched, self.partners = pairs.found[starts[rows]], partners[rows]
        self._words = words.take(rows, axis=2)
        every = first_n[[some.stop - some.start for some in in_word]]
        self._words[1] ^= every[:, None]  # from claims to misses


def _bit_masks(counts_as_object: list[Array]) -> tuple[Array, Array]:
    """Return the bits in which each object counts, and those of the n first IoUs."""
    lanes = [1 << (area * THRESHOLDS_A_WORD) for area in range(len(counts_as_object))]
    counted = np.zeros(len(counts_as_object[0]), dtype=np.uint64)
    for lane, counts in zip(lanes, counts_as_object, strict=True):
        counted |= counts * np.uint64(lane * (2**THRESHOLDS_A_WORD - 1))
    first_n = [sum(lanes) * (2**n - 1) for n in range(THRESHOLDS_A_WORD + 1)]
    return counted, np.array(first_n, dtype=np.uint64)


def _count_reached(thresholds: Array, ious: Array) -> Array:
    """Count the thresholds that each IoU reaches; so few are quicker than a search."""
    reached = np.zeros(len(ious), dtype=np.uint8)
    for threshold in thresholds:
        reached += ious >= threshold
    return reached


def _interleave(owners: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """List each owner's `first` bits, then its `second`, as rows and bits."""
    early, late = np.flatnonzero(first != 0), np.flatnonzero(second != 0)
    rows = np.concatenate([early, late])
    order = np.argsort(owners[rows], kind="stable")
    return rows[order], np.concatenate([first[early], second[late]])[order]


def in_coordinate_order(boxes: BoxColumns) -> BoxColumns:
    """Sort each image's boxes, so that nothing depends on how they were listed."""
    boxes = boxes.take(descending_within(boxes.images, -boxes.corners[:, 0]))
    # Only boxes with the same left edge need the slow sort by all that is known.
    _, sizes = runs(boxes.images, boxes.corners[:, 0])
    rows = np.flatnonzero(np.repeat(sizes > 1, sizes))
    tied, order = boxes.take(rows), np.arange(len(boxes))
    details = (tied.is_difficult, tied.is_crowd, tied.areas, tied.box_areas)
    keys = [key for key in details if key is not None]
    keys += [tied.classes, *tied.corners.T[::-1], tied.images]
    order[rows] = rows[np.lexsort(keys)]
    return boxes.take(order)
