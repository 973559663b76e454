"""Evidence: the ways in which two records can be alike, each a number from 0 to 1."""
