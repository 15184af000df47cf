"""A matrix with ids: finding them, and doubting the rows and columns at its edge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.io._coded import Coded
from skcmc.io._numbers import is_fraction, is_number, is_numeric
from skcmc.io._roles import Roles
from skcmc.io._score_files import _names
from skcmc.io._score_files._header import (
    SAMPLES,
    SIDES,
    Column,
    Header,
    advise,
    find,
)
from skcmc.io._score_files._ids import as_strings, cleaned, warn_of_ids
from skcmc.io._score_files._names import has_digit
from skcmc.io._score_files._sheet import (
    Row,
    Sheet,
    cells_of,
    holds_fractions,
    lists_probes,
)
from skcmc.io._score_files._table import ScoreTable
from skcmc.io._text import ReadError, listing, quote

_WIDEST_LIST = 5  # without names for its columns
_MOST_INDEX_COLUMNS, _NEAR_THE_EDGE = 8, 6
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 64, 32
_FEWEST_VALUES = 4  # fewer scores may all be whole by chance


def find_matrix(sheet: Sheet, format: str | None, roles: Roles) -> Header | None:
    """Return the row of ids, if the file begins as a matrix does or `format` says so.

    Roles name rows by their first cells. The scores start below all of those.
    """
    across, firsts = _sides(format)[1], cells_of(sheet.head, 0)
    of_rows = {role: name for role, name in roles.items() if across in role}
    of_columns = {role: name for role, name in roles.items() if across not in role}
    found = {role: find(firsts, name) for role, name in of_rows.items()}
    if not all(found.values()) or not roles.keys() <= {*SIDES, *SAMPLES}:
        if format is None:
            return None
        problem = " can name only a matrix's ids and samples, rows by their first cell."
        raise ReadError(f"{sheet.path}: " + option("columns") + problem)
    is_certain = bool(format or (roles and sheet.width > _WIDEST_LIST))
    if not (top := _row_of_ids(sheet, is_certain)):
        return None
    rows = {role: sheet.head[indices[0]] for role, indices in found.items()}
    last = max(row.line for row in (top, *rows.values()))
    for line, cells in sheet.below(last)[:1]:
        if rows and len(cells) == 1:  # pandas names the index here
            last = line
    return Header(sheet, *rows.get(across, top), last + 1, of_columns, of_rows)


def _sides(format: str | None) -> tuple[str, str]:
    """Return the side whose ids fill a column, and the one whose ids fill a row."""
    return SIDES[::-1] if format == "matrix-transposed" else SIDES


def _row_of_ids(sheet: Sheet, is_certain: bool) -> Row | None:
    first, *others = rows = sheet.full_rows
    # Between spaces, a title may happen to have as many words as a row has cells.
    may_be_title = sheet.separator == " " and not any(map(is_numeric, first.cells[:-1]))
    if may_be_title and others and not lists_probes(first.cells[1:], others):
        between = [row for row in sheet.above(others[0]) if row.line > first.line]
        top = _row_of_ids_near(sheet, between, others, is_certain=False)
        if top and not _is_corner(first.cells[0]) and top.line > first.line:
            below = [row for row in others if row.line > top.line]
            if lists_probes(top.cells[1:], below):
                return top
    above = sheet.above(first)
    while above[1:] and above[-1].cells[0] in above[-2].cells:
        if not any(map(is_fraction, above[-1].cells[1:])):
            break
        above.pop()  # a first row whose last score is empty, which reading will report
    return _row_of_ids_near(sheet, above, rows, is_certain)


def _row_of_ids_near(
    sheet: Sheet, above: list[Row], rows: list[Row], is_certain: bool
) -> Row | None:
    """Try the last row `above` the full-width `rows`, and then the first of those."""
    first = rows[0]
    first_fits = _fits_matrix(first.cells, rows[1:])
    for line, cells in (above or sheet.comments)[-1:]:
        is_probe = first.cells[0] in cells or not _is_corner(first.cells[0])
        if not is_probe or not any(map(is_numeric, first.cells[1:])):
            break
        has_corner = _is_corner(cells[0]) and cells[0] not in cells_of(rows, 0)
        if len(cells) == sheet.width or sheet.has_room_for(cells, first):
            is_likely = has_corner or lists_probes(cells[1:], rows)
            if is_likely and _fits_matrix(cells[: sheet.width], rows):
                return Row(line, cells)
        elif len(cells) == sheet.width - 1 and not has_corner:  # as R writes it
            is_likely = lists_probes(cells, rows) or bool(above and not first_fits)
            if is_likely and (is_certain or _fits_ids(cells, rows)):
                return Row(line, ["", *cells])
    return first if is_certain or first_fits else None


def _is_corner(cell: str) -> bool:
    """Tell whether a cell is empty or says "probe" or the like, as no id would."""
    words = set(_names.words(cell))
    if words & {"probe", "query", "gallery"} and not any(map(str.isdigit, words)):
        return True
    return bool(_names.spelled_role(cell)) or cell in ("", "#", "Unnamed: 0")


def _fits_matrix(header: list[str], rows: list[Row]) -> bool:
    """Tell whether a first row is text, or whole numbers above decimals."""
    (corner, *ids), probes = header, cells_of(rows, 0)
    if not rows or not ids or _names.are_stacked(header):
        return False
    if not corner:
        return True
    if _is_corner(corner):
        are_whole = all(map(is_number, ids)) and not any(map(is_fraction, ids))
        return (are_whole and all(map(is_number, probes))) or _fits_ids(ids, rows)
    if all(map(is_numeric, ids)):
        if any(map(is_fraction, probes)) or not all(map(is_number, probes)):
            return False
        if is_number(corner) and not any(map(is_fraction, _inner_cells(rows))):
            return False
    return _fits_ids(ids, rows)


def _fits_ids(ids: list[str], rows: list[Row]) -> bool:
    """Tell whether these may be gallery ids, with a score under each."""
    if any(map(is_fraction, set(ids) - set(cells_of(rows, 0)))):
        return False
    if len(ids) >= _WIDEST_LIST:
        return True
    inner = _inner_cells(rows)
    n_bad = sum(not is_numeric(cell) for cell in inner)
    signs = any(map(is_fraction, inner)), lists_probes(ids, rows)
    if n_bad <= len(inner) // 10:
        return any(signs)
    # One damaged score among few. In a list, these cells would all be ids.
    return n_bad == 1 and set(inner).isdisjoint(ids) and all(signs)


def _inner_cells(rows: list[Row]) -> list[str]:
    """Return the cells in which a list has ids and a matrix has scores."""
    return [cell for row in rows for cell in row.cells[1:-1]]


def read_matrix(header: Header, format: str | None, has_mates: bool) -> ScoreTable:
    """Read the rows of an id and its scores, below a row of the other side's ids."""
    path, (down, across) = header.sheet.path, _sides(format)
    id_column, index = _find_index(header, down)
    columns = [column for column in range(len(header.names)) if column not in index]
    text = _text_columns(header, columns)
    if format is None and not has_mates:
        _check_is_no_list(header, [id_column, *text], columns)
    _check_text(header, text, down, across)
    if format is None:
        _check_corner(header, id_column)
    names = [header.names[column] for column in columns]
    if not names:
        raise header.error("no column of scores has an id. Give each one an id.")
    if "" in names:
        column = header.column(columns[names.index("")])
        fix = _index_advice(header, down, column)
        raise header.error(f"{column} has no id. Give it one." + fix)
    _, ids, scores = header.read([header.column(id_column)], columns)
    (probes,), gallery = ids.values(), cleaned(Coded.of(names, str))

    unlike = "counts as an identity, but its scores are unlike the others."
    odd: list[int] = []
    is_guess = not (format or has_mates or header.roles or header.row_roles)
    if is_guess and _may_be_numbered_list(header, probes.values, scores):
        problem = "read as a matrix, but it may be a list after row numbers."
        warn(f"{path}: {problem}" + advise("matrix", "columns"))
    elif odd := _unlike_the_others(scores, gallery, probes):
        column = _innermost(header, [columns[i] for i in odd])
        fix = _index_advice(header, down, column)
        warn(f"{path}, column {column.position + 1}: {column} {unlike}" + fix)
    elif odd := _unlike_the_others(scores.T, probes, gallery):
        on_top = [row for place, row in enumerate(odd) if row == place]
        row, fix = odd[0], " If they are no scores, remove the row."
        if on_top:
            row, fix = on_top[-1], _index_advice(header, across, probes.at(on_top[-1]))
        warn(f"{probes.place(row)}: {quote(probes.at(row))} {unlike}" + fix)
    if down == "gallery":
        probes, gallery, scores = gallery, probes, scores.T
    if not odd:
        warn_of_ids(path, probes.values, gallery.values)
    unread = list(map(header.column, sorted(index - {id_column})))
    unread = [column for column in unread if column not in header.given.values()]
    if models := [c for c in unread if _names.is_model(c.name) and len(c.values) > 1]:
        fix = header.pooling_advice(models[0], f"{down}_sample")
        warn(f"{path}: the rows of each {models[0]} are pooled." + fix)
    passed_over = listing([column.name for column in unread]) if header.given else ""
    return ScoreTable(
        y_true=as_strings(probes, path),
        y_score=scores,
        labels=as_strings(gallery, path),
        score_type=header.score_type(0),
        format=format or "matrix",
        _remark=passed_over and f"passing over {passed_over}",
    )


