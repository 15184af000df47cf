"""The output of both commands: model names, tables or JSON, and failed gates.

A *gate* is a limit on a statistic, set by ``--fail-under`` or ``--fail-over``.
"""

import json
import math
import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from skcmc._cli._console import Console
from skcmc._statistics._comparison import Comparison, compare
from skcmc._statistics._intervals import ConfidenceInterval
from skcmc._statistics._result import Result, estimate, headline, mismatch
from skcmc._statistics._table import Family, Statistic, look_up
from skcmc._utils._printing import Table, plain

CONFIDENCE_LEVEL = 0.95
RESAMPLING: dict[str, Any] = {
    "confidence_level": CONFIDENCE_LEVEL,
    "n_resamples": 1000,
    "random_state": 0,
}


@dataclass
class Model:
    """One evaluated model, as it is printed."""

    name: str
    results: dict[str, Result]  # the result behind each statistic
    sources: list[str]  # how its files were read
    notes: list[str]  # how it was evaluated
    settings: dict[str, Any]  # the same, for JSON
    section: str = ""  # models are compared within a section
    classes: list[dict[str, Any]] | None = None  # the rows of --by-class, for JSON
    # Filled in by `report`:
    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, ConfidenceInterval] = field(default_factory=dict)
    differences: dict[str, Comparison] = field(default_factory=dict)


def check_output(args: Namespace, families: Sequence[Family]) -> list[Statistic]:
    """Refuse bad output flags before the work, and return the statistics they name."""
    names = [*(args.statistic or ()), *gated_statistics(args)]
    statistics = [look_up(name, families) for name in names]
    if args.plot:
        from skcmc._cli._plot_file import check_plot_file

        check_plot_file(args.plot)
    return statistics


def report(
    models: list[Model],
    args: Namespace,
    console: Console,
    draw: Callable[[], Any],
    details: Mapping[str, Sequence[Table]] | None = None,
) -> None:
    """Save the figure that `draw` returns, and print each section and its `details`.

    Printing comes last, so that a failure leaves stdout empty.
    """
    sections: dict[str, list[Model]] = {}
    for model in models:
        sections.setdefault(model.section, []).append(model)
        with console.about(model.name):
            model.values = {
                name: result.summary(name)[name]
                if args.statistic
                else headline(result, name)
                for name, result in model.results.items()
            }
    notes = {section: _merged_notes(some) for section, some in sections.items()}
    if args.error_bars:
        for model in models:
            with console.step("Finding the intervals of", model.name):
                _add_error_bars(model, sections[model.section][0], notes[model.section])
    if args.plot:
        from skcmc._cli._plot_file import save_plot

        with console.step("Drawing", str(args.plot)):
            save_plot(args.plot, draw())
    records, texts = [], []
    for section, some in sections.items():
        names = list(
            dict.fromkeys(args.statistic or (s for m in some for s in m.values))
        )
        records += [_as_json(model, names) for model in some]
        rows = [[name, *(_cell(model, name) for model in some)] for name in names]
        tables = [Table("", [], rows, ["", *(model.name for model in some)])]
        tables += [_differences(m, some[0]) for m in some if m.differences]
        tables += (details or {}).get(section, ())
        texts += ["\n".join(map(plain, notes[section])), *(t.text() for t in tables)]
    if args.json:
        for note in dict.fromkeys(chain(*notes.values())):
            console.note(note)
        console.result(json.dumps(records, indent=2, allow_nan=False))
    else:
        console.result("\n\n".join(texts))


def _add_error_bars(model: Model, first: Model, notes: list[str]) -> None:
    for name, result in model.results.items():
        model.intervals[name] = ConfidenceInterval(math.nan, math.nan)
        if math.isnan(model.values[name]):
            continue
        model.intervals[name] = result.confidence_interval(name, **RESAMPLING)
        baseline = first.results.get(name)
        if model is first or baseline is None:
            continue
        if difference := mismatch(result, baseline):
            note = f"{model.name} is not paired with {first.name}: {difference}"
            if note not in notes:
                notes.append(note)
        else:
            model.differences[name] = compare(result, baseline, name, **RESAMPLING)


def _merged_notes(models: list[Model]) -> list[str]:
    """Say once what holds for all models, and name the models for the rest."""
    owners: dict[str, list[str]] = {}
    for model in models:
        for note in model.notes:
            owners.setdefault(note, []).append(model.name)
    return [
        *dict.fromkeys(source for model in models for source in model.sources),
        *(
            note if len(names) == len(models) else f"{', '.join(names)}: {note}"
            for note, names in owners.items()
        ),
    ]


def _cell(model: Model, statistic: str) -> str:
    value, interval = model.values.get(statistic), model.intervals.get(statistic)
    if value is None:
        return "-"
    if interval is None or math.isnan(value):
        return f"{value:.4f}"
    return f"{value:.4f} [{interval.low:.4f}, {interval.high:.4f}]"


def _differences(model: Model, first: Model) -> Table:
    rows = [
        [name, *(f"{end:+.4f}".replace("+nan", "nan") for end in ends), f"{pvalue:.2g}"]
        for name, (*ends, pvalue) in model.differences.items()
    ]
    title = f"{model.name} minus {first.name}, paired"
    return Table(title, [], rows, ["", "difference", "low", "high", "p"])


def _as_json(model: Model, statistics: list[str]) -> dict[str, Any]:
    values = {name: model.values.get(name) for name in statistics}
    entry = {"name": model.name} | _with_nulls(values) | {"settings": model.settings}
    error_bars: dict[str, Any] = {
        "intervals": model.intervals,
        "differences": model.differences,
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
    args: Namespace, model: str, results: Mapping[str, Result]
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
            statistic = estimate(results[name], name)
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
