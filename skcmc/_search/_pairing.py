"""Which pairs are mates, and which are left out. No score is needed for that.

A probe's *own* entries are those of its identity, or those that `y_true` marks. They
are its mates unless a rule (cameras, leave-one-out or `exclude`) leaves them out, and
are never its non-mates. Columns are counted without the junk ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from skcmc._search._gallery import Gallery, Probes
from skcmc._search._masks import Mask, cells, contains, row_counts
from skcmc._utils._arrays import (
    Array,
    concatenated_ranges,
    running_total,
)

_BLOCK_ENTRIES = 2**17
# The results of one row take about as much memory as this many entries.
_ENTRIES_PER_ROW = 8


class Entries(NamedTuple):
    """Some entries of a block, row after row, and how many each row has."""

    rows: Array
    columns: Array
    counts: Array

    @classmethod
    def counted(cls, rows: Array, columns: Array, n_rows: int) -> Self:
        """Build the entries from ascending `rows`, and count those of each row."""
        return cls(rows, columns, np.bincount(rows, minlength=n_rows))

    @classmethod
    def flagged(cls, flags: Array) -> Self:
        """Return the entries that a matrix of booleans sets."""
        cells = np.flatnonzero(flags)  # several times faster than in two dimensions
        rows = cells // max(flags.shape[1], 1)
        return cls.counted(rows, cells - rows * flags.shape[1], len(flags))

    def where(self, is_kept: Array) -> Self:
        """Return some of the entries."""
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        counts = count_in_runs(kept, self.counts)
        return type(self)(self.rows.take(kept), self.columns.take(kept), counts)

    def joined(self, other: "Entries") -> Self:
        """Return the union with `other`, which shares no entry with these."""
        rows, columns = np.r_[self.rows, other.rows], np.r_[self.columns, other.columns]
        order = np.argsort(rows, kind="stable")
        return type(self)(rows[order], columns[order], self.counts + other.counts)


def count_in_runs(places: Array, sizes: Array) -> Array:
    """Count the sorted `places` that fall in each of the runs of these sizes."""
    ends = places.searchsorted(running_total(sizes))
    return ends[1:] - ends[:-1]


class Pairing:
    """The entries of some probes that are not ordinary non-mates.

    Attributes
    ----------
    own, is_mate
        The own entries, and which of them no rule leaves out.
    dropped
        The other entries that `exclude` leaves out, or None.
    mates, hidden
        The mates, and all that is not a non-mate. After fusion, their columns are
        identities.
    """

    def __init__(self, gallery: Gallery, probes: Probes) -> None:
        self.own = own = _own_entries(gallery, probes)
        self.is_mate = ~is_left_out(gallery, probes, own.rows, own.columns, own=True)
        self.mates, self.hidden = own.where(self.is_mate), own
        if gallery.fuser is not None:
            self.mates = _fused_entries(probes.codes, self.mates.counts)
            self.hidden = _fused_entries(probes.codes, own.counts)
        self.dropped = None
        if probes.excluded is not None or probes.relevant is not None:
            self.dropped = dropped = _dropped_entries(gallery, probes)
            if gallery.fuser is not None:  # an identity stays while it has a sample
                identities, counts = count_by_identity(gallery, dropped)
                dropped = identities.where(counts == gallery.sizes[identities.columns])
            self.hidden = self.hidden.joined(dropped)


def is_own(gallery: Gallery, probes: Probes, rows: Array, columns: Array) -> Array:
    """Flag which of some entries are their probe's own."""
    if probes.relevant is None:
        return gallery.codes.take(columns) == probes.codes[rows]
    return contains(probes.relevant, rows, columns)


def is_left_out(
    gallery: Gallery, probes: Probes, rows: Array, columns: Array, own: Array | bool
) -> Array:
    """Flag which of some entries a rule leaves out, given which are `own`."""
    left_out = np.zeros(columns.shape, dtype=bool)
    if probes.cameras is not None and gallery.cameras is not None:
        left_out |= own & (gallery.cameras[columns] == probes.cameras[rows])
    if probes.leave_one_out:
        left_out |= gallery.kept[columns] == probes.numbers[rows]
    if probes.excluded is not None:
        left_out |= contains(probes.excluded, rows, gallery.kept[columns])
    return left_out


def block_slices(gallery: Gallery, probes: Probes) -> Iterator[slice]:
    """Cut the probes into blocks with a bounded number of own and excluded entries."""
    n_entries = count_own(gallery, probes)
    if probes.excluded is not None:
        n_entries = n_entries + row_counts(probes.excluded)
    return _bounded_slices(n_entries)


