"""``skcmc detect``: from box files to average precision."""

import re
from argparse import Namespace
from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from skcmc._cli._console import Console
from skcmc._cli._output import (
    Model,
    check_output,
    failures,
    gated_statistics,
    model_names,
    thresholds_of,
    write_output,
)
from skcmc._statistics._intervals import CONFIDENCE_LEVEL, RESAMPLING
from skcmc._statistics._result import Result, estimate, headlines, settings_of
from skcmc._statistics._table import DETECTION
from skcmc._utils._labels import preview
from skcmc._utils._messages import Message, parts_of
from skcmc._utils._printing import Table, describe
from skcmc.detection._bootstrap import RARE_CLASSES
from skcmc.detection._classes import ClassMap
from skcmc.detection._defaults import own_protocol
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._protocol import FREQUENCIES, check_sigmas, resolve_protocol
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.detection._table import Boxes, table_of
from skcmc.io._box_files._formats import choices_made, read_boxes, shapes_by_model
from skcmc.io._box_files._images import image_names
from skcmc.io._text import File, as_file

_READER_OPTIONS = (
    *("names", "prediction_names", "image_sizes", "score_column", "box_format"),
    *("columns", "split", "first_class_id"),
)
_IOU_TYPES = ("bbox", "obb", "segm", "keypoints")  # in the order of the output
_INTERVALS = (
    f"Intervals: {CONFIDENCE_LEVEL:.0%}, from {RESAMPLING.n_resamples} resamples, "
    f"seed {RESAMPLING.seed}"
)
_RULES = ("iou_threshold", "interpolation", "max_detections")


def run(args: Namespace, console: Console) -> list[str]:
    """Evaluate each model against the one truth, and return the failed gates."""
    # Bad values are reported before the reading.
    resolve_protocol("voc", **{name: getattr(args, name) for name in _RULES})
    check_output(args, [DETECTION])
    if args.table and args.by_class:
        raise ValueError(
            "--table prints one table. With --by-class, pass --json instead."
        )
    names = model_names(args.detections)
    thresholds = thresholds_of(args, names)
    # Each file is read once, however many kinds of shape are evaluated.
    paths = dict(zip(names, map(File, args.detections), strict=True))
    args = copy(args)
    for name in ("truth", "names", "prediction_names"):
        setattr(args, name, as_file(getattr(args, name)))
    with console.step("Reading"):
        by_iou_type = _paths_by_iou_type(paths, args)
    if "keypoints" not in by_iou_type:
        check_sigmas(args.sigmas, next(iter(by_iou_type)))

    models, results, failed = [], {}, list[str]()
    for iou_type, some in by_iou_type.items():
        try:
            evaluated = list(_evaluate(iou_type, some, thresholds, args, console))
            for model, result in evaluated:
                suffix = f" ({iou_type})" if len(by_iou_type) > 1 else ""
                gated = dict.fromkeys(gated_statistics(args), result)
                failed += failures(args, model.name + suffix, gated, model.threshold)
        except ValueError as error:
            if args.iou_type or len(by_iou_type) == 1 or iou_type == "bbox":
                raise
            hint = f" That is for --iou-type {iou_type}, which both sides hold. To "
            hint += "judge the boxes alone, pass --iou-type bbox."
            raise ValueError(Message(*parts_of(error), hint)) from None
        models += [model for model, _ in evaluated]
        results[iou_type] = {model.name: result for model, result in evaluated}
    console.warn_once_of(RARE_CLASSES)  # all models share the truth
    details = {
        key: _class_tables(some, thresholds, args)
        for key, some in results.items()
        if not (args.json or args.table)
    }
    write_output(models, args, console, lambda: _draw(results), details)
    return failed


def _paths_by_iou_type(
    paths: dict[str, File], args: Namespace
) -> dict[str, dict[str, File]]:
    """Return the models to judge by each kind of shape, boxes first."""
    if args.iou_type:
        return dict.fromkeys(args.iou_type, paths)
    used = ("names", "score_column", "split", "columns")
    options = {name: getattr(args, name) for name in used}
    files = list(paths.values())
    held = shapes_by_model(args.truth, files, args.truth_format, **options)
    by_iou_type: dict[str, dict[str, File]] = {kind: {} for kind in _IOU_TYPES}
    for name, kinds in zip(paths, held, strict=True):
        for kind in kinds:
            by_iou_type[kind][name] = paths[name]
    return {kind: some for kind, some in by_iou_type.items() if some}


