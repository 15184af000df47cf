"""Validate a score matrix and its labels, and turn them into a `Search`."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from skcmc._search._candidates import Candidates, check_in_gallery
from skcmc._search._distances import Distances
from skcmc._search._frames import check_same_pairs, column_names
from skcmc._search._fusion import FUSIONS
from skcmc._search._gallery import Gallery, Probes
from skcmc._search._masks import Mask, as_mask, row_counts
from skcmc._search._pairing import count_mates
from skcmc._search._pairwise import PairwiseDistances, open_distances
from skcmc._search._problem import NoMateError, Search
from skcmc._search._rows import as_floats, as_row_table, is_sparse, refuse_nan
from skcmc._utils._arrays import Array
from skcmc._utils._labels import (
    as_label_vector,
    as_labels,
    check_comparable,
    distinct,
    encode,
    is_text,
    preview,
)
from skcmc._utils._messages import option
from skcmc._utils._validation import (
    as_numbers,
    check_length,
    check_option,
    check_weights,
    to_host,
)

SCORE_TYPES = ("auto", "similarity", "distance")


def prepare_search(
    y_true: Any,
    y_score: Any,
    *,
    labels: Any = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    cameras: Any = None,
    gallery_cameras: Any = None,
    junk_label: object = None,
    exclude: Any = None,
    sample_weight: Any = None,
    assumed_type: str | None = None,
) -> Search:
    """Validate all arguments, and code the labels. The scores are read later.

    `assumed_type` overrides what ``score_type="auto"`` means for this input.
    """
    check_option("score_type", score_type, SCORE_TYPES)
    check_option("fusion", fusion, FUSIONS)
    if not isinstance(y_score, PairwiseDistances | Candidates):
        y_score = as_row_table("y_score", y_score)
    relevant = None
    if marks_mates(y_true, y_score):
        relevant, shape = _check_mate_matrix(y_true, y_score, labels, junk_label)
        y_true, labels = np.arange(shape[0]), np.arange(shape[1])
    else:
        y_true, y_score, labels = _check_labels(y_true, y_score, labels)
    rows, distance_function, is_distance = _open_scores(
        y_score, assumed_type if score_type == "auto" else score_type
    )
    if labels is None:
        labels = _infer_labels(y_true, y_score)
    shape = len(y_true), len(labels)
    if relevant is None:
        check_comparable("y_true", y_true, "labels", labels)

    leave_one_out = _is_leave_one_out(y_score)
    if leave_one_out and gallery_cameras is None:
        gallery_cameras = cameras
    if cameras is not None or gallery_cameras is not None:
        cameras, gallery_cameras = _code_cameras(cameras, gallery_cameras, shape)
    is_lists = isinstance(y_score, Candidates)
    gallery = Gallery(
        labels,
        gallery_cameras,
        _is_junk(labels, junk_label),
        fusion=fusion,
        is_distance=is_distance,
        distance_function=distance_function,
        list_length=y_score.scores.shape[1] if is_lists else None,
    )
    if relevant is None:
        codes = encode(y_true, gallery.identities)
    else:  # only the sign matters: -1 is a probe without a mate
        codes = np.sign(row_counts(relevant)) - 1
    excluded = None
    if exclude is not None:
        excluded = as_mask("exclude", exclude, shape)
        check_same_pairs("exclude", exclude, y_score)
    probes = Probes(
        rows, np.arange(len(y_true)), codes, cameras, leave_one_out, relevant, excluded
    )
    if is_lists:
        probes = _with_lists(probes, gallery, y_score)
    is_metric = distance_function is not None and not callable(y_score.metric)
    is_ordered = is_lists and y_score._is_distance is not None
    return Search(
        probes=probes,
        gallery=gallery,
        labels=y_true,
        weights=check_weights(sample_weight, len(y_true), "probe"),
        direction_is_known=score_type != "auto" or is_ordered or is_metric,
    )


def marks_mates(y_true: Any, y_score: Any) -> bool:
    """Tell whether `y_true` is a matrix of mates, and not a row or column of labels."""
    if is_sparse(y_true := to_host(y_true)):
        return True
    shape = tuple(getattr(y_true, "shape", ()))
    if isinstance(y_true, list | tuple) and y_true and np.ndim(y_true[0]) == 1:
        shape = len(y_true), len(y_true[0])
    is_matrix = len(shape) == 2 and shape[1] > 1
    return is_matrix and (shape[0] > 1 or _shape(y_score)[:1] == (1,))


def _shape(y_score: Any) -> tuple[int, ...]:
    return tuple((y_score.scores if isinstance(y_score, Candidates) else y_score).shape)


def _is_leave_one_out(y_score: Any) -> bool:
    if isinstance(y_score, Candidates):
        return y_score.leave_one_out is True
    return isinstance(y_score, PairwiseDistances) and y_score.Y is None


def _check_mate_matrix(
    y_true: Any, y_score: Any, labels: Any, junk_label: object
) -> tuple[Mask, tuple[int, int]]:
    if labels is not None or junk_label not in (None, -1):
        name = "junk_label" if labels is None else "labels"
        raise ValueError(
            f"y_true is a matrix that marks the mates, so columns have no labels. Omit "
            f"{name}; exclude leaves pairs out. Or pass one label per probe as y_true."
        )
    marks = y_true if is_sparse(y_true) else as_row_table("y_true", y_true)
    n_probes, n_columns = _check_shape(y_score, marks.shape[0])
    if isinstance(y_score, Candidates):
        n_columns = n_probes if _is_leave_one_out(y_score) else marks.shape[1]
    relevant = as_mask("y_true", marks, (n_probes, n_columns))
    check_same_pairs("y_true", marks, y_score)
    return relevant, (n_probes, n_columns)


def _check_labels(
    y_true: Any, y_score: Any, labels: Any
) -> tuple[Array, Any, Array | None]:
    y_true = as_label_vector("y_true", y_true).copy()
    if not y_true.size:
        raise ValueError("y_true is empty. Pass at least one probe.")
    labels = None if labels is None else as_label_vector("labels", labels)
    if len(_shape(y_score)) == 1:
        y_score, labels = _as_two_columns(y_true, y_score, labels)
    _, n_columns = _check_shape(y_score, len(y_true))
    if _is_leave_one_out(y_score):
        labels = _check_own_labels(labels, y_true)
    if isinstance(y_score, Candidates):
        if labels is None:
            raise ValueError(
                "Candidates needs labels, with the identity of every gallery entry. If "
                "the probes are the gallery, give it leave_one_out=True."
            )
    elif labels is not None:
        check_length("labels", labels, n_columns, "y_score column")
    return y_true, y_score, labels


def _open_scores(
    y_score: Any, score_type: str | None
) -> tuple[Any, Distances | None, bool]:
    """Return the probes' rows, any function that scores them, and `is_distance`."""
    if isinstance(y_score, PairwiseDistances):
        return *open_distances(y_score), score_type != "similarity"
    is_distance = score_type == "distance"
    if isinstance(y_score, Candidates):
        by_order = y_score._is_distance
        return y_score.scores, None, is_distance if by_order is None else by_order
    return y_score, None, is_distance


