"""Each statistic reaches results, intervals, scorers and the command line."""

import json
import re

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

import skcmc
from skcmc._cli import main
from tests.detection.scenes import A, detections, objects, quiet, random_scenes

Y = np.r_[np.repeat(np.arange(20), 3), np.arange(20, 40)]
X = np.random.default_rng(0).integers(9, size=(80, 40)) + 10 * np.eye(40)[Y]
ARGUMENTS = {
    "<k>": "2",
    "<rate>": "0.5",
    "<prior>": "0.5",
    "<fppi>": "0.5",
    "<percent>": "75",
    "<size>": "small",
    "<frequency>": "rare",
}


def offered(look_up):
    """List the names that the error for an unknown one offers, with arguments."""
    with pytest.raises(ValueError, match="Choose from") as caught:
        look_up("unknown")
    names = re.search(r"Choose from (.*?)\.", str(caught.value))[1]
    return re.sub("<.*?>", lambda key: ARGUMENTS[key[0]], names).split(", ")


OF_RANKS = offered(skcmc.evaluate_reid([0, 1], 1 - np.eye(2)).summary)
OF_PAIRS = offered(skcmc.evaluate_verification([0, 1], [0.2, 0.7]).summary)
OF_BOXES = offered(skcmc.evaluate_detections(objects(A), detections((A, 1))).summary)
OF_PAIRS.remove("cllr")  # which takes no distances
OF_RANKS = [name for name in OF_RANKS if name not in ("fpir", "fnir")]
OF_PAIRS = [name for name in OF_PAIRS if name not in ("far", "frr")]


@pytest.mark.filterwarnings("ignore:The error of min_dcf")
@pytest.mark.parametrize("name", OF_RANKS + OF_PAIRS)
def test_a_statistic_of_recognition(name, tmp_path, capsys):
    is_pairs = name in OF_PAIRS
    evaluate = skcmc.evaluate_verification if is_pairs else skcmc.evaluate_reid
    result = evaluate(Y, skcmc.PairwiseDistances(X))
    value = result.summary(name)[name]
    low, high = result.confidence_interval(name, n_resamples=50, random_state=0)
    assert low < value <= high

    is_loss = name.startswith(("eer", "min_"))
    scored = "neg_" * is_loss + name
    if name != "min_cllr":
        score = skcmc.EmbeddingScorer(scored)(FunctionTransformer(), X, Y)
        assert score == (-value if is_loss else value)
    else:
        with pytest.raises(ValueError, match=scored):
            skcmc.EmbeddingScorer(scored)

    path = tmp_path / "distances.npz"
    np.savez(path, y_score=np.linalg.norm(X[:, None] - X, axis=2), y_true=Y, labels=Y)
    main(["cmc", str(path), "--reid", "--leave-one-out", "--json", "--statistic", name])
    assert json.loads(capsys.readouterr().out)[0][name] == pytest.approx(value)


def test_scorers_and_the_command_line_keep_enough_places(tmp_path, capsys):
    result = skcmc.evaluate_reid(Y, skcmc.PairwiseDistances(X), max_cutoff=500)
    value = result.summary("ndcg@500")["ndcg@500"]
    assert skcmc.EmbeddingScorer("ndcg@500")(FunctionTransformer(), X, Y) == value
    path = tmp_path / "distances.npz"
    np.savez(path, y_score=np.linalg.norm(X[:, None] - X, axis=2), y_true=Y, labels=Y)
    flags = ["--reid", "--leave-one-out", "--json", "--statistic", "ndcg@500"]
    main(["cmc", str(path), *flags])
    assert json.loads(capsys.readouterr().out)[0]["ndcg@500"] == pytest.approx(value)


@quiet
@pytest.mark.parametrize("name", OF_BOXES)
def test_a_statistic_of_detection(name):
    result = skcmc.evaluate_detections(
        *random_scenes(1, n_images=30),
        protocol="coco",
        label_frequencies=dict(enumerate("rrf")),
    )
    at = {"score_threshold": 0.3}
    low, high = result.confidence_interval(name, n_resamples=50, random_state=0, **at)
    assert low < result.summary(name, **at)[name] < high


@pytest.mark.parametrize(
    "names", [["rank1", "rank5"], ["rank1", "map", "minp"], ["auc"]]
)
def test_a_scorer_computes_each_distance_once(names):
    calls = []

    def metric(a, b):
        calls.append(1)
        return abs(a - b).sum()

    skcmc.EmbeddingScorer(names, metric=metric)(FunctionTransformer(), X[:30], Y[:30])
    assert 0 < len(calls) <= 30 * 30
