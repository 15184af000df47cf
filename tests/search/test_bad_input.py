"""Errors say what was found and how to fix it; warnings are for likely mistakes."""

import numpy as np
import pytest
from scipy import sparse

import skcmc
from skcmc import EvaluationWarning, PairwiseDistances, cmc_rank_k

GOOD = {
    "y_true": [1, 2],
    "y_score": [[0.9, 0.1, 0.2], [0.2, 0.8, 0.1]],
    "labels": [1, 2, 3],
}
FUNCTIONS = [
    cmc_rank_k,
    skcmc.cmc_curve,
    skcmc.cmc_auc_score,
    skcmc.evaluate_identification,
    skcmc.evaluate_reid,
    skcmc.retrieval_average_precision_score,
    skcmc.dir_at_fpir,
    skcmc.open_set_curve,
    skcmc.menagerie,
    skcmc.cmc_from_roc,
    skcmc.evaluate_verification,
    skcmc.equal_error_rate,
    skcmc.tar_at_far,
]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_true": ["1", "2"]}, "str.*int"),
        ({"y_true": [1, "2"]}, "int and str"),
        ({"y_true": [1, None]}, r"y_true\[1\] is None"),
        ({"y_true": [1, np.nan]}, r"y_true\[1\] is nan"),
        ({"y_true": []}, "y_true is empty"),
        ({"y_true": [[1, 0], [0, 2]]}, "y_true"),
        ({"y_true": [1, 2, 3]}, "transpose"),
        ({"y_true": [7, 8]}, "7, 8.*1, 2, 3"),
        ({"y_score": [[1, 2, 3], [1, 2, np.nan]]}, "row 1, column 2"),
        ({"y_score": [[1, 2, 3], [1, None, 3]]}, "row 1, column 1"),
        ({"y_score": [[1, 2, 3], [1, 2]]}, "y_score .*rectangular"),
        ({"y_score": [["a"] * 3] * 2}, "real numbers"),
        ({"y_score": np.ones((2, 3), complex)}, "real numbers"),
        ({"y_score": np.ones((2, 3, 1))}, "shape"),
        ({"y_score": sparse.csr_array(np.eye(2, 3))}, "sparse"),
        ({"labels": [1, 2]}, "labels .*2 .*3"),
        ({"score_type": "dist"}, "score_type .*'dist'"),
        ({"cameras": [0, 0]}, "gallery_cameras"),
        ({"cameras": [0], "gallery_cameras": [0, 1, 1]}, "cameras .*1 .*2"),
        ({"cameras": ["0", "0"], "gallery_cameras": [0, 1, 1]}, "str.*int"),
        ({"sample_weight": [1]}, "sample_weight .*1 .*2"),
        ({"sample_weight": [1, -1]}, r"sample_weight\[1\]"),
        ({"sample_weight": [0, 0]}, "sample_weight"),
        ({"labels": [3, 3, 3], "junk_label": 3}, "junk_label"),
    ],
)
def test_every_metric_refuses(change, message):
    for function in FUNCTIONS:
        with pytest.raises(ValueError, match=message):
            function(**GOOD | change)


@pytest.mark.parametrize(
    ("function", "change", "message"),
    [
        (cmc_rank_k, {"k": 0}, "^k "),
        (cmc_rank_k, {"k": 1.5}, "^k "),
        (cmc_rank_k, {"ties": "group"}, "^ties "),
        (cmc_rank_k, {"fusion": "max"}, "^fusion "),
        (cmc_rank_k, {"unmatched": "skip"}, "^unmatched "),
        (
            cmc_rank_k,
            {"y_score": [[np.inf, -np.inf, 0]] * 2, "labels": [1, 1, 2]},
            "row 0.*identity 1.*fusion='best'",
        ),
        (skcmc.cmc_curve, {"gallery_size": 4}, "gallery_size=4 .*3"),
        (
            skcmc.cmc_curve,
            {"gallery_size": 2, "labels": [1, 2, 2], "fusion": None},
            "one candidate",
        ),
        (skcmc.cmc_auc_score, {"labels": [1, 1, 1]}, "one candidate"),
        (skcmc.evaluate_reid, {"method": "trapz"}, "^method "),
        (skcmc.evaluate_reid, {"n_jobs": 0}, "n_jobs"),
        (skcmc.dir_at_fpir, {}, "not in the gallery"),
        (skcmc.dir_at_fpir, {"fpir": 5}, "fpir .*5"),
        (skcmc.menagerie, {"quantile": 0.75}, "quantile"),
        (skcmc.menagerie, {"y_score": np.full((2, 3), np.inf)}, "infinite"),
        (skcmc.menagerie, {"labels": [1, 1, 1]}, "one identity"),
        (
            skcmc.equal_error_rate,
            {"y_true": [1, 1], "labels": [1, 1, 1]},
            "no impostor",
        ),
    ],
)
def test_refused_options(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(**GOOD | change)


def test_unknown_statistics():
    fused = skcmc.evaluate_identification(**GOOD | {"labels": [1, 2, 2]})
    for name, message in (
        ("rank0", "rank<k>"),
        ("map", "fusion=None"),
        ("dir@2", "dir@"),
    ):
        with pytest.raises(ValueError, match=message):
            fused.summary([name])
    assert np.isnan(fused.summary(["dir@0.1"])["dir@0.1"])


def test_distances_taken_as_similarities():
    distances = 1 - np.eye(30)
    for function in (cmc_rank_k, skcmc.equal_error_rate, skcmc.menagerie):
        with pytest.raises(ValueError, match="score_type='distance'"):
            function(range(30), distances)


def test_columns_in_the_probes_order():
    with pytest.warns(EvaluationWarning, match="labels=y_true"):
        cmc_rank_k([3, 1, 4, 0, 2], np.eye(5))


def test_probes_that_find_themselves():
    X, y = np.arange(6.0)[:, None], [0, 0, 1, 1, 2, 2]
    for distances in (abs(X - X.T), PairwiseDistances(X, X)):
        with pytest.warns(EvaluationWarning, match="PairwiseDistances"):
            skcmc.evaluate_reid(y, distances, labels=y)


def test_one_identity():
    with pytest.warns(EvaluationWarning, match="one identity"):
        cmc_rank_k([1], [[0.1, 0.2]], labels=[1, 1])


def test_unresolved_fpir():
    with pytest.warns(EvaluationWarning, match="1 non-mated .*fpir"):
        skcmc.dir_at_fpir(**GOOD | {"y_true": [1, 9]})


def test_random_models_cause_no_warning():
    rng = np.random.default_rng(0)
    rates = []
    for n in [2, 3, 5, 8, 13] * 20:
        y, scores = rng.permutation(n), rng.random((n, n))
        rates.append(skcmc.evaluate_verification(y, scores, labels=range(n)).auc)
        rates.append(skcmc.cmc_auc_score(y, scores))
    assert np.mean(rates) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("predicted", [[1, 2, 3, 3], [0, 0, 3, 1]])
@pytest.mark.parametrize("y_true", [[1, 2, 2, 2], [0, 1, 1, 1]])
def test_predicted_labels_in_a_fold_that_lacks_a_class(y_true, predicted):
    with pytest.raises(ValueError, match="response_method"):
        cmc_rank_k(y_true, predicted)


def test_a_similarity_as_the_metric():
    with pytest.raises(ValueError, match="score_type='similarity'"):
        cmc_rank_k(
            range(30), PairwiseDistances(np.eye(30), np.eye(30) + 1, metric=np.dot)
        )
