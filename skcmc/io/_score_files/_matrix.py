"""A matrix with ids: recognising it, and the rows and columns that hold no scores."""

import numpy as np

from skcmc._utils._arrays import Array, evenly_spaced
from skcmc._utils._messages import option
from skcmc.io._cells import is_fraction, is_numeric
from skcmc.io._coded import Coded
from skcmc.io._header import are_counts, overlap
from skcmc.io._score_files import _names
from skcmc.io._score_files._comparisons import (
    as_strings,
    check_scores,
    holds_fractions,
    holds_numbers,
    unknown_layout,
)
from skcmc.io._score_files._list_checks import check_ids
from skcmc.io._score_files._table import Request, ScoreTable
from skcmc.io._table import Table
from skcmc.io._text import SUMMARY, advise, listing, misread

_WIDEST_LIST = 5  # without names for its columns
_EDGE, _SAMPLED_COLUMNS = 8, 32
_FEWEST_VALUES = 4  # fewer scores may all be whole by chance


def is_matrix(table: Table, request: Request) -> bool:
    """Tell whether a row of ids stands above rows of an id and its scores."""
    if request.format is not None:
        if request.format.startswith("matrix") and not table.has_header:
            table.take_first_row_as_header()
        return request.format.startswith("matrix")
    if not table.head or not request.given.keys() <= {"probe", "probe_sample"}:
        return False
    if not table.has_header and _begins_with_ids(table):
        table.take_first_row_as_header()
    if not table.has_header:
        return False
    outer, header = _outer(table.columns), table.header
    texts = [column for column in outer if not holds_numbers(table, column)]
    names = [header[column] for column in table.columns if column not in texts]
    if any(overlap(names, table.cells(c)) for c in _possible_ids(table)):
        # The ids of a list may also occur in its header, as "0" does in ",,0".
        ids = set(table.cells(table.columns[0]))
        return len(texts) < 2 or (
            len(names) > 1 and ids.isdisjoint(header[c] for c in texts)
        )
    if any(map(_names.is_column_name, map(header.__getitem__, outer[1:]))):
        return False
    n_fractions = sum(holds_fractions(table, column) for column in outer)
    is_wide = n_fractions > 1 or len(names) > _WIDEST_LIST
    return is_wide or (request.has_mates and texts == outer[:1])


def _outer(columns: list[int]) -> list[int]:
    return sorted({*columns[:_EDGE], *columns[-_EDGE:]})


def _begins_with_ids(table: Table) -> bool:
    """Tell a first row of numbers that are ids, as where MATLAB pads the corner."""
    (first, *others), (corner, *columns) = table.head, table.columns
    ids = [first[column] for column in columns]
    if any(map(is_fraction, ids)) or not overlap(ids, table.cells(corner)[1:]):
        return False
    inner = (row[column] for row in others for column in _outer(columns[:-1]))
    return len(columns) >= _WIDEST_LIST or any(map(is_fraction, inner))


def _possible_ids(table: Table) -> list[int]:
    """Return the columns that may hold the rows' ids, the likeliest first."""
    first, named, texts = table.columns[0], [], []
    for column in _outer(table.columns):
        name = table.header[column]
        ids = _names.as_ids(name) if len(name) > 1 else None
        if name in table.cells(first):  # an identity with a name such as "person"
            continue
        if ids and ids.priority and not ids.is_camera and ids.side != "gallery":
            named += [] if holds_fractions(table, column) else [column]
        elif len(table.head) > 1 and any(cells := table.cells(column)):
            texts += [] if any(map(is_numeric, cells)) else [column]
    return [*named, *texts, first]


