"""How often 95% intervals hold the truth, and `compare` finds a difference in vain."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

import skcmc
from benchmarks import simulated_recogniser as simulated

RANKS = ("rank1", "rank5", "cmc_auc", "map", "minp", "dir@0.1")
PAIRS = ("eer", "auc", "average_precision", "d_prime", "tar@0.1")
TOP_PLACES = ("mrr", "precision@5", "r_precision", "map@r", "map@5", "ndcg@5")
COSTS = ("min_dcf@0.01", "min_dcf@0.1", "cllr", "min_cllr")
AT_THRESHOLD = ("far", "frr", "fpir", "fnir")
FEW, IDENTITIES = (5, 10), (20, 50)
# These have a value for all people. The others depend on the gallery's size.
_OF_POPULATION = {"eer", "auc", "d_prime", "tar@0.1", "far", "frr", *COSTS}


class Setting(NamedTuple):
    """Test sets, how they are evaluated, and the size of one that is as good as all."""

    name: str
    draw: Callable[[np.random.Generator, int], simulated.Searches]
    evaluate: Callable[..., Any]
    statistics: Sequence[str]
    sizes: Sequence[int] = IDENTITIES
    large: int = 300
    are_equal: bool = True
    false_rate: float | None = None  # that of the threshold, on a large test set


def as_likelihood_ratios(
    draw: Callable[..., simulated.Searches], rng: np.random.Generator, n: int
) -> simulated.Searches:
    """Negate the distances, which stand in for a poorly calibrated system's scores."""
    searches = draw(rng, n)
    for search in searches:
        scores = search["y_score"]
        if isinstance(scores, skcmc.PairwiseDistances):
            negated = 2 - cdist(scores.X, scores.X)
            search["y_score"] = skcmc.PairwiseDistances(negated, metric="precomputed")
        else:
            search["y_score"] = 2 - scores
        search["score_type"] = "similarity"
    return searches


def bssr1(
    first: str, second: str, rng: np.random.Generator, n: int
) -> simulated.Searches:
    """Some of the 517 people of two real matchers, which are not equally good."""
    people = rng.choice(517, n, replace=False)
    return [
        {
            "y_true": people,
            "y_score": _table(name)[np.ix_(people, people)],
            "labels": people,
        }
        for name in (first, second)
    ]


@cache
def _table(name: str) -> Any:
    folder = Path(os.environ["SKCMC_REFERENCE_DATA"], "bssr1")
    table = skcmc.io.read_scores(folder / f"{name}.csv")
    columns = [table.labels.tolist().index(person) for person in table.y_true]
    return table.y_score[:, columns]


def settings() -> Iterator[Setting]:
    reid, pairs = skcmc.evaluate_reid, skcmc.evaluate_verification
    for name, draw in (
        ("Look-alikes, leave-one-out", simulated.crowded),
        ("Uneven people", simulated.uneven),
        ("Independent scores", simulated.independent),
        ("Cameras, weights, ties", simulated.all_rules),
    ):
        sizes = (*FEW, *IDENTITIES, 100) if draw is simulated.crowded else IDENTITIES
        yield Setting(name, draw, reid, RANKS[:5], sizes)
        yield Setting(name, draw, pairs, PAIRS, sizes)
        yield Setting(name, draw, reid, TOP_PLACES)
        yield Setting(name, partial(as_likelihood_ratios, draw), pairs, COSTS)
        yield from _at_thresholds(Setting(name, draw, pairs, AT_THRESHOLD[:2]))
    fused = skcmc.evaluate_identification
    yield Setting("The same, fused", simulated.all_rules, fused, RANKS[:3])
    single_shot = partial(reid, single_shot=True)
    yield Setting("Single shot", simulated.crowded, single_shot, RANKS[:3], [20])
    yield Setting("Large classes", simulated.large_classes, reid, RANKS[:5], [20])
    yield Setting("Open set", simulated.open_set, reid, ["dir@0.1"])
    yield Setting("List of pairs", simulated.pair_list, pairs, PAIRS)
    yield from _at_thresholds(
        Setting(
            "List of pairs", simulated.pair_list, pairs, AT_THRESHOLD[:2], large=1000
        )
    )
    yield Setting(
        "Open set", simulated.open_set, reid, AT_THRESHOLD[2:], false_rate=0.1
    )
    listed = partial(as_likelihood_ratios, simulated.pair_list)
    yield Setting("List of pairs", listed, pairs, COSTS, (*IDENTITIES, 200), large=1000)
    if "SKCMC_REFERENCE_DATA" in os.environ:
        for tables in (("face-C", "finger-left"), ("finger-left", "face-C")):
            name, draw = f"BSSR1 {tables[0]}", partial(bssr1, *tables)
            yield Setting(name, draw, fused, RANKS[:4], are_equal=False)
            yield Setting(name, draw, pairs, PAIRS, large=517, are_equal=False)
            yield from _at_thresholds(
                Setting(name, draw, pairs, AT_THRESHOLD[:2], large=517, are_equal=False)
            )


