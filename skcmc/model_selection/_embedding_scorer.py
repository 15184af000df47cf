"""Recognition statistics as a scorer for models that embed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._evaluation import Evaluation, Problem
from skcmc._search._fusion import FUSIONS
from skcmc._search._pairwise import Metric, PairwiseDistances
from skcmc._statistics._result import estimate
from skcmc._statistics._table import RECOGNITION, as_names, largest_cutoff, look_up
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._labels import as_labels, distinct
from skcmc._utils._validation import (
    as_numbers,
    check_length,
    check_option,
    check_weights,
)
from skcmc.identification._counting import TIES
from skcmc.model_selection._base_scorer import BaseScorer


@public
class EmbeddingScorer(BaseScorer):
    """Score a transformer by how well its embedding recognises the test samples.

    Each test sample is searched among the others, or, if an ``is_probe`` mask is
    routed, the probes among the rest. Probes without a mate are left out of ranks
    and mAP. Samples are ranked without fusion, unlike in :func:`cmc_rank_k`; the two
    can differ widely. Use it with :class:`IdentityKFold`.

    Parameters
    ----------
    statistic : str or list of str, default="rank1"
        ``rank<k>``, ``cmc_auc``, ``mrr``, ``dir@<rate>``, ``map``, ``minp``,
        ``precision@<k>``, ``r_precision``, ``map@r``, ``map@<k>``, ``ndcg@<k>``,
        ``auc``, ``average_precision``, ``neg_eer``, ``d_prime``, ``tar@<rate>`` or
        ``neg_min_dcf@<prior>``. A list gives a dict.
    metric : str or callable, default="euclidean"
        As in :class:`PairwiseDistances`.
    metric_params : dict, default=None
        Keyword arguments of the metric.
    fusion : {"median", "mean", "best"} or None, default=None
        As in :func:`cmc_rank_k`. ``map`` and the other statistics of all mates never
        fuse.
    ties : str, default="average"
        The rule for ties, as in :func:`cmc_rank_k`.

    See Also
    --------
    CMCScorer : Score a classifier of enrolled identities.
    evaluate_reid : The same statistics from embeddings, with error bars.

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
        statistic = list(statistic) if isinstance(statistic, Iterator) else statistic
        for name in as_names(statistic) or [""]:  # an empty list is refused too
            look_up(name, RECOGNITION, as_score=True)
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
        if is_probe is None:
            _check_has_mates(problem.y_true)
        statistics = {
            name: look_up(name, RECOGNITION, as_score=True)
            for name in as_names(self.statistic)
        }
        evaluation = Evaluation(
            replace(problem, check_input=False),  # a collapsed embedding gets its score
            families={statistic.family for statistic in statistics.values()},
            fusion=self.fusion,
            pair_fusion=self.fusion,
            ties=self.ties,
            keeps_non_mates=False,
            max_cutoff=largest_cutoff(statistics.values()),
        )
        scores = {}
        for name, statistic in statistics.items():
            result = evaluation.result(statistic.family)
            measured = estimate(result, name.removeprefix("neg_"))
            measured.check()
            sign = -1 if statistic.definition.lower_is_better else 1
            scores[name] = sign * measured.value
        return self._as_asked(scores)

    def _names(self) -> str | list[str]:
        names = self.statistic
        return names if isinstance(names, str) else list(names)

    def _scorer_for(self, name: str) -> str:
        return f"EmbeddingScorer({name!r})"


def embedding_problem(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    metric: Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    is_probe: Any = None,
    cameras: Any = None,
    sample_weight: Any = None,
) -> Problem:
    """Embed the samples, to search each among the others or the probes in the rest."""
    if not hasattr(estimator, "transform"):
        raise ValueError(
            f"{type(estimator).__name__} has no transform, so it gives no embedding. "
            "End the pipeline with a transformer, or use CMCScorer for a classifier."
        )
    y = as_labels("y", y)
    everything = PairwiseDistances(
        estimator.transform(X), metric=metric, metric_params=metric_params
    )
    check_length("y", y, everything.shape[0], "sample")
    weights = check_weights(sample_weight, len(y), "sample")
    if cameras is not None:
        cameras = as_labels("cameras", cameras)
        check_length("cameras", cameras, len(y), "sample")
    if is_probe is None:
        return Problem(y, everything, cameras=cameras, sample_weight=weights)

    probes, points = _check_mask(is_probe, len(y)), everything.X
    distances: Any
    if metric == "precomputed":
        distances = np.asarray(points)[probes][:, ~probes]
    else:
        distances = PairwiseDistances(
            points[probes], points[~probes], metric=metric, metric_params=metric_params
        )
    return Problem(
        y[probes],
        distances,
        labels=y[~probes],
        score_type="distance",
        cameras=None if cameras is None else cameras[probes],
        gallery_cameras=None if cameras is None else cameras[~probes],
        sample_weight=None if weights is None else weights[probes],
    )


def _check_has_mates(y: Array) -> None:
    if len(distinct(y)[0]) == len(y):
        raise ValueError(
            f"No probe has a mate: each of the {len(y)} samples to score is of another "
            "identity, and leave-one-out needs identities with at least two samples. "
            "Split with IdentityKFold. In a halving search, which scores a part of "
            "each fold, raise min_resources."
        )


def _check_mask(is_probe: Any, n_samples: int) -> Array:
    mask = as_numbers("is_probe", is_probe)
    if mask.ndim != 1 or not np.isin(mask, (0, 1)).all():
        raise ValueError("is_probe must hold one boolean per sample, not indices.")
    check_length("is_probe", mask, n_samples, "sample")
    if mask.all() or not mask.any():
        raise ValueError(
            f"is_probe marks {np.count_nonzero(mask)} of {n_samples} samples. Every "
            "test fold needs both probes and a gallery."
        )
    return mask.astype(bool)
