"""The one pass over a search that every identification figure comes from."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from skcmc._arrays import Array, reduce_runs, sort_runs
from skcmc._labels import preview
from skcmc._scores._blocks import Block
from skcmc._scores._mistakes import warn_of_direction
from skcmc._scores._prepare import no_mate_error
from skcmc._scores._search import Search
from skcmc._scores._sweep import Columns, sweep
from skcmc._validation import check_option
from skcmc._warnings import warn
from skcmc.identification._counting import (
    TIES,
    Standing,
    best_mates,
    stand_mates,
    top_identities,
)
from skcmc.identification._fixed_ties import ties_lost
from skcmc.identification._precision import precision_figures
from skcmc.identification._ranks import Ranks, TabulatedRanks, TiedRanks
from skcmc.identification._single_shot import single_shot_chances

UNMATCHED = ("warn", "miss", "ignore", "raise")


@dataclass(frozen=True)
class ProbeTable:
    """One row a probe. `weights` is as given; `counted` is 0 for ignored probes."""

    labels: Array
    weights: Array
    counted: Array
    has_mate: Array
    ranks: Ranks
    chance: Ranks
    mate_costs: Array
    other_costs: Array
    predictions: Array
    retrieval: dict[str, Array]
    n_candidates: int
    has_one_candidate_an_identity: bool
    is_distance: bool
    is_weighted: bool
    is_ignored: Array
    options: dict[str, object]

    def mean(self, values: Array) -> float:
        """Average one value a probe over those that count."""
        return float((values * self.counted).sum() / self.counted.sum())

    def areas(self) -> Array:
        """Return each probe's mean chance of being found, over ranks 1 to n - 1."""
        n = self.n_candidates
        if n == 1:
            return np.full(len(self.labels), np.nan)
        return (n - self.ranks.expected().clip(max=n)) / (n - 1)


def rank_probes(
    search: Search,
    ties: str,
    unmatched: str,
    *,
    method: str | None = None,
    single_shot: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> ProbeTable:
    """Rank every probe; with a `method`, find its AP and INP too."""
    check_option("ties", ties, TIES if method is None else (*TIES, "group"))
    check_option("unmatched", unmatched, UNMATCHED)
    gallery = search.gallery
    if (search.probes.codes < 0).all():
        raise no_mate_error(search)
    reduce = partial(_rank_block, ties=ties, method=method, single_shot=single_shot)
    columns = sweep(search, reduce, n_jobs=n_jobs, verbose=verbose)

    has_mate = columns["n_mates"] > 0
    counted = _count_probes(search, has_mate, unmatched)
    if len(gallery.identities) == 1:
        warn(
            f"The gallery holds one identity ({preview(gallery.identities)}), so a "
            "mate has no rival and always comes first. Enrol other identities."
        )
    elif not search.direction_is_known:
        _warn_if_mates_trail(columns, has_mate, gallery.is_distance)

    ranks: Ranks = TiedRanks(
        columns["passed"],
        columns["tied"] * (ties == "average"),
        columns["tied_mates"],
    )
    n_candidates = len(gallery.candidate_codes)
    n_mates, n_others = columns["n_mates"], columns["n_others"]
    if single_shot:
        ranks, n_candidates = (
            TabulatedRanks(columns["chances"]),
            len(gallery.identities),
        )
        n_mates, n_others = (
            n_mates.clip(max=1),
            np.full_like(n_others, n_candidates - 1),
        )
    return ProbeTable(
        labels=search.labels,
        weights=np.ones(len(has_mate)) if search.weights is None else search.weights,
        counted=counted,
        has_mate=has_mate,
        ranks=ranks,
        chance=TiedRanks(np.zeros_like(n_mates), n_others, n_mates),
        mate_costs=columns["mate_cost"],
        other_costs=columns["other_cost"],
        predictions=gallery.identities[columns["top"]],
        retrieval={name: columns[name] for name in ("map", "minp") if name in columns},
        n_candidates=n_candidates,
        has_one_candidate_an_identity=n_candidates == len(gallery.identities),
        is_distance=gallery.is_distance,
        is_weighted=search.weights is not None,
        is_ignored=~has_mate & (unmatched == "ignore"),
        options=search.options | {"ties": ties, "unmatched": unmatched},
    )


def _count_probes(search: Search, has_mate: Array, unmatched: str) -> Array:
    """Return the weight that each probe counts with, under the `unmatched` rule."""
    weights = np.ones(len(has_mate)) if search.weights is None else search.weights
    if not weights[has_mate].any():
        raise no_mate_error(search)
    lacking = ~has_mate & (weights > 0)
    if lacking.any() and unmatched in ("warn", "raise"):
        found = (
            f"{lacking.sum()} of {len(lacking)} probes have no mate in the gallery "
            f"(identities {preview(search.labels[lacking])})."
        )
        advice = "Pass unmatched='miss' to count them as never found, or 'ignore'."
        if unmatched == "raise":
            raise ValueError(f"{found} {advice}")
        warn(f"{found} They count as misses. {advice}")
    return weights * has_mate if unmatched == "ignore" else weights


def _rank_block(
    block: Block, ties: str, method: str | None, single_shot: bool
) -> Columns:
    mate, tied_mates = best_mates(block)
    if method is None:
        mates, n_mates = mate.cost[block.n_mates > 0], np.sign(block.n_mates)
    else:
        mates, n_mates = sort_runs(block.mates, block.n_mates), block.n_mates
    standing, other = stand_mates(block, mates, n_mates)
    # A tie taken as one group is passed only at its end.
    rule = "pessimistic" if ties == "group" else ties
    passed = standing.ahead + ties_lost(block, n_mates, standing.tied, rule)
    ahead, through, first_passed = (
        reduce_runs(np.minimum, counts, n_mates, 0)
        for counts in (standing.ahead, standing.ahead + standing.tied, passed)
    )
    columns = {
        "ahead": ahead,
        "tied": through - ahead,
        "passed": first_passed,
        "tied_mates": tied_mates,
        "n_mates": block.n_mates,
        "n_others": block.n_others,
        "mate_cost": mate.cost,
        "other_cost": other.cost,
        "top": top_identities(block, mate, other),
    }
    if method is not None:
        if ties not in ("average", "group"):
            standing = Standing(passed, np.zeros_like(passed))
        columns["map"], columns["minp"] = precision_figures(
            mates, n_mates, standing, method, as_group=ties == "group"
        )
    if single_shot:
        columns["chances"] = single_shot_chances(block, rule)
    return columns


def _warn_if_mates_trail(columns: Columns, has_mate: Array, is_distance: bool) -> None:
    """Warn if mates rank both far and significantly worse than chance."""
    n_others = columns["n_others"][has_mate]
    beaten_by = columns["ahead"][has_mate] / n_others
    if beaten_by @ columns["n_mates"][has_mate] < 0.8 * len(beaten_by):
        return  # this bounds the quantiles below, and spares their powers
    # By chance this is uniform on [0, 1], however many mates a probe has.
    quantiles = 1 - (1 - beaten_by) ** columns["n_mates"][has_mate]
    error = np.sqrt(((n_others + 2) / (12 * n_others)).sum()) / len(n_others)
    if quantiles.mean() > max(0.8, 0.5 + 3.1 * error):
        warn_of_direction(
            f"Mates rank far worse than chance: on average {beaten_by.mean():.0%} of "
            "the non-mates come first.",
            is_distance,
        )
