"""Candidate lists, in and out."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors

import skcmc
from skcmc import (
    Candidates,
    PairwiseDistances,
    evaluate_identification,
    evaluate_reid,
    top_candidates,
)
from tests.identification import loops


def embeddings(n=200):
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % (n // 5)
    return rng.normal(size=(n // 5, 6))[y] + 0.6 * rng.normal(size=(n, 6)), y


def awkward_search(seed):
    search = loops.random_search(seed, n_columns=12, n_identities=3)
    if seed % 2:
        search["exclude"] = np.random.default_rng(seed).random((9, 12)) < 0.2
        search["exclude"][0] = False
    return search


def raw_lists(search, k, seed):
    """Lists as an index gives them: before any rule, ties in any order, with gaps."""
    rng, distances = np.random.default_rng(seed), search["y_score"]
    indices = np.lexsort((rng.random(distances.shape), distances))[:, :k]
    scores = np.take_along_axis(distances, indices, axis=1)
    is_gap = rng.random(indices.shape) < 0.15
    return np.where(is_gap, np.nan, scores), np.where(is_gap, -1, indices)


@pytest.mark.filterwarnings("ignore:.*past the end")
@pytest.mark.parametrize("ties", loops.TIES)
@pytest.mark.parametrize("seed", range(12))
def test_lists_beside_plain_loops(seed, ties):
    search = awkward_search(seed)
    scores, indices = raw_lists(search, 7, seed)
    rankings = []
    for probe in range(9):
        everyone = loops.candidates(search, probe)
        if n_mates := sum(c[2] for c in everyone):
            rankings.append(([c for c in everyone if c[1] in indices[probe]], n_mates))
    right = loops.mean_figures(rankings, ties, k=3)
    for sign in (1, -1):
        lists = {"y_score": Candidates(sign * scores, indices)}
        result = evaluate_reid(**search | lists, ties=ties)
        assert result.summary(right) == pytest.approx(right, abs=1e-12)
        assert result.cmc_curve(max_rank=3)[1][2] == pytest.approx(right["rank3"])


@pytest.mark.filterwarnings("ignore:Mates rank far worse")
@pytest.mark.parametrize("fusion", [None, "best"])
@pytest.mark.parametrize("ties", loops.TIES)
@pytest.mark.parametrize("seed", range(6))
def test_whole_lists_are_the_matrix(seed, ties, fusion):
    search = awkward_search(seed) | {"ties": ties, "fusion": fusion}
    indices = np.argsort(search["y_score"], axis=1)
    lists = Candidates(np.sort(search["y_score"], axis=1), indices.astype(np.uint64))
    ours, right = (
        evaluate_identification(**search | change, unmatched="miss")
        for change in ({"y_score": lists}, {})
    )
    assert ours.summary() == pytest.approx(right.summary())
    assert_allclose(ours.cmc_curve(), right.cmc_curve())
    for name, column in right.rows().items():
        assert_allclose(ours.rows()[name], column, err_msg=name)
    assert_allclose(*(r.confidence_interval("mrr") for r in (ours, right)))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("k", [1, 4, 12, 30])
def test_top_candidates_beside_plain_loops(seed, k):
    search = awkward_search(seed)
    with config_context(working_memory=0.0003):
        top = top_candidates(**search, k=k)
    assert top.indices.shape == (9, min(k, 12))
    for probe in range(9):
        best = [c[:2] for c in sorted(loops.candidates(search, probe))]
        best += [(np.inf, -1)] * 12
        assert (
            list(zip(top.scores[probe], top.indices[probe], strict=True))
            == best[: min(k, 12)]
        )
    flipped = {"y_score": -search["y_score"], "score_type": "similarity"}
    assert_array_equal(top_candidates(**search | flipped, k=k).scores, -top.scores)
    again = top_candidates(**search | {"y_score": top}, k=1)
    assert_array_equal(again.indices, top.indices[:, :1])


@pytest.mark.parametrize("source", ["with self", "without self", "ours"])
def test_leave_one_out(source):
    X, y = embeddings()
    cameras, nn = np.arange(200) % 7, NearestNeighbors().fit(X)
    lists = {
        "with self": lambda: Candidates(*nn.kneighbors(X, 21), leave_one_out=True),
        "without self": lambda: Candidates(
            *nn.kneighbors(None, 20), leave_one_out=True
        ),
        "ours": lambda: top_candidates(y, PairwiseDistances(X), k=20),
    }[source]()
    lists = pickle.loads(pickle.dumps(lists))
    names = ["rank1", "rank10", "precision@10", "map@r", "r_precision", "ndcg@10"]
    for rules in ({}, {"cameras": cameras}):
        ours, right = (
            evaluate_reid(y, s, **rules) for s in (lists, PairwiseDistances(X))
        )
        assert ours.summary(names) == pytest.approx(right.summary(names))
    marked = evaluate_reid(sparse.csr_array(y[:, None] == y), lists, cameras=cameras)
    assert marked.summary(names) == pytest.approx(right.summary(names))
    assert len(evaluate_reid(y, lists).cmc_curve()[0]) == 20


def test_lists_that_hold_their_own_probe():
    X, y = embeddings()
    lists = Candidates(*NearestNeighbors().fit(X).kneighbors(X))
    with pytest.raises(ValueError, match="leave_one_out=True"):
        evaluate_reid(y, lists, labels=y)


def test_past_the_end_of_the_lists():
    X, y = embeddings()
    lists = Candidates(*NearestNeighbors().fit(X[50:]).kneighbors(X[:50], 5))
    result = pickle.loads(pickle.dumps(evaluate_reid(y[:50], lists, labels=y[50:])))
    undefined = [name for name, value in result.summary().items() if np.isnan(value)]
    assert undefined == ["rank10", "rank20", "minp"]
    assert "list_length=5" in str(result)
    for ask in (
        lambda: result.rank_k(6),
        lambda: result.summary("precision@6"),
        lambda: result.summary("cmc_auc"),
        lambda: result.cmc_curve(max_rank=6),
        lambda: result.confidence_interval("rank6"),
        lambda: skcmc.cmc_rank_k(y[:50], lists, labels=y[50:], k=6, fusion=None),
    ):
        with pytest.raises(ValueError, match="past the end"):
            ask()
    display = skcmc.CMCDisplay.from_result(
        result, confidence_level=0.9, plot_chance_level=True
    )
    assert len(display.line_.get_xdata()) == 5


def test_rules_shorten_the_lists():
    lists = Candidates([[0.1, 0.2, 0.3]], [[0, 1, 2]])
    result = evaluate_reid([1], lists, labels=[-1, 2, 2, 1, 1, 1])
    assert result.rank_k(2) == 0
    for name in ("rank3", "r_precision"):
        with pytest.raises(ValueError, match="2 places"):
            result.summary(name)


def test_an_empty_list_recognises_nobody():
    lists = Candidates([[0.1], [0.0], [0.0]], [[0], [-1], [-1]])
    result = evaluate_reid([0, 0, 1], lists, labels=[0, 1])
    assert result.rank_k(1) == np.trace(result.confusion_matrix()) / 3 == 1 / 3


def test_one_candidate_keeps_its_direction():
    X, y = embeddings()
    scores = {"labels": y[y < 20][30:], "unmatched": "miss", "fusion": None}
    y_true, distances = (
        np.r_[y[y < 20][:30], y[y >= 20]],
        cdist(np.r_[X[y < 20][:30], X[y >= 20]], X[y < 20][30:]),
    )
    top = top_candidates(
        y_true, distances, k=1, labels=scores["labels"], score_type="distance"
    )
    assert skcmc.dir_at_fpir(
        y_true, top, fpir=0.2, labels=scores["labels"], fusion=None
    ) == (
        evaluate_identification(y_true, distances, score_type="distance", **scores)
    ).dir_at_fpir(0.2)


@pytest.mark.parametrize(
    ("scores", "indices", "message"),
    [
        ([[1, 2], [2, 1]], [[0, 1], [0, 1]], "Row 0 .* rises, but row 1 falls"),
        ([[1, 1, 1], [1, 3, 2]], [[0, 1, 2]] * 2, "Row 1 .* rises and falls"),
        ([[1, 2], [1, 2]], [[0, 1], [1, 1]], "Row 1 .* 1 twice"),
        ([[1, 2], [1, 2]], [[0, 1], [1, -2]], "Row 1 .* -2"),
        ([[1, 2], [1, 2]], [[0, 1], [3, 1]], "Row 1 .* index 3.* 3 entries"),
        ([[1, 2], [1, np.nan]], [[0, 1], [0, 1]], "NaN at row 1, place 1"),
        ([[0, 1], [0, 1]], [[0.1, 0.2], [0.1, 0.2]], r"Candidates\(scores, indices\)"),
        ([1, 2], [0, 1], r"\(n_probes, k\)"),
        ([[1, 2]], [[0, 1]], "2 probes but y_score has 1 rows"),
        ([[1, 2], [1]], [[0, 1], [2]], "1 to 2 candidates.*index -1"),
    ],
)
def test_bad_lists(scores, indices, message):
    with pytest.raises(ValueError, match=message):
        evaluate_reid([0, 1], Candidates(scores, indices), labels=[0, 1, 1])


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (evaluate_reid, {"labels": None}, "needs labels"),
        (evaluate_identification, {}, "fusion=None.*'best'"),
        (evaluate_reid, {"single_shot": True}, "single_shot needs all"),
        (skcmc.evaluate_verification, {}, "Candidates"),
        (skcmc.menagerie, {}, "menagerie needs all"),
        (skcmc.cmc_curve, {"fusion": "best", "gallery_size": 2}, "gallery_size"),
    ],
)
def test_what_lists_cannot_give(function, options, message):
    lists = Candidates([[1, 2], [1, 2]], [[0, 1], [2, 0]])
    with pytest.raises(ValueError, match=message):
        function([0, 1], lists, **{"labels": [0, 1, 1]} | options)


def test_one_candidate_that_is_read_the_wrong_way_is_refused():
    rng = np.random.default_rng(0)
    people = rng.normal(size=(80, 16))
    nn = NearestNeighbors().fit(people[:40])
    probes = people + rng.normal(0, 0.3, people.shape)
    options = {"y_true": range(80), "labels": range(40), "fpir": 0.1}
    one, two = (Candidates(*nn.kneighbors(probes, k)) for k in (1, 2))
    with pytest.raises(ValueError, match="score_type='distance'"):
        skcmc.dir_at_fpir(y_score=one, **options)
    assert skcmc.dir_at_fpir(
        y_score=one, score_type="distance", **options
    ) == skcmc.dir_at_fpir(y_score=two, **options)
