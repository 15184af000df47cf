"""One small table of scores, and the ways to write it down."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skcmc.io import ReadError, read_scores
from tests.private import Option, parts_of

PROBES = ["Zoë", "007", "7"]
GALLERY = ["7", "Zoë", "007", "dan"]
SCORES = np.array(
    [[0.25, 0.875, -1.5, 0.125], [0.5, 2e-07, 0.75, 0.0625], [12.5, 3, 0.375, 0.05]]
)
CELLS = [
    (probe, entry, repr(float(score)))
    for probe, row in zip(PROBES, SCORES, strict=True)
    for entry, score in zip(GALLERY, row, strict=True)
]
ROWS = {
    "matrix": [
        ["probe", *GALLERY],
        *([p, *map(repr, r)] for p, r in zip(PROBES, SCORES.tolist(), strict=True)),
    ],
    "long": [["probe", "gallery_id", "score"], *CELLS],
    "headerless long": CELLS,
    "bob 4": [[g, p, f"{p}/a", s] for p, g, s in CELLS],
    "bob 5": [[g, f"m{g}", p, f"{p}/a", s] for p, g, s in CELLS],
}


def as_text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def save(folder, content, name="scores.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, **options):
    return read_scores(save(folder, content), **options)


def options_of(error):
    """The options that an error carries, as Python spells them."""
    return [str(part) for part in parts_of(error) if isinstance(part, Option)]


def advised(error):
    """The values of ``columns`` that an error advises, in its order."""
    options = [part for part in parts_of(error) if isinstance(part, Option)]
    return [value for name, value in options if name == "columns" and value is not ...]


def refusal(folder, content, match, **options):
    with pytest.raises(ReadError, match=match) as caught:
        read(folder, content, **options)
    return caught.value


def assert_is_the_table(table):
    assert table.y_true.tolist() == PROBES
    assert table.labels.tolist() == GALLERY
    assert_array_equal(table.y_score, SCORES)


def follow_advice(folder, content, match, choice=0, **options):
    """Pass the ``columns`` that each error advises, until the file is read."""
    error = refusal(folder, content, match, **options)
    for _ in range(3):
        ways = advised(error)
        try:
            return read(folder, content, columns=ways[choice % len(ways)], **options)
        except ReadError as further:
            error = further
    raise error
