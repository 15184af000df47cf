"""Second files that say which pairs are genuine: mates, impostors, or a key."""

import re
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.io._coded import Coded, factorize
from skcmc.io._numbers import is_fraction, is_number, is_numeric
from skcmc.io._roles import Roles
from skcmc.io._score_files import _names
from skcmc.io._score_files._array_files import NPY_SIGNATURE, first_bytes, load_npy
from skcmc.io._score_files._comparisons import Comparisons
from skcmc.io._score_files._header import (
    FLAG_ROLES,
    SCORE_ROLES,
    SIDES,
    Body,
    Column,
    Header,
    advise,
    find,
    find_header,
    needless,
    with_row_numbers,
)
from skcmc.io._score_files._ids import PairIds, as_strings, clean_id, first_repeat
from skcmc.io._score_files._layout import Layout, possible_pairs, warn_of_unnamed_series
from skcmc.io._score_files._names import as_flag, names_its_kind, side_of_trial
from skcmc.io._score_files._saved_arrays import Variables
from skcmc.io._score_files._sheet import Row, Sheet, cells_of
from skcmc.io._score_files._table import ScoreTable, join_lists
from skcmc.io._text import ReadError, line_error, listing, quote

_MOST_KEY_COLUMNS = 50
_CHANNELS = ("side",), ("channel",)


class Mates:
    """The gallery entries that belong to each probe, where ids name samples."""

    def __init__(self, path: Path) -> None:
        self.path, sheet = path, Sheet(path, holds="ids")
        line, cells = sheet.full_rows[0]
        if sheet.width != 2:
            problem = "each line of a file of mates needs a probe and its gallery entry"
            raise sheet.error(line, f"{problem}, but this one has {listing(cells, 4)}.")
        sides = [role.side for role in map(_names.spelled_role, cells) if role]
        header = Header.absent(sheet, line + any(sides), {})
        columns = header.free[:: -1 if len(sides) == 2 and sides[0] == "gallery" else 1]
        probes, gallery = map(header.read(columns, []).ids.__getitem__, columns)
        self._of: dict[str, set[str]] = {name: set() for name in probes.values}
        for row in range(len(probes.codes)):
            self._of[probes.at(row)].add(gallery.at(row))

    def flag(self, probes: Coded, gallery: Coded) -> Array:
        """Tell which pairs are genuine."""
        self._check(probes.values)
        codes = {name: code for code, name in enumerate(gallery.values)}
        genuine = [
            row * len(codes) + codes[mate]
            for row, probe in enumerate(probes.values)
            for mate in self._of[probe] & codes.keys()
        ]
        return np.isin(probes.codes * len(codes) + gallery.codes, genuine)

    def identify(self, table: ScoreTable) -> ScoreTable:
        """Replace the names of samples by identities, each named as its first mate."""
        assert table.labels is not None
        probes, gallery = table.y_true.tolist(), table.labels.tolist()
        self._check(probes)
        owners: dict[str, str] = {}
        for probe in dict.fromkeys(probes):
            for other in {owners.setdefault(mate, probe) for mate in self._of[probe]}:
                if self._of[other] != self._of[probe]:
                    raise ReadError(
                        f"{self.path}: {listing([other, probe])} share some mates but "
                        "not all. If they are one identity, list all mates of each."
                    )
        names = {probe: min(self._of[probe]) for probe in set(probes)}
        y_true = as_strings([names[probe] for probe in probes], self.path)
        labels = [names[owners[name]] if name in owners else name for name in gallery]
        return replace(table, y_true=y_true, labels=as_strings(labels, self.path))

    def _check(self, probes: list[str]) -> None:
        if unknown := [probe for probe in probes if probe not in self._of]:
            raise ReadError(
                f"{self.path} gives no mate for {listing(unknown, 3)}. Each "
                "line has a probe, then its gallery entry. For a probe that has none, "
                "write an id that is not in the gallery."
            )
        if unscored := sorted(self._of.keys() - set(probes)):
            warn(
                f"{len(unscored)} of the probes in {self.path} have no scores and are "
                f"left out: {listing(unscored, 3)}. The score file may be cut short."
            )


