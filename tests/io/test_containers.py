"""Score files as workbooks, Parquet, gzip, MAT 7.3 and pipes, sound or damaged."""

import bz2
import gzip
import io
import json
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import (
    CELLS,
    GALLERY,
    PROBES,
    ROWS,
    SCORES,
    as_text,
    assert_is_the_table,
    read,
    refusal,
    save,
)
from tests.io.score_files.test_arrays import USUAL, as_bytes
from tests.io.score_files.test_fuzz import check, damage

FRAME = pd.DataFrame(SCORES, PROBES, GALLERY)
LONG = FRAME.rename_axis(index="probe", columns="gallery").stack().to_frame("score")
SHEET = "xl/worksheets/sheet1.xml"
needs_pipes = pytest.mark.skipif(os.name != "posix", reason="needs named pipes")


def written(write, **options):
    write(stream := io.BytesIO(), **options)
    return stream.getvalue()


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    return written(book.save)


def with_shared_strings(rows):
    """Save as Excel does: each string once, and its number in the cells."""
    numbers = {}

    def cell(value):
        if not isinstance(value, str):
            return f"<c><v>{value}</v></c>"
        return f'<c t="s"><v>{numbers.setdefault(value, len(numbers))}</v></c>'

    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    strings = "".join(f"<si><t>{text}</t></si>" for text in numbers)
    with zipfile.ZipFile(io.BytesIO(workbook(a=[]))) as empty:
        members = {name: empty.read(name) for name in empty.namelist()}
    members["xl/sharedStrings.xml"] = f"<sst>{strings}</sst>"
    members[SHEET] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
    return zipped(members)


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def mat_7_3(arrays):
    """Save as MATLAB does: transposed, after a header, and strings as cells."""
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as file:

        def store(name, array, kind):
            dataset = file.create_dataset(name, data=np.atleast_2d(array).T)
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
            return dataset.ref

        for name, values in arrays.items():
            if callable(values):
                values(file, name)
            elif isinstance(values[0], str):
                codes = [np.frombuffer(v.encode("utf-16-le"), "<u2") for v in values]
                cells = [
                    store(f"#refs#/{name}{i}", c, "char") for i, c in enumerate(codes)
                ]
                store(name, np.array(cells, h5py.ref_dtype), "cell")
            else:
                store(name, values, "double")
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + stream.getvalue()[128:]


TYPED = [["probe", "gallery", "score"], *([p, g, float(s)] for p, g, s in CELLS)]
CONTAINERS = {
    "text": as_text(ROWS["matrix"]).encode(),
    "gzip": gzip.compress(as_text(ROWS["long"]).encode(), mtime=0),
    "gzip, UTF-16": gzip.compress(as_text(ROWS["long"]).encode("utf-16"), mtime=0),
    "gzip, two parts": b"".join(
        gzip.compress(as_text(rows).encode(), mtime=0)
        for rows in (CELLS[:5], CELLS[5:])
    ),
    "gzip, npz": gzip.compress(as_bytes("npz", USUAL), mtime=0),
    "xlsx, matrix": written(FRAME.to_excel),
    "xlsx, long": written(LONG.reset_index().to_excel),
    "xlsx, off the corner": written(FRAME.to_excel, startrow=3, startcol=2),
    "xlsx, title": workbook(a=[["Run 2"], [], *TYPED[:4], [], *TYPED[4:]]),
    "xlsx, shared strings": with_shared_strings(TYPED),
    "xlsx, numbers as text": workbook(a=ROWS["bob 4"]),
    "xlsx, notes": workbook(notes=[["Made by Ann"], ["Version", 2]], a=TYPED, b=[]),
    "xlsx, hidden": workbook(["old"], old=[["a", "a", 1], ["a", "b", 0]], new=TYPED),
    "Parquet, matrix": FRAME.to_parquet(),
    "Parquet, index": LONG.to_parquet(),
    "Parquet, columns": LONG.reset_index().to_parquet(row_group_size=5),
    "Parquet, row numbers": LONG.reset_index().to_parquet(index=True),
    "Parquet, categories": LONG.reset_index()
    .astype({"probe": "category"})
    .to_parquet(),
    "Parquet, polars": written(pl.from_pandas(LONG.reset_index()).write_parquet),
    "npz": as_bytes("npz", USUAL),
    "MAT 5": as_bytes("mat", USUAL),
    "MAT 7.3": mat_7_3(USUAL),
}
ONE_OF_EACH = ["gzip", "xlsx, long", "Parquet, index", "MAT 7.3"]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_table(tmp_path, container):
    assert_is_the_table(read(tmp_path, CONTAINERS[container]))


