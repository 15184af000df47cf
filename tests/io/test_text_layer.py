"""Decoding, cells, numbers and coded columns, which all readers share."""

import csv
import io
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skcmc._utils._messages import Option, option, parts_of
from skcmc.io._cells import (
    LINE_BREAK,
    find_separator,
    join_quoted_lines,
    split_line,
    split_plain_table,
    split_table,
)
from skcmc.io._coded import Coded, Coder, factorize
from skcmc.io._numbers import is_number, parse_numbers
from skcmc.io._text import ReadError, decode, line_error

PATH = Path("a.txt")
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["", "7", "a,1\n", "Zoë €,1\n"])
def test_unicode_in_either_byte_order(caplog, encoding, mark, text):
    assert decode((mark + text).encode(encoding), PATH) == text
    assert not caplog.records


def test_other_bytes_are_windows_1252_whatever_stands_beside_them():
    assert decode("Zoë €".encode("cp1252"), PATH) == "Zoë €"
    assert decode(b"\x80\x81\x8d", PATH) == "€\udc81\udc8d"


@pytest.mark.parametrize(
    "content", ["abc".encode("utf-16")[:-1], "aë".encode("utf-8-sig")[:-1], b"abc\0d"]
)
def test_broken_text_is_refused(content):
    with pytest.raises(ReadError, match=r"a\.txt"):
        decode(content, PATH)


@pytest.mark.parametrize(
    ("line", "separator", "cells"),
    [
        ("a,,#b", ",", ["a", "", "#b"]),
        (' "a, ""b""", "c,d",5"', ",", ['a, "b"', "c,d", '5"']),
        ('Al "B" C,"d" ', ",", ['Al "B" C', "d "]),
        ('a| "b|c"', "|", ["a", "b|c"]),
        (' a \t"b c" ""', " ", ["a", "b c", " "]),
    ],
)
def test_a_line_splits_alike_alone_and_in_a_table(line, separator, cells):
    assert split_line(line, separator, PATH, 1) == cells
    assert split_table([line, line], separator).tolist() == [cells, cells]


@pytest.mark.parametrize(
    "line", ['a,"0.5', '"a,0.5', 'a, "0.5', '"', '"a,"1"', 'a,"1"2']
)
def test_quotes_that_do_not_pair_up(line):
    with pytest.raises(ReadError, match=r"a\.txt, line 7.*quote"):
        split_line(line, ",", PATH, 7)
    with pytest.raises(ValueError, match="quote"):
        split_table(["b,1", line], ",")


def test_quoted_line_breaks_are_joined_as_the_csv_module_reads_them():
    rng, pieces = np.random.default_rng(0), ["a", '"', ",", "\n", "\n\n"]
    for _ in range(100):
        rows = [["x" + "".join(rng.choice(pieces, 3)) for _ in "ab"] for _ in "abc"]
        csv.writer(stream := io.StringIO(), lineterminator="\n").writerows(rows)
        lines = stream.getvalue().split("\n")
        join_quoted_lines(lines)
        assert len(lines) == stream.getvalue().count("\n") + 1
        table = split_table(list(filter(None, lines)), ",")
        assert [[c.replace(LINE_BREAK, "\n") for c in row] for row in table] == rows


def test_inch_marks_join_no_lines():
    assert join_quoted_lines(['5" disk,1', '3" disk,2']) == []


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


NUMBERS = {"1": 1, "-,5": -0.5, "2.": 2, "1E-3": 0.001, "-Inf": -np.inf}
NUMBERS |= {"\N{MINUS SIGN}1,5": -1.5, "\N{FULLWIDTH DIGIT SEVEN}": 7}


