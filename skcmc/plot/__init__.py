"""Displays. The public names are in :mod:`skcmc`."""
