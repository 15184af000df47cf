"""Files that hold something else than they seem to, in Python and in a shell."""

import json
import re
from pathlib import Path

import pytest

from skcmc import detection_average_precision_score as mean_ap, evaluate_detections
from skcmc.io import read_box_text, read_coco, read_voc, read_yolo
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import misread, refused, warned
from tests.io.box_files.scene import (
    FOUND,
    NAMES,
    TRUTH,
    assert_is_scene,
    class_rows,
    coco_data_set,
    text_rows,
    write,
    xml_object,
    xml_texts,
    yolo_rows,
)

BOX = "0.5 0.5 0.2 0.2"


@pytest.fixture
def detect(run):  # noqa: F811
    """Return the mAP and the warnings of a command."""

    def detect(arguments):
        outcome = run(f"detect {arguments} --json")
        lines = outcome.err.splitlines()
        return outcome.models[0]["map"], [n for n in lines if "skcmc: warning" in n]

    detect.error = lambda arguments: run(f"detect {arguments}").error
    detect.out = lambda arguments: run(f"detect {arguments}").out
    return detect


def save(**files):
    for name, content in files.items():
        Path(f"{name}.json").write_text(json.dumps(content))


def ponds(n_images=12, n_classes=1):
    """Return COCO truth on images of 400 x 400, and perfect results."""
    boxes = [
        {
            "image_id": i,
            "category_id": c + 1,
            "bbox": [120 + 70 * c, 150 + 9 * i, 60, 70],
        }
        for i in range(n_images)
        for c in range(n_classes)
    ]
    size = {"width": 400, "height": 400}
    truth = {
        "images": [
            {"id": i, "file_name": f"p{i}.jpg", **size} for i in range(n_images)
        ],
        "categories": [{"id": c, "name": name} for c, name in enumerate("abcde", 1)],
        "annotations": boxes,
    }
    return truth, [box | {"score": 0.9} for box in boxes]


def as_yolo(results):
    """Save the boxes as YOLO's labels, and the results as Ultralytics does."""
    files = {}
    for result in results:
        x, y, w, h = (number / 400 for number in result["bbox"])
        row = [result["category_id"] - 1, x + w / 2, y + h / 2, w, h]
        files.setdefault(f"p{result['image_id']}.txt", []).append(row)
    write(Path("labels"), files)
    return [r | {"image_id": f"p{r['image_id']}"} for r in results]


@pytest.mark.parametrize("number", ["1,100", "1.100", "1_0", "8,", "1,100.5", "1 100"])
def test_xml_numbers_that_are_unclear(detect, number):
    box = xml_object(box=(number, 10, 1200, 49))
    write(Path("voc"), {"a.xml": f"<annotation>{xml_object()}{box}</annotation>"})
    with refused(f"a.xml, object 2.*<xmin>.*{number}"):
        read_voc("voc")
    assert number in detect.error("voc voc")


@pytest.mark.parametrize("mark", ",.")
def test_other_xml_numbers_settle_the_mark(tmp_path, mark):
    box = xml_object(box=(f"1{mark}100", f"2{mark}5", 30, 40))
    (item,), _ = read_voc(write(tmp_path, {"a.xml": f"<annotation>{box}</annotation>"}))
    assert item["boxes"].tolist() == [[1.1, 2.5, 31, 41]]


def test_xml_size_with_a_thousands_separator(tmp_path):
    size = "<size><width>1,920</width><height>1,080</height></size>"
    with refused("a.xml, <size>: .*1,920"):
        read_voc(write(tmp_path, {"a.xml": f"<annotation>{size}</annotation>"}))


@pytest.mark.parametrize("mark", ["# ", "#"])
def test_comments_in_yolo_and_class_files(detect, mark):
    write(Path("labels"), {"a.txt": f"{mark}0 50 50 9 9\n" * 3 + f"0 {BOX}"})
    write(Path("found"), {"a.txt": f"{mark}0 .1 .1 .1 .1 1\n0 {BOX} 0.9"})
    assert detect("labels found") == (1, [])
    files = {k: [[f"{mark}a", 1, 2, 3, 4, 5], *v] for k, v in class_rows(FOUND).items()}
    folder = write(Path("voc"), xml_texts(TRUTH) | files)
    assert_is_scene(*read_voc(folder, folder))


