"""Check for images without detections, missing from the truth, or nearly identical."""

import math

import numpy as np

from skcmc._diagnostics._evidence import (
    P_REFUSE,
    P_WARN,
    binomial_tail,
    log_comb,
    refuse,
    report,
)
from skcmc._utils._arrays import Array, evenly_spaced, ratio
from skcmc._utils._messages import option, warn
from skcmc.detection._match_table import Matches
from skcmc.detection._table import BoxColumns, BoxTable

_FEWEST_SCATTERED, _LARGE_SHARE = 25, 0.1


def check_split(truth: BoxColumns, detected: BoxTable) -> None:
    """Report detections that cover only some images, as those of one split do."""
    if not (images := detected.images).is_listed or all(images.is_listed):
        return
    # A model that knows few classes lists only their images.
    is_listed = np.array(images.is_listed)
    is_seen = np.isin(truth.classes, truth.classes[is_listed[truth.images]])
    expected = np.flatnonzero(np.bincount(truth.images[is_seen]))
    listed = np.flatnonzero(is_listed[expected])
    n, k = len(expected), len(listed)
    if k in (0, n):
        return
    advice = "If the model ran on one split only, pass that split's truth: for VOC, a "
    advice += "list such as ImageSets/Main/test.txt."
    # The images before the first listed one and after the last count as one gap.
    gaps = np.diff(listed, append=listed[0] + n) - 1
    second, gap = np.sort(np.append(gaps, 0))[-2:].tolist()
    if gap > 4 * second:  # a model that misses whole scenes leaves several long gaps
        last = images.name(expected[listed[gaps.argmax()]])
        p_value = n * math.exp(log_comb(n - gap, k) - log_comb(n, k))
        # A short gap, as some published results have, changes little: only warn.
        if report(
            p_value if gap >= _LARGE_SHARE * n else max(p_value, P_WARN),
            f"A run of {gap} of {n} images with objects has no detections. The last "
            f"image with detections before it is {last}. {advice}",
        ):
            return
    # A weak model also skips images, but then has just one box in many of the others.
    counts = np.bincount(detected.columns.images)
    n_one, n_several = int(np.sum(counts == 1)), int(np.sum(counts > 1))
    if 3 * (n - k) >= n and min(n - k, n_several) >= max(_FEWEST_SCATTERED, 3 * n_one):
        warn(
            f"{n - k} of {n} images with objects have no detection, while most others "
            f"have several. Their objects count as missed. {advice}"
        )


def check_image_count(matches: Matches, statistic: str) -> None:
    """Refuse a rate per image if the truth does not list all images."""
    if matches.check_input and matches.images.lacks_empty_images:
        refuse(
            f"{statistic} counts false positives per image, but the truth's table "
            "lacks images without objects: the detections name some. List every such "
            "image in the table, as a row with its name and no box."
        )


def check_independent(matches: Matches) -> None:
    """Refuse to resample single images where neighbours are nearly the same."""
    if not matches.check_input or matches.images.groups is not None:
        return
    truth, detections = matches.truth, matches.ranking.detections
    n = len(matches.images)
    boxes = np.column_stack([_means(truth, c, n) for c in truth.shapes.corners.T])
    scores = _means(detections, detections.scores, n)[:, None]
    share, p_value = _neighbours_within(boxes, quantile=0.1)
    scores_vary = len(np.unique(scores[np.isfinite(scores)])) > 1
    scores_agree = not scores_vary or _neighbours_within(scores, 0.25)[1] <= P_WARN
    if share > 0.3 and p_value <= P_REFUSE and scores_agree:
        refuse(
            "Neighbouring images have nearly the same boxes and scores, as the frames "
            "of a clip or the slices of a scan do. Resampling them one by one would "
            "give an interval that is far too narrow. Pass the clip or patient of each "
            "image as " + option("groups") + "."
        )


def _means(boxes: BoxColumns, values: Array, n_images: int) -> Array:
    totals = np.bincount(boxes.images, values, n_images)
    return ratio(totals, np.bincount(boxes.images, minlength=n_images))


def _neighbours_within(features: Array, quantile: float) -> tuple[float, float]:
    """Return the share of neighbours that are closer than a quantile of random pairs.

    The second value is the p-value of that share, if the order were random.
    """
    features = features[np.isfinite(features).all(axis=1)]
    if (n := len(features) - 1) < 1:
        return 0, 1
    pairs = features[np.random.default_rng(0).integers(n + 1, size=(2, 2000))]
    distances = np.abs(pairs[0] - pairs[1]).sum(axis=1)
    limit = np.quantile(distances, quantile)
    steps = evenly_spaced(np.abs(np.diff(features, axis=0)).sum(axis=1), 2000)
    n_close = int(np.count_nonzero(steps <= limit))
    chance = max(quantile, np.mean(distances <= limit))
    return n_close / len(steps), binomial_tail(n_close, len(steps), chance)