def _find_index(header: Header, side: str) -> tuple[int, set[int]]:
    """Return the column of the rows' ids, and all columns that hold no scores."""
    names, rows = header.names, header.head
    given = [column.index for column in header.given.values()]
    id_column, index = _usual_index(names, rows)
    index |= _leading_text(names, rows)
    if side in header.given:
        id_column = header.given[side].index
        is_identity = names[0] in cells_of(rows, id_column)
        if is_identity and any(map(is_fraction, cells_of(rows, 0))):
            index.discard(0)
    else:
        # Of several index columns, the identities are those that the header has too.
        free = sorted(index.difference(given))
        likely = [c for c in free if lists_probes(names[c + 1 :], rows, c)] or free
        if id_column not in likely:
            id_column = min(likely or [c.index for c in header.free], default=0)
    ids = set(cells_of(rows, id_column))
    for column in given:
        # The index reaches from an edge to a named column, unless ids lie between.
        for outside in sorted([range(column), range(column + 1, len(names))], key=len):
            is_near = len(outside) < _MOST_INDEX_COLUMNS
            if is_near and ids.isdisjoint(names[other] for other in outside):
                index.update(outside)
                break
    return id_column, index | {id_column, *given}


def _usual_index(names: list[str], rows: list[Row]) -> tuple[int, set[int]]:
    """Find ids in a named column, after row numbers or file names, or at the end."""

    def is_index(column: int) -> bool:
        name, cells = names[column], cells_of(rows, column)
        is_named = name in ("", "Unnamed: 0") or _names.spelled_role(name)
        return bool(is_named) or not any(map(is_numeric, cells))

    for column in 1, 2, len(names) - 1:
        if not 0 < column < len(names) or names[column] in cells_of(rows, 0):
            continue
        role = _names.spelled_role(names[column])
        is_named = role and role.priority and role.side != "gallery"
        has_fractions = any(map(is_fraction, cells_of(rows, column)))
        if is_named and not _names.is_camera(names[column]) and not has_fractions:
            return column, {column, *filter(is_index, range(min(column, 2)))}
    return 0, {0}


