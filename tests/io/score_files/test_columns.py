"""The ``columns`` option, and headers that are never dropped."""

from itertools import permutations

import numpy as np
import pytest

from skcmc.io import read_scores
from tests.io.score_files.tables import (
    CELLS,
    ROWS,
    advised,
    as_text,
    assert_is_the_table,
    follow_advice,
    options_of,
    read,
    refusal,
    save,
)

GENUINE = [True, True, False, True, False, False]
VALUES = [0.25, 0.5, 0.75, 0.875, 0.375, 1.5]
SEPARATORS = [",", ";", "\t", " "]


def pairs(header, yes="1", no="0", order=(0, 1), separator=","):
    rows = [[yes if g else no, str(v)] for g, v in zip(GENUINE, VALUES, strict=True)]
    rows = [header.split(), *rows] if header else rows
    return as_text([[row[i] for i in order] for row in rows], separator)


def assert_are_the_pairs(table, score_type="auto"):
    assert (table.y_true.tolist(), table.y_score.tolist()) == (GENUINE, VALUES)
    assert table.score_type == score_type


@pytest.mark.parametrize("order", list(permutations(range(4))), ids=str)
@pytest.mark.parametrize("header", [[], [["wer", "wem", "wie", "wo"]]], ids=bool)
def test_any_order_by_position_or_name(tmp_path, order, header):
    rows = [*header, *([*cells, "lab"] for cells in CELLS)]
    text = as_text([[row[i] for i in order] for row in rows])
    places = {
        role: order.index(i) for i, role in enumerate(["probe", "gallery", "score"])
    }
    assert_is_the_table(read(tmp_path, text, columns=places))
    as_typed = {role: str(place) for role, place in places.items()}
    assert_is_the_table(read(tmp_path, text, columns=as_typed))
    if header:
        names = {"probe": "wer", "gallery": "WEM", "distance": "wie"}
        assert_is_the_table(table := read(tmp_path, text, columns=names))
        assert table.score_type == "distance"


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("gallery probe score", {"probe": "gallery", "gallery": "probe"}),
        ("probe gallery l2", {"distance": "l2"}),
        ("x gallery score", {"probe": "x"}),
        ("u v w", {"score": "w"}),
        ("x y z", {"probe": "x", "gallery": "y"}),
        ("0 1 2", {"probe": 0, "gallery": 1, "score": 2}),
        ("probe gallery 0", {"score": "0"}),
        ("", {"distance": 2}),
        ("", {"probe": 0}),
    ],
)
@pytest.mark.parametrize("separator", SEPARATORS)
def test_what_is_not_named_goes_as_usual(tmp_path, header, columns, separator):
    text = "Run of Monday morning, indoors\n" + as_text(
        [header.split(), *CELLS], separator
    )
    assert_is_the_table(read(tmp_path, text, columns=columns))


def test_a_header_name_wins_over_a_position(tmp_path):
    text = "label,2,1\n1,0.9,0.3\n0,0.1,0.4\n"
    assert read(tmp_path, text, columns={"score": "2"}).y_score.tolist() == [0.9, 0.1]
    assert read(tmp_path, text, columns={"score": 2}).y_score.tolist() == [0.3, 0.4]


def test_positions_count_empty_columns(tmp_path):
    text = as_text([["", s, "", g, p] for p, g, s in CELLS])
    assert_is_the_table(read(tmp_path, text, columns={"probe": 4, "gallery": 3}))


def test_samples(tmp_path):
    text = "w,i,v,j,s\na,1,a,1,0.1\na,1,a,2,0.2\na,2,a,1,0.3\na,2,a,2,0.4\n"
    columns = {"probe": "w", "probe_sample": "i", "gallery": "v", "gallery_sample": "j"}
    table = read(tmp_path, text, columns=columns)
    assert table.y_true.tolist() == table.labels.tolist() == ["a", "a"]
    assert table.y_score.tolist() == [[0.1, 0.2], [0.3, 0.4]]


