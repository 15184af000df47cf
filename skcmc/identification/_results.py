"""The results of identification and re-identification."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._search._rows import as_scores, widened
from skcmc._statistics._groups import Grouping, GroupResults
from skcmc._statistics._intervals import Estimate
from skcmc._statistics._result import (
    GroupFacts,
    Result,
    ScoreThreshold,
    sample_mismatch,
)
from skcmc._statistics._table import RANKING, RETRIEVAL, Statistic
from skcmc._storage import State, public
from skcmc._utils._arrays import Array, ratio, read_only
from skcmc._utils._labels import encode, union
from skcmc._utils._printing import Table, describe_counts, describe_options
from skcmc._utils._validation import check_count, check_fraction
from skcmc.identification._influence import OpenSetRate, estimate_of
from skcmc.identification._open_set_rates import OpenSet
from skcmc.identification._rank_distributions import subsample_gallery
from skcmc.identification._statistics import (
    check_rank,
    inverse_negative_penalty,
    rank_k,
)
from skcmc.identification._table import ProbeTable

_USUAL_RANKS = {"rank1": 1, "rank5": 5, "rank10": 10, "rank20": 20}
_MOST_CONFUSED = 10_000  # identities, whose matrix takes 800 MB


@public
class IdentificationResult(Result):
    """The ranks of all probes, as :func:`evaluate_identification` returns them.

    Its statistics are ``rank<k>``, ``cmc_auc``, ``mrr`` and ``dir@<rate>``, and, unless
    gallery samples were fused, ``map``, ``minp``, ``precision@<k>``, ``r_precision``,
    ``map@r``, ``map@<k>`` and ``ndcg@<k>``. A threshold adds ``fpir`` and ``fnir``.

    Examples
    --------
    >>> from skcmc import evaluate_identification
    >>> result = evaluate_identification(["a", "b"], [[0.9, 0.1], [0.6, 0.4]])
    >>> result.probe_ranks
    array([1., 2.])
    >>> result.summary(["rank1", "rank2"])
    {'rank1': 0.5, 'rank2': 1.0}
    """

    _families = (RANKING, RETRIEVAL)
    _title = "Identification"

    def __init__(self, table: ProbeTable) -> None:
        self._table = table

    @property
    def probe_ranks(self) -> Array:
        """The expected rank of each probe's first mate; inf without a mate."""
        return self._table.ranks.expected()

    @property
    def y_pred(self) -> Array:
        """The identity of each probe's top candidate, or of the first if they tie.

        A probe without any candidate gets an arbitrary identity other than its own.
        """
        return read_only(self._table.predictions)

    @property
    def n_probes(self) -> int:
        """The number of probes, without the ignored ones."""
        return int(np.count_nonzero(~self._table.is_ignored))

    @property
    def n_unmatched(self) -> int:
        """The number of probes without a mate."""
        return int(np.count_nonzero(~self._table.has_mate))

    def rank_k(self, k: int = 1) -> float:
        """Return the share of probes whose mate is among the top `k` candidates."""
        return self._table.mean(rank_k(self._table, check_count("k", k)))

    def top_k_error(self, k: int = 1) -> float:
        """Return ``1 - rank_k(k)``."""
        return 1 - self.rank_k(k)

    def cmc_curve(
        self, *, max_rank: int | None = None, gallery_size: int | None = None
    ) -> tuple[Array, Array]:
        """Return ranks from 1, and the recognition rate at each.

        `max_rank` and `gallery_size` are as in :func:`cmc_curve`. For
        :class:`Candidates`, the curve ends by default where the lists do.
        """
        table = self._table
        mass = table.ranks.histogram(table.counted, table.n_candidates)
        if gallery_size is not None:
            mass = subsample_gallery(mass, self._check_gallery_size(gallery_size))
        if max_rank is not None:
            last = min(check_count("max_rank", max_rank), len(mass))
            check_rank(table, f"Rank {last}", last)
        elif table.last_rank < len(mass):
            max_rank = max(int(table.last_rank), 1)
            check_rank(table, "Rank 1", 1)
        return as_curve(mass, table.mean(np.isfinite(self.probe_ranks)), max_rank)

    def confusion_matrix(self) -> Array:
        """Count the probes by true identity (row) and `y_pred` (column).

        As in :func:`sklearn.metrics.confusion_matrix`, rows and columns are the
        sorted identities that occur on either side, ``np.union1d(y_true, y_pred)``.
        Ignored probes are left out. There may be at most 10,000 identities.
        """
        table, identities = self._table, confused_identities(self)
        n, rows = len(identities), table.counted > 0
        if n > _MOST_CONFUSED:
            raise ValueError(
                f"A confusion matrix of {n:,} identities is past the limit of "
                f"{_MOST_CONFUSED:,}. Count the pairs of 'identity' and 'y_pred' in "
                "rows() instead."
            )
        true, predicted = (
            encode(side[rows], identities) for side in (table.labels, table.predictions)
        )
        weights = table.counted[rows] if table.is_weighted else None
        return np.bincount(true * n + predicted, weights, n * n).reshape(n, n)

    def open_set_curve(self, k: int = 1) -> tuple[Array, Array, Array]:
        """Return FPIR, DIR and thresholds, as :func:`open_set_curve` does."""
        hits = rank_k(self._table, check_count("k", k))
        open_set = OpenSet(self._table)
        open_set.check()
        return open_set.fpir(), open_set.dir(hits), open_set.thresholds()

    def dir_at_fpir(self, fpir: float = 0.01, k: int = 1) -> float:
        """Return the best DIR within `fpir`, as :func:`dir_at_fpir` does."""
        fpir, k = check_fraction("fpir", fpir), check_count("k", k)
        rate = OpenSetRate(self._table, fpir, k)
        rate.check()
        return rate.value

    def threshold_at_fpir(self, fpir: float) -> float:
        """Return the most lenient observed score that keeps the FPIR within `fpir`.

        If there is none, return the infinity that accepts nothing.
        """
        self.dir_at_fpir(fpir)  # for its checks and its warning
        return OpenSet(self._table).threshold_at(fpir)

    def rows(self) -> dict[str, Array]:
        """Return columns for a data frame, with one row per probe.

        They are ``identity``, ``y_pred``, ``rank``, ``mate_score`` (NaN if no mate
        has one) and ``best_non_mate_score``, and, unless gallery samples were fused,
        ``average_precision`` and ``inverse_negative_penalty``.
        """
        table = self._table
        mate = widened(as_scores(table.mate_distances, table.is_distance))
        non_mate = widened(as_scores(table.non_mate_distances, table.is_distance))
        ranks = self.probe_ranks
        columns = {
            "identity": read_only(table.labels),
            "y_pred": self.y_pred,
            "rank": ranks,
            "mate_score": np.where(np.isfinite(ranks), mate, np.nan),
            "best_non_mate_score": non_mate,
        }
        if table.retrieval is not None:
            for name, values in (
                ("average_precision", table.retrieval.average_precision),
                ("inverse_negative_penalty", inverse_negative_penalty(table)),
            ):
                columns[name] = np.where(table.is_ignored, np.nan, values)
        return columns

    def by_group(self, groups: ArrayLike) -> GroupResults[Self]:
        """Return the result of each group of probes. Each keeps the whole gallery.

        Parameters
        ----------
        groups : array-like of shape (n_probes,)
            The group of each probe: integers, strings or categoricals. Several
            columns give a group for each combination that occurs.

        Returns
        -------
        GroupResults
            A mapping from group to result, which prints as one table.

        Examples
        --------
        >>> from skcmc import evaluate_identification
        >>> result = evaluate_identification(["a", "b"], [[0.9, 0.1], [0.6, 0.4]])
        >>> result.by_group(["day", "night"])["night"].rank_k(1)
        0.0
        """
        grouping = Grouping(groups, len(self._table.labels), "probe")
        return grouping.results(map(type(self), self._table.split(grouping)))

    def _check_gallery_size(self, gallery_size: int) -> int:
        table = self._table
        if table.lists is not None:
            raise ValueError(
                "gallery_size needs every mate's rank, but Candidates has only the top "
                "places. Pass the matrix, or PairwiseDistances(X, Y)."
            )
        if not table.ranks_identities:
            raise ValueError(
                "gallery_size needs one candidate per identity, but labels has repeats "
                "and fusion is None. Choose a fusion."
            )
        chance = table.chance
        differs = (chance.mates != 1) | (chance.tied != table.n_candidates - 1)
        if differs[chance.mates > 0].any():
            raise ValueError(
                "gallery_size needs one mate and the same non-mates for each probe, "
                "but exclude, leave-one-out or a matrix as y_true makes them differ."
            )
        if check_count("gallery_size", gallery_size) > table.n_candidates:
            raise ValueError(
                f"gallery_size={gallery_size} exceeds the {table.n_candidates} "
                "identities of the gallery. cmc_from_roc estimates larger galleries."
            )
        return int(gallery_size)

    def _headlines(self) -> list[str]:
        return [*_USUAL_RANKS, "cmc_auc"]

    def _settings(self) -> dict[str, object]:
        return self._table.options

    def _headline(self, name: str, score_threshold: ScoreThreshold = None) -> float:
        table = self._table
        places = _USUAL_RANKS | {"cmc_auc": table.n_candidates - 1}
        is_known = places.get(name, 0) <= table.last_rank
        return super()._headline(name, score_threshold) if is_known else np.nan

    def _group_facts(self) -> GroupFacts:
        notes = [describe_options(**self._table.options)]
        return GroupFacts(self._title, notes, {"n_probes": self.n_probes}, "rank1")

    def _compute(self, statistic: Statistic) -> Estimate:
        return estimate_of(statistic, self._table)

    def _mismatch(self, other: Self) -> str | None:
        a, b = self._table, other._table
        return sample_mismatch(
            "probe",
            identity=(a.labels, b.labels),
            weight=(a.weights, b.weights),
            inclusion=(a.counted > 0, b.counted > 0),
        )

    def _state(self) -> State:
        return self._table.state()

    def _restore(self, state: State) -> None:
        self._table = ProbeTable.from_state(state)

    def _tables(self) -> list[Table]:
        table = self._table
        title = (
            f"{self._title}: {self.n_probes} probes, {table.n_candidates} candidates"
        )
        rows = list(self.summary().items())
        if self.n_unmatched:
            title += f", {describe_counts({'probe': self.n_unmatched})} without a mate"
            rows.append(("rank1 of mated probes", rank1_of_mated(self)))
        notes = [describe_options(**table.options)]
        is_failed = table.has_mate & np.isinf(self.probe_ranks)
        if table.lists is not None:
            is_failed &= np.isinf(table.lists.depth)
            is_failed &= table.non_mate_distances == np.inf
        if n_failed := np.count_nonzero(is_failed):
            failed = describe_counts({"failed probe": n_failed})
            notes.append(f"Never found: {failed}, with only the worst score")
        return [Table(title, notes, rows)]


