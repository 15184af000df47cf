"""Each of scikit-learn's tools gives with our scorers what it gives with a twin."""

import json
import re
from functools import partial

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.inspection import permutation_importance
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import average_precision_score, make_scorer, top_k_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    KFold,
    LearningCurveDisplay,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
    ValidationCurveDisplay,
    cross_val_score,
    cross_validate,
    learning_curve,
    permutation_test_score,
    validation_curve,
)
from sklearn.preprocessing import FunctionTransformer

from skcmc import (
    CMCScorer,
    DetectionPostprocessor,
    EmbeddingScorer,
    IdentityKFold,
    cmc_rank_k,
    detection_average_precision_score,
    detection_f1_score,
)
from tests.detection.scenes import quiet, random_scenes

X, Y = make_blobs(180, n_features=4, centers=9, cluster_std=5, random_state=0)
WEIGHTS = np.random.default_rng(0).random(180)
LDA = LinearDiscriminantAnalysis(solver="eigen")
SHRINKAGES = [0.0, 0.9, 0.5]


class Twin:
    """A scorer from a plain function, which asks for weights as scikit-learn's do."""

    def __init__(self, function):
        self.function = function

    def __call__(self, estimator, X, y, sample_weight=None):
        return self.function(estimator, X, y, sample_weight)

    def get_metadata_routing(self):
        scorer = make_scorer(top_k_accuracy_score)
        return scorer.set_score_request(sample_weight=True).get_metadata_routing()


def top_two(model, X, y, weights):
    best = model.classes_[np.argsort(-model.decision_function(X))[:, :2]]
    return np.average((best == y[:, None]).any(axis=1), weights=weights)


def mean_ap(model, X, y, weights):
    points = model.transform(X)
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    is_mate = y[np.argsort(distances)[:, :-1]] == y[:, None]
    precisions = is_mate.cumsum(axis=1) / np.arange(1, len(y))
    kept = is_mate.any(axis=1)
    aps = (precisions * is_mate).sum(axis=1)[kept] / is_mate.sum(axis=1)[kept]
    return np.average(aps, weights=None if weights is None else weights[kept])


def test_the_twin_of_map_is_scikit_learns_average_precision():
    model = clone(LDA).fit(X, Y)
    distances = cdist(*[model.transform(X[:30])] * 2)
    aps = [
        average_precision_score(np.delete(Y[:30] == Y[i], i), -np.delete(row, i))
        for i, row in enumerate(distances)
        if (Y[:30] == Y[i]).sum() > 1
    ]
    assert mean_ap(model, X[:30], Y[:30], None) == pytest.approx(np.mean(aps))


def crossed(params, **options):
    scores = cross_validate(
        LDA, X, Y, return_train_score=True, params=params, **options
    )
    return [scores["train_score"], scores["test_score"]]


def learnt(params, **options):
    return learning_curve(LDA, X, Y, train_sizes=[0.6, 1], params=params, **options)[1:]


def validated(params, **options):
    return validation_curve(
        LDA, X, Y, param_name="shrinkage", param_range=[0, 1], params=params, **options
    )


def permuted_labels(params, **options):
    return np.hstack(
        permutation_test_score(LDA, X, Y, n_permutations=3, params=params, **options)
    )


def permuted_features(params, scoring, cv):
    model = clone(LDA).fit(X, Y)
    return permutation_importance(
        model, X, Y, scoring=scoring, n_repeats=2, random_state=0, **params
    ).importances


def searched(search, params, **options):
    search = search(LDA, {"shrinkage": SHRINKAGES}, **options).fit(X, Y, **params)
    return search.cv_results_["mean_test_score"]


def eliminated(params, **options):
    return RFECV(LDA, **options).fit(X, Y, **params).cv_results_["mean_test_score"]


def selected(params, **options):
    selector = SequentialFeatureSelector(LDA, n_features_to_select=2, **options)
    return selector.fit(X, Y, **params).get_support(indices=True)


HALVING = {"min_resources": 120, "factor": 1.5, "random_state": 0}
TOOLS = {
    "cross_validate": crossed,
    "learning_curve": learnt,
    "validation_curve": validated,
    "permutation_test_score": permuted_labels,
    "permutation_importance": permuted_features,
    "GridSearchCV": partial(searched, GridSearchCV),
    "RandomizedSearchCV": partial(
        searched, RandomizedSearchCV, n_iter=2, random_state=0
    ),
    "HalvingGridSearchCV": partial(searched, HalvingGridSearchCV, **HALVING),
    "HalvingRandomSearchCV": partial(
        searched, HalvingRandomSearchCV, n_candidates=3, **HALVING
    ),
    "RFECV": eliminated,
    "SequentialFeatureSelector": selected,
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("make", "twin", "cv"),
    [
        (partial(CMCScorer, 2), top_two, 3),
        (
            partial(make_scorer, cmc_rank_k, k=2, response_method="decision_function"),
            top_two,
            3,
        ),
        (partial(EmbeddingScorer, "map"), mean_ap, IdentityKFold(3)),
    ],
    ids=["CMCScorer", "make_scorer", "EmbeddingScorer"],
)
def test_recognition_scorers(tool, routing, make, twin, cv):
    with config_context(enable_metadata_routing=routing):
        scorer, params = make(), {}
        if routing:
            scorer.set_score_request(sample_weight=True)
            params = {"sample_weight": WEIGHTS}
        ours = TOOLS[tool](params, scoring=scorer, cv=cv)
        theirs = TOOLS[tool](params, scoring=Twin(twin), cv=cv)
    assert np.isfinite(ours).all()
    assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize(
    ("scorer", "twin", "cv", "label"),
    [
        (CMCScorer(2), top_two, 3, "Rank2"),
        (EmbeddingScorer("map"), mean_ap, IdentityKFold(3), "Map"),
    ],
)
def test_displays_name_the_statistic(scorer, twin, cv, label):
    learning = LearningCurveDisplay.from_estimator(
        LDA, X, Y, train_sizes=[0.6, 1], scoring=scorer, cv=cv
    )
    validation = ValidationCurveDisplay.from_estimator(
        LDA, X, Y, param_name="shrinkage", param_range=[0, 1], scoring=scorer, cv=cv
    )
    for display, tool in ((learning, learnt), (validation, validated)):
        assert display.ax_.get_ylabel() == label
        drawn = [line.get_ydata() for line in display.lines_]
        assert_allclose(drawn, np.mean(tool({}, scoring=Twin(twin), cv=cv), axis=2))


