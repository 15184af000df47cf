"""Recognition statistics as a scorer for models that embed."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from skcmc._scores._fusion import FUSIONS
from skcmc._scores._pairwise import Metric
from skcmc._statistics import (
    RANKING,
    RETRIEVAL,
    VERIFICATION,
    Statistic,
    as_names,
    parse_statistic,
)
from skcmc._validation import check_option
from skcmc.identification._cmc import evaluate_identification
from skcmc.identification._counting import TIES
from skcmc.identification._results import IdentificationResult
from skcmc.model_selection._base_scorer import BaseScorer
from skcmc.model_selection._embeddings import embedding_problem
from skcmc.verification._metrics import evaluate_verification
from skcmc.verification._results import VerificationResult

_KNOWN = [name.replace("eer", "neg_eer") for name in RANKING + RETRIEVAL + VERIFICATION]


class EmbeddingScorer(BaseScorer):
    """Score a transformer by how well its embedding recognises the test samples.

    Each test sample is searched among the others, or, if an ``is_probe`` mask is
    routed, the probes among the rest. Probes without a mate are left out of ranks
    and mAP. Samples are ranked without fusion, unlike in :func:`cmc_rank_k`; the two
    can differ widely. Use it with :class:`IdentityKFold`.

    Parameters
    ----------
    statistic : str or list of str, default="rank1"
        ``rank<k>``, ``cmc_auc``, ``dir@<rate>``, ``map``, ``minp``, ``auc``,
        ``average_precision``, ``neg_eer``, ``d_prime`` or ``tar@<rate>``. A list
        gives a dict.
    metric : str or callable, default="euclidean"
        As in :class:`PairwiseDistances`.
    metric_params : dict, default=None
        Keyword arguments of the metric.
    fusion : {"median", "mean", "best"} or None, default=None
        As in :func:`cmc_rank_k`. ``map`` and ``minp`` never fuse.
    ties : str, default="average"
        The tie rule, as in :func:`cmc_rank_k`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.model_selection import cross_val_score
    >>> from skcmc import EmbeddingScorer, IdentityKFold
    >>> X, y = load_digits(return_X_y=True)
    >>> scorer, cv = EmbeddingScorer("map"), IdentityKFold(2)
    >>> bool(cross_val_score(PCA(20), X, y, scoring=scorer, cv=cv).min() > 0.6)
    True
    """

    _metadata = ("sample_weight", "cameras", "is_probe")

    def __init__(
        self,
        statistic: str | Sequence[str] = "rank1",
        *,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        fusion: str | None = None,
        ties: str = "average",
    ) -> None:
        super().__init__()
        for name in as_names(statistic) or [""]:
            _parse(name)
        check_option("fusion", fusion, FUSIONS)
        check_option("ties", ties, TIES)
        self.statistic = statistic
        self.metric = metric
        self.metric_params = metric_params
        self.fusion = fusion
        self.ties = ties

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y_true: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        cameras: ArrayLike | None = None,
        is_probe: ArrayLike | None = None,
    ) -> float | dict[str, float]:
        """Score a fitted transformer on the samples `X` of the identities `y_true`."""
        problem = embedding_problem(
            estimator,
            X,
            y_true,
            metric=self.metric,
            metric_params=self.metric_params,
            is_probe=is_probe,
            cameras=cameras,
            sample_weight=sample_weight,
        )
        fold = _Fold(problem, self.fusion, self.ties)
        if isinstance(self.statistic, str):
            return fold.score(self.statistic)
        return {name: fold.score(name) for name in self.statistic}


def _parse(name: object) -> Statistic:
    return parse_statistic(name, _KNOWN, " Scorers give greater-is-better values.")


class _Fold:
    """Runs each kind of evaluation at most once, when a statistic needs it."""

    def __init__(self, problem: dict[str, Any], fusion: str | None, ties: str) -> None:
        self.problem, self.fusion, self.ties = problem, fusion, ties

    def score(self, name: str) -> float:
        kind, at = _parse(name)
        # These two methods, unlike a summary, speak up if the fold cannot resolve `at`.
        if kind == "dir@<rate>":
            return self.fused.dir_at_fpir(at)
        if kind == "tar@<rate>":
            return self.pairs.tar_at_far(at)
        if kind == "neg_eer":
            return -self.pairs.eer
        if kind in VERIFICATION:
            return self.pairs.summary(name)[name]
        return (self.samples if kind in RETRIEVAL else self.fused).summary(name)[name]

    @cached_property
    def samples(self) -> IdentificationResult:
        return self._rank(None)

    @cached_property
    def fused(self) -> IdentificationResult:
        return self.samples if self.fusion is None else self._rank(self.fusion)

    @cached_property
    def pairs(self) -> VerificationResult:
        return evaluate_verification(**self.problem, fusion=self.fusion)

    def _rank(self, fusion: str | None) -> IdentificationResult:
        return evaluate_identification(
            **self.problem, fusion=fusion, ties=self.ties, unmatched="ignore"
        )
