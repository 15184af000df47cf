"""The package's one kind of warning."""

import inspect
import os
import warnings

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class EvaluationWarning(UserWarning):
    """A figure was computed, but the input looks like a mistake.

    A merely poor model never causes one.

    Examples
    --------
    >>> import warnings
    >>> from skcmc import EvaluationWarning, cmc_rank_k
    >>> with warnings.catch_warnings(action="error", category=EvaluationWarning):
    ...     cmc_rank_k([1, 3], [[0.9, 0.1], [0.5, 0.4]], labels=[1, 2])
    Traceback (most recent call last):
    skcmc._warnings.EvaluationWarning: 1 of 2 probes have no mate...
    """


def warn(message: str) -> None:
    """Issue an `EvaluationWarning` that points at the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EvaluationWarning, stacklevel=level)
