"""Checks of whether a poor result is due to the scores' direction or column order.

An untrained model treats all probes of an identity alike, so a test that can refuse
the input takes identities, not probes, as its independent samples.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skcmc._diagnostics._evidence import (
    P_REFUSE,
    P_WARN,
    binomial_tail,
    normal_tail,
    refuse,
    report,
)
from skcmc._search._pairing import Pairing, is_left_out, is_own
from skcmc._search._prepare import prepare_search
from skcmc._search._problem import Search
from skcmc._search._rows import as_distances
from skcmc._utils._arrays import Array, evenly_spaced, positions_in_runs, ratio, runs
from skcmc._utils._labels import distinct
from skcmc._utils._messages import option, warn

_SAMPLED_PROBES, _SAMPLED_IDENTITIES, _SAMPLED_SCORES = 256, 64, 2**21
_SAMPLED_COLUMNS, _MATES_PER_PROBE, _SCORES_AT_A_TIME = 64, 4, 2**16
# An AUC under this is far below chance. Above it, a warning needs more evidence.
_FAR_BELOW_CHANCE, _P_WARN_IF_NEAR = 0.3, 1e-5


class _Sample(NamedTuple):
    """Some probes against some of their mates, and against other columns."""

    rows: Array
    distances: Array  # NaN where a rule leaves the pair out
    is_mate: Array
    top: Array  # each probe's best of all columns, or -1 if several tie
    are_probabilities: bool


def check_poor_search(search: Search) -> None:
    """Report a matrix that fits far better reversed, or with its columns reordered."""
    probes, gallery = search.probes, search.gallery
    checks_columns = search.has_identities and not (
        gallery.distance_function or probes.leave_one_out
    )
    has_checks = checks_columns or not search.direction_is_known
    if not (has_checks and search.check_input) or (probes.codes < 0).all():
        return
    with np.errstate(all="ignore"):
        sample = _draw_sample(search)
        if checks_columns:
            _check_columns(search, sample)
        if not search.direction_is_known:
            _report_direction(*_test_direction(search, sample), gallery.is_distance)


def check_pair_direction(
    auc: float, n_genuine: int, n_impostors: int, is_distance: bool, hint: str = ""
) -> None:
    """Report independent pairs whose AUC is below chance, by the Mann-Whitney test."""
    variance = (n_genuine + n_impostors + 1) / (12 * n_genuine * n_impostors)
    p_value = normal_tail((0.5 - auc) / math.sqrt(variance))
    _report_direction(auc, p_value, p_value, is_distance, hint)


def has_mates_behind(y_true: Array, distances: Array, labels: Array) -> bool:
    """Return whether mates do clearly worse than chance if the scores are distances."""
    search = prepare_search(
        y_true, distances, labels=labels, fusion=None, score_type="distance"
    )
    if (search.probes.codes < 0).all():
        return False
    with np.errstate(all="ignore"):
        auc, _, p_value = _test_direction(search, _draw_sample(search))
    return auc < _FAR_BELOW_CHANCE and p_value <= P_WARN


def count_identities(is_genuine: Array) -> int:
    """Return how many of a list's genuine pairs can be taken as independent.

    That is all of them, unless the list is a flattened one-hot matrix, whose pairs
    depend on each other within a class.
    """
    n_genuine = int(np.count_nonzero(is_genuine))
    if len(is_genuine) % n_genuine == 0:
        rows = is_genuine.reshape(n_genuine, -1)
        if rows.any(axis=1).all() and rows.any(axis=0).all():
            return min(rows.shape)
    return n_genuine


def _report_direction(
    auc: float, p_value: float, p_of_probes: float, is_distance: bool, hint: str = ""
) -> None:
    taken = "distance" if is_distance else "similarity"
    other = "similarity" if is_distance else "distance"
    message = (
        f"Mates score worse than non-mates: the AUC is {auc:.2f}, where chance gives "
        f"0.5. Each score was taken as a {taken}. If it is a {other}, pass "
        + option("score_type", other)
        + ", and otherwise "
        + option("score_type", taken)
        + "."
        + hint
    )
    is_far = auc < _FAR_BELOW_CHANCE
    if is_far and p_value <= P_REFUSE:
        raise ValueError(message)
    if p_of_probes <= (P_WARN if is_far else _P_WARN_IF_NEAR):
        warn(message)


def _sample_rows(search: Search) -> Array:
    """Choose probes that have a mate, with about equally many of each identity."""
    codes = search.probes.codes
    rows = np.flatnonzero(codes >= 0)
    size = min(_SAMPLED_PROBES, max(_SAMPLED_SCORES // search.gallery.n_columns, 32))
    if not search.has_identities:
        return evenly_spaced(rows, size)
    identities, n_probes = np.unique(codes[rows], return_counts=True)
    n_identities = max(min(_SAMPLED_IDENTITIES, size), size // int(n_probes.max()))
    chosen = evenly_spaced(identities, n_identities)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    is_early = positions_in_runs(n_probes) < size // len(chosen)
    return np.sort(rows[is_early & np.isin(codes[rows], chosen)])


def _draw_sample(search: Search) -> _Sample:
    gallery, rows = search.gallery, _sample_rows(search)
    some = search.probes.take(rows)
    own = Pairing(gallery, some).own
    mates = own.columns[positions_in_runs(own.counts) < _MATES_PER_PROBE]
    everywhere = np.arange(len(gallery.kept))
    columns = np.union1d(mates, evenly_spaced(everywhere, _SAMPLED_COLUMNS))
    distances, top = np.empty((len(rows), len(columns))), np.empty(len(rows), np.intp)
    # Neighbouring rows are read together, in blocks of bounded size.
    block = np.arange(len(rows)) * gallery.n_columns // _SCORES_AT_A_TIME
    for start, n in zip(*runs(rows - np.arange(len(rows)), block), strict=True):
        scores = search.read_scores(slice(rows[start], rows[start] + n))
        whole = as_distances(
            scores[:, gallery.kept], gallery.is_distance, distances.dtype
        )
        is_unique = np.sum(whole == whole.min(axis=1, keepdims=True), axis=1) == 1
        distances[start : start + n] = whole[:, columns]
        top[start : start + n] = np.where(is_unique, whole.argmin(axis=1), -1)
    at = np.arange(len(rows)).repeat(len(columns)), np.tile(columns, len(rows))
    is_mate = is_own(gallery, some, *at)
    left_out = is_left_out(gallery, some, *at, is_mate)
    distances[left_out.reshape(distances.shape)] = np.nan
    are_probabilities = scores.min() >= 0 and abs(scores[0].sum() - 1) < 1e-4
    return _Sample(
        rows, distances, is_mate.reshape(distances.shape), top, are_probabilities
    )


def _test_direction(search: Search, sample: _Sample) -> tuple[float, float, float]:
    """Return the AUC, and its p-values with identities and with probes as samples."""
    rows, distances, is_mate, _, are_probabilities = sample
    aucs = _row_aucs(distances, is_mate)
    if not (is_defined := ~np.isnan(aucs)).any() or aucs[is_defined].mean() >= 0.5:
        return 0.5, 1, 1
    units = search.probes.codes[rows]
    if not search.has_identities:  # probes that share a mate count as one identity
        units = is_mate.argmax(axis=1)
    _, units = distinct(units[is_defined])
    by_identity = np.bincount(units, aucs[is_defined]) / np.bincount(units)
    # Under the null hypothesis, a mate's rank among the identities is uniform.
    n_places = max(len(search.gallery.identities), 2)
    deviation = math.sqrt((n_places + 1) / (12 * (n_places - 1)))
    p_of_probes, p_value = (
        normal_tail((0.5 - values.mean()) * math.sqrt(len(values)) / deviation)
        for values in (aucs[is_defined], by_identity)
    )
    n_below = int(np.count_nonzero(by_identity < 0.5))
    p_value = min(p_value, binomial_tail(n_below, len(by_identity), 0.5))
    # A classifier's priors alone can rank a test fold's classes low, since training
    # lacked those samples. So refuse only if centring each column changes little.
    bounded = np.nan_to_num(distances, nan=0, posinf=0, neginf=0)
    centred = _row_aucs(distances - np.median(bounded, axis=0), is_mate)
    is_classifier = are_probabilities and not search.gallery.is_distance
    if is_classifier or centred[is_defined].mean() > 0.4:
        p_value = 1.0
    return float(by_identity.mean()), p_value, min(p_value, p_of_probes)


def _row_aucs(distances: Array, is_mate: Array) -> Array:
    """Return the share of each row's non-mates that its first few mates beat."""
    non_mates = np.where(is_mate, np.nan, distances)
    rows, columns = np.nonzero(is_mate & ~np.isnan(distances))
    is_early = positions_in_runs(np.bincount(rows)) < _MATES_PER_PROBE
    rows, mates = rows[is_early], distances[rows, columns][is_early, None]
    wins = (
        (non_mates[rows] > mates).sum(axis=1) + (non_mates[rows] >= mates).sum(axis=1)
    ) / 2
    n_non_mates = np.count_nonzero(~np.isnan(non_mates), axis=1)
    n_pairs = n_non_mates * np.bincount(rows, minlength=len(distances))
    return ratio(np.bincount(rows, wins, len(distances)), n_pairs)


