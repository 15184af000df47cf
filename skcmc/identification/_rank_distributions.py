"""Each probe's rank, as a distribution, since ties and sampling make it random.

A single mate with `ahead` non-mates before it and `tied` equal to it is equally likely
at each rank from ``ahead + 1`` to ``ahead + tied + 1``. So its share in rank-k is::

    np.clip(k - ahead, 0, tied + 1) / (tied + 1)
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import fsum
from typing import Protocol, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array, runs, slices

CELLS_AT_A_TIME = 2**16
_HARMONIC = np.array([fsum(1 / (i + 1) for i in range(n)) for n in range(64)])
_EXCESS = _HARMONIC - np.euler_gamma - np.log(np.arange(64) + 0.5)


class RankDistribution(Protocol):
    """Ranks of probes; one without a mate is at no rank."""

    def within(self, k: int) -> Array:
        """Return each probe's chance of a rank up to `k`."""

    def expected(self) -> Array:
        """Return each probe's expected rank, or inf."""

    def reciprocal(self) -> Array:
        """Return each probe's expected 1 / rank, or 0."""


@dataclass(frozen=True)
class TiedRanks:
    """The rank of the first mate, which a tie makes random.

    `ahead` non-mates come before a tie of `tied` non-mates and `mates` mates.
    Every order of the tie is equally likely. Without a mate, `mates` is 0.
    """

    ahead: Array
    tied: Array
    mates: Array

    def within(self, k: int) -> Array:
        """Return each probe's chance of a rank up to `k`."""
        places = np.clip(min(k, 2**62) - self.ahead, 0, self.tied + 1)
        chance = places / (self.tied + 1) * (self.mates > 0)
        for probes, survival in self._ties_of_several_mates():
            chance[probes] = 1 - survival[places[probes]]
        return chance

    def histogram(self, weights: Array, n_ranks: int) -> Array:
        """Return the expected weight at each rank."""
        is_sure = (self.tied == 0) & (self.mates > 0)
        mass = np.bincount(self.ahead, weights * is_sure, n_ranks)
        # A single mate is equally likely at each place of its tie.
        single = np.flatnonzero((self.tied > 0) & (self.mates == 1))
        first, size = self.ahead[single], self.tied[single] + 1
        steps = np.bincount(first, weights[single] / size, n_ranks + 1)
        steps -= np.bincount(first + size, weights[single] / size, n_ranks + 1)
        mass += np.cumsum(steps[:-1]).clip(min=0)
        for probes, survival in self._ties_of_several_mates():
            chances = -np.diff(survival)
            aheads, index = np.unique(self.ahead[probes], return_inverse=True)
            totals = np.bincount(index, weights[probes])
            for ahead, weight in zip(aheads, totals, strict=True):
                mass[ahead : ahead + len(chances)] += weight * chances
        return mass

    def expected(self) -> Array:
        """Return each probe's expected rank, or inf."""
        ranks = self.ahead + 1 + self.tied / (self.mates + 1)
        return np.where(self.mates > 0, ranks, np.inf)

    def reciprocal(self) -> Array:
        """Return each probe's expected 1 / rank, or 0."""
        inverse = (self.mates > 0) / (self.ahead + 1)
        single = np.flatnonzero((self.tied > 0) & (self.mates == 1))
        size = self.tied[single] + 1
        inverse[single] = harmonic_span(self.ahead[single], size) / size
        for probes, survival in self._ties_of_several_mates():
            aheads, index = np.unique(self.ahead[probes], return_inverse=True)
            chances, places = -np.diff(survival), np.arange(1, len(survival))
            means = [(chances / (ahead + places)).sum() for ahead in aheads]
            inverse[probes] = np.array(means)[index]
        return inverse

    def _ties_of_several_mates(self) -> Iterator[tuple[Array, Array]]:
        """Yield the probes with equal `tied` and `mates`, and their `tie_survival`."""
        probes = np.flatnonzero((self.tied > 0) & (self.mates > 1))
        if not probes.size:
            return
        probes = probes[np.lexsort((self.tied[probes], self.mates[probes]))]
        starts, sizes = runs(self.tied[probes], self.mates[probes])
        for start, size in zip(starts, sizes, strict=True):
            probe = probes[start]
            survival = tie_survival(self.tied[probe], self.mates[probe])
            yield probes[start : start + size], survival