def read_two_lists(
    genuine: Path, impostors: Path, format: str | None, roles: Roles
) -> ScoreTable:
    """Read both files, as arrays, or with the score last on each line or named."""
    lists = [_read_one_list(path, format, roles) for path in (genuine, impostors)]
    scores, types, (ids, more_ids) = zip(*lists, strict=True)
    stated = set(types) - {"auto"}
    if len(stated) > 1:
        raise ReadError(
            f"{genuine} holds {types[0]} scores, but {impostors} holds {types[1]} "
            "scores. Check that both come from one system."
        )
    table = join_lists(*scores, format="pyeer", score_type=min(stated, default="auto"))
    return replace(table, _ids=ids and more_ids and tuple(ids.followed_by(more_ids)))


def _read_one_list(
    path: Path, format: str | None, roles: Roles
) -> tuple[Array, str, PairIds | None]:
    if first_bytes(path).startswith(NPY_SIGNATURE):
        if roles:
            raise needless("columns", f"{path} has no columns")
        variables = Variables(path, "npy", {path.stem: load_npy(path)})
        return variables.scores(path.stem), "auto", None
    sheet = Sheet(path)
    header, last = _header_of_one_list(sheet, roles), sheet.width - 1
    rows = [row for row in header.head if len(row.cells) == sheet.width]
    scores = header.given_as(SCORE_ROLES)
    named = [i for i, name in enumerate(header.names) if _names.score_type(name)]
    if not scores and len(named) == 1 and (named == [last] or not header.is_comment):
        scores = [header.column(named[0])]
    if not scores and not format and last:
        if len(rows) == 1 and last > 1 and all(map(is_numeric, rows[0].cells)):
            is_index, *others = map(_names.is_row_number, header.names)
            first = int(is_index and not any(others))
            row_vector = header.read([], range(first, sheet.width))  # as from MATLAB
            return row_vector.scores.ravel(), header.score_type(last), None
        _check_last_column(header, rows)
    warn_of_unnamed_series(header)
    usual = {word for row in rows[:-1] for word in row.cells}
    for word in {*filter(_names.is_summary, sheet.last_words())} - usual:
        problem = f"the last line counts as a score, though it says {quote(word)}."
        warn(f"{path}: {problem} If it sums up the others, remove it.")
    (score,) = scores or [header.column(last)]
    lines = Comparisons.read(Layout(header, "pyeer", score))
    if (column := lines.copies.telling_column(lines)) and _names.is_model(column.name):
        lines.copies.warn(lines)
    return lines.scores, header.score_type(score.index), lines.pair_ids


def _header_of_one_list(sheet: Sheet, roles: Roles) -> Header:
    header, width = find_header(sheet, roles), sheet.width
    if series := _header_of_series(header):
        return series
    has_number = re.match(r"[-+]?[.,]?\d", name := header.names[width - 1])
    if has_number and not (is_number(name) or header.is_comment or _is_sure(header)):
        return Header.absent(sheet, header.line, roles)  # a damaged score, to report
    titles = [row for row in sheet.head if row.line < header.start][-1:]
    titles = [row for row in titles if _names.score_type(row.cells[-1]) != "auto"]
    for row in [] if any(header.names) else [*titles, *sheet.comments[-1:]]:
        if len(row.cells) == width and _names.score_type(row.cells[-1]):
            return Header(sheet, *row, header.start, roles)
    return header


def _header_of_series(found: Header) -> Header | None:
    """Return pandas' ",0" or ",2024", which `find_header` leaves as the first row."""
    sheet, first = found.sheet, found.head[0].cells if found.head[1:] else []
    if len(first) != sheet.width or first[0] or any(map(is_fraction, first)):
        return None
    header = Header.of(sheet, found.head[0], found.roles)
    is_usual, is_word = _names.count_columns(first[1:]), not is_numeric(first[-1])
    if _is_sure(header) or ((is_usual or is_word) and not any(found.names)):
        return header
    if not is_usual and any(map(_names.is_score, found.names)):
        return None
    problem = f"{quote(first[-1])} is taken for a name, as the first cell is empty. "
    problem += "If it is a score, fill that cell in."
    fix = advise(option("columns", {"score": first[-1]}) + " if it is a name")
    warn(f"{sheet.path}, line {header.line}: {problem}" + fix)
    return header


