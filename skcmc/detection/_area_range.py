"""The figures of one range of object sizes."""

from functools import cached_property

import numpy as np

from skcmc._arrays import Array
from skcmc.detection._curves import Curves, tie_ends
from skcmc.detection._figures import Figure
from skcmc.detection._matches import Matches
from skcmc.detection._protocol import iou_thresholds


class AreaRange:
    """The matches of one area range, cut down to its `curves`.

    Attributes
    ----------
    places
        The place of each row of the curves.
    is_alarm
        By place, the false alarms that have no row.
    starts, ends
        For each row, the places between which those count against it.
    """

    def __init__(self, matches: Matches, area: int) -> None:
        self.matches, self.area = matches, area
        hits, misses = matches.outcomes(area)
        self.is_alarm = matches.in_range(area)
        counted = hits | misses * self.is_alarm[matches.matched]
        self.is_alarm[matches.matched] = False
        rows = np.flatnonzero(counted.any(axis=0))
        self.places = self.ends = matches.matched[rows]

        last_of_ties = None
        if matches.groups_ties:
            self.ends = tie_ends(matches.classes, matches.scores)[self.places]
            last_of_ties = self.places.searchsorted(self.ends)
        bounds = self.places.searchsorted(matches.class_bounds)
        self.starts = np.repeat(matches.class_bounds[:-1], np.diff(bounds))
        alarms = np.zeros(len(self.is_alarm) + 1, dtype=np.int32)
        np.cumsum(self.is_alarm, dtype=np.int32, out=alarms[1:])
        self.curves = Curves(
            hits.take(rows, axis=1),
            counted.take(rows, axis=1),
            (alarms[self.ends] - alarms[self.starts]).astype(np.intp),
            bounds,
            last_of_ties,
            matches.n_objects(area),
        )

    def by_class(self, figure: Figure) -> Array:
        """Return each class's AP or recall, averaged over the figure's thresholds."""
        if figure.is_recall:
            return self.curves.recall(self.found(figure))
        return self._average_precision[figure.thresholds].mean(axis=0)

    def found(self, figure: Figure) -> Array:
        """Return what each row adds to a recall, which may take only top detections."""
        found = self.curves.share_hit(figure.thresholds)
        if figure.depth and figure.depth != self.matches.protocol.max_detections:
            found *= self.matches.heads.is_among_first(figure.depth)[self.places]
        return found

    @cached_property
    def _average_precision(self) -> Array:
        protocol = self.matches.protocol
        every = range(len(iou_thresholds(protocol)))
        return self.curves.average_precision(every, protocol.interpolation)
