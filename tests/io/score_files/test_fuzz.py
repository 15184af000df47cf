"""A damaged score file gives a sound table or a ReadError, and nothing else."""

import numpy as np
import pytest

from skcmc.io import ReadError, read_scores
from tests.io.score_files.tables import CELLS, GALLERY, PROBES, ROWS, as_text, save
from tests.io.score_files.test_arrays import USUAL, WRITERS, as_bytes

N_ROUNDS = 150
PIECES = [
    *(bytes([byte]) for byte in b'\n\r\t ,;|"#.-_e019\0\x0e\x0f\x7f\xff'),
    *(b"nan", b"probe", b"gallery", b"score", b"label", b"\xff\xfe", b"\xc2\xa0", b""),
]
CAMERAS = {"q_cam": [0, 1, 1], "g_cam": [1.0, 0, 1, 1]}
SAMPLES = {
    **{
        f"{layout} {separator!r}": as_text(rows, separator).encode()
        for layout, rows in ROWS.items()
        for separator in ", "
    },
    "flags": b"probe;gallery;dist;label\nx;u;0,5;1\nx;v;1;0\ny;u;2;0\ny;v;3;1\n",
    "index": b'who,image,#1,b\n#1,1,0.5,0.25\n#1,2,0.75,0.5\n"b\nc",1,0.1,0.2\n',
    "models": b"net,x,y,match,score\nA,u,v,1,0.5\nA,u,w,0,0.2\nB,u,v,1,0.4\n",
    "trials": b"u v 1 0.5\nu u 1 0.9\nv w 0 0.1\nw x 0 0.2\n",
    "whole numbers": b"1 1 5\n1 2 3\n2 1 4\n2 2 9\n",
    **{kind: as_bytes(kind, USUAL | CAMERAS) for kind in WRITERS},
    "cells": as_bytes("mat", USUAL | {"g_pids": np.array(GALLERY, dtype=object)}),
    "pairs": as_bytes("mat", {"y_true": [1, 0], "y_score": [0.5, 0.25]}),
}
FORMATS = [None] * 6 + ["matrix", "matrix-transposed", "long", "bob", "pairs", "mat"]


COLUMNS = [None] * 8 + [{"probe": 1}, {"probe_sample": "1"}, {"gallery": "probe"}]
COLUMNS += [{"score": 0}, {"genuine": "label"}, {"impostor": 0, "distance": 2}]
ARRAYS = {*WRITERS, "cells", "pairs"}


def damage(content, rng):
    content = bytearray(content)
    for _ in range(rng.integers(1, 5)):
        at, piece = rng.integers(len(content) + 1), PIECES[rng.integers(len(PIECES))]
        n_replaced = rng.choice([len(piece), 0, 5, 10**6], p=[0.7, 0.1, 0.15, 0.05])
        content[at : at + n_replaced] = piece
    return bytes(content)


def check(path, **options):
    try:
        table = read_scores(path, **options)
    except ReadError as error:
        message = str(error)
    else:
        sides = [table.y_true] + ([] if table.labels is None else [table.labels])
        assert table.y_score.shape == tuple(map(len, sides))
        assert table.y_true.dtype.kind == ("b" if table.labels is None else "U")
        assert table.y_score.size
        assert not np.isnan(table.y_score).any()
        return
    assert str(path.parent) in message


@pytest.mark.parametrize("sample", SAMPLES)
def test_damaged_scores(tmp_path, sample):
    rng = np.random.default_rng(0)
    is_mat = SAMPLES[sample].startswith(b"MATLAB")  # each starts a process
    for _ in range(N_ROUNDS // 15 if is_mat else N_ROUNDS):
        path = save(tmp_path, damage(SAMPLES[sample], rng))
        format, columns = (c[rng.integers(len(c))] for c in (FORMATS, COLUMNS))
        check(path, format=format, columns=None if sample in ARRAYS else columns)


@pytest.mark.parametrize(
    ("option", "rows"),
    [
        ("mates", [[probe, probe] for probe in PROBES]),
        ("impostors", CELLS),
        ("impostors", [cell[2:] for cell in CELLS]),
    ],
)
def test_damaged_second_files(tmp_path, option, rows):
    rng, path = np.random.default_rng(0), save(tmp_path, as_text(CELLS))
    for _ in range(N_ROUNDS):
        content = damage(as_text(rows, " ").encode(), rng)
        check(path, **{option: save(tmp_path, content, "second.txt")})


ID_STYLES = ["{}", "{:03}", "s{}", "id_{}", "probe{}", "{}_1", "Person {}", "{}.jpg"]
SCORE_STYLES = ["{:.0f}", "{:.1f}", "{:.3f}", "{:.3g}", "{:.4e}"]


def random_file(rng):
    """Write a table down in one of many ways. Return the text and the table."""

    def pick(options):
        return options[rng.integers(len(options))]

    ids, style = pick(ID_STYLES), pick(SCORE_STYLES)
    gallery = [ids.format(i) for i in rng.permutation(rng.integers(2, 8))]
    probes = rng.permutation(gallery)[: rng.integers(2, 8)].tolist()
    values = rng.normal(pick([0, 3]), 1, (len(probes), len(gallery))) * pick([1, 500])
    texts = [[style.format(value) for value in row] for row in values]
    separator = pick(",;\t" if " " in ids else ",;\t ")
    mark = pick(".," if separator != "," else ".")
    rows = [
        [p, *(text.replace(".", mark) for text in row)]
        for p, row in zip(probes, texts, strict=True)
    ]
    cells = [[r[0], g, s] for r in rows for g, s in zip(gallery, r[1:], strict=True)]
    layouts = [
        [[pick(["", "id", "probe", "Nr", "0", "probe/gallery"]), *gallery], *rows],
        [gallery, *rows],
        [
            pick([["probe", "gallery", "score"], ["a", "b", "c"], ["id", "x", "y"]]),
            *cells,
        ],
        cells,
        [[g, p, "9", s] for p, g, s in cells],
        [[g, g, p, "x", s] for p, g, s in cells],
    ]
    title = pick(["", "", "Results\n", "Results of the test\n", "# run 1\n"])
    scores = [list(map(float, row)) for row in texts]
    return title + as_text(pick(layouts), separator), (probes, gallery, scores)


def test_a_sound_file_is_read_right_or_refused_never_misread(tmp_path):
    rng, n_refused = np.random.default_rng(0), 0
    for _ in range(4 * N_ROUNDS):
        text, (probes, gallery, scores) = random_file(rng)
        try:
            table = read_scores(save(tmp_path, text))
        except ReadError:
            n_refused += 1
            continue
        assert table.y_true.tolist() == probes, text
        assert table.labels.tolist() == gallery, text
        assert table.y_score.tolist() == scores, text
    assert n_refused < N_ROUNDS / 4