@public
class ReidResult(IdentificationResult):
    """Ranks and precision of all probes, as :func:`evaluate_reid` returns them.

    Examples
    --------
    >>> from skcmc import evaluate_reid
    >>> result = evaluate_reid([1], [[0.1, 0.2, 0.3, 0.4]], labels=[2, 1, 3, 1])
    >>> result.mean_average_precision, result.mean_inverse_negative_penalty
    (0.5, 0.5)
    """

    _title = "Re-identification"

    @property
    def mean_average_precision(self) -> float:
        """The mean over probes of the average precision."""
        return self._estimate("map").value

    @property
    def mean_inverse_negative_penalty(self) -> float:
        """The mean of each probe's number of mates divided by its last mate's rank."""
        return self._estimate("minp").value

    def _headlines(self) -> list[str]:
        return [*_USUAL_RANKS, "map", "minp"]


def probes_of(result: IdentificationResult) -> ProbeTable:
    """Return the table behind a result."""
    return result._table


def is_open_set(result: IdentificationResult) -> bool:
    """Tell whether some probes lack a mate, and not just because of a rule."""
    table = result._table
    has_rule = table.options.keys() & {"camera_rule", "leave_one_out", "excluded_pairs"}
    open_set = OpenSet(table)
    has_both_kinds = open_set.is_mated.any() and open_set.is_non_mated.any()
    return bool(has_both_kinds and not (has_rule and table.is_ignored.any()))


