"""The CMC that pooled genuine and impostor scores imply."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._storage import public
from skcmc._utils._arrays import Array, begins_run, slices
from skcmc._utils._validation import check_count
from skcmc.identification._rank_distributions import CELLS_AT_A_TIME
from skcmc.identification._results import as_curve
from skcmc.verification._input import prepare_pairs
from skcmc.verification._metrics import count_pairs
from skcmc.verification._results import roc_of
from skcmc.verification._roc import UNDER, UP_TO

_MOST_RANKS = 10**6


@public
def cmc_from_roc(
    y_true: ArrayLike,
    y_score: Any,
    *,
    gallery_size: int | None = None,
    max_rank: int | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> tuple[Array, Array]:
    """Return the CMC that the ROC implies if all scores were independent.

    Each search is taken as one genuine score and ``gallery_size - 1`` impostor
    scores drawn from the pool (Bolle et al. 2005), with ties in random order. A gap
    to :func:`cmc_curve` means that errors cluster; :func:`menagerie` shows on whom.
    On real tables its rank-1 was 3 to 7 points too low, so it cannot forecast.
    One identity's gallery samples are fused by their median.

    Parameters
    ----------
    y_true : array-like of shape (n_pairs,) or (n_probes,)
        For a list of pairs, whether each is genuine. For a matrix, the identity of
        each probe.
    y_score : array-like of shape (n_pairs,) or (n_probes, n_columns)
        A list of pairs, or a matrix or :class:`PairwiseDistances` of them.
    gallery_size : int, default=None
        Any number of identities; by default those of the matrix. A list of pairs
        needs it. Beyond the number of impostor scores, the curve is too high.
    max_rank : int, default=None
        The last rank to return. It bounds time and memory, whatever the gallery. A
        curve has at most a million ranks.
    pos_label, labels, score_type, fusion, cameras, \
    gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_verification`.

    Returns
    -------
    ranks : ndarray of int
        1 to `gallery_size`, or to `max_rank`.
    rates : ndarray of float
        The expected recognition rate at each rank.

    References
    ----------
    R. M. Bolle et al., "The Relation between the ROC Curve and the CMC", AutoID 2005.

    Examples
    --------
    >>> from skcmc import cmc_from_roc
    >>> cmc_from_roc([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9], gallery_size=3)
    (array([1, 2, 3]), array([0.625, 0.875, 1.   ]))
    """
    if gallery_size is not None:
        check_count("gallery_size", gallery_size)
    if max_rank is not None:
        check_count("max_rank", max_rank)
    pairs, search = prepare_pairs(
        y_true,
        y_score,
        pos_label=pos_label,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
    )
    if gallery_size is None:
        if search is None:
            raise ValueError("A list of pairs has no gallery. Pass gallery_size.")
        gallery_size = len(search.gallery.identities)
    if (n_ranks := min(gallery_size, max_rank or gallery_size)) > _MOST_RANKS:
        raise ValueError(
            f"A curve of {n_ranks:,} ranks is past the limit of {_MOST_RANKS:,}. Pass "
            "a lower max_rank, which works with any gallery_size."
        )
    _, tp, fp = roc_of(count_pairs(pairs, search)).corners
    under, up_to = fp[UNDER] / fp[-1], fp[UP_TO] / fp[-1]
    shares = (tp[UP_TO] - tp[UNDER]) / tp[-1]
    mass = _independent_gallery(under, up_to, shares, int(gallery_size), int(n_ranks))
    return as_curve(mass, 1.0 if n_ranks == gallery_size else min(mass.sum(), 1), None)


def _independent_gallery(
    low: Array, high: Array, weights: Array, gallery_size: int, n_ranks: int
) -> Array:
    """Return the weight at the first ranks if non-mates were drawn independently.

    A non-mate beats a mate with a chance from `low` to `high`, the false accept
    rates on either side of the mate's score; ties make it uniform between them.
    The number that do so is binomial (Bolle et al. 2005).
    """
    from scipy.special import betaln

    # Mates with no impostor between them have the same chances.
    starts = np.flatnonzero(begins_run(low, high))
    low, high, weights = low[starts], high[starts], np.add.reduceat(weights, starts)
    n = gallery_size - 1
    firsts = (n * low - _half_width(n, low)).clip(min=0).astype(int)
    lasts = (n * high + _half_width(n, high)).clip(max=n_ranks - 1).astype(int)
    widths = lasts + 1 - firsts
    counts, mass = np.arange(n_ranks), np.zeros(n_ranks)
    log_ways = -np.log(n + 1.0) - betaln(counts + 1.0, n - counts + 1.0)
    # Mates whose likely ranks span about as many places are handled together.
    magnitudes = np.frexp(widths.clip(min=0))[1]
    for magnitude in np.unique(magnitudes[widths > 0]):
        alike = np.flatnonzero(magnitudes == magnitude)
        width = int(widths[alike].max())
        for chunk in slices(len(alike), CELLS_AT_A_TIME // width):
            mates = alike[chunk]
            ahead = firsts[mates, None].clip(max=n_ranks - width) + counts[:width]
            chances = _binomial(ahead, n, low[mates, None], high[mates, None], log_ways)
            np.add.at(mass, ahead.ravel(), (chances * weights[mates, None]).ravel())
    return mass


def _half_width(n: int, rate: Array) -> Array:
    """Return the deviation that a binomial count exceeds with a chance under 1e-17.

    The bound is Bernstein's inequality.
    """
    return 14 + np.sqrt(14**2 + 80 * n * rate * (1 - rate))


def _binomial(ahead: Array, n: int, low: Array, high: Array, log_ways: Array) -> Array:
    """Return the binomial chance of each `ahead`, averaged over a range of rates."""
    from scipy.special import betainc, xlog1py, xlogy

    rate, span = (low + high) / 2, (high - low) * (n + 1)
    chances = np.exp(log_ways[ahead] + xlogy(ahead, rate) + xlog1py(n - ahead, -rate))
    wide = np.flatnonzero(span > 1e-6)
    start, stop = (
        betainc(ahead[wide] + 1, n - ahead[wide] + 1, end[wide]) for end in (low, high)
    )
    chances[wide] = (stop - start).clip(min=0) / span[wide]
    return chances
