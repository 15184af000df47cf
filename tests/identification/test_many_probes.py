"""Thousands of probes are read in blocks and chunks, whose edges change nothing.

Each large search repeats the probes of a small one, which the loops can afford.
"""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import skcmc
from tests.identification import loops

close = partial(assert_allclose, rtol=0, atol=1e-11)
N_PROBES, N_COLUMNS = 12, 400


def small_and_large(n_identities, n_repeats=200):
    """Return a search, one with its probes repeated and shuffled, and their rows."""
    small = loops.random_search(1, N_PROBES, N_COLUMNS, n_identities, n_levels=30)
    rng = np.random.default_rng(0)
    small["exclude"] = rng.random((N_PROBES, N_COLUMNS)) < 0.01
    rows = rng.permutation(N_PROBES * n_repeats) % N_PROBES
    large = {
        key: small[key][rows] for key in ("y_true", "y_score", "cameras", "exclude")
    }
    return small, small | large, rows


@pytest.mark.parametrize("ties", ["pessimistic", "last"])
@pytest.mark.parametrize("n_identities", [5, 22, 100])
def test_retrieval(n_identities, ties):
    small, large, rows = small_and_large(n_identities)
    result = skcmc.evaluate_reid(**large, ties=ties, unmatched="miss", max_cutoff=400)
    precision = partial(loops.average_precision, method="step")
    expected = loops.by_probe(small, precision, ties)
    close(result.rows()["average_precision"], expected[rows])
    for k in (7, 300):
        expected = loops.by_probe(small, partial(loops.precision_at, k=k), ties)
        close(result.summary(f"precision@{k}")[f"precision@{k}"], expected.mean())


@pytest.mark.parametrize("fusion", ["median", "mean", "best", None])
def test_ranks_and_predictions(fusion):
    small, large, rows = small_and_large(5)
    result = skcmc.evaluate_identification(
        **large, fusion=fusion, ties="first", unmatched="miss"
    )
    ranks = loops.by_probe(
        small, lambda o: o.index(True) + 1 if any(o) else np.inf, "first", fusion
    )
    assert_array_equal(result.probe_ranks, ranks[rows])
    top = [min(loops.candidates(small, p, fusion))[3] for p in range(N_PROBES)]
    assert_array_equal(result.y_pred, np.take(top, rows))


def zoo_means(**search):
    zoo = skcmc.menagerie(**search, unmatched="ignore")
    return zoo.genuine_mean, zoo.impostor_mean


def single_shot_curve(**search):
    return skcmc.evaluate_reid(**search, single_shot=True).cmc_curve()


@pytest.mark.parametrize(
    "figures",
    [
        partial(skcmc.cmc_curve, gallery_size=4, unmatched="ignore"),
        partial(skcmc.open_set_curve, k=2),
        single_shot_curve,
        zoo_means,
    ],
    ids=["smaller gallery", "open set", "single shot", "menagerie"],
)
def test_repeating_every_probe_changes_no_figure(figures):
    small, large, _ = small_and_large(22, n_repeats=120)
    close(figures(**large), figures(**small))
