"""Counting the rivals of several mates in one long row."""

import platform

import numpy as np

from skcmc._arrays import Array

# Counting a mate directly costs about as much as sorting this share of its row.
_DIRECT_COUNT_COST = 0.07
# A mask picks out few entries fastest; past this share, its branches mispredict.
_MASK_SHARE = 1 / 80
# Elsewhere NumPy partitions without vector instructions, which is slower than a mask.
_PARTITIONS_FAST = (
    platform.machine().lower() in ("x86_64", "amd64")
    and np.lib.NumpyVersion(np.__version__) >= "2.0.0"
)
_AS_INTEGERS = {4: (np.int32, np.uint32), 8: (np.int64, np.uint64)}


def count_rivals(
    others: Array, best: float, mates: Array, ahead: Array, through: Array
) -> None:
    """Count the `others` below, and not above, each sorted mate; `best` is their least.

    Entries behind the worst mate cannot matter, so only the rest is sorted. A few
    hard mates usually trail far behind; counting those directly leaves little.
    `others` is reordered.
    """
    for n_left in range(len(mates), 0, -1):
        mate = mates[n_left - 1]
        is_rival = others <= mate
        n_rivals = int(np.count_nonzero(is_rival))
        if n_rivals <= len(others) * _DIRECT_COUNT_COST * n_left:
            if (
                _PARTITIONS_FAST
                and n_rivals > len(others) * _MASK_SHARE
                and others.itemsize in _AS_INTEGERS
            ):
                rivals = _sorted_least(others, n_rivals, best, mate)
            else:
                rivals = others.compress(is_rival)
                rivals.sort()
            ahead[:n_left] = rivals.searchsorted(mates[:n_left])
            through[:n_left] = rivals.searchsorted(mates[:n_left], "right")
            return
        through[n_left - 1] = n_rivals
        ahead[n_left - 1] = np.count_nonzero(others < mate)


def _sorted_least(costs: Array, n: int, lowest: float, limit: float) -> Array:
    """Return at least the `n` costs from `lowest` up to `limit`, sorted.

    NumPy orders integers faster than floats. Read as signed integers, floats from 0 on
    keep their order, above all negative ones. Read as unsigned, the lowest come last.
    """
    signed, unsigned = _AS_INTEGERS[costs.itemsize]
    if n > 0.75 * len(costs):  # too few are left out to repay a partition
        least = costs
    elif limit >= 0:
        costs.view(signed).partition(n - 1)
        least = costs[:n]
    else:
        costs.view(unsigned).partition(-n)
        least = costs[-n:]
    (least.view(signed) if lowest >= 0 else least).sort()
    return least
