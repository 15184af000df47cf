"""The pairs of each group: in a matrix, those with both of their sides in it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._statistics._groups import Grouping, options_of_group
from skcmc._utils._arrays import Array
from skcmc._utils._labels import distinct, encode
from skcmc.verification._chunks import Chunk, Layout, RereadPart, same_group
from skcmc.verification._pair_costs import Pairs, room_for_copies


def split_pairs(
    pairs: Pairs, grouping: Grouping, gallery_groups: Any
) -> Iterator[Pairs]:
    """Yield the pairs of each group."""
    members = grouping.split(np.arange(len(pairs.labels)))
    layout, codes = pairs.layout, None
    genuine, impostors = pairs.genuine, pairs.impostors
    if pairs.is_list and gallery_groups is not None:
        raise ValueError("gallery_groups is for a matrix, but these pairs are a list.")
    if not pairs.is_list:
        if layout is None:
            raise ValueError(
                "This result was pickled without what by_group needs. Evaluate again."
            )
        codes = _candidate_groups(pairs, layout, grouping, gallery_groups)
        genuine = same_group(genuine, layout, True, grouping.codes, codes)
        impostors = same_group(impostors, layout, False, grouping.codes, codes)
    room = np.inf if isinstance(pairs.impostors, list) else room_for_copies()
    sides = _split(genuine, grouping, np.inf), _split(impostors, grouping, room)

    for code, (rows, mates, others) in enumerate(zip(members, *sides, strict=True)):
        part = replace(
            pairs,
            genuine=[mates],
            impostors=[others],
            n_genuine=int(mates.sizes.sum()),
            n_impostors=int(others.sizes.sum()),
            labels=pairs.labels[rows],
            weights=None if pairs.weights is None else pairs.weights[rows],
            identities=None if pairs.identities is None else pairs.identities[rows],
            options=options_of_group(pairs.options),
        )
        if layout is not None and codes is not None:
            part = replace(part, layout=layout.part(rows, codes == code))
            if len(others.costs) < part.n_impostors:
                again = RereadPart(pairs.impostors, layout, rows, codes == code)
                part = replace(part, impostors=again)
        yield part


def _split(side: Iterable[Chunk], grouping: Grouping, room: float) -> list[Chunk]:
    """Return one chunk for each group; without costs, if those exceed the `room`."""
    costs, all_sizes = [], []
    for chunk in side:
        room -= chunk.costs.nbytes
        costs.append(chunk.costs)
        if room < 0:
            costs = [chunk.costs[:0].copy()]
        all_sizes.append(chunk.sizes)
    sizes = np.concatenate(all_sizes)
    runs = grouping.split_runs(np.concatenate(costs), sizes * (room >= 0))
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
