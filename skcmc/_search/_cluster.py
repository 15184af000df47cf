"""Tasks on a Dask cluster whose workers may die.

joblib's own backend would hand every argument to one worker, and fail or hang
once that worker is gone. Here what is lost is sent again.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import distributed
from dask.sizeof import sizeof

from skcmc._search._gallery import Gallery, Probes

_ATTEMPTS = 4
# One task runs while the next one's probes arrive.
_TASKS_PER_THREAD = 2
# The scheduler holds a task's arguments, so larger probes are scattered to a worker.
_LARGEST_ARGUMENT_BYTES = 2**22


class _WorkerLostError(Exception):
    """A worker went away with data that the scheduler cannot compute again."""


def is_inside_task() -> bool:
    """Return whether this thread is running a task of a cluster."""
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True


class ClusterRun:
    """Calls `run(gallery, probes_of(index))` for each index, where workers are free.

    `backend` is joblib's Dask backend, which holds the user's client and options.
    """

    def __init__(
        self,
        backend: Any,
        run: Callable[[Gallery, Probes], Any],
        gallery: Gallery,
        probes_of: Callable[[int], Probes],
    ) -> None:
        self._client, self._options = backend.client, backend.submit_kwargs
        self._run, self._gallery, self._probes_of = run, gallery, probes_of

    def results(self, n_tasks: int) -> Iterator[tuple[int, Any]]:
        """Yield each task's index and result, as they finish."""
        unfinished, n_failures = set(range(n_tasks)), 0
        while unfinished:
            try:
                for index, result in self._attempt(sorted(unfinished, reverse=True)):
                    unfinished.remove(index)
                    n_failures = 0
                    yield index, result
            except _WorkerLostError as error:
                n_failures += 1
                if n_failures == _ATTEMPTS:
                    raise RuntimeError(
                        f"The Dask cluster lost its workers {_ATTEMPTS} times without "
                        "finishing a task; their logs say why. Each needs memory for "
                        "the whole gallery and its blocks, which a lower "
                        "sklearn.set_config(working_memory=...) makes smaller."
                    ) from error.__cause__

    def _attempt(self, waiting: list[int]) -> Iterator[tuple[int, Any]]:
        with _detecting_lost_worker():
            gallery = self._client.scatter(self._gallery, hash=False)
        indices: dict[Any, int] = {}
        workers: dict[Any, str] = {}
        try:
            while waiting or indices:
                vacancies = self._vacancies(Counter(workers.values()))
                for worker in vacancies[: len(waiting)]:
                    future = self._submit(gallery, self._probes_of(waiting[-1]), worker)
                    indices[future], workers[future] = waiting.pop(), worker
                if not indices:
                    raise _WorkerLostError
                with _detecting_lost_worker():
                    done, _ = distributed.wait(  # type: ignore[no-untyped-call]
                        list(indices), return_when="FIRST_COMPLETED"
                    )
                for future in done:
                    # Any other error is the task's own.
                    with _detecting_lost_worker((CancelledError,)):
                        result = future.result()
                    del workers[future]
                    future.release()
                    yield indices.pop(future), result
        finally:
            for future in (*indices, gallery):
                future.release()

    def _vacancies(self, loads: Counter[str]) -> list[str]:
        """List a worker once for each task that it has room for, the idlest first."""
        places = sorted(
            (load / n_threads, worker)
            for worker, n_threads in self._client.nthreads().items()
            for load in range(loads[worker], _TASKS_PER_THREAD * n_threads)
        )
        return [worker for _, worker in places]

    def _submit(self, gallery: Any, probes: Probes, worker: str) -> Any:
        options = {"pure": False} | self._options
        if not options.keys() & {"workers", "resources"}:
            # Left to itself, the scheduler keeps all tasks where the gallery is.
            options |= {"workers": [worker], "allow_other_workers": True}
        with _detecting_lost_worker():
            if sizeof(probes.rows) > _LARGEST_ARGUMENT_BYTES:
                probes = self._client.scatter(
                    probes, workers=[worker], hash=False, timeout=1
                )
            return self._client.submit(self._run, gallery, probes, **options)


@contextmanager
def _detecting_lost_worker(
    kinds: tuple[type[Exception], ...] = (CancelledError, OSError, KeyError),
) -> Iterator[None]:
    """Turn the errors by which Dask reports a lost worker into `_WorkerLostError`."""
    try:
        yield
    except kinds as error:
        raise _WorkerLostError from error
