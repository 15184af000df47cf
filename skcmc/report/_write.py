"""From results to one HTML file."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, Protocol

from skcmc import __version__
from skcmc._statistics._intervals import CONFIDENCE_LEVEL, RESAMPLING
from skcmc._statistics._result import Result, warnings_of
from skcmc._statistics._runs import Runs, Thresholds, as_models, for_each_model
from skcmc._statistics._summarize import Summary
from skcmc._statistics._table import DETECTION
from skcmc._storage import public
from skcmc._utils._files import check_writable, replacing
from skcmc._utils._messages import EvaluationWarning, recorded_warnings
from skcmc._utils._printing import cell_text, describe, merged_notes, plain
from skcmc.plot._base import check_matplotlib
from skcmc.report._detection import detection_sections
from skcmc.report._recognition import recognition_sections
from skcmc.report._sections import (
    Part,
    Section,
    results_section,
)

# Text stays text in a chart, so the browser draws it, in any script. The salt makes
# equal charts equal files.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "skcmc"}


@public
def write_report(
    results: Mapping[Any, Any],
    path: str | os.PathLike[str],
    *,
    images: Any = None,
    statistics: str | Iterable[str] | None = None,
    score_threshold: Thresholds = None,
) -> None:
    """Write a report on some models, as one HTML file that needs no network.

    It has the statistics with 95% intervals and each model's difference from the first,
    the curves, a threshold with its error rates, the classes or the hardest identities,
    the kinds of error, the settings and any warnings. A terminal shows the progress. If
    anything fails, an existing file stays as it was.

    Parameters
    ----------
    results : dict
        For each model's name, its result or its runs, as in :func:`summarize`. For a
        recogniser, pass a pair of an identification and a verification result.
    path : str or path
        The file to write.
    images : path, sequence or callable, default=None
        The images, as in :meth:`DetectionImageDisplay.from_result`, or those of the
        probes, as in :meth:`RankedListDisplay.from_predictions`. The report then holds
        copies of the worst. A YOLO project supplies its own.
    statistics : list of str, default=None
        Those of the table, as in :func:`summarize`.
    score_threshold : float, mapping or list, default=None
        The threshold to ship: one for all models, or a list with one for each. By
        default a detector gets that of the best F1. A recogniser gets that of a false
        rate of 0.001, 0.01 or 0.1: the lowest that gives 20 false accepts.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from skcmc import evaluate_verification, write_report
    >>> result = evaluate_verification([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report({"mine": result}, Path(folder, "report.html"))
    ...     "A threshold to ship" in Path(folder, "report.html").read_text("utf-8")
    True
    """
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the name of a file; got {type(path).__name__}.")
    check_libraries()
    check_writable("path", Path(path))
    models = as_models(results)
    thresholds = for_each_model(score_threshold, len(models))
    with closing(_Progress(models)) as log:
        with log.step("Computing the statistics", ""):
            summary = Summary.of(models, statistics, score_threshold)
        settings = _by_model(models, lambda result: [describe(result)])
        part = Part("", models, summary, thresholds, settings)
        save(Path(path), render([part], images, log))


class Log(Protocol):
    """Shows each step of the work, and lists the warnings so far."""

    warnings: list[str]

    def step(self, doing: str, subject: str) -> Any:
        """Return a context in which warnings are about the `subject`."""


class _Progress:
    """The `Log` of a call from Python, whose warnings go into the report alone."""

    def __init__(self, models: dict[Any, Runs]) -> None:
        from tqdm import tqdm

        self.warnings = _by_model(models, warnings_of)
        self._line = tqdm(bar_format="{desc}", leave=False, disable=None)

    @contextmanager
    def step(self, doing: str, subject: str) -> Iterator[None]:
        self._line.set_description_str(plain(f"{doing} {subject}".strip() + " ..."))
        quiet = warnings.catch_warnings(action="ignore", category=EvaluationWarning)
        with quiet, recorded_warnings() as messages:
            yield
        self.warnings += [f"{subject}: {m}" if subject else m for m in messages]

    def close(self) -> None:
        self._line.close()


def check_libraries() -> None:
    """Say how to install what a report needs, if it is missing."""
    check_matplotlib()
    try:
        import jinja2  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "A report needs Jinja. Install it with `pip install jinja2`, or install "
            "skcmc with its extra, skcmc[plot]."
        ) from error


def render(parts: Sequence[Part], images: Any, log: Log) -> str:
    """Return the page, after finding any intervals that a part lacks."""
    import jinja2
    import matplotlib.style

    is_detection = DETECTION in next(iter(parts[0].models.values()))
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not"
        )
        sections = {
            part.title: _sections(part, is_detection, images, log) for part in parts
        }
    environment = jinja2.Environment(
        autoescape=True,
        finalize=cell_text,  # which also spells out control characters
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell_text
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        title="Detection report" if is_detection else "Recognition report",
        models=list(dict.fromkeys(str(name) for part in parts for name in part.models)),
        warnings=list(dict.fromkeys(log.warnings)),
        parts=sections,
        version=__version__,
    )


def save(path: Path, page: str) -> None:
    """Write the page whole, or not at all."""
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _sections(part: Part, is_detection: bool, images: Any, log: Log) -> list[Section]:
    build = detection_sections if is_detection else recognition_sections
    details, settings = list(build(part, images, log.step)), list(part.settings)
    if part.summary.confidence_level is None:
        part.summary.add_intervals(
            CONFIDENCE_LEVEL, RESAMPLING, differences=True, step=log.step
        )
        if is_detection:
            n_resamples, seed = RESAMPLING
            settings.append(f"Intervals: from {n_resamples} resamples, seed {seed}")
    return [results_section(part), *details, Section("Settings", settings)]


def _by_model(
    models: dict[Any, Runs], notes_of: Callable[[Result], Iterable[str]]
) -> list[str]:
    """Gather the notes of every result, and name the models unless all have one."""
    return merged_notes(
        {
            str(name): [
                note for own in runs.values() for r in own for note in notes_of(r)
            ]
            for name, runs in models.items()
        }
    )
