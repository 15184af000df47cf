"""The COCO protocol gives pycocotools' figures to 1e-12."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from skcmc import box_iou, evaluate_detections
from tests.detection.scenes import in_format, quiet, random_scenes

pytestmark = quiet


def as_coco(images, n_classes):
    annotations = [
        {
            "image_id": image,
            "category_id": int(item["labels"][row]),
            "bbox": box,
            "area": item["area"][row] if "area" in item else box[2] * box[3],
            "iscrowd": "iscrowd" in item and int(item["iscrowd"][row]),
            "score": item["scores"][row] if "scores" in item else None,
        }
        for image, item in enumerate(images)
        for row, box in enumerate(item["boxes"].tolist())
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": label} for label in range(n_classes)],
        "annotations": [row | {"id": i} for i, row in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco


def run_pycocotools(y_true, y_pred, n_classes, cap, thresholds):
    """Return AP by threshold, class and area, and recall by those and depth."""
    run = COCOeval(as_coco(y_true, n_classes), as_coco(y_pred, n_classes), "bbox")
    run.params.maxDets = [1, 2, cap]
    if thresholds is not None:
        run.params.iouThrs = thresholds
    run.evaluate()
    run.accumulate()
    return run.eval["precision"][..., -1].mean(axis=1), run.eval["recall"]


def mean(values):
    return values[values > -1].mean() if (values > -1).any() else np.nan


def check(scenes, cap=100, thresholds=None, n_classes=4):
    y_true, y_pred = (in_format(side, "xywh") for side in scenes)
    ap, recall = run_pycocotools(y_true, y_pred, n_classes, cap, thresholds)
    expected = {"map": mean(ap[..., 0])}
    if thresholds is None:
        expected |= {"map_50": mean(ap[0, :, 0]), "map_75": mean(ap[5, :, 0])}
    for index, depth in enumerate([1, 2, cap]):
        expected[f"mar_{depth}"] = mean(recall[..., 0, index])
    for area, size in enumerate(["small", "medium", "large"], 1):
        expected[f"map_{size}"] = mean(ap[..., area])
        expected[f"mar_{size}"] = mean(recall[..., area, -1])

    result = evaluate_detections(
        y_true,
        y_pred,
        protocol="coco",
        box_format="xywh",
        max_detections=cap,
        iou_threshold=thresholds,
        labels=range(n_classes),
    )
    assert result.summary(expected) == pytest.approx(expected, abs=1e-12, nan_ok=True)
    by_class = [mean(ap[:, label, 0]) for label in range(n_classes)]
    assert_allclose(result.average_precision, by_class, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("cap", [3, 100])
def test_crowds_ties_inverted_boxes_and_caps(seed, cap):
    check(random_scenes(seed), cap)


@pytest.mark.parametrize("seed", range(8))
def test_ious_that_rounding_puts_on_either_side_of_a_threshold(seed):
    check(random_scenes(seed, unit=7.3))


@pytest.mark.parametrize("seed", range(6))
def test_one_class_whose_objects_compete(seed):
    check(random_scenes(seed, n_images=20, n_classes=1), n_classes=2)


@pytest.mark.parametrize(
    "thresholds", [[0.0], [0.05, 0.25], [1.0], np.linspace(0.02, 0.98, 25)]
)
def test_other_thresholds(thresholds):
    check(random_scenes(0, unit=7.3), thresholds=np.array(thresholds))


def test_a_row_of_objects_in_which_each_match_depends_on_the_last():
    row = np.arange(120.0)[:, None] * [4, 0, 4, 0] + [0, 0, 40, 40]
    y_true = [{"boxes": row, "labels": np.zeros(120), "iscrowd": row[:, 0] == 400}]
    y_pred = [{"boxes": row + 1, "labels": np.zeros(120), "scores": np.ones(120)}]
    check((y_true, y_pred), cap=300, n_classes=1)


def test_box_iou():
    y_true, y_pred = (in_format(side, "xywh") for side in random_scenes(1, unit=7.3))
    a, b = (np.vstack([item["boxes"] for item in side]) for side in (y_true, y_pred))
    expected = mask.iou(a, b, np.zeros(len(b), dtype=np.uint8))
    assert_allclose(box_iou(a, b, box_format="xywh"), expected, rtol=0, atol=1e-14)


def test_pycocotools_differs_by_taking_the_match_of_id_0_for_a_false_positive():
    boxes = np.array([[0.0, 0, 40, 40], [100, 100, 40, 40]])
    y_true = [{"boxes": boxes, "labels": [0, 0]}]
    y_pred = [y_true[0] | {"scores": [0.9, 0.8]}]
    truth = as_coco(y_true, 1)
    for annotation in truth.dataset["annotations"]:
        annotation["id"] -= 1
    truth.createIndex()
    run = COCOeval(truth, as_coco(y_pred, 1), "bbox")
    run.evaluate()
    run.accumulate()
    # A false positive and then a hit: precision 1/2, at 51 of the 101 recalls.
    assert run.eval["precision"][..., 0, -1].mean() == pytest.approx(51 / 101 / 2)
    ours = evaluate_detections(y_true, y_pred, protocol="coco", box_format="xywh")
    assert ours.mean_average_precision == 1


def test_a_pile_in_which_each_match_depends_on_all_earlier_ones():
    rng = np.random.default_rng(0)
    true, found = (rng.normal([20, 20, 80, 80], 4, (n, 4)) for n in (120, 200))
    y_true = [{"boxes": true, "labels": np.zeros(120), "iscrowd": np.arange(120) == 7}]
    y_pred = [{"boxes": found, "labels": np.zeros(200), "scores": rng.random(200)}]
    check((y_true, y_pred), cap=300, n_classes=1)


def test_detections_that_rounding_puts_half_inside_a_crowd():
    rng = np.random.default_rng(0)
    y_true, y_pred = [], []
    for edge, half in rng.integers([100, 1], [999, 99], (200, 2)) / 10:
        true = np.array([[0, edge, 50, 200], [300, 0, 340, 40]])
        found = np.array([[8, edge - half, 16, edge + half], true[1]])
        y_true.append({"boxes": true, "labels": [0, 0], "iscrowd": [1, 0]})
        y_pred.append({"boxes": found, "labels": [0, 0], "scores": [0.9, 0.8]})
    check((y_true, y_pred), n_classes=1)