def test_category_ids_with_a_gap(detect):
    truth, results = ponds(n_classes=4)
    results = [r | {"category_id": 5} if r["category_id"] == 4 else r for r in results]
    with warned("'d' as 'e'.*--prediction-names"):
        assert mean_ap(*read_coco(truth, results)) == 0.75
    save(truth=truth, found=results)
    assert len(detect("truth.json found.json")[1]) == 1
    Path("p.yaml").write_text("names: {1: a, 2: b, 3: c, 5: d}")
    assert detect("truth.json found.json --prediction-names p.yaml") == (1, [])


def test_results_that_are_inverted_or_repeated():
    truth, results = ponds(n_classes=3)
    inverted = results[-1] | {"bbox": [90, 90, -20, -20]}
    with warned("1 of 37 .*inverted"):
        evaluate_detections(*read_coco(truth, [*results, inverted]))
    y_true, y_pred = read_coco(truth, results + results[:6])
    with misread("2 images .*twice"):
        evaluate_detections(y_true[::-1], y_pred[::-1])


def test_two_keypoints_on_both_sides_are_no_oriented_boxes(detect):
    line = f"0 {BOX} .45 .55 .55 .45"
    write(Path("labels"), {"a.txt": line})
    write(Path("found"), {"a.txt": f"{line} 0.9"})
    assert "kpt_shape" in detect.error("labels found")
    assert "oriented" not in detect.out("labels found --no-check-input")


def test_a_line_twice(detect):
    write(Path("labels"), {"a.txt": f"0 {BOX}\n" * 2})
    write(Path("found"), {"a.txt": f"0 {BOX} 0.9"})
    with warned("1 of 2 .*'a'"):
        assert mean_ap(*read_yolo("labels", "found"), protocol="voc") == 0.5
    assert len(detect("labels found")[1]) == 1


def test_area_zero(detect):
    truth, results = ponds()
    truth["annotations"] = [a | {"area": 0} for a in truth["annotations"]]
    save(truth=truth, found=results)
    _, (warning,) = detect("truth.json found.json")
    assert "'area'" in warning


def test_an_image_listed_twice_alike_is_one_image():
    truth, found = coco_data_set(TRUTH), coco_data_set(FOUND)
    for side in truth, found:
        side["images"].insert(1, dict(side["images"][2]))
    assert_is_scene(*read_coco(truth, found))
    truth["images"][1]["width"] += 1
    with refused(r"images\[3\].*images\[1\]"):
        read_coco(truth)


@pytest.mark.parametrize(
    ("points", "shape"),
    [
        (".45 .45 .55 .55", [2, 2]),
        (".45 .45", [1, 2]),
        (".45 .45 0 0 .55 .5", [3, 2]),
        (".45 .45 1 .55 .55 1", [2, 3]),
    ],
)
def test_keypoints_that_may_be_a_polygon(detect, points, shape):
    write(Path("labels"), {"a.txt": f"0 {BOX} {points}"})
    write(Path("found"), {"a.txt": f"0 {BOX} 0.9"})
    with misread("a.txt, line 1: .*keypoints"):
        read_yolo("labels", "found")
    write(Path(), {"data.yaml": f"names: [cat]\nkpt_shape: {shape}"})
    assert detect("labels found --names data.yaml") == (1, [])
    write(Path("labels"), {"a.txt": f"0 {BOX}"})
    assert detect("labels found") == (1, [])
    write(Path("found"), {"a.txt": f"0 {BOX} {points} 0.9"})
    with misread("found.a.txt, line 1: .*keypoints"):
        read_yolo("labels", "found")


def test_keypoints_of_a_large_object(tmp_path):
    with misread("keypoints"):
        read_yolo(write(tmp_path, {"a.txt": "0 .5 .5 .4 .6 .5 .25 .35 .7 .65 .7"}))


@pytest.mark.parametrize(
    ("truth", "found"),
    [(".45 .45 2", ""), (".45 .45 2 0 0 0", ""), ("", ".45 .45 .98")],
)
def test_keypoints_that_are_no_polygon(detect, truth, found):
    write(Path("labels"), {"a.txt": f"0 {BOX} {truth}"})
    write(Path("found"), {"a.txt": f"0 {BOX} {found} 0.9"})
    assert detect("labels found") == (1, [])
    assert "not of the keypoints" in detect.out("labels found")


