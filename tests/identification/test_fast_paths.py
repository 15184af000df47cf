"""Each way of counting beside the plain loops, on awkward scores of every type."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skcmc
from tests.identification import loops

pytestmark = pytest.mark.filterwarnings("ignore:Mates rank far worse")
close = partial(assert_allclose, rtol=0, atol=1e-12)
DTYPES = ["f2", "f4", "f8", "g", ">f4", "i1", "u2", "i8"]
# The columns and the identities of a gallery, which decide how it is counted.
GALLERIES = {"short rows": (30, 4), "many mates": (240, 4), "few mates": (800, 50)}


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
        [0.25, 1, 2, 3],
    ]


def awkward_searches(dtype, n_columns, n_identities=4):
    """Yield the loops' search, and the same as arguments in several memory layouts."""
    dtype = np.dtype(dtype)
    for seed, values in enumerate(value_sets(dtype)):
        rng = np.random.default_rng(seed)
        search = loops.random_search(seed, 6, n_columns, n_identities)
        scores = rng.choice(np.array(values, dtype), (6, n_columns)).astype(dtype)
        # Some non-mates lie beyond all mates, or nearer to 0.
        is_mate = search["y_true"][:, None] == search["labels"]
        if dtype.kind == "f" and seed in (2, 7):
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


def average_precision_by_sorting(search, ties):
    """Return each probe's AP from one full sort, which is quicker than the loops."""
    distances, labels = search["y_score"], search["labels"]
    is_own = search["y_true"][:, None] == labels
    is_left_out = (labels == -1) | search.get("exclude", False)
    is_left_out = is_left_out | (
        is_own & (search["cameras"][:, None] == search["gallery_cameras"])
    )
    values = []
    for row, own, is_kept in zip(distances, is_own, ~is_left_out, strict=True):
        is_mate = own[is_kept]
        second = {"optimistic": ~is_mate, "pessimistic": is_mate, "first": 0 * is_mate}
        ranks = np.flatnonzero(is_mate[np.lexsort((second[ties], row[is_kept]))]) + 1
        values.append(np.sum(np.arange(1, len(ranks) + 1) / ranks) / max(len(ranks), 1))
    return values


@pytest.mark.parametrize("gallery", GALLERIES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_places_of_all_mates(dtype, gallery):
    for search, arguments in awkward_searches(dtype, *GALLERIES[gallery]):
        for ties in ("optimistic", "pessimistic", "first"):
            ours = skcmc.retrieval_average_precision_score(
                **arguments, ties=ties, unmatched="miss", average=None
            )
            close(ours, average_precision_by_sorting(search, ties))


@pytest.mark.parametrize("fusion", ["median", "best"])
@pytest.mark.parametrize("dtype", DTYPES[:-1])
def test_fusion_among_many_easy_probes(dtype, fusion):
    """Where most scores are far behind the mate, only the close ones are fused."""
    n_easy = 1200
    for search, arguments in awkward_searches(dtype, 24):
        # The easy probes have the best score in the last column, their only mate.
        search["labels"][-1] = 7
        scores, distances = arguments["y_score"], search["y_score"]
        easy = np.full((n_easy, 24), scores.flat[distances.argmax()])
        easy[:, -1] = scores.flat[distances.argmin()]
        more = {"y_true": [7] * n_easy, "cameras": [3] * n_easy, "y_score": easy}
        if "exclude" in search:
            more["exclude"] = np.zeros(easy.shape, dtype=bool)
        arguments |= {k: np.concatenate([arguments[k], more[k]]) for k in more}
        for ties in ("average", "last"):
            ranks, rates = skcmc.cmc_curve(
                **arguments,
                fusion=fusion,
                ties=ties,
                unmatched="miss",
                check_input=False,
            )
            found = partial(loops.found_by_rank, n_ranks=len(ranks))
            n_found = loops.by_probe(search, found, ties, fusion).sum(axis=0)
            close(rates, (n_found + n_easy) / (6 + n_easy))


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


@pytest.mark.parametrize("gallery", GALLERIES)
@pytest.mark.parametrize("column", [0, 1, 29])
@pytest.mark.parametrize("metric", [skcmc.cmc_curve, skcmc.evaluate_reid])
def test_nan_is_found(metric, column, gallery):
    n_columns, n_identities = GALLERIES[gallery]
    scores = np.random.default_rng(0).normal(size=(5, n_columns)).astype(np.float32)
    scores[3, column] = np.nan
    with pytest.raises(ValueError, match=f"row 3, column {column}"):
        metric([0] * 5, scores, labels=np.arange(n_columns) % n_identities)


@pytest.mark.parametrize("probe", [0, 9])
def test_an_undefined_median_is_found_among_many_easy_probes(probe):
    scores = np.tile([0.0, 0, 1] + [0] * 40, (500, 1))
    scores[-1, :2] = np.inf, -np.inf
    labels = [1, 1, 0] + [2] * 40
    with pytest.raises(ValueError, match=r"row 499 .* identity 1"):
        skcmc.cmc_curve([0] * 499 + [probe], scores, labels=labels, unmatched="miss")


def test_many_medians_with_one_sample_on_each_side_of_the_mate():
    distances = np.random.default_rng(0).random((400, 30, 2)) + 1
    distances[:, 0] = 1
    distances[:, 1:13, 0] -= 1
    result = skcmc.evaluate_identification(
        [0] * 400,
        distances.reshape(400, 60),
        labels=np.arange(60) // 2,
        score_type="distance",
    )
    close(result.probe_ranks, 1 + (np.median(distances, axis=2) < 1).sum(axis=1))
