"""Learners: each turns examples into a formula."""
