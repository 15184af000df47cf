"""YOLO's labels and predictions, and lists of class names."""

import math

import pytest
from PIL import Image

from skcmc import evaluate_detections
from skcmc.io import read_yolo
from tests.io.box_files.messages import misread, refused, warned
from tests.io.box_files.scene import (
    FOUND,
    HEIGHT,
    NAMES,
    TRUTH,
    WIDTH,
    assert_is_scene,
    contents,
    write,
    yolo_rows,
)

SIZE = (WIDTH, HEIGHT)
BOX = "0.5 0.5 0.25 0.5"


@pytest.fixture
def folders(tmp_path):
    return (
        write(tmp_path / "truth", yolo_rows(TRUTH)),
        write(tmp_path / "found", yolo_rows(FOUND)),
    )


@pytest.mark.parametrize(
    "sizes", [SIZE, dict.fromkeys(TRUTH, SIZE), {f"{name}.png": SIZE for name in TRUTH}]
)
@pytest.mark.parametrize("names", [NAMES, dict(enumerate(NAMES))])
def test_names_and_sizes(folders, names, sizes):
    assert_is_scene(*read_yolo(*folders, names=names, image_sizes=sizes))


def test_names_and_sizes_may_come_with_either_call(folders):
    truth, _ = read_yolo(folders[0])
    assert_is_scene(*read_yolo(truth, folders[1], names=NAMES, image_sizes=SIZE))
    truth, _ = read_yolo(folders[0], names=NAMES, image_sizes=SIZE)
    assert_is_scene(*read_yolo(truth, folders[1]))


def test_two_images_of_one_stem_must_agree_in_size(tmp_path):
    labels = write(tmp_path / "labels", {"a.txt": f"0 {BOX}"})
    found = [{"image_id": "a", "category_id": 0, "bbox": [30, 10, 20, 20], "score": 1}]
    (images := tmp_path / "images").mkdir()
    for name in ("a.jpg", "a.png"):
        Image.new("RGB", (80, 40)).save(images / name)
    assert read_yolo(labels, found)[0][0]["boxes"].tolist() == [[30, 10, 50, 30]]
    Image.new("RGB", (160, 80)).save(images / "a.png")
    with refused("'a', or several that differ in size.*--image-sizes"):
        read_yolo(labels, found)
    truth, _ = read_yolo(labels, found, image_sizes=(80, 40))
    assert truth[0]["boxes"].tolist() == [[30, 10, 50, 30]]


def test_without_sizes_only_figures_by_size_are_undefined(folders):
    bare, sized = (
        evaluate_detections(*read_yolo(*folders, image_sizes=size), protocol="coco")
        for size in (None, SIZE)
    )
    assert bare.labels.tolist() == [0, 1, 2]
    for name, value in bare.summary().items():
        by_size = name.endswith(("small", "medium", "large"))
        assert math.isnan(value) if by_size else value == sized.summary()[name]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("obj.names", "traffic light \r\ncafé_table\r\n\r\n'route\xa066'\r\n"),
        ("data.yaml", "nc: 3\nnames: ['traffic light', café_table, route 66]"),
        ("DATA.YML", "names:\n  2: route 66\n  0: traffic light\n  1: café_table # !"),
    ],
)
def test_files_of_names(folders, tmp_path, name, text):
    names = write(tmp_path, {name: text}) / name
    assert_is_scene(*read_yolo(*folders, names=names, image_sizes=SIZE))


