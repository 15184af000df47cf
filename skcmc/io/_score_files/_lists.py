"""Files with one comparison per line: a full table if they hold one, else pairs."""

from dataclasses import replace

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._coded import Coded
from skcmc.io._score_files import _list_checks
from skcmc.io._score_files._comparisons import (
    Comparisons,
    as_strings,
    find_score,
    first_repeat,
)
from skcmc.io._score_files._layout import Layout, find_layout, is_camera
from skcmc.io._score_files._table import Request, ScoreTable
from skcmc.io._table import Table
from skcmc.io._text import File, ReadError, advise, quote


def read_list(table: Table, request: Request) -> ScoreTable:
    """Decide which lines are genuine, and whether they make a full table."""
    file, format, given, has_mates, check_input = request
    rows = Comparisons(table, given, find_score(table, given))
    if not (format or given):
        rows.check_commas()
    layout = find_layout(rows, format)
    for column in (column for side in layout.sides for column in side):
        rows.ids[column].require(bool, "is no id: the cell is empty. Fill it in.")
    if has_mates and (layout.flag is not None or not layout.sides):
        raise ReadError(
            f"{file} marks its genuine pairs. Omit " + option("mates") + "."
        )
    if check_input:
        rows.check_first_row()
        _list_checks.check_copies(layout, format)
    format = format or ("pyeer" if has_mates else layout.format)
    full, remark = None, ""
    if layout.sides and format != "pairs":
        full = _full_table(layout, file, format)
        remark = "" if full else _why_no_table(layout, format)

    if layout.flag is not None:
        flagged = full and _with_flags(full, layout)
        is_unsorted = bool(full and not flagged)
        if not (check_input and _list_checks.flags_give_way(layout, is_unsorted)):
            if is_unsorted:
                remark = "its genuine pairs do not sort the samples into identities"
            return flagged or _pairs(layout, layout.flags, format, remark)
        passed_over = f"{table.describe(layout.flag)} is passed over"
        remark = "; ".join(filter(None, [remark, passed_over]))
    if check_input and not has_mates:
        _list_checks.check_ids(*(rows.ids[side[0]] for side in layout.sides))
        _list_checks.check_self_pairs(layout)
    if full:
        return replace(full, _remark=remark)
    pairs = _pairs(layout, layout.same_ids, format, remark)
    if has_mates and pairs._ids and layout.pair[0] != layout.sides[0][0]:
        names, codes = pairs._ids
        return replace(pairs, _ids=(names, codes[:, ::-1]))  # mates go by the first id
    return pairs


def _pairs(layout: Layout, genuine: Array, format: str, remark: str) -> ScoreTable:
    return ScoreTable(
        y_true=genuine,
        y_score=layout.rows.scores,
        score_type=layout.rows.score_type,
        format=format,
        _ids=layout.pair_ids,
        _remark=remark,
    )


def _of_samples(layout: Layout, side: int, column: int) -> Coded:
    """Return what each probe, or each gallery entry, has in one of its columns."""
    ids, codes = layout.rows.ids[column], np.arange(layout.shape[side])
    if len(layout.sides[side]) > 1:
        codes[layout.samples[side]] = ids.codes
    return ids._replace(codes=codes)


def _full_table(layout: Layout, file: File, format: str) -> ScoreTable | None:
    if layout.matrix is None:
        return None
    rows, identities, cameras = layout.rows, [], []
    for side, columns in enumerate(layout.sides):
        identities.append(as_strings(_of_samples(layout, side, columns[0]), file))
        for column in [c for c in columns if is_camera(rows, c)][:1]:
            cameras.append(as_strings(_of_samples(layout, side, column), file))
    if len(cameras) == 1:
        raise rows.table.error(
            "only one side has cameras. The camera rule needs both probe_camera and "
            "gallery_camera."
        )
    return ScoreTable(
        y_true=identities[0],
        y_score=layout.matrix,
        labels=identities[1],
        score_type=rows.score_type,
        format=format,
        cameras=cameras[0] if cameras else None,
        gallery_cameras=cameras[1] if cameras else None,
    )


def _why_no_table(layout: Layout, format: str) -> str:
    """Say what keeps the lines from being a full table. Refuse a repeated pair."""
    table, n_rows, shape = layout.rows.table, len(layout.cells), layout.shape
    ordered = np.sort(layout.cells)
    repeat = [] if np.diff(ordered).all() else first_repeat(layout.cells)
    first_gap = np.append(ordered != np.arange(n_rows), True).argmax()
    cell = int(layout.cells[repeat[0]] if repeat else first_gap)
    pair = " with ".join(
        quote(" ".join(_of_samples(layout, side, c).at(sample) for c in columns))
        for (side, columns), sample in zip(
            enumerate(layout.sides), divmod(cell, shape[1]), strict=True
        )
    )
    if not repeat:
        n_missing = shape[0] * shape[1] - n_rows
        return (
            f"{n_missing} of the {shape[0]} x {shape[1]} pairs of a full table "
            f"{'is' if n_missing == 1 else 'are'} missing, such as {pair}"
        )
    earlier, later = map(table.place, repeat)
    if format == "bob":
        return f"it compares {pair} twice, again at {later}"
    samples = option("columns") + " to name a probe_sample and a gallery_sample"
    raise ReadError(
        f"{later}: {pair} already has a score, at {earlier}. Remove one."
        + advise(samples, option("format", "pairs") + " to take each line as a pair")
    )


def _with_flags(table: ScoreTable, layout: Layout) -> ScoreTable | None:
    """Number the identities that the flags imply, unless the ids already agree."""
    flags, (rows, columns) = layout.flags, layout.samples
    if np.array_equal(flags, layout.same_ids):
        return table
    is_mate = np.zeros(layout.shape, dtype=bool)
    is_mate[rows, columns] = flags
    # An identity goes by its first column, and a probe without a mate by its row.
    labels = np.arange(layout.shape[1])
    unmated = len(labels) + np.arange(len(is_mate))
    y_true = np.where(is_mate.any(axis=1), is_mate.argmax(axis=1), unmated)
    labels[columns[flags]] = y_true[rows[flags]]
    if not np.array_equal(is_mate, y_true[:, None] == labels):
        return None
    table = replace(table, y_true=y_true.astype(str), labels=labels.astype(str))
    return replace(table, _remark="identities are numbered by the pairs marked genuine")
