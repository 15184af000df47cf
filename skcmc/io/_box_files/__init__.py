"""Readers of boxes. A format's module lists `Rows`, and `_rows` makes the table."""
