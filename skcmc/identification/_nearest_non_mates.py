"""The non-mates ahead of each probe's mates, which intervals need.

The influence of an identity as a non-mate is how much each probe's statistic changes if
that identity is removed from its ranking. Only non-mates ahead of a mate change it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skcmc._search._blocks import Block, RowChunk
from skcmc._statistics._groups import Grouping
from skcmc._storage import State, _schema
from skcmc._utils._arrays import (
    Array,
    begins_run,
    positions_in_runs,
    run_starts,
    running_total,
)

# A probe keeps the usual number of non-mates, within bounds on the total of all probes.
_USUAL_PER_PROBE, _FEWEST_PER_PROBE = 64, 8
_FEW_IN_ALL, _MANY_IN_ALL = 2**19, 2**23
_MATES_PER_PROBE = 64


class Nearest(NamedTuple):
    """Each probe's nearest non-mates, and the ranks of its mates.

    Attributes
    ----------
    n_non_mates, identities, distances
        How many non-mates each probe keeps, and those of all probes, end to end. They
        are all that are not behind the last mate which has few enough of them.
    n_relevant, n_mates
        Each probe's mates in the whole gallery, and among its scores.
    ahead, not_behind
        For each mate, from the last to the first, the non-mates ahead of it, and those
        ahead or tied. Of many mates, only an evenly spaced sample is kept.
    """

    n_non_mates: Array
    identities: Array
    distances: Array
    n_relevant: Array
    n_mates: Array
    ahead: Array
    not_behind: Array


def most_non_mates(n_probes: int) -> int:
    """Return how many non-mates each probe may keep."""
    usual = min(_USUAL_PER_PROBE, _MANY_IN_ALL // n_probes)
    return max(usual, _FEW_IN_ALL // n_probes, _FEWEST_PER_PROBE)


class NonMateKeeper:
    """Collects a block's nearest non-mates while `count_non_mates` reads its chunks."""

    def __init__(self, block: Block, mates: Array, n_mates: Array, most: int) -> None:
        self.block, self.mates, self.n_mates, self.most = block, mates, n_mates, most
        self.bounds = running_total(n_mates)
        self.rows = np.repeat(np.arange(len(block)), n_mates)
        self.limits = np.full((len(block), 1), np.nan, dtype=mates.dtype)
        self.cells: list[Array] = []
        self.distances: list[Array] = []

    def take(self, chunk: RowChunk, not_behind: Array) -> None:
        """Keep those of a chunk, given ``ahead + tied`` for the block's mates."""
        rows = chunk.rows
        start, stop = self.bounds[rows.start], self.bounds[rows.stop]
        few = (not_behind[start:stop] <= self.most).nonzero()[0] + start
        # Of several values for one row, `put` leaves the last, which is the worst mate.
        self.limits.put(self.rows.take(few), self.mates.take(few))
        is_near = chunk.non_mates <= self.limits[rows]
        if np.inf in self.limits[rows]:  # a mate at inf ties with the hidden entries
            is_near &= self.block.is_non_mate(rows)
        (cells,) = is_near.ravel().nonzero()
        self.distances.append(chunk.non_mates.take(cells))
        self.cells.append(cells + rows.start * chunk.non_mates.shape[1])

    def nearest(self, ahead: Array, tied: Array) -> Nearest:
        """Return all that was kept, given each mate's counts under the tie rule."""
        block = self.block
        rows, columns = np.divmod(np.concatenate(self.cells), block.width)
        steps, sizes = _thinned(self.n_mates)
        kept = np.repeat(self.bounds[1:] - 1, sizes)
        kept -= positions_in_runs(sizes) * np.repeat(steps, sizes)
        narrow = np.min_scalar_type(block.width)
        return Nearest(
            n_non_mates=np.bincount(rows, minlength=len(block)),
            identities=block.identities_at(rows, columns).astype(np.int32),
            distances=np.concatenate(self.distances),
            n_relevant=block.n_relevant,
            n_mates=self.n_mates,
            ahead=ahead[kept].astype(narrow),
            not_behind=(ahead[kept] + tied[kept]).astype(narrow),
        )


