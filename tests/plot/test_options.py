"""A Display's constructors pass each option on to the evaluation or to the drawing."""

import inspect
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_validate

import skcmc
from skcmc import (
    CMCDisplay,
    DetectionAPDisplay,
    DetectionErrorDisplay,
    DetectionPostprocessor,
    DetectionThresholdDisplay,
    OpenSetDisplay,
    PairwiseDistances,
    RecognitionReportDisplay,
    VerificationDisplay,
    ZooDisplay,
)
from tests.detection.scenes import quiet, random_scenes
from tests.plot.test_recognition_displays import MODEL, X, Y

pytestmark = quiet


def folds_of(estimator, y):
    """Return what cross_validate does, for one fold that tests on every sample."""
    rows = np.arange(len(y))
    return {"estimator": [estimator], "indices": {"train": [rows], "test": [rows]}}


class Precomputed:
    """A classifier whose input is its scores, with two columns for each identity."""

    classes_ = np.arange(8) // 2

    def decision_function(self, X):
        return X


# Identities 4 and 5 are not enrolled. The scores are rounded, so that some tie.
RNG = np.random.default_rng(0)
PROBES, LABELS = np.arange(120) % 6, Precomputed.classes_
SCORES = RNG.normal(1.5 * (PROBES[:, None] == LABELS)).round()
TRUTH, FOUND = random_scenes(0)

