"""Score files as people and their programs save them read like clean ones."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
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
    save,
)


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


def padded(title, rows):
    return [[title] + [""] * (len(rows[0]) - 1), [""] * len(rows[0]), *rows]


SAVED = {
    "comma": as_text,
    "tab": lambda rows: as_text(rows, "\t"),
    "space": lambda rows: as_text(rows, " "),
    "aligned": lambda rows: as_text([[c.rjust(12) for c in r] for r in rows], ""),
    "bar": lambda rows: as_text(rows, "|"),
    "comma and space": lambda rows: as_text(rows, ", "),
    "semicolon": lambda rows: as_text(rows, ";"),
    "German Excel": lambda rows: (
        as_text(rows, ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252")
    ),
    "tab, decimal comma": lambda rows: as_text(rows, "\t").replace(".", ","),
    "space, decimal comma": lambda rows: as_text(rows, " ").replace(".", ","),
    "quoted decimal comma": lambda rows: as_text(quoted(rows)).replace(".", ","),
    "byte-order mark": lambda rows: as_text(rows).encode("utf-8-sig"),
    "Excel's Unicode text": lambda rows: as_text(rows, "\t").encode("utf-16"),
    "old Mac": lambda rows: as_text(rows).replace("\n", "\r"),
    "no last line end": lambda rows: as_text(rows).rstrip(),
    "quotes": lambda rows: as_text(quoted(rows)),
    "quotes and spaces": lambda rows: as_text(quoted(rows), " "),
    "sep line": lambda rows: "sep=;\n" + as_text(rows, ";"),
    "title": lambda rows: "Face matcher: second run\n\n" + as_text(rows),
    "title in a cell": lambda rows: as_text(padded("Scores of run 2", rows)),
    "title above spaces": lambda rows: "Face similarity scores\n" + as_text(rows, " "),
    "comments": lambda rows: "# run 3, 0.5\n" + as_text(rows) + "#end\n",
    "empty rows": lambda rows: as_text(rows).replace("\n", "\n,,\n \n"),
    "trailing separators": lambda rows: as_text(rows).replace("\n", ",,\n"),
    "some trailing separators": lambda rows: as_text(rows).replace("5\n", "5,\n"),
    "empty first column": lambda rows: as_text([["", *row] for row in rows]),
    "upper-case header": lambda rows: (
        as_text(rows).replace("probe", "PROBE").replace("gallery_id", "Gallery ID")
    ),
    "minus sign": lambda rows: as_text(rows).replace("-", "\N{MINUS SIGN}"),
    "accent stored apart": lambda rows: as_text(rows).replace(
        "ë", unicodedata.normalize("NFD", "ë"), 1
    ),
}


@pytest.mark.parametrize("layout", ROWS)
@pytest.mark.parametrize("way", SAVED)
def test_saved_variants(tmp_path, layout, way):
    assert_is_the_table(read(tmp_path, SAVED[way](ROWS[layout])))


@pytest.mark.parametrize("way", SAVED)
def test_saved_variants_of_mates(tmp_path, way):
    scores = as_text([[f"p{p}", g, s] for p, g, s in CELLS], " ")
    mates = save(tmp_path, SAVED[way]([[f"p{p}", p] for p in PROBES]), "mates.txt")
    assert_is_the_table(read(tmp_path, scores, mates=mates))


@pytest.mark.parametrize("columns", [slice(2, 3), slice(3)], ids=["alone", "last"])
@pytest.mark.parametrize("way", SAVED)
def test_saved_variants_of_two_lists(tmp_path, way, columns):
    genuine = [cell[columns] for cell in CELLS[:5]]
    impostors = [cell[columns] for cell in CELLS[5:]]
    other = save(tmp_path, SAVED[way](impostors), "impostors.txt")
    table = read(tmp_path, SAVED[way](genuine), impostors=other)
    assert table.y_score.tolist() == SCORES.ravel().tolist()
    assert table.y_true.tolist() == [True] * 5 + [False] * 7


FRAME = pd.DataFrame(SCORES, index=PROBES, columns=GALLERY)
LONG = FRAME.rename_axis(index="query", columns="reference").stack().rename("sim")
WRITTEN = {
    "frame": FRAME.to_csv,
    "named index": FRAME.rename_axis("subject").to_csv,
    "aligned": FRAME.to_string,
    "German": lambda: FRAME.to_csv(sep=";", decimal=","),
    "row numbers": FRAME.reset_index(names="probe_id").to_csv,
    "ids last": lambda: FRAME.assign(label=PROBES).to_csv(index=False),
    "row numbers, ids last": FRAME.reset_index(drop=True).assign(y_true=PROBES).to_csv,
    "file names": FRAME.reset_index(names="label")
    .set_axis(pd.Index(["a.png", "b.png", "c.png"], name="image"))
    .to_csv,
    "stacked": LONG.to_csv,
    "stacked without names": FRAME.stack().to_csv,
    "stacked with a named index": LONG.rename(None).to_csv,
    "stacked and reset": lambda: FRAME.stack().reset_index().to_csv(index=False),
    "long without names": lambda: pd.DataFrame(CELLS).to_csv(index=False),
    "long with row numbers": LONG.reset_index().to_csv,
    "long reordered": lambda: LONG.reset_index().iloc[:, ::-1].to_csv(index=False),
    "polars": pl.DataFrame(
        {"probe": PROBES} | dict(zip(GALLERY, SCORES.T, strict=True))
    ).write_csv,
    "R write.csv": lambda: as_text(quoted([["", *GALLERY]]) + ROWS["matrix"][1:]),
    "R write.table": lambda: as_text(quoted([GALLERY]) + ROWS["matrix"][1:], " "),
    "R write.table, long": lambda: as_text(
        [ROWS["long"][0], *([f'"{i}"', *c] for i, c in enumerate(CELLS, 1))], " "
    ),
    "R melt": lambda: as_text(
        [["", "Var1", "Var2", "value"], *([str(i), *c] for i, c in enumerate(CELLS, 1))]
    ),
    "savetxt header": lambda: (
        "# gallery probe score\n" + as_text([[g, p, s] for p, g, s in CELLS], " ")
    ),
    "German header": lambda: as_text([["Anfrage", "Galerie", "Wert"], *CELLS], ";"),
}


@pytest.mark.parametrize("program", WRITTEN)
def test_what_programs_write(tmp_path, program):
    assert_is_the_table(read(tmp_path, WRITTEN[program]()))


@pytest.mark.parametrize("corner", [0, np.nan])
@pytest.mark.parametrize("n", [2, 3, 4, 8])
def test_numeric_matrix_with_ids_as_matlab_writes_it(tmp_path, corner, n):
    scores, ids = np.random.default_rng(0).random((n, n)), np.arange(1, n + 1)
    path = tmp_path / "scores.txt"
    np.savetxt(path, np.block([[corner, ids], [ids[:, None], scores]]))
    table = read_scores(path)
    assert table.y_score.tolist() == scores.tolist()
    assert table.y_true.tolist() == table.labels.tolist()


def test_ids_may_hold_separators_and_hashes(tmp_path):
    table = read(tmp_path, ',"Lee, Ann",#2\n"Lee, Ann",0.5,1\n#2,0.25,2\n')
    assert table.y_true.tolist() == table.labels.tolist() == ["Lee, Ann", "#2"]


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize("ids", [["#0", "#1", "#2"], ["a", "#b", "c"]])
@pytest.mark.parametrize(
    "header",
    [
        "probe gallery score label",
        "gallery score probe label",
        "probe gallery score note",
        "probe score gallery",
    ],
)
def test_rows_that_begin_with_a_hash_are_read(tmp_path, separator, ids, header):
    scores, rows = np.arange(9).reshape(3, 3) + 0.5, [header.split()]
    for (i, j), score in np.ndenumerate(scores):
        cells = {"probe": ids[i], "gallery": ids[j], "score": score, "label": i == j}
        rows.append([str(cells.get(name, "ok")) for name in rows[0]])
    table = read(tmp_path, "#first run\n" + as_text(rows, separator) + "#end\n")
    assert table.y_true.tolist() == table.labels.tolist() == ids
    assert table.y_score.tolist() == scores.tolist()


def test_hashes_in_a_header_without_a_corner_and_in_mates(tmp_path):
    table = read(tmp_path, "#0 #1\n#0 0.9 0.1\n#1 0.2 0.8\n")
    assert table.y_true.tolist() == table.labels.tolist() == ["#0", "#1"]
    mates = save(tmp_path, "#0, u\n#1, v\n", "mates.csv")
    table = read(tmp_path, ",u,v\n#0,0.9,0.1\n#1,0.2,0.8\n", mates=mates)
    assert table.y_true.tolist() == ["u", "v"]


@pytest.mark.parametrize("row", ["#1,#1,,True", "#1,#1,oops,True", "#1,#1"])
def test_damaged_row_that_begins_with_a_hash_does_not_vanish(tmp_path, row):
    text = f"probe,gallery,score,label\n#0,#0,0.5,True\n#0,#1,0.1,False\n{row}\n"
    with pytest.raises(ValueError, match="line 4"):
        read(tmp_path, text)


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_quoted_line_breaks(tmp_path, separator, line_end):
    notes = ['dim, "blurred"\n\n# retake', "", "one\ntwo"] * 4
    frame = LONG.rename("match\nscore").reset_index().assign(note=notes, more=notes)
    frame = frame.replace("", "none")
    text = frame.to_csv(sep=separator, index=False, lineterminator=line_end)
    assert_is_the_table(read(tmp_path, text))
    assert_is_the_table(read(tmp_path, text, columns={"score": "match score"}))
    names = {"Zoë": "Zoë\nLee"}
    text = FRAME.rename(index=names, columns=names).to_csv(lineterminator=line_end)
    table = read(tmp_path, text)
    assert table.y_true[0] == table.labels[1] == "Zoë\nLee"
    assert table.y_score.tolist() == SCORES.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,a.1,b\na,0.5,0.4,0.1\n", r"'a\.1'.*'a'.*pandas"),
        (",a,b,Mean\na,0.5,0.1,0.3\n", "'Mean'"),
        (",a,b\na,0.5,0.1\nTotal,0.5,0.1\n", "'Total'"),
        ("a,a,0.9\n#a,b,0.1\nb,b,0.8\n", "'#a'.*comment"),
        ("0,1\n1.0,0.9\n0.0,0.2\n", "line 1:.*header"),
        ("who,whom,0\na,a,0.9\na,b,0.2\n", "line 1:.*header"),
        ("Ann,ann,0.9\nbo,bo,0.8\n", "'Ann'.*'ann'"),
    ],
)
def test_likely_mistakes_in_ids_are_refused(tmp_path, text, message):
    with pytest.raises(ReadError, match=message):
        read(tmp_path, text)


def test_header_of_a_nameless_series_is_refused(tmp_path):
    text = pd.Series([0.5, 0.25]).to_csv(index=False)
    with pytest.raises(ReadError, match=r"line 1:.*header"):
        read(tmp_path, "0.75\n", impostors=save(tmp_path, text, "impostors.csv"))


@pytest.mark.parametrize("last", ["Total,0.7\n", '"Grand total",0.7\n,\n', "mean,0.4"])
def test_summary_below_a_plain_list_is_refused(tmp_path, last):
    impostors = save(tmp_path, "ann,0.5\nbo,0.25\n" + last, "impostors.csv")
    with pytest.raises(ReadError, match=r"impostors\.csv.*line 3"):
        read(tmp_path, "mean,0.75\nmean,0.8\n", impostors=impostors)


def test_first_score_without_an_id_is_no_header(tmp_path):
    impostors = save(tmp_path, "who,score\n,0.5\nbo,0.25\n", "impostors.csv")
    table = read(tmp_path, "0.75\n", impostors=impostors)
    assert table.y_score.tolist() == [0.75, 0.5, 0.25]


def test_extension_does_not_matter(tmp_path):
    assert_is_the_table(read_scores(save(tmp_path, FRAME.to_csv(), "SCORES.MAT")))
