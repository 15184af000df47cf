"""Truth in one format with detections in another, and recognising formats."""

import pickle

import pytest
from sklearn.model_selection import train_test_split

from benchmarks.workloads import coco_val, to_coco_json
from skcmc import evaluate_detections
from skcmc.io import read_box_text, read_coco, read_voc, read_yolo
from tests.io.box_files.messages import refused
from tests.io.box_files.scene import (
    FOUND,
    HEIGHT,
    NAMES,
    TRUTH,
    WIDTH,
    as_json,
    assert_is_scene,
    class_rows,
    coco_data_set,
    contents,
    pycocotools_figures,
    text_rows,
    write,
    xml_object,
    xml_texts,
    yolo_rows,
)
from tests.private import read_boxes

READERS = {"coco": read_coco, "voc": read_voc, "yolo": read_yolo, "text": read_box_text}
YOLO_OPTIONS = {"names": NAMES, "image_sizes": (WIDTH, HEIGHT)}


@pytest.fixture
def truths(tmp_path):
    return {
        "coco": write(tmp_path, {"t.JSON": as_json(coco_data_set(TRUTH))}) / "t.JSON",
        "voc": write(tmp_path / "xml", xml_texts(TRUTH) | {"classes.txt": "cat"}),
        "yolo": write(tmp_path / "labels", yolo_rows(TRUTH)),
        "text": write(tmp_path / "text", text_rows(TRUTH)),
    }


@pytest.fixture
def models(tmp_path):
    return {
        "coco": write(tmp_path, {"d": as_json(coco_data_set(FOUND, 5))}) / "d",
        "voc": write(tmp_path / "by_class", class_rows(FOUND, prefix="")),
        "yolo": write(tmp_path / "predicted", yolo_rows(FOUND)),
        "text": write(tmp_path / "by_image", text_rows(FOUND)),
    }


@pytest.mark.parametrize("second", READERS)
@pytest.mark.parametrize("first", READERS)
def test_any_truth_goes_to_any_reader(truths, models, first, second):
    truth, _ = READERS[first](
        truths[first], **(YOLO_OPTIONS if first == "yolo" else {})
    )
    options = YOLO_OPTIONS if second == "yolo" else {}
    assert_is_scene(*READERS[second](truth, models[second], **options))


@pytest.mark.parametrize("format", READERS)
def test_formats_are_recognised_path_by_path(truths, models, format):
    y_true, y_preds, formats = read_boxes(
        truths[format], list(models.values()), score_column=None, **YOLO_OPTIONS
    )
    assert formats == (format, list(models))
    for y_pred in y_preds:
        assert_is_scene(y_true, y_pred)


def test_sizes_come_from_whoever_states_them(truths, models):
    truth, _ = read_voc(truths["voc"])
    assert_is_scene(*read_yolo(truth, models["yolo"], names=NAMES))
    y_true, (y_pred,), _ = read_boxes(
        truths["yolo"], [models["text"]], names=NAMES, image_sizes=truths["coco"]
    )
    assert_is_scene(y_true, y_pred)
    fractions, expected = read_yolo(truths["yolo"], models["yolo"], names=NAMES)
    assert contents(read_coco(fractions, models["coco"])[1]) == contents(expected)


@pytest.mark.parametrize(
    ("first", "second"), [("yolo", "voc"), ("yolo", "text"), ("text", "yolo")]
)
def test_pixels_and_fractions_need_sizes(truths, models, first, second):
    with refused(r"line 1: .*--image-sizes"):
        read_boxes(truths[first], [models[second]], names=NAMES)


def test_a_numeric_image_id_finds_a_padded_stem(tmp_path):
    write(tmp_path, {"0042.xml": f"<annotation>{xml_object()}</annotation>"})
    result = {"image_id": 42, "category_id": 0, "bbox": [10, 10, 40, 40], "score": 1}
    _, found = read_coco(read_voc(tmp_path)[0], [result], prediction_names=["cat"])
    assert contents(found) == [[("cat", 1, [10, 10, 50, 50])]]


