"""A statistic of pairs: how far each pair moves it, and so each identity."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from skcmc._statistics._influence import Influence, Roles, deal
from skcmc._statistics._intervals import Estimate, Resampling
from skcmc._utils._arrays import Array
from skcmc._utils._labels import distinct
from skcmc._utils._messages import warn
from skcmc.verification._chunks import Chunk, parts
from skcmc.verification._counts import Roc
from skcmc.verification._pair_costs import Pairs

ByCost: TypeAlias = Callable[[Array], Array]
_MANY_UNITS, _DOMINANT_SHARE = 20, 0.85


class Moves(NamedTuple):
    """How far one unit of weight at each cost moves a statistic, for either kind."""

    genuine: ByCost
    impostor: ByCost


def pair_influence(pairs: Pairs, moves: Moves) -> Influence:
    """Sum the pairs' moves by the identities on both of their sides."""
    own = _by_sample(pairs, pairs.genuine, moves.genuine)
    if pairs.is_list:
        own += _by_sample(pairs, pairs.impostors, moves.impostor)
        return _list_influence(pairs, own)
    weights = np.ones(len(own)) if pairs.weights is None else pairs.weights
    layout = pairs.layout
    if layout is None:
        roles = Roles(pairs.labels, weights, pairs.labels[:0], is_shared=True)
        own += _by_sample(pairs, pairs.impostors, moves.impostor)
        return roles.influence(roles.own_sums(own), None)

    # A group's rivals are the identities of its own candidates.
    in_group = slice(None) if layout.candidates is None else layout.candidates
    present, codes = distinct(layout.gallery.candidate_codes[in_group])
    roles = Roles(pairs.labels, weights, layout.identities[present], layout.is_shared)
    as_rival = np.zeros(roles.shape)
    column_units = np.zeros(layout.width, dtype=np.intp)
    column_units[in_group] = roles.of_gallery[codes]
    for chunk in parts(pairs.impostors, layout.width):
        probes = chunk.first + np.flatnonzero(chunk.sizes)
        cells = roles.of_probes[probes, None] * roles.shape[1] + column_units
        cells = cells[layout.flags(probes, is_genuine=False)]
        np.add.at(as_rival.reshape(-1), cells, _moved(pairs, chunk, moves.impostor))
    return roles.influence(roles.own_sums(own) + as_rival.sum(axis=1), as_rival)


def weighted_sum(pairs: Pairs, side: Iterable[Chunk], value: ByCost) -> float:
    """Sum a value of each cost over one kind of pair."""
    return float(sum(_moved(pairs, chunk, value).sum() for chunk in parts(side)))


def _list_influence(pairs: Pairs, by_pair: Array) -> Influence:
    resolution = 0.5 / pairs.n_genuine
    if pairs.identities is None:
        return Influence(
            units="pairs of each kind",
            n_units=min(pairs.n_genuine, pairs.n_impostors),
            resolution=resolution,
            own=by_pair,
        )
    counted = slice(None) if pairs.weights is None else pairs.weights > 0
    identities, codes = distinct(pairs.identities[counted].ravel())
    first, second = deal(len(identities))[codes].reshape(-1, 2).T
    n = int(max(first.max(), second.max())) + 1
    as_rival = np.bincount(first * n + second, by_pair[counted], n * n).reshape(n, n)
    as_rival = (as_rival + as_rival.T) / 2  # a pair is the same either way round
    own = as_rival.sum(axis=1)
    np.fill_diagonal(as_rival, 0)
    return Influence(
        units="identities that have a genuine pair",
        n_units=len(np.unique(first[pairs.labels[counted]])),
        resolution=resolution,
        own=own,
        as_rival=as_rival,
    )


def _by_sample(pairs: Pairs, side: Iterable[Chunk], move: ByCost) -> Array:
    sums = np.zeros(len(pairs.labels))
    for chunk in parts(side):
        owners = np.repeat(np.arange(len(chunk.sizes)), chunk.sizes)
        sums[chunk.samples] = np.bincount(
            owners, _moved(pairs, chunk, move), len(chunk.sizes)
        )
    return sums


def _moved(pairs: Pairs, chunk: Chunk, move: ByCost) -> Array:
    moves = move(chunk.costs)
    return moves if pairs.weights is None else moves * chunk.spread(pairs.weights)


@dataclass
class PairStatistic(Estimate):
    roc: Roc
    value: float
    moves: Callable[[], Moves]
    is_rate: bool = True
    unresolved: str = ""
    has_interval: bool = True
    resolution: float = 0
    optimism: float = 0

    def spread(self, resampling: Resampling) -> Influence:
        influence = pair_influence(self.roc.pairs, self.moves())
        # Only a statistic of the scores' values, not their order, can be so dominated.
        is_unbounded = not self.is_rate and influence.n_units >= _MANY_UNITS
        if is_unbounded and (share := influence.largest_share()) > _DOMINANT_SHARE:
            warn(
                f"The interval cannot be trusted: one of the {influence.units} brings "
                f"{share:.0%} of the variance. Look for extreme scores, such as a code "
                "for a failed comparison, or use eer, which depends on order alone."
            )
        resolution = max(influence.resolution, self.resolution)
        return replace(influence, resolution=resolution, optimism=self.optimism)


def accepted_steps(roc: Roc, corner: float) -> Array:
    """Return the share of each step of the ROC that lies before a point on it."""
    return (corner - np.arange(len(roc.corners.tp) - 1)).clip(0, 1)


def step_moves(
    roc: Roc, genuine: Array, impostor: Array, centred: bool = True
) -> Moves:
    """Turn a value for each step of the ROC into moves of the mean over each kind."""
    costs, tp, fp = roc.corners
    sides = []
    for values, counts in ((genuine, tp), (impostor, fp)):
        mean = np.diff(counts) @ values / counts[-1] if centred else 0
        sides.append(_step_function(costs, (values - mean) / counts[-1]))
    return Moves(*sides)


def _step_function(costs: Array, values: Array) -> ByCost:
    """Look up the value under, at and between the sorted `costs`."""
    changes = np.flatnonzero(
        (values[1::2] != values[:-1:2]) | (values[1::2] != values[2::2])
    )
    edges = costs[changes]
    values = values[
        np.r_[0, np.column_stack([2 * changes + 1, 2 * changes + 2]).ravel()]
    ]

    def by_cost(costs: Array) -> Array:
        # Most impostors lie past all edges, and need no search.
        moves = np.full(len(costs), values[-1])
        if edges.size:
            near = np.flatnonzero(costs <= edges[-1])
            steps = edges.searchsorted(costs[near])
            moves[near] = values[2 * steps + (edges[steps] == costs[near])]
        return moves

    return by_cost
