"""Scores and data frames that are valid, but probably not what was meant."""

from collections import Counter
from typing import Any

import numpy as np

from skcmc._search._distances import Distances
from skcmc._search._rows import as_costs, as_floats, float_type, read_rows
from skcmc._utils._arrays import Array
from skcmc._utils._labels import distinct
from skcmc._utils._messages import option, warn, wording

_SAMPLED_SCORES = 2**19
# So many chance hits on the diagonal occur less than once in 10,000 matrices.
_CONVINCING_HITS = 7
# Chance strays so many standard errors to one side once in 1,000 times.
BEYOND_CHANCE = 3.1


def warn_of_column_order(
    y_true: Array, table: Any, distances: Distances | None, is_distance: bool
) -> None:
    """Warn if a square matrix fits far better with columns in the probes' order."""
    identities, sorted_columns = distinct(y_true)
    moved = np.flatnonzero(sorted_columns != np.arange(len(y_true)))
    if len(identities) < len(y_true) or len(moved) < 3:
        return
    sample = _sample(table, distances, moved[0], _SAMPLED_SCORES)
    moved = moved[moved < moved[0] + len(sample)]
    costs = as_costs(sample, is_distance, float_type(sample))[moved - moved[0]]
    is_top = costs == costs.min(axis=1, keepdims=True)
    as_given = is_top[np.arange(len(moved)), moved].sum()
    as_sorted = is_top[np.arange(len(moved)), sorted_columns[moved]].sum()
    if as_given >= max(3, min(len(moved), _CONVINCING_HITS), 2 * as_sorted + 1):
        warn(
            "Without labels, the columns of y_score are taken to be the sorted "
            "identities, but they fit far better in the order of y_true. If that is "
            "their order, pass labels=y_true."
        )


def warn_of_self_matches(
    labels: Array,
    table: Any,
    distances: Distances | None,
    is_distance: bool,
    has_repeats: bool,
) -> None:
    """Warn if a square matrix seems to hold each sample against itself."""
    if not (is_distance or has_repeats):
        return
    # A glance clears nearly every matrix; only a suspect gets the longer look.
    for n_scores in (0, _SAMPLED_SCORES):
        sample = as_floats(_sample(table, distances, 0, n_scores))
        if is_distance and _has_zero_diagonal(sample):
            evidence = "The distances have a zero diagonal"
        elif not has_repeats:
            return
        elif _has_odd_diagonal(sample, labels, is_distance):
            evidence = "The diagonal of the scores is unlike the other mates"
        elif _is_symmetric(sample):
            evidence = "The scores are symmetric"
        else:
            return
    direction = "" if is_distance else " and " + option("score_type", "similarity")
    warn(
        f"{evidence}, so each probe seems to meet itself. That entry counts as a "
        "mate, whatever its score. For leave-one-out, pass "
        + wording(
            python="PairwiseDistances(X) without Y for embeddings, or for a matrix "
            "PairwiseDistances(D, metric='precomputed')",
            command_line="--leave-one-out",
        )
        + direction
        + "."
    )


def warn_of_self_in_lists(indices: Array, n_repeats: int) -> None:
    """Warn if nearly every list opens with its own probe, and not another mate."""
    is_own = indices[:, 0] == np.arange(len(indices))
    if n_repeats >= _CONVINCING_HITS and is_own.mean() > 0.9:
        warn(
            "Each probe seems to find itself, as the first of its candidates. If the "
            "probes are the gallery, give Candidates leave_one_out=True."
        )


def _has_zero_diagonal(sample: Array) -> bool:
    sizes = np.abs(sample)
    finite = sizes[np.isfinite(sizes)]
    # Distances from a matrix product are seldom exactly 0 on the diagonal.
    n_larger = np.count_nonzero(finite / 1000 > sizes.diagonal().max())
    return bool(n_larger > finite.size / 4)


def _has_odd_diagonal(sample: Array, labels: Array, is_distance: bool) -> bool:
    """Tell a diagonal that was masked, or filled with one value that mates lack."""
    costs = as_costs(sample, is_distance, sample.dtype)
    own = costs.diagonal()[:, None]
    is_mate = labels[: len(costs), None] == labels
    np.fill_diagonal(is_mate, False)
    if not is_mate.any() or (costs == own)[is_mate].mean() > 0.5:
        return False
    if (own == np.inf).all():
        return True
    is_last = np.count_nonzero(costs >= own) == len(own)
    is_constant = (own == own[0]).all() and len(np.unique(costs[is_mate])) > 2
    return len(own) >= _CONVINCING_HITS and bool(is_last or is_constant)