def test_detections_are_no_truth(truths, models):
    _, found = read_voc(truths["voc"], models["voc"])
    with refused("^truth .*detections"):
        read_voc(found, models["voc"])


@pytest.mark.parametrize(
    "option", [{"score_column": 1}, {"box_format": "xywh"}, {"image_sizes": (9, 9)}]
)
def test_an_option_without_effect_is_refused(truths, models, option):
    flag = "--" + next(iter(option)).replace("_", "-")
    with refused(f"^{flag} .*voc.*coco.*--truth-format.*--detection-format"):
        read_boxes(truths["voc"], [models["coco"]], **option)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, r"\.xml.*\.txt"),
        ({"a.jpg": "", "coco.json": ""}, "coco.json, a.jpg"),
        ({"a.txt": ""}, "no box"),
        ({"a.xml": "", "a.txt": ""}, "a.xml.*a.txt.*--truth-format"),
        (
            {"a.txt": "cat .1 .2 .3 .4"},
            "--truth-format yolo.*--truth-format text.*--box-format",
        ),
    ],
)
def test_unclear_truth(tmp_path, files, message):
    with refused(f"{tmp_path.name} .*{message}"):
        read_boxes(write(tmp_path, files), [])


def test_unclear_detections(truths, tmp_path):
    found = write(tmp_path / "found", {"a.txt": "cat .9 .1 .2 .3 .4"})
    with refused("found .*--detection-format yolo.*--detection-format text"):
        read_boxes(truths["voc"], [found])


def test_names_have_no_effect_beside_prediction_names(truths, models):
    with refused("^--names "):
        read_boxes(truths["voc"], [models["yolo"]], names=NAMES, prediction_names=NAMES)


@pytest.mark.parametrize(("truth", "taken"), [("yolo", "yolo"), ("voc", "text")])
def test_no_detections_fit_any_truth(truths, tmp_path, truth, taken):
    _, (y_pred,), formats = read_boxes(truths[truth], [write(tmp_path / "none", {})])
    assert (contents(y_pred), formats.detections) == ([[], [], []], [taken])


def test_image_sizes_from_truth_that_has_none(truths):
    with refused("text .*--image-sizes"):
        read_boxes(truths["yolo"], [], image_sizes=truths["text"])


def test_a_stated_format_is_taken(tmp_path):
    write(tmp_path, {"a.txt": "red cat .5 .5 .25 .5"})
    y_true, _, _ = read_boxes(tmp_path, [], truth_format="yolo")
    assert contents(y_true) == [[("red cat", None, [0.375, 0.25, 0.625, 0.75])]]


def test_folds_give_the_figures_of_their_images():
    truth, results = to_coco_json(*coco_val(24))
    y_true, y_pred = pickle.loads(pickle.dumps(read_coco(truth, results)))
    _, fold, _, found = train_test_split(y_true, y_pred, test_size=0.5, shuffle=False)
    ids = {item["image_id"] for item in fold}
    truth["images"] = [image for image in truth["images"] if image["id"] in ids]
    expected = pycocotools_figures(truth, [r for r in results if r["image_id"] in ids])
    for pair in ((fold, found), (y_true[12:], y_pred[12:])):
        figures = evaluate_detections(*pair, protocol="coco").summary()
        assert list(figures.values()) == pytest.approx(expected, rel=0, abs=1e-12)


@pytest.mark.parametrize("format", READERS)
def test_lists_of_items_give_the_same_figures(truths, models, format):
    pair = READERS[format](truths[format], models[format])
    whole = evaluate_detections(*pair, protocol="coco").summary()
    listed = evaluate_detections(*map(list, pair), protocol="coco").summary()
    assert listed == pytest.approx(whole, rel=0, abs=0, nan_ok=True)
