"""How each statistic of identification is computed from the probe table."""

import numpy as np

from skcmc._statistics._intervals import Estimate, Undefined
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._messages import warn
from skcmc.identification._nearest_rivals import MatePlaces
from skcmc.identification._open_set import OpenSet
from skcmc.identification._precision import Cutoffs, Retrieval
from skcmc.identification._probe_means import (
    OpenSetRate,
    ProbeMean,
    mean_of_mates,
    mean_of_ranks,
)
from skcmc.identification._probe_table import ProbeTable


def rank_k(table: ProbeTable, k: int) -> ProbeMean:
    """Return the share of probes whose mate is among the top `k` candidates."""
    warn_if_past_lists(f"Rank {k}", k, table.last_rank)
    return mean_of_ranks(table, lambda ranks: ranks.within(k))


def mean_reciprocal_rank(table: ProbeTable) -> Estimate:
    """Return the mean of 1 / rank."""
    return mean_of_ranks(table, lambda ranks: ranks.reciprocal())


def cmc_auc(table: ProbeTable) -> Estimate:
    """Return the mean recognition rate over ranks 1 to n - 1, of n candidates."""
    n = table.n_candidates
    warn_if_past_lists(f"cmc_auc, which runs to rank {n - 1},", n - 1, table.last_rank)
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


def warn_if_past_lists(what: str, place: int, last: float) -> None:
    """Warn of a rank or a cut-off that candidate lists do not reach."""
    if place > last:
        warn(
            f"{what} is past the end of the candidate lists, some of which have "
            f"{last:.0f} places once the rules are applied. Mates beyond them count as "
            "never found, so the value may be too low. Retrieve more candidates."
        )


def _cutoffs(table: ProbeTable, name: str, k: int | None = None) -> Cutoffs:
    """Return the top places, and speak up if they end before `k`, or before R."""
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
    if lists := table.lists:
        counted = table.counted > 0
        if k is not None:
            warn_if_past_lists(name, k, lists.last_cutoff(counted))
        elif (short := counted & (lists.reach < lists.n_relevant)).any():
            n_mates, reach = lists.n_relevant[short][0], lists.reach[short][0]
            warn_if_past_lists(
                f"{name}, for a probe with {n_mates} mates,", n_mates, reach
            )
    return table.cutoffs


def _retrieval(table: ProbeTable) -> Retrieval:
    if table.retrieval is None:
        raise ValueError(
            "Statistics such as map and minp rank gallery samples, but these were "
            "fused. Evaluate with fusion=None."
        )
    return table.retrieval
