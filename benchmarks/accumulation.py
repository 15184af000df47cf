"""Accumulating detections batch by batch, beside one evaluation and torchmetrics."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_equal

from benchmarks import workloads
from benchmarks.harness import Case
from skcmc import DetectionAccumulator, evaluate_detections
from skcmc.io import read_coco

BATCH_SIZE = 16
HEADER = "Masks in each image | Kept for each image"
Items = list[dict[str, Any]]


def cases(seed: int) -> Iterator[Case]:
    y_true, y_pred = map(
        _as_in_training,
        read_coco(*workloads.to_coco_json(*workloads.coco_val(seed=seed))),
    )
    work = f"COCO shape in batches of {BATCH_SIZE}"
    ours = partial(_accumulate, y_true, y_pred)
    whole = {
        "evaluate_detections": lambda: evaluate_detections(
            y_true, y_pred, protocol="coco"
        ).summary()
    }
    yield Case(work, ours, whole, assert_equal, target=1 / 1.5)
    if seed == 0 and find_spec("torchmetrics"):  # it takes minutes
        import torch

        sides = [
            [{key: torch.tensor(value) for key, value in item.items()} for item in side]
            for side in (y_true, y_pred)
        ]
        yield Case(
            f"{work}, as tensors",
            partial(_accumulate, *sides),
            {"torchmetrics": partial(_torchmetrics, *sides)},
            lambda ours, theirs: assert_allclose(ours["map"], theirs, atol=1e-4),
            target=10,
        )


def memory_rows(n_images: int = 5) -> Iterator[str]:
    """Give the memory that stays allocated for Mask R-CNN's soft masks."""
    rng, (y, x) = np.random.default_rng(0), np.ogrid[:480, :640]
    accumulator = DetectionAccumulator("coco", iou_type="segm", mask_threshold=0.5)
    tracemalloc.start()
    for _ in range(n_images):
        masks = np.empty((100, 1, 480, 640), dtype=np.float32)
        for mask, (cx, cy, radius) in zip(
            masks, rng.uniform((0, 0, 20), (640, 480, 200), (100, 3)), strict=True
        ):
            edge = rng.normal(scale=0.02, size=(480, 640))  # which makes it ragged
            mask[0] = 1.5 - np.hypot(x - cx, y - cy) / radius + edge
        found = {"masks": masks, "labels": [1] * 100, "scores": rng.random(100)}
        accumulator.update([{"masks": masks[:7] > 0.5, "labels": [1] * 7}], [found])
        del masks, mask, edge, found
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    yield f"| 100 of 640 x 480, with ragged edges | {kept / n_images / 1e6:.2f} MB |"


def _as_in_training(boxes: Any) -> Items:
    keys = ("boxes", "scores", "area", "iscrowd", "image_id")
    return [
        {key: item[key] for key in keys if key in item}
        | {"labels": np.char.lstrip(item["labels"], "class").astype(int)}
        for item in boxes
    ]


def _batches(y_true: Items, y_pred: Items) -> Iterator[tuple[Items, Items]]:
    for start in range(0, len(y_true), BATCH_SIZE):
        yield y_true[start : start + BATCH_SIZE], y_pred[start : start + BATCH_SIZE]


def _accumulate(y_true: Items, y_pred: Items) -> dict[str, float]:
    accumulator = DetectionAccumulator("coco")
    for batch in _batches(y_true, y_pred):
        accumulator.update(*batch)
    return accumulator.compute().summary()


def _torchmetrics(y_true: Items, y_pred: Items) -> float:
    from torchmetrics.detection import MeanAveragePrecision

    metric = MeanAveragePrecision()
    for targets, outputs in _batches(y_true, y_pred):
        metric.update(outputs, targets)
    return float(metric.compute()["map"])
