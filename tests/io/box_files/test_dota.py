"""DOTA's labels and its detections, a file per class."""

from pathlib import Path

import pytest

from skcmc import evaluate_detections
from skcmc.io import read_box_text, read_dota, read_voc, read_yolo
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import refused
from tests.io.box_files.scene import write

pytestmark = pytest.mark.usefixtures("run")  # which changes to an empty folder
HEADER = "imagesource:GoogleEarth\ngsd:0.146\n"
BAR, OTHER_BAR = "0 10 10 0 100 90 90 100", "90 0 100 10 10 100 0 90"
LABELS = f"{BAR} small-ship 0\n{OTHER_BAR} plane 1\n"


def files(labels=HEADER + LABELS, **found):
    found = found or {"Task1_small-ship": f"P1 0.9 {OTHER_BAR}\nP1 0.8 {BAR}\n"}
    write(Path("labelTxt"), {"P1.txt": labels, "P2.txt": HEADER})
    write(Path("found"), {f"{name}.txt": text for name, text in found.items()})
    return "labelTxt", "found"


def numbers(*boxes):
    return [[float(cell) for cell in box.split()] for box in boxes]


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("protocol=voc07", {"protocol": "voc07"}),
        ("protocol=voc07", {}),
        ("protocol=voc", {"protocol": "voc"}),
        ("iou_threshold=0.75", {"protocol": "voc", "iou_threshold": 0.75}),
    ],
)
def test_the_devkits_figures(reference, expected, case, options):
    """Its files have equal scores, and list the images out of order."""
    pair = read_dota(reference / "dota/labelTxt", reference / "dota/Task1")
    for sides in (pair, map(list, pair)):
        result = evaluate_detections(*sides, iou_type="obb", **options)
        assert {"map": result.mean_average_precision} == expected("dota", case)
    before = result.error_breakdown().mean_average_precision
    assert before == pytest.approx(result.mean_average_precision, abs=1e-12)


@pytest.mark.parametrize(
    "labels",
    [
        HEADER + LABELS,
        LABELS.replace(" 0\n", "\n").replace(" 1\n", " 2\n"),
        "acquisition dates:2016/5/4\nimagesource:GF\ngsd:null\n\n" + LABELS,
        (HEADER + LABELS).replace("\n", "\r\n").encode("utf-16"),
        "x1,y1,x2,y2,x3,y3,x4,y4,class,difficult\n" + LABELS.replace(" ", ","),
        LABELS + "# checked on 4 5 2020\n",
    ],
    ids=range(6),
)
def test_labels_as_they_are_saved(run, labels):  # noqa: F811
    (image, empty), _ = read_dota(files(labels)[0])
    assert image["boxes"].tolist() == numbers(BAR, OTHER_BAR)
    assert image["labels"].tolist() == ["small-ship", "plane"]
    assert image["difficult"].tolist() == [False, True]
    assert (empty["image_id"], len(empty["boxes"])) == ("P2", 0)
    outcome = run("detect labelTxt found --json")
    assert [model["map"] for model in outcome.models] == [0.5]


def test_truth_from_yolo_whose_class_has_a_space():
    corners = " ".join(f"{number / 100}" for number in numbers(BAR)[0])
    labels = write(Path("labels"), {"P1.txt": f"0 {corners}"})
    options = {"names": ["small ship"], "image_sizes": (100, 100), "iou_type": "obb"}
    pair = read_dota(read_yolo(labels, **options)[0], files()[1])
    assert evaluate_detections(*pair, iou_type="obb").mean_average_precision == 0.5


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (f"{HEADER}{BAR}", "P1.txt, line 3.*x4 y4 class"),
        ("ship 0 0 9 9", "P1.txt, line 1.*x4 y4 class"),
        (f"{LABELS}{BAR.replace('90', 'nan')} ship 0", "P1.txt, line 3.*'nan'"),
        (f"{BAR.replace('90', 'inf')} ship 0", "P1.txt, line 1.*inf"),
        (f"{BAR} ship 0.93", "P1.txt, line 1.*0.93.*truth first"),
        (f"{LABELS}gsd:0.1", "P1.txt, line 3"),
        (f"{BAR} ship 1 checked", "P1.txt, line 1"),
        (f"{BAR} small ship", "P1.txt, line 1.*space"),
        (f"#DIV/0!{BAR[1:]} ship 0", "P1.txt, line 1.*DIV"),
        (f"x1 x2 x3 x4 y1 y2 y3 y4 class\n{LABELS}", "P1.txt, line 1.*header"),
    ],
)
def test_bad_labels(labels, message):
    with refused(message):
        read_dota(*files(labels))


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ({"Task1_plane": f"P1 {BAR}"}, "plane.txt, line 1.*score"),
        ({"Task1_plane": f"P9 0.5 {BAR}"}, "plane.txt, line 1.*'P9'"),
        ({"Task1_plane": "", "plane": ""}, "both hold class 'plane'"),
    ],
)
def test_bad_detections(found, message):
    with refused(message):
        read_dota(*files(**found))


def test_other_readers_and_shapes_name_the_right_ones(run):  # noqa: F811
    for folder in files():
        for read in (read_box_text, read_yolo):
            with refused(f"{folder}.*, line 1: "):
                read(folder)
    with refused("--iou-type obb.*--iou-type bbox"):
        read_voc(read_dota("labelTxt")[0], "found")
    assert "'obb'" in run("detect labelTxt found --iou-type segm").error
    assert "truth first" in run("detect found labelTxt").error


@pytest.mark.parametrize("image", ["P1", "pier_jpg.rf.0a1b", "000139"])
def test_detections_beside_upright_truth_name_the_geometry(image):
    write(Path("upright"), {f"{image}.txt": "ship 0 0 100 100"})
    _, found = files(Task1_ship=f"{image} 0.8 {BAR}")
    with refused("line 1: .*--iou-type obb"):
        read_voc(read_box_text("upright")[0], found)


def test_thousands_in_the_first_number():
    with refused("P1.txt, line 1: 1,300 .*thousands"):
        read_dota(files("1,300 0 999 0 999 9 990 9 ship 0")[0])
