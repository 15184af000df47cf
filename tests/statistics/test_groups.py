"""A group's result is that of evaluating the group alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context

import skcmc
from benchmarks import simulated_recogniser as simulated
from skcmc import evaluate_identification, evaluate_reid, evaluate_verification

BY_PROBE = ("y_true", "y_score", "cameras", "sample_weight", "exclude", "identities")


def search():
    rng = np.random.default_rng(0)
    arguments = simulated.all_rules(rng, 30)[0]
    arguments["sample_weight"][::7] = 0
    return arguments | {"exclude": rng.random(arguments["y_score"].shape) < 0.05}


def of_probes(arguments, rows):
    return {n: v[rows] if n in BY_PROBE else v for n, v in arguments.items()}


def assert_alike(ours, right, names):
    assert ours.summary(names) == pytest.approx(right.summary(names))
    for name in names:
        assert_allclose(ours.confidence_interval(name), right.confidence_interval(name))
    for name, column in right.rows().items():
        assert_allclose(ours.rows()[name], column, err_msg=name)


@pytest.mark.parametrize(
    ("evaluate", "names"),
    [
        (evaluate_reid, ["rank1", "map", "minp", "map@r", "ndcg@5"]),
        (evaluate_identification, ["rank2", "mrr", "cmc_auc"]),
        (lambda **a: evaluate_reid(**a, single_shot=True), ["rank1", "map"]),
    ],
)
def test_groups_of_probes(evaluate, names):
    arguments = search()
    groups = np.random.default_rng(1).choice(["b", "a", "c"], len(arguments["y_true"]))
    results = pickle.loads(pickle.dumps(evaluate(**arguments).by_group(groups)))
    assert list(results) == ["a", "b", "c"]
    for group, result in results.items():
        assert_alike(result, evaluate(**of_probes(arguments, groups == group)), names)


def test_groups_of_candidate_lists():
    arguments = search()
    del arguments["exclude"]
    y, labels = arguments["y_true"], arguments["labels"]
    given = {"labels": labels, "score_type": "distance"}
    lists = skcmc.top_candidates(y, arguments["y_score"], k=30, **given)
    ours = evaluate_reid(y, lists, labels=labels, ties="first").by_group(y % 2)
    right = evaluate_reid(y, arguments["y_score"], **given, ties="first").by_group(
        y % 2
    )
    assert_allclose(ours.rows("map@r")["map@r"], right.rows("map@r")["map@r"])
    assert np.isnan(ours.rows()["minp"]).all()


@pytest.mark.parametrize(
    ("names_columns", "fusion", "megabytes"),
    [
        (False, None, 1024),
        (True, "median", 1024),
        (True, None, 0.05),
        (False, "median", 0.05),
        (True, "median", 0.015),
    ],
)
def test_both_sides_of_a_pair_are_in_its_group(names_columns, fusion, megabytes):
    arguments = search() | {"fusion": fusion}
    y, labels = arguments["y_true"], arguments["labels"]
    column_groups = (
        labels % 3 if names_columns else np.where(labels < 30, labels % 3, 9)
    )
    with config_context(working_memory=megabytes):
        results = evaluate_verification(**arguments).by_group(
            y % 3, gallery_groups=column_groups if names_columns else None
        )
        results = pickle.loads(pickle.dumps(results))
        inner = results[1].by_group(y[y % 3 == 1] % 2)[0]

    def alone(rows, columns):
        part = of_probes(arguments, rows)
        part |= {n: part[n][..., columns] for n in ("y_score", "exclude", "labels")}
        part["gallery_cameras"] = part["gallery_cameras"][columns]
        return evaluate_verification(**part)

    names = ["eer", "auc", "d_prime"]
    for group, result in results.items():
        assert_alike(result, alone(y % 3 == group, column_groups == group), names)
    assert_alike(inner, alone(y % 6 == 4, (labels % 6 == 4) & (labels < 30)), names)


def test_groups_of_a_list():
    arguments = simulated.pair_list(np.random.default_rng(0), 40)[0]
    groups = arguments["identities"][:, 0] % 2
    result = evaluate_verification(**arguments)
    results, threshold = result.by_group(groups), result.threshold_at_eer()
    for group, part in results.items():
        own = of_probes(arguments, groups == group)
        assert_alike(part, evaluate_verification(**own), ["eer", "min_cllr"])
        is_accepted, point = own["y_score"] <= threshold, part.at_threshold(threshold)
        assert point.far == pytest.approx(is_accepted[~own["y_true"]].mean())
        assert point.frr == pytest.approx(1 - is_accepted[own["y_true"]].mean())
    frame = pd.DataFrame(results.rows(["eer"], confidence_level=0.9))
    assert frame["n_genuine"].sum() == result.n_genuine
    assert tuple(frame.loc[1, ["eer_low", "eer_high"]]) == results[
        1
    ].confidence_interval("eer", confidence_level=0.9)


def test_groups_that_are_too_small():
    y, scores = [1, 0, 1, 1, 0, 0], [0.9, 0.1, 0.8, 0.2, 0.6, 0.3]
    results = evaluate_verification(
        y, scores, sample_weight=[1, 1, 1, 1, 1, 0]
    ).by_group(["both", "both", "genuine", "genuine", "impostor", "weightless"])
    assert_allclose(results.rows()["eer"], [0, np.nan, np.nan, np.nan])
    points = [result.at_threshold(0.5) for result in results.values()]
    assert_allclose([p.far for p in points], [0, np.nan, 1, np.nan])
    assert_allclose([p.frr for p in points], [0, 0.5, np.nan, np.nan])
    for small in list(results.values())[1:]:
        assert np.isnan([small.threshold_at_eer(), small.tar_at_far(0.1)]).all()
        assert np.isnan(small.confidence_interval("auc")).all()
        for curve in (small.roc_curve, small.det_curve, small.precision_recall_curve):
            assert len(curve()) == 3
        assert "nan" in str(small)
    assert "nan to nan" in str(results)

    strangers = evaluate_reid([0, 5], [[0.1, 0.2]] * 2, labels=[0, 1]).by_group([0, 1])
    assert_allclose(strangers.rows(["map@r"])["map@r"], [1, np.nan])
    assert np.isnan(strangers[1].summary(["rank1", "dir@1", "minp"])["rank1"])
    assert np.isnan(strangers[1].cmc_curve()[1]).all()
    assert "nan" in str(strangers[1])
    assert len(str(strangers).splitlines()) == 5


def test_a_group_s_name_stays_text():
    results = evaluate_reid([0, 1], 2 - np.eye(2)).by_group(["<b>$x$", "two\nlines"])
    assert "two\\nlines" in str(results)
    assert "&lt;b&gt;$x$" in results._repr_html_()


@pytest.mark.parametrize(
    ("options", "groups", "gallery_groups", "message"),
    [
        ({}, [0, 1], None, "groups has 2 entries for 4 probes"),
        ({}, [0, 1, 1, 1], None, "identity 'a'.*gallery_groups"),
        ({}, [0, 0, 1, None], None, r"groups\[3\]"),
        ({}, pd.cut([1, 1, 2, 9], [0, 1, 2]), None, r"groups\[3\]"),
        ({}, [(0, "x"), (0, "x"), (1, "y"), (1, None)], None, r"groups\[:, 1\]\[3\]"),
        ({}, [0, 0, 1, 1], [0, 1], "gallery_groups has 2 entries for 3"),
        ({}, [0, 0, 1, 1], ["x", "y", "y"], r"\[0, 1\].*\['x', 'y'\]"),
        ({}, [0, 0, 1, 1], [5, 6, 6], "gallery_groups holds"),
        ({"fusion": "best"}, [0, 0, 1, 1], [0, 0, 1], "identity 'b'.*fusion=None"),
    ],
)
def test_bad_groups(options, groups, gallery_groups, message):
    scores = [[3, 1, 2], [4, 2, 1], [1, 3, 4], [2, 5, 3]]
    result = evaluate_verification(list("aabb"), scores, labels=list("abb"), **options)
    with pytest.raises(ValueError, match=message):
        result.by_group(groups, gallery_groups=gallery_groups)


def test_only_a_matrix_of_pairs_takes_gallery_groups():
    with pytest.raises(ValueError, match="gallery_groups"):
        evaluate_verification([0, 1], [0, 1]).by_group([0, 1], gallery_groups=[0, 1])


AGES = pd.cut(np.arange(24) // 2 * 5 + 1, [0, 9, 30, 100, 200])
SIZES = pd.Series(AGES.rename_categories(["small", "medium", "large", "unused"]))
SITES = np.arange(24) // 2 % 2


@pytest.mark.parametrize(
    ("groups", "names", "codes"),
    [
        (AGES, list(AGES.categories[:3]), AGES.codes),
        (SIZES, ["small", "medium", "large"], AGES.codes),
        (
            pd.DataFrame({"age": AGES, "site": SITES}),
            [(age, site) for age in AGES.categories[:3] for site in (0, 1)],
            2 * AGES.codes + SITES,
        ),
        (
            list(zip("a" * 12 + "b" * 12, SITES, strict=True)),
            [("a", 0), ("a", 1), ("b", 0), ("b", 1)],
            np.arange(24) // 12 * 2 + SITES,
        ),
    ],
)
def test_bins_and_combinations_are_groups(groups, names, codes):
    y = np.arange(24) // 2
    X = np.random.default_rng(0).normal(y[:, None], 2, size=(24, 3))
    distances = skcmc.PairwiseDistances(X)
    pairs = evaluate_verification(y, distances)
    for result, options in (
        (evaluate_reid(y, distances), {}),
        (pairs, {}),
        (pairs, {"gallery_groups": groups}),
    ):
        ours = pickle.loads(pickle.dumps(result.by_group(groups, **options)))
        table, right = (pd.DataFrame(g.rows()) for g in (ours, result.by_group(codes)))
        assert list(ours) == table.pop("group").tolist() == names
        assert table.equals(right.drop(columns="group"))
        assert str(names[-1]) in str(ours)


def test_a_group_without_strangers_has_no_open_set_rates():
    scores = [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.2]]
    result = evaluate_identification(
        [0, 1, 0, 9], scores, labels=[0, 1], unmatched="miss"
    )
    closed, mixed = pickle.loads(pickle.dumps(result.by_group([0, 0, 1, 1]))).values()
    assert np.isnan([closed.dir_at_fpir(0.5), closed.threshold_at_fpir(0.5)]).all()
    assert np.isnan(closed.open_set_curve()[0]).all()
    assert mixed.dir_at_fpir(1) == 1


def test_a_group_does_not_print_the_counts_of_the_whole():
    people = [[0, 0], [0, 1], [2, 2], [2, 3]]
    for result, count in (
        (
            evaluate_verification([1, 0, 1, 0], [4, 1, 3, 2], identities=people),
            "identities=4",
        ),
        (
            evaluate_identification(range(4), np.eye(4), exclude=np.eye(4)[::-1]),
            "excluded_pairs=4",
        ),
    ):
        assert count in str(result)
        assert count not in str(result.by_group([0, 0, 1, 1])[0])
