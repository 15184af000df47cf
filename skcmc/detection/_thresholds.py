"""Counts at a score threshold. Dropping low scores changes no other match."""

from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from skcmc._statistics._result import ScoreThreshold
from skcmc._utils._arrays import Array, ratio, runs
from skcmc._utils._validation import check_number
from skcmc.detection._match_table import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE, Matches
from skcmc.detection._matching import greedy_match
from skcmc.detection._sorting import descending_within, inverse


def is_kept(
    scores: Array, classes: Array, labels: Array, threshold: ScoreThreshold
) -> Array:
    """Flag the scores that reach their class's threshold, in their own precision."""
    limits = np.full(len(labels), -np.inf)
    if isinstance(threshold, Mapping):
        by_label = copy(threshold)  # a look-up would add keys to a defaultdict
        for code in np.flatnonzero(np.bincount(classes)):
            label = labels.item(code)
            try:
                limit = by_label[label]
            except KeyError:
                raise ValueError(
                    f"score_threshold has no entry for the detected class {label!r}. "
                    "Add one, or pass a collections.defaultdict."
                ) from None
            limits[code] = check_number(f"score_threshold[{label!r}]", limit)
    elif threshold is not None:
        limits[:] = check_number("score_threshold", threshold)
    with np.errstate(over="ignore"):
        return scores >= limits.astype(scores.dtype)[classes]


class Counts(NamedTuple):
    """True positives, false positives and missed objects."""

    tp: Array
    fp: Array
    fn: Array

    def f1(self) -> Array:
        """Return the F1, which is NaN without objects."""
        tp, fp, fn = self
        return np.where(tp + fn > 0, ratio(2 * tp, 2 * tp + fp + fn), np.nan)


def count_by_class(matches: Matches, threshold: ScoreThreshold = None) -> Counts:
    """Count at the lowest IoU threshold."""
    tp, fp = (
        np.bincount(matches.ranking.classes[flags], minlength=len(matches.labels))
        for flags in positives(matches, threshold)
    )
    return Counts(tp, fp, matches.n_objects[0] - tp)


def count_by_score(
    matches: Matches, code: int | None, groups_ties: bool
) -> tuple[Array, Counts]:
    """Return the descending scores of one class, or all, and the counts at each."""
    ranking, n_objects = matches.ranking, matches.n_objects[0]
    ranks: Any
    if code is None:
        ranks, n = np.argsort(-ranking.scores), n_objects.sum()
    else:
        ranks, n = slice(*ranking.class_bounds[code : code + 2]), n_objects[code]
    verdicts = matches.verdicts[ranks]
    scores = ranking.scores[ranks][verdicts != IGNORED]
    kept = np.add(*runs(scores)) if groups_ties else np.arange(1, len(scores) + 1)
    tp = np.cumsum(verdicts[verdicts != IGNORED])[kept - 1]
    return scores[kept - 1], Counts(tp, kept - tp, n - tp)


def confusion_matrix(matches: Matches, threshold: ScoreThreshold) -> Array:
    """Count true classes against those of the detections that are kept."""
    n, ranking = len(matches.labels), matches.ranking
    is_hit, is_false = positives(matches, threshold)
    missed = matches.truth.where(matches.is_missed(is_hit))
    false = ranking.detections.take(np.sort(ranking.rows[is_false]))

    pairs = false.overlaps(missed, matches.rules.passing_ious[0])
    differ = false.classes[pairs.detections] != missed.classes[pairs.objects]
    pairs = pairs.where(differ)
    ranks = inverse(descending_within(false.images, false.scores))[pairs.detections]
    pairs = pairs.take(descending_within(ranks, pairs.ious))
    masks, is_reusable = np.ones(len(pairs.ious), np.uint8), np.zeros(len(missed), bool)
    taken = greedy_match(pairs.detections, pairs.objects, masks, is_reusable)
    detections, objects, _ = pairs.where(taken)

    matrix = np.diag(np.bincount(ranking.classes[is_hit], minlength=n + 1))
    np.add.at(matrix, (missed.classes[objects], false.classes[detections]), 1)
    np.add.at(matrix[:, n], np.delete(missed.classes, objects), 1)
    np.add.at(matrix[n], np.delete(false.classes, detections), 1)
    return matrix


def positives(matches: Matches, threshold: ScoreThreshold) -> tuple[Array, Array]:
    """Flag, by rank, the true and the false positives that are kept."""
    kept, verdicts = kept_ranks(matches, threshold), matches.verdicts
    return kept & (verdicts == TRUE_POSITIVE), kept & (verdicts == FALSE_POSITIVE)


def kept_ranks(matches: Matches, threshold: ScoreThreshold) -> Array:
    """Flag, by rank, the detections that a threshold keeps."""
    ranking = matches.ranking
    return is_kept(ranking.scores, ranking.classes, matches.labels, threshold)
