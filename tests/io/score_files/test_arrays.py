"""Scores in .npz and .mat files."""

import io
import multiprocessing
import struct
import tracemalloc
import warnings
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import (
    GALLERY,
    PROBES,
    SCORES,
    assert_is_the_table,
    options_of,
    save,
)

WRITERS = {
    "npz": lambda stream, arrays: np.savez(stream, **arrays),
    "npz, compressed": lambda stream, arrays: np.savez_compressed(stream, **arrays),
    "mat": savemat,
    "mat, compressed": lambda stream, arrays: savemat(
        stream, arrays, do_compression=True, oned_as="column"
    ),
}
USUAL = {"distmat": SCORES, "q_pids": PROBES, "g_pids": GALLERY}


def as_bytes(kind, arrays):
    stream = io.BytesIO()
    WRITERS[kind](stream, arrays)
    return stream.getvalue()


@pytest.fixture(params=["npz", "mat, compressed"])
def kind(request):
    """One writer of each format, since every MAT-file is loaded by a new process."""
    return request.param


@pytest.fixture
def load(tmp_path):
    def load(kind, arrays, **options):
        return read_scores(save(tmp_path, as_bytes(kind, arrays), "saved"), **options)

    return load


@pytest.mark.parametrize(
    "names",
    [
        "y_score y_true labels",
        "distmat q_pids g_pids",
        "dist label_query label_gallery",
        "score probLabels galLabels",
        "D queryID testID",
        "D test_labels train_labels",
        "D P G",
        "similarities probe_ids classes",
    ],
)
@pytest.mark.parametrize(
    ("kind", "transposed"), [("npz", False), ("npz, compressed", True)]
)
def test_usual_names_in_either_orientation(load, kind, names, transposed):
    arrays = [SCORES.T if transposed else SCORES, PROBES, GALLERY]
    table = load(kind, dict(zip(names.split(), arrays, strict=True)))
    assert_is_the_table(table)
    assert table.format == kind[:3] + "-transposed" * transposed


def test_a_transposed_mat_file(load):
    table = load("mat", USUAL | {"distmat": SCORES.T})
    assert_is_the_table(table)
    assert table.format == "mat-transposed"


@pytest.mark.parametrize("kind", WRITERS)
def test_without_telling_names_rows_are_probes(load, kind):
    assert_is_the_table(load(kind, {"a": GALLERY, "b": PROBES, "c": SCORES}))


@pytest.mark.parametrize(
    ("name", "in_npz", "in_mat"),
    [
        ("M", "auto", "distance"),
        ("distMat", "distance", "distance"),
        ("scores", "auto", "similarity"),
        ("sim", "similarity", "similarity"),
    ],
)
def test_name_says_which_way_scores_run(load, name, in_npz, in_mat):
    arrays = {name: SCORES, "probes": PROBES, "gallery": GALLERY}
    assert load("npz", arrays).score_type == in_npz
    assert load("mat", arrays).score_type == in_mat


def test_reid_dump_with_cameras_and_features(load, kind):
    arrays = {
        "distmat": SCORES.astype(np.float32),
        "query_f": np.ones((3, 8)),
        "query_label": [1.0, 2.0, 3.0],
        "query_name": ["x", "y", "z"],
        "query_cam": [0, 0, 1],
        "gallery_label": [3, 1, 2, -1],
        "gallery_cam": [1, 1, 0, 0],
        "settings": {"epochs": 3},
    }
    table = load(kind, arrays)
    assert table.y_score.dtype == np.float32
    assert table.y_true.tolist() == ["1", "2", "3"]
    assert table.labels.tolist() == ["3", "1", "2", "-1"]
    assert table.cameras.tolist() == ["0", "0", "1"]
    assert table.gallery_cameras.tolist() == ["1", "1", "0", "0"]


def test_cell_arrays_of_ids(load):
    cells = {name: np.array(USUAL[name], dtype=object) for name in ("q_pids", "g_pids")}
    assert_is_the_table(load("mat", USUAL | cells))


