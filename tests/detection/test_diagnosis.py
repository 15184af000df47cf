"""F1, thresholds, the confusion matrix, the kinds of errors, and printed results."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcmc import detection_confusion_matrix, detection_f1_score, evaluate_detections
from tests.detection import loops
from tests.detection.scenes import A, B, F, detections, objects, quiet, random_scenes

pytestmark = quiet
LABELS = [0, 1, 2, 3]


def above(y_pred, threshold):
    return [
        {key: values[item["scores"] >= threshold] for key, values in item.items()}
        for item in y_pred
    ]


def test_f1_and_its_averages():
    y_true = objects(A, B, F, labels=[1, 1, 2])
    y_pred = detections((A, 0.9), (F, 0.8), (B, 0.7), labels=[1, 2, 3])
    each = detection_f1_score(y_true, y_pred, average=None)
    assert_allclose(each, [2 / 3, 1, np.nan])
    for average, value in {"macro": 5 / 6, "weighted": 7 / 9, "micro": 2 / 3}.items():
        assert detection_f1_score(y_true, y_pred, average=average) == pytest.approx(
            value
        )


@pytest.mark.parametrize("protocol", ["voc", "coco"])
@pytest.mark.parametrize("metric", [detection_f1_score, detection_confusion_matrix])
def test_a_score_threshold_is_the_same_as_removing_detections(protocol, metric):
    y_true, y_pred = random_scenes(0, n_images=20)
    options = {"protocol": protocol, "labels": LABELS, "max_detections": 2}
    expected = metric(y_true, above(y_pred, 0.4), **options)
    for threshold in (0.4, defaultdict(lambda: 0.4)):
        found = metric(y_true, y_pred, score_threshold=threshold, **options)
        assert_array_equal(found, expected)


def test_a_threshold_is_compared_in_the_scores_precision():
    y_pred = objects(A, scores=np.float32([0.7]))  # just under 0.7
    assert detection_f1_score(objects(A), y_pred, score_threshold=0.7) == 1


@pytest.mark.parametrize("seed", range(4))
def test_no_threshold_beats_the_best_ones(seed):
    scenes = random_scenes(seed, n_images=20)
    best = evaluate_detections(*scenes).best_thresholds()
    by_threshold = [
        detection_f1_score(*scenes, score_threshold=threshold, average=None)
        for threshold in [best, *np.arange(11) / 10]
    ]
    assert_array_equal(by_threshold[0], np.max(by_threshold[1:], axis=0))
    assert best[3] == np.inf


@pytest.mark.parametrize("seed", range(8))
def test_confusion_matrix_against_a_loop(seed):
    scenes = random_scenes(seed, n_images=15)
    truth, found = loops.match(*scenes)
    expected = np.zeros((5, 5), dtype=int)
    for box in found:
        free = [b for b in truth if not b.partner and b.label != box.label]
        overlap, other = loops.closest(box, free)
        if not box.partner and overlap > 0.5:
            box.partner, other.partner = other, box
        expected[box.partner.label if box.partner else -1, box.label] += 1
    for box in truth:
        expected[box.label, -1] += not box.partner
    assert_array_equal(detection_confusion_matrix(*scenes, labels=LABELS), expected)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("protocol", ["voc", "coco"])
@pytest.mark.parametrize("threshold", [0.05, 0.5, 0.75])
def test_every_box_is_accounted_for(seed, protocol, threshold):
    scenes = random_scenes(seed)
    result = evaluate_detections(*scenes, protocol=protocol, iou_threshold=threshold)
    matrix, errors = result.confusion_matrix(), result.error_breakdown()
    assert_array_equal(matrix.diagonal(), [*result.tp, 0])
    assert_array_equal(matrix.sum(axis=1)[:-1], result.tp + result.fn)
    assert_array_equal(matrix.sum(axis=0)[:-1], result.tp + result.fp)

    *false_positives, missed = errors.counts.values()
    assert sum(false_positives) == result.fp.sum()
    nearly_found = result.fn.sum() - missed
    assert 0 <= nearly_found <= errors.counts["localisation"] + errors.counts["class"]
    assert errors.mean_average_precision == pytest.approx(result.mean_average_precision)
    assert min(errors.costs.values()) > -1e-12


def kind_of(box, truth):
    own, mine = loops.closest(box, [b for b in truth if b.label == box.label])
    other, theirs = loops.closest(box, [b for b in truth if b.label != box.label])
    if 0.1 <= own <= 0.5:
        return "localisation", mine
    if other > 0.5:
        return "class", theirs
    if own > 0.5:
        return "duplicate", None
    return "background" if other <= 0.1 else "both", None


@pytest.mark.parametrize("seed", range(10))
def test_error_breakdown_against_a_loop(seed):
    scenes = random_scenes(seed, n_images=15)
    truth, found = loops.match(*scenes)
    kinds, rescuers = {}, {}
    for box in (box for box in found if not box.partner):
        kinds[box], target = kind_of(box, truth)
        if target and not target.partner:
            rescuers.setdefault(target, box)
    kinds |= {b: "missed" for b in truth if not b.partner and b not in rescuers}
    hits = {d: replace(d, label=b.label, partner=b) for b, d in rescuers.items()}

    def after_fixing(kind):
        fixed = [
            [hits.get(box) if kinds.get(box) == kind else box for box in side]
            for side in (truth, found)
        ]
        fixed = [list(filter(None, side)) for side in fixed]
        return np.nanmean([loops.average_precision(*fixed, k) for k in LABELS])

    errors = evaluate_detections(*scenes).error_breakdown()
    for kind, count in errors.counts.items():
        assert count == list(kinds.values()).count(kind)
        gain = after_fixing(kind) - after_fixing("nothing")
        assert errors.costs[kind] == pytest.approx(gain, abs=1e-12)


def test_missing_everything_costs_everything():
    errors = evaluate_detections(objects(A, B), detections()).error_breakdown()
    assert (errors.counts["missed"], errors.costs["missed"]) == (2, 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_rows_make_a_data_frame(frame):
    y_true = objects(A, B, labels=["cat", "dog"])
    result = evaluate_detections(y_true, detections((B, 0.9), labels=["dog"]))
    table = frame(result.rows())
    assert {name: list(table[name]) for name in table.columns} == {
        "label": ["cat", "dog"],
        "average_precision": [0, 1],
        "tp": [0, 1],
        "fp": [0, 0],
        "fn": [1, 0],
    }


def test_a_printed_result_states_its_rules_and_keeps_names_as_text():
    labels = ["<b>\n", *(f"class {k}" for k in range(79))]
    y_true = objects(*[A] * 80, labels=labels)
    result = evaluate_detections(y_true, detections(), protocol="coco")
    text = repr(result)
    assert "protocol='coco', IoU >= 0.5 0.55 ... 0.95" in text
    assert "<b>\\n" in text
    assert "(60 more" in text
    assert "&lt;b&gt;" in result._repr_html_()
