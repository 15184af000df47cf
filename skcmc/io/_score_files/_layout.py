"""The rules that tell a matrix from a list, and which column of a list is which."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from skcmc._utils._messages import option, warn
from skcmc.io._numbers import is_fraction, is_number, is_numeric
from skcmc.io._roles import Roles
from skcmc.io._score_files import _names
from skcmc.io._score_files._header import (
    FLAG_ROLES,
    MOST_COLUMNS,
    SCORE_ROLES,
    SIDES,
    Column,
    Header,
    advise,
    find_header,
    possible_headers,
)
from skcmc.io._score_files._matrix import find_matrix
from skcmc.io._score_files._names import as_flag
from skcmc.io._score_files._sheet import Row, Sheet, cells_of, holds_fractions
from skcmc.io._text import ReadError, listing

_USUAL_ORDERS = {
    2: ("genuine", "score"),
    3: ("probe", "gallery", "score"),
    4: ("gallery", "probe", "probe_sample", "score"),
    5: ("gallery", "gallery_sample", "probe", "probe_sample", "score"),
}
_WIDTHS = {"long": (3,), "pyeer": (3,), "bob": (4, 5), "pairs": (2, 3, 4, 5)}
_BOB_GALLERY = {("bio",), ("claimed",)}
_FEWEST_IDS = 10  # a column with fewer values holds a trait, such as an accent
# A column that the caller names ranks above, or below, any that a header names.
_GIVEN_IDENTITY, _GIVEN_SAMPLE = 9, -1


class Layout(NamedTuple):
    """The columns of a list. Without sides, the flag alone says what is genuine."""

    header: Header
    format: str
    score: Column
    flag: Column | None = None
    # Of the probes and of the gallery: the identity, and what tells its samples apart.
    sides: tuple[list[Column], ...] = ()
    cameras: tuple[Column, ...] = ()  # these also stand last in their sides
    is_guess: bool = False  # nothing but their order tells the ids apart

    @property
    def ids(self) -> list[Column]:
        """The columns of both sides."""
        return [column for side in self.sides for column in side]

    @property
    def identities(self) -> list[Column]:
        """Those of them that hold identities."""
        return [side[0] for side in self.sides]


def find_layout(sheet: Sheet, format: str | None, roles: Roles) -> Layout | Header:
    """Return a list's columns or a matrix's header, by the first rule that fits."""
    rules: list[Callable[[Sheet, str | None, Roles], Layout | Header | None]]
    rules = [_matrix_as_asked, _list_by_names, _matrix_by_shape, _list_by_order]
    return next(filter(None, (rule(sheet, format, roles) for rule in rules)))


def _matrix_as_asked(sheet: Sheet, format: str | None, roles: Roles) -> Header | None:
    """The caller says that it is a matrix, or names one of its rows."""
    if format is not None and format not in _WIDTHS:
        return find_matrix(sheet, format, roles)
    if format is None and roles.keys() & {"gallery", "gallery_sample"}:
        header = find_matrix(sheet, format, roles)
        if header and not _by_name(replace(header, roles={})):
            return header
    return None


def _list_by_names(sheet: Sheet, format: str | None, roles: Roles) -> Layout | None:
    """A header, with the caller's roles, explains a list's columns."""
    if roles:
        return _by_name(find_header(sheet, roles, is_lenient=True))
    for row in possible_headers(sheet):
        if layout := _by_name(Header.of(sheet, row, roles)):
            has_sides = any(_names.side_of(column.name) for column in layout.ids)
            return layout._replace(is_guess=not format and not has_sides)
    return None


def _matrix_by_shape(sheet: Sheet, format: str | None, roles: Roles) -> Header | None:
    """A row of ids stands above rows of an id and its scores."""
    return None if format else find_matrix(sheet, format, roles)


def _list_by_order(sheet: Sheet, format: str | None, roles: Roles) -> Layout:
    """The columns stand in a usual order, and neither names nor cells speak against it.

    A format that the caller asked for settles what they leave open.
    """
    first = sheet.full_rows[0]
    has_empty_corner = not format and cells_of(sheet.above(first)[-1:], 0) == [""]
    has_usual_width = sheet.width in _WIDTHS[format or "pairs"]
    if not roles and (has_empty_corner or not has_usual_width):
        raise _unknown_layout(sheet, first, format)
    header = find_header(sheet, roles, is_lenient=bool(roles))
    layout = _around_given_columns(header) if roles else _usual_order(header, format)
    if any(header.names) and (roles or format is None):
        _check_names(layout)
    if not roles:
        if format is None and layout.score.index == sheet.width - 1:
            _check_cells(layout)
        warn_of_unnamed_series(header)
    return layout


def _by_name(header: Header) -> Layout | None:
    """Understand a header, or return None if it is not that of a list."""
    is_too_wide = len(header.names) > MOST_COLUMNS and not header.given_as(SCORE_ROLES)
    if is_too_wide or not any(header.names):
        return None
    named = [column for column in header.free if not _names.is_row_number(column.name)]
    scores = [column for column in named if _names.is_score(column.name)]
    flags = [column for column in named if _names.is_flag(column.name)]
    named = [column for column in named if column not in scores]
    probe, gallery = (_priorities(header, side, named) for side in SIDES)
    if flags and not gallery:  # there, y_true is a flag and not the probe's identity
        probe = {column: probe[column] for column in probe if column not in flags}
    flags = [column for column in flags if column not in probe]
    spare = [column for column in named if column not in (*flags, *probe, *gallery)]
    flags = header.given_as(FLAG_ROLES) or flags + _rarer_flags(spare, flags)
    scores = header.given_as(SCORE_ROLES) or scores
    spare = [column for column in spare if not _names.names_flags(column.name)]

    # A side that has only the caller's samples still lacks identities, or flags.
    lowest = _GIVEN_SAMPLE if flags else 0
    missing = [s for s in (probe, gallery) if not s or max(s.values()) < lowest]
    needs_no_ids = flags and len(missing) == 2
    if not scores and len(spare) == 1 and (not missing or needs_no_ids):
        scores, spare = spare, []
    if len(spare) == len(missing) and not needs_no_ids:
        for side, column in zip(missing, spare, strict=True):
            side[column] = 1
    if not scores or not (flags or (probe and gallery)):
        return None

    score = header.only(scores, "score")
    flag = header.only(flags, "genuine") if flags else None
    if not (probe and gallery):
        return Layout(header, "pairs", score, flag)
    cameras = [c for c in probe | gallery if c in named and _names.is_camera(c.name)]
    cameras = [column for column in cameras if _names.side_of(column.name)]
    sides = tuple(
        _side(header, name, side, [column for column in cameras if column in side])
        for name, side in zip(SIDES, (probe, gallery), strict=True)
    )
    is_bob = any(_names.words(name)[:1] in _BOB_GALLERY for name in header.names)
    return Layout(header, "bob" if is_bob else "long", score, flag, sides, (*cameras,))


def _priorities(header: Header, side: str, columns: list[Column]) -> dict[Column, int]:
    """Find the columns of one side. That of the identities ranks highest."""
    by_name = _names.priorities((column.name for column in columns), side)
    found = {c: by_name[c.name] for c in columns if c.name in by_name}
    found |= dict.fromkeys(header.given_as([side]), _GIVEN_IDENTITY)
    return found | dict.fromkeys(header.given_as([f"{side}_sample"]), _GIVEN_SAMPLE)


def _side(
    header: Header, name: str, priorities: dict[Column, int], cameras: list[Column]
) -> list[Column]:
    ids = {column: priorities[column] for column in priorities if column not in cameras}
    shown = ", ".join(map(str, cameras))
    if not ids:
        raise header.error(f"{shown} has no column of ids to go with it. Add one.")
    if len(cameras) > 1:
        raise header.error(f"each of {shown} may be the camera. Rename all but one.")
    identity = header.only([c for c in ids if ids[c] == max(ids.values())], name)
    return [identity, *(column for column in ids if column != identity), *cameras]


def _rarer_flags(spare: list[Column], flags: list[Column]) -> list[Column]:
    """Find flags named like ``is_impostor``, unless they only repeat the others."""
    rarer, seen = [], [list(map(as_flag, flag.cells)) for flag in flags]
    for column in spare:
        if (is_negated := _names.marks_impostors(column.name)) is not None:
            said = [as_flag(cell, is_negated=is_negated) for cell in column.cells]
            if said not in seen and 2 * said.count(None) < len(said):
                rarer.append(column)
                seen.append(said)
    return rarer


def _with_roles(header: Header, columns: dict[str, Column]) -> Layout:
    """Make the layout that has one column for each of these roles."""

    def having(*roles: str) -> list[Column]:
        return [columns[role] for role in roles if role in columns]

    sides = tuple(having(side, f"{side}_sample") for side in SIDES)
    scores, flag = having(*SCORE_ROLES), min(having(*FLAG_ROLES), default=None)
    if not scores or not (flag or all(sides)):
        raise header.unknown_columns()
    format, sides = ("long", sides) if all(sides) else ("pairs", ())
    return Layout(header, format, scores[0], flag, sides)


def _around_given_columns(header: Header) -> Layout:
    """Take the caller's roles. What they leave out follows the usual order."""
    columns, width = dict(header.given), header.sheet.width
    free = [column for column in header.free if column.index < width]
    scores = [column for column in free if column.holds_scores] or free
    if not header.given_as(SCORE_ROLES) and len(scores) == 1:
        columns["score"], free = scores[0], [c for c in free if c not in scores]
    usual = ["genuine"] if width == 2 else SIDES
    missing = [role for role in usual if role not in columns]
    if not header.given_as(FLAG_ROLES) and len(missing) == len(free):
        columns |= zip(missing, free, strict=True)
    return _with_roles(header, columns)