def _check_columns(search: Search, sample: _Sample) -> None:
    """Report columns that recognise more identities in some order other than theirs."""
    codes, top = search.probes.codes[sample.rows], sample.top
    _, identities = distinct(codes)
    n_probes = np.bincount(identities)

    def recognised(is_hit: Array) -> Array:
        return 2 * np.bincount(identities, is_hit & (top >= 0)) > n_probes

    as_given = recognised(search.gallery.codes[top] == codes)
    for advice, is_hit in _other_orders(search, sample):
        reordered = recognised(is_hit)
        gained = int(np.count_nonzero(reordered & ~as_given))
        lost = int(np.count_nonzero(as_given & ~reordered))
        if gained > max(2 * lost, 2):
            # By chance, at most one identity is expected to pick any given column.
            p_value = min(1 / math.factorial(gained), P_WARN if reordered.all() else 1)
            message = "The columns of y_score fit the probes far better in another "
            if report(p_value, f"{message}order than that of labels: {advice}"):
                return

    # An unknown order: each identity's probes agree on a wrong column of their own.
    votes = Counter(
        zip(identities.tolist(), search.gallery.codes[top].tolist(), strict=True)
    )
    agreed = [
        column
        for (identity, column), n in votes.items()
        if 2 * n > n_probes[identity] > 1 and not as_given[identity]
    ]
    n_columns = len(search.gallery.identities)
    if _distinct_tail(len(set(agreed)), len(agreed), n_columns) <= P_REFUSE:
        refuse(
            f"The probes of {len(agreed)} identities agree on a column of y_score, "
            "each on a different one, but not on their own. Pass the identity of each "
            "column as labels; for a classifier, labels=estimator.classes_."
        )


