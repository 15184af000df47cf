"""``skcmc detect``: from box files to average precision."""

from argparse import Namespace
from typing import Any

from skcmc._cli._console import Console
from skcmc._cli._report import (
    RESAMPLING,
    Model,
    check_output,
    failures,
    gated_statistics,
    model_names,
    report,
)
from skcmc._statistics._result import estimate, headlines
from skcmc._statistics._table import DETECTION
from skcmc._utils._printing import Table, describe
from skcmc.detection._class_means import RARE_CLASSES
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._protocol import FREQUENCIES, check_sigmas, resolve_protocol
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.detection._table import table_of
from skcmc.io._box_files._formats import choices_made, is_project, read_boxes

_READER_OPTIONS = (
    *("truth_format", "detection_format", "names", "prediction_names"),
    *("image_sizes", "score_column", "box_format", "columns"),
    *("split", "first_class_id", "iou_type"),
)
_INTERVALS = (
    "Intervals: {confidence_level:.0%}, from {n_resamples} resamples, "
    "seed {random_state}"
)
_RULES = ("iou_threshold", "interpolation", "max_detections")


def run(args: Namespace, console: Console) -> list[str]:
    """Evaluate each model against the one truth, and return the bars that fail."""
    rules = {name: getattr(args, name) for name in _RULES}
    resolve_protocol("voc", **rules)  # a bad value is reported before the reading
    check_sigmas(args.sigmas, args.iou_type)
    check_output(args, [DETECTION])
    with console.step("Reading"):
        options = {name: getattr(args, name) for name in _READER_OPTIONS}
        truth, predictions, formats = read_boxes(args.truth, args.detections, **options)
    expects_coco = formats.truth == "coco" or is_project(truth)
    protocol = args.protocol or ("coco" if expects_coco else "voc")
    iou_type = table_of(truth).columns.shapes.iou_type

    models, results, failed = [], {}, list[str]()
    for name, path, y_pred, format in zip(
        model_names(args.detections),
        args.detections,
        predictions,
        formats.detections,
        strict=True,
    ):
        with console.step("Evaluating", str(path)):
            result = results[name] = evaluate_detections(
                truth,
                y_pred,
                protocol=protocol,
                ties=args.ties,
                iou_type=iou_type,
                sigmas=args.sigmas,
                **rules,
            )
        for statistic in args.statistic or ():
            estimate(result, statistic).check()
        failed += failures(args, name, dict.fromkeys(gated_statistics(args), result))
        sources = [
            f"Read {args.truth} as {formats.truth} truth{choices_made(truth)}",
            f"Read {path} as {format} detections{choices_made(y_pred)}",
        ]
        is_changed = any(value is not None for value in rules.values())
        notes = [f"Protocol: {protocol}" + ", with changes" * is_changed]
        if args.error_bars:
            notes.append(_INTERVALS.format(**RESAMPLING))
        notes.append(describe(result))
        statistics = args.statistic or headlines(result)
        if "max_f1" in statistics:
            notes.append(f"max_f1 is at --score-threshold {result.best_threshold()!r}")
        lists_classes = args.json and _asks_for_classes(args)
        classes = _class_rows(result, args) if lists_classes else None
        models.append(
            Model(name, dict.fromkeys(statistics, result), sources, notes, classes)
        )
    console.warn_once_of(RARE_CLASSES)  # they lie in the truth, which all models share
    details = [] if args.json else _class_tables(results, args)
    report(models, args, console, lambda: _draw(results), details)
    return failed


def _draw(results: dict[str, DetectionResult]) -> Any:
    from skcmc.plot._detection_ap import DetectionAPDisplay

    ax = None
    for name, result in results.items():
        options: Any = {} if len(results) == 1 else {"name": name, "plot_mean": True}
        display = DetectionAPDisplay.from_result(result, ax=ax, **options)
        ax = display.ax_
    return display.figure_


def _asks_for_classes(args: Namespace) -> bool:
    """Tell whether a flag asks for each model's own rows."""
    return args.by_class or args.score_threshold is not None


def _class_rows(result: DetectionResult, args: Namespace) -> list[dict[str, Any]]:
    """Return one record for each class."""
    # For one class, LVIS's figures by frequency are its AP again, or NaN.
    usual = [s for s in headlines(result) if s.removeprefix("map_") not in FREQUENCIES]
    statistics = (args.statistic or usual) if args.by_class else None
    columns = result.rows(statistics=statistics, score_threshold=args.score_threshold)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _class_tables(results: dict[str, DetectionResult], args: Namespace) -> list[Table]:
    """List every class: with its counts for each model, or with all models' AP."""
    if args.statistic and not _asks_for_classes(args):
        return []
    if len(results) == 1:
        return [_with_counts("By class", result, args) for result in results.values()]
    if not _asks_for_classes(args):
        return [_side_by_side(results)]
    return [_with_counts(f"{name} by class", results[name], args) for name in results]


def _with_counts(title: str, result: DetectionResult, args: Namespace) -> Table:
    threshold = matches_of(result).rules.describe_lowest_threshold()
    title += f"; TP, FP and FN at {threshold}"
    if args.score_threshold is not None:
        title += f" and a score of at least {args.score_threshold:g}"
    rows = _class_rows(result, args)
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
