"""Errors that count identities as probes and as non-mates, beside plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skcmc
from benchmarks import simulated_recogniser as simulated
from skcmc import EvaluationWarning, compare, evaluate_reid, evaluate_verification
from tests.statistics.formulas import (
    centred,
    dyadic_error,
    t_interval,
    two_way_error,
    wilson_interval,
)


def assert_has_error(result, name, error, n_units, rtol=1e-7):
    """Check that the interval is the one that this standard error gives."""
    value = result.summary(name)[name]
    interval = t_interval if name in ("d_prime", "cllr") else wilson_interval
    ours = np.subtract(result.confidence_interval(name), value)
    expected = interval(value, error, n_units) - value
    ends = slice(1 if name.startswith("min_") else 2)  # a minimum's high end is raised
    assert_allclose(ours[ends], expected[ends], rtol=rtol)


def width(result, name):
    low, high = result.confidence_interval(name)
    return high - low


def search(seed, n=8, n_levels=None):
    """Look-alikes with distractors, cameras and weights."""
    arguments = simulated.all_rules(np.random.default_rng(seed), n)[0]
    rng = np.random.default_rng(seed)
    scores = arguments["y_score"] + 6 * rng.random(arguments["y_score"].shape)
    scores += 3 * rng.normal(size=2 * n)[arguments["labels"]]
    return arguments | {"y_score": scores.round() if n_levels else scores}


BY_PROBE = {
    "rank1": lambda rows: rows["rank"] == 1,
    "rank3": lambda rows: rows["rank"] <= 3,
    "map": lambda rows: rows["average_precision"],
    "mrr": lambda rows: 1 / rows["rank"],
    "minp": lambda rows: rows["inverse_negative_penalty"],
}


def influence(arguments, name):
    """Return each identity's influence, and its part from each non-mate."""
    y, labels = arguments["y_true"], arguments["labels"]
    shares = arguments["sample_weight"] / arguments["sample_weight"].sum()

    def values(without):
        scores = np.where(labels == without, 1e9, arguments["y_score"])
        scores[y == without] = arguments["y_score"][y == without]
        rows = skcmc.evaluate_identification(**arguments | {"y_score": scores}).rows()
        return BY_PROBE[name](rows) * 1.0

    whole = values(None)
    own = np.bincount(y, shares * (whole - shares @ whole))
    as_non_mate = [np.bincount(y, shares * (whole - values(j))) for j in range(16)]
    return own, np.transpose(as_non_mate)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {"fusion": None}) for name in BY_PROBE]
    + [("map", {"fusion": None, "ties": ties}) for ties in ("first", "last")]
    + [("rank1", {"fusion": None, "ties": "pessimistic"}), ("rank1", {})],
)
def test_ranks_without_each_identity(name, options, seed):
    arguments = search(seed, n_levels="ties" in options) | options
    error = max(
        two_way_error(*influence(arguments, name)), 0.5 / len(arguments["y_true"])
    )
    assert_has_error(skcmc.evaluate_identification(**arguments), name, error, 8)


@pytest.mark.parametrize(
    "name", ["precision@4", "r_precision", "map@r", "map@4", "ndcg@4"]
)
def test_top_places_without_each_identity(name):
    arguments = search(0)
    y, labels, weights = (arguments[n] for n in ("y_true", "labels", "sample_weight"))
    shares = np.bincount(y, weights) / weights.sum()

    def by_identity(without):
        exclude = (labels == without) & (y != without)[:, None]
        groups = evaluate_reid(**arguments, exclude=exclude).by_group(y)
        return groups.rows(name)[name]

    whole = by_identity(-5)
    as_non_mate = np.transpose([shares * (whole - by_identity(j)) for j in range(16)])
    error = two_way_error(shares * (whole - shares @ whole), as_non_mate)
    assert_has_error(evaluate_reid(**arguments), name, error, 8)


