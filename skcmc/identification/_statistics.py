"""Each statistic of identification, as one value per probe, to be averaged."""

import numpy as np

from skcmc._diagnostics._evidence import refuse
from skcmc._storage import required
from skcmc._utils._arrays import Array, ratio
from skcmc.identification._precision import Cutoffs, Retrieval
from skcmc.identification._rank_distributions import RankDistribution
from skcmc.identification._table import ProbeTable


def rank_k(table: ProbeTable, k: int) -> Array:
    """Return the chance that the first mate is among the top `k` candidates."""
    check_rank(table, f"Rank {k}", k)
    return table.ranks.within(k)


def reciprocal_rank(table: ProbeTable) -> Array:
    """Return 1 / rank of the first mate."""
    return table.ranks.reciprocal()


def cmc_auc(table: ProbeTable) -> Array:
    """Return the mean of `rank_k` over k = 1 to n - 1, of n candidates."""
    n = table.n_candidates
    check_rank(table, f"cmc_auc, which runs to rank {n - 1},", n - 1)
    return share_behind(table.ranks, n)


def share_behind(ranks: RankDistribution, n: int) -> Array:
    """Return the share of the other n - 1 candidates that follow the first mate."""
    return ratio(n - ranks.expected().clip(max=n), n - 1)


def average_precision(table: ProbeTable) -> Array:
    """Return the mean precision at the mates."""
    return _retrieval(table).average_precision


def inverse_negative_penalty(table: ProbeTable) -> Array:
    """Return the number of mates over the last one's rank; NaN if a list ends early."""
    by_probe = _retrieval(table).inverse_negative_penalty
    if table.lists is None:
        return by_probe
    return np.where(np.isinf(table.lists.depth), by_probe, np.nan)


def precision_at_k(table: ProbeTable, k: int) -> Array:
    """Return the share of mates among the top `k`."""
    return cutoffs_of(table, "precision", k).precision(k)


def r_precision(table: ProbeTable) -> Array:
    """Return the share of mates among the top R, for a probe with R mates."""
    return cutoffs_of(table, "r_precision").r_precision


def average_precision_at_r(table: ProbeTable) -> Array:
    """Return the AP of the top R, for a probe with R mates."""
    return cutoffs_of(table, "map@r").map_at_r


def average_precision_at_k(table: ProbeTable, k: int) -> Array:
    """Return the AP of the top `k`, over all of the probe's mates."""
    return cutoffs_of(table, "map", k).average_precision(k)


def ndcg_at_k(table: ProbeTable, k: int) -> Array:
    """Return the discounted gain of the top `k`, over the best possible."""
    return cutoffs_of(table, "ndcg", k).ndcg(k)


def check_rank(table: ProbeTable, what: str, rank: int) -> None:
    """Refuse a rank past the end of a candidate list that lacks its probe's mates."""
    if table.lists and table.check_input:
        _check_place(what, rank, table.lists.known_ranks(table.counted > 0))


def _check_place(what: str, place: int, last: float) -> None:
    if place > last:
        refuse(
            f"{what} is past the end of the candidate lists, some of which have "
            f"{last:.0f} places once the rules are applied. Mates beyond them would "
            "count as never found. Ask for fewer places, or retrieve more candidates."
        )


def cutoffs_of(table: ProbeTable, name: str, k: int | None = None) -> Cutoffs:
    """Return the top places, and refuse lists that end before `k`, or before R."""
    _retrieval(table)
    name = name if k is None else f"{name}@{k}"
    cutoffs = required(table.cutoffs, name)
    if k is not None and k > table.max_cutoff:
        raise ValueError(
            f"{name} is past max_cutoff={table.max_cutoff}, the places that the result "
            f"kept. Evaluate again with max_cutoff={k}."
        )
    if (lists := table.lists) and table.check_input:
        counted = table.counted > 0
        if k is not None:
            _check_place(name, k, lists.known_places(counted))
        elif (short := counted & (lists.depth < lists.n_relevant)).any():
            n_mates, depth = lists.n_relevant[short][0], lists.depth[short][0]
            _check_place(f"{name}, for a probe with {n_mates} mates,", n_mates, depth)
    return cutoffs


def _retrieval(table: ProbeTable) -> Retrieval:
    if table.retrieval is None:
        raise ValueError(
            "Statistics such as map and minp rank gallery samples, but these were "
            "fused. Evaluate with fusion=None."
        )
    return table.retrieval
