"""Models that have several runs, and several kinds of result in each."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from skcmc._statistics._result import Result, ScoreThreshold
from skcmc._statistics._table import DETECTION, Family
from skcmc._utils._messages import option

# Under the first of its families, each kind of a model's results, with one per run.
Runs: TypeAlias = dict[Family, list[Any]]
Thresholds: TypeAlias = ScoreThreshold | list[ScoreThreshold]


def as_models(results: Mapping[Any, Any]) -> dict[Any, Runs]:
    """Sort the results of each model by kind."""
    if not isinstance(results, Mapping) or not results:
        raise ValueError(
            "results must be a dict with at least one model's name as a key, such as "
            f"{{'mine': result}}; got {type(results).__name__}."
        )
    models = {name: as_runs(f"results[{name!r}]", results[name]) for name in results}
    families = {family for runs in models.values() for family in runs}
    if DETECTION in families and len(families) > 1:
        raise ValueError("results mixes detection and recognition. Pass one of them.")
    return models


def as_runs(argument: str, given: Any) -> Runs:
    """Sort a result, or lists and tuples of them, by kind."""
    runs: Runs = {}
    for result in _flattened(given):
        if not isinstance(result, Result):
            raise ValueError(
                f"{argument} must be a result of an evaluate_* function, or a list "
                f"with one for each run; found {type(result).__name__}."
            )
        runs.setdefault(result._families[0], []).append(result)
    if len(counts := set(map(len, runs.values()))) != 1:
        found = " and ".join(map(str, sorted(counts))) or "none"
        raise ValueError(
            f"{argument} needs at least one result, and as many of each kind as it has "
            f"runs; found {found}."
        )
    return runs


def _flattened(given: Any) -> Iterator[Any]:
    if isinstance(given, list | tuple):
        for part in given:
            yield from _flattened(part)
    else:
        yield given


def for_each_model(thresholds: Thresholds, n_models: int) -> list[ScoreThreshold]:
    """Return a threshold for each model, given one for all or a list."""
    listed = list(thresholds) if isinstance(thresholds, list | tuple) else [thresholds]
    if len(listed) not in (1, n_models):
        raise ValueError(
            option("score_threshold") + f" has {len(listed)} values for {n_models} "
            "models. Give one for all, or one for each."
        )
    if None in listed and len(set(map(type, listed))) > 1:
        raise ValueError("score_threshold has None for a model. Give each a threshold.")
    return listed * (n_models // len(listed))