def _other_orders(search: Search, sample: _Sample) -> Iterator[tuple[str, Array]]:
    """Yield the usual orders of columns, with the probes that each would recognise."""
    gallery, codes = search.gallery, search.probes.codes
    names = gallery.identities.tolist()
    first_probe = np.full(len(names) + 1, len(codes))
    np.minimum.at(first_probe, codes, np.arange(len(codes)))
    keys = {
        "as they first occur in y_true. For one probe each, pass labels=y_true.": (
            first_probe[:-1].tolist()
        ),
        "sorted, as in a classifier's classes_. Pass labels in that order.": names,
        "sorted as text, with 10 before 2. Pass labels in that order.": list(
            map(str, names)
        ),
        "sorted by their numbers, with 2 before 10. Pass labels in that order.": [
            re.sub("[0-9]+", lambda digits: digits[0].zfill(30), str(n)) for n in names
        ],
    }
    own, top = codes[sample.rows], sample.top
    for advice, key in keys.items():
        order = sorted(range(len(names)), key=key.__getitem__)
        yield advice, np.repeat(order, gallery.sizes[order])[top] == own
    if len(codes) == len(gallery.kept) == gallery.n_columns:
        yield "that of y_true. Pass labels=y_true.", codes[top] == own
        advice = "the rows are the gallery, and the columns the probes. Transpose it."
        yield advice, codes[top] == gallery.codes[sample.rows]


def _distinct_tail(n_distinct: int, n_draws: int, n_columns: int) -> float:
    """Return the chance that random draws hit this many different columns, or more."""
    chances, is_new = np.eye(1, n_draws + 1)[0], 1 - np.arange(n_draws + 1) / n_columns
    for _ in range(n_draws):
        moved = chances * is_new
        chances += np.roll(moved, 1) - moved
    return float(chances[n_distinct:].sum())
