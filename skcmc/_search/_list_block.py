"""A block of candidate lists. They are sorted, so a rank is a position."""

import numpy as np

from skcmc._search._blocks import Block
from skcmc._search._candidates import with_gaps_filled, with_previous
from skcmc._search._gallery import Gallery, Probes
from skcmc._search._pairing import Entries, is_left_out, is_own
from skcmc._search._rows import as_distances, float_type
from skcmc._utils._arrays import Array, concatenated_ranges, count_in_rows, runs
from skcmc._utils._labels import distinct


class ListBlock(Block):
    """Probes against their candidate lists, best first.

    Equal distances are put in the gallery's order, so that ties break as in a matrix.
    """

    def __init__(self, scores: Array, gallery: Gallery, probes: Probes) -> None:
        assert probes.indices is not None
        assert probes.n_mates is not None
        is_listed = probes.indices >= 0
        distances = as_distances(scores, gallery.is_distance, float_type(scores))
        self._sorted_distances = distances = with_gaps_filled(distances, is_listed)
        candidates, is_mate, is_kept = _classify(gallery, probes, is_listed)

        # Each of these cells has the distance of the one before it in its row.
        is_tied = with_previous(np.equal, distances)
        self._tied_cells = np.flatnonzero(is_tied)
        if len(rows := distinct(self._tied_cells // distances.shape[1])[0]):
            tie_numbers = np.cumsum(~is_tied[rows], axis=1)
            order = np.argsort(
                tie_numbers * gallery.n_columns + candidates[rows], axis=1
            )
            for values in (candidates, is_mate, is_kept):
                values[rows] = np.take_along_axis(values[rows], order, axis=1)

        mates = Entries.flagged(is_mate)
        hidden = mates if is_kept.all() else Entries.flagged(is_mate | ~is_kept)
        super().__init__(gallery, probes, mates, hidden, distances.shape[1])
        self._candidates = candidates
        self._all_hidden_cells = hidden.rows * self.width + hidden.columns
        self.mates = distances.take(mates.rows * self.width + mates.columns)
        self.n_relevant = probes.n_mates
        self.depth = _list_depth(gallery, probes, is_listed, is_kept)

    def candidates_at(self, rows: Array, columns: Array) -> Array:
        """Look the entries up in the lists."""
        return self._candidates.take(rows * self.width + columns)

    def count_around_mates(self) -> tuple[Array, Array]:
        """Return the non-mates ahead of each of the `mates`, and those tied with it."""
        row_starts = self.mate_rows * self.width
        cells = row_starts + self.mate_columns
        in_tie, starts, stops = self._ties_of(cells)
        if len(cells) == len(self._all_hidden_cells):  # only mates are hidden
            ahead = cells - np.arange(len(cells))
        else:
            ahead = self._non_mates_before(cells)
        ahead[in_tie] = self._non_mates_before(starts)
        tied = np.zeros_like(ahead)
        tied[in_tie] = self._non_mates_before(stops) - ahead[in_tie]
        ahead -= row_starts - self._hidden_bounds.take(self.mate_rows)
        return ahead, tied

    def _ties_of(self, cells: Array) -> tuple[Array, Array, Array]:
        """Return which cells are in a tie, and the cells where those start and stop."""
        tied = self._tied_cells
        firsts, sizes = runs(tied - np.arange(len(tied)))
        starts, stops = tied[firsts] - 1, tied[firsts] + sizes
        first, stop = cells.searchsorted(starts), cells.searchsorted(stops)
        counts = stop - first
        in_tie = concatenated_ranges(first, counts)
        return in_tie, starts.repeat(counts), stops.repeat(counts)

    def _non_mates_before(self, cells: Array) -> Array:
        return cells - self._all_hidden_cells.searchsorted(cells)

    def _distances(self, rows: slice, limits: Array | None) -> Array:
        return self._sorted_distances[rows].copy()


def _classify(
    gallery: Gallery, probes: Probes, is_listed: Array
) -> tuple[Array, Array, Array]:
    """Return each entry's candidate, whether it is a mate, and whether it is kept."""
    assert probes.indices is not None
    columns = np.maximum(probes.indices, 0, dtype=np.intp, casting="unsafe")
    is_kept = is_listed.copy()
    if len(gallery.kept) < gallery.n_columns:
        columns = gallery.places.take(columns)
        is_kept &= columns >= 0
        np.maximum(columns, 0, out=columns)
    rows = np.arange(len(columns))[:, None]
    is_mate = is_own(gallery, probes, rows, columns)
    is_kept &= ~is_left_out(gallery, probes, rows, columns, own=is_mate)
    if gallery.fuser is not None:
        columns = gallery.codes.take(columns)
        # The sort is stable, so an identity's best sample comes before its others.
        codes = np.where(is_kept, columns, -1)
        order = np.argsort(codes, axis=1, kind="stable") + rows * columns.shape[1]
        codes = codes.take(order)
        is_kept.put(order[:, 1:][codes[:, 1:] == codes[:, :-1]], False)
    return columns, is_mate & is_kept, is_kept


def _list_depth(
    gallery: Gallery, probes: Probes, is_listed: Array, is_kept: Array
) -> Array:
    """Return each list's length less the entries left out; inf if it is complete."""
    width = is_listed.shape[1]
    n_listed, n_kept = (
        np.full(len(flags), width) if flags.all() else count_in_rows(flags)
        for flags in (is_listed, is_kept)
    )
    depth = width - n_listed + n_kept
    if probes.leave_one_out:
        n_listed += np.all(probes.indices != probes.numbers[:, None], axis=1)
    return np.where(n_listed >= gallery.n_columns, np.inf, depth)
