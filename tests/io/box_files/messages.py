"""Asserting what an error or a warning names: places, values and options."""

import re
from contextlib import contextmanager

import pytest

from skcmc import EvaluationWarning
from skcmc.io import ReadError
from tests.private import Option, Wording, as_flag, parts_of

BARE_OPTION = re.compile(
    r"\b(prediction_names|image_sizes|score_column|first_class_id"
    r"|(box|truth|detection)_format)\b"
)


def with_flags(message):
    """Spell the options that a message carries. It must name no others."""
    words = []
    for part in parts_of(message):
        if isinstance(part, Wording):
            words.append(with_flags(part.command_line))
        elif isinstance(part, Option):
            words.append(as_flag(part))
        else:
            assert not BARE_OPTION.search(part)
            words.append(part)
    return "".join(words)


@contextmanager
def refused(pattern):
    with pytest.raises(ReadError) as caught:
        yield
    assert re.search(pattern, with_flags(caught.value))


@contextmanager
def warned(pattern, n=1):
    with pytest.warns(EvaluationWarning) as caught:
        yield
    for warning in caught:
        assert re.search(pattern, with_flags(warning.message))
    assert len(caught) == n


@contextmanager
def misread(pattern):
    """Expect the refusal of a check, which a reader or the evaluation may make."""
    with pytest.raises(ValueError, match="check_input=False") as caught:
        yield
    assert re.search(pattern, with_flags(caught.value))


@contextmanager
def advised(name):
    """Fill a dict with the value that the refusal gives for an option."""
    advice = {}
    with pytest.raises(ValueError, match=name) as caught:
        yield advice
    advice[name] = dict(p for p in parts_of(caught.value) if isinstance(p, Option))[
        name
    ]
