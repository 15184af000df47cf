"""``skcmc cmc`` gives the library's figures, and says how it got them."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from skcmc import compare, evaluate_identification, evaluate_reid, evaluate_verification


def test_table_states_format_and_options(run):
    status, out, err = run("cmc good.csv poor.csv --ties pessimistic")
    assert (status, err) == (0, "")
    assert "Read poor.csv as matrix: 3 probes x 3 gallery entries" in out
    assert "score_type='similarity', fusion='median', ties='pessimistic'" in out
    rows = [line.split() for line in out.splitlines()]
    assert ["good", "poor"] in rows
    assert ["rank1", "1.0000", "0.6667"] in rows
    assert ["auc", "1.0000", "0.8889"] in rows


def test_json_is_alone_on_stdout(run):
    outcome = run("cmc good.csv --json poor.csv --statistic rank1 --statistic dir@0.1")
    assert outcome.models == [
        {"name": "good", "rank1": 1, "dir@0.1": None},
        {"name": "poor", "rank1": pytest.approx(2 / 3), "dir@0.1": None},
    ]
    assert "as matrix" in outcome.err
    assert "fusion='median'" in outcome.err


def test_list_of_pairs_has_verification_only(run):
    outcome = run("cmc pairs.txt --json")
    assert outcome.models[0]["auc"] == 0.75
    assert "rank1" not in outcome.models[0]
    assert "no ranks" in outcome.err
    assert run("cmc pairs.txt good.csv --json").models[0]["rank1"] is None
    assert "needs a full table" in run("cmc pairs.txt --statistic rank1").error
    assert "need a full table" in run("cmc pairs.txt --fusion best").error


@pytest.fixture
def reid(run):
    rng = np.random.default_rng(0)
    y_true, labels = np.arange(40) % 10, np.arange(66) % 11 - 1
    distances = rng.random((40, 66)) + 0.4 * (y_true[:, None] != labels)
    cameras, gallery_cameras = rng.integers(3, size=40), np.arange(66) % 3
    arrays = {"distmat": distances, "q_pids": y_true, "g_pids": labels}
    savemat("reid.mat", arrays | {"q_camids": cameras, "g_camids": gallery_cameras})
    return {
        "y_true": y_true,
        "y_score": distances,
        "labels": labels,
        "cameras": cameras,
        "gallery_cameras": gallery_cameras,
        "score_type": "distance",
        "junk_label": -1,
    }


def test_reid_is_the_market_protocol(run, reid):
    outcome = run("cmc reid.mat --reid --json")
    (model,) = outcome.models
    assert "junk_label='-1' leaves out 6 gallery entries" in outcome.err
    values = evaluate_reid(**reid).summary()
    assert {name: model[name] for name in values} == pytest.approx(values)


@pytest.mark.parametrize("fusion", [None, "mean", "best"])
def test_map_is_never_fused(run, reid, fusion):
    asked = "--statistic map --statistic minp --statistic rank1 --statistic eer"
    asked += f" --fusion {fusion}" if fusion else ""
    outcome = run(f"cmc reid.mat --junk-label -1 --json {asked}")
    assert outcome.models[0] == pytest.approx(
        {"name": "reid"}
        | evaluate_reid(**reid).summary(["map", "minp"])
        | evaluate_identification(**reid, fusion=fusion or "median").summary("rank1")
        | evaluate_verification(**reid, fusion=fusion).summary("eer")
    )
    assert "map and minp rank gallery samples" in outcome.err


def test_probes_without_a_mate(run):
    Path("open.csv").write_text(",a,b\na,0.9,0.1\nb,0.2,0.8\nx,0.3,0.4\n")
    outcome = run("cmc open.csv --json")
    assert outcome.models[0]["rank1"] == pytest.approx(2 / 3)
    assert outcome.models[0]["dir@0.1"] is None  # one probe cannot resolve that
    assert "rank1 of the mated probes alone: 1.0000" in outcome.err
    assert run("cmc open.csv --json --unmatched ignore").models[0]["rank1"] == 1


@pytest.mark.parametrize(("name", "sign"), [("distances", 1), ("similarities", -1)])
def test_leave_one_out(run, name, sign):
    places = np.array([0.0, 1, 3, 6])
    scores = sign * np.abs(places[:, None] - places)
    np.savez("all.npz", **{name: scores}, labels=[1, 1, 2, 2])
    assert "pass --leave-one-out" in run("cmc all.npz").err
    outcome = run("cmc all.npz --leave-one-out --fusion none --json")
    assert outcome.models[0]["rank1"] == 0.75
    assert "warning" not in outcome.err


def test_second_files_go_with_their_models(run):
    for name, text in {"g": "5\n7\n", "low": "1\n2\n", "mid": "1\n6\n"}.items():
        Path(name).write_text(text)
    models = run("cmc g g --impostors low --impostors mid --json").models
    assert [model["auc"] for model in models] == [1, 0.75]
    assert "Give --impostors 2 times" in run("cmc g g --impostors low").error
    Path("mates").write_text("a b\nb a\nc c\n")
    models = run("cmc good.csv poor.csv --mates mates --json").models
    assert [model["rank1"] for model in models] == pytest.approx([1 / 3, 2 / 3])


def test_models_get_distinct_names(run):
    paths = ["x/run.csv", "y/run.csv", "y/run.tsv", "lr_0.5", "good.csv", "good.csv"]
    for path in map(Path, paths[:4]):
        path.parent.mkdir(exist_ok=True)
        shutil.copy("good.csv", path)
    names = [model["name"] for model in run("cmc --json", *paths).models]
    assert names == ["x/run", "y/run.csv", "run.tsv", "lr_0.5", "good", "good (2)"]


def test_error_bars_are_the_librarys_and_repeat(run):
    rng, results = np.random.default_rng(0), []
    for name, strength in ("a", 1), ("b", 3):
        scores = rng.normal(size=(40, 40)) + strength * np.eye(40)
        ids = [f"{i:02}" for i in range(40)]
        np.savez(name, y_score=scores, y_true=ids, labels=ids)
        results.append(evaluate_identification(ids, scores))
    command = "cmc a.npz b.npz good.csv --statistic rank1 --error-bars"
    outcome = run(command, "--json")
    first, second, third = outcome.models
    interval = results[0].confidence_interval("rank1", random_state=0)
    difference = compare(results[1], results[0], "rank1", random_state=0)
    assert first["intervals"] == {"rank1": interval._asdict()}
    assert second["differences"] == {"rank1": difference._asdict()}
    assert "differences" not in first | third
    assert "good is not paired with a" in outcome.err

    out = run(command).out
    assert f"[{interval.low:.4f}, {interval.high:.4f}]" in out
    assert f"{difference.difference:+.4f}" in out.partition("b minus a")[2]


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("absent.csv", "", "absent.csv: No such file"),
        (".", "", ". is a folder"),
        ("good.csv bad.csv", "", "bad.csv is empty"),
        ("bad.csv", ",a,b\na,0.5,nan\n", "bad.csv, line 2, column 3"),
        ("bad.csv", "0.5,0.1,0.2\n0.2,0.3,0.4\n", "--format matrix"),
        ("bad.csv", "0.5\n", "--impostors"),
        ("bad.csv", ",a,b\nx,0.5,0.1\n", "--mates"),
        ("absent.csv --statistic top1", "", "'top1'"),
        ("junk_label", "", "junk_label: No such file"),
        ("good.csv --junk-label a --unmatched raise", "", "--unmatched ignore"),
    ],
)
def test_bad_input_ends_in_one_message(run, arguments, text, message):
    Path("bad.csv").write_text(text)
    assert message in run(f"cmc {arguments}").error


@pytest.mark.parametrize("name", ["old score_type run.csv", "format='long' a.csv"])
def test_a_file_is_named_as_typed(run, name):
    Path(name).write_text(",a,b\nx,0.5,0.1\n")
    assert f"error: {name}, line 1: " in run("cmc", name).error


DECISIONS = "x,y,my decision,netA,netB\n" + "".join(
    f"u{i},v{i},{'Yes' if i < 4 else 'No'},{distance},{i}.5\n"
    for i, distance in enumerate([0.2, 0.4, 0.7, 0.3, 0.5, 0.9, 1.2, 0.8])
)


def test_columns_by_name_and_position(run):
    Path("p.csv").write_text(DECISIONS)
    outcome = run(
        "cmc p.csv --json --column distance=3 --column", "genuine=my decision"
    )
    assert outcome.models[0]["eer"] == 0.25
    outcome = run("cmc --column impostor=2 p.csv --json --column score=netB")
    assert outcome.models[0]["eer"] == 0


def test_advice_on_columns_works_as_it_is_printed(run):
    Path("p.csv").write_text(DECISIONS)
    error = run("cmc p.csv --column score=netA").error
    flags = shlex.split(error.partition("Pass ")[2].partition(", or ")[0])
    assert run("cmc p.csv --json --distance", *flags).models[0]["eer"] == 0.25
    assert "--column score=netC" in run("cmc p.csv --column score=netC").error
    assert "--column has" in run("cmc p.csv --column netA=score").error


@pytest.mark.parametrize("flags", ["score", "score=", "score=a --column score=b"])
def test_malformed_column_is_a_usage_error(run, capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        run(f"cmc good.csv --column {flags}")
    assert "argument --column" in capsys.readouterr().err


def test_no_check_input_reaches_the_reader(run):
    Path("mean.csv").write_text(",a,b,Mean\na,0.9,0.1,0.5\nb,0.2,0.4,0.6\n")
    assert "--no-check-input" in run("cmc mean.csv").error
    assert run("cmc mean.csv --no-check-input --json").models[0]["rank1"] == 0.5