def _leading_text(names: list[str], rows: list[Row]) -> set[int]:
    """Return the first columns, if they hold only text, and one of them the ids."""
    count, most = 1, min(len(names) - 1, _MOST_INDEX_COLUMNS)
    while count < most and rows[1:] and not any(map(is_numeric, cells_of(rows, count))):
        count += 1
    for column in range(count) if count > 1 else ():
        is_apart = set(cells_of(rows, column)).isdisjoint(names[:count])
        if is_apart and lists_probes(names[column + 1 :], rows, column):
            return set(range(count))
    return set()


def _is_text(cells: list[str]) -> bool:
    return len(cells) > 1 and all(cells) and not any(map(is_numeric, cells))


def _outer(columns: Sequence[int], count: int = _MOST_INDEX_COLUMNS) -> list[int]:
    return sorted({*columns[:count], *columns[-count:]})


def _text_columns(header: Header, columns: list[int]) -> list[int]:
    """Return the outer columns that hold text, unless they all do."""
    text = [c for c in _outer(columns) if _is_text(cells_of(header.head, c))]
    return [] if text == _outer(columns) else text


def _check_is_no_list(header: Header, ids: list[int], columns: list[int]) -> None:
    """Refuse a list whose header is unclear: its `ids` are not among those names."""
    names_a_score = any(_names.is_score(header.names[c]) for c in _outer(columns))
    cells = {cell for column in ids for cell in cells_of(header.head, column)}
    if (ids[1:] or names_a_score) and cells.isdisjoint(header.names[1:]):
        raise replace(header, roles={}).unknown_columns()


