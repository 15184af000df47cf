"""Distances from some probes to a whole gallery, by any metric of scikit-learn."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from skcmc._search._rows import is_sparse
from skcmc._utils._arrays import Array, slices


class Distances:
    """A gallery of embeddings, read in tiles so that it may lie on disk."""

    itemsize = 8
    metric: Any
    params: dict[str, Any]

    def __init__(self, gallery: Any) -> None:
        self.gallery = gallery
        self.values_per_row = int(gallery.size) // gallery.shape[0] + 1

    @property
    def nbytes(self) -> int:
        """The size of the gallery."""
        return int(self.gallery.size * self.gallery.dtype.itemsize)

    def tiles(self, n_values: int = 2**17) -> Iterator[slice]:
        """Cut the gallery into tiles of `n_values`, by default to fit the cache."""
        return slices(self.gallery.shape[0], n_values // self.values_per_row)

    def __call__(self, probes: Any) -> Array:
        """Return the distances of some probes to the whole gallery."""
        raise NotImplementedError

    def for_probes(self, probes: Any) -> Self | None:
        """Return this prepared gallery for other probes, or None if it is unfit."""
        return self

    def nearest(self, probes: Any) -> Array:
        """Return each probe's first nearest gallery row, or -1 if any gives NaN."""
        distances = self(probes)
        return np.where(np.isnan(distances.min(axis=1)), -1, distances.argmin(axis=1))


class MetricDistances(Distances):
    """Distances by :func:`sklearn.metrics.pairwise_distances`, in float64."""

    def __init__(
        self, probes: Any, gallery: Any, metric: Any, params: dict[str, Any]
    ) -> None:
        super().__init__(gallery)
        self.metric = metric
        self.params = params
        # SciPy would estimate these anew from each block.
        needed = {"seuclidean": "V", "mahalanobis": "VI"}.get(metric)
        if needed is not None and needed not in params:
            if probes is not gallery:
                raise ValueError(
                    f"metric={metric!r} with a separate gallery needs "
                    f"metric_params={{{needed!r}: ...}}."
                )
            if needed == "V":
                params["V"] = np.var(gallery, axis=0, ddof=1, dtype=np.float64)
            else:
                params["VI"] = np.linalg.inv(np.atleast_2d(np.cov(gallery.T))).T

    def __call__(self, probes: Any) -> Array:
        """Return the distances of some probes to the whole gallery."""
        distances = np.empty((probes.shape[0], self.gallery.shape[0]))
        probes = _widen(probes)
        # A tile's distances must stay small too, however few the features.
        for tile in self.tiles(min(2**19, 4096 * self.gallery.shape[1])):
            distances[:, tile] = self._between(probes, _widen(self.gallery[tile]))
        return distances

    def _between(self, X: Any, Y: Any) -> Array:
        from joblib import parallel_config
        from sklearn.metrics.pairwise import (
            euclidean_distances,
            linear_kernel,
            pairwise_distances,
        )

        if self.metric == "inner_product":
            return -linear_kernel(X, Y)
        if self.metric == "sqeuclidean" and (is_sparse(X) or is_sparse(Y)):
            return euclidean_distances(X, Y, squared=True, **self.params)
        try:
            with parallel_config(backend="sequential"):  # no workers inside ours
                return pairwise_distances(X, Y, metric=self.metric, **self.params)
        except ValueError as error:
            if "'metric' parameter" in str(error):  # scikit-learn lists only its own
                error.args = (f"{error} It may also be 'inner_product'.",)
            raise


def _widen(embeddings: Any) -> Any:
    if not is_sparse(embeddings):
        embeddings = np.asarray(embeddings)
    return embeddings if embeddings.dtype == bool else embeddings.astype(np.float64)
