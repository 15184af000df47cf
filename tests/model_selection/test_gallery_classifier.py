"""The classifier's prepared gallery, against distances from differences."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skcmc import GalleryClassifier

KINDS = {
    "real": lambda X: X,
    "single": lambda X: X.astype(np.float32),
    "far from 0": lambda X: X + 1e7,
    "whole": lambda X: X.round(),
    "large and whole": lambda X: (1000 * X).round(),
}


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "inner_product", "cityblock"]
)
@pytest.mark.parametrize("probes", KINDS)
@pytest.mark.parametrize("gallery", ["real", "far from 0", "whole"])
def test_the_nearest_identity_is_the_first_of_the_best(metric, gallery, probes):
    rng = np.random.default_rng(0)
    Y, y = KINDS[gallery](rng.normal(size=(1500, 6))), rng.integers(40, size=1500)
    Y[1200:] = Y[:300]  # the same samples under other identities
    X = KINDS[probes](rng.normal(size=(600, 6)))
    X[:50] = Y[250:300]
    model = GalleryClassifier(metric=metric, fusion="best").fit(Y, y)
    scores = model.decision_function(X)
    distances = -X @ Y.T if metric == "inner_product" else cdist(X, Y, metric)
    expected = np.column_stack([distances[:, y == c].min(axis=1) for c in range(40)])
    is_defined = ~np.isnan(expected)  # SciPy has no cosine of a zero vector
    assert_allclose(-scores[is_defined], expected[is_defined], rtol=1e-7, atol=1e-9)
    predicted = model.predict(X)
    assert_allclose(scores[np.arange(600), predicted], scores.max(axis=1), rtol=1e-13)
    if gallery != "far from 0" and probes != "far from 0":
        assert_array_equal(predicted, scores.argmax(axis=1))


def test_a_pickle_holds_no_private_class_and_predicts_alike():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 4)), rng.integers(5, size=60)
    model = GalleryClassifier().fit(X, y)
    stored = pickle.dumps(model)
    assert b"skcmc._" not in stored
    assert_array_equal(
        pickle.loads(stored).decision_function(X), model.decision_function(X)
    )