@pytest.mark.filterwarnings("ignore:The error of min_dcf")
@pytest.mark.parametrize("n_levels", [None, 20])
@pytest.mark.parametrize("name", ["auc", "d_prime", "min_cllr", "min_dcf@0.37"])
def test_pairs_by_their_derivatives(name, n_levels):
    arguments = search(0, n=5, n_levels=n_levels)
    del arguments["cameras"], arguments["gallery_cameras"]
    y, labels = np.meshgrid(arguments["y_true"], arguments["labels"], indexing="ij")
    weights = np.broadcast_to(arguments["sample_weight"][:, None], y.shape)

    def value(is_raised):
        return evaluate_verification(
            (y == labels).ravel(),
            arguments["y_score"].ravel(),
            score_type="distance",
            sample_weight=(weights * (1 + 1e-6 * is_raised)).ravel(),
        ).summary([name])[name]

    moves = [[value((y == a) & (labels == j)) for j in range(10)] for a in range(5)]
    moves = (np.array(moves) - value(False)) / 1e-6
    error = two_way_error(moves.sum(axis=1), moves)
    assert_has_error(evaluate_verification(**arguments), name, error, 5, rtol=1e-4)


def test_independent_pairs_give_delongs_error():
    rng = np.random.default_rng(0)
    genuine, impostors = rng.normal(1, size=300), rng.normal(size=900)
    wins = genuine[:, None] > impostors
    variance = sum(
        wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)
    )
    result = evaluate_verification(np.arange(1200) < 300, np.r_[genuine, impostors])
    assert_has_error(result, "auc", variance**0.5, 300, rtol=0.01)


def test_thousands_of_independent_identities_vary_as_their_probes_do():
    n = 1300
    scores = np.random.default_rng(0).normal(size=(n, 2 * n)) - 3 * np.eye(n, 2 * n)
    search = {"y_score": scores, "labels": range(2 * n), "score_type": "distance"}
    ranked = evaluate_reid(range(n), **search)
    error = ranked.rows()["average_precision"].std() / n**0.5
    assert_has_error(ranked, "map", error, n, rtol=0.1)
    beaten = np.sort(scores, axis=None).searchsorted(scores.diagonal()) / scores.size
    pairs = evaluate_verification(range(n), **search)
    assert_has_error(pairs, "auc", beaten.std() / n**0.5, n, rtol=0.1)


def test_people_who_recur_in_a_list_widen_its_interval():
    rng = np.random.default_rng(0)
    who = rng.integers(20, size=(4000, 2))
    who[:2000, 1] = who[:2000, 0]
    y = who[:, 0] == who[:, 1]
    scores = rng.normal(size=4000) + y * rng.normal(2, size=20)[who[:, 0]]
    alone = evaluate_verification(y, scores)
    errors = [
        width(evaluate_verification(y, scores, identities=people), "eer")
        for people in (who, who[:, ::-1].tolist(), who.astype(str))
    ]
    assert_allclose(errors, errors[0])
    assert errors[0] > 3 * width(alone, "eer")
    with pytest.raises(ValueError, match="identities"):
        compare(alone, evaluate_verification(y, scores, identities=who), "eer")


@pytest.mark.parametrize(
    ("identities", "message"),
    [
        ([1, 1, 2], r"shape \(3, 2\)"),
        ([[1, 1], [1, 2], [2, 2]], r"identities\[2\]"),
        ([[1, 1], [1, None], [2, 3]], "None"),
        ([[1, 1], [1, "b"], [2, 3]], "all strings"),
    ],
)
def test_bad_identities(identities, message):
    with pytest.raises(ValueError, match=message):
        evaluate_verification([1, 0, 0], [3, 2, 1], identities=identities)


def test_a_matrix_knows_its_identities():
    with pytest.raises(ValueError, match="Omit identities"):
        evaluate_verification(range(3), np.eye(3), identities=np.ones((3, 2)))


