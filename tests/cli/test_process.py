"""How the command behaves as a process: help, pipes, encodings and terminals."""

import gc
import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.io import savemat

import skcmc

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs sh and signals")


def environment(**more):
    return os.environ | {"PYTHONPATH": str(Path(skcmc.__file__).parents[1])} | more


def python(*arguments, env=(), **options):
    return subprocess.run(
        [sys.executable, *arguments],
        env=environment(**dict(env)),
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


def test_coco_json_loads_no_library_of_another_reader(tmp_path):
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
    assert loaded.isdisjoint({"yaml", "PIL", "scipy", "sklearn", "defusedxml"})
    assert loaded.isdisjoint({"narwhals", "pyarrow", "python_calamine"})
    assert loaded.isdisjoint({"matplotlib", "skcmc.plot"})


def test_a_caller_keeps_its_garbage_collector(run):
    before = gc.get_freeze_count()
    assert run("cmc good.csv").status == 0
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, before)


def test_choices_take_any_letter_case(run):
    flags = "--format matrix --ties first --unmatched miss --fusion best"
    typed = "--format Matrix --ties FIRST --unmatched Miss --fusion BEST"
    assert run(f"cmc good.csv {typed}") == run(f"cmc good.csv {flags}")


def help_of(run, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        run(command, "--help")
    return capsys.readouterr().out


@pytest.mark.parametrize("command", ["cmc", "detect"])
def test_examples_lack_only_their_files(run, capsys, command):
    examples = re.findall(r"(?m)^  skcmc (.*)", help_of(run, capsys, command))
    assert examples
    for example in examples:
        assert run(example).status == 1  # a usage error would exit with 2


def test_the_command_offers_the_readers_formats(run, capsys):
    def choices(command):
        with pytest.raises(SystemExit, match="2"):
            run(command, "?")
        listed = capsys.readouterr().err.partition("choose from")[2]
        return set(re.findall(r"[\w-]+", listed.partition(")")[0]))

    with pytest.raises(ValueError, match="format") as caught:
        skcmc.io.read_scores("good.csv", format="?")
    formats = re.findall(r"'([a-z][\w-]*)'", str(caught.value))
    assert formats
    assert choices("cmc a --format") == set(formats)
    readers = {n.split("_")[-1] for n in skcmc.io.__all__ if n.startswith("read_")}
    assert choices("detect a b --truth-format") == readers - {"scores"}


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


def shell(command):
    """Run a command line with redirections, and with Python's usual buffering."""
    line = f"{shlex.quote(sys.executable)} -m skcmc {command}"
    return subprocess.run(
        line,
        shell=True,
        env=environment(PYTHONUNBUFFERED=""),
        capture_output=True,
        text=True,
    )


@posix_only
@pytest.mark.parametrize("closed", [">&-", "1<good.csv"], ids=["None", "EBADF"])
def test_closed_stdout_is_one_error(run, closed):
    done = shell(f"cmc good.csv {closed}")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line[:13]) == (1, "skcmc: error:")
    done = shell(f"--help {closed}")
    assert done.returncode == 0
    assert "Error" not in done.stderr


@posix_only
@pytest.mark.parametrize("closed", ["2>&-", "2<good.csv"], ids=["None", "EBADF"])
def test_closed_stderr_leaves_the_results_and_the_status(run, closed):
    done = shell(f"cmc poor.csv --json --fail-under rank1=0.9 {closed}")
    assert done.returncode == 3
    assert json.loads(done.stdout)[0]["rank1"] == pytest.approx(2 / 3)
    for command, status in ("cmc absent.csv", 1), ("cmc --unknown", 2):
        done = shell(f"{command} {closed}")
        assert (done.returncode, done.stdout) == (status, "")


@posix_only
@pytest.mark.parametrize("whole_group", [True, False], ids=["terminal", "kill"])
def test_ctrl_c_while_a_mat_file_loads(run, tmp_path, whole_group):
    savemat("a.mat", {"dist": [[0.1, 0.9], [0.8, 0.2]], "labels": [1, 2]})
    os.mkfifo("loading")
    # Python runs this as it starts. It holds up the process that loads the file.
    Path("sitecustomize.py").write_text(
        "import signal, sys, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "if 'skcmc' not in sys.orig_argv:\n"
        "    pipe = open('loading', 'w')\n"
        "    time.sleep(600)\n"
    )
    paths = os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])
    with (
        subprocess.Popen(
            [sys.executable, "-m", "skcmc", "cmc", "a.mat"],
            env=environment(PYTHONPATH=paths),
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process,
        open("loading") as loading,
    ):
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
        assert process.communicate(timeout=20) == (None, b"")
        assert select.select([loading], [], [], 20)[0], "the loader lives on"
    assert process.returncode == 130


@pytest.mark.parametrize("name", ["map@", "ndcg@", "precision@", "rank", "tar@"])
@pytest.mark.parametrize("digits", [20, 5000])
def test_statistic_with_a_huge_number(run, name, digits):
    statistic = name + "9" * digits
    assert "Unknown statistic" in run("cmc good.csv --statistic", statistic).error
    assert "Unknown" in run("cmc good.csv --fail-under", f"{statistic}=2").error


def test_the_largest_cutoff_is_the_whole_gallery(run):
    outcome = run(f"cmc poor.csv --json --statistic map@{(k := '9' * 18)}")
    assert outcome.models[0][f"map@{k}"] == pytest.approx((1 + 1 / 2 + 1) / 3)


@pytest.mark.parametrize("mark", ["\u202e", "\u2067", "\u2028"], ids=ascii)
def test_a_name_cannot_reorder_its_line(run, mark):
    shutil.copy("good.csv", f"a{mark}b.csv")
    for text in run("cmc", f"a{mark}b.csv").out, run("cmc", f"a{mark}b.txt").err:
        assert mark not in text
        assert f"a{ascii(mark)[1:-1]}b" in text


def test_names_in_other_scripts_are_kept(run):
    name = "\u0645\u06cc\u200c\u0631\u0648\u062f"  # Persian, with a non-joiner
    shutil.copy("good.csv", f"{name}.csv")
    assert name in run("cmc", f"{name}.csv").out


@pytest.mark.parametrize("command", ["cmc a", "cmc -- a", "detect a b"])
def test_usage_errors_spell_out_escape_codes(run, capsys, command):
    name, *files = command.split()
    with pytest.raises(SystemExit, match="2"):
        run(name, "--\x1b[2J\u202e", *files)
    err = capsys.readouterr().err
    assert r"--\x1b[2J\u202e" in err
    assert "\x1b[2J" not in err
