"""A file of over 200 rows is parsed a faster way, with the same result."""

import numpy as np
import pytest

from skcmc.io import ReadError
from tests.io.score_files.tables import (
    GALLERY,
    PROBES,
    ROWS,
    SCORES,
    as_text,
    read,
    save,
)
from tests.io.score_files.test_as_saved import SAVED

LINES = ["probe,gallery,score", *(f"p{i % 9},p{i // 9},0.{i}" for i in range(300))]


@pytest.mark.parametrize("layout", ["matrix", "long", "bob 5"])
@pytest.mark.parametrize("way", SAVED)
def test_saved_variants(tmp_path, layout, way):
    probes = [*PROBES, *(f"p{i}" for i in range(297))]
    scores = np.tile(SCORES, (100, 1))
    matrix = [[p, *map(repr, r)] for p, r in zip(probes, scores.tolist(), strict=True)]
    cells = [[r[0], g, s] for r in matrix for g, s in zip(GALLERY, r[1:], strict=True)]
    rows = {
        "matrix": [ROWS["matrix"][0], *matrix],
        "long": [ROWS["long"][0], *cells],
        "bob 5": [[g, f"m{g}", p, f"{p}/a", s] for p, g, s in cells],
    }
    table = read(tmp_path, SAVED[way](rows[layout]))
    assert (table.y_true.tolist(), table.labels.tolist()) == (probes, GALLERY)
    assert table.y_score.tolist() == scores.tolist()


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("letters", ["ab", "aë語"])
def test_ids_of_any_length_are_read_as_a_loop_reads_them(tmp_path, separator, letters):
    rng = np.random.default_rng(0)
    rows = [
        [*("".join(rng.choice(list(letters), rng.integers(1, n))) for _ in "ab"), flag]
        for n, flag in zip(range(2, 302), rng.choice(["1", "0"], 300), strict=True)
    ]
    rows = [[f"{a}{i}", b, flag] for i, (a, b, flag) in enumerate(rows)]
    scores = rng.normal(size=len(rows)).tolist()
    scored = [[a, b, repr(s)] for (a, b, _), s in zip(rows, scores, strict=True)]
    key = save(tmp_path, as_text(rows, separator), "key")
    table = read(tmp_path, as_text(scored[::-1], separator), trials=key)
    assert table.pair_ids.tolist() == [row[:2] for row in rows]
    assert table.y_true.tolist() == [row[2] == "1" for row in rows]
    assert table.y_score.tolist() == scores


@pytest.mark.parametrize("extra", ["", ",,", "# p1,p2,0.5", "  ", "#end,,", '"","",""'])
def test_late_lines_without_scores_keep_their_numbers(tmp_path, extra):
    text = "\n".join([*LINES[:250], extra, *LINES[250:]])
    assert read(tmp_path, text).y_score.tolist() == [
        float(f"0.{i}") for i in range(300)
    ]
    with pytest.raises(ReadError, match=r"line 303:.*line 302"):
        read(tmp_path, f"{text}\n{LINES[-1]}")


@pytest.mark.parametrize(
    ("fault", "match"),
    [
        ("a,b,nan", "line 251, column 3"),
        ("a,b,1_0", "line 251, column 3"),
        ('a,b,"0,5"', "line 251, column 3.*decimal mark"),
        ("a, ,0.5", "line 251, column 2"),
        ("a,b,0.5,x", "line 251:"),
        ("a,0.5", "line 251:"),
        ('"a,b,0.5', "line 251:.*quotes"),
    ],
)
def test_late_faults_are_named(tmp_path, fault, match):
    with pytest.raises(ReadError, match=match):
        read(tmp_path, "\n".join([*LINES[:250], fault, *LINES[250:]]))


def test_late_thousands_separator(tmp_path):
    text = "".join(f"p{i};p{i};{i}\n" for i in range(300)) + "a;b;1.000\n"
    with pytest.raises(ReadError, match=r"line 301, column 3.*thousands"):
        read(tmp_path, text)


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:.22g}"])
@pytest.mark.parametrize("late", ["7", "-inf", "+.5", "1e999", "0." + "0" * 40 + "1"])
@pytest.mark.parametrize("width", [1, 3])
def test_long_scores_are_rounded_as_float_does(tmp_path, style, late, width):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, width)) * 10.0 ** rng.integers(-320, 300, (300, 1))
    cells = [list(map(style.format, row)) for row in values.tolist()]
    cells[250][-1] = late
    rows = [[f"p{i}", *row] for i, row in enumerate(cells)]
    table = read(tmp_path, as_text([["", *map("p{}".format, range(width))], *rows]))
    assert table.y_score.tolist() == [list(map(float, row)) for row in cells]


@pytest.mark.parametrize("fault", ["1,2", "", "true", "null", "[1]", "1 2", "1_0", "ë"])
def test_late_faults_among_long_scores(tmp_path, fault):
    lines = [f"p{i};p{i};{1 / 3 + i!r}" for i in range(300)]
    lines[250] = f"a;b;{fault}"
    with pytest.raises(ReadError, match="line 251"):
        read(tmp_path, "\n".join(lines))


@pytest.mark.parametrize("extra", [",,", "#end,,", '"","",""'])
def test_late_empty_rows_of_a_key(tmp_path, extra):
    key = [f"p{i % 9},p{i // 9},{i % 2}" for i in range(300)]
    key = save(tmp_path, "\n".join([*key[:250], extra, *key[250:]]), "key")
    table = read(tmp_path, "\n".join(LINES), trials=key)
    assert table.y_true.tolist() == [False, True] * 150


@pytest.mark.parametrize("style", [",.", ";,"], ids=["points", "commas"])
def test_a_megabyte_of_rows_keeps_its_values_and_line_numbers(tmp_path, style):
    scores = np.random.default_rng(0).normal(size=40_000).tolist()
    lines = ["probe,gallery,score"]
    for i, score in enumerate(scores):
        lines += ["", "# a pause", ",,"] * (i % 9000 == 1)
        lines.append(f"p{i // 200},p{i % 200},{score!r}")
    spelling = str.maketrans(",.", style)
    table = read(tmp_path, "\n".join(lines).translate(spelling))
    assert table.y_score.ravel().tolist() == scores
    assert table.y_true.tolist() == [f"p{i}" for i in range(200)]
    for at, gap in (12_345, ""), (27_100, "NA"), (len(lines) - 1, "#N/A"):
        text = "\n".join([*lines[:at], f"a,b,{gap}", *lines[at + 1 :]])
        with pytest.raises(ReadError, match=f"line {at + 1}, column 3.*missing"):
            read(tmp_path, text.translate(spelling))
