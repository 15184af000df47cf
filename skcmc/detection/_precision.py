"""Average precision from the precision at each hit; between hits it only falls."""

from collections.abc import Sequence

import numpy as np

from skcmc._arrays import Array, ratio, reduce_runs, run_starts
from skcmc.detection._protocol import RECALL_GRIDS


class Interpolator:
    """Turns the precision at the hits of every class into the AP of each."""

    def __init__(self, interpolation: str | Sequence[float], n_objects: Array) -> None:
        self.n_objects = n_objects
        self.takes_envelope = interpolation != "none"
        self.hits_needed = None
        if not isinstance(interpolation, str):
            self.hits_needed = _hits_needed(np.asarray(interpolation), n_objects)
        elif interpolation in RECALL_GRIDS:
            self.hits_needed = _hits_needed(RECALL_GRIDS[interpolation], n_objects)

    def __call__(self, precision: Array, n_hits: Array) -> Array:
        """Return each class's AP, or NaN without objects; hits come class by class."""
        if self.hits_needed is not None:
            on_grid = _envelope_at(self.hits_needed, precision, n_hits).mean(axis=1)
            return np.where(self.n_objects > 0, on_grid, np.nan)
        if self.takes_envelope:
            curves = np.split(precision, np.cumsum(n_hits)[:-1])
            precision = np.concatenate(
                [np.maximum.accumulate(c[::-1])[::-1] for c in curves]
            )
        return ratio(reduce_runs(np.add, precision, n_hits, 0), self.n_objects)


def _hits_needed(recalls: Array, n_objects: Array) -> Array:
    """Return the fewest hits of each class (row) that reach each recall."""
    n = np.maximum(n_objects, 1)[:, None]
    needed = np.ceil(recalls * n)
    # The reference tools compare the rounded quotient, so this must too.
    needed -= (needed - 1) / n >= recalls
    needed += needed / n < recalls
    return np.maximum(needed, 1).astype(np.intp)


def _envelope_at(hits_needed: Array, precision: Array, n_hits: Array) -> Array:
    """Return the best precision from each needed hit on, or 0 if it never comes."""
    counts = n_hits[:, None]
    cuts = run_starts(n_hits)[:, None] + np.hstack(
        [np.minimum(hits_needed - 1, counts), counts]
    )
    best = np.maximum.reduceat(np.append(precision, 0), cuts.ravel()).reshape(
        cuts.shape
    )
    best = best[:, :-1] * (hits_needed <= counts)
    return np.maximum.accumulate(best[:, ::-1], axis=1)[:, ::-1]
