"""Opening a table, whatever holds it: text, a workbook, Parquet or a data frame."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from skcmc.io._cells import COMMENT, Row, is_number
from skcmc.io._header import Vocabulary
from skcmc.io._sheet import Sheet, TextSheet
from skcmc.io._table import Frame, Table, as_text
from skcmc.io._text import ALLOWED_TEXT, File, ReadError, listing, quote

_BYTES_PER_CELL = 8
_BYTES_PER_WORKBOOK_CELL = 40  # calamine fills the rectangle around the cells
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x93NUMPY": "npy",
    b"MATLAB 5.0": "mat",
    b"MATLAB 7.3": "mat",
    b"# Created by Octave": "mat",
}
_UNREAD = {
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed. Unpack it, or use gzip.",
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted workbook. Save it as .xlsx or CSV.",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which is never loaded, since it can run code. Use numpy.savez."
    ),
    (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n", b"[\r", b"<?xml"): (
        "JSON or XML, but a table is needed. Save it as CSV."
    ),
}


def container_of(file: File) -> str:
    """Tell "workbook", "parquet", "npz", "npy", "mat" or "text" by the first bytes."""
    content = file.content
    kind = next((k for s, k in _SIGNATURES.items() if content.startswith(s)), "text")
    if kind == "zip":
        return "workbook" if b"xl/workbook." in content[-(2**16) :] else "npz"
    return "mat" if file.suffix == ".mat" and b"\0" in content[:32] else kind


def open_table(source: Any, vocabulary: Vocabulary, argument: str = "") -> Table:
    """Open a file, or take a data frame, which messages then call `argument`."""
    if not isinstance(source, File):
        return Frame(source, argument)
    container = container_of(source)
    if container == "parquet":
        return _open_parquet(source)
    if container == "workbook":
        return Sheet(source, _workbook_rows(source).__iter__, vocabulary)
    if container != "text":
        raise ReadError(f"{source} holds saved arrays or an archive, not a table.")
    for signatures, what in _UNREAD.items():
        if source.content.startswith(signatures):
            raise ReadError(f"{source} is {what}")
    return TextSheet(source, vocabulary)


@contextmanager
def refusing_damage(file: File, fix: str = "Save it again.") -> Iterator[None]:
    """Turn the dozen kinds of error that a library's parser raises into ours."""
    try:
        yield
    except (ReadError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        problem = f"{file} is damaged or cut short ({quote(str(error))})."
        raise ReadError(f"{problem} {fix}") from None


def _open_parquet(file: File) -> Table:
    parquet = file.import_extra("pyarrow.parquet", "parquet")
    with refusing_damage(file):
        metadata = parquet.read_metadata(io.BytesIO(file.content))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [g.column(c) for g in groups for c in range(g.num_columns)]
        n_cells = max(sum(c.num_values for c in chunks), metadata.num_rows)
        n_bytes = sum(chunk.total_uncompressed_size for chunk in chunks)
        file.check_size(n_bytes + _BYTES_PER_CELL * n_cells, "its columns")
        # As dictionaries, long strings are not copied into every row.
        columns = range(metadata.num_columns)
        table = parquet.ParquetFile(
            io.BytesIO(file.content), read_dictionary=columns
        ).read()
        table.validate(full=True)
        arrays = (array for column in table.columns for array in column.chunks)
        file.check_size(sum(map(_n_characters, arrays)), "its strings")
        # pandas saves its index after the columns. In its CSV, the index comes first.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        names = [name for name in index if isinstance(name, str)]
        names += [name for name in table.column_names if name not in names]
        header = [re.sub(r"^__index_level_\d+__$", "", name).strip() for name in names]
        return Frame(table.select(names), str(file), header)


def _n_characters(array: Any) -> int:
    """Count what an Arrow array's strings take once each row has its own copy."""
    if hasattr(array, "dictionary"):
        lengths = np.array(list(map(len, array.dictionary.to_pylist())), np.int64)
        return int(lengths[array.indices.drop_null().to_numpy()].sum())
    if hasattr(array, "values"):  # a list in each row
        return _n_characters(array.values)
    return sum(_n_characters(array.field(i)) for i in range(array.type.num_fields))


def _workbook_rows(file: File) -> list[Row]:
    """Return the rows of the one visible sheet that holds a table."""
    calamine = file.import_extra("python_calamine", "excel")
    with refusing_damage(file, "Save it again, or as CSV."):
        _check_workbook_size(file)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        sheets = {
            sheet.name: _sheet_rows(book, sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    filled = [name for name, rows in sheets.items() if rows]
    tables = [
        name
        for name in filled
        if sum(any(map(is_number, cells)) for _, cells in sheets[name][:50]) > 1
    ]
    if len(names := tables or filled) > 1:
        raise ReadError(
            f"{file} has several sheets with tables: {listing(names)}. Hide the "
            "others, or save the one to read as a file of its own."
        )
    return sheets[names[0]] if names else []


def _sheet_rows(book: Any, name: str) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    values = sheet.to_python(skip_empty_area=False)
    rows = enumerate((list(map(as_text, row)) for row in values), 1)
    return [
        (n, cells) for n, cells in rows if any(cells) and not COMMENT.match(cells[0])
    ]


def _check_workbook_size(file: File) -> None:
    """Refuse a workbook that unpacks too far, or whose cells would fill the memory."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        members = archive.infolist()
        file.check_size(sum(m.file_size for m in members), "its sheets", ALLOWED_TEXT)
        texts = list(map(archive.read, members))
    n_bytes = _BYTES_PER_WORKBOOK_CELL * sum(map(_n_cells_in_range, texts))
    # A string is stored once, and copied into each cell that has its number.
    lengths = [len(s) for text in texts for s in re.split(rb"</[\w:]*si>", text)[:-1]]
    for text in texts:
        numbers = re.findall(rb"""t=["']s["'][^<>]*>\s*<[\w:]*v>(\d+)""", text)
        n_bytes += sum(lengths[int(number)] for number in numbers)
    file.check_size(n_bytes, "its cells")


def _n_cells_in_range(sheet: bytes) -> int:
    # Only cells with content count: a format may reach the sheet's last row.
    cells = re.findall(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""", sheet)
    n_rows = max((int(row) for _, row in cells), default=0)
    return n_rows * max(map(_column_number, {column for column, _ in cells}), default=0)


def _column_number(letters: bytes) -> int:
    digits = (letter - ord("A") + 1 for letter in reversed(letters.upper()[:9]))
    return sum(digit * 26**place for place, digit in enumerate(digits))
