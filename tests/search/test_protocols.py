"""Pairs that are excluded, and mates that a matrix marks."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import FunctionTransformer

import skcmc
from skcmc import PairwiseDistances, evaluate_identification, evaluate_reid
from tests.identification import loops

pytestmark = pytest.mark.filterwarnings("ignore:.*far worse")


def excluding(seed, **shape):
    search = loops.random_search(seed, **shape)
    exclude = np.random.default_rng(seed).random(search["y_score"].shape) < 0.35
    exclude[0, :2] = False
    return search | {"exclude": exclude}


@pytest.mark.parametrize("fusion", [None, "median", "mean", "best"])
@pytest.mark.parametrize("seed", range(10))
def test_exclusions_beside_plain_loops(seed, fusion):
    search = excluding(seed, n_columns=11)
    changed = {"y_score": np.where(search["exclude"], np.nan, search["y_score"])}
    if seed % 2:
        changed["exclude"] = sparse.coo_array(search["exclude"])
    arguments = search | changed | {"fusion": fusion}
    for ties in loops.TIES:
        with config_context(working_memory=0.0003 if seed % 3 else 1024):
            result = evaluate_identification(**arguments, ties=ties, unmatched="miss")
        ranks, rates = result.cmc_curve()
        found = loops.by_probe(
            search, lambda o, n=ranks[-1]: loops.found_by_rank(o, n), ties, fusion
        )
        assert_allclose(rates, found.mean(axis=0), atol=1e-12)

    pairs = [c for probe in range(9) for c in loops.candidates(search, probe, fusion)]
    costs, _, is_genuine, _ = np.transpose(pairs)
    with config_context(working_memory=0.0003 if seed % 3 else 1024):
        verified = skcmc.evaluate_verification(**arguments)
    verified = pickle.loads(pickle.dumps(verified))
    assert verified.n_genuine + verified.n_impostor == len(pairs)
    assert verified.auc == pytest.approx(roc_auc_score(is_genuine, -costs.clip(max=99)))


@pytest.mark.parametrize("seed", range(5))
def test_exclusions_in_a_single_shot(seed):
    search = excluding(seed, n_probes=4)
    ranks, rates = evaluate_reid(**search, single_shot=True, ties="first").cmc_curve()
    curves = []
    for everyone in (loops.candidates(search, probe) for probe in range(4)):
        if any(c[2] for c in everyone):
            groups = [
                [c for c in everyone if c[3] == i] for i in {c[3] for c in everyone}
            ]
            orders = [loops.orders(g, "first")[0] for g in itertools.product(*groups)]
            curves.append(
                np.mean([loops.found_by_rank(o, len(ranks)) for o in orders], 0)
            )
    assert_allclose(rates, np.mean(curves, axis=0), atol=1e-12)


def cameras_as_exclusions():
    rng = np.random.default_rng(0)
    y, labels = np.arange(60) % 20, np.arange(100) % 25
    own, others = rng.integers(3, size=60), np.arange(100) // 25 % 3
    is_mate = y[:, None] == labels
    given = {"y_true": y, "y_score": rng.normal(size=(60, 100)) + 2 * is_mate}
    given |= {"labels": labels, "score_type": "similarity"}
    rule = {"cameras": own, "gallery_cameras": others}
    return given, rule, is_mate & (own[:, None] == others)


@pytest.mark.parametrize(
    "figure",
    [
        skcmc.cmc_rank_k,
        skcmc.cmc_curve,
        skcmc.cmc_auc_score,
        skcmc.retrieval_average_precision_score,
        skcmc.equal_error_rate,
        skcmc.tar_at_far,
        skcmc.cmc_from_roc,
        lambda **a: skcmc.menagerie(**a).impostor_mean,
        lambda **a: evaluate_reid(**a).confidence_interval("map@r"),
        lambda **a: skcmc.evaluate_verification(**a).confidence_interval("eer"),
        lambda **a: skcmc.CMCDisplay.from_predictions(**a).rates,
        lambda **a: skcmc.top_candidates(**a).indices,
    ],
)
def test_the_camera_rule_is_an_exclusion(figure):
    given, rule, exclude = cameras_as_exclusions()
    assert_allclose(figure(**given, exclude=exclude), figure(**given, **rule))


def test_exclusions_in_folds():
    rng = np.random.default_rng(0)
    y, cameras = np.arange(80) % 10, np.arange(80) // 10 % 3
    X = rng.normal(size=(10, 3))[y] + 0.5 * rng.normal(size=(80, 3))
    folds = cross_validate(
        FunctionTransformer(),
        X,
        y,
        cv=skcmc.IdentityKFold(2),
        scoring=skcmc.EmbeddingScorer(),
        return_estimator=True,
        return_indices=True,
    )
    same = (y[:, None] == y) & (cameras[:, None] == cameras)
    for is_probe in (None, np.arange(80) < 20):
        options = {"response_method": "transform", "is_probe": is_probe}
        ours, right = (
            skcmc.CMCDisplay.from_cv_results(folds, X, y, **options, **rule).rates
            for rule in ({"exclude": same}, {"cameras": cameras})
        )
        assert_allclose(ours, right)


@pytest.mark.parametrize("seed", range(8))
def test_marks_are_labels_spelled_out(seed):
    search = excluding(seed)
    marked = {
        name: search[name] for name in search if name not in ("labels", "junk_label")
    }
    marked["y_true"] = search["y_true"][:, None] == search["labels"]
    marked["exclude"] = search["exclude"] | (search["labels"] == -1)
    names = ["rank2", "map", "minp", "mrr", "map@r", "ndcg@3"]
    assert evaluate_reid(**marked).summary(names) == pytest.approx(
        evaluate_reid(**search).summary(names)
    )
    ours, right = (skcmc.evaluate_verification(**a) for a in (marked, search))
    assert ours.summary() == pytest.approx(right.summary(), nan_ok=True)
    assert ours.confidence_interval("auc").low < ours.auc


@pytest.mark.parametrize("diagonal", [True, False])
def test_marks_in_leave_one_out(diagonal):
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 8
    marks = y[:, None] == y
    np.fill_diagonal(marks, diagonal)
    for evaluate in (evaluate_reid, skcmc.evaluate_verification):
        ours, right = (evaluate(truth, PairwiseDistances(X)) for truth in (marks, y))
        assert ours.summary() == pytest.approx(right.summary(), nan_ok=True)


def test_one_hot_labels():
    rng = np.random.default_rng(0)
    for n_classes in (2, 7):
        y = np.arange(50) % n_classes
        scores = rng.normal(size=(50, n_classes)) + np.eye(n_classes)[y]
        result = evaluate_identification(np.eye(n_classes)[y], scores)
        assert result.rank_k(1) == np.mean(scores.argmax(axis=1) == y)
        assert skcmc.equal_error_rate(np.eye(n_classes)[y], scores) == (
            skcmc.equal_error_rate(y, scores, labels=range(n_classes))
        )
    with pytest.raises(ValueError, match="argmax"):
        result.confusion_matrix()


def test_labels_in_one_row():
    given, rule, _ = cameras_as_exclusions()
    arguments = given | rule
    as_loaded = {n: v[None] for n, v in arguments.items() if np.ndim(v) == 1}
    for evaluate in (evaluate_reid, skcmc.evaluate_verification):
        assert (
            evaluate(**arguments | as_loaded).summary()
            == evaluate(**arguments).summary()
        )
    assert skcmc.cmc_rank_k([[0, 1, 0]], [[0.1, 0.7, 0.2]]) == 1


def test_a_curve_from_the_roc_that_stops_early():
    given, _, _ = cameras_as_exclusions()
    given["y_score"] = given["y_score"].round(1)
    _, whole = skcmc.cmc_from_roc(**given, gallery_size=3000)
    for max_rank in (1, 40, 5000):
        _, rates = skcmc.cmc_from_roc(**given, gallery_size=3000, max_rank=max_rank)
        assert_allclose(rates, whole[:max_rank], atol=1e-10)
    _, huge = skcmc.cmc_from_roc(**given, gallery_size=10**10, max_rank=3)
    assert 0 <= huge[0] <= huge[2] < whole[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"exclude": np.zeros((3, 2), dtype=bool)}, r"exclude has shape \(3, 2\)"),
        ({"exclude": [[0, 0, 0], [0, 0, 2]]}, "exclude is 2 at row 1, column 2"),
        ({"exclude": sparse.csr_array([[0, 0, 0], [0.5, 0, 0]])}, "row 1, column 0"),
        ({"exclude": np.eye(2, 3)}, "exclude leaves them all out"),
        ({"y_true": np.eye(2, 3)}, "Omit labels"),
        ({"y_true": np.eye(2), "labels": None}, r"y_true has shape \(2, 2\)"),
        ({"y_true": 3 * np.eye(2, 3), "labels": None}, "y_true > 0"),
        ({"y_true": np.zeros((2, 3)), "labels": None}, "y_true marks none"),
        ({"y_true": np.eye(2, 3), "labels": None, "junk_label": 0}, "junk_label"),
        ({"exclude": np.eye(2, 3, 2), "gallery_size": 2}, "gallery_size"),
    ],
)
def test_bad_masks(change, message):
    arguments = {"y_true": [0, 1], "y_score": np.eye(2, 3), "labels": [0, 1, 2]}
    with pytest.raises(ValueError, match=message):
        skcmc.cmc_curve(**arguments | change)


@pytest.mark.parametrize("name", ["y_true", "exclude"])
@pytest.mark.parametrize("axis", ["index", "columns"])
def test_frames_of_flags_in_another_order(name, axis):
    scores = pd.DataFrame(np.eye(3), index=list("pqr"), columns=list("abc"))
    flags = {"y_true": scores > 0, "exclude": scores < 0}
    assert evaluate_identification(y_score=scores, **flags).rank_k(1) == 1
    flags[name] = flags[name].sort_index(axis=axis, ascending=False)
    with pytest.raises(ValueError, match=f"{name}.{axis}.*reindex_like"):
        evaluate_identification(y_score=scores, **flags)


def test_marked_probes_that_meet_themselves():
    rng = np.random.default_rng(0)
    tags = rng.random((30, 4)) < 0.3
    tags[np.arange(30), np.arange(30) % 4] = True
    X = tags + rng.normal(0, 0.3, tags.shape)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    marks, scores = tags @ tags.T, X @ X.T
    lists = skcmc.Candidates(np.sort(-scores)[:, :5], np.argsort(-scores)[:, :5])
    for y_score in (scores, lists):
        with pytest.raises(ValueError, match=r"leave.one.out"):
            evaluate_identification(marks, y_score)
        evaluate_identification(marks, y_score, exclude=np.eye(30))
