"""The VOC protocols against plain loops and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.metrics import average_precision_score, precision_recall_curve

from skcmc import detection_average_precision_score, evaluate_detections
from tests.detection import loops
from tests.detection.scenes import VOC, quiet, random_scenes

pytestmark = quiet
LABELS = [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "interpolation", ["all-point", "11-point", "none", tuple(np.arange(0, 1.1, 0.1))]
)
def test_average_precision(seed, interpolation):
    scenes = random_scenes(seed, n_images=12)
    matched = loops.match(*scenes)
    expected = [loops.average_precision(*matched, k, interpolation) for k in LABELS]
    found = detection_average_precision_score(
        *scenes,
        protocol=VOC.replace(interpolation=interpolation),
        labels=LABELS,
        average=None,
    )
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("threshold", [0, 0.1, 0.25, 0.5, 0.8])
@pytest.mark.parametrize("strict", [True, False])
def test_counts(seed, threshold, strict):
    scenes = random_scenes(seed)
    objects, detections = loops.match(
        *scenes, lambda iou: iou > threshold if strict else iou >= threshold
    )
    protocol = VOC.replace(strict=strict, iou_threshold=threshold)
    result = evaluate_detections(*scenes, protocol=protocol, labels=LABELS)
    for counts, boxes in [
        (result.tp, [box for box in detections if box.partner]),
        (result.fp, [box for box in detections if not box.partner]),
        (result.fn, [box for box in objects if not box.partner]),
    ]:
        assert counts.tolist() == [sum(b.label == k for b in boxes) for k in LABELS]


@pytest.mark.parametrize("seed", range(6))
def test_grouped_ties_give_scikit_learns_curve_and_ap_times_recall(seed):
    y_true, y_pred = random_scenes(seed, n_images=20)
    for item in (*y_true, *y_pred):  # ties are matched in coordinate order
        flags = [item[key] for key in ("difficult", "iscrowd") if key in item]
        order = np.lexsort([*flags, *item["boxes"].T[::-1]])
        item.update({key: values[order] for key, values in item.items()})
    objects, detections = loops.match(y_true, y_pred)
    result = evaluate_detections(y_true, y_pred, ties="group", interpolation="none")
    for label in range(3):
        own = [box for box in detections if box.label == label]
        hits, scores = [bool(box.partner) for box in own], [box.score for box in own]
        reached = sum(hits) / sum(box.label == label for box in objects)
        assert result.average_precision[label] == pytest.approx(
            average_precision_score(hits, scores) * reached, abs=1e-12
        )
        precision, recall, thresholds = precision_recall_curve(hits, scores)
        expected = precision, recall * reached, thresholds
        for pair in zip(result.precision_recall_curve(label), expected, strict=True):
            assert_allclose(*pair, atol=1e-12)


def test_weighted_mean_weighs_classes_by_their_objects():
    scenes = random_scenes(0)
    objects, detections = loops.match(*scenes)
    each = [loops.average_precision(objects, detections, b.label) for b in objects]
    found = detection_average_precision_score(*scenes, average="weighted")
    assert found == pytest.approx(np.mean(each))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("others", [[], [0.5, 0.75, -3, -np.inf, np.inf]])
def test_the_last_bit_of_a_score_counts_and_the_sign_of_zero_does_not(dtype, others):
    rng, n = np.random.default_rng(0), 1025
    steps = np.arange(10) * np.finfo(dtype).eps
    values = np.add.outer(others, steps).ravel()
    scores = rng.choice(np.array([*values, 0.0, -0.0], dtype=dtype), n)
    labels, is_hit = rng.integers(5, size=n), rng.random(n) < 0.5
    boxes = row_of_boxes(n)
    found = detection_average_precision_score(
        [{"boxes": boxes[is_hit], "labels": labels[is_hit]}],
        [{"boxes": boxes, "labels": labels, "scores": scores}],
        interpolation="none",
        average=None,
    )
    places = np.argsort(np.argsort(-scores, kind="stable"))
    expected = [
        average_precision_score(is_hit[labels == k], -places[labels == k])
        for k in range(5)
    ]
    assert_allclose(found, expected, rtol=1e-12)


def row_of_boxes(n):
    return np.arange(n)[:, None] * [20, 0, 20, 0] + [0, 0, 10, 10]


def test_a_recall_level_is_reached_as_the_rounded_quotient_says():
    """Class k has k + 1 objects, and a false positive after each hit."""
    labels = np.arange(100).repeat(np.arange(1, 101))
    boxes, scores = row_of_boxes(len(labels)), -np.arange(2.0 * len(labels))
    found = np.hstack([boxes, np.add(boxes, [0, 50, 0, 50])]).reshape(-1, 4)
    ours = detection_average_precision_score(
        [{"boxes": boxes, "labels": labels}],
        [{"boxes": found, "labels": labels.repeat(2), "scores": scores}],
        interpolation="101-point",
        average=None,
    )
    for n, value in enumerate(ours, 1):
        tp = np.arange(1, n + 1)
        first = tp[(tp / n).searchsorted(np.linspace(0, 1, 101))]
        assert value == pytest.approx(np.mean(first / (2 * first - 1)), rel=1e-12)


def test_a_tie_does_not_reach_into_the_next_class():
    boxes = row_of_boxes(3)
    y_true = [{"boxes": boxes[:2], "labels": [0, 1]}]
    y_pred = [{"boxes": boxes, "labels": [0, 1, 1], "scores": [0.5] * 3}]
    result = evaluate_detections(y_true, y_pred, ties="group")
    assert result.average_precision.tolist() == [1, 1 / 2]


def test_hundreds_of_iou_thresholds():
    scenes = random_scenes(0, n_images=20, n_classes=1)
    thresholds = np.linspace(0.2, 0.7, 300)
    many, *each = (
        evaluate_detections(*scenes, protocol="coco", iou_threshold=chosen)
        for chosen in (thresholds, *np.split(thresholds, 30))
    )
    for name in ("map", "mar_100"):
        expected = np.mean([result.summary(name)[name] for result in each])
        assert many.summary(name)[name] == pytest.approx(expected)
    assert_equal(many.rows("detection"), each[0].rows("detection"))
