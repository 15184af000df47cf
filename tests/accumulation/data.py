"""Seeded samples, each of which depends only on its index. Scores often tie."""

import numpy as np

IOU_TYPES = ("bbox", "segm", "keypoints", "obb")


def image(index, iou_type="bbox"):
    """Return one image's truth and detections. Some have none of either."""
    rng = np.random.default_rng(index)
    n = index % 5
    corners = rng.integers(0, 30, size=(n, 2))
    boxes = np.hstack([corners, corners + rng.integers(12, 24, size=(n, 2))]) + 4.0
    labels = rng.integers(3, size=n)
    copies = rng.integers(n, size=2 * n * (index % 7 > 0)) if n else np.zeros(0, int)
    found = boxes[copies] + rng.integers(-3, 4, size=(len(copies), 4))
    truth = shapes(boxes, iou_type) | {"labels": labels, "image_id": index}
    if index % 3 == 0:
        truth["iscrowd"] = np.arange(n) == 3
    scores = rng.integers(1, 4, size=len(copies)) / 4
    return truth, shapes(found, iou_type) | {"labels": labels[copies], "scores": scores}


def shapes(boxes, iou_type):
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]]
    if iou_type == "segm":
        masks = np.zeros((len(boxes), 64, 64), dtype=bool)
        for mask, (x1, y1, x2, y2) in zip(masks, boxes.astype(int), strict=True):
            mask[y1:y2, x1:x2] = True
        return {"boxes": boxes, "masks": masks}
    if iou_type == "keypoints":
        return {"boxes": boxes, "keypoints": corners.reshape(-1, 4, 2)}
    return {"boxes": corners if iou_type == "obb" else boxes}


def images(indices, iou_type="bbox"):
    pairs = [image(int(index), iou_type) for index in indices]
    return [truth for truth, _ in pairs], [found for _, found in pairs]


def options_of(iou_type):
    sigmas = {"sigmas": [0.1] * 4} if iou_type == "keypoints" else {}
    return {"iou_type": iou_type} | sigmas


def embeddings(indices):
    """Return the identities and the embeddings of some samples."""
    y = np.asarray(indices) % 7
    noise = [np.random.default_rng(int(i)).integers(4, size=5) for i in indices]
    return y, np.reshape(noise, (-1, 5)) + np.eye(7)[y, :5] * 2
