"""How often detection's 95% intervals hold the truth, and `compare` errs.

Run it as ``python -m benchmarks.detection_coverage``.
"""

import argparse
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import skcmc
from benchmarks.simulated_detector import detection_results
from skcmc import Boxes, DetectionResult, evaluate_detections
from skcmc.detection._axis_aligned import AxisAlignedBoxes
from skcmc.detection._table import table_of
from skcmc.io import read_voc

HEADER = "Test sets | Images or groups | Covered, % (false rejections, %) | Warned, %"

Results = list[DetectionResult]


class Setting(NamedTuple):
    """The results of two models on a test set, and on one that is as good as all."""

    name: str
    draw: Callable[[np.random.Generator, int], Results]
    population: Callable[[], Results]
    sizes: Sequence[int]
    statistics: Sequence[str] = ("map", "mar_100")


def simulated(n_classes: int, sizes: Sequence[int]) -> Setting:
    """Two equally good detectors."""
    draw = partial(detection_results, n_classes=n_classes)
    return Setting(
        f"Simulated, {n_classes} class{'es' * (n_classes > 1)}",
        partial(draw, n_models=2),
        lambda: draw(np.random.default_rng(0), 300_000) * 2,
        sizes,
    )


def video(n_classes: int, sizes: Sequence[int], n_frames: int = 10) -> Setting:
    """Two equally good detectors on clips, which are resampled as groups."""
    draw = partial(detection_results, n_classes=n_classes, n_frames=n_frames)
    return Setting(
        f"Simulated clips, {n_classes} class{'es' * (n_classes > 1)}",
        partial(draw, n_models=2),
        lambda: draw(np.random.default_rng(0), 300_000 // n_frames) * 2,
        sizes,
    )


def voc2007(
    name: str,
    sizes: Sequence[int],
    n_parts: int = 1,
    protocol: str = "voc",
    are_alike: bool = False,
    group_size: int = 1,
) -> Setting:
    """YOLOv3, and a worse copy of it, or two such copies if they `are_alike`.

    Each class is cut into `n_parts`.
    Images are drawn with replacement, so the whole set's figure is the truth. With a
    `group_size`, whole groups of images with similar mean scores are drawn, as a
    patient's scans are easy or hard together.
    """
    truth, found = (_in_parts(side, n_parts) for side in _read_voc2007())
    models = _blurred(found, 1) if are_alike else found, _blurred(found, 0)

    members = np.arange(len(truth))[:, None]
    if group_size > 1:
        ease = [item["scores"].sum() / (len(item["scores"]) or 1) for item in found]
        members = np.argsort(ease)[len(truth) % group_size :].reshape(-1, group_size)

    def results(drawn: np.ndarray) -> Results:
        images = members[drawn].ravel()
        groups = np.arange(len(drawn)).repeat(group_size) if group_size > 1 else None
        options = {"protocol": protocol, "groups": groups, "check_input": False}
        return [
            evaluate_detections(truth[images], model[images], **options)
            for model in models
        ]

    return Setting(
        name,
        lambda rng, n: results(rng.integers(len(members), size=n)),
        lambda: results(np.arange(len(members))),
        sizes,
    )


@cache
def _read_voc2007() -> tuple[Boxes, Boxes]:
    folder = Path(os.environ["SKCMC_REFERENCE_DATA"], "voc2007_test")
    return read_voc(folder / "Annotations", folder / "det_yolov3")


def _in_parts(boxes: Boxes, n_parts: int) -> Boxes:
    """Deal the images into parts, each with classes of its own."""
    table = table_of(boxes)
    classes = table.columns.classes * n_parts + table.columns.images % n_parts
    labels = [f"{label} {part}" for label in table.labels for part in range(n_parts)]
    columns = replace(table.columns, classes=classes)
    return Boxes(replace(table, columns=columns, labels=np.array(labels)))


def _blurred(boxes: Boxes, seed: int) -> Boxes:
    """Add noise to the scores and the corners."""
    rng, table = np.random.default_rng(seed), table_of(boxes)
    corners, scores = table.columns.shapes.corners, table.columns.scores
    sides = np.tile(corners[:, 2:] - corners[:, :2], 2)
    corners = corners + sides * rng.normal(0, 0.04, corners.shape)
    columns = replace(
        table.columns,
        shapes=AxisAlignedBoxes.from_format(corners, "xyxy"),
        scores=scores * rng.lognormal(0, 0.3, len(scores)),
    )
    return Boxes(replace(table, columns=columns))


def settings() -> Iterator[Setting]:
    yield simulated(1, (10, 30))
    yield simulated(10, (20, 50, 100, 200, 500))
    yield simulated(80, (100, 400))
    yield simulated(200, (150, 400))
    yield video(1, (20, 50))
    yield video(3, (20, 50))
    yield video(10, (20, 50, 100))
    if "SKCMC_REFERENCE_DATA" in os.environ:
        yield voc2007("VOC2007", (20, 50, 100, 200, 500, 1000))
        yield voc2007("VOC2007, two noisy copies", (50, 200, 500), are_alike=True)
        yield voc2007("VOC2007, COCO's rules", (20, 50, 100, 200), protocol="coco")
        yield voc2007("VOC2007, cut into 80 classes", (100, 300), n_parts=4)
        yield voc2007("VOC2007, cut into 300 classes", (150, 500), n_parts=15)
        yield voc2007("VOC2007, in groups of 10", (20, 50, 100), group_size=10)
        of_thresholds = voc2007("VOC2007, at a threshold", (50, 200, 1000))
        yield of_thresholds._replace(statistics=("map", "max_f1", "lamr"))


def rates(
    setting: Setting, truth: Results, n: int, n_trials: int, n_resamples: int
) -> dict[str, np.ndarray]:
    """Return the shares of intervals that cover, differences that miss, and warnings.

    For equally good models, the second is the share of p-values under 0.05. A test
    set on which a statistic has no interval does not count for it.
    """
    rng = np.random.default_rng(1)
    resampling = {"n_resamples": n_resamples, "random_state": rng}
    values = {s: [r.summary(s)[s] for r in truth] for s in setting.statistics}
    outcomes: dict[str, list[tuple[bool, ...]]] = {name: [] for name in values}
    for _ in range(n_trials):
        a, b = setting.draw(rng, n)
        for name, (first, second) in values.items():
            with warnings.catch_warnings(record=True, action="always") as caught:
                low, high = a.confidence_interval(name, **resampling)
                _, least, most, _ = skcmc.compare(a, b, name, **resampling)
            if not np.isnan(low):
                is_missed = not least <= first - second <= most
                outcomes[name].append((low <= first <= high, is_missed, bool(caught)))
    return {name: np.mean(found, axis=0) for name, found in outcomes.items()}


def rows(n_trials: int = 200, n_resamples: int = 100) -> Iterator[str]:
    # Drawing with replacement repeats image ids, and small sets lack whole classes.
    quiet = partial(
        warnings.catch_warnings, action="ignore", category=skcmc.EvaluationWarning
    )
    for setting in settings():
        with quiet():
            truth = setting.population()
        for n in setting.sizes:
            with quiet():
                found = rates(setting, truth, n, n_trials, n_resamples)
            cells = ", ".join(
                f"`{name}` {100 * covered:.0f} ({100 * rejected:.1f})"
                for name, (covered, rejected, _) in found.items()
            )
            yield f"| {setting.name} | {n} | {cells} | {100 * found['map'][2]:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection_coverage")
    parser.add_argument("--trials", type=int, default=200, help="test sets a row")
    parser.add_argument("--resamples", type=int, default=100)
    arguments = parser.parse_args()
    print(f"| {HEADER} |\n|---|---|---|---|")
    for row in rows(arguments.trials, arguments.resamples):
        print(row, flush=True)


if __name__ == "__main__":
    main()