def read_matrix(table: Table, request: Request) -> ScoreTable:
    """Read the rows of an id and its scores, below a row of the other side's ids."""
    down = "gallery" if request.format == "matrix-transposed" else "probe"
    if not request.given.keys() <= {down, f"{down}_sample"}:
        problem = f" can name only {down!r} and '{down}_sample' in this matrix."
        raise table.error(option("columns") + problem)
    if table.has_upper_header:
        raise table.error(
            "the row above is a header too, but a matrix has one row of ids. Keep the "
            "row of identities, and begin the other with '# '."
        )
    roles = table.locate(request.given)
    id_column, index = _find_index(table, roles, down)
    columns = [column for column in table.columns if column not in index]
    names = [table.header[column] for column in columns]
    if not names:
        raise unknown_layout(table)
    if "" in names:
        column = columns[names.index("")]
        problem = f"column {column + 1} has no id. A matrix has one above each column."
        raise table.error(problem + _index_advice(table, request, column))
    if request.format is None:
        _check_corner(table, id_column)
    (ids,), scores = table.read([id_column], columns)
    check_scores(table, scores, columns)
    ids.require(bool, "is no id: the cell is empty. Fill it in.")
    across = Coded.of(names, lambda at: f"{table.name}, column {columns[at] + 1}")
    is_unmated = set(ids.values).isdisjoint(names) and not request.has_mates
    if is_unmated and request.format is None:
        if request.check_input:
            check_ids(ids, across)  # the header may be in upper case
        raise unknown_layout(table)

    probes, gallery = (ids, across) if down == "probe" else (across, ids)
    unread = [column for column in sorted(index) if column != id_column]
    if request.check_input:
        _check_edges(table, request, columns, scores, ids, across)
        if not request.has_mates:
            check_ids(probes, gallery)
        for column in set(unread) - set(roles.values()):
            _check_one_model(table, request, column, down)
    passed_over = listing([table.header[column] for column in unread])
    return ScoreTable(
        y_true=as_strings(probes, request.file),
        y_score=scores if down == "probe" else scores.T,
        labels=as_strings(gallery, request.file),
        score_type=_names.score_type(table.header[table.columns[0]]) or "auto",
        format=request.format or "matrix",
        _remark=passed_over and f"passing over {passed_over}",
    )


def _check_one_model(table: Table, request: Request, column: int, side: str) -> None:
    if _names.is_model(table.header[column]):
        (models,), _ = table.read([column], [])
        if len(models.values) > 1:
            fix = table.naming(request.given, **{f"{side}_sample": column})
            raise table.error(
                f"{table.describe(column)} may name several models. Save each to a "
                "file of its own. To pool their rows, pass " + fix + "."
            )


def _find_index(table: Table, roles: dict[str, int], side: str) -> tuple[int, set[int]]:
    """Return the column of the rows' ids, and all columns that hold no scores."""
    free = [column for column in table.columns if column not in roles.values()]
    possible = [column for column in _possible_ids(table) if column in free]
    if side not in roles:
        possible = possible or free[:1]
    header, first = table.header, table.columns[0]
    listed = [
        c for c in possible if overlap(header[c + 1 :] + header[:c], table.cells(c))
    ]
    if not possible and side not in roles:
        raise unknown_layout(table)
    id_column = roles[side] if side in roles else (listed or possible)[0]
    index = {id_column, *roles.values(), *possible}
    if first in free and first != id_column and holds_fractions(table, first):
        index.remove(first)
    ids = set(table.cells(id_column))
    for column in list(index):
        # The index extends from the nearer edge to such a column, unless ids lie there.
        at = table.columns.index(column)
        before, after = table.columns[:at], table.columns[at + 1 :]
        outside = after if column not in free and len(after) < len(before) else before
        if len(outside) < _EDGE and ids.isdisjoint(header[c] for c in outside):
            index.update(outside if column not in free or at <= len(after) else ())
    return id_column, index


def _index_advice(table: Table, request: Request, column: int) -> str:
    side = "gallery" if request.format == "matrix-transposed" else "probe"
    as_sample, as_identity = (
        table.naming(request.given, **{role: column})
        for role in (f"{side}_sample", side)
    )
    return advise(
        as_sample + " if it describes the samples",
        as_identity + " if it holds their identities",
    )


