"""Evaluate fitted estimators, for ``from_estimator`` and ``from_cv_results``."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from skcmc._evaluation import Evaluation, Problem
from skcmc._statistics._table import RANKING
from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_array, check_flag, check_option, to_host
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._results import DetectionResult
from skcmc.identification._results import IdentificationResult, probes_of
from skcmc.model_selection._cmc_scorer import RESPONSE_METHODS, class_scores
from skcmc.model_selection._embedding_scorer import embedding_problem
from skcmc.model_selection._gallery_classifier import own_fusion
from skcmc.model_selection._postprocessor import evaluation_options

_EMBEDDING_DEFAULTS = {"metric": "euclidean", "metric_params": None, "is_probe": None}
_PER_SAMPLE_OPTIONS = ("sample_weight", "cameras", "is_probe")


def score_samples(
    estimator: Any, X: Any, y: Any, response_method: str, **options: Any
) -> tuple[Any, Any, dict[str, Any]]:
    """Return `y_true`, `y_score` and the options with which to evaluate them.

    The options that control the scoring, such as `metric`, are removed. What is known
    about the scores, such as the `labels` of their columns, is added.
    """
    check_option("response_method", response_method, (*RESPONSE_METHODS, "transform"))
    if response_method == "transform":
        return _score_embeddings(estimator, X, y, **options)

    for name, default in _EMBEDDING_DEFAULTS.items():
        value = options.pop(name, default)
        if not isinstance(value, str | None) or value != default:
            raise ValueError(
                f"{name} is for an embedding model. Omit it, or pass "
                "response_method='transform'."
            )
    y_score, classes = class_scores(estimator, X, response_method)
    if options.get("labels") is None:
        options["labels"] = classes
        if options.get("score_type", "auto") == "auto":
            # The columns and the direction of these scores cannot be misread.
            check_flag("check_input", options.get("check_input", True))
            options["check_input"] = False
    return y, y_score, options


def _score_embeddings(
    estimator: Any, X: Any, y: Any, **options: Any
) -> tuple[Any, Any, dict[str, Any]]:
    """Do what `score_samples` does, with the distances between embeddings as scores."""
    names = options.keys() & {*_EMBEDDING_DEFAULTS, *_PER_SAMPLE_OPTIONS}
    embedding_options = {name: options.pop(name) for name in names}
    problem = embedding_problem(estimator, X, y, **embedding_options)
    # With `is_probe`, the problem has split the samples into probes and a gallery.
    options["cameras"] = problem.cameras
    options["sample_weight"] = problem.sample_weight
    if options.get("labels") is None:
        options["labels"] = problem.labels
    if options.get("gallery_cameras") is None:
        options["gallery_cameras"] = problem.gallery_cameras
    if options.get("score_type", "auto") == "auto":
        options["score_type"] = problem.score_type
    return problem.y_true, problem.y_score, options


def make_problem(y_true: Any, y_score: Any, **options: Any) -> Problem:
    """Return a `Problem`. An unknown option raises a TypeError that names it."""
    known = {field.name for field in fields(Problem)}
    for name in options:
        if name not in known:
            raise TypeError(f"The Display got an unexpected keyword argument {name!r}.")
    return Problem(y_true=y_true, y_score=y_score, **options)


def rank_with_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    response_method: str,
    *,
    fusion: str | None = None,
    ties: str = "average",
    unmatched: str | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **options: Any,
) -> IdentificationResult:
    """Rank as `CMCScorer` does, or for "transform" as `EmbeddingScorer` does.

    This is faster than `evaluate_identification`, which also computes the retrieval
    statistics that no Display draws.
    """
    y_true, y_score, options = score_samples(
        estimator, X, y, response_method, **options
    )
    if unmatched is None:
        unmatched = "ignore" if response_method == "transform" else "miss"
    evaluation = Evaluation(
        problem=make_problem(y_true, y_score, **options),
        families=[RANKING],
        fusion=fusion,
        ties=ties,
        unmatched=unmatched,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    result = evaluation.ranking()
    if response_method == "transform" or not (fused_by := own_fusion(estimator)):
        return result
    table = probes_of(result)  # so that the legend names the estimator's fusion
    options = table.options | {"fusion": fused_by}
    return IdentificationResult(replace(table, is_fused=True, options=options))


def detect_with_estimator(
    estimator: Any, X: Any, y: Any, **options: Any
) -> DetectionResult:
    """Evaluate the estimator's detections. A postprocessor supplies default options."""
    defaults = evaluation_options(estimator)
    if defaults.get("class_map") and options.get("class_map") is not None:
        raise ValueError("The estimator has a class_map of its own. Omit this one.")
    return evaluate_detections(y, estimator.predict(X), **(defaults | options))


