"""Validate pairs, given as a list or as a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._diagnostics._evidence import refuse
from skcmc._diagnostics._searches import checked_search
from skcmc._search._candidates import refuse_lists
from skcmc._search._frames import column_names
from skcmc._search._fusion import FUSIONS
from skcmc._search._pairwise import PairwiseDistances
from skcmc._search._prepare import SCORE_TYPES, marks_mates
from skcmc._search._problem import Search, no_mate_error
from skcmc._search._rows import (
    as_distances,
    as_floats,
    as_row_table,
    is_sparse,
    refuse_nan,
)
from skcmc._utils._arrays import Array, slices
from skcmc._utils._labels import as_label_vector, as_labels, distinct, is_text, preview
from skcmc._utils._validation import (
    as_array,
    as_numbers,
    check_flag,
    check_length,
    check_option,
    check_weights,
    to_host,
)
from skcmc.verification._chunks import Chunk
from skcmc.verification._pair_distances import Pairs, matrix_pairs

_PAIRS_AT_A_TIME = 2**17
_MATRIX_RULES = ("labels", "cameras", "gallery_cameras", "junk_label", "exclude")


def prepare_pairs(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    identities: Any = None,
    score_type: str = "auto",
    assumed_type: str | None = None,
    fusion: str | None = None,
    sample_weight: Any = None,
    check_input: bool = True,
    **matrix_options: Any,
) -> tuple[Pairs, Search | None]:
    """Validate a list or a matrix, and return its pairs and any search.

    The options are those of `checked_search`.
    """
    labels = matrix_options.get("labels")
    rules = [name for name in _MATRIX_RULES if matrix_options.get(name) is not None]
    check_flag("check_input", check_input)
    refuse_lists("Verification", y_score)
    if not isinstance(y_score, PairwiseDistances):
        y_score = as_row_table("y_score", y_score)
        if _is_list_of_pairs(y_true, y_score, rules):
            check_option("fusion", fusion, FUSIONS)
            if rules:
                raise ValueError(
                    f"{rules[0]} is for a score matrix, but y_score is 1-D, which is a "
                    f"list of pairs. Omit {rules[0]}, or pass the matrix."
                )
            is_known = score_type != "auto" or not check_input
            if score_type == "auto":
                score_type = assumed_type or score_type
            listed = listed_pairs(y_true, y_score, pos_label, score_type, sample_weight)
            listed = replace(listed, direction_is_known=is_known)
            if identities is not None:
                listed = _with_identities(listed, identities)
            return listed, None
        is_named = labels is not None or column_names(y_score) is not None
        if y_score.shape[1:] == (2,) and not (is_named or marks_mates(y_true, y_score)):
            raise ValueError(
                "y_score has two columns, which may be a binary predict_proba or two "
                "identities. For a list of pairs pass the genuine column alone, "
                "y_score[:, 1]; for identities pass labels."
            )
    if not marks_mates(y_true, y_score):
        _check_flags_beside_matrix(y_true, y_score, labels, check_input)
    if identities is not None:
        raise ValueError(
            "identities is for a list of pairs, but y_score is a matrix, whose "
            "identities are y_true and labels. Omit identities."
        )
    if pos_label is not None:
        raise ValueError(
            f"pos_label={pos_label!r} is for a list of pairs, but y_score is a matrix, "
            "in which a pair is genuine if y_true and labels agree. Omit pos_label."
        )
    search = checked_search(
        y_true,
        y_score,
        score_type=score_type,
        assumed_type=assumed_type,
        fusion=fusion,
        sample_weight=sample_weight,
        check_input=check_input,
        **matrix_options,
    )
    pairs = matrix_pairs(search)
    if not pairs.n_genuine:
        raise ValueError("There is no genuine pair. " + no_mate_error(search).args[0])
    if not pairs.n_impostors and len(search.gallery.identities) > 1:
        raise ValueError(
            "There is no impostor pair: every pair is marked as genuine or is left "
            "out. Check y_true and exclude."
        )
    if not pairs.n_impostors:
        raise ValueError(
            "There is no impostor pair: all probes and columns are of the identity "
            f"{preview(search.gallery.identities)}. Add other identities."
        )
    return pairs, search


def _is_list_of_pairs(y_true: Any, y_score: Any, rules: list[str]) -> bool:
    """Return whether `y_score` is a vector, an unlabelled column, or MATLAB's row."""
    shape = tuple(y_score.shape)
    if len(shape) == 2 and shape[0] == 1 < shape[1] and not is_sparse(y_true):
        return not rules and as_array("y_true", y_true).size == shape[1]
    return len(shape) == 1 or (shape[1:] == (1,) and "labels" not in rules)


def _check_flags_beside_matrix(
    y_true: Any, y_score: Any, labels: Any, check_input: bool
) -> None:
    """Refuse one flag per pair in `y_true` if `y_score` is an all-pairs matrix."""
    shape, flags = tuple(y_score.shape), as_label_vector("y_true", y_true)
    if shape != (len(flags),) * 2 or len(flags) <= 2 or is_text(flags):
        return
    problem = (
        "y_true looks like one flag per pair, but y_score holds every row against "
        f"every other (shape {shape}). For pairs of rows, pass "
        "sklearn.metrics.pairwise.paired_distances(a, b) with score_type='distance', "
        "or the diagonal of the matrix."
    )
    is_leave_one_out = isinstance(y_score, PairwiseDistances) and y_score.Y is None
    if labels is None and not is_leave_one_out and column_names(y_score) is None:
        if set(distinct(flags)[0].tolist()) in ({0, 1}, {-1, 1}):
            raise ValueError(
                f"{problem} If there are just two identities, give each column's as "
                "labels."
            )
    elif check_input and flags.dtype == bool and np.array_equal(flags, labels):
        refuse(
            f"{problem} If True and False are two identities, pass them as integers."
        )


