"""Small inputs on which other tools go wrong."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import skcmc
from skcmc import EvaluationWarning, cmc_rank_k, evaluate_identification, evaluate_reid


def test_columns_of_unknown_identity():
    scores = [[0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    with pytest.raises(ValueError, match=r"labels.*CMCScorer"):
        cmc_rank_k([1, 2], scores)
    assert cmc_rank_k([1, 2], scores, labels=[0, 1, 2]) == 1
    assert cmc_rank_k([1, 2], scores, labels=[1, 2, 3]) == 0


def test_two_columns_for_two_identities():
    assert cmc_rank_k([0, 1], [[0.7, 0.3], [0.2, 0.8]]) == 1


def test_constant_scores_are_chance():
    for labels in itertools.permutations([1, 2, 3, 4]):
        assert_allclose(
            skcmc.cmc_curve([1], [[1, 1, 1, 1]], labels=labels)[1], [0.25, 0.5, 0.75, 1]
        )


def test_score_on_the_cut_is_a_tie():
    assert cmc_rank_k([0, 1], [0.5, 0.5]) == 0.5
    assert cmc_rank_k([0, 1], [0.0, 2.0]) == 0.75


def test_probe_without_a_mate():
    search = {
        "y_true": [1, 3],
        "y_score": [[0.1, 0.9], [0.5, 0.6]],
        "labels": [1, 2],
        "score_type": "distance",
    }
    with pytest.warns(EvaluationWarning, match="1 of 2 probes") as caught:
        assert cmc_rank_k(**search) == 0.5
    assert caught[0].filename == __file__
    result = evaluate_identification(**search, unmatched="ignore")
    assert (result.rank_k(1), result.n_unmatched, result.n_probes) == (1, 1, 1)
    assert "rank1 of mated probes  1.0000" in repr(
        evaluate_identification(**search, unmatched="miss")
    )
    with pytest.raises(ValueError, match="1 of 2 probes"):
        cmc_rank_k(**search, unmatched="raise")


def test_camera_rule():
    result = evaluate_reid(
        [1, 2],
        [[0.1, 0.2, 0.3], [0.1, 0.3, 0.2]],
        labels=[1, 1, 2],
        cameras=[0, 0],
        gallery_cameras=[0, 1, 1],
    )
    assert_allclose(result.cmc_curve()[1], [0.5, 1, 1])
    assert result.mean_average_precision == 0.75


def test_one_camera():
    distances = [[0.1, 0.9], [0.8, 0.2]]
    with pytest.raises(ValueError, match="camera rule"):
        evaluate_reid(
            [1, 2], distances, labels=[1, 2], cameras=[0, 0], gallery_cameras=[0, 0]
        )
    assert evaluate_reid([1, 2], distances, labels=[1, 2]).rank_k(1) == 1


def test_step_and_trapezoid():
    step, trapezoid = (
        evaluate_reid([1], [[0.1, 0.2, 0.3, 0.4]], labels=[2, 1, 3, 1], method=method)
        for method in ("step", "trapezoid")
    )
    assert step.summary(["map", "minp"]) == {"map": 0.5, "minp": 0.5}
    assert trapezoid.mean_average_precision == pytest.approx(1 / 3)


@pytest.mark.parametrize("kind", [int, str, float])
def test_junk_and_distractor(kind):
    result = evaluate_reid(
        [kind(1)], [[0.1, 0.2, 0.3]], labels=[kind(i) for i in (-1, 0, 1)]
    )
    assert (result.probe_ranks[0], result.mean_average_precision) == (2, 0.5)


@pytest.mark.parametrize(("ties", "expected"), [("average", 0.75), ("group", 0.5)])
def test_tied_average_precision(ties, expected):
    result = evaluate_reid([1], [[1, 1]], labels=[1, 2], ties=ties)
    assert result.mean_average_precision == pytest.approx(expected, abs=1e-15)


def test_mate_must_be_first_as_well_as_accepted():
    scores = [[0.9, 0.1], [0.7, 0.8], [0.6, 0.2], [0.3, 0.1]]
    assert skcmc.dir_at_fpir([1, 1, 8, 9], scores, labels=[1, 2], fpir=0.5) == 0.5


@pytest.mark.parametrize("fusion", ["median", "mean"])
@pytest.mark.parametrize(
    ("dtype", "row"),
    [
        (np.uint8, [200, 255, 100, 150]),
        (np.int8, [127, 127, -128, 5]),
        (np.float16, [2048, 2050, 2048, 2048]),
        (np.float16, [60000, 60032, 60000, 60000]),
        (np.float32, [2**24, 2**24 + 2, 2**24, 2**24]),
        (np.float64, [1.7e308, 1.6e308, 1.5e308, 1.5e308]),
        (np.int64, [2**60 + 2, 2**60 + 2, 2**60, 2**60]),
        (bool, [True, False, False, False]),
    ],
)
def test_fusion_neither_overflows_nor_rounds(dtype, row, fusion):
    if dtype is np.int64 and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("no float holds these integers on this platform")
    assert (
        cmc_rank_k([1], np.array([row], dtype), labels=[1, 1, 2, 2], fusion=fusion) == 1
    )


def test_equal_scores_fuse_to_a_tie():
    assert cmc_rank_k([1], [[0.1] * 4], labels=[1, 1, 1, 2], fusion="mean") == 0.5


@pytest.mark.parametrize(
    ("frame", "series"), [(pd.DataFrame, pd.Categorical), (pl.DataFrame, pl.Series)]
)
def test_frames_name_their_columns(frame, series):
    assert (
        cmc_rank_k(series(["a", "b"]), frame({"b": [0.1, 0.9], "a": [0.8, 0.2]})) == 1
    )
    assert cmc_rank_k(series(["a", "b", "b"]), frame(np.eye(2)[[0, 1, 1]])) == 1


def test_memory_map(tmp_path):
    np.save(tmp_path / "scores.npy", np.eye(3))
    assert cmc_rank_k([0, 1, 2], np.load(tmp_path / "scores.npy", mmap_mode="r")) == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_rows_fill_a_frame(frame):
    y, scores = ["a", "b", "c"], [[0.9, 0.1, 0.0], [0.6, 0.4, 0.1], [0.1, 0.2, 0.7]]
    ranks = frame(evaluate_identification(y, scores).rows())
    assert list(ranks["rank"]) == [1, 2, 1]
    assert list(ranks["best_non_mate_score"]) == [0.1, 0.6, 0.2]
    assert list(
        frame(skcmc.evaluate_verification(y, scores).rows())["worst_genuine"]
    ) == [0.9, 0.4, 0.7]
    assert list(frame(skcmc.menagerie(y, scores).rows())["identity"]) == y


def test_names_stay_text_in_tables():
    zoo = skcmc.menagerie(["<b>", "a\x1b[2J", "c"], [[9, 1, 1], [2, 6, 2], [3, 3, 4]])
    assert "&lt;b&gt;" in zoo._repr_html_()
    assert "\x1b" not in repr(zoo)


@pytest.mark.parametrize("small", [5, -5])
def test_hashes_as_identities(small):
    ids = [2**63 + 1, 2**63 + 2, small]
    result = evaluate_identification(ids, np.eye(3)[[1, 0, 2]], labels=ids)
    assert result.rank_k(1) == pytest.approx(1 / 3)
    assert result.confusion_matrix().shape == (3, 3)


def test_columns_of_a_pivot_are_names():
    scores = pd.DataFrame(np.eye(3), columns=pd.Index([0, 1, 2], name="gallery"))
    assert cmc_rank_k([0, 1, 7], scores, unmatched="miss") == pytest.approx(2 / 3)


def test_lists_of_arrays_without_a_dimension():
    y = [np.array(0.0), np.array(1.0)]
    assert cmc_rank_k(y, np.eye(2)) == 1


def test_one_huge_distance_is_no_zero_diagonal():
    distances = 1 - 0.5 * np.eye(5)
    distances[0, 1] = 1e9
    assert cmc_rank_k(range(5), distances, score_type="distance") == 1
