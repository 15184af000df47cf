"""The sections of a detector's report."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from skcmc._statistics._result import ScoreThreshold
from skcmc._statistics._summarize import Step
from skcmc._statistics._table import DETECTION, at_threshold
from skcmc._utils._printing import Table
from skcmc.detection._errors import KINDS
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.plot._detection_ap import DetectionAPDisplay
from skcmc.plot._detection_errors import DetectionErrorDisplay
from skcmc.plot._detection_thresholds import DetectionThresholdDisplay
from skcmc.plot._image_files import own_files
from skcmc.plot._scenes import (
    describe_outcomes,
    describe_threshold,
    draw_scene,
    worst_images,
)
from skcmc.report._sections import Figure, Part, Section, chart, photo, rates_at

_WORST_IMAGES = 6
_MEANINGS = {
    "localisation": "the right class, but too little overlap",
    "class": "the right place, but the wrong class",
    "duplicate": "an object that was already found",
    "background": "far from every object",
    "both": "the wrong class, and too little overlap",
    "missed": "an object that no detection points at",
}
Results = dict[Any, DetectionResult]
Thresholds = dict[Any, ScoreThreshold]


def detection_sections(part: Part, images: Any, step: Step) -> Iterator[Section]:
    """Yield the sections that follow the results."""
    results = part.first_runs(DETECTION)
    for name, runs in part.runs_of(DETECTION).items():
        if any(np.isnan(run.mean_average_precision) for run in runs):
            raise ValueError(
                f"{name} has no ground truth, so there is nothing to report."
            )
    thresholds = part.thresholds_or(results, DetectionResult.best_threshold)
    with step("Drawing the worst images", ""):  # first, since a file may be missing
        worst = _worst_cases(results, thresholds, images)
    with step("Drawing the curves", ""):
        curves = _curves(part)
    yield curves
    yield _threshold(part, results, thresholds, step)
    with step("Finding the kinds of error", ""):
        kinds = _kinds_of_error(results)
    yield kinds
    if worst.figures:
        yield worst
    yield _classes(results, thresholds)  # last, since it may be long


def _curves(part: Part) -> Section:
    runs = part.runs_of(DETECTION)
    if len(runs) == 1 and len(own := next(iter(runs.values()))) == 1:
        runs = {None: own[0]}  # so that a few classes each get their curve
    figures = [chart("Precision and recall", DetectionAPDisplay, runs)]
    for name, own in part.runs_of(DETECTION).items():
        if all((run.tp + run.fp).any() for run in own):
            caption = f"{name}: precision, recall and F1 at each threshold"
            figures.append(chart(caption, DetectionThresholdDisplay, {None: own}))
    return Section("Curves", figures={"": figures})


def _threshold(
    part: Part, results: Results, thresholds: Thresholds, step: Step
) -> Section:
    rules = matches_of(next(iter(results.values()))).rules
    notes = [
        "Keep the detections with at least this score. The rates are means over the "
        f"classes, at {rules.describe_lowest_threshold()}."
    ]
    if not part.has_thresholds:
        notes.append(
            "It gives the best F1 on these images, so expect a little less on others."
        )
    table = rates_at(thresholds, results, at_threshold(DETECTION), step)
    return Section("A threshold to ship", notes, [table])


def _classes(results: Results, thresholds: Thresholds) -> Section:
    """List the classes that have objects, by the first model's ascending AP."""
    rates = ["precision", "recall"] if len(results) == 1 else []
    n_objects: dict[Any, int] = {}
    cells: list[dict[Any, list[float]]] = []
    for name, result in results.items():
        rows = result.rows(statistics=rates, score_threshold=thresholds[name])
        labels, counts = rows["label"].tolist(), rows["tp"] + rows["fn"]
        worst_first = np.argsort(rows["average_precision"], kind="stable")
        n_objects |= {labels[i]: int(counts[i]) for i in worst_first if counts[i]}
        values = np.column_stack([rows[key] for key in ("average_precision", *rates)])
        cells.append(dict(zip(labels, values.tolist(), strict=True)))
    body = [
        [str(label), n, *(value for own in cells for value in own.get(label, ["-"]))]
        for label, n in n_objects.items()
    ]
    header = ["class", "objects", *(["AP", *rates] if rates else map(str, results))]
    note = "The AP of each class, the lowest first."
    note += " Precision and recall are at the threshold above." * bool(rates)
    return Section("Classes", [note], [Table("", [], body, header)])


def _kinds_of_error(results: Results) -> Section:
    figure = chart(
        "The mAP that each kind of error costs", DetectionErrorDisplay, results
    )
    meanings = [f"{kind.capitalize()}: {_MEANINGS[kind]}." for kind in KINDS]
    notes = [
        "Each bar is the mAP that fixing one kind alone would gain, and n counts that "
        "kind among all detections, however low their scores.",
        " ".join(meanings),
    ]
    return Section("Kinds of error", notes, figures={"": [figure]})


def _worst_cases(results: Results, thresholds: Thresholds, images: Any) -> Section:
    figures: dict[str, list[Figure]] = {}
    for name, result in results.items():
        files = own_files(matches_of(result).images)
        if images is None and not (files and os.path.isfile(files[0])):
            continue
        threshold = None if thresholds[name] == np.inf else thresholds[name]
        worst = worst_images(result, images, _WORST_IMAGES, threshold)
        title = f"{name}: {describe_threshold(worst.score_threshold).lower()}"
        figures[title] = [
            photo(
                f"{scene.name}: {describe_outcomes(scene)}",
                partial(draw_scene, scene=scene),
                aspect=scene.size[1] / scene.size[0],
            )
            for scene in worst.scenes
        ]
    note = "Green is found, red is false, and dashed yellow is missed."
    return Section("Worst images", [note], figures=figures)