@pytest.mark.parametrize(
    "other", ["", " ", "1_0", "nan", "0x1", "1;2", "1 2", "1,2.3", "8,", "8,e1"]
)
def test_one_number_grammar(other):
    assert all(map(is_number, NUMBERS))
    assert not is_number(other)
    assert parse_numbers(list(NUMBERS)).tolist() == list(NUMBERS.values())
    assert_array_equal(parse_numbers([other]), [np.nan])
    assert_array_equal(parse_numbers([*NUMBERS, other]), [*NUMBERS.values(), np.nan])


def test_parsing_accepts_exactly_the_numbers():
    pieces = [*"18.,-+e_; \n\0\xa0\N{MINUS SIGN}\N{FULLWIDTH DIGIT SEVEN}", "inf", ""]
    for cell in map("".join, product(pieces, repeat=3)):
        assert np.isnan(parse_numbers([cell])[0]) != is_number(cell.strip()), cell


def test_coded_columns_keep_values_and_places():
    place = "row {}".format
    parts = [Coded.of(list("bab"), place), Coded.of(list("Ba"), place)]
    column = Coded.concatenate(parts, place)
    assert (column.values, column.codes.tolist()) == (list("baB"), [0, 1, 0, 2, 1])
    assert column.map(str.lower).merged().codes.tolist() == [0, 1, 0, 0, 1]
    assert column.take(np.array([4, 3])).place_of("B") == "row 3"


@pytest.mark.parametrize("dtype", ["int64", "S8", "S24", "U8"])
@pytest.mark.parametrize("n_values", [1, 30, 5000])
@pytest.mark.parametrize("run", [1, 20])
def test_factorize_numbers_keys_as_a_dict_does(dtype, n_values, run):
    keys = np.random.default_rng(0).integers(n_values, size=3000) * 1001
    keys = keys.repeat(run)[:3000].astype(dtype)
    index = {}
    expected = [index.setdefault(key, len(index)) for key in keys.tolist()]
    first_rows, codes = factorize(keys)
    assert codes.tolist() == expected
    assert first_rows.tolist() == [expected.index(code) for code in index.values()]


def test_coder_takes_lists_and_arrays_in_any_order():
    rng, coder, cells = np.random.default_rng(0), Coder(), []
    for dtype in rng.choice(["", "S8", "S16", "U8"], 40):
        block = rng.integers(len(cells) + 5, size=2000).astype(str).tolist()
        coder.add(np.array(block, dtype) if dtype else block)
        cells += block
    values, codes, _ = coder.coded(str)
    assert values == list(dict.fromkeys(cells))
    assert [values[code] for code in codes] == cells


def test_errors_keep_their_options():
    problem = "pass " + option("format", "long")
    column = Coded.of(["a"], str)
    for error in line_error(PATH, 3, problem), column.error("a", problem):
        assert Option("format", "long") in parts_of(error)


@pytest.mark.parametrize("separator", ",;\t ")
def test_plain_tables_are_cut_as_python_splits_them(separator):
    rng = np.random.default_rng(0)
    dtype = [("id", "S8"), ("scores", "S32", (2,)), ("spare", "S1")]
    n_read = 0
    for _ in range(400):
        sizes = rng.choice([1, 2, 7, 8, 9, 31, 40], (rng.integers(1, 5), 4))
        cells = [["".join(rng.choice(list("ab.7"), n)) for n in row] for row in sizes]
        text = list("\n".join(map(separator.join, cells)))
        for place in rng.integers(len(text), size=rng.integers(3)):
            text[place] = rng.choice(["", "\n", "\t", " ", separator])
        text = "".join(text)
        rows = [line.split(separator.strip(" ") or None) for line in text.split("\n")]
        try:
            fields = split_plain_table(text, separator, dtype)
        except ValueError:
            is_even = {len(row) for row in rows} == {4}
            assert not is_even or text != "\n".join(map(separator.join, rows))
            continue
        n_read += 1
        assert np.hstack(list(fields.values())).astype(str).tolist() == [
            [a[:8], b[:32], c[:32], d[:1]] for a, b, c, d in rows
        ]
    assert 100 < n_read < 400