def _with_lists(probes: Probes, gallery: Gallery, lists: Candidates) -> Probes:
    check_in_gallery(lists, gallery.n_columns)
    n_mates = count_mates(gallery, probes)
    if gallery.fuser is not None:
        if gallery.fusion != "best":
            raise ValueError(
                f"The {gallery.fusion} of an identity's samples needs all their "
                "scores, but Candidates has only the best. Pass fusion=None to rank "
                "samples, or fusion='best'."
            )
        n_mates = np.sign(n_mates)
    return replace(probes, indices=lists.indices, n_mates=n_mates)


def _check_shape(y_score: Any, n_probes: int) -> tuple[int, int]:
    shape = _shape(y_score)
    if len(shape) != 2 or 0 in shape:
        raise ValueError(
            f"y_score must have shape (n_probes, n_columns); got shape {shape}."
        )
    if shape[0] != n_probes:
        hint = "transpose y_score" if shape[1] == n_probes else "pass one label per row"
        raise ValueError(
            f"y_true has {n_probes} probes but y_score has {shape[0]} rows "
            f"(shape {shape}). Rows are probes: {hint}."
        )
    return n_probes, int(shape[1])


def _check_own_labels(labels: Array | None, y_true: Array) -> Array:
    if labels is not None and labels.tolist() != y_true.tolist():
        raise ValueError(
            "labels differs from y_true, but in leave-one-out, as in a "
            "PairwiseDistances without Y, the probes are the gallery. Omit labels, or "
            "pass the gallery as Y."
        )
    return y_true


