"""What each correction of an interval is for, on scores whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from skcmc import compare, evaluate_identification, evaluate_verification
from tests.statistics.formulas import t_interval, wilson_interval

GAP = 2  # between the means of the genuine and the impostor scores


def normal_pairs(rng, n_genuine, n_impostors, genuine_spread=1):
    y = np.arange(n_genuine + n_impostors) < n_genuine
    noise = rng.normal(size=len(y))
    scores = np.where(y, GAP + genuine_spread * noise, noise)
    return evaluate_verification(y, scores, check_input=False)


def true_min_dcf(prior):
    thresholds = np.linspace(-5, 7, 2001)
    frr, far = stats.norm.cdf(thresholds, GAP), stats.norm.sf(thresholds)
    return (frr + (1 - prior) / prior * far).min()


def true_min_cllr():
    """Both kinds lose alike at the true log-likelihood ratio."""
    scores = np.linspace(-8, 8, 2001)
    bits = np.logaddexp(0, GAP * scores - GAP**2 / 2) / np.log(2)
    return integrate.trapezoid(stats.norm.pdf(scores) * bits, scores)


@pytest.mark.filterwarnings("ignore:The error of min_dcf")
@pytest.mark.parametrize(
    ("name", "truth", "least"),
    [("min_dcf@0.1", true_min_dcf(0.1), 0.93), ("min_cllr", true_min_cllr(), 0.88)],
)
def test_a_minimum_on_the_test_set_is_too_low_but_its_interval_is_not(
    name, truth, least
):
    rng = np.random.default_rng(0)
    results = [normal_pairs(rng, 100, 100) for _ in range(300)]
    assert np.mean([result.summary(name)[name] for result in results]) < truth - 0.02
    low, high = np.transpose([result.confidence_interval(name) for result in results])
    assert least < np.mean((low <= truth) & (truth <= high)) < 0.995


def assert_as_wide_as_it_varies(results, name):
    values = [result.summary(name)[name] for result in results]
    widths = np.diff([result.confidence_interval(name) for result in results])
    normal = 2 * stats.norm.ppf(0.975) * np.std(values)
    assert widths.mean() == pytest.approx(normal, rel=0.2)


@pytest.mark.parametrize(
    ("name", "sizes", "genuine_spread"),
    [("eer", (200, 2000), 4), ("tar@0.1", (3000, 300), 1)],
)
def test_the_slope_of_the_roc_weighs_the_two_kinds_of_error(
    name, sizes, genuine_spread
):
    rng = np.random.default_rng(0)
    results = [normal_pairs(rng, *sizes, genuine_spread) for _ in range(200)]
    assert_as_wide_as_it_varies(results, name)


@pytest.mark.parametrize(("n_non_mated", "hubs"), [(120, 0), (600, 0.7)])
def test_a_dir_varies_with_the_probes_and_the_gallery_that_set_its_threshold(
    n_non_mated, hubs
):
    """Some identities of the gallery, the hubs, draw more false positives."""
    rng = np.random.default_rng(0)
    y = np.r_[np.arange(60).repeat(10), 60 + np.arange(n_non_mated)]
    is_mate, results = y[:, None] == np.arange(60), []
    for _ in range(120):
        means = np.where(is_mate, 3.5, hubs * rng.uniform(-3, 1.5, 60))
        scores = means + rng.normal(size=is_mate.shape) * np.where(is_mate, 0.6, 1)
        results.append(
            evaluate_identification(
                y, scores, labels=range(60), unmatched="ignore", check_input=False
            )
        )
    assert_as_wide_as_it_varies(results, "dir@0.1")


def test_no_error_is_under_half_of_one_mistake():
    y, scores = np.arange(200) < 50, -np.arange(200.0)
    scores[[49, 50]] = scores[[50, 49]]  # one of 7,500 comparisons goes wrong
    pairs = evaluate_verification(y, scores)
    assert_allclose(
        pairs.confidence_interval("auc"), wilson_interval(pairs.auc, 0.5 / 50, 50)
    )
    ranked = evaluate_identification(np.arange(40) // 4, np.eye(10).repeat(4, axis=0))
    assert_allclose(compare(ranked, ranked, "rank1")[1:3], t_interval(0, 0.5 / 40, 10))


@pytest.mark.filterwarnings("ignore:The error of min_dcf")
def test_no_error_of_a_cost_is_under_that_of_one_false_accept():
    result = normal_pairs(np.random.default_rng(0), 50, 200)
    one_false_accept = (0.9 / 0.1) / 200
    assert_allclose(
        compare(result, result, "min_dcf@0.1")[1:3], t_interval(0, one_false_accept, 50)
    )
