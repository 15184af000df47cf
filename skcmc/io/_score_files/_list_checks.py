"""Ids, flags and repeats that would give a wrong number if taken as they are."""

import re

import numpy as np

from skcmc._diagnostics._evidence import loose_spelling
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.io._cells import COMMENT
from skcmc.io._coded import Coded
from skcmc.io._score_files import _names
from skcmc.io._score_files._comparisons import MOST_MODELS, Comparisons, is_cut
from skcmc.io._score_files._layout import Layout, is_camera
from skcmc.io._score_files._names import FLAG_ROLES, SIDES
from skcmc.io._text import SUMMARY, ReadError, advise, misread, quote

_NEAR_THE_CUT, _FEWEST_PAIRS = 10, 4
_RENAMED = re.compile(r"(\.1|_duplicated_0)$")  # a repeated column, by pandas or polars


def check_ids(probes: Coded, gallery: Coded) -> None:
    """Refuse an id of one side that is a sum, a comment, or another's misspelling."""
    shared = set(probes.values).intersection(gallery.values)
    for own, other in (probes, gallery), (gallery, probes):
        unshared = [name for name in own.values if name not in shared]
        # The gallery may hold millions of distractors, whose spelling is irrelevant.
        is_spelled = own is probes and unshared
        spellings = {loose_spelling(n): n for n in other.values} if is_spelled else {}
        for name in unshared:
            if SUMMARY.fullmatch(name):
                problem = "looks like a sum, and not an identity. Remove it."
            elif name.removeprefix("#") in shared:
                problem = "would count as an identity. Begin a comment with '# '."
            elif COMMENT.match(name) and own is gallery:
                problem = (
                    "would begin a comment in a probe's row. Put quotes around it."
                )
            elif (original := _RENAMED.sub("", name)) in shared:
                problem = f"differs from {quote(original)}, as when pandas renames a "
                problem += "repeated column. Undo that."
            elif twin := spellings.get(loose_spelling(name)):
                problem = f"differs from the gallery's {quote(twin)}. Spell them alike."
            else:
                continue
            raise misread(f"{own.place_of(name)}: {quote(name)} {problem}")


def pooled_models(rows: Comparisons, column: int) -> ReadError:
    """Make the error about a column that names several models."""
    return rows.table.error(
        f"the pairs repeat for each value of {rows.table.describe(column)}. If it "
        "names models, save each to a file of its own. To pool them, pass "
        + rows.naming(gallery_sample=column)
        + "."
    )


def check_copies(layout: Layout, format: str | None) -> None:
    """Refuse a list that holds its pairs several times over, as for several models."""
    rows, used = layout.rows, [c for side in layout.sides for c in side] or layout.pair
    few = [
        column
        for column in rows.free
        if 1 < len(rows.ids[column].values) <= MOST_MODELS
        and column not in (layout.flag, *layout.pair)
    ]
    # In bob's files, model_label names an enrolled sample.
    named = [column for column in few if rows.name(column) != "model_label"]
    models = [column for column in named if _names.is_model(rows.name(column))]
    key = [
        c for c in {*used, *rows.roles.values()} & rows.ids.keys() if c not in models
    ]
    if not layout.pair:
        if models:
            raise pooled_models(rows, models[0])
        return
    if layout.matrix is not None and not set(models) & set(used):
        return
    pairs = rows.combined(key)
    counts = np.bincount(pairs)
    if 2 * counts[counts > 1].sum() <= len(pairs):
        return
    for column in models + [c for c in few if c not in used and c not in models]:
        is_unique = rows.combined([*key, column]).max() + 1 == len(pairs)
        # An enrolled model belongs to one identity, so few pairs meet most of them.
        is_crossed = 2 * np.median(counts) > len(rows.ids[column].values)
        if is_unique and is_crossed and not _names.is_repetition(rows.name(column)):
            raise pooled_models(rows, column)
    if layout.flag is None or format == "pairs" or len(counts) < _FEWEST_PAIRS:
        return
    are_samples = not layout.same_ids.any() or (layout.flags & ~layout.same_ids).any()
    if are_samples and np.bincount(counts).max() > 0.9 * len(counts):
        raise rows.table.error(
            "nearly all pairs repeat equally often. If the file holds several models, "
            "save each to a file of its own. To count every line, pass "
            + option("format", "pairs")
            + "."
        )


