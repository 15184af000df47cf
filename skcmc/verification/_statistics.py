"""Each statistic of verification, from the corners of the ROC.

`tp` and `fp` are the genuine and impostor weight accepted at each corner. They run
from 0 to the totals, so TAR is ``tp / tp[-1]`` and FAR is ``fp / fp[-1]``.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from skcmc._statistics._false_rates import last_within
from skcmc._utils._arrays import Array, ratio, slices
from skcmc.verification._chunks import Chunk, weighted_sum
from skcmc.verification._roc import Roc, best_corner, last_before_eer, sum_over_steps

_VALUES_AT_A_TIME = 2**17


def auc(roc: Roc) -> float:
    """Return the area under the ROC, by the trapezoidal rule."""
    n_genuine, n_impostors = roc.corners.tp[-1], roc.corners.fp[-1]
    twice = sum_over_steps(
        roc.corners, lambda tp, fp: np.diff(fp) / n_impostors * (tp[1:] + tp[:-1])
    )
    return min(float(twice / (2 * n_genuine)), 1.0)


def average_precision(roc: Roc) -> float:
    """Return the mean precision at the genuine pairs."""
    total = sum_over_steps(roc.corners, lambda tp, fp: np.diff(tp) * precisions(tp, fp))
    return min(float(total / roc.corners.tp[-1]), 1.0)


def precisions(tp: Array, fp: Array) -> Array:
    """Return the precision at the end of each step of the ROC."""
    return ratio(tp[1:], tp[1:] + fp[1:], 0.0)


def eer(roc: Roc) -> float:
    """Return the rate where the ROC, joined by straight lines, crosses FAR = FRR."""
    fp, (start, share) = roc.corners.fp, eer_crossing(roc)
    before, after = fp[start : start + 2] / fp[-1]
    return float(before + share * (after - before))


def eer_crossing(roc: Roc) -> tuple[int, float]:
    """Return the step on which FAR meets FRR, and how far along it that is."""
    _, tp, fp = roc.corners
    start = last_before_eer(tp, fp)
    far, frr = fp[start : start + 2] / fp[-1], 1 - tp[start : start + 2] / tp[-1]
    gap = frr - far
    return start, float(ratio(gap[0], gap[0] - gap[1], 0.0).clip(0, 1))


def tar_at_far(roc: Roc, far: float) -> float:
    """Return the best true accept rate of any threshold within `far`."""
    _, tp, fp = roc.corners
    return float(tp[last_within(fp, fp[-1], far)] / tp[-1])


def min_dcf(roc: Roc, prior: float) -> float:
    """Return the least ``prior * FRR + (1 - prior) * FAR``, normalised as NIST does."""
    _, tp, fp = roc.corners
    miss, false_alarm = error_costs(prior)
    _, gain = best_corner(roc.corners, miss / tp[-1], false_alarm / fp[-1])
    return float(np.clip(miss - gain, 0, 1))


def error_costs(prior: float) -> Array:
    """Return the cost of rejecting all pairs and of accepting all; the lower is 1."""
    return np.array([prior, 1 - prior]) / min(prior, 1 - prior)


def cllr(roc: Roc) -> float:
    """Return the cost in bits of taking the scores as log-likelihood ratios."""
    if roc.pairs.is_distance:
        raise ValueError(
            "cllr takes the scores as natural-log likelihood ratios, but these are "
            "distances. Calibrate them into similarities, or ask for min_cllr, which "
            "needs only their order."
        )
    return mean_log_loss(roc, is_genuine=True) + mean_log_loss(roc, is_genuine=False)


def mean_log_loss(roc: Roc, is_genuine: bool) -> float:
    """Return the term of `cllr` for one kind of pair."""
    pairs, (_, tp, fp) = roc
    chunks, total = (pairs.genuine, tp[-1]) if is_genuine else (pairs.impostors, fp[-1])
    loss = partial(log_loss, is_genuine=is_genuine)
    return float(weighted_sum(chunks, pairs.weights, loss) / total)


def log_loss(distances: Array, is_genuine: bool) -> Array:
    """Return half of log2(1 + exp(-score)), for impostors of log2(1 + exp(score))."""
    sign = 1 if is_genuine else -1
    return np.logaddexp(0, sign * distances.astype(float)) / (2 * np.log(2))


def min_cllr(roc: Roc) -> float:
    """Return the least `cllr` that any calibration which keeps the order gives."""
    genuine, impostor = (np.diff(n) / n[-1] for n in roc.corners[1:])
    of_genuine, of_impostor = calibrated_losses(calibrated_posterior(roc))
    return float(np.clip(genuine @ of_genuine + impostor @ of_impostor, 0, 1))


def calibrated_posterior(roc: Roc) -> Array:
    """Return the isotonic chance of being genuine on each step; NaN without pairs."""
    from sklearn.isotonic import isotonic_regression

    genuine, impostor = (np.diff(n) / n[-1] for n in roc.corners[1:])
    mass = genuine + impostor
    is_filled, posterior = mass > 0, np.full(len(mass), np.nan)
    posterior[is_filled] = isotonic_regression(
        genuine[is_filled] / mass[is_filled],
        sample_weight=mass[is_filled],
        increasing=False,
    )
    return posterior


def calibrated_losses(posterior: Array) -> list[Array]:
    """Return the `log_loss` of a genuine pair on each step, and that of an impostor."""
    return [
        -np.log2(chance, out=np.zeros(len(chance)), where=chance > 0) / 2
        for chance in (posterior, 1 - posterior)
    ]


def d_prime(roc: Roc) -> float:
    """Return the gap between the two kinds' means, over their pooled deviation."""
    genuine = moments(roc.pairs.genuine, roc.pairs.weights)
    impostor = moments(roc.pairs.impostors, roc.pairs.weights)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        deviation = np.sqrt((genuine.variance + impostor.variance) / 2)
        return float((impostor.mean - genuine.mean) / deviation)


class Moments(NamedTuple):
    """A mean, and the population variance."""

    mean: float
    variance: float


def moments(chunks: Iterable[Chunk], weights: Array | None) -> Moments:
    """Return the moments of one kind of pair."""
    rows = []
    for chunk in chunks:
        each = None if weights is None else chunk.repeat(weights)
        for span in slices(len(chunk.distances), _VALUES_AT_A_TIME):
            span_weights = None if each is None else each[span]
            rows.append(_moments(chunk.distances[span], span_weights))
    totals, means, variances = np.array(rows).T
    with np.errstate(invalid="ignore", over="ignore"):
        mean = means[0] + np.average(means - means[0], weights=totals)
        variance = np.average(variances + (means - mean) ** 2, weights=totals)
    return Moments(mean, variance)


def _moments(distances: Array, weights: Array | None) -> tuple[float, float, float]:
    with np.errstate(invalid="ignore", over="ignore"):
        # Squares of offsets from one of the distances lose no digits to cancellation.
        origin = distances[0 if weights is None else weights.argmax()]
        offsets = distances.astype(np.promote_types(distances.dtype, float))
        offsets -= origin
        weighted = offsets if weights is None else offsets * weights
        total = len(distances) if weights is None else weights.sum()
        mean = np.einsum("i->", weighted) / total
        squares = np.einsum("i->", np.multiply(weighted, offsets, out=offsets))
        return total, origin + mean, np.maximum(squares / total - mean**2, 0)
