"""The statistics of identification by name, each with its influence function.

An identity affects a mean over probes in two ways: through its own probes, and as a
non-mate of the others. The second is found by removing it from their rankings. So each
statistic has a function that gives a probe's gain from each such removal.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skcmc._statistics._false_rates import (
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
from skcmc.identification._open_set_rates import OpenSet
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
    function, gains = _FUNCTIONS[pattern]
    by_probe = function(table, *arguments)
    if np.isnan(by_probe[table.counted > 0]).any():
        return Undefined()
    by_probe = np.nan_to_num(by_probe)
    return ProbeMean(
        table,
        by_probe,
        lambda nearest_non_mates: gains(table, nearest_non_mates, *arguments),
    )


class ProbeMean(Estimate):
    """The mean of one value per probe. `gains` has its rise with each removal."""

    def __init__(
        self,
        table: ProbeTable,
        by_probe: Array,
        gains: Callable[[NearestNonMates], Array],
    ) -> None:
        self.table, self.by_probe, self.gains = table, by_probe, gains
        self.value = table.mean(by_probe)

    def variance(self, resampling: Resampling) -> Influence:
        """Find what each identity adds with its probes, and takes from the others'."""
        shares = self.table.counted / self.table.counted.sum()
        roles = _roles(self.table, shares)
        own = roles.own_sums(shares * (self.by_probe - self.value))
        return roles.influence(own, self.losses(roles, shares))

    def losses(self, roles: Roles, shares: Array) -> Array | None:
        """Sum the weighted change that each rival brings to each identity's probes."""
        nearest_non_mates = self.table.nearest_non_mates
        if nearest_non_mates is None:
            return None
        probes, identities = nearest_non_mates.removals
        return roles.non_mate_sums(
            probes, identities, -shares[probes] * self.gains(nearest_non_mates)
        )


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
        """Count the mated probes' hits, and the threshold that the others set."""
        open_set, table = self.open_set, self.open_set.table
        kinds = open_set.is_mated, open_set.is_non_mated
        n_non_mated = int(kinds[1].sum())
        warn_if_few_false_accepts("dir", self.fpir, n_non_mated, "non-mated probes")
        mated, non_mated = (table.weights * k / (table.weights @ k) for k in kinds)
        is_accepted = open_set.is_accepted_at(self.fpir)
        pull = -slope_at(self._rate, self.fpir, n_non_mated) * non_mated

        roles = _roles(table, table.weights)
        own = mated * (self.hits.by_probe * is_accepted - self.value)
        own += pull * (is_accepted - non_mated @ is_accepted)
        as_non_mate = self.hits.losses(roles, mated * is_accepted)
        if as_non_mate is not None and table.nearest_non_mates is not None:
            # A false positive is owed to the identity that it is taken for.
            probes = np.flatnonzero(is_accepted & kinds[1])
            taken_for = encode(
                table.predictions[probes], table.nearest_non_mates.identities
            )
            as_non_mate += roles.non_mate_sums(probes, taken_for, pull[probes])
        return replace(
            roles.influence(roles.own_sums(own), as_non_mate),
            units="identities of each kind",
            n_units=min(len(np.unique(roles.of_probes[kind])) for kind in kinds),
        )

    def _rate(self, fpir: float) -> float:
        return self.open_set.dir_at(fpir, self.hits.by_probe)


def _roles(table: ProbeTable, weights: Array) -> Roles:
    gallery = (
        table.labels[:0]
        if table.nearest_non_mates is None
        else table.nearest_non_mates.identities
    )
    return Roles(table.labels, weights, gallery, table.sides_share_identities)


def _rank_gains(
    table: ProbeTable,
    nearest_non_mates: NearestNonMates,
    value: Callable[[RankDistribution], Array],
) -> Array:
    """Return the gains in a `value` that depends on the first mate's rank."""
    ranks, (probes, identities) = table.ranks, nearest_non_mates.removals
    without: RankDistribution
    if isinstance(ranks, TiedRanks):
        ahead, not_behind = (
            n - nearest_non_mates.count_among_first(n)
            for n in (ranks.ahead[probes], (ranks.ahead + ranks.tied)[probes])
        )
        without = TiedRanks(ahead, not_behind - ahead, ranks.mates[probes])
    else:
        n_ahead = _mate_gains(nearest_non_mates, lambda mate: -mate.share * mate.place)
        without = _SingleShotRemovals(
            ranks, probes, n_ahead / nearest_non_mates.sizes[identities]
        )
    return value(without) - value(ranks)[probes]


