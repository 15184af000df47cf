"""The Displays of precision-recall curves and of error costs."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_validate

from skcmc import (
    DetectionAPDisplay,
    DetectionErrorDisplay,
    DetectionPostprocessor,
    detection_average_precision_score,
    evaluate_detections,
)
from tests.detection.scenes import A, detections, objects, quiet, random_scenes

pytestmark = quiet
DISPLAYS = [DetectionAPDisplay, DetectionErrorDisplay]


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def area_under(line):
    recall, precision = line.get_path().vertices.T
    return abs(np.sum(np.diff(recall) * precision[1:]))


def test_a_curve_for_each_class_with_truth_whose_area_is_its_ap():
    result = evaluate_detections(*random_scenes(0), interpolation="none")
    display = DetectionAPDisplay.from_result(result, name="m")
    scores = result.average_precision[:3]
    assert legend(display) == [f"m: {k} (AP = {s:.2f})" for k, s in enumerate(scores)]
    assert_allclose([area_under(line) for line in display.line_], scores)
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == (
        "Recall",
        "Precision",
    )


def test_eighty_classes_are_drawn_as_their_mean():
    result = evaluate_detections(*random_scenes(0, n_images=300, n_classes=80))
    display, score = (
        DetectionAPDisplay.from_result(result),
        result.mean_average_precision,
    )
    assert legend(display) == [f"Mean of 80 classes (mAP = {score:.2f})"]
    assert area_under(display.line_) == pytest.approx(score, abs=0.003)
    assert len(display.plot(plot_mean=False).line_) == 80


def test_the_legend_gives_the_ap_of_the_curve_that_is_drawn():
    result = evaluate_detections(*random_scenes(0), protocol="coco")
    display = DetectionAPDisplay.from_result(result, plot_mean=True, name="m")
    map_50 = result.summary("map_50")["map_50"]
    assert map_50 > result.mean_average_precision + 0.05
    assert legend(display) == [f"m (mAP = {map_50:.2f})"]
    assert area_under(display.line_) == pytest.approx(map_50, abs=0.01)
    assert display.ax_.get_legend().get_title().get_text() == "At IoU 0.5"


def test_from_estimator():
    y_true, y_pred = random_scenes(1)
    estimator = DetectionPostprocessor(score_threshold=0.5)
    display = DetectionAPDisplay.from_estimator(estimator, y_pred, y_true, labels=[1])
    result = evaluate_detections(y_true, estimator.predict(y_pred))
    assert_array_equal(display.line_.get_ydata(), result.precision_recall_curve(1)[0])
    assert legend(display)[0].startswith("DetectionPostprocessor: 1 (AP")


@pytest.mark.parametrize("n_folds", [3, 12])
def test_from_cv_results(n_folds):
    y_true, y_pred = random_scenes(2, n_images=48)
    folds = cross_validate(
        DetectionPostprocessor(),
        y_pred,
        y_true,
        scoring=lambda _, X, y: detection_average_precision_score(y, X),
        cv=n_folds,
        return_estimator=True,
        return_indices=True,
    )
    display = DetectionAPDisplay.from_cv_results(folds, y_pred, y_true, name="m")
    scores, sd = folds["test_score"], folds["test_score"].std(ddof=1)
    assert legend(display) == [f"m (mAP = {scores.mean():.2f} +/- {sd:.2f})"]
    assert area_under(display.line_) == pytest.approx(scores.mean(), abs=0.003)
    display = DetectionAPDisplay.from_cv_results(folds, y_pred, y_true, plot_mean=False)
    assert_allclose([area_under(line) for line in display.line_], scores, atol=0.003)


def test_from_arrays_with_a_style():
    display = DetectionAPDisplay(precision=[1, 1, 0.5], recall=[0, 0.5, 1])
    display.plot(curve_kwargs={"c": "red"}, despine=True)
    assert (area_under(display.line_), display.line_.get_color()) == (0.75, "red")
    assert not display.ax_.spines["top"].get_visible()
    with pytest.raises(ValueError, match=r"labels .*2 .*1"):
        DetectionAPDisplay(precision=[1], recall=[1], labels=["a", "b"]).plot()


@pytest.mark.parametrize("display_class", DISPLAYS)
def test_overlaid_names_show_as_typed(display_class):
    names, ax = ["_first", r"$\frac$ and $5", "third"], None
    for name in names:
        scene = objects(A, labels=["_$x$"]), detections(labels=[])
        display = display_class.from_predictions(*scene, name=name, ax=ax)
        ax = display.ax_
    display.figure_.canvas.draw()
    ending = ": _$x$ (AP" if display_class is DetectionAPDisplay else " (mAP"
    assert legend(display) == [f"{name}{ending} = 0.00)" for name in names]


def test_bars_give_costs_and_counts_and_stand_side_by_side():
    a, b = (evaluate_detections(*random_scenes(seed)) for seed in (0, 1))
    first = DetectionErrorDisplay.from_result(a)
    second = DetectionErrorDisplay.from_result(
        b, ax=first.ax_, bar_kwargs={"alpha": 0.5}
    )
    errors = b.error_breakdown()
    assert_allclose([bar.get_width() for bar in second.bars_], [*errors.costs.values()])
    texts = [text.get_text() for text in second.ax_.texts[6:]]
    assert texts == [f"n = {count}" for count in errors.counts.values()]
    bars = [bar for pair in zip(first.bars_, second.bars_, strict=True) for bar in pair]
    for upper, lower in pairwise(bars):
        assert upper.get_y() + upper.get_height() <= lower.get_y() + 1e-9


@pytest.mark.parametrize("display_class", DISPLAYS)
def test_nothing_to_draw(display_class):
    with pytest.raises(ValueError, match="ground truth"):
        display_class.from_predictions(objects(), detections((A, 0.9)))
    with pytest.raises(ValueError, match="evaluate_detections"):
        display_class.from_result({"map": 0.5})
