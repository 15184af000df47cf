"""The same call on a Dask cluster that this test starts on the loopback address."""

import os
import signal
import time
from functools import partial
from multiprocessing.pool import ThreadPool

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_array_equal, assert_equal
from scipy.spatial.distance import cityblock
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from skcmc import EmbeddingScorer, IdentityKFold, PairwiseDistances, evaluate_reid

# Only a hang takes so many seconds.
PATIENCE = 300


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
    }
    with (
        # Stealing would spread the tasks by the luck of timing.
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=3, scheduler_kwargs={"dashboard": False}, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def on_cluster(call, **options):
    """Call it under the Dask backend, and fail if it hangs."""

    def configured():
        with config_context(**options), parallel_config(backend="dask"):
            return call()

    with ThreadPool(1) as pool:
        return pool.apply_async(configured).get(PATIENCE)


def tasks_run(client):
    counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    return np.array([counts[worker] for worker in sorted(counts)])


def people(n_samples, n_identities, n_features):
    rng = np.random.default_rng(0)
    y = rng.integers(n_identities, size=n_samples)
    centres = rng.standard_normal((n_identities, n_features), dtype=np.float32)
    noise = rng.standard_normal((n_samples, n_features), dtype=np.float32)
    return centres[y] + noise * n_features**0.25 / 2, y


@pytest.mark.parametrize("kind", ["embeddings", "matrix"])
def test_same_result(client, kind):
    X, y = people(2200, 50, 16)
    X = X.astype(float)
    scores = (
        PairwiseDistances(X[:200], X[200:])
        if kind == "embeddings"
        else -X[:200] @ X[200:].T
    )
    before = tasks_run(client)
    with config_context(working_memory=0.16):
        alone = evaluate_reid(y[:200], scores, labels=y[200:])
        with parallel_config(backend="dask"):
            shared = evaluate_reid(y[:200], scores, labels=y[200:])
    for name, column in alone.rows().items():
        assert_array_equal(shared.rows()[name], column)
    assert (tasks_run(client) - before).sum() == 20


class CountedMetric:
    """Travels with the gallery, and counts how often it is pickled."""

    n_sent = 0

    def __call__(self, a, b):
        return abs(a - b).sum()

    def __reduce__(self):
        self.n_sent += 1
        return partial, (cityblock,)


def test_the_gallery_is_sent_once(client):
    (X, y), metric = people(40, 5, 4), CountedMetric()
    distances, before = PairwiseDistances(X, metric=metric), tasks_run(client)
    on_cluster(lambda: evaluate_reid(y, distances), working_memory=0.002)
    assert (tasks_run(client) - before).sum() > 3
    assert metric.n_sent == 1


def test_every_worker_gets_work_at_the_shape_of_market_1501(client):
    X, y = people(3368 + 15913, 750, 256)
    distances = PairwiseDistances(X[:3368], X[3368:])

    def evaluate():
        return evaluate_reid(y[:3368], distances, labels=y[3368:]).rows()

    before = tasks_run(client)
    with threadpool_limits(1):  # as on the workers; more threads change the last bits
        alone = evaluate()
    assert_equal(on_cluster(evaluate), alone)
    assert (tasks_run(client) - before).min() >= 2


def test_a_search_finishes_and_its_scorers_stay_on_their_workers(client):
    X, y = people(600, 30, 8)
    search = GridSearchCV(
        PCA(svd_solver="full"),
        {"n_components": [2, 8]},
        scoring=EmbeddingScorer(["map", "neg_eer"]),
        cv=IdentityKFold(3),
        refit=False,
        error_score="raise",
    )
    before = tasks_run(client)
    shared = on_cluster(lambda: search.fit(X, y).cv_results_, working_memory=0.05)
    assert 0 < (tasks_run(client) - before).sum() <= 6
    alone = search.fit(X, y).cv_results_
    for name in ("mean_test_map", "mean_test_neg_eer"):
        assert shared[name] == pytest.approx(alone[name])


def test_an_error_in_a_task_is_raised_and_the_cluster_is_left_empty(client):
    scores = np.eye(100)
    scores[70, 3] = np.nan
    with pytest.raises(ValueError, match="row 70, column 3"):
        on_cluster(lambda: evaluate_reid(range(100), -scores), working_memory=0.005)
    deadline = time.monotonic() + PATIENCE
    while client.cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not client.cluster.scheduler.tasks


def test_a_cluster_that_always_loses_the_gallery_ends_in_an_error(client, monkeypatch):
    def cancelled(*args, scatter=client.scatter, **options):
        future = scatter(*args, **options)
        future.cancel()
        return future

    monkeypatch.setattr(client, "scatter", cancelled)
    with pytest.raises(RuntimeError, match="working_memory"):
        on_cluster(lambda: evaluate_reid(range(50), -np.eye(50)), working_memory=0.005)


class DeadlyMatrix:
    """Kills a worker that holds the gallery, as each of some rows is read."""

    def __init__(self, scores, client, rows):
        self.scores, self.shape = scores, scores.shape
        self.client, self.rows = client, rows
        self.pids = client.run(os.getpid)

    def __getitem__(self, rows):
        holders = [
            worker
            for worker, keys in self.client.has_what().items()
            if worker in self.pids and any(key.startswith("Gallery") for key in keys)
        ]
        if holders and self.rows and rows.stop > self.rows[0]:
            os.kill(self.pids.pop(holders[0]), signal.SIGKILL)
            del self.rows[0]
        return self.scores[rows]


# This one comes last, since it leaves the cluster short of workers.
def test_workers_die_with_the_only_gallery_and_in_mid_call(client):
    X, y = people(1200 + 6000, 100, 8)
    scores = -X[:1200].astype(float) @ X[1200:].T
    deadly = DeadlyMatrix(scores, client, rows=[0, 900])
    # Each task's 4.8 MB are too many to carry, so they too are lost with a worker.
    shared = on_cluster(
        lambda: evaluate_reid(y[:1200], deadly, labels=y[1200:]), working_memory=4.6
    )
    assert not deadly.rows
    assert_equal(shared.rows(), evaluate_reid(y[:1200], scores, labels=y[1200:]).rows())
