"""PairwiseDistances gives what the matrix that it stands for would."""

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context

import skcmc
from skcmc import PairwiseDistances, evaluate_reid


def embeddings(n=120, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(12, size=n)
    return rng.normal(size=(12, 8))[y] + rng.normal(size=(n, 8)), y


def assert_same(a, b):
    assert_array_equal(a.probe_ranks, b.probe_ranks)
    assert a.summary() == pytest.approx(b.summary())


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "cityblock", "correlation"]
)
def test_metrics_with_fusion(metric):
    X, y = embeddings()
    lazy, whole = (
        skcmc.evaluate_identification(
            y[:30], scores, labels=y[30:], score_type="distance"
        )
        for scores in (
            PairwiseDistances(X[:30], X[30:], metric=metric),
            cdist(X[:30], X[30:], metric),
        )
    )
    assert_same(lazy, whole)
    assert_allclose(lazy.rows()["mate_score"], whole.rows()["mate_score"])


@pytest.mark.parametrize(
    "kind", ["dense", "sparse", "precomputed", "seuclidean", "callable"]
)
def test_leave_one_out(kind):
    X, y = embeddings(60)
    matrix = (
        cdist(X, X / 1, "seuclidean", V=X.var(axis=0, ddof=1))
        if kind == "seuclidean"
        else cdist(X, X)
    )
    lazy = {
        "dense": PairwiseDistances(X),
        "sparse": PairwiseDistances(sparse.csr_array(X)),
        "precomputed": PairwiseDistances(matrix, metric="precomputed"),
        "seuclidean": PairwiseDistances(X, metric="seuclidean"),
        "callable": PairwiseDistances(
            X, metric=lambda a, b, p: np.sum((a - b) ** p), metric_params={"p": 2}
        ),
    }[kind]
    with config_context(working_memory=0.005):
        result = evaluate_reid(y, lazy)
    assert_same(
        result,
        evaluate_reid(
            y, matrix, labels=y, cameras=range(60), gallery_cameras=range(60)
        ),
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("offsets", [(0, 0), (1e4, 1e4), (1e3, -1e3)])
def test_float32_far_from_the_origin(offsets, metric):
    X, y = embeddings()
    X = (X + np.take(offsets, y % 2)[:, None]).astype(np.float32)
    exact = cdist(X.astype(float), X.astype(float), metric)
    assert_same(
        evaluate_reid(y, PairwiseDistances(X, metric=metric)),
        evaluate_reid(y, PairwiseDistances(exact, metric="precomputed")),
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_identical_vectors_tie(metric):
    vectors = np.random.default_rng(0).normal(3, 1, size=(37, 65)).astype(np.float32)
    distances = PairwiseDistances(vectors, np.tile(vectors, (3, 1)), metric=metric)
    result = evaluate_reid(range(37), distances, labels=range(111))
    assert result.rank_k(1) == pytest.approx(1 / 3)
    assert not result.rows()["mate_score"].any()
    collapsed = PairwiseDistances(np.tile(vectors[0], (10, 1)), metric=metric)
    assert evaluate_reid(np.arange(10) // 2, collapsed).rank_k(1) == pytest.approx(
        1 / 9
    )


def test_whole_numbers_keep_their_ties():
    X, y = embeddings()
    codes = (X > 0).astype(np.uint8) + 200
    exact = PairwiseDistances(cdist(codes, codes), metric="precomputed")
    assert_same(evaluate_reid(y, PairwiseDistances(codes)), evaluate_reid(y, exact))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_and_a_gallery_on_disk(backend, tmp_path, capsys):
    X, y = embeddings()
    np.save(tmp_path / "gallery.npy", X[30:])
    distances = PairwiseDistances(
        X[:30], np.load(tmp_path / "gallery.npy", mmap_mode="r")
    )
    alone = evaluate_reid(y[:30], distances, labels=y[30:])
    assert not capsys.readouterr().err
    with config_context(working_memory=0.005), parallel_config(backend):
        assert_same(
            evaluate_reid(y[:30], distances, labels=y[30:], n_jobs=2, verbose=True),
            alone,
        )
    assert "30/30" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [1, 2, 3]}, "n_features"),
        ({"X": np.eye(3), "Y": np.eye(2)}, "3 features but Y has 2"),
        ({"X": np.eye(3, 2), "metric": "precomputed"}, "square"),
        ({"X": [[0, 1], [np.nan, 1], [1, 1]]}, "row 1, column 0"),
        ({"X": np.eye(3), "metric": "nearest"}, "metric.*cosine.*inner_product"),
    ],
)
def test_bad_embeddings(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate_reid([0, 0, 1], PairwiseDistances(**arguments))


def test_cosine_keeps_the_ties_of_hash_codes():
    rng = np.random.default_rng(0)
    codes, y = rng.choice(np.float32([-1, 1]), (200, 48)), rng.integers(10, size=200)
    assert_same(
        *(
            evaluate_reid(y, PairwiseDistances(codes, metric=m))
            for m in ("cosine", "hamming")
        )
    )


@pytest.mark.parametrize(
    ("metric", "offsets"),
    [
        ("euclidean", (1e4, 1e4)),
        ("cosine", (0, 0)),
        ("cosine", (1e3, -1e3)),
    ],
)
def test_a_search_that_is_large_enough_for_single_precision(metric, offsets):
    rng = np.random.default_rng(0)
    y = np.arange(2048) // 4
    X = rng.normal(size=(512, 24))[y] + rng.normal(size=(2048, 24))
    X = (X + np.take(offsets, y % 2)[:, None]).astype(np.float32)
    X[1::4] = X[::4] + rng.normal(0, 0.01, (512, 24))  # all but duplicates
    wide = np.pad(X, [(0, 0), (0, 2024)])  # which changes no distance
    ours = evaluate_reid(y, PairwiseDistances(wide, metric=metric))
    exact = cdist(X.astype(float), X.astype(float), metric)
    theirs = evaluate_reid(y, PairwiseDistances(exact, metric="precomputed"))
    assert_allclose(ours.rows()["mate_score"], theirs.rows()["mate_score"], rtol=1e-4)
    assert ours.summary() == pytest.approx(theirs.summary(), rel=1e-4)


def test_identical_vectors_tie_in_single_precision():
    vectors = np.random.default_rng(0).standard_normal((1699, 1025), np.float32) + 3
    distances = PairwiseDistances(vectors, np.tile(vectors, (3, 1)))
    result = evaluate_reid(range(1699), distances, labels=range(3 * 1699))
    assert result.rank_k(1) == pytest.approx(1 / 3)
    assert not result.rows()["mate_score"].any()