def _mate_gains(
    nearest_non_mates: NearestNonMates, term: Callable[[MatePlaces], Array]
) -> Array:
    """Return the gains in a value that is, but for ties, a sum over the mates."""
    total = np.zeros(len(nearest_non_mates.removals[0]))
    for removals, before, after in nearest_non_mates.mate_places():
        total[removals] += term(after) - term(before)
    return total


def _of_rank_k(table: ProbeTable, nearest_non_mates: NearestNonMates, k: int) -> Array:
    return _rank_gains(table, nearest_non_mates, lambda ranks: ranks.within(k))


def _of_reciprocal_rank(table: ProbeTable, nearest_non_mates: NearestNonMates) -> Array:
    return _rank_gains(table, nearest_non_mates, lambda ranks: ranks.reciprocal())


def _of_cmc_auc(table: ProbeTable, nearest_non_mates: NearestNonMates) -> Array:
    share_behind = partial(_statistics.share_behind, n=table.n_candidates)
    return _rank_gains(table, nearest_non_mates, share_behind)


def _of_average_precision(
    table: ProbeTable, nearest_non_mates: NearestNonMates
) -> Array:
    return _mate_gains(
        nearest_non_mates, lambda mate: mate.share * mate.order / mate.place
    )


def _of_inverse_negative_penalty(
    table: ProbeTable, nearest_non_mates: NearestNonMates
) -> Array:
    return _mate_gains(
        nearest_non_mates,
        lambda mate: (mate.order == mate.n_relevant) * mate.order / mate.place,
    )


def _of_precision_at_k(
    table: ProbeTable, nearest_non_mates: NearestNonMates, k: int
) -> Array:
    return _mate_gains(
        nearest_non_mates,
        lambda mate: mate.share * mate.n_relevant * mate.within(k) / k,
    )


def _of_r_precision(table: ProbeTable, nearest_non_mates: NearestNonMates) -> Array:
    return _mate_gains(
        nearest_non_mates, lambda mate: mate.share * mate.within(mate.n_relevant)
    )


def _of_average_precision_at(
    table: ProbeTable, nearest_non_mates: NearestNonMates, k: int | None = None
) -> Array:
    def term(mate: MatePlaces) -> Array:
        last = mate.n_relevant if k is None else k
        return mate.share * mate.within(last) * mate.order / mate.place_within(last)

    return _mate_gains(nearest_non_mates, term)


def _of_ndcg_at_k(
    table: ProbeTable, nearest_non_mates: NearestNonMates, k: int
) -> Array:
    ideal = _statistics.cutoffs_of(table, "ndcg", k).ideal_gain(k)

    def term(mate: MatePlaces) -> Array:
        gain = mate.within(k) / np.log2(mate.place_within(k) + 1)
        return mate.share * mate.n_relevant * gain / ideal[mate.probes]

    return _mate_gains(nearest_non_mates, term)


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
    """The `ranks` of some `probes`, without an identity that has a `chance` to lead.

    Which identities lead at a given rank is not kept, so each is taken to do so in
    proportion to its chance.
    """

    ranks: TabulatedRanks
    probes: Array
    chance: Array

    def within(self, k: int) -> Array:
        within, just_past = (self.ranks.within(n)[self.probes] for n in (k, k + 1))
        n_leading = self.ranks.expected()[self.probes] - 1
        leads = ratio(k * self.chance, n_leading, 0.0).clip(max=1)
        return within + (just_past - within) * leads

    def expected(self) -> Array:
        return self.ranks.expected()[self.probes] - self.chance

    def reciprocal(self) -> Array:
        # A rank r falls by 1 if the identity is among the r - 1 that lead.
        ranks = self.ranks
        n_leading, inverse = ranks.expected() - 1, ranks.reciprocal()
        gain = ratio(inverse - ranks.chances[:, 0], n_leading, 0.0)
        return inverse[self.probes] + gain[self.probes] * self.chance
