"""Misread boxes are corrected, or refused with advice that works."""

import pickle
import warnings

import numpy as np
import pytest

from benchmarks.workloads import coco_val
from skcmc import (
    DetectionAPDisplay,
    DetectionPostprocessor,
    DetectionProtocol,
    box_iou,
    detection_average_precision_score as mean_ap,
    evaluate_detections,
)
from tests.detection.scenes import (
    A,
    changed,
    detections,
    in_format,
    objects,
    quiet,
    with_masks,
    with_poses,
)
from tests.io.box_files.messages import advised, misread, warned


def scene(n_images=12, n_classes=4, n_boxes=4, seed=0):
    """Return boxes that lie apart, and perfect detections of them."""
    rng = np.random.default_rng(seed)
    y_true = []
    for image in range(n_images):
        low = rng.uniform(100, 140, (n_boxes, 2)) + 130 * np.arange(n_boxes)[:, None]
        boxes = np.hstack([low, low + rng.uniform(40, 80, (n_boxes, 2))])
        labels = (image + np.arange(n_boxes)) % n_classes
        y_true.append({"boxes": boxes, "labels": labels})
    return y_true, [i | {"scores": rng.uniform(0.5, 1, n_boxes)} for i in y_true]


def extended(images, **rows):
    return [i | {k: np.concatenate([i[k], v]) for k, v in rows.items()} for i in images]


@pytest.mark.parametrize("layout", ["xyxy_inclusive", "xywh_inclusive"])
@pytest.mark.parametrize("n_rows", [1, 3])
def test_padding_in_inclusive_pixels(layout, n_rows):
    y_true, y_pred = scene()
    padded = extended(y_true, boxes=np.zeros((n_rows, 4)), labels=[0] * n_rows)
    assert mean_ap(padded, y_pred, box_format=layout) == 1


def split(table, n_images, **columns):
    return [
        {key: values[table.images == image] for key, values in columns.items()}
        for image in range(n_images)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_random_boxes_suggest_no_layout_but_a_weak_model_does(seed):
    truth, found = coco_val(70, seed=seed)
    rng = np.random.default_rng(seed)
    true, boxes = (
        np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]) for b in (truth.boxes, found.boxes)
    )
    y_true = split(truth, 70, boxes=true, labels=truth.labels)
    rest = {"labels": found.labels, "scores": found.scores}
    assert (
        mean_ap(y_true, split(found, 70, boxes=rng.permutation(boxes), **rest)) < 0.05
    )
    is_random = rng.random((len(boxes), 1)) < 0.5
    weak = np.where(is_random, rng.permutation(found.boxes), found.boxes)
    with misread("their boxes were 'xywh'"):
        mean_ap(y_true, split(found, 70, boxes=weak, **rest))


def test_weak_guesses_of_the_right_class_do_not_hide_a_swap():
    y_true, y_pred = scene()
    swapped = changed(y_pred, "labels", np.array([0, 2, 1, 3]).take)
    weak = changed(y_pred, "scores", lambda scores: scores / 10)
    both = [extended([a], **b)[0] for a, b in zip(swapped, weak, strict=True)]
    with misread("1 as 2"):
        mean_ap(y_true, both)


def test_an_object_twice():
    y_true, y_pred = scene()
    twice = {key: values[:1] for key, values in y_true[5].items()}
    y_true[5:6] = extended(y_true[5:6], **twice)
    with warned("1 of 49 .*class 1 .*image 5"):
        assert mean_ap(y_true, y_pred) < 1
    y_true[5]["labels"][-1] = 0  # one box may have two classes
    assert mean_ap(y_true, y_pred) < 1


def test_a_rare_repeat_in_a_large_set_is_quiet():
    y_true, y_pred = scene(200)
    y_true[:1] = extended(y_true[:1], **{k: v[:1] for k, v in y_true[0].items()})
    assert 0.99 < mean_ap(y_true, y_pred) < 1


