"""Text files with a class, perhaps a score, and four numbers a line."""

import pytest

from skcmc import EvaluationWarning, detection_average_precision_score
from skcmc.io import ReadError, read_box_text
from tests.io.box_files import FOUND, TRUTH, assert_is_scene, text_rows, write


@pytest.fixture
def read(tmp_path):
    def read_one_image(truth, found="", **options):
        return read_box_text(
            write(tmp_path / "truth", {"a.txt": truth}),
            write(tmp_path / "found", {"a.txt": found}),
            **options,
        )

    return read_one_image


def test_scene(tmp_path):
    truth = write(tmp_path / "truth", text_rows(TRUTH))
    assert_is_scene(*read_box_text(truth, write(tmp_path / "found", text_rows(FOUND))))
    pair = read_box_text(truth, write(tmp_path / "nothing", {}))
    assert detection_average_precision_score(*pair) == 0


@pytest.mark.parametrize(
    ("box_format", "numbers"),
    [
        ("xyxy", "10 20 40 60"),
        ("xyxy_inclusive", "10 20 39 59"),
        ("xywh", "10 20 30 40"),
        ("xywh_inclusive", "10 20 29 39"),
        ("cxcywh", "25 40 30 40"),
    ],
)
def test_box_formats(read, box_format, numbers):
    pair = read("cat 10 20 40 60", f"cat .9 {numbers}", box_format=("xyxy", box_format))
    assert [side[0]["boxes"].tolist() for side in pair] == [[[10, 20, 40, 60]]] * 2


def test_difficult_suffix(read):
    (item,), _ = read("a cat 1 2 3 4 difficult\ndifficult 1 2 3 4")
    assert item["labels"].tolist() == ["a cat", "difficult"]
    assert item["difficult"].tolist() == [True, False]


def test_numbers_as_classes(read):
    lines = "1 1 2 3 4", "1.000e+00 0.5 1 2 3 4"
    assert [side[0]["labels"].tolist() for side in read(*lines)] == [[1], [1]]
    named = read(*lines, names=["cat", "dog"], prediction_names=["dog", "cat"])
    assert [side[0]["labels"].tolist() for side in named] == [["dog"], ["cat"]]
    (item,), _ = read("usb 3.0 1 2 3 4", names=["usb 3.0"])
    assert item["labels"].tolist() == ["usb 3.0"]


def test_likely_mistakes_warn(read):
    with pytest.warns(
        EvaluationWarning, match="'Red_car' is not the truth's 'red car'"
    ):
        read("red car 1 2 3 4", "Red_car 0.5 1 2 3 4")
    with pytest.warns(EvaluationWarning, match="score were the last number"):
        read("cat 10 20 40 60", "cat 10 20 40 60 0.9")


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        ("cat 1 2 3", "", "found only 4 fields"),
        ("cat 0.9 1 2 3 4", "", "pass the ground truth first"),
        ("cat 30 40 10 10", "", "negative width.*box_format"),
        ("cat 1 2 inf 4", "", "finite"),
        ("cat .1 .2 .3 .4", "", "is for pixels"),
        ("cat;1;2;1,300;4", "", "decimals or for thousands"),
        ("cat;1;2;1.300;4,5", "", "decimals or for thousands"),
        ("class xmin xmax ymin ymax\ncat 1 2 3 4", "", "header names .* x x2 y y2"),
        ("class x y width height\ncat 1 2 3 4", "", "header names .* x y w h"),
        ("cat 1 2 3 4", "cat 1 2 3 4", "saved without their scores"),
        ("cat 1 2 3 4", "cat 1 1 2 3 4 5", "more numbers than"),
        ("cat 1 2 3 4", "cat;0,5;1;;3;4", "'' in .* is not a number"),
        ("0 1 2 3 4", "cat 0.5 1 2 3 4", "truth's classes are numbers"),
    ],
)
def test_bad_lines(read, truth, found, message):
    with pytest.raises(ReadError, match=f"a.txt, line 1: .*{message}"):
        read(truth, found)


def test_two_files_for_one_image(tmp_path):
    truth = write(tmp_path / "truth", {"a.txt": "cat 1 2 3 4"})
    with pytest.raises(ReadError, match="both about the truth's image 'a'"):
        read_box_text(truth, write(tmp_path / "found", {"a.txt": "", "a.jpg.txt": ""}))
