"""The VOC rules and AP in plain loops, to hold the fast code against."""

from dataclasses import dataclass

import numpy as np


@dataclass(eq=False)
class Box:
    image: int
    label: int
    corners: list
    score: float = 0
    counts: bool = True  # whether an object must be found, or a detection is judged
    is_crowd: bool = False
    partner: "Box | None" = None


def iou(a, b):
    (left, top, right, bottom), (x1, y1, x2, y2) = a.corners, b.corners
    width, height = min(right, x2) - max(left, x1), min(bottom, y2) - max(top, y1)
    if width <= 0 or height <= 0:
        return 0
    if b.is_crowd:
        return width * height / ((right - left) * (bottom - top))
    areas = (right - left) * (bottom - top) + (x2 - x1) * (y2 - y1)
    return width * height / (areas - width * height)


def closest(detection, boxes):
    """Return the highest IoU in the detection's image, and the first box with it."""
    pairs = [(iou(detection, b), b) for b in boxes if b.image == detection.image]
    return max(pairs, key=lambda pair: pair[0], default=(-1, None))


def as_boxes(images):
    boxes = []
    for image, item in enumerate(images):
        for row, corners in enumerate(item["boxes"].tolist()):
            box = Box(image, int(item["labels"][row]), corners)
            if "scores" in item:
                box.score = item["scores"][row]
            else:
                box.is_crowd = item["iscrowd"][row]
                box.counts = not (item["difficult"][row] or box.is_crowd)
            boxes.append(box)
    return boxes


def match(y_true, y_pred, passes=lambda overlap: overlap > 0.5):
    """Return the objects and the detections that count, the latter best first."""
    objects = as_boxes(y_true)
    detections = sorted(as_boxes(y_pred), key=lambda box: -box.score)
    for detection in detections:
        own = [b for b in objects if b.label == detection.label]
        overlap, box = closest(detection, [b for b in own if not b.is_crowd])
        if passes(overlap) and not box.counts:
            detection.counts = False
        elif passes(overlap) and box.partner is None:
            box.partner, detection.partner = detection, box
        elif passes(closest(detection, [b for b in own if b.is_crowd])[0]):
            detection.counts = False
    return [b for b in objects if b.counts], [d for d in detections if d.counts]


def average_precision(objects, detections, label, interpolation="all-point"):
    n_objects = sum(box.label == label for box in objects)
    if not n_objects:
        return np.nan
    points, found = [], 0
    for seen, detection in enumerate((d for d in detections if d.label == label), 1):
        if detection.partner:
            found += 1
            points.append((found / n_objects, found / seen))

    def envelope(least):
        return max((p for recall, p in points if recall >= least), default=0)

    if interpolation == "none":
        return sum(precision for _, precision in points) / n_objects
    if interpolation == "all-point":
        return sum(envelope(recall) for recall, _ in points) / n_objects
    grid = [k / 10 for k in range(11)] if interpolation == "11-point" else interpolation
    return np.mean([envelope(recall) for recall in grid])
