"""The statistics of identification by name, each with its influence function.

An identity affects a mean over probes in two ways: through its own probes, and as a
non-mate of the others. The second is found by removing it from their rankings. So each
statistic has an `_of_` function, which returns how much the probe's value rises with
each of `NearestNonMates.removals`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skcmc._statistics._false_rates import (
    of_false_rate,
    slope_at,
    unresolved,
    warn_if_few_false_accepts,
)
from skcmc._statistics._influence import Influence, Roles
from skcmc._statistics._intervals import Estimate, Resampling, Undefined
from skcmc._statistics._table import Statistic
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._labels import encode
from skcmc.identification import _statistics
from skcmc.identification._nearest_non_mates import MatePlaces, NearestNonMates
from skcmc.identification._open_set_rates import OpenSet, is_accepted_by
from skcmc.identification._rank_distributions import (
    RankDistribution,
    TabulatedRanks,
    TiedRanks,
)
from skcmc.identification._table import ProbeTable


def estimate_of(statistic: Statistic, table: ProbeTable) -> Estimate:
    """Compute a statistic, ready to give its interval."""
    pattern, arguments = statistic.definition.pattern, statistic.arguments
    if pattern == "dir@<rate>":
        return OpenSetRate(table, *arguments)
    if not len(table.labels):
        return Undefined()
    if pattern == "fpir":
        return FalsePositiveRate(table, *arguments)
    if pattern == "fnir":
        return _false_negative_rate(table, *arguments)
    function, gains = _FUNCTIONS[pattern]
    by_probe = function(table, *arguments)
    if np.isnan(by_probe[table.counted > 0]).any():
        return Undefined()
    by_probe = np.nan_to_num(by_probe)
    return ProbeMean(table, by_probe, lambda near: gains(table, near, *arguments))


class ProbeMean(Estimate):
    """The mean of one value per probe. `gains` gives its rise with each removal."""

    def __init__(
        self,
        table: ProbeTable,
        by_probe: Array,
        gains: Callable[[NearestNonMates], Array],
    ) -> None:
        self.table, self.by_probe, self.gains = table, by_probe, gains
        self.value = table.mean(by_probe)

    def variance(self, resampling: Resampling) -> Influence:
        """Sum the influence of each identity, as a probe and as a non-mate."""
        shares = self.table.counted / self.table.counted.sum()
        roles = _roles(self.table, shares)
        own = roles.own_sums(shares * (self.by_probe - self.value))
        return roles.influence(own, self.losses(roles, shares))

    def losses(self, roles: Roles, shares: Array) -> Array | None:
        """Sum the weighted loss that each non-mate causes each identity's probes."""
        near = self.table.nearest_non_mates
        if near is None:
            return None
        probes, identities = near.removals
        losses = -shares[probes] * self.gains(near)
        return roles.non_mate_sums(probes, identities, losses)


class OpenSetRate(Estimate):
    """The DIR at a threshold that the non-mated probes set."""

    def __init__(self, table: ProbeTable, fpir: float, k: int = 1) -> None:
        hits = _statistics.rank_k(table, k)
        self.hits = ProbeMean(table, hits, partial(_of_rank_k, table, k=k))
        self.open_set, self.fpir = OpenSet(table), fpir
        self.value = self._rate(fpir)
        n_non_mated = int(self.open_set.is_non_mated.sum())
        self.unresolved = unresolved("fpir", fpir, n_non_mated, "non-mated probes")
        self.has_interval = fpir > 0 and not self.unresolved

    def check(self) -> None:
        self.open_set.check()
        super().check()

    def variance(self, resampling: Resampling) -> Influence:
        """Sum the influence of mated probes on hits, and of others on the threshold."""
        open_set, table = self.open_set, self.open_set.table
        kinds = open_set.is_mated, open_set.is_non_mated
        n_non_mated = int(kinds[1].sum())
        warn_if_few_false_accepts("dir", self.fpir, n_non_mated, "non-mated probes")
        mated, non_mated = (table.weights * k / (table.weights @ k) for k in kinds)
        is_accepted = open_set.is_accepted_at(self.fpir)
        # One more false positive makes the threshold stricter, which lowers the DIR.
        by_threshold = -slope_at(self._rate, self.fpir, n_non_mated) * non_mated

        roles = _roles(table, table.weights)
        own = mated * (self.hits.by_probe * is_accepted - self.value)
        own += by_threshold * (is_accepted - non_mated @ is_accepted)
        as_non_mate = self.hits.losses(roles, mated * is_accepted)
        if as_non_mate is not None:
            false = by_threshold * is_accepted
            as_non_mate += _by_predicted_identity(table, roles, false)
        return replace(
            roles.influence(roles.own_sums(own), as_non_mate),
            units="identities of each kind",
            n_units=min(len(np.unique(roles.of_probes[kind])) for kind in kinds),
        )

    def _rate(self, fpir: float) -> float:
        return self.open_set.dir_at(fpir, self.hits.by_probe)