def test_one_vector_of_labels(load, kind):
    table = load(kind, {"y_score": SCORES.T, "y_true": [10, 2, 2, 1]})
    assert table.labels.tolist() == ["1", "2", "10"]
    table = load(kind, {"D": 1 - np.eye(3), "labels": [5, 5, 4]})
    assert table.labels.tolist() == table.y_true.tolist() == ["5", "5", "4"]
    assert load(kind, {"D": 1 - np.eye(2), "y": [2, 10]}).labels.tolist() == ["2", "10"]
    with pytest.raises(ReadError, match=r"labels.*'D'"):
        load(kind, {"D": 1 - np.eye(2), "y": [10, 2]})


def test_pairs(load, kind):
    for arrays in (
        {"y_true": [True, False, False], "y_score": [0.9, 0.1, 0.2]},
        {"genuine_scores": [0.9], "impostor_scores": [0.1, 0.2]},
    ):
        table = load(kind, arrays)
        assert table.y_true.tolist() == [True, False, False]
        assert table.y_score.tolist() == [0.9, 0.1, 0.2]


@pytest.mark.parametrize("other", [{}, {"is_genuine": [1, 0, 0]}])
def test_pairs_with_flags_for_impostors(load, other):
    table = load("npz", {"is_impostor": [0, 1, 1], "dist": [0.1, 0.9, 0.8]} | other)
    assert table.y_true.tolist() == [True, False, False]
    assert (table.y_score.tolist(), table.score_type) == ([0.1, 0.9, 0.8], "distance")


def test_square_matrix(load, kind):
    rng = np.random.default_rng(0)
    probes, gallery = np.arange(30), np.roll(np.arange(30), 1)
    distances = rng.random((30, 30)) + (probes[:, None] != gallery)
    arrays = {"D": distances, "gallery": gallery, "probes": probes}
    assert np.array_equal(load(kind, arrays).y_score, distances)

    arrays["D"], transposed = distances.T, f"{kind[:3]}-transposed"
    with pytest.raises(ReadError, match="square") as caught:
        load(kind, arrays)
    assert f"format={transposed!r}" in options_of(caught.value)
    assert np.array_equal(load(kind, arrays, format=transposed).y_score, distances)
    with pytest.raises(ReadError, match=r"'a', 'b'.*probe_labels"):
        load(kind, {"D": distances, "a": gallery, "b": probes})


def test_square_matrix_of_a_poor_model_is_read_as_it_is(load, kind):
    distances = 2.0 - np.eye(10)
    distances[:, 0] -= 5  # every probe is drawn to the first gallery entry
    distances[:, 1] += 5
    arrays = {"D": distances, "probes": np.arange(10), "gallery": np.arange(10)}
    assert np.array_equal(load(kind, arrays).y_score, distances)


@pytest.mark.parametrize(
    "names", ["qids gids qcams gcams", "qpids gpids q_cids g_cids"]
)
def test_short_names_of_ids_and_cameras(load, names):
    vectors = [PROBES, GALLERY, [1, 1, 2], [3, 3, 4, 4]]
    table = load(
        "npz", {"D": SCORES.T} | dict(zip(names.split(), vectors, strict=True))
    )
    assert_is_the_table(table)
    assert table.gallery_cameras.tolist() == ["3", "3", "4", "4"]


def test_shape_that_contradicts_the_format(load, kind):
    with pytest.raises(ReadError, match="3 probes") as caught:
        load(kind, USUAL, format=f"{kind[:3]}-transposed")
    assert options_of(caught.value) == [f"format={kind[:3]!r}"]


def test_predictions_are_not_gallery_labels(load):
    arrays = {"y_score": np.eye(3), "y_true": [1, 2, 3], "y_pred": [2, 2, 3]}
    assert load("npz", arrays).labels.tolist() == ["1", "2", "3"]


