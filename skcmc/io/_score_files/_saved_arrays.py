"""Finding scores or features, and their labels, among the named arrays of a file."""

from dataclasses import replace

import numpy as np

from skcmc._diagnostics._scores import has_mates_behind
from skcmc._search._pairwise import Metric, PairwiseDistances
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._coded import Coded
from skcmc.io._score_files import _names
from skcmc.io._score_files._array_files import checked_scores, load_mat, load_npz
from skcmc.io._score_files._comparisons import as_strings
from skcmc.io._score_files._names import SIDES, is_features, side_of
from skcmc.io._score_files._table import Request, ScoreTable, join_lists
from skcmc.io._text import ReadError, advise, clean, listing

_SAVE_SCORES = "Save distmat, probe_labels and gallery_labels"
_SAVE_FEATURES = "Save query_f, gallery_f, query_label and gallery_label"
_SAMPLED_PROBES, _CONVINCING_HITS = 500, 5
_BYTES_FOR_A_STRING = 64


class _Variables:
    """The arrays of an "npz" or a "mat" file, by name."""

    def __init__(self, request: Request, kind: str) -> None:
        self.file, self.format, self.kind = request.file, request.format, kind
        loaded = (load_npz if kind == "npz" else load_mat)(self.file)
        self.arrays = {n: a for n, a in loaded.items() if a is not None and a.size}
        self.unread = [name for name in loaded if name not in self.arrays]
        self.vectors = {
            n: a.ravel() for n, a in self.arrays.items() if a.size in a.shape
        }
        self.matrices = [
            n for n, a in self.arrays.items() if a.ndim == 2 and a.dtype.kind in "biuf"
        ]
        self.is_transposed = request.format == f"{kind}-transposed"

    def error(self, problem: str) -> ReadError:
        """Make an error that also lists what the file holds."""
        shapes = [f"{name} {array.shape}" for name, array in self.arrays.items()]
        problem += f" It holds {listing(shapes) or 'no array'}."
        if self.unread:
            problem += (
                f" Not read: {listing(self.unread)}. Save a struct's fields "
                "with '-struct', strings as cellstr(ids), a sparse matrix as full(D)."
            )
        return ReadError(f"{self.file}: " + problem)

    def numbers(self, name: str) -> Array:
        """Return real numbers without NaN, in their own precision."""
        return checked_scores(self.file, repr(name), self.arrays[name])

    def ids(self, name: str) -> Array:
        """Write ids as strings: MATLAB's 7.0 and NumPy's 7 are both "7"."""
        vector = self.vectors[name]
        code_points = f"{vector.dtype.byteorder}u4"
        is_broken = (
            vector.dtype.kind == "U" and vector.view(code_points).max() > 0x10FFFF
        )
        if vector.dtype.kind not in "biufUSO" or is_broken:
            raise self.error(f"{name!r} must hold whole numbers or strings.")
        self.file.check_size(len(vector) * _BYTES_FOR_A_STRING, repr(name))
        ids = Coded.of(
            vector.tolist(), lambda at: f"{self.file}, entry {at} of {name!r}"
        )
        ids.require(_as_id, "is no id. Ids are whole numbers or strings.")
        return as_strings(ids.map(_as_id), self.file)

    def classes(self, name: str) -> Array:
        """Return the distinct ids, sorted as they were before they became strings."""
        ids, vector = self.ids(name), self.vectors[name]
        keys = ids if vector.dtype == object else vector
        return ids[np.unique(keys, return_index=True)[1]]

    def possible_labels(self, *matrices: str) -> tuple[list[str], list[str]]:
        """Name the vectors that may hold identities, and those that fit the arrays."""
        sizes = {size for name in matrices for size in self.arrays[name].shape}
        names = [n for n in self.vectors if n not in matrices and not _is_camera(n)]
        names = [name for name in names if "pred" not in name.lower()]
        return names, [name for name in names if len(self.vectors[name]) in sizes]

    def by_side(self, names: list[str], fitting: list[str]) -> list[str]:
        """Pick the probes' and the gallery's, or "", by name.

        If that leaves one side and one `fitting` vector, they pair up.
        """
        picked = [self.best([n for n in names if side_of(n) == s], s) for s in SIDES]
        spare = [name for name in fitting if not side_of(name)]
        if len(spare) == 1 and any(picked):
            return [name or spare[0] for name in picked]
        return picked

    def best(self, names: list[str], side: str) -> str:
        """Return the name that most surely is of identities, or "" without any."""
        ranks = {n: ids.priority if (ids := _names.as_ids(n)) else -1 for n in names}
        best = [name for name in names if ranks[name] == max(ranks.values())]
        return self.at_most_one(best, f"the {side}'s")

    def at_most_one(self, names: list[str], what: str, fix: str = "") -> str:
        """Return the only name, or "" if there is none."""
        if len(names) > 1:
            raise self.error(f"each of {listing(names)} may be {what}. Save one." + fix)
        return min(names, default="")


