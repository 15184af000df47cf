"""`n_jobs` and joblib's `parallel_config` choose the workers, and never the result."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_equal
from sklearn import config_context
from threadpoolctl import threadpool_info, threadpool_limits

from skcmc import PairwiseDistances, evaluate_reid

# Only a hang takes so many seconds.
PATIENCE = 120
# Processes then get even small arrays as read-only memory maps.
MAPPED = {"max_nbytes": 1000}


def blas_threads():
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return max((pool["num_threads"] for pool in pools), default=1)


def meet(folder, n_workers):
    """Sign in, and wait for so many workers, so that none can take all the tasks."""
    (folder / f"{os.getpid()} {threading.get_ident()} {blas_threads()}").touch()
    deadline = time.monotonic() + PATIENCE
    while len(list(folder.iterdir())) < n_workers and time.monotonic() < deadline:
        time.sleep(0.005)


def distance(a, b, first):
    first()
    return abs(a - b).sum()


def four_tasks(first, n_jobs=None):
    """Search with a metric that calls `first`, wherever a distance is computed."""
    distances = PairwiseDistances(
        np.eye(4), np.eye(2, 4), metric=partial(distance, first=first)
    )
    with config_context(working_memory=0):
        evaluate_reid(
            [0, 1, 0, 1], distances, labels=[0, 1], n_jobs=n_jobs, check_input=False
        )


@pytest.mark.parametrize(
    ("config", "n_jobs", "n_workers", "kind"),
    [
        ({}, None, 1, "caller"),
        ({}, 2, 2, "threads"),
        ({"n_jobs": 2}, None, 2, "threads"),
        ({"n_jobs": 2}, 1, 1, "caller"),
        ({"n_jobs": 2}, 3, 3, "threads"),
        ({"backend": "threading"}, None, 1, "caller"),
        ({"backend": "threading", "n_jobs": 2}, None, 2, "threads"),
        ({"backend": "sequential"}, 2, 1, "caller"),
        ({"backend": "loky"}, None, 1, "caller"),
        ({"backend": "loky", "n_jobs": 2}, None, 2, "processes"),
        ({"backend": "multiprocessing", "n_jobs": 2}, None, 2, "processes"),
        ({"backend": "multiprocessing"}, 2, 2, "processes"),
        ({"backend": "loky", "require": "sharedmem"}, 2, 2, "threads"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_who_does_the_work(config, n_jobs, n_workers, kind, tmp_path):
    with threadpool_limits(2, user_api="blas"), parallel_config(**config, **MAPPED):
        usual = blas_threads()
        four_tasks(partial(meet, tmp_path, n_workers), n_jobs)
        assert blas_threads() == usual
    signed = [map(int, path.name.split()) for path in tmp_path.iterdir()]
    processes, threads, blas = zip(*signed, strict=True)
    workers = set(zip(processes, threads, strict=True))
    assert len(workers) == n_workers
    assert ((os.getpid(), threading.get_ident()) in workers) == (kind == "caller")
    assert (os.getpid() not in processes) == (kind == "processes")
    if kind != "processes":
        assert set(blas) == {usual if kind == "caller" else 1}


def test_calls_that_overlap_leave_blas_as_it_was():
    first_began, second_began = threading.Event(), threading.Event()

    def first_task():
        first_began.set()
        assert second_began.wait(PATIENCE)

    def second_task():
        second_began.set()
        first.result(PATIENCE)

    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor() as pool:
        usual = blas_threads()
        first = pool.submit(four_tasks, first_task, 2)
        assert first_began.wait(PATIENCE)
        four_tasks(second_task, 2)
        assert blas_threads() == usual


@pytest.mark.parametrize(
    ("backend", "n_jobs", "metric"),
    [
        ("threading", 2, "euclidean"),
        ("threading", 5, "cosine"),
        ("threading", 3, "cityblock"),
        ("loky", 2, "cosine"),
        ("multiprocessing", 2, "euclidean"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_the_result_is_the_same_to_the_last_bit(backend, n_jobs, metric, capsys):
    rng = np.random.default_rng(0)
    y = rng.integers(300, size=2101)
    distances = PairwiseDistances(
        rng.normal(size=(300, 12))[y] + rng.normal(size=(2101, 12)), metric=metric
    )
    with threadpool_limits(1):
        alone = evaluate_reid(y, distances)
        with parallel_config(backend, n_jobs=n_jobs, **MAPPED):
            shared = evaluate_reid(y, distances, verbose=True)
    assert_equal(shared.rows(), alone.rows())
    assert "2101/2101" in capsys.readouterr().err
