"""Small inputs on which other tools go wrong, with the right values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skcmc import (
    EvaluationWarning,
    box_iou,
    detection_average_precision_score as mean_ap,
    evaluate_detections,
)
from tests.detection.scenes import COCO, VOC, A, B, F, detections, objects

PROTOCOLS = ["voc", "voc07", "coco"]


def grid(n):
    return [[60 * i, 20, 60 * i + 40, 50] for i in range(1, n + 1)]


def all_found(boxes, **keys):
    return detections(*((box, 0.9) for box in boxes), **keys)


def map_50(y_true, y_pred):
    return evaluate_detections(y_true, y_pred, protocol="coco").summary()["map_50"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_detections_score_zero(protocol):
    assert mean_ap(objects(A), detections(), protocol=protocol) == 0


def test_an_undetected_object_counts():
    assert mean_ap(objects(A, B), detections((A, 0.9), (F, 0.8))) == 0.5


def test_an_iou_of_exactly_one_half():
    scene = objects([0, 0, 40, 40]), detections(([0, 0, 40, 20], 0.9))
    assert mean_ap(*scene) == 0
    assert mean_ap(*scene, protocol=VOC.replace(strict=False)) == 1
    assert map_50(*scene) == 1


def test_a_detection_whose_best_box_is_taken():
    y_true = objects([0, 0, 100, 100], [20, 0, 120, 100])
    y_pred = detections(([0, 0, 100, 100], 0.9), ([5, 0, 105, 100], 0.8))
    assert mean_ap(y_true, y_pred) == 0.5
    assert mean_ap(y_true, y_pred, protocol="voc07") == pytest.approx(6 / 11)
    assert map_50(y_true, y_pred) == 1


def test_a_recall_of_exactly_three_tenths():
    scene = objects(*grid(10)), all_found(grid(3))
    assert mean_ap(*scene, protocol="voc07") == pytest.approx(4 / 11)
    py_faster_rcnn = VOC.replace(interpolation=np.arange(0, 1.1, 0.1))
    assert mean_ap(*scene, protocol=py_faster_rcnn) == pytest.approx(3 / 11)


def test_difficult_boxes_are_left_out_except_by_coco():
    scene = objects(A, B, F, difficult=[0, 1, 1]), detections((B, 0.9), (A, 0.8))
    assert mean_ap(*scene) == 1
    assert mean_ap(*scene, protocol="coco") == pytest.approx(67 / 101)
    assert "2 difficult objects" in repr(evaluate_detections(*scene, protocol="coco"))


def test_a_class_without_ground_truth_stays_out_of_the_mean():
    scene = objects(A), detections((A, 0.9), (F, 0.9), labels=[1, 2])
    assert mean_ap(*scene) == 1
    assert_array_equal(mean_ap(*scene, average=None), [1, np.nan])


@pytest.mark.parametrize(("boxes", "in_order"), [([A, F], 1), ([F, A], 0.5)])
def test_tied_scores(boxes, in_order):
    assert mean_ap(objects(A), all_found(boxes)) == in_order
    assert mean_ap(objects(A), all_found(boxes), ties="group") == 0.5


def test_more_objects_than_cocos_cap():
    scene = objects(*grid(150)), all_found(grid(150))
    with pytest.warns(EvaluationWarning, match="50 .*max_detections"):
        assert mean_ap(*scene, protocol="coco") == pytest.approx(67 / 101)
    summary = evaluate_detections(*scene, protocol="coco", max_detections=300).summary()
    assert summary["map"] == summary["mar_300"] == 1


def test_a_chosen_cap_that_cuts_only_spare_detections_is_no_mistake():
    scene = objects(A), detections((A, 0.9), (F, 0.8))
    assert mean_ap(*scene, max_detections=1) == 1
    assert mean_ap(*scene, protocol=COCO.replace(max_detections=1)) == 1


def test_an_inverted_detection_is_a_false_positive():
    with pytest.warns(EvaluationWarning, match="1 of 2 .*image 0"):
        assert mean_ap(objects(A), detections(([50, 10, 20, 40], 0.9), (A, 0.8))) == 0.5


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_identical_boxes_match_at_a_threshold_of_one(protocol):
    boxes = np.random.default_rng(0).uniform(1, 99, (50, 4))
    options = {"protocol": protocol, "iou_threshold": 1, "box_format": "xywh"}
    assert mean_ap(objects(*boxes), all_found(boxes), **options) == 1


@pytest.mark.parametrize(
    ("misread", "cause"),
    [
        (lambda b: b / 1000, "normalized"),
        (lambda b: b[:, [1, 0, 3, 2]], "yxyx"),
        (lambda b: np.hstack([b[:, :2], b[:, 2:] - b[:, :2]]), "'xywh'"),
    ],
)
def test_detections_in_other_units_or_another_layout(misread, cause):
    with pytest.raises(ValueError, match=cause):
        mean_ap(objects(*grid(12)), all_found(misread(np.array(grid(12)))))
    with pytest.warns(EvaluationWarning, match=cause) as caught:  # may be chance
        assert mean_ap(objects(*grid(1)), all_found(misread(np.array(grid(1))))) == 0
    assert {warning.filename for warning in caught} == {__file__}


def test_classes_that_are_named_differently():
    scene = objects(A, B, labels=["cat", "dog"]), all_found([A, B], labels=["0", "1"])
    with pytest.warns(EvaluationWarning, match="'cat' as '0', 'dog' as '1'.*class_map"):
        assert mean_ap(*scene) == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_merely_poor_detector_gives_no_warning(seed):
    rng = np.random.default_rng(seed)

    def image(n):
        corners, labels = rng.uniform(0, 300, (n, 2)), rng.integers(4, size=n)
        boxes = np.hstack([corners, corners + rng.uniform(30, 200, (n, 2))])
        return {"boxes": boxes, "labels": labels, "scores": rng.random(n)}

    assert mean_ap(*([image(n) for _ in range(40)] for n in (3, 30))) < 0.05


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("y_pred", [detections(), detections((A, 0.9))])
def test_no_ground_truth_is_undefined(protocol, y_pred):
    with pytest.warns(EvaluationWarning, match="y_true .*NaN"):
        result = evaluate_detections(objects(), y_pred, protocol=protocol)
    assert np.isnan(list(result.summary().values())).all()
    assert np.isnan(result.confidence_interval("map")).all()
    assert np.isnan(list(result.error_breakdown().costs.values())).all()
    assert result.confusion_matrix().sum() == len(y_pred[0]["boxes"])
    assert "0 objects" in repr(result)


def test_box_iou_of_pixels_and_of_no_boxes():
    assert (
        box_iou([[1, 1, 4, 4]], [[4, 4, 4, 4]], box_format="xyxy_inclusive") == 1 / 16
    )
    assert box_iou([], [A, B]).shape == (0, 2)
    assert box_iou([[5, 5, 5, 5]], [[5, 5, 5, 5]]) == 0
    assert box_iou(np.uint8([[0, 0, 200, 200]]), np.uint8([[0, 0, 200, 100]])) == 0.5