def test_fractions_have_no_size_unless_the_limits_are_fractions():
    pair = [changed(side, "boxes", lambda boxes: boxes / 640) for side in scene()]
    result = pickle.loads(pickle.dumps(evaluate_detections(*pair, protocol="coco")))
    for name, value in result.summary().items():
        assert np.isnan(value) == name.endswith(("small", "medium", "large"))
    shares = DetectionProtocol.from_name("coco").replace(area_limits=(0.001, 0.1))
    assert evaluate_detections(*pair, protocol=shares).summary()["map_medium"] == 1


@pytest.mark.parametrize("key", ["masks", "keypoints"])
def test_the_result_says_that_only_boxes_were_judged(key):
    y_true, y_pred = scene()
    assert key not in repr(evaluate_detections(y_true, y_pred))
    result = evaluate_detections(y_true, [image | {key: []} for image in y_pred])
    assert f"boxes, not of the {key}" in repr(pickle.loads(pickle.dumps(result)))


def in_geometry(pair, iou_type):
    """Give the boxes of a scene masks, poses or four corners, and nothing else."""
    if iou_type == "obb":
        corners = [0, 1, 2, 1, 2, 3, 0, 3]
        return [
            changed(side, "boxes", lambda boxes: boxes[:, corners]) for side in pair
        ]
    if iou_type == "segm":
        pair = with_masks(*pair, size=(1400, 1400))
    elif iou_type == "keypoints":
        pair = with_poses(*pair)
    else:
        return pair
    return pair[0], [{k: v for k, v in i.items() if k != "boxes"} for i in pair[1]]


GEOMETRIES = pytest.mark.parametrize("iou_type", ["bbox", "obb", "segm", "keypoints"])


@GEOMETRIES
def test_dicts_are_judged_by_the_shapes_that_they_hold(iou_type):
    pair = in_geometry(scene(), iou_type)
    assert repr(evaluate_detections(*pair)) == repr(
        evaluate_detections(*pair, iou_type=iou_type)
    )


@GEOMETRIES
@pytest.mark.parametrize(
    "scale", [(2, 2), (0.5, 0.5), (1, 1.33), (0.8, 0.8), (1e-3, 1e-3)]
)
def test_detections_on_resized_images(scale, iou_type):
    y_true, y_pred = scene()
    if iou_type == "segm":  # smaller masks would have no pixel
        scale = np.maximum(scale, 0.25)
    resized = changed(y_pred, "boxes", lambda boxes: boxes * np.tile(scale, 2))
    with pytest.raises(ValueError, match=r"resized|Multiply"):
        mean_ap(*in_geometry((y_true, resized), iou_type))


def test_each_image_resized_by_its_own_factor():
    y_true, y_pred = scene()
    resized = [i | {"boxes": i["boxes"] * (1.4 + n / 5)} for n, i in enumerate(y_pred)]
    with misread("image by image"):
        mean_ap(y_true, resized)
    assert mean_ap(y_true, resized, check_input=False) < 0.1


@pytest.mark.parametrize("layout", ["xywh", "cxcywh"])
@pytest.mark.parametrize("n_images", [1, 3, 40])
def test_the_layout_that_is_advised_works(layout, n_images):
    pair = list(scene(n_images))
    pair[1] = in_format(pair[1], layout)
    with advised("box_format") as advice:
        mean_ap(*pair)
    assert mean_ap(*pair, **advice) == 1


@quiet
def test_a_stated_layout_is_trusted():
    y_true, y_pred = scene()
    assert mean_ap(y_true, in_format(y_pred, "xywh"), box_format="xyxy") == 0


def test_box_iou_of_inverted_boxes():
    box = [[100, 100, 30, 30]]
    with pytest.raises(ValueError, match=r"a\[0\].*box_format"):
        box_iou(box, box)
    assert box_iou(box, box, box_format="xywh") == 1
    assert (
        box_iou(box, box, box_format="xyxy")
        == box_iou(box, box, check_input=False)
        == 0
    )


