"""The names of a data frame's rows and columns, which must agree between inputs."""

from collections import Counter
from typing import Any


def column_names(table: Any) -> list[Any] | None:
    """Return a data frame's column names, unless they are the default ones."""
    if not hasattr(table, "columns"):
        return None
    names = list(table.columns)
    counted = range(len(names))
    is_default = names in (list(counted), [f"column_{i}" for i in counted])
    is_named = getattr(table.columns, "name", None) is not None  # as after a pivot
    return names if is_named or not is_default else None


def check_same_features(X: Any, Y: Any) -> None:
    """Refuse two frames whose shared columns stand in different orders."""
    if not (hasattr(X, "columns") and hasattr(Y, "columns")):
        return
    shared = set(X.columns) & set(Y.columns)
    in_x, in_y = ([n for n in side.columns if n in shared] for side in (X, Y))
    if (moved := first_moved(in_x, in_y)) is not None:
        raise ValueError(
            f"X and Y have the same columns in different orders: X has {in_x[moved]!r} "
            f"where Y has {in_y[moved]!r}. Pass Y[X.columns]."
        )


def check_same_samples(matrix: Any) -> None:
    """Refuse a square frame whose diagonal is not each sample against itself."""
    rows, columns = row_names(matrix), column_names(matrix)
    if rows and columns and (moved := first_moved(rows, columns)) is not None:
        raise ValueError(
            f"X has the same samples in its rows and columns, but row {moved} is "
            f"{rows[moved]!r} and column {moved} is {columns[moved]!r}. Pass "
            "X[X.index]."
        )


def check_same_pairs(name: str, flags: Any, y_score: Any) -> None:
    """Refuse a frame of flags that has the scores' rows or columns in another order."""
    for axis, names_of in (("index", row_names), ("columns", column_names)):
        ours, theirs = names_of(flags), names_of(y_score)
        if ours and theirs and (moved := first_moved(ours, theirs)) is not None:
            raise ValueError(
                f"{name}.{axis} has {ours[moved]!r} where y_score.{axis} has "
                f"{theirs[moved]!r}. Pass {name}.reindex_like(y_score)."
            )


def row_names(table: Any) -> list[Any] | None:
    """Return a frame's index, unless it may be row numbers, even shuffled ones."""
    if not hasattr(table, "iloc"):
        return None
    is_named = table.index.name is not None or isinstance(table.index[0], str)
    return list(table.index) if is_named else None


def first_moved(a: list[Any], b: list[Any]) -> int | None:
    """Return the first index at which `a` and `b` differ, if only in their order."""
    if a == b or Counter(a) != Counter(b):
        return None
    return next(i for i, (x, y) in enumerate(zip(a, b, strict=True)) if x != y)
