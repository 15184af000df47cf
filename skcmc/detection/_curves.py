"""AP and recall of every class, for one area range, with or without image weights."""

from dataclasses import dataclass

import numpy as np

from skcmc._arrays import Array, positions_in_runs, ratio, running_total, runs
from skcmc.detection._matches import Matches
from skcmc.detection._precision import Interpolator


@dataclass(frozen=True)
class Hits:
    """The hits of one matching, class by class, and the false alarms before each.

    Attributes
    ----------
    rows
        Their indices in `Matches.matched`.
    bounds
        The first hit of each class, and the end.
    seen, seen_bounds
        The detections in the area range up to each hit, and before each class.
    claims, claimed, claimed_bounds
        Those of them that matched something: which, and how many by then.
    through
        If ties are grouped, the hits up to the end of each hit's tie.
    """

    rows: Array
    bounds: Array
    seen: Array
    seen_bounds: Array
    claims: Array
    claimed: Array
    claimed_bounds: Array
    through: Array | None


class AreaCurves:
    """The precision-recall curves of one area range, looked at only at their hits."""

    def __init__(self, matches: Matches, area: int) -> None:
        self.matches, self.area = matches, area
        self.in_range = matches.in_range(area)
        self.n_objects = matches.n_objects(area)
        seen = running_total(self.in_range)
        ends = matches.matched + 1
        self._matched_by_end = None
        if matches.groups_ties:
            starts, sizes = runs(matches.classes, matches.scores)
            ends = np.repeat(starts + sizes, sizes)[matches.matched]
            self._matched_by_end = matches.matched.searchsorted(ends)
        self._seen, self._seen_bounds = seen[ends], seen[matches.class_bounds]
        self._matched_in_range = self.in_range[matches.matched]
        self._matched_bounds = matches.matched.searchsorted(matches.class_bounds)

    def hits(self, threshold: int) -> Hits:
        """Locate the hits at one IoU threshold."""
        is_hit, is_claim = self.matches.outcome(self.area, threshold)
        is_claim &= self._matched_in_range
        rows, claimed = np.flatnonzero(is_hit), running_total(is_claim)
        is_grouped = self._matched_by_end is not None
        ends = rows + 1 if self._matched_by_end is None else self._matched_by_end[rows]
        return Hits(
            rows=rows,
            bounds=rows.searchsorted(self._matched_bounds),
            seen=self._seen[rows],
            seen_bounds=self._seen_bounds,
            claims=is_claim,
            claimed=claimed[ends],
            claimed_bounds=claimed[self._matched_bounds],
            through=rows.searchsorted(ends) if is_grouped else None,
        )

    def average_precision(self, n_thresholds: int) -> Array:
        """Return the AP at each threshold (row) of each class."""
        interpolate = Interpolator(self.matches.protocol.interpolation, self.n_objects)
        table = []
        for hits in map(self.hits, range(n_thresholds)):
            alarms = hits.seen - hits.claimed, hits.seen_bounds - hits.claimed_bounds
            table.append(
                interpolate(*precision_at_hits(*alarms, hits.bounds, hits.through))
            )
        return np.array(table)

    def recall(self, n_thresholds: int, depth: int | None) -> Array:
        """Return each class's mean recall, by the top `depth` detections an image."""
        found = self.share_hit(n_thresholds, depth)
        classes = np.repeat(
            np.arange(self.matches.n_classes), np.diff(self._matched_bounds)
        )
        return ratio(
            np.bincount(classes, found, self.matches.n_classes), self.n_objects
        )

    def share_hit(self, n_thresholds: int, depth: int | None) -> Array:
        """Return the share of thresholds at which each matched detection is a hit."""
        matches = self.matches
        n_hits = np.zeros(len(matches.matched), dtype=np.min_scalar_type(n_thresholds))
        for threshold in range(n_thresholds):
            n_hits += matches.outcome(self.area, threshold)[0]
        if depth is not None and depth != matches.protocol.max_detections:
            n_hits *= matches.depths[matches.matched] < depth
        return n_hits / n_thresholds


def precision_at_hits(
    alarms: Array, alarm_bounds: Array, bounds: Array, through: Array | None
) -> tuple[Array, Array]:
    """Return the precision at each hit, and the number of hits of each class.

    All arguments are running counts over all classes, as in `Hits`.
    """
    n_hits = np.diff(bounds)
    if through is None:
        found = positions_in_runs(n_hits) + 1
    else:
        found = through - np.repeat(bounds[:-1], n_hits)
    return found / (found + alarms - np.repeat(alarm_bounds[:-1], n_hits)), n_hits
