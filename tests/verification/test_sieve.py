"""Many impostors and few genuine pairs, which are counted in bins and not sorted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score, roc_auc_score

from skcmc import evaluate_verification


def awkward(kind, dtype, rng):
    """Return a pool of values from which the distances of both kinds are drawn."""
    limits, usual = np.finfo(dtype), rng.normal(size=400).astype(dtype)
    extremes = [-np.inf, -limits.max, -0.0, 0, limits.tiny, limits.max, np.inf]
    return {
        "usual": usual,
        "rounded": usual.round(1),
        "far from zero": usual + dtype(1e6),
        "neighbours": 1 + np.arange(400, dtype=dtype) * limits.eps,
        "subnormal": np.arange(-200, 200, dtype=dtype) * limits.smallest_subnormal,
        "huge": usual.clip(-2, 2) * (limits.max / 2),
        "with extremes": np.r_[usual[:20], np.array(extremes, dtype)],
        "infinite": np.array([-np.inf, np.inf], dtype),
    }[kind]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.longdouble])
@pytest.mark.parametrize(
    "kind",
    [
        *("usual", "rounded", "far from zero", "neighbours", "subnormal", "huge"),
        *("with extremes", "infinite"),
    ],
)
def test_counts_equal_plain_comparisons(kind, dtype):
    rng = np.random.default_rng(0)
    pool = awkward(kind, dtype, rng)
    for n_genuine, is_weighted in [(1, True), (2, False), (12, True), (300, False)]:
        drawn = rng.integers(len(pool), size=n_genuine + 70_000)
        y = np.arange(len(drawn)) < n_genuine
        weights = rng.integers(1, 9, len(y)) / 4 if is_weighted else np.ones(len(y))
        result = evaluate_verification(
            y,
            pool[drawn],
            score_type="distance",
            sample_weight=weights if is_weighted else None,
            check_input=False,
        )
        genuine, impostors = (
            pool[drawn[y]],
            np.bincount(drawn[~y], weights[~y], len(pool)),
        )
        under, up_to = (
            (pool < genuine[:, None]) @ impostors,
            (pool <= genuine[:, None]) @ impostors,
        )
        tp = (genuine <= genuine[:, None]) @ weights[y]
        by_pair = [1 - (under + up_to) / 2 / impostors.sum(), tp / (tp + up_to)]
        assert_allclose(
            [result.auc, result.average_precision],
            np.average(by_pair, axis=1, weights=weights[y]),
            rtol=1e-12,
            atol=1e-15,
        )
        if dtype is not np.longdouble:  # a threshold is a Python float
            assert result.at_threshold(genuine[0]).fp == up_to[0]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_good_model_on_a_long_list(is_weighted):
    rng = np.random.default_rng(0)
    y = rng.random(150_000) < 0.01
    scores = rng.normal(size=len(y)).astype(np.float32) + np.float32(4) * y
    weights = rng.random(len(y)) if is_weighted else None
    result = evaluate_verification(y, scores, sample_weight=weights)
    assert_allclose(
        [result.auc, result.average_precision],
        [
            metric(y, scores.astype(float), sample_weight=weights)
            for metric in (roc_auc_score, average_precision_score)
        ],
        rtol=1e-11,
    )
    assert result.tar_at_far(1) == 1
