"""Public data sets give, through the readers, what the field's own tools give."""

import json

import numpy as np
import pytest

from skcmc import DetectionProtocol, evaluate_detections
from skcmc.io import read_box_text, read_coco, read_voc, read_yolo
from tests.io.box_files.messages import misread, warned
from tests.io.box_files.scene import pycocotools_figures
from tests.private import read_boxes

VOC_PROTOCOLS = pytest.mark.parametrize("protocol", ["voc", "voc07"])


def devkit(name):
    return DetectionProtocol.from_name(name).replace(strict=False)


def mean_ap(pair, **options):
    return {"map": evaluate_detections(*pair, **options).mean_average_precision}


def coco_figures(pair):
    return evaluate_detections(*pair, protocol="coco").summary()


@pytest.fixture(scope="module")
def voc2007(reference):
    folder = reference / "voc2007_test"
    return read_voc(folder / "Annotations", folder / "det_yolov3")


@pytest.fixture
def voc100(reference):
    return reference / "padilla_voc100"


@VOC_PROTOCOLS
def test_voc2007_by_class(voc2007, expected, protocol):
    with warned("inverted|158 of 4952", n=2):
        result = evaluate_detections(*voc2007, protocol=devkit(protocol))
    assert {
        "map": result.mean_average_precision,
        "per_class": dict(zip(result.labels, result.average_precision, strict=True)),
    } == expected("voc2007_test", f"protocol={protocol}")


def test_voc2007_on_the_grid_of_py_faster_rcnn(voc2007, expected):
    grid = DetectionProtocol(interpolation=np.arange(0, 1.1, 0.1))
    with warned("inverted|158 of 4952", n=2):
        assert mean_ap(voc2007, protocol=grid) == expected("voc2007_test", "0.1)")


@VOC_PROTOCOLS
def test_cartucho(reference, expected, protocol):
    folder = reference / "cartucho"
    pair = read_box_text(folder / "ground-truth", folder / "detection-results")
    assert mean_ap(pair, protocol=devkit(protocol)) == expected("cartucho", protocol)


@VOC_PROTOCOLS
def test_worked_example(reference, expected, protocol):
    folder = reference / "padilla_worked"
    pair = read_box_text(
        folder / "groundtruths", folder / "detections", box_format="xywh_inclusive"
    )
    figures = mean_ap(pair, protocol=devkit(protocol), iou_threshold=0.3)
    assert figures == expected("padilla_worked", protocol)


@VOC_PROTOCOLS
def test_voc100_with_numbered_classes(voc100, expected, protocol):
    names = voc100 / "det.names"
    truth, corners = read_voc(
        voc100 / "gt_voc_xml", voc100 / "det_abs_xyxy", prediction_names=names
    )
    _, sides = read_box_text(
        truth, voc100 / "det_abs_xywh", box_format="xywh_inclusive", names=names
    )
    for found in (corners, sides):
        figures = mean_ap((truth, found), protocol=devkit(protocol))
        assert figures == expected("padilla_voc100", f"protocol={protocol}")


def test_voc100_as_yolo(voc100, expected):
    annotated, _ = read_voc(voc100 / "gt_voc_xml")
    pair = read_yolo(
        voc100 / "gt_yolo",
        voc100 / "det_rel_cxcywh",
        names=voc100 / "gt_yolo.names",
        prediction_names=voc100 / "det.names",
        image_sizes={item["image_id"]: item["image_size"] for item in annotated},
        score_column=1,
    )
    assert coco_figures(pair) == expected("padilla_voc100", "protocol=coco")


def test_voc100_needs_the_score_column(voc100):
    with misread("--score-column 1"):
        read_yolo(
            voc100 / "gt_yolo",
            voc100 / "det_rel_cxcywh",
            names=voc100 / "gt_yolo.names",
            prediction_names=voc100 / "det.names",
        )


