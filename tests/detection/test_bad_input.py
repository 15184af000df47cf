"""Bad input gets an error that says what was found, where, and how to fix it."""

import numpy as np
import pytest

from skcmc import (
    DetectionProtocol,
    box_iou,
    detection_average_precision_score,
    detection_f1_score,
    evaluate_detections,
)
from tests.detection.scenes import A, B, detections, objects

TRUTH, FOUND = objects(A), detections((A, 0.9))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (objects(A, [50, 10, 20, 40]), r"y_true, image 1, box 1 .*box_format='xywh'"),
        (objects(A, [0, np.nan, 9, 9]), "y_true, image 1, box 1"),
        (objects(A, [0, None, 9, 9]), "y_true, image 1, box 1"),
        (objects([0, 0, np.inf, 9]), "image 1, box 0 .*inf"),
        (objects(*A), r"y_true\[1\]\['boxes'\].*\(4,\)"),
        (objects([*A, 0.9]), r"y_true\[1\].*\(1, 5\)"),
        (objects(A, [1, 2]), r"y_true\[1\]\['boxes'\]"),
        (objects(["0", "0", "9", "9"]), r"y_true\[1\].*'0'"),
        (objects(A, labels=[1, 2]), r"image 1 .*'labels'.*\(2,"),
        (objects(labels=[1]), "image 1 .*'labels'"),
        (objects(A, labels=["cat"]), r"y_true\[0\].* int .*y_true\[1\].* str"),
        (objects(A, labels=[None]), r"y_true\[1\]\['labels'\]\[0\] is None"),
        (objects(A, labels=np.array([np.nan])), r"\['labels'\]\[0\] is nan"),
        (objects(A, labels=np.array([[0, 1]])), r"y_true\[1\]\['labels'\].*\(1, 2\)"),
        (objects(A, area=[-1]), "image 1, box 0 .*area -1"),
        (objects(A, iscrowd=[2]), "image 1, box 0 .*iscrowd 2"),
        (objects(A, difficult=[0, 1]), "image 1 .*'difficult'"),
        ([{"boxes": [A]}], "image 1 .*'labels'"),
        ([np.array([A])], "image 1 .*ndarray"),
    ],
)
def test_a_bad_image_of_ground_truth(image, message):
    with pytest.raises(ValueError, match=message):
        evaluate_detections(TRUTH + image, FOUND * 2)


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        (TRUTH, objects(A, B, scores=[0.9]), "image 0 .*'scores'"),
        (TRUTH, objects(A, scores=[[0.9, 0.1]]), r"'scores'.*\(1, 2\)"),
        (
            TRUTH,
            detections((A, 1), (B, np.nan)),
            "y_pred, image 0, box 1 .*nan",
        ),
        (TRUTH, detections(([np.nan] * 4, 1)), "y_pred, image 0, box 0"),
        (TRUTH, detections((A, 1), labels=["1"]), "y_true.* int .*y_pred.* str"),
        (FOUND, TRUTH, "y_pred .*image 0 .*'scores'"),
        (TRUTH, FOUND * 2, "1 images against 2"),
        (TRUTH, None, "y_pred .*NoneType"),
        (TRUTH, np.array(1), "y_pred .*ndarray"),
        (TRUTH[0], FOUND[0], "y_true .*got dict"),
        ([], [], "y_true is empty"),
        (objects(image_id=1), detections(image_id="1"), "image_id 1 against '1'"),
    ],
)
def test_bad_detections_and_sides_that_disagree(y_true, y_pred, message):
    with pytest.raises(ValueError, match=message):
        evaluate_detections(y_true, y_pred)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "pascal"}, "protocol .*'voc07'.*'pascal'"),
        ({"iou_threshold": 50}, "iou_threshold .*50"),
        ({"iou_threshold": "0.5"}, "iou_threshold .*'0.5'"),
        ({"iou_threshold": []}, "iou_threshold"),
        ({"iou_threshold": [0.5, 0.5]}, "iou_threshold"),
        ({"interpolation": 11}, "interpolation .*11"),
        ({"max_detections": 0}, "max_detections .*0"),
        ({"max_detections": [1, 10, 100]}, "max_detections .*100"),
        ({"box_format": "yxyx"}, "box_format .*'xywh'"),
        ({"box_format": ("xyxy",)}, "box_format .*'xywh'"),
        ({"labels": []}, "labels"),
        ({"labels": [1, 1]}, r"labels .*\[1, 1\]"),
        ({"labels": ["1"]}, "labels .*str.*int"),
        ({"ties": "first"}, "ties .*'group'.*'first'"),
        ({"average": "micro"}, "average .*'micro'"),
    ],
)
def test_a_bad_option(options, message):
    with pytest.raises(ValueError, match=message):
        detection_average_precision_score(TRUTH, FOUND, **options)


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        (np.nan, "score_threshold"),
        ([0.5], "score_threshold"),
        ({"1": 0.5}, "score_threshold .*class 1"),
        ({1: None}, r"score_threshold\[1\]"),
    ],
)
def test_a_bad_score_threshold(threshold, message):
    with pytest.raises(ValueError, match=message):
        detection_f1_score(TRUTH, FOUND, score_threshold=threshold)


@pytest.mark.parametrize(
    "field", [{"matching": "kitti"}, {"strict": "no"}, {"area_limits": (9, 1)}]
)
def test_a_bad_protocol(field):
    with pytest.raises(ValueError, match=f"{next(iter(field))} "):
        DetectionProtocol(**field)


@pytest.mark.parametrize("name", ["mAP", "rank1", "mar_0", "map_101", 50])
def test_an_unknown_statistic(name):
    with pytest.raises(ValueError, match=f"{name!r}.* map_<percent>"):
        evaluate_detections(TRUTH, FOUND).summary([name])


@pytest.mark.parametrize(
    ("name", "protocol", "fix"),
    [("map_small", "voc", "protocol='coco'"), ("mar_101", "coco", "max_detections")],
)
def test_a_statistic_that_the_protocol_lacks(name, protocol, fix):
    with pytest.raises(ValueError, match=fix):
        evaluate_detections(TRUTH, FOUND, protocol=protocol).summary([name])


def test_an_unknown_class():
    with pytest.raises(ValueError, match=r"'cat'.* 1"):
        evaluate_detections(TRUTH, FOUND).precision_recall_curve("cat")


def test_fractions_are_not_pixel_indices():
    box = [0.1, 0.1, 0.2, 0.2]
    with pytest.raises(ValueError, match="box_format='xy"):
        evaluate_detections(
            objects(box), detections((box, 1)), box_format="xyxy_inclusive"
        )
    with pytest.raises(ValueError, match="box_format='xy"):
        box_iou([box], [box], box_format="xyxy_inclusive")


def test_box_iou_names_a_bad_box():
    with pytest.raises(ValueError, match=r"b\[1\] is .* finite"):
        box_iou([A], [A, [0, 0, np.nan, 1]])


def test_a_misspelt_key_is_not_passed_over():
    with pytest.raises(ValueError, match=r"'is_crowd'.*'iscrowd'"):
        evaluate_detections([TRUTH[0] | {"is_crowd": [1]}], FOUND)


def test_one_loose_box_suggests_no_other_layout():
    loose = detections(([10, 10, 35, 35], 0.9))
    assert detection_average_precision_score(TRUTH, loose) == 0
