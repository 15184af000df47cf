"""Open-set rates, for which a probe without a mate should be rejected."""

import numpy as np

from skcmc._search._rows import as_limit, as_number, as_scores
from skcmc._statistics._false_rates import last_within
from skcmc._utils._arrays import Array, ratio, running_total
from skcmc.identification._table import ProbeTable


class OpenSet:
    """The thresholds of an open-set search, from strict to lenient.

    The first accepts nothing, and the others are the sorted `distances`. A probe's
    *step* is the index there of its mate's distance, or else of its best candidate's.
    """

    def __init__(self, table: ProbeTable) -> None:
        self.table = table
        self.is_mated = table.has_mate & (table.weights > 0)
        self.is_non_mated = ~table.has_mate & (table.weights > 0)
        best = np.minimum(table.mate_distances, table.non_mate_distances)
        mate_distances = table.mate_distances[self.is_mated]
        self.distances = np.unique(
            np.concatenate([best[table.weights > 0], mate_distances])
        )
        self.mated_steps = self.distances.searchsorted(mate_distances)
        self.non_mated_steps = self.distances.searchsorted(best[self.is_non_mated])

    def check(self) -> None:
        """Refuse a closed set."""
        if not (self.is_non_mated.any() or self.table.is_group):
            raise ValueError(
                "Every probe has a mate, so there is no false positive identification "
                "rate. Add probes of identities that are not in the gallery."
            )

    def thresholds(self) -> Array:
        """Return the thresholds in the caller's units."""
        return as_scores(
            np.concatenate([[-np.inf], self.distances]), self.table.is_distance
        )

    def fpir(self) -> Array:
        """Return the share of non-mated probes accepted at each threshold."""
        weights = self.table.weights[self.is_non_mated]
        accepted = self._accepted(self.non_mated_steps, weights)
        return ratio(accepted, accepted[-1])

    def dir(self, hits: Array) -> Array:
        """Return the share of mated probes found and accepted at each threshold."""
        weights = self.table.weights[self.is_mated]
        accepted = self._accepted(self.mated_steps, weights * hits[self.is_mated])
        return ratio(accepted, weights.sum()).clip(max=1)

    def dir_at(self, fpir: float, hits: Array) -> float:
        """Return the best DIR within an FPIR, or NaN without probes of both kinds."""
        if not (self.is_mated.any() and self.is_non_mated.any()):
            return np.nan
        return float(self.dir(hits)[self._last_within(fpir)])

    def threshold_at(self, fpir: float) -> float:
        """Return the most lenient threshold within an FPIR, or NaN without one."""
        if not self.is_non_mated.any():
            return np.nan
        return as_number(self.thresholds()[self._last_within(fpir)])

    def is_accepted_at(self, fpir: float) -> Array:
        """Flag the probes whose mate, or else best candidate, is accepted there."""
        steps = np.full(len(self.is_mated), len(self.distances))
        steps[self.is_mated] = self.mated_steps
        steps[self.is_non_mated] = self.non_mated_steps
        return steps < self._last_within(fpir)

    def _last_within(self, fpir: float) -> int:
        return last_within(self.fpir(), 1, fpir)

    def _accepted(self, steps: Array, weights: Array) -> Array:
        return running_total(np.bincount(steps, weights, len(self.distances)))


def is_accepted_by(table: ProbeTable, threshold: float) -> Array:
    """Flag the probes whose mate, or else best candidate, reaches a threshold."""
    distances = np.where(table.has_mate, table.mate_distances, table.non_mate_distances)
    limit = as_limit("score_threshold", threshold, table.dtype or distances.dtype)
    return distances <= as_scores(limit, table.is_distance)
