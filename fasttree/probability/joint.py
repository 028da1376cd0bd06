"""A joint distribution, and the questions that it answers."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from scipy.special import entr

from fasttree.data import require_paired
from fasttree.data.objects import NUMBER_CLASSES
from fasttree.probability.estimates import check_distribution
from fasttree.probability.learning import imagined_rows, learn, open_named
from fasttree.probability.measure import Measure
from fasttree.probability.variables import is_event, one_for_each
from fasttree.runtime import parameters
from fasttree.runtime.threads import Team, count_threads

Event = Mapping[Any, Any] | Callable[[Any], Any]

_ROUNDING = 16 * np.finfo(np.float64).eps  # of a sum of entropies, relative to their size


class JointDistribution:
    """The probability of each combination of some columns' values. It is never changed once made.

    Make one with `from_data` or `from_table`. Missing is a value of its own.

    An *event* is a dict from columns to what each must be: a value, a list of values, or a function
    from the column to a mask. Or it is a function from all the columns to a mask, such as
    `lambda c: (c["age"] > 40) | (c["sex"] == "Male")`. Columns are given to it as NumPy arrays,
    with an entry per combination. It may be called several times, and must treat each entry alone.
    """

    def __init__(self, measure: Measure) -> None:
        if not isinstance(measure, Measure):
            raise TypeError("Use JointDistribution.from_data or JointDistribution.from_table.")
        self._measure, self._variables = measure, measure.variables

    @classmethod
    def from_data(
        cls,
        table: Any,
        prior: float | None = None,
        *,
        sample_weight: Any = None,
        columns: Any = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Learn the distribution by counting a table's rows.

        Parameters
        ----------
        table : anything that the estimators take, one column, a dict of columns or a list of dicts
        prior : float or None
            The concentration, at least 1, that a Dirichlet prior gives to every combination of the
            columns' values. The result is its MAP: 2 imagines one row of each. None is the MLE.
        sample_weight : a weight per row, or None
        columns : a name for each column, or None
            By default, the table's own names, or else the positions.
        n_jobs : int or None
            Threads. None uses every core that the process may use. It never changes a result.
        """
        imagined = imagined_rows(prior)
        require_paired(table, sample_weight=sample_weight)
        source, team = open_named(table, columns), Team(count_threads(n_jobs))
        return cls(learn(source, sample_weight, imagined, team))

    @classmethod
    def from_table(cls, rows: Any, probabilities: Any, *, columns: Any = None) -> Self:
        """Take the distribution as given. Combinations that are not listed have probability 0.

        Parameters
        ----------
        rows : a table, as for `from_data`
            The combinations. One that is listed twice gets the sum of its probabilities.
        probabilities : one for each row, adding up to 1
        columns : a name for each column, or None
        """
        require_paired(rows, probabilities=probabilities)
        source = open_named(rows, columns)
        shares = check_distribution("probabilities", probabilities)
        if len(shares) != source.n_rows:
            raise ValueError(f"There are {len(shares)} probabilities for {source.n_rows} rows.")
        return cls(learn(source, shares, 0, Team(count_threads(None)), all_values=True))

    @property
    def columns(self) -> tuple[Any, ...]:
        """The columns' names."""
        return self._variables.names

    @property
    def n_seen(self) -> int:
        """The number of combinations that are stored."""
        return len(self._measure.seen.weights)

    def values(self, column: Any) -> np.ndarray:
        """The values of a `column`, ascending with missing last. A prior spreads over these."""
        return self._variables[self._variables.position(column)].values.copy()

    def probability(self, event: Event, given: Event | None = None) -> float:
        """P(`event`), or P(`event` | `given`)."""
        measure = self._given(given)
        return min(1.0, float(measure.where(event).total / measure.total))

    def condition(self, given: Event) -> Self:
        """The distribution of the same columns, once the event `given` is known to hold."""
        return type(self)(self._given(given))

    def marginal(self, columns: Any, *more: Any) -> Self:
        """The distribution of one column, or of several: a list of `columns`, or `more` of them."""
        positions = self._variables.positions([columns, *more] if more else columns)
        return type(self)(self._measure.marginal(positions))

    def expectation(self, quantity: Any, given: Event | None = None) -> float:
        """The mean of a `quantity`, where the event `given` holds.

        A quantity is a column of numbers or booleans, or a function from the columns to numbers.
        """
        (values,), probabilities = self._tabulate([quantity], given)
        return float((values * probabilities).sum())

    def covariance(self, first: Any, second: Any, given: Event | None = None) -> float:
        """Of two quantities, `first` and `second`. They and `given` are as for `expectation`."""
        both, probabilities = self._tabulate([first, second], given)
        likeliest = probabilities.argmax()
        shifted = [values - values[likeliest] for values in both]  # a constant is then exactly 0
        x, y = (values - (values * probabilities).sum() for values in shifted)
        return float((x * y * probabilities).sum())

    def variance(self, quantity: Any, given: Event | None = None) -> float:
        """Of a `quantity`. It and `given` are as for `expectation`."""
        return self.covariance(quantity, quantity, given)

    def entropy(self, columns: Any = None, given: Any = None, *, base: float = 2) -> float:
        """H(`columns` | `given`).

        Parameters
        ----------
        columns : a column, a list of them, or None for all
        given : an event, a column, a list of columns, or None
            Columns give the mean over their values, which is the conditional entropy.
        base : float
            2 gives bits.
        """
        measure, known = self._knowing(given)
        asked = self._variables.positions(self.columns if columns is None else columns)
        nats = _difference([_entropy(measure, known + asked)], [_entropy(measure, known)])
        return nats / math.log(2) / parameters.bits_per_unit(base)

    def mutual_information(
        self, first: Any, second: Any, given: Any = None, *, base: float = 2
    ) -> float:
        """I(`first`; `second` | `given`).

        Parameters
        ----------
        first, second : each a column or a list of columns; or two events
        given, base
            As for `entropy`. With two events, `given` is an event too.
        """
        if is_event(first) != is_event(second):
            raise TypeError("Pass two events, or columns on both sides, and not one of each.")
        if is_event(first):
            nats = _information_of_events(self._given(given), first, second)
        else:
            measure, known = self._knowing(given)
            a, b = self._variables.positions(first), self._variables.positions(second)
            apart = [_entropy(measure, known + a), _entropy(measure, known + b)]
            nats = _difference(apart, [_entropy(measure, known + a + b), _entropy(measure, known)])
        return nats / math.log(2) / parameters.bits_per_unit(base)

    def independent(
        self, first: Any, second: Any, given: Any = None, *, tolerance: float = 1e-12
    ) -> bool:
        """Whether `mutual_information(first, second, given)` is at most `tolerance` bits.

        This asks about the distribution itself, and is no test of significance: columns that are
        independent in a population are seldom exactly so in a sample.
        """
        tolerance = parameters.not_negative("tolerance", tolerance)
        return self.mutual_information(first, second, given) <= tolerance

    def to_frame(self, *, seen_only: bool = False, name: str = "probability") -> Any:
        """A pandas frame with a row for each combination of positive probability, ascending.

        Parameters
        ----------
        seen_only : bool
            Leave out the combinations that owe their probability to the prior alone.
        name : str
            Of the last column, which holds the probabilities.
        """
        listed = self._measure.listed(parameters.flag("seen_only", seen_only))
        return self._variables.to_frame(listed.codes, {name: listed.weights})

    def __repr__(self) -> str:
        prior = ", with a prior" if self._measure.imagined else ""
        return f"<JointDistribution of {len(self.columns):,} columns: {self.n_seen:,} seen{prior}>"

    def _given(self, event: Event | None) -> Measure:
        if event is None:
            return self._measure
        measure = self._measure.where(event)
        if not measure.total:
            raise impossible(event)
        return measure

    def _knowing(self, given: Any) -> tuple[Measure, list[int]]:
        """What is left by `given` as an event, and its positions as columns."""
        if given is None or is_event(given):
            return self._given(given), []
        return self._measure, self._variables.positions(given, may_be_none=True)

    def _tabulate(self, quantities: list[Any], given: Any) -> tuple[list[np.ndarray], np.ndarray]:
        """The values that the quantities can take together, and the probabilities of those."""
        results, probabilities = self._given(given).evaluate(
            lambda columns: [q(columns) if callable(q) else columns[q] for q in quantities]
        )
        is_possible = probabilities > 0
        values = [
            _as_numbers(quantity, one_for_each(result, len(is_possible))[is_possible])
            for quantity, result in zip(quantities, results, strict=True)
        ]
        return values, probabilities[is_possible]


