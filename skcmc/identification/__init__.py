"""Identification (1:N). The public names are in :mod:`skcmc`."""
