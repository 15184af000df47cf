"""The CMC and the figures read from it."""

from typing import Any

from numpy.typing import ArrayLike

from skcmc._arrays import Array
from skcmc._scores._parameters import score_parameters
from skcmc._scores._prepare import prepare_search
from skcmc._validation import check_count, check_option
from skcmc.identification._counting import TIES
from skcmc.identification._probe_table import rank_probes
from skcmc.identification._results import IdentificationResult


@score_parameters
def cmc_rank_k(
    y_true: ArrayLike,
    y_score: Any,
    *,
    k: int = 1,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    unmatched: str = "warn",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of probes whose mate is among the top `k` candidates.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, as re-identification does; the two can
    differ widely.

    Parameters
    ----------
    {y_true} {y_score} {k} {labels} {score_type} {fusion} {ties} {unmatched}
    {cameras} {gallery_cameras} {junk_label} {sample_weight}

    Returns
    -------
    float
        The recognition rate at rank `k`, which is 1 minus the top-k error.

    See Also
    --------
    CMCScorer : The same for cross-validation, also when folds lack classes.

    Examples
    --------
    >>> from skcmc import cmc_rank_k
    >>> scores = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]]
    >>> cmc_rank_k(["ann", "bo"], scores, labels=["ann", "bo", "cy"])
    0.5
    >>> cmc_rank_k(["ann", "bo"], scores, labels=["ann", "bo", "cy"], k=2)
    1.0
    """
    check_count("k", k)
    search = prepare_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        sample_weight=sample_weight,
    )
    return IdentificationResult(rank_probes(search, ties, unmatched)).rank_k(k)


@score_parameters
def cmc_curve(
    y_true: ArrayLike,
    y_score: Any,
    *,
    max_rank: int | None = None,
    gallery_size: int | None = None,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    unmatched: str = "warn",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return the cumulative match characteristic: the recognition rate at each rank.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, as re-identification does.

    Parameters
    ----------
    {y_true} {y_score}
    max_rank : int, default=None
        The last rank to return. The curve never runs past the last candidate.
    gallery_size : int, default=None
        Give the exact expected curve for a gallery of the mate and
        ``gallery_size - 1`` other identities drawn at random, so that data sets
        of different sizes compare. It needs one candidate an identity.
    {labels} {score_type} {fusion} {ties} {unmatched}
    {cameras} {gallery_cameras} {junk_label} {sample_weight}

    Returns
    -------
    ranks : ndarray of int
        1, 2, 3, ...
    rates : ndarray of float
        The share of probes whose mate is found by each rank.

    Examples
    --------
    >>> from skcmc import cmc_curve
    >>> cmc_curve([0, 1], [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]], labels=[0, 1, 2])
    (array([1, 2, 3]), array([0.5, 1. , 1. ]))
    """
    for name, count in (("max_rank", max_rank), ("gallery_size", gallery_size)):
        if count is not None:
            check_count(name, count)
    search = prepare_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        sample_weight=sample_weight,
    )
    result = IdentificationResult(rank_probes(search, ties, unmatched))
    return result.cmc_curve(max_rank=max_rank, gallery_size=gallery_size)


@score_parameters
def cmc_auc_score(
    y_true: ArrayLike,
    y_score: Any,
    *,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    unmatched: str = "warn",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean recognition rate over ranks 1 to n - 1, of n candidates.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, as re-identification does.

    Parameters
    ----------
    {y_true} {y_score} {labels} {score_type} {fusion} {ties} {unmatched}
    {cameras} {gallery_cameras} {junk_label} {sample_weight}

    Returns
    -------
    float
        1 for a perfect ranking. With one mate a probe, 0.5 for a random one.

    Examples
    --------
    >>> from skcmc import cmc_auc_score
    >>> cmc_auc_score([0, 1], [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]], labels=[0, 1, 2])
    0.75
    """
    search = prepare_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        sample_weight=sample_weight,
    )
    if len(search.gallery.candidate_codes) < 2:
        raise ValueError(
            "The gallery has one candidate, so the area under the CMC is undefined. "
            "Enrol more than one identity."
        )
    table = rank_probes(search, ties, unmatched)
    return table.mean(table.areas())


@score_parameters
def evaluate_identification(
    y_true: ArrayLike,
    y_score: Any,
    *,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    unmatched: str = "warn",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> IdentificationResult:
    """Rank every probe once, and return all identification figures.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, or use :func:`evaluate_reid`.

    Parameters
    ----------
    {y_true} {y_score} {labels} {score_type} {fusion} {ties} {unmatched}
    {cameras} {gallery_cameras} {junk_label} {sample_weight} {n_jobs} {verbose}

    Returns
    -------
    IdentificationResult
        It keeps no reference to the scores.

    Examples
    --------
    >>> from skcmc import evaluate_identification
    >>> evaluate_identification(["ann", "bo"], [[0.9, 0.1], [0.6, 0.4]])
    Identification: 2 probes, 2 candidates
    score_type='similarity', fusion='median', ties='average', unmatched='warn'
      rank1    0.5000
      rank5    1.0000
      rank10   1.0000
      rank20   1.0000
      cmc_auc  0.5000
    """
    check_option("ties", ties, TIES)
    search = prepare_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        sample_weight=sample_weight,
    )
    method = "step" if search.gallery.fuser is None else None
    return IdentificationResult(
        rank_probes(
            search, ties, unmatched, method=method, n_jobs=n_jobs, verbose=verbose
        )
    )
