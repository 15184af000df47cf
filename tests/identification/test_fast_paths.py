"""Each way of counting beside the plain loops, on awkward scores of every type."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skcmc
from skcmc._search import _blocks, _fusion
from skcmc.identification import _counting, _many_mates
from tests.identification import loops

pytestmark = pytest.mark.filterwarnings("ignore:Mates rank far worse")
close = partial(assert_allclose, rtol=0, atol=1e-12)
DTYPES = ["f2", "f4", "f8", "g", ">f4", "i1", "u2", "i8"]
WAYS = {
    "in rounds": [(_counting, "_ROW_OVERHEAD", np.inf)],
    "by sorting": [
        (_counting, "_ROW_OVERHEAD", 0),
        (_many_mates, "_LEAST_MATES", 0),
        (_many_mates, "_LEAST_NON_MATES", 0),
    ],
    "row by row": [(_counting, "_ROW_OVERHEAD", 0), (_many_mates, "_LEAST_MATES", 1)],
}


def value_sets(dtype):
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return [[0, 1, 2, 3], [limits.min, 0, 1, limits.max - 1, limits.max]]
    limits = np.finfo(dtype if dtype.itemsize <= 8 else float)
    tiny, after_one = limits.smallest_subnormal, 1 + limits.eps
    return [
        [-0.0, 0.0, tiny, 1, after_one, limits.max / 2],
        [-after_one, -1, -tiny, -0.0, 0.0, tiny, 1],
        [-300, -after_one, -1, 1, after_one, 300],
        [-300, -2, -0.0, 0.0, tiny, 2, 300],
        [-np.inf, -300, -2, 2, 300],
        [0.0, 1, 2, np.inf],
        np.linspace(-3, 3, 40),
    ]


def awkward_searches(dtype, n_columns):
    """Yield the loops' search, and the same as arguments in several memory layouts."""
    dtype = np.dtype(dtype)
    for seed, values in enumerate(value_sets(dtype)):
        rng = np.random.default_rng(seed)
        search = loops.random_search(seed, 6, n_columns)
        scores = rng.choice(np.array(values, dtype), (6, n_columns)).astype(dtype)
        # Some rivals lie beyond all mates, or nearer to 0.
        is_mate = search["y_true"][:, None] == search["labels"]
        if dtype.kind == "f" and seed == 2:
            strays = ~is_mate & (rng.random(scores.shape) < 0.4)
            scores[strays] = rng.choice([0.0, -0.0, 0.5, -0.5, -np.inf], strays.sum())
        if seed % 2:
            search["exclude"] = rng.random(scores.shape) < 0.1
        layouts = scores, np.asfortranarray(scores), scores.repeat(2, axis=1)[:, ::2]
        for turn, (sign, kind) in enumerate([(1, "distance"), (-1, "similarity")]):
            given = {"y_score": layouts[(seed + turn) % 3], "score_type": kind}
            exact = scores.astype(
                np.promote_types(dtype, float) if dtype.kind == "f" else object
            )
            yield search | {"y_score": sign * exact}, search | given


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(_blocks, "_CHUNK_SCORES", 100)
    monkeypatch.setattr(_blocks, "_LIST_SCORES", 100)
    for name in ("_COUNTED_FROM", "_COUNT_TIME", "_GATHER_TIME"):
        monkeypatch.setattr(_fusion, name, 0)


@pytest.fixture(params=WAYS)
def _each_way(request, monkeypatch):
    for setting in WAYS[request.param]:
        monkeypatch.setattr(*setting)


@pytest.mark.usefixtures("_each_way")
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_places_of_all_mates(dtype):
    precision = partial(loops.average_precision, method="step")
    for search, arguments in awkward_searches(dtype, 30):
        for ties in ("optimistic", "pessimistic", "first"):
            ours = skcmc.retrieval_average_precision_score(
                **arguments, ties=ties, unmatched="miss", average=None
            )
            close(ours, loops.by_probe(search, precision, ties))


@pytest.mark.parametrize("fusion", ["median", "best"])
@pytest.mark.parametrize("dtype", DTYPES[:-1])
def test_fusion_by_counting(dtype, fusion):
    found = partial(loops.found_by_rank, n_ranks=4)
    for search, arguments in awkward_searches(dtype, 24):
        for ties in ("average", "last"):
            _, rates = skcmc.cmc_curve(
                **arguments, fusion=fusion, ties=ties, unmatched="miss"
            )
            close(rates, loops.by_probe(search, found, ties, fusion).mean(axis=0))


@pytest.mark.parametrize("ties", ["average", "pessimistic", "first", "last"])
@pytest.mark.parametrize("dtype", DTYPES[:-1])
def test_one_column_for_each_class(dtype, ties):
    found, dtype = partial(loops.found_by_rank, n_ranks=4), np.dtype(dtype)
    for seed, values in enumerate(value_sets(dtype)):
        rng = np.random.default_rng(seed)
        scores = rng.choice(np.array(values, dtype), (60, 4)).astype(dtype)
        search = {"y_true": np.arange(60) % 4, "labels": rng.permutation(4)}
        # Some probes lose their mate to the camera rule.
        search |= {"cameras": rng.integers(5, size=60), "gallery_cameras": [0] * 4}
        for sign, kind in [(1, "distance"), (-1, "similarity")]:
            _, rates = skcmc.cmc_curve(
                **search, y_score=scores, score_type=kind, ties=ties, unmatched="miss"
            )
            exact = search | {"y_score": sign * scores.astype(np.longdouble)}
            close(rates, loops.by_probe(exact, found, ties).mean(axis=0))


@pytest.mark.parametrize("kind", ["distance", "similarity"])
@pytest.mark.parametrize("column", [0, 149, 150, 151, 299])
def test_nan_is_found_on_either_side_of_the_mate(column, kind):
    scores = np.zeros((5, 300))
    scores[4, column] = np.nan
    with pytest.raises(ValueError, match=f"row 4, column {column}"):
        skcmc.cmc_curve([150] * 5, scores, labels=np.arange(300), score_type=kind)


def test_a_median_between_neighbouring_floats():
    labels = [0, 0, 1, 1, 2, 2, 3]
    for low in np.float32(1) + np.arange(2, dtype="f4") * np.finfo("f4").eps:
        high = np.nextafter(low, np.float32(2))
        scores = np.array([[low, high, low, low, high, high, low]])
        _, rates = skcmc.cmc_curve([0], scores, labels=labels, score_type="distance")
        close(rates, [0, 0, 1, 1])


@pytest.mark.usefixtures("_each_way")
@pytest.mark.parametrize("column", [0, 1, 29])
@pytest.mark.parametrize("metric", [skcmc.cmc_curve, skcmc.evaluate_reid])
def test_nan_is_found(metric, column):
    scores = np.random.default_rng(0).normal(size=(5, 30)).astype(np.float32)
    scores[3, column] = np.nan
    with pytest.raises(ValueError, match=f"row 3, column {column}"):
        metric([0] * 5, scores, labels=np.arange(30) % 3)


@pytest.mark.parametrize("probe", [0, 9])
def test_an_undefined_median_is_found_by_counting(probe):
    scores = np.r_[[[np.inf, -np.inf, 1] + [0] * 40] * 2]
    scores[0, :2] = 0
    labels = [1, 1, 0] + [2] * 40
    with pytest.raises(ValueError, match=r"row 1 .* identity 1"):
        skcmc.cmc_curve([0, probe], scores, labels=labels, unmatched="miss")
