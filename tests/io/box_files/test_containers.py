"""Boxes in workbooks, Parquet, gzip and pipes."""

import gzip
import os
import threading
from pathlib import Path

import pytest

from skcmc.io import read_box_table, read_coco
from skcmc.io._box_files._formats import read_boxes
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.scene import (
    FOUND,
    TRUTH,
    as_json,
    assert_is_scene,
    coco_data_set,
)
from tests.io.box_files.test_tables import frame

pytestmark = pytest.mark.usefixtures("run")  # which changes to an empty folder


@pytest.mark.parametrize(
    ("suffix", "method", "options"),
    [
        (".xlsx", "to_excel", {}),
        (".XLSX", "to_excel", {"startrow": 3, "startcol": 2, "engine": "openpyxl"}),
        (".parquet", "to_parquet", {}),
        (".csv.gz", "to_csv", {"sep": ";", "decimal": ","}),
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_tables(suffix, method, options, index):
    truth, found = Path(f"truth{suffix}"), Path(f"found{suffix}")
    for path, scene in ((truth, TRUTH), (found, FOUND)):
        getattr(frame(scene), method)(path, index=index, **options)
    assert_is_scene(*read_box_table(truth, found))
    y_true, (y_pred,), formats = read_boxes(truth, [found])
    assert formats == ("table", ["table"])
    assert_is_scene(y_true, y_pred)


def test_compressed_json():
    for name, scene in (("truth.json.gz", TRUTH), ("found.json.gz", FOUND)):
        Path(name).write_bytes(gzip.compress(as_json(coco_data_set(scene)).encode()))
    assert_is_scene(*read_coco("truth.json.gz", "found.json.gz"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    "as_text", [lambda s: as_json(coco_data_set(s)), lambda s: frame(s).to_csv()]
)
def test_pipes_are_read_once(run, as_text):  # noqa: F811
    for name, scene in (("truth", TRUTH), ("found", FOUND)):
        Path(f"{name}-file").write_text(text := as_text(scene), "utf-8")
        os.mkfifo(name)
        write = Path(name).write_text
        threading.Thread(target=write, args=(text, "utf-8"), daemon=True).start()
    expected = run("detect truth-file found-file")
    assert expected.status == 0
    piped = run("detect truth found")
    assert piped.out.split() == expected.out.replace("-file", "").split()
