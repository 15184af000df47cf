"""The kinds of a detector's errors, and what each costs (Bolya et al. 2020)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skcmc._storage import Stored, _schema, public
from skcmc._utils._arrays import Array, begins_run, running_total
from skcmc._utils._printing import Printable, Table
from skcmc.detection._average_precision import Curves, mean_of_defined, tie_ends
from skcmc.detection._match_table import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE, Matches
from skcmc.detection._protocol import describe_threshold
from skcmc.detection._shapes import best_of_two_kinds
from skcmc.detection._sorting import descending_within, inverse

KINDS = ("localisation", "class", "duplicate", "background", "both", "missed")
_LOCALISATION, _CLASS, _DUPLICATE, _BACKGROUND, _BOTH, _MISSED = range(len(KINDS))
_BACKGROUND_IOU = 0.1


@public
@dataclass(frozen=True, repr=False)
class ErrorBreakdown(Printable, Stored):
    """A detector's errors by kind, from :meth:`DetectionResult.error_breakdown`.

    A false positive is of the first kind that fits it, as in TIDE [1]_:

    - ``"localisation"``: its best IoU in its class is 0.1 or more, but too low.
    - ``"class"``: it would match an object of another class.
    - ``"duplicate"``: it would match an object that is already found.
    - ``"background"``: its IoU with every object is at most 0.1.
    - ``"both"``: any other; it is near an object of another class.

    An object is ``"missed"`` if it has no match, and no localisation or class
    error points at it. Crowds, and what the protocol leaves out, take no part.

    A class without objects stays out of the mAP. The ``tidecv`` package counts it as
    AP 0 if it is detected, so its costs then differ though its counts agree.

    Attributes
    ----------
    counts : dict of str to int
        The errors of each kind.
    costs : dict of str to float
        The mAP gained by fixing that kind alone, so costs do not add up. The top
        localisation or class error of an unmatched object becomes a hit; other
        false positives, and missed objects, are removed.
    mean_average_precision : float
        The mAP before any fix, at `iou_threshold`.
    iou_threshold : float
        The protocol's lowest IoU threshold.
    iou_type : str
        The geometry.

    References
    ----------
    .. [1] D. Bolya, S. Foley, J. Hays and J. Hoffman, "TIDE: A General Toolbox for
       Identifying Object Detection Errors", ECCV 2020.

    Examples
    --------
    >>> from skcmc import evaluate_detections
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "dog"]}]
    >>> found = [truth[0] | {"labels": ["cat", "cat"], "scores": [0.9, 0.8]}]
    >>> evaluate_detections(truth, found).error_breakdown()
    Detection errors
    mAP 0.5000 at IoU 0.5; a cost is the mAP gained by fixing that kind alone
      kind          count    cost
      localisation      0  0.0000
      class             1  0.5000
      duplicate         0  0.0000
      background        0  0.0000
      both              0  0.0000
      missed            0  0.0000
    """

    _record = _schema.ERROR_BREAKDOWN

    counts: dict[str, int]
    costs: dict[str, float]
    mean_average_precision: float
    iou_threshold: float
    iou_type: str = "bbox"

    def _tables(self) -> list[Table]:
        threshold = describe_threshold(self.iou_type, self.iou_threshold)
        note = (
            f"mAP {self.mean_average_precision:.4f} at {threshold}; "
            "a cost is the mAP gained by fixing that kind alone"
        )
        rows = [(kind, count, self.costs[kind]) for kind, count in self.counts.items()]
        return [Table("Detection errors", [note], rows, ("kind", "count", "cost"))]


def break_down(matches: Matches) -> ErrorBreakdown:
    """Find the kind of every error, and the mAP after fixing each kind."""
    verdicts = matches.verdicts[inverse(matches.ranking.rows)]
    kinds, targets, _ = classify(matches, np.flatnonzero(verdicts == FALSE_POSITIVE))
    targets[kinds > _CLASS] = -1  # only a localisation or class error can become a hit
    is_missed = matches.is_missed(matches.verdicts == TRUE_POSITIVE)
    fixable = _best_fixable(matches.ranking.detections.scores, targets, is_missed)
    is_missed[targets[fixable]] = False

    classes, n_objects = matches.ranking.detections.classes, matches.n_objects[0]
    missed = np.bincount(matches.truth.classes[is_missed], minlength=len(n_objects))
    before = _mean_ap(matches, classes, verdicts, n_objects)
    counts, after = [], []
    for kind in range(_MISSED):
        fixed, relabelled = np.where(kinds == kind, IGNORED, verdicts), classes.copy()
        promoted = fixable[kinds[fixable] == kind]
        fixed[promoted] = TRUE_POSITIVE
        relabelled[promoted] = matches.truth.classes[targets[promoted]]
        counts.append(int(np.count_nonzero(kinds == kind)))
        after.append(_mean_ap(matches, relabelled, fixed, n_objects))
    counts.append(int(missed.sum()))
    left = n_objects - missed
    after.append(_mean_ap(matches, classes, verdicts, left) if left.any() else 1.0)
    return ErrorBreakdown(
        dict(zip(KINDS, counts, strict=True)),
        {kind: value - before for kind, value in zip(KINDS, after, strict=True)},
        before,
        float(matches.rules.iou_thresholds[0]),
        matches.rules.iou_type,
    )


def classify(matches: Matches, false_rows: Array) -> tuple[Array, Array, Array]:
    """Return by row each false positive's kind, the object that decides it, and IoU.

    Where there is none, they are -1, -1 and NaN.
    """
    detections, passing = matches.ranking.detections, matches.rules.passing_ious[0]
    kinds, targets = np.full((2, len(detections)), -1)
    kinds[false_rows], ious = _BACKGROUND, np.full(len(detections), np.nan)
    counted = np.flatnonzero(matches.is_counted[0])
    false, truth = detections.take(false_rows), matches.truth.take(counted)
    own, other = best_of_two_kinds(
        false.overlaps_in_chunks(truth, min(_BACKGROUND_IOU, passing)),
        lambda pairs: false.classes[pairs.detections] != truth.classes[pairs.objects],
        len(false),
    )
    for kind, pairs, fits in (  # a later kind overrides an earlier one
        (_BOTH, other, other.ious > _BACKGROUND_IOU),
        (_DUPLICATE, own, own.ious >= passing),
        (_CLASS, other, other.ious >= passing),
        (_LOCALISATION, own, own.ious < passing),
    ):
        among_false, objects, overlaps = pairs.where(fits)
        rows = false_rows[among_false]
        kinds[rows], targets[rows], ious[rows] = kind, counted[objects], overlaps
    return kinds, targets, ious


def _best_fixable(scores: Array, targets: Array, is_missed: Array) -> Array:
    """Return, for each missed object, the top-scoring detection that targets it."""
    rows = np.flatnonzero(targets >= 0)
    rows = rows[is_missed[targets[rows]]]
    rows = rows[descending_within(targets[rows], scores[rows])]
    return rows[begins_run(targets[rows])]


def _mean_ap(
    matches: Matches, classes: Array, verdicts: Array, n_objects: Array
) -> float:
    """Return the mAP of the detections with these classes and verdicts, by row."""
    order = matches.ranking.detections.ranked(classes)
    verdicts, scores = verdicts[None, order], matches.ranking.detections.scores[order]
    curves = Curves(
        hits=(verdicts == TRUE_POSITIVE).view(np.uint8),
        counted=(verdicts != IGNORED).view(np.uint8),
        skipped=np.zeros(len(order), dtype=np.intp),
        bounds=running_total(np.bincount(classes, minlength=len(n_objects))),
        tie_ends=tie_ends(classes[order], scores) if matches.groups_ties else None,
        n_objects=n_objects,
    )
    interpolation = matches.rules.protocol.interpolation
    return mean_of_defined(curves.average_precision([0], interpolation))