def _evaluate(
    iou_type: str,
    paths: dict[str, File],
    thresholds: dict[str, Any],
    args: Namespace,
    console: Console,
) -> Iterator[tuple[Model, DetectionResult]]:
    """Read and judge one kind of shape."""
    with console.step("Reading"):
        truth, predictions, formats = read_boxes(
            args.truth,
            list(paths.values()),
            truth_format=args.truth_format,
            detection_format=args.detection_format,
            iou_type=iou_type,
            check_input=args.check_input,
            **{name: getattr(args, name) for name in _READER_OPTIONS},
        )
    rules = {name: getattr(args, name) for name in _RULES}
    class_map = _class_map(args, truth, predictions)
    groups = _groups(args.groups, truth)
    protocol = own_protocol(truth)[0] if args.protocol == "auto" else args.protocol
    for (name, path), y_pred, format in zip(
        paths.items(), predictions, formats.detections, strict=True
    ):
        with console.step("Evaluating", str(path)):
            result = evaluate_detections(
                truth,
                y_pred,
                protocol=args.protocol,
                ties=args.ties,
                sigmas=args.sigmas if iou_type == "keypoints" else None,
                class_map=class_map,
                class_agnostic=args.class_agnostic,
                check_input=args.check_input,
                groups=groups,
                **rules,
            )
        threshold = thresholds[name]
        for statistic in args.statistic or ():
            estimate(result, statistic, threshold).check()
        sources = [
            f"Read {args.truth} as {formats.truth} truth{choices_made(truth)}",
            f"Read {path} as {format} detections{choices_made(y_pred)}",
        ]
        is_changed = any(value is not None for value in rules.values())
        notes = [f"Protocol: {protocol}" + (", with changes" if is_changed else "")]
        if args.error_bars:
            notes.append(_INTERVALS)
        notes.append(describe(result))
        statistics = args.statistic or headlines(result, threshold)
        if "max_f1" in statistics:
            notes.append(f"max_f1 is at --score-threshold {result.best_threshold()!r}")
        if threshold is not None:
            notes.append(f"Score threshold: {threshold!r}")
        settings = settings_of(result) | {
            "protocol": protocol,
            "class_map": dict(args.class_map or ()),
            "truth_class_map": dict(args.truth_class_map or ()),
            "class_agnostic": args.class_agnostic,
        }
        lists_classes = args.json and _asks_for_classes(args)
        classes = _class_rows(result, threshold, args) if lists_classes else None
        results: dict[str, Result] = dict.fromkeys(statistics, result)
        model = Model(
            name,
            results,
            threshold,
            [result],
            sources,
            notes,
            settings,
            iou_type,
            classes,
        )
        yield model, result


def _class_map(args: Namespace, truth: Boxes, predictions: list[Boxes]) -> ClassMap:
    """Turn the pairs of both flags into mappings between labels of the files' type."""
    if not (args.truth_class_map or args.class_map):
        return None
    mappings = []
    for flag, pairs, sides in (
        ("--truth-class-map", args.truth_class_map or [], [truth]),
        ("--class-map", args.class_map or [], predictions),
    ):
        known: dict[str, Any] = {}
        for table in map(table_of, sides):
            labels = (*table.labels.tolist(), *table.categories.values())
            known |= {str(label): label for label in labels}
        for old, _ in pairs:
            if old not in known:
                raise ValueError(
                    f"{flag} names the class {old!r}, but those files have "
                    f"{preview(np.array(list(known)), 10)}."
                )
        if len(dict(pairs)) < len(set(pairs)):
            raise ValueError(f"{flag} gives one class two new names. Keep one.")
        mapping = {}
        for old, new in pairs:
            is_number = isinstance(known[old], int) and new.isdecimal()
            mapping[known[old]] = int(new) if is_number else new
        mappings.append(mapping)
    return mappings[0], mappings[1]


def _groups(pattern: re.Pattern[str] | None, truth: Boxes) -> list[str] | None:
    if pattern is None:
        return None
    groups = []
    for name in image_names(table_of(truth)):
        if not (found := pattern.search(name)) or found[1] is None:
            raise ValueError(
                f"--groups {pattern.pattern!r} finds no group in the image name "
                f"{name!r}. It must find one in every name."
            )
        groups.append(found[1])
    return groups


def _draw(results: dict[str, dict[str, DetectionResult]]) -> Any:
    """Draw the models together, in one panel for each kind of shape."""
    from skcmc.plot._base import new_panels
    from skcmc.plot._detection_ap import DetectionAPDisplay

    axes = new_panels(len(results), 1, width=6.4) if len(results) > 1 else [None]
    for ax, models in zip(axes, results.values(), strict=True):
        for name, result in models.items():
            options: Any = {} if len(models) == 1 else {"name": name, "plot_mean": True}
            display = DetectionAPDisplay.from_result(result, ax=ax, **options)
            ax = display.ax_
    return display.figure_


def _asks_for_classes(args: Namespace) -> bool:
    """Tell whether a flag asks for each model's own rows."""
    return args.by_class or args.score_threshold is not None


def _class_rows(
    result: DetectionResult, threshold: float | None, args: Namespace
) -> list[dict[str, Any]]:
    """Return one record for each class."""
    # For one class, LVIS's figures by frequency are its AP again, or NaN.
    usual = [
        s
        for s in headlines(result, threshold)
        if s.removeprefix("map_") not in FREQUENCIES
    ]
    statistics = (args.statistic or usual) if args.by_class else None
    columns = result.rows(statistics=statistics, score_threshold=threshold)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _class_tables(
    results: dict[str, DetectionResult], thresholds: dict[str, Any], args: Namespace
) -> list[Table]:
    """List every class: with its counts for each model, or with all models' AP."""
    if args.statistic and not _asks_for_classes(args):
        return []
    if len(results) > 1 and not _asks_for_classes(args):
        return [_side_by_side(results)]
    return [
        _with_counts(
            f"{name} by class" if len(results) > 1 else "By class",
            result,
            thresholds[name],
            args,
        )
        for name, result in results.items()
    ]


def _with_counts(
    title: str, result: DetectionResult, threshold: float | None, args: Namespace
) -> Table:
    title += (
        f"; TP, FP and FN at {matches_of(result).rules.describe_lowest_threshold()}"
    )
    if threshold is not None:
        title += f" and a score of at least {threshold:g}"
    rows = _class_rows(result, threshold, args)
    for row in rows:
        row.pop("map", None)  # the same as AP
    header = ["", "AP", "TP", "FP", "FN", *list(rows[0] if rows else ())[5:]]
    return Table(title, [], [list(row.values()) for row in rows], header)


def _side_by_side(results: dict[str, DetectionResult]) -> Table:
    models = [
        dict(zip(r.labels.tolist(), r.average_precision.tolist(), strict=True))
        for r in results.values()
    ]
    labels = dict.fromkeys(label for by_label in models for label in by_label)
    rows = [[label, *(ap.get(label, "-") for ap in models)] for label in labels]
    return Table("AP by class", [], rows, ["", *results])
