"""The table of statistics, which results, scorers and the command line all read."""

import re
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from skcmc._statistics._intervals import Estimate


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
        The name, which may hold some of the `_PARAMETERS`.
    function
        Its function in the family's module. That takes the family's table and the
        parameters, and returns an `Estimate`.
    """

    pattern: str
    family: Family
    function: str
    lower_is_better: bool = False
    is_for_scorers: bool = True
    is_rate: bool = True


STATISTICS = (
    Definition("rank<k>", RANKING, "rank_k"),
    Definition("cmc_auc", RANKING, "cmc_auc"),
    Definition("mrr", RANKING, "mean_reciprocal_rank"),
    Definition("dir@<rate>", RANKING, "dir_at_fpir"),
    Definition("map", RETRIEVAL, "mean_average_precision"),
    Definition("minp", RETRIEVAL, "mean_inverse_negative_penalty"),
    Definition("precision@<k>", RETRIEVAL, "precision_at_k"),
    Definition("r_precision", RETRIEVAL, "r_precision"),
    Definition("map@r", RETRIEVAL, "map_at_r"),
    Definition("map@<k>", RETRIEVAL, "map_at_k"),
    Definition("ndcg@<k>", RETRIEVAL, "ndcg_at_k"),
    Definition("auc", VERIFICATION, "auc"),
    Definition("average_precision", VERIFICATION, "average_precision"),
    Definition("eer", VERIFICATION, "eer", lower_is_better=True),
    Definition("d_prime", VERIFICATION, "d_prime", is_rate=False),
    Definition("tar@<rate>", VERIFICATION, "tar_at_far"),
    Definition("min_dcf@<prior>", VERIFICATION, "min_dcf", lower_is_better=True),
    # These judge calibrated likelihood ratios, which a scorer's distances are not.
    Definition("cllr", VERIFICATION, "cllr", True, is_for_scorers=False, is_rate=False),
    Definition("min_cllr", VERIFICATION, "min_cllr", True, is_for_scorers=False),
    Definition("map", DETECTION, "mean_ap"),
    Definition("map_<percent>", DETECTION, "mean_ap_at_iou"),
    Definition("map_<size>", DETECTION, "mean_ap_of_size"),
    Definition("map_<frequency>", DETECTION, "mean_ap_of_frequency"),
    Definition("mar_<k>", DETECTION, "mean_recall_of_top"),
    Definition("mar_<k>_<percent>", DETECTION, "mean_recall_of_top"),
    Definition("mar_<size>", DETECTION, "mean_recall_of_size"),
    Definition("max_f1", DETECTION, "max_f1"),
    Definition("lamr", DETECTION, "log_average_miss_rate", lower_is_better=True),
)

# Named, not imported: these modules read the table, and load only when they are used.
_MODULES = {
    RANKING: "skcmc.identification._statistics",
    RETRIEVAL: "skcmc.identification._statistics",
    VERIFICATION: "skcmc.verification._statistics",
    DETECTION: "skcmc.detection._statistics",
}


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
    "<size>": _Parameter(r"small|medium|large", str),
    "<frequency>": _Parameter(r"rare|common|frequent", str),
}


class Statistic(NamedTuple):
    """A name that was looked up: ``"rank5"`` is ``rank<k>`` with the argument 5."""

    definition: Definition
    arguments: tuple[Any, ...]

    @property
    def family(self) -> Family:
        """The family whose table `estimate` takes."""
        return self.definition.family

    @property
    def cutoff(self) -> int:
        """The places of a ranking that an ``@k`` statistic reads; 0 for any other."""
        return self.arguments[0] if self.definition.pattern.endswith("@<k>") else 0

    def estimate(self, table: Any) -> "Estimate":
        """Compute the statistic."""
        function = resolve_name(f"{_MODULES[self.family]}:{self.definition.function}")
        return function(table, *self.arguments)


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
    if not name.startswith(pattern.partition("<")[0]):  # spares compiling it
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
    """Tell whether a name is that of a statistic from 0 to 1."""
    return any(
        row.is_rate and _parse(name, row.pattern) is not None for row in STATISTICS
    )


def largest_cutoff(statistics: Iterable[Statistic]) -> int:
    """Return how many top places of each ranking these need to be kept."""
    return max([1, *(statistic.cutoff for statistic in statistics)])


def patterns(family: Family) -> list[str]:
    """List the names of a family, for a message."""
    return [row.pattern for row in STATISTICS if row.family is family]


def as_names(statistics: str | Iterable[str]) -> list[str]:
    """Accept one name where a list of names is expected."""
    if isinstance(statistics, Iterable) and not isinstance(statistics, str):
        return list(statistics)
    return [statistics]
