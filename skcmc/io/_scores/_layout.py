"""Telling a matrix from a list, and a header from a title, by a file's first rows."""

from collections.abc import Iterator
from typing import NamedTuple

from skcmc.io._scores import _names
from skcmc.io._scores._columns import BY_POSITION, Columns, by_name
from skcmc.io._scores._numbers import is_fraction, is_number, is_score
from skcmc.io._scores._sheet import Row, Sheet
from skcmc.io._text import ReadError

_STACKED = ["", "", "0"]  # the header of pandas' stack() without names
_WIDTHS = {"long": (3,), "bob": (4, 5), "pairs": (2, 3, 4, 5), None: (2, 3, 4, 5)}


class ListLayout(NamedTuple):
    """One comparison a line, from line `start` on."""

    columns: Columns
    start: int


def find_layout(sheet: Sheet, format: str | None) -> ListLayout | Row:
    """Return the layout of a list, or the header of a matrix."""
    is_matrix = format is not None and format.startswith("matrix")
    if not is_matrix and (named := _named_list(sheet)):
        return named
    rows = [row for row in sheet.head if len(row.cells) == sheet.width]
    above = [row for row in sheet.head if row.line < rows[0].line]
    may_be_matrix = format is None or is_matrix
    if may_be_matrix and (header := _matrix_header(sheet, above, rows, is_matrix)):
        return header
    if sheet.width not in _WIDTHS[format]:
        raise _unknown_layout(sheet, above, rows, format)
    if _is_unknown_header(rows):
        rows = rows[1:]
    else:
        check_titles(sheet, above)
    if format is None:
        _check_ids(sheet, above, rows)
    return ListLayout(BY_POSITION[sheet.width], rows[0].line)


def check_titles(sheet: Sheet, rows: list[Row]) -> None:
    """Refuse to skip, as a title, a line that may be a damaged row."""
    below = {c for row in sheet.head[len(rows) :] for c in row.cells} if rows else set()
    for line, cells in rows:
        n_known = sum(is_number(cell) or cell in below for cell in cells)
        if is_fraction(cells[-1]) or n_known > len(cells) / 2:
            raise sheet.error(
                line,
                f"expected {sheet.width} cells, as in the lines below, found "
                f"{len(cells)}. If it is a title, begin it with '# '.",
            )


def _named_list(sheet: Sheet) -> ListLayout | None:
    """Look for a header that names its columns, down to the first row of scores."""
    n_above = next(
        index
        for index, row in enumerate(sheet.head)
        if len(row.cells) == sheet.width and any(map(is_score, row.cells))
    )
    titles = [*sheet.comments, *sheet.head[:n_above]]
    for row in reversed(titles):
        is_narrow = len(row.cells) < sheet.width - 1
        is_prose = sheet.separator == " " or row in sheet.comments
        if is_narrow or (is_prose and len(row.cells) > sheet.width):
            continue
        header = _with_row_numbers(sheet, row, sheet.head[n_above:])
        if is_prose and not _is_header_rather_than_prose(header, sheet.width):
            continue
        if columns := by_name(sheet, header):
            start = max(row.line + 1, sheet.head[0].line)
            return ListLayout(columns, start)
    return None


def _is_header_rather_than_prose(row: Row, width: int) -> bool:
    """Keep a title such as "Face similarity scores" from naming three columns."""
    names_ids = any(_names.role(cell) for cell in row.cells)
    is_last = bool(_names.score_type(row.cells[-1]))
    n_scores = sum(bool(_names.score_type(cell)) for cell in row.cells)
    return len(row.cells) == width and (names_ids or (is_last and n_scores == 1))


def _with_row_numbers(sheet: Sheet, header: Row, rows: list[Row]) -> Row:
    """Add the cell that R leaves out of a header, above its row numbers."""
    firsts = {row.cells[0] for row in rows}
    if (
        len(header.cells) == sheet.width - 1
        and len(firsts) == len(rows)
        and all(map(str.isdigit, firsts))
        and not may_be_split_decimals(sheet, rows)
    ):
        return Row(header.line, ["", *header.cells])
    return header


def may_be_split_decimals(sheet: Sheet, rows: list[Row]) -> bool:
    """Tell whether each row's last two cells may be one number with a comma."""
    return sheet.separator == "," and all(
        len(cells) > 1 and cells[-1].isdigit() and cells[-2].lstrip("-").isdigit()
        for _, cells in rows
    )


def _matrix_header(
    sheet: Sheet, above: list[Row], rows: list[Row], is_certain: bool
) -> Row | None:
    first = rows[0]
    if any(map(is_score, first.cells[1:])) and not _is_corner(first.cells[0]):
        for line, cells in (above or sheet.comments)[-1:]:
            if len(cells) == sheet.width and _is_corner(cells[0]):
                return Row(line, cells) if _fits_matrix(cells, rows) else None
            # R and aligned text leave the corner out.
            is_short = len(cells) == sheet.width - 1 and not _is_corner(cells[0])
            if is_short and (is_certain or _fits_ids(cells, rows)):
                return Row(line, ["", *cells])
    return first if is_certain or _fits_matrix(first.cells, rows[1:]) else None


