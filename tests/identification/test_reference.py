"""The figures that the field's own tools give on ORL and CUHK03."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skcmc
from skcmc import PairwiseDistances, evaluate_identification, evaluate_reid


@pytest.fixture(scope="module")
def orl(reference):
    with np.load(reference / "orl" / "orl_faces.npz") as faces:
        return faces["images"], faces["subject"], faces["shot"] > 5


@pytest.fixture(scope="module")
def small_faces(orl):
    images, y, is_probe = orl
    return (
        images.reshape(400, 28, 4, 23, 4).mean(axis=(2, 4)).reshape(400, -1),
        y,
        is_probe,
    )


@pytest.fixture(scope="module")
def cuhk03(reference):
    files = {
        "y_true": "query_id",
        "y_score": "query_gallery_distance",
        "labels": "gallery_id",
        "cameras": "query_cam",
        "gallery_cameras": "gallery_cam",
    }
    return {
        key: np.loadtxt(reference / "cuhk03" / f"{name}.txt")
        for key, name in files.items()
    }


@pytest.mark.parametrize("fusion", ["median", "mean", "best", None])
def test_orl_probes_against_a_gallery(orl, expected, fusion):
    images, y, is_probe = orl
    X = images.reshape(400, -1)
    search = {
        "y_true": y[is_probe],
        "y_score": PairwiseDistances(X[is_probe], X[~is_probe]),
        "labels": y[~is_probe],
    }
    values = expected("orl", f"6-10, fusion={fusion}")
    assert evaluate_identification(**search, fusion=fusion).summary(values) == values
    if fusion is None:
        values = expected("orl", "6-10, fusion=None, method=trapezoid")
        assert evaluate_reid(**search, method="trapezoid").summary(values) == values
    else:
        classifier = skcmc.GalleryClassifier(fusion=fusion).fit(
            X[~is_probe], y[~is_probe]
        )
        assert (
            skcmc.CMCScorer([1, 2, 5, 10, 20])(classifier, X[is_probe], y[is_probe])
            == values
        )


@pytest.mark.parametrize(
    ("method", "ending"), [("step", ""), ("trapezoid", ", method=trapezoid")]
)
def test_orl_leave_one_out(orl, expected, method, ending):
    images, y, _ = orl
    values = expected("orl", f"all 400, fusion=None{ending}")
    assert (
        evaluate_reid(
            y, PairwiseDistances(images.reshape(400, -1)), method=method
        ).summary(values)
        == values
    )


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("fusion=None", {}),
        ("method=trapezoid", {"method": "trapezoid"}),
        ("single_shot=True", {"single_shot": True}),
    ],
)
def test_cuhk03(cuhk03, expected, case, options):
    values = expected("cuhk03", case)
    assert evaluate_reid(**cuhk03, **options).summary(values) == values


def test_cuhk03_fused(cuhk03, expected):
    values = expected("cuhk03", "fusion=median")
    assert (
        evaluate_identification(**cuhk03, score_type="distance").summary(values)
        == values
    )


def test_tuning_a_classifier_by_rank_five(small_faces):
    X, y, is_probe = small_faces
    pipeline = make_pipeline(PCA(random_state=0), LinearDiscriminantAnalysis())
    search = GridSearchCV(
        pipeline, {"pca__n_components": [2, 30]}, scoring=skcmc.CMCScorer(k=5), cv=3
    )
    search.fit(X[~is_probe], y[~is_probe])
    assert search.best_params_ == {"pca__n_components": 30}
    display = skcmc.CMCDisplay.from_estimator(search, X[is_probe], y[is_probe])
    rates = display.line_.get_ydata()
    assert rates[0] == pytest.approx(
        search.best_estimator_.score(X[is_probe], y[is_probe])
    )
    assert rates[4] == pytest.approx(search.score(X[is_probe], y[is_probe]))


def test_tuning_an_embedding_on_unseen_identities(small_faces):
    X, y, _ = small_faces
    search = GridSearchCV(
        PCA(random_state=0),
        {"n_components": [2, 40]},
        scoring=skcmc.EmbeddingScorer("map"),
        cv=skcmc.IdentityKFold(),
    ).fit(X, y)
    assert search.best_params_ == {"n_components": 40}
    assert 0.8 < search.best_score_ < 1
