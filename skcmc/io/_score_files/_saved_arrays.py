"""Finding scores or features, and their labels, among the named arrays of a file."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from skcmc._diagnostics._scores import check_poor_search
from skcmc._search._pairwise import Metric, PairwiseDistances
from skcmc._search._prepare import prepare_search
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn, wording
from skcmc.io._score_files import _names
from skcmc.io._score_files._header import SIDES, advise
from skcmc.io._score_files._ids import as_strings
from skcmc.io._score_files._names import is_camera, is_features, side_of
from skcmc.io._score_files._table import ScoreTable, join_lists
from skcmc.io._text import ReadError, check_expansion, listing

_SAVE_SCORES = "Save distmat, probe_labels and gallery_labels"
_SAVE_FEATURES = "Save query_f, gallery_f, query_label and gallery_label"
_SAMPLED_PROBES, _CONVINCING_HITS = 500, 5
_BYTES_FOR_A_STRING = 64


class Variables:
    """The arrays of a `kind` of file. Those of a class that is not read are None."""

    def __init__(
        self, path: Path, kind: str, arrays: Mapping[str, Array | None]
    ) -> None:
        self.path, self.kind = path, kind
        self.arrays = {n: a for n, a in arrays.items() if a is not None and a.size}
        self.unread = [name for name in arrays if name not in self.arrays]
        self.vectors = {
            n: a.ravel() for n, a in self.arrays.items() if a.size in a.shape
        }
        self.matrices = [
            n for n, a in self.arrays.items() if a.ndim == 2 and a.dtype.kind in "biuf"
        ]

    def error(self, problem: str) -> ReadError:
        """Make an error that also lists what the file holds."""
        shapes = [f"{name} {array.shape}" for name, array in self.arrays.items()]
        problem += f" It holds {listing(shapes) or 'no array'}."
        if self.unread:
            problem += (
                f" Not read: {listing(self.unread)}. Save a struct's fields "
                "with '-struct', strings as cellstr(ids), a sparse matrix as full(D)."
            )
        return ReadError(f"{self.path}: " + problem)

    def scores(self, name: str) -> Array:
        """Return an array of real numbers without NaN, in its own precision."""
        if (dtype := self.arrays[name].dtype).kind not in "biuf":
            raise self.error(f"{name!r} must hold real numbers, not {dtype}.")
        fix = "Give a failed comparison the worst score (-inf, or inf for a distance)."
        return self._without(name, np.isnan, fix)

    def features(self, name: str, may_be_nan: bool) -> Array:
        """Return one of the `matrices`, in its own precision."""
        fix = "Fix or remove that sample."
        return self._without(name, lambda x: ~(np.isfinite(x) | may_be_nan), fix)

    def ids(self, name: str) -> Array:
        """Write ids as strings: MATLAB's 7.0 and NumPy's 7 are both "7"."""
        vector = self.vectors[name]
        if vector.dtype.kind not in "biufUSO" or _is_broken_text(vector):
            raise self.error(f"{name!r} must hold whole numbers or strings.")
        n_bytes = len(vector) * _BYTES_FOR_A_STRING
        check_expansion(self.path, n_bytes, f"{name!r}", "Save it without compression.")
        cells = list(map(_as_text, vector.tolist()))
        if "" in cells:
            index = cells.index("")
            raise ReadError(
                f"{self.path}: entry {index} of {name!r}, counting from 0, is "
                f"{vector.item(index)!r}. Ids are whole numbers or strings."
            )
        return as_strings(cells, self.path)

    def classes(self, name: str) -> Array:
        """Return the distinct ids, sorted as they were before they became strings."""
        ids, vector = self.ids(name), self.vectors[name]
        keys = ids if vector.dtype == object else vector
        return ids[np.unique(keys, return_index=True)[1]]

    def possible_labels(self, *matrices: str) -> tuple[list[str], list[str]]:
        """Name the vectors that may hold identities, and those that fit the arrays."""
        sizes = {size for name in matrices for size in self.arrays[name].shape}
        names = [n for n in self.vectors if n not in matrices and not is_camera(n)]
        names = [name for name in names if "pred" not in name.lower()]
        return names, [name for name in names if len(self.vectors[name]) in sizes]

    def by_side(self, names: list[str], fitting: list[str]) -> list[str]:
        """Pick the probes' and the gallery's, or "", by name.

        If that leaves one side and one `fitting` vector, they pair up.
        """
        picked = []
        for side in SIDES:
            priorities = _names.priorities(names, side)
            best = [n for n in priorities if priorities[n] == max(priorities.values())]
            picked.append(self.at_most_one(best, f"the {side}'s"))
        spare = [name for name in fitting if not side_of(name)]
        if len(spare) == 1 and any(picked):
            return [name or spare[0] for name in picked]
        return picked

    def at_most_one(self, names: list[str], what: str, fix: str = "") -> str:
        """Return the only name, or "" if there is none."""
        if len(names) > 1:
            raise self.error(f"each of {listing(names)} may be {what}. Save one." + fix)
        return min(names, default="")

    def _without(self, name: str, is_bad: Callable[[Array], Array], fix: str) -> Array:
        """Refuse bad entries, which show in the extremes. Undo a foreign byte order."""
        array = self.arrays[name]
        if is_bad(np.array([array.min(), array.max()])).any():
            at = tuple(map(int, np.unravel_index(is_bad(array).argmax(), array.shape)))
            problem = f"{name!r} is {str(array[at]).replace('nan', 'NaN')} at {at}"
            raise ReadError(f"{self.path}: {problem}, counting from 0. {fix}")
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def _is_broken_text(vector: Array) -> bool:
    code_points = f"{vector.dtype.byteorder}u4"
    return vector.dtype.kind == "U" and bool(vector.view(code_points).max() > 0x10FFFF)


def _as_text(value: object) -> str:
    """Return an id as text, or "" if it is neither a whole number nor a string."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return value.strip() if isinstance(value, str) else ""


