"""Tables with one row per box, as CSV files and as data frames."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.workloads import coco_val, to_coco_json
from skcmc import evaluate_detections
from skcmc.io import read_box_table, read_box_text, read_coco, read_voc, read_yolo
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import misread, refused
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
    xml_texts,
    yolo_rows,
)

pytestmark = pytest.mark.usefixtures("run")  # which changes to an empty folder
HEADER = "image,label,x1,y1,x2,y2"


def frame(scene):
    rows = [
        (f"{image}.jpg", NAMES[c], *box, score)
        for image, boxes in scene.items()
        for c, score, box in boxes
    ]
    table = pd.DataFrame(rows, columns=[*HEADER.split(","), "score"])
    return table.dropna(axis=1)


def saved(table, name="table.csv", **options):
    table.to_csv(name, **{"index": False} | options)
    return name


def text(content, name="table.csv"):
    return write(Path(), {name: content}) / name


def as_polars(table):
    return pl.DataFrame(table.to_dict("list"))


def tensorflow(t):
    t = t.assign(width=WIDTH, height=HEIGHT)
    names = {"image": "filename", "label": "class", "x1": "xmin", "y1": "ymin"}
    return t.rename(columns=names | {"x2": "xmax", "y2": "ymax"})


def open_images(t):
    sides = {"XMin": t.x1 / WIDTH, "XMax": t.x2 / WIDTH}
    sides |= {"YMin": t.y1 / HEIGHT, "YMax": t.y2 / HEIGHT}
    start = {"ImageID": t.image, "Source": "xclick", "LabelName": t.label}
    return pd.DataFrame(start | {"Confidence": t.get("score", 1)} | sides)


def sized(t):
    t = t.assign(w=t.x2 - t.x1, h=t.y2 - t.y1).drop(columns=["x2", "y2"])
    return t.rename(columns={"x1": "bbox_x", "y1": "bbox_y"})


def centred(t):
    t = sized(t)
    t = t.assign(x_center=t.bbox_x + t.w / 2, y_center=t.bbox_y + t.h / 2)
    return t.drop(columns=["bbox_x", "bbox_y"])


def from_zero(t):
    return t.rename(columns={"x1": "x0", "y1": "y0", "x2": "x1", "y2": "y1"})


@pytest.mark.parametrize(
    "layout", [pd.DataFrame, tensorflow, sized, centred, from_zero]
)
@pytest.mark.parametrize("kind", ["csv", pd.DataFrame.convert_dtypes, as_polars])
def test_headers_that_need_no_columns(layout, kind):
    tables = [layout(frame(scene)).iloc[::-1, ::-1] for scene in (TRUTH, FOUND)]
    if kind == "csv":
        assert_is_scene(*read_box_table(*map(saved, tables, ["t.csv", "d.csv"])))
    else:
        assert_is_scene(*read_box_table(*map(kind, tables)))


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "encoding": "utf-16"},
        {"sep": " "},
        {"index": True, "quoting": 1, "lineterminator": "\r\n\r\n"},
    ],
)
def test_files_as_they_are_saved(run, options):  # noqa: F811
    truth = saved(frame(TRUTH), "t.txt", **options)
    found = saved(frame(FOUND), "d.csv", **options)
    assert_is_scene(*read_box_table(truth, found))
    assert "t.txt as table truth" in run(f"detect {truth} {found}").out


def test_a_title_and_a_table_without_rows():
    truth = text("Boxes of May 2024,,\n\n" + frame(TRUTH).to_csv(index=False))
    assert_is_scene(*read_box_table(truth, frame(FOUND)))
    for found in saved(frame(FOUND)[:0], "d.csv"), frame(FOUND)[:0]:
        assert contents(read_box_table(truth, found)[1]) == [[], []]


def test_fractions_and_the_sizes_of_tensorflow():
    truth, found = open_images(frame(TRUTH)), open_images(frame(FOUND))
    assert read_box_table(truth, found)[0][0]["normalized"]
    assert_is_scene(*read_box_table(truth, found, image_sizes=(WIDTH, HEIGHT)))
    empty = pd.DataFrame({"image": ["b.2.jpg"]})
    assert_is_scene(
        *read_box_table(tensorflow(pd.concat([frame(TRUTH), empty])), found)
    )
    for pair in (truth, frame(FOUND)), (frame(TRUTH), found):
        with refused("detections, row 0: .*--image-sizes"):
            read_box_table(*pair)


def test_the_sides_of_boxes_are_no_image_sizes():
    table = frame(TRUTH)[::2].eval("width = x2 - x1").eval("height = y2 - y1")
    assert "image_size" not in read_box_table(table)[0][0]


def test_flags():
    table = frame(TRUTH).assign(IsGroupOf=[1, 0, -1, 0], difficult=[False, True] * 2)
    for source in table, saved(table):
        y_true, _ = read_box_table(source)
        assert [i["iscrowd"].tolist() for i in y_true] == [[1, 0], [0, 0]]
        assert [i["difficult"].tolist() for i in y_true] == [[0, 1], [0, 1]]


def test_columns(run):  # noqa: F811
    names = {"image": "Foto", "label": "Art", "x2": "r", "score": "p"}
    truth, found = (frame(scene).rename(columns=names) for scene in (TRUTH, FOUND))
    assert_is_scene(*read_box_table(truth, found, columns=names | {"label": 1}))
    assert_is_scene(*read_box_table(frame(TRUTH), found, columns=names))
    flags = [f"--column={role}={name.upper()}" for role, name in names.items()]
    (model,) = run("detect --json", saved(truth), saved(found, "d"), *flags).models
    assert model["map"] == pytest.approx(2 / 3)
    with refused("truth: --column label=kind .*'label'"):
        read_box_table(frame(TRUTH), frame(FOUND), columns={"label": "kind"})
    with pytest.raises(ValueError, match=r"'xmin'.*'x1'"):
        read_box_table(truth, columns={"xmin": "r"})


def test_positions_without_a_header(run):  # noqa: F811
    roles = dict(zip([*HEADER.split(","), "score"], range(7), strict=True))
    truth = saved(frame(TRUTH), "t.csv", header=False)
    found = pd.DataFrame(frame(FOUND).to_numpy())
    assert_is_scene(*read_box_table(truth, found, columns=roles))
    assert_is_scene(*read_box_table(truth, saved(found), columns=roles))
    assert "--column image=0" in run(f"detect {truth} table.csv").error


def test_box_format():
    truth, found = frame(TRUTH), centred(frame(FOUND))
    found = found.rename(columns={"x_center": "x", "y_center": "y"})
    assert_is_scene(*read_box_table(truth, found, box_format=("xyxy", "cxcywh")))
    with refused("truth: .*--box-format xyxy,cxcywh"):
        read_box_table(truth, found, box_format="cxcywh")
    y_true, _ = read_box_table(truth, box_format="xyxy_inclusive")
    assert y_true[0]["boxes"][0].tolist() == [8, 8, 41, 57]


def test_either_side_may_be_in_another_format():
    truth, _ = read_box_table(frame(TRUTH))
    sizes = {"names": NAMES, "image_sizes": (WIDTH, HEIGHT)}
    assert_is_scene(*read_box_text(truth, write(Path("text"), text_rows(FOUND))))
    assert_is_scene(*read_voc(truth, write(Path("voc"), class_rows(FOUND))))
    assert_is_scene(*read_yolo(truth, write(Path("yolo"), yolo_rows(FOUND)), **sizes))
    data_set = json.loads(as_json(coco_data_set(FOUND)).replace("photos/", ""))
    assert_is_scene(*read_coco(truth, data_set))
    for other, _ in (
        read_coco(coco_data_set(TRUTH)),
        read_voc(write(Path("xml"), xml_texts(TRUTH))),
        read_yolo(write(Path("labels"), yolo_rows(TRUTH)), **sizes),
    ):
        assert_is_scene(*read_box_table(other, frame(FOUND)))
        with refused("row 0, 'image': 'x.jpg'"):
            read_box_table(other, frame({"x": FOUND["a"]}))


def test_models_share_all_images(run):  # noqa: F811
    saved(frame(TRUTH), "t.csv")
    saved(frame({"a": FOUND["a"]}), "few.csv")
    saved(frame(FOUND | {"0": FOUND["b.2"]}), "many.csv")
    outcome = run("detect t.csv few.csv many.csv --json")
    assert outcome.err.count("4 images") == 2
    assert [m["map"] for m in outcome.models] == pytest.approx([1 / 2, 11 / 18])


def test_the_same_name_in_another_folder_is_another_image():
    truth = frame({"day/1": TRUTH["a"], "day/2": TRUTH["a"]})
    found = frame({"/data/day/1": FOUND["a"], "/data/night/2": FOUND["a"][:1]})
    y_true, y_pred = read_box_table(truth, found)
    counts = [
        (len(t["boxes"]), len(p["boxes"])) for t, p in zip(y_true, y_pred, strict=True)
    ]
    assert counts == [(0, 1), (2, 2), (2, 0)]


def test_tables_without_classes():
    truth, found = (frame(scene).drop(columns="label") for scene in (TRUTH, FOUND))
    assert evaluate_detections(*read_box_table(truth, found)).labels.size == 1
    for pair in (frame(TRUTH), found), (truth, frame(FOUND)):
        with refused("'label'"):
            read_box_table(*pair)
    with refused("--column label=NAME"):
        read_box_table(truth.assign(species="gull"))


def test_a_row_without_a_box_is_an_image():
    path = text(f"{HEADER}\n10,cat,1,2,3,4\n9,No finding,,,,\n100,,NaN,NaN,NaN,NaN")
    for source in path, pd.read_csv(path), pl.read_csv(path):
        y_true, _ = read_box_table(source)
        found = [(item["image_id"], item["labels"].tolist()) for item in y_true]
        assert found == [(9, []), (10, ["cat"]), (100, [])]


def test_one_images_text_in_a_csv_file_is_no_table(run):  # noqa: F811
    write(Path("t"), {"a.csv": "cat,0,0,39,39"})
    write(Path("d"), {"a.csv": "cat,0.9,0,0,39,39"})
    assert "as text truth" in run("detect t/a.csv d/a.csv").out
    with pytest.raises(ValueError, match="read_box_table"):
        read_box_text(saved(frame(TRUTH)[:2]))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,cat,1,2,3", "expected 6 cells"),
        ("a,cat,1,2,3,4,5", "expected 6 cells"),
        ("a,cat,1,2,3px,4", "column 5: '3px'"),
        ("a,cat,1,2,,4", "nan"),
        ("a,cat,,,,", "nan"),
        ("a,cat,5,2,3,4", "negative"),
        ('a,cat,1,2,"1,300",4', "thousands"),
        ("a,,1,2,3,4", "class"),
        (",cat,1,2,3,4", "image"),
        ("Total,,1,2,3,4", "totals"),
    ],
)
def test_bad_rows(row, message):
    with refused(f"table.csv, line 4.*{message}"):
        read_box_table(text(f"{HEADER}\na,cat,1,2,3,4\n\n{row}"))


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (frame(TRUTH), "detections: .*'score'.*--column score=NAME"),
        (frame(FOUND).assign(conf=1), "'score', 'conf'.*--column score=score"),
        (frame(FOUND).assign(score=[1, 1, None, 1]), "row 2: .*score"),
        (frame(FOUND).assign(image="z"), "row 0, .*share no image"),
        (frame(FOUND).assign(x1=[[1]] * 4), "row 0, 'x1': .* not a number"),
        (frame(FOUND).assign(y1=["1", "x", "1", "1"]), "row 1, 'y1': 'x'"),
        ([1, 2], "^detections .*list"),
    ],
)
def test_bad_detections(found, message):
    with refused(message):
        read_box_table(frame(TRUTH), found)


def test_shuffled_rows_give_pycocotools_figures_and_keep_their_order():
    truth, results = to_coco_json(*coco_val(50))
    truth["annotations"] = [
        a | {"area": a["bbox"][2] * a["bbox"][3]} for a in truth["annotations"]
    ]
    tables = []
    for records in truth["annotations"], results:
        table = pd.DataFrame(records).sample(frac=1, random_state=0)
        table[["x", "y", "width", "height"]] = table.pop("bbox").tolist()
        tables.append(table)
    shuffled = [results[row] for row in tables[1].index]
    expected = pycocotools_figures(truth, shuffled)
    coco, _ = read_coco(truth)
    for first in tables[0], coco:
        y_true, y_pred = read_box_table(first, saved(tables[1]))
        figures = evaluate_detections(y_true, y_pred, protocol="coco").summary()
        np.testing.assert_allclose(list(figures.values()), expected, atol=1e-12)
        for item in y_pred:
            own = tables[1][tables[1].image_id == item["image_id"]]
            assert item["scores"].tolist() == own.score.tolist()


def test_advice_on_the_layout_can_be_followed():
    corners = np.random.default_rng(0).uniform(100, 500, (20, 2))
    header = ["x1", "y1", "x2", "y2"]
    truth, found = (
        pd.DataFrame(np.hstack([corners, rest]), columns=header).assign(
            image=range(20), label="cat"
        )
        for rest in (corners + 400, np.full((20, 2), 400))
    )
    sides = truth, found.assign(score=0.5)
    advice = r"box_format=\('xyxy', 'xywh'\) to read_box_table"
    with pytest.raises(ValueError, match=advice):
        evaluate_detections(*read_box_table(*sides))
    result = evaluate_detections(*read_box_table(*sides, box_format=("xyxy", "xywh")))
    assert result.mean_average_precision == 1


def long_table(separator, usual, odd, is_odd_first):
    """Write many rows of the `usual` numbers, and one for image b at either end."""
    rows = [f"a cat {numbers}" for numbers in usual for _ in range(4000)]
    rows.insert(0 if is_odd_first else len(rows), f"b cat {odd}")
    return text("\n".join([HEADER.replace(",", " "), *rows]).replace(" ", separator))


@pytest.mark.parametrize("is_odd_first", [False, True])
@pytest.mark.parametrize(
    ("separator", "usual", "odd"),
    [
        ("\t", ["10,5 20,25 300 400"], "1.100 20 1.300 400"),
        (";", ["1 2 3 4"], "1.100 1.200 1.300 1.400"),
        ("\t", ["10.5 20 300 400"], "1,100 2 3 4"),
    ],
)
def test_thousands_far_from_what_puts_them_in_doubt(
    separator, usual, odd, is_odd_first
):
    line = 2 if is_odd_first else 4000 * len(usual) + 2
    with refused(f"line {line}, column 3: 1.100 .*thousands"):
        read_box_table(long_table(separator, usual, odd, is_odd_first))


@pytest.mark.parametrize("is_odd_first", [False, True])
@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("mark", ".,")
def test_decimals_far_from_what_settles_them(separator, mark, is_odd_first):
    usual, odd = f"10{mark}5 20 300 400", f"12{mark}125 20 300 400"
    y_true, _ = read_box_table(long_table(separator, [usual], odd, is_odd_first))
    assert y_true[1]["boxes"].tolist() == [[12.125, 20, 300, 400]]


def test_a_frames_columns_are_judged_together():
    row = {"image": "a", "x1": "0,5", "y1": "2", "x2": "12,125", "y2": "4"}
    y_true, _ = read_box_table(pd.DataFrame([row]))
    assert y_true[0]["boxes"].tolist() == [[0.5, 2, 12.125, 4]]
    with refused("row 0, 'x2': 1.300 .*thousands"):
        read_box_table(pd.DataFrame([row | {"x2": "1.300"}]))


@pytest.mark.parametrize("names", [("\xe8", "e\u0300"), ("e\u0300", "\xe8")])
def test_column_name_with_its_accent_apart(names):
    path = text(f"{HEADER},{names[0]}\na,cat,1,2,3,4,lynx")
    y_true, _ = read_box_table(path, columns={"label": names[1]})
    assert y_true[0]["labels"].tolist() == ["lynx"]


@pytest.mark.parametrize("position", [-1, np.int64(-1), "-1"])
def test_negative_column_position(position):
    with pytest.raises(ValueError, match=r"^columns .*from 0 for 'label'.*-1"):
        read_box_table(frame(TRUTH), columns={"label": position})


def test_an_unnamed_column_can_have_a_role():
    Path("table.csv").write_text(",label,x1,y1,x2,y2\na,cat,0,0,9,9\n")
    y_true, _ = read_box_table("table.csv", columns={"image": ""})
    assert y_true[0]["image_id"] == "a"


def test_the_separator_hint_is_skipped_below_the_first_line():
    Path("table.csv").write_text(f"{HEADER}\nsep=,\na,cat,0,0,9,9\n")
    assert read_box_table("table.csv")[0][0]["boxes"].tolist() == [[0, 0, 9, 9]]


@pytest.mark.parametrize("name", ["CAT", "cat.", "cat .", "\uff43\uff41\uff54"])
def test_a_class_that_is_nearly_the_truths_is_pointed_out(name):
    truth = pd.DataFrame([["a", "cat", 0, 0, 9, 9]], columns=HEADER.split(","))
    pair = read_box_table(truth, truth.assign(label=name, score=0.9))
    with misread(" and 'cat'.*--class-map"):
        evaluate_detections(*pair)
    assert evaluate_detections(*pair, class_map={name: "cat"}).tp == 1
