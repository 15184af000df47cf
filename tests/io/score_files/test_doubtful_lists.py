"""Lists that would give a wrong figure are read rightly, or refused."""

import numpy as np
import pandas as pd
import pytest

from skcmc import evaluate_verification
from tests.io.score_files.tables import (
    advised,
    as_text,
    options_of,
    read,
    refusal,
    save,
)

N = 20
SCORES = np.random.default_rng(0).normal(0.2, 0.2, (N, N)) + 0.4 * np.eye(N)
IDS = [f"s{i}" for i in range(N)]
FULL = pd.DataFrame(
    {"probe_id": np.repeat(IDS, N), "gallery_id": IDS * N, "score": SCORES.ravel()}
)
SAME = FULL.probe_id == FULL.gallery_id
DECISIONS = {
    "threshold": FULL.score > 0.5,
    "lax threshold": FULL.score >= FULL.score[SAME].min(),
    "strict threshold": FULL.score > FULL.score[~SAME].max(),
    "distances": FULL.score < 0.1,
    "impostors": ~SAME,
}


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


@pytest.mark.parametrize("kind", DECISIONS)
@pytest.mark.parametrize("name", ["match", "label"])
@pytest.mark.parametrize("rows", [slice(None), slice(1, None)], ids=["full", "sparse"])
def test_flags_that_contradict_the_ids(tmp_path, kind, name, rows):
    frame = FULL.assign(**{name: DECISIONS[kind]})[rows]
    text = csv(frame.iloc[:, ::-1], sep=";")
    error = refusal(tmp_path, text, f"'{name}'.*contradicts.*line")
    by_ids, by_flags = (read(tmp_path, text, columns=c) for c in advised(error))
    plain = read(tmp_path, csv(FULL[rows]))
    assert by_ids.y_true.tolist() == plain.y_true.tolist()
    assert by_ids.y_score.tolist() == plain.y_score.tolist()
    assert f"'{name}'" in repr(by_ids)
    result = evaluate_verification(
        by_flags.y_true,
        by_flags.y_score * (1 - 2 * (kind in ("distances", "impostors"))),
        labels=by_flags.labels,
    )
    assert (result.summary("eer")["eer"] == 0) == (kind != "impostors")


def test_flags_of_each_probes_best_match(tmp_path):
    best = FULL.score == FULL.groupby("probe_id").score.transform("max")
    refusal(tmp_path, csv(FULL.assign(match=best)), "'match' contradicts")


def test_flags_that_agree_with_the_ids_are_quiet(tmp_path):
    table = read(tmp_path, csv(FULL.assign(match=SAME, is_impostor=~SAME)))
    assert table.labels.tolist() == IDS


@pytest.mark.parametrize("strength", [0, 10], ids=["poor", "faultless"])
@pytest.mark.parametrize("names", ["probe gallery", "query_idx gallery_idx"])
def test_flags_of_samples_against_all_samples_are_quiet(tmp_path, strength, names):
    people = np.arange(N) // 4
    is_mate = people[:, None] == people
    scores = np.where(np.eye(N), 20, SCORES + strength * is_mate)
    frame = FULL.assign(score=scores.ravel(), label=is_mate.ravel())
    table = read(tmp_path, csv(frame, header=[*names.split(), "score", "label"]))
    assert np.array_equal(table.y_true[:, None] == table.labels, is_mate)


def test_sides_that_number_their_own_samples_are_quiet(tmp_path):
    lines = [f"{i},{j},{s},{i % 5 == j // 4}\n" for (i, j), s in np.ndenumerate(SCORES)]
    table = read(tmp_path, "query_idx,gallery_idx,score,label\n" + "".join(lines))
    assert (table.y_true[:, None] == table.labels).sum() == 4 * N


