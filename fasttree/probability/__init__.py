"""Estimates of probabilities from counts, conjugate priors, Bayes' rule and joint distributions."""

from fasttree.probability.conjugate import Beta, Dirichlet
from fasttree.probability.estimates import bayes_rule, map_estimate, mle
from fasttree.probability.joint import JointDistribution
from fasttree.probability.plots import plot_estimates

__all__ = [
    "Beta",
    "Dirichlet",
    "JointDistribution",
    "bayes_rule",
    "map_estimate",
    "mle",
    "plot_estimates",
]
