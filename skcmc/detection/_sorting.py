"""Sorting by several keys at once, packed into one integer.

NumPy sorts plain integers several times faster than it sorts indices, so each
entry's index is stored in the low bits of its key. That also makes the sort stable.
"""

import numpy as np

from skcmc._utils._arrays import Array, begins_run


def index_bits(n: int) -> int:
    """Return the bits that an index among `n` entries takes."""
    return max(n - 1, 0).bit_length()


def sort_with_index(keys: Array) -> Array:
    """Sort keys that leave room for an index in place, and return the stable order."""
    shift = index_bits(len(keys))
    order = np.arange(len(keys))
    keys <<= shift
    keys |= order
    keys.sort()
    np.bitwise_and(keys, (1 << shift) - 1, out=order)
    keys >>= shift
    return order


def descending_within(groups: Array, scores: Array) -> Array:
    """Return the stable order by group, then by descending score.

    This is ``np.lexsort((-scores, groups))``, on keys that hold the group and as many
    of the score's leading bits as fit.
    """
    if not len(scores):
        return np.zeros(0, dtype=np.intp)
    room = 63 - index_bits(len(scores)) - int(groups.max()).bit_length()
    keys = np.add(scores, 0.0, dtype=np.float64).view(np.int64)  # + 0.0 removes -0.0
    np.bitwise_xor(keys, np.iinfo(np.int64).max, out=keys, where=keys >= 0)
    unsigned = keys.view(np.uint64)  # ascending as the floats descend
    unsigned -= unsigned.min()
    unsigned >>= max(int(unsigned.max()).bit_length() - room, 0)
    keys |= groups << room
    order = sort_with_index(keys)

    # Sort again the runs of scores that differ only in the bits that were cut off.
    ranked = scores.take(order)
    inversions = np.flatnonzero((ranked[1:] > ranked[:-1]) & (keys[1:] == keys[:-1]))
    if inversions.size:
        run = np.cumsum(begins_run(keys))
        is_broken = np.zeros(run[-1] + 1, dtype=bool)
        is_broken[run[inversions]] = True
        broken = np.flatnonzero(is_broken[run])
        order[broken] = order[broken[np.lexsort((-ranked[broken], keys[broken]))]]
    return order


def inverse(order: Array) -> Array:
    """Return the position of each entry in an order."""
    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    return positions
