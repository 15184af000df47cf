"""Boxes for tests: a few named ones, and seeded scenes that are full of ties."""

import numpy as np
import pytest

from skcmc import DetectionProtocol, evaluate_detections

A, B, F = [10, 10, 50, 50], [100, 100, 140, 140], [500, 500, 540, 540]

VOC, COCO = map(DetectionProtocol.from_name, ("voc", "coco"))

# Random scenes hold inverted boxes and the like on purpose.
quiet = pytest.mark.filterwarnings("ignore::skcmc.EvaluationWarning")


def objects(*boxes, **keys):
    """Return one image's ground truth, of class 1 unless `labels` is given."""
    return [{"boxes": list(boxes), "labels": [1] * len(boxes)} | keys]


def detections(*scored, **keys):
    """Return one image's detections, from pairs of a box and its score."""
    scores = [score for _, score in scored]
    return objects(*(box for box, _ in scored), scores=scores, **keys)


def random_scenes(seed, n_images=8, n_classes=3, *, tied=True, unit=8):
    """Return xyxy truth and detections, with crowds, difficult and inverted boxes.

    Corners lie on a coarse grid, so that IoUs often equal each other or a threshold,
    and areas a limit of COCO's ranges. The last class is only ever detected.
    """
    rng = np.random.default_rng(seed)

    def boxes(n):
        corner, size = rng.integers(0, 6, (n, 2)), rng.choice([2, 4, 5, 10, 12], (n, 2))
        return np.hstack([corner, corner + size]) + 2.0

    y_true, y_pred = [], []
    for image in range(n_images):
        n = rng.integers(3 * (image == 0), 9)
        true, labels = boxes(n), rng.integers(n_classes, size=n)
        y_true.append(
            {
                "boxes": true * unit,
                "labels": labels,
                "area": rng.choice([300.0, 32**2, 4000, 96**2, 20_000], n),
                "iscrowd": rng.random(n) < 0.12,
                "difficult": rng.random(n) < 0.12,
            }
        )
        seen = np.repeat(np.arange(n), rng.integers(0, 4, n))
        errors = rng.choice([-1, 0, 0, 0, 0, 1], (len(seen), 4))
        found = np.vstack([true[seen] + errors, boxes(rng.integers(0, 5))])
        inverted = rng.random(len(found)) < 0.04
        found[inverted] = found[inverted][:, rng.choice([[2, 1, 0, 3], [2, 3, 0, 1]])]
        guesses = rng.integers(n_classes + 1, size=len(found))
        is_right = np.flatnonzero(rng.random(len(seen)) < 0.8)
        guesses[is_right] = labels[seen[is_right]]
        scores = rng.random(len(found))
        y_pred.append(
            {
                "boxes": found * unit,
                "labels": guesses,
                "scores": scores.round(1) if tied else scores,
            }
        )
    return y_true, y_pred


def changed(images, key, change):
    """Return the images with a function applied to one key of each."""
    return [image | {key: change(image[key])} for image in images]


def in_format(images, box_format):
    """Return the images with their xyxy boxes laid out in another way."""

    def convert(boxes):
        low, high = boxes[:, :2], boxes[:, 2:]
        halves = {
            "xyxy": [low, high],
            "xywh": [low, high - low],
            "cxcywh": [(low + high) / 2, high - low],
            "xyxy_inclusive": [low, high - 1],
            "xywh_inclusive": [low, high - low - 1],
        }
        return np.hstack(halves[box_format])

    return changed(images, "boxes", convert)


def with_poses(y_true, y_pred, k=17):
    """Put one skeleton in every box. Objects have hidden points, and some have none."""
    rng = np.random.default_rng(0)
    skeleton = rng.random((k, 2))

    def add(item):
        low, high = np.split(item["boxes"][:, None], 2, axis=2)
        n = len(low)
        flags = rng.integers(3, size=(n, k, 1)) * (rng.random((n, 1, 1)) < 0.85)
        third = rng.random((n, k, 1)) if "scores" in item else flags
        return item | {"keypoints": np.dstack([low + skeleton * (high - low), third])}

    return list(map(add, y_true)), list(map(add, y_pred))


def as_federated(y_true):
    """Return the truth as LVIS has it: checked for some classes, and with no crowd."""
    rng = np.random.default_rng(0)
    return [
        {key: item[key] for key in item.keys() - {"iscrowd", "difficult"}}
        | {
            "neg_labels": [c for c in rng.choice(4, 2) if c not in item["labels"]],
            "not_exhaustive_labels": item["labels"][
                rng.random(len(item["labels"])) < 0.2
            ],
        }
        for item in y_true
    ]


def with_masks(y_true, y_pred, size=(150, 140)):
    """Put a concave polygon in every box, and two in some, on a small image."""
    outline = np.array([[0, 0], [1, 0.1], [0.7, 0.5], [0.9, 1], [0.1, 0.9]])

    def add(item):
        low, high = np.split(item["boxes"][:, None], 2, axis=2)
        masks = [
            [points.ravel().tolist(), (points + 9.3).ravel().tolist()][: 1 + label % 2]
            for points, label in zip(
                low + outline * (high - low), item["labels"], strict=True
            )
        ]
        return item | {"masks": masks, "image_size": size}

    return list(map(add, y_true)), list(map(add, y_pred))


def paired_ious(found, true, iou_type, min_iou=0, crowds=False, **options):
    """Return the IoU of each detection with its own object, or 0 if under `min_iou`.

    Each pair gets its own image.
    """
    key = "masks" if iou_type == "segm" else "boxes"
    one, flags = np.ones(1), np.broadcast_to(crowds, len(found))[:, None]
    result = evaluate_detections(
        [
            {key: true[i : i + 1], "labels": one, "iscrowd": f}
            for i, f in enumerate(flags)
        ],
        [
            {key: found[i : i + 1], "labels": one, "scores": one}
            for i in range(len(found))
        ],
        protocol=VOC.replace(strict=False, iou_threshold=min_iou),
        iou_type=iou_type,
        check_input=False,
        **options,
    )
    rows = result.rows("detection")
    return np.where(rows["outcome"] == "fp", 0, np.nan_to_num(rows["iou"]))