@pytest.mark.parametrize("write", ["to_excel", "to_parquet"])
def test_typed_ids_and_flags(tmp_path, write):
    frame = pd.DataFrame({"probe": [7, 7, 8], "gallery": [1.0, 2.0, 1.0]})
    frame = frame.assign(genuine=[True, False, False], dist=[1 / 3, 2e-9, 7])
    table = read(tmp_path, written(getattr(frame, write), index=False))
    assert table.pair_ids.tolist() == [["7", "1"], ["7", "2"], ["8", "1"]]
    assert table.y_true.tolist() == [True, False, False]
    assert (table.y_score.tolist(), table.score_type) == ([1 / 3, 2e-9, 7], "distance")


@pytest.mark.parametrize("gap", [None, "#DIV/0!", "n/a"])
def test_workbook_names_the_cell_without_a_score(tmp_path, gap):
    content = workbook(a=[["Title"], [], *TYPED[:3], ["a", "b", gap], *TYPED[3:]])
    refusal(tmp_path, content, "line 6, column 3: the score is missing")


def test_formulas_that_were_never_computed_are_refused(tmp_path):
    content = workbook(a=[*TYPED[:3], ["a", "b", "=1/4"], *TYPED[3:]])
    refusal(tmp_path, content, "line 4, column 3")


def test_merged_cells_are_not_filled_in(tmp_path):
    refusal(tmp_path, written(LONG.to_excel), "line 3, column 1: .*empty")


def test_workbook_with_two_tables(tmp_path):
    refusal(tmp_path, workbook(old=TYPED, new=TYPED), "'old', 'new'. Hide")


@pytest.mark.parametrize(
    ("column", "message"), [("score", "score is missing"), ("probe", "is no id")]
)
def test_parquet_names_the_row_with_a_null(tmp_path, column, message):
    frame = LONG.reset_index()
    frame.loc[4, column] = None
    refusal(tmp_path, frame.to_parquet(), f"row 4, '{column}': .*{message}")


def test_parquet_with_lists(tmp_path):
    frame = pd.DataFrame({"label": [1, 0], "embedding": [[0.5, 1.0], [0.25, 2.0]]})
    refusal(tmp_path, frame.to_parquet(), "'embedding'")


def test_square_matrix_of_mat_7_3_keeps_its_rows(tmp_path):
    def settings(file, name):
        file.create_group(name).create_dataset("epochs", data=[[3.0]])

    arrays = {"dist": SCORES[:, :3], "q_pids": [1.0, 2, 3], "g_pids": [3.0, 1, 2]}
    table = read(tmp_path, mat_7_3(arrays | {"settings": settings}))
    assert table.y_score.tolist() == SCORES[:, :3].tolist()
    assert (table.y_true.tolist(), table.labels.tolist()) == (list("123"), list("312"))


def test_mat_7_3_with_matlab_strings(tmp_path):
    def string(file, name):
        dataset = file.create_dataset(name, data=np.ones((1, 3), np.uint32))
        dataset.attrs["MATLAB_object_decode"] = 3

    content = mat_7_3(USUAL | {"q_pids": string})
    refusal(tmp_path, content, "Not read: 'q_pids'.*cellstr")


def test_mat_7_3_reads_no_other_file(tmp_path):
    other = save(tmp_path, SCORES.T.tobytes(), "other")

    def elsewhere(file, name):
        file.create_dataset(name, (4, 3), float, external=[(str(other), 0, 96)])

    refusal(tmp_path, mat_7_3(USUAL | {"distmat": elsewhere}), "Not read: 'distmat'")


@pytest.fixture
def pipe(tmp_path):
    """Make a named pipe that gives its content once, and nothing after that."""
    is_over, threads = threading.Event(), {}

    def serve(path, content):
        while not is_over.is_set():
            path.write_bytes(content)
            content = b""

    def pipe(content):
        os.mkfifo(path := tmp_path / f"pipe{len(threads)}")
        threads[path] = threading.Thread(target=serve, args=(path, content))
        threads[path].start()
        return path

    yield pipe
    is_over.set()
    for path, thread in threads.items():
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        thread.join()
        os.close(reader)


@needs_pipes
@pytest.mark.parametrize("container", [*ONE_OF_EACH, "text", "npz", "MAT 5"])
def test_named_pipe(pipe, container):
    assert_is_the_table(read_scores(pipe(CONTAINERS[container])))


@needs_pipes
def test_a_pipe_names_the_line_of_a_fault(pipe):
    with pytest.raises(ReadError, match="pipe0, line 302, column 2"):
        read_scores(pipe(b"label,score\n" + b"1,0.5\n0,0.25\n" * 150 + b"1,x\n"))


WRITERS = {
    "text": lambda frame: frame.to_csv(index=False).encode(),
    "gzip": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "xlsx": lambda frame: written(frame.to_excel, index=False),
    "Parquet": pd.DataFrame.to_parquet,
}


