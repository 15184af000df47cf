"""Bad and ambiguous score text ends in a message that names the place and the fix."""

import lzma
import pickle
import re
from itertools import product

import pytest

from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import as_text, options_of, read, save

MATRIX = ",a,b\na,0.9,0.1\nb,0.2,0.8\n"
LONG = "probe,gallery,score\na,a,0.9\na,b,0.1\nb,a,0.2\nb,b,0.8\n"
# The content, and a pattern for the place and for the value or the cause.
BAD = [
    ("", "empty"),
    ("\n ,,\n", "empty"),
    ("probe,gallery,score\n", "line 1:.*no score"),
    ("Dear reader,\nhello.\n", "line 1: expected a matrix"),
    (MATRIX[:-5], r"line 3:\D*3\D*2.*cut short"),
    (MATRIX + "c,0.1,0.2,0.3\n", r"line 4:\D*3\D*4"),
    (MATRIX.replace("0.2", "NaN"), "line 3, column 2:.*missing.*-inf"),
    (MATRIX.replace("0.2", ""), "line 3, column 2:.*missing.*-inf"),
    (MATRIX.replace("0.1", ""), "line 2, column 3:.*missing.*-inf"),
    (MATRIX.replace("0.1", "#N/A"), "line 2, column 3:.*missing.*-inf"),
    (MATRIX.replace("0.1", "high"), "line 2, column 3:.*'high'"),
    (MATRIX.replace("0.8", "1_0"), "line 3, column 3:.*'1_0'"),
    (MATRIX.replace("\nb", "\n"), "line 3, column 1:.*empty"),
    (MATRIX.replace("\nb", '\n"b'), "line 3:.*quotes"),
    ('"","a,"b"\na,0.9,0.1\nb,0.2,0.8\n', "line 1:.*quotes"),
    (",# 1,b\n# 1,0.9,0.1\nb,0.2,0.8\n", "line 1.*'# 1'.*quotes"),
    (",a,,b\na,0.1,0.2,0.3\n", "line 1: column 3"),
    ("probe;gallery;score\np0;g;1\np1;g;5%\n", "line 3, column 3:.*'5%'"),
    (LONG + LONG, "line 6, column 3:.*'score'"),
    (LONG.replace(",0.", ",x", 3), "line 2, column 3:.*'x9'"),
    (LONG.replace("0.9", "NA"), "line 2, column 3:.*missing"),
    (LONG.replace("0.9", ""), "line 2"),
    ("a,a,oops\na,b,0.1\nb,a,0.2\nb,b,0.8\n", "line 1, column 3:.*'oops'"),
    ("u,v,0.5x\na,a,0.9\na,b,0.1\n", "line 1, column 3:.*'0.5x'"),
    ("a a\na b 0.1\nb a 0.2\nb b 0.8\n", r"line 1:\D*3\D*2"),
    ("a x 0.5\na b x 0.1\nb b y 0.2\nb a y 0.8\n", r"line 1:\D*4\D*3"),
    ("probe,gallery,score,q_cam\na,a,0.5,1\n", "gallery_camera"),
    (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
    (lzma.compress(MATRIX.encode()), "compressed"),
    (pickle.dumps([0.5], protocol=4), "pickle"),
    ('[{"image_id": 1, "score": 0.5}]', "JSON"),
    ("a,b\n0.9,0.1\n0.2,0.8\n", "line [12]"),
    (MATRIX.replace(".", ","), "decimal"),
    (LONG.replace(".", ","), r"line 2:\D*3\D*4.*decimal"),
    ("probe,gallery,score\n1,1,0,9\n2,1,0,1\n", "line 2:.*decimal"),
    (";a;b\na;0,9;0.1\n", "line 2, column 3: 0.1.*line 2, column 2: 0,9"),
    ("\ta\tb\na\t1,234\t987\n", "line 2, column 2: 1,234 .*thousands"),
    (";a;b\na;1.234;987\n", "line 2, column 2: 1.234 .*thousands"),
    ("probe,gallery,score,distance\na,a,0.9,0.1\n", "line 1:.*'score', 'distance'"),
]
MATRIX_OR_LIST = "format='matrix' columns"
# The same, and the options that settle it.
AMBIGUOUS = [
    (LONG + "a,b,0.3\n", "line 6:.*'a'.*'b'.*line 3", "columns format='pairs'"),
    ("x u 0.5\ny v 0.1\n", "no genuine pair", "mates trials"),
    ("0.5\n0.25\n", "line 1:", "impostors"),
    ("label,score\n1,0.5\n2,0.1\n", "line 3, column 1:.*'2'", "columns"),
    ("0.9,0.1,0.3\n0.2,0.8,0.1\n0.1,0.2,0.7\n", "line 1:", MATRIX_OR_LIST),
    ("0.9 0.1 0.3 0.2\n0.2 0.8 0.1 0.4\n", "line 1:", MATRIX_OR_LIST),
    ("a,0.9,0.1\nb,0.2,0.8\n", "line 1:", MATRIX_OR_LIST),
    ("a,9,1,2,3,4,5\nb,2,8,1,2,3,4\n", "line 1:", "columns"),
    ("1,0,0,0,0,0\n0.2,0.8,0,0,0,0\n", "line 1:", MATRIX_OR_LIST),
    ("9,9,3\n2,8,1\n1,2,7\n", "line 1:.*whole", "format='long' format='matrix'"),
    ("a,b,c\n0.9,0.1,0.3\n0.2,0.8,0.1\n", "line 1:", "format='matrix'"),
    (
        "gallery,a,b\na,0.9,0.1\n",
        "line 1:",
        "format='matrix' format='matrix-transposed'",
    ),
    ("a,a,0,9\na,b,0,1\n", "line 1:.*decimal", "columns"),
]


@pytest.mark.parametrize(("content", "pattern"), BAD)
def test_refused(tmp_path, content, pattern):
    with pytest.raises(ReadError, match=rf"scores\.csv.*{pattern}"):
        read(tmp_path, content)


@pytest.mark.parametrize(("content", "pattern", "options"), AMBIGUOUS)
def test_refused_with_the_options_that_settle_it(tmp_path, content, pattern, options):
    with pytest.raises(ReadError, match=rf"scores\.csv.*{pattern}") as caught:
        read(tmp_path, content)
    named = [re.sub("^columns=.*", "columns", o) for o in options_of(caught.value)]
    assert set(named) >= set(options.split())


@pytest.mark.parametrize("corner", [[""], ["probe"], ["id"], []])
@pytest.mark.parametrize("ids", ["ab", "123", "abc", "1234", "abcdef"])
@pytest.mark.parametrize("bad", ["oops", "0.5x", "NaN", ""])
def test_bad_cell_of_a_small_matrix_is_blamed_in_its_place(tmp_path, corner, ids, bad):
    for row, column in product([1, 2], [1, len(ids)]):
        rows = [[*corner, *ids], *([name] + ["0.25"] * len(ids) for name in ids)]
        rows[row][column] = bad
        with pytest.raises(ReadError, match=f"line {row + 1}, column {column + 1}:"):
            read(tmp_path, as_text(rows))


def test_positions_do_not_make_a_header_of_a_damaged_row(tmp_path):
    with pytest.raises(ReadError, match="line 1, column 3:"):
        read(tmp_path, "a,a,oops\na,b,0.1\nb,b,0.8\n", columns={"score": 2})


def test_empty_columns_count_in_a_cells_place(tmp_path):
    with pytest.raises(ReadError, match="line 2, column 5:"):
        read(tmp_path, ",probe,,gallery,score\n,a,,a,x\n,a,,b,0.5\n")


@pytest.mark.parametrize(
    "text",
    [
        'probe,gallery,score,note\na,a,0.9,"\na,b,0.1,"\n',
        'probe,gallery,score\n"a,a,0.9\na",b,0.1\nb,b,0.5\n',
    ],
)
def test_two_stray_quotes_do_not_swallow_a_row(tmp_path, text):
    with pytest.raises(ReadError, match=r"line 2:.*quotes"):
        read(tmp_path, text)


def test_lines_keep_their_numbers_after_a_quoted_line_break(tmp_path):
    with pytest.raises(ReadError, match="line 5, column 3:"):
        read(tmp_path, 'probe,gallery,score\n"a\n\nz",a,0.9\nb,b,x\n')


def test_format_settles_whole_numbers(tmp_path):
    text = "0,1,2\n1,9,3\n2,4,8\n"
    assert read(tmp_path, text, format="matrix").y_score.tolist() == [[9, 3], [4, 8]]
    assert read(tmp_path, "1,1,9\n2,1,4\n", format="long").y_score.tolist() == [
        [9],
        [4],
    ]


@pytest.mark.parametrize(
    ("given", "pattern", "options"),
    [
        ({"format": "bob"}, "line 1:.*4 or 5", "format='bob' columns"),
        ({"format": "pyeer"}, "second file", "format='pyeer' mates impostors"),
        ({"mates": "a", "impostors": "b"}, "Omit", "impostors mates"),
    ],
)
def test_options_that_do_not_fit(tmp_path, given, pattern, options):
    with pytest.raises(ValueError, match=pattern) as caught:
        read(tmp_path, LONG.partition("\n")[2], **given)
    assert options_of(caught.value) == options.split()


def test_unknown_format(tmp_path):
    with pytest.raises(ValueError, match=r"format.*'matrix'.*'csv'"):
        read(tmp_path, MATRIX, format="csv")


def test_flags_and_mates_exclude_each_other(tmp_path):
    with pytest.raises(ReadError, match=r"scores\.csv") as caught:
        read(tmp_path, "1 0.5\n0 0.1\n", mates=save(tmp_path, "a a\n", "mates.txt"))
    assert options_of(caught.value) == ["mates"]


def test_place_of_a_fault_far_down(tmp_path):
    lines = ["probe,gallery,score\n\n", *(f"p{i},g,0.5\n" for i in range(30_000))]
    for fault, place in [("p,g,x", ", column 3"), ("p,,1", ", column 2"), ("p,1", ":")]:
        with pytest.raises(ReadError, match=f"line 30003{place}"):
            read(tmp_path, "".join(lines) + fault)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_scores(tmp_path / "absent.csv")
    with pytest.raises(ReadError, match="folder"):
        read_scores(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a a\n", "no mate.*'b'"),
        ("a a\nb\nb b\n", r"line 2:\D*2\D*1"),
        ("a a 0.5\n", "line 1:.*'0.5'"),
        ("a a\na b\nb b\n", "'a', 'b'"),
    ],
)
def test_bad_mates(tmp_path, text, message):
    with pytest.raises(ReadError, match=rf"mates\.txt.*{message}"):
        read(tmp_path, MATRIX, mates=save(tmp_path, text, "mates.txt"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5\nnan\n", "line 2, column 1"),
        ('0.5\n""\n0.25\n', "line 2, column 1:.*missing"),
        ("0.5x\n0.25\n", "line 1, column 1"),
        ("a b failed\na c 0.25\n", "line 1, column 3"),
        ("a b 0.5\na c 0.25\n1 2\n", r"line 3:\D*3\D*2"),
    ],
)
def test_bad_impostors(tmp_path, text, message):
    with pytest.raises(ReadError, match=rf"impostors\.txt.*{message}"):
        read(tmp_path, "0.5\n", impostors=save(tmp_path, text, "impostors.txt"))


@pytest.mark.parametrize("text", ["0.5 0.25\n0.1 0.3\n", "1,57\n2,63\n"])
def test_ambiguous_impostors(tmp_path, text):
    with pytest.raises(ReadError, match=r"impostors\.txt, line 1:") as caught:
        read(tmp_path, "0.5\n", impostors=save(tmp_path, text, "impostors.txt"))
    assert options_of(caught.value)[0].startswith("columns={'score'")


def test_one_long_id_cannot_blow_up_the_others(tmp_path):
    rows = "".join(f"p{i},0.5\n" for i in range(2000))
    with pytest.raises(ReadError, match=r"ids.*763 MiB"):
        read(tmp_path, f",p0\n{rows}{'x' * 100_000},0.5\n")
