"""``skcmc cmc``: from score files to ranks and verification statistics."""

from argparse import Namespace
from collections.abc import Iterable
from itertools import cycle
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
from skcmc._diagnostics._evidence import refuse
from skcmc._evaluation import Evaluation, Problem
from skcmc._search._pairwise import PairwiseDistances
from skcmc._statistics._intervals import CONFIDENCE_LEVEL
from skcmc._statistics._result import Result, headlines, settings_of
from skcmc._statistics._table import (
    RANKING,
    RECOGNITION,
    RETRIEVAL,
    VERIFICATION,
    Statistic,
    at_threshold,
    largest_cutoff,
    look_up,
    patterns,
)
from skcmc._utils._arrays import Array
from skcmc._utils._printing import describe, plain
from skcmc.identification._results import IdentificationResult, rank1_of_mated
from skcmc.io import ScoreTable, read_scores
from skcmc.io._score_files._table import describe_table, pair_codes
from skcmc.io._text import as_file

_RETRIEVAL = ["map", "minp"]
_OPEN_SET = ["dir@0.01", "dir@0.1"]
_INDEPENDENT = "taking the pairs as independent, which is too narrow if people recur"
# A few mislabelled pairs merge a few identities. If more than this share of impostor
# pairs falls within one identity, the ids do not identify people.
_MOST_IMPOSTORS_WITHIN = 0.25


def run(args: Namespace, console: Console) -> list[str]:
    """Evaluate one file at a time, to save memory, and return the failed gates."""
    asked = check_output(args, RECOGNITION)
    if args.plot_kind != "report" and not args.plot:
        raise ValueError("--plot-kind needs a file to draw in. Add --plot FILE.")
    models, curves, failed = [], {}, list[str]()
    thresholds = thresholds_of(args, model_names(args.scores))
    for (name, threshold), path, mates, impostors, trials in zip(
        thresholds.items(),
        args.scores,
        _for_each_model(args, "mates"),
        _for_each_model(args, "impostors"),
        _for_each_model(args, "trials"),
        strict=True,
    ):
        with console.step("Reading"):
            table = read_scores(
                path,
                mates=mates,
                impostors=impostors,
                format=args.format,
                columns=args.columns,
                trials=trials,
                metric=args.metric,
                check_input=args.check_input,
            )
        with console.step("Evaluating", str(path)):
            identities, method = (
                _infer_identities(table) if _has_intervals(args) else (None, "")
            )
            evaluation = _evaluation(table, args, asked, identities)
            drawn: list[Result] = []
            if args.plot or args.report:
                has_cmc = args.plot_kind == "report" or args.report
                if has_cmc and table.labels is not None:
                    drawn.append(evaluation.ranking())
                curves[name] = drawn = [*drawn, evaluation.verification()]
            names = args.statistic or _default_statistics(evaluation, args, threshold)
            results = _results(evaluation, names)
            gated = _results(evaluation, gated_statistics(args))
            failed += failures(args, name, gated, threshold)
            used = dict.fromkeys([*results.values(), *drawn])
            notes = [*map(describe, used), *_remarks(evaluation, results, used)]
        if threshold is not None:
            notes.append(f"Score threshold: {threshold!r}")
        if _has_intervals(args):
            notes.append(f"Intervals: {CONFIDENCE_LEVEL:.0%}, {method}")
        sources = [f"Read {path} as {describe_table(table)}"]
        settings = _settings(used, args)
        models.append(Model(name, results, threshold, drawn, sources, notes, settings))
    if not any(model.results for model in models):
        raise ValueError(
            f"{', '.join(args.statistic)} needs a full table of scores. "
            f"{models[0].sources[0]}. It has {', '.join(patterns(VERIFICATION))}."
        )
    write_output(models, args, console, lambda: _draw(curves, args))
    return failed


def _has_intervals(args: Namespace) -> bool:
    return bool(args.error_bars or args.report)


def _for_each_model(args: Namespace, option: str) -> list[Any]:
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
    # A file that all models share is read once, since it may be a pipe.
    return paths if len(paths) == n_models else [as_file(paths[0])] * n_models


