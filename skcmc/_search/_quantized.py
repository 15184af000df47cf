"""Distances between quantized embeddings: small whole numbers times a scale.

Such distances tie often, and rounding in a matrix product would break each tie one
way or another with the shape of the block. A product of whole numbers is exact.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from skcmc._search._distances import Distances
from skcmc._search._rows import is_sparse
from skcmc._utils._arrays import Array, reduce_runs, slices

_LARGEST_INTEGER = 2**12
_SAMPLED_VALUES = 2**14
_VALUES_AT_A_TIME = 2**17
_TILE = 2**20


class Quantization(NamedTuple):
    """How to read vectors as whole numbers.

    Attributes
    ----------
    scale
        The scale of all vectors. If None, each has its own: its least non-zero entry.
    largest_square
        The largest squared norm in whole numbers, which bounds every sum in a product.
    """

    scale: float | None
    largest_square: float


def find_quantization(probes: Any, gallery: Any, metric: str) -> Quantization | None:
    """Return a quantization that fits all vectors, if there is one."""
    sides = [gallery] if probes is gallery else [gallery, probes]
    for scale in dict.fromkeys([1.0, _common_scale(gallery), None]):
        if (largest := _largest_square(sides, scale, metric)) is not None:
            return Quantization(scale, largest)
    return None


def _largest_square(sides: list[Any], scale: float | None, metric: str) -> float | None:
    """Return the largest squared norm in whole numbers, or None if they do not fit."""
    # Per-vector scales are dropped, which needs cosines or vectors of unit length.
    needs_unit_length, largest = scale is None and metric != "cosine", 0.0
    for vectors in (tile for side in sides for tile in _growing_tiles(side)):
        if not _is_quantized(vectors, scale) or (
            needs_unit_length and not _have_unit_length(vectors)
        ):
            return None
        largest = max(largest, _squared_norms(_as_integers(vectors, scale)).max())
    return largest


class QuantizedDistances(Distances):
    """Any of the `PRODUCT_METRICS` between quantized embeddings."""

    def __init__(self, gallery: Any, metric: str, quantization: Quantization) -> None:
        super().__init__(gallery)
        self.metric, self.params, self.scale = metric, {}, quantization.scale
        self.dtype = np.float32 if quantization.largest_square < 2**24 else np.float64
        tiles = (_as_integers(gallery[tile], self.scale) for tile in self.tiles())
        self.squares = np.concatenate([_squared_norms(tile) for tile in tiles])

    def for_probes(self, probes: Any) -> Self | None:
        """Return this prepared gallery, if other probes are quantized alike."""
        largest = _largest_square([probes], self.scale, self.metric)
        fits = largest is not None and (largest < 2**24 or self.dtype == np.float64)
        return self if fits else None

    def __call__(self, probes: Any) -> Array:
        """Return the distances of some probes to the whole gallery."""
        integers = _as_integers(probes, self.scale, self.dtype)
        squares = _squared_norms(integers)[:, None]
        distances = np.empty((len(squares), len(self.squares)))
        # A tile's products must stay small too, however few the features.
        for tile in self.tiles(min(_TILE, 2048 * self.values_per_row)):
            columns = _as_integers(self.gallery[tile], self.scale, self.dtype)
            products = integers @ columns.T
            distances[:, tile] = products.toarray() if is_sparse(products) else products
        for rows in slices(len(squares), _VALUES_AT_A_TIME // len(self.squares)):
            self._finish(distances[rows], squares[rows])
        return distances

    def _finish(self, block: Array, squares: Array) -> None:
        """Turn products into distances, in place."""
        if self.metric == "cosine":
            np.subtract(1, self._cosines(block, squares), out=block)
            return
        if self.metric == "inner_product":
            if self.scale is None:
                np.negative(self._cosines(block, squares), out=block)
            else:
                block *= -(self.scale**2)
            return
        if self.scale is None:  # each vector has length 1 or 0
            lengths = np.sign(squares) + np.sign(self.squares)
            np.subtract(lengths, 2 * self._cosines(block, squares), out=block)
        else:
            block *= -2
            block += self.squares
            block += squares
        if self.metric != "sqeuclidean":
            np.sqrt(block, out=block)
        if self.scale not in (None, 1):
            block *= self.scale ** (1 + (self.metric == "sqeuclidean"))

    def _cosines(self, products: Array, squares: Array) -> Array:
        """Divide whole numbers just once, so that equal cosines round alike."""
        cosines = np.square(products)
        cosines /= np.maximum(squares, 1) * np.maximum(self.squares, 1)
        return np.copysign(np.sqrt(cosines, out=cosines), products, out=cosines)


def _common_scale(vectors: Any) -> float:
    """Estimate the scale as the least gap between sampled magnitudes, or return 1."""
    n_rows = max(_SAMPLED_VALUES * vectors.shape[0] // max(int(vectors.size), 1), 1)
    sample = _entries(vectors[:: -(-vectors.shape[0] // n_rows)])
    magnitudes = np.unique(np.append(np.abs(sample.astype(float)), 0))
    gaps = np.diff(magnitudes)
    if not gaps.size or gaps.min() <= magnitudes[-1] * _tolerance(sample):
        return 1.0  # so fine a scale would merge values that differ
    # A gap has few correct digits; the largest entry has all of them.
    return float(magnitudes[-1] / np.rint(magnitudes[-1] / gaps.min()))


def _growing_tiles(vectors: Any) -> Iterator[Any]:
    """Yield one row first, since that already rules out ordinary embeddings."""
    yield vectors[:1]
    n_rows = _VALUES_AT_A_TIME * vectors.shape[0] // max(int(vectors.size), 1)
    yield from (vectors[rows] for rows in slices(vectors.shape[0], n_rows))


def _is_quantized(vectors: Any, scale: float | None) -> bool:
    with np.errstate(over="ignore"):
        magnitudes = np.abs(_entries(_scaled(vectors, scale, np.float64)))
    tolerance = 0 if scale == 1 else _tolerance(vectors)
    if magnitudes.max(initial=0) > _LARGEST_INTEGER:
        return False
    errors = np.abs(magnitudes - np.rint(magnitudes))
    return bool((errors <= tolerance * magnitudes).all())


def _have_unit_length(vectors: Any) -> bool:
    with np.errstate(over="ignore"):
        squares = _squared_norms(vectors)
    is_unit = np.abs(squares - 1) <= 2 * _tolerance(vectors)
    return bool((is_unit | (_squared_norms(_as_integers(vectors, None)) == 0)).all())


def _tolerance(vectors: Any) -> float:
    """Return the relative error that scaling may have left in an entry.

    Half precision gets that of float32, since its own would merge distinct vectors.
    """
    is_narrow = vectors.dtype.kind == "f" and vectors.dtype.itemsize < 8
    return 4 * float(np.finfo(np.float32 if is_narrow else float).eps)


def _as_integers(vectors: Any, scale: float | None, dtype: type = np.float64) -> Any:
    integers = _scaled(vectors, scale, np.promote_types(vectors.dtype, dtype))
    np.rint(_entries(integers), out=_entries(integers))
    return integers.astype(dtype, copy=False)


def _scaled(vectors: Any, scale: float | None, dtype: Any) -> Any:
    """Return a copy that is divided by the scale, or each row by its own."""
    is_dense = not is_sparse(vectors)
    scaled: Any = (
        np.array(vectors, dtype, order="C") if is_dense else vectors.astype(dtype)
    )
    entries = _entries(scaled)
    if scale is None:
        n_rows, n_features = scaled.shape
        counts = np.full(n_rows, n_features) if is_dense else np.diff(scaled.indptr)
        magnitudes = np.where(entries == 0, np.inf, np.abs(entries))
        entries /= np.repeat(reduce_runs(np.minimum, magnitudes, counts, 1), counts)
    elif scale != 1:
        entries /= scale
    return scaled


def _entries(vectors: Any) -> Array:
    return vectors.data if is_sparse(vectors) else vectors.reshape(-1)


def _squared_norms(vectors: Any) -> Array:
    if is_sparse(vectors):
        return np.asarray(vectors.astype(float).power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", vectors, vectors, dtype=float, casting="same_kind")
