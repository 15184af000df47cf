"""Counting by bins, beside a comparison of every cost with every threshold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score, roc_auc_score

from skcmc import evaluate_verification
from skcmc.verification import _roc, _sieve
from skcmc.verification._chunks import Chunk


def awkward(kind, dtype, rng):
    """Return a pool of values from which both costs and thresholds are drawn."""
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
def test_counts_equal_plain_comparisons(kind, dtype, monkeypatch):
    for name, size in {
        "_BINS": 64,
        "_VALUES_AT_A_TIME": 70,
        "_FEWEST_VALUES": 9,
    }.items():
        monkeypatch.setattr(_sieve, name, size)
    rng = np.random.default_rng(0)
    pool = awkward(kind, dtype, rng)
    for n_thresholds in (0, 1, 2, 5, 12, 100):
        distances = rng.choice(pool, 900)
        thresholds = np.sort(rng.choice(pool, n_thresholds))
        side = [
            Chunk(distances[start:stop], start, np.ones(stop - start, dtype=int))
            for start, stop in [(0, 300), (300, 305), (305, 900)]
        ]
        for weights in (None, rng.integers(1, 9, size=900) / 4):
            each = np.ones(900) if weights is None else weights
            expected = [0]
            for threshold in thresholds:
                expected += [
                    each @ (distances < threshold),
                    each @ (distances <= threshold),
                ]
            assert_array_equal(
                _roc.accepted(side, weights, thresholds), [*expected, each.sum()]
            )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_good_model_leaves_little_to_sort(is_weighted, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.random(300_000) < 0.01
    scores = rng.normal(size=len(y)).astype(np.float32) + np.float32(4) * y
    weights = rng.random(len(y)) if is_weighted else None
    sizes, sort = [], _roc._sort

    def counting_sort(parts):
        sizes.extend(len(distances) for distances, _ in parts)
        return sort(parts)

    monkeypatch.setattr(_roc, "_sort", counting_sort)
    result = evaluate_verification(y, scores, sample_weight=weights)
    assert 0 < sum(sizes) < 0.05 * len(y)
    assert_allclose(
        [result.auc, result.average_precision],
        [
            metric(y, scores.astype(float), sample_weight=weights)
            for metric in (roc_auc_score, average_precision_score)
        ],
        rtol=1e-11,
    )
    assert result.tar_at_far(1) == 1
