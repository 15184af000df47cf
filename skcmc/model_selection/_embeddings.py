"""Searching the samples that an embedding model transforms among each other."""

from typing import Any

import numpy as np

from skcmc._arrays import Array
from skcmc._labels import as_labels
from skcmc._scores._pairwise import Metric, PairwiseDistances
from skcmc._validation import as_numbers, check_length, check_weights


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
) -> dict[str, Any]:
    """Return a metric's arguments: leave-one-out, or `is_probe` against the rest."""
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
        return {
            "y_true": y,
            "y_score": everything,
            "cameras": cameras,
            "sample_weight": weights,
        }

    probes = _check_mask(is_probe, len(y))
    points = everything.X
    problem: dict[str, Any] = {
        "y_true": y[probes],
        "labels": y[~probes],
        "score_type": "distance",
    }
    if metric == "precomputed":
        problem["y_score"] = np.asarray(points)[probes][:, ~probes]
    else:
        problem["y_score"] = PairwiseDistances(
            points[probes], points[~probes], metric=metric, metric_params=metric_params
        )
    if cameras is not None:
        problem |= {"cameras": cameras[probes], "gallery_cameras": cameras[~probes]}
    return problem | {"sample_weight": None if weights is None else weights[probes]}


def _check_mask(is_probe: Any, n_samples: int) -> Array:
    mask = as_numbers("is_probe", is_probe)
    if mask.ndim != 1 or not np.isin(mask, (0, 1)).all():
        raise ValueError("is_probe must hold one boolean a sample, not indices.")
    check_length("is_probe", mask, n_samples, "sample")
    if mask.all() or not mask.any():
        raise ValueError(
            f"is_probe marks {np.count_nonzero(mask)} of {n_samples} samples. Every "
            "test fold needs both probes and a gallery."
        )
    return mask.astype(bool)