@pytest.mark.parametrize(
    "outline",
    [".4 .4 .6 .4 .6 .6 .4 .6", ".5 .45 .55 .5 .5 .55 .45 .5", ".5 .4 .6 .6 .4 .6"],
)
def test_polygons_in_mid_image_are_no_keypoints(tmp_path, outline):
    (item,), _ = read_yolo(write(tmp_path, {"a.txt": f"0 {outline}"}))
    numbers = list(map(float, outline.split()))
    assert item["boxes"][0, :2] == pytest.approx(
        [min(numbers[::2]), min(numbers[1::2])]
    )


@pytest.mark.parametrize(
    ("more", "shapes"),
    [
        ({"segmentation": {"size": [400, 400], "counts": "0"}}, "masks"),
        ({"segmentation": [[1, 2, 3, 4, 5, 6]]}, "masks"),
        ({"keypoints": [1, 2, 2]}, "keypoints"),
        ({"segmentation": []}, None),
    ],
)
def test_results_with_more_than_boxes(detect, more, shapes):
    truth, results = ponds()
    results = [result | more for result in results]
    save(truth=truth, found=results, whole=truth | {"annotations": results})
    for text in (
        repr(evaluate_detections(*read_coco(truth, results))),
        detect.out("truth.json found.json"),
        detect.out("truth.json whole.json"),
    ):
        assert f"boxes, not of the {shapes}" in text if shapes else "not of" not in text


@pytest.mark.parametrize("side", ["truth", "found"])
@pytest.mark.parametrize(
    ("read", "truth", "found"),
    [
        (read_yolo, yolo_rows(TRUTH), yolo_rows(FOUND)),
        (read_box_text, text_rows(TRUTH), text_rows(FOUND)),
        (read_voc, xml_texts(TRUTH), class_rows(FOUND)),
    ],
)
def test_labels_in_a_subfolder(detect, read, truth, found, side):
    files = {"truth": truth, "found": found}
    for name, content in files.items():
        write(Path(name), content)
    write(Path(side, ".backup"), files[side])
    write(Path(side, "notes"), {"todo.txt": "check 3 images", "a.jpg": b"\xff"})
    assert detect("truth found")[1] == []
    write(Path(side, "more", "seq2"), files[side])
    with misread(f"{side}.more.seq2 "):
        read("truth", "found")
    assert detect("truth found --no-check-input")[1] == []


def test_detections_may_lie_below_the_truth(tmp_path):
    write(tmp_path, text_rows(TRUTH))
    assert_is_scene(*read_box_text(tmp_path, write(tmp_path / "run", text_rows(FOUND))))


@pytest.mark.parametrize("size", [(200, 200), (400, 250), (800, 800)])
def test_one_wrong_image_size(detect, size):
    truth, results = ponds()
    save(truth=truth, found=as_yolo(results))
    y_true, _ = read_yolo("labels", image_sizes=size, names=["a"])
    with warned("--image-sizes"):
        assert mean_ap(*read_coco(y_true, "found.json", prediction_names={1: "a"})) == 0
    y_true, _ = read_yolo(y_true, image_sizes=(400, 400))
    assert mean_ap(*read_coco(y_true, "found.json", prediction_names={1: "a"})) == 1
    write(Path(), {"t.names": "a", "p.yaml": "names: {1: a}"})
    command = (
        "labels found.json --names t.names --prediction-names p.yaml --image-sizes"
    )
    _, (warning,) = detect("{} {}x{}".format(command, *size))
    assert "--image-sizes" in warning
    assert detect(f"{command} truth.json") == (1, [])


@pytest.mark.usefixtures("detect")
def test_one_size_for_images_of_several():
    results = as_yolo(ponds()[1])
    for result in results[:4]:
        result["bbox"] = [3 * number for number in result["bbox"]]

    def evaluate(sizes):
        y_true, _ = read_yolo("labels", image_sizes=sizes, names=["a"])
        return mean_ap(*read_coco(y_true, results, prediction_names={1: "a"}))

    with misread("--image-sizes"):
        evaluate((400, 400))
    assert (
        evaluate({f"p{i}": (1200, 1200) if i < 4 else (400, 400) for i in range(12)})
        == 1
    )


