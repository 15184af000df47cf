"""Errors and warnings carry their options, across processes too."""

import pickle

import numpy as np
import pytest

from skcmc import EvaluationWarning, cmc_rank_k
from tests.private import Option, as_flag, parts_of


def test_an_error_keeps_its_options_in_a_pickle():
    scores, labels = [[np.inf, -np.inf, 1]], ["{a}", "{a}", "b"]
    with pytest.raises(ValueError, match=r"'{a}'.*fusion='best'") as caught:
        cmc_rank_k(["b"], scores, labels=labels)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(caught.value)
    assert Option("fusion", "best") in parts_of(error)


def test_a_warning_carries_its_fix():
    with pytest.warns(EvaluationWarning) as caught:
        cmc_rank_k([1, 3], [[0.9, 0.1], [0.5, 0.4]], labels=[1, 2])
    assert Option("unmatched", "miss") in parts_of(caught[0].message)


@pytest.mark.parametrize(
    ("given", "flag"),
    [
        (Option("score_type", "distance"), "--distance"),
        (Option("iou_threshold", 0.75), "--iou 0.75"),
        (Option("fusion", None), "--fusion none"),
        (Option("box_format", ("xyxy", "xywh")), "--box-format xyxy,xywh"),
        (Option("junk_label", "not known"), "--junk-label 'not known'"),
        (Option("image_sizes"), "--image-sizes"),
    ],
)
def test_flags(given, flag):
    assert as_flag(given) == flag