def _usual_order(header: Header, format: str | None) -> Layout:
    """Go by the number of columns, unless the score is not last, as in Kaldi's."""
    columns, width = header.free, len(header.names)
    scores = [column for column in columns if column.holds_scores]
    is_early = width in (2, 4) and len(scores) == 1 and scores != columns[-1:]
    flags = [column for column in columns if is_early and column.holds_flags]
    if flags and format in (None, "pairs"):
        ids = [column for column in columns if column not in (scores[0], flags[-1])]
        if ids == columns[:-2] or not any(is_number(column.cells[0]) for column in ids):
            sides = tuple([column] for column in ids)
            return Layout(header, "pairs", scores[0], flags[-1], sides)
    layout = _with_roles(header, dict(zip(_USUAL_ORDERS[width], columns, strict=True)))
    is_guess = not format or (format == "pairs" and width > 3)
    name = "bob" if width > 3 else layout.format
    return layout._replace(format=name, is_guess=is_guess)


def _check_names(layout: Layout) -> None:
    """Refuse a header whose names give columns other roles than their positions do."""
    header = layout.header
    if layout.format == "bob" and not header.is_comment:
        raise header.unknown_columns()
    named = [column for column in header.free if len(column.name) > 1]
    if layout.flag in named and _names.is_score(layout.flag.name):
        raise header.unknown_columns()
    for other, side in zip(SIDES[::-1], layout.sides, strict=False):
        for name in (column.name for column in side if column in named):
            is_flag = _names.marks_impostors(name) is not None
            if is_flag or _names.is_score(name) or _names.side_of(name) == other:
                raise header.unknown_columns()
    if layout.flag:
        header.check_flag_name(layout.flag)


