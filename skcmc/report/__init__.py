"""The HTML report, which is built from the tables and the Displays."""
