"""All that the tests take from private modules, but for the command's `main`.

The command reads boxes and spells options in ways that no public call returns.
"""

from skcmc._cli._parser import as_flag
from skcmc._utils._messages import Option, Wording, parts_of
from skcmc.io._box_files._formats import read_boxes

__all__ = ["Option", "Wording", "as_flag", "parts_of", "read_boxes"]
