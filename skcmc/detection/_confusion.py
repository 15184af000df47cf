"""The confusion matrix of detections."""

import numpy as np

from skcmc._arrays import Array
from skcmc.detection._greedy import settle
from skcmc.detection._matches import FALSE_ALARM, HIT, Matches
from skcmc.detection._ordering import descending_within, inverse
from skcmc.detection._overlap import overlapping_pairs
from skcmc.detection._protocol import passing_ious


def confusion_matrix(matches: Matches, is_kept: Array) -> Array:
    """Count true classes against those of the detections kept, by place."""
    n = matches.n_classes
    is_hit = is_kept & (matches.verdicts == HIT)
    missed = matches.truth.take(np.flatnonzero(matches.is_missed(is_hit)))
    alarms = matches.found.take(
        np.sort(matches.order[is_kept & (matches.verdicts == FALSE_ALARM)])
    )

    pairs = overlapping_pairs(alarms, missed, passing_ious(matches.protocol)[0])
    pairs = pairs.take(
        np.flatnonzero(alarms.classes[pairs.found] != missed.classes[pairs.truth])
    )
    turns = inverse(descending_within(alarms.images, alarms.scores))
    pairs = pairs.take(descending_within(turns[pairs.found], pairs.ious))
    wants, never = np.ones(len(pairs.ious), np.uint8), np.zeros(len(missed), bool)
    pairs = pairs.take(np.flatnonzero(settle(pairs.found, pairs.truth, wants, never)))

    matrix = np.diag(np.bincount(matches.classes[is_hit], minlength=n + 1))
    confused = missed.classes[pairs.truth], alarms.classes[pairs.found]
    np.add.at(matrix, confused, 1)
    np.add.at(matrix[:, n], np.delete(missed.classes, pairs.truth), 1)
    np.add.at(matrix[n], np.delete(alarms.classes, pairs.found), 1)
    return matrix
