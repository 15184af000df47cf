"""The definitions as plain loops, and small random searches to try them on."""

import itertools
import math
import statistics

import numpy as np

TIES = ("average", "pessimistic", "optimistic", "first", "last")
FUSE = {"median": statistics.median, "mean": statistics.fmean, "best": min}


def random_search(seed, n_probes=9, n_columns=8, n_identities=4, n_levels=4):
    """Return arguments with many ties, junk, cameras and probes without a mate."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, n_identities, n_columns)
    y_true = rng.integers(n_identities + 1, size=n_probes)
    cameras, gallery_cameras = (
        rng.integers(3, size=n_probes),
        rng.integers(3, size=n_columns),
    )
    labels[:2], y_true[0], cameras[0] = (1, 0), 1, 3
    y_true[1] = n_identities
    distances = rng.integers(n_levels, size=(n_probes, n_columns)) + 1.0
    distances -= (y_true[:, None] == labels) * rng.integers(2, size=distances.shape)
    if seed % 3 == 0:
        distances[distances == n_levels] = np.inf
    return {
        "y_true": y_true,
        "y_score": distances,
        "labels": labels,
        "score_type": "distance",
        "cameras": cameras,
        "gallery_cameras": gallery_cameras,
        "junk_label": -1,
    }


def candidates(search, probe, fusion=None):
    """List a probe's candidates as (distance, column, is a mate, identity)."""
    identity, labels = search["y_true"][probe], search["labels"].tolist()
    kept = [
        (search["y_score"][probe, column], column, label == identity, label)
        for column, label in enumerate(labels)
        if label != -1
        and not ("exclude" in search and search["exclude"][probe, column])
        and not (
            label == identity
            and search["gallery_cameras"][column] == search["cameras"][probe]
        )
    ]
    if fusion is None:
        return kept
    return [
        (
            FUSE[fusion]([c[0] for c in kept if c[3] == label]),
            labels.index(label),
            label == identity,
            label,
        )
        for label in {c[3] for c in kept}
    ]


def orders(candidates, ties):
    """List the equally likely rankings, each as flags that mark the mates."""
    second = {
        "pessimistic": lambda c: c[2],
        "optimistic": lambda c: not c[2],
        "last": lambda c: -c[1],
    }
    rule = second.get(ties, lambda c: c[1])
    ranked = sorted(candidates, key=lambda c: (c[0], rule(c)))
    if ties != "average":
        return [[c[2] for c in ranked]]
    groups = [
        [c[2] for c in tie] for _, tie in itertools.groupby(ranked, lambda c: c[0])
    ]
    shuffles = [
        [
            [i in places for i in range(len(g))]
            for places in itertools.combinations(range(len(g)), sum(g))
        ]
        for g in groups
    ]
    return [list(itertools.chain(*parts)) for parts in itertools.product(*shuffles)]


def found_by_rank(order, n_ranks):
    return [any(order[:k]) for k in range(1, n_ranks + 1)]


def average_precision(order, method):
    total = hits = 0
    for place, is_mate in enumerate(order):
        if is_mate:
            before, at = hits / place if place else 1, (hits + 1) / (place + 1)
            total += at if method == "step" else (before + at) / 2
            hits += 1
    return total / hits if hits else 0


def inverse_negative_penalty(order):
    return sum(order) / (len(order) - order[::-1].index(True)) if any(order) else 0


def precision_at(order, k):
    return sum(order[:k]) / k


def average_precision_at(order, k, n_mates):
    places = [i + 1 for i, is_mate in enumerate(order[:k]) if is_mate]
    return sum((i + 1) / place for i, place in enumerate(places)) / n_mates


def ndcg_at(order, k, n_mates):
    gain = sum(is_mate / math.log2(i + 2) for i, is_mate in enumerate(order[:k]))
    return gain / sum(1 / math.log2(i + 2) for i in range(min(k, n_mates)))


def retrieval_figures(order, k, n_mates=None):
    """Return the statistics of one ranking, which may lack some of the mates."""
    r = sum(order) if n_mates is None else n_mates
    return {
        "mrr": 1 / (order.index(True) + 1) if any(order) else 0,
        f"rank{k}": any(order[:k]),
        "map": average_precision_at(order, len(order), r),
        f"precision@{k}": precision_at(order, k),
        "r_precision": precision_at(order, r),
        "map@r": average_precision_at(order, r, r),
        f"map@{k}": average_precision_at(order, k, r),
        f"ndcg@{k}": ndcg_at(order, k, r),
    }


def mean_figures(rankings, ties, k, weights=None):
    """Average over the orders of each (candidates, number of mates), then over all."""
    means = []
    for listed, n_mates in rankings:
        figures = [retrieval_figures(o, k, n_mates) for o in orders(listed, ties)]
        means.append(np.mean([list(f.values()) for f in figures], axis=0))
    return dict(zip(figures[0], np.average(means, 0, weights), strict=True))


def by_probe(search, figure, ties, fusion=None):
    """Return a figure of each probe, averaged over its rankings."""
    figures = []
    for probe in range(len(search["y_true"])):
        row = candidates(search, probe, fusion)
        if all(candidate[0] == np.inf for candidate in row):  # it is never found
            row = [(*candidate[:2], False, *candidate[3:]) for candidate in row]
        figures.append(np.mean([figure(o) for o in orders(row, ties)], axis=0))
    return np.array(figures)
