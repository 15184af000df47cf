"""Verification (1:1). The public names are in :mod:`skcmc`."""
