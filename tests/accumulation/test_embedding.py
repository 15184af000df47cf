"""`EmbeddingAccumulator` beside one call of `evaluate_reid`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

from skcmc import (
    EmbeddingAccumulator,
    EvaluationWarning,
    PairwiseDistances,
    evaluate_reid,
)
from tests.accumulation.data import embeddings

ALL = np.arange(60)
Y, X = embeddings(ALL)
CAMERAS, IS_PROBE = ALL % 4, ALL % 3 == 0


def filled(accumulator, order, **columns):
    for rows in np.array_split(order, 7):
        accumulator.update(Y[rows], X[rows], **{k: v[rows] for k, v in columns.items()})
    return accumulator


@pytest.mark.parametrize("ids", [ALL, np.array([f"{i:02}.jpg" for i in ALL])])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_any_order_of_batches_with_repeats_gives_the_whole(metric, ids):
    order = np.random.default_rng(0).permutation([*ALL, 0, 1, 1])
    accumulator = filled(EmbeddingAccumulator(metric, ties="first"), order, ids=ids)
    whole = evaluate_reid(Y, PairwiseDistances(X, metric=metric), ties="first")
    assert len(accumulator) == 60
    for each in (accumulator, pickle.loads(pickle.dumps(accumulator))):
        result = each.compute()
        assert_equal(result.rows(), whole.rows())
        assert result.confidence_interval("map") == whole.confidence_interval("map")


def test_probes_a_gallery_and_cameras():
    options = {"junk_label": 3, "method": "trapezoid"}
    accumulator = EmbeddingAccumulator("minkowski", metric_params={"p": 3}, **options)
    result = filled(accumulator, ALL, cameras=CAMERAS, is_probe=IS_PROBE).compute()
    distances = (np.abs(X[IS_PROBE, None] - X[~IS_PROBE]) ** 3).sum(axis=2)
    whole = evaluate_reid(
        Y[IS_PROBE],
        distances,
        labels=Y[~IS_PROBE],
        cameras=CAMERAS[IS_PROBE],
        gallery_cameras=CAMERAS[~IS_PROBE],
        **options,
    )
    assert result.summary() == pytest.approx(whole.summary())


def test_merged_parts_and_a_reused_buffer():
    parts, buffer = [EmbeddingAccumulator() for _ in range(3)], np.empty((20, 5))
    for start, part in enumerate(parts):
        buffer[:] = X[start::3]
        part.update(Y[start::3], buffer, ids=ALL[start::3])
    parts[2].update(Y[:1], X[:1] * 1.001, ids=[0])  # as a GPU may round it
    result = parts[0].merge(*parts[1:]).compute()
    assert_equal(result.rows(), evaluate_reid(Y, PairwiseDistances(X)).rows())


@pytest.mark.parametrize(
    ("y", "embeddings", "columns", "message"),
    [
        (Y[:2], X[:3], {"ids": [70, 71, 72]}, "y has 2 entries for 3"),
        (Y[:2], X[:2, :4], {"ids": [70, 71]}, "width of embeddings is 4 here, but 5"),
        (Y[:2], X[:2], {}, "ids is None here"),
        (Y[:2], X[:2], {"ids": [70, 71], "cameras": [0, 1]}, "cameras is 'numbers'"),
        (["a", "b"], X[:2], {"ids": [70, 71]}, "y is 'text'"),
        (Y[:2], X[:2], {"ids": [70, 2]}, "sample 1 has the id 2.*another truth"),
        (Y[:2], X[:2] + 1, {"ids": [70, 1]}, r"sample 1 has the id 1.*reset\(\)"),
        (Y[:2], X[:2], {"ids": [70, 70]}, "sample 1 has the id 70"),
        (Y[:2], X[:2] * np.nan, {"ids": [70, 71]}, "nan at row 0"),
        (Y[:2], X[0, :2], {"ids": [70, 71]}, "shape"),
        (Y[:2], X[:2], {"ids": [70, 71], "is_probe": [0, 2]}, "is_probe"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(y, embeddings, columns, message):
    accumulator = filled(EmbeddingAccumulator(), ALL, ids=ALL)
    before = pickle.dumps(accumulator)
    with pytest.raises(ValueError, match=f"In batch 7: .*{message}"):
        accumulator.update(y, embeddings, **columns)
    assert pickle.dumps(accumulator) == before


@pytest.mark.parametrize(
    ("n", "columns"),
    [
        (0, {}),
        (1, {}),
        (7, {}),
        (14, {"cameras": ALL * 0}),
        (14, {"is_probe": ALL >= 0}),
        (14, {"is_probe": ALL < 0}),
        (14, {"is_probe": Y < 3}),
    ],
)
def test_too_little_data_gives_nan(n, columns):
    with pytest.warns(EvaluationWarning, match="NaN"):
        result = filled(EmbeddingAccumulator(), ALL[:n], **columns).compute()
    result = pickle.loads(pickle.dumps(result))
    figures = result.summary() | result.summary(["map@r", "ndcg@5", "mrr"])
    interval, curve = result.confidence_interval("map"), result.cmc_curve()[1]
    assert np.isnan([*figures.values(), *interval, *curve, result.rank_k(1)]).all()
    assert "nan" in repr(result)


def test_the_checks_of_unmatched_probes_are_kept():
    cameras = np.where(Y == 0, ALL, -1)  # only one identity has several
    with pytest.warns(EvaluationWarning, match="NaN.*camera rule leaves 51 of 60"):
        result = filled(EmbeddingAccumulator(), ALL, cameras=cameras).compute()
    assert np.isnan(result.rank_k(1))
    stated = filled(EmbeddingAccumulator(unmatched="ignore"), ALL, cameras=cameras)
    whole = evaluate_reid(Y, PairwiseDistances(X), cameras=cameras, unmatched="ignore")
    assert stated.compute().summary() == whole.summary()
    accumulator = EmbeddingAccumulator()
    accumulator.update(["Ann", "bo", "ann", "bo"], X[:4], is_probe=[1, 1, 0, 0])
    with pytest.raises(ValueError, match="'Ann' for 'ann'"):
        accumulator.compute()


def test_a_metric_of_similarity():
    accumulator = EmbeddingAccumulator(np.dot, score_type="similarity")
    whole = evaluate_reid(Y, PairwiseDistances(X, metric="inner_product"))
    assert filled(accumulator, ALL).compute().summary() == whole.summary()


def test_hashes_as_identities_are_not_rounded():
    accumulator = EmbeddingAccumulator()
    accumulator.update([5, 5], [[0], [1]])
    accumulator.update([2**63, 2**63 + 1] * 2, [[10], [11], [20], [21]])
    assert accumulator.compute().rank_k(1) == pytest.approx(1 / 3)


def test_a_collapsed_model_gets_its_number():
    accumulator = EmbeddingAccumulator()
    accumulator.update(ALL % 6, np.zeros((60, 3)), ids=ALL)
    assert accumulator.compute().rank_k(1) == pytest.approx(9 / 59)


def test_a_wrong_option_is_refused_at_once():
    with pytest.raises(TypeError, match=r"'cameras'.*update"):
        EmbeddingAccumulator(cameras=CAMERAS)
    with pytest.raises(ValueError, match="ties"):
        EmbeddingAccumulator(ties="best")
    with pytest.raises(ValueError, match="cosin"):
        EmbeddingAccumulator("cosin")
