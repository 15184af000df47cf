"""Read the files that other tools write."""
