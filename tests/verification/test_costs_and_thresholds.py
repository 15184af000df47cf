"""Detection costs, thresholds and LFW's accuracy, beside plain loops."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from skcmc import evaluate_verification, verification_accuracy_score

pytestmark = pytest.mark.filterwarnings("ignore:.*far worse")


def pairs(seed, n=60):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) < rng.integers(n // 4, n - n // 4)
    scores = (rng.normal(size=n) + seed % 4 * y).round(seed % 3)
    return y, scores, rng.integers(1, 4, n) if seed % 2 else None


def rates(y, scores, weights, threshold):
    weights = np.ones(len(y)) if weights is None else weights
    is_wrong = (scores >= threshold) != y
    return [np.average(is_wrong[kind], weights=weights[kind]) for kind in (~y, y)]


def best_threshold(y, scores, weights):
    values = np.unique(scores)[::-1]
    options = [np.inf, *(values[1:] + values[:-1]) / 2, -np.inf]
    weights = np.ones(len(y)) if weights is None else weights
    return max(options, key=lambda t: weights @ ((scores >= t) == y))


@pytest.mark.parametrize("seed", range(24))
def test_costs(seed):
    y, scores, weights = pairs(seed)
    result = evaluate_verification(y, scores, sample_weight=weights)
    points = np.array([rates(y, scores, weights, t) for t in [*scores, np.inf]])
    right = {
        f"min_dcf@{p}": (points @ [1 - p, p]).min() / min(p, 1 - p)
        for p in (0.01, 0.3, 0.9)
    }
    weights = np.ones(len(y)) if weights is None else weights
    balanced = weights / np.where(y, weights[y].sum(), weights[~y].sum())
    calibrated = IsotonicRegression().fit_transform(scores, y, sample_weight=balanced)
    for name, chances in (
        ("cllr", 1 / (1 + np.exp(-scores))),
        ("min_cllr", calibrated),
    ):
        right[name] = log_loss(y, chances, sample_weight=balanced) / np.log(2)
    assert result.summary(right) == pytest.approx(right)
    low, high = result.confidence_interval("cllr")
    assert low < right["cllr"] < high


def test_extreme_likelihood_ratios():
    def cllr(scores):
        return evaluate_verification([1, 1, 0, 0], scores).summary("cllr")["cllr"]

    assert cllr([np.inf, 1e4, -1e4, -np.inf]) == 0
    assert cllr([np.inf, -1e4, -1e4, -np.inf]) == pytest.approx(1e4 / 4 / np.log(2))
    assert cllr([np.inf, 1, np.inf, 0]) == np.inf


def test_costs_of_distances():
    y, scores, _ = pairs(2)
    result = evaluate_verification(y, -scores, score_type="distance")
    with pytest.raises(ValueError, match=r"distances.*min_cllr"):
        result.summary("cllr")
    assert result.summary("min_cllr") == evaluate_verification(y, scores).summary(
        "min_cllr"
    )
    for name in ("min_dcf@0", "min_dcf@1", "min_dcf"):
        with pytest.raises(ValueError, match="min_dcf@<prior>"):
            result.summary(name)


def test_speakers(reference, expected):
    (path,) = (reference / "asvspoof5").glob("*")
    trials = pd.read_csv(path, sep=None, engine="python")
    trials = trials[trials.iloc[:, -1].isin([1, 2])]
    result = evaluate_verification(trials.iloc[:, -1] == 1, trials["asv_score"])
    right = expected("asvspoof5", "left out")
    assert result.summary(right) == right


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("sign", [1, -1])
def test_thresholds(seed, sign):
    y, scores, weights = pairs(seed)
    score_type = "similarity" if sign > 0 else "distance"
    result = evaluate_verification(
        y, sign * scores, score_type=score_type, sample_weight=weights
    )
    for frr in (0, 0.1, 0.25, 0.5, 1):
        right = max(t for t in scores if rates(y, scores, weights, t)[1] <= frr)
        assert sign * result.threshold_at_frr(frr) == right
    best = sign * result.threshold_at_best_accuracy()
    assert best == pytest.approx(best_threshold(y, scores, weights))
    point = result.at_threshold(sign * best)
    assert [point.far, point.frr] == pytest.approx(rates(y, scores, weights, best))
    observed = sign * result.threshold_at_eer()
    following = scores[scores < observed].max()
    assert sign * result.threshold_at_eer(midpoint=True) == (observed + following) / 2


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_no_middle_between_two_scores(dtype):
    for low in (np.nextafter(dtype(1), dtype(0)), dtype(-np.inf)):
        result = evaluate_verification([1, 0], np.array([1, low], dtype))
        for threshold in (
            result.threshold_at_best_accuracy(),
            result.threshold_at_eer(True),
        ):
            assert result.at_threshold(threshold).accuracy == 1


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("cv", [10, 3, StratifiedKFold(4), GroupKFold(3)])
def test_accuracy_over_folds(seed, cv):
    y, scores, weights = pairs(seed, n=103)
    groups = np.arange(103) % 7 if isinstance(cv, GroupKFold) else None
    right = []
    for train, test in (StratifiedKFold(cv) if isinstance(cv, int) else cv).split(
        y, y, groups
    ):
        w = np.ones(103) if weights is None else weights
        threshold = best_threshold(y[train], scores[train], w[train])
        right.append(
            np.average((scores[test] >= threshold) == y[test], weights=w[test])
        )
    options = {"cv": cv, "groups": groups, "sample_weight": weights}
    assert_allclose(
        verification_accuracy_score(y, scores, average=False, **options), right
    )
    assert verification_accuracy_score(
        np.where(y, "same", "other"),
        -scores,
        pos_label="same",
        score_type="distance",
        **options,
    ) == pytest.approx(np.mean(right))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": 2.5}, "cv must be"),
        ({"cv": 10}, "more folds than the 2 pairs"),
        ({"y_true": [1, 1, 0, 0], "cv": KFold(2)}, "Fold 0.*integer"),
        ({"y_score": np.eye(4)}, "one score per pair"),
        ({"groups": [0, 0, 1, 1]}, "GroupKFold"),
        ({"cv": np.array([0, 0, 1, 1])}, "PredefinedSplit"),
        ({"cv": GroupKFold(2), "groups": [0, 1]}, "groups has 2 entries for 4"),
        ({"average": "macro"}, "average"),
    ],
)
def test_bad_folds(change, message):
    arguments = {"y_true": [1, 0, 1, 0], "y_score": [4, 1, 3, 2], "cv": 2}
    with pytest.raises(ValueError, match=message):
        verification_accuracy_score(**arguments | change)


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 0.7])
def test_equal_weights_change_no_threshold(weight):
    for seed in range(0, 120, 3):
        y, scores, _ = pairs(seed + 2, n=16)
        plain, weighted = (
            evaluate_verification(y, scores, sample_weight=weights)
            for weights in (None, np.full(16, weight))
        )
        assert weighted.threshold_at_eer() == plain.threshold_at_eer()
        assert (
            weighted.threshold_at_best_accuracy() == plain.threshold_at_best_accuracy()
        )


def test_a_list_in_one_row():
    y, scores, weights = pairs(3)
    right = evaluate_verification(y, scores, sample_weight=weights)
    for flags in (y, y[None], np.where(y, 1, -1)[None]):
        ours = evaluate_verification(flags, scores[None], sample_weight=weights)
        assert ours.confidence_interval("eer") == right.confidence_interval("eer")


def test_an_integer_gives_lfws_own_folds():
    y = np.tile(np.repeat([True, False], 30), 10)
    scores = np.random.default_rng(0).normal(size=600) + y
    assert_allclose(
        verification_accuracy_score(y, scores, average=False),
        verification_accuracy_score(y, scores, cv=KFold(10), average=False),
    )
