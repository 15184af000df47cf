"""The vocabulary of statistics that summaries, scorers and intervals share."""

import re
from collections.abc import Iterable
from typing import NamedTuple

RANKING = ("rank<k>", "cmc_auc", "dir@<rate>")
RETRIEVAL = ("map", "minp")
VERIFICATION = ("auc", "average_precision", "eer", "d_prime", "tar@<rate>")

_WITH_RANK = re.compile(r"rank([1-9][0-9]*)")
_WITH_RATE = re.compile(r"(tar|dir)@([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)")


class Statistic(NamedTuple):
    """A name taken apart: ``"rank5"`` is of kind ``"rank<k>"``, at 5."""

    kind: str
    at: float = 0


def parse_statistic(name: object, known: Iterable[str], hint: str = "") -> Statistic:
    """Take a name apart, and refuse it unless its kind is known."""
    known = list(known)
    statistic = None
    if isinstance(name, str) and "<" not in name:
        statistic = Statistic(name)
        if found := _WITH_RANK.fullmatch(name):
            statistic = Statistic("rank<k>", int(found[1]))
        elif (found := _WITH_RATE.fullmatch(name)) and float(found[2]) <= 1:
            statistic = Statistic(f"{found[1]}@<rate>", float(found[2]))
    if statistic is None or statistic.kind not in known:
        raise ValueError(
            f"Unknown statistic {name!r}. Choose from {', '.join(known)}.{hint}"
        )
    return statistic


def as_names(statistics: str | Iterable[str]) -> list[str]:
    """Accept one name where a list of names is expected."""
    return (
        list(statistics)
        if isinstance(statistics, Iterable) and not isinstance(statistics, str)
        else [statistics]
    )
