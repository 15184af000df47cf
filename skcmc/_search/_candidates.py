"""Short lists of the best gallery entries, in place of a whole matrix."""

from __future__ import annotations

from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcmc._search._rows import as_floats
from skcmc._storage import Stored, _schema, public
from skcmc._utils._arrays import Array, slices
from skcmc._utils._validation import as_numbers, check_flag

_CHECKED_AT_A_TIME = 2**17


@public
class Candidates(Stored):
    """Each probe's best gallery entries, as a nearest-neighbour search returns them.

    Pass it as `y_score` wherever a matrix is ranked, with `labels` for the whole
    gallery. ``Candidates(*index.search(X, k))`` and ``Candidates(*nn.kneighbors(X))``
    work without changes. A mate that a list leaves out is never found, but it counts
    among the probe's mates.

    Parameters
    ----------
    scores : array-like of shape (n_probes, k)
        Each row is best first, which tells distances from similarities. Only if every
        row is constant, as with one candidate each, does `score_type` decide.
    indices : array-like of shape (n_probes, k)
        The gallery entry of each score, or -1 for no candidate.
    leave_one_out : bool or "auto", default="auto"
        Whether the probes are the gallery. Each probe is then left out of its own
        list, and `labels` and `gallery_cameras` default to the probes' own. "auto" is
        False, but lists that hold their own probe are refused.

    Attributes
    ----------
    scores, indices : ndarray of shape (n_probes, k)
        The lists. NumPy arrays are not copied.

    Notes
    -----
    A rank or a cut-off past the end of the lists is refused, unless every mate is in
    them. In a default summary it is NaN, and so is ``minp``.

    Examples
    --------
    >>> from sklearn.neighbors import NearestNeighbors
    >>> from skcmc import Candidates, evaluate_reid
    >>> nn = NearestNeighbors(n_neighbors=2).fit([[0], [1], [5], [6]])
    >>> lists = Candidates(*nn.kneighbors([[0.2], [2.9]]))
    >>> result = evaluate_reid(["a", "b"], lists, labels=["a", "a", "b", "b"])
    >>> result.summary(["rank1", "rank2", "map"])
    {'rank1': 0.5, 'rank2': 1.0, 'map': 0.625}
    """

    _record = _schema.CANDIDATES

    def __init__(
        self,
        scores: ArrayLike,
        indices: ArrayLike,
        *,
        leave_one_out: bool | str = "auto",
    ) -> None:
        _refuse_ragged(scores)
        self.scores = as_numbers("scores", scores)
        self.indices = as_numbers("indices", indices)
        is_auto = isinstance(leave_one_out, str) and leave_one_out == "auto"
        self.leave_one_out = (
            "auto" if is_auto else check_flag("leave_one_out", leave_one_out)
        )
        _check_shapes(self.scores, self.indices)
        first_rows: dict[bool, int] = {}
        n_probes, k = self.scores.shape
        for rows in slices(n_probes, _CHECKED_AT_A_TIME // k):
            _check_indices(self.indices[rows], rows.start)
            found = _directions(self.scores[rows], self.indices[rows] >= 0, rows.start)
            first_rows = found | first_rows
            if len(first_rows) == 2:
                raise _unsorted(first_rows[True], first_rows[False])
        # Ascending rows are distances. None if every row is constant.
        self._is_distance = next(iter(first_rows), None)

    def __repr__(self) -> str:
        n_probes, k = self.scores.shape
        rule = ", leave_one_out=True" * (self.leave_one_out is True)
        return f"Candidates({n_probes} probes, k={k}{rule})"


def refuse_lists(what: str, y_score: Any) -> None:
    """Refuse candidate lists where every score of a probe matters."""
    if isinstance(y_score, Candidates):
        raise ValueError(
            f"{what} needs all of each probe's scores, but y_score is Candidates, "
            "which has only the best. Pass the matrix, or PairwiseDistances(X, Y)."
        )


def check_in_gallery(candidates: Candidates, n_columns: int) -> None:
    """Refuse an index past the gallery's end."""
    if candidates.indices.max() >= n_columns:
        row = int((candidates.indices.max(axis=1) >= n_columns).argmax())
        raise ValueError(
            f"Row {row} of the candidates has the index {candidates.indices[row].max()}"
            f", but the gallery has {n_columns} entries, counted from 0. Pass labels "
            "for the whole gallery, and -1 for no candidate."
        )


def _refuse_ragged(scores: Any) -> None:
    lengths = set(map(length_hint, scores)) if isinstance(scores, list) else set()
    if len(lengths) > 1:
        raise ValueError(
            f"The rows of scores have {min(lengths)} to {max(lengths)} candidates. Pad "
            "the short lists with the index -1 and any score."
        )


def _check_shapes(scores: Array, indices: Array) -> None:
    if scores.ndim != 2 or scores.shape != indices.shape or not scores.size:
        raise ValueError(
            "scores and indices must both have shape (n_probes, k); got shapes "
            f"{scores.shape} and {indices.shape}. Pad short lists with index -1."
        )
    if indices.dtype.kind not in "iu":
        raise ValueError(
            f"indices must hold integers; got {indices.dtype}. The scores come first: "
            "Candidates(scores, indices)."
        )


def _check_indices(indices: Array, first_row: int) -> None:
    if (least := indices.min()) < -1:
        raise ValueError(
            f"Row {first_row + indices.min(axis=1).argmin()} of indices has {least}. "
            "Count gallery entries from 0, and use -1 for no candidate."
        )
    # 32 bits sort in half the time.
    ordered = indices.astype(np.int32 if indices.max() < 2**31 else indices.dtype, "C")
    ordered.sort(axis=1)
    is_repeat = with_previous(np.equal, ordered)
    if is_repeat.any() and (is_repeat := is_repeat & (ordered >= 0)).any():
        row, place = np.argwhere(is_repeat)[0]
        raise ValueError(
            f"Row {first_row + row} of indices lists {ordered[row, place]} twice. Pass "
            "gallery entries, not their labels, and -1 for no candidate."
        )


def _directions(scores: Any, is_listed: Array, first_row: int) -> dict[bool, int]:
    """Return the first row that ascends (key True) and that descends (key False)."""
    scores = as_floats(scores)
    if (is_nan := np.isnan(scores) & is_listed).any():
        row, place = np.argwhere(is_nan)[0]
        raise ValueError(
            f"scores is NaN at row {first_row + row}, place {place}. Give it a number, "
            "or set its index to -1."
        )
    scores = with_gaps_filled(scores, is_listed)
    steps = {
        True: with_previous(np.greater, scores),
        False: with_previous(np.less, scores),
    }
    return {
        ascends: first_row + int(step.argmax()) // step.shape[1]
        for ascends, step in steps.items()
        if step.any()
    }


def with_previous(compare: np.ufunc, rows: Array) -> Array:
    """Compare each entry with the one before it. A row's first gives False."""
    flags, flat = np.empty(rows.shape, dtype=bool), rows.ravel()
    compare(flat[1:], flat[:-1], out=flags.ravel()[1:])  # faster than row by row
    flags[:, 0] = False
    return flags


def with_gaps_filled(scores: Array, is_listed: Array) -> Array:
    """Give each place without a candidate a neighbour's score, so rows stay sorted."""
    if is_listed.all():
        return scores
    first = is_listed.argmax(axis=1)[:, None]
    places = np.where(is_listed, np.arange(scores.shape[1]), first)
    scores = np.where(is_listed, scores, 0)
    return np.take_along_axis(scores, np.maximum.accumulate(places, axis=1), axis=1)


def _unsorted(ascending: int, descending: int) -> ValueError:
    found = (
        f"Row {ascending} of scores both rises and falls"
        if ascending == descending
        else f"Row {ascending} of scores rises, but row {descending} falls"
    )
    return ValueError(
        f"{found}. Sort every row from the best candidate to the worst, and its "
        "indices with it."
    )
