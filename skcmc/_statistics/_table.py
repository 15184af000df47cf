"""The table of statistics, which results, scorers and the command line all read."""

import re
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from skcmc._utils._messages import option


class Family(Enum):
    """What a statistic is computed from, and so which pass over the input it needs."""

    RANKING = auto()  # each probe's first mate among the candidates, fused or not
    RETRIEVAL = auto()  # all of each probe's mates among the samples, never fused
    VERIFICATION = auto()  # genuine and impostor pairs
    DETECTION = auto()  # detections that are matched to objects


RANKING, RETRIEVAL, VERIFICATION, DETECTION = Family
RECOGNITION = (RANKING, RETRIEVAL, VERIFICATION)


class Definition(NamedTuple):
    """A row of the table.

    Attributes
    ----------
    pattern
        The name, which may hold some of the `_PARAMETERS`. Each family maps it to a
        function, since this table must load without NumPy.
    """

    pattern: str
    family: Family
    lower_is_better: bool = False
    is_for_scorers: bool = True
    is_rate: bool = True
    needs_threshold: bool = False


def _at_threshold(name: str, family: Family, lower_is_better: bool) -> Definition:
    return Definition(name, family, lower_is_better, False, needs_threshold=True)


STATISTICS = (
    Definition("rank<k>", RANKING),
    Definition("cmc_auc", RANKING),
    Definition("mrr", RANKING),
    Definition("dir@<rate>", RANKING),
    _at_threshold("fpir", RANKING, lower_is_better=True),
    _at_threshold("fnir", RANKING, lower_is_better=True),
    Definition("map", RETRIEVAL),
    Definition("minp", RETRIEVAL),
    Definition("precision@<k>", RETRIEVAL),
    Definition("r_precision", RETRIEVAL),
    Definition("map@r", RETRIEVAL),
    Definition("map@<k>", RETRIEVAL),
    Definition("ndcg@<k>", RETRIEVAL),
    Definition("auc", VERIFICATION),
    Definition("average_precision", VERIFICATION),
    Definition("eer", VERIFICATION, lower_is_better=True),
    Definition("d_prime", VERIFICATION, is_rate=False),
    Definition("tar@<rate>", VERIFICATION),
    Definition("min_dcf@<prior>", VERIFICATION, lower_is_better=True),
    # These judge calibrated likelihood ratios, which a scorer's distances are not.
    Definition("cllr", VERIFICATION, True, is_for_scorers=False, is_rate=False),
    Definition("min_cllr", VERIFICATION, True, is_for_scorers=False),
    _at_threshold("far", VERIFICATION, lower_is_better=True),
    _at_threshold("frr", VERIFICATION, lower_is_better=True),
    Definition("map", DETECTION),
    Definition("map_<percent>", DETECTION),
    Definition("map_<size>", DETECTION),
    Definition("map_<frequency>", DETECTION),
    Definition("mar_<k>", DETECTION),
    Definition("mar_<k>_<percent>", DETECTION),
    Definition("mar_<size>", DETECTION),
    Definition("max_f1", DETECTION),
    Definition("lamr", DETECTION, lower_is_better=True),
    Definition("sensitivity@<fppi>", DETECTION),
    _at_threshold("precision", DETECTION, lower_is_better=False),
    _at_threshold("recall", DETECTION, lower_is_better=False),
    _at_threshold("f1", DETECTION, lower_is_better=False),
)


class _Parameter(NamedTuple):
    spelling: str
    convert: Callable[[str], Any]
    is_valid: Callable[[Any], bool] = lambda _: True


_DECIMAL = r"[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"
_PARAMETERS = {
    "<k>": _Parameter(r"[1-9][0-9]{0,17}", int),  # so that it fits in 64 bits
    "<percent>": _Parameter(r"[1-9][0-9]{0,2}", int, lambda percent: percent <= 100),
    "<rate>": _Parameter(_DECIMAL, float, lambda rate: rate <= 1),
    "<prior>": _Parameter(_DECIMAL, float, lambda prior: 1e-300 < prior < 1),
    "<fppi>": _Parameter(_DECIMAL, float, lambda per_image: per_image <= 1e9),
    "<size>": _Parameter(r"small|medium|large", str),
    "<frequency>": _Parameter(r"rare|common|frequent", str),
}


