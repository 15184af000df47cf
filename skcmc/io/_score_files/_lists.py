"""Files with one comparison per line: a full table if they hold one, else pairs.

Flags or ids say which pairs are genuine. Where those may not be the true ones, there
is a warning.
"""

from dataclasses import replace

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.io._score_files import _names
from skcmc.io._score_files._comparisons import Comparisons, about_copies
from skcmc.io._score_files._header import (
    FLAG_ROLES,
    SIDES,
    Column,
    advise,
    is_cut,
    needless,
)
from skcmc.io._score_files._ids import as_strings, warn_of_ids
from skcmc.io._score_files._layout import Layout
from skcmc.io._score_files._second_files import Mates
from skcmc.io._score_files._table import ScoreTable
from skcmc.io._text import ReadError, listing, quote

_NEAR_THE_CUT = 10


def read_list(layout: Layout, format: str | None, mates: Mates | None) -> ScoreTable:
    """Settle which lines are genuine, and whether they make a full table."""
    lines, path = Comparisons.read(layout), layout.header.sheet.path
    layout, format = lines.layout, format or lines.layout.format
    format = "pyeer" if mates and format == "long" else format
    if layout.flag and mates:
        raise needless("mates", f"{path} marks its genuine pairs")
    flags = lines.flags if layout.flag else None
    table, remark = None, ""
    if layout.sides and format != "pairs":
        table = None if lines.matrix is None else _table(lines, format)
        remark = "" if table else _why_no_table(lines, format)
    lines.copies.warn(lines)

    if flags is not None:
        flagged = table and _with_flags(table, lines)
        if not _flags_give_way(lines, are_unsorted=bool(table and not flagged)):
            if table:
                remark = "its genuine pairs do not sort the samples into identities"
            return flagged or _pairs(lines, flags, format, remark)
        remark = f"{remark}; {layout.flag} is passed over".removeprefix("; ")
    probes, gallery = lines.ids(layout.identities)
    if not mates:
        warn_of_ids(path, probes.values, gallery.values)
        _warn_of_self_pairs(lines, is_full=bool(table))
    if table:
        return replace(table, _remark=remark)
    genuine = mates.flag(probes, gallery) if mates else lines.same_ids
    if not genuine.any():
        raise ReadError(
            f"{path} has no genuine pair: the probes are {listing(probes.values, 3)} "
            f"and the gallery is {listing(gallery.values, 3)}." + _how_to_mark(lines)
        )
    return _pairs(lines, genuine, format, remark)


def _why_no_table(lines: Comparisons, format: str) -> str:
    """Say what keeps the lines from being a full table. Refuse a repeated pair."""
    is_filled = np.zeros(len(lines.scores) + 1, dtype=bool)  # up to the first gap
    is_filled.put(lines.cells, True, mode="clip")
    cell = int(lines.cells[lines.repeat[0]] if lines.repeat else is_filled.argmin())
    n_probes, n_entries = lines.shape
    pair = " with ".join(
        quote(" ".join(lines.of_samples(column).at(sample) for column in side))
        for side, sample in zip(
            lines.layout.sides, divmod(cell, n_entries), strict=True
        )
    )
    if not lines.repeat:
        n_missing = n_probes * n_entries - len(lines.scores)
        return (
            f"{n_missing} of the {n_probes} x {n_entries} pairs of a full table "
            f"{'is' if n_missing == 1 else 'are'} missing, such as {pair}"
        )
    earlier, later = lines.body.lines[lines.repeat]
    if format == "bob":
        return f"lines {earlier} and {later} both compare {pair}"
    problem = f"{pair} already has a score, on line {earlier}"
    if column := lines.copies.telling_column(lines):
        problem += ", and " + about_copies(lines.header, column)
    else:
        samples = option("columns") + " to name a probe_sample and a gallery_sample"
        problem += ". Remove one, unless samples differ." + advise(samples, "pairs")
    raise lines.header.sheet.error(later, problem)


def _table(lines: Comparisons, format: str) -> ScoreTable:
    layout, path = lines.layout, lines.header.sheet.path
    if len(layout.cameras) == 1:
        raise ReadError(
            f"{path} has cameras for one side only. The camera rule needs both "
            "probe_camera and gallery_camera."
        )
    y_true, labels = (as_strings(lines.of_samples(c), path) for c in layout.identities)
    cameras = [as_strings(lines.of_samples(column), path) for column in layout.cameras]
    return ScoreTable(
        y_true=y_true,
        y_score=lines.matrix,
        labels=labels,
        score_type=lines.header.score_type(layout.score.index),
        format=format,
        cameras=cameras[0] if cameras else None,
        gallery_cameras=cameras[1] if cameras else None,
    )


def _with_flags(table: ScoreTable, lines: Comparisons) -> ScoreTable | None:
    """Number the identities that the flags imply, unless the ids already agree."""
    flags, (rows, columns) = lines.flags, lines.samples
    if np.array_equal(flags, lines.same_ids):
        return table
    is_mate = np.zeros(lines.shape, dtype=bool)
    is_mate[rows, columns] = flags
    # An identity goes by its first column, and a probe without a mate by its row.
    labels = np.arange(lines.shape[1])
    unmated = len(labels) + np.arange(len(is_mate))
    y_true = np.where(is_mate.any(axis=1), is_mate.argmax(axis=1), unmated)
    labels[columns[flags]] = y_true[rows[flags]]
    if not np.array_equal(is_mate, y_true[:, None] == labels):
        return None
    table = replace(table, y_true=y_true.astype(str), labels=labels.astype(str))
    return replace(table, _remark="identities are numbered by the pairs marked genuine")


