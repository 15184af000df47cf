"""Decoding, cells, numbers and tables, which all readers share."""

import csv
import io
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skcmc._utils._messages import Option, option, parts_of
from skcmc.io._cells import as_numbers, find_separator, is_number, split_rows
from skcmc.io._coded import Coded
from skcmc.io._containers import open_table
from skcmc.io._header import Vocabulary
from skcmc.io._table import check_roles
from skcmc.io._text import File, ReadError

NAMES = Vocabulary({"name", "score"}.__contains__)


@pytest.fixture
def file(tmp_path):
    def file(content):
        path = tmp_path / "a.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return File(path)

    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["ann,bo,0.25\n", "Zoë €,bo,1\n", "李,ann,bo,0.25\n"])
def test_unicode_in_either_byte_order(file, encoding, mark, text):
    assert file((mark + text).encode(encoding)).text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("n_before", [0, 100_000])
def test_a_lone_accent_anywhere_settles_the_encoding(file, encoding, n_before):
    text = "ann,0.5\n" * n_before + "Zoë €,1\n"
    assert file(text.encode(encoding)).text() == text


@pytest.mark.parametrize("content", [b"a,1\r\nb,2\r\n\x1a", b"a,1\rb,2\r"])
def test_line_ends_of_other_systems(file, content):
    assert file(content).text() == "a,1\nb,2\n"
    assert open_table(file(content), NAMES).head == [["a", "1"], ["b", "2"]]


@pytest.mark.parametrize(
    "content",
    [
        "abc".encode("utf-16")[:-1],
        "aë".encode("utf-8-sig")[:-1],
        bytes(range(256)),
        b"ann,0.5\n" * 1000 + bytes(8) + b"bo,0.5\n",
    ],
    ids=["UTF-16", "UTF-8", "binary", "zeros"],
)
def test_broken_text_is_refused(file, content):
    with pytest.raises(ReadError, match=r"a\.txt"):
        file(content).text()


@pytest.mark.parametrize(
    ("line", "separator", "cells"),
    [
        ("a,,#b", ",", ["a", "", "#b"]),
        (' "a, ""b""", "c,d",5"', ",", ['a, "b"', "c,d", '5"']),
        ('Al "B" C,"d"', ",", ['Al "B" C', "d"]),
        ('a| "b|c"', "|", ["a", "b|c"]),
        (' a \t"b c" ""', " ", ["a", "b c", ""]),
    ],
)
def test_cells_of_a_line(line, separator, cells):
    lines = [line + "\n", "\n", "# note\n", line]
    assert list(split_rows(lines, separator, "a.txt")) == [(1, cells), (4, cells)]


@pytest.mark.parametrize(
    "line", ['a,"0.5', '"a,0.5', 'a, "0.5', '"', 'a,"1"2', '"a,1\nb,2\nc",3']
)
def test_quotes_that_do_not_pair_up(line):
    with pytest.raises(ReadError, match=r"a\.txt, line 2.*quote"):
        list(split_rows(io.StringIO(f"b,1\n{line}\n"), ",", "a.txt"))


@pytest.mark.parametrize("n_rows", [5, 400])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("odd", ['"', "\n", "\n\n# ", ",", ";", ".", " "], ids=repr)
def test_a_table_holds_what_the_csv_module_wrote(file, n_rows, separator, odd):
    names = [f"n{i % 7}" for i in range(n_rows)]
    names[-2] = f"x{odd}y"
    scores = np.random.default_rng(0).normal(size=n_rows).tolist()
    mark = "," if separator == ";" else "."
    cells = [repr(score).replace(".", mark) for score in scores]
    writer = csv.writer(stream := io.StringIO(), delimiter=separator)
    writer.writerows([("name", "score"), *zip(names, cells, strict=True)])
    table = open_table(file(stream.getvalue()), NAMES)
    (ids,), numbers = table.read([0], [1])
    assert list(map(ids.at, range(n_rows))) == names
    assert numbers.ravel().tolist() == scores
    assert table.place(n_rows - 1).endswith(f"line {n_rows + 1 + odd.count(chr(10))}")


