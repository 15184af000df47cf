"""Several runs draw as their mean with a band, and the CMC is ready for a paper."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import skcmc
from tests.detection.scenes import quiet, random_scenes

pytestmark = quiet
Y, LABELS = np.arange(300) % 30, np.arange(20)
SCORES = [
    np.random.default_rng(s).normal(2.5 * (Y[:, None] == LABELS)) for s in range(4)
]
RANKS = [
    skcmc.evaluate_identification(Y, s, labels=LABELS, unmatched="ignore")
    for s in SCORES
]
PAIRS = [skcmc.evaluate_verification(Y, s, labels=LABELS) for s in SCORES]


def assert_mean_and_band(line, band, x, values):
    """Compare with the runs' values at the drawn point that is nearest to `x`."""
    xs, ys = line.get_data()
    index = np.abs(xs - x).argmin()
    own = values(xs[index])
    mean, sd = np.mean(own), np.std(own, ddof=1)
    assert ys[index] == pytest.approx(mean, abs=1e-3)
    corners = band.get_paths()[0].vertices
    heights = corners[corners[:, 0] == xs[index], 1]
    for end in (mean - sd, mean + sd):
        assert np.abs(heights - end).min() < 1e-3


@pytest.mark.parametrize(
    ("display", "results", "options", "x", "value"),
    [
        (skcmc.CMCDisplay, RANKS, {}, 2, lambda r, k: r.rank_k(int(k))),
        (skcmc.OpenSetDisplay, RANKS, {}, 0.2, lambda r, x: r.dir_at_fpir(x)),
        (skcmc.VerificationDisplay, PAIRS, {}, 0.0123, lambda r, x: r.tar_at_far(x)),
        (
            skcmc.VerificationDisplay,
            PAIRS,
            {"kind": "det"},
            0.0123,
            lambda r, x: 1 - r.tar_at_far(x),
        ),
    ],
)
def test_curves_of_recognition(display, results, options, x, value):
    drawn = display.from_result(results, name="m", **options)
    assert len(drawn.ax_.lines) == 1
    assert "+/-" in drawn.line_.get_label()
    assert_mean_and_band(
        drawn.line_, drawn.band_, x, lambda x: [value(r, x) for r in results]
    )
    each = display.from_result(results, curve_kwargs=[{}] * 4, **options)
    assert len(each.line_) == 4
    for bad in ([], [results[0], 3]):
        with pytest.raises(ValueError, match="result must come from"):
            display.from_result(bad, **options)


def test_curves_of_detection():
    results = [
        skcmc.evaluate_detections(*random_scenes(s, n_images=20)) for s in range(3)
    ]
    display = skcmc.DetectionThresholdDisplay.from_result(results)
    assert_mean_and_band(
        display.line_[1],
        display.ax_.collections[1],
        0.5,
        lambda t: [r.summary("recall", score_threshold=t)["recall"] for r in results],
    )
    display = skcmc.DetectionAPDisplay.from_result(results)
    assert_allclose(
        display.average_precision, [r.mean_average_precision for r in results]
    )
    assert display.band_ is not None


@pytest.mark.parametrize("far_scale", ["log", "linear"])
def test_the_report_takes_runs_and_an_open_set(far_scale):
    models = {"runs": list(zip(RANKS, PAIRS, strict=True)), "one": (RANKS[0], PAIRS[0])}
    report = skcmc.RecognitionReportDisplay.from_results(models, far_scale=far_scale)
    assert list(report.open_set_) == ["runs", "one"]
    assert list(report.confusion_matrix_) == ["one"]
    roc = report.roc_["runs"]
    assert roc.ax_.get_xscale() == far_scale
    assert np.trapezoid(roc.tpr, roc.fpr) == pytest.approx(roc.roc_auc, abs=2e-3)
    curve = report.precision_recall_["runs"]
    area = -np.diff(curve.recall) @ curve.precision[:-1]
    assert area == pytest.approx(
        np.mean([r.average_precision for r in PAIRS]), abs=2e-3
    )


def test_the_report_of_a_closed_set_has_a_logarithmic_far_and_no_open_set():
    report = skcmc.RecognitionReportDisplay.from_predictions(Y[:20], SCORES[0][:20])
    assert report.roc_[None].ax_.get_xscale() == "log"
    assert not report.open_set_


def test_the_y_axis_fits_every_cmc():
    display = skcmc.CMCDisplay(ranks=[1, 2, 3], rates=[0.9, 0.95, 0.96]).plot()
    assert display.ax_.get_ylim() == pytest.approx((0.9, 0.96), abs=0.003)
    skcmc.CMCDisplay(ranks=[1, 2, 3], rates=[0.5, 0.7, 1]).plot(display.ax_)
    assert display.ax_.get_ylim() == pytest.approx((0.5, 1), abs=0.02)
    flat = skcmc.CMCDisplay(ranks=[1, 2], rates=[1, 1]).plot()
    assert flat.ax_.get_ylim()[0] < 1 < flat.ax_.get_ylim()[1]


@pytest.mark.parametrize(
    ("repeats", "fusion", "note"),
    [
        (2, "median", ", median fusion"),
        (2, "best", ", best fusion"),
        (2, None, ""),
        (1, "median", ""),
    ],
)
def test_the_legend_names_the_fusion_if_anything_was_fused(repeats, fusion, note):
    labels = np.arange(3).repeat(repeats)
    result = skcmc.evaluate_identification(
        range(3), np.eye(3)[:, labels], labels=labels, fusion=fusion
    )
    display = skcmc.CMCDisplay.from_result(pickle.loads(pickle.dumps(result)))
    assert display.line_.get_label() == f"Rank-1 = 1.00{note}"


def test_the_legend_names_the_fusion_inside_a_gallery_classifier():
    X, y = SCORES[0], Y
    model = make_pipeline(skcmc.GalleryClassifier(fusion="mean")).fit(X[:60], y[:60])
    display = skcmc.CMCDisplay.from_estimator(model, X[60:], y[60:])
    assert display.line_.get_label().endswith(", mean fusion)")
    display = skcmc.CMCDisplay.from_estimator(model.fit(X[:30], y[:30]), X[60:], y[60:])
    assert "fusion" not in display.line_.get_label()