def test_lone_probe(load, kind):
    table = load(kind, {"dist": SCORES[:1], "probes": [7], "gallery": [7, 8, 9, 10]})
    assert np.array_equal(table.y_score, SCORES[:1])
    assert table.y_true.tolist() == ["7"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"distmat": np.where(SCORES == 3, np.nan, 1)},
            r"'distmat'.*NaN.*\(2, 1\)",
        ),
        ({"q_pids": [1, 2]}, "'distmat'.*'q_pids'.*'g_pids'"),
        ({"q_pids": [1, 2.5, 3]}, "entry 1 .*'q_pids'.*2.5"),
        ({"scores": SCORES}, "'distmat', 'scores'"),
        ({"q_camids": [0, 1, 0]}, "gallery_cameras"),
        ({"distmat": SCORES * 1j}, "no scores"),
    ],
)
def test_bad_content(load, kind, change, message):
    with pytest.raises(ReadError, match=message):
        load(kind, USUAL | change)


@pytest.mark.parametrize("kind", WRITERS)
def test_cut_short(tmp_path, kind):
    with pytest.raises(ReadError, match="cut short"):
        read_scores(save(tmp_path, as_bytes(kind, USUAL)[:-20]))


def test_nothing_is_unpickled(tmp_path, load):
    class Witness:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    with pytest.raises(ReadError, match=r"'q_pids'.*pickled.*dtype=str"):
        load("npz", USUAL | {"q_pids": np.array([Witness()] * 3)})
    assert_is_the_table(load("npz", USUAL | {"note": np.array(Witness())}))
    assert not (tmp_path / "unpickled").exists()


def test_other_kinds_of_file_say_how_to_save(tmp_path, load):
    with pytest.raises(ReadError, match="'-v7'"):
        read_scores(save(tmp_path, b"# Created by Octave 9\n1 2\n"))
    savemat(tmp_path / "old.mat", {"D": SCORES}, format="4")
    with pytest.raises(ReadError, match="'-v7'"):
        read_scores(tmp_path / "old.mat")
    with pytest.raises(ReadError, match=r"'result'.*'-struct'"):
        load("mat", {"result": USUAL})
    np.save(tmp_path / "scores.npy", SCORES)
    with pytest.raises(ReadError, match=r"numpy\.savez"):
        read_scores(tmp_path / "scores.npy")
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    with pytest.raises(ReadError, match="as CSV"):
        read_scores(tmp_path / "book.xlsx")


def announcing_npz(shape, member_size=None):
    header, stream = io.BytesIO(), io.BytesIO()
    description = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, description)
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("D.npy", header.getvalue())
        archive.filelist[0].file_size = member_size or header.tell()
    return stream.getvalue()


def announcing_mat(size):
    packed = zlib.compress(struct.pack("<II", 14, size) + bytes(1000))
    return as_bytes("mat", {}) + struct.pack("<II", 15, len(packed)) + packed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (announcing_npz((2**14, 2**13), 2**30 + 128), "1024 MiB"),
        (announcing_npz((2**20, 2**20)), "damaged.*'D'"),
        (announcing_mat(2**30), "1024 MiB"),
        (announcing_mat(2**27), "damaged"),
        (
            as_bytes("mat", USUAL).replace(
                struct.pack("<ii", 3, 4), struct.pack("<ii", 2**20, 2**20), 1
            ),
            "damaged",
        ),
    ],
    ids=["npz", "npy header", "mat", "mat stream", "mat shape"],
)
def test_announced_sizes_are_refused_before_they_are_allocated(
    tmp_path, content, message
):
    tracemalloc.start()
    try:
        with pytest.raises(ReadError, match=message):
            read_scores(save(tmp_path, content))
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_deeply_nested_cells_are_not_entered(load):
    nested = np.array([1.0])
    for _ in range(30):
        inner, nested = nested, np.empty(1, dtype=object)
        nested[0] = inner
    assert_is_the_table(load("mat", USUAL | {"history": nested}))


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def matlab_string(name):
    """A variable of MATLAB's string class, which SciPy cannot write."""
    parts = [element(1, text) for text in (name.encode(), b"MCOS", b"string")]
    reference = as_bytes("mat", {"x": np.ones((6, 1), np.uint32)})[128:]
    flags = element(6, struct.pack("<II", 17, 0))
    return element(14, flags + b"".join(parts) + reference)


