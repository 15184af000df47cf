"""The variance of a statistic in which each identity is a probe and a non-mate.

It is a two-way (dyadic) variance of the influence function, which needs no resampling.
A *unit* is what is sampled independently: an identity, or a random set of them if there
are many. The manual's page on error bars has the formulas.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skcmc._statistics._intervals import SamplingVariance
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._labels import distinct, encode

# More identities are pooled at random into this many units. That bounds the memory,
# and leaves the expected variance as it is.
_MOST_UNITS = 1024


@dataclass(frozen=True, kw_only=True)
class Influence(SamplingVariance):
    """The influence of each unit: how far it shifts a statistic from its mean.

    Attributes
    ----------
    own : ndarray of shape (n_probe_units,)
        The influence through each unit's own probes.
    as_non_mate : ndarray of shape (n_probe_units, n_all_units) or None
        The part of each row's `own` that is due to each unit as a non-mate. The units
        of the rows come first among the columns.
    distractors
        The identities without probes, which make up the remaining columns.
    """

    own: Array
    as_non_mate: Array | None = None
    distractors: tuple[object, ...] = ()

    def standard_error(self) -> float:
        """Return the larger of the error from the probes alone and from both roles."""
        n, variance = self.n_units, self.own @ self.own
        variance *= n / (n - 1)
        if self.as_non_mate is not None and n > 3:
            pairs, rows = self.as_non_mate, len(self.own)
            both = self._in_both_roles()
            # Each pair's own term is in the sums of both its sides, but counts once.
            twice = np.vdot(pairs, pairs) + np.vdot(pairs[:, :rows], pairs[:, :rows].T)
            small_sample = n * (n - 1) / ((n - 2) * (n - 3))
            variance = max(variance, small_sample * (both @ both - twice))
        return float(np.sqrt(variance))

    def largest_share(self) -> float:
        """Return the share of the variance that is due to the most influential unit."""
        squares = self._in_both_roles() ** 2
        return float(ratio(squares.max(), squares.sum(), 0.0))

    def _in_both_roles(self) -> Array:
        if self.as_non_mate is None:
            return self.own
        both = self.as_non_mate.sum(axis=0)
        both[: len(self.own)] += self.own
        return both

    def minus(self, other: Self) -> Self:
        """Return the influence on the difference.

        If the two galleries have different distractors, those count as independent.
        """
        a, b, rows = self.as_non_mate, other.as_non_mate, len(self.own)
        as_non_mate = None
        if a is not None and b is not None:
            if self.distractors == other.distractors:
                as_non_mate = a - b
            else:
                parts = a[:, :rows] - b[:, :rows], a[:, rows:], -b[:, rows:]
                as_non_mate = np.hstack(parts)
        return replace(
            self,
            own=self.own - other.own,
            as_non_mate=as_non_mate,
            n_units=min(self.n_units, other.n_units),
        )


class Roles:
    """Numbers the units of a search: identities that have probes, then distractors.

    Attributes
    ----------
    of_probes, of_gallery
        The unit of each probe, and of each gallery identity. A probe without weight
        is in none, and gets 0.
    shape
        The number of units that have probes, and of all units.

    Unless `is_shared`, no gallery identity is a probe's, whatever its label.
    """

    def __init__(
        self, labels: Array, weights: Array, gallery: Array, is_shared: bool
    ) -> None:
        has_weight = weights > 0
        identities, codes = distinct(labels[has_weight])
        units = assign_units(len(identities))
        self.of_probes = np.zeros(len(labels), dtype=np.intp)
        self.of_probes[has_weight] = units[codes]
        self.n_probes = len(codes)

        n_rows, known = int(units.max()) + 1, encode(gallery, identities)
        if not is_shared:
            known[:] = -1
        distractors, codes = distinct(gallery[known < 0])
        self.of_gallery = units[known]
        self.of_gallery[known < 0] = n_rows + assign_units(len(distractors))[codes]
        self.distractors = tuple(distractors.tolist())
        self.shape = n_rows, n_rows + min(len(distractors), _MOST_UNITS)

    def own_sums(self, by_probe: Array) -> Array:
        """Sum one value per probe by unit."""
        return np.bincount(self.of_probes, by_probe, self.shape[0])

    def non_mate_sums(self, probes: Array, identities: Array, values: Array) -> Array:
        """Sum values by the unit of their probe and that of their gallery identity."""
        cells = self.of_probes[probes] * self.shape[1] + self.of_gallery[identities]
        sums = np.bincount(cells, values, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape).astype(float, copy=False)

    def influence(self, own: Array, as_non_mate: Array | None) -> Influence:
        """Return the influence, after centring each row of `as_non_mate` in place.

        Identities with probes and distractors are two samples, so each is centred on
        its own mean. A unit is not its own non-mate, so the diagonal is left out.
        """
        rows = self.shape[0]
        if as_non_mate is not None:
            sizes = np.bincount(self.of_gallery, minlength=self.shape[1])
            members = np.tile(sizes.astype(float), (rows, 1))
            np.fill_diagonal(as_non_mate, 0)
            np.fill_diagonal(members, 0)
            for kind in (slice(rows), slice(rows, None)):
                total = as_non_mate[:, kind].sum(axis=1)
                n = members[:, kind].sum(axis=1)
                as_non_mate[:, kind] -= members[:, kind] * ratio(total, n, 0.0)[:, None]
        return Influence(
            units="identities",
            n_units=rows,
            resolution=0.5 / self.n_probes,
            own=own,
            as_non_mate=as_non_mate,
            distractors=self.distractors,
        )


def assign_units(n_identities: int) -> Array:
    """Return the unit of each identity: its own, or a shared one if there are many."""
    if n_identities <= _MOST_UNITS:
        return np.arange(n_identities)
    return np.random.default_rng(0).permutation(n_identities) % _MOST_UNITS
