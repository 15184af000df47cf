"""Oriented boxes, against shapely and against upright boxes."""

import numpy as np
import pytest
import shapely.affinity
from numpy.testing import assert_allclose, assert_array_equal

from skcmc import EvaluationWarning, evaluate_detections
from skcmc.io import read_dota
from tests.detection.scenes import paired_ious

SQUARE = [0, 0, 10, 0, 10, 10, 0, 10]


def image(boxes):
    n = len(boxes)
    return {"boxes": boxes, "labels": [0] * n, "scores": np.linspace(0.9, 0.1, n)}


def read(folder, quads):
    """Return one image of quadrilaterals, as a reader gives it."""
    lines = (" ".join(map(repr, quad)) + " ship 0\n" for quad in quads.tolist())
    (folder / "a.txt").write_text("".join(lines))
    return read_dota(folder)[0]


def ious(a, b, box_format="xyxy", min_iou=0, crowds=False):
    rows, columns = np.indices((len(a), len(b))).reshape(2, -1)
    found, true = np.array(a)[rows], np.array(b)[columns]
    values = paired_ious(found, true, "obb", min_iou, crowds, box_format=box_format)
    return values.reshape(len(a), len(b))


def shapely_ious(a, b):
    a, b = a[:, None], b[None]
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def simple(quads):
    return quads[shapely.is_valid(shapely.polygons(quads))]


def rectangles(rng, n):
    return rng.uniform([0, 0, 1, 1, -6], [60, 60, 50, 20, 6], (n, 5))


def turned(rectangle):
    x, y, w, h, angle = rectangle
    box = shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2)
    return shapely.affinity.rotate(box, angle, use_radians=True)


def evaluate(truth, found, **options):
    return evaluate_detections(
        [image(truth)], [image(found)], iou_type="obb", **options
    )


@pytest.mark.parametrize("min_iou", [0, 1e-12, 0.2345])
def test_any_simple_quadrilaterals(min_iou):
    quads = simple(np.random.default_rng(0).uniform(0, 50, (100, 4, 2)))
    polygons = shapely.polygons(quads)
    assert (shapely.area(polygons) < shapely.area(shapely.convex_hull(polygons))).any()
    expected = shapely_ious(polygons, polygons)
    found = ious(quads, quads, min_iou=min_iou)
    assert_allclose(found, expected * (expected >= min_iou), rtol=0, atol=1e-11)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e12), (2**-30, 0), (0.1, 7)])
def test_on_a_grid_where_edges_touch_and_corners_coincide(scale, shift):
    quads = simple(np.random.default_rng(1).integers(0, 4, (140, 4, 2)))
    expected = shapely_ious(*[shapely.polygons(quads)] * 2)
    found = ious(quads * scale + shift, quads * scale + shift)
    assert_allclose(found, expected, rtol=0, atol=1e-11)
    for exact in (0, 0.5, 1):
        assert_array_equal(found == exact, np.abs(expected - exact) < 1e-9)


def test_centre_size_and_angle():
    a, b = np.split(rectangles(np.random.default_rng(2), 80), 2)
    expected = shapely_ious(*(np.array(list(map(turned, side))) for side in (a, b)))
    assert_allclose(ious(a, b, "cxcywhr"), expected, rtol=0, atol=1e-11)
    a[:, :2] += 5e6  # metres on a map
    assert_array_equal(ious(a, a, "cxcywhr").diagonal(), 1)


def test_a_crowd_is_measured_by_the_detection():
    inside, half = [4, 5, 5, 4, 6, 5, 5, 6], [9, 5, 10, 4, 11, 5, 10, 6]
    found = ious([inside, half], [SQUARE], crowds=True)
    assert found.tolist() == [[1], [0.5]]


def test_boxes_without_area_overlap_nothing():
    line = np.outer([1, 7, 3, 9], [0.1, 0.3]).ravel() + 0.7
    flat = [line, [5] * 8, [1, 1, 9, 9, 9, 9, 1, 1], [1, 1, 9, 1, 1, 1, 1, 9]]
    assert not ious(flat, [*flat, SQUARE]).any()
    assert not ious([SQUARE], flat).any()


