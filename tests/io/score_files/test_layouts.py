"""What each kind of score text means."""

import re

import numpy as np
import pytest

from skcmc.io import ReadError
from tests.io.score_files.tables import (
    CELLS,
    GALLERY,
    PROBES,
    ROWS,
    SCORES,
    as_text,
    assert_is_the_table,
    follow_advice,
    read,
    save,
)


@pytest.mark.parametrize("layout", ROWS)
def test_format_is_named_and_can_be_given(tmp_path, layout):
    name = layout.removeprefix("headerless ").split()[0]
    assert read(tmp_path, as_text(ROWS[layout])).format == name
    assert_is_the_table(read(tmp_path, as_text(ROWS[layout]), format=name))


def test_matrix_keeps_repeated_ids_and_infinities(tmp_path):
    table = read(tmp_path, ",a,a,b\na,1,-Inf,3\na,4,5,inf\n")
    assert (table.y_true.tolist(), table.labels.tolist()) == (["a"] * 2, list("aab"))
    assert table.y_score.tolist() == [[1, -np.inf, 3], [4, 5, np.inf]]


def test_transposed_matrix(tmp_path):
    text = as_text(zip(*ROWS["matrix"], strict=True))
    assert_is_the_table(read(tmp_path, text, format="matrix-transposed"))


def test_lines_in_any_order(tmp_path):
    order = np.random.default_rng(0).permutation(len(CELLS))
    table = read(tmp_path, as_text([CELLS[i] for i in order]))
    rows = [PROBES.index(probe) for probe in table.y_true]
    columns = [GALLERY.index(entry) for entry in table.labels]
    assert table.y_score.tolist() == SCORES[np.ix_(rows, columns)].tolist()


@pytest.mark.parametrize("n_columns", [2, 150, 300])
def test_long_table_of_whole_numbers(tmp_path, n_columns):
    scores = np.random.default_rng(0).integers(50, size=(3, n_columns))
    lines = [f"{i} {j} {score}\n" for (i, j), score in np.ndenumerate(scores)]
    assert np.array_equal(read(tmp_path, "".join(lines)).y_score, scores)


def test_file_of_many_blocks(tmp_path):
    scores = np.random.default_rng(0).normal(size=(150, 300))
    ids = [f"s{i}" for i in range(300)]
    rows = [[ids[i], *map(repr, row)] for i, row in enumerate(scores.tolist())]
    cells = [[r[0], g, s] for r in rows for g, s in zip(ids, r[1:], strict=True)]
    for text in as_text([["", *ids], *rows]), as_text(cells):
        table = read(tmp_path, text)
        assert table.labels.tolist() == ids
        assert np.array_equal(table.y_score, scores)


@pytest.mark.parametrize(
    ("name", "score_type"),
    [
        ("score", "auto"),
        ("cosine", "auto"),
        ("Distance", "distance"),
        ("cosine_dist", "distance"),
        ("dissimilarity score", "distance"),
        ("matchSimilarity", "similarity"),
    ],
)
def test_header_says_which_way_scores_run(tmp_path, name, score_type):
    table = read(tmp_path, as_text([["probe", "gallery", name], *CELLS]))
    assert table.score_type == score_type


@pytest.mark.parametrize(
    "header",
    [
        "probe,probe_id,gallery,gallery_id,score",
        "probe_id,probe_subject,gallery_id,gallery_subject,score",
        "query_image,query_label,gallery_image,gallery_label,score",
        "test_label,real_id,model_label,claimed_id,score",
        "probe_key,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score",
    ],
)
def test_samples_of_one_identity_stay_apart(tmp_path, header):
    lines = "x,a,u,a,0.1\nx,a,v,a,0.2\ny,a,u,a,0.3\ny,a,v,a,0.4\n"
    table = read(tmp_path, f"{header}\n{lines}")
    assert table.y_true.tolist() == table.labels.tolist() == ["a", "a"]
    assert table.y_score.tolist() == [[0.1, 0.2], [0.3, 0.4]]


def test_other_columns_are_passed_over(tmp_path):
    rows = [[p, "", g, s, "0.5", ""] for p, g, s in CELLS]
    header = [
        "probe",
        "probe_gender",
        "gallery",
        "score",
        "probe_quality_score",
        "note",
    ]
    assert_is_the_table(read(tmp_path, as_text([header, *rows])))


def test_cameras(tmp_path):
    text = "q_pid,q_camid,g_pid,g_camid,dist\n1,0,1,0,0.1\n1,0,1,1,0.2\n1,0,2,1,0.3\n"
    table = read(tmp_path, text)
    assert table.labels.tolist() == ["1", "1", "2"]
    assert table.cameras.tolist() == ["0"]
    assert table.gallery_cameras.tolist() == ["0", "1", "1"]


@pytest.mark.parametrize("layout", ["long", "headerless long", "bob 4", "bob 5"])
def test_missing_pairs_are_not_filled_in(tmp_path, layout):
    table = read(tmp_path, as_text(ROWS[layout][:-1]))
    assert table.labels is None
    assert table.y_true.dtype == bool
    assert table.y_true.tolist() == [p == g for p, g, _ in CELLS[:-1]]
    assert table.y_score.tolist() == SCORES.ravel()[:-1].tolist()
    assert re.search(r"\b1 .*3 x 4.*missing.*'7.*dan'", repr(table))


def test_bob_file_that_repeats_a_pair_is_a_list(tmp_path):
    table = read(tmp_path, as_text([*ROWS["bob 4"], ROWS["bob 4"][1]], " "))
    assert table.y_score.shape == (13,)
    assert re.search("twice.*line 13", repr(table))


