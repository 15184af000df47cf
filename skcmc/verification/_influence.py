"""The statistics of verification by name, each with its influence function.

That function says how far one more pair at each distance would move the statistic.
`_pair_sums` adds it up by identity, which gives the variance.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from skcmc._statistics._false_rates import (
    FEWEST_ERRORS,
    last_within,
    slope_at,
    unresolved,
    warn_if_few_false_accepts,
)
from skcmc._statistics._influence import Influence
from skcmc._statistics._intervals import Estimate, Resampling
from skcmc._statistics._table import Statistic
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._messages import warn
from skcmc.verification import _statistics
from skcmc.verification._pair_sums import PairInfluence, sum_by_identity
from skcmc.verification._roc import Roc, best_corner

_MANY_UNITS, _DOMINANT_SHARE = 20, 0.85


class PairStatistic(Estimate):
    """A statistic of the ROC, ready to give its interval."""

    def __init__(self, statistic: Statistic, roc: Roc) -> None:
        pattern, self._arguments = statistic.definition.pattern, statistic.arguments
        function, self._influence = _FUNCTIONS[pattern]
        self._roc, self.is_rate = roc, statistic.definition.is_rate
        self.value = function(roc, *self._arguments)
        if pattern == "tar@<rate>":
            (far,), n_impostors = self._arguments, roc.pairs.n_distinct_impostors
            self.unresolved = unresolved("far", far, n_impostors, "impostor pairs")
            self.has_interval = far > 0 and not self.unresolved

    def variance(self, resampling: Resampling) -> Influence:
        """Sum the influence of the pairs by identity."""
        by_pair = self._influence(self._roc, self.value, *self._arguments)
        influence = sum_by_identity(self._roc.pairs, by_pair)
        # A statistic of the scores' order alone is bounded, so no unit dominates it.
        is_unbounded = not self.is_rate and influence.n_units >= _MANY_UNITS
        if is_unbounded and (share := influence.largest_share()) > _DOMINANT_SHARE:
            warn(
                f"The interval cannot be trusted: one of the {influence.units} brings "
                f"{share:.0%} of the variance. Look for extreme scores, such as a code "
                "for a failed comparison, or use eer, which depends on order alone."
            )
        resolution = max(influence.resolution, by_pair.resolution)
        return replace(
            influence, resolution=resolution, downward_bias=by_pair.downward_bias
        )


def _of_auc(roc: Roc, value: float) -> PairInfluence:
    _, tp, fp = roc.corners
    beaten_by, beats = ((n[1:] + n[:-1]) / 2 / n[-1] for n in (fp, tp))
    return _by_step(roc, 1 - beaten_by, beats)


def _of_average_precision(roc: Roc, value: float) -> PairInfluence:
    _, tp, fp = roc.corners
    precision = _statistics.precisions(tp, fp)
    # A pair changes the precision at every genuine pair that is not ahead of it.
    weight = np.diff(tp) * ratio(1, tp[1:] + fp[1:], 0.0)
    rise, fall = (
        np.cumsum((weight * p)[::-1])[::-1] for p in (1 - precision, precision)
    )
    genuine, impostor = precision - value + rise, -fall * fp[-1] / tp[-1]
    # The share of genuine pairs is random in a list, but is fixed in a matrix.
    return _by_step(roc, genuine, impostor, centred=not roc.pairs.is_list)


def _of_eer(roc: Roc, value: float) -> PairInfluence:
    _, tp, fp = roc.corners
    # The flatter the ROC is around the crossing, the more a false reject weighs.
    bandwidth = max(value, 1 / roc.pairs.n_genuine)
    low, high = np.interp(
        [1 - bandwidth, 1 + bandwidth], fp / fp[-1] + tp / tp[-1], fp / fp[-1]
    )
    flatness = (high - low) / (2 * bandwidth)
    accepted = _accepted_steps(roc, sum(_statistics.eer_crossing(roc)))
    return _by_step(roc, -flatness * accepted, (1 - flatness) * accepted)


def _of_tar_at_far(roc: Roc, value: float, far: float) -> PairInfluence:
    fp, n_impostors = roc.corners.fp, roc.pairs.n_distinct_impostors
    warn_if_few_false_accepts("tar", far, n_impostors, "impostor pairs")
    last = last_within(fp, fp[-1], far)
    # The share of the next step that would still be within the target.
    spare = ratio(far * fp[-1] - fp[last], np.diff(fp[last : last + 2]).sum(), 0.0)
    # An accepted impostor makes the threshold stricter, which lowers TAR by this slope.
    slope = slope_at(partial(_statistics.tar_at_far, roc), far, n_impostors)
    impostor = -slope * _accepted_steps(roc, last + float(spare))
    return _by_step(roc, _accepted_steps(roc, last), impostor)


def _of_min_dcf(roc: Roc, value: float, prior: float) -> PairInfluence:
    pairs, (_, tp, fp) = roc
    miss, false_alarm = _statistics.error_costs(prior)
    best, _ = best_corner(roc.corners, miss / tp[-1], false_alarm / fp[-1])
    # The threshold depends most on the kind of error of which a single one costs more.
    one_error, n_errors, kind = max(
        (cost / n, n * rate, kind)
        for cost, n, rate, kind in (
            (false_alarm, pairs.n_distinct_impostors, fp[best] / fp[-1], "accepts"),
            (miss, pairs.n_distinct_genuine, 1 - tp[best] / tp[-1], "rejects"),
        )
    )
    if round(n_errors) < FEWEST_ERRORS:
        warn(
            f"The error of min_dcf@{prior:g} cannot be trusted: its threshold has "
            f"{n_errors:.0f} false {kind}, but it needs {FEWEST_ERRORS}. Choose a "
            "prior nearer 0.5, or add pairs."
        )
    accepted = _accepted_steps(roc, best)
    influence = _by_step(roc, -miss * accepted, false_alarm * accepted)
    # A cost that is minimised over noisy counts is biased low, by about the cube root
    # of the number of errors.
    downward_bias = one_error * np.cbrt(n_errors + 1)
    return influence._replace(resolution=one_error, downward_bias=downward_bias)


def _of_cllr(roc: Roc, value: float) -> PairInfluence:
    def of_kind(is_genuine: bool, total: float) -> Callable[[Array], Array]:
        mean = _statistics.mean_log_loss(roc, is_genuine)
        return lambda distances: (
            (_statistics.log_loss(distances, is_genuine) - mean) / total
        )

    _, tp, fp = roc.corners
    return PairInfluence(of_kind(True, tp[-1]), of_kind(False, fp[-1]))


def _of_min_cllr(roc: Roc, value: float) -> PairInfluence:
    pairs, posterior = roc.pairs, _statistics.calibrated_posterior(roc)
    genuine, impostor = _statistics.calibrated_losses(posterior)
    # Each level of an isotonic fit overstates the log-likelihood by 1.5 times the 1/2
    # of a fixed parameter (Meyer and Woodroofe 2000).
    levels = np.unique(posterior[~np.isnan(posterior)])
    n_genuine, n_impostors = pairs.n_distinct_genuine, pairs.n_distinct_impostors
    pair_weights = (1 - levels) / n_genuine + levels / n_impostors
    influence = _by_step(roc, genuine, impostor)
    return influence._replace(downward_bias=1.5 * pair_weights.sum() / (4 * np.log(2)))


def _of_d_prime(roc: Roc, value: float) -> PairInfluence:
    pairs, (_, tp, fp) = roc
    genuine = _statistics.moments(pairs.genuine, pairs.weights)
    impostor = _statistics.moments(pairs.impostors, pairs.weights)
    deviation = np.sqrt((genuine.variance + impostor.variance) / 2)

    def of_kind(
        sign: int, own: _statistics.Moments, total: float, distances: Array
    ) -> Array:
        offsets = (distances.astype(float) - own.mean) / deviation
        widening = offsets**2 - own.variance / deviation**2
        return (sign * offsets - value / 4 * widening) / total

    return PairInfluence(
        partial(of_kind, -1, genuine, tp[-1]), partial(of_kind, 1, impostor, fp[-1])
    )


_FUNCTIONS: dict[str, tuple[Callable[..., float], Callable[..., PairInfluence]]] = {
    "auc": (_statistics.auc, _of_auc),
    "average_precision": (_statistics.average_precision, _of_average_precision),
    "eer": (_statistics.eer, _of_eer),
    "tar@<rate>": (_statistics.tar_at_far, _of_tar_at_far),
    "min_dcf@<prior>": (_statistics.min_dcf, _of_min_dcf),
    "cllr": (_statistics.cllr, _of_cllr),
    "min_cllr": (_statistics.min_cllr, _of_min_cllr),
    "d_prime": (_statistics.d_prime, _of_d_prime),
}


def _accepted_steps(roc: Roc, corner: float) -> Array:
    """Return the share of each step of the ROC that lies before a point on it."""
    return (corner - np.arange(len(roc.corners.tp) - 1)).clip(0, 1)


def _by_step(
    roc: Roc, genuine: Array, impostor: Array, centred: bool = True
) -> PairInfluence:
    """Return the influence on a mean, of a value that a pair has on each ROC step."""
    distances, tp, fp = roc.corners
    functions = []
    for values, counts in ((genuine, tp), (impostor, fp)):
        mean = np.diff(counts) @ values / counts[-1] if centred else 0
        functions.append(_step_function(distances, (values - mean) / counts[-1]))
    return PairInfluence(functions[0], functions[1])


def _step_function(edges: Array, values: Array) -> Callable[[Array], Array]:
    """Return the function that is ``values[2 * i + 1]`` at ``edges[i]``.

    The values at even indices are those before, between and after the sorted edges.
    """
    at_edges = values[1::2]
    changes = np.flatnonzero((at_edges != values[:-1:2]) | (at_edges != values[2::2]))
    kept = np.column_stack([2 * changes + 1, 2 * changes + 2]).ravel()
    edges, values = edges[changes], values[np.r_[0, kept]]

    def by_distance(distances: Array) -> Array:
        # Most impostors lie past all edges, and need no search.
        result = np.full(len(distances), values[-1])
        if edges.size:
            near = np.flatnonzero(distances <= edges[-1])
            steps = edges.searchsorted(distances[near])
            result[near] = values[2 * steps + (edges[steps] == distances[near])]
        return result

    return by_distance
