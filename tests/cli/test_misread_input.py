"""The command refuses what Python refuses, and names flags that settle it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.metrics import pairwise_distances

import skcmc
from tests.detection.test_defaults import as_coco
from tests.diagnostics.test_boxes import scene
from tests.diagnostics.test_images import clips

Y = np.arange(40).repeat(3)
_rng = np.random.default_rng(0)
X = _rng.normal(size=(40, 16))[Y] + _rng.normal(size=(120, 16))
DISTANCES = pairwise_distances(X[::3], X[1::3])
RANK1 = np.mean(DISTANCES.argmin(axis=1) == np.arange(40))


def save_matrix(scores, rows, columns):
    pd.DataFrame(scores, rows, columns).to_csv("m.csv")


def save_coco(truth, results):
    Path("t.json").write_text(json.dumps(truth))
    Path("p.json").write_text(json.dumps(results))


def test_distances(run):
    save_matrix(DISTANCES, *[[f"p{i}" for i in range(40)]] * 2)
    assert "--distance" in run("cmc m.csv").error
    outcome = run("cmc m.csv --distance --json")
    assert outcome.models[0]["rank1"] == pytest.approx(RANK1)
    assert outcome.settings[0]["score_type"] == "distance"
    for flag in ("--similarity", "--no-check-input"):
        assert run(f"cmc m.csv --json {flag}").models[0]["rank1"] < 0.1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_matlab_matrix_whose_name_says_nothing(run, sign):
    ids = {"label_query": np.arange(40), "label_gallery": np.arange(40)}
    savemat("m.mat", {"M": sign * DISTANCES} | ids)
    table = skcmc.io.read_scores("m.mat")
    options = {"labels": table.labels, "score_type": table.score_type}
    rank1 = skcmc.cmc_rank_k(table.y_true, table.y_score, **options)
    assert rank1 == run("cmc m.mat --json").models[0]["rank1"] == pytest.approx(RANK1)


def test_a_gate_does_not_pass_on_probes_that_match_themselves(run):
    distances = pairwise_distances(X)
    save_matrix(distances, *[[f"p{i}" for i in Y]] * 2)
    command = "cmc m.csv --distance --fusion none --json"
    assert "--leave-one-out" in run(command, "--fail-under", "rank1=0.99").error
    np.fill_diagonal(distances, np.inf)
    (model,) = run(command, "--leave-one-out").models
    assert model["rank1"] == pytest.approx(np.mean(Y[distances.argmin(axis=1)] == Y))


def test_a_gate_on_a_rate_that_cannot_be_resolved_fails(run):
    assert run("cmc good.csv", "--fail-under", "tar@0.5=0.1").status == 0
    assert run("cmc good.csv", "--fail-under", "tar@1e-7=0.1").status == 3


def test_a_gate_as_a_percentage(run):
    outcome = run("cmc good.csv", "--fail-under", "rank1=95")
    assert outcome.status == 2
    assert "0.95" in outcome.err


def test_junk_that_is_not_named(run):
    ids = list(map(str, range(40)))
    junk = np.hstack([DISTANCES, np.zeros((40, 1)) + 0.1 * _rng.random((40, 1))])
    save_matrix(junk, ids, [*ids, "-1"])
    assert "--junk-label -1" in run("cmc m.csv --distance").error
    (model,) = run("cmc m.csv --distance --junk-label -1 --json").models
    assert model["rank1"] == pytest.approx(RANK1)


@pytest.mark.parametrize("method", ["step", "trapezoid"])
def test_the_method_of_average_precision(run, method):
    probes, gallery = Y[::3], np.delete(Y, np.s_[::3])
    distances = pairwise_distances(X[::3], np.delete(X, np.s_[::3], axis=0))
    np.savez("m.npz", distmat=distances, probe_labels=probes, gallery_labels=gallery)
    outcome = run(f"cmc m.npz --reid --method {method} --json")
    result = skcmc.evaluate_reid(probes, distances, labels=gallery, method=method)
    assert outcome.models[0]["map"] == result.mean_average_precision
    assert outcome.settings[0]["method"] == method


def test_boxes_and_masks_are_both_judged_and_gated(run):
    truth, results = as_coco(*scene())
    for record in (*truth["annotations"], *results):
        x, y, w, h = record["bbox"]
        flips = "score" in record and record["image_id"] % 2
        corner = [x + w, y + h] if flips else [x, y]
        record["segmentation"] = [[*corner, x + w, y, x, y + h]]
    save_coco(truth, results)
    outcome = run("detect t.json p.json --json")
    assert [s["iou_type"] for s in outcome.settings] == ["bbox", "segm"]
    assert {s["protocol"] for s in outcome.settings} == {"coco"}
    boxes, masks = outcome.models
    assert boxes["map"] == 1 > 0.5 > masks["map"]
    gate = "detect t.json p.json --fail-under map=0.9"
    assert run(gate).status != 0 == run(gate, "--iou-type", "bbox").status
    both = run("detect t.json p.json --json --iou-type bbox --iou-type segm")
    assert both.models == outcome.models


def test_classes_are_renamed_or_merged(run):
    truth, results = as_coco(*scene())
    swap = {1: 2, 2: 1}
    save_coco(
        truth,
        [r | {"category_id": swap.get(c := r["category_id"], c)} for r in results],
    )
    assert "--class-map" in run("detect t.json p.json").error
    for flags in (
        "--class-map a=b --class-map b=a",
        "--class-map a=b --truth-class-map a=b",
        "--class-agnostic",
    ):
        assert run(f"detect t.json p.json --json {flags}").models[0]["map"] == 1
    assert run("detect t.json p.json --json --no-check-input").models[0]["map"] == 0.5


def test_groups_come_from_the_names_of_images(run):
    *pair, groups = clips(20, 10)
    truth, results = as_coco(*pair)
    for image, group in zip(truth["images"], groups, strict=True):
        image["file_name"] = f"clip{group}_{image['id']}.jpg"
    save_coco(truth, results)
    command = "detect t.json p.json --error-bars --statistic map_50"
    assert "--groups" in run(command).error
    assert run(command, "--groups", r"(clip\d+)_").status == 0
    assert "clip0_0" in run(command, "--groups", "(tape)").error
