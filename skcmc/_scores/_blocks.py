"""A few rows of scores, split into mates and non-mates, after exclusions and fusion."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skcmc._arrays import Array, concatenated_ranges, slices
from skcmc._scores._fusion import ColumnFuser, fuse_runs
from skcmc._scores._search import Gallery, Probes
from skcmc._scores._table import as_costs, refuse_nan


@dataclass(frozen=True)
class Block:
    """The costs (lower is better) of some probes against their candidates.

    Attributes
    ----------
    others
        One row a probe. The `n_hidden` entries of the probe's own identity are
        inf, so a plain comparison counts non-mates alone.
    mates, mate_rows, mate_columns
        The mates that are not excluded, row after row: `n_mates` for each.
    codes, column_codes
        The identity of each row and of each column.
    """

    others: Array
    n_hidden: Array
    mates: Array
    mate_rows: Array
    mate_columns: Array
    n_mates: Array
    codes: Array
    column_codes: Array

    def is_other(self, rows: Array | slice = slice(None)) -> Array:
        """Flag the entries of `others` that are real scores."""
        return self.column_codes != self.codes[rows, None]

    @property
    def n_others(self) -> Array:
        """The number of non-mates of each probe."""
        return self.others.shape[1] - self.n_hidden


def iter_blocks(gallery: Gallery, probes: Probes, n_rows: int) -> Iterator[Block]:
    """Yield the probes in blocks of `n_rows`."""
    chunks: Iterator[Array]
    if gallery.distances is None:
        chunks = (probes.rows[rows] for rows in slices(len(probes.codes), n_rows))
    else:
        chunks = gallery.distances.chunks(probes.rows, n_rows)
    start = 0
    for scores in chunks:
        if gallery.distances is not None and gallery.is_distance:
            costs = scores  # computed for this block alone, so free to overwrite
        else:
            costs = as_costs(scores, gallery.is_distance)
        refuse_nan(costs, probes.first + start)
        if len(gallery.kept) < gallery.n_columns:
            costs = costs.take(gallery.kept, axis=1, mode="wrap")
        block = _split(costs, gallery, probes, start)
        if gallery.fuser is not None:
            block = _fuse(block, gallery.fuser, gallery, probes.first + start)
        start += len(costs)
        yield block


def _split(costs: Array, gallery: Gallery, probes: Probes, start: int) -> Block:
    """Take the mates out. Only they are ever excluded, so no mask is needed."""
    codes = probes.codes[start : start + len(costs)]
    n_own = gallery.sizes[codes]
    rows = np.repeat(np.arange(len(costs)), n_own)
    columns = gallery.by_identity[concatenated_ranges(gallery.starts[codes], n_own)]
    cells = rows * costs.shape[1] + columns
    mates = costs.take(cells)
    costs.put(cells, np.inf)

    counts = np.ones(len(rows), dtype=bool)
    if probes.cameras is not None and gallery.cameras is not None:
        counts &= gallery.cameras[columns] != probes.cameras[start + rows]
    if probes.leave_one_out:
        counts &= gallery.kept[columns] != probes.first + start + rows
    n_mates = n_own
    if not counts.all():
        mates, rows, columns = mates[counts], rows[counts], columns[counts]
        n_mates = np.bincount(rows, minlength=len(costs))
    return Block(costs, n_own, mates, rows, columns, n_mates, codes, gallery.codes)


def _fuse(block: Block, fuser: ColumnFuser, gallery: Gallery, first_row: int) -> Block:
    others = fuser(block.others)
    rows = np.flatnonzero(block.n_mates)
    mates = fuse_runs(block.mates, block.n_mates, fuser.fusion).astype(others.dtype)
    if np.isnan(others.min()) or np.isnan(mates).any():
        others[rows, block.codes[rows]] = mates
        row, code = np.argwhere(np.isnan(others))[0]
        raise ValueError(
            f"In row {first_row + row} of y_score, identity "
            f"{gallery.identities.item(code)!r} has both inf and -inf, whose "
            f"{fuser.fusion} is undefined. Use finite scores or fusion='best'."
        )
    return Block(
        others=others,
        n_hidden=np.minimum(block.n_hidden, 1),
        mates=mates,
        mate_rows=rows,
        mate_columns=block.codes[rows],
        n_mates=np.minimum(block.n_mates, 1),
        codes=block.codes,
        column_codes=gallery.candidate_codes,
    )