def _may_be_numbered_list(header: Header, probes: list[str], scores: Array) -> bool:
    """Tell row numbers, and ids or flags, under names such as ``,0,1,2`` or V1."""
    corner, *names = header.names
    if not 1 < len(names) <= _WIDEST_LIST or len(probes) <= len(names):
        return False
    are_numbered = _names.is_row_number(corner) and all(map(str.isdigit, probes))
    # pandas also calls the scores of a stacked frame "0".
    name_no_probe = _names.count_columns(names) or set(names) & set(probes) <= {"0"}
    has_whole_column = (scores == np.rint(scores)).all(axis=0).any()
    return bool(are_numbered and name_no_probe and has_whole_column)


def _check_text(header: Header, text: list[int], down: str, across: str) -> None:
    """Refuse outer columns, or a first row, of text."""
    rows = header.head
    if text:
        column = _innermost(header, text)
        problem = f"column {column.position + 1} holds {listing(column.cells, 3)}"
        fix = _index_advice(header, down, column)
    elif rows[1:] and rows[0].cells[0] and _is_text(rows[0].cells[1:]):
        problem = f"this row holds {listing(rows[0].cells[1:], 3)}"
        fix = _index_advice(header, across, rows[0].cells[0])
    else:
        return
    raise header.sheet.error(rows[0].line, f"{problem}, which are not scores." + fix)


def _check_corner(header: Header, id_column: int) -> None:
    """Refuse a matrix that may be transposed, or may lack its column of ids."""
    corner, has_roles = header.names[id_column], header.roles or header.row_roles
    if _names.words(corner)[:1] == ("gallery",) and not has_roles:
        problem = f"the corner says {quote(corner)}, which may name either side's ids."
        by_rows = option("format", "matrix") + " if rows are probes"
        by_columns = option("format", "matrix-transposed") + " if columns are"
        raise header.error(problem + advise(by_rows, by_columns))
    probes = list(filter(None, cells_of(header.head, id_column)))
    if holds_fractions(probes) and set(probes).isdisjoint(header.names):
        problem = f"column {id_column + 1} should hold the probes' ids, but "
        problem += f"{listing(probes, 3)} look like scores."
        raise header.error(problem + advise("matrix"))


def _innermost(header: Header, columns: list[int]) -> Column:
    """Pick the one that, once named, passes over the others at its edge too."""
    middle = len(header.names) / 2
    leading = [c for place, c in enumerate(columns) if c <= place + 1 or c < middle]
    return header.column(leading[-1] if leading else columns[0])