def rank1_of_mated(result: IdentificationResult) -> float:
    """Return the rank-1 rate of the probes that have a mate."""
    table = result._table
    weights = table.weights * table.has_mate
    return float(ratio((table.ranks.within(1) * weights).sum(), weights.sum()))


def chance_rates(result: IdentificationResult) -> Array:
    """Return the CMC of a random ranking, in which all candidates tie."""
    table = result._table
    mass = table.chance.histogram(table.counted, table.n_candidates)
    return as_curve(mass, table.mean(table.has_mate), None)[1]


def confused_identities(result: IdentificationResult) -> Array:
    """Return the identities of the confusion matrix."""
    table = result._table
    if not table.has_identities:
        raise ValueError(
            "A confusion matrix needs identities, but y_true was a matrix of mates. "
            "Evaluate with one label per probe, such as y_true.argmax(axis=1)."
        )
    rows = table.counted > 0
    return union(table.labels[rows], table.predictions[rows])


def as_curve(mass: Array, ceiling: float, max_rank: int | None) -> tuple[Array, Array]:
    """Turn the weight at each rank into a CMC that ends exactly at `ceiling`."""
    total = np.cumsum(mass)
    rates = ratio(total[:max_rank], total[-1], 0.0) * ceiling
    return np.arange(1, len(rates) + 1), rates
