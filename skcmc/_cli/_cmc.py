"""``skcmc cmc``: from score files to ranks and verification figures."""

from argparse import Namespace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skcmc._cli._console import Console
from skcmc._cli._model import Model, describe, model_names
from skcmc._cli._plot_file import check_plot_file, save_plot
from skcmc._cli._report import CONFIDENCE_LEVEL, Report
from skcmc._result import Result
from skcmc._scores._pairwise import PairwiseDistances
from skcmc._statistics import RANKING, RETRIEVAL, VERIFICATION, parse_statistic
from skcmc._warnings import warn
from skcmc.identification._cmc import evaluate_identification
from skcmc.identification._results import IdentificationResult
from skcmc.io import ScoreTable, read_scores
from skcmc.verification._metrics import evaluate_verification
from skcmc.verification._results import VerificationResult

_STATISTICS = RANKING + RETRIEVAL + VERIFICATION
_OPEN_SET = ["dir@0.01", "dir@0.1"]


def run(args: Namespace, console: Console) -> None:
    """Evaluate each file in turn, so that only one matrix is read at a time."""
    for statistic in args.statistic or ():
        parse_statistic(statistic, _STATISTICS)
    if args.plot:
        check_plot_file(args.plot)
    models, curves = [], {}
    for name, path, mates, impostors in zip(
        model_names(args.scores),
        args.scores,
        _for_each_model(args, "mates"),
        _for_each_model(args, "impostors"),
        strict=True,
    ):
        with console.step("Reading"):
            table = read_scores(
                path, mates=mates, impostors=impostors, format=args.format
            )
        with console.step("Evaluating", str(path)):
            evaluation = _Evaluation(table, args)
            if args.plot:
                curves[name] = evaluation.curves()
            models.append(evaluation.as_model(name, path))
    if not any(model.results for model in models):
        raise ValueError(
            f"{', '.join(args.statistic)} needs a full table of scores. "
            f"{models[0].sources[0]}. It has {', '.join(VERIFICATION)}."
        )
    report = Report(models, args, console)
    if args.plot:
        with console.step("Drawing", str(args.plot)):
            save_plot(args.plot, lambda: _draw(curves, args))
    report.show()


