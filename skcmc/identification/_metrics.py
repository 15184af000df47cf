"""The public functions of closed-set and open-set identification."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from skcmc._diagnostics._searches import checked_search
from skcmc._statistics._result import keeps_warnings
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._validation import check_count, check_fraction, check_option
from skcmc.identification._counting import TIES
from skcmc.identification._ranking import rank_probes
from skcmc.identification._results import IdentificationResult
from skcmc.identification._statistics import cmc_auc, rank_k


@public
@keeps_warnings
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
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    max_cutoff: int = 100,
    n_jobs: int | None = None,
    verbose: bool = False,
    check_input: bool = True,
) -> IdentificationResult:
    """Rank every probe once, and return all identification statistics.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, or use :func:`evaluate_reid`.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_probes, n_columns)
        The identity of each probe: integers, strings or categoricals. Or a boolean,
        0/1 or sparse matrix that marks each probe's mates. That takes no `labels`,
        and nothing is fused.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry: an array, data frame,
        tensor or memory map. It is read in row blocks and never modified.
        Infinities rank, but a probe that has only the worst one is never found. NaN
        is an error. :class:`Candidates` holds only the best.
    labels : array-like of shape (n_columns,), default=None
        The identity of each column; repeats are several samples of one identity.
        By default a data frame's column names, or else the sorted values of
        `y_true` if there are as many as columns.
    score_type : {"auto", "similarity", "distance"}, default="auto"
        Whether high or low scores are good. "auto" is "distance" for a
        :class:`PairwiseDistances` and "similarity" for anything else, and refuses
        scores that clearly run the other way.
    fusion : {"median", "mean", "best"} or None, default="median"
        How the scores of one identity's gallery samples become one. None ranks
        the samples themselves, as re-identification does; the first mate counts.
    ties : {"average", "pessimistic", "optimistic", "first", "last"}, default="average"
        "average" is the exact expectation over random orders of tied candidates.
        With the others the mate loses, the mate wins, the earlier column wins or
        the later column wins. A fused identity stands at its first column.
    unmatched : {"warn", "miss", "ignore", "raise"}, default="warn"
        What to do with probes that have no mate in the gallery: count them as
        never found, with or without a warning, leave them out, or refuse them.
    cameras : array-like of shape (n_probes,), default=None
        The camera of each probe. Gallery entries with the probe's identity and
        camera are left out for that probe.
    gallery_cameras : array-like of shape (n_columns,), default=None
        The camera of each column.
    junk_label : int or str, default=None
        Gallery entries with this label are left out. -1 also covers "-1".
    exclude : {array-like, sparse matrix} of shape (n_probes, n_columns), default=None
        True for each pair to leave out, whose score may then be NaN.
    sample_weight : array-like of shape (n_probes,), default=None
        The weight of each probe.
    max_cutoff : int, default=100
        The largest k that ``precision@k``, ``map@k`` and ``ndcg@k`` can be asked for.
        The result keeps the mates among that many places. It limits neither
        ``rank<k>`` nor ``map@r``.
    n_jobs : int, default=None
        The number of workers that share the blocks: threads, unless
        :class:`joblib.parallel_config` names another backend.
    verbose : bool, default=False
        Whether to show a progress bar on stderr.
    check_input : bool, default=True
        Whether to refuse input that is clearly being misread, such as probes that
        meet themselves. False takes it as it is. Invalid input is always refused.

    Returns
    -------
    IdentificationResult
        It keeps no reference to the scores.

    See Also
    --------
    cmc_rank_k : One rank as a single number.
    CMCDisplay : Draw the CMC of the result.

    References
    ----------
    P. J. Phillips, P. Grother and R. Micheals, "Evaluation Methods in Face
    Recognition", in Handbook of Face Recognition, 2nd edition, 2011.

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
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        unmatched=unmatched,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
    )
    method = "step" if search.gallery.fuser is None else None
    return IdentificationResult(
        rank_probes(
            search,
            ties,
            unmatched,
            method=method,
            keeps_non_mates=True,
            max_cutoff=check_count("max_cutoff", max_cutoff),
            n_jobs=n_jobs,
            verbose=verbose,
        )
    )