def from_variables(
    saved: Variables, format: str | None, metric: Metric | None
) -> ScoreTable:
    """Build the table from features if there is a metric, and else from scores."""
    if metric is not None:
        return _with_cameras(saved, _from_features(saved, format, metric))
    if not any(map(_names.score_type, saved.arrays)):
        _refuse_features(saved)
    if name := _find_matrix(saved):
        return _with_cameras(saved, _from_matrix(saved, format, name))
    return _pairs(saved)


def _from_matrix(saved: Variables, format: str | None, name: str) -> ScoreTable:
    scores, kind = saved.scores(name), saved.kind
    probes, gallery = _find_labels(saved, name)
    y_true, labels = saved.ids(probes), saved.ids(gallery)
    if probes == gallery and len(y_true) != scores.shape[1]:
        labels = saved.classes(probes)
    if sorted(scores.shape) != sorted([len(y_true), len(labels)]):
        raise saved.error(f"{name!r} does not fit {probes!r} and {gallery!r} in shape.")
    # Python's re-identification tools give each probe a row. Many MATLAB scripts,
    # Market-1501's among them, give each a column.
    is_transposed = format == f"{kind}-transposed"
    by_rows = option("format", kind) + " if rows are probes"
    if len(y_true) != len(labels):
        if is_transposed and len(scores) == len(y_true):
            problem = f"has a row for each of its {len(y_true)} probes."
            raise ReadError(f"{saved.path} {problem}" + advise(by_rows))
        is_transposed = len(scores) != len(y_true)
    elif format is None and _columns_fit_better(scores, y_true, labels):
        by_columns = option("format", f"{kind}-transposed") + " if columns are"
        warn(
            f"{saved.path}: the matrix is square, and its rows were taken as the "
            "probes, but its columns fit them far better." + advise(by_rows, by_columns)
        )
    score_type = _names.score_type(name)
    scores = scores.T if is_transposed else scores
    if kind == "mat" and score_type is None:
        score_type = "distance" if _may_be_distances(scores, y_true, labels) else None
    elif kind == "mat" and score_type != "distance":
        score_type = "similarity"
    return ScoreTable(
        y_true=y_true,
        y_score=scores,
        labels=labels,
        score_type=score_type or "auto",
        format=kind + "-transposed" * is_transposed,
        _remark=f"the {'columns' if is_transposed else 'rows'} of {name!r} are the "
        f"probes {probes!r}, against {gallery!r}",
    )


