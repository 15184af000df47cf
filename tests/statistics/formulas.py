"""The manual's formulas for error bars, written out apart from the library."""

import numpy as np
from scipy import stats


def two_way_error(own, as_non_mate):
    """Return the error of a matrix, from the influence of identities in both roles."""
    return dyadic_error(own, centred(as_non_mate))


def centred(as_non_mate):
    """Centre each row among the other probes' identities, and among distractors."""
    n, n_all = as_non_mate.shape
    pairs = np.zeros((n_all, n_all))
    for a in range(n):
        for kind in ([j for j in range(n) if j != a], list(range(n, n_all))):
            pairs[a, kind] = as_non_mate[a, kind] - as_non_mate[a, kind].mean()
    return pairs


def dyadic_error(own, pairs):
    n = len(own)
    both = np.pad(own, (0, len(pairs) - n)) + pairs.sum(axis=0)
    twice = (pairs**2).sum() + (pairs * pairs.T).sum()
    factor = n * (n - 1) / ((n - 2) * (n - 3))
    return max(n / (n - 1) * own @ own, factor * (both @ both - twice)) ** 0.5


def t_interval(value, error, n_units, level=0.95):
    return value + np.multiply(stats.t.interval(level, n_units - 1), error)


def wilson_interval(value, error, n_units, level=0.95):
    """Solve ``(value - p)**2 = t**2 * p * (1 - p) / n``, at the n of this error."""
    rate = np.clip(value, error, 1 - error) if error < 0.5 else 0.5
    pull = stats.t.interval(level, n_units - 1)[1] ** 2 * error**2 / (rate * (1 - rate))
    return np.sort(np.roots([1 + pull, -2 * value - pull, value**2]))
