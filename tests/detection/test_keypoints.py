"""Poses get pycocotools' ten figures, for any skeleton."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pycocotools.cocoeval import COCOeval

from skcmc import DetectionPostprocessor, EvaluationWarning, evaluate_detections
from tests.detection.scenes import changed, in_format, quiet, random_scenes, with_poses
from tests.detection.test_against_pycocotools import as_coco

POINTS = np.arange(34.0).reshape(1, 17, 2)
TRUTH = [{"keypoints": POINTS, "labels": [1], "area": [900]}]
FOUND = [{"keypoints": POINTS, "labels": [1], "scores": [0.5]}]


def evaluate(y_true, y_pred, **options):
    return evaluate_detections(y_true, y_pred, iou_type="keypoints", **options)


def as_coco_poses(y_true, y_pred):
    truth, found = as_coco(y_true, 4), as_coco(y_pred, 4)
    for coco, side in ((truth, y_true), (found, y_pred)):
        poses = np.concatenate([item["keypoints"] for item in side])
        for record, pose in zip(coco.dataset["annotations"], poses, strict=True):
            record["keypoints"] = pose.ravel().tolist()
            record["num_keypoints"] = np.count_nonzero(pose[:, 2])
    return truth, found


@quiet
@pytest.mark.parametrize("has_boxes", [True, False])
@pytest.mark.parametrize("sigmas", [None, [0.1], [0.03, 0.2, 0.08]])
@pytest.mark.parametrize("seed", range(4))
def test_against_pycocotools(seed, sigmas, has_boxes):
    scenes = with_poses(*random_scenes(seed, 12), k=len(sigmas or range(17)))
    y_true, y_pred = (in_format(side, "xywh") for side in scenes)
    truth, found = as_coco_poses(y_true, y_pred)
    results = found.dataset["annotations"]
    if not has_boxes:
        for record in (*results, *y_pred):
            del record["bbox" if "bbox" in record else "boxes"]
    run = COCOeval(truth, truth.loadRes(results), "keypoints")
    if sigmas:
        run.params.kpt_oks_sigmas = np.array(sigmas)
    run.evaluate()
    run.accumulate()
    run.summarize()
    result = evaluate(y_true, y_pred, protocol="coco", sigmas=sigmas, box_format="xywh")
    assert " ".join(result.summary()) == (
        "map map_50 map_75 map_medium map_large "
        "mar_20 mar_20_50 mar_20_75 mar_medium mar_large"
    )
    assert 0 < run.stats[0] < 1
    expected = np.where(run.stats < 0, np.nan, run.stats)
    assert_allclose(list(result.summary().values()), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("threshold", [0, 1e-9, 0.01, 0.3])
def test_no_pair_is_missed_at_a_low_threshold(threshold):
    """One point in a row of them is as far off as still passes."""
    offset = np.sqrt(-2 * np.log(max(threshold, 1e-20) * 1.01) * 100) * 0.2
    points = np.arange(9.0, 5000, 500)[:, None, None] * [1, 0]
    truth = [{"keypoints": points, "labels": [1] * 10, "area": [100] * 10}]
    found = [
        truth[0] | {"keypoints": points + np.array([0, offset]), "scores": [1] * 10}
    ]
    assert evaluate(truth, found, sigmas=[0.1], iou_threshold=threshold).tp == 10


def test_coco_counts_twenty_poses():
    found = [{k: np.repeat(v, 21, axis=0) for k, v in FOUND[0].items()}]
    found[0]["scores"] = np.arange(21)
    result = evaluate(TRUTH, found, protocol="coco")
    assert result.fp == 19
    assert "protocol='coco', iou_type='keypoints', OKS >= 0.5" in repr(result)
    assert evaluate(TRUTH, found, protocol="coco", max_detections=30).fp == 20


def test_without_an_area_the_box_sets_the_scale():
    found = changed(FOUND, "keypoints", lambda points: points + 2)
    boxed = evaluate(
        [{"keypoints": POINTS, "labels": [1], "boxes": [[0, 0, 50, 40]]}], found
    )
    stated = evaluate(changed(TRUTH, "area", lambda _: [0.53 * 2000]), found)
    assert boxed.rows("detection")["iou"] == stated.rows("detection")["iou"] < 1
    assert "0.53" in repr(boxed)
    assert "0.53" not in repr(stated)


def test_a_point_that_is_not_labelled_may_be_nan():
    points = np.dstack([POINTS, np.full((1, 17), 2)])
    points[0, 3] = np.nan, np.nan, 0
    truth = changed(TRUTH, "keypoints", lambda _: points) + TRUTH
    assert evaluate(truth, FOUND * 2).rows("detection")["iou"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("truth", "found", "options", "named"),
    [
        ({"keypoints": POINTS[:, :5]}, {}, {}, "5 keypoints.*sigmas"),
        ({}, {"keypoints": POINTS[:, :5]}, {}, "5 keypoints"),
        ({}, {}, {"sigmas": [0.1] * 3}, "17 keypoints, but sigmas has 3"),
        ({}, {}, {"sigmas": [0.1] * 16 + [0]}, "sigmas.*positive"),
        ({"keypoints": POINTS.reshape(1, 34)}, {}, {}, r"image 0.*\(1, 34\)"),
        ({"keypoints": POINTS * np.nan}, {}, {}, "y_true, image 0, object 0"),
        ({}, {"keypoints": POINTS + np.inf}, {}, "y_pred, image 0, object 0"),
        ({"boxes": np.ones((2, 4))}, {}, {}, "image 0 has 1 keypoints but 2 boxes"),
        ({"labels": [1, 1]}, {}, {}, "image 0 has 1 keypoints but 'labels'"),
    ],
)
def test_bad_input(truth, found, options, named):
    with pytest.raises(ValueError, match=named):
        evaluate([TRUTH[0] | truth], [FOUND[0] | found], **options)


def test_more_mistakes():
    with pytest.raises(ValueError, match=r"object 0.*'area'.*'boxes'"):
        evaluate([{"keypoints": POINTS, "labels": [1]}], FOUND)
    with pytest.raises(ValueError, match="image 1 have 5 keypoints"):
        evaluate([*TRUTH, TRUTH[0] | {"keypoints": POINTS[:, :5]}], FOUND * 2)
    with pytest.raises(ValueError, match=r"sigmas needs iou_type='keypoints'"):
        evaluate_detections(*random_scenes(0), sigmas=[0.1])
    with pytest.raises(ValueError, match=r"sigmas.*10"):
        evaluate(TRUTH, FOUND, sigmas=[0.26, 0.87] * 8 + [0.89])
    with pytest.warns(EvaluationWarning, match="y_pred look normalized"):
        evaluate(TRUTH, changed(FOUND, "keypoints", lambda points: points / 40))


def test_an_inverted_box_does_not_stop_the_suppression_of_other_poses():
    pose = np.linspace([0, 0], [50, 50], 17)
    found = {
        "keypoints": [pose, pose, pose + 600],
        "boxes": [[0, 0, 50, 50], [0, 0, 50, 50], [650, 600, 600, 650]],
        "labels": [1, 1, 1],
        "scores": [0.9, 0.8, 0.7],
    }
    nms = DetectionPostprocessor(nms_iou=0.5, iou_type="keypoints")
    assert nms.predict([found])[0]["scores"].tolist() == [0.9, 0.7]
