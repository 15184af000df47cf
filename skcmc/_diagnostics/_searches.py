"""Preparing a search, with the input checks that need none of its results."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._diagnostics._evidence import loose_spelling, refuse
from skcmc._diagnostics._self_matches import without_self_matches
from skcmc._search._frames import column_names, first_moved, row_names
from skcmc._search._prepare import prepare_search
from skcmc._search._problem import NoMateError, Search
from skcmc._utils._arrays import Array
from skcmc._utils._labels import as_label_vector, is_text
from skcmc._utils._messages import option, warn
from skcmc._utils._validation import check_flag

_FEWEST_DROPPED = 10
_FEWEST_UNENROLLED, _FEW_ENROLLED = 5, 0.1


def checked_search(
    y_true: Any,
    y_score: Any,
    *,
    check_input: bool,
    unmatched: str | None = None,
    **options: Any,
) -> Search:
    """Prepare a search with the `options` of `prepare_search`, and check it."""
    search = prepare_search(y_true, y_score, **options)
    if not check_flag("check_input", check_input):
        return search
    search = replace(search, check_input=True)
    if search.has_identities:
        _check_frame_order(y_score, search.labels, options.get("labels"))
        if unmatched not in ("miss", "ignore"):
            _check_spellings(search)
    has_exclusions = any(options.get(n) is not None for n in ("exclude", "cameras"))
    return without_self_matches(search, y_score, has_exclusions)


def _check_frame_order(y_score: Any, y_true: Array, labels: Any) -> None:
    """Refuse a frame that names the given identities, but in another order."""
    for name, given, axis, names in (
        ("y_true", y_true, "index", row_names(y_score)),
        ("labels", labels, "columns", column_names(y_score)),
    ):
        if not names or given is None:
            continue
        values = as_label_vector(name, given).tolist()
        if (moved := first_moved(names, values)) is not None:
            refuse(
                f"{name} has the values of y_score.{axis} in another order: entry "
                f"{moved} is {values[moved]!r} in one and {names[moved]!r} in the "
                f"other. They are matched by position. Pass {name}=y_score.{axis}, or "
                "y_score.to_numpy() if its names are not the identities."
            )


def _check_spellings(search: Search) -> None:
    """Refuse probes that lack a mate only because of how their identity is spelled."""
    lacking = search.labels[search.probes.codes < 0]
    if not (lacking.size and is_text(lacking)):
        return
    enrolled = {loose_spelling(n): n for n in search.gallery.identities.tolist()}
    names = dict.fromkeys(lacking.tolist())
    pairs = [
        (n, enrolled[key]) for n in names if (key := loose_spelling(n)) in enrolled
    ]
    if pairs:
        shown = ", ".join(f"{probe!r} for {entry!r}" for probe, entry in pairs[:5])
        refuse(
            f"{len(pairs)} of the probes' identities are spelled otherwise in the "
            f"gallery, so they have no mate: {shown}. Spell them alike."
        )


def check_dropped_by_camera(search: Search, has_mate: Array) -> None:
    """Refuse cameras that leave most probes without a mate."""
    probes, gallery = search.probes, search.gallery
    if not search.check_input or gallery.cameras is None:
        return
    is_enrolled = probes.codes >= 0
    if search.has_identities:
        is_enrolled = gallery.sizes[probes.codes] > probes.leave_one_out
    n_dropped = np.count_nonzero(is_enrolled & ~has_mate)
    if n_dropped >= _FEWEST_DROPPED and 2 * n_dropped > len(has_mate):
        refuse(
            f"The camera rule leaves {n_dropped} of {len(has_mate)} probes without a "
            "mate, so most would be left out. Check the cameras of both sides. If "
            "they are right, pass " + option("unmatched", "ignore") + ".",
            NoMateError,
        )


def check_enrolled(identities: Array, is_enrolled: Array, n_classes: int) -> None:
    """Refuse a test set of identities that a classifier has never seen.

    Warn if few of the test samples are enrolled, unless they cover a fair share of the
    classifier's classes, as they do when the training set is merely small.
    """
    enrolled = identities[is_enrolled]
    n, n_shared = len(identities), len(set(enrolled.tolist()))
    if (
        n == 1
        or len(enrolled) >= _FEW_ENROLLED * n
        or n_shared >= _FEW_ENROLLED * n_classes
    ):
        return
    message = (
        f"{len(enrolled)} of {n} test samples are of an enrolled identity, so every "
        "classifier scores about 0. IdentityKFold, groups of identities and an "
        "unshuffled KFold on sorted labels split like this. To judge unseen "
        "identities, end the model with a transformer and pass "
        "scoring=EmbeddingScorer(). To judge enrolled ones, pass cv=StratifiedKFold()."
    )
    # A random split can put a few identities with one sample each into one fold.
    if not n_shared and _FEWEST_UNENROLLED <= n > len(set(identities.tolist())):
        raise ValueError(f"{message} To get the 0, use CMCScorer(check_input=False).")
    warn(message)
