"""A `Condition` as a SQL predicate: true for the rows that meet it, and otherwise false or NULL."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

from fasttree.data import Schema
from fasttree.data.column import ColumnType
from fasttree.exports.dialects import Dialect
from fasttree.model.conditions import Condition


def require_one_type(dialect: Dialect, what: str, values: Iterable[Any]) -> None:
    kinds = {Number if isinstance(value, Number) else type(value) for value in values}
    if len(kinds) > 1 and not dialect.mixes_types:
        raise dialect.refusal(f"{what} are of several types. Fit with them all as text.")


class Predicates:
    """Writes the conditions on one schema's columns."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self._n_named = Counter(map(dialect.folded, schema.names or ()))
        self._literals: dict[int, list[str]] = {}

    def unused_prefix(self) -> str:
        """What no column's name begins with, for the names in a subquery."""
        prefix = "ft_"
        while any(name.startswith(prefix.encode()) for name in self._n_named):
            prefix += "_"
        return prefix

    def of(self, condition: Condition) -> str:
        if self.schema.levels(condition.column) is not None:
            return self._among(condition)
        if not condition.excludes:
            return self._negated(self._is_known(condition.column)) if condition.missing else "1 = 0"
        if not condition.missing:
            limits = self._limits(condition, is_met=True)
            return " AND ".join(limits) or self._is_known(condition.column)
        return self._negated(" OR ".join(self._limits(condition, is_met=False)) or "1 = 0")

    def _negated(self, predicate: str) -> str:
        return f"({predicate}) {self.dialect.not_true}"

    def _name(self, column: int) -> str:
        name = self.schema.name(column)
        if self._n_named[self.dialect.folded(name)] > 1:
            raise self.dialect.refusal(f"it takes another column's name for {name!r}. Rename one.")
        return self.dialect.name(name)

    def _among(self, condition: Condition) -> str:
        """Unseen levels go with missing values, so the side without those is the one listed."""
        literals = self._level_literals(condition.column)
        is_short = condition.level_numbers and condition.excludes == condition.missing
        numbers = sorted(condition.level_numbers) if is_short else range(len(literals))
        listed = [literals[n] for n in numbers if _accepts(condition, n) != condition.missing]
        name = self._name(condition.column)
        if len(listed) == 1:
            predicate = f"{name} = {listed[0]}"
        else:
            predicate = f"{name} IN ({', '.join(listed)})" if listed else "1 = 0"
        return self._negated(predicate) if condition.missing else predicate

    def _level_literals(self, column: int) -> Sequence[str]:
        if column not in self._literals:
            levels = self.schema.levels(column) or ()
            require_one_type(self.dialect, f"the levels of {self.schema.name(column)!r}", levels)
            self._literals[column] = list(map(self.dialect.value, levels))
        return self._literals[column]

    def _has_nan(self, column: int) -> bool:
        return self.dialect.nan is not None and self.schema.type(column) is ColumnType.NUMBER

    def _is_known(self, column: int) -> str:
        name = self._name(column)
        return f"{name} <> {self.dialect.nan}" if self._has_nan(column) else f"{name} IS NOT NULL"

    def _limits(self, condition: Condition, is_met: bool) -> list[str]:
        """For each of the condition's limits, the known values that meet it, or that break it."""
        sides = [(condition.above, is_met), (condition.up_to, not is_met)]
        return [
            self._compared(condition.column, limit, is_above)
            for limit, is_above in sides
            if limit is not None
        ]

    def _compared(self, column: int, limit: float, is_above: bool) -> str:
        spec, name, sign = self.schema.spec(column), self._name(column), ">" if is_above else "<="
        if spec.unit is not None:
            time = self.dialect.time(math.floor(limit), spec)
            return f"{self.dialect.time_column(name, spec)} {sign} {time}"
        if spec.type is ColumnType.BOOLEAN:
            name = f"CAST({name} AS INTEGER)"
        if isinstance(limit, int):
            predicate = self._compared_with_long(name, sign, limit)
        else:
            predicate = f"{name} {sign} {self.dialect.double(limit)}"
        if is_above and self._has_nan(column):
            return f"{predicate} AND {self._is_known(column)}"
        return predicate

    def _compared_with_long(self, name: str, sign: str, limit: int) -> str:
        """Past 2^53, integers need an integer. DuckDB rounds that for a FLOAT, so both are used."""
        ceiling = float(limit) if float(limit) >= limit else math.nextafter(limit, math.inf)
        joint = "OR" if sign == ">" else "AND"
        return f"({name} {sign} {limit} {joint} {name} {sign} {self.dialect.double(ceiling)})"


def _accepts(condition: Condition, level: int) -> bool:
    return (
        (level in condition.level_numbers) != condition.excludes
        and (condition.above is None or level > condition.above)
        and (condition.up_to is None or level <= condition.up_to)
    )