def test_thin_boxes_that_were_rounded_or_clipped_keep_their_area(tmp_path):
    thin = rectangles(np.random.default_rng(3), 1000) * [1, 1, 1, 0.05, 1]
    points = np.array([turned(box).exterior.coords[:4] for box in thin]).reshape(-1, 8)
    for quads in (points.round(), points.round(1).clip(10, 50)):
        expected = shapely.area(shapely.polygons(quads.reshape(-1, 4, 2)))
        assert_allclose(read(tmp_path, quads)[0]["box_area"], expected, atol=1e-9)


def test_those_that_cross_themselves_are_read_as_their_hull():
    quads = np.random.default_rng(4).uniform(0, 50, (60, 4, 2))
    polygons, before = shapely.polygons(quads), quads.copy()
    is_valid = shapely.is_valid(polygons)
    polygons = np.where(is_valid, polygons, shapely.convex_hull(polygons))
    assert not is_valid.all()
    found = ious(quads, quads)
    assert_allclose(found, shapely_ious(polygons, polygons), rtol=0, atol=1e-11)
    assert_array_equal(quads, before)


@pytest.mark.parametrize("protocol", ["voc", "coco"])
def test_upright_ones_give_the_figures_of_upright_boxes(protocol):
    rng = np.random.default_rng(5)
    low = rng.integers(0, 12, (120, 2)) * 8
    boxes = np.split(np.hstack([low, low + rng.integers(2, 7, (120, 2)) * 8]), [40])
    upright = evaluate_detections(*([image(b)] for b in boxes), protocol=protocol)
    quads = [side[:, [0, 1, 2, 1, 2, 3, 0, 3]] for side in boxes]
    oriented = evaluate(*quads, protocol=protocol)
    assert oriented.summary() == pytest.approx(upright.summary(), nan_ok=True)


def test_bars_that_cross_are_neither_a_match_nor_duplicates():
    bars = [[0, 1, 1, 0, 20, 19, 19, 20], [19, 0, 20, 1, 1, 20, 0, 19]]
    assert evaluate(bars, bars[:1]).fn.tolist() == [1]
    assert evaluate(bars, bars, ties="group").tp.tolist() == [2]


def test_the_dicts_of_boxes_give_the_same_shapes(tmp_path):
    quads = simple(np.random.default_rng(6).uniform(0, 50, (20, 4, 2))).reshape(-1, 8)
    y_true = read(tmp_path, quads)
    y_pred = [y_true[0] | {"scores": np.ones(len(quads))}]
    for truth in (y_true, list(y_true)):
        assert_array_equal(
            evaluate_detections(truth, y_pred).rows("detection")["iou"], 1
        )


@pytest.mark.parametrize("box_format", ["xyxy", "cxcywhr"])
def test_images_without_boxes(box_format):
    result = evaluate([SQUARE], [], box_format=("xyxy", box_format))
    assert result.fn.tolist() == [1]


@pytest.mark.parametrize(
    ("boxes", "box_format", "message"),
    [
        ([[0, 0, 5, 5]], "xyxy", "image 0.*iou_type"),
        ([[5, 5, 2, 2, 0]], "xyxy", "image 0.*box_format='cxcywhr'"),
        ([SQUARE], "cxcywhr", "image 0.*box_format='xyxy'"),
        ([SQUARE], "xywh", "box_format"),
        ([SQUARE, [np.nan] * 8], "xyxy", "image 0, box 1.*finite"),
        ([SQUARE, [1e200] * 8], "xyxy", "image 0, box 1.*at most"),
        ([[5, 5, -2, 2, 0]], "cxcywhr", "image 0, box 0.*negative"),
    ],
)
def test_bad_boxes(boxes, box_format, message):
    with pytest.raises(ValueError, match=message):
        evaluate(boxes, [], box_format=box_format)


def test_a_negative_side_overlaps_nothing():
    true, inverted = [5, 5, 8, 2, 0], [5, 5, -8, -2, 0]
    with pytest.warns(EvaluationWarning, match="y_pred, image 0, box 1.*negative"):
        result = evaluate([true], [true, inverted], box_format="cxcywhr")
    assert (result.tp.tolist(), result.fp.tolist()) == ([1], [1])


def test_angles_imply_the_geometry_that_takes_them():
    item = {"boxes": [[5, 5, 4, 2, 0.3]], "labels": [1], "scores": [0.9]}
    assert evaluate_detections([item], [item], box_format="cxcywhr").tp == 1
    with pytest.raises(ValueError, match="iou_type='obb'"):
        evaluate_detections([item], [item], box_format="cxcywhr", iou_type="bbox")