class FalsePositiveRate(Estimate):
    """The share of non-mated probes that have a candidate at a threshold."""

    def __init__(self, table: ProbeTable, threshold: float) -> None:
        self.table = replace(table, counted=table.weights * ~table.has_mate)
        self.is_accepted = is_accepted_by(table, threshold)
        self.value = self.table.mean(self.is_accepted)

    def check(self) -> None:
        OpenSet(self.table).check()

    def variance(self, resampling: Resampling) -> Influence:
        """Sum the influence of strangers, and of the identities they are taken for."""
        table, as_non_mate = self.table, None
        shares = table.counted / table.counted.sum()
        roles = _roles(table, shares)
        own = roles.own_sums(shares * (self.is_accepted - self.value))
        if table.nearest_non_mates is not None:
            as_non_mate = _by_predicted_identity(
                table, roles, shares * self.is_accepted
            )
        influence = roles.influence(own, as_non_mate)
        return of_false_rate("fpir", self.value, roles.n_probes, influence)


def _false_negative_rate(table: ProbeTable, threshold: float) -> Estimate:
    """Return the share of mated probes whose mate is not both first and accepted."""
    is_accepted = is_accepted_by(table, threshold)
    mated = replace(table, counted=table.weights * table.has_mate)

    def gains(near: NearestNonMates) -> Array:
        return -_of_rank_k(table, near, 1) * is_accepted[near.removals[0]]

    return ProbeMean(mated, 1 - _statistics.rank_k(table, 1) * is_accepted, gains)


def _by_predicted_identity(table: ProbeTable, roles: Roles, by_probe: Array) -> Array:
    """Put each false positive's influence down to the identity that it is taken for."""
    assert table.nearest_non_mates is not None
    probes = np.flatnonzero(by_probe)
    taken_for = encode(table.predictions[probes], table.nearest_non_mates.identities)
    return roles.non_mate_sums(probes, taken_for, by_probe[probes])


def _roles(table: ProbeTable, weights: Array) -> Roles:
    near = table.nearest_non_mates
    gallery = table.labels[:0] if near is None else near.identities
    return Roles(table.labels, weights, gallery, table.sides_share_identities)


def _rank_gains(
    table: ProbeTable, near: NearestNonMates, value: Callable[[RankDistribution], Array]
) -> Array:
    """Return the gains in a `value` that depends on the first mate's rank."""
    ranks, (probes, identities) = table.ranks, near.removals
    without: RankDistribution
    if isinstance(ranks, TiedRanks):
        ahead, not_behind = (
            n - near.count_among_first(n)
            for n in (ranks.ahead[probes], (ranks.ahead + ranks.tied)[probes])
        )
        without = TiedRanks(ahead, not_behind - ahead, ranks.mates[probes])
    else:
        n_ahead = _mate_gains(near, lambda mate: -mate.share * mate.place)
        without = _SingleShotRemovals(ranks, probes, n_ahead / near.sizes[identities])
    return value(without) - value(ranks)[probes]


def _mate_gains(near: NearestNonMates, term: Callable[[MatePlaces], Array]) -> Array:
    """Return the gains in a value that, without ties, sums a `term` over the mates."""
    total = np.zeros(len(near.removals[0]))
    for removals, before, after in near.mate_places():
        total[removals] += term(after) - term(before)
    return total


