"""The distances of genuine or of impostor pairs, in chunks that are kept or reread."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skcmc._search._blocks import Block, RowChunk
from skcmc._search._gallery import Gallery, Probes
from skcmc._search._pairing import Pairing
from skcmc._search._problem import Search
from skcmc._search._rows import checksum
from skcmc._search._sweep import read_blocks
from skcmc._storage import State, _schema
from skcmc._utils._arrays import Array, slices

_PAIRS_AT_A_TIME = 2**18


@dataclass(frozen=True)
class Layout:
    """Who is on the two sides of each pair of a matrix, known without its scores.

    Attributes
    ----------
    is_shared
        Whether a probe and a column with equal labels are the same identity.
    candidates
        For a group of the pairs, the flags of the candidates that are in it.
    """

    gallery: Gallery
    probes: Probes
    identities: Array
    is_shared: bool
    candidates: Array | None = None

    @classmethod
    def of(cls, search: Search) -> Self:
        """Keep all of a search but its scores and embeddings."""
        gallery = copy(search.gallery)
        gallery.distance_function = None
        probes = replace(search.probes, rows=None)
        return cls(gallery, probes, gallery.identities, search.sides_share_identities)

    @property
    def width(self) -> int:
        """The number of the gallery's candidates."""
        return len(self.gallery.candidate_codes)

    def flags(self, probes: Array, is_genuine: bool) -> Array:
        """Flag the pairs of one kind in some rows, in the order of their distances."""
        pairing = Pairing(self.gallery, self.probes.take(probes))
        entries = pairing.mates if is_genuine else pairing.hidden
        flags = np.full((len(probes), self.width), not is_genuine)
        flags[entries.rows, entries.columns] = is_genuine
        return flags if self.candidates is None else flags & self.candidates

    def part(self, probes: Array, candidates: Array) -> Self:
        """Return the layout of some probes, against the flagged candidates alone."""
        if self.candidates is not None:
            candidates = candidates & self.candidates
        return replace(self, probes=self.probes.take(probes), candidates=candidates)

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        gallery, probes = self.gallery.state(), self.probes.state()
        return _schema.LAYOUT.dump(self, gallery=gallery, probes=probes)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        probes = Probes.from_state(state["probes"])
        gallery = Gallery.from_state(state["gallery"], probes)
        return cls(**_schema.LAYOUT.load(state, gallery=gallery, probes=probes))


@dataclass(frozen=True)
class Chunk:
    """Distances of one kind of pair: `sizes` of them for each sample from `first` on.

    A sample is a probe, or a pair of a bare list.
    """

    distances: Array
    first: int
    sizes: Array

    @property
    def samples(self) -> slice:
        """The samples that the distances belong to."""
        return slice(self.first, self.first + len(self.sizes))

    def repeat(self, by_sample: Array) -> Array:
        """Return, for each distance, the value of its sample."""
        return np.repeat(by_sample[self.samples], self.sizes)

    def weighted(self, value: Callable[[Array], Array], weights: Array | None) -> Array:
        """Return a `value` of each distance, times the weight of its sample."""
        values = value(self.distances)
        return values if weights is None else values * self.repeat(weights)


class Reread:
    """Impostor scores that are too many to copy, read from the input on each use.

    They are computed `n_rows` at a time, as at first, so that they round alike.
    """

    def __init__(
        self, gallery: Gallery, probes: Probes, weights: Array | None, n_rows: int
    ) -> None:
        self.gallery, self.probes = gallery, probes
        self.weights, self.n_rows = weights, n_rows
        self.checksum = self._current_checksum()

    def __iter__(self) -> Iterator[Chunk]:
        if self._current_checksum() != self.checksum:
            raise ValueError(
                "y_score was changed after it was evaluated, and was too large for "
                "the result to keep a copy. Evaluate it again."
            )
        blocks = read_blocks(self.gallery, self.probes, self.n_rows)
        return (non_mates for _, non_mates in split_blocks(blocks, self.weights))

    def state(self) -> State:
        """Return the input, for a pickle."""
        gallery, probes = self.gallery.state(), self.probes.state()
        return _schema.REREAD.dump(self, gallery=gallery, probes=probes)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        probes = Probes.from_state(state["probes"])
        gallery = Gallery.from_state(state["gallery"], probes)
        reread = cls(gallery, probes, state["weights"], state["n_rows"])
        if state["checksum"] is not None:  # older formats have none
            reread.checksum = state["checksum"]
        return reread

    def _current_checksum(self) -> int:
        distances = self.gallery.distance_function
        return checksum(self.probes.rows, *([distances.gallery] if distances else []))


