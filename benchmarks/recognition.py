"""Ranks, re-identification and verification beside scikit-learn, NumPy and pandas."""

import os
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score, roc_auc_score, top_k_accuracy_score

import skcmc
from benchmarks import workloads
from benchmarks.harness import Case, released, run_python
from benchmarks.workloads import ReidSet

# Probes on which a peer's partial answer is finished by a plain loop.
_CHECKED = 200
_PRODUCT_ROWS = 2048


def cases(seed: int) -> Iterator[Case]:
    with TemporaryDirectory() as bytecode:
        yield start_up(bytecode)
    yield whole_cmc(seed)
    if "SKCMC_RELEASE" in os.environ:
        yield beside_release(seed)
    yield small_fold(seed)
    query, gallery = workloads.market1501(seed=seed)
    distances = workloads.cosine_distances(query.embeddings, gallery.embeddings)
    yield reid("Market-1501 shape", query, gallery, distances, target=5)
    yield retrieval(query, gallery, distances)
    yield median_fusion(query, gallery, distances)
    yield reid("the same, 100 distinct scores", query, gallery, distances.round(2))
    for side in (query, gallery):
        side.ids[side.ids < 200] = 0
    yield reid("the same, one identity of 3,500", query, gallery, distances, target=2)
    query, gallery = workloads.market1501(weak=True, seed=seed)
    distances = workloads.cosine_distances(query.embeddings, gallery.embeddings)
    yield reid("Market-1501 shape, weak model", query, gallery, distances, target=3.5)
    del distances
    yield from large_classes(seed)
    yield embeddings(seed)
    yield verification(seed, "", target=50)
    yield verification(seed, ", half genuine", 5_000_000, 5_000_000, target=6)
    yield candidate_lists(seed)


def start_up(bytecode: str) -> Case:
    run = partial(run_python, bytecode, "-c")
    return Case(
        "a process that calls cmc_rank_k once",
        partial(run, "import skcmc; print(skcmc.cmc_rank_k([0, 1], [[2, 1], [2, 1]]))"),
        {"import numpy": partial(run, "import numpy")},
        lambda ours, _: assert_allclose(float(ours), 0.5),
        target=1 / 2,
        repeats=10,
    )


def whole_cmc(seed: int) -> Case:
    y, scores = workloads.classifier_scores(seed=seed)
    return Case(
        "whole CMC, 50,000 x 1,000",
        lambda: skcmc.cmc_curve(y, scores)[1][4],
        {"top_k_accuracy_score": partial(top_k_accuracy_score, y, scores, k=5)},
        partial(assert_allclose, atol=1e-4),  # a float32 tie or two
        target=50,
        megabytes=32,
    )


def beside_release(seed: int) -> Case:
    y, scores = workloads.classifier_scores(seed=seed)
    (cmc_curve,) = released("skcmc:cmc_curve")
    return Case(
        "whole CMC, beside the release",
        partial(skcmc.cmc_curve, y, scores),
        {"the release": partial(cmc_curve, y, scores)},
        assert_allclose,
        target=1.4,
        repeats=20,
    )


def small_fold(seed: int) -> Case:
    y, scores = workloads.classifier_scores(200, 40, seed=seed)

    def repeated(metric: Any) -> float:
        return [metric(y, scores, k=5, labels=np.arange(40)) for _ in range(100)][-1]

    return Case(
        "100 calls on a 200 x 40 fold",
        partial(repeated, skcmc.cmc_rank_k),
        {"top_k_accuracy_score": partial(repeated, top_k_accuracy_score)},
        assert_allclose,
        target=1,
    )


def evaluate(
    query: ReidSet, gallery: ReidSet, scores: Any, **options: Any
) -> skcmc.ReidResult:
    result = skcmc.evaluate_reid(
        query.ids,
        scores,
        labels=gallery.ids,
        cameras=query.cameras,
        gallery_cameras=gallery.cameras,
        **options,
    )
    result.summary()
    return result


def check_precision(
    query: ReidSet,
    gallery: ReidSet,
    result: skcmc.ReidResult,
    order: Any,
    tolerance: float,
) -> None:
    """Finish a re-ID script's work on some sorted rows, and compare the APs."""
    theirs = []
    for probe, columns in enumerate(order[:_CHECKED]):
        is_mate = gallery.ids[columns] == query.ids[probe]
        places = np.flatnonzero(
            is_mate[~is_mate | (gallery.cameras[columns] != query.cameras[probe])]
        )
        theirs.append(
            np.mean(np.arange(1, len(places) + 1) / (places + 1))
            if places.size
            else np.nan
        )
    assert_allclose(
        result.rows()["average_precision"][:_CHECKED], theirs, atol=tolerance
    )


def reid(
    shape: str,
    query: ReidSet,
    gallery: ReidSet,
    distances: Any,
    target: float | None = None,
) -> Case:
    def check(_: Any, order: Any) -> None:
        # argsort breaks ties as it likes, so rank by the order that it gave.
        places = np.argsort(order[:_CHECKED], axis=1)
        some = ReidSet(*(column[:_CHECKED] for column in vars(query).values()))
        check_precision(query, gallery, evaluate(some, gallery, places), order, 1e-12)
        stable = np.argsort(distances[:_CHECKED], axis=1, kind="stable")
        check_precision(
            query,
            gallery,
            evaluate(query, gallery, distances, ties="first"),
            stable,
            1e-12,
        )

    return Case(
        f"evaluate_reid, {shape}",
        partial(evaluate, query, gallery, distances),
        {"np.argsort alone": partial(np.argsort, distances, axis=1)},
        check,
        target=target,
        megabytes=32 if target else None,
    )