def _index_advice(header: Header, side: str, line: Column | str) -> str:
    return advise(
        header.naming(**{f"{side}_sample": line}) + " if it describes the samples",
        header.naming(**{side: line}) + " if it holds their identities",
    )


def _unlike_the_others(scores: Array, ids: Coded, row_ids: Coded) -> list[int]:
    """Return the outer columns that seem to hold no scores. `ids` head the columns."""
    n_rows, n_columns = scores.shape
    edge = _outer(range(n_columns), _NEAR_THE_EDGE)
    rows = scores[:: _prime_step(n_rows // _SAMPLED_ROWS)]
    are_whole = (rows[:, edge] == np.rint(rows[:, edge])).all(axis=0).tolist()
    known = set(row_ids.values).intersection(ids.values)
    if not any(are_whole) and all(ids.at(column) in known for column in edge):
        return []
    shared = np.flatnonzero(ids.expand([name in known for name in ids.values]))
    usual = shared if shared.size else np.arange(n_columns)
    usual = usual[:: -(-len(usual) // _SAMPLED_COLUMNS)]
    are_numbered = all(has_digit(ids.at(c)) for c in usual[0 if shared.size else 1 :])
    has_row_numbers = len(row_ids.values) == n_rows > n_columns
    has_row_numbers = has_row_numbers and _names.count_columns(row_ids.values)
    unlike = []
    for column, is_whole in zip(edge, are_whole, strict=True):
        name, cells = ids.at(column), rows[:, column]
        rest = rows[:, usual[usual != column]]
        is_word = are_numbered and not has_digit(name)
        if name not in known and _names.describes_a_sample(name):
            is_odd = True
        elif not rest.size or not np.isfinite(cells).all():
            is_odd = False
        elif name in known:  # as where MATLAB's corner is padded with zeros
            is_count = is_whole and _varies(cells) and cells.min() >= 0
            is_count = is_count and (cells.max() > 1 or has_row_numbers)  # or flags
            is_odd = is_count and _has_decimals(rest)
        elif is_whole:
            is_odd = _is_unlike(cells, rest, is_word or _names.is_sample(name))
        else:
            is_odd = is_word and _lies_apart(cells, rest)
        if is_odd:
            unlike.append(column)
    return unlike


def _prime_step(step: int) -> int:
    """Step so as to meet each value of a short cycle, such as 1, 2, 1, 2."""
    while step > 1 and any(step % prime == 0 for prime in (2, 3, 5, 7)):
        step += 1
    return max(step, 1)


def _is_unlike(whole: Array, rest: Array, is_word: bool) -> bool:
    """Judge a column of whole numbers. A failed enrolment may score 0 throughout."""
    may_count = _varies(whole) or (is_word and bool(whole.any()))
    if _has_decimals(rest):
        return may_count
    if is_word and _lies_apart(whole, rest):
        return True
    return may_count and _counts_up(whole) and not any(map(_counts_up, rest.T))


def _has_decimals(scores: Array) -> bool:
    return bool(np.mean(scores != np.rint(scores)) > 0.75)


def _varies(values: Array) -> bool:
    return len(values) >= _FEWEST_VALUES and bool(values.min() < values.max())


def _counts_up(values: Array) -> bool:
    """Tell whether the values are 0 or 1, 2, 3 and so on, or rise by equal steps."""
    if not np.isfinite(values).all():
        return False
    distinct = np.unique(values)
    is_run = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    is_rising = len(distinct) == len(values) >= _FEWEST_VALUES
    return bool(is_run or (is_rising and len(set(np.diff(values))) == 1))


def _lies_apart(values: Array, rest: Array) -> bool:
    """Tell whether most values are further from all other scores than those spread."""
    finite = rest[np.isfinite(rest)]
    if finite.size < _FEWEST_VALUES:
        return False
    low, high = finite.min(), finite.max()
    return bool(np.mean((values < 2 * low - high) | (values > 2 * high - low)) > 0.5)
