"""Probes that meet themselves, or a copy of themselves, in the gallery."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._diagnostics._evidence import binomial_tail, report
from skcmc._search._candidates import Candidates
from skcmc._search._pairing import Pairing, count_own, is_left_out, is_own
from skcmc._search._problem import Search
from skcmc._search._rows import as_distances
from skcmc._utils._arrays import Array, evenly_spaced, slices
from skcmc._utils._messages import wording

# Scores that differ by less than this share of their range count as equal, since
# distances from a matrix product are seldom exactly 0 or exactly symmetric.
_TOLERANCE = 1e-3
_SAMPLED_ROWS, _SAMPLED_PROBES, _SAMPLED_COLUMNS = 32, 256, 64
_FLOAT = np.dtype(float)
_LEAVE_ONE_OUT = "For leave-one-out, pass " + wording(
    python="PairwiseDistances(X) without Y for embeddings. For a matrix, pass "
    "PairwiseDistances(D, metric='precomputed'), and score_type='similarity' if high "
    "scores are good.",
    command_line="--leave-one-out.",
)
_REPEATED_SAMPLES = (
    "Every sample occurs several times, so each finds its own copy, as when several "
    "processes each embed the whole set. Remove the repeats."
)
_IN_THE_GALLERY = (
    "The probes seem to be in the gallery too. Remove those entries from the gallery"
    + wording(
        python=", or leave them out with exclude or cameras.",
        command_line=", or give the file cameras.",
    )
)


def without_self_matches(search: Search, y_score: Any, has_exclusions: bool) -> Search:
    """Return the search, as leave-one-out if its diagonal is masked, or refuse it."""
    probes, gallery = search.probes, search.gallery
    if not (gallery.has_repeats or probes.relevant is not None):
        return search  # an identity's one entry may well score perfectly
    is_square = len(probes.codes) == gallery.n_columns and not probes.leave_one_out
    if is_square and search.has_identities:
        is_square = np.array_equal(probes.codes[gallery.kept], gallery.codes)
    with np.errstate(all="ignore"):
        if isinstance(y_score, Candidates):
            if y_score.leave_one_out is False or has_exclusions:
                return search
            is_reported = is_square and _check_lists(search)
        elif is_square and _is_masked(search):
            return replace(search, probes=replace(probes, leave_one_out=True))
        elif has_exclusions:
            return search
        else:
            is_reported = is_square and _check_diagonal(search)
        if not (is_reported or _check_mirrored(search)):
            _check_copies(search)
    return search


def _distances(search: Search, rows: slice) -> Array:
    return as_distances(search.read_scores(rows), search.gallery.is_distance, _FLOAT)


def _is_masked(search: Search) -> bool:
    """Tell whether the diagonal has the worst infinity, and other scores are finite."""
    if search.gallery.distance_function is not None:
        return False
    if _distances(search, slice(1))[0, 0] != np.inf:
        return False
    n, has_scores = len(search.labels), False
    for rows in slices(n, 2**19 // n):
        distances = _distances(search, rows)
        if (distances.diagonal(rows.start) != np.inf).any():
            return False
        has_scores |= bool(np.isfinite(distances).any())
    return has_scores and bool((count_own(search.gallery, search.probes) > 1).any())


def _check_diagonal(search: Search) -> bool:
    """Report a square matrix that is symmetric, or has a constant or worst diagonal."""
    distances = _distances(search, slice(_SAMPLED_ROWS))
    n, finite = len(distances), distances[np.isfinite(distances)]
    entries = Pairing(search.gallery, search.probes.take(slice(n))).own
    rows, columns = entries.rows, search.gallery.kept[entries.columns]
    rows, columns = rows[rows != columns], columns[rows != columns]
    if not (rows.size and finite.size):
        return False
    diagonal, mates = distances.diagonal(), distances[rows, columns]
    tolerance = _TOLERANCE * np.ptp(np.quantile(finite, [0.1, 0.9]))
    if not np.mean(np.abs(mates - diagonal[rows]) > tolerance) > 0.5:
        return False  # as for a perfect model, whose mates all score alike
    upper = np.triu_indices(n, 1)
    p_value = _symmetry_p_value(distances[upper], distances[upper[::-1]])
    evidence = "The scores are symmetric"
    is_worst = np.count_nonzero(distances >= diagonal[:, None]) == n
    if (is_worst or np.ptp(diagonal) <= tolerance) and 0.5**n < p_value:
        p_value, evidence = 0.5**n, "The diagonal is unlike the other mates"
    return report(
        p_value,
        f"{evidence}, so each probe seems to meet itself. " + _LEAVE_ONE_OUT,
    )


def _symmetry_p_value(forward: Array, backward: Array) -> float:
    """Return the chance that independent scores are as symmetric as these."""
    is_finite = np.isfinite(forward) & np.isfinite(backward)
    forward, backward = forward[is_finite], backward[is_finite]
    _, counts = np.unique(forward, return_counts=True)
    if len(counts) < 3:
        return 1.0
    if np.abs(forward - backward).max() > _TOLERANCE * np.ptp(forward):
        return 1.0
    return float((counts @ counts / len(forward) ** 2) ** len(counts))


def _check_lists(search: Search) -> bool:
    """Report lists that hold their own probe: first, or among symmetric scores."""
    probes, gallery = search.probes, search.gallery
    assert probes.indices is not None
    rows = evenly_spaced(
        np.flatnonzero(count_own(gallery, probes) > 1), _SAMPLED_PROBES
    )
    lists = probes.indices[rows].astype(np.intp)
    is_self = lists == rows[:, None]
    if 2 * np.count_nonzero(is_self) <= len(rows):
        return False
    # Without a self-match, another mate would be at least as likely to come first.
    n_first = int(np.count_nonzero(is_self[:, 0]))
    p_value = binomial_tail(n_first, len(rows), 0.5) if n_first > 0.9 * len(rows) else 1
    row, place = np.nonzero(lists[:, :8] > rows[:, None])
    neighbours = lists[row, place]
    pair, place_back = np.nonzero(probes.indices[neighbours] == rows[row, None])
    forward = probes.rows[rows[row[pair]], place[pair]].astype(float)
    backward = probes.rows[neighbours[pair], place_back].astype(float)
    return report(
        min(p_value, _symmetry_p_value(forward, backward)),
        "Each probe seems to be among its own candidates. If the probes are the "
        "gallery, give Candidates leave_one_out=True, and otherwise "
        "leave_one_out=False.",
    )


def _check_copies(search: Search) -> None:
    """Report probes that all have equally many copies among their mates.

    Binary codes also have identical mates, but their number varies between probes: each
    has the typical number with a chance of at most a half.
    """
    leave_one_out = search.probes.leave_one_out
    has_mates = count_own(search.gallery, search.probes) > leave_one_out
    rows = np.flatnonzero(has_mates | leave_one_out)
    for size in (5, _SAMPLED_PROBES):  # check a small sample first
        found = [_best_mates(search, row) for row in evenly_spaced(rows, size).tolist()]
        if len(found) < 5:
            return
        best, tolerance, n_best, n_mates = np.array(found).T
        n_copies = int(np.median(n_best))
        is_typical = np.abs(best - np.median(best)) <= tolerance
        is_typical &= n_best == n_copies
        least = 1 if leave_one_out else 0.6 if size == 5 else 0.9
        if not n_copies or is_typical.mean() < least:
            return
    has_other_mates = n_mates > n_copies
    n = np.count_nonzero(has_other_mates)
    if leave_one_out:
        report(0.5 ** (n / (n_copies + 1)), _REPEATED_SAMPLES)
    elif not _has_scaled_rows(search, rows, np.median(best), np.median(tolerance)):
        n_typical = np.count_nonzero(is_typical & has_other_mates)
        report(binomial_tail(int(n_typical), int(n), 0.5), _IN_THE_GALLERY)


def _has_scaled_rows(
    search: Search, rows: Array, best: float, tolerance: float
) -> bool:
    """Return whether every row has the same best score by construction, as ranks do.

    Such rows share their worst score too, or give the best to a non-mate in some rows.
    """
    if search.gallery.distance_function is not None:
        return False
    rows = evenly_spaced(rows, _SAMPLED_PROBES).tolist()
    distances = (_distances(search, slice(row, row + 1)) for row in rows)
    least, most = np.array([(row.min(), row.max()) for row in distances]).T
    has_misses = any(_best_mates(search, row)[0] > best + tolerance for row in rows)
    return bool(
        np.ptp(most) <= tolerance or (has_misses and np.ptp(least) <= tolerance)
    )


def _check_mirrored(search: Search) -> bool:
    """Report a matrix that is symmetric between the probes and their best mates.

    That shows copies under an inner product too, where they have no common score.
    """
    probes, gallery = search.probes, search.gallery
    if gallery.distance_function is not None or probes.indices is not None:
        return False
    rows = np.flatnonzero(count_own(gallery, probes) > 1 + probes.leave_one_out)
    for size in (5, _SAMPLED_ROWS):  # check a small sample first
        if len(some := evenly_spaced(rows, size).tolist()) < 5:
            return False
        distances = np.vstack([_distances(search, slice(row, row + 1)) for row in some])
        pairing = Pairing(gallery, probes.take(np.array(some)))
        at = pairing.own.rows[pairing.is_mate], pairing.own.columns[pairing.is_mate]
        mates = np.full(distances.shape, np.inf)
        mates[at[0], gallery.kept[at[1]]] = distances[at[0], gallery.kept[at[1]]]
        block, upper = distances[:, mates.argmin(axis=1)], np.triu_indices(len(some), 1)
        tolerance = _TOLERANCE**2 * np.ptp(block)
        is_equal = np.abs(block - block.T)[upper] <= tolerance
        if not is_equal.mean() > 0.25:
            return False
    # Coarse scores, and a perfect model whose mates all tie, are symmetric anyway.
    best = block.diagonal()[:, None]
    is_worse = np.isfinite(mates) & (mates > best + 1e3 * tolerance)
    values = np.sort(block[upper])
    are_distinct = np.sum(np.diff(values) > tolerance) > min(0.8 * len(values), 100)
    is_evidence = are_distinct and is_worse.any(axis=1).mean() > 0.9
    message = _REPEATED_SAMPLES if probes.leave_one_out else _IN_THE_GALLERY
    return is_evidence and report(0.1 ** (is_equal.sum() / 4), message)


def _best_mates(search: Search, row: int) -> tuple[float, float, int, int]:
    """Return a probe's best mate distance, a tolerance, and two counts of its mates.

    The first counts those within the tolerance of the best, and the second all.
    """
    gallery, probe = search.gallery, search.probes.take(slice(row, row + 1))
    if probe.indices is not None:
        columns = gallery.places[probe.indices[0]]
        is_listed = (probe.indices[0] >= 0) & (columns >= 0)
        usual = _distances(search, slice(row, row + 1))[0, is_listed]
        at = np.zeros(len(usual), np.intp), columns[is_listed]
        mates = usual[
            is_own(gallery, probe, *at) & ~is_left_out(gallery, probe, *at, True)
        ]
    else:
        pairing = Pairing(gallery, probe)
        columns = gallery.kept[pairing.own.columns[pairing.is_mate]]
        columns = np.r_[columns, evenly_spaced(gallery.kept, _SAMPLED_COLUMNS)]
        distances = _distances_against(search, row, columns)
        mates, usual = np.split(distances, [np.count_nonzero(pairing.is_mate)])
    if not mates.size:
        return np.inf, 0, 0, 0
    best = mates.min() if gallery.distance_function is None else 0
    tolerance = _TOLERANCE * (np.median(usual) - best)
    n_best, n_mates = int(np.count_nonzero(mates <= best + tolerance)), len(mates)
    if probe.indices is not None and len(usual) > n_best:  # the others are worse
        n_mates = int(count_own(gallery, probe)[0]) - probe.leave_one_out
    return best, tolerance, n_best, n_mates


def _distances_against(search: Search, row: int, columns: Array) -> Array:
    """Return a probe's distances to `columns`; for embeddings, in a random projection.

    The projection is quick, and keeps copies at the distance 0.
    """
    distances = search.gallery.distance_function
    if distances is None:
        return _distances(search, slice(row, row + 1))[0, columns]
    directions = np.random.default_rng(0).normal(size=(distances.gallery.shape[1], 4))
    chunks = slices(len(columns), 2**19 // distances.values_per_row)
    projected = np.vstack([distances.gallery[columns[c]] @ directions for c in chunks])
    probe = search.probes.rows[row : row + 1] @ directions
    return np.linalg.norm(projected - probe, axis=1)