def test_a_display_turns_a_negated_statistic_back():
    display = LearningCurveDisplay.from_estimator(
        LDA,
        X,
        Y,
        scoring=EmbeddingScorer("neg_eer"),
        negate_score=True,
        train_sizes=[0.6, 1],
    )
    assert display.ax_.get_ylabel() == "Eer"
    assert 0 < display.lines_[1].get_ydata()[0] < 0.5


def test_the_importance_of_features_for_several_statistics():
    both = permutation_importance(
        clone(LDA).fit(X, Y),
        X,
        Y,
        scoring=CMCScorer([1, 2]),
        n_repeats=2,
        random_state=0,
    )
    for name, twin in (("rank1", "accuracy"), ("rank2", Twin(top_two))):
        assert_allclose(both[name].importances, permuted_features({}, twin, None))


def test_an_estimator_with_a_search_of_its_own():
    ours, theirs = (
        RidgeClassifierCV([1, 1e4], scoring=scoring).fit(X, Y)
        for scoring in (CMCScorer(), "accuracy")
    )
    assert (ours.alpha_, ours.best_score_) == (theirs.alpha_, theirs.best_score_)


@quiet
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "metric", [detection_average_precision_score, detection_f1_score, None]
)
def test_detection_scorers(metric, routing):
    y_true, y_pred = random_scenes(0, n_images=16)
    model, thresholds = DetectionPostprocessor(), [0.2, 0.7]
    function = metric or detection_f1_score

    def twin(model, X, y):
        return function(y, model.predict(X))

    def scores(scoring):
        data, options = (model, y_pred, y_true), {"scoring": scoring, "cv": KFold(2)}
        drawn = {"score_name": "AP", **options}
        learning = LearningCurveDisplay.from_estimator(
            *data, train_sizes=[4, 8], **drawn
        )
        validation = ValidationCurveDisplay.from_estimator(
            *data, param_name="score_threshold", param_range=thresholds, **drawn
        )
        assert validation.ax_.get_ylabel() == "AP"
        halving = HalvingGridSearchCV(
            model,
            {"score_threshold": thresholds},
            **HALVING | {"min_resources": 8},
            **options,
        )
        return np.hstack(
            [
                *validation.test_scores,
                *learning.train_scores,
                *permutation_test_score(*data, n_permutations=2, **options),
                halving.fit(y_pred, y_true).cv_results_["mean_test_score"],
            ]
        )

    with config_context(enable_metadata_routing=routing):
        ours = scores(metric and make_scorer(metric))
    assert_allclose(ours, scores(twin), equal_nan=False)
    kept = model.set_params(score_threshold=0.2).predict(y_pred[:8])
    assert ours[0] == function(y_true[:8], kept)


@pytest.mark.parametrize("scorer", [CMCScorer(), EmbeddingScorer()])
def test_tuning_a_threshold_names_scorings_that_work(scorer):
    model = TunedThresholdClassifierCV(LDA, scoring=scorer, thresholds=5, cv=2)
    with pytest.raises(AttributeError, match="scoring=") as error:
        model.fit(X, Y < 4)
    named = re.findall(r"'(\w*accuracy)'", str(error.value))
    assert len(named) == 2
    for scoring in named:
        assert model.set_params(scoring=scoring).fit(X, Y < 4).best_score_ > 0.5


@pytest.mark.parametrize("scorer", [CMCScorer([1, 5]), EmbeddingScorer(["map", "auc"])])
def test_a_list_inside_a_dict_is_refused(scorer):
    with pytest.raises(ValueError, match="must return a number"):
        cross_validate(LDA, X, Y, scoring={"ours": scorer, "accuracy": "accuracy"})


@pytest.mark.parametrize(
    "tool",
    [
        lambda _, **options: cross_val_score(LDA, X, Y, **options),
        permuted_labels,
        eliminated,
        selected,
    ],
)
def test_a_list_where_one_number_is_needed(tool):
    with pytest.raises((ValueError, TypeError), match="dict"):
        tool({}, scoring=CMCScorer([1, 5]), cv=2)


def test_a_direct_call_gives_a_plain_dict():
    scores = CMCScorer(iter([1, 2]))(clone(LDA).fit(X, Y), X, Y)
    assert list(scores) == ["rank1", "rank2"]
    assert yaml.safe_load(yaml.safe_dump(scores)) == json.loads(json.dumps(scores))


def test_a_halving_search_on_too_few_samples_names_min_resources():
    search = HalvingGridSearchCV(
        FunctionTransformer(),
        {"validate": [True, False]},
        scoring=EmbeddingScorer(),
        cv=IdentityKFold(3),
        min_resources=4,
        error_score="raise",
        random_state=0,
    )
    with pytest.raises(ValueError, match="min_resources"):
        search.fit(X, Y)
    assert search.set_params(min_resources=90).fit(X, Y).best_score_ > 0.5
