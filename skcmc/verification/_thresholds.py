"""Thresholds: the decisions that one makes, and the ways to choose one.

The functions here return a distance, which accepts the pairs at or under it.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcmc._statistics._false_rates import SLACK, last_within
from skcmc._storage import Stored, _schema, public
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._printing import Printable, Table
from skcmc.verification._roc import (
    Counts,
    Roc,
    at_observed,
    best_corner,
    last_before_eer,
    next_observed,
)

_COUNTS = ("tp", "fp", "fn", "tn")
_RATES = ("accuracy", "error_rate", "precision", "recall", "fpr", "hter")


@public
@dataclass(frozen=True, repr=False)
class OperatingPoint(Printable, Stored):
    """Counts and rates, as :meth:`VerificationResult.at_threshold` returns them.

    Attributes
    ----------
    threshold : float
        The threshold, in the units of the scores.
    tp, fp, fn, tn : int or float
        Genuine pairs accepted, impostors accepted, genuine pairs rejected and
        impostors rejected; with `sample_weight`, their weights.

    Examples
    --------
    >>> from skcmc import evaluate_verification
    >>> result = evaluate_verification([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9])
    >>> point = result.at_threshold(0.5)
    >>> point.tp, point.fp, point.accuracy
    (2, 1, 0.75)
    """

    _record = _schema.OPERATING_POINT

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float

    @property
    def accuracy(self) -> float:
        """The share of pairs decided correctly."""
        return _share(self.tp + self.tn, self.fp + self.fn)

    @property
    def error_rate(self) -> float:
        """The share of pairs decided wrongly."""
        return _share(self.fp + self.fn, self.tp + self.tn)

    @property
    def precision(self) -> float:
        """The share of accepted pairs that are genuine; NaN if none is accepted."""
        return _share(self.tp, self.fp)

    @property
    def recall(self) -> float:
        """The share of genuine pairs accepted: the TAR, or 1 - FRR."""
        return _share(self.tp, self.fn)

    @property
    def fpr(self) -> float:
        """scikit-learn's name for `far`."""
        return self.far

    @property
    def far(self) -> float:
        """The false accept rate, or FMR: the share of impostor pairs accepted."""
        return _share(self.fp, self.tn)

    @property
    def frr(self) -> float:
        """The false reject rate, or FNMR: the share of genuine pairs rejected."""
        return _share(self.fn, self.tp)

    @property
    def hter(self) -> float:
        """The half total error rate: the mean of FAR and FRR."""
        return (self.far + self.frr) / 2

    @property
    def confusion_matrix(self) -> Array:
        """``[[tn, fp], [fn, tp]]``, as scikit-learn lays it out."""
        return np.array([[self.tn, self.fp], [self.fn, self.tp]])

    def summary(self) -> dict[str, float]:
        """Return the counts and rates by name."""
        return {name: getattr(self, name) for name in (*_COUNTS, *_RATES)}

    def _tables(self) -> list[Table]:
        rows = list(self.summary().items())
        return [Table(f"Pairs at threshold {self.threshold:g}", [], rows)]


def _share(part: float, rest: float) -> float:
    return float(ratio(part, part + rest))


def at_far(roc: Roc, far: float) -> Any:
    """Return the highest observed distance within a FAR, or -inf."""
    fp = roc.corners.fp
    near = _around(roc, last_within(fp, fp[-1], far))
    last = last_within(near.fp, fp[-1], far)
    return near.distances[last] if last >= 0 else -np.inf


def at_frr(roc: Roc, frr: float) -> Any:
    """Return the lowest observed distance within an FRR."""
    distances, tp, _ = roc.corners
    allowed = frr * tp[-1] * SLACK
    first = bisect_left(tp, True, key=lambda n: bool(tp[-1] - n <= allowed))
    return distances[first // 2 - 1] if first else _around(roc, 0).distances[0]


def at_eer(roc: Roc, midpoint: bool) -> Any:
    """Return the lowest observed distance at which FAR and FRR are closest."""
    _, tp, fp = roc.corners
    near = _around(roc, last_before_eer(tp, fp))
    gaps = np.abs(near.fp / fp[-1] + near.tp / tp[-1] - 1)
    distance = near.distances[(gaps <= gaps.min() + (SLACK - 1)).argmax()]
    return _midway_past(roc, distance, at_end=distance) if midpoint else distance


def at_best_accuracy(roc: Roc) -> Any:
    """Return the lowest threshold of best accuracy, midway between two scores."""
    best, _ = best_corner(roc.corners, 1, 1)
    if not best:
        return -np.inf
    return _midway_past(roc, roc.corners.distances[best // 2 - 1], at_end=np.inf)


def _midway_past(roc: Roc, distance: Any, at_end: Any) -> Any:
    """Move a threshold halfway to the next score, which changes no decision."""
    following = next_observed(roc.pairs, distance)
    if following is None:
        return at_end
    middle = float(distance) / 2 + float(following) / 2
    # Next to an infinity, or between neighbouring floats, there is no middle.
    dtype = roc.pairs.dtype if roc.pairs.dtype.kind == "f" else np.dtype(float)
    return middle if distance <= dtype.type(middle) < following else distance


def _around(roc: Roc, corner: int) -> Counts:
    """Return every point of the ROC between the genuine scores around a corner."""
    distances, index = roc.corners.distances, corner // 2
    low = distances[index - 1] if index else -np.inf
    high = distances[index] if index < len(distances) else np.inf
    return at_observed(roc.pairs, low, high)
