"""Getting one score for each class from a fitted classifier."""

from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skcmc._arrays import Array
from skcmc._validation import as_numbers

RESPONSE_METHODS = ("auto", "decision_function", "predict_proba", "predict_log_proba")

# These build one column a class themselves, whatever their base estimator returns.
_OWN_COLUMNS = (OneVsOneClassifier, OneVsRestClassifier, AdaBoostClassifier)
_WRAPPED = ("best_estimator_", "final_estimator_", "estimator_", "estimator")


def class_scores(estimator: Any, X: Any, response_method: str) -> tuple[Array, Array]:
    """Return a similarity of each sample to each class, and the classes."""
    candidates = (
        RESPONSE_METHODS[1:3] if response_method == "auto" else [response_method]
    )
    method = next((name for name in candidates if hasattr(estimator, name)), None)
    if method is None:
        raise ValueError(
            f"{type(estimator).__name__} has no {' or '.join(candidates)}. Choose "
            "another response_method, or score an embedding with EmbeddingScorer."
        )
    if not hasattr(estimator, "classes_"):
        check_is_fitted(estimator)
        raise ValueError(
            f"{type(estimator).__name__} has no classes_, so the identity of each "
            "column of its scores is unknown. Use a classifier."
        )
    classes = estimator.classes_
    if method == "decision_function" and len(classes) > 2:
        _refuse_one_vs_one(estimator)
    scores = as_numbers(f"The output of {method}", getattr(estimator, method)(X))
    if scores.ndim == 1 and len(classes) == 2:
        cut = 1 if method == "predict_proba" else 0
        scores = np.column_stack([cut - scores, scores])
    if scores.ndim != 2 or scores.shape[1] != len(classes):
        raise ValueError(
            f"{method} returned shape {scores.shape} for {len(classes)} classes. "
            "Ranking needs one column a class: choose another response_method."
        )
    return scores, classes


def _refuse_one_vs_one(estimator: Any) -> None:
    while estimator is not None and not isinstance(estimator, _OWN_COLUMNS):
        if getattr(estimator, "decision_function_shape", None) == "ovo":
            raise ValueError(
                "With decision_function_shape='ovo' the columns of decision_function "
                "are pairs of classes, not classes. Use decision_function_shape='ovr'."
            )
        if isinstance(estimator, Pipeline):
            estimator = estimator[-1]
        else:
            attributes = getattr(estimator, "__dict__", {})
            estimator = next(
                (attributes[name] for name in _WRAPPED if name in attributes), None
            )
