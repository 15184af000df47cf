"""Warnings, and messages that carry the option that fixes them."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from skcmc._storage import public

_PACKAGE_FOLDER = Path(__file__).parents[1]
_RECORDS: ContextVar[tuple[list[str], ...]] = ContextVar("records", default=())


@public
class EvaluationWarning(UserWarning):
    """The input is unusual, or too small for the question, but the result is right.

    Input that is clearly being misread raises a ``ValueError`` instead.

    Examples
    --------
    >>> import warnings
    >>> from skcmc import EvaluationWarning, cmc_rank_k
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     cmc_rank_k([1, 3], [[0.9, 0.1], [0.5, 0.4]], labels=[1, 2])
    0.5
    >>> caught[0].category is EvaluationWarning
    True
    """


def warn(message: str) -> None:
    """Issue an `EvaluationWarning` that points at the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    for record in _RECORDS.get():
        record.append(str(message))
    warnings.warn(message, EvaluationWarning, stacklevel=level)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """List the messages that `warn` issues in the block, whatever the filters."""
    record: list[str] = []
    token = _RECORDS.set((*_RECORDS.get(), record))
    try:
        yield record
    finally:
        _RECORDS.reset(token)


class Option(NamedTuple):
    """A keyword argument, with the value to pass unless that is ``...``."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class Wording(NamedTuple):
    """Advice that differs on the command line by more than an option's spelling."""

    python: str
    command_line: str

    def __str__(self) -> str:
        return self.python


Part: TypeAlias = str | Option | Wording


class Message(str):
    """A string that keeps its `parts`, so that the command can show options as flags.

    Any exception or warning can carry one. Join it to other text with ``+``: an
    f-string keeps the Python spelling alone.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        """Join text, options and other messages."""
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in parts_of(part))
        return message

    def __add__(self, other: str) -> Message:
        return Message(self, other)

    def __radd__(self, other: str) -> Message:
        return Message(other, self)


def option(name: str, value: object = ...) -> Message:
    """Name an option: ``format='long'`` in Python is ``--format long`` in a shell."""
    return Message(Option(name, value))


def wording(*, python: str, command_line: str) -> Message:
    """Return text that differs between Python and the command line."""
    return Message(Wording(python, command_line))


def parts_of(message: Part | BaseException) -> tuple[Part, ...]:
    """Return the parts of a message, an error or a warning."""
    if isinstance(message, BaseException):
        carried = message.args[0] if len(message.args) == 1 else None
        return carried.parts if isinstance(carried, Message) else (str(message),)
    return message.parts if isinstance(message, Message) else (message,)