def listed_pairs(
    y_true: Any, y_score: Any, pos_label: Any, score_type: str, sample_weight: Any
) -> Pairs:
    """Check a list of pairs, and split its scores by kind."""
    check_option("score_type", score_type, SCORE_TYPES)
    scores = as_numbers("y_score", y_score).reshape(-1)
    y_true = as_label_vector("y_true", y_true)
    check_length("y_true", y_true, len(scores), "score")
    if not scores.size:
        raise ValueError("y_true is empty. Pass genuine and impostor pairs.")
    refuse_nan(scores)
    is_genuine = _is_genuine(y_true, to_host(pos_label))
    weights = check_weights(sample_weight, len(scores), "pair")
    is_distance, floats = score_type == "distance", as_floats(scores)

    def of_kind(kind: str, chosen: Array) -> tuple[list[Chunk], int]:
        counted = chosen if weights is None else chosen & (weights > 0)
        count = int(np.count_nonzero(counted))
        if not count:
            cause = (
                "their weights are 0"
                if chosen.any()
                else f"y_true is all {preview(y_true)}"
            )
            raise ValueError(
                f"There is no {kind} pair: {cause}. Error rates need both genuine and "
                "impostor pairs."
            )
        return _chunks(floats, counted, count, is_distance), count

    genuine, n_genuine = of_kind("genuine", is_genuine)
    impostors, n_impostors = of_kind("impostor", ~is_genuine)
    direction = "distance" if is_distance else "similarity"
    options: dict[str, object] = {"score_type": direction}
    return Pairs(
        genuine=genuine,
        impostors=impostors,
        n_genuine=n_genuine,
        n_impostors=n_impostors,
        labels=is_genuine,
        weights=weights,
        is_list=True,
        is_distance=is_distance,
        direction_is_known=score_type != "auto",
        dtype=scores.dtype,
        options=options | ({} if weights is None else {"weighted": True}),
    )


def _with_identities(pairs: Pairs, identities: Any) -> Pairs:
    """Check who is in each pair against whether it is genuine."""
    if isinstance(identities, list | tuple):
        identities = np.array(identities, dtype=object)
    table = as_array("identities", identities)
    if table.shape != (len(pairs.labels), 2):
        raise ValueError(
            f"identities must have shape ({len(pairs.labels)}, 2), with the two people "
            f"of each pair; got shape {table.shape}. Use np.column_stack."
        )
    who = as_labels("identities.ravel()", table.flatten()).reshape(-1, 2)
    contradicts = (who[:, 0] == who[:, 1]) != pairs.labels
    if contradicts.any():
        pair = contradicts.argmax()
        kind = "genuine" if pairs.labels[pair] else "an impostor pair"
        raise ValueError(
            f"identities[{pair}] is {who[pair].tolist()}, but y_true says that this is "
            f"{kind}; {contradicts.sum()} pairs disagree. Pass the people, not "
            "their samples, in the order of y_true, and check pos_label."
        )
    n_people = len(distinct(who.ravel())[0])
    return replace(
        pairs, identities=who, options=pairs.options | {"identities": n_people}
    )


def _chunks(scores: Array, chosen: Array, count: int, is_distance: bool) -> list[Chunk]:
    """Copy the chosen scores as distances into one array, in cache-sized chunks."""
    unfilled, chunks = np.empty(count, dtype=scores.dtype), []
    is_rare = count < 0.9 * len(scores)  # a mask is faster only over long runs
    for span in slices(len(scores), _PAIRS_AT_A_TIME):
        flags = chosen[span]
        picked = scores[span].compress(flags) if is_rare else scores[span][flags]
        distances, unfilled = unfilled[: len(picked)], unfilled[len(picked) :]
        as_distances(picked, is_distance, scores.dtype, out=distances)
        chunks.append(Chunk(distances, span.start, flags))
    return chunks


def _is_genuine(y_true: Array, pos_label: Any) -> Array:
    if y_true.dtype == bool and pos_label is None:
        return y_true.copy()
    is_first = y_true == y_true[0]
    kinds = y_true[[0, is_first.argmin()]]
    if not (is_first | (y_true == kinds[1])).all():
        raise ValueError(
            f"y_score is 1-D, which is a list of pairs, but y_true has "
            f"{len(distinct(y_true)[0])} values ({preview(y_true)}). Label each pair "
            "as genuine or not, or pass a matrix with one column per gallery entry."
        )
    first, second = kinds.tolist()
    if pos_label is None:
        if not ({first, second} <= {0, 1} or {first, second} <= {-1, 1}):
            raise ValueError(
                f"y_true holds {preview(kinds)}, so which pairs are genuine is not "
                "known. Pass their label as pos_label."
            )
        pos_label = 1
    elif np.ndim(pos_label) or (pos_label not in (first, second) and first != second):
        raise ValueError(
            f"pos_label={pos_label!r} is not in y_true, which holds {preview(kinds)}."
        )
    return is_first if first == pos_label else ~is_first
