"""The Displays of recognition draw the metrics' numbers, and names as typed."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import auc
from sklearn.model_selection import cross_validate

import skcmc
from skcmc import CMCDisplay, OpenSetDisplay, RecognitionReportDisplay, ZooDisplay

X, Y = make_blobs(240, n_features=3, centers=12, cluster_std=3, random_state=0)
MODEL = LinearDiscriminantAnalysis().fit(X, Y)
SCORES = MODEL.decision_function(X)
OPEN_SET = {"y_true": Y, "y_score": SCORES[:, :6], "labels": range(6)}
AWKWARD = ["_private", "$5 or $6", r"$\nonsense{$"]


def legend(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_cmc():
    display = CMCDisplay.from_predictions(
        Y, SCORES, name="LDA", plot_chance_level=True, despine=True
    )
    ranks, rates = skcmc.cmc_curve(Y, SCORES)
    assert_allclose(display.line_.get_data(), (ranks, rates))
    assert_allclose(display.chance_level_.get_ydata(), ranks / 12)
    assert legend(display.ax_) == [
        f"LDA (Rank-1 = {rates[0]:.2f})",
        "Chance level (Rank-1 = 0.083)",
    ]
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == (
        "Rank",
        "Recognition Rate",
    )
    assert not display.ax_.spines["top"].get_visible()
    assert display.plot() is display


@pytest.mark.parametrize("n_ranks", [1, 3, 37, 1000])
def test_ticks_are_few_and_whole(n_ranks):
    ranks = np.arange(1, n_ranks + 1)
    ax = CMCDisplay(ranks=ranks, rates=ranks / n_ranks).plot().ax_
    ticks = [t for t in ax.get_xticks() if ax.get_xlim()[0] <= t <= ax.get_xlim()[1]]
    assert ticks[0] == 1
    assert len(ticks) <= 12
    assert_array_equal(ticks, np.round(ticks))


def test_overlay_with_styles():
    first = CMCDisplay.from_estimator(
        MODEL, X, Y, plot_chance_level=True, curve_kwargs={"c": "red", "ms": 9}
    )
    second = CMCDisplay.from_estimator(
        MODEL, X, Y, ax=first.ax_, name="short", max_rank=3, plot_chance_level=True
    )
    assert (first.line_.get_color(), first.line_.get_markersize()) == ("red", 9)
    assert len(second.line_.get_xdata()) == 3
    assert first.ax_.get_xlim()[1] > 12
    assert [text.split()[0] for text in legend(first.ax_)] == [
        "LinearDiscriminantAnalysis",
        "Chance",
        "short",
    ]


@pytest.mark.parametrize("method", ["auto", "transform"])
def test_folds(method):
    scorer = skcmc.EmbeddingScorer() if method == "transform" else skcmc.CMCScorer()
    folds = cross_validate(
        MODEL, X, Y, scoring=scorer, cv=3, return_estimator=True, return_indices=True
    )
    display = CMCDisplay.from_cv_results(folds, X, Y, response_method=method)
    scores = folds["test_score"]
    assert display.line_.get_ydata()[0] == pytest.approx(scores.mean())
    assert legend(display.ax_) == [
        f"Rank-1 = {scores.mean():.2f} +/- {scores.std(ddof=1):.2f}"
    ]
    display = CMCDisplay.from_cv_results(
        folds,
        X,
        Y,
        response_method=method,
        curve_kwargs=[{}] * 3,
        plot_chance_level=True,
        chance_level_kwargs={"color": "red"},
    )
    assert_allclose([line.get_ydata()[0] for line in display.line_], scores)
    assert display.band_ is None
    assert display.chance_level_.get_color() == "red"


def test_band_is_the_interval_at_each_rank():
    result = skcmc.evaluate_identification(Y, SCORES)
    display = CMCDisplay.from_result(result, confidence_level=0.9, max_rank=4)
    corners = display.band_.get_paths()[0].vertices
    assert_allclose(
        np.unique(corners[corners[:, 0] == 2, 1]),
        result.confidence_interval("rank2", confidence_level=0.9, random_state=0),
    )
    assert corners[:, 0].max() == 4


def test_open_set():
    display = OpenSetDisplay.from_predictions(**OPEN_SET, k=2)
    assert_allclose(display.line_.get_data(), skcmc.open_set_curve(**OPEN_SET, k=2)[:2])
    assert legend(display.ax_) == [
        f"DIR = {skcmc.dir_at_fpir(**OPEN_SET, k=2):.2f} at FPIR 0.01"
    ]
    model = LinearDiscriminantAnalysis().fit(X[Y < 6], Y[Y < 6])
    assert_allclose(
        OpenSetDisplay.from_estimator(model, X, Y).dir,
        skcmc.open_set_curve(Y, model.decision_function(X), labels=range(6))[1],
    )


def test_zoo():
    zoo, display = skcmc.menagerie(Y, SCORES), ZooDisplay.from_estimator(MODEL, X, Y)
    drawn = np.vstack([line.get_xydata() for line in display.line_])
    assert sorted(drawn.tolist()) == sorted(
        np.c_[zoo.genuine_mean, zoo.impostor_mean].tolist()
    )
    named = {int(text.get_text()) for text in display.ax_.texts}
    assert named
    assert named <= set(zoo.identities[zoo.animals != "normal"])
    embedded = ZooDisplay.from_estimator(
        MODEL, X, Y, response_method="transform", metric="cosine"
    )
    assert embedded.genuine_mean.mean() < embedded.impostor_mean.mean()


@pytest.mark.parametrize("n_zoos", [1, 2])
def test_the_zoo_legend_covers_no_point(n_zoos):
    genuine, impostor = np.random.default_rng(0).random((2, 400))
    animals = np.resize(["normal", "dove", "worm", "chameleon", "phantom"], 400)
    zoo = ZooDisplay(genuine_mean=genuine, impostor_mean=impostor, animals=animals)
    _, ax = plt.subplots()
    for index in range(n_zoos):
        zoo.plot(ax, name=f"model {index}")
    assert len(legend(ax)) == 5 * n_zoos
    points = ax.transData.transform(np.c_[genuine, impostor])
    assert ax.bbox.count_contains(points) == 400
    assert ax.get_legend().get_window_extent().count_contains(points) == 0


def test_report():
    report = RecognitionReportDisplay.from_predictions(
        Y, {"a": SCORES, "b": MODEL.predict_proba(X)}, ties="first"
    )
    pairs = skcmc.evaluate_verification(Y, SCORES)
    assert len(report.figure_.axes) == 5
    assert auc(*report.roc_["a"].line_.get_data()) == pytest.approx(pairs.auc, abs=1e-3)
    recall, precision = report.precision_recall_["a"].line_.get_data()
    assert -np.diff(recall) @ precision[:-1] == pytest.approx(
        pairs.average_precision, abs=1e-3
    )
    assert report.confusion_matrix_["b"].confusion_matrix.trace() == 240 * MODEL.score(
        X, Y
    )
    assert report.cmc_["b"].line_.get_color() == report.roc_["b"].line_.get_color()


def test_report_leaves_out_what_cannot_be_read():
    assert not RecognitionReportDisplay.from_predictions(
        range(41), np.eye(41)
    ).confusion_matrix_
    y = np.arange(200_000) % 2
    report = RecognitionReportDisplay.from_predictions(
        y, np.random.default_rng(0).normal(y)
    )
    assert len(report.figure_.axes) == 2
    assert len(report.roc_[None].fpr) < 20_000


@pytest.mark.parametrize("name", AWKWARD)
def test_names_show_as_typed(name):
    y = np.array([*AWKWARD, *"abcdefghi"])
    report = RecognitionReportDisplay.from_predictions(y[Y], {name: SCORES}, labels=y)
    zoo = ZooDisplay.from_predictions(
        np.char.add(name, y)[Y], SCORES, labels=np.char.add(name, y), name=name
    )
    for ax in (
        *report.figure_.axes[:3],
        zoo.ax_,
        OpenSetDisplay.from_predictions(**OPEN_SET, name=name).ax_,
    ):
        assert legend(ax)[0].startswith(name)
        assert "$" not in name or not ax.get_legend().get_texts()[0].get_parse_math()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CMCDisplay(ranks=[1, 2], rates=[1]).plot(), "equal lengths"),
        (
            lambda: CMCDisplay(ranks=[1], rates=[1]).plot(plot_chance_level=True),
            "chance_rates",
        ),
        (
            lambda: CMCDisplay.from_result(skcmc.evaluate_verification(Y, SCORES)),
            "evaluate_identification",
        ),
        (lambda: CMCDisplay.from_cv_results({}, X, Y), "return_estimator"),
        (
            lambda: CMCDisplay.from_estimator(MODEL, X, Y, response_method="predict"),
            "response_method",
        ),
        (lambda: CMCDisplay.from_estimator(MODEL, X, Y, metric="cosine"), "^metric "),
        (lambda: RecognitionReportDisplay.from_results({"a": 0.5}), "float"),
    ],
)
def test_misuse_leaves_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()


def test_a_margin_is_no_open_set_score():
    model = skcmc.GalleryClassifier().fit([[0], [10]], [0, 1])
    with pytest.raises(ValueError, match="two identities"):
        OpenSetDisplay.from_estimator(model, [[1], [9], [100]], [0, 1, 9])
