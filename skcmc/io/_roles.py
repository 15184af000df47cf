"""The ``columns`` option, which gives a table's columns their roles."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

from skcmc._utils._messages import option
from skcmc.io._text import listing, quote

Roles: TypeAlias = Mapping[str, str | int]


def check_roles(
    columns: object,
    known: Sequence[str],
    rivals: Sequence[tuple[str, str]],
    is_name: Callable[[str], bool] = bool,
) -> Roles:
    """Check the option as far as that needs no file. Of two `rivals`, it takes one."""
    if not isinstance(columns, Mapping):
        raise TypeError(
            "columns must map roles to header names or positions, such as "
            f"{{'score': 'cosine'}}; got {type(columns).__name__}."
        )
    for role, name in columns.items():
        is_position = isinstance(name, Integral) and not isinstance(name, bool)
        if role not in known:
            problem = f" has the unknown role {quote(str(role))}. The role comes "
            problem += f"first, and is one of {listing(known, 20)}."
            raise ValueError(option("columns") + problem)
        is_named = isinstance(name, str) and is_name(name)
        if not (is_named or (is_position and int(name) >= 0)):
            problem = f" needs a header name or a position from 0 for {role!r}"
            raise ValueError(option("columns") + f"{problem}; got {name!r:.60}.")
    for one, other in rivals:
        if one in columns and other in columns:
            problem = f" has both {one!r} and {other!r}. Give one."
            raise ValueError(option("columns") + problem)
    return {role: n if isinstance(n, str) else int(n) for role, n in columns.items()}