def _check_cells(layout: Layout) -> None:
    """Refuse numbers that may be ids, scores, or the halves of a decimal."""
    sheet, score = layout.header.sheet, layout.score.index
    rows = [row for row in layout.header.head if len(row.cells) == sheet.width]
    if any(holds_fractions(cells_of(rows, column)) for column in range(score)):
        raise _unknown_layout(sheet, rows[0], None)
    if sheet.width != 3 and sheet.may_split_decimals(rows):
        problem = "the commas may separate cells or mark decimals. If they do both, "
        problem += "separate the cells with ';'. Otherwise the scores are whole."
        raise sheet.error(rows[0].line, problem + advise(layout.format))
    all_whole = all(is_number(c) and not is_fraction(c) for r in rows for c in r.cells)
    if all_whole and not _is_surely_a_list([row.cells[:-1] for row in rows]):
        problem = "all cells are whole numbers, so ids cannot be told from scores."
        raise sheet.error(rows[0].line, problem + advise(layout.format, "matrix"))


def warn_of_unnamed_series(header: Header) -> None:
    """Warn of a first row that ends as pandas' headers do, above decimals."""
    (line, first), *others = header.head
    below = {cell for row in others for cell in row.cells}
    is_series = first[-1] == "0" and below.isdisjoint(first) and not any(header.names)
    are_decimals = others and not any(row.cells[-1].isdigit() for row in others)
    if are_decimals and (is_series or _names.count_columns(first)):
        warn(
            f"{header.sheet.path}, line {line}: {first[-1]} counts as a score. If this "
            "is the header that pandas gives columns without names, remove it; if not, "
            f"write {first[-1]}.0."
        )