SEARCH_OPTIONS = [
    {"labels": np.array([0, 0, 0, 1, 2, 2, 3, 3])},
    {"score_type": "distance", "check_input": False},
    {"fusion": "best"},
    {"cameras": np.arange(120) // 6 % 2, "gallery_cameras": np.arange(8) % 2},
    {"junk_label": 3},
    {"exclude": (RNG.random(SCORES.shape) < 0.3) & (np.arange(8) % 2 == 0)},
    {"sample_weight": RNG.random(120)},
]
RANK_OPTIONS = [*SEARCH_OPTIONS, {"ties": "pessimistic"}]


def drawn(display):
    """Return the coordinates of every line and bar."""
    ax = display.ax_
    widths = [bar.get_width() for bar in ax.patches]
    return np.concatenate([widths, *(line.get_xydata().ravel() for line in ax.lines)])


def assert_same_picture(display, expected):
    assert_allclose(drawn(display), drawn(expected))


def first_name(options):
    return next(iter(options))


@pytest.mark.parametrize(
    "option", [*RANK_OPTIONS, {"unmatched": "ignore"}], ids=first_name
)
def test_options_of_the_cmc(option):
    options = {"labels": LABELS, "unmatched": "miss"} | option
    result = skcmc.evaluate_identification(PROBES, SCORES, **options)
    assert_same_picture(
        CMCDisplay.from_predictions(PROBES, SCORES, **options),
        CMCDisplay.from_result(result),
    )
    report = RecognitionReportDisplay.from_predictions(PROBES, SCORES, **options)
    assert_same_picture(report.cmc_[None], CMCDisplay.from_result(result))

    result = skcmc.evaluate_identification(PROBES, SCORES, **{"fusion": None} | options)
    expected = CMCDisplay.from_result(result)
    folds = folds_of(Precomputed(), PROBES)
    for display in (
        CMCDisplay.from_estimator(Precomputed(), SCORES, PROBES, **option),
        CMCDisplay.from_cv_results(folds, SCORES, PROBES, **option),
    ):
        assert_same_picture(display, expected)


@pytest.mark.parametrize("option", [*RANK_OPTIONS, {"k": 2}], ids=first_name)
def test_options_of_the_open_set_curve(option):
    options = {"labels": LABELS, "fusion": None} | option
    expected = skcmc.open_set_curve(PROBES, SCORES, **options)[:2]
    for display in (
        OpenSetDisplay.from_predictions(PROBES, SCORES, **options),
        OpenSetDisplay.from_estimator(Precomputed(), SCORES, PROBES, **option),
    ):
        assert_allclose(display.line_.get_data(), expected)


@pytest.mark.parametrize("option", SEARCH_OPTIONS, ids=first_name)
def test_options_of_verification(option):
    options = {"labels": LABELS} | option
    expected = skcmc.evaluate_verification(PROBES, SCORES, **options).auc
    for display in (
        VerificationDisplay.from_predictions(PROBES, SCORES, **options),
        VerificationDisplay.from_estimator(Precomputed(), SCORES, PROBES, **option),
    ):
        assert display.result.auc == expected
    report = RecognitionReportDisplay.from_predictions(
        PROBES, SCORES, unmatched="miss", **options
    )
    assert report.roc_[None].roc_auc == expected


@pytest.mark.parametrize("option", [*SEARCH_OPTIONS, {"quantile": 0.5}], ids=first_name)
def test_options_of_the_zoo(option):
    option = {"unmatched": "ignore"} | option
    options = {"labels": LABELS, "fusion": None} | option
    expected = skcmc.menagerie(PROBES, SCORES, **options)
    for display in (
        ZooDisplay.from_predictions(PROBES, SCORES, **options),
        ZooDisplay.from_estimator(Precomputed(), SCORES, PROBES, **option),
    ):
        assert_allclose(display.genuine_mean, expected.genuine_mean)
        assert_allclose(display.impostor_mean, expected.impostor_mean)
        assert display.animals.tolist() == expected.animals.tolist()


def test_options_of_an_embedding_model():
    is_probe, cameras, weights = np.arange(240) < 80, np.arange(240) % 3, 1 + Y
    metric = {"metric": "minkowski", "metric_params": {"p": 1}}
    points = MODEL.transform(X)
    result = skcmc.evaluate_identification(
        Y[is_probe],
        PairwiseDistances(points[is_probe], points[~is_probe], **metric),
        labels=Y[~is_probe],
        fusion=None,
        unmatched="ignore",
        cameras=cameras[is_probe],
        gallery_cameras=cameras[~is_probe],
        sample_weight=weights[is_probe],
    )
    options = {"is_probe": is_probe, "cameras": cameras, "sample_weight": weights}
    options |= {"response_method": "transform", **metric}
    for display in (
        CMCDisplay.from_estimator(MODEL, X, Y, **options),
        CMCDisplay.from_cv_results(folds_of(MODEL, Y), X, Y, **options),
    ):
        assert_same_picture(display, CMCDisplay.from_result(result))


def test_each_fold_takes_its_own_rows_of_the_options():
    folds = cross_validate(
        MODEL, X, Y, cv=2, return_estimator=True, return_indices=True
    )
    weights, exclude = 1 + Y, (Y[:, None] + 1) % 12 == np.arange(12)
    display = CMCDisplay.from_cv_results(
        folds, X, Y, sample_weight=weights, exclude=exclude
    )
    for fold, rows in enumerate(folds["indices"]["test"]):
        scores = folds["estimator"][fold].decision_function(X[rows])
        options = {"sample_weight": weights[rows], "exclude": exclude[rows]}
        _, rates = skcmc.cmc_curve(Y[rows], scores, **options)
        assert_allclose(display.rates[fold], rates)
    with pytest.raises(ValueError, match="same data"):
        CMCDisplay.from_cv_results(folds, X, Y, sample_weight=weights[1:])
    with pytest.raises(ValueError, match=r"^exclude has shape"):
        CMCDisplay.from_cv_results(folds, X, Y, exclude=exclude[1:])


@pytest.mark.parametrize(
    "draw",
    [
        partial(CMCDisplay.from_estimator, MODEL, X, Y),
        partial(RecognitionReportDisplay.from_predictions, Y, MODEL.predict_proba(X)),
    ],
)
def test_options_that_change_no_number(draw, capsys):
    draw(verbose=True)
    assert capsys.readouterr().err
    with pytest.raises(ValueError, match="n_jobs"):
        draw(n_jobs=0)


def test_the_report_takes_pos_label():
    report = RecognitionReportDisplay.from_predictions(
        ["same", "other"], [0.9, 0.1], pos_label="same"
    )
    assert report.roc_[None].roc_auc == 1


@pytest.mark.parametrize(
    "display", [DetectionAPDisplay, DetectionErrorDisplay, DetectionThresholdDisplay]
)
def test_options_of_detection(display):
    result = skcmc.evaluate_detections(TRUTH, FOUND, iou_threshold=0.8)
    assert_same_picture(
        display.from_predictions(TRUTH, FOUND, iou_threshold=0.8),
        display.from_result(result),
    )


@pytest.mark.parametrize("display", [DetectionAPDisplay, DetectionThresholdDisplay])
def test_a_stated_option_overrides_the_postprocessors(display):
    strict = skcmc.DetectionProtocol(iou_threshold=0.8)
    model = DetectionPostprocessor(protocol=strict)
    for stated, protocol in (({}, strict), ({"protocol": "voc"}, "voc")):
        assert_same_picture(
            display.from_estimator(model, FOUND, TRUTH, **stated),
            display.from_predictions(TRUTH, FOUND, protocol=protocol),
        )


def test_options_of_detection_in_folds():
    folds = folds_of(DetectionPostprocessor(), TRUTH)
    display = DetectionAPDisplay.from_cv_results(folds, FOUND, TRUTH, iou_threshold=0.8)
    result = skcmc.evaluate_detections(TRUTH, FOUND, iou_threshold=0.8)
    assert display.average_precision == [result.mean_average_precision]


OF_IMAGES = ("DetectionImageDisplay", "RankedListDisplay")


def constructors():
    """Yield each constructor that evaluates, with data and options that it accepts."""
    search = {"labels": LABELS, "check_input": False}
    for name in skcmc.__all__:
        if not name.endswith("Display") or name in OF_IMAGES:
            continue
        if name.startswith("Detection"):
            model, X, y, options = DetectionPostprocessor(), FOUND, TRUTH, {}
        else:
            model, X, y, options = Precomputed(), SCORES, PROBES, search
        for method, data in (
            ("from_predictions", (y, X)),
            ("from_estimator", (model, X, y)),
            ("from_cv_results", (folds_of(model, y), X, y)),
        ):
            if constructor := getattr(getattr(skcmc, name), method, None):
                yield pytest.param(constructor, data, options, id=f"{name}.{method}")


@pytest.mark.parametrize(("constructor", "data", "options"), list(constructors()))
def test_a_misspelt_option_is_refused(constructor, data, options):
    with pytest.raises(TypeError, match="unexpected keyword argument 'lables'"):
        constructor(*data, **options, lables=None)
    assert not plt.get_fignums()


@pytest.mark.parametrize(("constructor", "data", "options"), list(constructors()))
def test_drawing_parameters_take_effect(constructor, data, options):
    values = {
        "name": "mine",
        "ax": plt.subplots()[1],
        "curve_kwargs": {"color": "red"},
        "bar_kwargs": {"alpha": 0.5},
        "despine": True,
        "max_rank": 2,
        "confidence_level": 0.9,
        "plot_chance_level": True,
        "chance_level_kw": {"color": "red"},
        "plot_mean": True,
        "kind": "scores",
        "bins": 2,
        "n_named": 0,
        "far_scale": "linear",
    }
    parameters = inspect.signature(constructor).parameters
    given = {name: value for name, value in values.items() if name in parameters}
    if "kind" in given:  # histograms have no chance level
        del given["plot_chance_level"]
    display = constructor(*data, **options, **given)
    if "far_scale" in given:
        assert display.roc_["mine"].ax_.get_xscale() == "linear"
        display = display.cmc_["mine"]
    else:
        assert display.ax_ is given["ax"]
        assert not display.ax_.spines["top"].get_visible()
    assert display.ax_.get_legend().get_texts()[0].get_text().startswith("mine")
    if "curve_kwargs" in given:
        assert {line.get_color() for line in display.ax_.lines} == {"red"}
    if "bar_kwargs" in given:
        assert display.bars_[0].get_alpha() == 0.5
    if "max_rank" in given:
        assert display.line_.get_xdata().tolist() == [1, 2]
    if "confidence_level" in given:
        assert display.band_ is not None
    if "plot_chance_level" in given:
        assert display.chance_level_ is not None
    if "plot_mean" in given:
        assert "mAP" in display.line_.get_label()
    if "bins" in given:
        assert len(set(display.line_[0].get_xdata())) <= 3
    if "n_named" in given:
        assert not display.ax_.texts


@pytest.mark.parametrize("name", [n for n in skcmc.__all__ if n.endswith("Display")])
def test_every_parameter_is_documented(name):
    for method_name, method in inspect.getmembers(getattr(skcmc, name)):
        if method_name.startswith("from_") or method_name == "plot":
            words = method.__doc__.replace(",", " ").replace("**", "").split()
            assert set(inspect.signature(method).parameters) <= {"self", *words}
