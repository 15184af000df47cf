"""The one pass over a search that every identification statistic comes from."""

from functools import partial
from typing import NamedTuple

import numpy as np

from skcmc._diagnostics._scores import check_pair_direction, check_poor_search
from skcmc._diagnostics._searches import check_dropped_by_camera
from skcmc._search._blocks import Block
from skcmc._search._problem import Search, no_mate_error
from skcmc._search._sweep import sweep
from skcmc._utils._arrays import Array, run_starts, sort_runs
from skcmc._utils._labels import preview
from skcmc._utils._messages import option, warn
from skcmc._utils._validation import check_option
from skcmc.identification._counting import (
    TIES,
    best_mates,
    count_non_mates,
    ties_lost,
    top_identities,
)
from skcmc.identification._nearest_non_mates import (
    Nearest,
    NearestNonMates,
    NonMateKeeper,
    most_non_mates,
)
from skcmc.identification._precision import (
    Cutoffs,
    Retrieval,
    find_ties,
    measure_cutoffs,
    measure_retrieval,
)
from skcmc.identification._rank_distributions import Ranks, TabulatedRanks, TiedRanks
from skcmc.identification._single_shot import single_shot_chances
from skcmc.identification._table import Lists, ProbeTable

UNMATCHED = ("warn", "miss", "ignore", "raise")


class _Ranked(NamedTuple):
    """What the pass finds for each probe.

    Attributes
    ----------
    ahead, tied, tied_mates
        The non-mates ahead of the best mate and tied with it, and the mates so tied.
    ahead_by_rule
        `ahead`, plus the tied non-mates that the tie rule puts first.
    n_mates, n_relevant
        Its mates among the scores, and in the gallery. A list may lack some.
    top
        The code of the top candidate.
    chances
        The chance of each single-shot rank.
    """

    ahead: Array
    tied: Array
    ahead_by_rule: Array
    tied_mates: Array
    n_mates: Array
    n_relevant: Array
    n_non_mates: Array
    mate_distances: Array
    non_mate_distances: Array
    top: Array
    retrieval: Retrieval | None
    chances: Array | None
    nearest: Nearest | None
    cutoffs: Cutoffs | None
    depth: Array | None


