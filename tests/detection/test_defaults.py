"""With no option, files are judged by their own rules and as the shapes they hold."""

import json

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_val_score

from skcmc import (
    DetectionPostprocessor,
    detection_average_precision_score as mean_ap,
    evaluate_detections,
)
from skcmc.io import read_box_table, read_coco, read_dota, read_yolo
from tests.detection.scenes import changed
from tests.diagnostics.test_boxes import scene
from tests.io.box_files.scene import pycocotools_figures, write

LVIS_IMAGE = {"neg_category_ids": [], "not_exhaustive_category_ids": []}


def as_coco(y_true, y_pred):
    def records(images):
        for number, image in enumerate(images):
            for k, (x, y, right, bottom) in enumerate(image["boxes"].tolist()):
                box = [x, y, right - x, bottom - y]
                record = {"image_id": number, "bbox": box}
                record["category_id"] = int(image["labels"][k]) + 1
                if "scores" in image:
                    yield record | {"score": float(image["scores"][k])}
                else:
                    yield record | {"area": box[2] * box[3], "iscrowd": 0}

    truth = {
        "images": [{"id": i, "width": 800, "height": 800} for i in range(len(y_true))],
        "categories": [{"id": c, "name": name} for c, name in enumerate("abcd", 1)],
        "annotations": [r | {"id": i} for i, r in enumerate(records(y_true), 1)],
    }
    return truth, list(records(y_pred))


@pytest.fixture
def files():
    y_true, y_pred = scene()
    return as_coco(y_true, changed(y_pred, "boxes", lambda boxes: boxes + 5))


@pytest.mark.parametrize(
    "holder", [lambda x: x, list, tuple, lambda x: np.array(list(x)), pd.Series]
)
def test_coco_files_get_coco_rules_in_any_container(files, holder):
    pair = read_coco(*files)
    expected = pycocotools_figures(*files)[0]
    sides = [holder(list(side) if holder is pd.Series else side) for side in pair]
    assert mean_ap(*sides) == pytest.approx(expected)
    assert mean_ap(*sides, protocol="voc") == 1 > expected


def test_a_fold_has_the_rules_of_the_whole(files):
    y_true, y_pred = read_coco(*files)
    auto, coco, voc = (
        cross_val_score(
            DetectionPostprocessor(),
            y_pred,
            y_true,
            scoring=make_scorer(mean_ap, protocol=name),
        ).tolist()
        for name in ("auto", "coco", "voc")
    )
    assert auto == coco != voc


def test_a_mix_of_protocols_is_refused(files):
    y_true, y_pred = map(list, read_coco(*files))
    y_true[3]["protocol"] = "voc"
    with pytest.raises(ValueError, match=r"mix.*'coco'.*'voc'.*protocol"):
        mean_ap(y_true, y_pred)
    assert mean_ap(y_true, y_pred, protocol="voc") == 1


def test_empty_lists_of_absent_classes_do_not_make_it_lvis(files):
    truth, results = files
    expected = pycocotools_figures(truth, results)[0]
    truth["images"] = [image | {"neg_category_ids": []} for image in truth["images"]]
    assert mean_ap(*read_coco(truth, results)) == pytest.approx(expected)


@pytest.mark.parametrize(("key", "is_counted"), [("ignore", False), ("iscrowd", True)])
def test_lvis_ignores_what_its_api_ignores(key, is_counted):
    truth, results = as_coco(*scene(4, n_classes=1))
    truth["images"] = [
        i | LVIS_IMAGE | {"neg_category_ids": [2]} for i in truth["images"]
    ]
    for annotation in truth["annotations"][::2]:
        annotation[key] = 1
    recall = evaluate_detections(*read_coco(truth, results[1::2])).summary()["mar_300"]
    assert recall == (0.5 if is_counted else 1)


def test_a_result_of_an_unknown_category_is_left_out_and_counted(files):
    truth, results = files
    results.append(results[0] | {"category_id": 77, "score": 1.0})
    result = evaluate_detections(*read_coco(truth, results))
    expected = pycocotools_figures(truth, results)[0]
    assert result.mean_average_precision == pytest.approx(expected)
    assert "the truth lacks: 1 result" in str(result)


@pytest.mark.parametrize("seed", range(3))
def test_class_agnostic_is_pycocotools_without_categories(seed):
    rng = np.random.default_rng(seed)
    y_true, y_pred = scene(seed=seed)
    y_pred = changed(y_pred, "boxes", lambda b: b + rng.normal(0, 4, b.shape))
    truth, results = as_coco(y_true, changed(y_pred, "labels", rng.permutation))
    coco = COCO()
    coco.dataset = {"info": {}} | truth
    coco.createIndex()
    peer = COCOeval(coco, coco.loadRes(json.loads(json.dumps(results))), "bbox")
    peer.params.useCats = 0
    peer.evaluate(), peer.accumulate(), peer.summarize()
    ours = evaluate_detections(*read_coco(truth, results), class_agnostic=True)
    expected = np.where(peer.stats < 0, np.nan, peer.stats)
    np.testing.assert_allclose(list(ours.summary().values()), expected)


