"""The sections of a recogniser's report."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from skcmc._statistics._false_rates import FEWEST_ERRORS
from skcmc._statistics._summarize import Step
from skcmc._statistics._table import RANKING, VERIFICATION, at_threshold
from skcmc._utils._arrays import Array, ratio
from skcmc._utils._labels import distinct
from skcmc._utils._messages import option
from skcmc._utils._printing import Table
from skcmc.identification._results import IdentificationResult, is_open_set, probes_of
from skcmc.identification._table import ProbeTable
from skcmc.plot._cmc import CMCDisplay
from skcmc.plot._open_set import OpenSetDisplay
from skcmc.plot._pictures import Getter, load, sample_getter
from skcmc.plot._ranked_list import describe_rank, worst_probes
from skcmc.plot._verification import VerificationDisplay
from skcmc.report._sections import Figure, Part, Section, chart, data_uri, rates_at
from skcmc.verification._results import VerificationResult, roc_of

_FALSE_RATES = (0.001, 0.01, 0.1)
_HARDEST, _WORST_PROBES, _SAMPLE_SIDE = 10, 6, 200
Rankings = dict[Any, IdentificationResult]
Verifications = dict[Any, VerificationResult]


def recognition_sections(part: Part, images: Any, step: Step) -> Iterator[Section]:
    """Yield the sections that follow the results."""
    rankings, verifications = part.first_runs(RANKING), part.first_runs(VERIFICATION)
    for name, runs in part.runs_of(VERIFICATION).items():
        if any(np.isnan(run.auc) for run in runs):
            raise ValueError(
                f"{name} lacks genuine or impostor pairs, so there is nothing to "
                "report. Leave it out."
            )
    with step("Drawing the worst probes", ""):  # first, since a file may be missing
        worst = [] if images is None else [_worst_cases(rankings, images)]
    with step("Drawing the curves", ""):
        curves = _curves(part)
    yield curves
    yield _threshold(part, rankings, verifications, step)
    if hardest := _hardest_identities(rankings, verifications):
        yield Section("Hardest identities", tables=hardest)
    if rankings:
        yield _kinds_of_error(rankings)
    yield from worst


def _curves(part: Part) -> Section:
    rankings, pairs, figures = part.runs_of(RANKING), part.runs_of(VERIFICATION), []
    if rankings:
        caption = "CMC: the share of probes whose mate is found by each rank"
        figures.append(chart(caption, CMCDisplay, rankings))
    if open_sets := {k: v for k, v in rankings.items() if all(map(is_open_set, v))}:
        caption = "Open set: people identified, against strangers accepted"
        figures.append(chart(caption, OpenSetDisplay, open_sets))
    if pairs:
        caption = "ROC: genuine pairs accepted, against impostors accepted"
        figures.append(chart(caption, VerificationDisplay, pairs))
        caption = "DET: genuine pairs rejected, against impostors accepted"
        figures.append(chart(caption, VerificationDisplay, pairs, kind="det"))
    for name, (first, *others) in pairs.items():
        caption = f"{name}: the scores" + " of the first run" * bool(others)
        figures.append(
            chart(caption, VerificationDisplay, {None: first}, kind="scores")
        )
    return Section("Curves", figures={"": figures})


def _threshold(
    part: Part, rankings: Rankings, verifications: Verifications, step: Step
) -> Section:
    tables = []
    if verifications:
        far = _strictest_rate(
            min(roc_of(r).pairs.n_distinct_impostors for r in verifications.values())
        )
        thresholds = part.thresholds_or(
            verifications,
            lambda r: r.threshold_at_far(far) if far else r.threshold_at_eer(),
        )
        aim = f"for a FAR of at most {far:g}" if far else "at the equal error rate"
        table = rates_at(thresholds, verifications, at_threshold(VERIFICATION), step)
        tables.append(_titled(table, "Verification", aim, part))
    if open_sets := {name: r for name, r in rankings.items() if is_open_set(r)}:
        fpir = _strictest_rate(min(r.n_unmatched for r in open_sets.values())) or 0.1
        with step("Choosing the thresholds", ""):
            thresholds = part.thresholds_or(
                open_sets, lambda r: r.threshold_at_fpir(fpir)
            )
        table = rates_at(thresholds, open_sets, at_threshold(RANKING), step)
        aim = f"for an FPIR of at most {fpir:g}"
        tables.append(_titled(table, "Open set", aim, part))
    note = (
        "Accept a similarity of at least the threshold, or a distance of at most it. "
    )
    note += (
        "far and fpir are the shares of impostors and strangers who get in, and frr "
    )
    note += "and fnir those of genuine users who do not."
    if not tables:
        note = "Ranks alone give no threshold. Add a verification result for one."
    elif not part.has_thresholds:
        note += " The threshold was chosen on this data, so check it on other people."
    return Section("A threshold to ship", [note], tables)


def _strictest_rate(n_negatives: int) -> float | None:
    """Return the lowest usual false rate that leaves enough errors for an interval."""
    return next((r for r in _FALSE_RATES if r * n_negatives >= 2 * FEWEST_ERRORS), None)


def _titled(table: Table, task: str, aim: str, part: Part) -> Table:
    title = task if part.has_thresholds else f"{task}, {aim}"
    return Table(title, table.notes, table.rows, table.header)


def _hardest_identities(
    rankings: Rankings, verifications: Verifications
) -> list[Table]:
    tables = []
    for name, ranking in rankings.items():
        if (probes := probes_of(ranking)).has_identities:
            header = ["identity", "probes", "rank1", "worst rank", "most taken for"]
            rows = _by_rank1(probes) or [["none", *[""] * 4]]
            tables.append(Table(str(name), [], rows, header))
    for name, pairs in verifications.items():
        if name not in rankings and not roc_of(pairs).pairs.is_list:
            header = ["identity", "worst genuine score", "best impostor score"]
            tables.append(Table(str(name), [], _by_margin(pairs), header))
    return tables


def _by_rank1(probes: ProbeTable) -> list[list[Any]]:
    """List the enrolled identities with the lowest rank-1."""
    identities, codes = distinct(probes.labels)
    weights, ranks = probes.weights * probes.has_mate, probes.ranks.expected()
    hits = np.bincount(codes, weights * probes.ranks.within(1))
    rank1, rows = ratio(hits, np.bincount(codes, weights)), []
    worst = np.zeros(len(identities))
    np.maximum.at(worst, codes, np.where(weights > 0, ranks, 0))
    for code in np.lexsort((-worst, rank1))[:_HARDEST]:
        if rank1[code] < 1:
            own = (codes == code) & (weights > 0)
            wrong = probes.predictions[own & (probes.predictions != probes.labels)]
            taken_for = [
                str(label) for label, _ in Counter(wrong.tolist()).most_common(1)
            ]
            row = [str(identities[code]), int(own.sum()), float(rank1[code])]
            rank = f"{worst[code]:g}" if worst[code] < np.inf else "not found"
            rows.append([*row, rank, *(taken_for or ["-"])])
    return rows


def _by_margin(result: VerificationResult) -> list[list[Any]]:
    """List the identities whose best impostor beats a mate by the most."""
    rows, sign = result.rows(), -1 if roc_of(result).pairs.is_distance else 1
    with np.errstate(invalid="ignore"):
        margins = sign * (rows["worst_genuine"] - rows["best_impostor"])
    hardest: dict[str, list[Any]] = {}
    for probe in np.argsort(margins)[: np.count_nonzero(~np.isnan(margins))]:
        scores = (f"{rows[k][probe]:.4g}" for k in ("worst_genuine", "best_impostor"))
        hardest.setdefault(
            identity := str(rows["identity"][probe]), [identity, *scores]
        )
        if len(hardest) == _HARDEST:
            break
    return list(hardest.values())


def _kinds_of_error(rankings: Rankings) -> Section:
    kinds = ["first", "at rank 2 to 5", "further down", "never found", "not enrolled"]
    columns = [_shares_by_kind(probes_of(result)) for result in rankings.values()]
    rows = [list(row) for row in zip(kinds, *columns, strict=True) if any(row[1:])]
    table = Table("", [], rows, ["the mate is", *map(str, rankings)])
    return Section("Kinds of error", ["The share of the probes of each kind."], [table])


def _shares_by_kind(probes: ProbeTable) -> list[float]:
    first, top5 = probes.ranks.within(1), probes.ranks.within(5)
    is_found = np.isfinite(probes.ranks.expected())
    is_lost = probes.has_mate & ~is_found
    kinds = first, top5 - first, is_found - top5, is_lost, ~probes.has_mate
    return [probes.mean(kind) for kind in kinds]


def _worst_cases(rankings: Rankings, images: Any) -> Section:
    if not rankings:
        raise ValueError(
            option("images")
            + " shows the worst probes of identification, but there are "
            "only pairs. Omit it."
        )
    figures = {}
    for name, result in rankings.items():
        probes = probes_of(result)
        if probes.is_group and callable(images):
            raise ValueError(
                f"{name} is a group, which does not know its probes' positions in "
                "y_true. Pass a sequence of the group's own images, not a function."
            )
        get = sample_getter("images", images, probes.labels.tolist())
        ranks = probes.ranks.expected()
        worst = (
            p for p in worst_probes(probes)[:_WORST_PROBES].tolist() if ranks[p] > 1
        )
        figures[str(name)] = [_worst_probe(probes, probe, get) for probe in worst]
    note = (
        "Each probe stands on the left. Where the probes include them, another sample "
        "of its identity is in the middle, and one of the identity that it was taken "
        "for is on the right."
    )
    return Section("Worst probes", [note], figures=figures)


def _worst_probe(probes: ProbeTable, probe: int, get: Getter) -> Figure:
    own, taken_for = probes.labels[probe], probes.predictions[probe]
    shown, rank = {0: probe}, describe_rank(probes.ranks.expected()[probe])
    caption = f"Probe {probe}: {rank}"
    if probes.has_identities:
        caption = f"Probe {probe} of {own}: {rank}"
        caption += f", taken for {taken_for}" * bool(taken_for != own)
        # Each has its own place, so that a stranger cannot pass for a missing mate.
        for place, identity in enumerate(dict.fromkeys((own, taken_for)), 1):
            others = np.flatnonzero(probes.labels == identity)
            if len(others := others[others != probe]):
                shown[place] = int(others[0])
    pictures = {place: load("images", get, p).pixels for place, p in shown.items()}
    return Figure(_strip(pictures), caption, "sample")


def _strip(pictures: dict[int, Array]) -> str:
    """Put pictures at their places in a row of three, as a data URI."""
    side, gap = _SAMPLE_SIDE, 8
    strip = Image.new("RGB", (3 * side + 2 * gap, side), "white")
    for place, pixels in pictures.items():
        picture = ImageOps.pad(Image.fromarray(pixels), (side, side), color="white")
        strip.paste(picture, (place * (side + gap), 0))
    strip.save(file := io.BytesIO(), "jpeg", quality=85)
    return data_uri("jpeg", file)
