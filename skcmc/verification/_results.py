"""The result of verification."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._search._rows import as_limit, as_number, as_scores, widened
from skcmc._statistics._groups import Grouping, GroupResults
from skcmc._statistics._intervals import Estimate, Undefined
from skcmc._statistics._result import GroupFacts, Result, sample_mismatch
from skcmc._statistics._table import VERIFICATION, Statistic
from skcmc._storage import State, _schema, public
from skcmc._utils._arrays import Array, ratio, read_only, reduce_runs
from skcmc._utils._printing import Table, describe_options
from skcmc._utils._validation import check_flag, check_fraction
from skcmc.verification import _thresholds
from skcmc.verification._error_rates import ErrorRate
from skcmc.verification._influence import PairStatistic
from skcmc.verification._pair_distances import Pairs, split_pairs
from skcmc.verification._roc import Counts, Roc, accepted, at_observed, corners
from skcmc.verification._thresholds import OperatingPoint

_USUAL_FARS = (0.1, 0.01, 0.001)


@public
class VerificationResult(Result):
    """Error rates at every threshold, as :func:`evaluate_verification` returns them.

    Its statistics are ``auc``, ``average_precision``, ``eer``, ``d_prime``,
    ``tar@<rate>``, ``min_dcf@<prior>``, ``cllr`` and ``min_cllr``, and at a threshold
    ``far`` and ``frr``. A pair is accepted if its similarity is at least the threshold,
    or its distance at most the threshold.

    Examples
    --------
    >>> from skcmc import evaluate_verification
    >>> result = evaluate_verification([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9])
    >>> result.auc, result.eer, result.threshold_at_far(0.5)
    (0.75, 0.5, 0.5)
    """

    _families = (VERIFICATION,)

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        self._corners = corners(pairs)
        self._estimates: dict[Statistic, Estimate] = {}

    @property
    def n_genuine(self) -> int:
        """The number of genuine pairs, without those of weight 0."""
        return self._pairs.n_genuine

    @property
    def n_impostor(self) -> int:
        """The number of impostor pairs, without those of weight 0."""
        return self._pairs.n_impostors

    @property
    def auc(self) -> float:
        """The area under the ROC."""
        return self._estimate("auc").value

    @property
    def average_precision(self) -> float:
        """The mean precision at the genuine pairs, as scikit-learn defines it."""
        return self._estimate("average_precision").value

    @property
    def eer(self) -> float:
        """The rate where the ROC, joined by straight lines, crosses FAR = FRR."""
        return self._estimate("eer").value

    @property
    def d_prime(self) -> float:
        """How far genuine scores lie beyond impostors, in standard deviations.

        It uses population variances, and is NaN if a score is infinite.
        """
        return self._estimate("d_prime").value

    def tar_at_far(self, far: float = 1e-3) -> float:
        """Return the best true accept rate of any threshold within `far`."""
        rate = self._estimate(f"tar@{check_fraction('far', far)!r}")
        rate.check()
        return rate.value

    def threshold_at_far(self, far: float) -> float:
        """Return the most lenient observed score that keeps the FAR within `far`.

        If there is none, return the infinity that accepts nothing.
        """
        self.tar_at_far(far)  # for its check and its warning
        return self._threshold(partial(_thresholds.at_far, far=float(far)))

    def threshold_at_frr(self, frr: float) -> float:
        """Return the strictest observed score that keeps the FRR within `frr`."""
        frr = check_fraction("frr", frr)
        return self._threshold(partial(_thresholds.at_frr, frr=frr))

    def threshold_at_eer(self, midpoint: bool = False) -> float:
        """Return the strictest observed score at which FAR and FRR are closest.

        With `midpoint`, return the value midway between it and the next score. That
        gives the same decisions here, and is the better choice for other pairs.
        """
        check_flag("midpoint", midpoint)
        return self._threshold(partial(_thresholds.at_eer, midpoint=midpoint))

    def threshold_at_best_accuracy(self) -> float:
        """Return the strictest threshold of best accuracy, midway between two scores.

        If it is best to accept every pair or none, return the infinity that does so.
        """
        return self._threshold(_thresholds.at_best_accuracy)

    def at_threshold(self, threshold: float) -> OperatingPoint:
        """Return the counts and rates of accepting pairs at `threshold`."""
        pairs = self._pairs
        limit = as_limit("threshold", threshold, pairs.dtype)
        shown = as_number(as_limit("threshold", threshold, np.dtype(int))[0])
        (tp, n_genuine), (fp, n_impostors) = (
            accepted(chunks, pairs.weights, self._as_scores(limit))[2:].tolist()
            for chunks in (pairs.genuine, pairs.impostors)
        )
        return OperatingPoint(shown, tp, fp, n_genuine - tp, n_impostors - fp)

    def roc_curve(
        self, *, drop_intermediate: bool = True
    ) -> tuple[Array, Array, Array]:
        """Return FAR, TAR and thresholds, as :func:`sklearn.metrics.roc_curve` does."""
        counts = at_observed(self._pairs)
        if drop_intermediate and len(counts.distances) > 2:
            bends = (np.diff(counts.tp, 2) != 0) | (np.diff(counts.fp, 2) != 0)
            counts = Counts(*(column[np.r_[True, bends, True]] for column in counts))
        distances, tp, fp = _from_origin(counts)
        return ratio(fp, fp[-1]), ratio(tp, tp[-1]), self._as_scores(distances)

    def precision_recall_curve(self) -> tuple[Array, Array, Array]:
        """Return precision, recall and thresholds, in scikit-learn's order."""
        distances, tp, fp = (column[::-1] for column in at_observed(self._pairs))
        precision, recall = tp / (tp + fp), ratio(tp, tp[:1])
        return np.append(precision, 1), np.append(recall, 0), self._as_scores(distances)

    def det_curve(self) -> tuple[Array, Array, Array]:
        """Return FAR, FRR and thresholds, as :func:`sklearn.metrics.det_curve` does."""
        distances, tp, fp = _from_origin(at_observed(self._pairs))
        span = slice(fp.searchsorted(0, "right") - 1, tp.searchsorted(tp[-1]) + 1)
        far, frr = ratio(fp[span], fp[-1]), ratio(tp[-1] - tp[span], tp[-1])
        return far[::-1], frr[::-1], self._as_scores(distances[span])[::-1]

    def rows(self) -> dict[str, Array]:
        """Return columns for a data frame, with one row per probe or listed pair.

        They are its ``identity``, or ``is_genuine`` for a pair, and its hardest scores,
        ``worst_genuine`` and ``best_impostor``, which are NaN if it has no such pair.
        """
        pairs = self._pairs
        columns = {
            "is_genuine" if pairs.is_list else "identity": read_only(pairs.labels)
        }
        for name, chunks, extreme in (
            ("worst_genuine", pairs.genuine, np.maximum),
            ("best_impostor", pairs.impostors, np.minimum),
        ):
            hardest = [
                reduce_runs(extreme, c.distances, c.sizes, np.nan) for c in chunks
            ]
            columns[name] = widened(self._as_scores(np.concatenate(hardest)))
        return columns

    def by_group(
        self, groups: ArrayLike, *, gallery_groups: ArrayLike | None = None
    ) -> GroupResults[Self]:
        """Return the result of each group of pairs.

        In a matrix, a group's pairs are those with both of their sides in it, as NIST
        reports demographic differentials.

        Parameters
        ----------
        groups : array-like of shape (n_pairs,) or (n_probes,)
            The group of each pair of a list, or of each probe of a matrix. Several
            columns give a group for each combination that occurs.
        gallery_groups : array-like of shape (n_columns,), default=None
            The group of each column. By default it is that of its identity's probes,
            and none if its identity has no probe.

        Returns
        -------
        GroupResults
            A mapping from group to result, which prints as one table.

        Examples
        --------
        >>> from skcmc import evaluate_verification
        >>> result = evaluate_verification([1, 0, 1, 0], [0.9, 0.6, 0.8, 0.1])
        >>> groups = result.by_group(["day", "day", "night", "night"])
        >>> {name: r.at_threshold(0.5).far for name, r in groups.items()}
        {'day': 1.0, 'night': 0.0}
        """
        pairs = self._pairs
        sample = "pair" if pairs.is_list else "probe"
        grouping = Grouping(groups, len(pairs.labels), sample)
        parts = split_pairs(pairs, grouping, gallery_groups)
        return grouping.results(map(type(self), parts))

    def _threshold(self, choose: Callable[[Roc], float]) -> float:
        if not self._pairs.has_both_kinds:
            return np.nan
        return as_number(self._as_scores(choose(roc_of(self))))

    def _as_scores(self, distances: Array | float) -> Array:
        return as_scores(distances, self._pairs.is_distance)

    def _settings(self) -> dict[str, object]:
        return self._pairs.options

    def _headlines(self) -> list[str]:
        rates = (f"tar@{far}" for far in _USUAL_FARS)
        return ["auc", "average_precision", "eer", "d_prime", *rates]

    def _group_facts(self) -> GroupFacts:
        sizes = {"n_genuine": self.n_genuine, "n_impostor": self.n_impostor}
        notes = [describe_options(**self._pairs.options)]
        return GroupFacts("Verification", notes, sizes, "eer")

    def _compute(self, statistic: Statistic) -> Estimate:
        pairs = self._pairs
        if statistic.definition.needs_threshold:
            limit = as_limit("score_threshold", statistic.arguments[0], pairs.dtype)
            is_genuine = statistic.definition.pattern == "frr"
            return ErrorRate(pairs, self._as_scores(limit), is_genuine)
        if not pairs.has_both_kinds:
            return Undefined()
        if statistic not in self._estimates:  # some take a pass over all scores
            self._estimates[statistic] = PairStatistic(statistic, roc_of(self))
        return self._estimates[statistic]

    def _state(self) -> State:
        pairs, corners = self._pairs.state(), _schema.CORNERS.dump(self._corners)
        return _schema.VERIFICATION_RESULT.dump(self, pairs=pairs, corners=corners)

    def _restore(self, state: State) -> None:
        self._pairs = Pairs.from_state(state["pairs"])
        self._corners = Counts(**_schema.CORNERS.load(state["corners"]))
        self._estimates = {}

    def _mismatch(self, other: Self) -> str | None:
        a, b = self._pairs, other._pairs
        if a.is_list != b.is_list:
            return "one is a list of pairs and the other a matrix"
        if (a.identities is None) != (b.identities is None):
            return "only one was given identities"
        if a.identities is not None and b.identities is not None:
            for side in (0, 1):
                who = a.identities[:, side], b.identities[:, side]
                if difference := sample_mismatch("pair", identity=who):
                    return difference
        return sample_mismatch(
            "pair" if a.is_list else "probe",
            label=(a.labels, b.labels),
            weight=tuple(
                np.ones(len(p.labels)) if p.weights is None else p.weights
                for p in (a, b)
            ),
        )

    def _tables(self) -> list[Table]:
        pairs = self._pairs
        title = (
            f"Verification: {pairs.n_genuine} genuine and "
            f"{pairs.n_impostors} impostor pairs"
        )
        notes = [describe_options(**pairs.options)]
        if 0 < pairs.n_distinct_impostors * min(_USUAL_FARS) < 1:
            finest = 1 / pairs.n_distinct_impostors
            notes.append(f"These pairs cannot resolve a FAR under {finest:.3g}.")
        return [Table(title, notes, list(self.summary().items()))]


def roc_of(result: VerificationResult) -> Roc:
    """Return the table behind a result."""
    return Roc(result._pairs, result._corners)


def _from_origin(counts: Counts) -> Counts:
    """Add the point of a threshold that accepts nothing."""
    distances, tp, fp = counts
    return Counts(np.r_[-np.inf, distances], np.r_[0, tp], np.r_[0, fp])
