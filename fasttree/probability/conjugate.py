"""The conjugate priors of Bernoulli and multinomial data."""

from typing import Any, Self

import numpy as np
from scipy import special

from fasttree.data.labelled import aligned, labels_of
from fasttree.model.class_head import posterior_mode
from fasttree.probability.estimates import check_counts, mle
from fasttree.runtime import parameters
from fasttree.runtime.parameters import finite_numbers


class Dirichlet:
    """A belief about the probabilities of several outcomes. It is never changed once made.

    Parameters
    ----------
    concentration : a positive number for each of at least two outcomes
        All ones is the flat prior.

    Attributes
    ----------
    concentration : array
    prior : Dirichlet or None
        Of a result of `update`, the belief before the first update.
    """

    def __init__(self, concentration: Any) -> None:
        self.concentration = finite_numbers("concentration", concentration)
        if self.concentration.ndim != 1 or self.concentration.size < 2:
            raise ValueError("concentration needs a number for each of at least two outcomes.")
        if self.concentration.min() <= 0:
            raise ValueError(f"concentration must be above 0, not {concentration!r}.")
        self.concentration.flags.writeable = False
        self.prior: Dirichlet | None = None
        self._labels = labels_of(concentration)

    @classmethod
    def from_pseudocounts(cls, counts: Any) -> Self:
        """The prior whose MAP adds these imagined `counts` to the real ones."""
        belief = cls(check_counts("counts", counts) + 1)
        belief._labels = labels_of(counts)
        return belief

    def update(self, counts: Any) -> Self:
        """The posterior, after seeing each outcome as often as `counts` says."""
        labels = self._labels or labels_of(counts)
        counts = check_counts("counts", aligned("counts", counts, labels))
        if counts.shape != self.concentration.shape:
            raise ValueError(
                f"counts has shape {counts.shape}, "
                f"but needs a number for each of {len(self.concentration)} outcomes."
            )
        posterior = type(self)(self.concentration + counts)
        posterior.prior, posterior._labels = self.prior or self, labels
        return posterior

    def mode(self) -> np.ndarray:
        """The most probable probabilities: of a posterior, the MAP estimate."""
        concentration = self.concentration
        if len(concentration) == 2 and concentration.min() < 1 <= concentration.max():
            return (concentration >= 1).astype(np.float64)  # the density rises all the way there
        if concentration.min() < 1 or concentration.max() == 1:
            raise ValueError(
                f"With concentrations {concentration.tolist()}, the density has no single "
                "highest point. Use mean(), or update with more data."
            )
        return posterior_mode(0, concentration)

    def mean(self) -> np.ndarray:
        """The expected probabilities, which are also those of the next outcome."""
        return mle(self.concentration)

    def variance(self) -> np.ndarray:
        """Of each outcome's probability."""
        mean = self.mean()
        return mean * (1 - mean) / (self.concentration.sum() + 1)

    def marginal(self, outcome: int) -> "Beta":
        """The belief about the probability of one `outcome`, given by its position."""
        beta = Beta(self.concentration[outcome], np.delete(self.concentration, outcome).sum())
        beta.prior = self.prior.marginal(outcome) if self.prior else None
        return beta

    def interval(self, probability: float = 0.95) -> np.ndarray:
        """A row of (low, high) for each outcome: its `Beta.interval` of this `probability`."""
        outcomes = range(len(self.concentration))
        return np.array([self.marginal(k).interval(probability) for k in outcomes])

    def pdf(self, p: Any) -> Any:
        """The density at the probabilities `p`, along its last axis; 0 unless they add up to 1."""
        p, concentration = finite_numbers("p", p), self.concentration
        if p.shape[-1:] != concentration.shape:
            raise ValueError(
                f"p has shape {p.shape}, but needs {len(concentration)} numbers on its last axis."
            )
        is_possible = (p >= 0).all(axis=-1) & np.isclose(p.sum(axis=-1), 1)
        log_scale = special.gammaln(concentration.sum()) - special.gammaln(concentration).sum()
        with np.errstate(invalid="ignore", over="ignore"):
            density = np.exp(log_scale + special.xlogy(concentration - 1, p).sum(axis=-1))
        return np.where(is_possible, density, 0.0)[()]

    def plot(self, ax: Any = None, *, labels: Any = None) -> Any:
        """Draw each outcome's density, and after `update` its prior's too. Return the axes.

        `ax` is the matplotlib axes to draw on, by default new ones. `labels` names the outcomes.
        """
        from fasttree.probability.plots import plot_dirichlet

        return plot_dirichlet(self, ax, labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dirichlet) and [*self.concentration] == [*other.concentration]

    def __hash__(self) -> int:
        return hash(self.concentration.tobytes())

    def __repr__(self) -> str:
        return f"Dirichlet([{_listed(self.concentration)}])"


