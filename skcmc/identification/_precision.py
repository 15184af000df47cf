"""Retrieval's measures, from the ranks of the mates: AP, INP and those of the top k.

Without ties, a probe's i-th mate, from i = 1, has the rank ``i + ahead[i]``, and::

    average_precision = np.mean(i / rank)
    inverse_negative_penalty = i[-1] / rank[-1]

A tie gives the exact mean over all of its orders.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from skcmc._search._pairing import count_in_runs
from skcmc._statistics._groups import Grouping
from skcmc._utils._arrays import (
    Array,
    begins_run,
    ratio,
    reduce_runs,
    run_starts,
    running_total,
    slices,
)
from skcmc.identification._rank_distributions import harmonic_span, tie_survival

METHODS = ("step", "trapezoid")
_TIES_AT_A_TIME = 2**17


class Retrieval(NamedTuple):
    """Each probe's AP and INP, which are 0 without a mate."""

    average_precision: Array
    inverse_negative_penalty: Array


class MateTies(NamedTuple):
    """Mates with equal distances, and the non-mates tied with them, probe by probe.

    A tie follows `before` candidates, of which `earlier` are mates. Of its own `size`
    candidates, `hits` are mates. A mate that ties with nothing is a tie of size 1.
    """

    earlier: Array
    before: Array
    hits: Array
    size: Array

    def take(self, which: Array) -> Self:
        """Return some of the ties."""
        return type(self)(*(column[which] for column in self))


def find_ties(
    mates: Array, n_mates: Array, ahead: Array, tied: Array
) -> tuple[MateTies, Array]:
    """Return the ties of each probe's sorted `mates`, and how many each probe has."""
    firsts, begins = run_starts(n_mates), np.append(begins_run(mates, ahead), True)
    begins[firsts] = True
    (edges,) = begins.nonzero()
    starts, hits = edges[:-1], np.diff(edges)
    n_ties = count_in_runs(starts, n_mates)
    earlier = starts - np.repeat(firsts, n_ties)
    before, size = earlier + ahead.take(starts), hits + tied.take(starts)
    return MateTies(earlier, before, hits, size), n_ties


def measure_retrieval(
    ties: MateTies, n_ties: Array, n_relevant: Array, method: str, as_group: bool
) -> Retrieval:
    """Return each probe's AP and INP, averaged over the orders of each tie.

    With `as_group`, a tie's mates all take its last rank, as in scikit-learn.
    """
    earlier, before, hits, size = ties
    if as_group:
        sums = hits * (earlier + hits) / (before + size)
    else:
        sums = precision_sums(ties, size)
    if method == "trapezoid":
        sums_before = hits * ratio(earlier, before, undefined=1.0)
        if not as_group:
            wide = np.flatnonzero(size > 1)
            sums_before[wide] = _expected_precisions_before(*ties.take(wide))
        sums = (sums + sums_before) / 2

    average_precision = ratio(reduce_runs(np.add, sums, n_ties, 0), n_relevant, 0.0)
    last = np.cumsum(n_ties)[n_ties > 0] - 1
    inverse_last = np.zeros(len(n_relevant))
    if as_group:
        inverse_last[n_ties > 0] = 1 / (before[last] + size[last])
    else:
        inverse_last[n_ties > 0] = _expected_inverse_last(
            before[last], hits[last], size[last]
        )
    return Retrieval(
        average_precision.clip(max=1), (n_relevant * inverse_last).clip(max=1)
    )


def precision_sums(ties: MateTies, places: Array) -> Array:
    """Sum the precision at the mates in the first `places` of each shuffled tie.

    Place j holds a mate with chance hits / size, and then each of the j - 1 places
    before it holds another with chance `density` (McSherry and Najork 2008).
    """
    sums = (ties.earlier + 1) / (ties.before + 1)
    wide = np.flatnonzero(ties.size > 1)
    if not wide.size:
        return sums
    (earlier, before, hits, size), places = ties.take(wide), places[wide]
    density = (hits - 1) / (size - 1)
    constant = earlier + 1 - (before + 1) * density
    sums[wide] = (
        hits / size * (constant * harmonic_span(before, places) + places * density)
    )
    return sums


def _expected_precisions_before(
    earlier: Array, before: Array, hits: Array, size: Array
) -> Array:
    """Sum the precision just before a tie's mates, which is 1 at the first place."""
    density = (hits - 1) / (size - 1)
    span = harmonic_span(np.maximum(before - 1, 0), size)
    total = (earlier - before * density) * span + size * density
    return hits / size * np.where(before == 0, hits, total)


