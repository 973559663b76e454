"""Models and results, put for people."""