@pytest.mark.parametrize("key", ["segmentation", "keypoints"])
def test_results_without_boxes_are_judged_as_their_shapes(files, key):
    truth, results = files
    for record in (*truth["annotations"], *results):
        x, y, w, h = record["bbox"]
        record["segmentation"] = [[x, y, x + w, y, x, y + h]]
        record["keypoints"] = [v for k in range(17) for v in (x + k, y + h * k / 17, 2)]
    results = [
        {k: r[k] for k in ("image_id", "category_id", "score", key)} for r in results
    ]
    iou_type = key.replace("segmentation", "segm")
    stated = read_coco(truth, results, iou_type=iou_type)
    expected = mean_ap(*stated, iou_type=iou_type, protocol="coco")
    assert 0 < mean_ap(*read_coco(truth, results)) == expected < 1


def test_yolo_counts_every_detection(tmp_path):
    cells = [(x / 15 + 0.03, y / 10 + 0.05) for x in range(15) for y in range(10)]
    lines = [f"0 {x:.4f} {y:.4f} 0.04 0.04" for x, y in cells]
    found = [f"{line} {0.99 - n / 200}" for n, line in enumerate(lines)]
    write(tmp_path, {"t/a.txt": "\n".join(lines), "p/a.txt": "\n".join(found)})
    pair = read_yolo(tmp_path / "t", tmp_path / "p")
    assert mean_ap(*pair) == mean_ap(*map(list, pair)) == 1
    with pytest.warns(UserWarning, match="100"):
        assert mean_ap(*pair, protocol="coco") == pytest.approx(67 / 101)


@pytest.mark.parametrize(
    ("true", "found"),
    [
        (".1 .1 .9 .1 .1 .9", ".9 .9 .1 .9 .9 .1"),
        (".1 .15 .15 .1 .9 .85 .85 .9", ".85 .1 .9 .15 .15 .9 .1 .85"),
    ],
    ids=["polygons", "oriented"],
)
@pytest.mark.filterwarnings("ignore:None of the")
def test_yolo_shapes_that_only_share_their_box(tmp_path, true, found):
    write(tmp_path, {"t/a.txt": f"0 {true}", "p/a.txt": f"0 {found} 0.9"})
    folders, size = (tmp_path / "t", tmp_path / "p"), {"image_sizes": (200, 200)}
    assert mean_ap(*read_yolo(*folders, **size)) == 0
    assert mean_ap(*read_yolo(*folders, **size, iou_type="bbox")) == 1


@pytest.mark.parametrize("n_found", range(1, 11))
def test_dota_has_the_devkits_eleven_points(tmp_path, n_found):
    quads = [f"{x} 10 {x + 40} 10 {x + 40} 30 {x} 30" for x in range(0, 1000, 100)]
    files = {
        "t/P1.txt": "\n".join(f"{quad} ship 0" for quad in quads),
        "p/Task1_ship.txt": "\n".join(f"P1 0.9 {quad}" for quad in quads[:n_found]),
    }
    write(tmp_path, files)
    pair = read_dota(tmp_path / "t", tmp_path / "p")
    expected = np.mean(n_found / 10 >= np.arange(0, 1.1, 0.1))
    assert mean_ap(*pair) == pytest.approx(expected)


def test_detections_in_a_group_of_open_images_are_ignored():
    box = ["XMin", "YMin", "XMax", "YMax"]
    truth = pd.DataFrame([[0, 0, 0.2, 0.2], [0.4, 0.4, 1, 1]], columns=box)
    found = pd.DataFrame(
        [[0.5, 0.5, 0.6, 0.6], [0.7, 0.7, 0.8, 0.9], [0, 0, 0.2, 0.2]], columns=box
    )
    names = {"ImageID": "a", "LabelName": "/m/01"}
    pair = read_box_table(
        truth.assign(**names, IsGroupOf=[0, 1]),
        found.assign(**names, Score=[0.9, 0.8, 0.7]),
    )
    assert mean_ap(*pair) == 1


@pytest.mark.parametrize(
    ("name", "results"),
    [("coco2014_fake100", "dt_bbox.json"), ("lvis_val100", "dt.json")],
)
@pytest.mark.filterwarnings("ignore:.*detections were cut")
def test_public_json_files(reference, expected, name, results):
    pair = read_coco(reference / name / "gt.json", reference / name / results)
    assert evaluate_detections(*pair).summary() == expected(name, "")


def test_public_folders(reference, monkeypatch):
    monkeypatch.chdir(reference / "ultralytics_teeth")
    y_true, _ = read_yolo("labels", names="data.yaml", image_sizes=(640, 640))
    pair = read_coco(y_true, "predictions.json", first_class_id=1)
    assert (
        mean_ap(*pair)
        == mean_ap(*pair, protocol="coco")
        < mean_ap(*pair, protocol="voc")
    )


def test_dota_counts_difficult_objects_as_the_manual_says(tmp_path):
    quads = [f"{x} 10 {x + 40} 10 {x + 40} 30 {x} 30" for x in (0, 100)]
    truth = f"{quads[0]} ship 0\n{quads[1]} ship 1"
    write(tmp_path, {"t/P1.txt": truth, "p/Task1_ship.txt": f"P1 0.9 {quads[0]}"})
    y_true, y_pred = read_dota(tmp_path / "t", tmp_path / "p")
    counted = [image | {"difficult": image["difficult"] & False} for image in y_true]
    assert mean_ap(y_true, y_pred) == 1
    assert mean_ap(counted, y_pred) == pytest.approx(6 / 11)
