"""A geometry that only keeps to the interface gets matching, errors and NMS."""

from dataclasses import dataclass

import numpy as np

from skcmc import DetectionProtocol, DetectionResult
from skcmc.detection._matching import match
from skcmc.detection._protocol import Rules
from skcmc.detection._shapes import Overlaps, Shapes
from skcmc.detection._suppression import is_unsuppressed
from skcmc.detection._table import BoxColumns, Images, Source


@dataclass(frozen=True)
class CellSets(Shapes):
    """Sets of cells. They all have the same box, which so tells nothing."""

    cells: np.ndarray

    @property
    def corners(self):
        return np.tile([0.0, 0, 9, 9], (len(self.cells), 1))

    @property
    def areas(self):
        return self.cells.sum(axis=1)

    def overlaps(self, objects, groups, min_iou, crowds):
        shared = objects.cells @ self.cells.T
        ious = shared / (objects.areas[:, None] + self.areas - shared)
        rows, columns = np.nonzero(
            (ious >= min_iou) & (groups[1][:, None] == groups[0])
        )
        return Overlaps(columns, rows, ious[rows, columns])


def columns(cells, **more):
    zeros = np.zeros(len(cells), dtype=int)
    return BoxColumns(zeros, zeros, CellSets(np.array(cells, dtype=float)), **more)


def test_sets_of_cells():
    unset = np.zeros(2, dtype=bool)
    truth = columns(
        [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]],
        areas=np.full(2, 3),
        is_crowd=unset,
        is_difficult=unset,
    )
    detections = columns(
        [[0, 0, 0, 1, 0, 0], [1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0]],
        scores=np.array([0.9, 0.8, 0.7]),
    )
    rules = Rules.of(DetectionProtocol())
    result = DetectionResult(
        match(truth, detections, np.array(["cat"]), Images([0]), rules, False),
        Source(np.arange(1), None, None),
    )
    assert result.mean_average_precision == 0.25
    assert result.confusion_matrix().tolist() == [[1, 1], [2, 0]]
    counts = result.error_breakdown().counts
    assert {kind for kind in counts if counts[kind]} == {"localisation", "duplicate"}
    assert is_unsuppressed(detections, 1, 0.5).tolist() == [True, True, False]
