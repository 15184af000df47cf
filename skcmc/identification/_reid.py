"""Re-identification and retrieval, which rank gallery samples without fusing them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skcmc._diagnostics._scores import check_poor_search
from skcmc._diagnostics._searches import checked_search
from skcmc._search._blocks import Block
from skcmc._search._candidates import Candidates, refuse_lists
from skcmc._search._problem import Search
from skcmc._search._rows import as_scores
from skcmc._search._sweep import sweep
from skcmc._statistics._result import keeps_warnings
from skcmc._storage import public
from skcmc._utils._arrays import Array, positions_in_runs, run_starts
from skcmc._utils._labels import distinct
from skcmc._utils._validation import check_count, check_flag, check_option
from skcmc.identification._precision import METHODS
from skcmc.identification._ranking import rank_probes
from skcmc.identification._results import ReidResult
from skcmc.identification._statistics import average_precision


@public
def retrieval_average_precision_score(
    y_true: ArrayLike,
    y_score: Any,
    *,
    method: str = "step",
    average: str | None = "samples",
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    ties: str = "average",
    unmatched: str = "warn",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float | Array:
    """Return the mean average precision (mAP) of ranking the gallery's samples.

    Samples are never fused. Besides the usual rules, `ties` may be "group", which
    is :func:`sklearn.metrics.average_precision_score` of each row.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    method : {"step", "trapezoid"}, default="step"
        "step" is the mean precision at the mates. "trapezoid" averages it with the
        precision just before each mate, as the Market-1501 MATLAB code does.
    average : {"samples", "macro"} or None, default="samples"
        The mean over probes, the mean over identities, or each probe's AP.
    labels, score_type, ties, unmatched, cameras, \
    gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    float or ndarray of shape (n_probes,)
        A probe without a mate has AP 0, or NaN if it is ignored.

    Examples
    --------
    >>> from skcmc import retrieval_average_precision_score
    >>> retrieval_average_precision_score([1], [[4, 3, 2, 1]], labels=[2, 1, 3, 1])
    0.5
    """
    check_option("method", method, METHODS)
    check_option("average", average, ("samples", "macro", None))
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        unmatched=unmatched,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
        fusion=None,
    )
    table = rank_probes(search, ties, unmatched, method=method)
    by_probe = average_precision(table)
    if average is None:
        return np.where(table.is_ignored, np.nan, by_probe)
    if average == "samples":
        return table.mean(by_probe)
    _, codes = distinct(table.labels)
    sums, weights = (np.bincount(codes, table.counted * v) for v in (by_probe, 1))
    return float(np.mean(sums[weights > 0] / weights[weights > 0]))


@public
@keeps_warnings
def evaluate_reid(
    y_true: ArrayLike,
    y_score: Any,
    *,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    ties: str = "average",
    unmatched: str = "auto",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = -1,
    exclude: Any = None,
    method: str = "step",
    single_shot: bool = False,
    sample_weight: ArrayLike | None = None,
    max_cutoff: int = 100,
    n_jobs: int | None = None,
    verbose: bool = False,
    check_input: bool = True,
) -> ReidResult:
    """Return CMC, mAP and mINP by the Market-1501 protocol, from one pass.

    Gallery samples are ranked as they are, not fused as in :func:`cmc_rank_k`; the
    two can differ widely. With ``ties="group"``, AP is scikit-learn's and ranks
    are pessimistic.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    score_type : {"auto", "distance", "similarity"}, default="auto"
        Whether low or high scores are good. "auto" is "distance", but refuses scores
        that clearly run the other way.
    unmatched : {"auto", "ignore", "warn", "miss", "raise"}, default="auto"
        As in :func:`cmc_rank_k`. "auto" is "ignore", but refuses cameras that leave
        most probes without a mate. The result says how many had none.
    junk_label : int, str or None, default=-1
        Gallery entries with this label are left out. -1 also covers "-1".
    method : {"step", "trapezoid"}, default="step"
        "step" is the mean precision at the mates. "trapezoid" averages it with the
        precision just before each mate, as the Market-1501 MATLAB code does.
    single_shot : bool, default=False
        Give CUHK03's CMC: the exact expectation over drawing one gallery sample
        of each identity. mAP and mINP still use all samples. It keeps a number for
        each probe and identity, and is slow under "average" if most scores tie.
    labels, ties, cameras, gallery_cameras, exclude, sample_weight, max_cutoff, \
    n_jobs, verbose, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    ReidResult
        It keeps no reference to the scores.

    See Also
    --------
    PairwiseDistances : Pass embeddings in place of a matrix.
    EmbeddingScorer : The same statistics in cross-validation.

    References
    ----------
    L. Zheng et al., "Scalable Person Re-identification: A Benchmark", ICCV 2015.

    K. Musgrave et al., "A Metric Learning Reality Check", ECCV 2020.

    Examples
    --------
    >>> from skcmc import evaluate_reid
    >>> result = evaluate_reid(
    ...     [1, 2],
    ...     [[0.1, 0.2, 0.3], [0.1, 0.3, 0.2]],
    ...     labels=[1, 1, 2],
    ...     cameras=[0, 0],
    ...     gallery_cameras=[0, 1, 1],
    ... )
    >>> result.summary(["rank1", "map"])
    {'rank1': 0.5, 'map': 0.75}
    """
    check_option("method", method, METHODS)
    if check_flag("single_shot", single_shot):
        refuse_lists("single_shot", y_score)
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        unmatched=unmatched,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        sample_weight=sample_weight,
        check_input=check_input,
        fusion=None,
        assumed_type="distance",
    )
    table = rank_probes(
        search,
        ties,
        unmatched,
        method=method,
        single_shot=single_shot,
        keeps_non_mates=True,
        max_cutoff=check_count("max_cutoff", max_cutoff),
        n_jobs=n_jobs,
        verbose=verbose,
    )
    options = table.options | {"method": method, "single_shot": single_shot}
    return ReidResult(replace(table, options=options))


@public
def top_candidates(
    y_true: ArrayLike,
    y_score: Any,
    *,
    k: int = 10,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    check_input: bool = True,
) -> Candidates:
    """Return each probe's `k` best gallery entries that no rule leaves out.

    They come best first, without fusion, and equal scores are in column order. The
    scores are read in blocks.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe, which the camera rule needs.
    y_score : array-like of shape (n_probes, n_columns), PairwiseDistances or Candidates
        The score of each probe against each gallery entry.
    k : int, default=10
        The length of the lists. They are never longer than a row of `y_score`.
    labels, score_type, cameras, gallery_cameras, junk_label, exclude, n_jobs, \
    verbose, check_input
        As in :func:`evaluate_identification`. To see what :func:`evaluate_reid`
        ranks, pass ``score_type="distance"`` and ``junk_label=-1``.

    Returns
    -------
    Candidates
        Its `indices` are columns of `y_score`. Where the rules leave fewer than `k`,
        a list is padded with the index -1 and the worst score.

    Examples
    --------
    >>> from skcmc import top_candidates
    >>> top = top_candidates(["a"], [[0.2, 0.9, 0.5]], labels=["a", "b", "c"], k=2)
    >>> top.indices, top.scores
    (array([[1, 2]]), array([[0.9, 0.5]]))
    """
    check_count("k", k)
    search = checked_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        exclude=exclude,
        check_input=check_input,
        fusion=None,
    )
    gallery = search.gallery
    distances, indices = best_candidates(search, k, n_jobs, verbose)
    first = gallery.codes[gallery.places[indices[:, 0]]]
    if search.probes.indices is None and np.mean(first == search.probes.codes) < 0.5:
        check_poor_search(search)
    lists = Candidates(
        as_scores(distances, gallery.is_distance),
        indices,
        leave_one_out=search.probes.leave_one_out,
    )
    lists._is_distance = gallery.is_distance  # which constant rows would not show
    return lists


class _Best(NamedTuple):
    distances: Array
    indices: Array


def best_candidates(search: Search, k: int, n_jobs: int | None, verbose: bool) -> _Best:
    """Return the distances and the columns of each probe's top `k`."""
    reduce = partial(_best_of_block, k=min(int(k), search.gallery.row_length))
    return sweep(search, reduce, n_jobs=n_jobs, verbose=verbose)


