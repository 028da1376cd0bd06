"""Estimates of probabilities from counts."""

import numpy as np


def map_estimate(counts: np.ndarray, concentration: np.ndarray) -> np.ndarray:
    """The mode of the posterior under a Dirichlet prior, along the last axis.

    A concentration of 1 is the flat prior, and gives the maximum-likelihood estimate.
    """
    imagined = counts + (concentration - 1)
    return imagined / imagined.sum(axis=-1, keepdims=True)
