"""Blocking: finding the candidate pairs that are worth a score, without looking at all pairs.

A `Plan` (plan.py) unites three sources of candidates: records that share a key (keys.py), nearest neighbours by
TF-IDF (neighbours.py), and records that stand close once sorted (sorting.py). choose.py learns a plan from known
matches.
"""
