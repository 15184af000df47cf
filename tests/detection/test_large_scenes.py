"""Piles and large scenes take other paths than a few boxes do, to the same answers."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.detection_cliffs import greedy_loop, scene
from skcmc import DetectionPostprocessor, box_iou, evaluate_detections
from tests.detection.scenes import COCO, quiet, random_scenes


@pytest.mark.parametrize("max_iou", [0, 0.3, 0.5, 0.85])
@pytest.mark.parametrize("shape", [(3, 400, 600), (40, 30, 300), (600, 2, 2000)])
@pytest.mark.parametrize("scores", ["random", "equal", "pile after pile"])
def test_nms_of_piles_against_a_greedy_loop(max_iou, shape, scores):
    _, image = scene(np.random.default_rng(0), *shape)
    image["scores"] = {
        "random": image["scores"],
        "equal": np.ones(1200),
        "pile after pile": np.arange(1200.0),
    }[scores]
    (kept,) = DetectionPostprocessor(nms_iou=max_iou).predict([image])
    assert_array_equal(kept["boxes"], image["boxes"][greedy_loop(image, max_iou)])


def test_piles_of_other_images_and_classes_do_not_suppress_each_other():
    rng = np.random.default_rng(0)
    raw = [scene(rng, 2, n_each, 20)[1] for n_each in (900, 1, 0, 400)]
    raw = [
        image | {"labels": rng.integers(2, size=len(image["boxes"]))} for image in raw
    ]
    filtered = DetectionPostprocessor(nms_iou=0.5).predict(raw)
    for image, kept in zip(raw, filtered, strict=True):
        for label in np.unique(image["labels"]):
            own = {key: v[image["labels"] == label] for key, v in image.items()}
            expected = own["boxes"][greedy_loop(own, 0.5)]
            assert_array_equal(kept["boxes"][kept["labels"] == label], expected)


@pytest.mark.parametrize("in_order", [False, True])
def test_nms_of_a_pile_takes_little_memory(in_order):
    _, image = scene(np.random.default_rng(0), 3, 2800, 600)
    if in_order:
        image["scores"] = np.sort(image["scores"])
    postprocessor = DetectionPostprocessor(nms_iou=0.5)
    tracemalloc.start()
    try:
        (kept,) = postprocessor.predict([image])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_array_equal(kept["boxes"], image["boxes"][greedy_loop(image, 0.5)])
    assert peak < 3 * 2800**2  # under a byte for each pair of a pile


def test_nms_of_more_images_than_are_taken_at_a_time():
    rng = np.random.default_rng(0)
    raw = [scene(rng, 5, n_each, 200)[1] for n_each in rng.integers(1, 60, 100)]
    filtered = DetectionPostprocessor(nms_iou=0.5).predict(raw)
    for image, kept in zip(raw, filtered, strict=True):
        assert_array_equal(kept["boxes"], image["boxes"][greedy_loop(image, 0.5)])


def match_in_a_loop(true, found, min_iou):
    """Return the object that each detection takes in turn by COCO's rule, or -1."""
    a, b, is_crowd = found["boxes"], true["boxes"], true["iscrowd"]
    ious = box_iou(a, b, box_format="xyxy")
    low, high = np.maximum(a[:, None], b[is_crowd]), np.minimum(a[:, None], b[is_crowd])
    shared = (high[..., 2:] - low[..., :2]).clip(min=0).prod(axis=2)
    ious[:, is_crowd] = shared / (a[:, 2:] - a[:, :2]).prod(axis=1).clip(min=1)[:, None]
    may_match = (ious >= min_iou) & (found["labels"][:, None] == true["labels"])
    taken = np.full(len(a), -1)
    for row, flags in enumerate(may_match):
        if (free := np.flatnonzero(flags)).size:
            taken[row] = best = free[np.lexsort((ious[row, free], ~is_crowd[free]))[-1]]
            may_match[:, best] &= is_crowd[best]
    return taken