def _is_symmetric(sample: Array) -> bool:
    """Tell scores that are mirrored, and too varied for that to be chance."""
    rows, columns = np.triu_indices(min(len(sample), 64), 1)
    above, below = sample[rows, columns], sample[columns, rows]
    finite = np.isfinite(above) & np.isfinite(below)
    above, below = above[finite], below[finite]
    if len(np.unique(above)) < 3:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.abs(above - below).max() < np.ptp(above) / 1000)


def chance_reach_of_auc(m: int, n: int) -> float:
    """Return how far chance may take the AUC of two samples from 1/2, by their U."""
    return BEYOND_CHANCE * float(np.sqrt((m + n + 1) / (12 * m * n)))


def warn_of_direction(evidence: str, is_distance: bool, hint: str = "") -> None:
    """Warn that the scores seem to run the other way."""
    taken, other = (
        ("distance", "similarity") if is_distance else ("similarity", "distance")
    )
    warn(
        f"{evidence} Each score was taken as a {taken}; if it is a {other}, pass "
        + option("score_type", other)
        + "."
        + hint
    )


def _sample(
    table: Any, distances: Distances | None, start: int, n_scores: int
) -> Array:
    """Return some rows of a square matrix."""
    n_rows = max(n_scores // table.shape[0], 2 * _CONVINCING_HITS)
    rows = read_rows("y_score", table, slice(start, start + n_rows))
    return rows if distances is None else distances(rows)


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
    if (moved := _first_moved(in_x, in_y)) is not None:
        raise ValueError(
            f"X and Y have the same columns in different orders: X has {in_x[moved]!r} "
            f"where Y has {in_y[moved]!r}. Pass Y[X.columns]."
        )


def check_same_samples(matrix: Any) -> None:
    """Refuse a square frame whose diagonal is not each sample against itself."""
    rows, columns = _row_names(matrix), column_names(matrix)
    if rows and columns and (moved := _first_moved(rows, columns)) is not None:
        raise ValueError(
            f"X has the same samples in its rows and columns, but row {moved} is "
            f"{rows[moved]!r} and column {moved} is {columns[moved]!r}. Pass "
            "X[X.index]."
        )


def check_same_pairs(name: str, flags: Any, y_score: Any) -> None:
    """Refuse a frame of flags that has the scores' rows or columns in another order."""
    for axis, names_of in (("index", _row_names), ("columns", column_names)):
        ours, theirs = names_of(flags), names_of(y_score)
        if ours and theirs and (moved := _first_moved(ours, theirs)) is not None:
            raise ValueError(
                f"{name}.{axis} has {ours[moved]!r} where y_score.{axis} has "
                f"{theirs[moved]!r}. Pass {name}.reindex_like(y_score)."
            )


def warn_of_other_order(y_score: Any, y_true: Array, labels: Array) -> None:
    """Warn if a frame names the given identities, but in another order."""
    for name, given, axis, names in (
        ("y_true", y_true, "index", _row_names(y_score)),
        ("labels", labels, "columns", column_names(y_score)),
    ):
        if names and (moved := _first_moved(names, given.tolist())) is not None:
            warn(
                f"{name} has the values of y_score.{axis} in another order: entry "
                f"{moved} is {given.item(moved)!r} in one and {names[moved]!r} in the "
                f"other. They are matched by position. Pass {name}=y_score.{axis}, or "
                "y_score.to_numpy() if its names are not the identities."
            )


def _row_names(table: Any) -> list[Any] | None:
    """Return a frame's index, unless it may be row numbers, even shuffled ones."""
    if not hasattr(table, "iloc"):
        return None
    is_named = table.index.name is not None or isinstance(table.index[0], str)
    return list(table.index) if is_named else None


def _first_moved(a: list[Any], b: list[Any]) -> int | None:
    """Return where two orders of the same names first differ, if they are such."""
    if a == b or Counter(a) != Counter(b):
        return None
    return next(i for i, (x, y) in enumerate(zip(a, b, strict=True)) if x != y)
