"""Scorers, splitter and estimators. The public names are in :mod:`skcmc`."""
