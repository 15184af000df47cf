"""COCO's twelve figures, beside the fastest evaluators and pycocotools."""

import contextlib
import io
import json
import os
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import hotcoco
import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import ultrafast_pycocotools
from numpy.testing import assert_allclose
from vernier.instance import CocoDataset

from benchmarks import workloads
from benchmarks.harness import Case, released, run_python
from benchmarks.masks import vernier_figures
from skcmc import Boxes, ErrorBreakdown, evaluate_detections
from skcmc.io import read_coco

Tool = tuple[Any, Any]  # its COCO and COCOeval classes

FAST_TOOLS: dict[str, Tool] = {
    "hotcoco": (hotcoco.COCO, hotcoco.COCOeval),
    "ultrafast-pycocotools": (
        ultrafast_pycocotools.COCO,
        ultrafast_pycocotools.COCOeval,
    ),
}
PYCOCOTOOLS: Tool = (pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval)


_HOTCOCO_SCRIPT = """
import sys, hotcoco
truth = hotcoco.COCO(sys.argv[1])
run = hotcoco.COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
run.evaluate(); run.accumulate(); run.summarize()
print(run.stats[0])
"""


def cases(seed: int) -> Iterator[Case]:
    with as_files(
        *workloads.to_coco_json(*workloads.coco_val(100, seed=seed))
    ) as files:
        python = partial(run_python, str(Path(files[0]).parent))
        yield Case(
            "skcmc detect on 100 images, the whole process",
            partial(python, "-m", "skcmc", "detect", "--json", *files),
            {"a hotcoco script": partial(python, "-c", _HOTCOCO_SCRIPT, *files)},
            lambda ours, theirs: check_figures(
                json.loads(ours)[0]["map"], float(theirs.split()[-1])
            ),
            target=1 / 1.5,
            repeats=10,
        )
    for shape, workload, cap, target in (
        ("COCO shape", workloads.coco_val, 100, 2),
        ("crowded", workloads.crowded, 300, 1.5),
    ):
        with as_files(*workloads.to_coco_json(*workload(seed=seed))) as files:
            yield from _cases_on(files, shape, cap, target)


def as_files(truth: Any, results: Any) -> contextlib.AbstractContextManager[list[str]]:
    """Write a pair of JSON files, which last as long as the context."""
    return _written([json.dumps(truth), json.dumps(results)])


@contextlib.contextmanager
def _written(texts: list[str]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, name)) for name in ("truth.json", "found.json")]
        for file in files:
            Path(file).write_text(texts.pop(0))
        yield files


def _cases_on(files: list[str], shape: str, cap: int, target: float) -> Iterator[Case]:
    work = f"COCO's 12 figures, {shape}"
    yield Case(
        f"{work}, from JSON files",
        lambda: _ours(*read_coco(*files), cap),
        {
            name: lambda tool=tool: their_figures(tool, *load(tool, files), cap)
            for name, tool in FAST_TOOLS.items()
        }
        | {
            "vernier": lambda: vernier_figures(
                *(Path(f).read_bytes() for f in files), cap=cap
            )
        },
        check_figures,
        target=0.9,
        repeats=3,
    )
    boxes = read_coco(*files)
    ours = partial(_ours, *boxes, cap)
    peers = {
        name: partial(their_figures, tool, *load(tool, files), cap)
        for name, tool in FAST_TOOLS.items()
    }
    peers["vernier"] = partial(vernier_figures, *_loaded_for_vernier(*files), cap=cap)
    yield Case(f"{work}, loaded", ours, peers, check_figures, target=target)
    if "SKCMC_RELEASE" in os.environ:
        read, evaluate = released("skcmc.io:read_coco", "skcmc:evaluate_detections")
        before = {"the release": partial(_ours, *read(*files), cap, evaluate)}
        yield Case(f"{work}, beside the release", ours, before, check_figures, target=1)
    dicts = partial(_ours, *map(_as_in_training, boxes), cap)
    yield Case(
        f"{work}, ours from per-image dicts", dicts, peers, check_figures, repeats=3
    )
    if shape == "COCO shape":
        named = (
            [item | {"labels": item["labels"].tolist()} for item in side]
            for side in boxes
        )
        yield Case(
            f"{work}, from dicts with lists of names",
            partial(_ours, *named, cap),
            {"ours, loaded": ours},
            check_figures,
            repeats=3,
        )
        yield Case(
            f"an interval for the mAP, {shape}",
            partial(
                evaluate_detections(*boxes).confidence_interval, "map", random_state=0
            ),
            {"one evaluation": ours},
            _check_covers,
            target=1 / 20,
            repeats=3,
        )
        # pycocotools needs many minutes for the crowded shape.
        slow = partial(their_figures, PYCOCOTOOLS, *load(PYCOCOTOOLS, files), cap)
        yield Case(
            f"{work}, loaded, beside pycocotools",
            ours,
            {"pycocotools": slow},
            check_figures,
        )
        result = evaluate_detections(*boxes, protocol="coco")
        yield Case(
            f"a row for each detection, {shape}",
            partial(result.rows, "detection"),
            {"error_breakdown": result.error_breakdown},
            _check_kinds,
            target=1 / 1.5,
        )


def _as_in_training(boxes: Boxes) -> list[dict[str, Any]]:
    """Return one dict of arrays an image, with classes as numbers."""
    return [
        item | {"labels": np.char.lstrip(item["labels"], "class").astype(int)}
        for item in boxes
    ]


def _ours(
    y_true: Any, y_pred: Any, cap: int, evaluate: Any = evaluate_detections
) -> list[float]:
    result = evaluate(y_true, y_pred, protocol="coco", max_detections=cap)
    return list(result.summary().values())


def load(tool: Tool, files: list[str]) -> tuple[Any, Any]:
    with _silence():
        truth = tool[0](files[0])
        return truth, truth.loadRes(files[1])


def _loaded_for_vernier(truth: str, found: str) -> tuple[Any, Any]:
    results = json.loads(Path(found).read_bytes())
    rows = [[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results]
    return CocoDataset.from_json(Path(truth).read_bytes()), np.array(rows)


def their_figures(
    tool: Tool, truth: Any, found: Any, cap: int | None = None, iou_type: str = "bbox"
) -> list[float]:
    with _silence():
        run = tool[1](truth, found, iou_type)
        if cap:
            run.params.maxDets = [1, 10, cap]
        run.evaluate()
        run.accumulate()
        run.summarize()
    figures = list(run.stats)
    if figures[0] == -1:  # as in pycocotools, the summary's mAP needs a cap of 100
        figures[0] = run.eval["precision"][:, :, :, 0, -1].mean()
    return figures


def check_figures(ours: list[float], theirs: list[float]) -> None:
    assert_allclose(ours, theirs, rtol=0, atol=1e-12)


def _check_covers(interval: tuple[float, float], figures: list[float]) -> None:
    assert interval[0] < figures[0] < interval[1]


def _check_kinds(rows: dict[str, Any], errors: ErrorBreakdown) -> None:
    assert (rows["error"] == "duplicate").sum() == errors.counts["duplicate"]


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "hotcoco: max_dets differ")
        yield