def _thinned(n_mates: Array) -> tuple[Array, Array]:
    """Return the step between each probe's kept mates, and how many it keeps."""
    steps = np.maximum(-(-n_mates // _MATES_PER_PROBE), 1)
    return steps, -(-n_mates // steps)


class MatePlaces(NamedTuple):
    """One mate of each of some `probes`: the `order`-th of its `n_relevant`.

    Ties leave it anywhere from the `first` to the `last` place. Since mates may be
    sampled, it represents a `share` of the probe's mates.
    """

    probes: Array
    order: Array
    n_relevant: Array
    share: Array
    first: Array
    last: Array

    @property
    def place(self) -> Array:
        """Its expected rank."""
        return (self.first + self.last) / 2

    def within(self, k: Array | int) -> Array:
        """Return its chance of a rank up to `k`."""
        return ((k - self.first + 1.0) / (self.last - self.first + 1)).clip(0, 1)

    def place_within(self, k: Array | int) -> Array:
        """Return its expected rank, given that this is up to `k`."""
        return (self.first + self.last.clip(max=k).clip(min=self.first)) / 2


@dataclass(frozen=True)
class NearestNonMates:
    """The nearest non-mates of all probes, in a gallery of `identities` with `sizes`.

    A *removal* takes one non-mate identity out of one probe's ranking.
    """

    nearest: Nearest
    identities: Array
    sizes: Array
    later_wins_ties: bool

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        return _schema.NEAREST_NON_MATES.dump(
            self, nearest=_schema.NEAREST.dump(self.nearest)
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        nearest = Nearest(**_schema.NEAREST.load(state["nearest"]))
        return cls(**_schema.NEAREST_NON_MATES.load(state, nearest=nearest))

    def split(self, grouping: Grouping) -> list[Self]:
        """Return the part of each group."""
        nearest = self.nearest
        _, n_kept = _thinned(nearest.n_mates)
        parts = map(
            Nearest,
            grouping.split(nearest.n_non_mates),
            grouping.split_runs(nearest.identities, nearest.n_non_mates),
            grouping.split_runs(nearest.distances, nearest.n_non_mates),
            grouping.split(nearest.n_relevant),
            grouping.split(nearest.n_mates),
            grouping.split_runs(nearest.ahead, n_kept),
            grouping.split_runs(nearest.not_behind, n_kept),
        )
        return [replace(self, nearest=part) for part in parts]

    @cached_property
    def removals(self) -> tuple[Array, Array]:
        """The probe and the gallery identity of each removal."""
        keys, starts = self._sorted_keys
        return np.divmod(keys[starts[:-1]] // self._n_positions, len(self.identities))

    def count_among_first(
        self, n: Array, removals: Array | slice = slice(None)
    ) -> Array:
        """Count the entries that each removal takes from the first `n` non-mates."""
        keys, starts = self._sorted_keys
        first = starts[:-1][removals]
        base = keys[first] // self._n_positions * self._n_positions
        return keys.searchsorted(base + np.minimum(n, self._n_positions)) - first

    def mate_places(self) -> Iterator[tuple[Array, MatePlaces, MatePlaces]]:
        """Yield some removals, and a mate of each one's probe before and after it.

        The last mates come first, then those before them, and so on.
        """
        nearest, (probes, _) = self.nearest, self.removals
        steps, sizes = _thinned(nearest.n_mates)
        starts, removals = run_starts(sizes), np.arange(len(probes))
        for turn in range(sizes.max(initial=0)):
            removals = removals[sizes[probes[removals]] > turn]
            rows = probes[removals]
            order = nearest.n_mates[rows] - turn * steps[rows]
            ends = [
                counts[starts[rows] + turn].astype(np.intp)
                for counts in (nearest.ahead, nearest.not_behind)
            ]
            removed = [self.count_among_first(end, removals) for end in ends]
            n_relevant = nearest.n_relevant[rows]
            share = np.minimum(steps[rows], order) / n_relevant
            mate = MatePlaces(
                rows, order, n_relevant, share, *(order + n for n in ends)
            )
            first, last = mate.first - removed[0], mate.last - removed[1]
            yield removals, mate, mate._replace(first=first, last=last)
            # An identity that is behind this mate is behind the earlier ones too.
            removals = removals[removed[1] > 0]

    @cached_property
    def _n_positions(self) -> int:
        return int(self.nearest.n_non_mates.max()) + 1

    @cached_property
    def _sorted_keys(self) -> tuple[Array, Array]:
        """Return the non-mates as sorted keys, and where each removal's keys start.

        A key packs the probe, the identity, and the position in the probe's ranking.
        """
        nearest = self.nearest
        probes = np.repeat(np.arange(len(nearest.n_non_mates)), nearest.n_non_mates)
        columns = np.arange(len(probes)) * (-1 if self.later_wins_ties else 1)
        order = np.lexsort((columns, nearest.distances, probes))
        removals = probes * len(self.identities) + nearest.identities[order]
        keys = np.sort(
            removals * self._n_positions + positions_in_runs(nearest.n_non_mates)
        )
        starts = np.flatnonzero(begins_run(keys // self._n_positions))
        return keys, np.append(starts, len(keys))
