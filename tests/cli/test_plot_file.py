"""The plot file is whole or untouched."""

import errno
import shutil
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure


def test_plot_replaces_the_file_and_shows_names_as_typed(run):
    shutil.copy("good.csv", "_$a$.csv")
    Path("plot.SVG").write_text("old")
    Path("plot.SVG").chmod(0o640)
    before = set(Path().iterdir())
    assert run("cmc _$a$.csv pairs.txt --plot plot.SVG --error-bars").status == 0
    drawn = Path("plot.SVG").read_text()
    assert "<!-- _$a$ (Rank-1 = 1.00) -->" in drawn
    assert "<!-- pairs (AUC = 0.750) -->" in drawn
    assert Path("plot.SVG").stat().st_mode & 0o777 == 0o640
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("failure", "status", "err"),
    [
        (OSError(errno.ENOSPC, "Disk full"), 1, "skcmc: error: plot.png: Disk full.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_failure_while_saving_leaves_the_old_plot(
    run, monkeypatch, failure, status, err
):
    def save_half(figure, path, **options):
        path.write_text("half")
        raise failure

    monkeypatch.setattr(Figure, "savefig", save_half)
    Path("plot.png").write_text("old")
    before = set(Path().iterdir())
    assert run("cmc pairs.txt --plot plot.png") == (status, "", err)
    assert Path("plot.png").read_text() == "old"
    assert set(Path().iterdir()) == before


def test_bad_input_leaves_the_old_plot(run):
    Path("plot.png").write_text("old")
    assert "absent.csv" in run("cmc good.csv absent.csv --plot plot.png").error
    assert Path("plot.png").read_text() == "old"


@pytest.mark.parametrize("command", ["cmc absent", "detect absent absent"])
def test_plot_is_checked_before_the_work(run, monkeypatch, command):
    Path("folder.png").mkdir()
    assert "must end in one of .png" in run(command, "--plot", "good.csv").error
    assert "there is no folder" in run(command, "--plot", "nowhere/plot.png").error
    assert "name of a file" in run(command, "--plot", "folder.png").error
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in run(command, "--plot", "plot.png").error


@pytest.mark.parametrize(
    ("kind", "label", "n_panels"),
    [
        ("roc", "True Accept Rate", 1),
        ("det", "False Reject Rate", 1),
        ("scores", "Density", 2),
    ],
)
def test_plot_kind(run, kind, label, n_panels):
    Path("_$other$.csv").write_text(Path("good.csv").read_text())
    command = f"cmc good.csv _$other$.csv --plot-kind {kind}"
    assert "--plot FILE" in run(command).error
    run(command, "--plot", "plot.svg")
    picture = Path("plot.svg").read_text()
    assert picture.count(f"<!-- {label} -->") == n_panels
    assert "<!-- _$other$" in picture
