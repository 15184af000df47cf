"""The VOC protocols against plain loops and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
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
@pytest.mark.parametrize("far", [[], [-np.inf, np.inf, -3, -2]])
def test_the_last_bit_of_a_score_counts_and_the_sign_of_zero_does_not(dtype, far):
    rng, n = np.random.default_rng(0), 1025
    steps = np.arange(10) * np.finfo(dtype).eps
    values = [*(0.5 + steps), *(0.75 + steps), *far] if far else steps * 1e-3
    scores = rng.choice(np.array([*values, 0.0, -0.0], dtype=dtype), n)
    labels, is_hit = rng.integers(5, size=n), rng.random(n) < 0.5
    boxes = np.arange(n)[:, None] * [20, 0, 20, 0] + [0, 0, 10, 10]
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
