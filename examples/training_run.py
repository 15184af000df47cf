"""Find the worst images of a training run.

This writes a small YOLO project with the output of a simulated detector, reads it back,
and draws the eight images with the most errors.

Usage: python examples/training_run.py [output folder]
"""

import json
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw

import skcmc

CLASSES = {"ball": "gold", "box": "skyblue", "cone": "plum"}
SIZE = np.array([320, 240])


def write_run(folder: Path, n_images: int = 200) -> None:
    """Write a YOLO project, and the output of a detector that is worse at night."""
    rng, predictions = np.random.default_rng(0), []
    for name in ("images/val", "labels/val", "runs/detect/val"):
        (folder / name).mkdir(parents=True)
    (folder / "data.yaml").write_text(f"val: images/val\nnames: {list(CLASSES)}\n")
    for number in range(n_images):
        is_night = number % 4 == 0
        stem = f"{'night' if is_night else 'day'}_{number:03}"
        picture = Image.new("RGB", tuple(SIZE), "#223" if is_night else "#889")
        draw, lines = ImageDraw.Draw(picture), []
        for cell in rng.choice(12, rng.integers(2, 7), replace=False):
            label, side = int(rng.integers(3)), rng.uniform(30, 60)
            x, y = 80 * np.array([cell % 4, cell // 4]) + rng.uniform(5, 75 - side, 2)
            colour = list(CLASSES.values())[label]
            if label == 2:
                draw.polygon([x, y + side, x + side / 2, y, x + side, y + side], colour)
            else:
                (draw.ellipse, draw.rectangle)[label](
                    [x, y, x + side, y + side], colour
                )
            box = np.array([x + side / 2, y + side / 2, side, side]) / np.tile(SIZE, 2)
            lines.append(" ".join(map(str, [label, *box])))
            for attempt in range(3):  # the later ones are duplicates and confusions
                error = (0.05 + 0.05 * is_night + 0.1 * attempt) * side
                logit = rng.normal(2 - 1.5 * is_night - 3 * attempt, 1.2)
                is_confused = rng.random() < 0.04 + 0.3 * attempt
                predictions.append(
                    {
                        "image_id": stem,
                        "category_id": (label + is_confused) % 3 + 1,
                        "bbox": np.abs(rng.normal([x, y, side, side], error)).tolist(),
                        "score": round(1 / (1 + np.exp(-logit)), 3),
                    }
                )
        picture.save(folder / "images/val" / f"{stem}.jpg")
        (folder / "labels/val" / f"{stem}.txt").write_text("\n".join(lines))
    (folder / "runs/detect/val/predictions.json").write_text(json.dumps(predictions))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        write_run(project)
        y_true, y_pred = skcmc.io.read_yolo(
            project / "data.yaml", project / "runs/detect/val/predictions.json"
        )
        result = skcmc.evaluate_detections(y_true, y_pred, protocol="coco")
        worst = skcmc.DetectionImageDisplay.from_result(result)
        worst.figure_.savefig(folder / "worst_images.png")

    groups = result.by_group([item["image_id"].split("_")[0] for item in y_true])
    _, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    skcmc.DetectionThresholdDisplay.from_result(result, ax=left)
    for name, group in groups.items():
        print(f"{name}: mAP {group.mean_average_precision:.3f}")
        skcmc.DetectionErrorDisplay.from_result(group, name=name, ax=right)
    plt.savefig(folder / "thresholds.png")


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
