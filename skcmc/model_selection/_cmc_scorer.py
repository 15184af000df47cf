"""Rank-k as a scorer for classifiers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from skcmc._labels import preview
from skcmc._scores._prepare import prepare_search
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
    a fold that has only such identities is an error.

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
        result = rank_classes(
            estimator, X, y_true, self.response_method, self.ties, sample_weight
        )
        if isinstance(self.k, Iterable):
            return {f"rank{k}": result.rank_k(k) for k in self.k}
        return result.rank_k(self.k)


def rank_classes(
    estimator: Any,
    X: Any,
    y: Any,
    response_method: str,
    ties: str = "average",
    sample_weight: Any = None,
) -> IdentificationResult:
    """Rank each sample's class among those that a classifier knows."""
    scores, classes = class_scores(estimator, X, response_method)
    search = prepare_search(y, scores, labels=classes, sample_weight=sample_weight)
    if (search.probes.codes < 0).all():
        raise ValueError(
            f"No probe has a mate: the estimator knows "
            f"{preview(search.gallery.identities)}, but is scored on "
            f"{preview(search.labels)}. Use a stratified split, or "
            "score unseen identities with EmbeddingScorer."
        )
    search = replace(search, direction_is_known=True)
    return IdentificationResult(rank_probes(search, ties, "miss"))