@GEOMETRIES
@pytest.mark.parametrize("n_classes", [1, 2, 4, 30])
@pytest.mark.parametrize("shift", [-1, 1])
def test_classes_from_0_and_from_1(n_classes, shift, iou_type):
    y_true, y_pred = in_geometry(scene(n_classes=n_classes), iou_type)
    right, shifted = (
        mean_ap(y_true, y_pred),
        changed(y_pred, "labels", lambda c: c + shift),
    )
    with misread("--class-map"):
        mean_ap(y_true, shifted)
    class_map = {label + shift: label for label in range(n_classes)}
    assert mean_ap(y_true, shifted, class_map=class_map) == right > 0.9


@pytest.mark.parametrize("dtype", [int, np.uint8, float])
def test_too_few_objects_to_refuse_a_numbering_warn(dtype):
    y_true, y_pred = scene(1, 1, n_boxes=1)
    with warned("0(.0)? as 1"):
        assert (
            mean_ap(y_true, changed(y_pred, "labels", lambda c: (c + 1).astype(dtype)))
            == 0
        )


@pytest.mark.parametrize("numbers", [[0, 2, 1, 3], [2, 3, 0, 1], [0, 1, 3, 4]])
@pytest.mark.parametrize(("n_images", "n_boxes"), [(12, 4), (300, 2), (1, 48)])
@pytest.mark.parametrize("names", [np.arange(5), np.array(list("abcde"))])
def test_classes_in_another_order(numbers, n_images, n_boxes, names):
    y_true, y_pred = scene(n_images, n_boxes=n_boxes)
    y_true = changed(y_true, "labels", names.take)
    y_pred = changed(y_pred, "labels", names[numbers].take)
    with misread(" as .*--class-map"):
        mean_ap(y_true, y_pred)
    class_map = dict(zip(names[numbers].tolist(), names.tolist(), strict=False))
    assert mean_ap(y_true, y_pred, class_map=class_map) == 1
    with warnings.catch_warnings(action="ignore"):  # nothing may match
        assert mean_ap(y_true, y_pred, class_map={}) < 1


def named(images, names):
    return changed(images, "labels", np.array(names).take)


@pytest.mark.parametrize("n_images", [3, 100])
def test_other_names_for_some_classes_warn_of_every_pair(n_images):
    y_true, y_pred = scene(n_images)
    y_true = named(y_true, ["aeroplane", "sofa", "cat", "dog"])
    y_pred = named(y_pred, ["airplane", "couch", "cat", "dog"])
    with warned("'aeroplane' as 'airplane', 'sofa' as 'couch'.*--class-map"):
        assert mean_ap(y_true, y_pred) == 0.5
    assert (
        mean_ap(y_true, y_pred, class_map={"airplane": "aeroplane", "couch": "sofa"})
        == 1
    )