@pytest.mark.parametrize("words", ["1 0", "TRUE false", "Yes No", "1.0 -1.0"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_flags_and_their_negation(tmp_path, words, order):
    yes, no = words.split()
    text = pairs("x y", yes, no, order)
    assert_are_the_pairs(read(tmp_path, text, columns={"genuine": "x", "score": "y"}))
    text, columns = pairs("", no, yes, order), {"impostor": order[0]}
    assert_are_the_pairs(read(tmp_path, text, columns=columns))


@pytest.mark.parametrize("words", ["target nontarget", "Genuine Impostor"])
@pytest.mark.parametrize("header", ["", "key score", "is_impostor score"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_flags_that_name_their_kind_need_no_option(tmp_path, words, header, order):
    assert_are_the_pairs(read(tmp_path, pairs(header, *words.split(), order)))


@pytest.mark.parametrize(
    "name", ["is_impostor", "Imposter", "different", "notSame", "non-match", "mismatch"]
)
@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_header_that_marks_impostors(tmp_path, name, separator, order):
    text = pairs(f"{name} distance", "0", "1", order, separator)
    assert_are_the_pairs(read(tmp_path, text), "distance")
    assert_are_the_pairs(read(tmp_path, "# " + text, format="pairs"), "distance")


def test_format_keeps_the_meaning_of_flags_for_impostors(tmp_path):
    flagged = zip(VALUES, GENUINE, strict=True)
    rows = [[f"u{v}", f"v{v}", str(v), str(not genuine)] for v, genuine in flagged]
    text = as_text([["links", "rechts", "wert", "is_impostor"], *rows])
    assert_are_the_pairs(read(tmp_path, text, format="pairs"))


def test_header_with_another_separator_than_its_rows(tmp_path):
    rows = np.c_[np.logical_not(GENUINE), VALUES]
    np.savetxt(path := tmp_path / "s.txt", rows, header="is_impostor,distance")
    assert_are_the_pairs(read_scores(path), "distance")


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("words", ["0 1", "no yes"])
def test_flags_of_unknown_name_are_refused(tmp_path, separator, order, words):
    text = pairs("fraud distance", *words.split(), order, separator)
    as_genuine, as_impostor = advised(refusal(tmp_path, text, "line 1:.*'fraud'"))
    assert_are_the_pairs(read(tmp_path, text, columns=as_impostor), "distance")
    assert read(tmp_path, text, columns=as_genuine).y_true.tolist() == [
        not genuine for genuine in GENUINE
    ]


def test_a_row_of_units_does_not_hide_flags_of_unknown_name(tmp_path):
    text = "distance,fraud\n-,\n" + pairs("", order=(1, 0))
    refusal(tmp_path, text, "line 2")


def test_format_takes_unknown_flags_as_genuine_and_keeps_the_direction(tmp_path):
    table = read(tmp_path, pairs("ok distance"), format="pairs")
    assert_are_the_pairs(table, "distance")


def test_two_flags(tmp_path):
    text = "label,is_impostor,score\n1,0,0.9\n0,1,0.1\n"
    assert read(tmp_path, text).y_true.tolist() == [True, False]
    text += "1,1,0.5\n"
    (columns,) = advised(refusal(tmp_path, text, "'label' or 'is_impostor'"))
    assert read(tmp_path, text, columns=columns).y_true.tolist() == [True, False, True]


@pytest.mark.parametrize(
    "header",
    [
        "file_x,file_y,decision,netA_cosine",
        "links,rechts,gleich,wert",
        "file_x,file_y,decision,netA_cosine,netB_cosine",
    ],
)
def test_unknown_header_is_refused_with_advice_that_works(tmp_path, header):
    more = ",0.5" * (header.count(",") - 3)
    lines = [
        f"u{i}.jpg,v{i}.jpg,{'Yes' if genuine else 'No'},{value}{more}\n"
        for i, (genuine, value) in enumerate(zip(GENUINE, VALUES, strict=True))
    ]
    text = f"{header}\n" + "".join(lines)
    assert_are_the_pairs(follow_advice(tmp_path, text, "line 1:"))


def test_header_is_not_dropped_for_the_usual_order(tmp_path):
    refusal(tmp_path, "id1,id2,fold,distance\na,a,x,0.1\na,b,x,0.9\n", "line 1:")
    for header in "gallery,wer,wert", "wer,probe,wert":
        table = read(tmp_path, header + "\na,a,0.1\na,b,0.9\n")
        assert (table.y_true.tolist(), table.labels.tolist()) == (["a", "b"], ["a"])


@pytest.mark.parametrize("first", ["", "name"])
def test_unknown_flags_after_row_numbers(tmp_path, first):
    rows = [f"{i},{int(g)},{VALUES[i]}\n" for i, g in enumerate(GENUINE)]
    text = f"{first},ok,distance\n" + "".join(rows)
    columns, _ = advised(refusal(tmp_path, text, "'ok'"))
    assert_are_the_pairs(read(tmp_path, text, columns=columns), "distance")


def test_names_of_two_words_between_spaces_need_quotes(tmp_path):
    rows = pairs("", "0", "1", separator=" ")
    refusal(tmp_path, "is impostor distance\n" + rows, "quotes")
    assert_are_the_pairs(read(tmp_path, '"is impostor" distance\n' + rows), "distance")
    rows = as_text([[g, p, s] for p, g, s in CELLS], " ")
    refusal(tmp_path, "Gallery ID Probe ID Score\n" + rows, "quotes")
    assert_is_the_table(read(tmp_path, '"Gallery ID" "Probe ID" Score\n' + rows))


def test_scores_of_two_systems_are_no_matrix(tmp_path):
    text = "asv_score,cm_score,sasv_label\n0.7,10.5,1.0\n0.2,8.5,0.0\n"
    table = follow_advice(tmp_path, text, "line 1:.*'cm_score'")
    assert table.y_score.tolist() == [0.7, 0.2]


def test_two_lists(tmp_path):
    impostors = save(tmp_path, "a,b\n0.9,0.8\n0.7,0.6\n", "impostors.csv")
    text = "b,a\n0.1,0.2\n0.3,0.4\n"
    table = read(tmp_path, text, impostors=impostors, columns={"distance": "a"})
    assert table.y_score.tolist() == [0.2, 0.4, 0.9, 0.7]
    assert table.score_type == "distance"
    impostors = save(tmp_path, "0.9\n", "impostors.csv")
    for text, format in ("# distance\n0.1\n", None), ("# sim,dist\n0.9,0.1\n", "pyeer"):
        table = read(tmp_path, text, impostors=impostors, format=format)
        assert (table.y_score[0], table.score_type) == (0.1, "distance")


@pytest.mark.parametrize(
    ("layout", "columns", "pattern"),
    [
        ("long", {"score": "scroe"}, "line 1:.*'scroe'.*'gallery_id', 'score'"),
        ("long", {"score": 3}, "0 to 2"),
        ("long", {"probe": 0, "gallery": "probe"}, "'probe' and 'gallery'"),
        ("headerless long", {"score": "score"}, "no header"),
        ("matrix", {"probe": "who"}, "'who'"),
    ],
)
def test_columns_that_the_file_lacks(tmp_path, layout, columns, pattern):
    error = refusal(tmp_path, as_text(ROWS[layout]), pattern, columns=columns)
    assert options_of(error)[0].startswith("columns")


def test_name_that_two_columns_have(tmp_path):
    text = "label,x,x\n1,0.9,0.3\n0,0.1,0.4\n"
    refusal(tmp_path, text, "2 columns.*position from 0: 1, 2", columns={"score": "x"})
    assert read(tmp_path, text, columns={"score": 1}).y_score.tolist() == [0.9, 0.1]


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"columns": {"cosine": "score"}}, "'cosine'.*'probe'"),
        ({"columns": {"score": -1}}, "-1"),
        ({"columns": {"score": True}}, "True"),
        ({"columns": {"score": 0, "distance": 1}}, "'score' and 'distance'"),
        ({"columns": {"genuine": 0, "impostor": 1}}, "'genuine' and 'impostor'"),
        ({"columns": {"genuine": 0}, "impostors": "b"}, "impostors.*columns"),
        ({"columns": ["probe", "gallery"]}, "columns.*list"),
    ],
)
def test_bad_option_is_refused_before_any_file_is_opened(options, pattern):
    with pytest.raises((ValueError, TypeError), match=pattern):
        read_scores("absent.csv", **options)


def test_option_is_never_ignored(tmp_path):
    np.savez(tmp_path / "run.npz", y_true=[1, 0], y_score=[0.9, 0.1])
    with pytest.raises(ValueError, match="columns"):
        read_scores(tmp_path / "run.npz", columns={"score": "y_score"})
    text, columns = as_text(ROWS["matrix"]), {"score": 1}
    refusal(tmp_path, text, "columns", columns=columns, format="matrix")


def test_samples_that_are_named_beside_the_usual_order(tmp_path):
    text = "a,x,a,0.9\na,x,b,0.1\na,y,a,0.8\na,y,b,0.3\n"
    table = read(tmp_path, text, columns={"probe_sample": 1})
    assert (table.y_true.tolist(), table.labels.tolist()) == (["a", "a"], ["a", "b"])
    assert table.y_score.tolist() == [[0.9, 0.1], [0.8, 0.3]]
