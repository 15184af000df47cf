"""Score files: matrices with ids, lists of comparisons, and saved arrays."""

from skcmc.io._scores._read import read_scores
from skcmc.io._scores._table import ScoreTable

__all__ = ["ScoreTable", "read_scores"]
