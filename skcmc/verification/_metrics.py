"""The public functions of verification."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._diagnostics._scores import (
    check_pair_direction,
    check_poor_search,
    count_identities,
)
from skcmc._search._problem import Search
from skcmc._search._rows import as_distances, float_type
from skcmc._statistics._result import keeps_warnings
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._messages import wording
from skcmc._utils._validation import (
    as_numbers,
    check_count,
    check_flag,
    check_fraction,
    check_length,
    to_host,
)
from skcmc.verification._input import listed_pairs, prepare_pairs
from skcmc.verification._pair_distances import Pairs
from skcmc.verification._results import VerificationResult


@public
@keeps_warnings
def evaluate_verification(
    y_true: ArrayLike,
    y_score: Any,
    *,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = None,
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    identities: ArrayLike | None = None,
    check_input: bool = True,
) -> VerificationResult:
    """Count genuine and impostor pairs once, and return all verification statistics.

    Parameters
    ----------
    y_true : array-like of shape (n_pairs,) or (n_probes,)
        For a list of pairs, whether each is genuine. For a matrix, the identity of
        each probe.
    y_score : array-like of shape (n_pairs,) or (n_probes, n_columns)
        A list of pairs, or the matrix or :class:`PairwiseDistances` that gives the
        CMC, every entry of which is a pair. Two columns need `labels`.
    pos_label : int or str, default=None
        The label of genuine pairs in a list. It may be omitted for booleans, 0/1
        and -1/1.
    fusion : {"median", "mean", "best"} or None, default=None
        How the scores of one identity's gallery samples in a matrix become one
        pair. None keeps each sample a pair.
    sample_weight : array-like of shape (n_pairs,) or (n_probes,), default=None
        The weight of each listed pair, or of all pairs of each probe.
    identities : array-like of shape (n_pairs, 2), default=None
        The two people in each pair of a list, which affect only the intervals.
        Without it, those take the pairs as independent, and are too narrow if people
        recur.
    labels, score_type, cameras, gallery_cameras, junk_label, exclude, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    VerificationResult
        It keeps its own copy of the scores. Where that and the ROC would take over
        a quarter of scikit-learn's `working_memory`, a matrix is read again when
        needed instead, and refused if it has changed.

    See Also
    --------
    equal_error_rate, tar_at_far : One statistic as a single number.
    VerificationDisplay : Draw the ROC, the DET curve or the scores.

    References
    ----------
    N. Brümmer and J. du Preez, "Application-independent evaluation of speaker
    detection", Computer Speech and Language 20(2-3), 2006.

    Examples
    --------
    >>> from skcmc import evaluate_verification
    >>> evaluate_verification([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9])
    Verification: 2 genuine and 2 impostor pairs
    score_type='similarity'
    These pairs cannot resolve a FAR under 0.5.
      auc                0.7500
      average_precision  0.8333
      eer                0.5000
      d_prime            1.5460
      tar@0.1               nan
      tar@0.01              nan
      tar@0.001             nan
    """
    pairs, search = prepare_pairs(
        y_true,
        y_score,
        pos_label=pos_label,
        identities=identities,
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
    return count_pairs(pairs, search)


@public
def equal_error_rate(
    y_true: ArrayLike,
    y_score: Any,
    *,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = None,
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float:
    """Return the rate at which false accepts and false rejects are equally likely.

    It is where the ROC, its points joined by straight lines, crosses FAR = FRR.
    Lower is better, so give ``make_scorer`` ``greater_is_better=False``.

    Parameters
    ----------
    y_true : array-like of shape (n_pairs,) or (n_probes,)
        For a list of pairs, whether each is genuine. For a matrix, the identity of
        each probe.
    y_score : array-like of shape (n_pairs,) or (n_probes, n_columns)
        A list of pairs, or a matrix or :class:`PairwiseDistances` of them.
    pos_label, labels, score_type, fusion, cameras, \
    gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_verification`.

    Returns
    -------
    float
        The EER.

    Examples
    --------
    >>> from skcmc import equal_error_rate
    >>> equal_error_rate([0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 8, 5, 6, 7, 9])
    0.25
    """
    result = evaluate_verification(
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
    return result.eer


@public
def tar_at_far(
    y_true: ArrayLike,
    y_score: Any,
    *,
    far: float = 1e-3,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = None,
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float:
    """Return the best true accept rate of any threshold within a false accept rate.

    Parameters
    ----------
    y_true : array-like of shape (n_pairs,) or (n_probes,)
        For a list of pairs, whether each is genuine. For a matrix, the identity of
        each probe.
    y_score : array-like of shape (n_pairs,) or (n_probes, n_columns)
        A list of pairs, or a matrix or :class:`PairwiseDistances` of them.
    far : float, default=0.001
        The highest share of impostor pairs that may be accepted. There is a
        warning if one accepted pair would exceed it.
    pos_label, labels, score_type, fusion, cameras, \
    gallery_cameras, junk_label, exclude, sample_weight, check_input
        As in :func:`evaluate_verification`.

    Returns
    -------
    float
        A rate that a real threshold gives, never an interpolated one.

    Examples
    --------
    >>> from skcmc import tar_at_far
    >>> tar_at_far([0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 8, 5, 6, 7, 9], far=0.25)
    1.0
    """
    check_fraction("far", far)
    result = evaluate_verification(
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
    return result.tar_at_far(far)


@public
def verification_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    cv: Any = 10,
    average: bool = True,
    groups: ArrayLike | None = None,
    pos_label: Any = None,
    score_type: str = "auto",
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> float | Array:
    """Return the accuracy of a list of pairs by LFW's protocol.

    Each fold is scored at the threshold that has the best accuracy on the others.

    Parameters
    ----------
    y_true : array-like of shape (n_pairs,)
        Whether each pair is genuine.
    y_score : array-like of shape (n_pairs,)
        The score of each pair.
    cv : int, splitter or iterable of (train, test) indices, default=10
        An integer means that many stratified folds, without shuffling. On LFW's
        list, those are its own folds.
    average : bool, default=True
        Whether to return the mean over the folds, or the accuracy of each.
    groups : array-like of shape (n_pairs,), default=None
        The groups of a splitter that takes them.
    pos_label, score_type, sample_weight, check_input
        As in :func:`evaluate_verification`.

    Returns
    -------
    float or ndarray of shape (n_folds,)
        The share of pairs decided correctly.

    References
    ----------
    G. B. Huang et al., "Labeled Faces in the Wild", Technical Report 07-49, University
    of Massachusetts, Amherst, 2007.

    Examples
    --------
    >>> from skcmc import verification_accuracy_score
    >>> y, scores = [1, 0, 1, 0, 1, 0], [0.9, 0.1, 0.8, 0.3, 0.4, 0.2]
    >>> verification_accuracy_score(y, scores, cv=3, average=False)
    array([1. , 1. , 0.5])
    """
    check_flag("average", average)
    scores = _check_list(y_score)
    pairs = listed_pairs(y_true, scores, pos_label, score_type, sample_weight)
    if check_flag("check_input", check_input):
        count_pairs(pairs, None)  # which checks the direction
    wide = np.promote_types(float_type(scores), float)
    distances = as_distances(scores, pairs.is_distance, wide)
    is_genuine = pairs.labels
    weights = np.ones(len(distances)) if pairs.weights is None else pairs.weights

    accuracies = []
    for fold, indices in enumerate(_folds(cv, is_genuine, groups)):
        train, test = map(to_host, indices)
        kinds = is_genuine[train][weights[train] > 0]
        if kinds.all() or not kinds.any() or not weights[test].any():
            raise ValueError(
                f"Fold {fold} of cv has no pair to score, or leaves no genuine or no "
                "impostor pair to choose its threshold on. Pass an integer as cv, "
                "or add pairs."
            )
        train_weights = None if pairs.weights is None else weights[train]
        training = listed_pairs(
            is_genuine[train], distances[train], None, "distance", train_weights
        )
        threshold = VerificationResult(training).threshold_at_best_accuracy()
        is_right = (distances[test] <= threshold) == is_genuine[test]
        accuracies.append(np.average(is_right, weights=weights[test]))
    if not accuracies:
        raise ValueError("cv gave no fold. Pass an integer, a splitter or a list.")
    return float(np.mean(accuracies)) if average else np.array(accuracies)


def count_pairs(pairs: Pairs, search: Search | None) -> VerificationResult:
    """Return the result, and check whether a poor one comes from misread scores."""
    result = VerificationResult(pairs)
    if search is not None:
        if result.auc < 0.75:
            check_poor_search(search)
    elif not pairs.direction_is_known and result.auc < 0.5:
        n_genuine = count_identities(pairs.labels)
        if pairs.identities is not None:
            n_genuine = len(np.unique(pairs.identities[pairs.labels]))
        hint = wording(python=" Or pos_label may name the impostors.", command_line="")
        check_pair_direction(
            result.auc, n_genuine, pairs.n_impostors, pairs.is_distance, hint
        )
    return result


def _check_list(y_score: Any) -> Array:
    shape = getattr(y_score, "shape", None) or as_numbers("y_score", y_score).shape
    if len(shape) not in (1, 2) or (len(shape) == 2 and 1 not in shape):
        raise ValueError(
            f"y_score must be a list with one score per pair; got shape {tuple(shape)}."
            " For pairs of rows, pass sklearn.metrics.pairwise.paired_distances(a, b) "
            "with score_type='distance'."
        )
    return as_numbers("y_score", y_score).reshape(-1)


def _folds(cv: Any, is_genuine: Array, groups: Any) -> Any:
    from sklearn.model_selection import check_cv

    if not (hasattr(cv, "split") or np.iterable(cv)) or isinstance(cv, str):
        n_commoner = int(np.bincount(is_genuine).max())
        if check_count("cv", cv, minimum=2) > n_commoner:
            raise ValueError(
                f"cv={cv} is more folds than the {n_commoner} pairs of the commoner "
                "kind. Pass fewer folds, or cv=LeaveOneOut()."
            )
        if groups is not None:
            raise ValueError(
                f"cv={cv} means stratified folds, which take no groups. Pass "
                "cv=GroupKFold() or cv=LeaveOneGroupOut()."
            )
    elif np.iterable(cv) and not isinstance(cv, Iterator) and any(map(np.isscalar, cv)):
        raise ValueError(
            "cv holds single values, not (train, test) indices. If they number each "
            "pair's fold, pass cv=PredefinedSplit(folds)."
        )
    if (groups := to_host(groups)) is not None:
        check_length("groups", np.atleast_1d(groups), len(is_genuine), "pair")
    return check_cv(cv, is_genuine, classifier=True).split(
        is_genuine, is_genuine, groups
    )
