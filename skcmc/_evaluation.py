"""One lazy evaluation of a recogniser, for scorers, Displays and the command line."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from skcmc._diagnostics._searches import checked_search
from skcmc._statistics._result import Result
from skcmc._statistics._table import RANKING, RECOGNITION, RETRIEVAL, Family
from skcmc._utils._validation import check_option
from skcmc.identification._counting import TIES
from skcmc.identification._ranking import rank_probes
from skcmc.identification._results import IdentificationResult
from skcmc.verification._input import prepare_pairs
from skcmc.verification._metrics import count_pairs
from skcmc.verification._results import VerificationResult


@dataclass(frozen=True)
class Problem:
    """Scores, and what is known of their rows and columns: the metrics' arguments."""

    y_true: Any
    y_score: Any
    labels: Any = None
    score_type: str = "auto"
    cameras: Any = None
    gallery_cameras: Any = None
    junk_label: Any = None
    exclude: Any = None
    sample_weight: Any = None
    check_input: bool = True


@dataclass
class Evaluation:
    """Makes each pass over the scores at most once, when a statistic needs it.

    Attributes
    ----------
    families
        Those that will be asked for. One pass serves all that it can, and computes
        nothing for the others.
    fusion, pair_fusion
        The fusion for ranks, and that for verification.
    identities
        Who is in each pair of a list.
    assumed_type
        Overrides what ``score_type="auto"`` means for this input.
    keeps_non_mates
        Whether intervals may be asked for.
    max_cutoff
        The largest k that will be asked for in a name such as ``ndcg@k``.
    """

    problem: Problem
    families: Collection[Family] = RECOGNITION
    fusion: str | None = None
    pair_fusion: str | None = None
    ties: str = "average"
    method: str = "step"
    unmatched: str = "ignore"
    pos_label: Any = None
    identities: Any = None
    assumed_type: str | None = None
    keeps_non_mates: bool = True
    max_cutoff: int = 1
    n_jobs: int | None = None
    verbose: bool = False
    _rankings: dict[str | None, IdentificationResult] = field(
        default_factory=dict, init=False
    )
    _verification: VerificationResult | None = field(default=None, init=False)

    def result(self, family: Family) -> Result:
        """Return the result that has a family's statistics."""
        if family is RANKING:
            return self.ranking()
        return self._rank(None) if family is RETRIEVAL else self.verification()

    def ranking(self) -> IdentificationResult:
        """Return the ranks of the probes."""
        return self._rank(self.fusion)

    def verification(self) -> VerificationResult:
        """Return the error rates of the pairs."""
        if self._verification is None:
            arguments = self._arguments(self.pair_fusion)
            arguments |= {"pos_label": self.pos_label, "identities": self.identities}
            self._verification = count_pairs(*prepare_pairs(**arguments))
        return self._verification

    def _arguments(self, fusion: str | None) -> dict[str, Any]:
        rules = {"assumed_type": self.assumed_type, "unmatched": self.unmatched}
        return vars(self.problem) | rules | {"fusion": fusion}

    def _rank(self, fusion: str | None) -> IdentificationResult:
        if fusion not in self._rankings:
            check_option("ties", self.ties, TIES)
            search = checked_search(**self._arguments(fusion))
            retrieves = RETRIEVAL in self.families and search.gallery.fuser is None
            table = rank_probes(
                search,
                self.ties,
                self.unmatched,
                method=self.method if retrieves else None,
                keeps_non_mates=self.keeps_non_mates,
                max_cutoff=self.max_cutoff,
                n_jobs=self.n_jobs,
                verbose=self.verbose,
            )
            self._rankings[fusion] = IdentificationResult(table)
        return self._rankings[fusion]
