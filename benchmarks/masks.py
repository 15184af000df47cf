"""COCO's twelve figures for masks, from JSON files, beside the fastest evaluators.

They allocate outside Python, so every run is a process that imports only its own tool.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

HEADER = (
    "Results | Tool | Time | CPU time | Peak memory | Our time, CPU time and memory"
)
PEERS = ("hotcoco", "ultrafast_pycocotools")


def rows(n_rounds: int = 7) -> Iterator[str]:
    """Give each tool's best of some rounds, in which the tools take turns."""
    from benchmarks.mask_workload import coco_masks

    truth, results = coco_masks()
    bare = [{k: v for k, v in result.items() if k != "bbox"} for result in results]
    with TemporaryDirectory() as folder:
        paths = Path(folder, "truth.json"), Path(folder, "found.json")
        paths[0].write_text(json.dumps(truth))
        for kind, content, peers, target in (
            ("without `bbox`", bare, PEERS, 1.25),  # vernier refuses these
            ("with `bbox`", results, (*PEERS, "vernier"), 1.8),
        ):
            paths[1].write_text(json.dumps(content))
            tools = ("skcmc", *peers)
            runs = np.array([[run(t, *paths) for t in tools] for _ in range(n_rounds)])
            assert np.ptp(runs[..., 3:], axis=(0, 1)).max() <= 1e-12
            best = runs[..., :3].min(axis=0)
            is_met = best[0, 0] <= target * best[1:, 0].min()
            verdict = f"at most {target} times: {'met' if is_met else '**missed**'}"
            for tool, costs in zip(tools, best, strict=True):
                shares = "{:.2f}, {:.2f}, {:.2f}".format(*best[0] / costs)
                yield (
                    f"| {kind} | {tool.replace('_', '-')} "
                    + "| {:,.0f} ms | {:,.0f} ms | {:.0f} MB ".format(*costs)
                    + f"| {shares if tool in peers else verdict} |"
                )


def run(tool: str, truth: Path, found: Path) -> list[float]:
    """Return the time and CPU time in ms, the peak megabytes, and the figures."""
    from benchmarks.harness import run_python

    output = run_python(str(truth.parent), "-m", __name__, tool, str(truth), str(found))
    return json.loads(output.splitlines()[-1])


def imported(tool: str) -> Callable[[str, str], list[float]]:
    if tool == "skcmc":
        from skcmc import evaluate_detections
        from skcmc.io import read_coco

        def ours(truth: str, found: str) -> list[float]:
            pair = read_coco(truth, found, iou_type="segm")
            result = evaluate_detections(*pair, protocol="coco", iou_type="segm")
            return list(result.summary().values())

        return ours
    module = import_module(tool)
    if tool == "vernier":
        return lambda *files: vernier_figures(
            *(Path(file).read_bytes() for file in files), iou="Segm"
        )

    def theirs(truth: str, found: str) -> list[float]:
        objects = module.COCO(truth)
        evaluation = module.COCOeval(objects, objects.loadRes(found), "segm")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return list(evaluation.stats)

    return theirs


def vernier_figures(truth: Any, found: Any, iou: str = "Bbox", cap: int = 100) -> Any:
    """Use its own interface on all cores, which is faster than its COCOeval."""
    from vernier import instance

    evaluator = instance.Evaluator(getattr(instance, iou)(), "corrected", (1, 10, cap))
    return list(evaluator.evaluate(truth, found, num_threads=os.cpu_count()).stats)


def main(tool: str, truth: str, found: str) -> None:
    evaluate = imported(tool)
    start = np.array([time.perf_counter(), time.process_time()])
    figures = evaluate(truth, found)
    times = 1e3 * ([time.perf_counter(), time.process_time()] - start)
    # Linux alone has this, but getrusage would also count the parent's peak.
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([*times, int(peak) * 1024 / 1e6, *figures]))


if __name__ == "__main__":
    main(*sys.argv[1:])