def test_decisions_without_ids(tmp_path):
    text = csv(FULL[["score"]].assign(match=FULL.score > 0.5))
    error = refusal(tmp_path, text, "'match'.*threshold")
    assert read(tmp_path, text, columns=advised(error)[0]).y_true.sum() > N
    faultless = pd.DataFrame({"score": FULL.score + 2 * SAME, "match": SAME})
    assert read(tmp_path, csv(faultless)).y_true.sum() == N


TRIALS = [
    [f"id{i}/a", f"id{i + 20 * (i > 3)}/b", "1" if i < 4 else "0", str(score)]
    for i, score in enumerate([0.8, 0.6, 0.3, 0.7, 0.5, 0.1, -0.2, 0.2])
]
SELF_PAIR = ["id9/a", "id9/a", "1", "1.0"]


@pytest.mark.parametrize(("rows", "eer"), [(TRIALS, 0.25), ([*TRIALS, SELF_PAIR], 0.2)])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 1, 3), (0, 1, 3, 2)])
@pytest.mark.parametrize("words", ["0 1", "nontarget target", "False True"])
@pytest.mark.parametrize(
    "header", [[], [["enrol", "test", "label", "score"]]], ids=bool
)
def test_two_ids_a_flag_and_a_score(tmp_path, rows, eer, order, words, header):
    rows = [[a, b, words.split()[int(flag)], score] for a, b, flag, score in rows]
    text = as_text([[row[i] for i in order] for row in header + rows], " ")
    table = read(tmp_path, text)
    result = evaluate_verification(table.y_true, table.y_score)
    assert result.summary("eer")["eer"] == pytest.approx(eer)


def test_flags_that_come_sorted(tmp_path):
    rows = [[f"u{i}", f"v{i}", str(int(i < 500)), "0.5"] for i in range(1000)]
    assert read(tmp_path, as_text([SELF_PAIR, *rows], " ")).y_true.sum() == 501


def test_bobs_samples_may_be_numbered_0_and_1(tmp_path):
    rows = [[g, p, n, "0.5"] for p in "abc" for n in "01" for g in "abc"]
    assert read(tmp_path, as_text(rows, " ")).y_score.shape == (6, 3)
    error = refusal(tmp_path, text := as_text(rows[1:], " "), "column 3")
    assert options_of(error)[-1] == "format='bob'"
    assert read(tmp_path, text, format="bob").y_true.sum() == 5


@pytest.mark.parametrize(
    "line", ["{i} {flag} {score}", "{a} {b} x {flag} {score}", "{a} {b} {whole} {flag}"]
)
def test_flags_in_other_places_are_refused_with_their_position(tmp_path, line):
    lines = [
        line.format(i=i, a=a, b=b, flag=flag, score=score, whole=10 + i) + "\n"
        for i, (a, b, flag, score) in enumerate([*TRIALS, SELF_PAIR])
    ]
    columns, *_ = advised(refusal(tmp_path, text := "".join(lines), "genuine pairs"))
    assert read(tmp_path, text, columns=columns).y_true.sum() == 5


def test_four_columns_in_another_order_than_bobs(tmp_path):
    rows = [f"{p} {n} {g} 0.5\n" for p in range(9) for n in (1, 2) for g in range(9)]
    (columns,) = advised(refusal(tmp_path, text := "".join(rows), "column 1.*column 3"))
    assert read(tmp_path, text, columns=columns).y_score.shape == (18, 9)


def test_self_pair_is_no_ground_truth(tmp_path):
    rows = [*TRIALS, SELF_PAIR]
    text = as_text([[a, b, score] for a, b, _, score in rows])
    refusal(tmp_path, text, "line 9.*itself")
    text = as_text([["probe", "gallery", "gleich", "score"], *rows])
    (columns,) = advised(refusal(tmp_path, text, "itself.*'gleich'"))
    assert read(tmp_path, text, columns=columns).y_true.sum() == 5


def trials(n, names="image1 image2"):
    rng = np.random.default_rng(0)
    first, second = names.split()
    return pd.DataFrame(
        {
            "split": "test",
            first: [f"u{i // 3}.png" for i in range(n)],
            second: [f"v{i}.png" for i in rng.permutation(n)],
            "label": rng.integers(2, size=n),
            "cosine_similarity": rng.random(n),
        }
    )


