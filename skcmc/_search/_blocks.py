"""Some rows of scores, split into mates and non-mates, after exclusions and fusion."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skcmc._search._fusion import fuse_runs
from skcmc._search._gallery import Gallery, Probes
from skcmc._search._masks import Mask, cells, contains
from skcmc._search._pairing import (
    Entries,
    Pairing,
    count_by_identity,
)
from skcmc._search._rows import as_distances, float_type, refuse_nan
from skcmc._utils._arrays import (
    Array,
    concatenated_ranges,
    reduce_runs,
    running_total,
    slices,
)
from skcmc._utils._messages import option

# A chunk fits in the processor's cache, yet outweighs the overhead of NumPy's calls.
_CHUNK_SCORES = 2**19


class RowChunk(NamedTuple):
    """The non-mate distances of a few `rows` of a block, and the least in each row.

    `non_mates` has shape (n_rows, width), with inf at the hidden entries, so that a
    plain comparison counts non-mates alone. It may be overwritten, and the next chunk
    may reuse its memory.
    """

    rows: slice
    non_mates: Array
    best: Array


class Block(ABC):
    """The distances of some probes to `width` candidates each.

    The mates are few, and are gathered at once. The non-mates are read in `chunks`.
    An entry is *hidden* if it is not a non-mate: it is a mate, or is left out.

    Attributes
    ----------
    mates, mate_rows, mate_columns
        The distance and position of each mate, in row order: `n_mates` for each row.
    n_relevant
        For each row, its mates in the whole gallery. A list may lack some.
    n_hidden, n_non_mates
        For each row, the number of hidden entries, and of the rest.
    codes
        The identity of each row.
    best, best_column
        For each row that `chunks` has read, the best non-mate and its first column.
    depth
        For each candidate list, its length without the entries that are left out.
    """

    mates: Array
    n_relevant: Array
    best: Array
    best_column: Array
    depth: Array | None = None

    def __init__(
        self,
        gallery: Gallery,
        probes: Probes,
        mates: Entries,
        hidden: Entries,
        width: int,
    ) -> None:
        self.gallery, self.codes, self.width = gallery, probes.codes, width
        self.mate_rows, self.mate_columns, self.n_mates = mates
        self.n_hidden, self.n_non_mates = hidden.counts, width - hidden.counts
        self._hidden_bounds = running_total(hidden.counts)
        self._chunk_rows = max(_CHUNK_SCORES // gallery.row_length, 1)
        # Flat indices count from the start of their chunk.
        self._row_starts = np.arange(len(self)) % self._chunk_rows * width
        self._hidden_cells = self._row_starts.take(hidden.rows) + hidden.columns

    def __len__(self) -> int:
        return len(self.codes)

    @abstractmethod
    def candidates_at(self, rows: Array, columns: Array) -> Array:
        """Return the gallery's candidate at each of some entries."""

    def identities_at(self, rows: Array, columns: Array) -> Array:
        """Return the code of the identity at each of some entries."""
        return self.gallery.candidate_codes[self.candidates_at(rows, columns)]

    def is_non_mate(self, rows: slice) -> Array:
        """Flag the non-mates in the `rows` of a chunk."""
        flags = np.ones((rows.stop - rows.start, self.width), dtype=bool)
        flags.put(self._hidden_in(rows), False)
        return flags

    def chunks(
        self, wanted: Array | None = None, limits: Array | None = None
    ) -> Iterator[RowChunk]:
        """Yield all chunks, or those that hold a row flagged as `wanted`.

        `limits` has one distance per row. A caller that only compares each row with
        its limit allows fusion to give -inf for a lower distance and inf for a higher.
        """
        wide = np.promote_types(self.mates.dtype, float)  # as fused distances are
        self.best = best = np.zeros(len(self), dtype=wide)
        self.best_column = np.zeros(len(self), dtype=np.intp)
        for rows in slices(len(self), self._chunk_rows):
            if wanted is None or wanted[rows].any():
                row_limits = None if limits is None else limits[rows]
                non_mates = self._distances(rows, row_limits)
                non_mates.reshape(-1)[self._hidden_in(rows)] = np.inf
                columns = non_mates.argmin(axis=1, out=self.best_column[rows])
                best[rows] = non_mates.take(columns + self._row_starts[rows])
                yield RowChunk(rows, non_mates, best[rows])
        # argmin stops at a NaN, which spares a pass to look for one.
        for row in np.flatnonzero(np.isnan(best)).tolist():
            self._refuse_nan(row, self.best_column[row])
        if best.max() == np.inf:  # argmin may then have chosen a hidden entry
            for rows in slices(len(self), self._chunk_rows):
                first = self.is_non_mate(rows).argmax(axis=1)
                np.copyto(self.best_column[rows], first, where=best[rows] == np.inf)

    def drop_mates_of_failed_probes(self) -> None:
        """Take the mates from rows that hold only inf, so that they are never found."""
        is_failed = reduce_runs(np.minimum, self.mates, self.n_mates, 0) == np.inf
        for chunk in self.chunks(wanted=is_failed.copy()):
            is_failed[chunk.rows] &= chunk.best == np.inf
        is_kept = ~is_failed[self.mate_rows]
        self.mates, self.mate_rows, self.mate_columns = (
            column[is_kept]
            for column in (self.mates, self.mate_rows, self.mate_columns)
        )
        self.n_mates = np.where(is_failed, 0, self.n_mates)
        if self.depth is not None:  # a longer list would not find them either
            self.depth = np.where(is_failed, np.inf, self.depth)

    def _hidden_in(self, rows: slice) -> Array:
        """Return the flat indices of a chunk's hidden entries."""
        bounds = self._hidden_bounds
        return self._hidden_cells[bounds[rows.start] : bounds[rows.stop]]

    @abstractmethod
    def _distances(self, rows: slice, limits: Array | None) -> Array:
        """Return a contiguous copy of the distances of some rows."""

    def _refuse_nan(self, row: int, column: int) -> None:
        raise ValueError("y_score has become NaN since it was checked.")


