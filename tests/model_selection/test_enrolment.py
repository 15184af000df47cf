"""Splits that leave a classifier nobody to recognise, and ordinary ones that do not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_score,
    learning_curve,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from skcmc import (
    CMCScorer,
    EmbeddingScorer,
    EvaluationWarning,
    GalleryClassifier,
    IdentityKFold,
)

# As in the ORL faces: forty people with ten samples each, in order.
X, Y = make_blobs(400, n_features=8, centers=40, shuffle=False, random_state=0)
MODEL = GalleryClassifier(fusion=None)
scorings = pytest.mark.parametrize("scoring", [CMCScorer(), None])


@scorings
@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (IdentityKFold(), None),
        (GroupKFold(2), Y),
        (GroupShuffleSplit(2, random_state=0), Y),
        (LeaveOneGroupOut(), Y),
        (KFold(4), None),
    ],
)
def test_no_test_identity_is_enrolled(cv, groups, scoring):
    options = {"groups": groups, "cv": cv, "error_score": "raise"}
    with pytest.raises(ValueError, match=r"enrolled.*EmbeddingScorer"):
        cross_val_score(MODEL, X, Y, scoring=scoring, **options)
    unchecked = CMCScorer(check_input=False)
    assert_array_equal(cross_val_score(MODEL, X, Y, scoring=unchecked, **options), 0)


@scorings
def test_only_the_identity_on_the_edge_of_a_fold_is_enrolled(scoring):
    with pytest.warns(EvaluationWarning, match="StratifiedKFold") as caught:
        scores = cross_val_score(MODEL, X, Y, cv=KFold(3), scoring=scoring)
    assert "4 of 134" in str(caught[0].message)
    assert scores[0] == pytest.approx(4 / 134)


def test_both_ways_out_work():
    unseen = cross_val_score(
        StandardScaler(), X, Y, cv=IdentityKFold(), scoring=EmbeddingScorer()
    )
    enrolled = cross_val_score(MODEL, X, Y, cv=StratifiedKFold(), scoring=CMCScorer())
    assert min(*unseen, *enrolled) > 0.9


@scorings
def test_ordinary_splits_are_quiet_and_score_as_accuracy(scoring):
    def scores(model, scoring):
        singletons = cross_val_score(
            model, X[9:21], Y[9:21], cv=LeaveOneOut(), scoring=scoring
        )
        sessions = cross_val_score(
            model, X, Y, groups=np.arange(400) % 2, cv=GroupKFold(2), scoring=scoring
        )
        _, _, few_enrolled = learning_curve(
            model, X, Y, train_sizes=[15], cv=2, scoring=scoring
        )
        return np.hstack([singletons, sessions, *few_enrolled])

    assert_allclose(scores(MODEL, scoring), scores(KNeighborsClassifier(1), "accuracy"))
