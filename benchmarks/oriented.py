"""The IoU of oriented boxes, beside shapely's vectorised functions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.testing import assert_allclose

from benchmarks.harness import Case
from skcmc._utils._arrays import Array, slices
from skcmc.detection._input import as_table
from skcmc.detection._oriented_boxes import PAIRS_AT_A_TIME
from skcmc.detection._shapes import Overlaps

_OBJECTS, _DETECTIONS_EACH = 10_000, 10


def cases(seed: int) -> Iterator[Case]:
    """Both sides start from built shapes, and shapely is always given the pairs."""
    rng = np.random.default_rng(seed)
    objects = rng.uniform([0, 0, 20, 10, 0], [4000, 4000, 120, 40, 3], (_OBJECTS, 5))
    owners = np.repeat(np.arange(_OBJECTS), _DETECTIONS_EACH)
    found = objects[owners] + rng.uniform(-1, 1, (len(owners), 5)) * [5, 5, 8, 4, 0.3]
    detected, true = _shapes(found), _shapes(objects)
    a, b = (shapely.polygons(s.points.reshape(-1, 4, 2)) for s in (detected, true))
    peers = {"shapely": partial(_theirs, a, b[owners])}
    work = f"IoU of {len(owners):,} pairs of oriented rectangles"
    rows = np.arange(len(owners))
    batches = [(rows[s], owners[s]) for s in slices(len(rows), PAIRS_AT_A_TIME)]
    given = partial(Overlaps.among, batches, partial(detected.ious, true, None), 0)
    yield Case(work, lambda: Overlaps.join(given()), peers, _check, target=100)
    sought = partial(detected.overlaps, true, (owners, rows[:_OBJECTS]), 1e-9, None)
    yield Case(
        f"{work}, which ours must first find",
        lambda: Overlaps.join(sought()),
        peers,
        _check,
    )


def _shapes(rectangles: Array) -> Any:
    image = {"boxes": rectangles, "labels": np.zeros(len(rectangles), dtype=int)}
    table = as_table("boxes", [image], "cxcywhr", scored=False, iou_type="obb")
    return table.columns.shapes


def _theirs(a: Array, b: Array) -> Array:
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def _check(ours: Overlaps, theirs: Array) -> None:
    ious = np.bincount(ours.detections, ours.ious, minlength=len(theirs))
    assert_allclose(ious, theirs, rtol=0, atol=1e-9)
