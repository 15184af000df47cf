"""A classifier that enrols a gallery and identifies probes in it."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from skcmc._diagnostics._searches import check_enrolled
from skcmc._search._distances import Distances
from skcmc._search._fusion import FUSIONS
from skcmc._search._gallery import Gallery, Probes
from skcmc._search._pairwise import Metric, PairwiseDistances, open_distances
from skcmc._search._sweep import read_blocks, shared_rows
from skcmc._storage import public
from skcmc._utils._arrays import Array, run_starts, slices
from skcmc._utils._labels import as_labels, distinct, encode
from skcmc._utils._validation import check_option, to_host
from skcmc.model_selection._base_scorer import final_step

_ROWS_AT_A_TIME = 512
_FUSE: dict[str, Any] = {"median": np.nanmedian, "mean": np.nanmean, "best": np.nanmin}


@public
class GalleryClassifier(ClassifierMixin, BaseEstimator):
    """Identify probes by their distances to enrolled samples.

    As the last step of a pipeline, it turns any embedding into a recogniser that
    :class:`CMCScorer` can score. One identity's samples are fused by their median.

    Parameters
    ----------
    metric : str or callable, default="euclidean"
        As in :class:`PairwiseDistances`. With "precomputed", `X` holds the
        distances to the enrolled samples. With "nan_euclidean", it may hold NaN:
        an identity's distance then comes from those of its samples that share a
        feature with the probe, and is infinite if none does.
    metric_params : dict, default=None
        Keyword arguments of the metric.
    fusion : {"median", "mean", "best"} or None, default="median"
        How the distances to one identity's samples become one. "best" and None
        both give the nearest neighbour.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted identities.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from skcmc import GalleryClassifier
    >>> gallery = GalleryClassifier().fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> gallery.predict([[2], [7]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        *,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        fusion: str | None = "median",
    ) -> None:
        self.metric = metric
        self.metric_params = metric_params
        self.fusion = fusion

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Enrol a copy of the samples `X` under the identities `y`."""
        check_option("fusion", self.fusion, FUSIONS)
        X, labels = validate_data(self, to_host(X), to_host(y), **self._input_rules())
        identities, self._codes = distinct(
            as_labels("y", labels) if labels.dtype == object else labels
        )
        self.classes_ = identities.astype(labels.dtype)
        # The check warns of few samples a class, which is usual in a gallery.
        check_classification_targets(np.tile(self.classes_, 2))
        self._gallery = None if self.metric == "precomputed" else X
        self._prepare()
        if (distances := self._prepared.distance_function) is None:
            PairwiseDistances(X, metric="precomputed")  # refuses what is not square
            check_non_negative(X, "GalleryClassifier with metric='precomputed'")
        else:
            distances(X[:1])  # refuses a bad metric now
        return self

    def decision_function(self, X: Any) -> Array:
        """Return minus the fused distance to each identity.

        For two identities it is one column, positive where the second is nearer.
        """
        X = self._check_probes(X)
        scores, first = np.empty(0), 0
        for distances in self._distances(X):
            if not first:
                scores = np.empty((X.shape[0], len(self.classes_)), distances.dtype)
            np.negative(distances, out=scores[first : first + len(distances)])
            first += len(distances)
            del distances  # free this chunk before the next is computed
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """Return the nearest identity of each probe, or the first one if they tie."""
        X = self._check_probes(X)
        gallery = self._gallery_for(X)
        function = gallery.distance_function
        is_nearest = gallery.fusion == "best" or gallery.fuser is None
        if function is not None and is_nearest and self.metric != "nan_euclidean":
            tasks = slices(
                X.shape[0], min(shared_rows(gallery, X.shape[0]), _ROWS_AT_A_TIME)
            )
            rows = np.concatenate([function.nearest(X[task]) for task in tasks])
            if rows.min() >= 0:  # or else the search below names the NaN
                return self.classes_[self._codes[rows]]
        nearest = [distances.argmin(axis=1) for distances in self._distances(X)]
        return self.classes_[np.concatenate(nearest)]

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy, or refuse identities `y` of which none is enrolled."""
        y = to_host(y)
        accuracy = super().score(X, y, to_host(sample_weight))
        identities = np.asarray(y).ravel()
        is_enrolled = encode(identities, self.classes_) >= 0
        check_enrolled(identities, is_enrolled, len(self.classes_))
        return accuracy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        tags.input_tags.sparse = not (is_precomputed or tags.input_tags.allow_nan)
        return tags

    def _input_rules(self) -> dict[str, Any]:
        input_tags = self.__sklearn_tags__().input_tags
        return {
            "accept_sparse": input_tags.sparse and "csr",
            "ensure_all_finite": "allow-nan" if input_tags.allow_nan else True,
        }

    def _check_probes(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, to_host(X), reset=False, **self._input_rules())

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_prepared"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_codes" in state:
            self._prepare()

    def _prepare(self) -> None:
        """Do once what every search needs. Pickles leave it out."""
        distances = None
        if self._gallery is not None:
            # In this order, the first of the nearest samples is of the first identity.
            order = np.argsort(self._codes, kind="stable")
            self._gallery, self._codes = self._gallery[order], self._codes[order]
            distances = self._open(self._gallery[:1])
        self._prepared = Gallery(
            self._codes,
            None,
            np.zeros(len(self._codes), dtype=bool),
            fusion=self.fusion or "best",
            is_distance=True,
            distance_function=distances,
        )

    def _open(self, X: Any) -> Distances | None:
        pairwise = PairwiseDistances(
            X, self._gallery, metric=self.metric, metric_params=self.metric_params
        )
        return open_distances(pairwise)[1]

    def _gallery_for(self, X: Any) -> Gallery:
        """Return the prepared gallery, with distances that suit these probes."""
        gallery = copy(self._prepared)
        if (function := gallery.distance_function) is not None:
            gallery.distance_function = function.for_probes(X) or self._open(X)
        return gallery

    def _distances(self, X: Any) -> Iterator[Array]:
        """Yield the fused distances to `classes_`, a few probes at a time."""
        gallery, fusion = self._gallery_for(X), self.fusion or "best"
        distances = gallery.distance_function
        n_rows = shared_rows(gallery, X.shape[0])
        if distances is not None and self.metric == "nan_euclidean":
            for rows in slices(len(X), n_rows):
                yield _fuse_defined(distances(X[rows]), self._codes, fusion, rows.start)
            return
        # As non-mated probes, they get the distances to all identities in `non_mates`.
        numbers = np.arange(X.shape[0])
        codes = np.full_like(numbers, -1)
        non_mated = Probes(X, numbers, codes, cameras=None, leave_one_out=False)
        columns = np.argsort(gallery.identities)
        for block in read_blocks(gallery, non_mated, n_rows):
            for chunk in block.chunks():
                yield chunk.non_mates[:, columns]
            del block  # free this block before the next is computed


def own_fusion(estimator: Any) -> str | None:
    """Return the fusion of a fitted estimator that ends in a gallery with repeats."""
    if not isinstance(gallery := final_step(estimator), GalleryClassifier):
        return None
    has_repeats = len(gallery._codes) > len(gallery.classes_)
    return (gallery.fusion or "best") if has_repeats else None


def _fuse_defined(distances: Array, codes: Array, fusion: str, first_row: int) -> Array:
    """Fuse each identity's distances that are not NaN; without any it is at inf."""
    sizes, by_identity = np.bincount(codes), np.argsort(codes, kind="stable")
    starts, fused = run_starts(sizes), np.empty((len(distances), len(sizes)))
    for size in np.unique(sizes):
        identities = np.flatnonzero(sizes == size)
        grouped = distances[:, by_identity[starts[identities, None] + np.arange(size)]]
        grouped[np.isnan(grouped).all(axis=2)] = np.inf
        fused[:, identities] = _FUSE[fusion](grouped, axis=2)
    has_no_distance = np.isinf(fused).all(axis=1)
    if has_no_distance.any():
        row = first_row + has_no_distance.argmax()
        raise ValueError(
            f"Row {row} of X shares no feature with any enrolled sample, so it has no "
            "distance. Impute its NaN, or remove it."
        )
    return fused
