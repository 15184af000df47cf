"""COCO's masks and keypoints, and LVIS's fields, from files and from loaded JSON."""

import copy
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from skcmc import evaluate_detections
from skcmc.io import read_coco, read_yolo
from tests.detection.scenes import (
    as_federated,
    in_format,
    quiet,
    random_scenes,
    with_masks,
    with_poses,
)
from tests.detection.test_against_pycocotools import as_coco
from tests.detection.test_masks import filled, plain
from tests.io.box_files.messages import misread, refused, warned

SIZE = {"width": 150, "height": 140}
FIELDS = {"segm": "segmentation", "keypoints": "keypoints"}


def as_json(y_true, y_pred):
    """Return truth and results with masks and poses, in no order of images."""
    rng = np.random.default_rng(0)
    sides = []
    for side in with_poses(*with_masks(y_true, y_pred)):
        content = as_coco(in_format(side, "xywh"), 4).dataset
        shapes = [
            pair for i in side for pair in zip(i["masks"], i["keypoints"], strict=True)
        ]
        for record, (mask, pose) in zip(content["annotations"], shapes, strict=True):
            if record["iscrowd"] or record["score"] is not None:
                mask = filled(mask, **SIZE)
                mask["counts"] = mask["counts"].decode()
            record |= {"segmentation": mask, "keypoints": pose.ravel().tolist()}
            record["num_keypoints"] = int((pose[:, 2] > 0).sum())
        content["images"] = [image | SIZE for image in content["images"]]
        rng.shuffle(content["annotations"])
        sides.append(json.loads(json.dumps(content)))
    return sides[0], sides[1]["annotations"]


@pytest.fixture
def scene():
    return as_json(*random_scenes(0, 12))


def saved(folder, *contents, padding=0):
    """Write the files. Spaces in each record make them too long for one batch."""
    paths = [folder / name for name in ("truth.json", "found.json")]
    for path, content in zip(paths, contents, strict=True):
        text = json.dumps(content)
        path.write_text(text.replace('"category_id"', " " * padding + '"category_id"'))
    return paths


def figures(pair, iou_type, protocol="coco", **options):
    result = evaluate_detections(*pair, protocol=protocol, iou_type=iou_type, **options)
    return list(result.summary().values())


def pycocotools_figures(paths, iou_type):
    truth = COCO(paths[0])
    run = COCOeval(truth, truth.loadRes(str(paths[1])), iou_type)
    run.evaluate()
    run.accumulate()
    run.summarize()
    assert 0 < run.stats[0] < 1
    return np.where(run.stats < 0, np.nan, run.stats)


@quiet
@pytest.mark.parametrize("bbox", ["kept", "absent", "empty"])
@pytest.mark.parametrize("iou_type", FIELDS)
def test_against_pycocotools(scene, tmp_path, iou_type, bbox):
    truth, results = scene
    for result in results:
        del result["segmentation" if iou_type == "keypoints" else "keypoints"]
        if bbox != "kept":
            result["bbox"] = []
        if bbox == "absent":
            del result["bbox"]
    for record in truth["annotations"][::4]:  # pycocotools believes the field
        record["num_keypoints"] = 0 if record["num_keypoints"] else 3
    paths, before = saved(tmp_path, truth, results, padding=9000), copy.deepcopy(scene)
    expected = pycocotools_figures(paths, iou_type)
    pair = read_coco(*paths, iou_type=iou_type)
    for same in (
        pair,
        map(list, pair),
        pickle.loads(pickle.dumps(pair)),
        read_coco(truth, results, iou_type=iou_type),
        read_coco(pair[0], truth | {"annotations": results}, iou_type=iou_type),
    ):
        assert_allclose(figures(same, iou_type), expected, rtol=0, atol=1e-12)
    assert scene == before


def test_a_pickle_holds_only_the_masks_of_its_images(scene):
    _, y_pred = read_coco(*scene, iou_type="segm")
    stored = y_pred[[3]].__getstate__()[1]["columns"]["shapes"]
    counts = [r["segmentation"]["counts"] for r in scene[1] if r["image_id"] == 3]
    assert stored["strings"].tobytes().decode() == "".join(counts)
    assert not any(array.dtype == object for array in stored.values())


def test_loaded_results_as_pycocotools_and_numpy_give_them(scene):
    truth, results = scene
    expected = list(read_coco(truth, results, iou_type="segm")[1])
    for result in results:
        rle = result["segmentation"]
        rle |= {"counts": rle["counts"].encode(), "size": np.array(rle["size"])}
    found = read_coco(truth, results, iou_type="segm")[1]
    assert [item["masks"] for item in found] == [item["masks"] for item in expected]


def test_areas_that_the_truth_does_not_state():
    mask = plain(np.eye(4, dtype=bool))
    record = {"image_id": 1, "category_id": 1, "segmentation": mask}
    record |= {"keypoints": [1, 2, 2]}
    truth = {"images": [{"id": 1}], "annotations": [record]}
    assert read_coco(truth, iou_type="segm")[0][0]["area"] == 4
    with refused(r"annotations\[0\].*'area'.*'bbox'"):
        read_coco(truth, iou_type="keypoints")
    record["bbox"] = [0, 0, 10, 20]
    assert read_coco(truth, iou_type="keypoints")[0][0]["area"] == 0.53 * 200


@pytest.mark.parametrize("iou_type", FIELDS)
def test_no_results_and_no_objects(scene, tmp_path, iou_type):
    truth, results = scene
    pair = read_coco(*saved(tmp_path, truth, []), iou_type=iou_type)
    assert figures(pair, iou_type)[0] == 0
    pair = read_coco(truth | {"annotations": []}, results, iou_type=iou_type)
    with warned("no object"):
        assert np.isnan(figures(pair, iou_type)[0])


