"""How each statistic of identification is computed from the probe table.

Each is a mean over probes, which also says what each identity does to it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from skcmc._diagnostics._evidence import refuse
from skcmc._statistics._false_rates import (
    slope_at,
    unresolved,
    warn_if_few_false_accepts,
)
from skcmc._statistics._influence import Influence, Roles
from skcmc._statistics._intervals import Estimate, Resampling, Undefined
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._labels import encode
from skcmc.identification._nearest_rivals import MatePlaces, Rivals
from skcmc.identification._open_set import OpenSet
from skcmc.identification._precision import Cutoffs, Retrieval
from skcmc.identification._probe_table import ProbeTable
from skcmc.identification._ranks import RankDistribution

# How far a probe's value rises with each removal of a rival identity.
Gains: TypeAlias = Callable[[Rivals], Array]


class ProbeMean(Estimate):
    """The mean of one value per probe."""

    def __init__(self, table: ProbeTable, by_probe: Array, gains: Gains) -> None:
        self.table, self.by_probe, self.gains = table, by_probe, gains
        self.value = table.mean(by_probe)

    def spread(self, resampling: Resampling) -> Influence:
        """Find what each identity adds with its probes, and takes from the others'."""
        shares = self.table.counted / self.table.counted.sum()
        roles = _roles(self.table, shares)
        own = roles.own_sums(shares * (self.by_probe - self.value))
        return roles.influence(own, self.losses(roles, shares))

    def losses(self, roles: Roles, shares: Array) -> Array | None:
        """Sum the weighted change that each rival brings to each identity's probes."""
        rivals = self.table.rivals
        if rivals is None:
            return None
        probes, identities = rivals.removals
        return roles.rival_sums(
            probes, identities, -shares[probes] * self.gains(rivals)
        )


class OpenSetRate(Estimate):
    """The DIR at a threshold that the non-mated probes set."""

    def __init__(self, open_set: OpenSet, fpir: float, hits: ProbeMean) -> None:
        self.open_set, self.fpir, self.hits = open_set, fpir, hits
        self.value = self._rate(fpir)
        n_non_mated = int(open_set.is_non_mated.sum())
        self.unresolved = unresolved("fpir", fpir, n_non_mated, "non-mated probes")
        self.has_interval = fpir > 0 and not self.unresolved

    def check(self) -> None:
        self.open_set.check()
        super().check()

    def spread(self, resampling: Resampling) -> Influence:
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
        as_rival = self.hits.losses(roles, mated * is_accepted)
        if as_rival is not None and table.rivals is not None:
            # A false positive is owed to the identity that it is taken for.
            probes = np.flatnonzero(is_accepted & kinds[1])
            taken_for = encode(table.predictions[probes], table.rivals.identities)
            as_rival += roles.rival_sums(probes, taken_for, pull[probes])
        return replace(
            roles.influence(roles.own_sums(own), as_rival),
            units="identities of each kind",
            n_units=min(len(np.unique(roles.of_probes[kind])) for kind in kinds),
        )

    def _rate(self, fpir: float) -> float:
        return self.open_set.dir_at(fpir, self.hits.by_probe)


def _roles(table: ProbeTable, weights: Array) -> Roles:
    gallery = table.labels[:0] if table.rivals is None else table.rivals.identities
    return Roles(table.labels, weights, gallery, table.sides_share_identities)


def mean_of_ranks(
    table: ProbeTable, value: Callable[[RankDistribution], Array]
) -> ProbeMean:
    """Average a value that depends on the rank of each probe's first mate."""
    by_probe = value(table.ranks)

    def gains(rivals: Rivals) -> Array:
        return value(table.ranks.without(rivals)) - by_probe[rivals.removals[0]]

    return ProbeMean(table, by_probe, gains)


def mean_of_mates(
    table: ProbeTable, by_probe: Array, term: Callable[[MatePlaces], Array]
) -> ProbeMean:
    """Average a value that is, but for ties, a sum of one `term` for each mate."""

    def gains(rivals: Rivals) -> Array:
        total = np.zeros(len(rivals.removals[0]))
        for removals, mate, nearer in rivals.mate_places():
            total[removals] += term(nearer) - term(mate)
        return total

    return ProbeMean(table, by_probe, gains)


def rank_k(table: ProbeTable, k: int) -> ProbeMean:
    """Return the share of probes whose mate is among the top `k` candidates."""
    check_rank(table, f"Rank {k}", k)
    return mean_of_ranks(table, lambda ranks: ranks.within(k))


def mean_reciprocal_rank(table: ProbeTable) -> Estimate:
    """Return the mean of 1 / rank."""
    return mean_of_ranks(table, lambda ranks: ranks.reciprocal())


def cmc_auc(table: ProbeTable) -> Estimate:
    """Return the mean recognition rate over ranks 1 to n - 1, of n candidates."""
    n = table.n_candidates
    check_rank(table, f"cmc_auc, which runs to rank {n - 1},", n - 1)
    return mean_of_ranks(
        table, lambda ranks: ratio(n - ranks.expected().clip(max=n), n - 1)
    )


