"""Masks and poses that differ, although their boxes and their areas are the same."""

from functools import partial

import numpy as np
import pytest

from skcmc import EvaluationWarning, compare, evaluate_detections

DIAGONAL = np.eye(40, dtype=bool)
POSE = np.linspace([0, 0], [40, 40], 17)
SHAPES = {
    "segm": ("masks", [DIAGONAL, DIAGONAL[::-1]]),
    "keypoints": ("keypoints", [POSE, POSE[::-1]]),
}

pytestmark = pytest.mark.parametrize("iou_type", SHAPES)


def images(iou_type, *chosen):
    key, shapes = SHAPES[iou_type]
    ones = np.ones(len(chosen))
    item = {"labels": ones, "scores": ones, "area": 40 * ones}
    return [item | {key: [shapes[i] for i in chosen]}]


def evaluate(iou_type, true, found, **options):
    sides = images(iou_type, *true), images(iou_type, *found)
    return evaluate_detections(*sides, iou_type=iou_type, **options)


def test_their_order_does_not_matter_with_grouped_ties(iou_type):
    top = partial(evaluate, iou_type, [0], ties="group", max_detections=1)
    assert top([0, 1]).summary() == top([1, 0]).summary()


def test_they_are_no_duplicates(iou_type):
    assert evaluate(iou_type, [0, 1], [1, 0]).mean_average_precision == 1
    with pytest.warns(EvaluationWarning, match="1 of 3 .* duplicates"):
        evaluate(iou_type, [0, 1, 0], [1, 0])


def test_they_are_not_the_same_truth(iou_type):
    with pytest.raises(ValueError, match="truth of image 0"):
        compare(evaluate(iou_type, [0], [0]), evaluate(iou_type, [1], [0]), "map")
