"""What must not change any detection figure."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from skcmc import DetectionProtocol, detection_f1_score, evaluate_detections
from tests.detection.scenes import changed, in_format, quiet, random_scenes

pytestmark = [quiet, pytest.mark.parametrize("protocol", ["voc", "voc07", "coco"])]


def figures_of(result):
    errors = result.error_breakdown()
    return np.hstack(
        [
            *result.summary().values(),
            result.average_precision,
            result.confusion_matrix().ravel(),
            *errors.counts.values(),
            *errors.costs.values(),
            *result.precision_recall_curve(result.labels[0])[:2],
        ]
    )


def figures(*scenes, **options):
    f1 = detection_f1_score(*scenes, **options)
    return np.append(figures_of(evaluate_detections(*scenes, **options)), f1)


def assert_same(scenes, others, options, **changes):
    expected = figures(*scenes, **options)
    assert_allclose(figures(*others, **options | changes), expected, atol=1e-12)


def shuffled(item, rng):
    order = rng.permutation(len(item["boxes"]))
    return {key: values[order] for key, values in item.items()}


@pytest.mark.parametrize("names", [["z", "b", "Y", "a"], [7, -1, 10**12, 0]])
def test_renaming_labels(protocol, names):
    scenes = random_scenes(0)
    renamed = [changed(side, "labels", np.array(names).take) for side in scenes]
    assert_same(scenes, renamed, {"protocol": protocol}, labels=names)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_images_and_boxes_with_grouped_ties(protocol, seed):
    scenes, rng = random_scenes(seed), np.random.default_rng(seed)
    order = rng.permutation(len(scenes[0]))
    others = [[shuffled(side[i], rng) for i in order] for side in scenes]
    options = {"protocol": protocol, "ties": "group", "max_detections": 3}
    assert_same(scenes, others, options)


def test_the_order_of_images_and_detections_with_distinct_scores(protocol):
    (y_true, y_pred), rng = random_scenes(1, tied=False), np.random.default_rng(0)
    others = y_true[::-1], [shuffled(item, rng) for item in y_pred[::-1]]
    assert_same((y_true, y_pred), others, {"protocol": protocol})


@pytest.mark.parametrize(
    "change",
    [
        lambda scores: scores * 1e300 - 5e299,
        lambda scores: 1 + scores * 1e-14,
        lambda scores: np.where(scores > 0, scores, -np.inf),
        lambda scores: np.round(scores * 10).astype(np.uint8),
        np.float16,
    ],
)
def test_a_monotone_change_of_scores(protocol, change):
    y_true, y_pred = random_scenes(2)
    others = y_true, changed(y_pred, "scores", change)
    assert_same((y_true, y_pred), others, {"protocol": protocol})


@pytest.mark.parametrize(
    "box_format", ["xyxy", "xywh", "cxcywh", "xyxy_inclusive", "xywh_inclusive"]
)
def test_the_box_format(protocol, box_format):
    y_true, y_pred = scenes = random_scenes(3)
    truth, found = in_format(y_true, box_format), in_format(y_pred, box_format)
    options = {"protocol": protocol}
    assert_same(scenes, (truth, found), options, box_format=box_format)
    assert_same(scenes, (y_true, found), options, box_format=("xyxy", box_format))


def test_moving_the_origin(protocol):
    scenes = random_scenes(4)
    moved = [changed(side, "boxes", lambda boxes: boxes - 1e6) for side in scenes]
    assert_same(scenes, moved, {"protocol": protocol})


@pytest.mark.parametrize("stretch", [[1, 4, 1, 4], [4, 1, 4, 1]])
def test_stretching_one_axis(protocol, stretch):
    scenes = random_scenes(4)
    wider = [changed(side, "boxes", lambda boxes: boxes * stretch) for side in scenes]
    rules = DetectionProtocol.from_name(protocol).replace(area_limits=None)
    assert_same(scenes, wider, {"protocol": rules})


def test_images_without_boxes(protocol):
    scenes, empty = random_scenes(5), [{"boxes": [], "labels": [], "scores": []}]
    padded = [empty + side + empty for side in scenes]
    assert_same(scenes, padded, {"protocol": protocol})


class Tensor:
    """Like a tensor with a gradient, it converts only once detached."""

    def __init__(self, values):
        self.detach = lambda: values


@pytest.mark.parametrize(
    "container",
    [
        np.ndarray.tolist,
        np.float32,
        Tensor,
        lambda values: pd.Series(values) if values.ndim == 1 else pd.DataFrame(values),
    ],
)
def test_the_containers(protocol, container):
    scenes = random_scenes(6)
    others = [
        tuple({key: container(v) for key, v in item.items()} for item in side)
        for side in scenes
    ]
    assert_same(scenes, others, {"protocol": protocol})


def test_choosing_some_classes(protocol):
    scenes = random_scenes(7)
    every = evaluate_detections(*scenes, protocol=protocol)
    some = evaluate_detections(*scenes, protocol=protocol, labels=[2, 9, 0])
    assert_equal(some.average_precision[::2], every.average_precision[[2, 0]])
    assert np.isnan(some.average_precision[1])


@pytest.mark.parametrize("ties", ["order", "group"])
def test_inputs_stay_unchanged_and_may_be_overwritten(protocol, ties):
    scenes, labels = random_scenes(8, n_images=1), np.arange(4)
    before, options = deepcopy(scenes), {"protocol": protocol, "ties": ties}
    expected = figures_of(evaluate_detections(*scenes, labels=labels, **options))
    assert_equal(scenes, before)
    result = evaluate_detections(*scenes, labels=labels, **options)
    for values in [labels, *scenes[0][0].values(), *scenes[1][0].values()]:
        values[:] = 0
    assert_equal(figures_of(result), expected)
    assert result.labels.tolist() == [0, 1, 2, 3]


def test_overwriting_what_a_result_returned_and_pickling_it(protocol):
    result = evaluate_detections(*random_scenes(9), protocol=protocol)
    expected, thresholds = figures_of(result), result.best_thresholds()
    for values in [*result.rows().values(), *result.precision_recall_curve(0)]:
        values[:] = 0
    assert_equal(figures_of(pickle.loads(pickle.dumps(result))), expected)
    assert result.best_thresholds() == thresholds


@pytest.mark.parametrize("seed", range(3))
def test_grouped_ties_ignore_the_order_of_objects_in_one_box(protocol, seed):
    rng = np.random.default_rng(seed)
    boxes = np.tile([10.0, 10, 50, 50], (4, 1))
    y_true = [
        {
            "boxes": boxes,
            "labels": rng.integers(3, size=4),
            "difficult": rng.random(4) < 0.3,
        }
        for _ in range(20)
    ]
    y_pred = [
        {"boxes": boxes[:1], "labels": [i % 4], "scores": [0.5]} for i in range(20)
    ]
    backwards = [{key: values[::-1] for key, values in item.items()} for item in y_true]
    a, b = (
        evaluate_detections(
            side, y_pred, ties="group", protocol=protocol, check_input=False
        )
        for side in (y_true, backwards)
    )
    assert_array_equal(a.average_precision, b.average_precision)
    assert_array_equal(a.confusion_matrix(), b.confusion_matrix())
