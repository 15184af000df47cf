"""Figures of a ROC, from rising counts that run from 0 to the totals."""

from collections.abc import Iterable

import numpy as np

from skcmc._arrays import Array, ratio, slices
from skcmc._statistics import Statistic
from skcmc._thresholds import last_within
from skcmc.verification._pairs import Chunk

_COSTS_AT_A_TIME = 2**16


def roc_figure(statistic: Statistic, tp: Array, fp: Array) -> float:
    """Return the AUC, the AP, the EER or a TAR; NaN without both kinds of pair."""
    if not (tp[-1] and fp[-1]):
        return np.nan
    if statistic.kind == "tar@<rate>":
        return float(tp[last_within(fp, fp[-1], statistic.at)] / tp[-1])
    if statistic.kind == "eer":
        start = last_before_eer(tp, fp)
        far, frr = fp[start : start + 2] / fp[-1], 1 - tp[start : start + 2] / tp[-1]
        gap = frr - far
        share = ratio(gap[0], gap[0] - gap[1], 0.0).clip(0, 1)
        return float(far[0] + share * (far[1] - far[0]))
    if statistic.kind == "auc":
        area = (np.diff(fp) / fp[-1] * (tp[1:] + tp[:-1])).sum() / 2
    else:
        area = (np.diff(tp) * ratio(tp[1:], tp[1:] + fp[1:], 0.0)).sum()
    return min(float(area / tp[-1]), 1.0)


def last_before_eer(tp: Array, fp: Array) -> int:
    """Return the last point at which the FAR is still under the FRR."""
    return int((fp / fp[-1] + tp / tp[-1]).searchsorted(1)) - 1


def moments(side: Iterable[Chunk], weights: Array | None) -> tuple[float, float]:
    """Return the mean and the population variance of some costs."""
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
        return mean, np.average(variances + (means - mean) ** 2, weights=totals)


def _moments(costs: Array, weights: Array | None) -> tuple[float, float, float]:
    with np.errstate(invalid="ignore", over="ignore"):
        # Offsets from one of the costs are small, so their squares keep their digits.
        origin = costs[0 if weights is None else weights.argmax()]
        offsets = costs.astype(np.promote_types(costs.dtype, float))
        offsets -= origin
        weighted = offsets if weights is None else offsets * weights
        total = len(costs) if weights is None else weights.sum()
        mean = np.einsum("i->", weighted) / total
        squares = np.einsum("i,i->", weighted, offsets)
        return total, origin + mean, np.maximum(squares / total - mean**2, 0)


def d_prime(
    genuine: tuple[Array | float, ...], impostor: tuple[Array | float, ...]
) -> Array:
    """Return d' from each side's mean cost and variance."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return (impostor[0] - genuine[0]) / np.sqrt((genuine[1] + impostor[1]) / 2)
