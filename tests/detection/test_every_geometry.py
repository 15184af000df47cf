"""One suite of properties, which boxes, masks, poses and oriented boxes all keep."""

import copy
import pickle
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV

import skcmc
from tests.detection.scenes import quiet, random_scenes, with_poses

KEYS = {"bbox": "boxes", "segm": "masks", "keypoints": "keypoints", "obb": "boxes"}
ROWS = ("class", "image", "detection", "object")
TURN = np.array([[0.6, 0.8], [-0.8, 0.6]])

pytestmark = [quiet, pytest.mark.parametrize("iou_type", KEYS)]


def as_mask(boxes):
    y, x = np.indices((24, 26))
    left, top, right, bottom = boxes.T[..., None, None]
    return (left <= x) & (x < right) & (top <= y) & (y < bottom)


def as_turned(boxes):
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ TURN


@cache
def scenes(iou_type, seed=0):
    """Return one scene in any geometry. All but the poses have the same IoUs."""
    y_true, y_pred = random_scenes(seed, n_images=10, unit=1)
    y_pred = [
        take(i, (i["boxes"][:, 2:] > i["boxes"][:, :2]).all(axis=1)) for i in y_pred
    ]
    if iou_type == "keypoints":
        return with_poses(y_true, y_pred)
    convert = {"bbox": np.copy, "segm": as_mask, "obb": as_turned}[iou_type]
    return [
        [item | {KEYS[iou_type]: convert(item["boxes"])} for item in side]
        for side in (y_true, y_pred)
    ]


def take(item, rows):
    return {key: values[rows] for key, values in item.items()}


def everything(result):
    errors = result.error_breakdown()
    summary = result.summary([*result.summary(), "max_f1", "lamr"])
    return [summary, errors.counts, errors.costs, result.confusion_matrix(0.3)]


@pytest.fixture
def evaluate(iou_type):
    # No IoU of whole pixels sits on these thresholds, where rounding would decide.
    options = {"protocol": "coco", "iou_threshold": [0.4501, 0.7001]}
    return partial(skcmc.evaluate_detections, iou_type=iou_type, **options)


@pytest.mark.parametrize("protocol", ["voc", "coco"])
def test_the_truth_finds_itself(iou_type, evaluate, protocol):
    y_true = [
        take(item, ~item["iscrowd"] & ~item["difficult"])
        for item in scenes(iou_type)[0]
    ]
    if iou_type == "keypoints":
        y_true = [item | {"keypoints": item["keypoints"][..., :2]} for item in y_true]
    y_true = [take(item, slice(1)) for item in y_true]
    y_pred = [item | {"scores": np.ones(len(item["labels"]))} for item in y_true]
    result = evaluate(y_true, y_pred, protocol=protocol, iou_threshold=[0.5, 1])
    assert result.summary(["map", "max_f1"]) == {"map": 1, "max_f1": 1}


@pytest.mark.parametrize("seed", range(3))
def test_the_same_regions_give_the_same_figures(iou_type, evaluate, seed):
    result = evaluate(*scenes(iou_type, seed))
    assert 0 < result.mean_average_precision < 1
    if iou_type != "keypoints":
        boxes = evaluate(*scenes("bbox", seed), iou_type="bbox")
        assert_allclose(result.average_precision, boxes.average_precision)
        assert_array_equal(result.fp, boxes.fp)


def test_the_order_does_not_matter_with_grouped_ties(iou_type, evaluate):
    sides = scenes(iou_type)
    reversed_sides = [
        [take(i, slice(None, None, -1)) for i in side[::-1]] for side in sides
    ]
    first, second = (evaluate(*pair, ties="group") for pair in (sides, reversed_sides))
    assert_equal(everything(first), everything(second))


def test_inputs_stay_as_they_are_and_results_pickle(iou_type, evaluate):
    sides = copy.deepcopy(scenes(iou_type))
    result = evaluate(*sides, max_detections=2, labels=[0, 2, 3])
    assert_equal(sides, scenes(iou_type))
    for item in (*sides[0], *sides[1]):
        item[KEYS[iou_type]][:] = 0
    stored = pickle.loads(pickle.dumps(result))
    anew = evaluate(*scenes(iou_type), max_detections=2, labels=[0, 2, 3])
    for other in (result, stored):
        assert_equal(everything(other), everything(anew))
        assert_equal(list(map(other.rows, ROWS)), list(map(anew.rows, ROWS)))
    assert repr(stored) == repr(anew)


