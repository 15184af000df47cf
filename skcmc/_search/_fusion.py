"""Fusing the scores of one identity's gallery samples into one."""

import numpy as np

from skcmc._utils._arrays import (
    Array,
    concatenated_ranges,
    run_starts,
    runs,
    sort_runs,
)

FUSIONS = ("median", "mean", "best", None)

# The time to count one score, and to gather one, in units of the time to fuse one.
_COUNT_TIME, _GATHER_TIME = 4, 4
_COUNTED_FROM = 2**14


class ColumnFuser:
    """Fuses distances of shape (n_rows, n_samples) to shape (n_rows, n_identities).

    Identities of equal size are laid side by side, so that one reshape and one
    sort order the samples of all of them.

    Attributes
    ----------
    columns, sizes
        The samples, and the size of each identity, in that layout.
    restore
        The position of each identity in it.
    buckets
        For each size above 1: its first column, its number of identities, and itself.
    """

    def __init__(self, codes: Array, fusion: str) -> None:
        sizes = np.bincount(codes)
        by_size = np.argsort(sizes, kind="stable")
        self.codes, self.fusion = codes, fusion
        self.sizes = sizes[by_size]
        self.restore = np.argsort(by_size)
        self.columns = np.argsort(self.restore[codes], kind="stable")
        starts = run_starts(self.sizes)
        self.buckets = [
            (int(starts[first]), int(count), int(self.sizes[first]))
            for first, count in zip(*runs(self.sizes), strict=True)
            if self.sizes[first] > 1
        ]

    def __call__(self, distances: Array, limits: Array | None = None) -> Array:
        """Return the fused distances; NaN marks an average of inf and -inf.

        `limits` is as in `Block.chunks`.
        """
        fused = None if limits is None else self._fuse_near_limits(distances, limits)
        if fused is not None:
            return fused
        grouped = distances.take(self.columns, axis=1, mode="wrap")
        for start, count, size in self.buckets:
            bucket = grouped[:, start : start + count * size]
            bucket.reshape(len(distances), count, size).sort(axis=2)
        return _fuse_sorted(grouped, self.sizes, self.fusion).take(self.restore, axis=1)

    def _fuse_near_limits(self, distances: Array, limits: Array) -> Array | None:
        """Fuse only the identities whose side of the row's limit a count cannot tell.

        If over half of an identity's samples lie on one side of the limit, so does
        their median, and it is given as -inf or inf. Likewise for the best sample. This
        is 1.6 to 3.6 times faster for a good model. Return None where it is slower.
        """
        if self.fusion == "mean" or distances.size < _COUNTED_FROM:
            return None
        # No distance lies between a limit and its rounding, so only a tie is unclear.
        rounded = limits.astype(distances.dtype)
        is_near = distances <= rounded[:, None]
        if np.count_nonzero(is_near) * _COUNT_TIME > distances.size:
            return None
        (near,) = is_near.ravel().nonzero()
        n, rows = len(self.sizes), near // distances.shape[1]
        cells = rows * n + self.codes.take(near - rows * distances.shape[1])
        counts = np.bincount(cells, minlength=len(distances) * n)
        sizes = self.sizes[self.restore]
        # The index of the fused score among an identity's sorted samples.
        middle = (sizes - 1) / 2 * (self.fusion == "median")
        (close,) = (counts.reshape(-1, n) > middle.astype(int)).ravel().nonzero()
        wide = np.promote_types(distances.dtype, float)
        fused = np.full((len(distances), n), np.inf, wide)
        fused.put(close, -np.inf)

        # Those with too few samples strictly below the limit need their real value.
        np.subtract.at(counts, cells[distances.take(near) == rounded.take(rows)], 1)
        rows, codes = np.divmod(close[counts[close] < middle[close % n] + 1], n)
        sizes, starts = sizes[codes], run_starts(self.sizes)[self.restore[codes]]
        if sizes.sum() * _GATHER_TIME > distances.size:
            return None
        columns = self.columns[concatenated_ranges(starts, sizes)]
        samples = distances[np.repeat(rows, sizes), columns]
        fused[rows, codes] = fuse_runs(samples, sizes, self.fusion)
        return fused


def fuse_runs(distances: Array, sizes: Array, fusion: str) -> Array:
    """Fuse each run of distances that is not empty."""
    return _fuse_sorted(sort_runs(distances, sizes), sizes[sizes > 0], fusion)


def _fuse_sorted(distances: Array, sizes: Array, fusion: str) -> Array:
    """Fuse sorted runs along the last axis, in at least double precision."""
    starts = run_starts(sizes)
    if fusion == "best" or not sizes.size:
        return distances.take(starts, axis=-1)
    wide = np.promote_types(distances.dtype, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if fusion == "median":
            low = distances.take(starts + (sizes - 1) // 2, axis=-1)
            high = distances.take(starts + sizes // 2, axis=-1)
            fused = np.add(low, high, dtype=wide)
            fused /= 2
            overflowed = np.isinf(fused)
            fused[overflowed] = low[overflowed] / 2 + high[overflowed] / 2
            return fused
        fused = np.add.reduceat(distances, starts, axis=-1, dtype=wide) / sizes
        overflowed = ~np.isfinite(fused)
        if overflowed.any():
            shares = distances / np.repeat(sizes, sizes)
            fused[overflowed] = np.add.reduceat(shares, starts, axis=-1)[overflowed]
    # Equal scores must fuse to that score, or sizes would break their ties.
    low = distances.take(starts, axis=-1)
    high = distances.take(starts + sizes - 1, axis=-1)
    return np.clip(fused, low, high)
