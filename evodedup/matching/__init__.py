"""From candidate pairs to clusters: scoring, calibration, rules and clustering, and the model file."""
