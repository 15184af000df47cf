"""Genuine and impostor pairs, from a list of pairs or from a score matrix."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config

from skcmc._arrays import Array
from skcmc._scores._blocks import Block, Piece
from skcmc._scores._search import Search
from skcmc._scores._sweep import Blocks
from skcmc._scores._table import read_rows


@dataclass(frozen=True)
class Chunk:
    """Costs of one kind: `sizes` of them for each sample from `first` on.

    A sample is a probe, or a pair of a bare list.
    """

    costs: Array
    first: int
    sizes: Array

    @property
    def samples(self) -> slice:
        """The samples that the costs belong to."""
        return slice(self.first, self.first + len(self.sizes))

    def spread(self, by_sample: Array) -> Array:
        """Return, for each cost, the value of its sample."""
        return np.repeat(by_sample[self.samples], self.sizes)


@dataclass(frozen=True)
class Pairs:
    """All pairs of positive weight. Every figure is a reduction over their chunks.

    `labels` and `weights` have one entry a sample; `labels` is the identity of a
    probe, or whether a listed pair is genuine. `dtype` is that of the caller's scores.
    """

    genuine: Iterable[Chunk]
    impostors: Iterable[Chunk]
    n_genuine: int
    n_impostors: int
    labels: Array
    weights: Array | None
    is_list: bool
    is_distance: bool
    direction_is_known: bool
    dtype: np.dtype[Any]
    options: dict[str, object]


def matrix_pairs(search: Search) -> Pairs:
    """Take every entry of a matrix as a pair.

    Impostor scores are copied only while they fit in a quarter of `working_memory`.
    """
    gallery = search.gallery
    blocks = Blocks(gallery, search.probes)
    room = get_config()["working_memory"] * 2**18
    genuine, copies, checksums = [], [], []
    n_impostors = 0
    for mates, others in _split(blocks, search.weights):
        needed = (
            len(search.labels) * len(gallery.candidate_codes) * others.costs.itemsize
        )
        genuine.append(mates)
        n_impostors += len(others.costs)
        if needed <= room:
            copies.append(others)
        else:
            checksums.append(_checksum(others))
    dtype = np.dtype(np.float64)
    if gallery.distances is None and (
        gallery.fuser is None or gallery.fusion == "best"
    ):
        dtype = read_rows("y_score", search.probes.rows, slice(0, 1)).dtype
    return Pairs(
        genuine=genuine,
        impostors=copies or _Reread(blocks, search.weights, checksums),
        n_genuine=sum(len(chunk.costs) for chunk in genuine),
        n_impostors=n_impostors,
        labels=search.labels,
        weights=search.weights,
        is_list=False,
        is_distance=gallery.is_distance,
        direction_is_known=search.direction_is_known,
        dtype=dtype,
        options=search.options,
    )


@dataclass(frozen=True)
class _Reread:
    """Impostor scores that are too many to copy, read from the input on each use."""

    blocks: Blocks
    weights: Array | None
    checksums: list[int]

    def __iter__(self) -> Iterator[Chunk]:
        chunks = (others for _, others in _split(self.blocks, self.weights))
        for chunk, checksum in zip(chunks, self.checksums, strict=True):
            if _checksum(chunk) != checksum:
                raise ValueError(
                    "y_score was changed after it was evaluated, and was too large "
                    "for the result to keep a copy. Evaluate it again."
                )
            yield chunk


def _split(blocks: Blocks, weights: Array | None) -> Iterator[tuple[Chunk, Chunk]]:
    first = 0
    for block in blocks:
        has_weight = np.ones(len(block), dtype=bool)
        if weights is not None:
            has_weight = weights[first : first + len(block)] > 0
        others = [
            _others(block, piece, has_weight[piece.rows]) for piece in block.pieces()
        ]
        yield (
            Chunk(
                block.mates[has_weight[block.mate_rows]],
                first,
                block.n_mates * has_weight,
            ),
            Chunk(np.concatenate(others), first, block.n_others * has_weight),
        )
        first += len(block)


def _others(block: Block, piece: Piece, has_weight: Array) -> Array:
    is_kept = piece.others != np.inf
    if np.count_nonzero(is_kept) < block.n_others[piece.rows].sum():
        is_kept = block.is_other(piece.rows)  # some real scores are infinite too
    is_kept[~has_weight] = False
    return piece.others[is_kept]


def _checksum(chunk: Chunk) -> int:
    # The padding of a long double is arbitrary.
    costs = chunk.costs.astype(np.float64) if chunk.costs.itemsize > 8 else chunk.costs
    return zlib.crc32(costs.data)