def retrieval(query: ReidSet, gallery: ReidSet, distances: Any) -> Case:
    names = ["mrr", "precision@10", "r_precision", "map@r", "map@10", "ndcg@10"]

    def figures() -> dict[str, float]:
        result = skcmc.evaluate_reid(
            query.ids,
            distances,
            labels=gallery.ids,
            cameras=query.cameras,
            gallery_cameras=gallery.cameras,
        )
        return result.summary(names)

    def check(ours: dict[str, float], order: Any) -> None:
        theirs = []
        for probe, columns in enumerate(order):
            is_mate = gallery.ids[columns] == query.ids[probe]
            hits = is_mate[
                ~is_mate | (gallery.cameras[columns] != query.cameras[probe])
            ]
            if hits.any():
                theirs.append([hits[:10].mean(), hits[: hits.sum()].mean()])
        assert_allclose(
            [ours["precision@10"], ours["r_precision"]], np.mean(theirs, 0), atol=1e-4
        )

    return Case(
        "six retrieval statistics, the same matrix",
        figures,
        {"np.argsort alone": partial(np.argsort, distances, axis=1)},
        check,
        target=3,
        megabytes=64,
    )


def large_classes(seed: int) -> Iterator[Case]:
    query, gallery = workloads.reid_sets(1000, 10_000, 10, 6, noise=3, seed=seed)
    distances = workloads.cosine_distances(query.embeddings, gallery.embeddings)
    is_mate = query.ids[:, None] == gallery.ids
    score = partial(
        skcmc.retrieval_average_precision_score, query.ids, labels=gallery.ids
    )

    def check(ours: float, _: Any) -> None:
        theirs = average_precision_score(is_mate, -distances, average="samples")
        assert_allclose(ours, theirs, atol=1e-6)  # which takes ties as groups

    for kind, scores in (("distance", distances), ("similarity", 1 - distances)):
        yield Case(
            f"retrieval mAP, 1,000 x 10,000, ten classes, by {kind}",
            partial(score, scores, score_type=kind),
            {"np.argsort alone": partial(np.argsort, scores, axis=1)},
            check,
            target=1.5,
            repeats=10,
        )


def candidate_lists(seed: int, n: int = 1_000_000) -> Case:
    """Each probe has ten mates in a gallery of `n`, and lists about half of them."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) // 10
    offsets = rng.permuted(np.tile(np.arange(200, dtype=np.int16), (1000, 1)), axis=1)
    indices = (labels[:, None] * 10 + offsets[rng.integers(1000, size=n), :100]) % n
    scores = rng.random((n, 100), dtype=np.float32).cumsum(axis=1)

    def ours() -> float:
        lists = skcmc.Candidates(scores, indices)
        result = skcmc.evaluate_reid(labels, lists, labels=labels)
        return result.summary(["precision@10", "map@r", "ndcg@100"])["precision@10"]

    return Case(
        "Candidates, 1,000,000 x 100",
        ours,
        {
            "a lookup of the labels": lambda: (labels[indices] == labels[:, None])[
                :, :10
            ].mean()
        },
        partial(assert_allclose, atol=1e-5),
        megabytes=(scores.nbytes + indices.nbytes) / 1e6,
        repeats=1,
    )


def median_fusion(query: ReidSet, gallery: ReidSet, distances: Any) -> Case:
    def check(rates: Any, medians: pd.DataFrame) -> None:
        fused = medians.to_numpy().T
        ahead = (fused < fused[np.arange(len(fused)), query.ids, None]).sum(axis=1)
        assert_allclose(
            rates[:20], [np.mean(ahead < k) for k in range(1, 21)], atol=1e-3
        )

    return Case(
        "CMC with median fusion, the same matrix",
        lambda: skcmc.cmc_curve(
            query.ids, distances, labels=gallery.ids, score_type="distance"
        )[1],
        {
            "pandas groupby median alone": lambda: (
                pd.DataFrame(distances.T).groupby(gallery.ids).median()
            )
        },
        check,
        target=15,
    )


def embeddings(seed: int) -> Case:
    query, gallery = workloads.msmt17(seed=seed)
    products = np.zeros((_PRODUCT_ROWS, len(gallery.ids)), dtype=np.float32)

    def product() -> Any:
        """Multiply into one warm buffer, which is faster than filling 3.8 GB."""
        for start in reversed(range(0, len(query.ids), _PRODUCT_ROWS)):
            rows = query.embeddings[start : start + _PRODUCT_ROWS]
            np.matmul(rows, gallery.embeddings.T, out=products[: len(rows)])
        return products[:_CHECKED]

    distances = skcmc.PairwiseDistances(
        query.embeddings, gallery.embeddings, metric="cosine"
    )
    return Case(
        "evaluate_reid from embeddings, MSMT17 shape, n_jobs=2",
        partial(evaluate, query, gallery, distances, n_jobs=2),
        {"the bare matrix product": product},
        lambda ours, theirs: check_precision(
            query, gallery, ours, np.argsort(-theirs), 1e-4
        ),
        target=1 / 1.5,
        megabytes=300,
        repeats=4,
    )


def verification(seed: int, kind: str, *sizes: int, target: float) -> Case:
    y, scores = workloads.verification_scores(*sizes, seed=seed)
    return Case(
        f"verification summary, 10 million pairs{kind}",
        lambda: skcmc.evaluate_verification(y, scores).summary()["auc"],
        {"roc_auc_score": partial(roc_auc_score, y, scores)},
        partial(assert_allclose, rtol=1e-12),
        target=target,
    )
