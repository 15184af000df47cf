"""Summing the influence of pairs by the identities on their two sides."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from skcmc._statistics._influence import Influence, Roles, assign_units
from skcmc._utils._arrays import Array
from skcmc._utils._labels import distinct
from skcmc.verification._chunks import Chunk, small_chunks
from skcmc.verification._pair_distances import Pairs


class PairInfluence(NamedTuple):
    """The influence of a unit of weight, by distance, for genuine and impostor pairs.

    The other fields are as in `SamplingVariance`.
    """

    genuine: Callable[[Array], Array]
    impostor: Callable[[Array], Array]
    resolution: float = 0
    downward_bias: float = 0


def sum_by_identity(pairs: Pairs, by_pair: PairInfluence) -> Influence:
    """Return the influence of each identity, as a probe and as an impostor."""
    own = _by_sample(pairs, pairs.genuine, by_pair.genuine)
    if pairs.is_list:
        own += _by_sample(pairs, pairs.impostors, by_pair.impostor)
        return _list_influence(pairs, own)
    weights = np.ones(len(own)) if pairs.weights is None else pairs.weights
    layout = pairs.layout
    if layout is None:  # a result from an old pickle, which knows only its probes
        roles = Roles(pairs.labels, weights, pairs.labels[:0], is_shared=True)
        own += _by_sample(pairs, pairs.impostors, by_pair.impostor)
        return roles.influence(roles.own_sums(own), None)

    # A group's impostors are the identities of its own candidates.
    in_group = slice(None) if layout.candidates is None else layout.candidates
    present, codes = distinct(layout.gallery.candidate_codes[in_group])
    roles = Roles(pairs.labels, weights, layout.identities[present], layout.is_shared)
    as_non_mate = np.zeros(roles.shape)
    column_units = np.zeros(layout.width, dtype=np.intp)
    column_units[in_group] = roles.of_gallery[codes]
    for chunk in small_chunks(pairs.impostors, layout.width):
        probes = chunk.first + np.flatnonzero(chunk.sizes)
        cells = roles.of_probes[probes, None] * roles.shape[1] + column_units
        cells = cells[layout.flags(probes, is_genuine=False)]
        influence = chunk.weighted(by_pair.impostor, pairs.weights)
        np.add.at(as_non_mate.reshape(-1), cells, influence)
    return roles.influence(roles.own_sums(own) + as_non_mate.sum(axis=1), as_non_mate)


def _list_influence(pairs: Pairs, by_pair: Array) -> Influence:
    resolution = 0.5 / max(pairs.n_genuine, 1)
    if pairs.identities is None:
        return Influence(
            units="pairs of each kind",
            n_units=min(pairs.n_genuine, pairs.n_impostors),
            resolution=resolution,
            own=by_pair,
        )
    counted = slice(None) if pairs.weights is None else pairs.weights > 0
    identities, codes = distinct(pairs.identities[counted].ravel())
    first, second = assign_units(len(identities))[codes].reshape(-1, 2).T
    n = int(max(first.max(), second.max())) + 1
    sums = np.bincount(first * n + second, by_pair[counted], n * n).reshape(n, n)
    as_non_mate = (sums + sums.T) / 2  # a pair is the same either way round
    own = as_non_mate.sum(axis=1)
    np.fill_diagonal(as_non_mate, 0)
    return Influence(
        units="identities that have a genuine pair",
        n_units=len(np.unique(first[pairs.labels[counted]])),
        resolution=resolution,
        own=own,
        as_non_mate=as_non_mate,
    )


def _by_sample(
    pairs: Pairs, chunks: Iterable[Chunk], influence: Callable[[Array], Array]
) -> Array:
    sums = np.zeros(len(pairs.labels))
    for chunk in small_chunks(chunks):
        owners = np.repeat(np.arange(len(chunk.sizes)), chunk.sizes)
        sums[chunk.samples] = np.bincount(
            owners, chunk.weighted(influence, pairs.weights), len(chunk.sizes)
        )
    return sums