def flags_give_way(layout: Layout, are_unsorted: bool) -> bool:
    """Refuse flags that may be a system's decisions. Tell if the ids decide instead.

    The flags of a full table `are_unsorted` if they do not sort its samples into
    identities.
    """
    rows, flag, flags = layout.rows, layout.flag, layout.flags
    assert flag is not None
    if rows.roles.keys() & FLAG_ROLES:
        return False
    are_cut, name = is_cut(rows.scores, flags), rows.table.describe(flag)
    by_flags = rows.naming(**{rows.flag_role(flag): flag}) + " if it is the truth"
    if layout.same_ids.any() and _contradict_the_ids(layout, are_cut, are_unsorted):
        if rows.given.keys() >= {*SIDES}:
            return True
        probe, gallery = [side[0] for side in layout.sides] or layout.pair
        by_ids = rows.naming(probe=probe, gallery=gallery) + " to go by the ids"
        differs = flags != layout.same_ids
        raise ReadError(
            f"{rows.table.place(int(differs.argmax()))}: {name} contradicts the ids, "
            f"on {differs.sum()} of {len(differs)} lines, as a system's own decisions "
            "do." + advise(by_ids, by_flags)
        )
    if are_cut and not layout.same_ids.any() and _is_crowded(rows.scores, flags):
        problem = (
            f"{name} is true exactly past a threshold on the scores. If it holds the "
            "system's own decisions, no error can show." + advise(by_flags)
        )
        if "match" in _names.words(rows.name(flag)):
            raise rows.table.error(problem)
        warn(f"{rows.table.name}: " + problem)
    return False


def _contradict_the_ids(layout: Layout, are_cut: bool, are_unsorted: bool) -> bool:
    """Tell identities that flags go against from samples that flags are needed for."""
    rows, same = layout.rows, layout.same_ids
    if np.array_equal(layout.flags, same):
        return False
    are_varied = not _are_alike(rows.scores[same])
    if not layout.sides:  # the ids have names such as id1 and id2
        return are_cut and are_varied
    named = [_names.as_ids(rows.name(column)) for column in layout.pair]
    name_samples = all(ids and ids.priority == 0 for ids in named)
    if (same & ~layout.flags).any():
        return are_cut or not name_samples  # each side may number its own samples
    samples = [c for side in layout.sides for c in side[1:] if not is_camera(rows, c)]
    if samples and not name_samples:
        return True
    # Each of these signs alone also occurs where the ids name samples.
    return sum([are_cut, are_unsorted, are_varied]) > 1


def _is_crowded(scores: Array, flags: Array) -> bool:
    """Tell thresholded scores from the wide gap that a perfect model leaves."""
    low, high = sorted((scores[flags], scores[~flags]), key=np.max)
    if min(len(low), len(high)) < 2 * _NEAR_THE_CUT or not np.isfinite(scores).all():
        return False
    below = np.partition(low, -_NEAR_THE_CUT)[-_NEAR_THE_CUT]
    above = np.partition(high, _NEAR_THE_CUT)[_NEAR_THE_CUT]
    return bool(high.min() - low.max() < (above - below) / 4)


def _are_alike(scores: Array) -> bool:
    """Tell whether these may be the scores of samples against themselves."""
    return bool(np.isclose(scores.min(), scores.max(), rtol=1e-3, atol=1e-3))


def check_self_pairs(layout: Layout) -> None:
    """Refuse ids of samples, which are equal only in self-comparisons."""
    rows, used = layout.rows, [column for side in layout.sides for column in side]
    flags = [c for c in rows.free if c not in used and rows.holds_flags(c)]
    if layout.matrix is not None and not flags:
        return
    same, n_probes = layout.same_ids, len(rows.ids[layout.sides[0][0]].values)
    is_suspect = flags or 4 * np.count_nonzero(same) < n_probes
    if is_suspect and is_cut(rows.scores, same) and _are_alike(rows.scores[same]):
        choices = [rows.naming(genuine=flag) + " if that marks them" for flag in flags]
        raise misread(
            f"{rows.table.place(int(same.argmax()))}: the only genuine pairs seem to "
            "compare a sample with itself."
            + advise(*choices[:1] or (option("mates"), option("trials")))
        )
