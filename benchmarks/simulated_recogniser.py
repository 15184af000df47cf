"""Simulated recognisers on fresh identities, to measure how intervals cover."""

import numpy as np

import skcmc
from skcmc._arrays import Array

PROBES, MATES, FEATURES = 10, 4, 16
UNEVENNESS = 0.4


def uneven(
    rng: np.random.Generator, n_identities: int, n_models: int
) -> list[dict[str, object]]:
    """Return the arguments of a metric for equally good models whose errors differ.

    Some identities are hard for every model, so their probes fail together.
    """
    people = np.arange(n_identities)
    searches: list[dict[str, object]] = []
    for points in _samples(rng, n_identities, PROBES + MATES, n_models, UNEVENNESS):
        probes, gallery = (
            side.reshape(-1, FEATURES) for side in np.split(points, [PROBES], axis=1)
        )
        searches.append(
            {
                "y_true": people.repeat(PROBES),
                "y_score": skcmc.PairwiseDistances(probes, gallery, metric="cosine"),
                "labels": people.repeat(MATES),
            }
        )
    return searches


def alike(
    rng: np.random.Generator, n_identities: int, n_models: int
) -> list[dict[str, object]]:
    """Return the same for leave-one-out among identities that are equally noisy.

    Errors then come from pairs of look-alikes, which a fixed gallery does not vary.
    """
    return [
        {
            "y_true": np.arange(n_identities).repeat(MATES),
            "y_score": skcmc.PairwiseDistances(
                points.reshape(-1, FEATURES), metric="cosine"
            ),
        }
        for points in _samples(rng, n_identities, MATES, n_models, unevenness=0)
    ]


def true_eer(rng: np.random.Generator, n_identities: int, unevenness: float) -> float:
    """Return the EER of one genuine and one impostor pair of very many identities."""
    (points,) = _samples(rng, n_identities, 2, 1, unevenness)
    points /= np.linalg.norm(points, axis=2, keepdims=True)
    probes, mates = points[:, 0], points[:, 1]
    scores = [
        (probes * gallery).sum(axis=1) for gallery in (np.roll(mates, 1, axis=0), mates)
    ]
    return skcmc.equal_error_rate(
        np.repeat([0, 1], n_identities), np.concatenate(scores)
    )


def _samples(
    rng: np.random.Generator,
    n_identities: int,
    n_each: int,
    n_models: int,
    unevenness: float,
) -> list[Array]:
    shape = (n_identities, n_each, FEATURES)
    centres = rng.normal(size=(n_identities, 1, FEATURES))
    spreads = 0.5 * rng.lognormal(0, unevenness, (n_identities, 1, 1))
    shared = rng.normal(size=shape)
    return [
        centres + spreads * (shared + rng.normal(size=shape)) for _ in range(n_models)
    ]
