"""Distances between codes: vectors that are small whole numbers times a scale.

Such distances tie often, and rounding in a matrix product would break each tie one
way or another with the shape of the block. A product of whole numbers is exact.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skcmc._search._distances import Distances
from skcmc._search._rows import is_sparse
from skcmc._utils._arrays import Array, reduce_runs, slices

_LARGEST_CODE = 2**12
_SAMPLED_VALUES = 2**14
_VALUES_AT_A_TIME = 2**17
_TILE = 2**20


class Quantization(NamedTuple):
    """How to read vectors as codes.

    Attributes
    ----------
    step
        The scale of all vectors. If None, that of each is its smallest entry.
    largest_square
        The largest squared norm of a code, which bounds every sum in a product.
    """

    step: float | None
    largest_square: float


def find_quantization(probes: Any, gallery: Any, metric: str) -> Quantization | None:
    """Return the lattice on which all vectors lie, if there is one."""
    sides = [gallery] if probes is gallery else [gallery, probes]
    for step in dict.fromkeys([1.0, _common_step(gallery), None]):
        # A scale of its own must not matter to a vector's distances.
        needs_unit_length = step is None and metric != "cosine"
        largest = 0.0
        for vectors in (tile for side in sides for tile in _growing_tiles(side)):
            if not _is_quantized(vectors, step) or (
                needs_unit_length and not _have_unit_length(vectors)
            ):
                break
            largest = max(largest, _squared_norms(_codes(vectors, step)).max())
        else:
            return Quantization(step, largest)
    return None


class QuantizedDistances(Distances):
    """Any of the `PRODUCT_METRICS` between codes."""

    def __init__(self, gallery: Any, metric: str, quantization: Quantization) -> None:
        super().__init__(gallery)
        self.metric, self.params, self.step = metric, {}, quantization.step
        self.dtype = np.float32 if quantization.largest_square < 2**24 else np.float64
        self.squares = np.concatenate(
            [_squared_norms(_codes(gallery[tile], self.step)) for tile in self.tiles()]
        )

    def __call__(self, probes: Any) -> Array:
        """Return the distances of some probes to the whole gallery."""
        codes = _codes(probes, self.step, self.dtype)
        squares = _squared_norms(codes)[:, None]
        distances = np.empty((len(squares), len(self.squares)))
        # A tile's products must stay small too, however few the features.
        for tile in self.tiles(min(_TILE, 2048 * self.values_per_row)):
            products = codes @ _codes(self.gallery[tile], self.step, self.dtype).T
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
            if self.step is None:
                np.negative(self._cosines(block, squares), out=block)
            else:
                block *= -(self.step**2)
            return
        if self.step is None:  # each vector has length 1 or 0
            lengths = np.sign(squares) + np.sign(self.squares)
            np.subtract(lengths, 2 * self._cosines(block, squares), out=block)
        else:
            block *= -2
            block += self.squares
            block += squares
        if self.metric != "sqeuclidean":
            np.sqrt(block, out=block)
        if self.step not in (None, 1):
            block *= self.step ** (1 + (self.metric == "sqeuclidean"))

    def _cosines(self, products: Array, squares: Array) -> Array:
        """Divide whole numbers just once, so that equal cosines round alike."""
        cosines = np.square(products)
        cosines /= np.maximum(squares, 1) * np.maximum(self.squares, 1)
        return np.copysign(np.sqrt(cosines, out=cosines), products, out=cosines)


def _common_step(vectors: Any) -> float:
    """Return the smallest gap between the sizes of some entries, or 1."""
    n_rows = max(_SAMPLED_VALUES * vectors.shape[0] // max(int(vectors.size), 1), 1)
    sample = _entries(vectors[:: -(-vectors.shape[0] // n_rows)])
    sizes = np.unique(np.append(np.abs(sample.astype(float)), 0))
    gaps = np.diff(sizes)
    if not gaps.size or gaps.min() <= sizes[-1] * _tolerance(sample):
        return 1.0  # a step would merge values that differ
    # A gap has few correct digits; the largest entry has all of them.
    return float(sizes[-1] / np.rint(sizes[-1] / gaps.min()))


def _growing_tiles(vectors: Any) -> Iterator[Any]:
    """Yield one row first, which is enough to tell ordinary embeddings."""
    yield vectors[:1]
    n_rows = _VALUES_AT_A_TIME * vectors.shape[0] // max(int(vectors.size), 1)
    yield from (vectors[rows] for rows in slices(vectors.shape[0], n_rows))


def _is_quantized(vectors: Any, step: float | None) -> bool:
    with np.errstate(over="ignore"):
        sizes = np.abs(_entries(_scaled(vectors, step, np.float64)))
    tolerance = 0 if step == 1 else _tolerance(vectors)
    if sizes.max(initial=0) > _LARGEST_CODE:
        return False
    return bool((np.abs(sizes - np.rint(sizes)) <= tolerance * sizes).all())


def _have_unit_length(vectors: Any) -> bool:
    with np.errstate(over="ignore"):
        squares = _squared_norms(vectors)
    is_unit = np.abs(squares - 1) <= 2 * _tolerance(vectors)
    return bool((is_unit | (_squared_norms(_codes(vectors, None)) == 0)).all())


def _tolerance(vectors: Any) -> float:
    """Return the relative error that scaling may have left in an entry.

    Half precision gets that of float32, since its own would merge distinct vectors.
    """
    is_narrow = vectors.dtype.kind == "f" and vectors.dtype.itemsize < 8
    return 4 * float(np.finfo(np.float32 if is_narrow else float).eps)


def _codes(vectors: Any, step: float | None, dtype: type = np.float64) -> Any:
    codes = _scaled(vectors, step, np.promote_types(vectors.dtype, dtype))
    np.rint(_entries(codes), out=_entries(codes))
    return codes.astype(dtype, copy=False)


def _scaled(vectors: Any, step: float | None, dtype: Any) -> Any:
    """Return a copy that is divided by the step, or each row by its own."""
    is_dense = not is_sparse(vectors)
    scaled: Any = (
        np.array(vectors, dtype, order="C") if is_dense else vectors.astype(dtype)
    )
    entries = _entries(scaled)
    if step is None:
        n_rows, n_features = scaled.shape
        counts = np.full(n_rows, n_features) if is_dense else np.diff(scaled.indptr)
        sizes = np.where(entries == 0, np.inf, np.abs(entries))
        entries /= np.repeat(reduce_runs(np.minimum, sizes, counts, 1), counts)
    elif step != 1:
        entries /= step
    return scaled


def _entries(vectors: Any) -> Array:
    return vectors.data if is_sparse(vectors) else vectors.reshape(-1)


def _squared_norms(vectors: Any) -> Array:
    if is_sparse(vectors):
        return np.asarray(vectors.astype(float).power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", vectors, vectors, dtype=float, casting="same_kind")
