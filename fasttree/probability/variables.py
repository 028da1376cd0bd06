"""A joint distribution's columns, as its user names them and their values."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from fasttree.data import ColumnSpec, ColumnType
from fasttree.data.objects import NUMBER_CLASSES, is_missing
from fasttree.data.sources import list_some
from fasttree.data.times import TIME_CLASSES, as_numpy_times, period_start, read_time_objects


def _by_rank(compare: Callable[[Any, Any], Any]) -> Callable[["Ranked", Any], Any]:
    def method(self: "Ranked", other: Any) -> Any:
        if not self.levels:
            return compare(np.asarray(self), other)
        return compare(self.ranks_of(self), self.ranks_of(other))

    return method


def _by_entry_only(name: str) -> Callable[..., Any]:
    def method(self: np.ndarray, *arguments: Any, **options: Any) -> Any:
        if self.ndim == 1:
            raise TypeError(
                "A function gets an entry for each combination, not each row, so it cannot take a "
                "column's sum, mean or quantiles. Compute those first, as with expectation()."
            )
        return getattr(np.asarray(self), name)(*arguments, **options)

    return method


class Listed(np.ndarray):
    """A column's values in some combinations, whose statistics would not be the rows'."""

    mean, sum, std, var, partition = map(_by_entry_only, ("mean", "sum", "std", "var", "partition"))


class Ranked(Listed):
    """An array of levels. Like NaN, a missing one is neither below nor above any other."""

    levels: Sequence[Any]

    def __new__(cls, values: np.ndarray, levels: Sequence[Any]) -> Self:
        ranked = values.view(cls)
        ranked.levels = levels
        return ranked

    def __array_finalize__(self, parent: Any) -> None:
        """Slices and copies are still levels. What `astype` makes of them is not."""
        self.levels = getattr(parent, "levels", ()) if self.dtype == object else ()

    def __array_wrap__(self, result: np.ndarray, context: Any = None, scalar: bool = False) -> Any:
        """What is computed from levels is a plain array."""
        return np.asarray(result)[()]

    def ranks_of(self, values: Any) -> np.ndarray:
        rank_of = {level: rank for rank, level in enumerate(self.levels)} | {None: np.nan}
        try:
            return np.asarray(np.frompyfunc(rank_of.__getitem__, 1, 1)(values), np.float64)
        except KeyError as error:
            raise ValueError(
                f"{error} has no place in the order of the levels {list_some(list(self.levels))}."
            ) from None

    __lt__, __le__ = _by_rank(operator.lt), _by_rank(operator.le)
    __gt__, __ge__ = _by_rank(operator.gt), _by_rank(operator.ge)


@dataclass(frozen=True, eq=False)
class Variable:
    """A column's name and its values by code, with missing last."""

    name: Any
    values: np.ndarray
    has_missing: bool
    spec: ColumnSpec

    def take(self, codes: np.ndarray) -> np.ndarray:
        """The values of these codes, as a user's function gets them."""
        values = self.values[codes]
        return Ranked(values, self.spec.levels or ()) if self._is_ranked else values.view(Listed)

    @cached_property
    def _is_ranked(self) -> bool:
        """Levels that are numbers compare as numbers, with any other."""
        is_number = (isinstance(level, NUMBER_CLASSES) for level in self.spec.levels or ())
        return self.spec.type is ColumnType.ORDERED and not all(is_number)

    def to_pandas(self, codes: np.ndarray) -> Any:
        import pandas as pd

        values = self.values[codes]
        if self.spec.type is ColumnType.ORDERED:
            return pd.Categorical(values, list(self.spec.levels or ()), ordered=True)
        return pd.DatetimeIndex(values, tz="UTC") if self.spec.zone else values

    def matches(self, wanted: Any) -> np.ndarray:
        """A mask of the values that are this one, are among these, or pass this function."""
        if callable(wanted):
            return as_mask(wanted(self.take(np.arange(len(self.values)))), len(self.values))
        mask = np.zeros(len(self.values), bool)
        for value in wanted if self._is_several(wanted) else [wanted]:
            mask[self._find(value)] = True
        return mask

    def _is_several(self, wanted: Any) -> bool:
        if isinstance(wanted, tuple | frozenset) and self.values.dtype == object:
            return wanted not in self._code_of  # it may be a level itself
        is_single = isinstance(wanted, str | bytes) or getattr(wanted, "ndim", 1) == 0
        return hasattr(wanted, "__iter__") and not is_single

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    def _find(self, value: Any) -> Any:
        """An index that picks the value's code, or none."""
        kind = self.values.dtype.kind
        if is_missing(value):
            return -1 if self.has_missing else []
        if self.spec.levels == ():
            return []
        if self.spec.levels:
            try:
                key = self.spec.level_keys.find(value)
            except ValueError as error:
                raise TypeError(
                    f"Column {self.name!r} holds values such as {self.spec.levels[0]!r}, "
                    f"which cannot be compared with {value!r}."
                ) from error
            return [] if key < 0 else self._code_of.get(self.spec.levels[key], [])
        if kind == "O" and isinstance(value, NUMBER_CLASSES):  # integers, beside a missing value
            return self._code_of.get(value, [])
        if kind == "f" and isinstance(value, Decimal):
            value = float(value)
        if kind in "biuf" and isinstance(value, NUMBER_CLASSES):
            return self.values == value
        if kind == "M" and isinstance(value, str):
            return self._find(np.datetime64(value))
        if kind in "mM" and isinstance(value := period_start(value), TIME_CLASSES):
            time = read_time_objects([value])
            if bool(time.zone) != bool(self.spec.zone):
                raise TypeError(
                    f"Column {self.name!r} and {value} cannot be compared, since only one has a "
                    f"time zone. Pass a datetime {'with' if self.spec.zone else 'without'} a zone."
                )
            return self.values == as_numpy_times(time)[0]
        raise TypeError(
            f"Column {self.name!r} holds values such as {self.values[0]}, "
            f"which cannot be compared with {value!r}."
        )


