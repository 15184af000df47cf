"""The statistics at a score threshold, against plain counts."""

import numpy as np
import pytest
from scipy import stats

import skcmc
from benchmarks import coverage
from tests.detection.scenes import quiet, random_scenes

pytestmark = quiet


def open_set(seed, dtype=float):
    """Scores with ties, of 30 identities of which 20 are enrolled, and weights."""
    rng = np.random.default_rng(seed)
    y, labels = np.arange(120) % 30, np.arange(20)
    scores = rng.normal(2.5 * (y[:, None] == labels)).round(1).astype(dtype)
    return y, scores, labels, rng.integers(0, 4, len(y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("score_type", "sign"), [("similarity", 1), ("distance", -1)])
@pytest.mark.parametrize("threshold", [-np.inf, 0.7, 2.3, 9])
def test_recognition_against_counts(dtype, score_type, sign, threshold):
    y, scores, labels, weights = open_set(0, dtype)
    options = {"labels": labels, "sample_weight": weights, "score_type": score_type}
    is_accepted, is_mate = scores >= dtype(threshold), y[:, None] == labels
    by_pair = np.broadcast_to(weights[:, None], scores.shape)
    pairs = skcmc.evaluate_verification(y, sign * scores, **options)
    found = pairs.summary(["far", "frr"], score_threshold=sign * threshold)
    assert list(found.values()) == pytest.approx(
        [
            np.average(is_accepted[~is_mate], weights=by_pair[~is_mate]),
            np.average(~is_accepted[is_mate], weights=by_pair[is_mate]),
        ]
    )

    ranks = skcmc.evaluate_identification(
        y, sign * scores, ties="first", unmatched="miss", **options
    )
    is_mated, passes = y < 20, is_accepted.any(axis=1)
    is_identified = passes & (scores.argmax(axis=1) == y)
    found = ranks.summary(["fpir", "fnir"], score_threshold=sign * threshold)
    assert list(found.values()) == pytest.approx(
        [
            np.average(passes[~is_mated], weights=weights[~is_mated]),
            np.average(~is_identified[is_mated], weights=weights[is_mated]),
        ]
    )


@pytest.mark.parametrize("fusion", [None, "median", "mean"])
def test_the_rates_lie_on_the_open_set_curve(fusion):
    y, scores, labels, _ = open_set(1, np.float32)
    result = skcmc.evaluate_identification(
        y // 2, scores, labels=labels // 2, fusion=fusion, unmatched="ignore"
    )
    for fpir, rate, threshold in zip(*result.open_set_curve(), strict=True):
        found = result.summary(["fpir", "fnir"], score_threshold=float(threshold))
        assert found == pytest.approx({"fpir": fpir, "fnir": 1 - rate})


def test_a_threshold_is_needed_and_adds_to_the_default_summary():
    result = skcmc.evaluate_verification([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9])
    for call in (result.summary, result.confidence_interval):
        with pytest.raises(ValueError, match=r"far .* score_threshold"):
            call("far")
    for bad in (np.nan, "0.5", {"a": 1}):
        with pytest.raises(ValueError, match="score_threshold must be a number"):
            result.summary("far", score_threshold=bad)
    assert list(result.summary(score_threshold=0.5)) == [
        *result.summary(),
        "far",
        "frr",
    ]


def test_a_group_with_one_kind_of_pair_has_its_own_rate():
    y, scores = np.repeat([0, 0, 1], 40), np.tile([0.2, 0.4, 0.6, 0.8], 30)
    groups = skcmc.evaluate_verification(y, scores).by_group(np.repeat([*"abb"], 40))
    rows = groups.rows(["far", "frr"], score_threshold=0.7, confidence_level=0.95)
    np.testing.assert_allclose(rows["far"], [0.25, 0.25])
    np.testing.assert_allclose(rows["frr"], [np.nan, 0.75])
    assert (rows["far_low"] < 0.25).all()
    assert (rows["far_high"] > 0.25).all()


def test_independent_pairs_get_about_the_binomial_interval():
    rng, y = np.random.default_rng(0), np.arange(20_050) < 50
    result = skcmc.evaluate_verification(y, rng.normal(4 * y))
    binomial = stats.binomtest(result.at_threshold(2.3).fp, 20_000).proportion_ci()
    interval = result.confidence_interval("far", score_threshold=2.3)
    assert interval == pytest.approx(tuple(binomial), rel=0.02)


def test_few_false_accepts_get_a_warning_and_room_above():
    result = skcmc.evaluate_verification(range(50), np.eye(50))
    with pytest.warns(skcmc.EvaluationWarning, match="0 false accepts"):
        low, high = result.confidence_interval("far", score_threshold=0.5)
    assert low == 0
    assert high > 3 / 2450


@pytest.mark.parametrize(
    "name",
    ["Look-alikes, leave-one-out, FAR 0.01", "List of pairs, FAR 0.01", "Open set"],
)
def test_coverage_on_twenty_identities(name):
    (setting,) = (s for s in coverage.settings() if s.name == name and s.false_rate)
    for covered, rejected in coverage.rates(setting, 20, 200).values():
        assert 0.89 <= covered < 1
        assert rejected <= 0.09


def test_each_model_of_a_comparison_may_have_its_own_threshold():
    y, scores, labels, _ = open_set(2)
    a, b = (
        skcmc.evaluate_verification(y, s, labels=labels) for s in (scores, 4 * scores)
    )
    assert skcmc.compare(a, b, "far", score_threshold=[1, 4]).pvalue == 1
    assert skcmc.compare(a, b, "far", score_threshold=1).pvalue < 1e-6
    with pytest.raises(ValueError, match="score_threshold has 3 values"):
        skcmc.compare(a, b, "far", score_threshold=[1, 2, 3])


def macro_rates(y_true, y_pred, threshold, protocol):
    """Drop the weak detections, and evaluate again."""
    kept = []
    for item in y_pred:
        flags = np.asarray(item["scores"]) >= threshold
        kept.append(
            {k: np.asarray(item[k])[flags] for k in ("boxes", "labels", "scores")}
        )
    result = skcmc.evaluate_detections(y_true, kept, protocol=protocol)
    counts = [
        c for c in zip(result.tp, result.fp, result.fn, strict=True) if c[0] + c[2]
    ]
    precisions = [tp / (tp + fp) for tp, fp, _ in counts if tp + fp]
    return {
        "precision": np.mean(precisions) if precisions else np.nan,
        "recall": np.mean([tp / (tp + fn) for tp, _, fn in counts]),
    }


@pytest.mark.parametrize("protocol", ["voc", "coco"])
@pytest.mark.parametrize("seed", range(4))
def test_detection_against_counts(seed, protocol):
    y_true, y_pred = random_scenes(seed)
    result = skcmc.evaluate_detections(y_true, y_pred, protocol=protocol)
    scores = np.unique(np.concatenate([item["scores"] for item in y_pred]))
    rates = {t: macro_rates(y_true, y_pred, t, protocol) for t in [*scores, np.inf]}
    for threshold, expected in rates.items():
        f1 = skcmc.detection_f1_score(
            y_true, y_pred, score_threshold=threshold, protocol=protocol
        )
        found = result.summary(["precision", "recall", "f1"], score_threshold=threshold)
        assert found == pytest.approx(expected | {"f1": f1}, nan_ok=True)
    for least in (0, 0.3, 0.5, 0.8, 1):
        options = [
            (round(own["recall"], 12), threshold)
            for threshold, own in rates.items()
            if own["precision"] >= least - 1e-12 and own["recall"]
        ]
        assert result.best_threshold(least) == max(options, default=(0, np.inf))[1]
    with pytest.raises(ValueError, match="min_precision"):
        result.best_threshold(min_precision=90)


@pytest.mark.parametrize("per_image", [0, 0.125, 0.5, 2, 1000])
def test_sensitivity_is_a_point_of_each_classs_froc(per_image):
    result = skcmc.evaluate_detections(*random_scenes(5, n_images=24))
    curves = (result.froc_curve(label) for label in result.labels.tolist())
    expected = [recall[rates <= per_image].max() for rates, recall, _ in curves]
    name = f"sensitivity@{per_image}"
    np.testing.assert_allclose(result.rows(statistics=name)[name], expected)
    assert result.summary(name)[name] == pytest.approx(np.nanmean(expected))


def test_the_interval_of_precision_rests_on_the_detections():
    box = {"boxes": [[0, 0, 9, 9]], "labels": [1]}
    found = [box | {"scores": [0.9 if image < 4 else 0.1]} for image in range(400)]
    result = skcmc.evaluate_detections([box] * 400, found, check_input=False)
    low, high = result.confidence_interval("precision", score_threshold=0.5)
    assert low < 0.5
    assert high == 1