def _best_of_block(block: Block, k: int) -> _Best:
    """Return each row's `k` best candidates, whether they are mates or not."""
    shape, last = (len(block), k), min(k, block.width) - 1
    best = _Best(np.full(shape, np.inf, block.mates.dtype), np.full(shape, -1))
    for chunk in block.chunks():
        first, distances = chunk.rows.start, chunk.non_mates
        mates = slice(*block.mate_rows.searchsorted([first, chunk.rows.stop]))
        at_mates = block.mate_rows[mates] - first, block.mate_columns[mates]
        is_candidate = block.is_non_mate(chunk.rows)
        distances[at_mates], is_candidate[at_mates] = block.mates[mates], True
        kth_best = np.partition(distances, last, axis=1)[:, last, None]
        is_candidate &= distances <= kth_best

        rows, columns = np.divmod(np.flatnonzero(is_candidate), block.width)
        counts = np.bincount(rows, minlength=len(distances))
        places = positions_in_runs(counts)
        # Sorting the rows of a padded matrix is several times faster than a lexsort.
        padded = np.full((len(counts), counts.max()), np.nan, distances.dtype)
        padded[rows, places] = distances[rows, columns]
        rows, places = rows[places < k], places[places < k]
        order = padded.argsort(axis=1, kind="stable")[rows, places]
        columns = columns[run_starts(counts)[rows] + order]
        best.distances[first + rows, places] = distances[rows, columns]
        found = block.candidates_at(first + rows, columns)
        best.indices[first + rows, places] = block.gallery.kept[found]
    return best
