"""One pass over the blocks of a search, on one core, several, or a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from numbers import Integral

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import get_config
from threadpoolctl import threadpool_limits

from skcmc._arrays import Array, slices
from skcmc._scores._blocks import Block, iter_blocks
from skcmc._scores._search import Gallery, Probes, Search
from skcmc._scores._table import read_rows

Columns = dict[str, Array]

_TASK_SCORES = 2**22
# A matrix product is efficient only over hundreds of rows, so its tasks are larger.
_PRODUCT_BYTES = 132 * 2**20


def sweep(
    search: Search,
    reduce: Callable[[Block], Columns],
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Columns:
    """Reduce every block to named arrays, and join those in row order."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    gallery, n_probes = search.gallery, len(search.labels)
    tasks = list(slices(n_probes, _task_rows(gallery)))
    arguments = ((gallery, _take(search.probes, rows), reduce) for rows in tasks)
    with ExitStack() as stack:
        parts: Iterable[Columns]
        if len(tasks) == 1 or effective_n_jobs(n_jobs) == 1:
            parts = (_run_task(*task) for task in arguments)
        else:
            stack.enter_context(threadpool_limits(1, user_api="blas"))
            parallel = Parallel(
                n_jobs, prefer="threads", return_as="generator", batch_size=1
            )
            parts = parallel(delayed(_run_task)(*task) for task in arguments)
        return _join(list(_with_progress(parts, tasks) if verbose else parts))


class Blocks:
    """The blocks of a search in row order, cut alike each time they are read."""

    def __init__(self, gallery: Gallery, probes: Probes) -> None:
        self.gallery, self.probes = gallery, probes
        self.task_rows = _task_rows(gallery)

    def __iter__(self) -> Iterator[Block]:
        for rows in slices(len(self.probes.codes), self.task_rows):
            yield from iter_blocks(self.gallery, _take(self.probes, rows))


def _task_rows(gallery: Gallery) -> int:
    """Return the rows of a task, within scikit-learn's `working_memory`."""
    allowed = int(get_config()["working_memory"] * 2**20)
    if gallery.distances is None:
        return min(_TASK_SCORES, allowed // 8) // gallery.n_columns
    # A probe takes its distances, and two converted copies of its embedding.
    values_a_row = gallery.n_columns + 2 * gallery.distances.values_a_row
    return min(_PRODUCT_BYTES, allowed) // (gallery.distances.itemsize * values_a_row)


def _take(probes: Probes, rows: slice) -> Probes:
    return replace(
        probes,
        rows=read_rows("y_score", probes.rows, rows),
        codes=probes.codes[rows],
        cameras=None if probes.cameras is None else probes.cameras[rows],
        first=rows.start,
    )


def _run_task(
    gallery: Gallery,
    probes: Probes,
    reduce: Callable[[Block], Columns],
) -> Columns:
    return _join([reduce(block) for block in iter_blocks(gallery, probes)])


def _join(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _with_progress(parts: Iterable[Columns], tasks: list[slice]) -> Iterator[Columns]:
    from tqdm import tqdm

    with tqdm(total=tasks[-1].stop, unit="probe") as bar:
        for part, rows in zip(parts, tasks, strict=True):
            bar.update(rows.stop - rows.start)
            yield part