def _as_id(value: object) -> str:
    """Return an id as text, or "" if it is neither a whole number nor a string."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return clean(value) if isinstance(value, str) else ""


def _is_camera(name: str) -> bool:
    ids = _names.as_ids(name)
    return ids.is_camera if ids else any(w[:3] == "cam" for w in _names.words(name))


def read_arrays(request: Request, kind: str, metric: Metric | None) -> ScoreTable:
    """Build the table from features if there is a metric, and else from scores."""
    saved = _Variables(request, kind)
    if metric is not None:
        return _with_cameras(saved, _from_features(saved, metric))
    features = _possible_features(saved)
    has_scores = any(map(_names.score_type, saved.arrays))
    if features and all(map(is_features, features)) and not has_scores:
        fix = advise(option("metric", "cosine"), option("metric", "euclidean"))
        fix += " If they are scores, save them as 'scores'."
        raise saved.error(f"{listing(features)} are named like features." + fix)
    if name := _find_matrix(saved):
        return _with_cameras(saved, _from_matrix(saved, name, request.check_input))
    if request.has_mates:
        raise saved.error("found no matrix. Omit " + option("mates") + ".")
    return _pairs(saved)


def _find_matrix(saved: _Variables) -> str:
    matrices = [name for name in saved.matrices if name not in saved.vectors]
    has_lone_id = any(len(vector) == 1 for vector in saved.vectors.values())
    if not matrices and has_lone_id and {*SIDES} <= {*map(side_of, saved.vectors)}:
        # The scores of a lone probe look like a vector.
        matrices = list(filter(_names.score_type, saved.matrices))
    matrices = list(filter(_names.score_type, matrices)) or matrices
    fix = advise(option("metric") + " if they are features of probes and a gallery")
    return saved.at_most_one(matrices, "the scores", fix)


def _from_matrix(saved: _Variables, name: str, check_input: bool) -> ScoreTable:
    scores, kind, is_transposed = saved.numbers(name), saved.kind, saved.is_transposed
    probes, gallery = _find_labels(saved, name)
    y_true, labels = saved.ids(probes), saved.ids(gallery)
    if probes == gallery and len(y_true) != scores.shape[1]:
        labels = saved.classes(probes)
    if sorted(scores.shape) != sorted([len(y_true), len(labels)]):
        raise saved.error(f"{name!r} does not fit {probes!r} and {gallery!r} in shape.")

    # Python's re-identification tools give each probe a row. Many MATLAB scripts,
    # Market-1501's among them, give each a column.
    by_rows = option("format", kind) + " if rows are probes"
    if len(y_true) != len(labels):
        if is_transposed and len(scores) == len(y_true):
            problem = f"it has a row for each of its {len(y_true)} probes."
            raise saved.error(problem + advise(by_rows))
        is_transposed = len(scores) != len(y_true)
    elif (
        check_input and not saved.format and _columns_fit_better(scores, y_true, labels)
    ):
        by_columns = option("format", f"{kind}-transposed") + " if columns are"
        problem = "the matrix is square, and its columns fit the probes far better."
        raise saved.error(problem + advise(by_rows, by_columns))
    scores, score_type = scores.T if is_transposed else scores, _names.score_type(name)
    if kind == "mat" and score_type is None:  # MATLAB's custom is distances
        score_type = None if has_mates_behind(y_true, scores, labels) else "distance"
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


def _find_labels(saved: _Variables, matrix: str) -> list[str]:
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
    if len(names) == len(fitting) == 1 and not (saved.unread or sides[1]):
        # All-against-all scores, or each of the sorted classes has a column.
        labels, classes = saved.ids(names[0]), saved.classes(names[0])
        is_unclear = (
            shape[1] == len(labels) == len(classes) and (classes != labels).any()
        )
        fits = len(labels) == shape[0] and shape[1] in (len(labels), len(classes))
        if fits and not is_unclear:
            return names * 2
    raise saved.error(f"cannot tell the labels of {matrix!r}. {_SAVE_SCORES}.")


def _columns_fit_better(scores: Array, y_true: Array, labels: Array) -> bool:
    """Tell whether a square matrix seems to have its probes in columns."""
    if np.array_equal(y_true, labels):
        return False  # mates lie on the diagonal either way, which proves nothing
    sample = slice(None, None, -(-len(scores) // _SAMPLED_PROBES))

    def hits(rows: Array) -> int:
        """Count identities with a mate at either end, whichever way the scores run."""
        ends = rows.argmin(axis=1), rows.argmax(axis=1)
        return max(len(set(labels[e][labels[e] == y_true[sample]])) for e in ends)

    return hits(scores.T[sample]) >= 2 * hits(scores[sample]) + _CONVINCING_HITS


def _with_cameras(saved: _Variables, table: ScoreTable) -> ScoreTable:
    """Add the cameras of both sides, if the file has any."""
    names = list(filter(_is_camera, saved.vectors))
    if not names and not any(map(_is_camera, saved.unread)):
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


def _pairs(saved: _Variables) -> ScoreTable:
    """Read scores with a flag each, or genuine and impostor scores."""

    def find(*words: str) -> list[str]:
        return [name for name in saved.vectors if {*words} & {*_names.words(name)}]

    scores = list(filter(_names.score_type, saved.vectors))
    roles = {name: _names.flag_role(name) for name in saved.vectors}
    flags = [name for name in roles if roles[name] == "genuine"]
    flags = flags or [name for name in roles if roles[name]]
    if len(scores) == len(flags) == 1:
        y_true, y_score = saved.vectors[flags[0]], saved.numbers(scores[0]).ravel()
        is_binary = y_true.dtype.kind in "biuf" and np.isin(y_true, (1, 0, -1)).all()
        if is_binary and len(y_true) == len(y_score) and len(np.unique(y_true)) < 3:
            return ScoreTable(
                y_true=(y_true == 1) == (roles[flags[0]] == "genuine"),
                y_score=y_score,
                score_type=_names.score_type(scores[0]) or "auto",
                format=saved.kind,
            )
    genuine, impostors = find("genuine", "gen"), find("impostor", "imposter", "imp")
    if len(genuine) == len(impostors) == 1:
        lists = (saved.numbers(name).ravel() for name in genuine + impostors)
        score_type = _names.score_type(genuine[0]) or "auto"
        return join_lists(*lists, format=saved.kind, score_type=score_type)
    raise saved.error(f"found no scores. {_SAVE_SCORES}, or y_score and y_true.")


def _possible_features(saved: _Variables) -> list[str]:
    """Name the arrays that may be features. A lone probe's look like a vector."""
    named = list(filter(is_features, saved.matrices))
    others = [name for name in saved.matrices if name not in (*named, *saved.vectors)]
    others = [name for name in others if not _names.score_type(name)]
    return named if len(named) > 1 else named + others