def _may_be_distances(scores: Array, y_true: Array, labels: Array) -> bool:
    """Check MATLAB's custom, since the functions trust a direction that is stated."""
    try:
        search = prepare_search(
            y_true, scores, labels=labels, fusion=None, assumed_type="distance"
        )
        with warnings.catch_warnings(action="ignore"):
            check_poor_search(replace(search, check_input=True))
    except ValueError as error:
        return "score_type" not in str(error)
    return True


def _find_matrix(saved: Variables) -> str:
    matrices = [name for name in saved.matrices if name not in saved.vectors]
    has_lone_id = any(len(vector) == 1 for vector in saved.vectors.values())
    if not matrices and has_lone_id and {*SIDES} <= {*map(side_of, saved.vectors)}:
        # The scores of a lone probe look like a vector.
        matrices = list(filter(_names.score_type, saved.matrices))
    matrices = list(filter(_names.score_type, matrices)) or matrices
    fix = advise(option("metric") + " if they are features of probes and a gallery")
    return saved.at_most_one(matrices, "the scores", fix)


def _find_labels(saved: Variables, matrix: str) -> list[str]:
    """Name the labels of the probes and of the gallery."""
    shape, (names, fitting) = saved.arrays[matrix].shape, saved.possible_labels(matrix)
    if all(sides := saved.by_side(names, fitting)):
        return sides
    if len(fitting) == 2:
        first, second = (saved.vectors[name] for name in fitting)
        if shape[0] != shape[1] or first.tolist() == second.tolist():
            return fitting if len(first) == shape[0] else fitting[::-1]
        raise saved.error(
            f"{matrix!r} is square, and the names {listing(fitting)} do not say "
            "which are the probes. Name them probe_labels and gallery_labels."
        )
    is_alone = len(names) == len(fitting) == 1 and not saved.unread
    if is_alone and not sides[1] and _labels_both(saved, names[0], shape):
        return names * 2
    raise saved.error(f"cannot tell the labels of {matrix!r}. {_SAVE_SCORES}.")


def _labels_both(saved: Variables, name: str, shape: tuple[int, ...]) -> bool:
    """Accept all samples against all, or a column for each of the sorted classes."""
    labels, classes = saved.ids(name), saved.classes(name)
    if shape[0] == shape[1] == len(classes):  # both readings fit, so they must agree
        return np.array_equal(classes, labels)
    return len(labels) == shape[0] and shape[1] in (len(labels), len(classes))