def _at_thresholds(setting: Setting) -> Iterator[Setting]:
    """Fix the threshold at two FARs, each with sizes that give some errors."""
    for far, sizes in ((0.01, IDENTITIES), (0.001, (100,))):
        name = f"{setting.name}, FAR {far:g}"
        yield setting._replace(name=name, sizes=sizes, false_rate=far)


def thresholds(setting: Setting, n: int) -> list[float | None]:
    """Choose each model's threshold on other people."""
    if setting.false_rate is None:
        return [None, None]
    is_open_set, rng = "fpir" in setting.statistics, np.random.default_rng(99)
    results = [
        setting.evaluate(**s)
        for s in setting.draw(rng, n if is_open_set else setting.large)
    ]
    chosen = [
        (r.threshold_at_fpir if is_open_set else r.threshold_at_far)(setting.false_rate)
        for r in results
    ]
    return chosen[:1] * 2 if setting.are_equal else chosen


def true_values(setting: Setting, n: int, n_sets: int) -> dict[str, Any]:
    """Return each statistic of both models, as the mean over many other test sets."""
    rng, truth = np.random.default_rng(100), {}
    limits = thresholds(setting, n)
    of_population = _OF_POPULATION & set(setting.statistics)
    for names, size in (
        (of_population, setting.large),
        (set(setting.statistics) - of_population, n),
    ):
        if names:
            values = [
                [
                    list(
                        setting.evaluate(**s)
                        .summary(sorted(names), score_threshold=t)
                        .values()
                    )
                    for s, t in zip(setting.draw(rng, size), limits, strict=True)
                ]
                for _ in range(max(n_sets * 20 // size, 1))
            ]
            means = np.mean(values, axis=0)
            means[:] = means.mean(axis=0) if setting.are_equal else means
            truth |= dict(zip(sorted(names), means.T, strict=True))
    return truth


def rates(setting: Setting, n: int, n_trials: int) -> dict[str, tuple[float, float]]:
    """Return the share of intervals that hold the truth, and of differences that miss.

    For equally good models, that is the share of p-values under 0.05.
    """
    truth, rng = true_values(setting, n, n_trials), np.random.default_rng(101)
    limits = thresholds(setting, n)
    outcomes: dict[str, list[tuple[bool, bool]]] = {
        name: [] for name in setting.statistics
    }
    with warnings.catch_warnings(action="ignore", category=skcmc.EvaluationWarning):
        for _ in range(n_trials):
            a, b = (setting.evaluate(**search) for search in setting.draw(rng, n))
            for name, (first, second) in truth.items():
                low, high = a.confidence_interval(name, score_threshold=limits[0])
                _, least, most, _ = skcmc.compare(a, b, name, score_threshold=limits)
                outcomes[name].append(
                    (low <= first <= high, not least <= first - second <= most)
                )
    return {name: tuple(np.mean(found, axis=0)) for name, found in outcomes.items()}


def table(statistics: Sequence[str]) -> tuple[Callable[[], Iterator[str]], str]:
    """Return what makes the rows of one table, and its header."""
    header = " | ".join(["Test sets", "Identities", *(f"`{s}`" for s in statistics)])
    return partial(rows, statistics), header


def rows(statistics: Sequence[str], n_trials: int = 1000) -> Iterator[str]:
    for setting in settings():
        for n in setting.sizes if setting.statistics[0] in statistics else ():
            cells = dict.fromkeys(statistics, "")
            for name, (covered, rejected) in rates(setting, n, n_trials).items():
                cells[name] = f"{100 * covered:.0f} ({100 * rejected:.1f})"
            yield f"| {setting.name} | {n} | {' | '.join(cells.values())} |"
