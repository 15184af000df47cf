"""Decoding, cells and numbers, which all readers share, seen in a table of boxes."""

import csv
import io
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skcmc.io import ReadError, read_box_table
from tests.io.score_files.tables import read as read_text

HEADER = "probe,gallery_id,score\n"


@pytest.fixture
def read(tmp_path):
    """Read a list of scores against one identity, and return its names and numbers."""

    def read(content):
        table = read_text(tmp_path, content)
        return table.y_true.tolist(), table.y_score.ravel().tolist()

    return read


def listed(cells, separator=";"):
    """Return a list with these cells as its scores."""
    rows = [
        HEADER.strip().split(","),
        *([f"p{i}", "g", c] for i, c in enumerate(cells)),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("name", ["ann", "Zoë €", "李"])
def test_unicode_in_either_byte_order(read, encoding, mark, name):
    text = f"{mark}{name},bo,0.25\nbo,bo,0.5\n"
    assert read(text.encode(encoding)) == ([name, "bo"], [0.25, 0.5])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("n_before", [0, 30_000])
def test_a_lone_accent_anywhere_decides_the_encoding(read, encoding, n_before):
    text = listed(["0.5"] * n_before, ",") + "Zoë €,g,0.25\n"
    assert read(text.encode(encoding))[0][-1] == "Zoë €"


@pytest.mark.parametrize(
    "content", [b"a,b,0.1\r\nb,b,0.2\r\n\x1a", b"a,b,0.1\rb,b,0.2\r"]
)
def test_line_ends_of_other_systems(read, content):
    assert read(content) == (["a", "b"], [0.1, 0.2])


@pytest.mark.parametrize(
    "content",
    [
        (HEADER + "a,b,0.5\n").encode("utf-16")[:-1],
        "score,gallery_id,probe\n0.5,a,ë".encode("utf-8-sig")[:-1],
        bytes(range(256)),
        listed(["0.5"] * 1000).encode() + bytes(8) + b"bo;g;0.5\n",
    ],
    ids=["UTF-16", "UTF-8", "binary", "zeros"],
)
def test_broken_text_is_refused(read, content):
    with pytest.raises(ReadError, match=r"scores\.csv.*(text|UTF|utf|binary)"):
        read(content)


@pytest.mark.parametrize(
    ("line", "separator", "probe", "entry"),
    [
        ("a,#b,0.5", ",", "a", "#b"),
        (' "a, ""b""", "c,d",0.5', ",", 'a, "b"', "c,d"),
        ('Al "B" C,5",0.5', ",", 'Al "B" C', '5"'),
        ('a| "b|c"|0.5', "|", "a", "b|c"),
        (' a \t"b c" 0.5', " ", "a", "b c"),
        ("traffic light,b,0.5", ",", "traffic light", "b"),
        ("cat;1,5;0,5", ";", "cat", "1,5"),
        ("a b\tc\t0.5", "\t", "a b", "c"),
    ],
)
def test_cells_of_a_line(tmp_path, line, separator, probe, entry):
    table = read_text(tmp_path, HEADER.replace(",", separator) + "\n# note\n" + line)
    assert (table.y_true.item(), table.labels.item()) == (probe, entry)
    assert table.y_score.item() == 0.5


@pytest.mark.parametrize(
    "line",
    ['a,g,"0.5', '"a,g,0.5', 'a,g, "0.5', '"', 'a,g,"1"2', '"a,g,1\nb,g,2\nc",g,3'],
)
def test_quotes_that_do_not_pair_up(read, line):
    with pytest.raises(ReadError, match=r"scores\.csv, line 11.*quote"):
        read(listed(["0.5"] * 9, ",") + line + "\n")


@pytest.mark.parametrize("n_rows", [5, 400])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("odd", ['"', "\n", "\n\n# ", ",", ";", ".", " "], ids=repr)
def test_a_table_holds_what_the_csv_module_wrote(read, n_rows, separator, odd):
    names = [f"n{i}" for i in range(n_rows)]
    names[-2] = f"x{odd}y"
    scores = np.random.default_rng(0).normal(size=n_rows).tolist()
    mark = "," if separator == ";" else "."
    cells = [repr(score).replace(".", mark) for score in scores]
    writer = csv.writer(stream := io.StringIO(), delimiter=separator)
    writer.writerow(HEADER.strip().split(","))
    writer.writerows(zip(names, "g" * n_rows, cells, strict=True))
    assert read(stream.getvalue()) == (names, scores)
    writer.writerow(["last", "g", "high"])
    with pytest.raises(ReadError, match=rf"line {n_rows + 2 + odd.count(chr(10))}\b"):
        read(stream.getvalue())


@pytest.mark.parametrize("n_rows", [5, 400])
@pytest.mark.parametrize("gap", ["", " ", "NA", "nan", "#N/A", "None"])
def test_a_missing_number_is_told_from_a_bad_one(read, n_rows, gap):
    with pytest.raises(ReadError, match=rf"line {n_rows + 2}\b.*missing"):
        read(listed(["0.5"] * n_rows + [gap, "\N{MINUS SIGN}2"], ","))


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_tables_too(library):
    box = {"xmin": ["0,5", "1"], "ymin": [0, 0], "xmax": [9, 9], "ymax": [9, 9]}
    rows = {"image": ["a", "a"], "label": ["cat", "cat"]} | box
    truth, _ = read_box_table(library.DataFrame(rows))
    assert_array_equal(truth[0]["boxes"][:, 0], [0.5, 1])
    with pytest.raises(ReadError, match=r"truth, row 1, 'image'"):
        read_box_table(library.DataFrame(rows | {"image": [7.0, None]}))


@pytest.mark.parametrize("separator", ",;\t")
def test_a_header_alone_is_a_table_without_rows(tmp_path, separator):
    header = "image,label,xmin,ymin,xmax,ymax"
    (tmp_path / "truth.csv").write_text(header + "\na,cat,0,0,9,9\n")
    (tmp_path / "found.csv").write_text((header + ",score").replace(",", separator))
    _, found = read_box_table(tmp_path / "truth.csv", tmp_path / "found.csv")
    assert [len(item["boxes"]) for item in found] == [0]


def test_a_column_without_a_name_can_be_chosen(tmp_path):
    (tmp_path / "a.csv").write_text(",label,xmin,ymin,xmax,ymax\na,cat,0,0,9,9\n")
    truth, _ = read_box_table(tmp_path / "a.csv", columns={"image": ""})
    assert truth[0]["image_id"] == "a"


@pytest.mark.parametrize("mark", ".,")
def test_spellings_of_numbers(read, mark):
    numbers = {"1": 1, "-.5": -0.5, "1E-3": 0.001, "-Inf": -np.inf}
    numbers |= {"\N{MINUS SIGN}1.5": -1.5, "+2.5e1": 25}
    cells = [cell.replace(".", mark) for cell in numbers]
    assert read(listed(cells))[1] == list(numbers.values())


@pytest.mark.parametrize(
    "cell", ["1_0", "0x1", "1 2", "1,2.3", "8,", "5%", "\N{FULLWIDTH DIGIT SEVEN}"]
)
def test_what_is_no_number_is_named(read, cell):
    with pytest.raises(ReadError, match=r"line 11.* is not a number"):
        read(listed(["1"] * 9 + [cell]))


@pytest.mark.parametrize("cells", [["0.5", "0,25"], ["12", "1,250"]])
def test_an_unclear_decimal_mark_is_refused(read, cells):
    with pytest.raises(ReadError, match="thousands"):
        read(listed(cells))


def test_numbers_are_what_python_takes_for_one(read):
    numbers = {}
    for cell in map(
        "".join, product([*"8.-+e", "inf", ""], ["8", *".-e"], ["", *"8.e"])
    ):
        try:
            numbers[cell] = float(cell)
        except ValueError:
            with pytest.raises(ReadError, match="line 11"):
                read(listed(["0.5"] * 9 + [cell]))
    assert read(listed(numbers))[1] == list(numbers.values())
