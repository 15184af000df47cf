"""COCO's annotation files, lists of results and data sets of detections."""

import copy
import json
from itertools import permutations

import numpy as np
import pytest

from benchmarks.workloads import coco_val, to_coco_json
from skcmc import evaluate_detections
from skcmc.io import read_box_text, read_coco
from tests.io.box_files.messages import misread, refused, warned
from tests.io.box_files.scene import (
    FOUND,
    NAMES,
    TRUTH,
    assert_is_scene,
    coco_data_set,
    contents,
    pycocotools_figures,
)

BOX = [10, 10, 40, 30]


def one_object(image=1, category=1, **fields):
    annotation = {"image_id": image, "category_id": category, "bbox": BOX} | fields
    return {
        "images": [{"id": image, "file_name": f"{image}.jpg"}],
        "categories": [{"id": category, "name": "cat"}],
        "annotations": [annotation],
    }


def result(image=1, category=1, **fields):
    return {
        "image_id": image,
        "category_id": category,
        "bbox": BOX,
        "score": 1,
    } | fields


def mean_ap(pair):
    return evaluate_detections(*pair, protocol="coco").mean_average_precision


@pytest.fixture(params=["loaded", "saved"])
def read(request, tmp_path):
    """Read loaded JSON, or the same from files called truth and detections."""

    def through_files(truth, detections=None, **options):
        paths = []
        for name, content in (("truth", truth), ("detections", detections)):
            (tmp_path / name).write_text(json.dumps(content))
            paths.append(None if content is None else tmp_path / name)
        return read_coco(*paths, **options)

    return read_coco if request.param == "loaded" else through_files


def test_results_and_data_sets_give_the_scene(read):
    truth = coco_data_set(TRUTH)
    assert_is_scene(*read(truth, coco_data_set(FOUND)["annotations"][::-1]))
    assert_is_scene(*read(truth, {"annotations": coco_data_set(FOUND)["annotations"]}))
    renumbered = coco_data_set(dict(reversed(FOUND.items())), first_id=0)
    assert_is_scene(*read(truth, renumbered))
    assert read(truth)[1] is None


def test_figures_are_those_of_pycocotools(read):
    truth, results = to_coco_json(*coco_val(25))
    truth["images"].reverse()
    np.random.default_rng(0).shuffle(results)
    figures = evaluate_detections(*read(truth, results), protocol="coco").summary()
    expected = pycocotools_figures(truth, results)
    assert list(figures.values()) == pytest.approx(expected, rel=0, abs=1e-12)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "more",
    [{}, {"note": "}, {" * 20}, {"parts": [{"a": 1}] * 9}, {"image_id": 2**60 + 1}],
)
def test_long_files_are_cut_only_between_results(tmp_path, indent, more):
    scores = np.random.default_rng(0).random(4000).tolist()
    results = [more | result(score=score) | more for score in scores]
    (tmp_path / "results.json").write_text(json.dumps(results, indent=indent))
    truth = one_object(image=more.get("image_id", 1))
    _, found = read_coco(truth, tmp_path / "results.json")
    assert found[0]["scores"].tolist() == scores


@pytest.mark.parametrize("keys", list(permutations(one_object())))
@pytest.mark.parametrize("last", [{}, {"area": None}, {"iscrowd": True}])
def test_long_truth_is_the_same_from_a_file_as_loaded(tmp_path, keys, last):
    """Its first records are the longest, and other lists stand before or after."""
    numbers = np.random.default_rng(0).random((4000, 5)).tolist()
    records = [result(bbox=row[:4], area=row[4], iscrowd=0) for row in numbers]
    records[:99] = [record | {"note": "]" * 2000} for record in records[:99]]
    records[-1] |= last
    truth = one_object() | {"annotations": records}
    truth["categories"].append({"id": 2, "name": "dog"})
    (tmp_path / "truth.json").write_text(json.dumps({key: truth[key] for key in keys}))
    (saved,), (loaded,) = (read_coco(t)[0] for t in (tmp_path / "truth.json", truth))
    np.testing.assert_equal(saved, loaded)


@pytest.mark.parametrize(
    "start", ['{"info": {"annotations": %s}, ', '{"annotations": %s, ']
)
@pytest.mark.parametrize("n_objects", [0, 1])
def test_other_lists_called_annotations_are_no_objects(tmp_path, start, n_objects):
    truth = one_object(area=5)
    decoy = json.dumps(truth["annotations"] * 3)
    truth["annotations"] *= n_objects
    (tmp_path / "truth.json").write_text(start % decoy + json.dumps(truth)[1:])
    assert len(read_coco(tmp_path / "truth.json")[0][0]["boxes"]) == n_objects


