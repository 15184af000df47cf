"""The bootstrap and its corrections, beside images that are evaluated anew.

Two groups of images have only three resamples, and only one way to be halved.
"""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.simulated_detector import detection_results
from skcmc import compare, evaluate_detections
from tests.detection.scenes import A, B, detections, objects, quiet, random_scenes
from tests.statistics.formulas import t_interval, wilson_interval

pytestmark = quiet
GROUPS = np.arange(30) % 2
# With two groups, Student's quantile is so large that a usual level would fill [0, 1].
LEVEL, N_RESAMPLES = 0.2, 20
SETTINGS = {"confidence_level": LEVEL, "n_resamples": N_RESAMPLES, "random_state": 0}


def redrawn(scenes, options):
    """Evaluate the three resamples, and then the two halves."""
    return [
        evaluate_detections(
            *(np.repeat(side, np.take(counts, GROUPS)) for side in scenes),
            **options,
            check_input=False,
        )
        for counts in [(2, 0), (1, 1), (0, 2), (1, 0), (0, 1)]
    ]


def values_of(results, name):
    return np.array([result.summary(name)[name] for result in results])


def possible_errors(values):
    """Return the standard error of each way in which the resamples can come out."""
    draws = list(combinations_with_replacement(values[:3], N_RESAMPLES))
    n_groups = 2
    return np.std(draws, axis=1, ddof=1) * np.sqrt(n_groups / (n_groups - 1))


def jackknife_bias(values):
    """A bias of c * n ** (-2/3) is 2 ** (2/3) times as large on half of the images."""
    return (values[3:].mean() - values[1]) / (2 ** (2 / 3) - 1)


def is_among(interval, possible):
    return np.isclose(possible, interval, rtol=0, atol=1e-10).all(axis=1).any()


@pytest.mark.parametrize("ties", ["order", "group"])
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"protocol": "voc"}, ["map", "lamr"]),
        ({"protocol": "voc07"}, ["map"]),
        ({"protocol": "voc", "interpolation": "none"}, ["map"]),
        (
            {"protocol": "coco", "max_detections": 3},
            ["map", "map_75", "map_medium", "mar_1", "mar_3", "mar_large"],
        ),
    ],
)
def test_an_interval_is_that_of_the_images_evaluated_anew(options, names, ties):
    scenes = random_scenes(0, n_images=30, tied=ties == "group")
    options = options | {"ties": ties}
    result = evaluate_detections(*scenes, groups=GROUPS, **options)
    anew = redrawn(scenes, options)
    for name in names + ["max_f1"] * (ties == "group"):
        values = values_of(anew, name)
        bias = jackknife_bias(values)
        # Only a miss rate can be too good by being too low.
        shifts = -max(bias, 0), max(-bias, 0) * (name == "lamr")
        possible = [
            wilson_interval(values[1], error, 2, LEVEL) + shifts
            for error in possible_errors(values)
            if error > 1e-9
        ]
        assert is_among(result.confidence_interval(name, **SETTINGS), possible), name


def test_a_difference_allows_for_one_side_being_more_inflated():
    y_true, y_pred = random_scenes(0, n_images=30, tied=False)
    other = [item | {"scores": item["scores"][::-1]} for item in y_pred]
    a, b = (values_of(redrawn((y_true, side), {}), "map") for side in (y_pred, other))
    errors = possible_errors(a - b) + abs(jackknife_bias(a) - jackknife_bias(b))
    results = (evaluate_detections(y_true, s, groups=GROUPS) for s in (y_pred, other))
    _, low, high, _ = compare(*results, "map", **SETTINGS)
    assert is_among((low, high), [t_interval(a[1] - b[1], e, 2, LEVEL) for e in errors])


def test_classes_in_one_image_each_vary_as_a_share_of_images_does():
    """No resample changes such a class's recall, but another test set would."""
    n, n_found = 60, 36
    y_true = [objects(A, labels=[k])[0] for k in range(n)]
    y_pred = [detections((A if k < n_found else B, 1), labels=[k])[0] for k in range(n)]
    result = evaluate_detections(y_true, y_pred, check_input=False)
    assert_allclose(
        result.confidence_interval("map", random_state=0),
        stats.binomtest(n_found, n).proportion_ci(method="wilson"),
        atol=0.015,
    )


def test_images_without_objects_add_no_certainty():
    y_true, y_pred = objects(A) * 20, detections((A, 1)) * 20
    few = evaluate_detections(y_true, y_pred)
    more = evaluate_detections(y_true + objects() * 50, y_pred + detections() * 50)
    intervals = (r.confidence_interval("map", random_state=0) for r in (few, more))
    assert_allclose(*intervals)


def test_a_miss_rate_is_too_low_on_few_images_but_its_interval_is_not():
    rng = np.random.default_rng(0)
    truth = detection_results(rng, 5000, n_classes=1)[0].summary("lamr")["lamr"]
    results = [detection_results(rng, 40, n_classes=1)[0] for _ in range(150)]
    assert np.mean([result.summary("lamr")["lamr"] for result in results]) < truth
    settings = {"confidence_level": 0.8, "n_resamples": 20, "random_state": rng}
    highs = [result.confidence_interval("lamr", **settings).high for result in results]
    assert np.mean(np.less(highs, truth)) < 0.13  # 0.1 would be exact
