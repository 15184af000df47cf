"""Second files that say which pairs are genuine: mates, or the impostors' scores."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._cells import is_numeric
from skcmc.io._coded import Coded
from skcmc.io._containers import container_of, open_table
from skcmc.io._header import Vocabulary
from skcmc.io._score_files import _names
from skcmc.io._score_files._array_files import load_npy
from skcmc.io._score_files._comparisons import (
    Comparisons,
    as_strings,
    check_scores,
    holds_fractions,
    vocabulary,
)
from skcmc.io._score_files._list_checks import pooled_models
from skcmc.io._score_files._names import SCORE_ROLES
from skcmc.io._score_files._table import Request, ScoreTable, join_lists
from skcmc.io._text import SUMMARY, File, ReadError, advise, listing, misread


def with_mates(table: ScoreTable, file: File, check_input: bool) -> ScoreTable:
    """Mark the genuine pairs of a list, or name each identity as its first mate."""
    mates = _read_mates(file)
    if table.labels is None:
        assert table._ids is not None
        names, codes = table._ids
        probes = [names[code] for code in np.unique(codes[:, 0]).tolist()]
    else:
        probes = table.y_true.tolist()
    if unknown := [probe for probe in probes if probe not in mates]:
        raise ReadError(
            f"{file} gives no mate for {listing(unknown, 3)}. Each line has a probe, "
            "then its gallery entry. For a probe that has none, write an id that is "
            "not in the gallery."
        )
    if check_input and (unscored := sorted(mates.keys() - set(probes))):
        raise misread(
            f"{len(unscored)} of the probes in {file} have no scores: "
            f"{listing(unscored, 3)}. The score file may be cut short. To leave them "
            "out, remove their lines."
        )
    if table.labels is None:
        numbers = {name: number for number, name in enumerate(names)}
        genuine = [
            numbers[probe] * len(names) + numbers[mate]
            for probe in probes
            for mate in mates[probe] & numbers.keys()
        ]
        pairs = codes[:, 0].astype(np.int64) * len(names) + codes[:, 1]
        return replace(table, y_true=np.isin(pairs, genuine))

    owners: dict[str, str] = {}
    for probe in dict.fromkeys(probes):
        for other in {owners.setdefault(mate, probe) for mate in mates[probe]}:
            if mates[other] != mates[probe]:
                raise ReadError(
                    f"{file}: {listing([other, probe])} share some mates but not all. "
                    "If they are one identity, list all mates of each."
                )
    y_true = Coded.of(probes).map(lambda probe: min(mates[probe]))
    labels = Coded.of(table.labels.tolist())
    labels = labels.map(lambda n: min(mates[owners[n]]) if n in owners else n)
    return replace(
        table, y_true=as_strings(y_true, file), labels=as_strings(labels, file)
    )


def _read_mates(file: File) -> dict[str, set[str]]:
    """Return the gallery entries of each probe."""

    def is_name(cell: str) -> bool:
        return len(cell) > 1 and _names.side_of(cell) is not None

    table = open_table(file, Vocabulary(is_name, lambda cell: bool(cell)))
    columns = table.columns
    if table.has_header and len(columns) == 3 and not table.header[columns[0]]:
        columns = columns[1:]  # after pandas' row numbers
    if len(columns) != 2:
        raise table.error("each line of mates needs a probe and its gallery entry.")
    is_reversed = _names.side_of(table.header[columns[0]]) == "gallery"
    (probes, entries), _ = table.read(columns[:: -1 if is_reversed else 1], [])
    mates = defaultdict(set)
    for side in probes, entries:
        side.require(bool, "is no id: the cell is empty. Fill it in.")
    for row in range(len(probes.codes)):
        mates[probes.at(row)].add(entries.at(row))
    return dict(mates)


def read_two_lists(request: Request, impostors: File) -> ScoreTable:
    """Read both files, as arrays, or with the score named or last on each line."""
    genuine = request.file
    lists = [_read_one_list(request._replace(file=f)) for f in (genuine, impostors)]
    scores, types = zip(*lists, strict=True)
    if len(stated := set(types) - {"auto"}) > 1:
        raise ReadError(
            f"{genuine} holds {types[0]} scores, but {impostors} holds {types[1]} "
            "scores. Check that both come from one system."
        )
    return join_lists(*scores, format="pyeer", score_type=min(stated, default="auto"))


def _read_one_list(request: Request) -> tuple[Array, str]:
    file, format, given, _, check_input = request
    if container_of(file) == "npy":
        if given:
            raise ReadError(f"{file} has no columns. Omit " + option("columns") + ".")
        return load_npy(file), "auto"
    table = open_table(file, vocabulary(given))
    roles, columns = table.locate(given), table.columns
    stated = [roles[role] for role in SCORE_ROLES if role in roles]
    named = [column for column in columns if _names.score_type(table.header[column])]
    is_one_line = len(table.head) == 1 and len(columns) > 2 and not (stated or format)
    if is_one_line and all(is_numeric(table.head[0][column]) for column in columns):
        # All scores stand on one line, perhaps after pandas' row number.
        columns = columns[table.has_header and not table.header[columns[0]] :]
        _, scores = table.read([], columns)
        check_scores(table, scores, columns)
        return scores.ravel(), _names.score_type(table.header[-1]) or "auto"
    score = (stated or named or columns)[-1]
    others = [c for c in columns if c != score and holds_fractions(table, c)]
    if others and not (stated or format) and len(named) != 1:
        fix = advise(table.naming(given, score=others[0]), option("format", "pyeer"))
        raise table.error("several columns look like scores." + fix)
    rows = Comparisons(table, given, score)
    if not (stated or format):
        rows.check_commas()
    if check_input:
        _check_one_list(rows)
    return rows.scores, rows.score_type


def _check_one_list(rows: Comparisons) -> None:
    """Refuse a title, a sum or a second model among the scores."""
    rows.check_first_row()
    table, name = rows.table, rows.name(rows.score)
    is_after_words = not "".join(table.cells(table.columns[0])).isdigit()
    if is_numeric(name) and name != "0" and is_after_words and not rows.given:
        fix = advise(rows.naming(score=rows.score) + " if it is a name")
        raise table.error(f"{name!r} may be a name, or a score without an id." + fix)
    for column in rows.free:
        ids = rows.ids[column]
        if SUMMARY.fullmatch(ids.at(-1)) and np.sum(ids.codes == ids.codes[-1]) == 1:
            raise misread(
                f"{ids.place(len(ids.codes) - 1)}: {ids.at(-1)!r} looks like a sum of "
                "the other lines. Remove it, or begin it with '# '."
            )
        if _names.is_model(rows.name(column)) and 1 < len(ids.values) <= 5:
            raise pooled_models(rows, column)
