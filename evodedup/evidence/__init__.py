"""Evidence: similarity measures, each of which gives a pair of records a number from 0 to 1."""
