"""Estimates from counts, conjugate priors, Bayes' rule, joint distributions and Bayes networks."""

from fasttree.probability.conjugate import Beta, Dirichlet
from fasttree.probability.estimates import bayes_rule, map_estimate, mle
from fasttree.probability.joint import JointDistribution
from fasttree.probability.networks.network import BayesNetwork
from fasttree.probability.plots import plot_estimates

__all__ = [
    "BayesNetwork",
    "Beta",
    "Dirichlet",
    "JointDistribution",
    "bayes_rule",
    "map_estimate",
    "mle",
    "plot_estimates",
]
