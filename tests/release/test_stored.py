"""What a release stored opens whole, and gives the answers that it gave."""

import io
import json
import lzma
import pickle
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn import config_context

import skcmc
from tests.release.stored import DATASET, RESULTS, answers, build

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/modules.json"))
STORED = {
    f"{release.name} {name}": entry
    for release in RELEASES
    for name, entry in pickle.loads(
        lzma.decompress((release / "stored.pickle.xz").read_bytes())
    ).items()
}

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_pickled_functions_and_classes_are_found(release):
    for path, module in json.loads((release / "modules.json").read_text()).items():
        content = f"c{module}\n{path.rpartition('.')[2]}\n.".encode()
        assert pickle.loads(content) is resolve_name(path)


def as_much_as(expected, found):
    """Leave out the keys that dicts have gained."""
    if isinstance(expected, dict):
        return {key: as_much_as(value, found[key]) for key, value in expected.items()}
    if isinstance(expected, list):
        return [as_much_as(*pair) for pair in zip(expected, found, strict=True)]
    return found


@pytest.mark.parametrize("name", STORED)
def test_stored_objects_answer_as_they_did(name):
    content, expected = STORED[name]
    value = pickle.loads(content)
    assert as_much_as(expected, answers(value)) == expected
    assert answers(pickle.loads(pickle.dumps(value))) == answers(value)


def test_what_is_stored_today_answers_alike(tmp_path):
    for name, value in build(tmp_path).items():
        assert answers(pickle.loads(pickle.dumps(value))) == answers(value), name


@pytest.mark.parametrize("release", ["format1", "format2"])
def test_stored_boxes_keep_the_protocol_that_was_the_default(release):
    pair = [pickle.loads(STORED[f"{release} {n}"][0]) for n in ("truth", "detections")]
    score = skcmc.detection_average_precision_score
    assert score(*pair) == score(*pair, protocol="voc") != score(*pair, protocol="coco")


@pytest.mark.parametrize(
    ("name", "statistic"),
    [
        ("fused", "rank1"),
        ("reid", "map"),
        ("matrix", "eer"),
        ("large euclidean", "auc"),
        ("list", "d_prime"),
        ("coco", "map"),
    ],
)
def test_stored_results_give_intervals(name, statistic):
    result = pickle.loads(STORED[f"format1 {name}"][0])
    low, high = result.confidence_interval(statistic, random_state=0)
    assert low < result.summary()[statistic] < high
    assert skcmc.compare(result, result, statistic).difference == 0


@pytest.mark.parametrize(
    "name",
    [
        *("reid", "single shot", "menagerie", "list", "large matrix", "large cosine"),
        *("OperatingPoint", "truth", "coco", "ErrorBreakdown", "ScoreTable"),
    ],
)
def test_results_pickle_without_any_private_name(name):
    sought = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            sought.add(f"{module}.{name}")
            return super().find_class(module, name)

    value = pickle.loads(STORED[f"format1 {name}"][0])
    Unpickler(io.BytesIO(pickle.dumps(value))).load()
    (ours,) = (path for path in sought if "numpy" not in path)
    assert "._" not in ours


@pytest.mark.parametrize("name", ["reid", "samples", "single shot"])
@pytest.mark.parametrize("statistic", ["precision@5", "map@r", "ndcg@200"])
def test_stored_rankings_ask_to_be_evaluated_again(name, statistic):
    result = pickle.loads(STORED[f"format1 {name}"][0])
    group = result.by_group(np.zeros(len(result.y_pred)))[0]
    assert group.summary() == result.summary()
    for stored in (result, pickle.loads(pickle.dumps(result)), group):
        with pytest.raises(ValueError, match=f"{statistic}.*Evaluate again"):
            stored.summary(statistic)


@pytest.mark.parametrize("name", ["matrix", "large cosine"])
def test_stored_matrices_ask_to_be_evaluated_again(name):
    result = pickle.loads(STORED[f"format1 {name}"][0])
    with pytest.raises(ValueError, match=r"by_group.*Evaluate again"):
        result.by_group(result.rows()["identity"])


def test_a_later_format_is_refused():
    truth = pickle.loads(STORED["format1 truth"][0])
    number, state = truth.__getstate__()
    with pytest.raises(ValueError, match=f"format {number + 1}"):
        truth.__setstate__((number + 1, state))


def test_scores_that_changed_before_pickling_are_still_refused():
    matrix = np.eye(40)
    with config_context(working_memory=0.001):
        result = skcmc.evaluate_verification(range(40), matrix)
    matrix[7, 9] = 5
    stored = pickle.loads(pickle.dumps(result))
    assert stored.auc == 1
    with pytest.raises(ValueError, match="y_score"):
        stored.roc_curve()


def test_a_stored_detector_compares_with_a_new_one():
    old = pickle.loads(STORED["format1 coco"][0])
    truth, detections = skcmc.io.read_coco(DATASET, RESULTS[:20])
    new = skcmc.evaluate_detections(truth, detections, protocol="coco")
    difference = old.mean_average_precision - new.mean_average_precision
    assert np.isclose(skcmc.compare(old, new, "map").difference, difference)


@pytest.mark.parametrize("name", ["large cosine", "coco", "Comparison"])
def test_a_pickle_opens_before_skcmc_is_imported(name):
    content, _ = STORED[f"format1 {name}"]
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
    run = subprocess.run(
        [sys.executable, "-c", code],
        input=content,
        capture_output=True,
        cwd=HERE.parents[1],
    )
    assert run.stdout.decode().strip() == type(pickle.loads(content)).__name__
