"""The statistics of the top places, beside plain loops and other tools."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

import skcmc
from skcmc import Candidates, PairwiseDistances, evaluate_identification, evaluate_reid
from tests.identification import loops

pytestmark = pytest.mark.filterwarnings("ignore:Mates rank far worse")


def rankings(search):
    everyone = (loops.candidates(search, p) for p in range(len(search["y_true"])))
    return [(listed, sum(c[2] for c in listed)) for listed in everyone]


@pytest.mark.parametrize("ties", [*loops.TIES, "group"])
@pytest.mark.parametrize("seed", range(12))
def test_the_mean_over_all_orders_of_the_ties(seed, ties):
    search = loops.random_search(seed, n_columns=11, n_identities=3)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 9)
    result = evaluate_reid(**search, ties=ties, sample_weight=weights, max_cutoff=20)
    mated = [(r, w) for r, w in zip(rankings(search), weights, strict=True) if r[1]]
    for k in (1, 2, 5, 20):
        rule = "pessimistic" if ties == "group" else ties
        right = loops.mean_figures(
            [r for r, _ in mated], rule, k, [w for _, w in mated]
        )
        if ties == "group":
            del right["map"]
        assert result.summary(right) == pytest.approx(right, abs=1e-12)


@pytest.mark.parametrize("fusion", ["median", "mean", "best"])
@pytest.mark.parametrize("seed", range(6))
def test_mrr_with_fusion(seed, fusion):
    search = loops.random_search(seed)
    result = evaluate_identification(**search, fusion=fusion, unmatched="miss")
    right = loops.by_probe(
        search, lambda o: 1 / (o.index(True) + 1) if any(o) else 0, "average", fusion
    )
    assert result.summary("mrr")["mrr"] == pytest.approx(right.mean())


def test_mrr_of_a_single_shot():
    result = evaluate_reid(**loops.random_search(1), single_shot=True)
    ranks, rates = result.cmc_curve()
    right = np.diff(rates, prepend=0) @ (1 / ranks)
    assert result.summary("mrr")["mrr"] == pytest.approx(right)
    assert result.confidence_interval("mrr").low < right


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_marks_beside_scikit_learn(store, dtype):
    rng = np.random.default_rng(0)
    marks = rng.random((60, 21)) < 0.2
    marks[np.arange(60), rng.integers(21, size=60)] = True
    scores = rng.normal(size=marks.shape) + marks
    y_true = store(marks.astype(dtype))
    assert skcmc.retrieval_average_precision_score(y_true, scores) == pytest.approx(
        metrics.label_ranking_average_precision_score(marks, scores)
    )
    for tied in (scores, scores.round()):
        result = evaluate_identification(y_true, tied)
        for k in (1, 5, 21, 100):
            assert result.summary(f"ndcg@{k}")[f"ndcg@{k}"] == pytest.approx(
                metrics.ndcg_score(marks, tied, k=k)
            )


def test_max_cutoff():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    scores = PairwiseDistances(rng.normal(size=(600, 3)) + y[:, None])
    short, long = (evaluate_reid(y, scores, max_cutoff=k) for k in (5, 400))
    names = ["precision@5", "map@r", "r_precision", "rank200", "mrr"]
    assert short.summary(names) == pytest.approx(long.summary(names))
    assert long.summary("map@299")["map@299"] == pytest.approx(
        short.summary("map@r")["map@r"]
    )
    with pytest.raises(ValueError, match="max_cutoff=6"):
        short.summary("ndcg@6")
    with pytest.raises(ValueError, match="max_cutoff"):
        evaluate_reid(y, scores, max_cutoff=0)
    with pytest.raises(ValueError, match="fusion=None"):
        evaluate_identification(y, scores).summary("map@r")


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["real", "whole", "scaled", "unit codes"])
def test_inner_product(kind, store):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 6)) + 3, np.arange(50) % 5
    whole = {"real": X, "unit codes": np.sign(X - 3)}.get(kind, X.round())
    X = whole * {"scaled": 0.1, "unit codes": 6**-0.5}.get(kind, 1)
    lazy = PairwiseDistances(store(X[:20]), store(X[20:]), metric="inner_product")
    ours = evaluate_reid(y[:20], lazy, labels=y[20:])
    right = evaluate_reid(y[:20], -whole[:20] @ whole[20:].T, labels=y[20:])
    assert ours.summary() == pytest.approx(right.summary())
    best = np.where(y[:20, None] == y[20:], X[:20] @ X[20:].T, -np.inf).max(axis=1)
    assert ours.rows()["mate_score"] == pytest.approx(-best)


def test_faces(reference, expected):
    (path,) = (reference / "orl").glob("*.npz")
    with np.load(path) as faces:
        X, y = faces["images"].reshape(400, -1), faces["subject"]
    right = expected("orl_retrieval", "over all 400")
    assert evaluate_reid(y, PairwiseDistances(X)).summary(right) == right


def test_trec(reference, expected):
    def read(name):
        lines = (reference / "trec" / name).read_text().splitlines()
        return [line.split() for line in lines]

    found = sorted(read("results.test"), key=lambda row: (row[0], -float(row[4])))
    relevant = [row for row in read("qrels.test") if int(row[3]) > 0]
    queries = sorted({row[0] for row in found})
    columns = {d: i for i, d in enumerate(sorted({row[2] for row in found + relevant}))}
    marks = np.zeros((len(queries), len(columns)), dtype=bool)
    for query, _, document, _ in relevant:
        marks[queries.index(query), columns[document]] = True
    lists = Candidates(
        np.reshape([float(row[4]) for row in found], (3, -1)),
        np.reshape([columns[row[2]] for row in found], (3, -1)),
    )
    right = expected("trec", "qrels.test")
    assert evaluate_reid(marks, lists).summary(right) == right


def test_in_one_long_tie_precision_is_the_share_of_mates():
    labels = np.arange(200) % 4
    result = evaluate_reid([0], np.ones((1, 200)), labels=labels)
    assert result.summary("precision@90")["precision@90"] == pytest.approx(1 / 4)
