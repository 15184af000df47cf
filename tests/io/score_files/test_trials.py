"""Scores joined to a key, as Kaldi, VoxSRC and NIST write them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import advised, options_of, save

RNG = np.random.default_rng(0)
# Each recording is on both sides, and some pairs come both ways round.
_FIRST, _SECOND = np.divmod(RNG.permutation(24 * 24)[:450], 24)
TRIALS = pd.DataFrame(
    {
        "a": [f"id{i // 3}/{i % 3}.wav" for i in _FIRST],
        "b": [f"id{i // 3}/{i % 3}.wav" for i in _SECOND],
        "genuine": _FIRST // 3 == _SECOND // 3,
        "score": RNG.normal(size=450).round(6),
    }
)
TRIALS = TRIALS.assign(
    kind=np.where(TRIALS.genuine, "target", "nontarget"),
    short=np.where(TRIALS.genuine, "tgt", "imp"),
    yes=np.where(TRIALS.genuine, "Yes", "No"),
    bit=TRIALS.genuine * 1,
    negated=~TRIALS.genuine * 1,
    decision=np.where(TRIALS.score > 0, "Y", "N"),
    other=RNG.random(450),
    side="a",
    language=RNG.choice(["tgl", "yue"], 450),
)
KEY = "ann u1 target\nbo u1 nontarget\nann u2 nontarget\nbo u2 target\n"
SCORES = "bo u2 0.4\nann u2 0.3\nbo u1 0.2\nann u1 0.1\n"


def written(layout, frame=TRIALS):
    """Lay out ``columns[:header[:separator]]``."""
    columns, header, separator = (*layout.split(":"), "", "")[:3]
    return frame[columns.split()].to_csv(
        sep=separator or " ", header=header.split() or False, index=False
    )


def join(folder, scores, key, **options):
    trials = save(folder, key, "key")
    return read_scores(save(folder, scores, "scores"), trials=trials, **options)


def refusal(folder, scores, key, match, **options):
    with pytest.raises(ReadError, match=match) as caught:
        join(folder, scores, key, **options)
    return caught.value


def assert_are_the_trials(table, frame=TRIALS):
    assert_array_equal(table.y_true, frame.genuine)
    assert_array_equal(table.y_score, frame.score)
    assert table.pair_ids.tolist() == frame[["a", "b"]].to_numpy().tolist()
    assert table.labels is None


@pytest.mark.parametrize(
    "key",
    [
        "a b kind",
        "bit a b",
        "a yes b::,",
        "a b short",
        "a b genuine:enroll test target:,",
        "a b kind:enroll test target",
        "a b bit:utt1 utt2 same",
        "negated a b:is_impostor x y:;",
        "negated a b:impostor wav1 wav2",
        "a b side kind decision language:modelid segmentid side targettype m l:\t",
        "language a b side kind decision",
    ],
)
@pytest.mark.parametrize(
    "scores",
    [
        "a b score",
        "score a b",
        "a b score bit",
        "a b side score",
        "a b side score:modelid segmentid side LLR:\t",
        "score language a b:cosine language file_x file_y:,",
    ],
)
def test_any_layout_in_any_order_of_lines(tmp_path, scores, key):
    shuffled = TRIALS.sample(frac=1, random_state=1)
    assert_are_the_trials(join(tmp_path, written(scores, shuffled), written(key)))


def test_asvspoof(tmp_path):
    frame = TRIALS.assign(cm="bonafide", none="-")
    scores = written("a b none score other:spk filename cm-score asv-score s:\t", frame)
    for key in "a b cm kind", "a b cm kind:spk filename cm-label asv-label:\t":
        table = join(
            tmp_path, scores, written(key, frame), columns={"score": "asv-score"}
        )
        assert_are_the_trials(table)


def test_a_key_whose_impostors_come_last(tmp_path):
    frame = TRIALS.sort_values("genuine")
    assert_are_the_trials(
        join(tmp_path, written("a b score"), written("bit a b", frame)), frame
    )


@pytest.mark.parametrize(
    "top", ["# made today\n", "Trial list\n\n", "The dev trials\n", "#enrol test key\n"]
)
def test_titles_and_comments(tmp_path, top):
    table = join(tmp_path, top + SCORES, top + KEY)
    assert table.y_score.tolist() == [0.1, 0.2, 0.3, 0.4]


def test_row_numbers_of_pandas_and_r(tmp_path):
    scores = TRIALS[["a", "b", "score"]].set_axis(["u", "v", "s"], axis=1)[::-1]
    key = TRIALS[["a", "b", "negated"]].set_axis(["u", "v", "different"], axis=1)
    for label in None, False:
        texts = (frame.to_csv(index_label=label) for frame in (scores, key))
        assert_are_the_trials(join(tmp_path, *texts))


@pytest.mark.parametrize(
    "ids", [("0", "1", "0", "1"), ("#1", "#2", "#3", "#4"), ("7", "007", "y", "n")]
)
def test_ids_that_look_like_something_else(tmp_path, ids):
    texts = [SCORES, KEY]
    for old, new in zip(("ann", "bo", "u1", "u2"), ids, strict=True):
        texts = [text.replace(old, new) for text in texts]
    table = join(tmp_path, *texts)
    assert table.y_score.tolist() == [0.1, 0.2, 0.3, 0.4]
    assert table.y_true.tolist() == [True, False, False, True]


def test_whole_scores(tmp_path):
    table = join(tmp_path, SCORES.replace("0.", ""), KEY)
    assert table.y_score.tolist() == [1, 2, 3, 4]


def test_ids_in_the_other_order(tmp_path):
    table = join(tmp_path, written("b a score"), written("a b kind"))
    assert_are_the_trials(table)
    assert "other order" in repr(table)


@pytest.mark.parametrize("header", ["test,enroll", "probe,reference"])
def test_names_orient_a_square_of_all_against_all(tmp_path, header):
    key = "enroll,test,label\n1,1,1\n1,2,0\n2,1,0\n2,2,1\n"
    scores = header + ",score\n1,1,0.1\n2,1,0.2\n1,2,0.3\n2,2,0.4\n"
    assert join(tmp_path, scores, key).y_score.tolist() == [0.1, 0.2, 0.3, 0.4]


def test_the_two_sides_of_a_call_are_two_trials(tmp_path):
    key = "modelid segmentid side targettype\nm s a target\nm s b nontarget\n"
    table = join(tmp_path, "modelid segmentid side LLR\nm s B -2.5\nm s A 1.5\n", key)
    assert table.y_score.tolist() == [1.5, -2.5]
    assert table.pair_ids.tolist() == [["m", "s:a"], ["m", "s:b"]]


@pytest.mark.parametrize(
    ("scores", "key", "match"),
    [
        (SCORES[10:], KEY, "key, line 4: .*'bo' with 'u2'.*scores"),
        (SCORES, KEY + "cy u3 target\n", "key, line 5: .*'cy' with 'u3'"),
        (SCORES, "cy u3 target\n" + KEY, "key, line 1: .*'cy' with 'u3'"),
        (SCORES, "test_1 enroll_1 target\n" + KEY, "key, line 1: .*'test_1'"),
        (SCORES + "cy u1 0.5\n", KEY, "scores, line 5: .*'cy' with 'u1'.*key"),
        (SCORES + "ann u2 0.3\n", KEY, "scores, line 5: .*'ann' with 'u2'.* line 2"),
        (SCORES, KEY + "\nbo u1 target\n", "key, line 6: .*'bo' with 'u1'.* line 2"),
        (SCORES.replace("bo u2", "u2 bo"), KEY, "key, line 4: .*line 1 has 'u2' with"),
        (SCORES.replace(" 0", ".wav 0"), KEY, "key, line 1: .*'u2.wav'"),
        (
            "failed a b\n0.1 c d\n0.2 e f\n",
            "1 a b\n0 c d\n0 e f\n",
            "line 1: .*'a' with 'b'",
        ),
        (SCORES.replace("0.3", "nan"), KEY, "scores, line 2, column 3"),
        (SCORES.replace("0.3", "0.3x"), KEY, "scores, line 2, column 3"),
        (SCORES, KEY.replace("u2 target", "u2 spoof"), "line 4, column 3: .*'spoof'"),
        (SCORES, KEY.replace("u1 target", "u1 targt"), "line 1, column 3: .*'targt'"),
        (SCORES, KEY.replace("u1 target", "u1"), "key, line 1: expected 3"),
        (SCORES, "ann u1\nbo u1\nann u2\nbo u2\n", "key, line 1: .*flag"),
        ("0.1\n0.2\n0.3\n0.4\n", KEY, "scores, line 1: .*order of lines"),
        ("1 a b\n0 a c\n", "0.9 a b\n0.1 a c\n", "key, line 1: .*go first"),
    ],
)
def test_errors_name_the_place(tmp_path, scores, key, match):
    refusal(tmp_path, scores, key, match)


@pytest.mark.parametrize(
    ("scores", "key", "choice"),
    [
        ("a b score other:e t new_score old_score", "a b kind", 0),
        ("a b score", "a b negated:e t fraud", 1),
        ("a b score", "a b bit decision", 0),
    ],
)
def test_advice_works(tmp_path, scores, key, choice):
    texts = written(scores), written(key)
    columns = advised(refusal(tmp_path, *texts, "line 1"))[choice]
    assert_are_the_trials(join(tmp_path, *texts, columns=columns))


@pytest.mark.parametrize(
    "layout", ["a b score", "score a b", "a b score:wav1 wav2 score"]
)
def test_scores_alone_ask_for_the_key(tmp_path, layout):
    frame = TRIALS[TRIALS.a != TRIALS.b]
    with pytest.raises(ReadError) as caught:
        read_scores(save(tmp_path, written(layout, frame)))
    assert "trials" in options_of(caught.value)


def test_a_column_of_distances(tmp_path):
    texts = written("a b other score:e t old new"), written("a b kind")
    table = join(tmp_path, *texts, columns={"distance": "new"})
    assert_are_the_trials(pickle.loads(pickle.dumps(table)))
    assert table.score_type == "distance"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mates", "m"),
        ("impostors", "i"),
        ("metric", "cosine"),
        ("format", "matrix"),
        ("columns", {"probe_sample": 0}),
    ],
)
def test_options_of_other_files(tmp_path, name, value):
    with pytest.raises(ValueError, match=name) as caught:
        join(tmp_path, SCORES, KEY, **{name: value})
    assert "trials" in options_of(caught.value)


def test_three_columns_of_text_need_the_ids_named(tmp_path):
    texts = written("language a b score"), written("a b kind")
    assert options_of(refusal(tmp_path, *texts, "line 1:.*two ids")) == ["columns"]
    assert_are_the_trials(join(tmp_path, *texts, columns={"gallery": 1, "probe": 2}))