@pytest.fixture(scope="module")
def in_pixels(reference):
    """What pycocotools gives once the two JSON files are numbered alike."""
    truth, found = (
        json.loads((reference / "padilla_voc100" / name).read_text())
        for name in ("gt_coco_cvat_export.json", "det_coco_dataset_style.json")
    )
    for table, key, field in (
        ("images", "file_name", "image_id"),
        ("categories", "name", "category_id"),
    ):
        ids = {entry[key]: entry["id"] for entry in truth[table]}
        keys = {entry["id"]: entry[key] for entry in found[table]}
        for result in found["annotations"]:
            result[field] = ids[keys[result[field]]]
    return pycocotools_figures(truth, found["annotations"])


@pytest.mark.parametrize("truth", ["gt_yolo", "gt_coco_cvat_export.json"])
@pytest.mark.parametrize(
    ("detections", "taken", "options"),
    [
        ("det_rel_cxcywh", "yolo", {"score_column": 1}),
        ("det_abs_xyxy", "text", {"box_format": "xyxy"}),
        ("det_abs_xywh", "text", {"box_format": "xywh"}),
        ("det_coco_dataset_style.json", "coco", {}),
    ],
)
def test_voc100_in_every_mix(voc100, in_pixels, truth, detections, taken, options):
    if taken != "coco":
        options = options | {"prediction_names": voc100 / "det.names"}
    if truth == "gt_yolo":
        sizes, names = voc100 / "gt_voc_xml", voc100 / "gt_yolo.names"
        options = options | {"image_sizes": sizes, "names": names}
    y_true, (y_pred,), formats = read_boxes(
        voc100 / truth, [voc100 / detections], **options
    )
    assert formats.detections == [taken]
    # YOLO's six decimals move a few IoUs that sit right on a threshold.
    tolerance = 2e-3 if "yolo" in (formats.truth, taken) else 1e-12
    figures = list(coco_figures((y_true, y_pred)).values())
    assert figures == pytest.approx(in_pixels, rel=0, abs=tolerance)


@pytest.mark.parametrize(
    ("name", "results"),
    [("coco2014_fake100", "dt_bbox.json"), ("sahi_dense", "dt.json")],
)
@pytest.mark.filterwarnings("ignore:.*detections were cut")
def test_coco_results(reference, expected, name, results):
    pair = read_coco(reference / name / "gt.json", reference / name / results)
    assert coco_figures(pair) == expected(name, "protocol=coco")


@pytest.mark.parametrize(
    ("truth", "results", "iou_type", "protocol"),
    [
        ("coco2014_fake100", "coco2014_masks/dt_segm.json", "segm", "coco"),
        ("coco_keypoints", "coco_keypoints/dt.json", "keypoints", "coco"),
        ("lvis_val100", "lvis_val100/dt.json", "bbox", "lvis"),
    ],
)
@pytest.mark.filterwarnings("ignore:.* detections were cut")
def test_masks_poses_and_lvis(reference, expected, truth, results, iou_type, protocol):
    files = reference / truth / "gt.json", reference / results
    pair = read_coco(*files, iou_type=iou_type)
    result = evaluate_detections(*pair, protocol=protocol, iou_type=iou_type)
    assert result.summary() == expected(files[1].parent.name, "")


def test_voc100_with_one_size_for_all_images(voc100):
    names, sizes = voc100 / "gt_yolo.names", (500, 375)
    y_true, _ = read_yolo(voc100 / "gt_yolo", names=names, image_sizes=sizes)
    found, names = voc100 / "det_abs_xyxy", voc100 / "det.names"
    with misread("--image-sizes"):
        mean_ap(read_box_text(y_true, found, prediction_names=names))


def test_voc100_with_the_other_list_of_names(voc100):
    folders, names = ("gt_voc_xml", "det_abs_xyxy"), voc100 / "gt_yolo.names"
    with misread("'person' as 'chair'.*--prediction-names"):
        mean_ap(read_voc(*(voc100 / f for f in folders), prediction_names=names))
