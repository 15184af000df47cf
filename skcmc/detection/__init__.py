"""Object detection. The public names are in :mod:`skcmc`."""
