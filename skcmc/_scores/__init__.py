"""From a table of scores to blocks of mates and non-mates."""
