"""A fast path of `_counting`, for rows in which a large share are mates.

Retrieval in a few classes is 1.2 to 1.6 times faster if each row is sorted once, as
integers whose lowest bit flags the mates. A mate's place, less the mates before it,
then counts the non-mates up to it.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from skcmc._search._blocks import RowChunk
from skcmc._utils._arrays import Array, concatenated_ranges

# It pays from these shares of a chunk: mates, and non-mates before the worst mate.
_LEAST_MATES, _LEAST_NON_MATES = 1 / 25, 1 / 8
_AS_INTEGERS: dict[int, Any] = {4: (np.int32, np.uint32), 8: (np.int64, np.uint64)}


def count_by_sorting_rows(
    chunk: RowChunk, mates: Array, bounds: Array, counts: Array, columns: Array
) -> bool:
    """Fill `counts` as `_counting._by_row` does, or return False if that is faster.

    Row i has ``mates[bounds[i]:bounds[i + 1]]``. They are written into their own
    `columns`, which the chunk has hidden.
    """
    _, non_mates, best = chunk
    if len(mates) <= non_mates.size * _LEAST_MATES:
        return False
    is_near = non_mates[:, ::16] <= mates[bounds[1:] - 1, None]
    if np.count_nonzero(is_near) < is_near.size * _LEAST_NON_MATES:
        return False
    if (as_keys := _even_keys(mates, best)) is None:
        return False
    keys, mate_keys = as_keys(non_mates), as_keys(mates)
    flat, n_mates = keys.reshape(-1), bounds[1:] - bounds[:-1]
    row_starts = np.arange(0, keys.size, keys.shape[1])
    flat[row_starts.repeat(n_mates) + columns] = mate_keys + 1
    keys.sort()
    places = np.flatnonzero((flat.astype(np.uint8) & 1).view(bool))
    earlier_mates = np.arange(len(mates))
    counts[:] = places - (row_starts - bounds[:-1]).repeat(n_mates) - earlier_mates

    # So far both counts include the tied non-mates. Those sort right before a run of
    # equal mates, and are now taken out of the first count.
    (firsts,) = (flat.take(places - 1) == mate_keys).nonzero()
    sought = mate_keys[firsts, None] + np.arange(3, dtype=keys.dtype)
    rows = zip(keys, pairwise(firsts.searchsorted(bounds).tolist()), strict=True)
    ends = np.concatenate([row.searchsorted(sought[a:b]) for row, (a, b) in rows])
    n_tied, n_equal = np.diff(ends).T
    counts[0, concatenated_ranges(firsts, n_equal)] -= n_tied.repeat(n_equal)
    return True


def _even_keys(mates: Array, best: Array) -> Callable[[Array], Array] | None:
    """Return a map of distances to even integers that keeps their order to the mates.

    The bits of non-negative floats sort as integers, and shifting out the sign frees
    the lowest bit. With negative ones, magnitudes are clipped to the range of the mates
    and offset, which frees the top bit of the exponent. Return None if that range is
    too wide.
    """
    if mates.itemsize not in _AS_INTEGERS or mates.max() == np.inf:
        return None
    signed, unsigned = _AS_INTEGERS[mates.itemsize]
    if min(best.min(), mates.min()) >= 0:
        return lambda distances: distances.view(unsigned) << 1
    sizes, sign_bit = np.abs(mates).view(signed), 8 * mates.itemsize - 1
    low, high = signed(max(int(sizes.min()) - 1, 0)), signed(int(sizes.max()) + 1)

    def as_keys(distances: Array) -> Array:
        keys, signs = np.abs(distances).view(signed), distances.view(signed) >> sign_bit
        keys.clip(low, high, out=keys)
        keys -= low
        keys ^= signs
        if not low:  # -0.0 must equal 0.0
            keys -= signs
        keys += keys
        return keys

    return as_keys if int(high - low) < 2 ** (sign_bit - 1) else None