def _bounded_slices(n_entries: Array) -> Iterator[slice]:
    start, ends = 0, running_total(n_entries + _ENTRIES_PER_ROW)
    while start < len(n_entries):
        stop = max(int(ends.searchsorted(ends[start] + _BLOCK_ENTRIES)) - 1, start + 1)
        yield slice(start, stop)
        start = stop


def count_own(gallery: Gallery, probes: Probes) -> Array:
    """Count each probe's own entries."""
    if probes.relevant is None:
        return gallery.sizes[probes.codes]
    return row_counts(probes.relevant)


def count_mates(gallery: Gallery, probes: Probes) -> Array:
    """Count each probe's mates, without listing an identity's samples for each."""
    if probes.relevant is not None:
        blocks = block_slices(gallery, probes)
        return np.concatenate(
            [Pairing(gallery, probes.take(rows)).mates.counts for rows in blocks]
        )
    n_mates = count_own(gallery, probes) - count_same_camera(gallery, probes)
    if probes.leave_one_out:
        n_mates -= probes.codes >= 0
    if probes.excluded is not None:
        for block in _bounded_slices(row_counts(probes.excluded)):
            some = probes.take(block)
            rows, columns, _ = _marked(gallery, some.excluded)
            would_be_mate = is_own(gallery, some, rows, columns) & ~is_left_out(
                gallery, replace(some, excluded=None), rows, columns, own=True
            )
            n_lost = np.bincount(rows[would_be_mate], minlength=len(some.codes))
            n_mates[block] -= n_lost
    return n_mates


def count_same_camera(gallery: Gallery, probes: Probes) -> Array:
    """Count each probe's own entries from its camera, other than the probe itself."""
    counts = np.zeros(len(probes.codes), dtype=np.intp)
    if probes.cameras is None or gallery.cameras is None:
        return counts
    if probes.relevant is not None:
        for block in block_slices(gallery, probes):
            rows, columns, _ = _marked(gallery, probes.relevant[block])
            rows += block.start
            is_same = gallery.cameras[columns] == probes.cameras[rows]
            is_same &= (columns != rows) | (not probes.leave_one_out)
            np.add.at(counts, rows[is_same], 1)
        return counts
    # One spare value keeps the code -1, of what the gallery lacks, from matching a key.
    n_cameras = max(probes.cameras.max(), gallery.cameras.max()) + 2
    keys = np.sort(gallery.codes * n_cameras + gallery.cameras)
    sought = probes.codes * n_cameras + probes.cameras
    counts = keys.searchsorted(sought, "right") - keys.searchsorted(sought)
    if probes.leave_one_out:
        counts[gallery.kept] -= probes.cameras[gallery.kept] == gallery.cameras
    return counts


def _own_entries(gallery: Gallery, probes: Probes) -> Entries:
    if probes.relevant is not None:
        return _marked(gallery, probes.relevant)
    counts = gallery.sizes[probes.codes]
    places = concatenated_ranges(gallery.starts[probes.codes], counts)
    rows = np.repeat(np.arange(len(counts)), counts)
    return Entries(rows, gallery.by_identity[places], counts)


def _dropped_entries(gallery: Gallery, probes: Probes) -> Entries:
    n_rows = len(probes.codes)
    dropped = Entries.flagged(np.zeros((n_rows, 0), dtype=bool))
    if probes.excluded is not None:
        dropped = _marked(gallery, probes.excluded)
    if probes.leave_one_out and probes.relevant is not None:
        # The probe itself is left out even if y_true does not mark it as a mate.
        dropped = dropped.where(dropped.columns != probes.numbers[dropped.rows])
        dropped = dropped.joined(
            Entries.counted(np.arange(n_rows), probes.numbers, n_rows)
        )
    return dropped.where(~is_own(gallery, probes, dropped.rows, dropped.columns))


def _marked(gallery: Gallery, mask: Mask) -> Entries:
    rows, columns = cells(mask)
    columns = gallery.places[columns]
    return Entries.counted(rows[columns >= 0], columns[columns >= 0], mask.shape[0])


def _fused_entries(codes: Array, counts: Array) -> Entries:
    """Return one entry, at its own identity, for each row whose count is not 0."""
    rows = np.flatnonzero(counts)
    return Entries(rows, codes[rows], np.sign(counts))


def count_by_identity(gallery: Gallery, entries: Entries) -> tuple[Entries, Array]:
    """Return the distinct (row, identity) of some entries, and the entries in each."""
    n = len(gallery.identities)
    keys, counts = np.unique(
        entries.rows * n + gallery.codes[entries.columns], return_counts=True
    )
    return Entries.counted(keys // n, keys % n, len(entries.counts)), counts
