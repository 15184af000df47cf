"""The time and the size of an HTML report, beside one evaluation."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_image

import skcmc
from benchmarks import workloads
from benchmarks.harness import timed

HEADER = "Report | Time | Evaluations of each model | Size"


def rows() -> Iterator[str]:
    truth, found = skcmc.io.read_coco(*workloads.to_coco_json(*workloads.coco_val()))
    photo = load_sample_image("china.jpg")

    def image(position: int) -> np.ndarray:
        width, height = map(int, truth[position]["image_size"])
        return np.pad(photo, [(0, height), (0, width), (0, 0)], "reflect")[
            :height, :width
        ]

    result, once = timed(partial(_evaluated, truth, found))
    for work, names in (("one model", "a"), ("three models", "abc")):
        with tempfile.TemporaryDirectory() as folder:
            path, models = Path(folder, "report.html"), dict.fromkeys(names, result)
            _, seconds = timed(partial(skcmc.write_report, models, path, images=image))
            megabytes = path.stat().st_size / 1e6
        ratio = seconds / once / len(names)
        cells = f"{seconds:.1f} s | {ratio:.0f} | {megabytes:.1f} MB"
        yield f"| COCO shape, {work} | {cells} |"


def _evaluated(truth: skcmc.Boxes, found: skcmc.Boxes) -> skcmc.DetectionResult:
    result = skcmc.evaluate_detections(truth, found)
    result.summary()
    return result