@pytest.mark.usefixtures("detect")
def test_boxes_that_are_not_clipped_say_nothing_of_the_size():
    results = as_yolo(ponds()[1])
    for result, x in zip(results, [-90, 330] * 6, strict=True):
        result["bbox"] = [x, 20, 160, 100]
    y_true, _ = read_yolo("labels", image_sizes=(400, 400), names=["a"])
    with warned("None of the 12"):
        assert mean_ap(*read_coco(y_true, results, prediction_names={1: "a"})) == 0


@pytest.mark.parametrize(
    ("convert", "advice"),
    [
        (lambda x, y, w, h: [x, y, x + w, y + h], "'xyxy'.*left, top, width, height"),
        (lambda x, y, w, h: [x + w / 2, y + h / 2, w, h], "'cxcywh'.*left, top, width"),
        (lambda *box: [number / 400 for number in box], "Multiply"),
    ],
)
@pytest.mark.parametrize("is_truth", [False, True])
def test_coco_in_another_layout_is_told_no_option(convert, advice, is_truth):
    truth, results = ponds()
    for record in truth["annotations"] if is_truth else results:
        record["bbox"] = convert(*record["bbox"])
    with misread(advice + "(?!.*--box-format)"):
        mean_ap(*read_coco(truth, results))


KITTI = "Van 0.00 0 -1.2 100.5 120.0 220.5 200.0 1.9 1.8 4.4 -3.0 1.6 20.0 -1.1"
RESULT = {"image_id": 1, "category_id": 1, "score": 0.9}
LABELME = {"shapes": [{"label": "a", "points": [[1, 2], [3, 4]]}], "imagePath": "a.jpg"}


@pytest.mark.parametrize(
    ("layout", "name", "text"),
    [
        ("KITTI", "a.txt", KITTI),
        ("KITTI", "a.txt", f"{KITTI} 0.9\r\n".encode("utf-16")),
        ("KITTI", "a.txt", "car 0 0 0 100 120 220 200 0 0 0 0 0 0 0\n" * 12),
        ("MOTChallenge", "a.txt", "1,-1,794.2,47.5,71.2,174.8,0.9,-1,-1,-1"),
        ("LabelMe", "a.json", json.dumps(LABELME, indent=1)),
        ("darknet", "a.json", '[\n{"frame_id": 1, "objects": []},\n{"frame_id": 2}]'),
        (
            "JSON Lines",
            "a.jsonl",
            f"{json.dumps(RESULT | {'bbox': [1, 2, 3, 4]})}\n" * 2,
        ),
        ("WIDER FACE", "a.txt", "0--Parade/0_1.jpg\n1\n449 330 122 149 0 0 0 0 0 0\n"),
        ("CVAT", "a.xml", '<?xml version="1.0"?>\n<annotations></annotations>'),
    ],
    ids=lambda value: value[:12],
)
def test_layouts_that_are_not_read(detect, layout, name, text):
    write(Path("other"), {name: text})
    write(Path("labels"), {"a.txt": f"0 {BOX}"})
    for path in ("other", f"other/{name}"):
        for read in (read_box_text, read_coco, read_voc, read_yolo):
            with refused("other"):
                read(path)
        assert "other" in detect.error(f"labels {path}")
    assert re.search("formats .*COCO.*VOC.*YOLO", detect.error("other labels")), layout


def test_loaded_json_that_is_not_read():
    with refused("truth: .*formats .*COCO"):
        read_coco(LABELME)


def test_a_fault_in_a_layout_that_is_read_keeps_its_place(tmp_path):
    outline = " ".join(["0.1 0", "0.3 0.4", *["0.5 0.6"] * 5])
    write(tmp_path, {"a.txt": f"{NAMES[1]} {outline}\n{NAMES[1]} 0.5"})
    with refused("a.txt, line 2"):
        read_yolo(tmp_path)
    files = {"cat.txt": "image;score;xmin;ymin;xmax;ymax\na;0.5;1;2;x;4"}
    truth = write(tmp_path / "voc", xml_texts(TRUTH))
    with refused("cat.txt, line 2"):
        read_voc(truth, write(tmp_path / "found", files))