@dataclass(frozen=True, eq=False)
class CutVariable(Variable):
    """Each value is the middle of a quantile, and stands for all of it. The last has no end."""

    tops: np.ndarray

    def _find(self, value: Any) -> Any:
        found = super()._find(value)  # which refuses a value of another type
        if is_missing(value):
            return found
        if self.values.dtype.kind in "mM":
            time = np.datetime64(value) if isinstance(value, str) else value
            value = as_numpy_times(read_time_objects([period_start(time)]))[0]
        return np.count_nonzero(self.tops[: -1 - self.has_missing] < value)


class Variables(list[Variable]):
    def __init__(self, variables: Sequence[Variable]) -> None:
        super().__init__(variables)
        self.names = tuple(variable.name for variable in variables)
        # Elsewhere in fasttree, the unnamed column 3 is shown as x3.
        numbered = {f"x{name}": j for j, name in enumerate(self.names) if type(name) is int}
        self._position_of = numbered | {name: j for j, name in enumerate(self.names)}

    def position(self, name: Any) -> int:
        try:
            return self._position_of[name if name in self._position_of else str(name)]
        except (KeyError, TypeError):
            listed = list_some(list(self.names))
            raise ValueError(f"There is no column {name!r}. The columns are {listed}.") from None

    def positions(self, names: Any, may_be_none: bool = False) -> list[int]:
        """Of one column or of a list of them, once each."""
        is_one = isinstance(names, str) or not hasattr(names, "__iter__") or is_event(names)
        if is_one or (isinstance(names, tuple) and names in self.names):
            names = [names]
        if not (found := list(dict.fromkeys(map(self.position, names)))) and not may_be_none:
            raise ValueError("Name at least one column.")
        return found

    def to_frame(self, codes: Callable[[int], np.ndarray], more: dict[str, np.ndarray]) -> Any:
        """A pandas frame of the values that each column's `codes` stand for, and `more` columns."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("A frame as the result needs pandas: pip install pandas") from error
        if taken := [name for name in more if name in self.names]:
            raise ValueError(f"There is already a column {taken[0]!r}. Pass another as name=.")
        columns = {own.name: own.to_pandas(codes(j)) for j, own in enumerate(self)}
        return pd.DataFrame(columns | more)


class Columns(Mapping[Any, np.ndarray]):
    """What a user's function is given: by name or as an attribute, each column's values."""

    def __init__(self, variables: Variables, codes: Callable[[int], np.ndarray]) -> None:
        self._variables, self._codes = variables, codes

    def __getitem__(self, name: Any) -> np.ndarray:
        j = self._variables.position(name)
        return self._variables[j].take(self._codes(j))

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._variables.names

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variables.names)

    def __len__(self) -> int:
        return len(self._variables)


def is_event(value: Any) -> bool:
    return isinstance(value, Mapping) or callable(value)


def one_for_each(result: Any, n_rows: int) -> np.ndarray:
    array = np.asarray(result)
    if array.shape not in ((), (n_rows,)):
        raise ValueError(
            f"The function was given columns of {n_rows} values, and must return one result for "
            f"each, but returned shape {array.shape}."
        )
    return np.broadcast_to(array, n_rows)


def as_mask(result: Any, n_rows: int) -> np.ndarray:
    mask = one_for_each(result, n_rows)
    if mask.dtype != bool:
        raise TypeError(
            f"An event's function must return booleans, not {mask.dtype}. "
            "Compare the columns, and join the comparisons with &, | and ~."
        )
    return mask
