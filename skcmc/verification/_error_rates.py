"""The false accept rate and the false reject rate at a fixed threshold."""

from dataclasses import replace

import numpy as np

from skcmc._statistics._false_rates import of_false_rate
from skcmc._statistics._influence import Influence
from skcmc._statistics._intervals import Estimate, Resampling
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._labels import distinct
from skcmc.verification._pair_distances import Pairs
from skcmc.verification._pair_sums import PairInfluence, sum_by_identity
from skcmc.verification._roc import accepted


class ErrorRate(Estimate):
    """The share of one kind of pair that the distance `limit` decides wrongly."""

    def __init__(self, pairs: Pairs, limit: Array, is_genuine: bool) -> None:
        self.pairs, self.limit, self.is_genuine = pairs, limit, is_genuine
        self.chunks = pairs.genuine if is_genuine else pairs.impostors
        n_accepted, self.total = accepted(self.chunks, pairs.weights, limit)[2:]
        n_errors = self.total - n_accepted if is_genuine else n_accepted
        self.value = float(ratio(n_errors, self.total))

    def variance(self, resampling: Resampling) -> Influence:
        """Sum the errors by identity. Pairs of the other kind have no influence."""
        pairs = self.pairs
        if self.is_genuine:
            n_pairs = pairs.n_distinct_genuine
            by_pair = PairInfluence(self._influence, _no_influence)
        else:
            n_pairs = pairs.n_distinct_impostors
            by_pair = PairInfluence(_no_influence, self._influence)
        units, n_units = self._units()
        influence = replace(
            sum_by_identity(pairs, by_pair),
            units=units,
            n_units=n_units,
            resolution=0.5 / n_pairs,
        )
        if self.is_genuine:
            return influence
        return of_false_rate("far", self.value, n_pairs, influence)

    def _influence(self, distances: Array) -> Array:
        is_error = (distances <= self.limit) != self.is_genuine
        return (is_error - self.value) / self.total

    def _units(self) -> tuple[str, int]:
        """Name and count the independent units that have a pair of this kind."""
        pairs, kind = self.pairs, "genuine" if self.is_genuine else "impostor"
        has_pair = np.zeros(len(pairs.labels), dtype=bool)
        for chunk in self.chunks:
            has_pair[chunk.samples] = chunk.sizes > 0
        owners = pairs.identities if pairs.is_list else pairs.labels
        if owners is None:
            return f"{kind} pairs", int(has_pair.sum())
        identities, _ = distinct(owners[has_pair].ravel())
        return f"identities with {kind} pairs", len(identities)


def _no_influence(distances: Array) -> Array:
    return np.zeros(len(distances))
