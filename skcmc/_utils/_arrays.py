"""Array operations that NumPy lacks, mostly on runs of unequal length."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_SHORT_RUN = 64


def run_starts(sizes: Array) -> Array:
    """Return where each run begins when runs of these sizes lie end to end."""
    return np.cumsum(sizes) - sizes


def concatenated_ranges(starts: Array, sizes: Array) -> Array:
    """Return ``arange(start, start + size)`` of each run, end to end."""
    ranges = np.repeat(starts - run_starts(sizes), sizes)
    ranges += np.arange(ranges.size)
    return ranges


def positions_in_runs(sizes: Array) -> Array:
    """Return 0, 1, 2, ..., restarting in each run."""
    return concatenated_ranges(np.zeros_like(sizes), sizes)


def begins_run(*keys: Array) -> Array:
    """Flag the first entry, and each that differs in any key from the one before."""
    begins = np.zeros(len(keys[0]), dtype=bool)
    begins[:1] = True
    for key in keys:
        begins[1:] |= key[1:] != key[:-1]
    return begins


def runs(*keys: Array) -> tuple[Array, Array]:
    """Return the start and the size of each run of equal keys."""
    starts = np.flatnonzero(begins_run(*keys))
    return starts, np.diff(starts, append=len(keys[0]))


def reduce_runs(ufunc: np.ufunc, values: Array, sizes: Array, empty: float) -> Array:
    """Reduce each run to one value; a run of size 0 gives `empty`."""
    if len(values) == len(sizes) and sizes.all():
        return values.copy()
    reduced = np.full(len(sizes), empty, dtype=values.dtype)
    filled = sizes > 0
    reduced[filled] = ufunc.reduceat(values, run_starts(sizes)[filled])
    return reduced


def sort_runs(values: Array, sizes: Array) -> Array:
    """Return a copy in which the floats of each run are sorted."""
    ordered, is_long = values.copy(), sizes > _SHORT_RUN
    starts = run_starts(sizes)
    for start, size in zip(
        starts[is_long].tolist(), sizes[is_long].tolist(), strict=True
    ):
        ordered[start : start + size].sort()
    # Short runs are sorted together, as the rows of one padded matrix.
    is_short = ~is_long & (sizes > 1)
    entries = np.repeat(is_short, sizes)
    is_filled = np.arange(sizes[is_short].max(initial=0)) < sizes[is_short, None]
    padded = np.full(is_filled.shape, np.inf, dtype=values.dtype)
    padded[is_filled] = values[entries]
    padded.sort(axis=1)
    ordered[entries] = padded[is_filled]
    return ordered


def count_in_rows(mask: Array) -> Array:
    """Count the true entries of each row.

    Adding bytes into a narrow integer is several times faster than
    ``count_nonzero(axis=1)``, which widens every entry to 64 bits.
    """
    narrow = np.uint16 if mask.shape[1] < 2**16 else np.uint32
    return np.add.reduce(mask.view(np.uint8), axis=1, dtype=narrow).astype(np.intp)


def running_total(values: Array) -> Array:
    """Return the cumulative sums along the first axis, starting with 0."""
    dtype = np.intp if values.dtype.kind in "biu" else np.float64
    totals = np.zeros((len(values) + 1, *values.shape[1:]), dtype=dtype)
    np.cumsum(values, axis=0, dtype=dtype, out=totals[1:])
    return totals


def ratio(numerator: Any, denominator: Any, undefined: float = np.nan) -> Array:
    """Divide, giving `undefined` where the denominator is 0."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, undefined)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)


def slices(length: int, step: int) -> Iterator[slice]:
    """Cut ``range(length)`` into chunks of at most `step`, and at least 1."""
    step = max(step, 1)
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))


def evenly_spaced(values: Array, n: int) -> Array:
    """Return at most `n` of the values, at evenly spaced positions."""
    return values if len(values) <= n else values[np.arange(n) * len(values) // n]


def read_only(array: Array) -> Array:
    """Return a view through which the array cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view
