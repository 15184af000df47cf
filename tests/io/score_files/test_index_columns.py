"""A matrix's index may have several columns, and none counts as scores."""

import numpy as np
import pandas as pd
import pytest

from tests.io.score_files.tables import advised, read, refusal

N = 12
IMAGES = np.tile([1, 2], N)
DECIMALS = np.random.default_rng(0).random((2 * N, N))
KINDS = {"decimals": DECIMALS, "whole": np.rint(DECIMALS * 200)}
STYLES = {
    "text": [f"s{i}" for i in range(N)],
    "numbers": list(map(str, range(1, N + 1))),
    "names": list("abcdefhijklm"),
}


def matrix(index, ids=STYLES["text"], scores=DECIMALS):
    """Give the scores these index columns, where None stands for the identities."""
    columns = {n: np.repeat(ids, 2) if v is None else v for n, v in index.items()}
    rows = pd.MultiIndex.from_frame(pd.DataFrame(columns))
    return pd.DataFrame(scores, rows, ids)


def assert_is_the_matrix(table, ids=STYLES["text"], scores=DECIMALS):
    assert table.y_true.tolist() == np.repeat(ids, 2).tolist()
    assert table.labels.tolist() == ids
    assert table.y_score.tolist() == scores.tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "index",
    [
        {"subject": None, "image": IMAGES},
        {"Person": None, "Bild": IMAGES - 1},
        {"subject": None, "nr": np.arange(2 * N)},
        {"subject": None, "session": 1, "shot": IMAGES},
        {"subject": None, "file": "a.png", "shot": IMAGES},
    ],
    ids=" ".join,
)
def test_numbers_beside_the_ids(tmp_path, kind, style, index):
    text = matrix(index, STYLES[style], KINDS[kind]).to_csv(sep=";")
    name = [name for name, values in index.items() if values is not None][-1]
    error = refusal(tmp_path, text, f"'{name}'.*unlike")
    table = read(tmp_path, text, columns=advised(error)[0])
    assert_is_the_matrix(table, STYLES[style], KINDS[kind])


def test_numbers_before_ids_that_are_numbers(tmp_path):
    ids = STYLES["numbers"]
    text = matrix({"nr": np.arange(2 * N), "subject": None}, ids).to_csv()
    assert_is_the_matrix(read(tmp_path, text), ids)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", ["subject", "wer", ""])
@pytest.mark.parametrize("by_position", [False, True])
def test_naming_the_ids_loses_no_column(tmp_path, style, name, by_position):
    text = matrix({name: None}, STYLES[style]).to_csv()
    table = read(tmp_path, text, columns={"probe": 0 if by_position else name})
    assert_is_the_matrix(table, STYLES[style])


def test_identities_in_the_second_column(tmp_path):
    ids = STYLES["numbers"]
    text = matrix({"Bild": IMAGES, "wer": None}, ids).to_csv()
    error = refusal(tmp_path, text, "'wer'")
    assert_is_the_matrix(read(tmp_path, text, columns=advised(error)[1]), ids)


@pytest.mark.parametrize(
    "index",
    [
        {"wer": None, "Datei": [f"{i}.png" for i in range(2 * N)]},
        {"Bild": IMAGES, "wer": None},
        {"set": "test", "wer": None, "light": ["day", "night"] * N},
    ],
    ids=" ".join,
)
def test_text_beside_the_ids_is_passed_over(tmp_path, index):
    assert_is_the_matrix(read(tmp_path, matrix(index).to_csv()))


@pytest.mark.parametrize("values", [IMAGES, 20.5 + np.arange(2 * N)])
def test_numbers_after_the_scores(tmp_path, values):
    text = matrix({"subject": None}).assign(age=values).to_csv()
    error = refusal(tmp_path, text, "column 14: 'age'")
    assert_is_the_matrix(read(tmp_path, text, columns=advised(error)[0]))


def test_text_after_the_scores_and_index_without_names(tmp_path):
    text = matrix({"subject": None}).assign(note="dim").to_csv()
    assert_is_the_matrix(read(tmp_path, text))
    text = matrix({"": None, " ": IMAGES}).to_csv()
    columns = advised(refusal(tmp_path, text, "column 2"))[0]
    assert_is_the_matrix(read(tmp_path, text, columns=columns))


def test_corner_of_zeros_as_matlab_writes_it(tmp_path):
    ids = list(map(str, range(N)))
    text = matrix({"x": None, "y": IMAGES}, ids).to_csv().replace("x,y", "0,0")
    error = refusal(tmp_path, text, "column 2")
    assert_is_the_matrix(read(tmp_path, text, columns=advised(error)[0]), ids)


def test_models_stacked_in_a_matrix(tmp_path):
    text = matrix({"model": ["A", "B"] * N, "subject": None}).to_csv()
    error = refusal(tmp_path, text, "'model'")
    assert_is_the_matrix(read(tmp_path, text, columns=advised(error)[0]))


@pytest.mark.parametrize("seed", range(10))
def test_distractors_and_unmated_probes_are_quiet(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(N, N)) + rng.normal(size=N)
    values[:, 0] = 0  # a failure to enrol
    gallery = ["x1", *STYLES["text"][2:], "unknown"]
    for scores in values, values.round(1), np.rint(values * 30), rng.poisson(1, (N, N)):
        text = pd.DataFrame(scores, STYLES["text"], gallery).to_csv()
        assert read(tmp_path, text).y_score.tolist() == scores.tolist()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("format", [None, "matrix-transposed"])
@pytest.mark.parametrize("step", [1, -1])
def test_several_header_rows_are_refused(tmp_path, style, format, step):
    index = dict([("subject", None), ("image", IMAGES)][::step])
    text = matrix(index, STYLES[style]).T.to_csv()
    refusal(tmp_path, text, "line [12]", format=format)