@pytest.mark.parametrize(
    ("image", "category"), [(0, 0), ("a", 1), ("007", "c"), (-1, 2**70)]
)
def test_any_id_is_read_as_any_other(read, image, category):
    pair = read(one_object(image, category, id=image or 1), [result(image, category)])
    assert mean_ap(pair) == 1
    assert pair[1][0]["image_id"] == image


def test_area_and_iscrowd_have_defaults(read):
    (plain,), _ = read(one_object())
    assert (plain["area"], plain["iscrowd"]) == (1200, False)
    (stated,), _ = read(one_object(area=7, iscrowd=True))
    assert (stated["area"], stated["iscrowd"], stated["box_area"]) == (7, True, 1200)


def test_no_results_score_zero(read):
    assert mean_ap(read(one_object(), [])) == 0


@pytest.mark.parametrize("image", ["1", 2, "b", 1.5])
def test_unknown_image_is_named(read, image):
    message = f"image_id {image!r} "
    with refused(rf"detections, field \[1\].*{message}"):
        read(one_object(), [result(), result(image)])


@pytest.mark.parametrize("area", [None, 1200])
def test_ignore_flag_warns_and_has_no_effect(read, area):
    with warned("truth .*'ignore'.*'iscrowd'"):
        assert mean_ap(read(one_object(ignore=1, area=area), [result()])) == 1
    for unset in 0, "0", None, []:
        assert mean_ap(read(one_object(ignore=unset, area=area), [result()])) == 1


def test_numbers_as_floats_or_text(read):
    truth = one_object(bbox=list(map(str, BOX)), iscrowd=0.0, area=None)
    assert mean_ap(read(truth, [result(1.0, 1.0, score="0.5")])) == 1


def test_numpy_values_are_read_and_left_alone():
    truth = one_object(np.int64(1), np.uint8(1), area=np.float32(5), iscrowd=np.False_)
    results = [
        result(np.int32(1), bbox=np.array(BOX, "f4"), score=np.float64(0.5)),
        result(bbox=tuple(np.array(BOX)), segmentation={"counts": b"0"}, mask=object),
    ]
    before = repr((truth, results))
    _, found = read_coco(truth, results)
    assert contents(found) == [[("cat", s, [10, 10, 50, 40]) for s in (0.5, 1)]]
    assert repr((truth, results)) == before


def test_without_category_names_labels_are_ids(read):
    for categories in ([], [{"id": 1}]):
        pair = read(one_object() | {"categories": categories}, [result()])
        assert [side[0]["labels"].tolist() for side in pair] == [[1], [1]]


def test_categories_of_one_name_stay_apart(read):
    truth = one_object()
    truth["categories"].append({"id": 0, "name": "cat"})  # as Roboflow's parent class
    y_true, y_pred = read(truth, [result(), result(category=0)])
    assert y_pred[0]["labels"].tolist() == ["cat", "cat (id 0)"]
    truth["annotations"] += one_object(category=0)["annotations"]
    y_true, y_pred = read(truth, [result(category=0, category_name="cat")])
    assert y_true[0]["labels"].tolist() == ["cat (id 1)", "cat (id 0)"]
    assert y_pred[0]["labels"].tolist() == ["cat (id 0)"]


def test_category_numbers_may_index_names(read):
    truth, results = coco_data_set(TRUTH), coco_data_set(FOUND)["annotations"]
    indexed = [r | {"category_id": r["category_id"] - 1} for r in results]
    with refused(r"category_id 0 .*--prediction-names"):
        read(truth, indexed)
    assert_is_scene(*read(truth, indexed, prediction_names=NAMES))
    named = [r | {"category_name": NAMES[r["category_id"]]} for r in indexed]
    assert_is_scene(*read(truth, named))


def test_results_may_name_files_as_ultralytics_does(read):
    truth, results = coco_data_set(TRUTH), coco_data_set(FOUND)["annotations"]
    stems = [list(FOUND)[r["image_id"] - 1] for r in results]
    by_stem = [r | {"image_id": s} for r, s in zip(results, stems, strict=True)]
    assert_is_scene(*read(truth, by_stem))
    by_name = [
        r | {"image_id": 1, "file_name": r["image_id"] + ".jpg"} for r in by_stem
    ]
    assert_is_scene(*read(truth, by_name))