@pytest.mark.parametrize("typo", ["Gull", "gull.", "gull ", "GULL"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_class_that_is_spelled_otherwise_once(typo, side):
    pair = [named(images, ["gull", "sea wall"]) for images in scene(n_classes=2)]
    pair[side][0]["labels"] = [typo, "Sea_wall", "gull", "sea wall"]
    with pytest.raises(ValueError, match="class_map") as caught:
        mean_ap(*pair)
    assert repr(typo) in str(caught.value)
    assert "'Sea_wall'" in str(caught.value)
    mapping = {typo: "gull", "Sea_wall": "sea wall"}
    assert mean_ap(*pair, class_map=(mapping, mapping)) == 1


def test_single_letters_keep_their_case():
    assert mean_ap(*(named(side, list("aAbB")) for side in scene())) == 1


@pytest.mark.parametrize(
    ("class_map", "message"),
    [([1, 2, 3], "must map"), ({"1": 2}, "same type"), ({0: "a"}, "all integers")],
)
def test_bad_class_maps(class_map, message):
    with pytest.raises(ValueError, match=message):
        mean_ap(*scene(), class_map=class_map)


def test_the_postprocessor_renames_and_merges_classes():
    y_true, y_pred = scene()
    shifted = changed(y_pred, "labels", lambda labels: labels + 1)
    model = DetectionPostprocessor(class_map={n + 1: n for n in range(4)})
    assert model.score(shifted, y_true) == mean_ap(y_true, model.predict(shifted)) == 1
    rivals = [
        extended([a], **b | {"scores": b["scores"] / 2})[0]
        for a, b in zip(y_pred, shifted, strict=True)
    ]
    assert DetectionPostprocessor(nms_iou=0.5).score(rivals, y_true) < 1
    agnostic = DetectionPostprocessor(nms_iou=0.5, class_agnostic=True)
    assert agnostic.score(rivals, y_true) == 1


@GEOMETRIES
@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("as_id", [int, str, np.atleast_1d])
def test_an_image_twice_counts_once(sides, as_id, iou_type):
    y_true, y_pred = scene()
    y_pred[0] = changed(y_pred, "boxes", lambda boxes: boxes + 60)[0]
    once = in_geometry((y_true, y_pred), iou_type)
    pair = [images + images[:2] for images in once]
    for side in sides:
        pair[side] = [i | {"image_id": as_id(n % 12)} for n, i in enumerate(pair[side])]
    result = pickle.loads(pickle.dumps(evaluate_detections(*pair)))
    assert result.summary() == evaluate_detections(*once).summary()
    assert "repeats: 2 images" in repr(result)
    assert result.by_group(["a"] * 12 + ["b"] * 2).rows()["n_images"].tolist() == [12]
    assert mean_ap(*pair, check_input=False) < result.mean_average_precision


def test_one_id_for_images_that_differ():
    y_true, y_pred = scene()
    with warned("11 images .*other objects"):
        result = evaluate_detections([i | {"image_id": 0} for i in y_true], y_pred)
    assert result.tp.sum() == 48
    twice = [y_true[0] | {"image_id": 0}] * 2
    with misread("not its detections"):
        mean_ap(twice, y_pred[:2])


@GEOMETRIES
@pytest.mark.parametrize("repeat", [np.tile, np.repeat])
@pytest.mark.parametrize("n_times", [2, 3, 4])
@pytest.mark.parametrize("n_boxes", [1, 4])
def test_every_detection_several_times(repeat, n_times, n_boxes, iou_type):
    y_true, y_pred = scene(n_boxes=n_boxes)
    y_true, y_pred = in_geometry((y_true, y_pred), iou_type)
    rows = repeat(np.arange(n_boxes), n_times)
    copies = [
        {k: v if k == "image_size" else [v[row] for row in rows] for k, v in i.items()}
        for i in y_pred
    ]
    with misread("twice or more.*image 0"):
        mean_ap(y_true, copies)


def test_one_detection_twice_is_a_false_positive():
    y_true, y_pred = scene()
    y_pred[7] = {key: values[[0, 0, 1, 2, 3]] for key, values in y_pred[7].items()}
    assert evaluate_detections(y_true, y_pred).fp.sum() == 1


@pytest.mark.parametrize(("value", "label"), [(-1, -1), (0, 0), (0, -1)])
@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("layout", ["xyxy", "xywh", "cxcywh"])
def test_padding_is_left_out(value, label, sides, layout):
    pair = [in_format(side, layout) for side in scene()]
    rows = {"boxes": [[value] * 4] * 2, "labels": [label] * 2}
    for side in sides:
        scores = {"scores": [value] * 2} if side else {}
        pair[side] = extended(pair[side], **rows, **scores)
    result = evaluate_detections(*pair, box_format=layout)
    assert result.labels.tolist() == [0, 1, 2, 3]
    assert (result.mean_average_precision, result.fp.sum()) == (1, 0)
    assert f"padding: {24 * len(sides)} rows" in repr(result)
    outcomes = result.rows(["object", "detection"][sides[0]])["outcome"]
    assert outcomes[:6].tolist() == ["tp"] * 4 + ["ignored"] * 2
    as_given = evaluate_detections(*pair, box_format=layout, check_input=False)
    assert as_given.fp.sum() + as_given.fn.sum() == 24 * len(sides)


@GEOMETRIES
@pytest.mark.parametrize("area", [0, 1, 0.02])
def test_areas_that_are_not_in_pixels(area, iou_type):
    y_true, y_pred = in_geometry(scene(), iou_type)
    stated = [image | {"area": [area] * 4} for image in y_true]
    ours, right = (
        evaluate_detections(t, y_pred, protocol="coco") for t in (stated, y_true)
    )
    assert ours.summary() == pytest.approx(right.summary(), nan_ok=True)


@pytest.mark.parametrize("key", ["is_crowd", "is_difficult", "areas"])
def test_a_misspelt_key(key):
    y_true, y_pred = scene()
    with misread(repr(key)):
        mean_ap([image | {key: [0, 1, 0, 0]} for image in y_true], y_pred)
    assert mean_ap([image | {key: [0] * 4} for image in y_true], y_pred) == 1


def test_angles_in_degrees():
    truth = objects([100, 100, 120, 20, np.pi / 6])
    found = detections(([100, 100, 120, 20, 30], 0.9))
    with misread("y_pred, image 0 .*radians"):
        mean_ap(truth, found, box_format="cxcywhr")
    found[0]["boxes"][0][4] = np.radians(30)
    assert mean_ap(truth, found, box_format="cxcywhr") == 1


@pytest.mark.parametrize("iou_type", ["bbox", "obb"])
@pytest.mark.parametrize("protocol", ["voc", "voc07", "dota", "coco"])
def test_detections_in_a_crowd_region_are_ignored(protocol, iou_type):
    region, inside = [0, 0, 400, 400], [200, 200, 230, 230]
    truth = [{"boxes": np.array([A, region]), "labels": [1, 1], "iscrowd": [0, 1]}]
    found = [
        {"boxes": np.array([inside, A, A]), "labels": [1] * 3, "scores": [3, 2, 1]}
    ]
    result = evaluate_detections(
        *in_geometry((truth, found), iou_type), protocol=protocol
    )
    assert result.rows("detection")["outcome"].tolist() == ["ignored", "tp", "ignored"]


def test_a_spelling_is_checked_among_chosen_labels():
    y_true, y_pred = scene(n_classes=2)
    pair = named(y_true, ["cat", "dog"]), named(y_pred, ["Cat", "dog"])
    with misread("'Cat' and 'cat'"):
        mean_ap(*pair, labels=["cat", "dog"])
    assert mean_ap(*pair, class_agnostic=True) == 1


def test_a_partial_list_of_pairs_says_so():
    y_true, y_pred = scene(100, n_classes=100, n_boxes=3)
    with misread("perhaps more"):
        mean_ap(changed(y_true, "labels", lambda labels: labels + 1), y_pred)


def test_displays_judge_as_the_postprocessor_does():
    y_true, y_pred = scene()
    merged = {1: 0}
    for options in ({"class_map": (merged, merged)}, {"class_agnostic": True}):
        model = DetectionPostprocessor(**options)
        display = DetectionAPDisplay.from_estimator(model, y_pred, y_true)
        assert np.min(display.average_precision) == 1
    with pytest.raises(ValueError, match="class_map of its own"):
        DetectionAPDisplay.from_estimator(
            DetectionPostprocessor(class_map=merged), y_pred, y_true, class_map=merged
        )


def test_the_thresholds_of_one_class_can_be_shipped():
    y_true, y_pred = scene()
    limits = evaluate_detections(y_true, y_pred, class_agnostic=True).best_thresholds()
    model = DetectionPostprocessor(score_threshold=limits, class_agnostic=True)
    assert model.score(y_pred, y_true) == 1


def test_masks_are_the_only_shape_that_both_sides_hold():
    truth = {"masks": np.ones((1, 8, 8), bool), "labels": [0]}
    assert mean_ap([truth], [truth | {"boxes": [[0, 0, 8, 8]], "scores": [1]}]) == 1