def test_long_table_as_pairs_may_repeat(tmp_path):
    table = read(tmp_path, as_text(CELLS * 2), format="pairs")
    assert table.y_true.tolist() == [p == g for p, g, _ in CELLS * 2]


def test_sparse_list_never_becomes_its_huge_matrix(tmp_path):
    table = read(tmp_path, "".join(f"s{i} s{i} 0.5\n" for i in range(100_000)))
    assert table.y_score.shape == (100_000,)


@pytest.mark.parametrize(
    "text",
    [
        "1 0.9\n-1 0.2\n",
        "label,score\n1,0.9\n0,0.2\n",
        "y_true,y_score\n1.0,0.9\n0.0,0.2\n",
        "score;is_match\n0,9;WAHR\n0,2;FALSCH\n",
        "img1,img2,same,similarity\na,b,True,0.9\na,c,False,0.2\n",
        "genuine 0.9\nimpostor 0.2\n",
        "probe,gallery,score,label\na,b,0.9,1\nc,d,0.2,0\n",
    ],
)
def test_flagged_pairs(tmp_path, text):
    table = read(tmp_path, text)
    assert (table.y_true.tolist(), table.y_score.tolist()) == (
        [True, False],
        [0.9, 0.2],
    )


@pytest.mark.parametrize("seed", range(20))
def test_flags_of_a_full_table_are_kept_exactly(tmp_path, seed):
    rng = np.random.default_rng(seed)
    is_mate = rng.integers(4, size=(4, 1)) == rng.integers(3, size=5)
    is_mate[0, 0] ^= seed % 2 == 1
    lines = [f"p{i},g{j},0.5,{flag}\n" for (i, j), flag in np.ndenumerate(is_mate)]
    table = read(tmp_path, "probe,gallery,score,is_mate\n" + "".join(lines))
    if seed % 2 == 0 or table.labels is not None:
        assert np.array_equal(table.y_true[:, None] == table.labels, is_mate)
    else:
        assert np.array_equal(table.y_true, is_mate.ravel())


def test_mates_name_the_identities(tmp_path):
    mates = save(tmp_path, "gallery,probe\nu,x\nv,x\nw,y\nnone,z\n", "mates.csv")
    table = read(tmp_path, ",u,v,w\nx,1,2,3\ny,4,5,6\nz,7,8,9\n", mates=mates)
    assert table.y_true.tolist() == ["u", "w", "none"]
    assert table.labels.tolist() == ["u", "u", "w"]


def test_mates_of_a_list_of_pairs(tmp_path):
    mates = save(tmp_path, "x u\ny v\n", "mates.txt")
    table = read(tmp_path, "x u 0.9\nx v 0.1\ny v 0.8\n", mates=mates)
    assert (table.format, table.y_true.tolist()) == ("pyeer", [True, False, True])


def test_mates_without_scores_are_refused(tmp_path):
    mates = save(tmp_path, "x u\ny v\n", "mates.txt")
    with pytest.raises(ReadError, match=r"mates\.txt.*'y'"):
        read(tmp_path, "x u 0.9\nx v 0.1\n", mates=mates)


@pytest.mark.parametrize(
    "text",
    [
        " 7\n 3\n 5\n",
        "7,3,5\n",
        "score\n7\n3\n5\n",
        ",0\n0,7\n1,3\n2,5\n",
        "score,file\n7,a\n3,b\n5,c\n",
    ],
)
def test_plain_lists(tmp_path, text):
    table = read(tmp_path, text, impostors=save(tmp_path, "1\n", "impostors.txt"))
    assert table.y_score.tolist() == [7, 3, 5, 1]
    assert table.y_true.tolist() == [True, True, True, False]


@pytest.mark.parametrize("corner", ["", "probe", "score", "label", None])
@pytest.mark.parametrize("ids", ["Max Sim Gal", "p q g", "person train car"])
def test_ids_of_a_matrix_may_be_words_that_head_a_list(tmp_path, ids, corner):
    ids = ids.split()
    rows = [[name, "0.9", "0.5", "0.1"] for name in ids]
    table = read(tmp_path, as_text([ids if corner is None else [corner, *ids], *rows]))
    assert table.y_true.tolist() == table.labels.tolist() == ids


def test_gallery_only_ids_may_be_any_name(tmp_path):
    table = read(tmp_path, "probe,person,Max,ann\nann,0.1,0.2,0.9\n")
    assert table.labels.tolist() == ["person", "Max", "ann"]


@pytest.mark.parametrize("name", ["camera", "y_pred", "rank", "max"])
def test_column_that_holds_no_scores_is_refused(tmp_path, name):
    text = f"probe,7,8,{name}\n7,0.9,0.1,1\n8,0.2,0.8,2\n"
    assert follow_advice(tmp_path, text, f"'{name}'").labels.tolist() == ["7", "8"]
    assert read(tmp_path, text, check_input=False).labels.tolist() == ["7", "8", name]


def test_header_as_numpy_writes_it(tmp_path):
    table = read(tmp_path, "# volunteer,7,8\n7,0.9,0.1\n8,0.2,0.8\n")
    assert table.labels.tolist() == ["7", "8"]


@pytest.mark.parametrize(
    ("name", "score_type"), [("cosine", "auto"), ("euclidean", "distance")]
)
def test_scores_named_after_their_metric(tmp_path, name, score_type):
    table = read(tmp_path, f"img1,img2,label,{name}\na,b,1,0.9\nc,d,0,0.1\n")
    assert table.y_true.tolist() == [True, False]
    assert table.score_type == score_type
