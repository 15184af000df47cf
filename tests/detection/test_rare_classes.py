"""Classes that are in few images, and where those are warned of."""

import json
import shutil

import numpy as np
import pytest

from benchmarks import detection_coverage
from skcmc import EvaluationWarning, compare, evaluate_detections
from skcmc._cli import main
from tests.detection.scenes import A, B, detections, objects, quiet

FEW = {"n_resamples": 20, "random_state": 0}


def classes_in(*n_images):
    """Give class i an object in each of ``n_images[i]`` images; a third is missed."""
    labels = np.repeat(np.arange(len(n_images)), n_images).tolist()
    return (
        [objects(A, labels=[label])[0] for label in labels],
        [
            detections((A if image % 3 else B, 0.9), labels=[label])[0]
            for image, label in enumerate(labels)
        ],
    )


@pytest.mark.parametrize(("n_rare", "n_frequent"), [(10, 10), (61, 200)])
def test_many_rare_classes_warn_once_and_the_advice_works(n_rare, n_frequent):
    n_images = [4] * n_rare + [5] * n_frequent
    result = evaluate_detections(*classes_in(*n_images))
    cause = f"{n_rare} of {len(n_images)} classes.*labels"
    for call in (
        lambda: result.confidence_interval("map", **FEW),
        lambda: result.confidence_interval("mar_100", **FEW),
        lambda: compare(result, result, "map_50", **FEW),
    ):
        with pytest.warns(EvaluationWarning, match=cause) as caught:
            assert np.isfinite(call()).all()
        assert [warning.filename for warning in caught] == [__file__]

    frequent = range(n_rare, len(n_images))
    for mended in (
        evaluate_detections(*classes_in(*n_images), labels=frequent),
        evaluate_detections(*classes_in(*np.add(n_images, 1))),
    ):
        low, high = mended.confidence_interval("map", **FEW)
        assert low < mended.mean_average_precision < high
        assert compare(mended, mended, "map", **FEW).pvalue == 1


@pytest.mark.parametrize(("n_rare", "n_frequent"), [(9, 0), (10, 11), (60, 200)])
def test_fewer_rare_classes_are_quiet(n_rare, n_frequent):
    n_images = [2] * n_rare + [5] * n_frequent
    result = evaluate_detections(*classes_in(*n_images), labels=range(400))
    low, high = result.confidence_interval("map", **FEW)
    assert low < result.mean_average_precision < high


def test_a_figure_by_size_names_the_size():
    y_true, y_pred = classes_in(*[5] * 10)
    y_true = [t | {"area": [9e4 if i % 5 else 9]} for i, t in enumerate(y_true)]
    result = evaluate_detections(y_true, y_pred, protocol="coco")
    assert np.isfinite(result.confidence_interval("map", **FEW)).all()
    for size in ("small", "large"):
        with pytest.warns(EvaluationWarning, match=f"10 of 10 .* {size} objects"):
            result.confidence_interval(f"map_{size}", **FEW)


def test_the_command_line_warns_once_of_rare_classes(tmp_path, capsys):
    for side, score in (("truth", ""), ("found", "0.9")):
        (tmp_path / side).mkdir()
        for image in range(3):
            lines = (
                f"class{i} {score} {9 * i} 0 {9 * i + 8} {4 * i}\n" for i in range(12)
            )
            (tmp_path / side / f"{image}.txt").write_text("".join(lines))
    folders = [str(tmp_path / side) for side in ("truth", "found")]
    shutil.copytree(folders[1], tmp_path / "again")
    options = ["--error-bars", "--json", "--protocol", "coco"]
    assert main(["detect", *folders, str(tmp_path / "again"), *options]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)[0]["intervals"]["map"]["high"] == 1
    (line,) = (line for line in err.splitlines() if "warning" in line)
    assert "12 of 12 classes" in line
    assert "labels" not in line  # it has no such flag


def test_detectors_that_agree_on_every_object_may_still_differ_by_one():
    result = evaluate_detections(*classes_in(40))
    _, low, high, pvalue = compare(result, result, "mar_100", **FEW)
    assert (low, high, pvalue) == pytest.approx((-1 / 40, 1 / 40, 1), rel=0.02)


@quiet
@pytest.mark.usefixtures("reference")
def test_on_voc2007_the_map_and_the_gap_to_a_worse_detector_are_covered():
    setting = detection_coverage.voc2007("", [])._replace(statistics=["map"])
    found = detection_coverage.rates(setting, setting.population(), 300, 50, 30)
    covered, rejected, warned = found["map"]
    assert covered > 0.85
    assert rejected < 0.2
    assert not warned
