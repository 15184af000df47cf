"""Detection scorers and the postprocessor inside scikit-learn's searches."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks import workloads
from skcmc import (
    Boxes,
    DetectionPostprocessor,
    detection_average_precision_score,
    detection_f1_score,
    evaluate_detections,
)
from skcmc.io import read_coco
from tests.detection import loops
from tests.detection.scenes import A, B, detections, in_format, quiet, random_scenes


@pytest.fixture(scope="module")
def files():
    """Ground truth and raw detections, as a reader returns them."""
    return read_coco(*workloads.to_coco_json(*workloads.coco_val(30)))


def suppress_in_a_loop(y_pred, max_iou):
    boxes, kept = loops.as_boxes(y_pred), []
    for box in sorted(boxes, key=lambda box: -box.score):
        if loops.closest(box, [b for b in kept if b.label == box.label])[0] <= max_iou:
            kept.append(box)
    return [(b.image, b.label, b.corners, b.score) for b in boxes if b in kept]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_iou", [0, 0.25, 0.5, 0.8, 1])
def test_nms_against_a_loop(seed, max_iou):
    _, y_pred = random_scenes(seed, n_classes=1)
    before = deepcopy(y_pred)
    kept = DetectionPostprocessor(nms_iou=max_iou).predict(y_pred)
    found = [(b.image, b.label, b.corners, b.score) for b in loops.as_boxes(kept)]
    assert found == suppress_in_a_loop(y_pred, max_iou)
    assert_equal(y_pred, before)


@quiet
def test_boxes_keep_their_format():
    y_true, y_pred = random_scenes(0)
    options = {"score_threshold": 0.3, "nms_iou": 0.5}
    plain = DetectionPostprocessor(**options)
    other = DetectionPostprocessor(box_format=("xyxy", "cxcywh"), **options)
    raw = in_format(y_pred, "cxcywh")
    assert_equal(other.predict(raw), in_format(plain.predict(y_pred), "cxcywh"))
    assert other.score(raw, y_true) == plain.score(y_pred, y_true)


def test_empty_images_and_ids_pass_through():
    raw = detections(image_id=7) + detections((A, 0.1), (B, 0.9), image_size=(640, 480))
    empty, other = DetectionPostprocessor(score_threshold=0.5, nms_iou=0.5).predict(raw)
    assert (empty["boxes"].shape, empty["image_id"]) == ((0, 4), 7)
    assert (other["boxes"].tolist(), other["image_size"]) == ([B], (640, 480))


def test_a_readers_boxes_and_their_dicts_are_filtered_alike(files):
    postprocessor = DetectionPostprocessor(score_threshold=0.1, nms_iou=0.3)
    kept = postprocessor.predict(files[1])
    assert isinstance(kept, Boxes)
    assert_equal(list(kept), postprocessor.predict(list(files[1])))


@pytest.mark.parametrize("container", [lambda boxes: boxes, list])
def test_folds_score_as_the_same_images_do(files, container):
    y_true, y_pred = files
    scoring = {
        "map": make_scorer(detection_average_precision_score, protocol="coco"),
        "f1": make_scorer(detection_f1_score, score_threshold=0.3),
    }
    scores = cross_validate(
        DetectionPostprocessor(), container(y_pred), container(y_true), scoring=scoring
    )
    folds = [(y_true[test], y_pred[test]) for _, test in KFold().split(y_true)]
    mean_aps = [detection_average_precision_score(*f, protocol="coco") for f in folds]
    assert_array_equal(scores["test_map"], mean_aps)
    f1 = [detection_f1_score(*fold, score_threshold=0.3) for fold in folds]
    assert_array_equal(scores["test_f1"], f1)


def test_a_search_by_f1_drops_weak_detections_and_one_by_map_does_not(files):
    y_true, y_pred = files
    grid = {"score_threshold": [0.99, 0.3, None], "nms_iou": [0.01, 0.7]}
    by_f1, by_map = (
        GridSearchCV(DetectionPostprocessor(), grid, scoring=scoring, cv=2)
        for scoring in (None, make_scorer(detection_average_precision_score))
    )
    assert by_f1.fit(y_pred, y_true).best_params_["score_threshold"] == 0.3
    by_map = pickle.loads(pickle.dumps(by_map.fit(y_pred, y_true)))
    assert by_map.best_params_ == {"score_threshold": None, "nms_iou": 0.7}
    assert len(by_map.predict(y_pred)) == len(y_true)


def test_as_the_last_step_of_a_pipeline_with_the_best_thresholds(files):
    y_true, y_pred = files
    best = evaluate_detections(y_true, y_pred).best_thresholds()
    detector = FunctionTransformer(lambda images: [y_pred[i] for i in images])
    pipeline = make_pipeline(detector, DetectionPostprocessor())
    grid = {"detectionpostprocessor__score_threshold": [0.3, best]}
    images = np.arange(len(y_true))
    search = GridSearchCV(pipeline, grid, cv=2).fit(images, y_true)
    expected = detection_f1_score(y_true, y_pred, score_threshold=best)
    assert_allclose(search.score(images, y_true), expected)


def test_a_readers_items_may_be_edited(files):
    y_true, y_pred = files
    doubled = [[item | {"boxes": item["boxes"] * 2} for item in side] for side in files]
    expected = detection_average_precision_score(y_true, y_pred)
    assert detection_average_precision_score(*doubled) == pytest.approx(expected)

    keys = ("boxes", "labels", "scores")
    top = [item | {key: item[key][:5] for key in keys} for item in y_pred]
    bare = [{key: item[key] for key in keys} for item in top]
    postprocessor = DetectionPostprocessor(nms_iou=0.5)
    assert postprocessor.score(top, y_true) == postprocessor.score(bare, y_true)


def test_a_readers_boxes_refuse_another_format_and_a_swap(files):
    y_true, y_pred = files
    for truth in (y_true, list(y_true)):
        with pytest.raises(ValueError, match="box_format"):
            evaluate_detections(truth, y_pred, box_format=("xywh", "xyxy"))
    with pytest.raises(ValueError, match=r"y_pred .*scores"):
        evaluate_detections(y_pred, y_true)


@pytest.mark.parametrize(
    "parameter",
    [{"nms_iou": 45}, {"score_threshold": "0.5"}, {"box_format": "x"}, {"protocol": 1}],
)
def test_fit_refuses_a_bad_parameter(parameter):
    with pytest.raises(ValueError, match=f"{next(iter(parameter))} "):
        DetectionPostprocessor(**parameter).fit(detections())
