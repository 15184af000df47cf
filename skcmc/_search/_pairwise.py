"""A distance matrix that is only ever computed in blocks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from skcmc._search._distances import Distances, MetricDistances
from skcmc._search._frames import check_same_features, check_same_samples
from skcmc._search._products import PRODUCT_METRICS, ProductDistances
from skcmc._search._quantized import QuantizedDistances, find_quantization
from skcmc._search._rows import as_row_table, is_sparse, read_rows
from skcmc._storage import public
from skcmc._utils._arrays import slices
from skcmc._utils._validation import as_numbers, to_host

Metric = str | Callable[..., float]


@public
class PairwiseDistances:
    """The distances between probes and a gallery, computed block by block.

    Pass it as `y_score` wherever a matrix would go. The matrix is never held
    whole, and NumPy arrays are not copied, so `X` and `Y` may be memory maps.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_probes, n_features)
        The probes' embeddings, or a square matrix if `metric` is "precomputed".
    Y : {array-like, sparse matrix} of shape (n_gallery, n_features), default=None
        The gallery's embeddings. None is leave-one-out: each row of `X` is
        searched among the others, and `labels` and `gallery_cameras` default to
        the probes' own.
    metric : str or callable, default="euclidean"
        Any metric of :func:`sklearn.metrics.pairwise_distances`, or "inner_product"
        for the negated product, so that here too lower is better.
    metric_params : dict, default=None
        Keyword arguments of the metric.

    Attributes
    ----------
    shape : tuple of int
        The shape of the matrix that this stands for.

    See Also
    --------
    Candidates : Only the nearest neighbours of each probe.

    Notes
    -----
    Dense Euclidean and cosine distances stay accurate far from the origin,
    identical vectors are at distance 0, and identical gallery vectors tie.
    They are computed in float64, except that float32 embeddings that need more
    than ``2**33`` multiplications stay in float32, where distances that agree
    to about four digits may swap. Pass float64 to rule that out.

    Quantized embeddings, which are small whole numbers times a scale, keep every tie
    under these distances, whether they are dense or sparse. Binary codes of unit
    length are an example.

    Examples
    --------
    >>> from skcmc import PairwiseDistances, cmc_rank_k
    >>> X = [[0.0], [1.0], [5.0], [2.5]]
    >>> cmc_rank_k(["a", "a", "b", "b"], PairwiseDistances(X), fusion=None)
    0.75
    """

    def __init__(
        self,
        X: Any,
        Y: Any = None,
        *,
        metric: Metric = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(metric_params, Mapping | None):
            raise ValueError(f"metric_params must be a dict; got {metric_params!r}.")
        if metric == "inner_product" and metric_params:
            raise ValueError("metric='inner_product' takes no metric_params.")
        self.metric = metric
        self.metric_params = metric_params
        if metric == "precomputed":
            self.X, self.Y = _check_square(X, Y), None
            check_same_samples(X)
        else:
            check_same_features(X, Y)
            self.X = _check_embeddings("X", X)
            self.Y = None if Y is None else _check_embeddings("Y", Y)
        if self.Y is not None and self.X.shape[1] != self.Y.shape[1]:
            raise ValueError(
                f"X has {self.X.shape[1]} features but Y has {self.Y.shape[1]}. "
                "Use one model for the probes and the gallery."
            )
        gallery = self.X if self.Y is None else self.Y
        self.shape = (self.X.shape[0], gallery.shape[0])

    def __repr__(self) -> str:
        return f"PairwiseDistances(shape={self.shape}, metric={self.metric!r})"


def open_distances(
    pairwise: PairwiseDistances, detects_quantization: bool = True
) -> tuple[Any, Distances | None]:
    """Return the probes' rows, and what turns those into distances."""
    X, metric, params = pairwise.X, pairwise.metric, pairwise.metric_params
    if metric == "precomputed":
        return X, None
    Y = X if pairwise.Y is None else pairwise.Y
    if metric != "nan_euclidean":
        check_finite("X", X)
        if Y is not X:
            check_finite("Y", Y)
    if metric in PRODUCT_METRICS and not params:
        quantization = detects_quantization and find_quantization(X, Y, str(metric))
        if quantization:
            return X, QuantizedDistances(Y, str(metric), quantization)
        if not (is_sparse(X) or is_sparse(Y)):
            return X, ProductDistances(X, Y, str(metric))
    params = {name: to_host(value) for name, value in (params or {}).items()}
    return X, MetricDistances(X, Y, metric, params)


def _check_square(X: Any, Y: Any) -> Any:
    X = as_row_table("X", X)
    if Y is not None or len(X.shape) != 2 or X.shape[0] != X.shape[1]:
        raise ValueError(
            f"metric='precomputed' takes a square X and no Y; X has shape {X.shape}. "
            "Pass distances to a separate gallery directly, with score_type='distance'."
        )
    return X


def _check_embeddings(name: str, embeddings: Any) -> Any:
    if is_sparse(embeddings):
        return embeddings.tocsr()
    embeddings = as_numbers(name, embeddings)
    if embeddings.ndim != 2 or 0 in embeddings.shape:
        raise ValueError(
            f"{name} must have shape (n_samples, n_features); got shape "
            f"{embeddings.shape}. Flatten each sample into one row."
        )
    return embeddings


def check_finite(name: str, embeddings: Any) -> None:
    """Refuse NaN and infinities, and say where the first is."""
    n_rows, n_features = embeddings.shape
    if is_sparse(embeddings):
        n_features = embeddings.nnz // n_rows + 1
    for rows in slices(n_rows, 2**19 // n_features):
        tile = read_rows(name, embeddings, rows)
        if not np.isfinite(tile.data if is_sparse(tile) else tile).all():
            from scipy.sparse import coo_array

            entries = coo_array(tile.astype(np.float64))
            first = np.isfinite(entries.data).argmin()
            raise ValueError(
                f"{name} is {entries.data[first]} at row "
                f"{rows.start + entries.row[first]}, column {entries.col[first]}. "
                "Embeddings must be finite: fix or remove that sample."
            )
