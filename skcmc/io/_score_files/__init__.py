"""Score files: matrices with ids, lists of comparisons, and saved arrays."""
