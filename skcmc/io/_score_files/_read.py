"""The one door for all score files, where the options are checked."""

from collections.abc import Callable, Mapping
from pathlib import Path

from skcmc._search._pairwise import Metric
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc._utils._validation import check_option
from skcmc.io._roles import Roles, check_roles
from skcmc.io._score_files._array_files import (
    NPY_SIGNATURE,
    first_bytes,
    load_mat,
    load_npz,
)
from skcmc.io._score_files._header import (
    FLAG_ROLES,
    SAMPLES,
    SCORE_ROLES,
    SIDES,
    Header,
    advise,
    needless,
)
from skcmc.io._score_files._layout import find_layout
from skcmc.io._score_files._lists import read_list
from skcmc.io._score_files._matrix import read_matrix
from skcmc.io._score_files._saved_arrays import Variables, from_variables
from skcmc.io._score_files._second_files import (
    Mates,
    read_trials,
    read_two_lists,
)
from skcmc.io._score_files._sheet import Sheet
from skcmc.io._score_files._table import ScoreTable
from skcmc.io._text import PathLike, ReadError

FORMATS = (
    *("matrix", "long", "bob", "pyeer", "pairs", "npz", "mat"),
    *("matrix-transposed", "npz-transposed", "mat-transposed"),
)
_ROLES = (*SIDES, *SAMPLES, *SCORE_ROLES, *FLAG_ROLES)
_SIGNATURES = {
    "npz": (b"PK\x03\x04", b"PK\x05\x06"),
    "mat": (b"MATLAB 5.0", b"MATLAB 7.3", b"# Created by Octave"),
}
_LOADERS: dict[str, Callable[[Path], Mapping[str, Array | None]]] = {
    "npz": load_npz,
    "mat": load_mat,
}
# What each second file goes with, its one format, and the roles that it has no use for.
_SECOND_FILES = {
    "impostors": ("a plain list of genuine scores", "pyeer", FLAG_ROLES),
    "trials": ("a list of scores and their two ids", "pairs", SAMPLES),
}
_OTHER_KINDS: dict[tuple[bytes, ...], str] = {
    (NPY_SIGNATURE,): "one array without labels. Save a matrix and its labels with "
    "numpy.savez." + advise("impostors"),
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ"): "compressed. Unpack it first.",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which is never loaded, since it can run code. Use numpy.savez."
    ),
    (b"\xd0\xcf\x11\xe0",): "a workbook. Save it as CSV.",
    (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n", b"[\r", b"<?xml"): (
        "JSON or XML, not a score file. Save the scores as CSV."
    ),
}