def dir_at_fpir(table: ProbeTable, fpir: float, k: int = 1) -> Estimate:
    """Return the best detection and identification rate within an FPIR."""
    return OpenSetRate(OpenSet(table), fpir, rank_k(table, k))


def mean_average_precision(table: ProbeTable) -> ProbeMean:
    """Return the mean of the probes' AP."""
    return mean_of_mates(
        table,
        _retrieval(table).average_precision,
        lambda mate: mate.share * mate.order / mate.place,
    )


def mean_inverse_negative_penalty(table: ProbeTable) -> Estimate:
    """Return the mean of the number of mates over the last one's rank."""
    by_probe = inverse_negative_penalties(table)
    if np.isnan(by_probe[table.counted > 0]).any():
        return Undefined()
    return mean_of_mates(
        table,
        np.nan_to_num(by_probe),
        lambda mate: (mate.order == mate.n_relevant) * mate.order / mate.place,
    )


def inverse_negative_penalties(table: ProbeTable) -> Array:
    """Return each probe's INP, which only a list of the whole gallery can give."""
    by_probe = _retrieval(table).inverse_negative_penalty
    if table.lists is None:
        return by_probe
    return np.where(np.isinf(table.lists.reach), by_probe, np.nan)


def precision_at_k(table: ProbeTable, k: int) -> Estimate:
    """Return the mean share of mates among the top `k`."""
    return mean_of_mates(
        table,
        _cutoffs(table, "precision", k).precision(k),
        lambda mate: mate.share * mate.n_relevant * mate.within(k) / k,
    )


def r_precision(table: ProbeTable) -> Estimate:
    """Return the mean share of mates among the top R, for a probe with R mates."""
    return mean_of_mates(
        table,
        _cutoffs(table, "r_precision").r_precision,
        lambda mate: mate.share * mate.within(mate.n_relevant),
    )


def map_at_r(table: ProbeTable) -> Estimate:
    """Return the mean AP of the top R, for a probe with R mates."""
    return mean_of_mates(
        table,
        _cutoffs(table, "map@r").map_at_r,
        lambda mate: _precision_within(mate, mate.n_relevant),
    )


def map_at_k(table: ProbeTable, k: int) -> Estimate:
    """Return the mean AP of the top `k`, over all of each probe's mates."""
    return mean_of_mates(
        table,
        _cutoffs(table, "map", k).average_precision(k),
        lambda mate: _precision_within(mate, k),
    )


def ndcg_at_k(table: ProbeTable, k: int) -> Estimate:
    """Return the mean discounted gain of the top `k`, over the best possible."""
    cutoffs = _cutoffs(table, "ndcg", k)
    ideal = cutoffs.ideal_gain(k)

    def term(mate: MatePlaces) -> Array:
        gain = mate.within(k) / np.log2(mate.place_within(k) + 1)
        return mate.share * mate.n_relevant * gain / ideal[mate.probes]

    return mean_of_mates(table, cutoffs.ndcg(k), term)


def _precision_within(mate: MatePlaces, k: Array | int) -> Array:
    return mate.share * mate.within(k) * mate.order / mate.place_within(k)


def check_rank(table: ProbeTable, what: str, rank: int) -> None:
    """Refuse a rank at which a mate may stand that the candidate lists lack."""
    if table.lists and table.check_input:
        _check_place(what, rank, table.lists.known_ranks(table.counted > 0))


def _check_place(what: str, place: int, last: float) -> None:
    if place > last:
        refuse(
            f"{what} is past the end of the candidate lists, some of which have "
            f"{last:.0f} places once the rules are applied. Mates beyond them would "
            "count as never found. Ask for fewer places, or retrieve more candidates."
        )


def _cutoffs(table: ProbeTable, name: str, k: int | None = None) -> Cutoffs:
    """Return the top places, and refuse lists that end before `k`, or before R."""
    _retrieval(table)
    name = name if k is None else f"{name}@{k}"
    if table.cutoffs is None:
        raise ValueError(
            f"This result was pickled without what {name} needs. Evaluate again."
        )
    if k is not None and k > table.max_cutoff:
        raise ValueError(
            f"{name} is past max_cutoff={table.max_cutoff}, the places that the result "
            f"kept. Evaluate again with max_cutoff={k}."
        )
    if (lists := table.lists) and table.check_input:
        counted = table.counted > 0
        if k is not None:
            _check_place(name, k, lists.known_places(counted))
        elif (short := counted & (lists.reach < lists.n_relevant)).any():
            n_mates, reach = lists.n_relevant[short][0], lists.reach[short][0]
            _check_place(f"{name}, for a probe with {n_mates} mates,", n_mates, reach)
    return table.cutoffs


def _retrieval(table: ProbeTable) -> Retrieval:
    if table.retrieval is None:
        raise ValueError(
            "Statistics such as map and minp rank gallery samples, but these were "
            "fused. Evaluate with fusion=None."
        )
    return table.retrieval
