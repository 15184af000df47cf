"""No header is dropped or counted as scores, and no row is taken for a header."""

import numpy as np
import pandas as pd
import pytest

from tests.io.score_files.tables import (
    advised,
    follow_advice,
    options_of,
    read,
    refusal,
    save,
)


@pytest.fixture
def impostors(tmp_path):
    return save(tmp_path, "0.5\n", "impostors.txt")


@pytest.mark.parametrize(
    ("text", "scores", "score_type"),
    [
        ("dist_1,dist_2,dist_3\n0.1,0.2,0.15\n", [0.1, 0.2, 0.15], "distance"),
        (",0,1,2\n0,0.9,0.8,0.7\n", [0.9, 0.8, 0.7], "auto"),
        ('"","V1","V2"\n"1",0.9,0.8\n', [0.9, 0.8], "auto"),
        ("0,0.9,0.8\n", [0, 0.9, 0.8], "auto"),
        ("Cosine distance\na 0.1\nb 0.2\n", [0.1, 0.2], "distance"),
        (",1:1 score\n0,0.9\n1,0.8\n", [0.9, 0.8], "auto"),
        (",1:1 match\na,0.9\nb,0.8\n", [0.9, 0.8], "auto"),
        ("file,3D distance\na,0.1\nb,0.2\n", [0.1, 0.2], "distance"),
        (",2024\n0,91\n1,82\n", [91, 82], "auto"),
        ("who,score\n,91\nb,82\nc,77\n", [91, 82, 77], "auto"),
        ("file;score;attempt;comment\na;412;1;\nb;388;2;\n", [412, 388], "auto"),
        ("a,b,distance,comment\nx,x,0.2,\ny,y,0.1,\n", [0.2, 0.1], "distance"),
        ("# Fold 1\na 0.9\nb 0.8\n", [0.9, 0.8], "auto"),
    ],
)
def test_plain_list(tmp_path, impostors, text, scores, score_type):
    table = read(tmp_path, text, impostors=impostors)
    assert (table.y_score.tolist(), table.score_type) == ([*scores, 0.5], score_type)


@pytest.mark.parametrize("name", ["1:1 score", "1:1 match", "2024"])
def test_named_column_may_begin_with_a_digit(tmp_path, name):
    path = save(tmp_path, text := f",{name}\nann,0.9\nbo,0.8\n", "impostors.csv")
    table = read(tmp_path, text, impostors=path, columns={"score": name})
    assert table.y_score.tolist() == [0.9, 0.8] * 2


def test_first_line_without_an_id(tmp_path, impostors):
    error = refusal(tmp_path, ",91\nb,82\nc,77\n", "line 1:.*'91'", impostors=impostors)
    assert advised(error) == [{"score": "91"}]


@pytest.mark.parametrize("last", ["Total:,1.7\n", "Total,1.7\n,\n# end\n"])
def test_total_below_a_plain_list(tmp_path, impostors, last):
    refusal(tmp_path, "a,0.9\nb,0.8\n" + last, "'Total", impostors=impostors)


def test_total_below_a_matrix(tmp_path):
    refusal(tmp_path, ",a,b\na,0.9,0.1\nb,0.2,0.8\nTotal:,1.1,0.9\n", "'Total:'")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("header", "columns", "scores"),
    [
        ("a,b,distance", None, [[0.1, 0.7], [0.8, 0.2]]),
        ("a,b,Wert", {"distance": 2}, [[0.1, 0.7], [0.8, 0.2]]),
        ("gallery,Sonde,distance", None, [[0.1, 0.8], [0.7, 0.2]]),
    ],
)
def test_unused_last_column(tmp_path, separator, header, columns, scores):
    text = f"{header},comment\nx,x,0.1,\nx,y,0.7,\ny,x,0.8,\ny,y,0.2,\n"
    table = read(tmp_path, text.replace(",", separator), columns=columns)
    assert (table.y_score.tolist(), table.score_type) == (scores, "distance")


@pytest.mark.parametrize(
    "text", ["file;attempt;score\na;1;\nb;2;\n", "file;score;try;note\na;9;1\nb;8;2\n"]
)
def test_header_that_does_not_fit_the_rows(tmp_path, impostors, text):
    refusal(tmp_path, text, "line 2", impostors=impostors)


@pytest.mark.parametrize(
    "text", ["a,0.9,blurred\nb,0.8,\nc,0.7,\n", "a;9;x\nb;8;\nc;7;"]
)
def test_first_row_with_a_note_is_no_title(tmp_path, impostors, text):
    refusal(tmp_path, text, "line 1:", impostors=impostors)


@pytest.mark.parametrize("format", [None, "matrix"])
def test_matrix_with_an_empty_last_column(tmp_path, format):
    text = "probe,1,2,3\n1,9,1,\n2,2.5,8,\n"
    refusal(tmp_path, text, "line 2, column 4", format=format)


