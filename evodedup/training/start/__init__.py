"""The starting formula, which needs no labels: what each column means, and how much it counts in this table."""
