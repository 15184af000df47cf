"""Tuning and diagnosing a detector, as the example does, on made-up and real boxes."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from skcmc.io import read_voc

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "tune_detector.py")


def check_output(text, folder):
    of_all, with_thresholds = map(float, re.findall(r"F1 .*: (.*)", text))
    assert with_thresholds > of_all + 0.2
    pictures = sorted(path.name for path in folder.iterdir())
    assert pictures == ["detector_confusion.png", "detector_errors.png"]


def test_the_example_as_it_stands(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [EXAMPLE, str(tmp_path)])
    runpy.run_path(EXAMPLE, run_name="__main__")
    text = capsys.readouterr().out
    assert "95% interval +" in text
    check_output(text, tmp_path)


@pytest.mark.filterwarnings("ignore:.*detections are inverted")
def test_on_the_voc2007_test_set(reference, tmp_path, capsys):
    folder = reference / "voc2007_test"
    truth, raw = read_voc(folder / "Annotations", folder / "det_yolov3")
    result = runpy.run_path(EXAMPLE)["main"](truth, raw, tmp_path)["after NMS"]
    check_output(capsys.readouterr().out, tmp_path)

    low, high = result.confidence_interval("map", n_resamples=100, random_state=0)
    assert high - 0.06 < low < 0.6968 < high  # the whole set's mAP
    *false_positives, _ = result.error_breakdown().counts.values()
    assert sum(false_positives) == result.fp.sum()
