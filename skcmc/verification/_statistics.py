"""How each statistic of verification is computed from the corners of the ROC.

Each also says how far one more pair would move it, which gives its error.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skcmc._statistics._false_rates import (
    FEWEST_ERRORS,
    last_within,
    slope_at,
    unresolved,
    warn_if_few_false_accepts,
)
from skcmc._statistics._intervals import Estimate
from skcmc._utils._arrays import Array, ratio, slices
from skcmc._utils._messages import warn
from skcmc.verification._chunks import Chunk
from skcmc.verification._counts import Roc, best_corner, last_before_eer, sum_over_steps
from skcmc.verification._influence import (
    ByCost,
    Moves,
    PairStatistic,
    accepted_steps,
    step_moves,
    weighted_sum,
)

_COSTS_AT_A_TIME = 2**17


def auc(roc: Roc) -> Estimate:
    """Return the area under the ROC."""
    _, tp, fp = roc.corners
    n_impostors = fp[-1]
    area = sum_over_steps(
        roc.corners, lambda tp, fp: np.diff(fp) / n_impostors * (tp[1:] + tp[:-1])
    ) / (2 * tp[-1])

    def moves() -> Moves:
        beaten_by, beats = ((n[1:] + n[:-1]) / 2 / n[-1] for n in (fp, tp))
        return step_moves(roc, 1 - beaten_by, beats)

    return PairStatistic(roc, min(float(area), 1.0), moves)


def average_precision(roc: Roc) -> Estimate:
    """Return the mean precision at the genuine pairs."""
    _, tp, fp = roc.corners
    total = sum_over_steps(roc.corners, lambda tp, fp: np.diff(tp) * _precision(tp, fp))
    value = total / tp[-1]

    def moves() -> Moves:
        precision = _precision(tp, fp)
        # A pair changes the precision at every genuine pair that is not ahead of it.
        pull = np.diff(tp) * ratio(1, tp[1:] + fp[1:], 0.0)
        rise, fall = (
            np.cumsum((pull * p)[::-1])[::-1] for p in (1 - precision, precision)
        )
        genuine, impostor = precision - value + rise, -fall * fp[-1] / tp[-1]
        # The share of genuine pairs is chance in a list, but is fixed in a matrix.
        return step_moves(roc, genuine, impostor, centred=not roc.pairs.is_list)

    return PairStatistic(roc, min(float(value), 1.0), moves)


def eer(roc: Roc) -> Estimate:
    """Return the rate where the ROC, joined by straight lines, crosses FAR = FRR."""
    _, tp, fp = roc.corners
    start = last_before_eer(tp, fp)
    far, frr = fp[start : start + 2] / fp[-1], 1 - tp[start : start + 2] / tp[-1]
    gap = frr - far
    share = ratio(gap[0], gap[0] - gap[1], 0.0).clip(0, 1)
    value = float(far[0] + share * (far[1] - far[0]))

    def moves() -> Moves:
        # The flatter the ROC is here, the more a false reject weighs.
        reach = max(value, 1 / roc.pairs.n_genuine)
        ends = np.interp([1 - reach, 1 + reach], fp / fp[-1] + tp / tp[-1], fp / fp[-1])
        flatness = (ends[1] - ends[0]) / (2 * reach)
        accepted = accepted_steps(roc, start + float(share))
        return step_moves(roc, -flatness * accepted, (1 - flatness) * accepted)

    return PairStatistic(roc, value, moves)


def tar_at_far(roc: Roc, far: float) -> Estimate:
    """Return the best true accept rate of any threshold within `far`."""
    (_, tp, fp), n_impostors = roc.corners, roc.pairs.n_distinct_impostors

    def rate(target: float) -> float:
        return float(tp[last_within(fp, fp[-1], target)] / tp[-1])

    def moves() -> Moves:
        warn_if_few_false_accepts("tar", far, n_impostors, "impostor pairs")
        last = last_within(fp, fp[-1], far)
        spare = ratio(far * fp[-1] - fp[last], np.diff(fp[last : last + 2]).sum(), 0.0)
        slope = slope_at(rate, far, n_impostors)
        return step_moves(
            roc,
            accepted_steps(roc, last),
            -slope * accepted_steps(roc, last + float(spare)),
        )

    reason = unresolved("far", far, n_impostors, "impostor pairs")
    return PairStatistic(
        roc, rate(far), moves, unresolved=reason, has_interval=far > 0 and not reason
    )


def d_prime(roc: Roc) -> Estimate:
    """Return how far genuine scores lie on the good side of impostors."""
    pairs, (_, tp, fp) = roc
    genuine, impostor = (
        moments(s, pairs.weights) for s in (pairs.genuine, pairs.impostors)
    )
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        deviation = np.sqrt((genuine.variance + impostor.variance) / 2)
        value = float((impostor.mean - genuine.mean) / deviation)

    def move(sign: int, mean: float, variance: float, total: float) -> ByCost:
        def by_cost(costs: Array) -> Array:
            offsets = (costs.astype(float) - mean) / deviation
            widening = offsets**2 - variance / deviation**2
            return (sign * offsets - value / 4 * widening) / total

        return by_cost

    moves = Moves(move(-1, *genuine, tp[-1]), move(1, *impostor, fp[-1]))
    return PairStatistic(roc, value, lambda: moves, is_rate=False)


def min_dcf(roc: Roc, prior: float) -> Estimate:
    """Return the least detection cost, over that of the better constant decision."""
    _, tp, fp = roc.corners
    miss, false_alarm = np.array([prior, 1 - prior]) / min(prior, 1 - prior)
    best, gain = best_corner(roc.corners, miss / tp[-1], false_alarm / fp[-1])

    # The threshold rests on the kind of error of which one costs more.
    pairs = roc.pairs
    one_error, n_errors, kind = max(
        (cost / n, n * rate, kind)
        for cost, n, rate, kind in (
            (false_alarm, pairs.n_distinct_impostors, fp[best] / fp[-1], "accepts"),
            (miss, pairs.n_distinct_genuine, 1 - tp[best] / tp[-1], "rejects"),
        )
    )

    def moves() -> Moves:
        if round(n_errors) < FEWEST_ERRORS:
            warn(
                f"The error of min_dcf@{prior:g} cannot be trusted: its threshold has "
                f"{n_errors:.0f} false {kind}, but it needs {FEWEST_ERRORS}. Choose a "
                "prior nearer 0.5, or add pairs."
            )
        accepted = accepted_steps(roc, best)
        return step_moves(roc, -miss * accepted, false_alarm * accepted)

    return PairStatistic(
        roc,
        float(np.clip(miss - gain, 0, 1)),
        moves,
        resolution=one_error,
        # The minimum of a noisy parabola lies too low by the cube root of the count.
        optimism=one_error * np.cbrt(n_errors + 1),
    )


def cllr(roc: Roc) -> Estimate:
    """Return the cost in bits of taking the scores as log-likelihood ratios."""
    pairs, (_, tp, fp) = roc
    if pairs.is_distance:
        raise ValueError(
            "cllr takes the scores as natural-log likelihood ratios, but these are "
            "distances. Calibrate them into similarities, or ask for min_cllr, which "
            "needs only their order."
        )

    def half(side: Iterable[Chunk], sign: int, total: float) -> tuple[float, ByCost]:
        def bits(costs: Array) -> Array:
            return np.logaddexp(0, sign * costs.astype(float)) / (2 * np.log(2))

        mean = weighted_sum(pairs, side, bits) / total
        return mean, lambda costs: (bits(costs) - mean) / total

    genuine = half(pairs.genuine, 1, tp[-1])
    impostor = half(pairs.impostors, -1, fp[-1])
    moves = Moves(genuine[1], impostor[1])
    return PairStatistic(roc, genuine[0] + impostor[0], lambda: moves, is_rate=False)


def min_cllr(roc: Roc) -> Estimate:
    """Return the least `cllr` that any calibration which keeps the order gives."""
    from sklearn.isotonic import isotonic_regression

    genuine, impostor = (np.diff(n) / n[-1] for n in roc.corners[1:])
    mass = genuine + impostor
    is_filled = mass > 0
    posterior = np.zeros(len(mass))
    posterior[is_filled] = isotonic_regression(
        genuine[is_filled] / mass[is_filled],
        sample_weight=mass[is_filled],
        increasing=False,
    )
    bits = [
        -np.log2(chance, out=np.zeros(len(mass)), where=chance > 0) / 2
        for chance in (posterior, 1 - posterior)
    ]
    value = float(np.clip(genuine @ bits[0] + impostor @ bits[1], 0, 1))
    # As in Akaike's criterion, each fitted level gains half a unit of likelihood.
    levels, pairs = np.unique(posterior[is_filled]), roc.pairs
    m, n = pairs.n_distinct_genuine, pairs.n_distinct_impostors
    units = (1 - levels) / m + levels / n
    return PairStatistic(
        roc,
        value,
        lambda: step_moves(roc, bits[0], bits[1]),
        optimism=units.sum() / (4 * np.log(2)),
    )


def _precision(tp: Array, fp: Array) -> Array:
    """Return the precision at the end of each step of the ROC."""
    return ratio(tp[1:], tp[1:] + fp[1:], 0.0)


class Moments(NamedTuple):
    """A mean, and the population variance."""

    mean: float
    variance: float


def moments(side: Iterable[Chunk], weights: Array | None) -> Moments:
    """Return the moments of one kind of pair."""
    rows = []
    for chunk in side:
        spread = None if weights is None else chunk.spread(weights)
        for part in slices(len(chunk.costs), _COSTS_AT_A_TIME):
            rows.append(
                _moments(chunk.costs[part], None if spread is None else spread[part])
            )
    totals, means, variances = np.array(rows).T
    with np.errstate(invalid="ignore", over="ignore"):
        mean = means[0] + np.average(means - means[0], weights=totals)
        variance = np.average(variances + (means - mean) ** 2, weights=totals)
    return Moments(mean, variance)


def _moments(costs: Array, weights: Array | None) -> tuple[float, float, float]:
    with np.errstate(invalid="ignore", over="ignore"):
        # Offsets from one of the costs are small, so their squares keep their digits.
        origin = costs[0 if weights is None else weights.argmax()]
        offsets = costs.astype(np.promote_types(costs.dtype, float))
        offsets -= origin
        weighted = offsets if weights is None else offsets * weights
        total = len(costs) if weights is None else weights.sum()
        mean = np.einsum("i->", weighted) / total
        squares = np.einsum("i->", np.multiply(weighted, offsets, out=offsets))
        return total, origin + mean, np.maximum(squares / total - mean**2, 0)
