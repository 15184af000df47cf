"""The outcome of matching, from which every detection statistic comes.

A *row* indexes the ground truth or the detections, as they are listed. A *rank*
indexes the detections in order of class and descending score. Each pair of an area
range and an IoU threshold is a matching of its own, held as one bit of a word.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skcmc._utils._arrays import Array
from skcmc.detection._protocol import Rules
from skcmc.detection._table import BoxColumns, Images

TRUE_POSITIVE, FALSE_POSITIVE, IGNORED = 1, 0, -1
THRESHOLDS_PER_WORD = 16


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

    def is_among_top(self, k: int) -> Array:
        """Flag the ranks of the top `k` detections of each image and class.

        Under LVIS's rules, they are those of each image.
        """
        if self.detections.ranks_in_image is not None:
            return self.detections.ranks_in_image.take(self.rows) < k
        # An entry is in its group's top k if the one k places before is in another.
        images = self.detections.images
        order, classes = self._by_image_and_class
        is_top = np.ones(len(order), dtype=bool)
        differs = (images[k:] != images[:-k]) | (classes[k:] != classes[:-k])
        is_top[order[k:]] = differs
        return is_top

    @cached_property
    def _by_image_and_class(self) -> tuple[Array, Array]:
        """The ranks in order of image and class, and the class of each."""
        # NumPy sorts integers of up to 16 bits by counting, which is much faster.
        images = self.detections.images
        narrow = images.astype(np.min_scalar_type(images.max(initial=0)))
        order = narrow.take(self.rows).argsort(kind="stable")
        return order, self.classes.take(order)


class Assignment(NamedTuple):
    """The detections that are matched at any IoU threshold, in any area range."""

    ranks: Array  # ascending
    objects: Array  # each one's object at the lowest threshold and all areas, or -1
    ious: Array  # of that match
    hits: Array  # (n_words, n_ranks): the bits in which it is a true positive
    misses: Array  # the bits in which it is unmatched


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
        shift = area * THRESHOLDS_PER_WORD
        hits, misses = self.assignment.hits, self.assignment.misses
        return (hits >> shift).astype(np.uint16), (misses >> shift).astype(np.uint16)

    def in_range(self, area: int) -> Array:
        """Flag, by rank, the detections that are false positives unless they match."""
        low, high = self.rules.area_ranges[area]
        detections = self.ranking.detections
        in_range = (detections.shapes.areas >= low) & (detections.shapes.areas <= high)
        if detections.is_ignored_if_unmatched is not None:
            in_range &= ~detections.is_ignored_if_unmatched
        return in_range.take(self.ranking.rows)

    @cached_property
    def n_objects(self) -> list[Array]:
        """For each area range, the number of objects of each class."""
        classes, n = self.truth.classes, len(self.labels)
        return [np.bincount(classes.compress(f), minlength=n) for f in self.is_counted]

    def is_missed(self, is_hit: Array) -> Array:
        """Flag the false negatives, given the true positives as flags by rank."""
        is_missed = self.is_counted[0].copy()
        is_missed[self.assignment.objects[is_hit[self.assignment.ranks]]] = False
        return is_missed

    @cached_property
    def verdicts(self) -> Array:
        """TRUE_POSITIVE, FALSE_POSITIVE or IGNORED by rank, at the lowest threshold."""
        verdicts = np.where(self.in_range(0), FALSE_POSITIVE, IGNORED).astype(np.int8)
        hits, misses = (is_set(words, 0) for words in self.outcomes(0))
        verdicts[self.assignment.ranks[~misses]] = IGNORED
        verdicts[self.assignment.ranks[hits]] = TRUE_POSITIVE
        return verdicts


def is_set(words: Array, threshold: int) -> Array:
    """Flag the entries whose bit for a threshold is set."""
    word, bit = divmod(int(threshold), THRESHOLDS_PER_WORD)
    return words[word] & (1 << bit) != 0
