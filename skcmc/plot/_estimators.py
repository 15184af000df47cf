"""What ``from_estimator`` and ``from_cv_results`` evaluate, from their arguments."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from skcmc._evaluation import Evaluation, Problem
from skcmc._statistics._table import RANKING
from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_array, check_flag, check_option
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._results import DetectionResult
from skcmc.identification._results import IdentificationResult
from skcmc.model_selection._cmc_scorer import RESPONSE_METHODS, class_scores
from skcmc.model_selection._embedding_scorer import embedding_problem
from skcmc.model_selection._postprocessor import judging_options
from skcmc.plot._base import Arguments

_FOR_EMBEDDINGS = {"metric": "euclidean", "metric_params": None, "is_probe": None}
_BY_SAMPLE = ("X", "y", "sample_weight", "cameras", "is_probe")


def estimator_problem(arguments: Arguments) -> Problem:
    """Score the samples with a classifier, or for "transform" by their embedding."""
    method = arguments["response_method"]
    check_option("response_method", method, (*RESPONSE_METHODS, "transform"))
    options = ["labels", "score_type", "gallery_cameras", "junk_label", "exclude"]
    if method == "transform":
        problem = arguments.pass_to(embedding_problem)
    else:
        for name, default in _FOR_EMBEDDINGS.items():
            if not _is_default(arguments[name], default):
                raise ValueError(
                    f"{name} is for an embedding model. Omit it, or pass "
                    "response_method='transform'."
                )
        scores, classes = arguments.pass_to(class_scores)
        problem = Problem(arguments["y"], scores, labels=classes)
        options += ["cameras", "sample_weight"]
    given = [o for o in options if not _is_default(arguments[o], getattr(Problem, o))]
    # A classifier's own scores have a known direction, and its classes as columns.
    is_known = method != "transform" and {"labels", "score_type"}.isdisjoint(given)
    check_input = check_flag("check_input", arguments["check_input"]) and not is_known
    changes = {name: arguments[name] for name in given}
    return replace(problem, check_input=check_input, **changes)


def _is_default(value: object, default: str | None) -> bool:
    return isinstance(value, str | None) and value == default


def rank_with_estimator(arguments: Arguments) -> IdentificationResult:
    """Rank as `CMCScorer` does, or for "transform" as `EmbeddingScorer` does."""
    is_classifier = arguments["response_method"] != "transform"
    return arguments.pass_to(
        Evaluation,
        problem=estimator_problem(arguments),
        families=[RANKING],
        unmatched=arguments["unmatched"] or ("miss" if is_classifier else "ignore"),
    ).ranking()


def detect_with_estimator(arguments: Arguments) -> DetectionResult:
    """Evaluate the detections that the estimator predicts."""
    estimator, stated = arguments["estimator"], arguments["options"]
    own = judging_options(estimator)
    if own.get("class_map") and stated.get("class_map") is not None:
        raise ValueError("The estimator has a class_map of its own. Omit this one.")
    y_pred = estimator.predict(arguments["X"])
    return evaluate_detections(arguments["y"], y_pred, **own | stated)


def iter_folds(arguments: Arguments) -> Iterator[Arguments]:
    """Yield the arguments with each fold's estimator, and its test rows of the data."""
    cv_results = arguments["cv_results"]
    data = {key: arguments[key] for key in _BY_SAMPLE if arguments.get(key) is not None}
    if "estimator" not in cv_results or "indices" not in cv_results:
        raise ValueError(
            "cv_results lacks the estimators or the indices. Call cross_validate with "
            "return_estimator=True and return_indices=True."
        )
    indices = cv_results["indices"]
    lengths = list(map(_length, data.values()))
    needed = 1 + max(np.max(rows) for rows in (*indices["train"], *indices["test"]))
    if len(set(lengths)) > 1 or lengths[0] < needed:
        raise ValueError(
            f"The data has lengths {lengths}, but the folds index {needed} samples. "
            "Pass the same data as to cross_validate."
        )
    folds = zip(cv_results["estimator"], indices["train"], indices["test"], strict=True)
    for estimator, train, test in folds:
        fold = {name: _rows(values, test) for name, values in data.items()}
        has_tags = hasattr(estimator, "__sklearn_tags__")
        if has_tags and get_tags(estimator).input_tags.pairwise:
            fold["X"] = np.asarray(fold["X"])[:, train]
        if arguments.get("exclude") is not None:
            fold["exclude"] = _excluded(arguments, test, fold.get("is_probe"))
        yield Arguments(arguments, estimator=estimator, **fold)


def _excluded(arguments: Arguments, test: Array, is_probe: Any) -> Any:
    """Cut `exclude` to a fold. Its columns are classes, or for "transform" samples."""
    exclude, n = arguments["exclude"], _length(arguments["X"])
    exclude = (
        exclude.tocsr() if sparse.issparse(exclude) else as_array("exclude", exclude)
    )
    is_embedding = arguments["response_method"] == "transform"
    if exclude.shape[:1] != (n,) or (is_embedding and exclude.shape != (n, n)):
        raise ValueError(
            f"exclude has shape {exclude.shape}, but needs a row for each of the {n} "
            "samples, and a column for each class or, for embeddings, each sample."
        )
    if not is_embedding:
        return exclude[test]
    if is_probe is None:
        return exclude[test][:, test]
    is_probe = np.asarray(is_probe, dtype=bool)
    return exclude[test[is_probe]][:, test[~is_probe]]


def _length(data: Any) -> int:
    return int(data.shape[0] if hasattr(data, "shape") else len(data))


def _rows(data: Any, rows: Array) -> Any:
    if hasattr(data, "shape"):
        return getattr(data, "iloc", data)[rows]
    return [data[row] for row in rows]