def test_too_few_false_accepts():
    rng = np.random.default_rng(0)
    y = np.arange(3300) < 300
    a, b = (evaluate_verification(y, rng.normal(size=3300) + 4 * y) for _ in "ab")
    with pytest.warns(EvaluationWarning, match="0.003 expected false accepts"):
        a.confidence_interval("tar@1e-6")
    with pytest.warns(EvaluationWarning, match="9 expected false accepts"):
        compare(a, b, "tar@0.003")
    low, high = a.confidence_interval("tar@0.004")
    assert low < a.tar_at_far(0.004) < high
    with pytest.warns(EvaluationWarning, match=r"min_dcf@0.001 .* false accepts"):
        a.confidence_interval("min_dcf@0.001")
    open_set = evaluate_reid(**simulated.open_set(rng, 20)[0])
    with pytest.warns(EvaluationWarning, match="120 non-mated probes"):
        open_set.confidence_interval("dir@0.01")


def test_a_failed_enrolment_dominates_d_prime():
    scores = np.random.default_rng(0).normal(0.5, 0.03, (50, 50)) + 0.2 * np.eye(50)
    assert (
        evaluate_verification(range(50), scores).confidence_interval("d_prime").low > 6
    )
    scores[:, 7] = -1
    result = evaluate_verification(range(50), scores)
    with pytest.warns(EvaluationWarning, match="one of the identities"):
        result.confidence_interval("d_prime")
    assert result.confidence_interval("eer").low < result.eer


@pytest.mark.parametrize("shares_distractors", [True, False])
def test_a_difference_has_the_difference_of_the_influences(shares_distractors):
    a = search(1) | {"fusion": None}
    hubs = 3 * np.random.default_rng(0).normal(size=16)[a["labels"]]
    b = a | {"y_score": a["y_score"] + hubs * (a["y_true"][:, None] != a["labels"])}
    (own_a, pairs_a), (own_b, pairs_b) = influence(a, "map"), influence(b, "map")
    pairs = centred(pairs_a) - centred(pairs_b)
    if not shares_distractors:
        b["labels"] = np.where(b["labels"] < 8, b["labels"], b["labels"] + 8)
        pairs = np.pad(centred(pairs_a), (0, 8))
        pairs[:16, np.r_[:8, 16:24]] -= centred(pairs_b)
    error = dyadic_error(own_a - own_b, pairs)
    results = (skcmc.evaluate_identification(**side) for side in (a, b))
    difference, low, high, _ = compare(*results, "map")
    assert_allclose((low, high), t_interval(difference, error, 8))


@pytest.mark.parametrize("has_people", [False, True])
@pytest.mark.parametrize("name", ["average_precision", "cllr", "d_prime"])
def test_a_list_by_its_derivatives(name, has_people):
    rng = np.random.default_rng(0)
    who = rng.integers(8, size=(90, 2))
    who[:30] = np.arange(30)[:, None] % 8
    y = who[:, 0] == who[:, 1]
    scores = rng.normal(size=90) + y + rng.normal(size=8)[who].sum(axis=1)

    def value(raised):
        result = evaluate_verification(y, scores, sample_weight=1 + 1e-6 * raised)
        return result.summary(name)[name]

    moves = (np.array([value(row) for row in np.eye(90)]) - value(0 * y)) / 1e-6
    n = min(y.sum(), (~y).sum())
    error = np.sqrt(moves @ moves * n / (n - 1))
    if has_people:  # a pair belongs by half to each of its sides
        n, pairs = 8, np.zeros((8, 8))
        for sides in (who.T, who.T[::-1]):
            np.add.at(pairs, tuple(sides), moves / 2)
        error = dyadic_error(pairs.sum(axis=1), pairs * (1 - np.eye(8)))
    result = evaluate_verification(y, scores, identities=who if has_people else None)
    assert_has_error(result, name, error, n, rtol=1e-4)