def _is_sure(header: Header) -> bool:
    """Tell a header from a row by its words, the caller's names, or pandas' index."""
    names, given = header.names, header.roles.values()
    last = names[header.sheet.width - 1]
    is_word = bool(re.search(r"[^\W\d]{3}", last))  # unlike a slip such as "91x"
    is_counted = _names.count_columns(cells_of(header.head, 0))
    has_index = not names[0] and (is_word or is_counted)
    is_named = any(find(names, name) for name in given)
    return has_index or is_named or _names.is_score(last)


def _check_last_column(header: Header, rows: list[Row]) -> None:
    """Refuse the last column as the scores if the one before it may be, or in part."""
    sheet, before = header.sheet, header.column(header.sheet.width - 2)
    cells = cells_of(rows, before.index)
    if all(map(is_number, cells)) and any(map(is_fraction, cells)):
        fix = advise(header.naming(score=before) + " to choose one", "pyeer")
        raise sheet.error(header.start, "several columns look like scores." + fix)
    if sheet.may_split_decimals(rows) and sheet.head[0].cells[0]:
        problem = "the commas may separate cells or mark decimals. If they mark "
        problem += "decimals, write points instead."
        raise sheet.error(header.start, problem + advise("pyeer"))


@dataclass(frozen=True)
class _Trials:
    """The pair of ids on each of a file's `lines`. It holds none of the text.

    `names` head the two columns, and are empty without a header. `channels` are
    NIST's sides of a recording.
    """

    path: Path
    lines: Array
    ids: PairIds
    names: list[str]
    channels: Coded | None = None

    @classmethod
    def read(
        cls, header: Header, pair: list[Column], flags: list[Column], scores: list[int]
    ) -> tuple[Self, Body]:
        """Read the ids, and also a column of flags or one of scores."""
        named = [c for c in header.free if _names.words(c.name) in _CHANNELS]
        channel = [column for column in named if column not in pair][:1]
        body = header.read([*pair, *channel, *flags], scores)
        ids = PairIds.of(*(body.ids[column] for column in pair))
        trials = cls(header.sheet.path, body.lines, ids, [c.name for c in pair])
        for column in channel:
            channels = body.ids[column]._replace(place=str).map(str.lower).merged()
            trials = replace(trials, channels=channels)
        return trials, body

    def by_channel(self) -> Self:
        """Make each side of a recording an id of its own, such as ``seg7:b``."""
        assert self.channels is not None
        (names, codes), sides = self.ids, self.channels.values
        both = Coded.of_integers(
            codes[:, 1].astype(np.int64) * len(sides) + self.channels.codes, str
        ).map(lambda code: f"{names[code // len(sides)]}:{sides[code % len(sides)]}")
        return replace(self, ids=PairIds.of(Coded(names, codes[:, 0], str), both))

    def among(self, ids: set[str]) -> set[tuple[str, str]]:
        """Return the trials that have two of these ids."""
        names, codes = self.ids
        first, second = np.array([name in ids for name in names])[codes].T
        return {(names[a], names[b]) for a, b in codes[first & second].tolist()}

    def name(self, row: int) -> str:
        """Show one trial in a message."""
        return " with ".join(quote(self.ids.names[c]) for c in self.ids.codes[row])

    def error(self, row: int, problem: str) -> ReadError:
        """Make the error about one trial."""
        problem = f"the trial {self.name(row)} " + problem
        return line_error(self.path, self.lines[row], problem)


def read_trials(path: Path, key_path: Path, roles: Roles) -> ScoreTable:
    """List the key's pairs, in its order. Flags among the `roles` are the key's."""
    of_key = {role: name for role, name in roles.items() if role in FLAG_ROLES}
    of_scores = {role: name for role, name in roles.items() if role not in of_key}
    scored, scores, score_type = _read_scores(path, of_scores)
    key, genuine, is_reversed = _read_key(key_path, scored, of_key)
    remark = f"joined to {key_path}"
    if is_reversed:
        names, codes = scored.ids
        scored = replace(scored, ids=PairIds(names, codes[:, ::-1]))
        remark += ", which has the ids in the other order"
    channels = [side.channels.values for side in (scored, key) if side.channels]
    if len(channels) == 2 and len(set().union(*channels)) > 1:
        scored, key = scored.by_channel(), key.by_channel()
    return ScoreTable(
        y_true=genuine,
        y_score=scores[_join(key, scored)],
        score_type=score_type,
        format="pairs",
        _ids=tuple(key.ids),
        _remark=remark,
    )


