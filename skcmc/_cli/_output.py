"""The output of both commands: model names, tables or JSON, files, and failed gates.

A *gate* is a limit on a statistic, set by ``--fail-under`` or ``--fail-over``.
"""

import json
import math
import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from skcmc._cli._console import Console
from skcmc._statistics._intervals import CONFIDENCE_LEVEL, RESAMPLING
from skcmc._statistics._result import Result, estimate
from skcmc._statistics._runs import as_runs, for_each_model
from skcmc._statistics._summarize import Measured, Summary
from skcmc._statistics._summary_table import by_statistic, side_by_side
from skcmc._statistics._table import Family, Statistic, look_up
from skcmc._utils._printing import Table, merged_notes, plain


@dataclass
class Model:
    """One evaluated model, as it is printed."""

    name: str
    results: dict[str, Result]  # the result behind each statistic
    threshold: float | None
    drawn: list[Result]  # the results for a report
    sources: list[str]  # how its files were read
    notes: list[str]  # how it was evaluated
    settings: dict[str, Any]  # the same, for JSON
    section: str = ""  # models are compared within a section
    classes: list[dict[str, Any]] | None = None  # the rows of --by-class, for JSON


@dataclass
class _Section:
    """Models that are compared with each other, and their statistics."""

    models: list[Model]
    summary: Summary

    def notes(self) -> list[str]:
        sources = dict.fromkeys(chain(*(model.sources for model in self.models)))
        return [*sources, *merged_notes({m.name: m.notes for m in self.models})]


def check_output(args: Namespace, families: Sequence[Family]) -> list[Statistic]:
    """Refuse bad output flags before the work, and return the statistics they name."""
    names = [*(args.statistic or ()), *gated_statistics(args)]
    statistics = [look_up(name, families) for name in names]
    for statistic in statistics:
        statistic.at(args.score_threshold)
    if args.images and not (args.report and args.images.is_dir()):
        raise ValueError("--images needs a folder that exists, and --report FILE.")
    for flag, path in ("--plot", args.plot), ("--report", args.report):
        if path:
            from skcmc._cli._files import check_file

            check_file(flag, path)
    if args.report:
        from skcmc.report._write import check_libraries

        check_libraries()
    return statistics


def thresholds_of(args: Namespace, names: list[str]) -> dict[str, Any]:
    """Return each model's ``--score-threshold``, or None."""
    return dict(
        zip(names, for_each_model(args.score_threshold, len(names)), strict=True)
    )


def write_output(
    models: list[Model],
    args: Namespace,
    console: Console,
    draw: Callable[[], Any],
    details: Mapping[str, Sequence[Table]] | None = None,
) -> None:
    """Save the figure that `draw` returns and any report, and print each section.

    Printing comes last, so that a failure leaves stdout empty.
    """
    sections = {
        key: _measure(
            [model for model in models if model.section == key], args, console
        )
        for key in dict.fromkeys(model.section for model in models)
    }
    notes = {k: [*own.notes(), *own.summary.notes()] for k, own in sections.items()}
    if args.json:
        records = [_as_json(m, s.summary) for s in sections.values() for m in s.models]
        text = json.dumps(records, indent=2, allow_nan=False)
    elif args.table:
        text = _as_table(args.table, sections)
    else:
        text = "\n\n".join(
            _as_text(section.summary, notes[key], (details or {}).get(key, ()))
            for key, section in sections.items()
        )
    if args.plot or args.report:
        _save_files(sections, args, console, draw)
    if args.json or args.table:
        for note in dict.fromkeys(chain(*notes.values())):
            console.note(note)
    console.result(text)


def _measure(models: list[Model], args: Namespace, console: Console) -> _Section:
    measured = {}
    for model in models:
        with console.about(model.name):
            measured[model.name] = {
                name: Measured(name, [result], model.threshold, bool(args.statistic))
                for name, result in model.results.items()
            }
    names = dict.fromkeys(args.statistic or chain(*measured.values()))
    summary = Summary(measured, list(names))
    if args.error_bars:
        summary.add_intervals(
            CONFIDENCE_LEVEL, RESAMPLING, differences=True, step=console.step
        )
    return _Section(models, summary)


