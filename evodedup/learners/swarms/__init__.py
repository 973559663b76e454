"""Particle swarms and the bat algorithm."""