def _pairs(lines: Comparisons, genuine: Array, format: str, remark: str) -> ScoreTable:
    return ScoreTable(
        y_true=genuine,
        y_score=lines.scores,
        score_type=lines.header.score_type(lines.layout.score.index),
        format=format,
        _ids=lines.pair_ids and tuple(lines.pair_ids),
        _remark=remark,
    )


def _flags_give_way(lines: Comparisons, *, are_unsorted: bool) -> bool:
    """Warn of flags that may not be the truth. Tell whether the ids decide instead.

    The flags of a full table `are_unsorted` if they do not sort its samples into
    identities. Flags that the caller named are never in doubt.
    """
    layout, header, flags = lines.layout, lines.header, lines.flags
    if not (flag := layout.flag) or header.given_as(FLAG_ROLES):
        return False
    are_cut = is_cut(lines.scores, flags)
    has_same_ids = bool(layout.sides or lines.pair_ids) and lines.same_ids.any()
    is_vague = "match" in _names.words(flag.name)
    choices = [header.naming(**{header.flag_role(flag): flag}) + " if it is the truth"]
    if has_same_ids and _contradict_the_ids(lines, are_cut, are_unsorted):
        differs = flags != lines.same_ids
        problem = (
            f"contradicts the ids on {np.count_nonzero(differs)} of {len(differs)} "
            f"lines, such as line {lines.body.lines[differs.argmax()]}."
        )
        if not are_cut and not differs.all():
            problem += " If the ids are right, remove that column."
        elif len(header.given_as(SIDES)) == 2:
            return True
        else:
            probe, gallery = layout.identities or lines.pair
            by_ids = header.naming(probe=probe, gallery=gallery)
            choices.insert(0, by_ids + " if it holds decisions or marks impostors")
    elif layout.sides and has_same_ids:
        return False
    elif is_vague and are_cut and _is_crowded_at_the_cut(lines.scores, flags):
        problem = (
            "is true exactly past a threshold on the scores, as a system's own "
            "decisions are, so no error can show. Add a column with the truth."
        )
    else:
        return False
    problem += advise(*choices)
    problem += "" if any(header.names) else " Give the other columns' positions too."
    warn(f"{header.sheet.path}: {flag} marks the genuine pairs, but " + problem)
    return False


def _contradict_the_ids(lines: Comparisons, are_cut: bool, are_unsorted: bool) -> bool:
    """Tell identities that flags go against from samples that flags are needed for."""
    layout, same = lines.layout, lines.same_ids
    if np.array_equal(lines.flags, same):
        return False
    are_varied = not _are_alike(lines.scores[same])
    if not layout.sides:  # the ids have names such as id1 and id2
        return are_cut and are_varied
    roles = [_names.role(column.name) for column in layout.identities]
    name_samples = all(role and role.priority == 0 for role in roles)
    if (same & ~lines.flags).any():
        return are_cut or not name_samples  # each side may number its own samples
    if len(layout.ids) > 2 + len(layout.cameras) and not name_samples:
        return True
    # Each of these signs alone also occurs where the ids name samples.
    return sum([are_cut, are_unsorted, are_varied]) > 1


def _is_crowded_at_the_cut(scores: Array, flags: Array) -> bool:
    """Tell a cut through the scores from the gap that a faultless model leaves."""
    low, high = sorted((scores[flags], scores[~flags]), key=np.max)
    if min(len(low), len(high)) < 2 * _NEAR_THE_CUT or not np.isfinite(scores).all():
        return False
    below = np.partition(low, -_NEAR_THE_CUT)[-_NEAR_THE_CUT]
    above = np.partition(high, _NEAR_THE_CUT)[_NEAR_THE_CUT]
    return bool(high.min() - low.max() < (above - below) / 4)


def _are_alike(scores: Array) -> bool:
    """Tell whether these may be the scores of samples against themselves."""
    return bool(np.isclose(scores.min(), scores.max(), rtol=1e-3, atol=1e-3))


def _warn_of_self_pairs(lines: Comparisons, *, is_full: bool) -> None:
    """Warn if the only equal ids are those of a sample against itself."""
    has_flags = bool(_unread_flags(lines))
    if is_full and not has_flags:
        return
    same, scores = lines.same_ids, lines.scores
    probes = lines.body.ids[lines.layout.identities[0]].values
    is_suspect = has_flags or 4 * np.count_nonzero(same) < len(probes)
    if is_suspect and is_cut(scores, same) and _are_alike(scores[same]):
        place = f"{lines.header.sheet.path}, line {lines.body.lines[same.argmax()]}"
        problem = "the only genuine pairs seem to compare a sample with itself."
        warn(f"{place}: {problem}" + _how_to_mark(lines))


def _unread_flags(lines: Comparisons) -> Column | None:
    """Return a column of flags that its name did not give away."""
    unread = set(lines.header.free) - {lines.layout.score, *lines.layout.ids}
    return max((c for c in unread if len(c.values) > 1 and c.holds_flags), default=None)


def _how_to_mark(lines: Comparisons) -> str:
    if flag := _unread_flags(lines):
        return advise(lines.header.naming(genuine=flag) + f" if {flag} marks them")
    return " Equal ids mark the genuine pairs." + advise("mates", "trials")