def stacked(frame, name, values=("lossA", "lossB")):
    return pd.concat([frame.assign(**{name: value}) for value in values])


@pytest.mark.parametrize("n", [8, 3000])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("objective", "AB"),
        ("model_name", "ABC"),
        ("dim", (64, 128)),
        ("lr", (0.1, 0.5)),
    ],
)
@pytest.mark.parametrize("way", ["stacked", "interleaved", "numbered", "spaced"])
def test_models_stacked_in_one_list(tmp_path, n, name, values, way):
    frame = stacked(trials(n), name, values)
    frame = frame.sort_index() if way == "interleaved" else frame
    text = csv(frame.reset_index(drop=True), index=way == "numbered")
    text = text.replace(",", ", ") if way == "spaced" else text
    (columns,) = advised(refusal(tmp_path, text, f"repeat.*'{name}'"))
    assert read(tmp_path, text, columns=columns).y_score.size == n * len(values)


@pytest.mark.parametrize("name", ["objective", "model", "model_name"])
@pytest.mark.parametrize("format", [None, "pairs"])
def test_models_stacked_in_a_long_table(tmp_path, name, format):
    text = csv(stacked(FULL, name))
    message = refusal(tmp_path, text, f"'{name}'", format=format)
    assert read(tmp_path, text, columns=advised(message)[0]).y_score.size == 2 * N * N


def test_stack_with_a_model_that_broke_off(tmp_path):
    frame = stacked(trials(30), "objective", "ABC")[:-25]
    refusal(tmp_path, csv(frame), "'objective'")


@pytest.mark.parametrize("header", [True, False])
def test_doubled_list_that_broke_off(tmp_path, header):
    frame = pd.concat([trials(600).drop(columns="split")] * 2)[:-3]
    refusal(tmp_path, csv(frame, header=header), "repeat")


def test_enrolled_models_against_all_segments_are_quiet(tmp_path):
    header = ["model", "segment", "score", "label"]
    text = csv(
        FULL.assign(label=SAME).assign(channel=np.arange(N * N) % 2),
        header=[*header, "channel"],
    )
    assert read(tmp_path, text).y_true.sum() == N


def test_stacked_models_without_ids_or_without_names(tmp_path):
    frame = stacked(trials(30), "model")
    refusal(tmp_path, csv(frame[["model", "label", "cosine_similarity"]]), "'model'")
    refusal(tmp_path, csv(frame.drop(columns="model")), "repeat")
    text, impostors = csv(frame.drop(columns="label")), save(tmp_path, "0.5\n", "other")
    refusal(tmp_path, text, "'model'", impostors=impostors)


@pytest.mark.parametrize("n", [60, 3000])
def test_lists_that_repeat_no_model_are_quiet(tmp_path, n):
    frame, rng = trials(n), np.random.default_rng(1)
    people = rng.integers(5, size=(2, n))
    scores = frame[["label", "cosine_similarity"]]
    for other in (
        frame.assign(fold=np.arange(n) % 10, group=rng.choice(["m", "w"], n)),
        pd.concat([frame, frame[:3]]),
        scores.assign(fold=np.arange(n) // 6, number=np.arange(n) % 6),
        scores.assign(id1=people[0], id2=people[1], light=rng.integers(2, size=n)),
        scores.assign(
            who=np.arange(n) // 6, label=np.arange(n) % 2, take=np.arange(n) % 3
        ),
    ):
        assert len(read(tmp_path, csv(other)).y_true) == len(other)


def test_several_enrolled_models_of_each_identity_are_quiet(tmp_path):
    frame = pd.concat([FULL.assign(model_name=FULL.gallery_id + end) for end in "ab"])
    assert read(tmp_path, csv(frame)).y_score.shape == (N, 2 * N)
