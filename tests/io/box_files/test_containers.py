"""Boxes in workbooks, Parquet, gzip and pipes."""

import gzip
import os
import threading
from pathlib import Path

import pytest

from skcmc.io import read_box_table, read_box_text, read_coco, read_voc
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import refused
from tests.io.box_files.scene import (
    FOUND,
    TRUTH,
    as_json,
    assert_is_scene,
    class_rows,
    coco_data_set,
    text_rows,
    write,
    xml_texts,
)
from tests.io.box_files.test_tables import frame
from tests.private import read_boxes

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


def pack(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("as_rows", [text_rows, class_rows])
def test_compressed_files_in_a_folder(as_rows):
    truth = write(Path("truth"), xml_texts(TRUTH))
    found = write(Path("found"), as_rows(FOUND))
    for folder in (truth, found):
        pack(min(folder.iterdir()))
    assert_is_scene(*read_voc(truth, found))
    write(found, as_rows(FOUND))
    with refused(r"holds both .*\.txt and .*\.txt\.gz"):
        read_voc(truth, found)


def test_labels_that_unpack_too_far():
    pack(write(Path("truth"), {"a.txt": "cat 5 5 50 50\n" * 200_000}) / "a.txt")
    with refused("a.txt.gz: .*limit"):
        read_box_text("truth")


def test_an_image_below_very_many_folders():
    truth, found = frame(TRUTH), frame(FOUND)
    found["image"] = "a/" * 50_000 + found["image"]
    assert_is_scene(*read_box_table(truth, found))


def test_a_data_yaml_under_another_name():
    write(Path(), {"truth/a.txt": "0 5 5 50 50", "names": "nc: 1\nnames: [cat]"})
    with refused("names holds YAML"):
        read_box_text("truth", names="names")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("text", "problem"), [("", "is empty"), ("a 0.9 8 8 39 55", "is a pipe.*<class>")]
)
def test_pipes_that_cannot_be_judged(text, problem):
    truth = write(Path("truth"), xml_texts(TRUTH))
    os.mkfifo("found")
    threading.Thread(target=Path("found").write_text, args=[text], daemon=True).start()
    with refused("found " + problem):
        read_boxes(truth, ["found"])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    "as_text", [lambda s: as_json(coco_data_set(s)), lambda s: frame(s).to_csv()]
)
def test_pipes_are_read_once(run, as_text):  # noqa: F811
    for name, scene in (("truth", TRUTH), ("found", FOUND)):
        Path(f"{name}-file").write_text(text := as_text(scene), "utf-8")
        os.mkfifo(name)
        send = Path(name).write_text
        threading.Thread(target=send, args=(text, "utf-8"), daemon=True).start()
    expected = run("detect truth-file found-file")
    assert expected.status == 0
    piped = run("detect truth found")
    assert piped.out.split() == expected.out.replace("-file", "").split()
