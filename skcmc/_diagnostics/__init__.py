"""The checks of misread input, which ``check_input=False`` skips.

A check refuses only what neither a poor model nor chance can cause, and names the
option that settles it. Where the evidence is weaker, it warns.
"""