def _infer_labels(y_true: Array, y_score: Any) -> Array:
    names = column_names(y_score)
    if names is not None:
        labels = as_labels("y_score.columns", names)
        check_comparable(
            "y_true", y_true, "y_score.columns (the default labels)", labels
        )
        return labels
    identities, _ = distinct(y_true)
    if len(identities) != y_score.shape[1]:
        raise ValueError(
            f"y_score has {y_score.shape[1]} columns but y_true has "
            f"{len(identities)} identities, so the identity of each column is "
            "unknown. Pass it as labels. In cross-validation use CMCScorer, which "
            "takes it from the estimator."
        )
    return identities


def _code_cameras(
    cameras: Any, gallery_cameras: Any, shape: tuple[int, int]
) -> tuple[Array, Array]:
    if cameras is None or gallery_cameras is None:
        given = "cameras" if gallery_cameras is None else "gallery_cameras"
        raise ValueError(
            f"Only {given} was given. The camera rule needs both cameras and "
            "gallery_cameras."
        )
    cameras = as_label_vector("cameras", cameras)
    gallery_cameras = as_label_vector("gallery_cameras", gallery_cameras)
    check_length("cameras", cameras, shape[0], "probe")
    check_length("gallery_cameras", gallery_cameras, shape[1], "y_score column")
    check_comparable("cameras", cameras, "gallery_cameras", gallery_cameras)
    known, gallery_codes = distinct(gallery_cameras)
    return encode(cameras, known), gallery_codes


def _is_junk(labels: Array, junk_label: object) -> Array:
    if junk_label is None:
        return np.zeros(len(labels), dtype=bool)
    if not isinstance(junk_label, Real | str):
        raise ValueError(f"junk_label must be one label or None; got {junk_label!r}.")
    if is_text(labels) and isinstance(junk_label, Integral):
        junk_label = str(junk_label)
    junk = np.array([junk_label])
    check_comparable("junk_label", junk, "labels", labels)
    is_junk = encode(labels, junk) == 0
    if is_junk.all():
        raise NoMateError(
            f"Every column has the label {junk_label!r}, which marks junk, so no probe "
            "has a mate. Check the labels, or change " + option("junk_label") + "."
        )
    return is_junk


def _as_two_columns(
    y_true: Array, y_score: Array, labels: Array | None
) -> tuple[Array, Array]:
    """Turn a binary classifier's 1-D scores into two columns; return the classes."""
    classes, _ = distinct(y_true if labels is None else labels)
    if len(classes) > 2 or _are_predicted_labels(y_score, classes):
        raise ValueError(
            f"y_score is 1-D ({preview(y_score, 3)}), which looks like predicted "
            "labels, but ranking needs a score for each identity. Give make_scorer "
            "response_method=('decision_function', 'predict_proba'), or use CMCScorer. "
            "A single probe is a matrix of one row."
        )
    if len(classes) < 2:
        raise ValueError(
            "y_score is 1-D, which stands for two classes, but only the class "
            f"{preview(classes)} is known. Pass both as labels, or use CMCScorer."
        )
    scores = as_floats(as_numbers("y_score", y_score))
    refuse_nan(scores)
    is_probability = ((scores >= 0) & (scores <= 1)).all()
    return np.column_stack([int(is_probability) - scores, scores]), classes


def _are_predicted_labels(y_score: Array, classes: Array) -> bool:
    if y_score.size and isinstance(y_score[0], str | bytes):
        return True
    if is_text(classes) or y_score.dtype.kind not in "biuf":
        return False
    has_label_dtype = (y_score.dtype.kind == "f") == (classes.dtype.kind == "f")
    if has_label_dtype and y_score.size and _are_counting_numbers(y_score):
        return True  # also where the fold lacks a class that was predicted
    # A confident classifier's probabilities are 0.0 and 1.0, whatever the labels.
    are_probabilities = not has_label_dtype and np.isin(y_score, (0, 1)).all()
    if are_probabilities or classes.tolist() in ([0, 1], [-1, 1]):
        return False
    return bool(np.isin(y_score, classes).all())


def _are_counting_numbers(scores: Array) -> bool:
    """Tell whether scores are whole numbers, and neither probabilities nor margins."""
    return bool(
        scores.min() >= 0 and scores.max() > 1 and (scores == scores.round()).all()
    )