def _of_rank_k(table: ProbeTable, near: NearestNonMates, k: int) -> Array:
    return _rank_gains(table, near, lambda ranks: ranks.within(k))


def _of_reciprocal_rank(table: ProbeTable, near: NearestNonMates) -> Array:
    return _rank_gains(table, near, lambda ranks: ranks.reciprocal())


def _of_cmc_auc(table: ProbeTable, near: NearestNonMates) -> Array:
    share_behind = partial(_statistics.share_behind, n=table.n_candidates)
    return _rank_gains(table, near, share_behind)


def _of_average_precision(table: ProbeTable, near: NearestNonMates) -> Array:
    return _mate_gains(near, lambda mate: mate.share * mate.order / mate.place)


def _of_inverse_negative_penalty(table: ProbeTable, near: NearestNonMates) -> Array:
    return _mate_gains(
        near, lambda mate: (mate.order == mate.n_relevant) * mate.order / mate.place
    )


def _of_precision_at_k(table: ProbeTable, near: NearestNonMates, k: int) -> Array:
    return _mate_gains(
        near, lambda mate: mate.share * mate.n_relevant * mate.within(k) / k
    )


def _of_r_precision(table: ProbeTable, near: NearestNonMates) -> Array:
    return _mate_gains(near, lambda mate: mate.share * mate.within(mate.n_relevant))


def _of_average_precision_at(
    table: ProbeTable, near: NearestNonMates, k: int | None = None
) -> Array:
    def term(mate: MatePlaces) -> Array:
        last = mate.n_relevant if k is None else k
        return mate.share * mate.within(last) * mate.order / mate.place_within(last)

    return _mate_gains(near, term)


def _of_ndcg_at_k(table: ProbeTable, near: NearestNonMates, k: int) -> Array:
    ideal = _statistics.cutoffs_of(table, "ndcg", k).ideal_gain(k)

    def term(mate: MatePlaces) -> Array:
        gain = mate.within(k) / np.log2(mate.place_within(k) + 1)
        return mate.share * mate.n_relevant * gain / ideal[mate.probes]

    return _mate_gains(near, term)


# The value of each probe, and its gains.
_FUNCTIONS: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
    "rank<k>": (_statistics.rank_k, _of_rank_k),
    "cmc_auc": (_statistics.cmc_auc, _of_cmc_auc),
    "mrr": (_statistics.reciprocal_rank, _of_reciprocal_rank),
    "map": (_statistics.average_precision, _of_average_precision),
    "minp": (_statistics.inverse_negative_penalty, _of_inverse_negative_penalty),
    "precision@<k>": (_statistics.precision_at_k, _of_precision_at_k),
    "r_precision": (_statistics.r_precision, _of_r_precision),
    "map@r": (_statistics.average_precision_at_r, _of_average_precision_at),
    "map@<k>": (_statistics.average_precision_at_k, _of_average_precision_at),
    "ndcg@<k>": (_statistics.ndcg_at_k, _of_ndcg_at_k),
}


@dataclass(frozen=True)
class _SingleShotRemovals:
    """The single-shot `ranks` of some `probes`, each with one identity removed.

    That identity had a `chance` to be ahead of the mate. Which identities are ahead at
    a given rank is not kept, so each is assumed to be in proportion to its chance.
    """

    ranks: TabulatedRanks
    probes: Array
    chance: Array

    def within(self, k: int) -> Array:
        within, just_past = (self.ranks.within(n)[self.probes] for n in (k, k + 1))
        n_ahead = self.ranks.expected()[self.probes] - 1
        is_ahead = ratio(k * self.chance, n_ahead, 0.0).clip(max=1)
        return within + (just_past - within) * is_ahead

    def expected(self) -> Array:
        return self.ranks.expected()[self.probes] - self.chance

    def reciprocal(self) -> Array:
        # A rank r falls by 1 if the identity is among the r - 1 that are ahead.
        ranks = self.ranks
        n_ahead, inverse = ranks.expected() - 1, ranks.reciprocal()
        gain = ratio(inverse - ranks.chances[:, 0], n_ahead, 0.0)
        return inverse[self.probes] + gain[self.probes] * self.chance