def _join(key: _Trials, scored: _Trials) -> Array:
    """Return the row of each trial's score."""
    n_scores = len(scored.lines)
    # Trials are numbered as they first appear, so each scored one by its row.
    _, numbers = factorize(scored.ids.followed_by(key.ids).numbers())
    own, rows = numbers[:n_scores], numbers[n_scores:]
    n_uses = np.bincount(rows, minlength=n_scores)
    if own[-1] + 1 == n_scores == len(n_uses) and (n_uses == 1).all():
        return rows
    for trials, keys in (key, rows), (scored, own):
        if repeat := first_repeat(keys):
            problem = f"is already on line {trials.lines[repeat[0]]}. Keep one line "
            raise trials.error(repeat[1], problem + "per trial, and a file per model.")
    unscored, unused = np.flatnonzero(rows >= n_scores), np.flatnonzero(n_uses == 0)
    if not unscored.size:
        problem = f"is not in {key.path} ({len(unused)} of {n_scores} scores are not). "
        problem += "Remove these lines, or pass the key that has them all as "
        raise scored.error(unused[0], problem + option("trials") + ".")
    if key.name(unscored[0]) == " with ".join(map(quote, scored.names)):
        fix = "Its score is not a number, so its line was taken for a header."
    elif unused.size:
        extra = f"line {scored.lines[unused[0]]} has {scored.name(unused[0])}"
        fix = f"There, {extra}, which the key lacks. Write and order the ids alike."
    else:
        fix = "Score a failed trial as -inf (inf for a distance), or remove its line."
    count = f"{len(unscored)} of {len(rows)} trials lack one"
    raise key.error(unscored[0], f"has no score in {scored.path} ({count}). {fix}")


def _read_scores(path: Path, roles: Roles) -> tuple[_Trials, Array, str]:
    """Return a score file's trials, their scores, and the type of those."""
    header = find_header(Sheet(path), roles, is_lenient=True)  # the join checks it
    if len(header.names) < 3:
        problem = " never goes by the order of lines. Write two ids beside each score."
        raise header.sheet.error(header.start, option("trials") + problem)
    free, named = header.free[::-1], header.given_as(SIDES)
    numeric = [column for column in free if column.holds_numbers]
    score = header.only(
        header.given_as(SCORE_ROLES)
        or [column for column in free if _names.is_score(column.name)]
        or [column for column in free if column.holds_scores]
        or [column for column in numeric if not column.holds_flags]
        or numeric
        or free,
        "score",
    )
    # Samples go before their identities, so the pair with the most values.
    twins, pair = possible_pairs(header, [score])
    if twins:
        pair = max(twins.values(), key=lambda twin: sum(len(c.values) for c in twin))
    pair = sorted(named) if len(named) == 2 else pair
    if not pair or not set(named) <= set(pair):
        others = sorted({*free, *named} - {score}, key=lambda c: (-len(c.values), c))
        example = header.naming(gallery=min(others[:2]), probe=max(others[:2]))
        problem = "cannot tell which two columns hold the ids. Name both, as in "
        raise header.error(problem + example + ".")
    trials, body = _Trials.read(header, pair, [], [score.index])
    return trials, body.scores[:, 0], header.score_type(score.index)


