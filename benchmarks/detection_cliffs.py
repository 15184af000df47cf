"""Shapes of detection work whose time or memory could grow faster than the job.

NMS and piles stand beside a plain loop, and masks beside pycocotools. The rest stands
beside itself on an easy shape of the same job, such as the same boxes as many images.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from benchmarks.harness import Case
from benchmarks.simulated_detector import detection_results
from skcmc import DetectionPostprocessor, box_iou, evaluate_detections
from skcmc._utils._arrays import Array
from skcmc.detection._bootstrap import RARE_CLASSES

Image = dict[str, Array]


def cases(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    yield from _suppression(rng)
    yield from _large_scenes(rng)
    yield from _many_classes(rng)
    yield from _pile(rng)
    yield from _long_label(rng)
    yield from _wide_triangles(rng)


def scene(
    rng: np.random.Generator, n_objects: int, n_each: int, side: float
) -> tuple[Image, Image]:
    """Return objects of one class in a square, and `n_each` raw boxes around each."""
    corners = rng.uniform(0, side, (n_objects, 2))
    sizes = rng.uniform(30, 90, corners.shape)
    boxes = np.hstack([corners, corners + sizes])
    found = boxes.repeat(n_each, axis=0)
    found += rng.normal(0, 0.08, found.shape) * np.tile(sizes, 2).repeat(n_each, axis=0)
    return {"boxes": boxes, "labels": np.zeros(n_objects, dtype=int)}, {
        "boxes": found,
        "labels": np.zeros(len(found), dtype=int),
        "scores": rng.random(len(found)),
    }


def greedy_loop(image: Image, max_iou: float) -> Array:
    """Return the rows that NMS keeps of one class: the best box thins out the rest."""
    boxes, kept = image["boxes"], []
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    left = np.argsort(-image["scores"], kind="stable")
    while left.size:
        best, left = left[0], left[1:]
        kept.append(best)
        low = np.maximum(boxes[best, :2], boxes[left, :2])
        high = np.minimum(boxes[best, 2:], boxes[left, 2:])
        shared = (high - low).clip(min=0).prod(axis=1)
        left = left[shared / (areas[best] + areas[left] - shared) <= max_iou]
    return np.sort(kept)


def _suppression(rng: np.random.Generator) -> Iterator[Case]:
    # The loop takes a few milliseconds on the first pile, so its target is under 0.1 s.
    for work, n_images, shape, max_iou, target in (
        ("8,400 boxes around three objects", 1, (3, 2800, 600), 0.5, 1 / 10),
        ("8,400 such boxes, at IoU 0.9", 1, (3, 2800, 600), 0.9, 1),
        ("84,000 boxes around three objects", 1, (3, 28_000, 600), 0.5, 1 / 5),
        ("5,000 boxes that barely overlap", 1, (5000, 1, 8000), 0.5, 20),
        ("5,000 such boxes and a huge one, at IoU 0", 1, (5000, 1, 8000), 0, 20),
        ("1,000 images of 20 boxes", 1000, (5, 4, 600), 0.5, 1.5),
    ):
        raw = [scene(rng, *shape)[1] for _ in range(n_images)]
        if not max_iou:
            raw[0]["boxes"][0], raw[0]["scores"][0] = [0, 0, shape[2], shape[2]], 0
        yield Case(
            f"NMS, {work}",
            partial(DetectionPostprocessor(nms_iou=max_iou).predict, raw),
            {"a greedy loop": partial(_loop_over, raw, max_iou)},
            _same_boxes,
            target=target,
            megabytes=50,
            repeats=3,
        )


def _loop_over(images: list[Image], max_iou: float) -> list[Array]:
    return [image["boxes"][greedy_loop(image, max_iou)] for image in images]


def _same_boxes(ours: list[Image], theirs: list[Array]) -> None:
    for image, boxes in zip(ours, theirs, strict=True):
        assert_array_equal(image["boxes"], boxes)


def _large_scenes(rng: np.random.Generator) -> Iterator[Case]:
    def mean_ap(*sides: list[Image], **options: Any) -> float:
        return evaluate_detections(*sides, **options).mean_average_precision

    def errors(*sides: list[Image]) -> dict[str, int]:
        return evaluate_detections(*sides).error_breakdown().counts

    sparse = [scene(rng, 100, 2, 800) for _ in range(400)]
    dense = [scene(rng, 1500, 2, 600) for _ in range(36)]
    jobs: list[tuple[str, Callable[..., Any], Any]] = [
        ("mAP, 40,000 objects", mean_ap, sparse),
        (
            "mAP at IoU 0.01, 40,000 objects",
            partial(mean_ap, iou_threshold=0.01),
            sparse,
        ),
        ("Kinds of errors, 40,000 objects", errors, sparse),
        ("Kinds of errors, 54,000 objects that overlap", errors, dense),
    ]
    for work, call, tiles in jobs:
        sides = [list(side) for side in zip(*tiles, strict=True)]
        yield Case(
            f"{work} in one image",
            partial(call, *([_mosaic(side)] for side in sides)),
            {f"as {len(tiles)} images": partial(call, *sides)},
            assert_equal,
            target=1 / 3,
            megabytes=200 if tiles is dense else 50,
            repeats=3,
        )


def _mosaic(tiles: list[Image]) -> Image:
    """Lay images out in a square, so far apart that no boxes of two overlap."""
    width = int(np.ceil(len(tiles) ** 0.5))
    moved = [
        tile | {"boxes": tile["boxes"] + np.tile(divmod(place, width), 2) * 1024}
        for place, tile in enumerate(tiles)
    ]
    return {key: np.concatenate([tile[key] for tile in moved]) for key in tiles[0]}


def _many_classes(rng: np.random.Generator) -> Iterator[Case]:
    (result,) = detection_results(rng, 300, n_classes=5000)

    def interval(**options: int) -> tuple[float, float]:
        with warnings.catch_warnings():  # the classes are rare on purpose
            warnings.filterwarnings("ignore", RARE_CLASSES)
            return result.confidence_interval("mar_100", **options)

    yield Case(
        "Interval of recall, 2,000 resamples of 5,000 classes in 300 images",
        partial(interval, n_resamples=2000, random_state=0),
        {
            "ten times 200": lambda: np.mean(
                [interval(n_resamples=200, random_state=s) for s in range(10)], axis=0
            )
        },
        partial(assert_allclose, atol=0.01),
        target=1 / 1.5,
        megabytes=20,
        repeats=3,
    )


def _n_hits(y_true: Any, y_pred: Any) -> int:
    return evaluate_detections(y_true, y_pred, check_input=False).tp.sum()


def _pile(rng: np.random.Generator, n: int = 9000) -> Iterator[Case]:
    true, found = rng.normal([0, 0, 100, 100], 2, (2, n, 4))
    image = {"labels": np.zeros(n, dtype=int), "scores": rng.random(n)}

    def loop() -> int:
        parts = np.split(found, n // 10)
        return len({best for part in parts for best in box_iou(part, true).argmax(1)})

    yield Case(
        f"VOC's matches of {n:,} objects and detections that all overlap",
        partial(_n_hits, [image | {"boxes": true}], [image | {"boxes": found}]),
        {"a loop over box_iou": loop},
        assert_equal,
        target=1 / 5,
        megabytes=50,
        repeats=2,
    )


def _long_label(rng: np.random.Generator) -> Iterator[Case]:
    truth, found = zip(*(scene(rng, 10, 10, 600) for _ in range(5000)), strict=True)
    truth, short = (
        [image | {"labels": ["cat"] * len(image["boxes"])} for image in side]
        for side in (truth, found)
    )
    long = [short[0] | {"labels": ["x" * 500, *short[0]["labels"][1:]]}, *short[1:]]
    yield Case(
        "One label of 500 characters among 500,000 in lists",
        partial(_n_hits, truth, long),
        {"short labels": partial(_n_hits, truth, short)},
        partial(assert_allclose, atol=1),
        target=1 / 1.5,
        megabytes=200,
        repeats=3,
    )


def _wide_triangles(rng: np.random.Generator, n: int = 30) -> Iterator[Case]:
    from pycocotools import mask

    width, height = 130_000, 2000  # the widest that is not refused is 132,572
    corners = rng.normal([0, 0, width, 0, width / 2, height], 15, (2, n, 6))
    image = {"labels": [0] * n, "scores": rng.random(n), "image_size": (width, height)}

    def theirs() -> int:
        true, found = (mask.frPyObjects(c.tolist(), height, width) for c in corners)
        return len(set(mask.iou(found, true, [0] * n).argmax(axis=1)))

    yield Case(
        f"{n} triangles a side, {width:,} pixels wide",
        partial(_n_hits, *([image | {"masks": c[:, None].tolist()}] for c in corners)),
        {"pycocotools": theirs},
        assert_equal,
        target=1 / 3,
        megabytes=100,
        repeats=2,
    )
