"""Saved features, and lists of scores in .npy files."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat
from scipy.spatial.distance import cdist

from skcmc import PairwiseDistances, evaluate_reid
from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import options_of, save

RNG = np.random.default_rng(0)
Y, LABELS = np.arange(12) % 6, np.arange(30) % 6
CENTRES = RNG.normal(size=(6, 5))
X, GALLERY = (CENTRES[y] + RNG.normal(size=(len(y), 5)) for y in (Y, LABELS))
CAMERAS = RNG.integers(3, size=12), np.arange(30) // 10
ARRAYS = X, GALLERY, Y, LABELS, *CAMERAS
USUAL = "query_f gallery_f query_label gallery_label query_cam gallery_cam"


def saved(folder, names=USUAL, arrays=ARRAYS, kind="npz", **more):
    variables = dict(zip(names.split(), arrays, strict=False)) | more
    path = folder / f"features.{kind}"
    savemat(path, variables) if kind == "mat" else np.savez(path, **variables)
    return path


def figures(table):
    return evaluate_reid(
        table.y_true,
        table.y_score,
        labels=table.labels,
        score_type=table.score_type,
        cameras=table.cameras,
        gallery_cameras=table.gallery_cameras,
    ).summary()


def expected(metric):
    return evaluate_reid(
        Y,
        cdist(X, GALLERY, metric),
        labels=LABELS,
        cameras=CAMERAS[0],
        gallery_cameras=CAMERAS[1],
    ).summary()


@pytest.mark.parametrize("kind", ["npz", "mat"])
@pytest.mark.parametrize(
    "names",
    [
        USUAL,
        "qf gf q_pids g_pids q_camids g_camids",
        "query_feats gallery_feats query_ids gallery_ids query_cams gallery_cams",
        "probeEmbeddings galleryEmbeddings probeID galleryID probeCam galleryCam",
        "Hist_query Hist_test queryID testID queryCAM testCAM",
        "X_test X_train y_test y_train cam_test cam_train",
        "query gallery query_label gallery_label query_cam gallery_cam",
    ],
)
def test_names_that_people_save(tmp_path, names, kind):
    path = saved(tmp_path, names, kind=kind)
    with pytest.raises(ReadError, match="metric"):
        read_scores(path)
    table = read_scores(path, metric="cosine")
    assert isinstance(table.y_score, PairwiseDistances)
    assert figures(table) == pytest.approx(expected("cosine"))


def test_features_in_columns(tmp_path):
    path = saved(tmp_path, arrays=[array.T for array in ARRAYS], kind="mat")
    table = pickle.loads(pickle.dumps(read_scores(path, metric="cityblock")))
    assert table.format == "mat-transposed"
    assert figures(table) == pytest.approx(expected("cityblock"))


def test_square_features_go_by_the_format(tmp_path):
    path = saved(tmp_path, arrays=[X[:5], GALLERY[:5], Y[:5], Y[:5]])
    assert_array_equal(read_scores(path, metric="l1").y_score.X, X[:5])
    table = read_scores(path, metric="l1", format="npz-transposed")
    assert_array_equal(table.y_score.X, X[:5].T)


def test_one_probe(tmp_path):
    path = saved(tmp_path, arrays=[X[:1], GALLERY, Y[:1], LABELS], kind="mat")
    assert read_scores(path, metric="cosine").y_score.shape == (1, 30)


def test_the_metric_chooses_between_scores_and_features(tmp_path):
    path = saved(tmp_path, distmat=cdist(X, GALLERY))
    assert figures(read_scores(path)) == pytest.approx(expected("euclidean"))
    assert figures(read_scores(path, metric="cosine")) == pytest.approx(
        expected("cosine")
    )


def test_features_as_wide_as_the_classes_are_no_scores(tmp_path):
    path = saved(tmp_path, "embeddings labels", [RNG.random((12, 6)), Y])
    with pytest.raises(ReadError, match="metric"):
        read_scores(path)
    table = read_scores(path, metric="cosine")
    assert table.y_score.shape == (12, 12)


@pytest.mark.parametrize(
    ("changes", "match"),
    [
        ({"gallery_f": GALLERY[:, :4]}, "same number of features"),
        ({"query_label": Y[:-1]}, "'query_label'"),
        ({"query_f": np.where(X[3, 2] == X, np.nan, X)}, r"'query_f' .* \(3, 2\)"),
        ({"query_emb": X}, "'query_f', 'query_emb'"),
        ({"query_cam": Y[:3]}, "camera"),
    ],
)
def test_errors_name_the_variable(tmp_path, changes, match):
    with pytest.raises(ReadError, match=match):
        read_scores(saved(tmp_path, **changes), metric="cosine")


def test_scores_take_no_metric(tmp_path):
    matrix = saved(tmp_path, "distmat q_pids g_pids", [cdist(X, GALLERY), Y, LABELS])
    for path in matrix, save(tmp_path, "1 0.9\n0 0.1\n"):
        with pytest.raises(ReadError) as caught:
            read_scores(path, metric="cosine")
        assert options_of(caught.value) == ["metric"]


@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1)])
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "u1"])
def test_npy_lists(tmp_path, shape, dtype):
    np.save(tmp_path / "g.npy", np.array([9, 7], dtype).reshape(shape))
    np.save(tmp_path / "i.npy", np.array([1, 8, 2], dtype).reshape(shape))
    for impostors in tmp_path / "i.npy", save(tmp_path, "1\n8\n2\n"):
        table = read_scores(tmp_path / "g.npy", impostors=impostors)
        assert table.y_score.tolist() == [9, 7, 1, 8, 2]
        assert table.y_true.tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("array", "match"),
    [
        (np.eye(3), r"\(3, 3\)"),
        (np.array([True, False]), "bool"),
        (np.array([]), "g.npy"),
        (np.array([0.5, np.nan]), r"NaN at \(1,\)"),
        (np.array(["a"]), "real numbers"),
        (np.array([0.5, None]), "pickled"),
    ],
)
def test_npy_files_that_hold_no_list(tmp_path, array, match):
    np.save(tmp_path / "g.npy", array)
    with pytest.raises(ReadError, match=match):
        read_scores(tmp_path / "g.npy", impostors=save(tmp_path, "0.1\n"))


def test_npy_alone_or_cut_short(tmp_path):
    np.save(path := tmp_path / "g.npy", np.arange(100.0))
    with pytest.raises(ReadError) as caught:
        read_scores(path)
    assert options_of(caught.value) == ["impostors"]
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ReadError, match="damaged"):
        read_scores(path, impostors=path)