@dataclass(frozen=True)
class RereadPart:
    """One group's share of a `Reread`: some `probes` against flagged `candidates`."""

    whole: Iterable[Chunk]
    layout: Layout
    probes: Array
    candidates: Array

    def __iter__(self) -> Iterator[Chunk]:
        # As a group code, a flagged candidate is 1 and any other is 0.
        groups = np.full(len(self.layout.probes.codes), -1)
        groups[self.probes] = 1
        chunks = same_group(self.whole, self.layout, False, groups, self.candidates)
        for chunk in chunks:
            start, stop = self.probes.searchsorted([chunk.first, chunk.samples.stop])
            if start < stop:
                sizes = chunk.sizes[self.probes[start:stop] - chunk.first]
                yield Chunk(chunk.distances, int(start), sizes)


def same_group(
    chunks: Iterable[Chunk],
    layout: Layout,
    is_genuine: bool,
    probe_groups: Array,
    candidate_groups: Array,
) -> Iterator[Chunk]:
    """Yield the distances of the pairs whose probe and candidate are in one group."""
    for chunk in small_chunks(chunks, layout.width):
        probes = chunk.first + np.flatnonzero(chunk.sizes)
        is_pair = layout.flags(probes, is_genuine)
        is_kept = is_pair & (probe_groups[probes, None] == candidate_groups)
        sizes = np.zeros(len(chunk.sizes), dtype=np.intp)
        sizes[probes - chunk.first] = np.count_nonzero(is_kept, axis=1)
        yield Chunk(chunk.distances[is_kept[is_pair]], chunk.first, sizes)


def small_chunks(chunks: Iterable[Chunk], width: int = 1) -> Iterator[Chunk]:
    """Cut chunks to a bounded number of pairs, counting at least `width` a sample."""
    for chunk in chunks:
        start, step = 0, _PAIRS_AT_A_TIME // max(int(chunk.sizes.max()), width)
        for samples in slices(len(chunk.sizes), step):
            sizes = chunk.sizes[samples]
            stop = start + int(sizes.sum())
            yield Chunk(chunk.distances[start:stop], chunk.first + samples.start, sizes)
            start = stop


def weighted_sum(
    chunks: Iterable[Chunk], weights: Array | None, value: Callable[[Array], Array]
) -> float:
    """Sum a `value` of each distance, times its weight."""
    return float(sum(c.weighted(value, weights).sum() for c in small_chunks(chunks)))


def chunks_state(chunks: Iterable[Chunk]) -> Any:
    """Return plain arrays, for a pickle."""
    if isinstance(chunks, RereadPart):
        whole, layout = chunks_state(chunks.whole), chunks.layout.state()
        return _schema.REREAD_PART.dump(chunks, whole=whole, layout=layout)
    if isinstance(chunks, Reread):
        return chunks.state()
    return list(map(_schema.CHUNK.dump, chunks))


def chunks_from_state(state: Any) -> Iterable[Chunk]:
    """Undo `chunks_state`."""
    if isinstance(state, list):
        return [Chunk(**_schema.CHUNK.load(chunk)) for chunk in state]
    if "whole" not in state:
        return Reread.from_state(state)
    whole = chunks_from_state(state["whole"])
    layout = Layout.from_state(state["layout"])
    return RereadPart(**_schema.REREAD_PART.load(state, whole=whole, layout=layout))


def split_blocks(
    blocks: Iterable[Block], weights: Array | None
) -> Iterator[tuple[Chunk, Chunk]]:
    """Yield the genuine and the impostor distances of each block."""
    first = 0
    for block in blocks:
        has_weight = np.ones(len(block), dtype=bool)
        if weights is not None:
            has_weight = weights[first : first + len(block)] > 0
        impostors = [_impostors(block, c, has_weight[c.rows]) for c in block.chunks()]
        genuine = block.mates[has_weight[block.mate_rows]]
        yield (
            Chunk(genuine, first, block.n_mates * has_weight),
            Chunk(np.concatenate(impostors), first, block.n_non_mates * has_weight),
        )
        first += len(block)


def _impostors(block: Block, chunk: RowChunk, has_weight: Array) -> Array:
    is_kept = chunk.non_mates != np.inf
    if np.count_nonzero(is_kept) < block.n_non_mates[chunk.rows].sum():
        is_kept = block.is_non_mate(chunk.rows)  # some real scores are infinite too
    is_kept[~has_weight] = False
    return chunk.non_mates[is_kept]