def _expected_inverse_last(before: Array, hits: Array, size: Array) -> Array:
    """Return the mean of 1 / rank of the last mate of a shuffled tie."""
    inverse = 1 / (before + size)
    single = np.flatnonzero((size > 1) & (hits == 1))
    inverse[single] = harmonic_span(before[single], size[single]) / size[single]
    for tie in np.flatnonzero((size > hits) & (hits > 1)):
        trailing = -np.diff(tie_survival(size[tie] - hits[tie], hits[tie]))
        inverse[tie] = (
            trailing / (before[tie] + size[tie] - np.arange(len(trailing)))
        ).sum()
    return inverse


class Cutoffs(NamedTuple):
    """What each probe keeps of its top places.

    Attributes
    ----------
    n_relevant
        Its number of mates, R.
    r_precision, map_at_r
        The precision and the AP of its top R, which may lie past the places kept.
    n_ties, ties
        Its `MateTies` that begin within the places kept.
    """

    n_relevant: Array
    r_precision: Array
    map_at_r: Array
    n_ties: Array
    ties: MateTies

    def precision(self, k: int) -> Array:
        """Return each probe's share of mates among the top `k`."""
        return self._sum(_hits, k) / k

    def average_precision(self, k: int) -> Array:
        """Return each probe's sum of precisions at the mates within `k`, over R."""
        return ratio(self._sum(precision_sums, k), self.n_relevant, 0.0).clip(max=1)

    def ndcg(self, k: int) -> Array:
        """Return each probe's discounted gain within `k`, over the best possible."""
        ends = self.ties.before.astype(np.intp) + self.ties.size
        gain_up_to = ideal_gains(min(k, int(ends.max(initial=0))))

        def gain(ties: MateTies, places: Array) -> Array:
            span = gain_up_to[ties.before + places] - gain_up_to[ties.before]
            return ties.hits / ties.size * span

        return ratio(self._sum(gain, k), self.ideal_gain(k), 0.0).clip(max=1)

    def ideal_gain(self, k: int) -> Array:
        """Return each probe's discounted gain if its mates came first."""
        n_best = self.n_relevant.clip(max=min(k, 2**62))
        return ideal_gains(int(n_best.max()))[n_best]

    def split(self, grouping: Grouping) -> list[Self]:
        """Return the part of each group."""
        columns = map(grouping.split, self[:-1])
        ties = (grouping.split_runs(column, self.n_ties) for column in self.ties)
        return list(map(type(self), *columns, map(MateTies, *ties)))

    def _sum(self, term: Callable[[MateTies, Array], Array], k: int) -> Array:
        """Sum by probe a `term` of each tie and of its number of places within `k`."""
        k = min(k, 2**62)
        sums, bounds = np.zeros(len(self.n_ties)), running_total(self.n_ties)
        for probes in slices(len(sums), _TIES_AT_A_TIME // max(self.n_ties.max(), 1)):
            span = slice(bounds[probes.start], bounds[probes.stop])
            ties = MateTies(*(column[span].astype(np.intp) for column in self.ties))
            ties, n_ties = _within(ties, self.n_ties[probes], k)
            places = np.minimum(k - ties.before, ties.size)
            sums[probes] = reduce_runs(np.add, term(ties, places), n_ties, 0)
        return sums


def measure_cutoffs(
    ties: MateTies, n_ties: Array, n_relevant: Array, max_cutoff: int, width: int
) -> Cutoffs:
    """Return the `Cutoffs` of a block's probes, which have `width` candidates each."""
    early, n_early = _within(ties, n_ties, np.repeat(n_relevant, n_ties))
    places = np.minimum(np.repeat(n_relevant, n_early) - early.before, early.size)
    r_precision, map_at_r = (
        ratio(reduce_runs(np.add, terms, n_early, 0), n_relevant, 0.0).clip(max=1)
        for terms in (_hits(early, places), precision_sums(early, places))
    )
    kept, n_kept = _within(ties, n_ties, min(max_cutoff, width))
    kept = MateTies(*(column.astype(np.min_scalar_type(width)) for column in kept))
    return Cutoffs(n_relevant, r_precision, map_at_r, n_kept, kept)


def ideal_gains(n: int) -> Array:
    """Return the discounted gain of 0, 1, ... `n` mates at the top."""
    return running_total(1 / np.log2(np.arange(n) + 2))


def _within(
    ties: MateTies, n_ties: Array, cutoff: Array | int
) -> tuple[MateTies, Array]:
    """Return the ties that begin within the cut-off, and how many each probe has."""
    within = np.flatnonzero(ties.before < cutoff)
    return ties.take(within), count_in_runs(within, n_ties)


def _hits(ties: MateTies, places: Array) -> Array:
    return ties.hits * places / ties.size
