"""VerificationDisplay draws scikit-learn's ROC and NumPy's histograms."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve

import skcmc
from skcmc import RecognitionReportDisplay, VerificationDisplay
from tests.plot.test_recognition_displays import AWKWARD, MODEL, SCORES, X, Y, legend
from tests.release.test_stored import STORED

KINDS = ["roc", "det", "scores"]
FLAGS = np.arange(400) % 2
LISTED = np.random.default_rng(0).normal(2 * FLAGS)
RESULT = skcmc.evaluate_verification(FLAGS, LISTED)
LONE = RESULT.by_group(FLAGS)[1]


def random_pairs(seed):
    """Return flags, similarities and weights, with ties and infinities by turns."""
    rng = np.random.default_rng(seed)
    n = [6, 300, 40_000][seed % 3]
    y = np.r_[True, False, rng.random(n) < 0.3]
    scores = rng.normal(3 * y).round([0, 1, 9, 9][seed % 4])
    if seed % 5 < 2:
        scores[2:][rng.random(n) < 0.02] = np.inf
        scores[2:][rng.random(n) < 0.02] = -np.inf
    weights = np.r_[1, 1, rng.lognormal(size=n) * (rng.random(n) < 0.9)]
    dtype = np.float32 if seed % 7 < 3 else float
    return y, scores.astype(dtype), weights if seed // 12 else None


def draw(y, scores, weights, is_distance, **options):
    return VerificationDisplay.from_predictions(
        y,
        -scores if is_distance else scores,
        score_type="distance" if is_distance else "similarity",
        sample_weight=weights,
        **options,
    )


def bars(line):
    """Return the edges, and the area of each bar."""
    x, y = line.get_data()
    return x[::2], y[1:-1:2] * np.diff(x[::2])


@pytest.mark.parametrize("seed", range(24))
def test_curves_are_within_a_pixel_of_the_full_roc(seed):
    y, scores, weights = random_pairs(seed)
    kind = KINDS[seed // 2 % 2]
    display = draw(y, scores, weights, seed % 5 % 2, kind=kind)
    far, tar, _ = roc_curve(y, scores.clip(-99, 99), sample_weight=weights)
    # Points inside the steps too, since ties make straight lines that the axes bend.
    inside = np.r_[0, np.geomspace(1e-6, 0.5, 9), 1 - np.geomspace(0.3, 1e-6, 9)]
    places = (np.arange(len(far))[:, None] + inside).ravel()
    far, tar = (np.interp(places, np.arange(len(far)), rate) for rate in (far, tar))
    ax, drawn = display.ax_, display.line_.get_xydata()
    expected = np.c_[far, tar if kind == "roc" else 1 - tar]
    assert ax.get_xlim()[0] <= 1.000001 / max((~y).sum(), 2) or weights is not None
    assert ax.get_xlim()[0] <= far[::19][far[::19] > 0].min() * 1.000001
    is_shown = (far > ax.get_xlim()[0] * 1.001) & (expected[:, 1] > ax.get_ylim()[0])
    expected, drawn = map(ax.transData.transform, (expected[is_shown], drawn))
    # A curve never turns back, so each diagonal of the picture crosses it once.
    diagonal = [1, 1 if kind == "roc" else -1]
    x = np.interp(expected @ diagonal, drawn @ diagonal, drawn[:, 0])
    assert_allclose(x, expected[:, 0], atol=0.5)
    assert len(drawn) < 16_000
    assert drawn[0, 0] == pytest.approx(ax.bbox.x0)


@pytest.mark.parametrize("seed", range(24))
def test_histograms_are_numpys(seed):
    y, scores, weights = random_pairs(seed)
    is_distance, bins = seed % 5 % 2, [None, np.arange(-20, 21) / 10][seed // 2 % 2]
    display = draw(y, scores, weights, is_distance, kind="scores", bins=bins)
    scores = -scores if is_distance else scores
    weights = np.ones(len(y)) if weights is None else weights
    for line, side in zip(display.line_, (y, ~y), strict=True):
        edges, shares = bars(line)
        used = (edges if bins is None else bins).astype(scores.dtype)
        expected = np.histogram(scores[side], used, weights=weights[side])[0]
        expected = np.trim_zeros(expected) / weights[side].sum()
        assert_allclose(shares, expected, atol=1e-12)
        missing = 1 - expected.sum()
        assert (f"({100 * missing:.3g}% " in line.get_label()) == (missing > 1e-9)
        if bins is None:
            infinite = np.average(np.isinf(scores[side]), weights=weights[side])
            assert missing == pytest.approx(infinite)
    assert display.ax_.get_xlabel() == ("Distance" if is_distance else "Score")


@pytest.mark.parametrize("step", [1, 0.01])
def test_rounded_scores_make_no_comb(step):
    scores = (np.arange(260).repeat(2) * step).astype(np.float32)
    display = draw(np.arange(520) % 2, scores, None, False, kind="scores", bins=60)
    assert_allclose(bars(display.line_[0])[1], [1 / 52] * 52)


@pytest.mark.parametrize("failure", [-99, np.finfo(float).min, -np.inf])
def test_a_failed_comparison_leaves_the_bins_alone(failure):
    scores = np.r_[failure, LISTED[1:]]
    display = draw(FLAGS, scores, None, False, kind="scores")
    assert legend(display.ax_) == ["genuine", "impostor (0.5% not shown)"]
    assert display.ax_.get_xlim()[0] > -5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scores", [[0, 1], [7, 7], [-np.inf, np.inf], [0, 5e-324]])
def test_two_pairs(kind, scores):
    display = VerificationDisplay.from_predictions([0, 1], scores, kind=kind)
    assert len(legend(display.ax_)) == 1 + (kind == "scores")
    assert np.isfinite(display.ax_.axis()).all()


@pytest.mark.parametrize("kind", KINDS)
def test_overlay_keeps_both_models_in_view(kind):
    first = VerificationDisplay.from_result(RESULT, kind=kind, name=AWKWARD[0])
    ax, limits = first.ax_, first.ax_.axis()
    second = VerificationDisplay.from_predictions(
        FLAGS[:20], LISTED[:20], kind=kind, name=AWKWARD[2], ax=ax, despine=True
    )
    assert ax.get_xlim()[0] <= limits[0]
    assert ax.get_ylim()[0] <= limits[2]
    assert legend(ax)[0].startswith(AWKWARD[0])
    assert legend(ax)[-1].startswith(AWKWARD[2])
    colors = [{line.get_color() for line in np.ravel(d.line_)} for d in (first, second)]
    assert len(colors[0] | colors[1]) == (4 if kind == "scores" else 2)
    if kind != "scores":
        assert ax.get_xlim() == pytest.approx((1 / 200, 1))
        assert second.line_.get_xdata()[0] == pytest.approx(1 / 10)


def test_a_matrix_that_is_read_again():
    with config_context(working_memory=0.004):
        large = skcmc.evaluate_verification(Y, SCORES)
    display = VerificationDisplay.from_result(large, kind="scores")
    edges, shares = bars(display.line_[1])
    impostors = SCORES[Y[:, None] != np.arange(12)]
    assert_allclose(shares, np.histogram(impostors, edges)[0] / len(impostors))


@pytest.mark.parametrize("name", ["list", "matrix", "large matrix", "large cosine"])
def test_released_pickles_draw(name):
    result = pickle.loads(STORED[f"format1 {name}"][0])
    far, frr = VerificationDisplay.from_result(result, kind="det").line_.get_data()
    assert np.interp(0, far - frr, far) == pytest.approx(result.eer)
    for line in VerificationDisplay.from_result(result, kind="scores").line_:
        assert bars(line)[1].sum() == pytest.approx(1)


def test_from_estimator():
    display = VerificationDisplay.from_estimator(MODEL, X, Y, curve_kwargs={"c": "r"})
    auc = roc_auc_score((Y[:, None] == np.arange(12)).ravel(), SCORES.ravel())
    assert legend(display.ax_) == [f"LinearDiscriminantAnalysis (AUC = {auc:.4f})"]
    assert display.line_.get_color() == "r"
    embedded = VerificationDisplay.from_estimator(
        MODEL, X, Y, response_method="transform", metric="cosine"
    )
    distances = skcmc.PairwiseDistances(MODEL.transform(X), metric="cosine")
    assert embedded.result.eer == skcmc.evaluate_verification(Y, distances).eer


@pytest.mark.parametrize(
    ("classes", "pos_label"), [([0, 1], None), (["other", "match"], "match")]
)
def test_a_binary_classifier_scores_pairs(classes, pos_label):
    features, y = LISTED[:, None], np.array(classes)[FLAGS]
    model = LogisticRegression().fit(features, y)
    display = VerificationDisplay.from_estimator(
        model, features, y, pos_label=pos_label
    )
    assert_array_equal(
        display.line_.get_data(),
        VerificationDisplay.from_result(RESULT).line_.get_data(),
    )
    two = VerificationDisplay.from_estimator(model, features, y, labels=model.classes_)
    assert two.result.n_genuine == len(y)
    with pytest.raises(ValueError, match="pos_label"):
        VerificationDisplay.from_estimator(model, features, y, pos_label="same")


def test_logarithmic_report():
    report = RecognitionReportDisplay.from_predictions(FLAGS, LISTED, far_scale="log")
    roc, alone = report.roc_[None], VerificationDisplay.from_result(RESULT)
    assert_array_equal(roc.line_.get_data(), alone.line_.get_data())
    assert (roc.ax_.get_xscale(), roc.ax_.get_xlim()) == ("log", alone.ax_.get_xlim())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "DET"}, "^kind "),
        ({"bins": 5}, "kind='scores'"),
        ({"kind": "scores", "bins": 0}, "^bins "),
        ({"kind": "scores", "bins": "auto"}, "^bins "),
        ({"kind": "scores", "bins": [1, 0]}, "^bins "),
        ({"kind": "scores", "bins": [0, np.inf]}, "^bins "),
        ({"kind": "scores", "curve_kwargs": [{}]}, "^curve_kwargs "),
        ({"result": 0.5}, "evaluate_verification"),
        ({"result": LONE}, "0 impostor"),
    ],
)
def test_misuse_leaves_no_figure(options, message):
    with pytest.raises(ValueError, match=message):
        VerificationDisplay.from_result(**{"result": RESULT} | options)
    assert not plt.get_fignums()


def test_misuse_of_the_report():
    with pytest.raises(ValueError, match=r"^far_scale "):
        RecognitionReportDisplay.from_results({"a": RESULT}, far_scale="logit")
    with pytest.raises(ValueError, match=r"results\['a'\] .* 0 impostor"):
        RecognitionReportDisplay.from_results({"a": LONE})
