"""Learners: each turns examples into a formula. The presets in configs/ explain every learner's `Settings`."""