@pytest.mark.parametrize("n_rows", [5, 400])
@pytest.mark.parametrize("gap", ["", " ", "NA", "nan", "#N/A", "None"])
def test_missing_numbers_are_nan(file, n_rows, gap):
    text = "name,score\n" + "a,0.5\n" * n_rows + f"b,{gap}\nc,\N{MINUS SIGN}2\n"
    _, numbers = open_table(file(text), NAMES).read([0], [1])
    assert_array_equal(numbers.ravel(), [0.5] * n_rows + [np.nan, -2])


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_tables_too(library):
    frame = library.DataFrame({"name": [7.0, None, 7.0], "score": ["0,5", "", "2"]})
    (ids,), numbers = open_table(frame, NAMES, "truth").read([0], [1])
    assert list(map(ids.at, range(3))) == ["7", "", "7"]
    assert_array_equal(numbers.ravel(), [0.5, np.nan, 2])
    assert ids.place_of("") == "truth, row 1, 'name'"


@pytest.mark.parametrize("separator", ",;\t")
def test_a_header_alone_is_a_table_without_rows(file, separator):
    table = open_table(file(separator.join(["name", "x1", "score"])), NAMES)
    assert (table.header, table.head) == (["name", "x1", "score"], [])


def test_a_column_without_a_name_can_be_chosen(file):
    table = open_table(file(",score\na,0.5\nb,0.2\n"), NAMES)
    assert table.locate(check_roles({"image": ""}, ["image"], [])) == {"image": 0}


@pytest.mark.parametrize(
    ("line", "separator"),
    [
        ("traffic light,1,2", ","),
        ("cat, big 1 2", " "),
        ("cat 1,5 2,5", " "),
        ("cat;1,5;2,5", ";"),
        ("a b\t1", "\t"),
    ],
)
def test_separator(line, separator):
    assert find_separator(["Run 1; a title", line, line]) == separator


@pytest.mark.parametrize("mark", ".,")
def test_spellings_of_numbers(mark):
    numbers = {"1": 1, "-.5": -0.5, "1E-3": 0.001, "-Inf": -np.inf}
    numbers |= {"\N{MINUS SIGN}1.5": -1.5, "+2.5e1": 25}
    cells = [cell.replace(".", mark) for cell in numbers]
    assert as_numbers(cells, str).tolist() == list(numbers.values())


@pytest.mark.parametrize(
    "cell", ["1_0", "0x1", "1 2", "1,2.3", "8,", "5%", "\N{FULLWIDTH DIGIT SEVEN}"]
)
def test_what_is_no_number_is_named(cell):
    with pytest.raises(ReadError, match=r"cell 1: .* is not a number"):
        as_numbers(["1", cell], "cell {}".format)


@pytest.mark.parametrize("cells", [["0.5", "0,25"], ["12", "1,250"]])
def test_an_unclear_decimal_mark_is_refused(cells):
    with pytest.raises(ReadError, match="thousands"):
        as_numbers(cells, str)


def test_numbers_are_what_python_takes_for_one():
    pieces = [*"18.-+e", "inf", ""]
    for cell in map("".join, product(pieces, repeat=3)):
        try:
            float(cell)
        except ValueError:
            assert not is_number(cell), cell
        else:
            assert is_number(cell), cell


def test_coded_columns_keep_values_and_places():
    column = Coded.of(list("babBa"), "row {}".format)
    assert (column.values, column.codes.tolist()) == (list("baB"), [0, 1, 0, 2, 1])
    assert column.map(str.lower).codes.tolist() == [0, 1, 0, 0, 1]
    assert column.take(np.array([4, 3])).place_of("B") == "row 3"


def test_errors_keep_their_options():
    with pytest.raises(ReadError, match="row 1: 'B'") as caught:
        Coded.of("aB", "row {}".format).require(str.islower, option("format", "long"))
    assert Option("format", "long") in parts_of(caught.value)
