"""One pass over the blocks of a search, in tasks that run where `n_jobs` says."""

import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from numbers import Integral
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from skcmc._search._blocks import Block, MatrixBlock
from skcmc._search._gallery import Gallery, Probes
from skcmc._search._list_block import ListBlock
from skcmc._search._pairing import block_slices
from skcmc._search._problem import Search
from skcmc._search._rows import read_rows
from skcmc._utils._arrays import slices

# A named tuple of arrays with one row per probe, of None, or of other such tuples.
Record = TypeVar("Record", bound=tuple[Any, ...])

_TASK_SCORES = 2**22
_LIST_SCORES = 3 * 2**16
# A matrix product is efficient only over hundreds of rows, so its tasks are larger.
_PRODUCT_BYTES = 132 * 2**20
_EFFICIENT_ROWS = 384
_FEWEST_TASK_SCORES = 2**20
_ENOUGH_TASKS = 64
_BLAS_LIMIT = Lock()


def sweep(
    search: Search,
    reduce: Callable[[Block], Record],
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Record:
    """Reduce every block to a record, and join those in row order."""
    gallery, n_probes = search.gallery, len(search.labels)
    tasks = list(slices(n_probes, shared_rows(gallery, n_probes)))
    finished = _run_tasks(
        partial(_run_task, reduce=reduce),
        gallery,
        lambda index: _take(search.probes, tasks[index]),
        len(tasks),
        n_jobs,
    )
    with closing(finished):
        records = dict(_with_progress(finished, tasks) if verbose else finished)
    return _join([records[index] for index in range(len(tasks))])


def read_blocks(gallery: Gallery, probes: Probes, n_rows: int) -> Iterator[Block]:
    """Yield all blocks in row order, computing `n_rows` of scores at a time."""
    for rows in slices(len(probes.codes), n_rows):
        yield from blocks_of(gallery, _take(probes, rows))


def shared_rows(gallery: Gallery, n_probes: int) -> int:
    """Return the number of rows in a task, within scikit-learn's `working_memory`.

    BLAS rounds a row by its place in the product, so this must not depend on the
    number of workers.
    """
    function, allowed = gallery.distance_function, working_memory()
    if function is None:
        return min(_TASK_SCORES, allowed // 8) // gallery.row_length
    # A probe takes its distances, and two converted copies of its embedding.
    row_bytes = function.itemsize * (gallery.n_columns + 2 * function.values_per_row)
    most = min(_PRODUCT_BYTES, allowed) // row_bytes
    # Every task reads the whole gallery, which pays only if it has enough probes.
    fewest = max(
        min(function.values_per_row + 32, _EFFICIENT_ROWS),
        _FEWEST_TASK_SCORES // gallery.n_columns,
    )
    n_tasks = 1
    while n_tasks < _ENOUGH_TASKS and n_probes >= 2 * n_tasks * fewest:
        n_tasks *= 2
    return min(-(-n_probes // n_tasks), most)


def blocks_of(gallery: Gallery, probes: Probes) -> Iterator[Block]:
    """Cut the probes into blocks, and compute their distances if they are embedded."""
    scores = probes.rows
    if probes.indices is not None:
        for rows in slices(len(scores), _LIST_SCORES // gallery.row_length):
            yield ListBlock(scores[rows], gallery, probes.take(rows))
        return
    if gallery.distance_function is not None:
        scores = gallery.distance_function(scores)
    for rows in block_slices(gallery, probes):
        yield MatrixBlock(scores[rows], gallery, probes.take(rows))


def _take(probes: Probes, rows: slice) -> Probes:
    return probes.take(rows, read_rows("y_score", probes.rows, rows))


def _run_task(
    gallery: Gallery, probes: Probes, reduce: Callable[[Block], Record]
) -> Record:
    return _join([reduce(block) for block in blocks_of(gallery, probes)])


def _join(records: Sequence[Any]) -> Any:
    """Concatenate records, field by field."""
    first = records[0]
    if len(records) == 1 or first is None:
        return first
    if isinstance(first, tuple):
        return type(first)(*map(_join, zip(*records, strict=True)))
    return np.concatenate(records)


def _with_progress(
    finished: Iterable[tuple[int, Record]], tasks: list[slice]
) -> Iterator[tuple[int, Record]]:
    from tqdm import tqdm

    with tqdm(total=tasks[-1].stop, unit="probe") as bar:
        for index, record in finished:
            bar.update(tasks[index].stop - tasks[index].start)
            yield index, record


def _run_tasks(
    run: Callable[[Gallery, Probes], Any],
    gallery: Gallery,
    probes_of: Callable[[int], Probes],
    n_tasks: int,
    n_jobs: int | None,
) -> Generator[tuple[int, Any], None, None]:
    """Yield each index with `run(gallery, probes_of(index))`, in any order."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    # Nobody can have configured joblib without importing it.
    is_serial = n_tasks == 1 or n_jobs == 1 or not (n_jobs or "joblib" in sys.modules)
    backend, n_workers = (None, 1) if is_serial else _choose_workers(n_jobs)
    if backend is None or n_workers == 1:
        for index in range(n_tasks):
            yield index, run(gallery, probes_of(index))
    elif _is_dask(backend):
        from skcmc._search._cluster import ClusterRun

        yield from ClusterRun(backend, run, gallery, probes_of).results(n_tasks)
    else:
        from joblib import Parallel, delayed

        parallel = Parallel(
            n_workers,
            prefer="threads",
            return_as="generator" if backend.supports_return_generator else "list",
            batch_size=1,
        )
        with _single_threaded_blas():
            calls = (delayed(run)(gallery, probes_of(i)) for i in range(n_tasks))
            yield from enumerate(parallel(calls))


def _choose_workers(n_jobs: int | None) -> tuple[Any, int]:
    """Return joblib's backend, and how many workers to use."""
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    if n_jobs is None:
        # Asked with a preference for threads, joblib forgets the configured number.
        n_jobs = get_active_backend()[1] or backend.default_n_jobs
    if n_jobs != 1 and _is_dask(backend):
        from skcmc._search._cluster import is_inside_task

        # A task that waits for other tasks can starve them of threads and memory.
        if is_inside_task():
            n_jobs = 1
    return backend, 1 if n_jobs == 1 else backend.effective_n_jobs(n_jobs)


def _is_dask(backend: Any) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"


@contextmanager
def _single_threaded_blas() -> Iterator[None]:
    """Keep BLAS from competing with the workers.

    The limit applies to the whole process. Of overlapping calls only the first sets
    it, since a later one would end by restoring the limit of 1 permanently.
    """
    from threadpoolctl import threadpool_limits

    if not _BLAS_LIMIT.acquire(blocking=False):
        yield
        return
    try:
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _BLAS_LIMIT.release()


def working_memory() -> int:
    """Return scikit-learn's `working_memory`, in bytes."""
    if "sklearn" not in sys.modules:  # so it has its defaults, and is slow to import
        return int(os.environ.get("SKLEARN_WORKING_MEMORY", 1024)) * 2**20
    from sklearn import get_config

    return int(get_config()["working_memory"] * 2**20)