@dataclass(frozen=True)
class TabulatedRanks:
    """The chance of each probe (row) at each rank (column)."""

    chances: Array

    def within(self, k: int) -> Array:
        """Return each probe's chance of a rank up to `k`."""
        if k >= self.chances.shape[1]:
            return self.chances.any(axis=1).astype(float)
        return self.chances[:, :k].sum(axis=1).clip(max=1)

    def histogram(self, weights: Array, n_ranks: int) -> Array:
        """Return the expected weight at each rank."""
        return weights @ self.chances

    def expected(self) -> Array:
        """Return each probe's expected rank, or inf."""
        ranks = self.chances @ np.arange(1, self.chances.shape[1] + 1)
        return np.where(ranks > 0, ranks, np.inf)

    def reciprocal(self) -> Array:
        """Return each probe's expected 1 / rank, or 0."""
        return self.chances @ (1 / np.arange(1, self.chances.shape[1] + 1))


Ranks: TypeAlias = TiedRanks | TabulatedRanks


def tie_survival(n_non_mates: int, n_mates: int) -> Array:
    """Return the chance that a shuffled tie begins with at least j non-mates.

    j runs from 0 to ``n_non_mates + 1``.
    """
    left = np.arange(n_non_mates, -1, -1)
    return np.concatenate([[1.0], np.cumprod(left / (left + n_mates))])


def harmonic_span(start: Array, length: Array) -> Array:
    """Return 1 / (start + 1) + ... + 1 / (start + length) to full precision.

    A difference of two harmonic numbers would lose as many digits as `start` has.
    """
    if not start.size:
        return np.zeros(0)
    logarithm = np.log1p(length / (start + 0.5))
    return logarithm + _harmonic_excess(start + length) - _harmonic_excess(start)


def _harmonic_excess(n: Array) -> Array:
    """Return ``digamma(n + 1) - log(n + 1/2)``; for large n, by its series."""
    z = (n + 0.5) ** -2.0
    series = z * (1 / 24 - z * (7 / 960 - z * 31 / 8064))
    return np.where(n < len(_EXCESS), _EXCESS.take(n, mode="clip"), series)


def subsample_gallery(mass: Array, gallery_size: int) -> Array:
    """Return the weight at each rank among the mate and random other identities.

    `mass` is the weight at each rank in the whole gallery. The number of drawn
    identities that beat the mate is hypergeometric.
    """
    from scipy.special import gammaln

    n_non_mates, n_drawn = len(mass) - 1, gallery_size - 1
    # Weight that is spread over all ranks, as by equal scores, stays evenly spread.
    subsampled = np.full(gallery_size, mass.min() * len(mass) / gallery_size)
    mass = mass - mass.min()
    aheads = np.flatnonzero(mass)
    # Farther from its mean, the chance is under 1e-17 (Serfling 1974).
    effective = 20 * n_drawn * (1 - (n_drawn - 1) / max(n_non_mates, 1))
    half_width = int(np.sqrt(effective)) + 2
    width = min(2 * half_width + 1, gallery_size)
    # A negative count indexes the inf at the end, which gives it a chance of 0.
    log_factorials = np.r_[gammaln(np.arange(len(mass)) + 1.0), [np.inf] * len(mass)]
    for chunk in slices(len(aheads), CELLS_AT_A_TIME // width):
        ahead = aheads[chunk, None]
        mean = ahead * n_drawn // max(n_non_mates, 1)
        first = (mean - half_width).clip(0, gallery_size - width)
        drawn_ahead = first + np.arange(width)
        drawn_behind = n_drawn - drawn_ahead
        # Minus the logarithm of the chance, up to a constant in each row.
        neg_log = log_factorials[drawn_ahead] + log_factorials[drawn_behind]
        neg_log += log_factorials[ahead - drawn_ahead]
        neg_log += log_factorials[n_non_mates - ahead - drawn_behind]
        chances = np.exp(neg_log.min(axis=1, keepdims=True) - neg_log)
        chances *= mass[ahead] / chances.sum(axis=1, keepdims=True)
        subsampled += np.bincount(drawn_ahead.ravel(), chances.ravel(), gallery_size)
    return subsampled
