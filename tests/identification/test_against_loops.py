"""Every figure beside its definition, with all tie orders enumerated."""

import itertools
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import skcmc
from tests.identification import loops
from tests.identification.loops import TIES, random_search

SEEDS = range(12)
FUSIONS = ("median", "mean", "best", None)
close = partial(assert_allclose, rtol=0, atol=1e-12)


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("ties", TIES)
def test_cmc(ties, fusion):
    for seed in SEEDS:
        search = random_search(seed)
        weights = np.random.default_rng(seed).random(9)
        result = skcmc.evaluate_identification(
            **search, ties=ties, fusion=fusion, unmatched="miss", sample_weight=weights
        )
        ranks, rates = result.cmc_curve()
        found = loops.by_probe(
            search, partial(loops.found_by_rank, n_ranks=len(ranks)), ties, fusion
        )
        expected = np.average(found, axis=0, weights=weights)
        close(rates, expected)
        close([result.rank_k(k) for k in (*ranks, 99)], [*expected, expected[-1]])
        close(result.summary()["cmc_auc"], expected[:-1].mean())
        close(
            result.probe_ranks,
            np.where(found[:, -1], 1 + (1 - found).sum(axis=1), np.inf),
        )


@pytest.mark.parametrize("fusion", FUSIONS)
def test_predictions_are_the_first_top_identity(fusion):
    for seed in SEEDS:
        search = random_search(seed)
        result = skcmc.evaluate_identification(
            **search, fusion=fusion, unmatched="miss"
        )
        assert_array_equal(
            result.y_pred,
            [min(loops.candidates(search, p, fusion))[3] for p in range(9)],
        )


@pytest.mark.parametrize("method", ["step", "trapezoid"])
@pytest.mark.parametrize("ties", TIES)
def test_average_precision_and_inp(ties, method):
    for seed in SEEDS:
        search = random_search(seed, n_columns=11, n_identities=3)
        result = skcmc.evaluate_reid(
            **search, ties=ties, method=method, unmatched="miss"
        )
        rows = result.rows()
        close(
            rows["average_precision"],
            loops.by_probe(
                search, partial(loops.average_precision, method=method), ties
            ),
        )
        close(
            rows["inverse_negative_penalty"],
            loops.by_probe(search, loops.inverse_negative_penalty, ties),
        )


@pytest.mark.parametrize("n_levels", [5, 300, 10**6])
@pytest.mark.parametrize("n_identities", [2, 30, 400])
@pytest.mark.parametrize("ties", TIES[1:])
def test_wide_rows(ties, n_identities, n_levels):
    search = random_search(1, 8, 2500, n_identities, n_levels)
    is_mate = search["y_true"][:, None] == search["labels"]
    easy = is_mate & (np.random.default_rng(0).random(is_mate.shape) < 0.8)
    search["y_score"][easy] //= 40
    result = skcmc.evaluate_reid(**search, ties=ties, unmatched="miss")
    close(
        result.rows()["average_precision"],
        loops.by_probe(search, partial(loops.average_precision, method="step"), ties),
    )
    found = loops.by_probe(search, partial(loops.found_by_rank, n_ranks=50), ties)
    close(result.cmc_curve(max_rank=50)[1], found.mean(axis=0))


def test_averages_of_average_precision():
    search = random_search(1, n_probes=30)
    score = partial(
        skcmc.retrieval_average_precision_score, **search, unmatched="ignore"
    )
    each = loops.by_probe(
        search, partial(loops.average_precision, method="step"), "average"
    )
    y = search["y_true"]
    close(score(average=None), np.where(each > 0, each, np.nan))
    close(score(), each[each > 0].mean())
    close(
        score(average="macro"),
        np.mean([each[(y == i) & (each > 0)].mean() for i in set(y[each > 0])]),
    )


@pytest.mark.parametrize("ties", TIES)
def test_single_shot_is_the_mean_over_all_galleries(ties):
    for seed in SEEDS:
        search = random_search(seed, n_probes=5)
        result = skcmc.evaluate_reid(**search, ties=ties, single_shot=True)
        ranks, rates = result.cmc_curve()
        close([result.rank_k(k) for k in ranks], rates)
        curves = []
        for probe in range(5):
            everyone = loops.candidates(search, probe)
            if any(c[2] for c in everyone):
                groups = [
                    [c for c in everyone if c[3] == i] for i in {c[3] for c in everyone}
                ]
                curves.append(
                    np.mean(
                        [
                            np.mean(
                                [
                                    loops.found_by_rank(o, len(ranks))
                                    for o in loops.orders(gallery, ties)
                                ],
                                axis=0,
                            )
                            for gallery in itertools.product(*groups)
                        ],
                        axis=0,
                    )
                )
        close(rates, np.mean(curves, axis=0))


@pytest.mark.parametrize("ties", TIES)
def test_smaller_gallery_is_the_mean_over_all_subsets(ties):
    for seed in SEEDS:
        search = random_search(seed, n_probes=5, n_columns=20, n_identities=6)
        _, rates = skcmc.cmc_curve(
            **search, ties=ties, gallery_size=3, unmatched="ignore"
        )
        curves = []
        for probe in range(5):
            everyone = loops.candidates(search, probe, "median")
            for mate in (c for c in everyone if c[2]):
                curves += [
                    np.mean(
                        [
                            loops.found_by_rank(o, 3)
                            for o in loops.orders([mate, *others], ties)
                        ],
                        axis=0,
                    )
                    for others in itertools.combinations(
                        [c for c in everyone if not c[2]], 2
                    )
                ]
        close(rates, np.mean(curves, axis=0))