def _evaluation(
    table: ScoreTable, args: Namespace, asked: list[Statistic], identities: Array | None
) -> Evaluation:
    """Apply the flags' defaults. Without ``--statistic``, prepare the default ones."""
    fusion = args.fusion or ("none" if args.reid else "median")
    families = {statistic.family for statistic in asked}
    if not args.statistic:
        families |= set(RECOGNITION) - (set() if fusion == "none" else {RETRIEVAL})
    usual = "distance" if args.reid else "similarity"
    return Evaluation(
        _problem(table, args),
        families,
        fusion=None if fusion == "none" else fusion,
        pair_fusion=None if args.fusion == "none" else args.fusion,
        ties=args.ties,
        identities=identities,
        keeps_non_mates=_has_intervals(args),
        max_cutoff=largest_cutoff(asked),
        unmatched=args.unmatched or ("auto" if args.reid else "warn"),
        assumed_type=usual if table.score_type == "auto" else table.score_type,
        method=args.method,
    )


def _problem(table: ScoreTable, args: Namespace) -> Problem:
    score_type, check_input = args.score_type or "auto", args.check_input
    if table.labels is None:
        if args.leave_one_out or args.junk_label or args.fusion not in (None, "none"):
            raise ValueError(
                "--fusion, --junk-label and --leave-one-out need a full table, but it "
                f"was read as {describe_table(table)}."
            )
        return Problem(
            table.y_true, table.y_score, score_type=score_type, check_input=check_input
        )

    junk_label = args.junk_label or ("-1" if args.reid else None)
    has_junk = "-1" in table.labels and len(np.unique(table.labels)) > 2
    if check_input and has_junk and junk_label is None:
        refuse(
            "The gallery has the id -1, which usually marks junk. To leave it "
            "out, pass --junk-label -1."
        )
    y_score: Any = table.y_score
    if args.leave_one_out:
        if not np.array_equal(table.y_true, table.labels):
            raise ValueError(
                "--leave-one-out needs the same ids, in the same order, in the rows "
                "and the columns."
            )
        y_score = _without_diagonal(y_score)
    return Problem(
        table.y_true,
        y_score,
        labels=table.labels,
        score_type=score_type,
        cameras=table.cameras,
        gallery_cameras=table.gallery_cameras,
        junk_label=junk_label,
        check_input=check_input,
    )


def _without_diagonal(y_score: Any) -> PairwiseDistances:
    if not isinstance(y_score, PairwiseDistances):
        return PairwiseDistances(y_score, metric="precomputed")
    if y_score.Y is None:
        return y_score
    if not np.array_equal(y_score.X, np.asarray(y_score.Y), equal_nan=True):
        raise ValueError(
            "--leave-one-out needs the same features for the probes and the gallery."
        )
    return PairwiseDistances(y_score.X, metric=y_score.metric)


def _default_statistics(
    evaluation: Evaluation, args: Namespace, threshold: float | None
) -> list[str]:
    """Name the statistics to give if none was asked for."""
    if evaluation.problem.labels is None:
        return headlines(evaluation.verification(), threshold)
    ranking = evaluation.ranking()
    names = headlines(ranking) + (_RETRIEVAL if evaluation.fusion is None else [])
    if args.reid:
        return names + at_threshold(VERIFICATION) * (threshold is not None)
    if ranking.n_unmatched:
        names += _OPEN_SET + at_threshold(RANKING) * (threshold is not None)
    return names + headlines(evaluation.verification(), threshold)


def _results(evaluation: Evaluation, names: list[str]) -> dict[str, Result]:
    """Find the result of each statistic that the scores have."""
    is_list = evaluation.problem.labels is None
    families = {name: look_up(name, RECOGNITION).family for name in names}
    return {
        name: evaluation.result(family)
        for name, family in families.items()
        if family is VERIFICATION or not is_list
    }


def _settings(used: Iterable[Result], args: Namespace) -> dict[str, Any]:
    """Return the options that the results print. The first ranking's come first."""
    settings: dict[str, Any] = {}
    for result in sorted(used, key=lambda r: not isinstance(r, IdentificationResult)):
        options = settings_of(result)
        if not isinstance(result, IdentificationResult) and "fusion" in options:
            options = options | {"verification_fusion": options["fusion"]}
        settings |= {k: v for k, v in options.items() if k not in settings}
    method = {"method": args.method} if "ties" in settings else {}
    return settings | method | {"check_input": args.check_input}