@needs_pipes
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_second_files_in_any_container_through_pipes(pipe, write):
    rows = LONG.reset_index()
    genuine = rows.probe == rows.gallery
    scores = rows.assign(probe="p" + rows.probe)

    mates = scores[genuine][["probe", "gallery"]]
    assert_is_the_table(read_scores(pipe(write(scores)), mates=pipe(write(mates))))

    key = scores[["probe", "gallery"]].assign(label=genuine * 1)
    table = read_scores(pipe(write(scores[::-1])), trials=pipe(write(key)))
    assert table.y_true.tolist() == genuine.tolist()
    assert table.y_score.tolist() == rows.score.tolist()

    table = read_scores(
        pipe(write(rows[genuine])), impostors=pipe(write(rows[~genuine]))
    )
    assert table.y_score[table.y_true].tolist() == [0.875, 0.75, 12.5]
    assert table.y_score[~table.y_true].tolist() == rows.score[~genuine].tolist()


def command(*arguments, **options):
    line = [sys.executable, "-m", "skcmc", "cmc", *arguments, "--json"]
    return json.loads(subprocess.check_output(line, timeout=60, **options))


@needs_pipes
@pytest.mark.parametrize("container", ["text", "gzip", "MAT 5"])
def test_standard_input(container):
    (model,) = command("/dev/stdin", "--similarity", input=CONTAINERS[container])
    assert model["rank1"] == 1


@needs_pipes
def test_one_pipe_of_mates_serves_every_model(tmp_path):
    paths = [
        save(tmp_path, f",u,v\na,0.9,0.1\nb,{score},0.5\n", f"{score}.csv")
        for score in (0.2, 0.8)
    ]
    models = command(*paths, "--mates", "/dev/stdin", input=b"a u\nb v\n")
    assert [model["rank1"] for model in models] == [1, 0.5]


def gzip_of_zeros():
    return gzip.compress(b"0" * 2**20) * 1000


def workbook_of_spaces():
    stream = io.BytesIO(CONTAINERS["xlsx, long"])
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", b" " * 2**26)
    return stream.getvalue()


def workbook_with_a_far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return written(book.save)


def workbook_of_one_long_id():
    return with_shared_strings([["x" * 30_000, "x" * 30_000, 0.5]] * 9000)


def parquet_of_one_value():
    column = pa.chunked_array([np.zeros(2**20)] * 40)
    return written(lambda stream: pq.write_table(pa.table({"score": column}), stream))


def parquet_of_one_long_id():
    ids = pa.DictionaryArray.from_arrays(np.zeros(9000, np.int32), ["x" * 100_000])
    table = pa.table({"probe": ids, "gallery": ids, "score": np.ones(9000)})
    return written(lambda stream: pq.write_table(table, stream))


def mat_7_3_without_its_data():
    def empty(file, name):
        file.create_dataset(name, (2**16, 2**16), float, chunks=(64, 64))

    return mat_7_3(USUAL | {"distmat": empty})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (gzip_of_zeros, "MiB.*Unpack it"),
        (workbook_of_spaces, "64 MiB. The limit"),
        (workbook_with_a_far_cell, "MiB. The limit"),
        (workbook_of_one_long_id, "MiB. The limit"),
        (parquet_of_one_value, "320 MiB. The limit"),
        (parquet_of_one_long_id, "MiB. The limit"),
        (mat_7_3_without_its_data, "32768 MiB. The limit"),
    ],
)
def test_a_small_file_cannot_take_much_memory(tmp_path, make, message):
    content = make()
    tracemalloc.start()
    try:
        refusal(tmp_path, content, message)
        assert tracemalloc.get_traced_memory()[1] < 2**28
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("container", ONE_OF_EACH)
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_cut_short(tmp_path, container, share):
    content = CONTAINERS[container]
    refusal(tmp_path, content[: int(share * len(content))], r"scores\.csv .*cut short")


@pytest.mark.parametrize("container", ONE_OF_EACH)
def test_damage_gives_a_table_or_a_read_error(tmp_path, container):
    rng, is_slow = np.random.default_rng(0), container == "MAT 7.3"
    for _ in range(10 if is_slow else 200):
        check(save(tmp_path, damage(CONTAINERS[container], rng)))


def test_damage_inside_a_workbook(tmp_path):
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(io.BytesIO(CONTAINERS["xlsx, long"])) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(200):
        check(save(tmp_path, zipped(members | {SHEET: damage(members[SHEET], rng)})))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bz2.compress(CONTAINERS["text"]), "Unpack it"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), r"Save it as \.xlsx"),
        (pickle.dumps(SCORES), "pickle"),
        (b'{"ann": [0.9, 0.1]}', "JSON"),
    ],
    ids=["bzip2", "xls", "pickle", "JSON"],
)
def test_other_containers_say_how_to_save(tmp_path, content, message):
    refusal(tmp_path, content, message)


@pytest.mark.parametrize(
    ("container", "module", "extra"),
    [
        ("xlsx, long", "python_calamine", "excel"),
        ("Parquet, index", "pyarrow.parquet", "parquet"),
        ("MAT 7.3", "h5py", "hdf5"),
    ],
)
def test_missing_extra_is_named(tmp_path, monkeypatch, container, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"scores\.csv.*'skcmc\[{extra}\]'"):
        read(tmp_path, CONTAINERS[container])
