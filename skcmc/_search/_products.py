"""Euclidean and cosine distances from a matrix product, without its pitfalls.

``|x|^2 - 2 x.y + |y|^2`` is fast, but loses its digits when the distance is
small beside the norms, and BLAS may round equal columns differently. So data
far from the origin is centred, the few distances that are still too small
are computed again from differences, and equal gallery rows share one column.
"""

from copy import copy
from typing import Any, Self

import numpy as np

from skcmc._search._distances import Distances
from skcmc._search._rows import is_sparse
from skcmc._utils._arrays import Array, runs, slices

PRODUCT_METRICS = ("euclidean", "l2", "sqeuclidean", "cosine", "inner_product")

# Below this many multiplications float64 takes a fraction of a second.
_SINGLE_PRECISION_FROM = 2**33
# A squared distance under this share of the squared norms is computed again.
_CANCELLATION = {np.float32: 2.0**-6, np.float64: 2.0**-24}
_SAMPLE_SIZE = 256
_CACHED_PRODUCTS = 2**18
# Products are faster on large tiles of the gallery, but converting a tile copies it.
_VIEWED_TILE, _COPIED_TILE = 2**24, 2**20


class ProductDistances(Distances):
    """Any of the `PRODUCT_METRICS` between dense vectors."""

    def __init__(self, probes: Any, gallery: Any, metric: str) -> None:
        super().__init__(gallery)
        self.metric, self.params = metric, {}
        self.is_cosine = metric == "cosine"
        self.is_euclidean = metric not in ("cosine", "inner_product")
        self.takes_root = metric in ("euclidean", "l2")
        self._sample = sample = _strided_sample(gallery)
        self.origin = _distant_centre(sample) if self.is_euclidean else None
        self._norms, self.copies, self.originals = self._scan_gallery()
        self._set_precision(self._precision(probes))

    def _set_precision(self, dtype: Any) -> None:
        self.dtype, self.itemsize = dtype, np.dtype(dtype).itemsize
        self.column_terms = self._terms(self._norms, dtype)
        self.has_unit_vectors = _are_ones(self.column_terms)

    def for_probes(self, probes: Any) -> Self | None:
        """Return this prepared gallery, in the precision that suits other probes."""
        if is_sparse(probes):
            return None
        other = copy(self)
        if (dtype := self._precision(probes)) != self.dtype:
            other._set_precision(dtype)
        return other

    def __call__(self, probes: Any) -> Array:
        """Return the distances of some probes to the whole gallery."""
        centred = self._centred(probes, self.dtype)
        row_terms = self._terms(_squared_norms(centred), self.dtype)
        factor = centred * self.dtype(-2 if self.is_euclidean else -1)
        products = np.empty((len(probes), self.gallery.shape[0]), dtype=self.dtype)
        is_view = (
            self.origin is None
            and self.gallery.dtype == self.dtype
            and self.gallery.flags.forc
        )
        for tile in self.tiles(_VIEWED_TILE if is_view else _COPIED_TILE):
            columns = self._centred(self.gallery[tile], self.dtype)
            np.matmul(factor, columns.T, out=products[:, tile])
        for rows in slices(len(probes), _CACHED_PRODUCTS // products.shape[1]):
            self._finish(products[rows], probes[rows], row_terms[rows, None])
        return products

    def nearest(self, probes: Any) -> Array:
        """Search tiles that fit the cache, without turning products into distances."""
        centred = self._centred(probes, self.dtype)
        factor = centred * self.dtype(-2 if self.is_euclidean else -1)
        least, nearest = np.full(len(probes), np.inf), np.zeros(len(probes), np.intp)
        rows = np.arange(len(probes))
        for tile in slices(
            len(self._norms), _CACHED_PRODUCTS // max(len(probes), self.values_per_row)
        ):
            products = factor @ self._centred(self.gallery[tile], self.dtype).T
            if self.is_euclidean:
                products += self.column_terms[tile]
            elif self.is_cosine and not self.has_unit_vectors:
                products *= self.column_terms[tile]
            columns = products.argmin(axis=1)
            is_nearer = (values := products[rows, columns]) < least
            least[is_nearer], nearest[is_nearer] = (
                values[is_nearer],
                columns[is_nearer] + tile.start,
            )
        row_terms = self._terms(_squared_norms(centred), self.dtype)
        least = 1 + least * row_terms if self.is_cosine else least + row_terms
        # Distances near 0 have too few digits, and equal rows may round differently.
        is_sure = (least > self._floors(row_terms)) | (self.metric == "inner_product")
        is_sure &= np.isfinite(least) & ~np.isin(nearest, self.copies)
        if not is_sure.all():
            nearest[~is_sure] = super().nearest(probes[~is_sure])
        return nearest

    def _floors(self, row_terms: Array) -> Array:
        """Return the cosine or squared distance up to which a probe's are redone."""
        scale = np.ones(len(row_terms)) if self.is_cosine else 2 * row_terms
        return _CANCELLATION[self.dtype] * scale

    def _finish(self, block: Array, probes: Array, row_terms: Array) -> None:
        """Turn products into distances, in place."""
        if self.metric == "inner_product":
            block[:, self.copies] = block[:, self.originals]
            return
        if self.is_cosine:
            # Scaling after the product keeps the ties of whole numbers.
            if not self.has_unit_vectors:
                block *= self.column_terms
            block *= row_terms
            block += 1
        else:
            block += self.column_terms
            block += row_terms
        floors = self._floors(row_terms[:, 0])
        block[:, self.copies] = np.inf
        for row in np.flatnonzero(block.min(axis=1) <= floors):
            close = np.flatnonzero(block[row] <= floors[row])
            for chunk in slices(len(close), 2**19 // probes.shape[1]):
                columns = close[chunk]
                exact = self._exact(probes[row, None], self.gallery[columns])
                block[row, columns] = exact
        block[:, self.copies] = block[:, self.originals]
        if self.takes_root:
            np.sqrt(block, out=block)

    def _exact(self, probes: Any, gallery: Any) -> Array:
        """Return cosine or squared Euclidean distances, from differences."""
        from scipy.spatial.distance import cdist

        sides = [np.asarray(side, dtype=np.float64) for side in (probes, gallery)]
        if not self.is_cosine:
            return cdist(*sides, "sqeuclidean")
        units = [s * self._terms(_squared_norms(s), np.float64)[:, None] for s in sides]
        return cdist(*units, "sqeuclidean") / 2

    def _centred(self, vectors: Any, dtype: type) -> Array:
        if self.origin is None:
            return np.asarray(vectors, dtype=dtype)
        return np.subtract(vectors, self.origin.astype(dtype), dtype=dtype)

    def _terms(self, squared_norms: Array, dtype: type) -> Array:
        """Return what each vector adds to its distances, or scales them by."""
        if not self.is_cosine:
            return squared_norms.astype(dtype)
        # As in scikit-learn, a zero vector is at distance 1 from every other.
        norms = np.sqrt(np.where(squared_norms > 0, squared_norms, 1))
        return (1 / norms).astype(dtype)

    def _scan_gallery(self) -> tuple[Array, Array, Array]:
        """Return the squared norms, the duplicate rows, and the row each duplicates."""
        n_rows, n_features = self.gallery.shape
        norms, fingerprints = np.empty(n_rows), np.empty(n_rows)
        direction = np.random.default_rng(0).standard_normal(n_features)
        for tile in self.tiles():
            centred = self._centred(self.gallery[tile], np.float64)
            norms[tile] = _squared_norms(centred)
            # Unlike BLAS, einsum sums every row in the same order.
            fingerprints[tile] = np.einsum("ij,j->i", centred, direction)
        if not np.isfinite(4 * float(norms.max())):
            raise ValueError("The embeddings are too large to square. Scale them down.")
        order = np.argsort(fingerprints, kind="stable")
        starts, sizes = runs(fingerprints[order])
        originals = np.repeat(order[starts], sizes)
        copies, originals = order[order != originals], originals[order != originals]
        is_equal = np.empty(len(copies), dtype=bool)
        for chunk in slices(len(copies), 2**19 // n_features):
            same = self.gallery[copies[chunk]] == self.gallery[originals[chunk]]
            is_equal[chunk] = same.all(axis=1)
        return norms, copies[is_equal], originals[is_equal]

    def _precision(self, probes: Any) -> Any:
        """Choose float32 only where it saves real time and few digits are lost."""
        dtypes = (probes.dtype, self.gallery.dtype)
        if (
            any(dtype.kind != "f" or dtype.itemsize > 4 for dtype in dtypes)
            or probes.shape[0] * int(self.gallery.size) < _SINGLE_PRECISION_FROM
        ):
            return np.float64
        sample = _strided_sample(probes)
        sample_norms = _squared_norms(self._centred(sample, np.float64))
        squares = np.concatenate([self._norms, sample_norms])
        if squares.max() > 1e30 or squares[squares > 0].min(initial=1) < 1e-30:
            return np.float64
        if self.metric == "inner_product":
            return np.float32
        scale = 1 if self.is_cosine else 2 * sample_norms[:, None]
        floors = _CANCELLATION[np.float32] * scale
        cancels = self._exact(sample, self._sample) < floors
        return np.float64 if cancels.sum() > 2 * _SAMPLE_SIZE else np.float32


def _are_ones(terms: Array) -> bool:
    """Return whether scaling by these would change less than the product's rounding."""
    return bool((np.abs(terms - 1) <= 2 * np.finfo(terms.dtype).eps).all())


def _strided_sample(vectors: Any) -> Array:
    step = -(-vectors.shape[0] // _SAMPLE_SIZE)
    return np.asarray(vectors[::step], dtype=np.float64)


def _distant_centre(sample: Array) -> Array | None:
    """Return the middle of the data, if it is farther from 0 than the data's spread.

    Each coordinate is a value that occurs, so that subtracting it is exact for
    whole numbers and keeps their ties.
    """
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    with np.errstate(over="ignore"):
        is_far = centre @ centre > _squared_norms(sample - centre).mean()
    return centre if is_far else None


def _squared_norms(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