def _check_corner(table: Table, id_column: int) -> None:
    """Refuse a matrix that may be transposed, or a list with pandas' or R's names."""
    corner, *names = map(table.header.__getitem__, table.columns)
    if _names.words(table.header[id_column])[:1] == ("gallery",):
        by_rows = option("format", "matrix") + " if rows are probes"
        by_columns = option("format", "matrix-transposed") + " if columns are"
        problem = "the corner may name the ids of either side."
        raise table.error(problem + advise(by_rows, by_columns))
    is_narrow = 1 < len(names) <= _WIDEST_LIST and len(table.head) > len(names) + 1
    is_counted = are_counts(names) or are_counts([corner, *names])
    is_counted |= _names.is_row_number(corner) and "0" in names[-1:]
    has_whole = not all(holds_fractions(table, column) for column in table.columns[1:])
    if is_narrow and is_counted and has_whole:
        fix = advise(option("format", "matrix"), option("columns") + " for a list")
        raise table.error("this may be a matrix, or a list after row numbers." + fix)


def _check_edges(
    table: Table,
    request: Request,
    columns: list[int],
    scores: Array,
    ids: Coded,
    across: Coded,
) -> None:
    """Refuse an outer column or row that seems to hold something else than scores."""
    if odd := _unlike_the_others(scores, across, set(ids.values)):
        # Naming the innermost one passes over the others at its edge too.
        leading = [at for at in odd if at < min(_EDGE, len(columns) / 2)]
        column = columns[leading[-1] if leading else odd[0]]
        raise misread(
            f"{table.name}, column {column + 1}: {table.describe(column)} would count "
            "as an identity, but is unlike the others."
            + _index_advice(table, request, column)
        )
    for row in _unlike_the_others(scores.T, ids, set(across.values))[:1]:
        raise misread(
            f"{table.place(row)}: {ids.at(row)!r:.60} would count as an identity, but "
            "is unlike the others. Remove the row. A matrix has one row of ids."
        )


def _unlike_the_others(scores: Array, ids: Coded, known: set[str]) -> list[int]:
    """Return the outer columns that seem to hold no scores. `ids` head the columns."""
    is_known = ids.expand(known.__contains__, bool)
    usual = np.flatnonzero(is_known) if is_known.any() else np.arange(len(is_known))
    usual = evenly_spaced(usual, _SAMPLED_COLUMNS)
    are_numbered = all(_has_digit(ids.at(column)) for column in usual.tolist())
    last, odd = len(is_known) - 1, []
    for column in _outer(list(range(last + 1))):
        name, values = ids.at(column), scores[:, column]
        rest = scores[:256, usual[usual != column]]
        is_word = are_numbered and not _has_digit(name)
        if is_known[column]:  # as where MATLAB's corner is padded with zeros
            # A class's probabilities may all be 0 but for a few of 1.
            is_odd = _are_counts(values, rest) and values.mean() > 0.25
        else:
            # Max and Min are people too, but a summary comes last.
            is_extreme = column == last and name.lower() in ("max", "min")
            is_odd = (
                bool(is_extreme or SUMMARY.fullmatch(name))
                or _names.describes_a_sample(name)
                or _are_counts(values, rest)
                or (is_word and _lies_apart(values, rest))
                or (_counts_up(values) and not any(map(_counts_up, rest.T)))
            )
        if is_odd:
            odd.append(column)
    return odd


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def _are_counts(values: Array, rest: Array) -> bool:
    """Tell whole numbers among decimals. A failed enrolment may score 0 throughout."""
    is_whole = np.isfinite(values).all() and (values == np.rint(values)).all()
    if not is_whole or len(values) < _FEWEST_VALUES or not rest.size:
        return False
    return bool(np.ptp(values) > 0 and np.mean(rest != np.rint(rest)) > 0.75)


def _counts_up(values: Array) -> bool:
    """Tell whether the distinct values are 0 or 1, 2, 3 and so on."""
    distinct = np.unique(values)
    if len(values) < 2 * _FEWEST_VALUES or len(distinct) < 2:
        return False
    return np.array_equal(distinct, np.arange(len(distinct)) + (distinct[0] == 1))


def _lies_apart(values: Array, rest: Array) -> bool:
    """Tell whether most values lie far outside the range of the other scores."""
    finite = rest[np.isfinite(rest)]
    if finite.size < _FEWEST_VALUES or not np.isfinite(values).all():
        return False
    low, high = finite.min(), finite.max()
    return bool(np.mean((values < 2 * low - high) | (values > 2 * high - low)) > 0.5)
