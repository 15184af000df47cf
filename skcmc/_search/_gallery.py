"""The two sides of a search, with their labels as codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcmc._search._distances import Distances
from skcmc._search._fusion import ColumnFuser
from skcmc._search._masks import Mask
from skcmc._search._pairwise import PairwiseDistances, open_distances
from skcmc._search._quantized import QuantizedDistances
from skcmc._storage import State, _schema
from skcmc._utils._arrays import Array, run_starts
from skcmc._utils._labels import in_order_of_appearance


class Gallery:
    """The columns of a search: their identities, their cameras and their fusion.

    Columns are counted without the junk ones, and identities are coded in order
    of appearance, so an identity's code is also its column after fusion.

    Attributes
    ----------
    kept, places
        The columns of `y_score` that are not junk, and for each column its index among
        those, or -1.
    identities, codes
        The distinct labels, and for each kept column its index among those.
    by_identity, starts, sizes
        The kept columns sorted by code, and each identity's run in that order.
    candidate_codes
        The identity of each thing that is ranked: a sample, or a fused identity.
    row_length
        The number of scores of each probe.
    """

    def __init__(
        self,
        labels: Array,
        cameras: Array | None,
        is_junk: Array,
        *,
        fusion: str | None,
        is_distance: bool,
        distance_function: Distances | None,
        list_length: int | None = None,
    ) -> None:
        self.n_columns = len(labels)
        self.row_length = list_length or len(labels)
        self.kept = np.flatnonzero(~is_junk)
        self.places = np.where(is_junk, -1, np.cumsum(~is_junk) - 1)
        self.cameras = None if cameras is None else cameras[self.kept]
        self.identities, self.codes = in_order_of_appearance(labels[self.kept])
        self.by_identity = np.argsort(self.codes, kind="stable")
        # The last entry serves the code -1 of probes that are not enrolled.
        self.sizes = np.append(np.bincount(self.codes), 0)
        self.starts = run_starts(self.sizes)
        self.fusion = fusion
        self.has_repeats = len(self.identities) < len(self.codes)
        self.fuser = None
        self.candidate_codes = self.codes
        if fusion is not None and self.has_repeats:
            self.fuser = ColumnFuser(self.codes, fusion)
            self.candidate_codes = np.arange(len(self.identities))
        self.is_distance = is_distance
        self.distance_function = distance_function

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        distances = self.distance_function and {
            "Y": self.distance_function.gallery,
            "metric": self.distance_function.metric,
            "metric_params": self.distance_function.params,
        }
        # Distances that are computed again must round as they did.
        is_quantized = isinstance(self.distance_function, QuantizedDistances)
        return _schema.GALLERY.dump(self, distances=distances, are_codes=is_quantized)

    @classmethod
    def from_state(cls, state: State, probes: "Probes") -> Self:
        """Undo `state`. Identities are known by their codes alone."""
        is_junk = np.ones(state["n_columns"], dtype=bool)
        is_junk[state["kept"]] = False
        last_kept = np.cumsum(~is_junk) - 1  # junk columns may hold any value
        cameras, distances = state["cameras"], state["distances"]
        if distances is not None:
            _, distances = open_distances(
                PairwiseDistances(probes.rows, **distances), state["are_codes"]
            )
        return cls(
            state["codes"][last_kept],
            None if cameras is None else cameras[last_kept],
            is_junk,
            fusion=state["fusion"],
            is_distance=state["is_distance"],
            distance_function=distances,
        )

    def __sizeof__(self) -> int:
        # joblib sends an argument to a Dask cluster once, not with every task,
        # only if it reports more than a kilobyte.
        function = self.distance_function
        embeddings = 0 if function is None else function.nbytes
        return 2048 + 4 * self.codes.nbytes + embeddings


@dataclass(frozen=True)
class Probes:
    """All probes of a search, or some of them.

    Attributes
    ----------
    rows
        Their scores, or their embeddings if the gallery computes distances.
    numbers
        The row of each among all probes.
    codes
        The code of each one's identity, or -1 if the gallery lacks it.
    relevant, excluded
        The pairs that `y_true` marks as mates, and those that `exclude` leaves out.
    indices, n_mates
        For candidate lists, the column of each score, and the mates in the gallery.
    """

    rows: Any
    numbers: Array
    codes: Array
    cameras: Array | None
    leave_one_out: bool
    relevant: Mask | None = None
    excluded: Mask | None = None
    indices: Array | None = None
    n_mates: Array | None = None

    def take(self, which: slice | Array, rows: Any = None) -> "Probes":
        """Return some of the probes, with the `rows` that the caller has read."""
        columns: dict[str, Any] = {
            name: None if column is None else column[which]
            for name, column in vars(self).items()
            if name not in ("rows", "leave_one_out")
        }
        return Probes(rows, leave_one_out=self.leave_one_out, **columns)

    def state(self) -> State:
        """Return plain arrays, for a pickle."""
        return _schema.PROBES.dump(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""
        return cls(**_schema.PROBES.load(state))