def read_scores(
    path: PathLike,
    *,
    mates: PathLike | None = None,
    impostors: PathLike | None = None,
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    trials: PathLike | None = None,
    metric: Metric | None = None,
) -> ScoreTable:
    r"""Read a matrix or a list of comparison scores.

    Rows are probes, and ids stay strings, so ``007`` and ``7`` differ. A list that
    leaves pairs out is never filled in: it comes back as a list of pairs.

    Parameters
    ----------
    path : str or path
        A CSV or TSV matrix with ids, a long table of probe, gallery id and score,
        one of bob's or pyeer's files, or an ``.npz`` or ``.mat`` file.
    mates : str or path, default=None
        A file with a probe and its true gallery entry on each line, for scores
        whose ids name samples and not identities.
    impostors : str or path, default=None
        A file of impostor scores. `path` then lists the genuine ones. Each is text
        or an ``.npy`` file.
    format : str, default=None
        ``"matrix"``, ``"long"``, ``"bob"``, ``"pyeer"``, ``"pairs"``, ``"npz"`` or
        ``"mat"``; or, where columns are probes, ``"matrix-transposed"``,
        ``"npz-transposed"`` or ``"mat-transposed"``. By default the content decides.
    columns : mapping, default=None
        For a text file, the header name or the position from 0 of each role that
        the file leaves unclear: ``"probe"``, ``"gallery"``, ``"probe_sample"``,
        ``"gallery_sample"``, ``"score"`` or ``"distance"``, and ``"genuine"`` (a
        column of flags) or ``"impostor"`` (its negation).
    trials : str or path, default=None
        A key, with two ids and a flag on each line, as Kaldi, VoxSRC and NIST write
        it. `path` then has two ids and a score on each line. The files are joined on
        the ids, and each must have every trial once. Pairs come in the key's order.
        In `columns`, flags are the key's, and the other roles the score file's.
    metric : str or callable, default=None
        For an ``.npz`` or ``.mat`` file of the probes' and the gallery's features,
        which needs it: any metric of :class:`~skcmc.PairwiseDistances`.

    Returns
    -------
    ScoreTable
        Its `y_true`, `y_score` and `labels` are what the metrics take.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the place.

    See Also
    --------
    ScoreTable : What a score file holds.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skcmc import cmc_rank_k
    >>> from skcmc.io import read_scores
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "scores.csv")
    ...     _ = path.write_text("probe,ann,bo\nann,0.9,0.1\nbo,0.6,0.4\n")
    ...     table = read_scores(path)
    >>> cmc_rank_k(table.y_true, table.y_score, labels=table.labels)
    0.5
    """
    check_option("format", format, (None, *FORMATS))
    path, given = Path(path), {} if columns is None else columns
    roles = check_roles(given, _ROLES, [SCORE_ROLES, FLAG_ROLES])
    _check_together(
        format, roles, mates=mates, impostors=impostors, trials=trials, metric=metric
    )
    if impostors is not None:
        return read_two_lists(path, Path(impostors), format, roles)
    if trials is not None:
        for file in path, Path(trials):
            if _find_kind(file) != "text":
                raise needless("trials", f"{file} holds named arrays, not trials")
        return read_trials(path, Path(trials), roles)
    known_mates = None if mates is None else Mates(Path(mates))
    kind = _find_kind(path) if format is None else format.removesuffix("-transposed")
    if kind in _LOADERS:
        if roles:
            raise needless("columns", f"{path} holds named arrays, not columns")
        saved = Variables(path, kind, _LOADERS[kind](path))
        table = from_variables(saved, format, metric)
        if known_mates and table.labels is None:
            raise needless("mates", f"{path} marks its genuine pairs")
    elif metric is not None:
        raise needless("metric", f"{path} is not an .npz or .mat file of features")
    elif isinstance(layout := find_layout(Sheet(path), format, roles), Header):
        table = read_matrix(layout, format, has_mates=bool(known_mates))
    else:
        table = read_list(layout, format, known_mates)
    is_full = table.labels is not None
    return known_mates.identify(table) if known_mates and is_full else table


def _check_together(format: str | None, roles: Roles, **options: object) -> None:
    """Refuse options that belong to different kinds of files."""
    given = [name for name, value in options.items() if value is not None]
    for name in filter(_SECOND_FILES.__contains__, given):
        goes_with, own_format, other_roles = _SECOND_FILES[name]
        others = [option(other) for other in given if other != name]
        others += [option("format")] * (format not in (None, own_format))
        others += [f"{r!r} in " + option("columns") for r in roles if r in other_roles]
        if others:
            problem = option(name) + f" goes with {goes_with}."
            raise ValueError(problem + " Omit " + others[0] + ".")
    if format == "pyeer" and not {"mates", "impostors"} & set(given):
        problem = option("format", "pyeer") + " needs its second file."
        raise ValueError(problem + advise("mates", "impostors"))


def _find_kind(path: Path) -> str:
    """Go by the first bytes, so that the extension and its case do not matter."""
    start = first_bytes(path)
    for kind, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return kind
    for signatures, what in _OTHER_KINDS.items():
        if start.startswith(signatures):
            raise ReadError(f"{path} is " + what)
    return "mat" if path.suffix.lower() == ".mat" and b"\0" in start else "text"