class Statistic(NamedTuple):
    """A name that was looked up: ``"rank5"`` is ``rank<k>`` with the argument 5."""

    definition: Definition
    arguments: tuple[Any, ...]

    @property
    def family(self) -> Family:
        """The family that computes it."""
        return self.definition.family

    @property
    def cutoff(self) -> int:
        """The places of a ranking that an ``@k`` statistic reads; 0 for any other."""
        return self.arguments[0] if self.definition.pattern.endswith("@<k>") else 0

    def at(self, score_threshold: object) -> "Statistic":
        """Make the threshold the argument of a statistic that needs one."""
        if not self.definition.needs_threshold:
            return self
        if score_threshold is None:
            raise ValueError(
                f"{self.definition.pattern} is a rate at a threshold. Pass "
                + option("score_threshold")
                + "."
            )
        return self._replace(arguments=(score_threshold,))


def look_up(
    name: object, families: Collection[Family], *, as_score: bool = False
) -> Statistic:
    """Find a name among some families. A score has ``neg_`` where lower is better."""
    definitions = {
        "neg_" * (as_score and row.lower_is_better) + row.pattern: row
        for row in STATISTICS
        if row.family in families and (row.is_for_scorers or not as_score)
    }
    for pattern, row in definitions.items():
        if isinstance(name, str) and (arguments := _parse(name, pattern)) is not None:
            return Statistic(row, arguments)
    if RANKING in families and (
        recall := re.fullmatch(r"(?i)r(ecall)?@(\d+)", str(name))
    ):
        raise ValueError(
            f"{name!r} has two meanings. The share of probes with a mate among the top "
            f"{recall[2]} is 'rank{recall[2]}'. The share of a probe's mates that are "
            "among them is not offered."
        )
    raise ValueError(
        f"Unknown statistic {name!r}. Choose from {', '.join(definitions)}."
        + " Scorers give greater-is-better values." * as_score
    )


def _parse(name: str, pattern: str) -> tuple[Any, ...] | None:
    """Return the arguments that a name gives a pattern, or None if it does not fit."""
    if not name.startswith(pattern.partition("<")[0]):  # avoids compiling a regex
        return None
    parameters = [_PARAMETERS[key] for key in re.findall("<.*?>", pattern)]
    spelling = re.sub("<.*?>", lambda key: f"({_PARAMETERS[key[0]].spelling})", pattern)
    if not (match := re.fullmatch(spelling, name)):
        return None
    arguments = tuple(
        p.convert(text) for p, text in zip(parameters, match.groups(), strict=True)
    )
    are_valid = all(p.is_valid(a) for p, a in zip(parameters, arguments, strict=True))
    return arguments if are_valid else None


def is_rate(name: str) -> bool:
    """Return whether a name is that of a statistic from 0 to 1."""
    return any(
        row.is_rate and _parse(name, row.pattern) is not None for row in STATISTICS
    )


def largest_cutoff(statistics: Iterable[Statistic]) -> int:
    """Return how many top places of each ranking these need to be kept."""
    return max([1, *(statistic.cutoff for statistic in statistics)])


def patterns(family: Family) -> list[str]:
    """List the names of a family, for a message."""
    return [row.pattern for row in STATISTICS if row.family is family]


def at_threshold(family: Family) -> list[str]:
    """List the names of a family that need a threshold."""
    rows = (row for row in STATISTICS if row.needs_threshold)
    return [row.pattern for row in rows if row.family is family]


def as_names(statistics: str | Iterable[str]) -> list[str]:
    """Accept one name where a list of names is expected."""
    if isinstance(statistics, Iterable) and not isinstance(statistics, str):
        return list(statistics)
    return [statistics]
