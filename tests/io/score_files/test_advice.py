"""Files as pandas and NumPy write them, and where our advice about them leads."""

import io
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.io.score_files.tables import advised, read, refusal

RNG = np.random.default_rng(0)
GENUINE = np.arange(120) % 3 == 0
PAIRS = pd.DataFrame(
    {
        "one": [f"a{i}.jpg" for i in range(120)],
        "other": [f"b{i}.jpg" for i in range(120)],
        "truth": GENUINE.astype(int),
        "score": (RNG.normal(size=120) + GENUINE).round(4),
    }
)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("decision", "truth", "flags"),
    [
        ("match", "label", GENUINE),
        ("verified", "really", GENUINE),
        ("match", "is_impostor", ~GENUINE),
    ],
)
def test_advice_names_the_truth_and_not_the_decisions(
    tmp_path, step, decision, truth, flags
):
    columns = {decision: PAIRS.score > 0.5, "score": PAIRS.score, truth: flags}
    text = pd.DataFrame(columns).iloc[:, ::step].to_csv(index=False)
    advice, *_ = advised(refusal(tmp_path, text, "line [12]"))
    assert_array_equal(read(tmp_path, text, columns=advice).y_true, GENUINE)


def test_an_unclear_name_in_the_header_of_savetxt(tmp_path):
    stream = io.StringIO()
    rows = np.column_stack([~GENUINE, PAIRS.score])
    np.savetxt(stream, rows, header="fraud,distance", delimiter=",")
    error = refusal(tmp_path, stream.getvalue(), "line 1: 'fraud'")
    table = read(tmp_path, stream.getvalue(), columns=advised(error)[1])
    assert_array_equal(table.y_true, GENUINE)


@pytest.mark.parametrize("order", list(permutations(PAIRS)), ids=" ".join)
def test_flags_and_scores_in_any_column_without_a_header(tmp_path, order):
    text = PAIRS[list(order)].to_csv(index=False, header=False, sep=" ")
    table = read(tmp_path, text)
    assert_array_equal(table.y_true, GENUINE)
    assert_array_equal(table.y_score, PAIRS.score)
    refusal(tmp_path, text * 2, "repeat")


def test_an_index_of_angles_on_both_sides_of_the_scores(tmp_path):
    people = [f"s{i}" for i in range(8)]
    index = pd.MultiIndex.from_product([people, [-22.5, 0, 22.5]], names=["id", "yaw"])
    text = pd.DataFrame(RNG.random((24, 8)), index, people).to_csv()
    error = refusal(tmp_path, text, "column 2: 'yaw'")
    assert read(tmp_path, text, columns=advised(error)[0]).labels.tolist() == people