def _save_files(
    sections: dict[str, _Section],
    args: Namespace,
    console: Console,
    draw: Callable[[], Any],
) -> None:
    from skcmc._cli._files import save_plot

    if args.report:
        from skcmc.report._sections import Part
        from skcmc.report._write import render, save

        parts = [
            Part(
                key,
                {model.name: as_runs(model.name, model.drawn) for model in own.models},
                own.summary,
                [model.threshold for model in own.models],
                own.notes(),
            )
            for key, own in sections.items()
        ]
        page = render(parts, args.images, console)
    if args.plot:
        with console.step("Drawing", str(args.plot)):
            save_plot(args.plot, draw())
    if args.report:
        save(args.report, page)


def _as_text(summary: Summary, notes: list[str], details: Sequence[Table]) -> str:
    tables = [
        replace(by_statistic(summary.table()), notes=[]),
        *summary.difference_tables(),
    ]
    texts = (table.text() for table in (*tables, *details))
    return "\n\n".join(["\n".join(map(plain, notes)), *texts])


def _as_table(language: str, sections: dict[str, _Section]) -> str:
    table = side_by_side({key: own.summary.table() for key, own in sections.items()})
    writers = {
        "markdown": table.to_markdown,
        "latex": table.to_latex,
        "csv": table.to_csv,
    }
    return writers[language]().removesuffix("\n")


def _as_json(model: Model, summary: Summary) -> dict[str, Any]:
    own = summary.models[model.name]
    values = {s: own[s].values[0] if s in own else None for s in summary.statistics}
    settings = model.settings
    if model.threshold is not None:
        settings = settings | {"score_threshold": model.threshold}
    entry = {"name": model.name} | _with_nulls(values) | {"settings": settings}
    error_bars: dict[str, Any] = {
        "intervals": summary.confidence_level and {s: own[s].interval for s in own},
        "differences": summary.differences(model.name),
    }
    for key, parts in error_bars.items():
        if parts:
            entry[key] = {s: _with_nulls(part._asdict()) for s, part in parts.items()}
    if model.classes is not None:
        entry["classes"] = list(map(_with_nulls, model.classes))
    return entry


def _with_nulls(record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in record.items()
    }


def gated_statistics(args: Namespace) -> list[str]:
    """Name the statistics that have a gate."""
    return [name for name, _ in (*args.fail_under, *args.fail_over)]


def failures(
    args: Namespace, model: str, results: Mapping[str, Result], threshold: float | None
) -> Iterator[str]:
    """Yield a message for each gate that a model fails, given its results.

    An undefined value fails, so that a broken run cannot pass.
    """
    sides = ("under", 1, args.fail_under), ("over", -1, args.fail_over)
    for side, sign, gates in sides:
        for name, limit in gates:
            if name not in results:
                yield f"{name} of {model} is undefined for a list of pairs"
                continue
            statistic = estimate(results[name], name, threshold)
            statistic.check()
            value = float(statistic.value)
            if statistic.unresolved:
                yield f"{name} of {model} is finer than the test set can resolve"
            elif math.isnan(value):
                yield f"{name} of {model} is undefined"
            elif sign * value < sign * limit:
                yield f"{name} of {model} is {value!r}, {side} the limit of {limit!r}"


def model_names(paths: Sequence[Path]) -> list[str]:
    """Name each model by as little of its path as tells it from the others."""
    full = [Path(os.path.abspath(path)) for path in paths]
    choices = {path: _candidate_names(path) for path in full}
    names = []
    for index, path in enumerate(full):
        taken = {name for other in choices if other != path for name in choices[other]}
        name = next((name for name in choices[path] if name not in taken), str(path))
        n_earlier = full[:index].count(path)
        names.append(f"{name} ({n_earlier + 1})" if n_earlier else name)
    return names


def _candidate_names(path: Path) -> list[str]:
    # The end of "run_0.5" or of a folder's name is no extension.
    has_extension = path.suffix[1:].isalpha() and not path.is_dir()
    lasts = [path.stem, path.name] if has_extension else [path.name]
    folders = path.parts[1:-1]
    return [
        "/".join([*folders[start:], last])
        for start in range(len(folders), -1, -1)
        for last in lasts
    ]
