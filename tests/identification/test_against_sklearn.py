"""Ranks and retrieval beside scikit-learn's own metrics, on scores with ties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import skcmc


@pytest.fixture(params=range(4))
def problem(request):
    rng = np.random.default_rng(request.param)
    y = np.r_[np.arange(7), rng.integers(7, size=53)]
    scores = rng.integers(5, size=(60, 7)) + np.eye(7)[y]
    return y, scores, rng.random(60) if request.param % 2 else None


def test_rank_k_is_top_k_accuracy(problem):
    y, scores, weights = problem
    for k in range(1, 7):
        ours = skcmc.cmc_rank_k(y, scores, k=k, ties="last", sample_weight=weights)
        assert ours == pytest.approx(
            metrics.top_k_accuracy_score(y, scores, k=k, sample_weight=weights)
        )


def test_rank_one_is_accuracy(problem):
    y, scores, weights = problem
    result = skcmc.evaluate_identification(
        y, scores, ties="first", sample_weight=weights
    )
    top = scores.argmax(axis=1)
    assert result.rank_k(1) == pytest.approx(
        metrics.accuracy_score(y, top, sample_weight=weights)
    )
    assert result.top_k_error(1) == pytest.approx(
        metrics.zero_one_loss(y, top, sample_weight=weights)
    )
    assert_allclose(
        result.confusion_matrix(),
        metrics.confusion_matrix(y, top, sample_weight=weights),
    )


def test_cmc_auc_is_the_mean_roc_auc_of_rows(problem):
    y, scores, weights = problem
    theirs = metrics.roc_auc_score(
        np.eye(7)[y], scores, average="samples", sample_weight=weights
    )
    assert skcmc.cmc_auc_score(y, scores, sample_weight=weights) == pytest.approx(
        theirs
    )


def test_grouped_retrieval_ap_is_average_precision(problem):
    y, scores, _ = problem
    labels = np.arange(7) % 3
    ours = skcmc.retrieval_average_precision_score(
        y % 3, scores, labels=labels, ties="group", average=None
    )
    theirs = [
        metrics.average_precision_score(labels == i % 3, row)
        for i, row in zip(y, scores, strict=True)
    ]
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("scale", ["probability", "margin"])
def test_one_column_for_two_classes(scale):
    rng = np.random.default_rng(0)
    y = rng.choice(["no", "yes"], 50)
    scores = (rng.random(50) + 0.3 * (y == "yes")) / 1.3
    scores = scores if scale == "probability" else 8 * scores - 3
    assert skcmc.cmc_rank_k(y, scores) == pytest.approx(
        metrics.top_k_accuracy_score(y, scores, k=1)
    )
