"""However bad or good a model is, it gets its number. It may get a warning too."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.metrics import make_scorer, pairwise_distances, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import skcmc
from skcmc import Candidates, PairwiseDistances, evaluate_detections
from tests.detection.scenes import changed, quiet
from tests.diagnostics.test_boxes import GEOMETRIES, in_geometry, scene

pytestmark = quiet
SEEDS = range(8)


def assert_as_unchecked(function, *arguments, **options):
    ours, unchecked = (
        function(*arguments, check_input=flag, **options) for flag in (True, False)
    )
    np.testing.assert_equal(ours.summary(), unchecked.summary())


def untrained(rng, y, labels):
    """Two random towers: each pair of identities has its own level."""
    levels = rng.normal(size=(y.max() + 1, labels.max() + 1))
    return levels[y][:, labels] + 0.01 * rng.normal(size=(len(y), len(labels)))


SCORES = {
    "random": lambda rng, y, labels: rng.random((len(y), len(labels))),
    "coarse": lambda rng, y, labels: rng.integers(3, size=(len(y), len(labels))),
    "untrained": untrained,
    "constant": lambda rng, y, labels: np.zeros((len(y), len(labels))),
    "priors": lambda rng, y, labels: np.tile(rng.random(len(labels)), (len(y), 1)),
    "one class": lambda rng, y, labels: np.tile(labels == 0, (len(y), 1)) * 1.0,
    "perfect": lambda rng, y, labels: (y[:, None] == labels) * 1.0,
    "perfect, with noise": lambda rng, y, labels: np.where(
        y[:, None] == labels, 1, rng.random((len(y), len(labels))) / 2
    ),
}


@pytest.mark.parametrize("model", SCORES)
@pytest.mark.parametrize(
    ("n", "each"), [(3, 1), (2, 2), (3, 40), (10, 5), (40, 1), (60, 3)]
)
def test_matrices(model, n, each):
    for seed in SEEDS if n * each < 10 else SEEDS[:2]:  # chance misleads on few
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.arange(n).repeat(each))
        for labels in (np.arange(n), y):
            scores = SCORES[model](rng, y, labels)
            assert_as_unchecked(skcmc.evaluate_identification, y, scores, labels=labels)
            assert_as_unchecked(skcmc.evaluate_verification, y, scores, labels=labels)
            assert_as_unchecked(skcmc.evaluate_reid, y, 1 - scores, labels=labels)


def codes(rng, y, n_bits, flipped):
    centres = np.random.default_rng(0).random((y.max() + 1, n_bits)) < 0.5
    return (centres[y] ^ (rng.random((len(y), n_bits)) < flipped)) * 1.0


EMBEDDINGS = {
    "random": lambda rng, y: rng.normal(size=(len(y), 4)),
    "collapsed": lambda rng, y: np.ones((len(y), 4)),
    "perfect": lambda rng, y: np.sin(y[:, None] * [1, 2, 3]),
    "nearly perfect": lambda rng, y: (
        np.sin(y[:, None] * [1, 2, 3]) + rng.normal(0, 1e-3, (len(y), 3))
    ),
    "2 random bits": lambda rng, y: codes(rng, y, 2, 0.5),
    "8 good bits": lambda rng, y: codes(rng, y, 8, 0.04),
    "64 good bits": lambda rng, y: codes(rng, y, 64, 0.005),
}


@pytest.mark.parametrize("model", EMBEDDINGS)
@pytest.mark.parametrize(("n", "each"), [(2, 2), (3, 2), (5, 4), (40, 2), (30, 4)])
def test_embeddings(model, n, each):
    y = np.arange(n).repeat(each)
    for seed in SEEDS if n * each < 30 else SEEDS[:2]:
        rng = np.random.default_rng(seed)
        X, Y = (EMBEDDINGS[model](rng, y) for _ in range(2))
        lists = Candidates(*NearestNeighbors(n_neighbors=3).fit(Y).kneighbors(X))
        for y_score in (PairwiseDistances(X), PairwiseDistances(X, Y), lists):
            assert_as_unchecked(skcmc.evaluate_reid, y, y_score, labels=y)


@pytest.mark.parametrize("n", [3, 4, 10, 1000])
def test_lists_of_pairs(n):
    same = np.arange(n) % 2 == 0
    for seed in range(50):
        scores = np.random.default_rng(seed).integers(1 + seed, size=n)
        auc = skcmc.evaluate_verification(same, scores).auc
        assert auc == pytest.approx(roc_auc_score(same, scores))


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_untrained_classifiers(load):
    X, y = load(return_X_y=True)
    for seed in range(100):
        rng = np.random.default_rng(seed)
        scores = (X - X.mean(axis=0)) @ rng.normal(size=(X.shape[1], y.max() + 1))
        accuracy = np.mean(scores.argmax(axis=1) == y)
        assert skcmc.cmc_rank_k(y, scores) == pytest.approx(accuracy)
        assert 0 <= skcmc.equal_error_rate(y, scores) <= 1


def test_priors_that_lack_the_test_sample():
    y = np.arange(40).repeat(3)
    options = {"cv": LeaveOneOut(), "method": "predict_proba"}
    scores = cross_val_predict(DummyClassifier(), y[:, None], y, **options)
    assert skcmc.cmc_rank_k(y, scores) == 0


def negated(X):
    return -X


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_searches_over_useless_models(load):
    X, y = (values[::3] for values in load(return_X_y=True))
    steps = {"first__func": [np.zeros_like, np.signbit, negated]}
    method = ("decision_function", "predict_proba")
    for last, scoring in (
        (
            BernoulliNB(),
            make_scorer(skcmc.cmc_rank_k, response_method=method),
        ),
        (
            skcmc.GalleryClassifier(),
            make_scorer(skcmc.cmc_rank_k, response_method=method),
        ),
        (skcmc.GalleryClassifier(), skcmc.CMCScorer()),
        (FunctionTransformer(np.float64), skcmc.EmbeddingScorer("map")),
    ):
        model = Pipeline([("first", FunctionTransformer()), ("last", last)])
        search = GridSearchCV(model, steps, scoring=scoring, cv=3, error_score="raise")
        assert np.isfinite(search.fit(X, y).cv_results_["mean_test_score"]).all()


def random_boxes(rng, n):
    low = rng.uniform(0, 500, (n, 2))
    return np.hstack([low, low + rng.uniform(10, 300, (n, 2))])


FLAWS = {
    "random boxes": ("boxes", lambda rng, boxes: random_boxes(rng, len(boxes))),
    "constant boxes": ("boxes", lambda rng, boxes: boxes * 0 + [90, 90, 190, 190]),
    "unit boxes": ("boxes", lambda rng, boxes: boxes * 0 + [0, 0, 2, 2]),
    "shifted": ("boxes", lambda rng, boxes: boxes + 18),
    "loose": ("boxes", lambda rng, boxes: boxes + np.array([-30, -30, 30, 30])),
    "tight": ("boxes", lambda rng, boxes: boxes + np.array([15, 15, -15, -15])),
    "sloppy": (
        "boxes",
        lambda rng, boxes: boxes + np.tile(rng.normal(0, 25, (len(boxes), 2)), 2),
    ),
    "random classes": ("labels", lambda rng, labels: rng.integers(3, size=len(labels))),
    "one class": ("labels", lambda rng, labels: labels * 0),
    "merged classes": ("labels", lambda rng, labels: labels // 2 * 2),
    "constant scores": ("scores", lambda rng, scores: scores * 0 + 0.5),
}


@GEOMETRIES
@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize(
    ("n_images", "n_boxes", "n_classes"),
    [(3, 1, 2), (5, 4, 3), (30, 2, 2), (20, 4, 30)],
)
def test_detectors(flaw, n_images, n_boxes, n_classes, iou_type):
    key, change = FLAWS[flaw]
    for seed in SEEDS if iou_type == "bbox" else [0]:
        rng = np.random.default_rng(seed)
        y_true, y_pred = scene(n_images, n_classes, n_boxes, seed)
        y_pred = changed(y_pred, key, lambda values, rng=rng: change(rng, values))
        assert_as_unchecked(
            evaluate_detections, *in_geometry((y_true, y_pred), iou_type)
        )


@pytest.mark.parametrize("n_images", [1, 3, 40])
@pytest.mark.parametrize("n_detections", [0, 1, 100])
@pytest.mark.parametrize("is_collapsed", [False, True])
def test_detectors_that_ignore_the_image(n_images, n_detections, is_collapsed):
    for seed in SEEDS:
        rng, n = np.random.default_rng(seed), n_detections
        y_true = [
            {"boxes": random_boxes(rng, 2), "labels": [0, 1]} for _ in range(n_images)
        ]
        rows = np.zeros(n, int) if is_collapsed else np.arange(n)
        y_pred = [
            {
                "boxes": random_boxes(rng, n)[rows],
                "labels": rng.integers(2, size=n)[rows],
                "scores": rng.random(n)[rows],
            }
            for _ in y_true
        ]
        assert_as_unchecked(evaluate_detections, y_true, y_pred)


def test_a_search_over_thresholds_that_keep_nothing():
    y_true, y_pred = scene()
    grid = {"score_threshold": [0, 0.99, 2]}
    search = GridSearchCV(
        skcmc.DetectionPostprocessor(), grid, cv=4, error_score="raise"
    )
    scores = search.fit(y_pred, y_true).cv_results_["mean_test_score"]
    assert (scores[0], scores[2]) == (1, 0)


SCALED = {
    "ranks": lambda D: D.argsort(axis=1).argsort(axis=1),
    "min-max": lambda D: (D - D.min(axis=1)[:, None]) / np.ptp(D, axis=1)[:, None],
    "from the best": lambda D: D - D.min(axis=1)[:, None],
    "one-hot": lambda D: D.min(axis=1)[:, None] < D,
    "positions": lambda D: Candidates(
        np.indices(D.shape)[1, :, :9], D.argsort()[:, :9]
    ),
}


@pytest.mark.parametrize("form", SCALED)
def test_good_models_whose_best_score_is_always_the_same(form):
    rng, y = np.random.default_rng(0), np.arange(100).repeat(6)
    X = rng.normal(size=(100, 16))[y] + 0.55 * rng.normal(size=(600, 16))
    distances = pairwise_distances(X[::6], np.delete(X, np.s_[::6], axis=0))
    labels = np.delete(y, np.s_[::6])
    result = skcmc.evaluate_reid(
        y[::6], SCALED[form](distances), labels=labels, score_type="distance"
    )
    assert 0.9 < result.rank_k(1) == np.mean(labels[distances.argmin(axis=1)] == y[::6])


def test_untrained_models_on_iris_without_labels():
    X, y = load_iris(return_X_y=True)
    X, is_mate = (X - X.mean(axis=0)) / X.std(axis=0), y[::2, None] == y[1::2]
    for seed in range(40):
        rng = np.random.default_rng(seed)
        scores = X[::2] @ rng.normal(size=(4, 4)) @ X[1::2].T
        assert_as_unchecked(skcmc.evaluate_reid, is_mate, scores)
        flat = np.eye(3, dtype=bool)[y].ravel(), (X @ rng.normal(size=(4, 3))).ravel()
        assert_as_unchecked(skcmc.evaluate_verification, *flat)


@pytest.mark.parametrize("shape", [(3, 17, 2), (3, 8)])
def test_shapes_around_the_origin(shape):
    rng, key = np.random.default_rng(0), "boxes" if len(shape) == 2 else "keypoints"
    shared = {"labels": [0] * 3, "area": [5000] * 3, "scores": [0.5] * 3}
    y_true = [{key: rng.uniform(100, 200, shape)} | shared for _ in range(20)]
    y_pred = [{key: rng.normal(0, 0.02, shape)} | shared for _ in range(20)]
    assert evaluate_detections(y_true, y_pred).mean_average_precision == 0


def test_one_box_under_every_class():
    y_true, y_pred = scene(n_classes=3)
    y_pred = changed(y_pred, "boxes", lambda boxes: np.tile(boxes, (3, 1)))
    y_pred = [
        i | {"labels": np.arange(3).repeat(4), "scores": [0.3] * 12} for i in y_pred
    ]
    assert_as_unchecked(evaluate_detections, y_true, y_pred, class_agnostic=True)
