"""Intervals and comparisons agree with the textbook's where those apply."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import skcmc
from benchmarks.simulated_detector import detection_results
from skcmc import (
    EvaluationWarning,
    compare,
    evaluate_identification,
    evaluate_verification,
)


def listed_pairs(n, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.3
    return y, rng.normal(size=n) + 2 * y


def hits_as_result(hits, probes_an_identity=1):
    y = np.repeat(np.arange(len(hits)), probes_an_identity)
    scores = np.c_[np.eye(len(hits))[y], 2 * ~np.asarray(hits)[y]]
    return evaluate_identification(y, scores, labels=range(len(hits) + 1))


@pytest.mark.parametrize("n_hits", [0, 150, 290, 300])
@pytest.mark.parametrize("probes_an_identity", [1, 5])
def test_independent_identities_give_wilsons_interval(n_hits, probes_an_identity):
    result = hits_as_result(np.arange(300) < n_hits, probes_an_identity)
    wilson = stats.binomtest(n_hits, 300).proportion_ci(0.9, "wilson")
    assert_allclose(
        result.confidence_interval("rank1", confidence_level=0.9, random_state=0),
        wilson,
        atol=0.003,
    )


def test_comparison_is_a_paired_t_test():
    rng, n = np.random.default_rng(0), 300
    a = rng.random(n) < 0.7
    b = a ^ (rng.random(n) < 0.4)
    ours = compare(hits_as_result(a), hits_as_result(b), "rank1")
    theirs = stats.ttest_rel(a * 1.0, b * 1.0)
    assert ours.difference == pytest.approx(a.mean() - b.mean())
    assert_allclose((ours.low, ours.high), theirs.confidence_interval(), atol=0.001)
    assert ours.pvalue == pytest.approx(theirs.pvalue, rel=0.05)


def test_the_interval_reaches_zero_at_the_level_of_the_p_value():
    a, b = hits_as_result(np.arange(12) < 9), hits_as_result(np.arange(12) % 3 == 1)
    level = 1 - compare(a, b, "rank1").pvalue
    assert compare(a, b, "rank1", confidence_level=level).low == pytest.approx(
        0, abs=1e-9
    )


def test_seeds():
    recogniser = evaluate_verification(*listed_pairs(100))
    assert recogniser.confidence_interval("eer") == recogniser.confidence_interval(
        "eer"
    )
    detector = detection_results(np.random.default_rng(0), 400)[0]
    for make in (int, np.random.default_rng, np.random.RandomState):
        first, again, other = (
            detector.confidence_interval("mar_1", random_state=make(seed))
            for seed in (1, 1, 2)
        )
        assert first == again != other


def test_no_interval_without_enough_data():
    result = evaluate_identification([1, 1], [[0.9, 0.1], [0.2, 0.8]], labels=[1, 2])
    with pytest.warns(EvaluationWarning, match="fewer than two identities"):
        assert np.isnan(result.confidence_interval("rank1")).all()
    assert np.isnan(result.confidence_interval("dir@0.1")).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"confidence_level": 95},
        {"confidence_level": 1},
        {"n_resamples": 0},
        {"random_state": "a"},
    ],
)
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        hits_as_result([True, False]).confidence_interval("rank1", **setting)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            lambda: evaluate_identification([1, 0, 2], np.eye(3), labels=[1, 0, 2]),
            "probe 0 is 0 in one and 1",
        ),
        (lambda: evaluate_identification([0, 1], np.eye(2)), "3 and 2 probes"),
        (lambda: evaluate_identification(list("012"), np.eye(3)), "probe 0"),
        (
            lambda: evaluate_identification(
                range(3), np.eye(3), sample_weight=[1, 2, 1]
            ),
            "weight of probe 1",
        ),
        (lambda: evaluate_verification(range(3), np.eye(3)), "same kind"),
        (lambda: 0.5, "result_b must be a result"),
    ],
)
def test_compare_refuses_other_data(other, message):
    with pytest.raises(ValueError, match=message):
        compare(evaluate_identification(range(3), np.eye(3)), other(), "rank1")


def test_compare_refuses_other_pairs():
    with pytest.raises(ValueError, match="label of pair"):
        compare(
            *(evaluate_verification(*listed_pairs(50, seed)) for seed in (0, 1)), "eer"
        )


def test_face_against_finger(reference):
    tables = [
        skcmc.io.read_scores(reference / "bssr1" / name)
        for name in ("face-C.csv", "finger-left.csv")
    ]
    face, finger = (
        evaluate_verification(t.y_true, t.y_score, labels=t.labels) for t in tables
    )
    assert compare(face, finger, "eer", random_state=0).high < 0
    face, finger = (
        evaluate_identification(t.y_true, t.y_score, labels=t.labels) for t in tables
    )
    assert compare(face, finger, "rank1", random_state=0).pvalue > 0.05
    wilson = stats.binomtest(round(517 * face.rank_k(1)), 517).proportion_ci(
        method="wilson"
    )
    assert_allclose(
        face.confidence_interval("rank1", random_state=0), wilson, atol=0.003
    )


def test_a_failed_enrolment_dominates_d_prime(reference):
    table = skcmc.io.read_scores(reference / "bssr1" / "face-C.csv")
    result = evaluate_verification(table.y_true, table.y_score, labels=table.labels)
    with pytest.warns(skcmc.EvaluationWarning, match="one of the identities"):
        result.confidence_interval("d_prime")


def test_rounding_is_no_difference():
    y, scores = listed_pairs(300)
    results = (evaluate_verification(y, s) for s in (scores, 100 * scores + 50))
    assert compare(*results, "d_prime", random_state=0).pvalue == 1


@pytest.mark.parametrize("n", [3, 4, 5, 9])
def test_equal_differences_leave_a_sign_test(n):
    results = (
        evaluate_identification(range(n), s) for s in (np.eye(n), np.ones((n, n)))
    )
    _, low, _, pvalue = compare(*results, "rank1", random_state=0)
    assert pvalue == pytest.approx(stats.binomtest(n, n).pvalue)
    assert (low > 0) == (pvalue < 0.05)


def test_a_sliver_of_one_hit_leaves_room_for_one_hit_but_no_more_than_that_does():
    scores = 1 - np.eye(100)
    scores[0] = 1  # a tie, in which the mate comes first one time in 100
    sliver = evaluate_identification(range(100), scores, check_input=False)
    one_hit = hits_as_result(np.arange(100) < 1)
    high = sliver.confidence_interval("rank1").high
    assert one_hit.rank_k(1) < high < one_hit.confidence_interval("rank1").high
