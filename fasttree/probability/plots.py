"""Pictures of beliefs, and of estimates as the data grows."""

from contextlib import suppress
from typing import Any

import numpy as np

from fasttree.explain.colours import FAINT_INK, INK, class_colour
from fasttree.probability.conjugate import Beta, Dirichlet
from fasttree.probability.estimates import map_estimate, mle
from fasttree.runtime import parameters
from fasttree.runtime.parameters import finite_numbers
from fasttree.runtime.plotting import literal_legend, new_axes

_POINTS = 400
_SHADED = 0.95


def plot_beta(belief: Beta, ax: Any) -> Any:
    ax, colour = ax or new_axes(), class_colour(0)
    if belief.prior:
        _density(ax, belief.prior, color=FAINT_INK, linestyle="--", label=f"prior {belief.prior}")
    _density(ax, belief, color=colour, label=f"posterior {belief}" if belief.prior else str(belief))
    low, high = belief.interval(_SHADED)
    p, label = _points(belief).clip(low, high), f"{_SHADED:.0%} interval, {low:.3g} to {high:.3g}"
    ax.fill_between(p, belief.pdf(p), color=colour, alpha=0.15, linewidth=0, label=label)
    with suppress(ValueError):  # not every density has a mode
        label = f"{'MAP' if belief.prior else 'mode'} {belief.mode():.3g}"
        ax.axvline(belief.mode(), color=colour, linestyle=":", label=label)
    ax.set(xlabel="probability of heads", ylabel="density", xlim=(0, 1), ylim=(0, None))
    ax.legend()
    return ax


def plot_dirichlet(belief: Dirichlet, ax: Any, labels: Any) -> Any:
    n_outcomes = len(belief.concentration)
    names = [f"outcome {k}" for k in range(n_outcomes)] if labels is None else [*map(str, labels)]
    if len(names) != n_outcomes:
        raise parameters.refuse("labels", labels, f"a name for each of {n_outcomes} outcomes")
    ax, marginals = ax or new_axes(), [belief.marginal(k) for k in range(n_outcomes)]
    lines = [_density(ax, own, color=class_colour(k)) for k, own in enumerate(marginals)]
    if belief.prior:
        priors = [belief.prior.marginal(k) for k in range(n_outcomes)]
        dashed = {"linestyle": "--", "linewidth": 1}
        for prior in dict.fromkeys(priors):
            colour = class_colour(priors.index(prior)) if priors.count(prior) == 1 else FAINT_INK
            _density(ax, prior, color=colour, **dashed)
        lines += ax.plot([], color=FAINT_INK, **dashed)
        names.append("their priors")
    ax.set(xlabel="probability of the outcome", ylabel="density", xlim=(0, 1), ylim=(0, None))
    literal_legend(ax, lines, names)
    return ax


def _points(belief: Beta) -> np.ndarray:
    """They crowd where the mass is, so that a narrow peak is not stepped over."""
    low, high = belief.interval(0.9999)
    p = np.union1d(np.linspace(0, 1, _POINTS), np.linspace(low, high, _POINTS))
    margin = (high - low) / _POINTS  # from an end where the density is unbounded
    return p.clip(margin * (belief.alpha < 1), 1 - margin * (belief.beta < 1))


def _density(ax: Any, belief: Beta, **style: Any) -> Any:
    p = _points(belief)
    return ax.plot(p, belief.pdf(p), **style)[0]


def plot_estimates(flips: Any, prior: Beta, *, truth: float | None = None, ax: Any = None) -> Any:
    """Draw the MLE and the MAP of the probability of heads, against the number of flips seen.

    Parameters
    ----------
    flips : booleans, or ones and zeros
        In order. True and 1 are heads.
    prior : Beta
        With both concentrations at least 1.
    truth : float or None
        The true probability, to be drawn as a line.
    ax : matplotlib axes or None
        Where to draw, by default on new axes. They are returned.
    """
    flips = finite_numbers("flips", flips)
    if flips.ndim != 1 or not len(flips) or not np.isin(flips, (0, 1)).all():
        raise ValueError("flips must be a list of at least one True or False, or 1 or 0.")
    if not isinstance(prior, Beta) or min(prior.alpha, prior.beta) < 1:
        raise parameters.refuse("prior", prior, "a Beta whose concentrations are at least 1")
    if truth is not None and not 0 <= truth <= 1:
        raise parameters.refuse("truth", truth, "None or a probability")
    counts = np.cumsum(np.column_stack([flips, 1 - flips]), axis=0)
    n_flips, ax = np.arange(1, len(flips) + 1), ax or new_axes()
    curves = {"MLE": mle(counts), f"MAP, {prior}": map_estimate(counts, [prior.alpha, prior.beta])}
    marker = "." if len(flips) <= 30 else None
    for number, (label, estimates) in enumerate(curves.items()):
        ax.plot(n_flips, estimates[:, 0], color=class_colour(number), marker=marker, label=label)
    if truth is not None:
        ax.axhline(truth, color=INK, linestyle="--", linewidth=1, label=f"true value {truth:g}")
    ax.set(xlabel="number of flips", ylabel="estimated probability of heads", ylim=(-0.02, 1.02))
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax
