"""Every box is accounted for, in the caller's own order, also in a group."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from pycocotools.cocoeval import COCOeval

from skcmc import box_iou, evaluate_detections
from tests.detection.scenes import (
    COCO,
    A,
    B,
    F,
    detections,
    in_format,
    objects,
    quiet,
    random_scenes,
)
from tests.detection.test_against_pycocotools import as_coco
from tests.release.test_stored import STORED

pytestmark = quiet

KINDS = ("class", "image", "detection", "object")
OPTIONS = [
    {},
    {"protocol": "voc07", "ties": "group", "labels": [2, 0]},
    {"protocol": "coco", "max_detections": 2},
    {"protocol": "coco", "max_detections": 3, "ties": "group", "labels": [3, 1]},
]


@pytest.mark.parametrize("seed", range(12))
def test_outcomes_are_those_of_pycocotools(seed):
    y_true, y_pred = (in_format(side, "xywh") for side in random_scenes(seed))
    run = COCOeval(as_coco(y_true, 4), as_coco(y_pred, 4), "bbox")
    run.params.maxDets, run.params.areaRng = [3], run.params.areaRng[:1]
    run.evaluate()
    protocol = COCO.replace(max_detections=3)
    result = evaluate_detections(y_true, y_pred, protocol=protocol, box_format="xywh")
    found, true = result.rows("detection"), result.rows("object")

    outcomes, partners = np.full(len(found["index"]), "ignored"), {}
    for part in filter(None, run.evalImgs):
        for row, match, is_ignored in zip(
            part["dtIds"], part["dtMatches"][0], part["dtIgnore"][0], strict=True
        ):
            outcomes[row - 1] = "ignored" if is_ignored else "tp" if match else "fp"
            if match:
                partners[row - 1] = true["index"][int(match) - 1]
    assert_array_equal(found["outcome"], outcomes)
    assert found["object"][list(partners)].tolist() == list(partners.values())


@pytest.mark.parametrize("threshold", [None, 0.5, {0: 0.2, 1: 0.9, 2: 0, 3: 0.4}])
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(3))
def test_rows_point_back_and_add_up(seed, options, threshold):
    y_true, y_pred = random_scenes(seed)
    result = evaluate_detections(y_true, y_pred, **options)
    classes, images, found, true = (
        pd.DataFrame(result.rows(by, score_threshold=threshold)) for by in KINDS
    )
    for rows, side in ((found, y_pred), (true, y_true)):
        assert list(zip(rows["image"], rows["index"], rows["label"], strict=True)) == [
            (image, *pair)
            for image, item in enumerate(side)
            for pair in enumerate(item["labels"])
        ]
    assert_array_equal(found["score"], np.concatenate([i["scores"] for i in y_pred]))
    assert_array_equal(classes["average_precision"], result.average_precision)
    for outcome, rows in (("tp", found), ("tp", true), ("fp", found), ("fn", true)):
        for totals, key in ((classes, "label"), (images, "image")):
            counts = Counter(rows[key][rows["outcome"] == outcome])
            assert counts == Counter(
                dict(zip(totals[key], totals[outcome], strict=True))
            )

    hits, finds = (rows[rows["outcome"] == "tp"] for rows in (found, true))
    assert sorted(hits[["image", "index", "object"]].values.tolist()) == sorted(
        finds[["image", "detection", "index"]].values.tolist()
    )
    assert_array_equal(found["error"] != "", found["outcome"] == "fp")
    assert_array_equal(found["object"] < 0, found["iou"].isna())
    for _, row in found[
        (found["object"] >= 0) & (found["outcome"] != "ignored")
    ].iterrows():
        a, b = y_pred[row["image"]], y_true[row["image"]]
        iou = box_iou(a["boxes"][[row["index"]]], b["boxes"][[row["object"]]])
        assert row["iou"] == pytest.approx(iou.item())
        is_other = row["error"] in ("class", "both")
        assert (b["labels"][row["object"]] != row["label"]) == is_other
    if threshold is None:
        kinds = result.error_breakdown().counts | {"missed": 0}
        assert Counter(found["error"][found["error"] != ""]) == Counter(kinds)


def test_each_kind_names_its_object():
    shifted = [[30, 10, 70, 50], [120, 100, 160, 140]]
    found = detections(
        *zip([A, A, *shifted, B, F, F], [9, 8, 7, 6, 5, 4, 1], strict=True)
    )
    result = evaluate_detections(objects(B, A, labels=[2, 1]), found)
    rows = result.rows("detection", score_threshold=2)
    assert rows["outcome"].tolist() == ["tp", *["fp"] * 5, "ignored"]
    errors = ["", "duplicate", "localisation", "both", "class", "background", ""]
    assert rows["error"].tolist() == errors
    assert rows["object"].tolist() == [1, 1, 1, 0, 0, -1, -1]
    assert_allclose(rows["iou"], [1, 1, 1 / 3, 1 / 3, 1, np.nan, np.nan])


def test_any_statistic_by_class():
    scenes = random_scenes(0, n_images=20)
    result = evaluate_detections(*scenes, protocol="coco")
    names = [*result.summary(), "lamr", "map_51"]
    rows = result.rows(statistics=names, score_threshold=0.7)
    for code, label in enumerate(result.labels):
        alone = evaluate_detections(*scenes, protocol="coco", labels=[label])
        assert_allclose(
            [rows[n][code] for n in names], [*alone.summary(names).values()]
        )
    f1 = result.rows(statistics="max_f1")["max_f1"]
    assert np.nanmean(f1) == result.summary("max_f1")["max_f1"]


@pytest.mark.parametrize("ids", [(7, 9), ("=a", "b"), (7, "b"), (None, (1, 2))])
def test_rows_go_into_data_frames(ids):
    truth = [*objects(A, labels=["x"]), *objects()]
    found = [*detections(image_id=ids[0]), *detections(image_id=ids[1])]
    result = evaluate_detections(truth, found)
    for frame in (pd.DataFrame, pl.DataFrame):
        assert [len(frame(result.rows(by))) for by in KINDS] == [1, 2, 0, 1]
    assert str(result.rows("image")["image_id"][1]) == str(ids[1])


def test_changing_rows_leaves_the_result_alone():
    result = evaluate_detections(*random_scenes(0))
    before = [pd.DataFrame(result.rows(by)) for by in KINDS]
    for by in KINDS:
        for column in result.rows(by).values():
            column[:] = 0
    assert all(
        pd.DataFrame(result.rows(k)).equals(b)
        for k, b in zip(KINDS, before, strict=True)
    )


def test_bad_arguments():
    result = evaluate_detections(objects(A), detections((A, 1)))
    with pytest.raises(ValueError, match=r"by.*'box'"):
        result.rows("box")
    with pytest.raises(ValueError, match="by_group"):
        result.rows("image", statistics=["map"])
    with pytest.raises(ValueError, match="groups has 2"):
        result.by_group([1, 2])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(3))
def test_a_group_is_its_images_evaluated_alone(seed, options):
    y_true, y_pred = random_scenes(seed, n_images=14)
    groups = np.random.default_rng(seed).choice(["day", "dusk", "night"], 14)
    result = evaluate_detections(y_true, y_pred, **options)
    by_group = result.by_group(groups)
    for name, part in pickle.loads(pickle.dumps(by_group)).items():
        images = np.flatnonzero(groups == name)
        sides = ([side[i] for i in images] for side in (y_true, y_pred))
        alone = evaluate_detections(*sides, **options | {"labels": result.labels})
        names = [*alone.summary(), "max_f1", "lamr"]
        for group in (part, by_group[name], part.by_group([0] * len(images))[0]):
            assert_equal(group.summary(names), alone.summary(names))
            for by in KINDS:
                expected = alone.rows(by)
                if by != "class":
                    expected["image"] = images[expected["image"]]
                assert_equal(group.rows(by), expected)
    rows = by_group.rows("map", confidence_level=0.9)
    assert rows["n_images"].sum() == 14
    assert not (rows["map_low"] > rows["map"]).any()
    assert "night" in repr(by_group)


def test_a_group_without_boxes_is_undefined():
    truth, found = objects(A) + objects(), detections((A, 1)) + detections()
    rows = (
        evaluate_detections(truth, found)
        .by_group([1, 2])
        .rows(["map", "max_f1", "lamr"])
    )
    assert_allclose(
        [rows["map"], rows["max_f1"], rows["lamr"]],
        [[1, np.nan], [1, np.nan], [1e-10, np.nan]],
    )


def test_a_result_of_format_1_answers_what_it_can():
    result = pickle.loads(STORED["format1 capped"][0])
    assert result.rows("image")["fp"].sum() == result.fp.sum()
    groups = result.by_group(np.arange(8) % 2)
    assert_array_equal(groups[0].tp + groups[1].tp, result.tp)
    for by in ("detection", "object"):
        with pytest.raises(ValueError, match="Evaluate again"):
            groups[0].rows(by)