def rank_folds(
    cv_results: Mapping[str, Any], X: Any, y: Any, response_method: str, **options: Any
) -> Iterator[IdentificationResult]:
    """Yield the ranks of each fold's test samples under that fold's estimator."""
    per_sample = {name: options.pop(name, None) for name in _PER_SAMPLE_OPTIONS}
    exclude = options.pop("exclude", None)
    is_embedding = response_method == "transform"
    if exclude is not None:
        exclude = _check_exclude(exclude, _n_samples(to_host(X)), is_embedding)
    for estimator, test, fold in iter_folds(cv_results, X=X, y=y, **per_sample):
        if exclude is not None and is_embedding:
            probes, gallery = _probes_and_gallery(test, fold.get("is_probe"))
            fold["exclude"] = exclude[probes][:, gallery]
        elif exclude is not None:
            fold["exclude"] = exclude[test]
        yield rank_with_estimator(
            estimator, response_method=response_method, **fold, **options
        )


def iter_folds(
    cv_results: Mapping[str, Any], **data: Any
) -> Iterator[tuple[Any, Array, dict[str, Any]]]:
    """Yield each fold's estimator, its test indices, and those rows of the `data`.

    `data` holds `X` and whatever else has one entry per sample. None is left out.
    """
    if "estimator" not in cv_results or "indices" not in cv_results:
        raise ValueError(
            "cv_results lacks the estimators or the indices. Call cross_validate with "
            "return_estimator=True and return_indices=True."
        )
    data = {name: to_host(v) for name, v in data.items() if v is not None}
    indices = cv_results["indices"]
    lengths = [_n_samples(values) for values in data.values()]
    needed = 1 + max(np.max(rows) for rows in (*indices["train"], *indices["test"]))
    if len(set(lengths)) > 1 or lengths[0] < needed:
        raise ValueError(
            f"The data has lengths {lengths}, but the folds index {needed} samples. "
            "Pass the same data as to cross_validate."
        )
    folds = zip(cv_results["estimator"], indices["train"], indices["test"], strict=True)
    for estimator, train, test in folds:
        fold = {name: _take_rows(values, test) for name, values in data.items()}
        has_tags = hasattr(estimator, "__sklearn_tags__")
        if has_tags and get_tags(estimator).input_tags.pairwise:
            # X is a precomputed kernel or distance, with a column for each sample.
            fold["X"] = np.asarray(fold["X"])[:, train]
        yield estimator, test, fold


def _check_exclude(exclude: Any, n_samples: int, is_embedding: bool) -> Any:
    """Return `exclude` as a matrix that can be indexed by the samples of a fold."""
    exclude = (
        exclude.tocsr() if sparse.issparse(exclude) else as_array("exclude", exclude)
    )
    has_rows = exclude.shape[:1] == (n_samples,)
    if not has_rows or (is_embedding and exclude.shape[1:] != (n_samples,)):
        raise ValueError(
            f"exclude has shape {exclude.shape}, but needs a row for each of the "
            f"{n_samples} samples, and a column for each class or, for embeddings, "
            "each sample."
        )
    return exclude


def _probes_and_gallery(samples: Array, is_probe: Any) -> tuple[Array, Array]:
    """Split sample indices by `is_probe`. Without it, every sample is on both sides."""
    if is_probe is None:
        return samples, samples
    is_probe = np.asarray(is_probe, dtype=bool)
    return samples[is_probe], samples[~is_probe]


def _n_samples(data: Any) -> int:
    return int(data.shape[0] if hasattr(data, "shape") else len(data))


def _take_rows(data: Any, rows: Array) -> Any:
    """Index an array, a sparse matrix, a data frame or a list by position."""
    if hasattr(data, "shape"):
        return getattr(data, "iloc", data)[rows]
    return [data[row] for row in rows]
