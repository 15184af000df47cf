"""Bad and ambiguous score text ends in a message that names the place and the fix."""

import gzip
import pickle

import pytest

from skcmc.io import ReadError, read_scores
from tests.io.score_files import read, save

MATRIX = ",a,b\na,0.9,0.1\nb,0.2,0.8\n"
LONG = "probe,gallery,score\na,a,0.9\na,b,0.1\nb,a,0.2\nb,b,0.8\n"
BAD = [
    ("", "is empty"),
    ("\n ,,\n", "is empty"),
    ("probe,gallery,score\n", "line 1: .* no score"),
    ("Dear reader,\nhello.\n", "no score"),
    (MATRIX[:-5], "line 3: expected 3 cells, found 2. The line may be cut short"),
    (MATRIX + "c,0.1,0.2,0.3\n", "line 4: expected 3 cells, found 4"),
    (MATRIX.replace("0.2", "NaN"), "line 3, column 2: the score is 'NaN'"),
    (MATRIX.replace("0.2", ""), "line 3, column 2: the score is empty"),
    (MATRIX.replace("0.1", ""), "line 2, column 3: the score is empty"),
    (MATRIX.replace("0.1", "#N/A"), "line 2, column 3: the score is '#N/A'"),
    (MATRIX.replace("0.1", "high"), "line 2, column 3: 'high' is not a number"),
    (MATRIX.replace("0.8", "1_0"), "line 3, column 3: '1_0' is not a number"),
    (MATRIX.replace("\nb", "\n"), "line 3: column 1 is empty"),
    (MATRIX.replace("\nb", '\n"b'), "line 3: the quotes do not pair up"),
    (",a,,b\na,0.1,0.2,0.3\n", "line 1: column 3 has no id"),
    (LONG + "a,b,0.3\n", "line 6: 'a' with 'b' already has a score, on line 3"),
    (LONG + LONG, "line 6, column 3: 'score' is not a number"),
    (LONG.replace(",0.", ",x", 3), "line 2, column 3: 'x9' is not a number"),
    (LONG.replace("0.9", "NA"), "line 2, column 3: the score is 'NA'"),
    ("a,a,oops\na,b,0.1\nb,a,0.2\nb,b,0.8\n", "line 1, column 3: 'oops'"),
    ("a a\na b 0.1\nb a 0.2\nb b 0.8\n", "line 1: expected 3 cells"),
    ("a x 0.5\na b x 0.1\nb b y 0.2\nb a y 0.8\n", "line 1: expected 4 cells"),
    ("x u 0.5\ny v 0.1\n", "no genuine pair.*mates="),
    ("0.5\n0.25\n", "impostors="),
    ("label,score\n1,0.5\n2,0.1\n", "line 3: column 1 should say whether"),
    ("probe,gallery,score,q_cam\na,a,0.5,1\n", "cameras for one side only"),
    (b"\x89PNG\r\n\x1a\n\0\0", "binary data"),
    (gzip.compress(MATRIX.encode(), mtime=0), "compressed"),
    (pickle.dumps([0.5], protocol=4), "pickle"),
    ('[{"image_id": 1, "score": 0.5}]', "JSON"),
]
AMBIGUOUS = [
    ("0.9,0.1,0.3\n0.2,0.8,0.1\n0.1,0.2,0.7\n", "without a header.*format='long'"),
    ("0.9 0.1 0.3 0.2\n0.2 0.8 0.1 0.4\n", "without a header.*format='bob'"),
    ("a,0.9,0.1\nb,0.2,0.8\n", "without a header"),
    ("a,9,1,2,3,4,5\nb,2,8,1,2,3,4\n", "without a header"),
    ("1,0,0,0,0,0\n0.2,0.8,0,0,0,0\n", "without a header"),
    ("9,9,3\n2,8,1\n1,2,7\n", "whole numbers.*format='matrix'"),
    ("a,b\n0.9,0.1\n0.2,0.8\n", "line [12]"),
    ("a,b,c\n0.9,0.1,0.3\n0.2,0.8,0.1\n", "look like scores"),
    ("gallery,a,b\na,0.9,0.1\n", "format='matrix-transposed'"),
    ("a,a,0,9\na,b,0,1\n", "commas may separate cells or mark decimals"),
    (MATRIX.replace(".", ","), "decimal"),
    (LONG.replace(".", ","), "line 2: expected 3 cells, found 4.*decimal marks"),
    ("probe,gallery,score\n1,1,0,9\n2,1,0,1\n", "decimal marks"),
    (";a;b\na;0,9;0.1\n", "column 3 has '0.1' but .*column 2 has '0,9'"),
    ("\ta\tb\na\t1,234\t987\n", "decimal mark or separate thousands"),
    (";a;b\na;1.234;987\n", "decimal mark or separate thousands"),
    ("probe,gallery,score,distance\na,a,0.9,0.1\n", "'score', 'distance' may be"),
]


@pytest.mark.parametrize(("content", "message"), BAD + AMBIGUOUS)
def test_refused(tmp_path, content, message):
    with pytest.raises(ReadError, match=rf"scores\.csv.*{message}"):
        read(tmp_path, content)


def test_format_settles_whole_numbers(tmp_path):
    text = "0,1,2\n1,9,3\n2,4,8\n"
    assert read(tmp_path, text, format="matrix").y_score.tolist() == [[9, 3], [4, 8]]
    assert read(tmp_path, "1,1,9\n2,1,4\n", format="long").y_score.tolist() == [
        [9],
        [4],
    ]


def test_wrong_format(tmp_path):
    with pytest.raises(ReadError, match="format='bob' has 4 or 5 cells"):
        read(tmp_path, MATRIX, format="bob")
    with pytest.raises(ValueError, match="format must be one of"):
        read(tmp_path, MATRIX, format="csv")
    with pytest.raises(ValueError, match="needs its second file"):
        read(tmp_path, MATRIX, format="pyeer")
    with pytest.raises(ValueError, match="Omit mates="):
        read(tmp_path, MATRIX, mates="a", impostors="b")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_scores(tmp_path / "absent.csv")
    with pytest.raises(ReadError, match="is a folder"):
        read_scores(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a a\n", "gives no mate for 'b'"),
        ("a a\nb\nb b\n", "line 2: expected 2 cells"),
        ("a a 0.5\n", "line 1: each line of a file of mates"),
        ("a a\na b\nb b\n", "share some mates but not all"),
    ],
)
def test_bad_mates(tmp_path, text, message):
    with pytest.raises(ReadError, match=rf"mates\.txt.*{message}"):
        read(tmp_path, MATRIX, mates=save(tmp_path, text, "mates.txt"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5\nnan\n", "line 2, column 1"),
        ('0.5\n""\n0.25\n', "line 2, column 1: the score is empty"),
        ("0.5x\n0.25\n", "line 1, column 1"),
        ("a b 0.5\na c 0.25\n1 2\n", "line 3: expected 3 cells"),
        ("0.5 0.25\n0.1 0.3\n", "several columns look like scores.*format='pyeer'"),
        ("1,57\n2,63\n", "commas may separate cells or mark decimals"),
    ],
)
def test_bad_impostors(tmp_path, text, message):
    with pytest.raises(ReadError, match=rf"impostors\.txt.*{message}"):
        read(tmp_path, "0.5\n", impostors=save(tmp_path, text, "impostors.txt"))


def test_one_long_id_cannot_blow_up_the_others(tmp_path):
    rows = "".join(f"p{i},0.5\n" for i in range(2000))
    with pytest.raises(ReadError, match="the ids would take 763 MiB"):
        read(tmp_path, f",a\n{rows}{'x' * 100_000},0.5\n")