def test_yaml_names_stay_text_and_twins_stay_apart(folders, tmp_path):
    write(
        tmp_path, {"data.yaml": "download: !!python/name:print\nnames: [no, 010, no]"}
    )
    y_true, _ = read_yolo(folders[0], names=tmp_path / "data.yaml")
    labels = [label for item in y_true for label in item["labels"]]
    assert labels == ["no (id 0)", "010", "no (id 2)", "no (id 0)"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'names'"),
        ("names: []", "no class"),
        ("names: [a, b", "YAML.*line 1"),
        ("nc: 3\nnames: [a, b]", "'nc'.*3.*2"),
        ("names:\n  0: a\n  0: b", "line 3: .*number"),
        (ALIASES + "names: *a60", "line 60: .*text"),
        (ALIASES + "names: {*a60 : b}", "line 62: .*number"),
        ("names:\n" + "- " * 2000, "nested"),
        ("#" * 200_001, "200,000"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_yaml(folders, tmp_path, text, message):
    with refused(f"data.yaml.*{message}"):
        read_yolo(folders[0], names=write(tmp_path, {"data.yaml": text}) / "data.yaml")


def test_predictions_may_number_classes_differently(folders):
    files = yolo_rows(FOUND)
    write(folders[1], {k: [[2 - r[0], *r[1:]] for r in v] for k, v in files.items()})
    options = {"names": NAMES, "prediction_names": NAMES[::-1], "image_sizes": SIZE}
    assert_is_scene(*read_yolo(*folders, **options))


def test_score_column(folders):
    options = {"names": NAMES, "image_sizes": SIZE}
    assert_is_scene(*read_yolo(*folders, score_column=5, **options))
    files = yolo_rows(FOUND)
    write(folders[1], {k: [[r[0], r[5], *r[1:5]] for r in v] for k, v in files.items()})
    assert_is_scene(*read_yolo(*folders, score_column=1, **options))
    with warned("found .*--score-column 1"):
        read_yolo(*folders)


def test_polygons_become_the_boxes_around_them(tmp_path):
    triangle = "0 0.25 0.5 0.75 0.25 0.5 1"
    truth = write(tmp_path / "truth", {"a.txt": f"{triangle}\n1 {BOX}"})
    found = write(tmp_path / "found", {"a.txt": f"{triangle} 0.5 0.5 0.9"})
    y_true, y_pred = read_yolo(truth, found, image_sizes=(8, 4))
    assert contents(y_true) == [[(0, None, [2, 1, 6, 4]), (1, None, [3, 1, 5, 3])]]
    assert contents(y_pred) == [[(0, 0.9, [2, 1, 6, 4])]]


def test_keypoints_and_track_ids_are_refused(folders, tmp_path):
    with misread("keypoints"):
        read_yolo(write(tmp_path / "pose", {"a.txt": f"0 {BOX} {BOX} {BOX}\n" * 10}))
    with misread("track ids"):
        read_yolo(
            folders[0], write(tmp_path / "ids", {"a.txt": f"0 {BOX} 1\n0 {BOX} 2"})
        )


def test_corners_taken_for_centres_are_refused(tmp_path):
    with misread("10 of 10 .*--box-format"):
        read_yolo(write(tmp_path, {"a.txt": "0 0.1 0.2 0.5 0.6\n" * 10}))


@pytest.mark.parametrize("layout", ["{}/val", "valid/{}"])
def test_background_images_need_no_label_file(tmp_path, layout):
    labels = write(tmp_path / layout.format("labels"), {"b.txt": f"0 {BOX}"})
    found = write(tmp_path / "found", {"a.txt": f"0 {BOX} 0.9"})
    with refused("a.txt: .*'a'"):
        read_yolo(labels, found)
    write(
        tmp_path / layout.format("images"),
        dict.fromkeys(["a.JPG", "b.png", "c.npy"], ""),
    )
    y_true, y_pred = read_yolo(labels, found)
    assert [len(item["boxes"]) for item in (*y_true, *y_pred)] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("side", "line", "message"),
    [
        (0, f"0 {BOX} 0.9", "5 coordinates.*truth first"),
        (0, "0 0.5 0.5", "2 coordinates"),
        (0, "0 50 50 20 20", "fractions.*--box-format"),
        (0, "0 0.5 0.5 -0.1 0.1", "-0.1.*negative"),
        (0, "0 0.5 nan 0.1 0.1", "'nan'"),
        (0, "0 0.5 x 0.1 0.1", "'x'"),
        (0, f"0.5 {BOX}", "'0.5'"),
        (0, f"3 {BOX}", "'3'.*--names"),
        (1, f"0 {BOX}", "3 coordinates.*save_conf"),
        (1, f"0 {BOX} nan", "'nan'"),
        (1, "0 50 50 20 20 0.9", "fractions.*--score-column"),
    ],
)
def test_bad_lines(folders, side, line, message):
    write(folders[side], {"a.txt": f"\n{line}"})
    with refused(f"a.txt, line 2: .*{message}"):
        read_yolo(*folders, names=NAMES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image_sizes": 640}, "--image-sizes .*640"),
        ({"image_sizes": {"a": (0, 4)}}, r"--image-sizes\['a'\] .*0, 4"),
        ({"image_sizes": {"a": SIZE}}, "--image-sizes .*'c d'"),
        ({"score_column": 0}, "--score-column .*0"),
        ({"score_column": 6}, "line 1: .*5 numbers.*--score-column 6"),
        ({"names": {"cat", "dog"}}, "^--names .*set"),
        ({"names": {"cat": 0}}, r"^--names\['cat'\]"),
        ({"prediction_names": NAMES}, "line 1: .*--names"),
    ],
)
def test_bad_options(folders, options, message):
    with refused(message):
        read_yolo(*folders, **options)