@quiet
@pytest.mark.parametrize("stretch", [0, 1, 2])
@pytest.mark.parametrize(
    ("n", "min_iou"),
    [(60, iou) for iou in (0, 5e-324, 0.01, 0.25, 0.5, 0.6, 0.8, 1)]
    + [(400, 0.01), (400, 0.25), (900, 0.5), (900, 0.6)],
)
def test_sparse_and_dense_scenes_lose_no_pair(n, min_iou, stretch):
    rng = np.random.default_rng(stretch)

    def side(n, sizes):
        # On a grid, many IoUs equal the limit.
        corners = rng.integers(-12, 12, (n, 2)) * [1, stretch]
        boxes = np.hstack([corners, corners + rng.choice(sizes, corners.shape)])
        return {"boxes": boxes.astype(float), "labels": rng.integers(2, size=n)}

    sizes = [1, 2, 3, 4, 5, 5, 5, 10, 40]
    true = side(n, sizes) | {"iscrowd": rng.random(n) < 0.05}
    found = side(2 * n, [-1, *sizes]) | {"scores": np.linspace(1, 0, 2 * n)}
    protocol = COCO.replace(iou_threshold=min_iou, max_detections=None)
    result = evaluate_detections(
        [true], [found], protocol=protocol, box_format="xyxy", check_input=False
    )
    rows = result.rows("detection")
    taken = np.where(rows["outcome"] == "fp", -1, rows["object"])
    assert_array_equal(taken, match_in_a_loop(true, found, min_iou))


@quiet
@pytest.mark.parametrize("ties", ["order", "group"])
def test_thousands_of_errors_are_of_the_kinds_that_they_are_alone(ties):
    y_true, y_pred = random_scenes(0, n_images=40)
    once = evaluate_detections(y_true, y_pred, ties=ties).error_breakdown().counts
    many = evaluate_detections(y_true * 100, y_pred * 100, ties=ties, check_input=False)
    assert many.error_breakdown().counts == {k: 100 * n for k, n in once.items()}


def pile(n, seed=0):
    """Return objects and detections that all overlap, with many equal IoUs."""
    rng = np.random.default_rng(seed)
    true, found = (
        {
            "boxes": rng.integers([0, 0, 99, 99], [8, 8, 107, 107], (n, 4)),
            "labels": [0] * n,
        }
        for _ in range(2)
    )
    return true, found | {"scores": np.linspace(1, 0, n)}


@quiet
def test_a_pile_under_vocs_rules_takes_little_memory():
    true, found = pile(1500)
    evaluate_detections(*([side] for side in pile(5))).rows("detection")  # the imports
    tracemalloc.start()
    try:
        rows = evaluate_detections([true], [found], check_input=False).rows("detection")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    best = box_iou(found["boxes"], true["boxes"]).argmax(axis=1)
    assert_array_equal(rows["object"], best)
    firsts = np.sort(np.unique(best, return_index=True)[1])
    assert_array_equal(np.flatnonzero(rows["outcome"] == "tp"), firsts)
    assert peak < 4 * 1500**2


def test_a_pile_is_refused_if_its_pairs_must_be_listed():
    true, found = pile(4300)
    with pytest.raises(ValueError, match=r"17,637,216 pairs.*max_detections"):
        evaluate_detections([true], [found], protocol=COCO.replace(max_detections=None))


@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_one_long_label_takes_little_memory(container):
    names = [["b", "a", "c", "a"] * 25 for _ in range(100)]
    names[7][2] = "x" * 5000
    boxes = np.arange(100)[:, None] * 10 + [0, 0, 9, 9]
    image = {"boxes": boxes, "scores": np.linspace(1, 0, 100)}
    images = [image | {"labels": container(labels)} for labels in names]
    evaluate_detections(images[:1], images[:1])  # the imports
    tracemalloc.start()
    try:
        result = evaluate_detections(images, images, check_input=False)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.labels.tolist() == ["a", "b", "c", "x" * 5000]
    assert result.tp.tolist() == [5000, 2500, 2499, 1]
    assert peak < 2e7  # a tenth of one array of all labels