def _find_features(saved: _Variables) -> tuple[list[str], list[str]]:
    """Name the features of both sides, or of one set, and then their labels."""
    sides = {name: _names.side_of_features(name) for name in _possible_features(saved)}
    if not sides:
        fix = " If the file holds scores, omit " + option("metric") + "."
        raise saved.error("found no features." + fix)
    names, fitting = saved.possible_labels(*sides)
    if len(sides) == 1:
        features, labels = list(sides), [saved.best(fitting, "samples' labels")]
    else:
        features, spare = [], [name for name in sides if sides[name] is None]
        for side in SIDES:
            named = [name for name in sides if sides[name] == side]
            features += named if saved.at_most_one(named, f"the {side}'s") else spare
        labels = saved.by_side(names, fitting)
    if len(set(features)) != len(labels) or not all(labels):
        problem = "cannot tell the features and the labels of each side."
        raise saved.error(f"{problem} {_SAVE_FEATURES}, or embeddings and labels.")
    return features, labels


def _from_features(saved: _Variables, metric: Metric) -> ScoreTable:
    """Build a table whose distances are computed as they are needed."""
    features, sides = _find_features(saved)
    labels = list(map(saved.ids, sides))
    has_gaps = metric == "nan_euclidean"
    arrays = [saved.arrays[n] if has_gaps else saved.numbers(n) for n in features]

    def fit(arrays: list[Array]) -> bool:
        has_rows = list(map(len, arrays)) == list(map(len, labels))
        return has_rows and arrays[0].shape[1] == arrays[-1].shape[1]

    if is_transposed := saved.is_transposed or not fit(arrays):
        arrays = [np.ascontiguousarray(array.T) for array in arrays]
    if not fit(arrays):
        raise saved.error(
            f"{listing(features)} need the same number of features, and a row (or if "
            f"transposed, a column) for each of {listing(sides)}."
        )
    others = f"those of {features[1]!r}" if features[1:] else "each other"
    return ScoreTable(
        y_true=labels[0],
        y_score=PairwiseDistances(*arrays, metric=metric),
        labels=labels[-1],
        score_type="distance",
        format=saved.kind + "-transposed" * is_transposed,
        _remark=f"the {'columns' if is_transposed else 'rows'} of {features[0]!r} are "
        f"compared with {others} by {getattr(metric, '__name__', metric)}",
    )