@public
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
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float:
    """Return the share of probes whose mate is among the top `k` candidates.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, as re-identification does; the two can
    differ widely.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    k : int, default=1
        The number of top candidates that count. It may exceed the gallery's size.
    labels, score_type, fusion, ties, unmatched, \
    cameras, gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_identification`.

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
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        unmatched=unmatched,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
    )
    table = rank_probes(search, ties, unmatched, ranks_only=True)
    return table.mean(rank_k(table, int(k)))


@public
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
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> tuple[Array, Array]:
    """Return the cumulative match characteristic: the recognition rate at each rank.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, as re-identification does.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    max_rank : int, default=None
        The last rank to return. The curve never runs past the last candidate.
    gallery_size : int, default=None
        Give the exact expected curve for a gallery of the mate and
        ``gallery_size - 1`` other identities drawn at random, so that data sets
        of different sizes compare. It needs one candidate per identity.
    labels, score_type, fusion, ties, unmatched, \
    cameras, gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    ranks : ndarray of int
        1, 2, 3, ...
    rates : ndarray of float
        The share of probes whose mate is found by each rank.

    See Also
    --------
    CMCDisplay : Draw the curve.
    sklearn.metrics.top_k_accuracy_score : One point of it, for a classifier.

    Examples
    --------
    >>> from skcmc import cmc_curve
    >>> cmc_curve([0, 1], [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]], labels=[0, 1, 2])
    (array([1, 2, 3]), array([0.5, 1. , 1. ]))
    """
    for name, count in (("max_rank", max_rank), ("gallery_size", gallery_size)):
        if count is not None:
            check_count(name, count)
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        unmatched=unmatched,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
    )
    result = IdentificationResult(rank_probes(search, ties, unmatched, ranks_only=True))
    return result.cmc_curve(max_rank=max_rank, gallery_size=gallery_size)


@public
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
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float:
    """Return the mean recognition rate over ranks 1 to n - 1, of n candidates.

    Several gallery samples of one identity are fused by their median. Pass
    ``fusion=None`` to rank samples, as re-identification does.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    labels, score_type, fusion, ties, unmatched, \
    cameras, gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    float
        1 for a perfect ranking. With one mate per probe, 0.5 for a random one.

    Examples
    --------
    >>> from skcmc import cmc_auc_score
    >>> cmc_auc_score([0, 1], [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]], labels=[0, 1, 2])
    0.75
    """
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        unmatched=unmatched,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
    )
    if len(search.gallery.candidate_codes) < 2:
        raise ValueError(
            "The gallery has one candidate, so the area under the CMC is undefined. "
            "Enrol more than one identity."
        )
    table = rank_probes(search, ties, unmatched, ranks_only=True)
    return table.mean(cmc_auc(table))


@public
def dir_at_fpir(
    y_true: ArrayLike,
    y_score: Any,
    *,
    fpir: float = 0.01,
    k: int = 1,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float:
    """Return the best detection and identification rate (DIR) within an FPIR.

    Probes without a mate are the non-mated searches, and the false positive
    identification rate (FPIR) is the share of them whose best score is accepted.
    DIR is the share of the others whose mate is accepted and within rank `k`.
    Several gallery samples of one identity are fused by their median.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    fpir : float, default=0.01
        The highest FPIR allowed. It warns if one accepted probe would exceed it.
    k : int, default=1
        The number of top candidates that count. It may exceed the gallery's size.
    labels, score_type, fusion, ties, cameras, \
    gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    float
        A rate that a real threshold gives, never an interpolated one.

    See Also
    --------
    open_set_curve : The DIR and the FPIR at every threshold.
    OpenSetDisplay : Draw that curve.

    References
    ----------
    P. J. Phillips, P. Grother and R. Micheals, "Evaluation Methods in Face
    Recognition", in Handbook of Face Recognition, 2nd edition, 2011.

    Examples
    --------
    >>> from skcmc import dir_at_fpir
    >>> scores = [[0.9, 0.1], [0.7, 0.8], [0.6, 0.2], [0.3, 0.1]]
    >>> dir_at_fpir([1, 1, 8, 9], scores, labels=[1, 2], fpir=0.5)
    0.5
    """
    check_fraction("fpir", fpir)
    check_count("k", k)
    search = checked_search(
        y_true,
        y_score,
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
    return IdentificationResult(rank_probes(search, ties, "miss")).dir_at_fpir(fpir, k)


@public
def open_set_curve(
    y_true: ArrayLike,
    y_score: Any,
    *,
    k: int = 1,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> tuple[Array, Array, Array]:
    """Return FPIR and DIR, as :func:`dir_at_fpir` defines them, at every threshold.

    Several gallery samples of one identity are fused by their median.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    k : int, default=1
        The number of top candidates that count. It may exceed the gallery's size.
    labels, score_type, fusion, ties, cameras, \
    gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    fpir : ndarray
        The false positive identification rates, ascending from 0 to 1.
    dir : ndarray
        The detection and identification rates.
    thresholds : ndarray
        An infinity that accepts nothing, then the scores of the probes' mates and
        best candidates, from strict to lenient.

    Examples
    --------
    >>> from skcmc import open_set_curve
    >>> open_set_curve([1, 9], [[0.9, 0.1], [0.6, 0.2]], labels=[1, 2])
    (array([0., 0., 1.]), array([0., 1., 1.]), array([inf, 0.9, 0.6]))
    """
    check_count("k", k)
    search = checked_search(
        y_true,
        y_score,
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
    return IdentificationResult(rank_probes(search, ties, "miss")).open_set_curve(k)
