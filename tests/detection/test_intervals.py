"""Intervals and comparisons: resampled images, and whether they cover."""

import numpy as np
import pytest

from benchmarks.simulated_detector import detection_results
from skcmc import EvaluationWarning, compare, evaluate_detections
from tests.detection.scenes import (
    A,
    changed,
    detections,
    in_format,
    objects,
    quiet,
    random_scenes,
)


@quiet
def test_every_statistic_lies_in_its_interval():
    result = evaluate_detections(*random_scenes(1, n_images=30), protocol="coco")
    for name, value in result.summary().items():
        low, high = result.confidence_interval(name, n_resamples=20, random_state=0)
        assert 0 <= low < value < high <= 1
    assert np.isnan(result.confidence_interval("map_52")).all()
    assert np.isnan(compare(result, result, "map_52")).all()


@pytest.mark.parametrize("protocol", ["voc", "coco"])
@pytest.mark.parametrize(
    ("found", "ends"), [(detections(), (0, 0.09)), (detections((A, 1)), (0.91, 1))]
)
def test_finding_nothing_or_everything_still_leaves_a_width(protocol, found, ends):
    result = evaluate_detections(objects(A) * 40, found * 40, protocol=protocol)
    interval = result.confidence_interval("map", n_resamples=20, random_state=0)
    assert interval == pytest.approx(ends, abs=0.01)


def test_one_image_gives_no_interval():
    result = evaluate_detections(objects(A), detections((A, 0.9)))
    with pytest.warns(EvaluationWarning, match="fewer than two images"):
        assert np.isnan(result.confidence_interval("map")).all()


def test_intervals_cover_and_equal_detectors_seldom_differ_with_rare_classes():
    rng = np.random.default_rng(0)
    truth = detection_results(rng, 20_000)[0].mean_average_precision
    covers, rejects, widths, estimates = [], [], [], []
    for _ in range(120):
        a, b = detection_results(rng, 80, n_models=2)
        low, high = a.confidence_interval("map", n_resamples=30, random_state=rng)
        pvalue = compare(a, b, "map", n_resamples=20, random_state=rng).pvalue
        covers.append(low <= truth <= high)
        rejects.append(pvalue < 0.05)
        widths.append(high - low)
        estimates.append(a.mean_average_precision)
    assert np.mean(covers) > 0.9
    assert np.mean(rejects) < 0.1
    assert np.mean(widths) < 5.5 * np.std(estimates)  # not merely by being wide


@quiet
def test_a_better_detector_is_told_apart():
    y_true, y_pred = random_scenes(2, n_images=60)
    perfect = [item | {"scores": np.ones(len(item["boxes"]))} for item in y_true]
    a, b = (evaluate_detections(y_true, found) for found in (perfect, y_pred))
    assert a.labels.tolist() != b.labels.tolist()
    comparison = compare(a, b, "map", n_resamples=50, random_state=0)
    assert comparison.difference == pytest.approx(1 - b.mean_average_precision)
    assert comparison.low > 0


@quiet
def test_the_order_of_classes_and_of_true_boxes_and_their_format_do_not_matter():
    y_true, y_pred = random_scenes(3, unit=7.3)
    backwards = [{key: values[::-1] for key, values in item.items()} for item in y_true]
    a = evaluate_detections(y_true, y_pred)
    for truth, options in [
        (backwards, {"labels": [2, 1, 0]}),
        (in_format(y_true, "cxcywh"), {"box_format": ("cxcywh", "xyxy")}),
    ]:
        b = evaluate_detections(truth, y_pred, **options)
        assert compare(a, b, "map", n_resamples=20, random_state=0).pvalue > 0.05


def with_ids(images, first):
    return [item | {"image_id": i} for i, item in enumerate(images, first)]


@quiet
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:-1], {}, "8 images against 7"),
        (lambda t: with_ids(t, 1), {}, "image 0 has image_id 0 against 1"),
        (lambda t: changed(t, "boxes", lambda b: b + 1), {}, "truth of image 0"),
        (lambda t: changed(t, "labels", lambda k: k + 1), {}, "truth of image 0"),
        (lambda t: changed(t, "difficult", np.logical_not), {}, "truth of image 0"),
        (list, {"labels": [0, 1]}, "true boxes against"),
        (list, {"protocol": "voc07"}, "rules differ .*'voc'.* against .*'voc07'"),
        (list, {"iou_threshold": 0.75}, "rules differ"),
    ],
)
def test_other_images_truth_or_rules_are_refused(change, options, message):
    y_true, y_pred = random_scenes(4)
    a = evaluate_detections(with_ids(y_true, 0), y_pred)
    other = change(y_true)
    b = evaluate_detections(other, y_pred[: len(other)], **options)
    with pytest.raises(ValueError, match=message):
        compare(a, b, "map")


@quiet
def test_the_interval_of_max_f1_is_the_same_for_float32_scores():
    truth, found = random_scenes(0, n_images=30)
    narrow = [item | {"scores": np.float32(item["scores"])} for item in found]
    wide = [item | {"scores": item["scores"].astype(float)} for item in narrow]
    first, second = (
        evaluate_detections(truth, side).confidence_interval("max_f1", random_state=0)
        for side in (narrow, wide)
    )
    assert first == second
