"""Genuine and impostor pairs, from a list of pairs or from a score matrix."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcmc._pickling import State
from skcmc._search._pairing import count_own
from skcmc._search._problem import Search
from skcmc._search._rows import read_rows
from skcmc._search._sweep import read_blocks, shared_rows, working_memory
from skcmc._utils._arrays import Array
from skcmc.verification._chunks import (
    Chunk,
    Layout,
    Reread,
    side_from_state,
    side_state,
    split_blocks,
)

_ROC_BYTES_PER_PAIR = 24


@dataclass(frozen=True)
class Pairs:
    """All pairs of positive weight. Every statistic is a reduction over their chunks.

    Attributes
    ----------
    labels, weights
        For each probe its identity, or for each listed pair whether it is genuine.
    dtype
        That of the caller's scores.
    layout, identities
        Who is in each pair of a matrix, or of a list, if that is known.
    is_symmetric
        Whether each pair occurs twice, once from either side.
    """

    genuine: Iterable[Chunk]
    impostors: Iterable[Chunk]
    n_genuine: int
    n_impostors: int
    labels: Array
    weights: Array | None
    is_list: bool
    is_distance: bool
    direction_is_known: bool
    dtype: np.dtype[Any]
    options: dict[str, object]
    layout: Layout | None = None
    identities: Array | None = None
    is_symmetric: bool = False

    @property
    def has_both_kinds(self) -> bool:
        """Whether there is a ROC. Only a group of the pairs can lack a kind."""
        return self.n_genuine > 0 and self.n_impostors > 0

    @property
    def n_distinct_genuine(self) -> int:
        """The genuine pairs that can each be a false reject of their own."""
        return -(-self.n_genuine // 2) if self.is_symmetric else self.n_genuine

    @property
    def n_distinct_impostors(self) -> int:
        """The impostor pairs that can each be a false accept of their own."""
        return -(-self.n_impostors // 2) if self.is_symmetric else self.n_impostors

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        return vars(self) | {
            "genuine": side_state(self.genuine),
            "impostors": side_state(self.impostors),
            "layout": self.layout and self.layout.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        records: State = {
            "genuine": side_from_state(state["genuine"]),
            "impostors": side_from_state(state["impostors"]),
            "layout": state["layout"] and Layout.from_state(state["layout"]),
        }
        return cls(**state | records)


def room_for_copies() -> float:
    """Return the bytes that a result may take: a quarter of `working_memory`."""
    return working_memory() / 4


def matrix_pairs(search: Search) -> Pairs:
    """Take every entry of a matrix as a pair.

    Impostor scores are copied only while they, and the ROC, fit in a quarter of
    `working_memory`.
    """
    gallery, probes = search.gallery, search.probes
    room = room_for_copies()
    n_pairs = len(search.labels) * len(gallery.candidate_codes)
    if gallery.fuser is None:
        room -= _ROC_BYTES_PER_PAIR * int(count_own(gallery, probes).sum())
    genuine, copies, n_impostors = [], [], 0
    n_rows = shared_rows(gallery, len(search.labels))
    blocks = read_blocks(gallery, probes, n_rows)
    for mates, others in split_blocks(blocks, search.weights):
        genuine.append(mates)
        n_impostors += len(others.costs)
        if n_pairs * others.costs.itemsize <= room:
            copies.append(others)
    dtype = np.dtype(np.float64)
    keeps_scores = gallery.fuser is None or gallery.fusion == "best"
    if gallery.distances is None and keeps_scores:
        dtype = read_rows("y_score", probes.rows, slice(0, 1)).dtype
    return Pairs(
        genuine=genuine,
        impostors=copies or Reread(gallery, probes, search.weights, n_rows),
        n_genuine=sum(len(chunk.costs) for chunk in genuine),
        n_impostors=n_impostors,
        labels=search.labels,
        weights=search.weights,
        is_list=False,
        is_distance=gallery.is_distance,
        direction_is_known=search.direction_is_known,
        dtype=dtype,
        options=search.options,
        layout=Layout.of(search),
        is_symmetric=probes.leave_one_out
        and gallery.fuser is None
        and probes.excluded is None,
    )
