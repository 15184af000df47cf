"""Files of other tools are read right, or refused without a guess at their columns."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from skcmc import cmc_rank_k, evaluate_verification
from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import advised, options_of, read, refusal, save
from tests.io.score_files.test_arrays import USUAL, as_bytes, matlab_string

# At a threshold of 0, one of five of each kind is on the wrong side.
BONA_FIDE, SPOOFED = [2.5, 1.5, 1.25, 0.5, -0.5], [0.25, -0.75, -1.5, -2.25, -3.5]
COUNTERMEASURE = [("-", "bonafide", score) for score in BONA_FIDE]
COUNTERMEASURE += [(f"A0{i % 3}", "spoof", s) for i, s in enumerate(SPOOFED)]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "UTT_{0} {1} {2} {3}"),
        ("", "UTT_{0} {2} {3}"),
        ("", "UTT_{0} {3} {2}"),
        ("", "{2} {3}"),
        ("", "LA_0039 UTT_{0} - {1} {2} {3}"),
        ("filename\tcm-score\tcm-label\n", "UTT_{0}\t{3}\t{2}"),
        ("utt,attack,key,score\n", "UTT_{0},{1},{2},{3}"),
    ],
)
@pytest.mark.parametrize("case", [str, str.upper, str.title])
@pytest.mark.parametrize("step", [1, -1])
def test_spoofing_countermeasure(tmp_path, header, line, case, step):
    lines = [
        line.format(i, attack, case(kind), score)
        for i, (attack, kind, score) in enumerate(COUNTERMEASURE[::step])
    ]
    table = read(tmp_path, header + "\n".join(lines))
    assert table.y_score[table.y_true].tolist() == BONA_FIDE[::step]
    assert table.pair_ids is None
    assert evaluate_verification(table.y_true, table.y_score).eer == pytest.approx(0.2)


@pytest.mark.parametrize("header", ["", "source key score\n"])
@pytest.mark.parametrize("case", [str, str.upper])
def test_speaker_verifier_under_attack(tmp_path, header, case):
    rows = ["bonafide target 3.5", "bonafide nontarget -0.5", "A01 spoof 1.25"]
    rows += ["bonafide target 1.5", "bonafide nontarget 0.75", "A02 spoof 2.5"]

    def text(left_out=None):
        return header + case("\n".join(r for r in rows if r.split()[1] != left_out))

    line = 3 + bool(header)
    refusal(tmp_path, text(), f"line {line},.*leave out the lines with 'spoof'")
    table = read(tmp_path, text("spoof"))
    assert table.y_score[table.y_true].tolist() == [3.5, 1.5]
    assert table.y_score[~table.y_true].tolist() == [-0.5, 0.75]
    table = read(tmp_path, text("nontarget").replace(case("spoof"), "nontarget"))
    assert table.y_score[table.y_true].tolist() == [3.5, 1.5]
    assert table.y_score[~table.y_true].tolist() == [1.25, 2.5]


RNG = np.random.default_rng(0)
Y = np.arange(24) % 6
X = RNG.normal(size=(6, 6))[Y] + RNG.normal(size=(24, 6))


@pytest.mark.parametrize("kind", ["npz", "mat"])
@pytest.mark.parametrize(
    "names", ["embeddings labels", "X y", "face_features ids", "vectors person"]
)
def test_one_set_of_embeddings_is_leave_one_out(tmp_path, kind, names):
    arrays = dict(zip(names.split(), (X, Y), strict=True))
    content = as_bytes(kind, arrays | {"paths": [f"{i}.jpg" for i in range(24)]})
    # There are as many features as identities, so the shape would suit scores too.
    assert "metric='cosine'" in options_of(refusal(tmp_path, content, "features"))
    table = read(tmp_path, content, metric="cosine")
    nearest = (cdist(X, X, "cosine") + 9 * np.eye(24)).argmin(axis=1)
    rank1 = cmc_rank_k(table.y_true, table.y_score, labels=table.labels, fusion=None)
    assert rank1 == pytest.approx(np.mean(Y[nearest] == Y))
    assert rank1 < 1


def trec_run(document="NEWS-{}", separator=" "):
    return "".join(
        f"{q} Q0 {document.format(q * 100 + k)} {k} {9.5 - k} mine\n"
        for q in (3, 4, 5)
        for k in range(1, 6)
    ).replace(" ", separator)


EMBEDDINGS = pd.DataFrame(X).add_prefix("f")
LFW_PAIRS = "1\t2\nAnn_Lee\t1\t2\nBo_Chen\t1\t3\nAnn_Lee\t1\tCy_Diaz\t1\n"
LFW_PAIRS += "Bo_Chen\t2\tDan_Wu\t1\n"
UNREAD = {
    "TREC": (trec_run(), "'Q0'"),
    "TREC, tabs": (trec_run(separator="\t"), "'Q0'"),
    "TREC, numbers": (trec_run("{}"), "'Q0'"),
    "embeddings": (EMBEDDINGS.assign(label=Y).to_csv(index=False), "'f0'"),
    "embeddings, ids first": (EMBEDDINGS.set_index(Y).to_csv(), "'f0'"),
    "embeddings, names": (pd.DataFrame(X, [f"s{y}" for y in Y]).to_csv(), "'0'"),
    "embeddings, no header": (EMBEDDINGS.set_index(Y).to_csv(header=False), "'0'"),
    "LFW's pairs": (LFW_PAIRS, "found 3"),
    "LFW's scores": ("0.8\n0.7\n0.2\n0.1\n", "'0.8'"),
}


@pytest.mark.parametrize("layout", UNREAD)
def test_error_says_what_was_expected_and_found(tmp_path, layout):
    text, found = UNREAD[layout]
    error = refusal(tmp_path, text, rf"scores\.csv, line \d: expected .*{found}")
    assert not advised(error)


@pytest.mark.parametrize("option", ["trials", "mates"])
@pytest.mark.parametrize(
    ("scores", "truth"),
    [
        (trec_run(), "3 0 NEWS-301 1\n3 0 NEWS-302 0\n4 0 NEWS-401 1\n"),
        ("0.8\n0.7\n0.2\n0.1\n", LFW_PAIRS),
    ],
    ids=["TREC", "LFW"],
)
def test_their_own_truth_leads_to_no_guess(tmp_path, option, scores, truth):
    second = {option: save(tmp_path, truth, "truth.txt")}
    assert not advised(refusal(tmp_path, scores, "line 1: .*begins with", **second))


@pytest.mark.parametrize("name", ["q_pids", "g_pids"])
def test_ids_that_are_matlab_strings(tmp_path, name):
    others = {key: value for key, value in USUAL.items() if key != name}
    path = save(tmp_path, as_bytes("mat", others) + matlab_string(name))
    with pytest.raises(ReadError, match=rf"Not read: '{name}'.*cellstr"):
        read_scores(path)
