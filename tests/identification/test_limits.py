"""Answers that would take gigabytes are refused, with a way out."""

import numpy as np
import pytest

import skcmc


def test_a_curve_of_too_many_ranks():
    y, scores = [0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9]
    with pytest.raises(ValueError, match="max_rank"):
        skcmc.cmc_from_roc(y, scores, gallery_size=10**8)
    _, rates = skcmc.cmc_from_roc(y, scores, gallery_size=10**8, max_rank=2)
    assert rates == pytest.approx([0.5, 0.5])


def test_a_confusion_matrix_of_too_many_identities():
    y = np.arange(30_000)
    lists = skcmc.Candidates(np.ones((len(y), 1)), y[:, None], leave_one_out=False)
    result = skcmc.evaluate_reid(y, lists, labels=y)
    with pytest.raises(ValueError, match=r"30,000 identities .* rows\(\)"):
        result.confusion_matrix()
