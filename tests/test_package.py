"""The package as a whole: its public names, its imports and its examples."""

import doctest
import pickle
import pydoc
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import skcmc

ROOT = Path(__file__).parents[1]
PUBLIC = {name: getattr(skcmc, name) for name in skcmc.__all__} | {
    f"io.{name}": getattr(skcmc.io, name) for name in skcmc.io.__all__
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_have_an_example_and_a_page(name):
    assert ">>> " in PUBLIC[name].__doc__
    assert not re.search(r"(?m)^ *\{\w+\}", PUBLIC[name].__doc__)
    assert name in (ROOT / "docs" / "api.rst").read_text().split()


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_in_docstrings(name):
    """pytest passes over these, since they bear the name of the public module."""
    runner = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    for test in doctest.DocTestFinder().find(PUBLIC[name], module=False, globs={}):
        runner.run(test)
    assert runner.tries
    assert not runner.failures


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_pickle_as_such(name):
    module, _, own = f"skcmc.{name}".rpartition(".")
    assert pickle.dumps(PUBLIC[name], 0).startswith(f"c{module}\n{own}\n".encode())


@pytest.mark.parametrize("name", PUBLIC)
def test_help_shows_short_types(name):
    assert "numpy._typing" not in pydoc.render_doc(PUBLIC[name])


def test_importing_adds_no_stand_in_modules():
    code = (
        "import sys, skcmc; print([name for name, module in sys.modules.items() "
        "if name.startswith('skcmc') and not hasattr(module, '__file__')])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"[]"
    )


def test_a_star_import_leaves_the_standard_io_alone():
    assert "io" not in skcmc.__all__
    assert skcmc.io.__name__ == "skcmc.io"


def test_only_public_names_of_scikit_learn_are_imported():
    imports = [
        line
        for path in (ROOT / "skcmc").rglob("*.py")
        for line in re.findall(
            r"(?:from|import) sklearn[^(\n]*(?:\([^)]*)?", path.read_text("utf-8")
        )
    ]
    assert imports
    assert not [line for line in imports if re.search(r"\b_\w", line)]


def test_without_matplotlib():
    code = (
        "import sys; sys.modules['matplotlib'] = None; from skcmc import *; "
        "print(cmc_rank_k([0, 1], [[1, 0], [0, 1]])); "
        "CMCDisplay.from_predictions([0, 1], [[1, 0], [0, 1]])"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True
    )
    assert run.stdout == "1.0\n"
    assert "ImportError: Plotting needs matplotlib" in run.stderr


@pytest.mark.parametrize(
    ("example", "printed", "pictures"),
    [
        (
            "digits",
            r"(?s)rank5  0\.9.*map  0\.[89]",
            ["cmc.png", "detection.png", "detector.html", "recogniser.html"],
        ),
        (
            "same_roc",
            r"(?s)(EER 0\.\d+), rank-1 0\.4.*\1, rank-1 0\.7.*id00 id01 .* id05",
            ["same_roc.png"],
        ),
        ("metric_learning", r"(?s)': 16}.*map@r +0\.6", ["metric_learning.png"]),
        ("error_rates_by_group", r"A: FMR 0\.000.*\nB: FMR 0\.004", ["groups.png"]),
        ("compare_recognisers", r"LDA - PCA  \+0\.2", ["report.png"]),
        ("geometries", r"(?s)IoU 0\.67.*OKS 0\.82.*IoU 0\.68", ["geometries.png"]),
        ("training_run", r"night: mAP 0\.29", ["thresholds.png", "worst_images.png"]),
        ("verification_curves", r"LDA: EER 0\.0", ["verification.png"]),
        (
            "speaker_trials",
            r"(?s)new - old  -0.*cllr",
            ["key.txt", "new.txt", "old.txt", "speakers.png"],
        ),
    ],
)
def test_examples(example, printed, pictures, tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))["main"](tmp_path)
    assert re.search(printed, capsys.readouterr().out)
    assert sorted(path.name for path in tmp_path.iterdir()) == pictures