@pytest.mark.filterwarnings("ignore:.*cannot resolve")
@pytest.mark.parametrize("fusion", ["median", None])
@pytest.mark.parametrize("k", [1, 2])
def test_open_set(k, fusion):
    for seed in (1, 2, 4, 5, 7, 8):
        search = random_search(seed, n_probes=30, n_levels=9)
        rows = [loops.candidates(search, probe, fusion) for probe in range(30)]
        best = np.array([min(row)[0] for row in rows])
        mate = np.array(
            [min((c[0] for c in row if c[2]), default=np.nan) for row in rows]
        )
        hits = loops.by_probe(search, lambda order: any(order[:k]), "average", fusion)
        mated = ~np.isnan(mate)
        limits = np.array([-np.inf, *sorted({*best, *mate[mated]})])
        fpir = np.array([np.mean(best[~mated] <= t) for t in limits])
        found = np.array([np.mean((hits * (mate <= t))[mated]) for t in limits])
        close(skcmc.open_set_curve(**search, k=k, fusion=fusion), (fpir, found, limits))
        result = skcmc.evaluate_identification(
            **search, fusion=fusion, unmatched="ignore"
        )
        for target in (0, 0.1, 0.5, fpir[3], 1):
            close(
                skcmc.dir_at_fpir(**search, k=k, fusion=fusion, fpir=target),
                found[fpir <= target].max(),
            )
            assert result.threshold_at_fpir(target) == limits[fpir <= target].max()


@pytest.mark.parametrize("fusion", ["median", None])
def test_menagerie(fusion):
    search = random_search(1, n_probes=60, n_columns=70, n_identities=16, n_levels=1000)
    zoo = skcmc.menagerie(**search, fusion=fusion, unmatched="ignore")
    means = {}
    for identity in np.unique(search["y_true"]):
        probes = np.flatnonzero(search["y_true"] == identity)
        pairs = [c for probe in probes for c in loops.candidates(search, probe, fusion)]
        if any(c[2] for c in pairs):
            means[identity] = [
                np.mean([c[0] for c in pairs if c[2] == kind]) for kind in (True, False)
            ]
    assert_array_equal(zoo.identities, list(means))
    genuine, impostor = np.transpose(list(means.values()))
    assert_allclose([zoo.genuine_mean, zoo.impostor_mean], [genuine, impostor])
    (g_near, g_far), (i_near, i_far) = (
        (d <= np.quantile(d, 0.25), d >= np.quantile(d, 0.75))
        for d in (genuine, impostor)
    )
    animals = {
        "dove": g_near & i_far,
        "worm": g_far & i_near,
        "chameleon": g_near & i_near,
        "phantom": g_far & i_far,
    }
    assert_array_equal(
        zoo.animals, np.select(list(animals.values()), list(animals), "normal")
    )
    assert len(set(zoo.animals)) > 2


def test_cmc_from_roc_is_the_mean_over_all_draws():
    genuine, impostors = [1, 2, 2, 5], [0, 2, 2, 3, 5]
    curves = [
        np.mean(
            [
                loops.found_by_rank(o, 4)
                for o in loops.orders(
                    [(mate, 0, True), *((d, 0, False) for d in others)], "average"
                )
            ],
            axis=0,
        )
        for mate in genuine
        for others in itertools.product(impostors, repeat=3)
    ]
    _, rates = skcmc.cmc_from_roc(
        [1] * 4 + [0] * 5, genuine + impostors, score_type="distance", gallery_size=4
    )
    close(rates, np.mean(curves, axis=0))


def test_cmc_from_roc_matches_the_cmc_of_independent_scores():
    rng = np.random.default_rng(0)
    y = rng.integers(40, size=4000)
    scores = rng.normal(size=(4000, 40)) + 2 * np.eye(40)[y]
    assert_allclose(
        skcmc.cmc_from_roc(y, scores), skcmc.cmc_curve(y, scores), atol=0.015
    )


@pytest.mark.parametrize("single_shot", [False, True])
def test_a_probe_without_a_mate_is_at_no_rank(single_shot):
    result = skcmc.evaluate_reid(
        [0, 9],
        [[1, 2, 3]] * 2,
        labels=[0, 1, 1],
        single_shot=single_shot,
        unmatched="miss",
    )
    assert result.rank_k(10**30) == 1 / 2
    assert result.probe_ranks.tolist() == [1, np.inf]


def test_ties_with_as_many_non_mates_but_more_mates():
    labels = np.repeat([0, 1, 2], [2, 3, 4])
    scores = np.array([labels == 1, labels == 0]) * 1.0  # each ties with identity 2
    result = skcmc.evaluate_reid([0, 1], scores, labels=labels)
    close(result.rank_k(1), np.mean([2 / (2 + 4), 3 / (3 + 4)]))


def test_grouped_ties_end_where_the_last_of_them_does():
    for seed in SEEDS:
        search = random_search(seed, n_columns=11, n_identities=3)
        rows = skcmc.evaluate_reid(**search, ties="group", unmatched="miss").rows()
        close(
            rows["inverse_negative_penalty"],
            loops.by_probe(search, loops.inverse_negative_penalty, "pessimistic"),
        )


def test_a_probe_is_taken_for_its_only_candidate_and_without_one_is_wrong():
    scores = [[1.0, 2], [2, np.inf], [1, 2], [1, 2]]
    exclude = np.array([[0, 0], [1, 0], [1, 1], [1, 1]], dtype=bool)
    result = skcmc.evaluate_identification(
        [0, 1, 0, 1],
        scores,
        labels=[0, 1],
        score_type="distance",
        exclude=exclude,
        unmatched="miss",
    )
    assert (result.y_pred == [0, 1, 0, 1]).tolist() == [True, False, False, False]
