"""CUHK03's CMC: the expectation over drawing one gallery sample per identity.

Given the mate that is drawn, each other identity beats it independently, with a chance
equal to the share of its samples that do. So the number of identities ahead of the mate
has a Poisson binomial distribution, which is averaged over the probe's mates.
"""

from functools import lru_cache

import numpy as np

from skcmc._search._blocks import Block
from skcmc._utils._arrays import Array, run_starts

_SHORT_RUN = 32


def single_shot_chances(block: Block, ties: str) -> Array:
    """Return the chance of each probe (row) at each rank among identities."""
    gallery = block.gallery
    n = len(gallery.identities)
    chances = np.zeros((len(block), n))
    starts = run_starts(block.n_mates)
    rows = (
        row
        for chunk in block.chunks()
        for row in zip(chunk.non_mates, block.is_non_mate(chunk.rows), strict=True)
    )
    for row, (distances, is_non_mate) in enumerate(rows):
        if not block.n_mates[row]:
            continue
        span = slice(starts[row], starts[row] + block.n_mates[row])
        mates = block.mates[span]
        if ties in ("first", "last"):
            columns = block.mate_columns[span]
            distances, mates = _break_ties(distances, mates, columns, ties)
        mates, repeats = np.unique(mates, return_counts=True)
        non_mates, codes = distances[is_non_mate], gallery.codes[is_non_mate]
        ahead, not_behind = (
            _shares_ahead(mates.searchsorted(non_mates, side), len(mates), codes, n)
            for side in ("right", "left")
        )
        if ties == "average":
            shares, weights = _across_tie_orders(ahead, not_behind, repeats)
        else:
            shares, weights = not_behind if ties == "pessimistic" else ahead, repeats
        distribution = weights @ _poisson_binomial(shares) / block.n_mates[row]
        chances[row] = distribution[:n]
    return chances


def _break_ties(
    distances: Array, mates: Array, columns: Array, ties: str
) -> tuple[Array, Array]:
    """Replace the distances, and those of the mates, by their ranks under `ties`."""
    distances[columns] = mates
    order = np.arange(len(distances))[:: 1 if ties == "first" else -1]
    places = np.argsort(order[np.argsort(distances[order], kind="stable")])
    return places, places[columns]


def _shares_ahead(first_beaten: Array, n_mates: int, codes: Array, n: int) -> Array:
    """Return the share of each of `n` identities' samples that beats each mate."""
    cells = codes * (n_mates + 1) + first_beaten
    counts = np.bincount(cells, minlength=n * (n_mates + 1)).reshape(n, -1).cumsum(1)
    return counts[:, :-1] / counts[:, -1:].clip(min=1)


def _across_tie_orders(
    ahead: Array, not_behind: Array, repeats: Array
) -> tuple[Array, Array]:
    """Split each mate into cases, with weights, in which identities are independent.

    A random order of a tie is that of uniform random keys. Given the mate's key u, each
    tied sample beats it independently with chance u. The rank's distribution is then a
    polynomial in u, which Gauss-Legendre quadrature integrates exactly.
    """
    tied = not_behind - ahead
    rules = [_quadrature(degree) for degree in np.count_nonzero(tied, axis=0).tolist()]
    shares = [
        ahead[:, [mate]] + tied[:, [mate]] * nodes
        for mate, (nodes, _) in enumerate(rules)
    ]
    weights = [n * rule[1] for n, rule in zip(repeats, rules, strict=True)]
    return np.hstack(shares), np.concatenate(weights)


@lru_cache(maxsize=256)
def _quadrature(degree: int) -> tuple[Array, Array]:
    from scipy.special import roots_legendre

    # The Legendre terms decay as exp(-j**2 / (2 * degree)), so few nodes are enough.
    nodes, weights = roots_legendre(min(degree // 2, int(4.5 * degree**0.5)) + 1)
    return (nodes + 1) / 2, weights / 2


def _poisson_binomial(shares: Array) -> Array:
    """Return the chance of 0, 1, ... successes, in one row per column of `shares`."""
    is_sure = (shares == 1).all(axis=1)
    unsure = shares[shares.any(axis=1) & ~is_sure]
    distribution = np.zeros((len(shares) + 1, shares.shape[1]))
    window = distribution[np.count_nonzero(is_sure) :][: len(unsure) + 1]
    window[:] = _convolved(_in_short_runs(unsure))[: len(window)]
    return distribution.T


def _in_short_runs(shares: Array) -> Array:
    """Cut the trials into short runs, and return the distribution of each run's sum.

    The shape is (run length + 1, n_runs, n_columns), and `n_runs` is a power of 2.
    """
    n_runs = 1 << (max(len(shares) - 1, 0) // _SHORT_RUN).bit_length()
    padded = np.pad(shares, ((0, -len(shares) % n_runs), (0, 0)))
    steps = padded.reshape(-1, n_runs, shares.shape[1])
    distributions = np.zeros((len(steps) + 1, *steps.shape[1:]))
    distributions[0] = 1
    for width, chance in enumerate(steps, start=1):
        successes = distributions[:width] * chance
        distributions[:width] -= successes
        distributions[1 : width + 1] += successes
    return distributions


def _convolved(distributions: Array) -> Array:
    """Convolve the distributions of all runs (the second axis), in pairs, by FFT."""
    from scipy.fft import irfft, next_fast_len, rfft

    while distributions.shape[1] > 1:
        length = 2 * len(distributions) - 1
        padded = next_fast_len(length, real=True)
        spectra = rfft(distributions, padded, axis=0)
        products = spectra[:, ::2] * spectra[:, 1::2]
        distributions = irfft(products, padded, axis=0)[:length]
    return distributions[:, 0].clip(min=0)