def impossible(given: Event | None) -> ValueError:
    return ValueError(
        f"Cannot condition on {given!r}, which has probability 0. Check its values against "
        "values(column). A prior gives some probability to every combination of those."
    )


def _as_numbers(quantity: Any, values: np.ndarray) -> np.ndarray:
    subject = "The function's result" if callable(quantity) else f"Column {quantity!r}"
    kinds = set(map(type, values)) - {type(None)} if values.dtype == object else {values.dtype.type}
    if values.dtype.kind == "m" or not all(issubclass(kind, NUMBER_CLASSES) for kind in kinds):
        raise TypeError(f"{subject} does not hold numbers. Pass a function that returns some.")
    numbers = values.astype(np.float64)
    if np.isnan(numbers).any():
        raise ValueError(f"{subject} can be missing. Rule that out with given=.")
    return numbers


def _entropy(measure: Measure, columns: list[int]) -> float:
    return measure.marginal(sorted(set(columns))).entropy() if columns else 0.0


def _difference(added: list[float], taken: list[float]) -> float:
    """Of entropies, where it cannot be negative. What rounding could have made is 0."""
    difference = sum(added) - sum(taken)
    return difference if difference > _ROUNDING * (1 + sum(added)) else 0.0


def _information_of_events(measure: Measure, first: Any, second: Any) -> float:
    inside = measure.where(first)
    a, b, both = (m.total for m in (inside, measure.where(second), inside.where(second)))
    weights = [both, a - both, b - both, measure.total - a - b + both]
    table = np.reshape([max(0.0, float(weight / measure.total)) for weight in weights], (2, 2))
    apart = [float(entr(table.sum(axis)).sum()) for axis in (0, 1)]
    return _difference(apart, [float(entr(table).sum())])
