"""The table that identification keeps of its pass, with one row per probe."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from skcmc._statistics._groups import Grouping, options_of_group
from skcmc._storage import State, _schema
from skcmc._utils._arrays import Array, ratio
from skcmc.identification._nearest_non_mates import NearestNonMates
from skcmc.identification._precision import Cutoffs, MateTies, Retrieval
from skcmc.identification._rank_distributions import Ranks, TabulatedRanks, TiedRanks

_PER_PROBE = (
    "labels",
    "weights",
    "counted",
    "has_mate",
    "mate_distances",
    "non_mate_distances",
    "predictions",
    "is_ignored",
)


class Lists(NamedTuple):
    """How much of the ranking each probe's candidate list holds.

    Attributes
    ----------
    length
        The length of a full list, without the probe itself.
    depth
        Each list's length less the entries left out; inf if it is the whole gallery.
    n_found, n_relevant
        Each probe's mates in its list, and in the gallery.
    """

    length: int
    depth: Array
    n_found: Array
    n_relevant: Array

    def known_ranks(self, counted: Array) -> float:
        """Return the last rank at which the CMC is known, or inf if all are known."""
        return self.known_places(counted & (self.n_found == 0))

    def known_places(self, counted: Array) -> float:
        """Return the last place up to which every mate is known."""
        return float(
            self.depth[counted & (self.n_found < self.n_relevant)].min(initial=np.inf)
        )

    def split(self, grouping: Grouping) -> list[Self]:
        """Return the part of each group."""
        parts = zip(*map(grouping.split, self[1:]), strict=True)
        return [type(self)(self.length, *part) for part in parts]


@dataclass(frozen=True)
class ProbeTable:
    """What every identification statistic is computed from, with one row per probe.

    Attributes
    ----------
    weights, counted
        The weights as given, and with 0 for ignored probes.
    ranks, chance
        The rank of the first mate, and that rank if all candidates were tied.
    mate_distances, non_mate_distances
        The distance of the best mate, and of the best non-mate.
    ranks_identities
        Whether there is one candidate for each identity.
    cutoffs, max_cutoff
        What is kept of the top places, and of how many.
    lists
        The depth of the candidate lists; None for a matrix.
    has_identities, sides_share_identities
        As in `Search`.
    is_group
        Whether `by_group` made it. An undefined statistic is then NaN, not an error.
    is_fused
        Whether several gallery samples of some identity became one candidate.
    dtype
        That of the caller's scores, if it is known.
    check_input
        Whether to refuse a rank past the end of the lists.
    """

    labels: Array
    weights: Array
    counted: Array
    has_mate: Array
    ranks: Ranks
    chance: TiedRanks
    mate_distances: Array
    non_mate_distances: Array
    predictions: Array
    retrieval: Retrieval | None
    n_candidates: int
    ranks_identities: bool
    is_distance: bool
    is_weighted: bool
    is_ignored: Array
    options: dict[str, object]
    nearest_non_mates: NearestNonMates | None = None
    cutoffs: Cutoffs | None = None
    max_cutoff: int = 0
    lists: Lists | None = None
    has_identities: bool = True
    sides_share_identities: bool = True
    is_group: bool = False
    is_fused: bool = False
    dtype: np.dtype[Any] | None = None
    check_input: bool = True

    @classmethod
    def without_mates(cls, labels: Array, n_candidates: int) -> Self:
        """Return a table of probes that are all ignored, so that every mean is NaN."""
        zeros, none = np.zeros(len(labels), dtype=np.intp), np.zeros(0, dtype=np.intp)
        ranks, unknown = TiedRanks(zeros, zeros, zeros), np.full(len(labels), np.inf)
        return cls(
            labels=labels,
            weights=zeros + 1.0,
            counted=zeros + 0.0,
            has_mate=zeros > 0,
            ranks=ranks,
            chance=ranks,
            mate_distances=unknown,
            non_mate_distances=unknown,
            predictions=labels,
            retrieval=Retrieval(zeros, zeros),
            n_candidates=max(n_candidates, 1),
            ranks_identities=False,
            is_distance=True,
            is_weighted=False,
            is_ignored=zeros == 0,
            options={"unmatched": "ignore"},
            cutoffs=Cutoffs(zeros, zeros, zeros, zeros, MateTies(*[none] * 4)),
            max_cutoff=2**62,
            is_group=True,
        )

    @property
    def last_rank(self) -> float:
        """The last rank that a summary or a curve shows, which is inf for a matrix."""
        if self.lists is None or np.isinf(self.lists.depth).all():
            return np.inf
        return min(self.lists.length, self.lists.known_ranks(self.counted > 0))

    def mean(self, values: Array) -> float:
        """Average one value per probe over those that count."""
        return float(ratio((values * self.counted).sum(), self.counted.sum()))

    def split(self, grouping: Grouping) -> list[Self]:
        """Return the table of each group's probes."""
        columns = {name: grouping.split(getattr(self, name)) for name in _PER_PROBE}
        for name in ("ranks", "chance"):
            ranks = getattr(self, name)
            parts = map(grouping.split, vars(ranks).values())
            columns[name] = list(map(type(ranks), *parts))
        if self.retrieval is not None:
            parts = map(grouping.split, self.retrieval)
            columns["retrieval"] = list(map(Retrieval, *parts))
        for name in ("nearest_non_mates", "cutoffs", "lists"):
            if (record := getattr(self, name)) is not None:
                columns[name] = record.split(grouping)
        group = replace(self, is_group=True, options=options_of_group(self.options))
        return [
            replace(group, **dict(zip(columns, row, strict=True)))
            for row in zip(*columns.values(), strict=True)
        ]

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        is_tabulated = isinstance(self.ranks, TabulatedRanks)
        ranks = _schema.TABULATED_RANKS if is_tabulated else _schema.TIED_RANKS
        cutoffs = None
        if self.cutoffs is not None:
            ties = _schema.MATE_TIES.dump(self.cutoffs.ties)
            cutoffs = _schema.CUTOFFS.dump(self.cutoffs, ties=ties)
        return _schema.PROBE_TABLE.dump(
            self,
            ranks=ranks.dump(self.ranks),
            chance=_schema.TIED_RANKS.dump(self.chance),
            retrieval=self.retrieval and _schema.RETRIEVAL.dump(self.retrieval),
            rivals=self.nearest_non_mates and self.nearest_non_mates.state(),
            cutoffs=cutoffs,
            lists=self.lists and _schema.LISTS.dump(self.lists),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        ranks, retrieval, lists = state["ranks"], state["retrieval"], state["lists"]
        if cutoffs := state["cutoffs"]:
            ties = MateTies(**_schema.MATE_TIES.load(cutoffs["ties"]))
            cutoffs = Cutoffs(**_schema.CUTOFFS.load(cutoffs, ties=ties))
        fields = _schema.PROBE_TABLE.load(
            state,
            ranks=TabulatedRanks(**_schema.TABULATED_RANKS.load(ranks))
            if "chances" in ranks
            else TiedRanks(**_schema.TIED_RANKS.load(ranks)),
            chance=TiedRanks(**_schema.TIED_RANKS.load(state["chance"])),
            retrieval=retrieval and Retrieval(**_schema.RETRIEVAL.load(retrieval)),
            rivals=state["rivals"] and NearestNonMates.from_state(state["rivals"]),
            cutoffs=cutoffs,
            lists=lists and Lists(**_schema.LISTS.load(lists)),
        )
        return cls(**fields)
