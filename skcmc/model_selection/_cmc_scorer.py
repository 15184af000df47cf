"""Rank-k as a scorer for classifiers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._scores._prepare import prepare_search
from skcmc._scores._search import Search
from skcmc._validation import check_count, check_option
from skcmc.identification._counting import TIES
from skcmc.identification._probe_table import rank_probes
from skcmc.identification._results import IdentificationResult
from skcmc.model_selection._base_scorer import BaseScorer
from skcmc.model_selection._responses import RESPONSE_METHODS, class_scores


class CMCScorer(BaseScorer):
    """Score a classifier by its rank-k recognition rate.

    It reads the estimator's ``classes_``, so it is right when a fold lacks
    classes. An identity that the estimator never saw is a miss, as in accuracy;
    for identities that are all unseen, use :class:`EmbeddingScorer`.

    Parameters
    ----------
    k : int or list of int, default=1
        The rank. A list gives a dict with keys like ``"rank5"``.
    response_method : str, default="auto"
        "decision_function", "predict_proba" or "predict_log_proba". "auto" tries
        the first two in that order.
    ties : str, default="average"
        The tie rule, as in :func:`cmc_rank_k`.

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
    ) -> None:
        super().__init__()
        ranks: list[Any] = list(k) if isinstance(k, Iterable) else [k]
        for rank in ranks or [k]:
            check_count("k", rank)
        check_option("response_method", response_method, RESPONSE_METHODS)
        check_option("ties", ties, TIES)
        self.k = k
        self.response_method = response_method
        self.ties = ties

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y_true: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float | dict[str, float]:
        """Score a fitted classifier on the probes `X` of the identities `y_true`."""
        search = search_classes(
            estimator, X, y_true, self.response_method, sample_weight
        )
        result = None
        # An error would become NaN, and one NaN fold makes a search choose blindly.
        if np.average(search.probes.codes >= 0, weights=search.weights) > 0:
            result = IdentificationResult(rank_probes(search, self.ties, "miss"))
        if isinstance(self.k, Iterable):
            return {f"rank{k}": result.rank_k(k) if result else 0.0 for k in self.k}
        return result.rank_k(self.k) if result else 0.0


def search_classes(
    estimator: Any, X: Any, y: Any, response_method: str, sample_weight: Any
) -> Search:
    """Search each sample's class among those that a classifier knows."""
    scores, classes = class_scores(estimator, X, response_method)
    search = prepare_search(y, scores, labels=classes, sample_weight=sample_weight)
    return replace(search, direction_is_known=True)
