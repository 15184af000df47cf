"""Sorting by several keys at once, packed into one integer.

NumPy sorts plain integers several times faster than it sorts indices, so each
entry's index rides in the low bits of its key. That also makes the sort stable.
"""

import numpy as np

from skcmc._arrays import Array, begins_run, positions_in_runs, runs


def index_bits(n: int) -> int:
    """Return the bits that an index among `n` entries takes."""
    return max(n - 1, 0).bit_length()


def sort_with_index(keys: Array) -> tuple[Array, Array]:
    """Return sorted keys and their stable order; keys must leave room for an index."""
    shift = index_bits(len(keys))
    packed = keys << shift
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> shift, packed & ((1 << shift) - 1)


def descending_within(groups: Array, scores: Array) -> Array:
    """Return the stable order by group, then by falling score."""
    if not len(scores):
        return np.zeros(0, dtype=np.intp)
    room = 63 - index_bits(len(scores)) - int(groups.max()).bit_length()
    bits = np.add(scores, 0.0, dtype=np.float64).view(np.int64)  # + 0.0 removes -0.0
    # Read as unsigned integers, these rise as the floats fall.
    falling = np.where(bits < 0, bits, np.iinfo(np.int64).max - bits).view(np.uint64)
    falling -= falling.min()
    falling >>= np.uint64(max(int(falling.max()).bit_length() - room, 0))
    keys, order = sort_with_index(groups << room | falling.view(np.int64))

    # Scores that differ only in the bits that were cut off are put right here.
    ranked = scores[order]
    inversions = np.flatnonzero((ranked[1:] > ranked[:-1]) & (keys[1:] == keys[:-1]))
    if inversions.size:
        run = np.cumsum(begins_run(keys))
        is_broken = np.zeros(run[-1] + 1, dtype=bool)
        is_broken[run[inversions]] = True
        broken = np.flatnonzero(is_broken[run])
        order[broken] = order[broken[np.lexsort((-ranked[broken], keys[broken]))]]
    return order


def depths(groups: Array) -> Array:
    """Count, for each entry, the earlier entries of its group."""
    keys, order = sort_with_index(groups)
    counted = np.empty(len(groups), dtype=np.intp)
    counted[order] = positions_in_runs(runs(keys)[1])
    return counted


def inverse(order: Array) -> Array:
    """Return each entry's place in an order."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
