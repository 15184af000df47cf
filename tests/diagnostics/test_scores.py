"""Misread scores are refused, and following the advice gives the right value."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, pairwise_distances, roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.neighbors import NearestNeighbors

import skcmc
from skcmc import (
    Candidates,
    EvaluationWarning,
    PairwiseDistances,
    cmc_rank_k,
    evaluate_identification,
    evaluate_reid,
    evaluate_verification,
)
from tests.io.box_files.messages import advised

MATRIX_FUNCTIONS = [
    cmc_rank_k,
    skcmc.cmc_curve,
    skcmc.cmc_auc_score,
    evaluate_identification,
    skcmc.retrieval_average_precision_score,
    skcmc.top_candidates,
    skcmc.menagerie,
    skcmc.cmc_from_roc,
    evaluate_verification,
    skcmc.equal_error_rate,
    skcmc.CMCDisplay.from_predictions,
    skcmc.RecognitionReportDisplay.from_predictions,
]


def matrix(n=40, gap=2.5, seed=0):
    """Return names, and similarities whose diagonal holds the mates."""
    scores = np.random.default_rng(seed).normal(size=(n, n)) + gap * np.eye(n)
    return np.array([f"p{i:02}" for i in range(n)]), scores


def embeddings(n=30, each=4, noise=1.0, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n).repeat(each)
    return rng.normal(size=(n, 16))[y] + noise * rng.normal(size=(len(y), 16)), y


def rank1(y, scores, labels):
    return np.mean(np.asarray(labels)[scores.argmax(axis=1)] == y)


def without_diagonal(distances):
    return np.where(np.eye(len(distances)), -np.inf, -distances)


@pytest.mark.parametrize("function", MATRIX_FUNCTIONS)
def test_every_function_refuses_reversed_scores_and_has_two_ways_out(function):
    y, scores = matrix()
    with pytest.raises(ValueError, match="score_type='distance'"):
        function(y, -scores)
    function(y, -scores, score_type="similarity")
    function(y, -scores, check_input=False)


@pytest.mark.parametrize(("n", "gap"), [(20, 4), (40, 2.5), (100, 1.5), (1000, 1.2)])
@pytest.mark.parametrize("holder", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_the_direction_that_is_advised_works(n, gap, holder):
    y, scores = np.arange(n), matrix(n, gap)[1]
    with pytest.raises(ValueError, match="is a distance, pass score_type='distance'"):
        cmc_rank_k(y, holder(-scores))
    assert cmc_rank_k(y, -scores, score_type="distance") == rank1(y, scores, y)
    with pytest.raises(ValueError, match="is a similarity, pass score_type='simil"):
        evaluate_reid(y, holder(scores))
    assert evaluate_reid(y, scores, score_type="similarity").rank_k() == rank1(
        y, scores, y
    )


def test_similarities_with_a_matrix_of_mates():
    rng = np.random.default_rng(0)
    marks = rng.random((60, 200)) < 0.08
    scores = rng.normal(size=marks.shape) + marks
    with pytest.raises(ValueError, match="score_type='similarity'"):
        evaluate_reid(marks, scores)
    result = evaluate_reid(marks, scores, score_type="similarity")
    right = np.mean(list(map(average_precision_score, marks, scores)))
    assert result.mean_average_precision == pytest.approx(right)


def test_few_classes_or_a_weak_effect_only_warn():
    y = np.arange(300) % 3
    scores = np.random.default_rng(0).normal(size=(300, 3)) - 3 * np.eye(3)[y]
    with pytest.warns(EvaluationWarning, match="score_type"):
        assert cmc_rank_k(y, scores) == rank1(y, scores, range(3))
    same = np.arange(4000) % 2 == 0
    scores = np.random.default_rng(0).normal(size=4000) - 0.4 * same
    with pytest.warns(EvaluationWarning, match="score_type"):
        auc = evaluate_verification(same, scores).auc
    assert auc == pytest.approx(roc_auc_score(same, scores))


@pytest.mark.parametrize(
    "function", [skcmc.equal_error_rate, skcmc.verification_accuracy_score]
)
def test_a_reversed_list_of_pairs(function):
    same = np.arange(200) % 2 == 0
    scores = np.random.default_rng(0).normal(size=200) + 2 * same
    with pytest.raises(ValueError, match="score_type='distance'"):
        function(same, -scores)
    assert function(same, -scores, score_type="distance") == function(same, scores)
    function(same, -scores, check_input=False)


ORDERS = {
    "of the probes": lambda: np.random.default_rng(0).permutation(matrix()[0]),
    "natural": lambda: np.array([f"s{i}" for i in range(1, 41)]),
    "as text": lambda: np.array(sorted(range(40), key=str)),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("each", [1, 2])
@pytest.mark.parametrize("function", [cmc_rank_k, skcmc.equal_error_rate])
def test_columns_in_another_order(order, each, function):
    labels = ORDERS[order]()
    y = np.tile(labels, each)
    scores = np.vstack([matrix(seed=seed)[1] for seed in range(each)])
    rows = np.arange(len(y)) if order == "of the probes" else np.argsort(y)
    with pytest.raises(ValueError, match="labels"):
        function(y[rows], scores[rows])
    assert cmc_rank_k(y[rows], scores[rows], labels=labels) == rank1(y, scores, labels)


def test_labels_that_are_not_the_classifiers():
    X, y = embeddings(40, 6, noise=0.5)
    rows = np.random.default_rng(0).permutation(len(y))
    model = LogisticRegression().fit(X, y)
    scores = model.predict_proba(X[rows])
    for labels in (pd.unique(y[rows]), np.random.default_rng(1).permutation(40)):
        with pytest.raises(ValueError, match=r"labels.*classes_|classes_.*labels"):
            cmc_rank_k(y[rows], scores, labels=labels)
        assert cmc_rank_k(y[rows], scores, labels=labels, check_input=False) < 0.2
    assert cmc_rank_k(y[rows], scores, labels=model.classes_) == model.score(X, y)


def test_a_square_matrix_that_is_transposed():
    y, scores = matrix()
    rows = np.random.default_rng(0).permutation(40)
    with pytest.raises(ValueError, match="Transpose"):
        cmc_rank_k(y[rows], scores[rows].T, labels=y)


def test_identities_that_are_spelled_otherwise():
    y, scores = matrix()
    probes = np.where(np.arange(40) % 2, np.char.upper(y), y)
    for function in (cmc_rank_k, skcmc.dir_at_fpir, evaluate_verification):
        with pytest.raises(ValueError, match="'P01' for 'p01'"):
            function(probes, scores, labels=y)
    assert cmc_rank_k(probes, scores, labels=y, unmatched="miss") < 0.5


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
@pytest.mark.parametrize(("n", "each"), [(3, 2), (30, 4), (2, 200)])
def test_embeddings_against_themselves(metric, n, each):
    X, y = embeddings(n, each)
    with pytest.raises(ValueError, match=r"PairwiseDistances\(X\) without Y"):
        cmc_rank_k(y, PairwiseDistances(X, X, metric=metric), labels=y)


def test_a_masked_diagonal_is_leave_one_out():
    X, y = embeddings()
    distances = pairwise_distances(X)
    right = [
        average_precision_score(np.delete(y == y[i], i), -np.delete(distances[i], i))
        for i in range(len(y))
    ]
    np.fill_diagonal(distances, np.inf)
    result = evaluate_reid(y, distances, labels=y)
    assert result.mean_average_precision == pytest.approx(np.mean(right))
    assert evaluate_reid(y, distances, labels=y, check_input=False).summary("map")[
        "map"
    ] < np.mean(right)


def test_a_matrix_of_mates_that_leaves_the_probe_a_non_mate():
    X, y = embeddings()
    marks = (y[:, None] == y) & ~np.eye(len(y), dtype=bool)
    with pytest.raises(ValueError, match="precomputed"):
        evaluate_reid(marks, pairwise_distances(X))


@pytest.mark.parametrize("metric", ["euclidean", "inner_product"])
def test_lists_that_hold_their_own_probe(metric):
    X, y = embeddings(30, 5, noise=0.7)
    distances = -X @ X.T if metric == "inner_product" else pairwise_distances(X)
    indices = distances.argsort(axis=1)[:, :11]
    lists = np.take_along_axis(distances, indices, axis=1), indices
    with pytest.raises(ValueError, match="leave_one_out=True"):
        evaluate_reid(y, Candidates(*lists), labels=y)
    right = rank1(y, without_diagonal(distances), y)
    assert evaluate_reid(y, Candidates(*lists, leave_one_out=True)).rank_k() == right
    assert (
        evaluate_reid(y, Candidates(*lists, leave_one_out=False), labels=y).rank_k()
        > right
    )


@pytest.mark.parametrize("form", ["embeddings", "sparse", "matrix", "cosines", "lists"])
def test_probes_inside_a_larger_gallery(form):
    X, y = embeddings()
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    y_score = {
        "embeddings": PairwiseDistances(X[::4], X),
        "sparse": PairwiseDistances(sparse.csr_array(X[::4]), sparse.csr_array(X)),
        "matrix": pairwise_distances(X[::4].astype("f4"), X.astype("f4")),
        "cosines": -X[::4] @ X.T,
        "lists": Candidates(
            *NearestNeighbors(n_neighbors=60).fit(X).kneighbors(X[::4])
        ),
    }[form]
    with pytest.raises(ValueError, match="exclude"):
        evaluate_reid(y[::4], y_score, labels=y)
    result = evaluate_reid(y[::4], y_score, labels=y, exclude=np.eye(120)[::4])
    assert result.rank_k() == rank1(
        y[::4], without_diagonal(pairwise_distances(X))[::4], y
    )


@pytest.mark.parametrize("n_times", [2, 3])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_set_that_several_processes_each_embedded(n_times, metric):
    X, y = embeddings()
    X, y = np.tile(X, (n_times, 1)), np.tile(y, n_times)
    data = pairwise_distances(X) if metric == "precomputed" else X
    with pytest.raises(ValueError, match=r"several times.*repeats"):
        evaluate_reid(y, PairwiseDistances(data, metric=metric))


def test_other_copies_are_ordinary():
    X, y = embeddings()
    some = np.r_[:120, :100]
    assert evaluate_reid(y[some], PairwiseDistances(X[some])).rank_k() > 0.9
    alike = np.arange(120) // 4 * 4  # each identity has one distinct row
    assert evaluate_reid(y, PairwiseDistances(X[alike])).rank_k() == 1


def test_cameras_that_leave_most_probes_without_a_mate():
    y, scores = matrix()
    cameras = {"cameras": np.zeros(40, int), "gallery_cameras": np.arange(40) < 4}
    with advised("unmatched") as advice:
        evaluate_reid(y, -scores, labels=y, **cameras)
    assert evaluate_reid(y, -scores, labels=y, **cameras, **advice).n_probes == 4


def test_a_rank_past_the_lists():
    y, scores = matrix(gap=1)
    lists = skcmc.top_candidates(y, scores, k=5, labels=y)
    with pytest.raises(ValueError, match="retrieve more candidates"):
        cmc_rank_k(y, lists, k=20, labels=y)
    at_5 = cmc_rank_k(y, scores, k=5)
    assert cmc_rank_k(y, lists, k=20, labels=y, check_input=False) == at_5
    all_found = skcmc.top_candidates(y, scores + 9 * np.eye(40), k=5, labels=y)
    assert cmc_rank_k(y, all_found, k=20, labels=y) == 1


@pytest.mark.parametrize("ties", ["average", "optimistic", "first"])
@pytest.mark.parametrize("fusion", [None, "median"])
@pytest.mark.parametrize("score_type", ["similarity", "distance"])
def test_a_probe_with_only_the_worst_score_is_never_found(ties, fusion, score_type):
    labels, sign = np.arange(20).repeat(2), -1 if score_type == "distance" else 1
    scores = np.eye(20)[:, labels]
    scores[[0, 7]] = -np.inf
    options = {
        "labels": labels,
        "ties": ties,
        "fusion": fusion,
        "score_type": score_type,
    }
    assert cmc_rank_k(range(20), sign * scores, k=40, **options) == 0.9
    result = evaluate_identification(range(20), sign * scores, **options)
    assert result.cmc_curve()[1][-1] == result.summary("mrr")["mrr"] == 0.9
    assert (result.y_pred != range(20)).sum() == 2
    assert "2 failed probes" in repr(pickle.loads(pickle.dumps(result)))
    del options["fusion"]
    reid = evaluate_reid(range(20), sign * scores, single_shot=True, **options)
    assert list(reid.summary(["map", "minp", "rank20"]).values()) == pytest.approx(
        [0.9] * 3
    )


def test_a_rate_that_the_impostors_cannot_resolve():
    same = np.arange(200) % 2 == 0
    result = evaluate_verification(
        same, np.random.default_rng(0).normal(size=200) + 2 * same
    )
    assert np.isnan(result.summary()["tar@0.001"])
    assert not np.isnan(result.summary()["tar@0.01"])
    with pytest.warns(EvaluationWarning, match="cannot resolve"):
        assert result.summary("tar@0.001") == {"tar@0.001": result.tar_at_far(0)}
    with pytest.warns(EvaluationWarning, match="expected false accepts"):
        assert np.isnan(result.confidence_interval("tar@0.001")).all()
    with pytest.warns(EvaluationWarning, match="expected false accepts"):
        assert np.isnan(skcmc.compare(result, result, "tar@0.001").pvalue)


def test_a_list_that_is_sorted_by_kind_gets_stratified_folds():
    same = np.arange(600) < 300
    scores = np.random.default_rng(0).normal(size=600) + same
    accuracy = skcmc.verification_accuracy_score(same, scores)
    assert accuracy == skcmc.verification_accuracy_score(
        same, scores, cv=StratifiedKFold(10)
    )


def test_groups_that_the_splitter_would_divide():
    X, y = embeddings(20)
    with pytest.raises(ValueError, match="GroupKFold"):
        skcmc.IdentityKFold().split(X, y, y // 2)
    ours, right = skcmc.IdentityKFold().split(X, y, y), GroupKFold().split(X, y, y)
    assert np.array_equal(next(ours)[1], next(right)[1])


def test_recall_at_k_is_told_the_name_of_the_rank():
    with pytest.raises(ValueError, match="'rank10'"):
        evaluate_identification(*matrix()).summary("recall@10")


@pytest.mark.parametrize(
    "X",
    [
        np.float16([[10], [10.0078], [10.031], [10.023]]),
        np.float16([[1, 2], [1, 2.002], [1, 2.008], [1, 2.006]]),
        np.float32([[1000], [1000.0001], [1000.0004], [1000.0003]]),
    ],
)
def test_close_embeddings_are_not_rounded_to_codes(X):
    assert cmc_rank_k([0, 0, 1, 1], PairwiseDistances(X), fusion=None) == 1


def test_sparse_embeddings_under_squared_distances():
    X, y = embeddings()
    ours, right = (
        evaluate_reid(y, PairwiseDistances(data, metric="sqeuclidean")).summary()
        for data in (sparse.csr_array(X), X)
    )
    assert ours == pytest.approx(right)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="they are refused here")
def test_thresholds_of_integers_that_no_float_holds():
    scores = 2**60 + np.array([1, 2, 3, 5])
    result = evaluate_verification([0, 0, 1, 1], scores)
    for threshold in (
        result.threshold_at_far(0),
        result.threshold_at_frr(0),
        result.threshold_at_eer(midpoint=True),
        result.threshold_at_best_accuracy(),
    ):
        assert threshold == 2**60 + 3
        assert result.at_threshold(threshold).accuracy == 1
    assert int(result.rows()["worst_genuine"][2]) == 2**60 + 3


def test_copies_under_an_inner_product():
    rng, y = np.random.default_rng(0), np.arange(30).repeat(4)
    X = rng.normal(size=(30, 16))[y] + rng.normal(size=(120, 16))
    scores, order, options = X @ X.T, rng.permutation(120), {"score_type": "similarity"}
    for rows, columns in ((np.s_[:], order), (np.s_[::4], np.s_[:])):
        with pytest.raises(ValueError, match="in the gallery too"):
            skcmc.evaluate_reid(
                y[rows], scores[rows][:, columns], labels=y[columns], **options
            )
    twice = skcmc.PairwiseDistances(np.tile(scores, (2, 2)), metric="precomputed")
    with pytest.raises(ValueError, match="Remove the repeats"):
        skcmc.evaluate_reid(np.tile(y, 2), twice, **options)


def test_lists_of_a_poor_model_that_hold_the_probe():
    X, y = np.random.default_rng(0).normal(size=(400, 16)), np.arange(200).repeat(2)
    lists = skcmc.Candidates(*NearestNeighbors().fit(X).kneighbors(X[::2]))
    with pytest.raises(ValueError, match="in the gallery too"):
        skcmc.evaluate_reid(y[::2], lists, labels=y)
