"""Piles and large scenes take other paths than a few boxes do, to the same answers."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.detection_cliffs import greedy_loop, scene
from skcmc import DetectionPostprocessor, box_iou, evaluate_detections
from skcmc.detection import _errors, _nearby
from skcmc.detection._axis_aligned import AxisAlignedBoxes
from skcmc.detection._suppression import is_unsuppressed
from skcmc.detection._table import BoxColumns
from tests.detection.scenes import quiet, random_scenes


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


@dataclass(frozen=True)
class Counted:
    """Shapes that offer only the interface, and note how many pairs they list."""

    _boxes: AxisAlignedBoxes
    n_pairs: list = field(default_factory=list)

    @property
    def corners(self):
        return self._boxes.corners

    def take(self, rows):
        return Counted(self._boxes.take(rows), self.n_pairs)

    def overlaps(self, objects, *how):
        pairs = self._boxes.overlaps(objects._boxes, *how)
        self.n_pairs.append(len(pairs.ious))
        return pairs


@pytest.mark.parametrize("in_order", [False, True])
def test_nms_of_a_pile_lists_few_pairs_for_each_box(in_order):
    _, image = scene(np.random.default_rng(0), 3, 2800, 600)
    if in_order:
        image["scores"] = np.sort(image["scores"])
    shapes = Counted(AxisAlignedBoxes.from_format(image["boxes"], "xyxy"))
    zeros = image["labels"]
    is_kept = is_unsuppressed(BoxColumns(zeros, zeros, shapes, image["scores"]), 1, 0.5)
    assert_array_equal(np.flatnonzero(is_kept), greedy_loop(image, 0.5))
    assert sum(shapes.n_pairs) < 20 * 8400  # of 2,800 for each box


@quiet
@pytest.mark.parametrize("wide_window", [0, 10**6])
@pytest.mark.parametrize("min_iou", [0, 5e-324, 0.01, 0.25, 0.5, 0.6, 0.8, 1])
@pytest.mark.parametrize("seed", range(3))
def test_windows_and_strips_lose_no_pair(wide_window, min_iou, seed, monkeypatch):
    monkeypatch.setattr(_nearby, "_WIDE_WINDOW", wide_window)
    rng = np.random.default_rng(seed)
    # On a grid, many IoUs equal the limit. Some boxes are empty or inverted.
    corners = rng.integers(-12, 12, (500, 2)) * [1, seed]
    sizes = rng.choice([-1, 0, 1, 2, 3, 4, 5, 5, 5, 10, 40], corners.shape)
    a, b = np.split(np.hstack([corners, corners + sizes]).astype(float), [300])
    groups = rng.integers(2, size=300), rng.integers(2, size=200)
    crowds = rng.random(200) < 0.2
    found, objects = (AxisAlignedBoxes.from_format(side, "xyxy") for side in (a, b))

    ious = box_iou(b, a, box_format="xyxy")
    low, high = np.maximum(b[:, None], a)[..., :2], np.minimum(b[:, None], a)[..., 2:]
    shared = (high - low).clip(min=0).prod(axis=2)
    ious[crowds] = (shared / np.maximum(found.areas, 1))[crowds]
    expected = np.argwhere((ious >= min_iou) & (groups[1][:, None] == groups[0]))

    pairs = found.overlaps(objects, groups, min_iou, crowds)
    assert (np.diff(pairs.objects) >= 0).all()
    listed = sorted(zip(pairs.objects, pairs.detections, strict=True))
    assert_array_equal(listed, expected)


@quiet
@pytest.mark.parametrize("ties", ["order", "group"])
def test_errors_do_not_depend_on_how_many_are_sorted_at_a_time(ties, monkeypatch):
    result = evaluate_detections(*random_scenes(0, n_images=40), ties=ties)
    at_once = result.error_breakdown()
    monkeypatch.setattr(_errors, "_DETECTIONS_AT_A_TIME", 1)
    assert result.error_breakdown() == at_once
