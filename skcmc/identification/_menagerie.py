"""Which identities are hard to match, and which match everyone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skcmc._diagnostics._scores import check_poor_search
from skcmc._diagnostics._searches import checked_search
from skcmc._search._blocks import Block
from skcmc._search._candidates import refuse_lists
from skcmc._search._problem import Search, no_mate_error
from skcmc._search._rows import as_scores
from skcmc._search._sweep import sweep
from skcmc._storage import Stored, _schema, public
from skcmc._utils._arrays import Array, read_only
from skcmc._utils._labels import distinct, preview
from skcmc._utils._printing import Printable, Table, describe_options
from skcmc._utils._validation import check_fraction, check_option
from skcmc.identification._ranking import UNMATCHED

# Whether genuine and impostor similarity are high (1) or low (-1).
ANIMALS = {"dove": (1, -1), "worm": (-1, 1), "chameleon": (1, 1), "phantom": (-1, -1)}


@public
@dataclass(frozen=True, repr=False, eq=False)
class Menagerie(Printable, Stored):
    """Each identity's mean scores and animal, as :func:`menagerie` returns them.

    Attributes
    ----------
    identities : ndarray
        The sorted identities of the probes.
    genuine_mean, impostor_mean : ndarray
        The mean scores of their probes, in the units of `y_score`.
    animals : ndarray of str
        "dove", "worm", "chameleon", "phantom" or "normal".

    Examples
    --------
    >>> from skcmc import menagerie
    >>> zoo = menagerie(["a", "b", "c"], [[9, 1, 1], [2, 6, 2], [3, 3, 4]])
    >>> zoo.genuine_mean, zoo.impostor_mean
    (array([9., 6., 4.]), array([1., 2., 3.]))
    """

    _record = _schema.MENAGERIE

    identities: Array
    genuine_mean: Array
    impostor_mean: Array
    animals: Array
    _options: dict[str, object]

    def rows(self) -> dict[str, Array]:
        """Return columns for a data frame, with one row per identity."""
        return {
            "identity": self.identities,
            "genuine_mean": self.genuine_mean,
            "impostor_mean": self.impostor_mean,
            "animal": self.animals,
        }

    def summary(self) -> dict[str, float]:
        """Return the share of identities that are of each animal."""
        return {
            name: float(np.mean(self.animals == name)) for name in (*ANIMALS, "normal")
        }

    def _tables(self) -> list[Table]:
        members = {
            name: self.identities[self.animals == name] for name in self.summary()
        }
        rows = [(name, len(some), preview(some, 3)) for name, some in members.items()]
        title = f"Menagerie: {len(self.identities)} identities"
        header = ("animal", "count", "identities")
        return [Table(title, [describe_options(**self._options)], rows, header)]


@public
def menagerie(
    y_true: ArrayLike,
    y_score: Any,
    *,
    quantile: float = 0.25,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    unmatched: str = "warn",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    exclude: Any = None,
    sample_weight: ArrayLike | None = None,
    check_input: bool = True,
) -> Menagerie:
    """Sort identities into the animals of Yager and Dunstone (2010).

    By their probes' mean genuine and mean impostor similarity, identities are
    doves (high, low), worms (low, high), chameleons (high, high), phantoms (low,
    low) or normal. A high similarity is a low distance. Several gallery samples of
    one identity are fused by their median.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The identity of each probe: integers, strings or categoricals.
    y_score : array-like of shape (n_probes, n_columns) or PairwiseDistances
        The score of each probe against each gallery entry.
    quantile : float, default=0.25
        The share of identities that is high, and the share that is low. A value
        that ties with both is neither.
    unmatched : {"warn", "ignore", "miss", "raise"}, default="warn"
        An identity without a genuine score has no place in the menagerie. It is
        left out, except under "raise", which makes it an error.
    labels, score_type, fusion, cameras, gallery_cameras, junk_label, exclude, \
    sample_weight, check_input
        As in :func:`evaluate_identification`.

    Returns
    -------
    Menagerie
        The identities, their mean scores and their animals.

    See Also
    --------
    ZooDisplay : Draw the identities.

    References
    ----------
    N. Yager and T. Dunstone, "The Biometric Menagerie", IEEE TPAMI 32(2), 2010.

    Examples
    --------
    >>> from skcmc import menagerie
    >>> menagerie(["a", "b", "c"], [[9, 1, 1], [2, 6, 2], [3, 3, 4]]).animals.tolist()
    ['dove', 'normal', 'worm']
    """
    if not 0 < check_fraction("quantile", quantile) <= 0.5:
        raise ValueError(f"quantile must be above 0 and at most 0.5; got {quantile!r}.")
    check_option("unmatched", unmatched, UNMATCHED)
    refuse_lists("menagerie", y_score)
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
    if len(search.gallery.identities) < 2:
        raise ValueError(
            "The gallery holds one identity, so it has no impostor score. Enrol others."
        )
    identities, genuine, impostor = _mean_distances(search, unmatched)
    if np.mean(genuine < impostor) < 0.75:
        check_poor_search(search)
    levels = _levels(-genuine, quantile), _levels(-impostor, quantile)
    is_animal = [(levels[0] == g) & (levels[1] == i) for g, i in ANIMALS.values()]
    means = as_scores(np.array([genuine, impostor]), search.gallery.is_distance)
    columns = identities, *means, np.select(is_animal, list(ANIMALS), "normal")
    identities, genuine, impostor, animals = map(read_only, columns)
    options = search.options | {"quantile": quantile}
    return Menagerie(identities, genuine, impostor, animals, options)


def _mean_distances(search: Search, unmatched: str) -> tuple[Array, Array, Array]:
    """Return the identities that have a mate, and their genuine and impostor means."""
    identities, codes = distinct(search.labels)
    weights = np.ones(len(codes)) if search.weights is None else search.weights
    rows = np.flatnonzero(weights)
    totals = _Sums(
        *(
            np.bincount(codes[rows], weights[rows] * column[rows], len(identities))
            for column in sweep(search, _sum_block)
        )
    )
    has_mate = totals.n_mates > 0
    if not has_mate.any():
        raise no_mate_error(search)
    lacking = identities[~has_mate & (totals.n_non_mates > 0)]
    if lacking.size and unmatched == "raise":
        raise ValueError(
            f"{len(lacking)} identities have no mate in the gallery "
            f"({preview(lacking)}), so they have no animal. Pass unmatched='ignore' "
            "to leave them out."
        )
    genuine = totals.mates[has_mate] / totals.n_mates[has_mate]
    impostor = totals.non_mates[has_mate] / totals.n_non_mates[has_mate]
    unbounded = ~(np.isfinite(genuine) & np.isfinite(impostor))
    if unbounded.any():
        raise ValueError(
            f"The probes of {preview(identities[has_mate][unbounded])} have infinite "
            "scores in y_score, which have no mean. Replace them with finite ones."
        )
    return identities[has_mate], genuine, impostor


class _Sums(NamedTuple):
    mates: Array
    n_mates: Array
    non_mates: Array
    n_non_mates: Array


def _sum_block(block: Block) -> _Sums:
    non_mates = np.empty(len(block))
    with np.errstate(invalid="ignore", over="ignore"):
        for rows, distances, _ in block.chunks():
            is_non_mate = block.is_non_mate(rows)
            non_mates[rows] = distances.sum(axis=1, where=is_non_mate, dtype=float)
    mates = np.bincount(block.mate_rows, block.mates.astype(float), len(block))
    return _Sums(mates, block.n_mates, non_mates, block.n_non_mates)


def _levels(similarities: Array, quantile: float) -> Array:
    """Return 1 in the top quantile, -1 in the bottom one, 0 in neither or both."""
    # Rounding in the means must not tell equal identities apart.
    slack = 1e-12 * np.abs(similarities).max()
    low, high = np.quantile(similarities, [quantile, 1 - quantile])
    return (similarities >= high - slack).astype(int) - (similarities <= low + slack)
