"""Rank-k as a scorer for classifiers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skcmc._diagnostics._searches import check_enrolled
from skcmc._search._prepare import prepare_search
from skcmc._storage import StoredParameters, public
from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_numbers, check_count, check_flag, check_option
from skcmc.identification._counting import TIES
from skcmc.identification._ranking import rank_probes
from skcmc.identification._results import IdentificationResult
from skcmc.model_selection._base_scorer import BaseScorer

RESPONSE_METHODS = ("auto", "decision_function", "predict_proba", "predict_log_proba")

# These build one column per class themselves, whatever their base estimator returns.
_OWN_COLUMNS = (OneVsOneClassifier, OneVsRestClassifier, AdaBoostClassifier)
_WRAPPED = ("best_estimator_", "final_estimator_", "estimator_", "estimator")


@public
class CMCScorer(StoredParameters, BaseScorer):
    """Score a classifier by its rank-k recognition rate.

    It reads the estimator's ``classes_``, so it is right when a fold lacks
    classes. An identity that the estimator never saw is a miss, as in accuracy.
    For identities that are all unseen, use :class:`EmbeddingScorer`.

    Parameters
    ----------
    k : int or list of int, default=1
        The rank. A list gives a dict with keys like ``"rank5"``.
    response_method : str, default="auto"
        "decision_function", "predict_proba" or "predict_log_proba". "auto" tries
        the first two in that order.
    ties : str, default="average"
        The rule for ties, as in :func:`cmc_rank_k`.
    check_input : bool, default=True
        Whether to refuse a test set in which no identity is enrolled, on which every
        classifier scores 0.

    See Also
    --------
    GalleryClassifier : Turn an embedding into a classifier.
    cmc_rank_k : The same rate from a matrix of scores.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skcmc import CMCScorer
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_val_score(GaussianNB(), X, y, scoring=CMCScorer(k=2), cv=3)
    array([1., 1., 1.])
    """

    def __init__(
        self,
        k: int | Sequence[int] = 1,
        *,
        response_method: str = "auto",
        ties: str = "average",
        check_input: bool = True,
    ) -> None:
        super().__init__()
        k = list(k) if isinstance(k, Iterator) else k
        ranks: list[Any] = list(k) if isinstance(k, Iterable) else [k]
        for rank in ranks or [k]:  # an empty list is refused too
            check_count("k", rank)
        check_option("response_method", response_method, RESPONSE_METHODS)
        check_option("ties", ties, TIES)
        self.k = k
        self.response_method = response_method
        self.ties = ties
        self.check_input = check_flag("check_input", check_input)

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y_true: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float | dict[str, float]:
        """Score a fitted classifier on the probes `X` of the identities `y_true`."""
        scores, classes = class_scores(estimator, X, self.response_method)
        search = prepare_search(
            y_true, scores, labels=classes, sample_weight=sample_weight
        )
        if self.check_input:
            check_enrolled(search.labels, search.probes.codes >= 0, len(classes))
        result = None
        # An error would become NaN, and one NaN fold makes every mean score NaN.
        if np.average(search.probes.codes >= 0, weights=search.weights) > 0:
            table = rank_probes(search, self.ties, "miss", ranks_only=True)
            result = IdentificationResult(table)
        ranks = self.k if isinstance(self.k, Iterable) else [self.k]
        return self._as_asked(
            {f"rank{k}": result.rank_k(k) if result else 0.0 for k in ranks}
        )

    def _names(self) -> str | list[str]:
        if isinstance(self.k, Iterable):
            return [f"rank{k}" for k in self.k]
        return f"rank{self.k}"

    def _scorer_for(self, name: str) -> str:
        return f"CMCScorer({name.removeprefix('rank')})"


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
        total = 1 if method == "predict_proba" else 0
        scores = np.column_stack([total - scores, scores])
    if scores.ndim != 2 or scores.shape[1] != len(classes):
        raise ValueError(
            f"{method} returned shape {scores.shape} for {len(classes)} classes. "
            "Ranking needs one column per class: choose another response_method."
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