def _is_surely_a_list(ids: list[list[str]]) -> bool:
    """Tell whether lines begin with a flag, or run through a grid of two ids."""
    counts = [len(set(column)) for column in zip(*ids, strict=True)]
    if len(counts) != 2 or len(ids) < 4:
        return counts == [2] and len(ids) >= 4
    has_no_repeats = len(set(map(tuple, ids))) == len(ids)
    return has_no_repeats and counts[0] * counts[1] - len(ids) < max(counts)


def _unknown_layout(sheet: Sheet, first: Row, format: str | None) -> ReadError:
    top = sheet.full_rows[0]
    above, has_ids = sheet.above(top), not any(map(is_numeric, first.cells[1:]))
    problem: str
    if format is not None:
        widths = " or ".join(map(str, _WIDTHS[format]))
        problem = option("format", format) + f" needs {widths} cells per line, or a "
        problem += f"header that names them, but this line has {sheet.width}."
        problem += advise("columns")
    elif sheet.width == 1:
        problem = "found scores without ids." + advise("impostors")
    elif sheet.width == 3 and has_ids and is_fraction(first.cells[0]):
        by_ids = option("columns", {"score": 0}) + " if the ids are identities"
        problem = "found a score and two ids, but no flag." + advise("trials", by_ids)
    elif not any(map(is_numeric, top.cells)):
        return Header.of(sheet, top, {}).unknown_columns()
    elif above and len(above[-1].cells) > 2:
        problem = f"found {sheet.width} cells, but line {above[-1].line} has "
        problem += f"{len(above[-1].cells)}. A matrix needs an id above each column."
        if sheet.separator == ",":
            problem += " If commas are also decimal marks, separate the cells with ';'."
    else:
        positions = Header.absent(sheet, first.line, {}).likely_roles()
        problem = f"{listing(first.cells, 4)} look like scores without a header or ids."
        problem += advise("matrix", "long", "bob", positions)
    return sheet.error(first.line, problem)


def find_pair(header: Header, taken: Collection[Column | None]) -> list[Column]:
    """Find two ids that a list could do without. Identities go before their samples."""
    twins, only_two = possible_pairs(header, taken)
    if not any(header.names):
        return only_two
    priorities = {stem: _names.id_priority(stem) for stem in twins}
    if known := {stem: p for stem, p in priorities.items() if p is not None}:
        return twins[max(known, key=known.__getitem__)]
    for pair in *twins.values(), only_two:
        if all(map(_holds_varied_text, pair)):
            return pair
    return []


def _holds_varied_text(column: Column) -> bool:
    fewest = min(_FEWEST_IDS, max(len(column.cells) // 4, 2))
    return not is_numeric(column.cells[0]) and len(column.values) >= fewest


def possible_pairs(
    header: Header, taken: Collection[Column | None]
) -> tuple[dict[str, list[Column]], list[Column]]:
    """Return twins such as ``image1`` and ``image2`` by stem, and the only two ids.

    Scores and row numbers are no ids, and among more than two, nor are flags and
    constants.
    """
    columns = sorted({*header.free[:MOST_COLUMNS], *header.given.values()})
    columns = [column for column in columns if column not in taken]
    if any(header.names) and len(columns) > 2:
        columns = [c for c in columns if c.index or not _names.is_row_number(c.name)]
    columns = [column for column in columns if column.cells and not column.holds_scores]
    groups = defaultdict(list)
    for column in columns:
        if (stem := _names.without_side(column.name)) is not None:
            groups[stem].append(column)
    if len(columns) > 2:
        columns = [column for column in columns if not column.holds_flags]
    if len(columns) > 2:
        columns = [column for column in columns if len(column.values) > 1]
    twins = {stem: group for stem, group in groups.items() if len(group) == 2}
    return twins, columns if len(columns) == 2 else []
