"""Boolean matrices of shape (n_probes, n_columns), stored compactly.

A mask is a sparse matrix, or a dense one whose rows are packed into bits. Either is
our own copy, and ``mask[rows]`` takes some of its rows.
"""

from typing import Any, TypeAlias

import numpy as np

from skcmc._search._rows import as_row_table, is_sparse, read_rows
from skcmc._utils._arrays import Array, slices

Mask: TypeAlias = Any

_FLAGS_AT_A_TIME = 2**20


def as_mask(name: str, flags: Any, shape: tuple[int, int]) -> Mask:
    """Check a boolean, 0/1 or sparse matrix of the scores' shape."""
    flags = flags if is_sparse(flags) else as_row_table(name, flags)
    if tuple(flags.shape) != shape:
        raise ValueError(
            f"{name} has shape {tuple(flags.shape)}, but there are {shape[0]} probes "
            f"and {shape[1]} gallery entries. Pass one boolean for each such pair."
        )
    if is_sparse(flags):
        from scipy.sparse import csr_array

        mask = csr_array(flags, copy=True)
        mask.sum_duplicates()
        if (is_wrong := (mask.data != 0) & (mask.data != 1)).any():
            first = int(is_wrong.argmax())
            row = mask.indptr.searchsorted(first, "right") - 1
            raise _not_a_flag(name, row, mask.indices[first], mask.data[first])
        mask.eliminate_zeros()
        return mask.astype(bool)
    mask = np.empty((shape[0], -(-shape[1] // 8)), dtype=np.uint8)
    for rows in slices(shape[0], _FLAGS_AT_A_TIME // shape[1]):
        values = read_rows(name, flags, rows)
        is_set = values.astype(bool, copy=False)
        if values.dtype != bool and (is_wrong := values != is_set).any():
            row, column = np.argwhere(is_wrong)[0]
            raise _not_a_flag(name, rows.start + row, column, values[row, column])
        mask[rows] = np.packbits(is_set, axis=1)
    return mask


def _not_a_flag(name: str, row: int, column: int, value: Any) -> ValueError:
    return ValueError(
        f"{name} is {value} at row {row}, column {column}, but a matrix must hold "
        f"booleans or 0 and 1. Pass a comparison, such as {name} > 0."
    )


def cells(mask: Mask) -> tuple[Array, Array]:
    """Return the rows and the columns that are set, in order."""
    if is_sparse(mask):
        rows = np.repeat(np.arange(mask.shape[0]), np.diff(mask.indptr))
        return rows, mask.indices.astype(np.intp)
    rows, octets = mask.nonzero()
    which, bits = np.divmod(np.flatnonzero(np.unpackbits(mask[rows, octets])), 8)
    return rows[which], octets[which] * 8 + bits


def contains(mask: Mask, rows: Array, columns: Array) -> Array:
    """Return whether each of some pairs is set."""
    if not is_sparse(mask):
        return (mask[rows, columns >> 3] >> (7 - (columns & 7))) & 1 == 1
    if not columns.size:
        return np.zeros(columns.shape, dtype=bool)
    rows = np.broadcast_to(rows, columns.shape).flatten()
    return np.asarray(mask[rows, columns.ravel()]).reshape(columns.shape)


def row_counts(mask: Mask) -> Array:
    """Count the pairs that are set in each row."""
    if is_sparse(mask):
        return np.diff(mask.indptr).astype(np.intp)
    chunks = slices(len(mask), _FLAGS_AT_A_TIME // mask.shape[1])
    return np.concatenate(
        [np.bitwise_count(mask[rows]).sum(axis=1, dtype=np.intp) for rows in chunks]
    )
