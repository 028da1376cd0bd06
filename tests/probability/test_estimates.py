"""Estimates, conjugate priors, their plots, and the examples in their page of the docs."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from fasttree.probability import Beta, Dirichlet, bayes_rule, map_estimate, mle, plot_estimates


def test_worked_examples():
    assert_allclose(mle([[51, 49], [2, 1]]), [[0.51, 0.49], [2 / 3, 1 / 3]])
    assert_allclose(map_estimate([[2, 1], [0, 0]], [3, 1]), [[0.8, 0.2], [1, 0]])
    posterior = Beta(3, 3).update(heads=2, tails=1)
    assert_allclose([posterior.mode(), posterior.mean()], [4 / 7, 5 / 9])
    assert Beta.from_pseudocounts(2, 2).update(heads=2).update(tails=1) == posterior
    assert_allclose(Dirichlet([2, 2, 2]).update([4, 0, 1]).mode(), [5 / 8, 1 / 8, 2 / 8])
    assert Dirichlet.from_pseudocounts([0, 1, 2]) == Dirichlet([1, 2, 3])
    assert_allclose(bayes_rule([0.05, 0.95], [0.8, 0.2]), [0.1739, 0.8261], atol=5e-5)
    assert_allclose(bayes_rule([0.25, 0.75], [[5e-324, 5e-324], [3, 1]]), [[0.25, 0.75], [0.5] * 2])


@pytest.mark.parametrize("both", [(1, 4), (0.5, 3), (2, 0.2), (5, 4), (3000, 1000)])
def test_beta_agrees_with_scipy(both):
    ours, theirs, p = Beta(*both), stats.beta(*both), np.linspace(-0.5, 1.5, 2000)
    assert_allclose(ours.pdf(p), theirs.pdf(p), atol=1e-200)
    assert_allclose(ours.cdf(p), theirs.cdf(p), atol=1e-200)
    assert_allclose(ours.interval(0.9), theirs.interval(0.9))
    assert_allclose([ours.mean(), ours.variance()], theirs.stats())
    assert ours.mode() == pytest.approx(p[theirs.pdf(p).argmax()], abs=1e-3)


def test_dirichlet_agrees_with_scipy():
    ours, theirs = Dirichlet([2, 0.5, 7]), stats.dirichlet([2, 0.5, 7])
    assert_allclose(ours.pdf([[0.2, 0.1, 0.7], [0.2, 0.2, 0.7]]), [theirs.pdf([0.2, 0.1, 0.7]), 0])
    assert_allclose([ours.mean(), ours.variance()], [theirs.mean(), theirs.var()])
    quantiles = np.quantile(theirs.rvs(20_000, random_state=0), [0.1, 0.9], axis=0)
    assert_allclose(ours.interval(0.8), quantiles.T, atol=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mle([0, 0]), "all zero"),
        (lambda: mle([1, -1]), "not be negative"),
        (lambda: mle(3), "each outcome"),
        (lambda: Beta(0, 1), "above 0"),
        (lambda: Beta(1, np.nan), "beta must be finite"),
        (lambda: Beta(1, 1).mode(), "no single highest"),
        (lambda: Beta(0.5, 0.5).mode(), "no single highest"),
        (lambda: Beta(1, 1).update([2, 1]), "a single number"),
        (lambda: Beta(1, 1).interval(95), "up to 1"),
        (lambda: Dirichlet([2]), "at least two"),
        (lambda: Dirichlet([2, 2]).update([1]), "each of 2 outcomes"),
        (lambda: bayes_rule([0.5, 0.4], [1, 1]), "adding up to 1, but the sum is 0.9"),
        (lambda: map_estimate([0, 3], 0.5), "at least 1"),
        (lambda: map_estimate([1, 3], [2, 2, 2]), "each of the 2 outcomes"),
        (lambda: map_estimate([-1, 3], 2), "negative"),
        (lambda: map_estimate([0, 0], 1), "all zero"),
        (lambda: bayes_rule([1, 0], [0, 1]), "probability 0"),
        (lambda: bayes_rule([1, 0], [1]), "2 hypotheses"),
        (lambda: plot_estimates([2], Beta(2, 2)), "True or False"),
        (lambda: plot_estimates([1], Beta(0.5, 2)), "at least 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_plots_show_the_prior_and_the_posterior():
    posterior = Beta(3, 3).update(heads=10**6).update(tails=3 * 10**6)
    prior_line, posterior_line, mode = posterior.plot(Figure().subplots()).lines
    for line, belief in [(prior_line, Beta(3, 3)), (posterior_line, posterior)]:
        assert line.get_ydata().max() == pytest.approx(belief.pdf(belief.mode()), rel=1e-3)
    assert mode.get_xdata()[0] == posterior.mode()
    ax = Dirichlet([0.5, 1]).update([1, 2]).plot(Figure().subplots(), labels=["$\\x$", "_b"])
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().texts] == ["$\\x$", "_b", "their priors"]


def test_the_plot_of_estimates():
    ax = plot_estimates([True, True, False], Beta(3, 3), truth=0.3, ax=Figure().subplots())
    assert_allclose(ax.lines[0].get_xydata(), [[1, 1], [2, 1], [3, 2 / 3]])
    assert_allclose(ax.lines[1].get_ydata(), [3 / 5, 4 / 6, 4 / 7])
