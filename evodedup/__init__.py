"""Evolve one short, readable formula that finds duplicate records."""
