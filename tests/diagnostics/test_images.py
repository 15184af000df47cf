"""Images that are missing, named otherwise, or nearly the same as their neighbours."""

import warnings

import numpy as np
import pandas as pd
import pytest

from benchmarks import detection_coverage
from skcmc import (
    compare,
    detection_average_precision_score as mean_ap,
    evaluate_detections,
)
from skcmc.io import read_box_table, read_coco
from tests.detection.scenes import changed, quiet
from tests.detection.test_defaults import as_coco
from tests.diagnostics.test_boxes import scene
from tests.io.box_files.messages import misread, warned


def only(results, images):
    return [result for result in results if result["image_id"] in images]


@pytest.mark.parametrize(
    "run",
    [range(30), range(35, 60), range(20, 100), range(8), [*range(40), *range(65, 100)]],
)
def test_results_of_one_split(run):
    truth, results = as_coco(*scene(100))
    results = only(results, run)
    with misread(f"{100 - len(run)} of 100 images.*split"):
        mean_ap(*read_coco(truth, results))
    unchecked = mean_ap(*read_coco(truth, results), check_input=False)
    assert unchecked == pytest.approx(len(run) / 100, abs=0.01)
    truth["images"] = [truth["images"][i] for i in run]
    truth["annotations"] = only(truth["annotations"], run)
    assert mean_ap(*read_coco(truth, results)) == 1


def test_scattered_images_without_detections_warn():
    truth, results = as_coco(*scene(100))
    some = np.random.default_rng(0).permutation(100)[:40].tolist()
    with warned("60 of 100 images"):
        assert mean_ap(*read_coco(truth, only(results, some))) < 0.41


def test_empty_entries_in_dicts_are_a_models_answer():
    y_true, y_pred = scene(100)
    y_pred[30:] = [{key: v[:0] for key, v in i.items()} for i in y_pred[30:]]
    assert mean_ap(y_true, y_pred) == pytest.approx(0.3)


@pytest.mark.parametrize("ids", [[0, 1, 2, 3], [1, 2, 2, 3]])
def test_annotation_ids_that_mislead_pycocotools(ids):
    truth, results = as_coco(*scene(1))
    for annotation, number in zip(truth["annotations"], ids, strict=True):
        annotation["id"] = number
    with warned("pycocotools"):
        assert mean_ap(*read_coco(truth, results)) == 1


def test_results_that_count_classes_from_zero():
    truth, results = as_coco(*scene())
    truth["categories"].insert(0, {"id": 0, "name": "parent"})
    results = [r | {"category_id": r["category_id"] - 1} for r in results]
    with misread("--prediction-names|--first-class-id|--class-map"):
        mean_ap(*read_coco(truth, results))
    assert mean_ap(*read_coco(truth, results, prediction_names=list("abcd"))) == 1


def as_table(images, names):
    return pd.DataFrame(
        {"image": name, "label": "a", "x1": x1, "y1": y1, "x2": x2, "y2": y2}
        | ({"score": image["scores"][k]} if "scores" in image else {})
        for name, image in zip(names, images, strict=True)
        for k, (x1, y1, x2, y2) in enumerate(image["boxes"])
    )


def test_an_image_in_another_letter_case():
    y_true, y_pred = scene(2)
    tables = (
        as_table(y_true, ["pier.jpg", "b.jpg"]),
        as_table(y_pred, ["Pier.jpg", "b.jpg"]),
    )
    with pytest.raises(ValueError, match=r"Pier.*pier|pier.*Pier"):
        read_box_table(*tables)


def test_rates_per_image_need_the_images_without_objects():
    y_true, y_pred = scene(8)
    names = [f"{n}.jpg" for n in range(12)]
    truth, found = as_table(y_true[:6], names[:6]), as_table(y_pred, names[:8])
    with warnings.catch_warnings(action="ignore"):
        result = evaluate_detections(*read_box_table(truth, found))
    with misread("List every such image"):
        result.summary("lamr")
    with misread("List every such image"):
        result.froc_curve()
    truth = pd.concat([truth, pd.DataFrame({"image": names[6:]})], ignore_index=True)
    listed = evaluate_detections(*read_box_table(truth, found))
    empty = {"boxes": np.empty((0, 4)), "labels": [], "scores": []}
    sides = y_true[:6] + [empty] * 6, y_pred + [empty] * 4
    sides = [changed(side, "labels", np.zeros_like) for side in sides]
    assert listed.summary("lamr") == evaluate_detections(*sides).summary("lamr")


