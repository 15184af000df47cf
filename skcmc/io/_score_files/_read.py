"""The reader of all score files, where the options are checked."""

from __future__ import annotations

from collections.abc import Mapping

from skcmc._search._pairwise import Metric
from skcmc._storage import public
from skcmc._utils._messages import option
from skcmc._utils._validation import check_flag, check_option
from skcmc.io._containers import container_of, open_table
from skcmc.io._score_files._comparisons import vocabulary
from skcmc.io._score_files._lists import read_list
from skcmc.io._score_files._matrix import is_matrix, read_matrix
from skcmc.io._score_files._names import FLAG_ROLES, SAMPLES, SCORE_ROLES, SIDES
from skcmc.io._score_files._saved_arrays import read_arrays
from skcmc.io._score_files._second_files import read_two_lists, with_mates
from skcmc.io._score_files._table import Request, ScoreTable
from skcmc.io._score_files._trials import read_trials
from skcmc.io._table import Roles, check_roles
from skcmc.io._text import PathLike, ReadError, advise, as_file

FORMATS = (
    *("matrix", "long", "bob", "pyeer", "pairs", "npz", "mat"),
    *("matrix-transposed", "npz-transposed", "mat-transposed"),
)
_ROLES = (*SIDES, *SAMPLES, *SCORE_ROLES, *FLAG_ROLES)
# What each second file goes with, its one format, and the roles that it has no use for.
_SECOND_FILES = {
    "impostors": ("a plain list of genuine scores", "pyeer", FLAG_ROLES),
    "trials": ("a list of scores and their two ids", "pairs", SAMPLES),
}


@public
def read_scores(
    path: PathLike,
    *,
    mates: PathLike | None = None,
    impostors: PathLike | None = None,
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    trials: PathLike | None = None,
    metric: Metric | None = None,
    check_input: bool = True,
) -> ScoreTable:
    r"""Read a matrix or a list of comparison scores.

    Rows are probes, and ids stay strings, so ``007`` and ``7`` differ. A list that
    leaves pairs out is never filled in: it comes back as a list of pairs.

    Parameters
    ----------
    path : str or path
        A matrix with ids, a long table of probe, gallery id and score, or one of bob's
        or pyeer's files, as text, a workbook or Parquet; or an ``.npz`` or ``.mat``
        file. It may be gzipped, or a pipe.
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
        For a table, the header name or the position from 0 of each role that
        the file leaves unclear: ``"probe"``, ``"gallery"``, ``"probe_sample"``,
        ``"gallery_sample"``, ``"score"`` or ``"distance"``, and ``"genuine"`` (a
        column of flags) or ``"impostor"`` (its negation).
    trials : str or path, default=None
        A key, with two ids and a flag on each line, as Kaldi, VoxSRC and NIST write
        it. `path` then has two ids and a score on each line. The files are joined on
        the ids, and each must have every trial once. Pairs come in the key's order.
        In `columns`, flags are the key's, and the other roles the score file's.
    metric : str or callable, default=None
        For an ``.npz`` or ``.mat`` file of features, which needs it: any metric of
        :class:`~skcmc.PairwiseDistances`. One set of features is leave-one-out.
    check_input : bool, default=True
        Whether a file that is clearly being misread is refused, such as a matrix with
        a column of means.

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
    given = check_roles(columns, _ROLES, [SCORE_ROLES, FLAG_ROLES])
    _check_together(
        format, given, mates=mates, impostors=impostors, trials=trials, metric=metric
    )
    check_flag("check_input", check_input)
    request = Request(as_file(path), format, given, mates is not None, check_input)
    if impostors is not None:
        return read_two_lists(request, as_file(impostors))
    if trials is not None:
        return read_trials(request, as_file(trials))
    table = _read_one_file(request, metric)
    if mates is not None:
        table = with_mates(table, as_file(mates), check_input)
    if table.labels is None and not table.y_true.any() and table.format != "pairs":
        raise ReadError(
            f"{request.file} has no genuine pair. Equal ids mark them."
            + advise(
                option("mates") + " with a file that lists each probe's mate",
                option("trials") + " with a key that marks each pair",
                option("columns") + " to name a column of flags",
            )
        )
    return table


def _read_one_file(request: Request, metric: Metric | None) -> ScoreTable:
    file, format = request.file, request.format
    kind = (format or container_of(file)).removesuffix("-transposed")
    if kind == "npy":
        problem = " is one array without labels. Save a matrix with its labels with "
        fix = advise(option("impostors") + " if these are genuine scores")
        raise ReadError(f"{file}{problem}numpy.savez." + fix)
    if kind in ("npz", "mat"):
        if request.given:
            raise ReadError(f"{file} has no columns. Omit " + option("columns") + ".")
        return read_arrays(request, kind, metric)
    if metric is not None:
        problem = f"{file} is not an .npz or .mat file of features. Omit "
        raise ReadError(problem + option("metric") + ".")
    table = open_table(file, vocabulary(request.given))
    return (read_matrix if is_matrix(table, request) else read_list)(table, request)


def _check_together(format: str | None, given: Roles, **options: object) -> None:
    """Refuse options that belong to different kinds of files."""
    stated = [name for name, value in options.items() if value is not None]
    for name in filter(_SECOND_FILES.__contains__, stated):
        goes_with, own_format, other_roles = _SECOND_FILES[name]
        others = [option(other) for other in stated if other != name]
        others += [option("format")] * (format not in (None, own_format))
        others += [f"{r!r} in " + option("columns") for r in given if r in other_roles]
        if others:
            problem = option(name) + f" goes with {goes_with}."
            raise ValueError(problem + " Omit " + others[0] + ".")
    if format == "pyeer" and not {"mates", "impostors"} & set(stated):
        problem = option("format", "pyeer") + " needs its second file."
        raise ValueError(problem + advise(option("mates"), option("impostors")))
