"""Everyday idioms that would give a wrong number, and the advice that they get."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import paired_distances
from sklearn.neighbors import NearestNeighbors

import skcmc
from skcmc import (
    EvaluationWarning,
    PairwiseDistances,
    evaluate_reid,
    evaluate_verification,
)


def embeddings(n=60, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 12
    return rng.normal(size=(12, 8))[y] + rng.normal(size=(n, 8)), y


def with_diagonal(matrix, value):
    matrix = matrix.copy()
    np.fill_diagonal(matrix, value)
    return matrix


def reranked(matrix):
    """Scale each row, as re-ranking does, so that symmetry is no clue."""
    return matrix * np.linspace(1, 2, len(matrix))[:, None]


ALL_AGAINST_ALL = {
    "zero": (lambda D: D, "distance"),
    "inf": (lambda D: with_diagonal(D, np.inf), "distance"),
    "inf, not symmetric": (lambda D: with_diagonal(reranked(D), np.inf), "distance"),
    "a large number": (lambda D: with_diagonal(reranked(D), 999), "distance"),
    "a large number added": (lambda D: reranked(D + 1e6 * np.eye(60)), "distance"),
    "-inf": (lambda D: with_diagonal(-D, -np.inf), "similarity"),
    "similarity of 1": (lambda D: 1 / (1 + reranked(D)), "similarity"),
    "similarity set to 0": (lambda D: with_diagonal(4 - reranked(D), 0), "similarity"),
    "inner products": (lambda D: 9 - D + np.diag(D[0]), "similarity"),
}


@pytest.mark.parametrize("evaluate", [evaluate_reid, evaluate_verification])
@pytest.mark.parametrize("kind", ALL_AGAINST_ALL)
def test_samples_that_meet_themselves(kind, evaluate):
    X, y = embeddings()
    make, score_type = ALL_AGAINST_ALL[kind]
    scores = make(cdist(X, X))
    advised = PairwiseDistances(scores, metric="precomputed")
    if np.isinf(scores[0, 0]):  # a masked diagonal means leave-one-out
        masked = evaluate(y, scores, labels=y, score_type=score_type)
        assert repr(masked) == repr(evaluate(y, advised, score_type=score_type))
    else:
        with pytest.raises(ValueError, match="metric='precomputed'"):
            evaluate(y, scores, labels=y, score_type=score_type)
    own = {"cameras": np.arange(60), "gallery_cameras": np.arange(60), "labels": y}
    assert (
        evaluate(y, advised, score_type=score_type).summary()
        == evaluate(y, scores, score_type=score_type, **own).summary()
    )


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("n_levels", [2, 5, 1000])
def test_two_sets_with_equal_labels_are_no_suspects(seed, n_levels):
    rng = np.random.default_rng(seed)
    y = np.arange(rng.integers(4, 30)) // 2
    is_mate = y[:, None] == y
    scores = rng.integers(n_levels, size=is_mate.shape) + is_mate * n_levels // 2
    for matrix in (scores, is_mate):
        assert evaluate_verification(y, matrix, labels=y).auc >= 0.5


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_features_in_another_order(frame):
    X, y = embeddings()
    table = frame(dict(zip("abcdefgh", X.T, strict=True)))
    probes, gallery = table[:20], table[20:][list("abcdefhg")]
    with pytest.raises(ValueError, match=r"'g'.*'h'.*Y\[X.columns\]"):
        PairwiseDistances(probes, gallery)
    advised, plain = (
        evaluate_reid(y[:20], scores, labels=y[20:]).summary()
        for scores in (
            PairwiseDistances(probes, gallery[probes.columns]),
            cdist(X[:20], X[20:]),
        )
    )
    assert advised == pytest.approx(plain)


def test_features_with_other_names_go_by_position():
    X, _ = embeddings()
    renamed = pd.DataFrame(X, columns=range(1, 9))
    assert PairwiseDistances(pd.DataFrame(X), renamed).shape == (60, 60)


def test_a_square_frame_with_its_columns_in_another_order():
    matrix = pd.DataFrame(1 - np.eye(3), index=list("cab"), columns=list("abc"))
    with pytest.raises(ValueError, match=r"X\[X.index\]"):
        PairwiseDistances(matrix, metric="precomputed")


def test_a_pivot_sorts_its_rows_and_columns():
    people = list("cab")
    rows = [(p, g, float(p == g)) for p in people for g in people]
    scores = pd.DataFrame(rows).pivot(index=0, columns=1, values=2)
    with pytest.raises(ValueError, match=r"y_true=y_score.index"):
        skcmc.cmc_rank_k(people, scores)
    with pytest.raises(ValueError, match=r"labels=y_score.columns"):
        skcmc.cmc_rank_k(scores.index, scores, labels=people)
    assert skcmc.cmc_rank_k(scores.index, scores, labels=scores.columns) == 1


@pytest.mark.parametrize("offset", [0, 1, 100])
@pytest.mark.parametrize("evaluate", [evaluate_reid, evaluate_verification])
def test_the_camera_rule_says_what_it_left_out(evaluate, offset):
    X, y = embeddings()
    cameras = np.random.default_rng(0).integers(3, size=60)
    result = evaluate(
        y[:20],
        PairwiseDistances(X[:20], X[20:]),
        labels=y[20:],
        cameras=cameras[:20] + offset,
        gallery_cameras=cameras[20:],
    )
    same = (y[:20, None] == y[20:]) & (cameras[:20, None] + offset == cameras[20:])
    assert f"left_out_by_camera={same.sum()}" in str(result)


def test_a_probe_itself_is_not_left_out_by_its_camera():
    X, y = embeddings()
    cameras = np.random.default_rng(0).integers(3, size=60)
    same = (y[:, None] == y) & (cameras[:, None] == cameras)
    result = evaluate_reid(y, PairwiseDistances(X), cameras=cameras)
    assert f"left_out_by_camera={same.sum() - 60}" in str(result)


def test_a_sparse_graph_of_neighbours():
    X, y = embeddings()
    graph = NearestNeighbors().fit(X[20:]).kneighbors_graph(X[:20], mode="distance")
    with pytest.raises(ValueError, match="not zeros") as error:
        evaluate_reid(y[:20], graph, labels=y[20:])
    assert "Candidates(*nn.kneighbors(X))" in str(error.value)


@pytest.mark.parametrize("kind", [bool, int])
@pytest.mark.parametrize("all_against_all", [PairwiseDistances, cdist])
def test_pairs_of_rows(kind, all_against_all):
    X, _ = embeddings()
    is_same = np.arange(30) % 2 == 0
    a, b = X[:30], np.where(is_same[:, None], X[:30] + X[30:] / 2, X[30:])
    with pytest.raises(ValueError, match="paired_distances"):
        evaluate_verification(is_same.astype(kind), all_against_all(a, b))
    with pytest.raises(ValueError, match="paired_distances"):
        evaluate_verification(is_same, all_against_all(a, b), labels=is_same)
    advised = paired_distances(a, b)
    assert evaluate_verification(
        is_same, advised, score_type="distance"
    ).auc == pytest.approx(roc_auc_score(is_same, -advised))


def test_leave_one_out_counts_each_pair_once():
    X, y = embeddings()
    result = evaluate_verification(y, PairwiseDistances(X))
    n_distinct = (y[:, None] != y).sum() // 2
    with pytest.warns(EvaluationWarning, match=f"{n_distinct} impostor pairs"):
        none_accepted = result.tar_at_far(0.7 / n_distinct)
    assert none_accepted <= result.tar_at_far(1 / n_distinct)