def clips(n_clips, n_frames, seed=0):
    """Return frames that hardly differ within a clip, and the clip of each."""
    rng = np.random.default_rng(seed)
    y_true, y_pred = scene(n_clips, seed=seed)
    y_pred = changed(y_pred, "boxes", lambda b: b + rng.normal(0, 9, b.shape))
    groups = np.arange(n_clips).repeat(n_frames)
    y_true, y_pred = (
        changed(
            [side[g] for g in groups],
            "boxes",
            lambda b: b + rng.normal(0, 0.2, b.shape),
        )
        for side in (y_true, y_pred)
    )
    return (
        y_true,
        changed(y_pred, "scores", lambda s: s + rng.normal(0, 1e-3, 4)),
        groups,
    )


@pytest.mark.parametrize(
    ("n_clips", "n_frames"), [(20, 30), (60, 4), (5, 40), (6, 700)]
)
def test_intervals_of_video_need_the_clips(n_clips, n_frames):
    *pair, groups = clips(n_clips, n_frames)
    frames = evaluate_detections(*pair)
    with misread("--groups"):
        frames.confidence_interval("map")
    with misread("--groups"):
        compare(frames, frames, "map")
    options = {"random_state": 0, "n_resamples": 500}
    narrow = evaluate_detections(*pair, check_input=False)
    wide = evaluate_detections(*pair, groups=groups)
    assert wide.summary() == frames.summary()
    widths = [np.ptp(r.confidence_interval("map", **options)) for r in (narrow, wide)]
    assert widths[1] > 0.5 * n_frames**0.5 * widths[0]


@quiet
def test_a_clip_of_equal_frames_counts_as_one_image():
    y_true, y_pred, _ = clips(30, 1)
    groups = np.arange(30).repeat(7)
    frames = ([side[g] for g in groups] for side in (y_true, y_pred))
    ends = [
        result.confidence_interval("map", random_state=0, n_resamples=2000)
        for result in (
            evaluate_detections(y_true, y_pred),
            evaluate_detections(*frames, groups=[f"clip {g}" for g in groups]),
        )
    ]
    np.testing.assert_allclose(*ends, atol=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_a_fixed_camera_with_independent_scores_is_no_video(seed):
    rng = np.random.default_rng(seed)
    y_true, y_pred, _ = clips(10, 10, seed)
    y_pred = changed(y_pred, "scores", lambda scores: rng.random(4))
    result = evaluate_detections(y_true, y_pred)
    low, high = result.confidence_interval("map", n_resamples=100, random_state=0)
    assert low < result.mean_average_precision < high


def test_groups_of_the_wrong_length():
    with pytest.raises(ValueError, match=r"groups.*12"):
        evaluate_detections(*scene(), groups=[0, 1])


@quiet
def test_intervals_over_twenty_clips_cover():
    setting = detection_coverage.video(1, [], n_frames=4)._replace(statistics=["map"])
    truth = setting.draw(np.random.default_rng(0), 10_000)
    covered, rejected, _ = detection_coverage.rates(setting, truth, 20, 150, 50)["map"]
    assert 0.87 <= covered <= 0.99
    assert rejected <= 0.08


@pytest.mark.parametrize("class_agnostic", [False, True])
def test_a_detector_of_one_class_on_truth_that_is_sorted_by_class(class_agnostic):
    y_true, y_pred = (
        [item | {"labels": item["labels"] + n // 40} for n, item in enumerate(side)]
        for side in scene(120, n_classes=1)
    )
    truth, results = as_coco(y_true, y_pred)
    results = [*only(results, range(40)), results[0] | {"category_id": 2, "score": 0.1}]
    value = mean_ap(*read_coco(truth, results), class_agnostic=class_agnostic)
    assert value == pytest.approx(1 / 3, abs=0.01)