def test_data_set_of_another_image_size_is_refused(read):
    found = coco_data_set(FOUND)
    found["images"][2]["width"] = 640
    with misread(r"images\[2\].*size"):
        read(coco_data_set(TRUTH), found)


@pytest.mark.parametrize(
    ("side", "table", "change", "message"),
    [
        (0, "images", {"id": 1}, r"images\[2\]: .*id 1 .*images\[0\]"),
        (0, "categories", {"id": 1}, r"categories\[2\]: .*id 1 .*'route 66'"),
        (0, "categories", {"name": "x" * 501}, r"categories\[2\]: .*500"),
        (0, "annotations", {"image_id": 9}, r"annotations\[2\]: .*image_id 9"),
        (0, "annotations", {"category_id": 9}, r"annotations\[2\]: .*category_id 9"),
        (0, "annotations", {"bbox": [1, 2, 3]}, r"annotations\[2\].bbox"),
        (0, "annotations", {"bbox": [1, 2, 3, 4, 5]}, r"annotations\[2\].bbox"),
        (0, "annotations", {"bbox": [1, 2, -3, 4]}, r"\[2\].*negative"),
        (0, "annotations", {"bbox": [1, 2, 1e300, 4]}, r"\[2\].*finite"),
        (0, "annotations", {"area": -1}, r"\[2\]: -1.0 is no area"),
        (0, "annotations", {"iscrowd": 2}, r"\[2\]: 2.0 .*'iscrowd'"),
        (1, "annotations", {"score": float("nan")}, r"(\[2\]: .*score nan|hold NaN)"),
        (1, "annotations", {"score": None}, r"\[2\].score"),
        (
            1,
            "annotations",
            {"bbox": [1, float("nan"), 3, 4]},
            r"(\[2\].*no NaN|hold NaN)",
        ),
        (1, "images", {"file_name": "z.jpg"}, r"images\[2\]: .*'z.jpg'"),
        (1, "images", {"file_name": "a.png"}, r"images\[2\] and .*images\[0\]"),
        (1, "images", {"file_name": None}, r"images\[2\]: .*'file_name'"),
    ],
)
def test_bad_fields_are_named(read, side, table, change, message):
    pair = copy.deepcopy([coco_data_set(TRUTH), coco_data_set(FOUND)])
    pair[side][table][2] |= change
    with refused(f"{['truth', 'detections'][side]}, .*{message}"):
        read(*pair)


def test_integer_beyond_floats(read):
    with refused("detections"):
        read(one_object(), [result(score=10**400)])


def test_swapped_arguments(read):
    with refused("truth: .*first"):
        read([result()], one_object())
    with refused("detections, .*`score`"):
        read(one_object(), one_object())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: .*JSON"),
        (b'{\n"images": [{"id"', "line 2: .*JSON"),
        (b"<annotation/>", "line 1: .*JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "binary"),
        # From Python 3.14 on, the stack's size sets the depth, and this may fit.
        (b'{"info": ' + b"[" * 200_000, "(nested|truncated)"),
        (b'{"images": [], "annotations": []}', "field images: .*empty"),
    ],
    ids=["empty", "cut short", "XML", "picture", "deep", "no images"],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with refused(f"bad.json.*{message}"):
        read_coco(tmp_path / "bad.json")


def test_stems_may_mix_words_and_numbers(read):
    """The number in a stem is not the id of another image."""
    truth = one_object()
    truth["images"] = [
        {"id": 1, "file_name": "0002.jpg"},
        {"id": 2, "file_name": "pier.jpg"},
    ]
    _, y_pred = read(truth, [result(2, score=0.9), result("pier", score=0.2)])
    assert [item["scores"].tolist() for item in y_pred] == [[0.9], [0.2]]


def test_an_lvis_image_is_named_by_its_url(read):
    truth = one_object()
    truth["images"] = [{"id": 1, "coco_url": "http://example.org/val/pier.jpg"}]
    y_true, y_pred = read(truth, [result("pier", score=0.2)])
    assert (y_true[0]["file_name"], len(y_pred[0]["boxes"])) == ("pier.jpg", 1)


def test_text_files_find_images_that_have_only_an_id(tmp_path):
    truth = one_object(image=139)
    truth["images"] = [{"id": 7}, {"id": 139}]
    (tmp_path / "000000000139.txt").write_text("cat 0.9 10 10 49 39")
    y_true, y_pred = read_box_text(read_coco(truth)[0], tmp_path)
    assert [len(item["boxes"]) for item in y_pred] == [0, 1]
    assert mean_ap((y_true, y_pred)) == pytest.approx(1)