def _is_corner(cell: str) -> bool:
    """Tell whether a cell is empty or says "probe" or the like, as no id would."""
    words = set(_names.words(cell))
    if words & {"probe", "query", "gallery"} and not any(map(str.isdigit, words)):
        return True
    is_word = len(cell) > 1 and _names.role(cell) is not None
    return is_word or cell in ("", "#", "Unnamed: 0")


def _fits_matrix(header: list[str], rows: list[Row]) -> bool:
    corner, *ids = header
    if not rows or not ids or header == _STACKED:
        return False
    return not corner or (_fits_ids(ids, rows) and _differs_in_kind(header, rows))


def _differs_in_kind(header: list[str], rows: list[Row]) -> bool:
    """Tell whether a first row is text, or whole numbers above decimals."""
    corner, *ids = header
    if _is_corner(corner) or not all(map(is_score, ids)):
        return True
    probes = [row.cells[0] for row in rows]
    if any(map(is_fraction, probes)) or not all(map(is_number, probes)):
        return False
    return not is_number(corner) or any(map(is_fraction, _inner_cells(rows)))


def _fits_ids(ids: list[str], rows: list[Row]) -> bool:
    """Tell whether these may be gallery ids, with a score under each."""
    probes = {row.cells[0] for row in rows}
    if any(is_fraction(cell) and cell not in probes for cell in ids):
        return False
    if len(ids) >= max(BY_POSITION):
        return True
    inner = list(_inner_cells(rows))
    if sum(not is_score(cell) for cell in inner) > len(inner) // 10:
        return False
    return any(map(is_fraction, inner)) or not probes.isdisjoint(ids)


def _inner_cells(rows: list[Row]) -> Iterator[str]:
    """Yield the cells in which a list has ids and a matrix has scores."""
    return (cell for row in rows for cell in row.cells[1:-1])


def _is_unknown_header(rows: list[Row]) -> bool:
    """Tell a header in any language from a first row whose score is damaged."""
    first, *others = rows
    below = {cell for row in others for cell in row.cells}
    is_new_text = not any(is_score(cell) or cell in below for cell in first.cells)
    return bool(others) and (is_new_text or first.cells == _STACKED)


def _check_ids(sheet: Sheet, above: list[Row], rows: list[Row]) -> None:
    """Refuse to take for ids what may be scores."""
    name = BY_POSITION[sheet.width].format
    ids = [row.cells[:-1] for row in rows]
    if any(
        all(map(is_number, c)) and any(map(is_fraction, c))
        for c in zip(*ids, strict=True)
    ):
        raise _unknown_layout(sheet, above, rows, None)
    if sheet.width != 3 and may_be_split_decimals(sheet, rows):
        raise sheet.error(
            rows[0].line,
            "the commas may separate cells or mark decimals. If they do both, separate "
            f"the cells with ';'. If the scores are whole, pass format={name!r}.",
        )
    all_whole = all(is_number(c) and not is_fraction(c) for r in rows for c in r.cells)
    repeats = all(
        2 * len(set(column)) <= len(rows) for column in zip(*ids, strict=True)
    )
    if all_whole and not (repeats and sheet.width <= 3 and _is_grid(ids)):
        raise sheet.error(
            rows[0].line,
            "there is no header and all cells are whole numbers, so ids cannot be told "
            f"from scores. Pass format={name!r} for one comparison a line, or "
            "format='matrix' if the first row and column are ids.",
        )


def _is_grid(ids: list[list[str]]) -> bool:
    """Tell whether no two lines have the same pair of ids, or all have flags."""
    return len(set(map(tuple, ids))) == len(ids) or len(ids[0]) == 1


def _unknown_layout(
    sheet: Sheet, above: list[Row], rows: list[Row], format: str | None
) -> ReadError:
    if format is not None:
        widths = " or ".join(map(str, _WIDTHS[format]))
        message = (
            f"format={format!r} has {widths} cells a line, or a header that names the "
            f"probe, gallery and score columns; found {sheet.width} cells."
        )
    elif sheet.width == 1:
        message = (
            "found scores without ids. If they are the genuine scores, pass the file "
            "of the others as impostors=."
        )
    elif above and len(above[-1].cells) > 2:
        message = (
            f"found {sheet.width} cells, but line {above[-1].line} has "
            f"{len(above[-1].cells)}. A matrix needs an id above each column."
            + " If commas are also decimal marks, separate the cells with ';'."
            * (sheet.separator == ",")
        )
    else:
        message = (
            f"{_names.listing(rows[0].cells, 4)} looks like scores without a header. A "
            "matrix needs gallery ids in its first row and probe ids in its first "
            "column. If these are ids, pass format='matrix', or for one comparison a "
            "line format='long' or format='bob'."
        )
    return sheet.error(rows[0].line, message)