def _remarks(
    evaluation: Evaluation, names: Iterable[str], used: Iterable[Result]
) -> list[str]:
    problem, is_fused = evaluation.problem, evaluation.fusion is not None
    if problem.labels is None:
        return ["A list of pairs has verification figures only, and no ranks"]
    remarks = []
    if (junk := problem.junk_label) is not None:
        n_junk = np.count_nonzero(problem.labels == junk)
        remarks.append(f"junk_label={junk!r} leaves out {n_junk} gallery entries")
    retrieves = any(look_up(name, RECOGNITION).family is RETRIEVAL for name in names)
    if retrieves:
        remarks.append(f"AP is summed by --method {evaluation.method}")
    if is_fused and retrieves:
        remarks.append(
            "map and minp rank gallery samples, without fusion, as in all retrieval"
        )
    n_rankings = sum(isinstance(result, IdentificationResult) for result in used)
    # With fusion, retrieval has a result of its own, which these remarks are not about.
    if n_rankings > int(is_fused and retrieves):
        ranking = evaluation.ranking()
        if ranking.n_unmatched and ranking.n_probes == len(problem.y_true):
            rate = rank1_of_mated(ranking)
            remarks.append(f"rank1 of the mated probes alone: {rate:.4f}")
        if problem.cameras is not None and is_fused:
            remarks.append("Re-identification papers do not fuse: see --reid")
    return remarks


def _infer_identities(table: ScoreTable) -> tuple[Array | None, str]:
    """Return the `identities` of a list's pairs, and a note on the intervals.

    The ids that genuine pairs connect are one identity.
    """
    if table.labels is not None:
        return None, "counting each identity as a probe and as a non-mate"
    codes, genuine = pair_codes(table), table.y_true
    if codes is None:
        return None, _INDEPENDENT
    # Each side may number its own ids, so that model 7 is not segment 7.
    for offset in 0, codes.max() + 1:
        people = _connect(codes + np.array([0, offset], codes.dtype), genuine)
        is_within = ~genuine & (people[:, 0] == people[:, 1])
        n_within = np.count_nonzero(is_within)
        if n_within <= _MOST_IMPOSTORS_WITHIN * np.count_nonzero(~genuine):
            break
    else:
        return None, f"{_INDEPENDENT}; the ids do not tell people apart"
    n_people = len(np.unique(people[genuine, 0]))
    if n_people < 2:
        return None, f"{_INDEPENDENT}; there are fewer than two identities"
    method = f"counting {n_people} identities, found by following the genuine pairs"
    if n_within:
        # Give one side a dummy identity, so that the pair stays an impostor pair and
        # depends on no other real identity.
        people[is_within, 1] = ~people[is_within, 1]
        method += (
            f"; impostor pairs within one identity ({n_within}, such as pair "
            f"{is_within.argmax() + 1}) stay impostors"
        )
    return people, method


def _connect(codes: Array, genuine: Array) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = codes[genuine].T
    n_ids = int(codes.max()) + 1
    links = coo_array((np.ones(len(first), bool), (first, second)), (n_ids, n_ids))
    return connected_components(links, directed=False)[1][codes]


def _draw(curves: dict[str, Any], args: Namespace) -> Any:
    """Draw all models together. Histograms share no scale, so each gets a panel."""
    from skcmc.plot._base import new_panels
    from skcmc.plot._report import RecognitionReportDisplay
    from skcmc.plot._verification import VerificationDisplay

    if args.plot_kind == "report":
        level = CONFIDENCE_LEVEL if args.error_bars else None
        display = RecognitionReportDisplay(results=curves)
        return display.plot(max_rank=args.max_rank, confidence_level=level).figure_
    n_panels = len(curves) if args.plot_kind == "scores" else 1
    axes = new_panels(n_panels, min(n_panels, 3), width=5.4)
    for ax, (name, (*_, pairs)) in zip(cycle(axes), curves.items()):
        model = VerificationDisplay(result=pairs, kind=args.plot_kind)
        if args.plot_kind == "scores":
            model.plot(ax)
            ax.set_title(plain(name), parse_math=False)
        else:
            model.plot(ax, name=name)
    return axes[0].figure