def test_other_variables_of_a_workspace_are_passed_over(tmp_path):
    mask = csc_matrix(([True], ([0], [0])), shape=(10**5, 10**5))
    others = {"mask": mask, "z": np.ones((2, 2)) * 1j, "nothing": []}
    content = as_bytes("mat", USUAL | others) + matlab_string("title")
    assert_is_the_table(read_scores(save(tmp_path, content)))
    with pytest.raises(ReadError, match=r"gallery_cameras.*'q_cam'.*cellstr"):
        read_scores(save(tmp_path, content + matlab_string("q_cam")))


def octave_characters(name, rows, *, is_compressed):
    """A matrix of 3 or 4 characters, whose size Octave states as 4 bytes too many."""
    text = "".join(map("".join, zip(*rows, strict=True))).encode()
    content = b"".join(
        [
            element(6, struct.pack("<II", 4, 1)),
            element(5, struct.pack("<ii", len(rows), len(rows[0]))),
            element(1, name.encode()),
            struct.pack("<HH4s", 16, len(text), text),
        ]
    )
    variable = struct.pack("<II", 14, len(content) + 4) + content
    packed = zlib.compress(variable)
    return struct.pack("<II", 15, len(packed)) + packed if is_compressed else variable


@pytest.mark.parametrize("is_compressed", [True, False], ids=["-v7", "-v6"])
def test_short_character_matrices_as_octave_saves_them(tmp_path, is_compressed):
    content = b"MATLAB 5.0 MAT-file, written by Octave 7.3.0".ljust(116)
    content += as_bytes("mat", {"dist": SCORES})[116:]
    for name, ids in ("probe_labels", "abc"), ("gallery_labels", "cabd"):
        content += octave_characters(name, list(ids), is_compressed=is_compressed)
    table = read_scores(save(tmp_path, content))
    assert (table.y_true.tolist(), table.labels.tolist()) == (list("abc"), list("cabd"))
    assert np.array_equal(table.y_score, SCORES)


@pytest.mark.parametrize("kind", ["npz", "mat"])
def test_reading_in_threads_never_touches_the_warning_filters(tmp_path, kind):
    paths = [save(tmp_path, as_bytes(kind, USUAL), str(i)) for i in range(4)]
    read_scores(paths[0])  # a first import may add filters of its own
    filters, before = warnings.filters, list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        reads = [pool.submit(read_scores, path) for path in paths]
        while not all(read.done() for read in reads):
            assert warnings.filters is filters
            wait(reads, timeout=0.001)
    assert warnings.filters == before
    for read in reads:
        assert_is_the_table(read.result())


def test_mat_that_ends_inside_an_unread_variable(tmp_path):
    content = as_bytes("mat", USUAL | {"settings": {"weights": np.ones(9)}})
    with pytest.raises(ReadError, match="cut short"):
        read_scores(save(tmp_path, content[:-16]))


def test_mat_with_a_name_twice(tmp_path):
    content = as_bytes("mat", USUAL) + as_bytes("mat", {"distmat": -SCORES})[128:]
    with pytest.raises(ReadError, match="two variables"):
        read_scores(save(tmp_path, content))


def test_a_file_that_crashes_scipy_harms_no_other_thread(tmp_path, capfd):
    content = as_bytes("mat", USUAL)
    of_no_type = content.replace(struct.pack("<II", 9, 96), struct.pack("<II", 0, 96))
    sound, damaged = save(tmp_path, content, "a"), save(tmp_path, of_no_type, "b")
    with ThreadPoolExecutor(3) as pool:
        reads = [pool.submit(read_scores, path) for path in (sound, damaged, sound)]
    assert isinstance(reads[1].exception(), ReadError)
    assert_is_the_table(reads[0].result())
    assert_is_the_table(reads[2].result())
    assert not capfd.readouterr().err


def test_mat_in_a_process_that_may_start_no_other(tmp_path):
    path = save(tmp_path, as_bytes("mat", USUAL))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_is_the_table(pool.apply(read_scores, (path,)))