def test_rows_and_groups_add_up(iou_type, evaluate):
    result = evaluate(*scenes(iou_type))
    groups = result.by_group(np.arange(10) % 2)
    alone = evaluate(*(side[1::2] for side in scenes(iou_type)), labels=result.labels)
    assert_equal(everything(groups[1]), everything(alone))
    for by, outcome in (("detection", "tp"), ("detection", "fp"), ("object", "fn")):
        assert (result.rows(by)["outcome"] == outcome).sum() == getattr(
            result, outcome
        ).sum()
    assert_array_equal(result.confusion_matrix().diagonal()[:-1], result.tp)


def test_empty_sides(iou_type, evaluate):
    y_true, y_pred = scenes(iou_type)
    nothing = [{KEYS[iou_type]: [], "labels": [], "scores": []}] * 10
    assert evaluate(y_true, nothing).summary("map") == {"map": 0}
    assert (
        evaluate(y_true, nothing, ties="group").error_breakdown().counts["missed"] > 0
    )
    assert np.isnan(evaluate(nothing, y_pred).mean_average_precision)
    assert len(evaluate(nothing, nothing).rows("detection")["iou"]) == 0
    nms = skcmc.DetectionPostprocessor(nms_iou=0.5, iou_type=iou_type)
    assert len(nms.fit(nothing).predict(nothing)) == 10


def test_intervals_and_comparisons(iou_type, evaluate):
    y_true, y_pred = scenes(iou_type)
    result, worse = (
        evaluate(y_true, y_pred),
        evaluate(y_true, [take(i, slice(1)) for i in y_pred]),
    )
    options = {"n_resamples": 50, "random_state": 0}
    low, high = result.confidence_interval("map", **options)
    assert low < result.mean_average_precision < high
    assert skcmc.compare(result, worse, "mar_10", **options).difference > 0
    if iou_type != "bbox":
        with pytest.raises(ValueError, match="iou_type"):
            skcmc.compare(result, evaluate(*scenes("bbox"), iou_type="bbox"), "map")


def test_suppression_is_the_greedy_loop(iou_type):
    def overlap(item, better, worse):
        true = take(item, [better])
        if iou_type == "keypoints":
            sides = true["boxes"][:, 2:] - true["boxes"][:, :2]
            true |= {
                "keypoints": true["keypoints"][..., :2],
                "area": sides.prod(axis=1),
            }
        options = {"iou_type": iou_type, "iou_threshold": 0.3001}
        return skcmc.evaluate_detections(
            [true], [take(item, [worse])], **options
        ).tp.any()

    y_pred = scenes(iou_type)[1][:3]
    nms = skcmc.DetectionPostprocessor(nms_iou=0.3001, iou_type=iou_type)
    n_dropped = 0
    for item, passed in zip(y_pred, nms.predict(y_pred), strict=True):
        kept = []
        for row in np.argsort(-item["scores"], kind="stable"):
            if not any(overlap(item, better, row) for better in kept):
                kept.append(row)
        assert_equal(passed, take(item, sorted(kept)))
        n_dropped += len(item["scores"]) - len(kept)
    assert n_dropped


def test_a_search(iou_type):
    y_true, y_pred = scenes(iou_type)
    score = partial(skcmc.detection_f1_score, iou_type=iou_type)
    estimator = skcmc.DetectionPostprocessor(iou_type=iou_type)
    expected = np.mean(
        [
            score(y_true[s], y_pred[s], score_threshold=0.4)
            for s in (slice(5), slice(5, 10))
        ]
    )
    for scoring in (None, make_scorer(skcmc.detection_f1_score, iou_type=iou_type)):
        search = GridSearchCV(
            estimator, {"score_threshold": [2, 0.4]}, scoring=scoring, cv=2
        )
        assert search.fit(y_pred, y_true).best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["AP", "Error", "Threshold"])
def test_displays_and_tables_name_the_geometry(iou_type, kind):
    display = getattr(skcmc, f"Detection{kind}Display")
    ax = display.from_predictions(*scenes(iou_type), iou_type=iou_type).ax_
    texts = ax.get_xlabel() + ax.get_ylabel() + ax.get_legend().get_title().get_text()
    result = skcmc.evaluate_detections(*scenes(iou_type), iou_type=iou_type)
    for text in (texts, repr(result), repr(result.error_breakdown())):
        assert (iou_type in text) == (iou_type != "bbox")
