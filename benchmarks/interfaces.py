"""The same work through the classifier, data frames and several jobs."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import polars as pl
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

import skcmc
from benchmarks import workloads
from benchmarks.harness import Case
from benchmarks.recognition import evaluate


def cases(seed: int) -> Iterator[Case]:
    yield from nearest_neighbour(seed)
    yield from frames(seed)
    query, gallery = workloads.market1501(seed=seed)
    distances = workloads.cosine_distances(query.embeddings, gallery.embeddings)
    yield Case(
        "evaluate_reid with n_jobs=2, Market-1501 shape",
        partial(evaluate, query, gallery, distances, n_jobs=2),
        {"one job": partial(evaluate, query, gallery, distances)},
        lambda ours, one: assert_array_equal(ours.probe_ranks, one.probe_ranks),
        target=0.95,
        repeats=10,
    )


def nearest_neighbour(seed: int) -> Iterator[Case]:
    query, gallery = workloads.reid_sets(3000, 20_000, 2000, 6, noise=1, seed=seed)
    ours, theirs = (
        model.fit(gallery.embeddings, gallery.ids)
        for model in (skcmc.GalleryClassifier(fusion="best"), KNeighborsClassifier(1))
    )
    for work, X in ("one probe", query.embeddings[:1]), ("3,000", query.embeddings):
        yield Case(
            f"GalleryClassifier.predict, {work} among 20,000",
            partial(ours.predict, X),
            {"KNeighborsClassifier(1)": partial(theirs.predict, X)},
            lambda a, b: assert_allclose((a == b).mean(), 1, atol=2e-3),
            target=1 / 1.2,
            repeats=10,
        )


def frames(seed: int) -> Iterator[Case]:
    y, scores = workloads.classifier_scores(seed=seed)
    for name, frame in (
        ("pandas", pd.DataFrame(scores)),
        ("polars", pl.DataFrame(scores)),
    ):
        yield Case(
            f"whole CMC of a {name} frame, 50,000 x 1,000",
            partial(skcmc.cmc_curve, y, frame),
            {"the same array": partial(skcmc.cmc_curve, y, scores)},
            assert_allclose,
            target=1 / 1.5,
            repeats=10,
        )
