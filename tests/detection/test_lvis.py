"""LVIS's rules, beside pycocotools on what a plain loop leaves of the detections."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from pycocotools.cocoeval import COCOeval

from skcmc import evaluate_detections
from tests.detection.scenes import (
    A,
    B,
    F,
    as_federated,
    detections,
    in_format,
    objects,
    quiet,
    random_scenes,
)
from tests.detection.test_against_pycocotools import as_coco, mean

FREQUENCIES = dict(enumerate("rcrf"))


def judged(truth, found, cap):
    top = sorted(range(len(found["scores"])), key=lambda row: -found["scores"][row])
    rows = [
        row
        for row in top[:cap]
        if found["labels"][row] in (*truth["labels"], *truth["neg_labels"])
        and found["boxes"][row, 2:].prod() > 0
    ]
    return {key: values[rows] for key, values in found.items()}


def reference(y_true, y_pred, cap):
    kept = [judged(*sides, cap) for sides in zip(y_true, y_pred, strict=True)]
    run = COCOeval(as_coco(y_true, 4), as_coco(kept, 4), "bbox")
    run.params.maxDets = [cap]
    run.evaluate()
    for part in filter(None, run.evalImgs):
        if part["category_id"] in y_true[part["image_id"]]["not_exhaustive_labels"]:
            part["dtIgnore"] = part["dtIgnore"] | (part["dtMatches"] == 0)
    run.accumulate()
    ap, recall = run.eval["precision"][..., 0], run.eval["recall"][..., 0]
    return [
        *map(mean, (ap[..., 0], ap[0, ..., 0], ap[5, ..., 0])),
        *(mean(ap[..., area]) for area in (1, 2, 3)),
        *(mean(ap[:, :, classes, 0]) for classes in ([0, 2], [1], [3])),
        *(mean(recall[..., area]) for area in range(4)),
    ]


@quiet
@pytest.mark.parametrize("cap", [4, 300])
@pytest.mark.parametrize("seed", range(6))
def test_against_pycocotools(seed, cap):
    y_true, y_pred = (in_format(side, "xywh") for side in random_scenes(seed, 12))
    y_true = as_federated(y_true)
    options = {"protocol": "lvis", "box_format": "xywh", "max_detections": cap}
    result = evaluate_detections(
        y_true, y_pred, **options, label_frequencies=FREQUENCIES
    )
    assert list(result.summary())[6:10] == [
        "map_rare",
        "map_common",
        "map_frequent",
        f"mar_{cap}",
    ]
    expected = reference(y_true, y_pred, cap)
    assert_allclose(list(result.summary().values()), expected, rtol=0, atol=1e-12)
    assert result.summary("mar_2")["mar_2"] == pytest.approx(
        reference(y_true, y_pred, 2)[9]
    )
    assert_equal(pickle.loads(pickle.dumps(result)).summary(), result.summary())
    # The cap comes first, so the choice of classes changes no AP.
    alone = evaluate_detections(y_true, y_pred, **options, labels=[1])
    assert_allclose(alone.average_precision[0], result.average_precision[1])


def test_what_becomes_of_each_detection():
    truth = objects(
        A, B, labels=["a", "b"], neg_labels={"c"}, not_exhaustive_labels=["b"]
    )
    found = detections(*[(box, 0.5) for box in (A, F, B, F, F, F)], labels=[*"aabbcd"])
    result = evaluate_detections(truth, found, protocol="lvis")
    outcomes = ["tp", "fp", "tp", "ignored", "fp", "ignored"]
    assert result.rows("detection")["outcome"].tolist() == outcomes
    assert np.isnan(result.summary()["map_rare"])
    assert evaluate_detections(truth, found, protocol="coco").fp.sum() == 4
    with pytest.raises(ValueError, match="protocol='lvis'"):
        evaluate_detections(truth, found)


@pytest.mark.parametrize(
    ("keys", "options", "named"),
    [
        ({}, {}, "neg_labels.*protocol='coco'"),
        ({"neg_category_ids": [2]}, {}, "neg_labels"),
        ({"neg_labels": ["2"]}, {}, "neg_labels.*str"),
        ({"neg_labels": []}, {"label_frequencies": {2: "r"}}, "label_frequencies.* 1"),
        ({"neg_labels": []}, {"label_frequencies": {1: 7}}, "label_frequencies.* 1"),
        ({"neg_labels": []}, {"label_frequencies": "r"}, "label_frequencies.*str"),
    ],
)
def test_bad_input(keys, options, named):
    with pytest.raises(ValueError, match=named):
        evaluate_detections(
            objects(A, **keys), detections((A, 1)), protocol="lvis", **options
        )