def _for_each_model(args: Namespace, option: str) -> list[Path | None]:
    paths, n_models = getattr(args, option) or [None], len(args.scores)
    if len(paths) not in (1, n_models):
        raise ValueError(
            f"--{option} was given {len(paths)} times for {n_models} score files. Give "
            "it once, or once for each."
        )
    if option == "impostors" and args.impostors and len(paths) < n_models:
        raise ValueError(
            f"Each model has its own impostors. Give --impostors {n_models} times."
        )
    return paths * (n_models // len(paths))


class _Evaluation:
    """One file's results, each computed only if a statistic or the plot needs it."""

    def __init__(self, table: ScoreTable, args: Namespace) -> None:
        self._table, self._args = table, args
        self._is_list = table.labels is None
        self._fusion = args.fusion or ("none" if args.reid else "median")
        self._rankings: dict[str, IdentificationResult] = {}
        self._plotted: list[Result] = []
        stated = None if table.score_type == "auto" else table.score_type
        self._inputs: dict[str, Any] = {
            "y_true": table.y_true,
            "y_score": table.y_score,
            "score_type": args.score_type
            or stated
            or ("distance" if args.reid else "similarity"),
        }
        if not self._is_list:
            self._inputs |= self._matrix_inputs()
        elif args.leave_one_out or args.junk_label or args.fusion not in (None, "none"):
            raise ValueError(
                "--fusion, --junk-label and --leave-one-out need a full table, but it "
                f"was read as {table._describe()}."
            )

    def as_model(self, name: str, path: Path) -> Model:
        """Gather the statistics that were asked for, or the usual ones."""
        results = {
            statistic: result
            for statistic in self._args.statistic or self._usual_statistics()
            if (result := self._result(statistic)) is not None
        }
        source = f"Read {path} as {self._table._describe()}"
        notes = map(describe, dict.fromkeys([*results.values(), *self._plotted]))
        return Model(name, results, [source], [*notes, *self._remarks()])

    def curves(self) -> list[Result]:
        """Return the results that the plot shows."""
        ranking = [] if self._is_list else [self._ranking(self._fusion)]
        self._plotted = [*ranking, self._verification]
        return self._plotted

    def _matrix_inputs(self) -> dict[str, Any]:
        table, args = self._table, self._args
        assert table.labels is not None
        inputs: dict[str, Any] = {
            "labels": table.labels,
            "cameras": table.cameras,
            "gallery_cameras": table.gallery_cameras,
            "junk_label": args.junk_label or ("-1" if args.reid else None),
        }
        if inputs["junk_label"] is None and "-1" in table.labels:
            warn("-1 counts as an identity. If it marks junk, pass --junk-label -1.")
        is_all_against_all = np.array_equal(table.y_true, table.labels)
        if args.leave_one_out:
            if not is_all_against_all:
                raise ValueError(
                    "--leave-one-out needs the same ids, in the same order, in the "
                    "rows and the columns."
                )
            inputs["y_score"] = PairwiseDistances(table.y_score, metric="precomputed")
        elif is_all_against_all and self._inputs["score_type"] == "similarity":
            _warn_of_self_matches(table)
        return inputs

    def _usual_statistics(self) -> list[str]:
        names = []
        if not self._is_list:
            ranking = self._ranking(self._fusion)
            names += ranking._headlines()
            names += RETRIEVAL if self._fusion == "none" else ()
            names += _OPEN_SET if ranking.n_unmatched and not self._args.reid else ()
        if self._is_list or not self._args.reid:
            names += self._verification._headlines()
        return names

    def _result(self, statistic: str) -> Result | None:
        kind = parse_statistic(statistic, _STATISTICS).kind
        if kind in VERIFICATION:
            return self._verification
        if self._is_list:
            return None
        return self._ranking("none" if kind in RETRIEVAL else self._fusion)

    def _ranking(self, fusion: str) -> IdentificationResult:
        args = self._args
        if fusion not in self._rankings:
            self._rankings[fusion] = evaluate_identification(
                **self._inputs,
                fusion=None if fusion == "none" else fusion,
                ties=args.ties,
                unmatched=args.unmatched or ("ignore" if args.reid else "warn"),
            )
        return self._rankings[fusion]

    @cached_property
    def _verification(self) -> VerificationResult:
        fusion = None if self._args.fusion == "none" else self._args.fusion
        return evaluate_verification(**self._inputs, fusion=fusion)

    def _remarks(self) -> list[str]:
        if self._is_list:
            return ["A list of pairs has verification figures only, and no ranks"]
        remarks = []
        if (junk := self._inputs["junk_label"]) is not None:
            n_junk = np.count_nonzero(self._table.labels == junk)
            remarks.append(f"junk_label={junk!r} leaves out {n_junk} gallery entries")
        if self._fusion != "none" and "none" in self._rankings:
            remarks.append("map and minp rank gallery samples, without fusion")
        if ranking := self._rankings.get(self._fusion):
            if ranking.n_unmatched and ranking.n_probes == len(self._table.y_true):
                share_mated = 1 - ranking.n_unmatched / ranking.n_probes
                rate = ranking.rank_k(1) / share_mated
                remarks.append(f"rank1 of the mated probes alone: {rate:.4f}")
            if self._table.cameras is not None and self._fusion != "none":
                remarks.append("Re-identification papers do not fuse: see --reid")
        return remarks


def _warn_of_self_matches(table: ScoreTable) -> None:
    """The library notices this in distances, by their zero diagonal."""
    corner = table.y_score[:200, :200]
    has_repeats = len(set(table.y_true.tolist())) < len(table.y_true)
    is_symmetric = np.allclose(corner, corner.T)
    if has_repeats and is_symmetric and table.cameras is None:
        warn(
            "The matrix is symmetric, so each probe seems to find itself. If so, pass "
            "--leave-one-out."
        )


def _draw(curves: dict[str, Any], args: Namespace) -> Any:
    from skcmc.plot._report import RecognitionReportDisplay

    return RecognitionReportDisplay.from_results(
        curves,
        max_rank=args.max_rank,
        confidence_level=CONFIDENCE_LEVEL if args.error_bars else None,
    ).figure_