@pytest.mark.parametrize("scale", [0.125, 1])
@pytest.mark.parametrize("style", ["pandas", "R"])
@pytest.mark.parametrize("roles", [["genuine"], ["probe", "gallery"]], ids=" ".join)
def test_list_of_numbers_after_row_numbers(tmp_path, roles, style, scale):
    probes, gallery = np.divmod(np.arange(25), 5)
    flags, scores = (probes == gallery) * 1, np.arange(25) * scale
    columns = [flags] if roles == ["genuine"] else [probes, gallery]
    frame = pd.DataFrame(dict(enumerate([*columns, scores])))
    if style == "R":
        frame = frame.rename(index=lambda i: i + 1, columns=lambda i: f"V{i + 1}")
    text = frame.to_csv()
    positions = {role: i for i, role in enumerate([*roles, "score"], 1)}
    if style == "pandas":
        error = refusal(tmp_path, text, "row numbers")
        assert options_of(error) == ["format='matrix'", "columns"]
        table = read(tmp_path, text, columns=positions)
    elif roles == ["genuine"]:
        table = follow_advice(tmp_path, text, "'V1' may mark the genuine pairs")
    else:
        table = read(tmp_path, text)
    is_list = table.labels is None
    genuine = table.y_true if is_list else table.y_true[:, None] == table.labels
    assert genuine.ravel().tolist() == (probes == gallery).tolist()
    assert table.y_score.ravel().tolist() == scores.tolist()


def test_flags_beside_many_columns_of_scores(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 8)))
    assert read(tmp_path, frame.to_csv()).y_score.shape == (20, 8)
    frame[0] = [0, 1] * 10
    refusal(tmp_path, frame.to_csv(), "column 2")


def test_stacked_frame_of_whole_numbers_after_row_numbers(tmp_path):
    frame = pd.DataFrame([[9, 1], [2, 8]], [11, 12], [11, 12]).stack().reset_index()
    table = read(tmp_path, frame.to_csv())
    assert table.y_true.tolist() == table.labels.tolist() == ["11", "12"]
    assert table.y_score.tolist() == [[9, 1], [2, 8]]


@pytest.mark.parametrize("first", ["a,91x", "a,9l", "9.1x"])
def test_slip_in_the_first_score_is_no_header(tmp_path, impostors, first):
    others = "\nb,82\nc,77\n" if "," in first else "\n8.2\n7.7\n"
    refusal(tmp_path, first + others, "line 1.*not a number", impostors=impostors)


def test_header_that_lacks_a_name_is_no_title(tmp_path):
    text = "u,v,different\na,b,0,0.9\nc,d,1,0.2\ne,f,1,0.1\n"
    refusal(tmp_path, text, "line 1:.*The header is 'u', 'v', 'different'")


def test_header_above_rows_without_scores(tmp_path):
    refusal(tmp_path, "u,v,s\na,b,\nc,d,\ne,f,\n", "line 1:.*The header is 'u'")


def test_header_of_a_matrix_in_upper_case(tmp_path):
    refusal(tmp_path, ",ANN,BO\nann,0.9,0.1\nbo,0.2,0.8\n", "'ann' differs.*'ANN'")


@pytest.mark.parametrize("separator", ";\t ")
@pytest.mark.parametrize("score", ["2.362,01", "2,362.01", "2'362,01", "2\xa0362,01"])
def test_thousands_are_not_split_off(tmp_path, impostors, separator, score):
    text = "".join(f"{name}{separator}{score}\n" for name in "abc")
    refusal(tmp_path, text, "line .*thousands", impostors=impostors)


def test_flags_of_an_unknown_name_are_no_gallery(tmp_path):
    text = "probe,fraud,score\n0,0,0.9\n1,1,0.2\n2,0,0.8\n3,1,0.1\n"
    table = follow_advice(tmp_path, text, "'fraud' may mark", choice=1)
    assert table.y_true.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    "flags", ["target nontarget", "genuine impostor", "True False"]
)
def test_a_lone_genuine_pair_in_the_first_line_is_no_header(tmp_path, flags):
    yes, no = flags.split()
    table = read(tmp_path, f"a u 91 {yes}\nb v 12 {no}\nc w 33 {no}\n")
    assert table.y_score.tolist() == [91, 12, 33]
    key = save(tmp_path, f"a u {yes}\nb v {no}\nc w {no}\n", "key")
    table = read(tmp_path, "c w 0.3\nb v 0.1\na u 0.9\n", trials=key)
    assert table.y_true.tolist() == [True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        "a u failed target\nb v 0.9 target\nc w 0.1 nontarget\nd x 0.2 nontarget\n",
        "1,failed\n1,0.9\n0,0.1\n0,0.2\n",
        "1,1,failed\n1,2,0.1\n2,1,0.2\n2,2,0.9\n",
    ],
)
def test_a_failure_in_the_first_line_is_no_header(tmp_path, text):
    refusal(tmp_path, text, "line 1, column .: 'failed' is not a number")


def test_a_failure_below_the_header_does_not_replace_it(tmp_path, impostors):
    text = "who,distance\na,failed\nb,0.1\nc,0.2\n"
    refusal(tmp_path, text, "line 2, column 2: 'failed'", impostors=impostors)


def test_a_first_line_without_its_score_is_no_title(tmp_path):
    text = "a u  target\nb v 0.9 target\nc w 0.1 nontarget\nd x 0.2 nontarget\n"
    refusal(tmp_path, text, "line 1: expected 4 cells, found 3")
