"""How often 95% intervals hold the truth, and `compare` tells equal models apart."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import skcmc
from benchmarks.simulated_detector import detection_results
from benchmarks.simulated_recogniser import CROWDED, UNEVEN, Population

Draw = Callable[[np.random.Generator, int], list[Any]]

IDENTITIES = (5, 10, 20, 50, 100)
IMAGES = (20, 50, 100, 200, 500)


def rates(
    draw: Draw, statistic: str, truth: float, n_trials: int, n_resamples: int = 1000
) -> tuple[float, float]:
    """Return the share of intervals that hold the truth, and of p-values under 0.05."""
    rng = np.random.default_rng(1)
    settings = {"n_resamples": n_resamples, "random_state": rng}
    outcomes = []
    for _ in range(n_trials):
        a, b = draw(rng, 2)
        low, high = a.confidence_interval(statistic, **settings)
        outcomes.append(
            (
                low <= truth <= high,
                skcmc.compare(a, b, statistic, **settings).pvalue < 0.05,
            )
        )
    covered, rejected = np.mean(outcomes, axis=0)
    return covered, rejected


def recognition(
    statistic: str,
    n_identities: int,
    n_draws: int = 2000,
    population: Population = UNEVEN,
) -> tuple[Draw, float]:
    """Return a source of test sets, and the truth.

    Ranks depend on the gallery's size, so theirs is the mean over other test sets.
    """
    evaluate = (
        skcmc.evaluate_verification if statistic == "eer" else skcmc.evaluate_reid
    )

    def draw(rng: np.random.Generator, n_models: int) -> list[Any]:
        return [
            evaluate(**search)
            for search in population.searches(rng, n_identities, n_models)
        ]

    rng = np.random.default_rng(0)
    if statistic == "eer":
        return draw, population.true_eer(rng, 500 * n_draws)
    return draw, float(
        np.mean(
            [draw(rng, 1)[0].summary([statistic])[statistic] for _ in range(n_draws)]
        )
    )


def detection(n_images: int) -> tuple[Draw, float]:
    """Return a source of test sets, and the mAP of one very large set."""
    return lambda rng, n_models: detection_results(rng, n_images, n_models), _true_map()


@cache
def _true_map() -> float:
    return detection_results(np.random.default_rng(0), 300_000)[
        0
    ].mean_average_precision


def rows(n_trials: int = 1000) -> Iterator[str]:
    names = ("rank1", "map", "eer")
    settings = [
        *(
            (f"{name}, {n} identities", name, partial(recognition, name, n))
            for name in names
            for n in IDENTITIES
        ),
        *(
            (
                f"{name}, 50 identities, crowded",
                name,
                partial(recognition, name, 50, population=CROWDED),
            )
            for name in names
        ),
        *((f"detection map, {n} images", "map", partial(detection, n)) for n in IMAGES),
    ]
    for work, name, set_up in settings:
        draw, truth = set_up()
        covered, rejected = rates(draw, name, truth, n_trials)
        yield f"| {work} | {truth:.3f} | {covered:.1%} | {rejected:.1%} |"
