"""Time our call beside its peers, after checking that they agree."""

import gc
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

Call = Callable[[], Any]


@dataclass(frozen=True)
class Case:
    """One row of the table.

    Attributes
    ----------
    work
        What is computed, on which shape.
    ours, peers
        The calls to time. The ratio is to the fastest peer.
    check
        Takes our answer and one peer's, and raises if they disagree.
    target
        The least speed-up to reach; "at most 1.5 times its time" is 1 / 1.5.
    megabytes
        The most extra memory to use.
    repeats
        The timed rounds. A peer slower than ten seconds is timed once.
    """

    work: str
    ours: Call
    peers: Mapping[str, Call]
    check: Callable[[Any, Any], None]
    target: float | None = None
    megabytes: float | None = None
    repeats: int = 5


@dataclass(frozen=True)
class Measurement:
    """The best times of one case on one seed, and our peak extra memory."""

    seconds: float
    peer: str
    peer_seconds: float
    megabytes: float

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.seconds


def measure(case: Case) -> Measurement:
    """Check the answers, then time all sides in turn."""
    answer, best = timed(case.ours)
    peer_best = {}
    for name, peer in case.peers.items():
        peer_answer, peer_best[name] = timed(peer)
        case.check(answer, peer_answer)
        del peer_answer
    for _ in range(case.repeats - 1):
        best = min(best, timed(case.ours)[1])
        for name, peer in case.peers.items():
            if peer_best[name] < 10:
                peer_best[name] = min(peer_best[name], timed(peer)[1])
    fastest = min(peer_best, key=peer_best.__getitem__)
    return Measurement(best, fastest, peer_best[fastest], peak_megabytes(case.ours))


def timed(call: Call) -> tuple[Any, float]:
    gc.collect()
    start = time.perf_counter()
    answer = call()
    return answer, time.perf_counter() - start


def peak_megabytes(call: Call) -> float:
    """Return the most that Python and NumPy allocate during a call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def run_python(bytecode: str, *arguments: str) -> bytes:
    """Run a process that caches its bytecode in a folder, as if installed."""
    variables = {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parents[1],
        env=os.environ | variables,
        capture_output=True,
        check=True,
    ).stdout


def released(*names: str) -> list[Any]:
    """Import names from the checkout in SKCMC_RELEASE, beside this one."""
    path, ours = [os.environ["SKCMC_RELEASE"], *sys.path], _unload()
    try:
        with patch.object(sys, "path", path):
            return list(map(resolve_name, names))
    finally:
        _unload()
        sys.modules.update(ours)


def _unload() -> dict[str, Any]:
    """Take out our modules alone, since compiled ones cannot be imported twice."""
    names = [name for name in sys.modules if name.split(".")[0] == "skcmc"]
    return {name: sys.modules.pop(name) for name in names}
