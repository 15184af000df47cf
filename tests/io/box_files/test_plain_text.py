"""Text files with a class, perhaps a score, and four numbers a line."""

import pytest

from skcmc import detection_average_precision_score
from skcmc.io import read_box_text
from tests.io.box_files.messages import misread, refused, warned
from tests.io.box_files.scene import FOUND, TRUTH, assert_is_scene, text_rows, write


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
    with warned("found .*score.*last"):
        read("cat 10 20 40 60", "cat 10 20 40 60 0.9")


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        ("cat 1 2 3", "", "4 fields.*'cat 1 2 3'"),
        ("cat 0.9 1 2 3 4", "", "truth first.*'cat 0.9'.*--names"),
        ("cat 30 40 10 10", "", "30.0, 40.0.*negative.*--box-format"),
        ("cat 1 2 1_0 40", "", "'1_0'"),
        ("cat 1 2 3 4", "cat 0.9 1 2 1_0 40", "'1_0'"),
        ("cat 1 2 3 4 5 6", "", "'cat 1 2'.*--names"),
        ("cat 1 2 8, 40", "", "'8,'"),
        ("cat;900;2;1.300;40", "", "1.300 .*thousands"),
        ("cat 1 x 3 4 difficult", "", "'x'"),
        ("cat nan 1 2 3 4", "", "'cat nan'"),
        ("cat 1,300 1,400 2,500 2,600", "", "1,300 .*thousands"),
        ("cat 1 2 inf 4", "", "finite.*inf"),
        ("cat .1 .2 .3 .4", "", "xyxy_inclusive.*--box-format"),
        ("cat;1;2;1,300;4", "", "1,300 .*thousands"),
        ("cat;1;2;1.300;4,5", "", "1.300 .*thousands"),
        ("class xmin xmax ymin ymax\ncat 1 2 3 4", "", "x x2 y y2.*--box-format"),
        ("class x y width height\ncat 1 2 3 4", "", "x y w h.*--box-format"),
        ("cat 1 2 3 4", "cat 1 2 3 4", "5 fields.*scores"),
        ("cat 1 2 3 4", "cat 1 1 2 3 4 5", "'cat 1'.*--names"),
        ("cat 1 2 3 4", "cat;0,5;1;;3;4", "'' .*number"),
        ("0 1 2 3 4", "cat 0.5 1 2 3 4", "'cat'.*--names"),
    ],
)
def test_bad_lines(read, truth, found, message):
    with refused(f"a.txt, line 1: .*{message}"):
        read(truth, found)


def test_the_line_at_fault_is_found_among_many(read):
    lines = ["cat 1 2 30 40"] * 3000
    lines[2500] = "cat x 2 30 40"
    with refused("a.txt, line 2501: .*'x'"):
        read("\n".join(lines))


@pytest.mark.parametrize(
    "text",
    [
        "tench, Tinca 1.5 2 30 40\ncat 1 2 3 4",
        '"tench, Tinca",1.5,2,30,40\ncat 1 2 3 4',
        '"tench, Tinca",\t1.5,\t2,\t30,\t40\ncat,1,2,3,4,difficult',
        "tench, Tinca;1,5;2;30;40\n# 1 of 2 checked\n# 2\ncat;1,0;2;3;4",
        "tench, Tinca|1.5|2|30|40\ncat|1|2|3|4",
        "tench, Tinca|1,5|2,0|30,0|40,0\ncat|1,0|2,0|3,0|4,0",
    ],
)
def test_lines_may_be_saved_in_different_ways(read, text):
    (item,), _ = read(text, box_format="xyxy")
    assert item["labels"].tolist() == ["tench, Tinca", "cat"]
    assert item["boxes"].tolist() == [[1.5, 2, 30, 40], [1, 2, 3, 4]]


@pytest.mark.parametrize("mark", ["# ", "#", "## ", "  #\t", "// ", "% "])
@pytest.mark.parametrize("label", ["cat", "red car", "0"])
def test_a_line_that_is_commented_out(read, mark, label):
    pair = read(
        f"{mark}{label} 20 20 29 29 difficult\n{label} 1 2 3 4",
        f"{label} 0.5 1 2 3 4\n{mark}{label} 0.9 20 20 29 29\n# seen 1 2 3 4",
    )
    assert [side[0]["boxes"].tolist() for side in pair] == [[[1, 2, 4, 5]]] * 2
    assert pair[0][0]["difficult"].tolist() == [False]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["#", "a"], {}),
        (["#1", "#2"], {}),
        (["#1", "1", "# of items"], {"names": ["#1", "1", "# of items"]}),
    ],
)
def test_a_class_may_begin_with_a_hash(read, labels, options):
    texts = ("\n".join(f"{n} {s} 1 2 3 4" for n in labels) for s in ("", 0.5))
    assert [side[0]["labels"].tolist() for side in read(*texts, **options)] == [
        labels
    ] * 2


def test_a_hash_that_may_be_either_is_refused(read):
    with misread("line 2: '#dog'.*--names"):
        read("cat 1 2 3 4\n#dog 1 2 3 4")
    (item,), _ = read("cat 1 2 3 4\n#dog 1 2 3 4", names=["cat", "#dog"])
    assert item["labels"].tolist() == ["cat", "#dog"]


def test_two_files_for_one_image(tmp_path):
    truth = write(tmp_path / "truth", {"a.txt": "cat 1 2 3 4"})
    with refused("a.jpg.txt .*a.txt .*'a'"):
        read_box_text(truth, write(tmp_path / "found", {"a.txt": "", "a.jpg.txt": ""}))


@pytest.mark.parametrize(
    "above",
    [
        "Made with version 1.5 today\nclass;x1;y1;x2;y2",
        "cat 1 2 3 4",
        "cat;1;2;3;4\n" * 20 + "// made with version 1.5 today",
    ],
)
def test_no_other_line_hides_thousands(read, above):
    with refused(f"line {len(above.splitlines()) + 1}: 1.100 .*thousands"):
        read(f"{above}\ncat;1;2;1.100;4", "")
