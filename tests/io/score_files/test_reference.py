"""Public score files give, through the reader, what the field's tools give."""

import numpy as np
import pytest
from scipy.io import savemat

from skcmc import (
    EvaluationWarning,
    evaluate_identification,
    evaluate_reid,
    evaluate_verification,
)
from skcmc.io import read_scores


def identify(table, **options):
    return evaluate_identification(
        table.y_true, table.y_score, labels=table.labels, **options
    )


def verify(table):
    return evaluate_verification(table.y_true, table.y_score, labels=table.labels)


@pytest.fixture(scope="module", params=["face-C.csv", "finger-left.csv"])
def bssr1(request, reference):
    return request.param, read_scores(reference / "bssr1" / request.param)


@pytest.mark.parametrize("ties", ["pessimistic", "last", "average"])
def test_bssr1_ranks(bssr1, expected, ties):
    name, table = bssr1
    values = expected("bssr1", f"{name}, ties={ties}")
    assert identify(table, ties=ties).summary(values) == values


def test_bssr1_ranks_by_a_stable_sort(reference, expected):
    table = read_scores(reference / "bssr1" / "finger-left.csv")
    values = expected("bssr1", "finger-left.csv, ties=first")
    assert identify(table, ties="first").summary(values) == values


def test_bssr1_verification(bssr1, expected):
    name, table = bssr1
    values = expected("bssr1", f"{name}, verification over all pairs")
    assert verify(table).summary(values) == values


def test_bssr1_open_set(bssr1, expected):
    name, table = bssr1
    case = "open set: only the first 300 columns enrolled, ties=pessimistic"
    values = expected("bssr1", f"{name}, {case}")
    result = evaluate_identification(
        table.y_true,
        table.y_score[:, :300],
        labels=table.labels[:300],
        ties="pessimistic",
        unmatched="miss",
    )
    assert result.summary(values) == values


@pytest.mark.parametrize("name", ["scores-cmc-4col.txt", "scores-cmc-5col.txt"])
def test_bob_ranks(reference, expected, name):
    table = read_scores(reference / "bob_scores" / name)
    values = expected("bob_scores", "5col.txt")
    assert (table.format, table.y_score.shape) == ("bob", (100, 20))
    assert identify(table).summary(values) == values


def test_bob_pairs(reference, expected):
    table = read_scores(reference / "bob_scores" / "dev-4col.txt")
    values = expected("bob_scores", "verification")
    assert table.labels is None
    with pytest.warns(EvaluationWarning, match="cannot resolve"):
        assert verify(table).summary(values) == values


def test_bob_open_set(reference, expected):
    table = read_scores(reference / "bob_scores" / "scores-nonorm-openset-dev")
    values = expected("bob_scores", "distances")
    result = identify(table, score_type="distance", unmatched="miss")
    assert result.summary(values) == values


def test_pyeer_ranks(reference, expected):
    folder = reference / "pyeer"
    table = read_scores(folder / "exp1_scores.txt", mates=folder / "exp1_tp.txt")
    values = expected("pyeer", "exp1_tp.txt")
    assert identify(table).summary(values) == values


def test_pyeer_lists(reference, expected):
    folder = reference / "pyeer"
    table = read_scores(folder / "exp3_true.txt", impostors=folder / "exp3_false.txt")
    values = expected("pyeer", "(impostor)")
    assert verify(table).summary(values) == values


def test_cuhk03_saved_as_matlab_scripts_hold_it(reference, expected, tmp_path):
    arrays = {p.stem: np.loadtxt(p).T for p in (reference / "cuhk03").glob("*.txt")}
    savemat(tmp_path / "cuhk03.mat", arrays)
    table = read_scores(tmp_path / "cuhk03.mat")
    result = evaluate_reid(
        table.y_true,
        table.y_score,
        labels=table.labels,
        score_type=table.score_type,
        cameras=table.cameras,
        gallery_cameras=table.gallery_cameras,
    )
    values = expected("cuhk03", "fusion=None")
    assert table.format == "mat-transposed"
    assert result.summary(values) == values
