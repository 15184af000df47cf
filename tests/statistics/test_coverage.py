"""A quick run of the simulation in benchmarks/coverage.py."""

import pytest

import skcmc
from benchmarks import coverage, simulated_recogniser


@pytest.mark.parametrize(
    ("draw", "evaluate", "statistics"),
    [
        (simulated_recogniser.crowded, skcmc.evaluate_reid, ["rank1", "map"]),
        (simulated_recogniser.crowded, skcmc.evaluate_verification, ["eer"]),
        (simulated_recogniser.pair_list, skcmc.evaluate_verification, ["eer"]),
    ],
)
def test_intervals_cover_among_look_alikes(draw, evaluate, statistics):
    setting = coverage.Setting("", draw, evaluate, statistics, large=200)
    for covered, rejected in coverage.rates(setting, 30, n_trials=100).values():
        assert 0.89 <= covered < 1
        assert 0 < rejected <= 0.11
