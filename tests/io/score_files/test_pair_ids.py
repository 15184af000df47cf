"""The ids of a list's pairs, whatever their columns are called."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.io.score_files.tables import advised, read, refusal

RNG = np.random.default_rng(0)
ONE, OTHER = RNG.integers(20, size=(2, 200))
OTHER[::3] = ONE[::3]
PAIRS = pd.DataFrame(
    {
        "a": [f"p{who}/{i}.png" for i, who in enumerate(ONE)],
        "b": [f"p{who}/x{i}.png" for i, who in enumerate(OTHER)],
        "who": ONE,
        "whom": OTHER,
        "flag": (ONE == OTHER) * 1,
        "score": RNG.normal(size=200).round(5) + (ONE == OTHER),
        "fold": np.arange(200) // 20,
        "sex": RNG.choice(["male", "female"], 200),
        "sex2": RNG.choice(["male", "female"], 200),
    }
)


def written(columns, header, frame=PAIRS):
    return frame[columns.split()].to_csv(header=header.split() or False, index=False)


@pytest.mark.parametrize(
    ("columns", "header", "ids"),
    [
        ("a b flag score", "", "a b"),
        ("flag a b score", "", "a b"),
        ("a b flag score", "image1 image2 same_identity cosine_similarity", "a b"),
        ("fold a b score flag", "fold file_x file_y distance label", "a b"),
        ("a b flag score", "anchor candidate_pic label score", "a b"),
        ("a b flag score", "enroll test label score", "a b"),
        ("a b flag score", "modelid segmentid label score", "a b"),
        ("a b flag score", "bild1 bild2 label score", "a b"),
        ("sex sex2 a b flag score", "sex_a sex_b imgA imgB label score", "a b"),
        ("a b who whom flag score", "img1 img2 spk1 spk2 label score", "who whom"),
        ("who a whom score", "probe_id probe_sample gallery_id score", "who whom"),
        ("flag score", "label score", None),
        ("a flag score", "image label score", None),
        ("sex sex2 flag score", "sex1 sex2 label score", None),
        ("who whom flag score", "age1 age2 label score", None),
        ("who whom flag score", "camera1 camera2 label score", None),
        ("fold a flag score", "fold name label score", None),
    ],
)
def test_which_columns_are_ids(tmp_path, columns, header, ids):
    table = read(tmp_path, written(columns, header))
    assert_array_equal(table.y_true, PAIRS.flag)
    if ids is None:
        assert table.pair_ids is None
    else:
        assert table.pair_ids.dtype.kind == "U"
        assert_array_equal(table.pair_ids, PAIRS[ids.split()].astype(str))


def test_a_table_has_none(tmp_path):
    assert read(tmp_path, "a a 0.9\na b 0.1\nb a 0.2\nb b 0.8\n").pair_ids is None


def test_ids_with_gaps_are_passed_over(tmp_path):
    table = read(tmp_path, "img1,img2,label,score\na,b,1,0.9\na,,0,0.1\n")
    assert (table.pair_ids, table.y_score.tolist()) == (None, [0.9, 0.1])


def test_one_long_id_does_not_pad_the_others(tmp_path):
    frame = PAIRS.replace(PAIRS.a[0], "x" * 10_000)
    ids = read(tmp_path, written("a b flag score", "", frame)).pair_ids
    assert_array_equal(ids, frame[["a", "b"]])
    assert ids.nbytes < 10_000


def test_a_pickle_holds_each_id_once(tmp_path):
    table = read(tmp_path, written("a b flag score", ""))
    stored = pickle.dumps(table)
    assert_array_equal(pickle.loads(stored).pair_ids, table.pair_ids)
    assert pickle.dumps(table) == stored


def test_a_table_stored_without_ids_has_none(tmp_path):
    table = read(tmp_path, written("flag score", ""))
    older = object.__new__(type(table))
    older.__setstate__({k: v for k, v in vars(table).items() if k != "_ids"})
    assert older.pair_ids is None


@pytest.mark.parametrize("name", ["match", "same", "label"])
def test_decisions_against_ids_of_any_name(tmp_path, name):
    frame = PAIRS.drop_duplicates(["who", "whom"])
    frame = frame.assign(decision=frame.score > 0.5)
    text = written("who whom score decision", f"id1 id2 score {name}", frame)
    error = refusal(tmp_path, text, f"'{name}'")
    table = read(tmp_path, text, columns=advised(error)[0])
    assert_array_equal(table.y_true, frame.flag)
