"""Files of boxes as people save them give what clean ones give, and damaged ones
give a result or a `ReadError`."""

import random
import warnings
from contextlib import suppress
from functools import partial

import pytest

from skcmc import EvaluationWarning
from skcmc.io import ReadError, read_box_text, read_coco, read_voc, read_yolo
from tests.io.box_files.scene import (
    FOUND,
    HEIGHT,
    NAMES,
    TRUTH,
    WIDTH,
    as_json,
    assert_is_scene,
    class_rows,
    coco_data_set,
    text_rows,
    write,
    xml_texts,
    yolo_rows,
)
from tests.private import read_boxes


def read_json(truth, found):
    return read_coco(*(next(folder.iterdir()) for folder in (truth, found)))


COCO_TRUTH = {"truth.json": as_json(coco_data_set(TRUTH))}
RESULTS = {"results.json": as_json(coco_data_set(FOUND)["annotations"])}
read_named_yolo = partial(read_yolo, names=NAMES, image_sizes=(WIDTH, HEIGHT))
TEXT_FORMATS = {
    "voc by class": (read_voc, xml_texts(TRUTH), class_rows(FOUND)),
    "voc by image": (read_voc, xml_texts(TRUTH), text_rows(FOUND)),
    "yolo": (read_named_yolo, yolo_rows(TRUTH), yolo_rows(FOUND)),
    "text": (read_box_text, text_rows(TRUTH), text_rows(FOUND)),
}
FORMATS = TEXT_FORMATS | {
    "coco results": (read_json, COCO_TRUTH, RESULTS),
    "coco data set": (
        read_json,
        COCO_TRUTH,
        {"set.json": as_json(coco_data_set(FOUND))},
    ),
}


def joined(rows, separator=" ", end="\n", decimal=".", quote=""):
    if isinstance(rows, str):
        return rows
    return "".join(
        separator.join(
            quote
            + (cell if isinstance(cell, str) else str(cell).replace(".", decimal))
            + quote
            for cell in row
        )
        + end
        for row in rows
    )


def save(tmp_path, sides, change, rename=str):
    return [
        write(tmp_path / side, {rename(k): change(v) for k, v in files.items()})
        for side, files in zip(("truth", "found"), sides, strict=True)
    ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("encoding", "newline"),
    [
        ("utf-8-sig", "\n"),
        ("utf-16", "\r\n"),
        ("utf-16-be", "\n"),
        ("cp1252", "\r\n"),
        ("utf-8", "\r"),
        ("utf-8", " \n\n"),
    ],
)
def test_encodings_and_line_ends(tmp_path, format, encoding, newline):
    read, *sides = FORMATS[format]
    folders = save(
        tmp_path,
        sides,
        lambda rows: joined(rows).replace("\n", newline).encode(encoding),
    )
    assert_is_scene(*read(*folders))


@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize(
    "style",
    [
        {"separator": "\t", "end": "\t\n"},
        {"separator": ","},
        {"separator": ", ", "end": ",\n,,,,\n"},
        {"separator": ";", "decimal": ",", "end": ";\n"},
        {"decimal": ","},
        {"separator": ",", "decimal": ",", "quote": '"'},
        {"quote": '"'},
        {"end": "\n# checked\n"},
    ],
    ids=str,
)
def test_separators_and_quotes(tmp_path, format, style):
    read, *sides = TEXT_FORMATS[format]
    assert_is_scene(*read(*save(tmp_path, sides, partial(joined, **style))))


@pytest.mark.parametrize("separator", [" ", ";"])
@pytest.mark.parametrize(
    ("format", "header"),
    [
        ("voc by class", "IMAGE CONFIDENCE XMIN YMIN XMAX YMAX"),
        ("text", "class score x0 y0 x1 y1"),
        ("text", "#class conf x1 y1 x2 y2"),
        ("yolo", "Class X_center Y_center Width Height Conf"),
        ("yolo", "class x y w h score"),
    ],
)
def test_title_and_header(tmp_path, format, header, separator):
    read, truth, found = TEXT_FORMATS[format]
    found = {k: [["Run 7 of 2024"], [], header.split(), *v] for k, v in found.items()}
    change = partial(joined, separator=separator)
    assert_is_scene(*read(*save(tmp_path, (truth, found), change)))


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_other_files_and_upper_case_extensions(tmp_path, format):
    read, *sides = TEXT_FORMATS[format]
    folders = save(tmp_path, sides, joined, lambda name: name[:-3] + name[-3:].upper())
    others = dict.fromkeys([".DS_Store", "._a.txt", "._a.xml", "a.jpg"], b"\0\5\x16")
    others |= {"classes.txt": "x\ny\nz", "README.dataset.txt": "Made in 2024"}
    others |= {"train.txt": "images/a.jpg"}
    assert_is_scene(*read(*(write(folder, others) for folder in folders)))


def test_images_named_like_other_files_are_kept(tmp_path):
    files = {"license_plate.txt": "", "test.txt": "", "labels.txt": "cat 1 2 3 4"}
    y_true, _ = read_box_text(write(tmp_path, files))
    assert [item["image_id"] for item in y_true] == ["labels", "license_plate", "test"]


SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\xff\x81\n\r\t ,;|\"'#-.0[]{}<>&:*"),
    *b"nan inf -1e308 1e-320 99999999999999999999 null true difficult \\ud800".split(),
    b"",
]


def damage(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(content))
        stop = start + rng.choice([0, 0, 1, 1, 3, 12, 10_000])
        copied = content[rng.randint(0, len(content)) :][:20]
        content = content[:start] + rng.choice([*SPLINTERS, copied]) + content[stop:]
    return content


def fuzz(read, files, n_rounds=250):
    rng, n_read = random.Random(0), 0
    for _ in range(n_rounds):
        path = rng.choice(files)
        clean = path.read_bytes()
        path.write_bytes(damage(clean, rng))
        with suppress(ReadError), warnings.catch_warnings():
            warnings.simplefilter("ignore", EvaluationWarning)
            y_true, y_pred = read()
            assert len(list(y_true)) == len(list(y_pred))
            n_read += 1
        path.write_bytes(clean)
    assert 0 < n_read < n_rounds


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_files(tmp_path, format):
    read, *sides = FORMATS[format]
    folders = save(tmp_path, sides, joined)
    fuzz(partial(read, *folders), sorted(tmp_path.glob("*/*")))


def test_damaged_names_and_recognised_formats(tmp_path):
    truth, found = save(tmp_path, (yolo_rows(TRUTH), class_rows(FOUND)), joined)
    names = write(tmp_path, {"data.yaml": f"nc: 3\nnames: {NAMES}"}) / "data.yaml"

    def read():
        y_true, (y_pred,), _ = read_boxes(
            truth, [found], names=names, image_sizes=(9, 9)
        )
        return y_true, y_pred

    fuzz(read, [names] * 4 + sorted(tmp_path.glob("*/*")))
