"""Files and objects that must give the number of the tool that made them."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.mask import frPyObjects
from sklearn.model_selection import cross_val_score

from skcmc import (
    DetectionPostprocessor,
    detection_average_precision_score as average_precision,
    evaluate_detections,
)
from skcmc.io import read_box_table, read_coco, read_dota, read_yolo
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import misread, refused, warned
from tests.io.box_files.scene import HEIGHT, WIDTH, write
from tests.io.box_files.test_project import save_image
from tests.private import read_boxes

pytestmark = pytest.mark.usefixtures("run")  # which changes to an empty folder
BOX, TRIANGLE = "0.5 0.5 0.25 0.5", "0.375 0.25 0.625 0.25 0.5 0.75"


def coco_scene(ids=(3, 7, 9), n_images=12):
    """Return truth with an object of each class in each image, and perfect results."""
    rng = np.random.default_rng(0)
    boxes = [
        {"image_id": image, "category_id": category}
        | {"bbox": [*(rng.integers(0, 50, 2) + 150 * n).tolist(), 40, 60]}
        for image in range(1, n_images + 1)
        for n, category in enumerate(ids)
    ]
    truth = {
        "info": {},
        "images": [{"id": i, "file_name": "frame.jpg"} for i in range(1, n_images + 1)],
        "categories": [{"id": i, "name": f"kind {i}"} for i in ids],
        "annotations": [box | {"id": n} for n, box in enumerate(boxes, 1)],
    }
    return truth, [box | {"score": rng.random()} for box in boxes]


def test_dota_task_2_takes_inclusive_boxes_around_the_truth(run):  # noqa: F811
    labels = "10 0 19 9 9 19 0 10 ship 0\n50 50 59 50 59 59 50 59 ship 0"
    write(Path("labelTxt"), {"P1.txt": labels})
    # The IoU of the second is 0.545 in inclusive pixels, and otherwise under 0.5.
    write(Path("Task2"), {"Task2_ship.txt": "P1 .9 0 0 19 19\nP1 .8 50 50 59 54.45"})
    y_true, y_pred = read_dota("labelTxt", "Task2")
    assert y_true[0]["boxes"].tolist() == [[0, 0, 20, 20], [50, 50, 60, 60]]
    assert average_precision(y_true, y_pred) == pytest.approx(1)
    assert run("detect labelTxt Task2 --fail-under map=0.99").status == 0
    with refused("Task2_ship.txt, line 1: .*--iou-type bbox"):
        read_dota(read_dota("labelTxt")[0], "Task2")


def pose_project(shape, fields=""):
    """Write one pose, whose detected points all lie 12 pixels too far right."""
    k, n = shape
    points = np.column_stack([np.linspace(0.4, 0.6, k), np.full(k, 0.5), [2] * k])
    save_image("images/val/a.jpg")
    write(Path("labels/val"), {"a.txt": [[0, BOX, *points[:, :n].ravel()]]})
    moved = points * [WIDTH, HEIGHT, 0.5] + [12, 0, 0]
    result = {"image_id": "a", "category_id": 1, "score": 0.9}
    text = f"val: images/val\nnames: [cat]\nkpt_shape: {list(shape)}\n{fields}"
    write(Path(), {"data.yaml": text})
    return "data.yaml", [result | {"keypoints": moved[:, :n].ravel().tolist()}]


@pytest.mark.parametrize(
    ("shape", "sigma", "is_stated"),
    [
        ((17, 2), 1 / 17, False),
        ((12, 2), 1 / 12, False),
        ((4, 3), 1 / 4, False),
        ((17, 3), 0.2, True),
    ],
)
def test_a_pose_project_brings_its_sigmas(shape, sigma, is_stated):
    fields = f"kpt_oks_sigmas: {[sigma] * shape[0]}" * is_stated
    y_true, y_pred = read_yolo(*pose_project(shape, fields))
    oks = np.exp(-(12**2) / (8 * sigma**2 * 0.53 * 64 * 64))
    expected = np.mean(oks >= np.linspace(0.5, 0.95, 10))
    passing = DetectionPostprocessor(nms_iou=0.5).predict(list(y_pred))
    for pair in ((y_true, y_pred), (list(y_true), passing)):
        assert average_precision(*pair) == pytest.approx(expected)
    assert average_precision(y_true, y_pred, sigmas=[0.01] * shape[0]) == 0


def test_sigmas_that_do_not_fit_the_project():
    with refused("data.yaml: 'kpt_oks_sigmas'.* 4 keypoints"):
        read_yolo(*pose_project((4, 3), "kpt_oks_sigmas: [0.1, 0.1]"))


@pytest.mark.parametrize("truth", ["data.yaml", "labels/val"])
@pytest.mark.parametrize(
    ("image", "labels"),
    [
        ("b.jfif", f"0 {BOX}"),
        ("b.GIF", f"0 {BOX}"),
        ("b.jpg", f"0 {BOX}\n0 {TRIANGLE}"),
        ("b.jpg", f"0 {BOX}\n0 0.5 0.5 1.02 0.5"),
        ("b.jpg", f"0 {BOX}\n0 -0.02 0.5 0.25 0.5"),
        ("b.jpg", "0 128 64 64 64"),
    ],
)
def test_images_that_ultralytics_skips(truth, image, labels):
    for name in ("a.jpg", image):
        save_image("images/val/new.jpg")
        Path("images/val/new.jpg").rename(f"images/val/{name}")
    write(Path("labels/val"), {"a.txt": f"0 {BOX}", "b.txt": labels})
    write(Path(), {"data.yaml": "val: images/val\nnames: [cat]"})
    write(Path("found"), {"a.txt": f"0 {BOX} 0.9"})
    with warned("1 of the images .*'b'"):
        y_true, y_pred = read_yolo(truth, "found")
    assert (len(y_true), average_precision(y_true, y_pred)) == (1, 1)
    write(Path("found"), {"b.txt": f"0 {BOX} 0.8"})
    if "128" in labels:
        with refused("b.txt, line 1: .*fractions"):
            read_yolo(truth, "found")
    else:
        assert len(read_yolo(truth, "found")[0][1]["boxes"]) == labels.count("\n") + 1


def two_images(first, second):
    """Write two images with these labels, and a detection in the first."""
    for name in "ab":
        save_image(f"images/val/{name}.jpg")
    labels = write(Path("labels/val"), {"a.txt": first, "b.txt": second})
    return labels, write(Path("found"), {"a.txt": f"0 {BOX} 0.9"})


@pytest.mark.parametrize(
    "labels",
    ["0 0.9 0.2 1.05 0.2 0.9 0.4", "0 -0.1 0.2 0.3 0.2 0.2 0.4", "0 -0.01 0.5 1.01 1"],
)
def test_labels_past_the_edge_that_ultralytics_keeps(labels):
    assert len(read_yolo(*two_images(f"0 {TRIANGLE}", labels))[0]) == 2


def test_labels_in_pixels_are_not_left_out_beside_a_background():
    with refused("b.txt, line 1: .*fractions"):
        read_yolo(*two_images("", "0 128 64 64 64"))


def test_a_skipped_image_that_only_one_model_was_run_on():
    labels, found = two_images(f"0 {BOX}", f"0 {BOX}\n0 {TRIANGLE}")
    other = write(Path("other"), {"b.txt": f"0 {BOX} 0.9"})
    with warned("^found has no detections in 1 .*'b'.*on its own"):
        y_true, _, _ = read_boxes(labels, [found, other])
    assert len(y_true) == 2


def test_objects_of_pycocotools():
    truth, results = coco_scene()
    Path("truth.json").write_text(json.dumps(truth))
    expected = average_precision(*read_coco(truth, results[::2]))
    coco = COCO("truth.json")
    for found in (results[::2], coco.loadRes(results[::2])):
        assert average_precision(*read_coco(coco, found)) == expected


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_boxes_that_load_res_adds_are_not_judged(iou_type):
    corners = [10, 10, 50, 10, 10, 50]
    mask = frPyObjects([[10, 10, 50, 50, 10, 50]], 99, 99)[0]  # in the same box
    ids = {"image_id": 1, "category_id": 1}
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": 1, "width": 99, "height": 99}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            {"id": 1, "bbox": [10, 10, 40, 40], "segmentation": [corners], **ids}
            | {"keypoints": [10, 10, 2, 50, 50, 2]}
        ],
    }
    truth.createIndex()
    is_mask = iou_type == "segm"
    shape = {"segmentation": mask} if is_mask else {"keypoints": [50, 50, 1, 10, 10, 1]}
    options = {"check_input": False} | ({} if is_mask else {"sigmas": [0.1, 0.1]})
    found = truth.loadRes([ids | shape | {"score": 0.9}])
    assert average_precision(*read_coco(truth, found), **options) == 0
    assert average_precision(*read_coco(truth, found, iou_type="bbox")) == 1
    stated = truth.loadRes([ids | shape | {"score": 0.9, "bbox": [10, 10, 40, 40]}])
    assert average_precision(*read_coco(truth, stated)) == 1


def test_integer_labels_beside_coco_truth_are_category_ids():
    truth, results = coco_scene()
    y_true, y_pred = read_coco(truth, results[::2])
    found = [
        {"boxes": item["boxes"], "scores": item["scores"]}
        | {"labels": [int(name.split()[1]) for name in item["labels"]]}
        for item in y_pred
    ]
    expected = average_precision(y_true, y_pred)
    assert average_precision(y_true, found) == expected
    folds = partial(cross_val_score, DetectionPostprocessor(), y=y_true, cv=2)
    assert folds(found).tolist() == folds(y_pred).tolist()
    shifted = [item | {"labels": np.add(item["labels"], 100)} for item in found]
    for class_map in (
        {103: 3, 107: 7, 109: 9},
        {n + 100: f"kind {n}" for n in (3, 7, 9)},
    ):
        assert average_precision(y_true, shifted, class_map=class_map) == expected
    positions = [i | {"labels": np.searchsorted([3, 7, 9], i["labels"])} for i in found]
    advice = {0: "kind 3", 1: "kind 7", 2: "kind 9"}
    with pytest.raises(ValueError, match=f"class_map={advice}"):
        evaluate_detections(y_true, positions)
    assert average_precision(y_true, positions, class_map=advice) == expected


@pytest.mark.parametrize("counts_the_parent", [False, True])
def test_results_from_zero_beside_a_parent_category(counts_the_parent):
    truth, results = coco_scene((1, 2, 3))
    truth["categories"].insert(0, {"id": 0, "name": "animals"})
    if not counts_the_parent:
        results = [r | {"category_id": r["category_id"] - 1} for r in results]
        with misread("--prediction-names"):
            evaluate_detections(*read_coco(truth, results))
        names = [f"kind {n}" for n in (1, 2, 3)]
        assert (
            average_precision(*read_coco(truth, results, prediction_names=names)) == 1
        )
    assert average_precision(*read_coco(truth, results, first_class_id=0)) == 1


def test_results_of_one_class_beside_a_parent_category():
    truth, results = coco_scene((1,))
    truth["categories"].insert(0, {"id": 0, "name": "animals"})
    results = [result | {"category_id": 0} for result in results]
    with misread("--first-class-id 0"):
        read_coco(truth, results)
    assert average_precision(*read_coco(truth, results, first_class_id=0)) == 1


@pytest.mark.parametrize("pattern", ["{}_pred.jpg", "pred-{}.jpg", "{}.out.jpg"])
def test_table_images_with_an_affix(pattern):
    names = [f"im{n}" for n in range(8)]
    box = {"label": "cat", "x1": 5, "y1": 5, "x2": 50, "y2": 50}
    truth = pd.DataFrame({"image": [f"{name}.jpg" for name in names]} | box)
    found = truth.assign(score=0.5)
    found.loc[4:, "image"] = list(map(pattern.format, names[4:]))
    with misread(f"row 4.*{pattern.format('im4')}.*'im4.jpg'"):
        read_box_table(truth, found)
    assert len(read_box_table(truth, found, check_input=False)[0]) == 12
    found.loc[4:, "image"] = [f"sky_{n}.jpg" for n in range(4, 8)]
    assert len(read_box_table(truth, found)[0]) == 12


def test_a_table_with_all_boxes_of_an_image_in_one_cell():
    truth = "image_id,x,y,w,h\nplot,10,10,40,40"
    write(
        Path(), {"t.csv": truth, "s.csv": "image_id,PredictionString\nplot,.9 1 1 4 4"}
    )
    with refused("s.csv, line 1: expected a row for each box.*'PredictionString'"):
        read_box_table("t.csv", "s.csv")


def test_the_advice_for_two_widths_names_that_of_the_box():
    box = {"image": "a", "x": 10, "y": 10, "w": 40, "h": 30}
    truth = pd.DataFrame([{"width": 1024, "height": 1024} | box])
    with refused("--column width=w\\b"):
        read_box_table(truth)
    with refused("--column height=h\\b"):
        read_box_table(truth, columns={"width": "w"})
    y_true, _ = read_box_table(truth, columns={"width": "w", "height": "h"})
    assert y_true[0]["boxes"].tolist() == [[10, 10, 50, 40]]