def _columns_fit_better(scores: Array, y_true: Array, labels: Array) -> bool:
    """Tell whether a square matrix seems to have its probes in columns."""
    if np.array_equal(y_true, labels):
        return False  # mates lie on the diagonal either way, which proves nothing
    sample = slice(None, None, -(-len(scores) // _SAMPLED_PROBES))

    def hits(rows: Array) -> int:
        """Count probes with a mate at either end, whichever way the scores run."""
        ends = rows.argmin(axis=1), rows.argmax(axis=1)
        return max(int(np.sum(labels[end] == y_true[sample])) for end in ends)

    return hits(scores.T[sample]) >= 2 * hits(scores[sample]) + _CONVINCING_HITS


def _with_cameras(saved: Variables, table: ScoreTable) -> ScoreTable:
    """Add the cameras of both sides, if the file has any."""
    names = list(filter(is_camera, saved.vectors))
    if not names and not any(map(is_camera, saved.unread)):
        return table
    is_shared = len(names) == 1 and not side_of(names[0])
    if all(sides := names * 2 if is_shared else saved.by_side(names, names)):
        cameras, gallery_cameras = map(saved.ids, sides)
        if (len(cameras), len(gallery_cameras)) == table.y_score.shape:
            return replace(table, cameras=cameras, gallery_cameras=gallery_cameras)
    raise saved.error(
        "cannot tell the camera of each probe and gallery entry. Save both "
        "probe_cameras and gallery_cameras, or neither."
    )


def _pairs(saved: Variables) -> ScoreTable:
    """Read scores with a flag each, or genuine and impostor scores."""

    def find(*words: str) -> list[str]:
        return [name for name in saved.vectors if {*words} & {*_names.words(name)}]

    scores = list(filter(_names.score_type, saved.vectors))
    flags = list(filter(_names.is_flag, saved.vectors))
    negated = list(filter(_names.marks_impostors, saved.vectors))
    if len(scores) == len(flags or negated) == 1:
        y_true = saved.vectors[(flags or negated)[0]]
        y_score = saved.scores(scores[0]).ravel()
        is_binary = y_true.dtype.kind in "biuf" and any(
            np.isin(y_true, (1, other)).all() for other in (0, -1)
        )
        if is_binary and len(y_true) == len(y_score):
            return ScoreTable(
                y_true=(y_true == 1) == bool(flags),
                y_score=y_score,
                score_type=_names.score_type(scores[0]) or "auto",
                format=saved.kind,
            )
    genuine, impostors = find("genuine", "gen"), find("impostor", "imposter", "imp")
    if len(genuine) == len(impostors) == 1:
        lists = (saved.scores(name).ravel() for name in genuine + impostors)
        score_type = _names.score_type(genuine[0]) or "auto"
        return join_lists(*lists, format=saved.kind, score_type=score_type)
    raise saved.error(f"found no scores. {_SAVE_SCORES}, or y_score and y_true.")


def _from_features(saved: Variables, format: str | None, metric: Metric) -> ScoreTable:
    """Build a table whose distances are computed as they are needed."""
    features = _find_features(saved)
    sides = saved.by_side(*saved.possible_labels(*features))
    if not all(sides):
        raise saved.error(f"cannot tell the features' labels. {_SAVE_FEATURES}.")
    y_true, labels = map(saved.ids, sides)
    X, Y = (saved.features(name, metric == "nan_euclidean") for name in features)

    def has_a_row_for_each(X: Array, Y: Array) -> bool:
        return (len(X), len(Y), X.shape[1]) == (len(y_true), len(labels), Y.shape[1])

    is_transposed = format == f"{saved.kind}-transposed" or not has_a_row_for_each(X, Y)
    if is_transposed:
        X, Y = np.ascontiguousarray(X.T), np.ascontiguousarray(Y.T)
    if not has_a_row_for_each(X, Y):
        raise saved.error(
            f"{listing(features)} need the same number of features, and a row (or if "
            f"transposed, a column) for each of {listing(sides)}."
        )
    return ScoreTable(
        y_true=y_true,
        y_score=PairwiseDistances(X, Y, metric=metric),
        labels=labels,
        score_type="distance",
        format=saved.kind + "-transposed" * is_transposed,
        _remark=f"the {'columns' if is_transposed else 'rows'} of {features[0]!r} are "
        f"compared with those of {features[1]!r} by "
        f"{getattr(metric, '__name__', metric)}",
    )


def _possible_features(saved: Variables) -> list[str]:
    """Name the arrays that may be features. A lone probe's look like a vector."""
    named = list(filter(is_features, saved.matrices))
    others = [name for name in saved.matrices if name not in (*named, *saved.vectors)]
    others = [name for name in others if not _names.score_type(name)]
    return named if len(named) > 1 else named + others


def _refuse_features(saved: Variables) -> None:
    """Ask for a metric if the names are those of features."""
    names = _possible_features(saved)
    if not all(map(is_features, names)):
        return
    if len(names) > 1:
        fix = advise(option("metric", "cosine"), option("metric", "euclidean"))
        raise saved.error(f"{listing(names)} are features, not scores." + fix)
    if names and names[0].lower().startswith(("feat", "emb")):
        raise _no_two_sides(saved)


def _find_features(saved: Variables) -> list[str]:
    """Go by the names. If they tell one side, the only other matrix is the other."""
    sides = {name: _names.side_of_features(name) for name in _possible_features(saved)}
    features, spare = [], [name for name in sides if sides[name] is None]
    for side in SIDES:
        named = [name for name in sides if sides[name] == side]
        features += named if saved.at_most_one(named, f"the {side}'s") else spare
    if len(features) == len(set(features)) == 2:
        return features
    if any(map(_names.score_type, saved.arrays)) or not sides:
        fix = " If the file holds scores, omit " + option("metric") + "."
        raise saved.error("found no features of probes and a gallery." + fix)
    raise _no_two_sides(saved)


def _no_two_sides(saved: Variables) -> ReadError:
    among_themselves = wording(
        python="evaluate PairwiseDistances(X).",
        command_line="save them as both, and add --leave-one-out.",
    )
    problem = f"cannot tell the probes' features from the gallery's. {_SAVE_FEATURES}, "
    problem += "and pass " + option("metric") + ". To search each among the others, "
    return saved.error(problem + among_themselves)
