"""Reading YOLO, VOC and tables of boxes, beside the least that must be done."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from numpy.testing import assert_equal
from PIL import Image

from benchmarks import workloads
from benchmarks.harness import Case
from skcmc import Boxes
from skcmc.io import read_box_table, read_voc, read_yolo

N_IMAGES, SIZE = 5_000, (640, 480)


def cases(seed: int) -> Iterator[Case]:
    truth, detections = workloads.coco_val(N_IMAGES, seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        _write_project(home, truth)
        yield Case(
            f"Reading a YOLO project of {N_IMAGES:,} images",
            lambda: read_yolo(home / "data.yaml")[0],
            {"its bytes and headers": lambda: _bytes_and_headers(home)},
            _check_project,
            target=1 / 3,
        )
        _write_voc(home / "xml", truth)
        yield Case(
            f"Reading a VOC folder of {N_IMAGES:,} images",
            lambda: read_voc(home / "xml")[0],
            {"ElementTree": lambda: _parsed_objects(home / "xml")},
            lambda ours, objects: assert_equal(_n_boxes(ours), len(objects)),
        )
        paths = home / "truth.csv", home / "found.csv"
        _table(truth).to_csv(paths[0], index=False)
        _table(detections).assign(score=detections.scores).to_csv(paths[1], index=False)
        yield Case(
            f"Reading CSV tables of {len(detections.scores):,} detections",
            lambda: read_box_table(*paths),
            {"pandas.read_csv": lambda: [pd.read_csv(path) for path in paths]},
            lambda ours, frames: assert_equal(
                list(map(_n_boxes, ours)), list(map(len, frames))
            ),
            target=1 / 4,
            repeats=3,
        )


def _write_project(home: Path, truth: workloads.GroundTruth) -> None:
    for name in "images", "labels":
        (home / name).mkdir()
    (home / "data.yaml").write_text("val: images\nnc: 80\n")
    Image.new("RGB", SIZE).save(jpeg := io.BytesIO(), "JPEG")
    corners, sides = np.hsplit(truth.boxes / np.tile(SIZE, 2), 2)
    rows = np.column_stack([truth.labels, corners + sides / 2, sides])
    for image in range(N_IMAGES):
        (home / f"images/{image:012d}.jpg").write_bytes(jpeg.getvalue())
        np.savetxt(home / f"labels/{image:012d}.txt", rows[truth.images == image], "%g")


def _write_voc(folder: Path, truth: workloads.GroundTruth) -> None:
    folder.mkdir()
    corners = np.hstack([truth.boxes[:, :2], truth.boxes[:, :2] + truth.boxes[:, 2:]])
    for image in range(N_IMAGES):
        objects = "".join(
            f"<object>\n<name>c{truth.labels[row]}</name>\n<difficult>0</difficult>\n"
            "<bndbox><xmin>{:.0f}</xmin><ymin>{:.0f}</ymin><xmax>{:.0f}</xmax>"
            "<ymax>{:.0f}</ymax></bndbox>\n</object>\n".format(*corners[row])
            for row in np.flatnonzero(truth.images == image)
        )
        (folder / f"{image}.xml").write_text(f"<annotation>{objects}</annotation>")


def _parsed_objects(folder: Path) -> list[tuple[str | None, list[float]]]:
    return [
        (element.findtext("name"), [float(c.text) for c in element.find("bndbox")])
        for path in folder.iterdir()
        for element in ElementTree.parse(path).iter("object")
    ]


def _bytes_and_headers(home: Path) -> tuple[int, list[tuple[int, int]]]:
    sizes = []
    for path in (home / "images").iterdir():
        with Image.open(path) as image:
            sizes.append(image.size)
    labels = (path.read_bytes() for path in (home / "labels").iterdir())
    return sum(content.count(b"\n") for content in labels), sizes


def _check_project(ours: Boxes, theirs: tuple[int, list[tuple[int, int]]]) -> None:
    assert (_n_boxes(ours), [item["image_size"] for item in ours]) == theirs


def _n_boxes(boxes: Boxes) -> int:
    return sum(len(item["boxes"]) for item in boxes)


def _table(boxes: workloads.GroundTruth | workloads.Detections) -> pd.DataFrame:
    table = pd.DataFrame(boxes.boxes, columns=["x", "y", "width", "height"])
    return table.assign(image=[f"{i}.jpg" for i in boxes.images], label=boxes.labels)
