"""Fixtures for the tests, the docstrings and the manual's snippets alike."""

import json
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

plt.switch_backend("agg")


def pytest_configure():
    """The processes that run the tests share the cores, so none starts threads."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def reference():
    """The folder of public data sets, which is not part of the project."""
    folder = os.environ.get("SKCMC_REFERENCE_DATA")
    if not folder:
        pytest.skip("SKCMC_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def expected(reference):
    """Look up what other tools give, by set and case, ready to compare with ==."""
    sets = json.loads((reference / "expected.json").read_text())

    def approximate(values, tolerance):
        return {
            name: approximate(value, tolerance)
            if isinstance(value, dict)
            else pytest.approx(
                float("nan") if value is None else value,
                rel=0,
                abs=tolerance,
                nan_ok=True,
            )
            for name, value in values.items()
        }

    def look_up(name, ending):
        (case,) = (case for case in sets[name] if case["case"].endswith(ending))
        return approximate(case["values"], case["tolerance"])

    return look_up