def rank_probes(
    search: Search,
    ties: str,
    unmatched: str,
    *,
    method: str | None = None,
    single_shot: bool = False,
    keeps_non_mates: bool = False,
    ranks_only: bool = False,
    max_cutoff: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> ProbeTable:
    """Rank every probe, and compute no more than the options ask for.

    Parameters
    ----------
    method
        If given, also find each probe's AP, by this method, and its INP.
    keeps_non_mates
        Keep each probe's nearest non-mates, which intervals need.
    ranks_only
        Skip the best non-mates and the predictions, which lets fusion do less.
    max_cutoff
        With a `method`, keep the mates among this many top places.
    """
    check_option("ties", ties, TIES if method is None else (*TIES, "group"))
    check_option("unmatched", unmatched, ("auto", *UNMATCHED))
    gallery = search.gallery
    if (search.probes.codes < 0).all():
        raise no_mate_error(search)
    if single_shot and not search.has_identities:
        raise ValueError(
            "single_shot draws one sample of each identity, but y_true is a matrix of "
            "mates. Pass one label per probe, and labels."
        )
    reduce = partial(
        _rank_block,
        ties=ties,
        method=method,
        single_shot=single_shot,
        max_cutoff=max_cutoff,
        n_kept=most_non_mates(len(search.labels)) if keeps_non_mates else 0,
        ranks_only=ranks_only,
    )
    ranked = sweep(search, reduce, n_jobs=n_jobs, verbose=verbose)

    has_mate = ranked.n_relevant > 0
    if unmatched == "auto":
        unmatched = "ignore"
        if has_mate.any():
            check_dropped_by_camera(search, has_mate)
    weights = np.ones(len(has_mate)) if search.weights is None else search.weights
    _check_unmatched(search, weights, has_mate, unmatched)
    if len(gallery.identities) == 1:
        warn(
            f"The gallery holds one identity ({preview(gallery.identities)}), so there "
            "is no non-mate and a mate always comes first. Enrol other identities."
        )
    elif ranked.depth is not None:
        _check_direction_of_lists(search, ranked, has_mate)
    elif 2 * np.count_nonzero((ranked.ahead + ranked.tied)[has_mate]) > has_mate.sum():
        check_poor_search(search)  # since most mates are not alone at rank 1

    tied = ranked.tied * (ties == "average")
    ranks: Ranks = TiedRanks(ranked.ahead_by_rule, tied, ranked.tied_mates)
    n_candidates = len(gallery.candidate_codes)
    n_mates, n_non_mates = ranked.n_relevant, ranked.n_non_mates
    lists = None
    if ranked.depth is not None:
        lists = Lists(_list_length(search), ranked.depth, ranked.n_mates, n_mates)
        is_own_entry = search.probes.leave_one_out and gallery.fuser is None
        n_non_mates = (n_candidates - n_mates - is_own_entry).clip(min=0)
    if ranked.chances is not None:
        ranks, n_candidates = TabulatedRanks(ranked.chances), len(gallery.identities)
        n_mates = n_mates.clip(max=1)
        n_non_mates = np.full_like(n_non_mates, n_candidates - 1)
    nearest_non_mates = ranked.nearest and NearestNonMates(
        ranked.nearest, gallery.identities, gallery.sizes, ties == "last"
    )
    return ProbeTable(
        labels=search.labels,
        weights=weights,
        counted=weights * has_mate if unmatched == "ignore" else weights,
        has_mate=has_mate,
        ranks=ranks,
        chance=TiedRanks(np.zeros_like(n_mates), n_non_mates, n_mates),
        mate_distances=ranked.mate_distances,
        non_mate_distances=ranked.non_mate_distances,
        predictions=gallery.identities[ranked.top],
        retrieval=ranked.retrieval,
        n_candidates=n_candidates,
        ranks_identities=n_candidates == len(gallery.identities),
        is_distance=gallery.is_distance,
        is_weighted=search.weights is not None,
        is_ignored=~has_mate & (unmatched == "ignore"),
        options=search.options | {"ties": ties, "unmatched": unmatched},
        nearest_non_mates=nearest_non_mates,
        cutoffs=ranked.cutoffs,
        max_cutoff=max_cutoff,
        lists=lists,
        has_identities=search.has_identities,
        sides_share_identities=search.sides_share_identities,
        dtype=None if ranks_only else search.dtype,
        is_fused=gallery.fuser is not None,
        check_input=search.check_input,
    )


def _list_length(search: Search) -> int:
    """Return the places of a full list, without the probe itself if it is listed."""
    probes, length = search.probes, search.gallery.row_length
    assert probes.indices is not None
    if not probes.leave_one_out:
        return length
    return length - bool((probes.indices == probes.numbers[:, None]).any())


def _check_unmatched(
    search: Search, weights: Array, has_mate: Array, unmatched: str
) -> None:
    """Warn of probes without a mate, or refuse them, as `unmatched` says."""
    if not weights[has_mate].any():
        raise no_mate_error(search)
    lacking = ~has_mate & (weights > 0)
    if lacking.any() and unmatched in ("warn", "raise"):
        kind = "identities" if search.has_identities else "rows"
        problem = (
            f"{lacking.sum()} of {len(lacking)} probes have no mate in the gallery "
            f"({kind} {preview(search.labels[lacking])})."
        )
        advice = (
            " Pass "
            + option("unmatched", "miss")
            + " to count them as never found, or "
            + option("unmatched", "ignore")
            + " to leave them out."
        )
        if unmatched == "raise":
            raise ValueError(problem + advice)
        warn(f"{problem} They count as misses." + advice)


def _rank_block(
    block: Block,
    ties: str,
    method: str | None,
    single_shot: bool,
    max_cutoff: int,
    n_kept: int,
    ranks_only: bool,
) -> _Ranked:
    if block.mates.max(initial=0) == np.inf:
        block.drop_mates_of_failed_probes()
    mate_distances, mate_columns, tied_mates = best_mates(block)
    # Ranks need the counts of the best mate alone, and AP those of every mate.
    if method is None:
        mates, n_mates = mate_distances[block.n_mates > 0], np.sign(block.n_mates)
    else:
        mates, n_mates = block.mates, block.n_mates
        if block.depth is None:  # a list is sorted already
            mates = sort_runs(mates, n_mates)
    keeper = NonMateKeeper(block, mates, n_mates, n_kept) if n_kept else None
    limits = np.where(n_mates > 0, mate_distances, -np.inf) if ranks_only else None
    ahead, tied = count_non_mates(
        block, mates, n_mates, limits, keeper.take if keeper else None
    )
    if ranks_only:
        non_mate_distances, top = block.best[:0], block.codes[:0]
    else:
        non_mate_distances = block.best
        top = top_identities(block, mate_distances, mate_columns)

    # Every rule but "average" breaks the ties. "group" differs only in AP and INP.
    as_group = ties == "group"
    rule = "pessimistic" if as_group else ties
    by_rule = ahead, tied
    if ties != "average":
        by_rule = ahead + ties_lost(block, n_mates, tied, rule), np.zeros_like(tied)
    retrieval = cutoffs = None
    if method is not None:
        found = find_ties(mates, n_mates, *((ahead, tied) if as_group else by_rule))
        retrieval = measure_retrieval(*found, block.n_relevant, method, as_group)
        if max_cutoff:
            found = find_ties(mates, n_mates, *by_rule) if as_group else found
            cutoffs = measure_cutoffs(*found, block.n_relevant, max_cutoff, block.width)
    return _Ranked(
        ahead=_of_best_mate(ahead, n_mates),
        tied=_of_best_mate(tied, n_mates),
        ahead_by_rule=_of_best_mate(by_rule[0], n_mates),
        tied_mates=tied_mates,
        n_mates=block.n_mates,
        n_relevant=block.n_relevant,
        n_non_mates=block.n_non_mates,
        mate_distances=mate_distances,
        non_mate_distances=non_mate_distances,
        top=top,
        retrieval=retrieval,
        chances=single_shot_chances(block, rule) if single_shot else None,
        nearest=None if keeper is None else keeper.nearest(*by_rule),
        cutoffs=cutoffs,
        depth=block.depth,
    )


def _of_best_mate(counts: Array, n_mates: Array) -> Array:
    """Return the count of each probe's first mate, or 0."""
    if len(counts) == len(n_mates) == np.count_nonzero(n_mates):
        return counts
    first = np.zeros_like(n_mates)
    first[n_mates > 0] = counts[run_starts(n_mates)[n_mates > 0]]
    return first


def _check_direction_of_lists(search: Search, ranked: _Ranked, has_mate: Array) -> None:
    """Check that the mates found outscore the best candidates of non-mated probes.

    Lists of one candidate show no direction, and only open-set rates depend on it.
    """
    if search.direction_is_known or not search.check_input:
        return
    is_found, is_non_mated = ranked.n_mates > 0, ~has_mate & (ranked.n_non_mates > 0)
    mates = np.sort(ranked.mate_distances[is_found])
    non_mates = ranked.non_mate_distances[is_non_mated]
    if mates.size and non_mates.size:
        wins = mates.searchsorted(non_mates) + mates.searchsorted(non_mates, "right")
        auc = float(wins.mean() / (2 * len(mates)))
        n_mated = len(np.unique(search.labels[is_found]))
        n_non_mated = len(np.unique(search.labels[is_non_mated]))
        check_pair_direction(auc, n_mated, n_non_mated, search.gallery.is_distance)
