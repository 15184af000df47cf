"""Every verification figure beside scikit-learn's, with ties and weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import config_context, metrics

from skcmc import PairwiseDistances, evaluate_verification

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot resolve")


@pytest.fixture(params=range(12))
def pairs(request):
    """A list of pairs, its result, and the list without pairs of no weight."""
    seed = request.param
    rng = np.random.default_rng(seed)
    y = rng.random(200) < (0.1, 0.5, 0.9)[seed % 3]
    scores = (rng.normal(size=200) + y * (1, 6)[seed > 9]).round((0, 1, 9, 2)[seed % 4])
    weights = rng.integers(4, size=200) / 4 if seed % 5 < 2 else np.ones(200)
    result = evaluate_verification(
        y, scores, sample_weight=weights if seed % 5 < 2 else None
    )
    return result, y[weights > 0], scores[weights > 0], weights[weights > 0]


def test_areas(pairs):
    result, y, scores, weights = pairs
    assert result.auc == pytest.approx(
        metrics.roc_auc_score(y, scores, sample_weight=weights)
    )
    assert result.average_precision == pytest.approx(
        metrics.average_precision_score(y, scores, sample_weight=weights)
    )


def test_curves(pairs):
    result, y, scores, weights = pairs
    for drop in (True, False):
        assert_allclose(
            result.roc_curve(drop_intermediate=drop),
            metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=drop),
        )
    theirs = metrics.precision_recall_curve(y, scores, sample_weight=weights)
    for a, b in zip(result.precision_recall_curve(), theirs, strict=True):
        assert_allclose(a, b)
    # Before version 1.7, scikit-learn may stop short of a FAR of 0.
    ours = np.array(result.det_curve())
    theirs = np.array(metrics.det_curve(y, scores, sample_weight=weights))
    assert_allclose(ours[:, : theirs.shape[1]], theirs)
    assert np.flatnonzero(ours[0] == 0).tolist() == [ours.shape[1] - 1]


def test_rates_and_thresholds_are_read_off_the_roc(pairs):
    result, y, scores, weights = pairs
    far, tar, thresholds = metrics.roc_curve(
        y, scores, sample_weight=weights, drop_intermediate=False
    )
    along = np.arange(len(far))
    crossing = brentq(lambda at: np.interp(at, along, far + tar) - 1, 0, len(far))
    assert result.eer == pytest.approx(np.interp(crossing, along, far), abs=1e-9)
    assert (
        result.threshold_at_eer()
        == thresholds[1:][abs(far + tar - 1)[1:].round(12).argmin()]
    )
    for target in (0, 0.01, 0.3, 1, *far[::7]):
        assert result.tar_at_far(target) == pytest.approx(tar[far <= target].max())
        assert result.threshold_at_far(target) == thresholds[far <= target].min()


def d_prime(y, scores, weights):
    means = [np.average(scores[side], weights=weights[side]) for side in (y, ~y)]
    variances = [
        np.cov(scores[side], aweights=weights[side], ddof=0) for side in (y, ~y)
    ]
    return (means[0] - means[1]) / np.sqrt(np.mean(variances))


def test_d_prime(pairs):
    result, *listed = pairs
    assert result.d_prime == pytest.approx(d_prime(*listed))


def test_decisions_at_a_threshold(pairs):
    result, y, scores, weights = pairs
    for threshold in (*scores[:2], 0.123):
        point, decided = (
            result.at_threshold(threshold),
            {"y_true": y, "y_pred": scores >= threshold, "sample_weight": weights},
        )
        assert_allclose(point.confusion_matrix, metrics.confusion_matrix(**decided))
        assert point.accuracy == pytest.approx(metrics.accuracy_score(**decided))
        assert point.error_rate == pytest.approx(metrics.zero_one_loss(**decided))
        assert point.precision == pytest.approx(metrics.precision_score(**decided))
        assert point.recall == pytest.approx(metrics.recall_score(**decided))
        assert point.hter == pytest.approx(
            1 - metrics.balanced_accuracy_score(**decided)
        )


def test_distances_mirror_similarities(pairs):
    result, y, scores, weights = pairs
    mirror = evaluate_verification(
        y, -scores, score_type="distance", sample_weight=weights
    )
    assert mirror.summary() == pytest.approx(result.summary(), nan_ok=True)
    assert mirror.threshold_at_far(0.1) == -result.threshold_at_far(0.1)
    assert mirror.at_threshold(-1).tp == result.at_threshold(1).tp


@pytest.mark.parametrize("working_memory", [1024, 0.002])
def test_a_matrix_is_its_list_of_pairs(working_memory):
    rng = np.random.default_rng(0)
    y, labels = rng.integers(6, size=30), rng.integers(-1, 5, size=25)
    cameras, gallery_cameras = rng.integers(3, size=30), rng.integers(3, size=25)
    is_mate = y[:, None] == labels
    scores, weights = (
        rng.integers(9, size=(30, 25)) + 3.0 * is_mate,
        rng.integers(3, size=30),
    )
    scores[scores == 0] = -np.inf
    kept = (labels != -1) & ~(is_mate & (cameras[:, None] == gallery_cameras))
    with config_context(working_memory=working_memory):
        matrix = evaluate_verification(
            y,
            scores,
            labels=labels,
            cameras=cameras,
            gallery_cameras=gallery_cameras,
            junk_label=-1,
            sample_weight=weights,
        )
    listed = evaluate_verification(
        is_mate[kept], scores[kept], sample_weight=np.repeat(weights, kept.sum(axis=1))
    )
    assert matrix.summary() == pytest.approx(listed.summary(), nan_ok=True)
    assert_allclose(matrix.roc_curve(), listed.roc_curve())


def test_leave_one_out_has_no_pair_of_a_sample_with_itself():
    X, y = np.random.default_rng(0).normal(size=(20, 1)), np.arange(20) % 4
    others = ~np.eye(20, dtype=bool)
    theirs = metrics.roc_auc_score((y[:, None] == y)[others], -abs(X - X.T)[others])
    assert evaluate_verification(y, PairwiseDistances(X)).auc == pytest.approx(
        theirs, abs=1e-3
    )


@pytest.mark.parametrize(
    ("layout", "n_identities", "is_weighted"),
    [
        ("list", 4, False),
        ("list", 8, True),
        ("matrix", 2, True),
        ("matrix", 4, False),
        ("matrix", 20, True),
    ],
)
def test_more_pairs_and_thresholds_than_are_counted_at_a_time(
    layout, n_identities, is_weighted
):
    rng = np.random.default_rng(0)
    y, labels = (rng.integers(n_identities, size=n) for n in (600, 500))
    is_mate = y[:, None] == labels
    drift = np.linspace(0, 1, 600)[:, None]  # so that the batches differ
    matrix = (rng.normal(size=is_mate.shape) + is_mate / 2 + drift).round(5)
    by_probe = rng.random(600) if is_weighted else np.ones(600)
    flags, scores, weights = is_mate.ravel(), matrix.ravel(), by_probe.repeat(500)
    if layout == "list":
        given = {"y_true": flags, "y_score": scores, "sample_weight": weights}
    else:
        given = {"y_true": y, "y_score": matrix, "sample_weight": by_probe}
        given["labels"] = labels
    if not is_weighted:
        del given["sample_weight"]
    result = evaluate_verification(**given)

    far, tar, thresholds = metrics.roc_curve(
        flags, scores, sample_weight=weights, drop_intermediate=False
    )
    assert_allclose(result.roc_curve(drop_intermediate=False), (far, tar, thresholds))
    genuine, impostor = weights @ flags, weights @ ~flags
    precision = tar[1:] * genuine / (tar[1:] * genuine + far[1:] * impostor)
    expected = {
        "auc": metrics.auc(far, tar),
        "average_precision": np.diff(tar) @ precision,
        "min_dcf@0.5": (1 - tar + far).min(),
        "d_prime": d_prime(flags, scores, weights),
    }
    assert result.summary(expected) == pytest.approx(expected, rel=1e-10)
    best = result.at_threshold(result.threshold_at_best_accuracy())
    assert best.tp - best.fp == pytest.approx((tar * genuine - far * impostor).max())


def test_of_many_equally_accurate_thresholds_the_strictest_is_chosen():
    scores = -np.arange(200_000.0)
    result = evaluate_verification(scores % 2 == 0, scores)
    assert scores[1] < result.threshold_at_best_accuracy() < scores[0]


def test_d_prime_of_scores_that_open_with_an_outlier_of_next_to_no_weight():
    rng = np.random.default_rng(0)
    y, weights = np.arange(100) % 2 == 0, np.ones(100)
    scores = rng.normal(size=100) + y
    scores[0], weights[0] = 1e9, 1e-30
    result = evaluate_verification(y, scores, sample_weight=weights)
    assert result.d_prime == pytest.approx(d_prime(y, scores, weights))


def test_cllr_of_narrow_floats_is_the_log_loss_in_double_precision():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2 == 0
    scores = (rng.normal(size=100) + 2 * y - 1).astype(np.float32)
    bits = metrics.log_loss(y, expit(scores.astype(float))) / np.log(2)
    cllr = evaluate_verification(y, scores).summary("cllr")["cllr"]
    assert cllr == pytest.approx(bits, rel=1e-12)
