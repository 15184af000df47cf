"""Print the tables behind docs/performance.md: ``python -m benchmarks``."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator

from benchmarks import (
    accumulation,
    box_files,
    cliffs,
    coverage,
    detection,
    detection_cliffs,
    detection_coverage,
    files,
    interfaces,
    keypoints,
    masks,
    oriented,
    plots,
    recognition,
    reports,
    scale,
)
from benchmarks.harness import Measurement, measure

SUITES = {
    "recognition": recognition.cases,
    "interfaces": interfaces.cases,
    "detection": detection.cases,
    "accumulation": accumulation.cases,
    "oriented": oriented.cases,
    "plots": plots.cases,
    "keypoints": keypoints.cases,
    "box-files": box_files.cases,
    "cliffs": cliffs.cases,
    "detection-cliffs": detection_cliffs.cases,
}
TABLES = {
    "million": (scale.million, "Search | Time | Extra memory | Stops after Ctrl-C in"),
    "growth": (scale.growth, "Ten times the size | Times as long | Times the memory"),
    "intervals": (scale.interval_costs, "Interval | Time | Evaluations"),
    "reports": (reports.rows, reports.HEADER),
    "masks": (masks.rows, masks.HEADER),
    "accumulated-masks": (accumulation.memory_rows, accumulation.HEADER),
    "files": (files.rows, files.HEADER),
    "rank-coverage": coverage.table(coverage.RANKS),
    "pair-coverage": coverage.table(coverage.PAIRS),
    "retrieval-coverage": coverage.table(coverage.TOP_PLACES),
    "cost-coverage": coverage.table(coverage.COSTS),
    "threshold-coverage": coverage.table(coverage.AT_THRESHOLD),
    "detection-coverage": (detection_coverage.rows, detection_coverage.HEADER),
}


def ratio_rows(suite: str, n_seeds: int) -> Iterator[str]:
    """Give each case on the seed where it does worst, and its best ratio too."""
    runs: dict[str, list[Measurement]] = defaultdict(list)
    targets = {}
    for seed in range(n_seeds):
        for case in SUITES[suite](seed):
            runs[case.work].append(measure(case))
            targets[case.work] = case.target, case.megabytes
    for work, measurements in runs.items():
        worst, *_, best = sorted(measurements * 2, key=lambda run: run.speedup)
        megabytes = max(run.megabytes for run in measurements)
        speedup, limit = targets[work]
        goals = {}
        if speedup is not None:
            goals[f"{speedup:.3g}"] = worst.speedup >= speedup
        if limit is not None:
            goals[f"{limit:g} MB"] = megabytes <= limit
        verdict = ", ".join(goals)
        if goals:
            verdict += ": met" if all(goals.values()) else ": **missed**"
        yield (
            f"| {work} | {worst.seconds * 1e3:,.0f} ms | {megabytes:.0f} MB "
            f"| {worst.peer} | {worst.peer_seconds * 1e3:,.0f} ms "
            f"| {worst.speedup:.3g} to {best.speedup:.3g} | {verdict} |"
        )


def print_table(header: str, rows: Iterable[str]) -> None:
    print(f"\n| {header} |\n{'|---' * (header.count('|') + 1)}|", flush=True)
    for row in rows:
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    names = [*SUITES, *TABLES]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--seeds", type=int, default=3, help="workloads for each ratio")
    arguments = parser.parse_args()
    for name in arguments.only:
        if name in SUITES:
            header = "Work | Time | Extra memory | Peer | Its time | Speed-up | Target"
            print_table(header, ratio_rows(name, arguments.seeds))
        else:
            rows, header = TABLES[name]
            print_table(header, rows())


if __name__ == "__main__":
    main()