def _read_key(path: Path, scored: _Trials, roles: Roles) -> tuple[_Trials, Array, bool]:
    """Return the trials, which are genuine, and whether `scored` reverses their ids."""
    header = _key_header(Sheet(path, holds="flags"), set(scored.ids.names), roles)
    pair = _key_ids(header, scored)
    free = [column for column in header.free if column not in pair]
    flags = [column for column in free if column.holds_flags]
    likely = (
        header.given_as(FLAG_ROLES)
        or [column for column in free if any(map(names_its_kind, column.values))]
        or [column for column in flags if _names.is_flag(column.name)]
        or [column for column in flags if _names.names_flags(column.name)]
        or flags
    )
    if not likely and len(free) != 1:
        raise _no_flags(header.sheet, header.head[0])
    flag = header.only(likely or free, "genuine")
    header.check_flag_name(flag)
    trials, body = _Trials.read(header, sorted(pair), [flag], [])
    fix = " Remove trials of any other kind from both files, and check that "
    fix += option("trials") + " is the key, and not the scores."
    return trials, header.are_genuine(flag, body, fix), pair[0] > pair[1]


def _key_header(sheet: Sheet, ids: set[str], roles: Roles) -> Header:
    first = next((row for row in sheet.head if _is_trial(sheet, row, ids)), None)
    if first is None or sheet.width < 3:
        raise _no_flags(sheet, first or sheet.head[-1])
    for row in (sheet.above(first) or sheet.comments)[-1:]:
        row = with_row_numbers(sheet, row, sheet.below(first.line - 1))
        is_wider = len(row.cells) > sheet.width and sheet.separator != " "
        if len(row.cells) == sheet.width or (is_wider and row in sheet.head):
            return Header(sheet, *row, first.line, roles)
    return Header.absent(sheet, first.line, roles)


def _is_trial(sheet: Sheet, row: Row, ids: set[str]) -> bool:
    """Tell a trial from a title or a header, which may have a word such as "target"."""
    n_ids, below = sum(cell in ids for cell in row.cells), sheet.below(row.line)
    flags = [(i, cell) for i, cell in enumerate(row.cells) if as_flag(cell) is not None]
    if not flags or len(row.cells) < sheet.width:
        return n_ids > 1
    if not below or any(map(is_number, row.cells)):
        return len(row.cells) == sheet.width or n_ids > 1
    sides = [c for c in row.cells if side_of_trial(c) and not _names.has_digit(c)]
    is_usual = any(_spelled_alike(flag, set(cells_of(below, i))) for i, flag in flags)
    return n_ids > 1 or (is_usual and (n_ids > 0 or len(sides) < 2))


def _spelled_alike(flag: str, others: set[str]) -> bool:
    if names_its_kind(flag):
        return any(map(names_its_kind, others))
    return any(as_flag(other) is not None and not is_number(other) for other in others)


def _key_ids(header: Header, scored: _Trials) -> tuple[Column, Column]:
    """Return the columns that have the first and the second ids of `scored`.

    Keys have many layouts, so these are whichever hold the most scored trials.
    """
    first, second = (find(header.names, name) if name else [] for name in scored.names)
    if len(first) == len(second) == 1 and first != second:
        return header.column(first[0]), header.column(second[0])
    cells = {c: list(map(clean_id, c.cells)) for c in header.free[:_MOST_KEY_COLUMNS]}
    trials = scored.among(set().union(*cells.values()))
    hits = {
        (a, b): sum(pair in trials for pair in zip(cells[a], cells[b], strict=True))
        for a, b in permutations(cells, 2)
    }
    if not any(hits.values()):
        raise header.sheet.error(
            header.start,
            f"{listing(header.head[0].cells, 4)} has no score in {scored.path}, whose "
            f"line {scored.lines[0]} has {scored.name(0)}. Check that the files belong "
            "together, and write the ids alike, with the same folders and extensions.",
        )

    def fit(pair: tuple[Column, Column]) -> tuple[int, int, bool]:
        """Where all were tried against all, names decide, and then the order."""
        sides = zip(pair, map(side_of_trial, scored.names), strict=True)
        n_alike = sum(side == side_of_trial(c.name) for c, side in sides if side)
        return hits[pair], n_alike, pair[0] < pair[1]

    return max(hits, key=fit)


def _no_flags(sheet: Sheet, row: Row) -> ReadError:
    problem = f"found {listing(row.cells, 4)}, but " + option("trials") + " needs two "
    problem += "ids and a flag on each line, such as target or nontarget, or 1 or 0."
    return sheet.error(row.line, problem)
