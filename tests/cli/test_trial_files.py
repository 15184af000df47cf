"""Keys, several models' columns, saved arrays, and error bars over people."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from skcmc import PairwiseDistances, evaluate_reid, evaluate_verification

SCORES = [0.8, 0.6, 0.3, 0.7, 0.5, 0.1, -0.2, 0.2]
BARS = "--statistic eer --error-bars --json"


def write(name, line, header=""):
    lines = (
        line.format(
            a=f"u{i}.wav",
            b=f"v{i}.wav",
            speaker=f"spk{i % 2}",
            score=score,
            distance=round(1 - score, 1),
            bit=int(i < 4),
            kind="target" if i < 4 else "nontarget",
            yes="Yes" if i < 4 else "No",
        )
        for i, score in enumerate(SCORES)
    )
    Path(name).write_text(header + "\n".join(lines))


@pytest.mark.parametrize(
    "arguments",
    [
        "kaldi --trials trials",
        "joined",
        "for_eer",
        "voxsrc --trials list",
        "genuine.npy --impostors impostor.npy",
        "same.csv",
        "models.csv --column genuine=decision --column distance=netA_cosine",
    ],
)
def test_ordinary_files(run, arguments):
    write("kaldi", "{speaker} {b} {score}")
    write("trials", "{speaker} {b} {kind}")
    write("joined", "{speaker} {b} {score} {kind}")
    write("for_eer", "{score} {kind}")
    write("voxsrc", "{score} {a} {b}")
    write("list", "{bit} {a} {b}")
    write(
        "same.csv",
        "{a},{b},{bit},{score}",
        "image1,image2,same_identity,cosine_similarity\n",
    )
    write(
        "models.csv",
        "{a},{b},{yes},{distance},0.5",
        "file_x,file_y,decision,netA_cosine,netB_cosine\n",
    )
    np.save("genuine.npy", SCORES[:4])
    np.save("impostor.npy", SCORES[4:])
    outcome = run(f"cmc {arguments} {BARS}")
    assert outcome.models[0]["eer"] == 0.25
    assert "warning" not in outcome.err
    has_ids = not arguments.startswith(("for_eer", "genuine"))
    assert ("independent" not in outcome.err) == has_ids


@pytest.fixture
def features(run):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 8
    return rng.normal(size=(8, 4))[y] + rng.normal(size=(40, 4)), y


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "chebyshev"])
def test_features(run, features, metric):
    X, y = features
    y[-1], cameras = -1, np.arange(40) % 3
    query = {"query_f": X[:8], "query_label": y[:8], "query_cam": cameras[:8]}
    gallery = {"gallery_f": X[8:], "gallery_label": y[8:], "gallery_cam": cameras[8:]}
    savemat("r.mat", query | gallery)
    assert "--metric cosine" in run("cmc r.mat --reid").error
    (model,) = run(f"cmc r.mat --reid --metric {metric} --json").models
    result = evaluate_reid(
        y[:8],
        PairwiseDistances(X[:8], X[8:], metric=metric),
        labels=y[8:],
        cameras=cameras[:8],
        gallery_cameras=cameras[8:],
    )
    assert model["map"] == pytest.approx(result.summary()["map"])


def test_one_set_of_features(run, features):
    X, y = features
    np.savez("one.npz", features=X, labels=y)
    assert "--metric cosine" in run("cmc one.npz").error
    command = "cmc both.npz --metric cosine --leave-one-out --statistic map --json"
    np.savez("both.npz", query_f=X, gallery_f=X, query_label=y, gallery_label=y)
    result = evaluate_reid(y, PairwiseDistances(X, metric="cosine"))
    assert run(command).models[0]["map"] == pytest.approx(result.summary()["map"])
    np.savez("both.npz", query_f=X, gallery_f=X + 1, query_label=y, gallery_label=y)
    assert "same features" in run(command).error


class Evaluation:
    """Twenty uneven speakers with five recordings each, in a key and a score file."""

    def __init__(self):
        rng = np.random.default_rng(0)
        pairs = np.column_stack(np.triu_indices(100, 1))
        people = pairs // 5
        kept = (people[:, 0] == people[:, 1]) | (rng.random(len(pairs)) < 0.3)
        self.pairs, self.people = pairs[kept], people[kept]
        self.genuine = self.people[:, 0] == self.people[:, 1]
        ease = rng.normal(2, 1.5, 20)[self.people[:, 0]]
        self.scores = rng.normal(size=len(ease)) + ease * self.genuine

    def save(self, flags=None, ids=None):
        ids = [f"u{a} u{b}" for a, b in self.pairs] if ids is None else ids
        flags = self.genuine if flags is None else flags
        for name, values in ("key", flags), ("a", self.scores), ("b", self.scores**3):
            lines = [f"{pair} {v}\n" for pair, v in zip(ids, values, strict=True)]
            Path(name).write_text("".join(lines[:: -1 if name == "b" else 1]))

    def interval(self, identities, flags=None):
        flags = self.genuine if flags is None else flags
        result = evaluate_verification(flags, self.scores, identities=identities)
        return pytest.approx(result.confidence_interval("eer")._asdict())


def test_error_bars_count_speakers(run):
    (trials := Evaluation()).save()
    outcome = run(f"cmc a b --trials key {BARS}")
    a, b = outcome.models
    assert a["intervals"]["eer"] == trials.interval(trials.people)
    assert a["intervals"]["eer"] != trials.interval(None)
    assert b["differences"]["eer"]["difference"] == 0
    assert "20 identities" in outcome.err


def test_sides_that_number_their_own_ids(run):
    trials = Evaluation()
    trials.save(ids=[f"{a} {(7 * b + 3) % 100}" for a, b in trials.pairs])
    outcome = run(f"cmc a --trials key {BARS}")
    assert outcome.models[0]["intervals"]["eer"] != trials.interval(None)
    assert "20 identities" in outcome.err


def test_a_wrong_flag_joins_two_speakers(run):
    trials = Evaluation()
    between = (trials.people == [0, 1]).all(axis=1)
    flags = trials.genuine.copy()
    flags[between.argmax()] = True
    trials.save(flags)
    outcome = run(f"cmc a --trials key {BARS}")
    (model,) = outcome.models
    assert model["eer"] == evaluate_verification(flags, trials.scores).summary()["eer"]
    people = np.maximum(trials.people, 1)
    people[between & ~flags, 1] = 99
    assert model["intervals"]["eer"] == trials.interval(people, flags)
    assert "19 identities" in outcome.err
    assert f"({between.sum() - 1}, " in outcome.err


def test_flags_that_connect_everybody(run):
    trials = Evaluation()
    trials.save(flags := trials.genuine | (np.arange(len(trials.scores)) % 9 == 0))
    outcome = run(f"cmc a --trials key {BARS}")
    assert outcome.models[0]["intervals"]["eer"] == trials.interval(None, flags)
    assert "independent" in outcome.err


@pytest.mark.parametrize("flags", ["", "--leave-one-out", "--reid"])
def test_embeddings_and_labels_are_leave_one_out(run, features, flags):
    X, y = features
    np.savez("one.npz", embeddings=X, labels=y)
    distances = np.linalg.norm(X[:, None] - X, axis=2) + np.diag(
        np.full(len(y), np.inf)
    )
    command = f"cmc one.npz --metric euclidean --fusion none --json {flags}"
    rank1 = np.mean(y[distances.argmin(axis=1)] == y)
    assert run(command).models[0]["rank1"] == pytest.approx(rank1)
    assert rank1 < 1
