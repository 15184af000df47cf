"""How the command behaves as a process: help, pipes, encodings and terminals."""

import gc
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skcmc
from skcmc._cli import _parser
from skcmc.io._box_files import _formats
from skcmc.io._score_files import _read


def python(*arguments, env=(), **options):
    root = str(Path(skcmc.__file__).parents[1])
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": root} | dict(env),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        | options,
    )


@pytest.mark.parametrize("command", [[], ["cmc"], ["detect"]])
def test_help_has_examples_and_no_heavy_import(command):
    done = python("-X", "importtime", "-m", "skcmc", *command, "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "examples:\n  skcmc " in done.stdout
    assert "argparse" in imported
    assert imported.isdisjoint({"numpy", "scipy", "sklearn", "matplotlib"})


def test_coco_json_loads_no_other_reader(tmp_path):
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40], "score": 0.5}
    truth = {"images": [{"id": 1}], "annotations": [box]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps([box]))
    script = (
        "import sys; from skcmc._cli import main; "
        "assert not main(['detect', 'truth.json', 'found.json']); print(*sys.modules)"
    )
    done = python("-c", script, cwd=tmp_path, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert loaded.isdisjoint({"yaml", "PIL", "bs4", "scipy", "sklearn", "defusedxml"})
    own = {name.rpartition(".")[2] for name in loaded if name.startswith("skcmc.")}
    readers = {place.partition(":")[0] for place in _formats.FORMATS.values()}
    assert own & readers == {"_coco"}
    assert own.isdisjoint({"_masks", "_keypoints", "_oriented_boxes"})
    assert own.isdisjoint({"plot", "_plot_file"})


def test_a_caller_keeps_its_garbage_collector(run):
    before = gc.get_freeze_count()
    assert run("cmc good.csv").status == 0
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, before)


def test_choices_take_any_letter_case(run):
    flags = "--format matrix --ties first --unmatched miss --fusion best"
    typed = "--format Matrix --ties FIRST --unmatched Miss --fusion BEST"
    assert run(f"cmc good.csv {typed}") == run(f"cmc good.csv {flags}")


def test_examples_parse():
    for line in (_parser._CMC_EXAMPLES + "\n" + _parser._DETECT_EXAMPLES).splitlines():
        if line != "examples:":
            _, command, *arguments = line.split()
            assert _parser.parse([command, *arguments]).command == command


def test_help_offers_the_readers_formats():
    assert _parser.SCORE_FORMATS == _read.FORMATS
    assert tuple(_formats.FORMATS) == _parser.BOX_FORMATS


@pytest.mark.parametrize("command", ["", "cmc", "cmc a --distance --similarity"])
def test_usage_error(run, command):
    with pytest.raises(SystemExit, match="2"):
        run(command)


def test_closed_pipe_is_quiet(run):
    reading, writing = os.pipe()
    os.close(reading)
    done = python("-m", "skcmc", "cmc", "good.csv", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_names_stay_text_in_any_encoding(run):
    name = "Zoë\x1b[31m.csv"
    shutil.copy("good.csv", name)
    done = python("-m", "skcmc", "cmc", name, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert r"Zo\xeb\x1b[31m" in done.stdout
    assert "\x1b" not in done.stdout


def test_progress_shows_on_a_terminal_and_is_erased(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    err = run("cmc good.csv").err
    status = "Evaluating good.csv ..."
    assert err.endswith(f"{status}\r{' ' * len(status)}\r")