class Beta:
    """A belief about the probability of heads. It is never changed once made.

    Parameters
    ----------
    alpha, beta : positive numbers
        The concentrations of heads and of tails. `Beta(1, 1)` is the flat prior.

    Attributes
    ----------
    alpha, beta : float
    prior : Beta or None
        Of a result of `update`, the belief before the first update.
    """

    def __init__(self, alpha: float, beta: float) -> None:
        self._both = Dirichlet([_number("alpha", alpha), _number("beta", beta)])
        self.prior: Beta | None = None

    @property
    def alpha(self) -> float:
        """The concentration of heads."""
        return float(self._both.concentration[0])

    @property
    def beta(self) -> float:
        """The concentration of tails."""
        return float(self._both.concentration[1])

    @classmethod
    def from_pseudocounts(cls, heads: float, tails: float) -> Self:
        """The prior whose MAP adds these imagined `heads` and `tails` to the real ones."""
        return cls(_number("heads", heads) + 1, _number("tails", tails) + 1)

    def update(self, heads: float = 0, tails: float = 0) -> Self:
        """The posterior, after seeing so many `heads` and `tails`."""
        seen = _number("heads", heads), _number("tails", tails)
        posterior = type(self)(*self._both.update(seen).concentration)
        posterior.prior = self.prior or self
        return posterior

    def mode(self) -> float:
        """The most probable probability of heads: of a posterior, the MAP estimate."""
        return float(self._both.mode()[0])

    def mean(self) -> float:
        """The expected probability of heads, which is also that of heads on the next flip."""
        return float(self._both.mean()[0])

    def variance(self) -> float:
        """Of the probability of heads."""
        return float(self._both.variance()[0])

    def interval(self, probability: float = 0.95) -> tuple[float, float]:
        """The credible interval that holds this `probability`, with equal tails outside it."""
        tail = (1 - parameters.above("probability", probability, 0, 1)) / 2
        low, high = special.betaincinv(self.alpha, self.beta, [tail, 1 - tail]).tolist()
        return low, high

    def pdf(self, p: Any) -> Any:
        """The density at `p`, a probability of heads or an array of them."""
        p = finite_numbers("p", p)
        return self._both.pdf(np.stack([p, 1 - p], axis=-1))

    def cdf(self, p: Any) -> Any:
        """The probability that the probability of heads is at most `p`, a number or an array."""
        return special.betainc(self.alpha, self.beta, finite_numbers("p", p).clip(0, 1))

    def plot(self, ax: Any = None) -> Any:
        """Draw the density, and after `update` the prior's too, on `ax` or on new axes.

        Return the axes.
        """
        from fasttree.probability.plots import plot_beta

        return plot_beta(self, ax)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Beta) and self._both == other._both

    def __hash__(self) -> int:
        return hash(self._both)

    def __repr__(self) -> str:
        return f"Beta({_listed(self._both.concentration)})"


def _number(name: str, value: Any) -> float:
    number = check_counts(name, value)
    if number.ndim:
        raise parameters.refuse(name, value, "a single number")
    return float(number)


def _listed(numbers: np.ndarray) -> str:
    return ", ".join(f"{number:.12g}" for number in numbers)
