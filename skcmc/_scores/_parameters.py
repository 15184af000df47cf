"""The description of the arguments that all metrics on a score matrix take."""

from skcmc._docstrings import shared_parameters

SCORE_PARAMETERS = """
y_true : array-like of shape (n_probes,)
    The identity of each probe: integers, strings or categoricals.
y_score : array-like of shape (n_probes, n_columns) or PairwiseDistances
    The score of each probe against each gallery entry: an array, data frame,
    CPU tensor or memory map. It is read in row blocks and never modified.
    Infinities rank; NaN is an error.
labels : array-like of shape (n_columns,), default=None
    The identity of each column; repeats are several samples of one identity.
    By default a data frame's column names, or else the sorted values of
    `y_true` if there are as many as columns.
score_type : {"auto", "similarity", "distance"}, default="auto"
    Whether high or low scores are good. "auto" is "distance" for a
    :class:`PairwiseDistances` and "similarity" for anything else.
fusion : {"median", "mean", "best"} or None, default="median"
    How the scores of one identity's gallery samples become one. None ranks
    the samples themselves, as re-identification does; the first mate counts.
ties : {"average", "pessimistic", "optimistic", "first", "last"}, default="average"
    "average" is the exact expectation over random orders of tied candidates.
    With the others the mate loses, the mate wins, the earlier column wins or
    the later column wins. A fused identity stands at its first column.
unmatched : {"warn", "miss", "ignore", "raise"}, default="warn"
    What to do with probes that have no mate in the gallery: count them as
    never found, with or without a warning, leave them out, or refuse them.
cameras : array-like of shape (n_probes,), default=None
    The camera of each probe. Gallery entries with the probe's identity and
    camera are left out for that probe.
gallery_cameras : array-like of shape (n_columns,), default=None
    The camera of each column.
junk_label : int or str, default=None
    Gallery entries with this label are left out. -1 also covers "-1".
sample_weight : array-like of shape (n_probes,), default=None
    The weight of each probe.
k : int, default=1
    The number of top candidates that count. It may exceed the gallery's size.
n_jobs : int, default=None
    The number of workers that share the blocks: threads, unless
    :class:`joblib.parallel_config` names another backend.
verbose : bool, default=False
    Whether to show a progress bar on stderr.
method : {"step", "trapezoid"}, default="step"
    "step" is the mean precision at the mates. "trapezoid" averages it with the
    precision just before each mate, as the Market-1501 MATLAB code does.
"""

score_parameters = shared_parameters(SCORE_PARAMETERS)