@quiet
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_lvis_goes_by_labels(iou_type):
    y_true, y_pred = random_scenes(1, 12)
    y_true = as_federated(y_true)
    truth, results = as_json(y_true, y_pred)
    for image, item in zip(truth["images"], y_true, strict=True):
        image["neg_category_ids"] = [*map(int, item["neg_labels"]), 99]
        image["not_exhaustive_category_ids"] = item["not_exhaustive_labels"].tolist()
    truth["images"].reverse()
    letters = dict(enumerate("rcff"))
    for category in truth["categories"]:
        category["frequency"] = letters[category["id"]]
    numbered = read_coco(truth, results, iou_type=iou_type)
    for category in truth["categories"]:
        category["name"] = "zyxw"[category["id"]] + "\0"  # which NumPy drops
    named = read_coco(truth, results, iou_type=iou_type)

    options = {"protocol": "lvis", "ties": "group"}
    dicts = with_masks(y_true, y_pred)
    expected = figures(dicts, iou_type, label_frequencies=letters, **options)
    assert 0 < expected[0] != figures(dicts, iou_type)[0]
    for pair in (numbered, named):
        assert_allclose(figures(pair, iou_type, **options), expected, atol=1e-12)
    if iou_type == "bbox":
        renamed, _ = read_yolo(numbered[0], names=list("zyxw"))
        found = figures((renamed, named[1]), iou_type, **options)
        assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("iou_type", "field", "value", "named"),
    [
        ("segm", "segmentation", ..., "segmentation.*--iou-type"),
        ("segm", "segmentation", None, "segmentation"),
        ("segm", "segmentation", [], "empty"),
        ("segm", "segmentation", [1, 2, 3, 4, 5, 6], "array"),
        ("segm", "segmentation", [[1, 2, 3, 4, 5, 6, 7]], "7 numbers"),
        ("segm", "segmentation", {"counts": "0"}, "size"),
        ("segm", "segmentation", {"size": [140, 150], "counts": "0o"}, "damaged"),
        ("segm", "segmentation", {"size": [140, 150], "counts": "12"}, "3 pixels"),
        ("segm", "segmentation", {"size": [3, 1], "counts": "12"}, "150 wide"),
        ("segm", "segmentation", {"size": [1e9, 1e9], "counts": "12"}, "tiles"),
        ("keypoints", "keypoints", ..., "keypoints.*--iou-type"),
        ("keypoints", "keypoints", [1, 2] * 17, "34 numbers, not 51"),
        ("keypoints", "keypoints", [1e300, 1, 2] * 17, "finite"),
        ("keypoints", "bbox", [1, 2, 3], "bbox"),
        ("keypoints", "bbox", [1, 2, 1e300, 4], "finite"),
        ("bbox", "bbox", ..., "bbox.*--iou-type"),
    ],
)
@pytest.mark.parametrize("side", ["truth", "found"])
def test_a_fault_names_its_record(scene, tmp_path, side, iou_type, field, value, named):
    truth, results = scene
    record = (results if side == "found" else truth["annotations"])[5]
    record[field] = value
    if value is ...:
        del record[field]
    with refused(rf"{side}.json, field \w*\[5\].*{named}"):
        read_coco(*saved(tmp_path, truth, results), iou_type=iou_type)


@pytest.mark.parametrize("rows", [slice(5), slice(5, None)])
def test_boxes_for_only_some_results(scene, tmp_path, rows):
    truth, results = scene
    for result in results[rows]:
        del result["bbox"]
    with refused(r"found.json, field \[5\].*'bbox'"):
        read_coco(*saved(tmp_path, truth, results, padding=23_000), iou_type="segm")


def test_more_mistakes(scene):
    truth, results = scene
    with refused("--iou-type bbox"):
        read_coco(read_coco(truth)[0], results, iou_type="segm")
    with refused("--iou-type obb"):
        read_coco(truth, iou_type="obb")
    with refused("'width' and 'height'"):
        read_coco(truth | {"images": [{"id": i} for i in range(12)]}, iou_type="segm")
    for record in truth["annotations"]:
        record["num_keypoints"] = 0
    with warned(r"annotations\[\d+\]: 'num_keypoints'"):
        read_coco(truth, iou_type="keypoints")


@pytest.mark.parametrize("iou_type", FIELDS)
def test_classes_that_count_from_one(scene, iou_type):
    truth, _ = scene
    results = [
        record | {"score": 0.5, "category_id": record["category_id"] + 1}
        for record in truth["annotations"]
    ]
    with misread("--prediction-names"):
        evaluate_detections(*read_coco(truth, results, iou_type=iou_type))
    y_true, y_pred = read_coco(truth, results, iou_type=iou_type, first_class_id=1)
    assert y_pred[0]["labels"].tolist() == y_true[0]["labels"].tolist()


@quiet
@pytest.mark.parametrize("iou_type", ["bbox", *FIELDS])
def test_a_slice_of_boxes_is_its_dicts_and_keeps_its_geometry(scene, iou_type):
    pair = read_coco(*scene, iou_type=iou_type)
    expected = figures([list(side)[3:] for side in pair], iou_type)
    for convert in (list, copy.deepcopy):
        assert_allclose(figures([convert(s[3:]) for s in pair], iou_type), expected)
    with pytest.raises(ValueError, match=f"iou_type='{iou_type}'"):
        figures(pair, "segm" if iou_type == "bbox" else "bbox")
