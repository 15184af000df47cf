"""Simulated detectors on images with rare classes, to measure how intervals cover."""

from itertools import pairwise

import numpy as np

from skcmc import DetectionResult, evaluate_detections
from skcmc._utils._arrays import Array, positions_in_runs

Columns = dict[str, Array]


def detection_results(
    rng: np.random.Generator,
    n_images: int,
    n_models: int = 1,
    protocol: str = "voc",
    n_classes: int = 10,
    n_frames: int = 1,
) -> list[DetectionResult]:
    """Evaluate equally good detectors, whose errors differ, on fresh images.

    The objects of an image tend to share a class, and are hard or easy together,
    for every detector alike. Rarer classes are harder to find; of ten, the rarest is
    in one image of 55. With `n_frames`, each image becomes a clip of nearly equal
    frames, that many on average.
    """
    images = np.repeat(np.arange(n_images), rng.geometric(0.3, n_images) - 1)
    themes = _classes(rng, n_images, n_classes)[images]
    is_on_theme = rng.random(len(images)) < 0.7
    labels = np.where(is_on_theme, themes, _classes(rng, len(images), n_classes))
    truth = {"images": images, "labels": labels, "boxes": _boxes(rng, len(images))}
    ease = rng.normal(0, 0.8, n_images)[images] + rng.normal(0, 0.6, len(images))
    signal = np.linspace(2.4, 0.8, n_classes)[labels] + ease
    sides = [truth]
    sides += [_detect(rng, truth, signal, n_images, n_classes) for _ in range(n_models)]
    groups = None
    if n_frames > 1:
        lengths = rng.integers(1, 2 * n_frames, n_images)
        sides = [_as_frames(rng, side, lengths) for side in sides]
        groups, n_images = np.arange(n_images).repeat(lengths), lengths.sum()
    y_true, *models = (_by_image(side, n_images) for side in sides)
    return [
        evaluate_detections(
            y_true, y_pred, box_format="cxcywh", protocol=protocol, groups=groups
        )
        for y_pred in models
    ]


def _as_frames(rng: np.random.Generator, columns: Columns, lengths: Array) -> Columns:
    """Repeat each box in every frame of its clip, with a little noise."""
    n_copies = lengths[columns["images"]]
    columns = {key: values.repeat(n_copies, axis=0) for key, values in columns.items()}
    first_frames = (lengths.cumsum() - lengths)[columns["images"]]
    columns["images"] = first_frames + positions_in_runs(n_copies)
    for key, noise in (("boxes", 0.5), ("scores", 0.1)):
        if key in columns:
            columns[key] = columns[key] + rng.normal(0, noise, columns[key].shape)
    return columns


def _classes(rng: np.random.Generator, n: int, n_classes: int) -> Array:
    shares = 0.72 ** np.linspace(0, 9, n_classes)
    return rng.choice(n_classes, n, p=shares / shares.sum())


def _boxes(rng: np.random.Generator, n: int) -> Array:
    return np.hstack([rng.uniform(0, 600, (n, 2)), rng.uniform(20, 150, (n, 2))])


def _detect(
    rng: np.random.Generator,
    truth: Columns,
    signal: Array,
    n_images: int,
    n_classes: int,
) -> Columns:
    """Find most objects, some loosely or twice, among false alarms."""
    signal = signal + rng.normal(0, 0.6, len(signal))
    found = np.flatnonzero(signal > 0)
    twice = found[rng.random(len(found)) < 0.15]
    seen = np.concatenate([found, twice])
    boxes = truth["boxes"][seen]
    boxes += rng.normal(0, 0.07, boxes.shape) * np.tile(boxes[:, 2:], 2)
    alarms = np.repeat(np.arange(n_images), rng.poisson(3, n_images))
    scores = signal[found], signal[twice] - 1, rng.normal(0, 0.8, len(alarms))
    return {
        "images": np.concatenate([truth["images"][seen], alarms]),
        "labels": np.concatenate(
            [truth["labels"][seen], _classes(rng, len(alarms), n_classes)]
        ),
        "boxes": np.vstack([boxes, _boxes(rng, len(alarms))]),
        "scores": np.concatenate(scores),
    }


def _by_image(columns: Columns, n_images: int) -> list[Columns]:
    order = np.argsort(columns["images"], kind="stable")
    columns = {key: values[order] for key, values in columns.items()}
    bounds = columns.pop("images").searchsorted(np.arange(n_images + 1)).tolist()
    return [
        {key: values[start:stop] for key, values in columns.items()}
        for start, stop in pairwise(bounds)
    ]
