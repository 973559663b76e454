"""From scores to probabilities that hold for the data at hand."""

import numpy as np


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -60, 60)))