class MatrixBlock(Block):
    """Probes against every candidate of the gallery."""

    def __init__(self, scores: Array, gallery: Gallery, probes: Probes) -> None:
        pairing = Pairing(gallery, probes)
        width = len(gallery.candidate_codes)
        super().__init__(gallery, probes, pairing.mates, pairing.hidden, width)
        self._scores = scores
        if probes.excluded is not None:
            self._scores = _without_excluded_nan(scores, probes.excluded)
        self._probes, self._dtype = probes, float_type(scores)
        self._first_row, self._dropped = int(probes.numbers[0]), pairing.dropped
        self._has_junk = len(gallery.kept) < gallery.n_columns
        shape = min(self._chunk_rows, len(self)), len(gallery.kept)
        self._buffer = np.empty(shape, self._dtype)  # reused, to stay in the cache
        own = self._gather(pairing.own.rows, pairing.own.columns)
        if np.isnan(own).any():
            refuse_nan(self._scores, self._first_row)
        self.mates, self.n_relevant = own[pairing.is_mate], self.n_mates
        if gallery.fuser is not None:
            sizes = pairing.own.where(pairing.is_mate).counts
            self.mates = fuse_runs(self.mates, sizes, gallery.fuser.fusion)
            for mate in np.flatnonzero(np.isnan(self.mates)):
                self._refuse_nan(self.mate_rows[mate], self.mate_columns[mate])

    def candidates_at(self, rows: Array, columns: Array) -> Array:
        """Return the columns, since every row has the same candidates."""
        return columns

    def _gather(self, rows: Array, columns: Array) -> Array:
        scores, gallery = self._scores, self.gallery
        columns = gallery.kept[columns] if self._has_junk else columns
        if scores.flags.c_contiguous:  # one index is several times faster than two
            scores = scores.take(rows * gallery.n_columns + columns)
        else:
            scores = scores[rows, columns]
        return as_distances(scores, gallery.is_distance, self._dtype)

    def _distances(self, rows: slice, limits: Array | None) -> Array:
        gallery, scores = self.gallery, self._scores[rows]
        if self._has_junk or gallery.fuser is not None:  # either could hide a NaN
            refuse_nan(scores, self._first_row + rows.start)
        if self._has_junk:
            scores = scores.take(gallery.kept, axis=1, mode="wrap")
        distances = self._buffer[: len(scores)]
        as_distances(scores, gallery.is_distance, self._dtype, out=distances)
        if gallery.fuser is None:
            return distances
        fused = gallery.fuser(distances, limits)
        if self._dropped is not None:
            self._fuse_without(self._dropped, fused, rows, gallery.fuser.fusion)
        return fused

    def _fuse_without(
        self, dropped: Entries, fused: Array, rows: slice, fusion: str
    ) -> None:
        """Correct `fused` in place, for the identities that have `dropped` samples."""
        gallery = self.gallery
        span = slice(*dropped.rows.searchsorted([rows.start, rows.stop]))
        in_chunk = Entries(dropped.rows[span], dropped.columns[span], dropped.counts)
        (owners, codes, _), n_dropped = count_by_identity(gallery, in_chunk)
        sizes = gallery.sizes[codes]
        sample_rows = np.repeat(owners, sizes)
        columns = gallery.by_identity[concatenated_ranges(gallery.starts[codes], sizes)]
        is_left = ~contains(self._probes.excluded, sample_rows, gallery.kept[columns])
        distances = self._gather(sample_rows[is_left], columns[is_left])
        has_some = sizes > n_dropped
        fused[owners[has_some] - rows.start, codes[has_some]] = fuse_runs(
            distances, sizes - n_dropped, fusion
        )

    def _refuse_nan(self, row: int, column: int) -> None:
        refuse_nan(self._scores, self._first_row)
        raise ValueError(
            f"In row {self._first_row + row} of y_score, identity "
            f"{self.gallery.identities.item(column)!r} has both inf and -inf, whose "
            f"{self.gallery.fusion} is undefined. Use finite scores or "
            + option("fusion", "best")
            + "."
        )


def _without_excluded_nan(scores: Array, excluded: Mask) -> Array:
    """Replace NaN by 0 in the excluded pairs, which need not have a score."""
    if scores.dtype.kind != "f":
        return scores
    rows, columns = cells(excluded)
    if (is_nan := np.isnan(scores[rows, columns])).any():
        scores = scores.copy()
        scores[rows[is_nan], columns[is_nan]] = 0
    return scores
