"""Score thresholds, for all classes or for each."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from skcmc._arrays import Array
from skcmc._validation import check_number

ScoreThreshold = float | Mapping[Any, float] | None


def is_kept(
    scores: Array, classes: Array, labels: Array, threshold: ScoreThreshold
) -> Array:
    """Flag the scores that reach their class's threshold, in their own precision."""
    limits = np.full(len(labels), -np.inf)
    if isinstance(threshold, Mapping):
        by_label = copy(threshold)  # a look-up would add keys to a defaultdict
        for code in np.flatnonzero(np.bincount(classes)):
            label = labels.item(code)
            try:
                limits[code] = check_number(
                    f"score_threshold[{label!r}]", by_label[label]
                )
            except KeyError:
                raise ValueError(
                    f"score_threshold has no entry for the detected class {label!r}. "
                    "Add one, or pass a collections.defaultdict."
                ) from None
    elif threshold is not None:
        limits[:] = check_number("score_threshold", threshold)
    with np.errstate(over="ignore"):
        return scores >= limits.astype(scores.dtype)[classes]
