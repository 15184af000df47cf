"""Parameter descriptions that many docstrings share."""

import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")


def shared_parameters(descriptions: str) -> Callable[[Documented], Documented]:
    """Return a decorator that expands each docstring line like ``{labels} {ties}``.

    `descriptions` is a numpydoc parameter list, unindented. Of two entries with one
    name the later counts, and ``no_x`` describes ``x`` where its default is None.
    """
    entries = {
        entry.split()[0]: entry.removeprefix("no_")
        for entry in re.split(r"\n(?=\S)", descriptions.strip())
    }

    def expand(line: re.Match[str]) -> str:
        names = re.findall(r"\w+", line[2])
        return textwrap.indent("\n".join(entries[name] for name in names), line[1])

    def decorate(target: Documented) -> Documented:
        if target.__doc__:
            target.__doc__ = re.sub(
                r"(?m)^( *)((?:\{\w+\} ?)+)$", expand, target.__doc__
            )
        return target

    return decorate
