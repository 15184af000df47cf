"""Reading rows from whatever holds the scores, without converting the whole."""

import sys
import zlib
from numbers import Integral
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array, slices
from skcmc._utils._validation import as_array, as_numbers, check_number

_EXACT_IN_FLOAT64 = 2**53
_CHECKED_AT_A_TIME = 2**19
_TILE_COLUMNS = 256


def is_sparse(table: object) -> bool:
    """Return whether a table is sparse, without the slow import of SciPy."""
    if "scipy.sparse" not in sys.modules:
        return False
    from scipy.sparse import issparse

    return issparse(table)


def as_row_table(name: str, table: Any) -> Any:
    """Return an object that has a `shape` and can be sliced by rows."""
    if is_sparse(table):
        raise ValueError(
            f"{name} is sparse, and its absent entries are not zeros: as distances, "
            "zeros would be the best matches. Pass lists of neighbours as "
            "Candidates(*nn.kneighbors(X)), or the embeddings as "
            "PairwiseDistances(X, Y)."
        )
    if hasattr(table, "__dlpack__"):
        return as_array(name, table)
    is_sliceable = (
        hasattr(table, "__getitem__") and len(getattr(table, "shape", ())) == 2
    )
    if not is_sliceable:
        return as_array(name, table)
    return table


def read_rows(name: str, table: Any, rows: slice) -> Any:
    """Return some rows as an array of numbers."""
    if is_sparse(table):
        return table[rows]
    return as_numbers(name, getattr(table, "iloc", table)[rows])


def checksum(*tables: Any) -> int:
    """Return a number that changes when any value of the tables does."""
    total = 0
    for table in tables:
        if is_sparse(table):
            total = zlib.crc32(table.indices.data, total)
            table = table.data[:, None]
        for rows in slices(table.shape[0], _CHECKED_AT_A_TIME // table.shape[1]):
            values = read_rows("y_score", table, rows)
            # The padding of a long double is arbitrary.
            dtype = np.float64 if values.itemsize > 8 else None
            total = zlib.crc32(np.ascontiguousarray(values, dtype).data, total)
    return total


def float_type(scores: Array) -> np.dtype[Any]:
    """Return the narrowest fast float type that holds every score exactly."""
    if scores.dtype.kind in "iu" and scores.itemsize == 8 and scores.size:
        largest = max(int(scores.max()), -int(scores.min()))
        if largest > _EXACT_IN_FLOAT64:
            if np.finfo(np.longdouble).nmant < 63:
                raise ValueError(
                    f"y_score holds the integer {largest}, which no float on this "
                    "platform holds exactly. Subtract a common offset first."
                )
            return np.dtype(np.longdouble)
    return np.promote_types(scores.dtype, np.float32)


def as_floats(scores: Array) -> Array:
    """Convert to the scores' `float_type`, without a copy if possible."""
    return scores.astype(float_type(scores), copy=False)


def as_distances(
    scores: Array, is_distance: bool, dtype: np.dtype[Any], out: Array | None = None
) -> Array:
    """Copy scores into distances: floats for which lower is better.

    All of recognition works on distances in this sense. A similarity is negated, so a
    distance need not be positive or a metric. `as_scores` converts back.
    """
    distances = np.empty(scores.shape, dtype) if out is None else out
    tiles: list[Any] = [...]
    if scores.ndim == 2 and abs(scores.strides[1]) > abs(scores.strides[0]):
        # A data frame stores columns. Turning them in tiles keeps to the cache.
        tiles = [(..., columns) for columns in slices(scores.shape[1], _TILE_COLUMNS)]
    for tile in tiles:
        if is_distance:
            distances[tile] = scores[tile]
        else:
            np.negative(scores[tile], dtype=dtype, out=distances[tile])
    return distances


def as_scores(distances: Any, is_distance: bool) -> Any:
    """Undo `as_distances`, without giving -0.0."""
    return distances if is_distance else 0.0 - distances


def as_number(score: Any) -> float:
    """Return a Python float, or an int where a float would round a whole number."""
    return (
        int(score)
        if abs(score) > _EXACT_IN_FLOAT64 and float(score) != score
        else float(score)
    )


def as_limit(name: str, threshold: Any, dtype: np.dtype[Any]) -> Array:
    """Return a threshold as an array of one, to compare with scores of this type."""
    limit = np.array([check_number(name, threshold)])
    if isinstance(threshold, Integral | np.longdouble):  # a float could round it
        limit = np.array([threshold], np.longdouble)
    with np.errstate(over="ignore"):  # 0.7 must accept a float32 score of 0.7
        return limit.astype(dtype) if dtype.kind == "f" else limit


def widened(scores: Array) -> Array:
    """Return a copy in double precision, or in more if the scores have it."""
    return scores.astype(np.promote_types(scores.dtype, float))


def refuse_nan(scores: Array, first_row: int = 0) -> None:
    """Raise an error that locates the first NaN, if there is one."""
    if scores.dtype.kind == "f" and scores.size and np.isnan(scores.min()):
        row, *column = np.unravel_index(np.isnan(scores).argmax(), scores.shape)
        where = (
            f"row {first_row + row}, column {column[0]}" if column else f"index {row}"
        )
        raise ValueError(
            f"y_score is NaN at {where}. Give a failed comparison the worst score: "
            "-inf for similarities, inf for distances. In a PairwiseDistances, the "
            "metric is undefined for that pair, as for a constant vector or feature."
        )
