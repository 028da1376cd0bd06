"""Estimates of probabilities from counts, and Bayes' rule."""

import math
from typing import Any

import numpy as np

from fasttree.data.labelled import aligned, labels_of
from fasttree.model.class_head import posterior_mode
from fasttree.runtime.parameters import check_concentration, finite_numbers


def check_counts(name: str, value: Any) -> np.ndarray:
    counts = finite_numbers(name, value)
    if (counts < 0).any():
        raise ValueError(f"{name} must not be negative, but holds {counts.min():g}.")
    return counts


def check_distribution(name: str, value: Any) -> np.ndarray:
    """Printed tables are rounded, so the sum need only be near 1."""
    shares = finite_numbers(name, value)
    if shares.ndim != 1 or (shares < 0).any():
        raise ValueError(
            f"{name} must be a list of probabilities: not negative, and adding up to 1."
        )
    if not math.isclose(total := shares.sum(), 1, rel_tol=1e-4):
        raise ValueError(
            f"{name} must be probabilities adding up to 1, but the sum is {total:g}. "
            "If they are counts, or coarsely rounded, divide them by their sum."
        )
    return shares


def map_estimate(counts: Any, concentration: Any) -> np.ndarray:
    """The MAP estimate of each outcome's probability: the mode of the Dirichlet posterior.

    Parameters
    ----------
    counts : array
        How often each outcome was seen, along the last axis, such as `[heads, tails]`.
    concentration : a number of at least 1, or one for each outcome
        Of the prior. 1 is the flat prior, and gives the maximum-likelihood estimate.
    """
    concentration = aligned("concentration", concentration, labels_of(counts))
    counts = check_counts("counts", counts)
    if counts.ndim == 0:
        raise ValueError("counts needs a number for each outcome, such as [heads, tails].")
    prior = check_concentration("concentration", concentration, counts.shape[-1], "outcomes")
    if (prior == 1).all() and not counts.any(axis=-1).all():
        raise ValueError("The counts are all zero, so there is no estimate. Use a prior above 1.")
    return posterior_mode(counts, prior)


def mle(counts: Any) -> np.ndarray:
    """The maximum-likelihood estimate of each outcome's probability: its share of the counts.

    Parameters
    ----------
    counts : array
        How often each outcome was seen, along the last axis, such as `[heads, tails]`.
    """
    return map_estimate(counts, 1)


def bayes_rule(prior: Any, likelihood: Any) -> np.ndarray:
    """The posterior probability of each hypothesis, given the evidence.

    Parameters
    ----------
    prior : array of shape (hypotheses,)
        Their probabilities before the evidence, adding up to 1.
    likelihood : array of shape (hypotheses,) or (cases, hypotheses)
        The probability, or the density, of the evidence under each. Each case gets a posterior.
    """
    likelihood = aligned("likelihood", likelihood, labels_of(prior))
    prior, likelihood = check_distribution("prior", prior), check_counts("likelihood", likelihood)
    if likelihood.shape[-1:] != prior.shape:
        raise ValueError(
            f"likelihood has shape {likelihood.shape}, "
            f"but needs a number for each of the prior's {len(prior)} hypotheses."
        )
    likelihood = np.where(prior > 0, likelihood, 0)
    largest = likelihood.max(axis=-1, keepdims=True)
    if not largest.all():
        raise ValueError(
            "The evidence has probability 0 under every hypothesis that the prior allows, "
            "so there is no posterior."
        )
    return mle(prior * (likelihood / largest))  # scaled, so that tiny likelihoods do not underflow
