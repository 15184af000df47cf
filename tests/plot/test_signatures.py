"""Displays spell out the options of the functions that they call."""

import inspect

import pytest

import skcmc

DISPLAYS = [getattr(skcmc, name) for name in skcmc.__all__ if name.endswith("Display")]
METHODS = [
    getattr(display, name)
    for display in DISPLAYS
    for name in dir(display)
    if name.startswith("from_") or name == "plot"
]


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__qualname__)
def test_every_argument_is_documented(method):
    parameters = inspect.signature(method).parameters
    documented = method.__doc__.replace(",", " ").replace("**", "").split()
    assert set(parameters) - {"self"} <= set(documented)


@pytest.mark.parametrize(
    ("display", "evaluate", "draw"),
    [
        (skcmc.CMCDisplay, skcmc.evaluate_identification, "from_result"),
        (skcmc.OpenSetDisplay, skcmc.open_set_curve, "plot"),
        (skcmc.VerificationDisplay, skcmc.evaluate_verification, "from_result"),
        (skcmc.ZooDisplay, skcmc.menagerie, "plot"),
    ],
)
def test_from_predictions_has_the_options_of_both_steps(display, evaluate, draw):
    expected = defaults(evaluate) | defaults(getattr(display, draw))
    for name in (
        "max_cutoff",
        "identities",
    ):  # no curve depends on them
        expected.pop(name, None)
    assert defaults(display.from_predictions) == expected
    if hasattr(display, "from_estimator"):
        assert defaults(display.from_estimator).keys() >= expected.keys()
