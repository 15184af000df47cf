"""The best threshold, the FROC and the miss rate, beside a try of every threshold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcmc import DetectionThresholdDisplay, detection_f1_score, evaluate_detections
from tests.detection import loops
from tests.detection.scenes import A, B, F, detections, objects, quiet, random_scenes

pytestmark = quiet

RATES = [10 ** (i / 4) / 100 for i in range(9)]  # logspace can miss 0.1 by a bit


def froc(y_true, y_pred, label):
    true, found = (
        [box for box in side if label in (None, box.label)]
        for side in loops.match(y_true, y_pred)
    )
    points = []
    for threshold in [np.inf, *sorted({box.score for box in found}, reverse=True)]:
        is_hit = [bool(box.partner) for box in found if box.score >= threshold]
        recall = sum(is_hit) / len(true) if true else np.nan
        points.append((is_hit.count(False) / len(y_true), recall, threshold))
    return points


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize(("seed", "n_images"), [*enumerate([1, 2, 3, 10, 10, 30])])
def test_against_loops(seed, n_images, tied):
    scenes = random_scenes(seed, n_images, tied=tied)
    result = evaluate_detections(*scenes)
    miss_rates = []
    for label in [None, *result.labels]:
        points = froc(*scenes, label)
        assert_allclose(np.transpose(result.froc_curve(label)), points)
        recalls = [max(r for fp, r, _ in points if fp <= x) for x in RATES]
        miss_rates.append(np.prod(np.maximum(1 - np.array(recalls), 1e-10)) ** (1 / 9))
    assert result.summary("lamr")["lamr"] == pytest.approx(np.nanmean(miss_rates[1:]))


@pytest.mark.parametrize("protocol", ["voc", "coco"])
@pytest.mark.parametrize("seed", range(6))
def test_max_f1_is_the_best_of_all_thresholds(seed, protocol):
    y_true, y_pred = random_scenes(seed, 2 + seed)
    y_pred = [item | {"scores": item["scores"].astype(np.float32)} for item in y_pred]
    result = evaluate_detections(y_true, y_pred, protocol=protocol)
    f1, threshold = max(
        (
            round(
                detection_f1_score(
                    y_true, y_pred, protocol=protocol, score_threshold=t
                ),
                12,
            ),
            t,
        )
        for t in [*(np.arange(11, dtype=np.float32) / 10).tolist(), np.inf]
    )
    assert result.summary("max_f1")["max_f1"] == pytest.approx(f1)
    assert result.best_threshold() == threshold


def test_of_equally_good_thresholds_the_highest_wins():
    found = detections((A, 4), (F, 3), (F, 2), (B, 1))
    assert evaluate_detections(objects(A, B), found).best_threshold() == 4


@pytest.mark.parametrize("found", [detections(), detections((F, 0.5))])
def test_without_a_hit(found):
    result = evaluate_detections(objects(A) * 3, found * 3)
    assert result.best_threshold() == np.inf
    assert result.summary(["max_f1", "lamr"]) == {"max_f1": 0, "lamr": 1}
    assert result.confidence_interval("max_f1", n_resamples=9).low == 0
    assert result.confidence_interval("lamr", n_resamples=9).high == 1


def test_the_display_shows_the_counts_at_each_threshold():
    result = evaluate_detections(*random_scenes(0, n_images=300, tied=False))
    display = DetectionThresholdDisplay.from_result(result, name="_$a$")
    assert len(display.thresholds) <= 1001
    for point in range(0, len(display.thresholds), 97):
        rows = result.rows(score_threshold=display.thresholds[point])
        tp, fp, fn = (rows[key][:3] for key in ("tp", "fp", "fn"))
        expected = [tp / (tp + fp), tp / (tp + fn), 2 * tp / (2 * tp + fp + fn)]
        drawn = [line.get_ydata()[point] for line in display.line_]
        assert_allclose(drawn, np.mean(expected, axis=1))
    (best,) = display.line_[2].get_markevery()
    assert display.thresholds[best] == result.best_threshold()
    assert display.ax_.get_legend().get_texts()[0].get_text() == "_$a$: Precision"

    other = DetectionThresholdDisplay.from_result(result, name="b", ax=display.ax_)
    colors = [line.get_color() for line in display.line_ + other.line_]
    assert list(map(colors.index, colors)) == [0, 0, 0, 3, 3, 3]
    with pytest.raises(ValueError, match="no curve"):
        DetectionThresholdDisplay.from_predictions(objects(A), detections())
