"""Genuine and impostor pairs: those of a list or a score matrix, and of each group."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skcmc._search._pairing import count_own
from skcmc._search._problem import Search
from skcmc._search._sweep import read_blocks, shared_rows, working_memory
from skcmc._statistics._groups import Grouping, options_of_group
from skcmc._storage import State, _schema, required
from skcmc._utils._arrays import Array
from skcmc._utils._labels import distinct, encode
from skcmc.verification._chunks import (
    Chunk,
    Layout,
    Reread,
    RereadPart,
    chunks_from_state,
    chunks_state,
    same_group,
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
        """The number of genuine pairs, counting a pair and its mirror image once."""
        return -(-self.n_genuine // 2) if self.is_symmetric else self.n_genuine

    @property
    def n_distinct_impostors(self) -> int:
        """The number of impostor pairs, counting a pair and its mirror image once."""
        return -(-self.n_impostors // 2) if self.is_symmetric else self.n_impostors

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        return _schema.PAIRS.dump(
            self,
            genuine=chunks_state(self.genuine),
            impostors=chunks_state(self.impostors),
            layout=self.layout and self.layout.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        fields = _schema.PAIRS.load(
            state,
            genuine=chunks_from_state(state["genuine"]),
            impostors=chunks_from_state(state["impostors"]),
            layout=state["layout"] and Layout.from_state(state["layout"]),
        )
        return cls(**fields)


def _room_for_copies() -> float:
    """Return the bytes that a result may take: a quarter of `working_memory`."""
    return working_memory() / 4


def matrix_pairs(search: Search) -> Pairs:
    """Take every entry of a matrix as a pair.

    Impostor scores are copied only while they, and the ROC, fit in a quarter of
    `working_memory`.
    """
    gallery, probes = search.gallery, search.probes
    room = _room_for_copies()
    n_pairs = len(search.labels) * len(gallery.candidate_codes)
    if gallery.fuser is None:
        room -= _ROC_BYTES_PER_PAIR * int(count_own(gallery, probes).sum())
    genuine, copies, n_impostors = [], [], 0
    n_rows = shared_rows(gallery, len(search.labels))
    blocks = read_blocks(gallery, probes, n_rows)
    for mates, impostors in split_blocks(blocks, search.weights):
        genuine.append(mates)
        n_impostors += len(impostors.distances)
        if n_pairs * impostors.distances.itemsize <= room:
            copies.append(impostors)
    return Pairs(
        genuine=genuine,
        impostors=copies or Reread(gallery, probes, search.weights, n_rows),
        n_genuine=sum(len(chunk.distances) for chunk in genuine),
        n_impostors=n_impostors,
        labels=search.labels,
        weights=search.weights,
        is_list=False,
        is_distance=gallery.is_distance,
        direction_is_known=search.direction_is_known,
        dtype=search.dtype,
        options=search.options,
        layout=Layout.of(search),
        is_symmetric=probes.leave_one_out
        and gallery.fuser is None
        and probes.excluded is None,
    )


def split_pairs(
    pairs: Pairs, grouping: Grouping, gallery_groups: Any
) -> Iterator[Pairs]:
    """Yield the pairs of each group: in a matrix, those with both sides in it."""
    members = grouping.split(np.arange(len(pairs.labels)))
    layout, codes = pairs.layout, None
    genuine, impostors = pairs.genuine, pairs.impostors
    if pairs.is_list and gallery_groups is not None:
        raise ValueError("gallery_groups is for a matrix, but these pairs are a list.")
    if not pairs.is_list:
        layout = required(layout, "by_group")
        codes = _candidate_groups(pairs, layout, grouping, gallery_groups)
        genuine = same_group(genuine, layout, True, grouping.codes, codes)
        impostors = same_group(impostors, layout, False, grouping.codes, codes)
    room = np.inf if isinstance(pairs.impostors, list) else _room_for_copies()
    kinds = _split(genuine, grouping, np.inf), _split(impostors, grouping, room)

    for code, (rows, mates, non_mates) in enumerate(zip(members, *kinds, strict=True)):
        part = replace(
            pairs,
            genuine=[mates],
            impostors=[non_mates],
            n_genuine=int(mates.sizes.sum()),
            n_impostors=int(non_mates.sizes.sum()),
            labels=pairs.labels[rows],
            weights=None if pairs.weights is None else pairs.weights[rows],
            identities=None if pairs.identities is None else pairs.identities[rows],
            options=options_of_group(pairs.options),
        )
        if layout is not None and codes is not None:
            part = replace(part, layout=layout.part(rows, codes == code))
            if len(non_mates.distances) < part.n_impostors:
                reread = RereadPart(pairs.impostors, layout, rows, codes == code)
                part = replace(part, impostors=reread)
        yield part


def _split(chunks: Iterable[Chunk], grouping: Grouping, room: float) -> list[Chunk]:
    """Return one chunk per group; with its sizes alone, if over `room` bytes in all."""
    distances, all_sizes = [], []
    for chunk in chunks:
        room -= chunk.distances.nbytes
        distances.append(chunk.distances)
        if room < 0:
            distances = [chunk.distances[:0].copy()]
        all_sizes.append(chunk.sizes)
    sizes = np.concatenate(all_sizes)
    runs = grouping.split_runs(np.concatenate(distances), sizes * (room >= 0))
    return [
        Chunk(run, 0, n) for run, n in zip(runs, grouping.split(sizes), strict=True)
    ]


def _candidate_groups(
    pairs: Pairs, layout: Layout, grouping: Grouping, gallery_groups: Any
) -> Array:
    """Return the code of each candidate's group, or -1 if no probe is in it."""
    gallery = layout.gallery
    if gallery_groups is None:
        if not layout.is_shared:
            raise ValueError(
                "y_true was a matrix of mates, so the group of a column is unknown. "
                "Pass it as gallery_groups."
            )
        identities, owners = distinct(pairs.labels)
        of_identity = _one_group_each(identities, owners, grouping.codes, "probes")
        known = encode(layout.identities, identities)
        return np.where(known >= 0, of_identity[known], -1)[gallery.candidate_codes]
    columns = Grouping(
        gallery_groups, gallery.n_columns, "y_score column", "gallery_groups"
    )
    code_of = {name: code for code, name in enumerate(grouping.names)}
    codes = np.array([code_of.get(name, -1) for name in columns.names])
    codes = codes[columns.codes[gallery.kept]]
    if (codes < 0).all():
        raise ValueError(
            f"groups holds {grouping.names[:5]}, but gallery_groups holds "
            f"{columns.names[:5]}. Use the same group names on both sides."
        )
    if gallery.fuser is None:
        return codes
    return _one_group_each(layout.identities, gallery.codes, codes, "fused columns")


def _one_group_each(identities: Array, owners: Array, codes: Array, what: str) -> Array:
    """Return the group of each identity, which all of its samples must share."""
    of_identity = np.zeros(len(identities), dtype=np.intp)
    of_identity[owners] = codes
    if (differs := of_identity[owners] != codes).any():
        fix = (
            "Pass the group of each column as gallery_groups."
            if what == "probes"
            else "Give them one in gallery_groups, or evaluate with fusion=None."
        )
        raise ValueError(
            f"The {what} of identity {identities.item(owners[differs][0])!r} are in "
            f"several groups, so the group of its gallery entries is unknown. {fix}"
        )
    return of_identity
