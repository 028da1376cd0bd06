"""A `Condition` as a SQL predicate: true for the rows that meet it, and otherwise false or NULL."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from numbers import Number
from typing import Any

from fasttree.data import Schema
from fasttree.data.column import ColumnType
from fasttree.data.matching import forms_of_levels
from fasttree.exports.dialects import Dialect
from fasttree.model.conditions import Condition

_FEW_LEVELS = 32  # which may be listed at every split
_LONGEST_REPEATED = 400  # characters


def require_one_type(dialect: Dialect, what: str, values: Iterable[Any]) -> None:
    kinds = {Number if isinstance(value, Number) else type(value) for value in values}
    if len(kinds) > 1 and not dialect.mixes_types:
        raise dialect.refusal(f"{what} are of several types. Fit with them all as text.")


class Predicates:
    """Writes the conditions on one schema's columns.

    A long term that many splits need is written once, under a name: see `with_definitions`.
    """

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self._n_named = Counter(map(dialect.folded, schema.names or ()))
        self._literals: dict[int, list[list[str]]] = {}
        self._name_of_term: dict[str, str] = {}
        self._terms: list[str] = []
        self._is_seen, self._rank = cache(self._write_is_seen), cache(self._write_rank)
        self.prefix = "ft_"  # what no column's name begins with, for the names in a subquery
        while any(name.startswith(self.prefix.encode()) for name in self._n_named):
            self.prefix += "_"

    def shared(self, term: str) -> str:
        """What to write for a term that will be repeated."""
        return self._named(term) if len(term) > _LONGEST_REPEATED and not self._uses(term) else term

    def _named(self, term: str) -> str:
        if term not in self._name_of_term:
            self._name_of_term[term] = f"{self.prefix}term{len(self._terms)}"
            self._terms.append(term)
        return self._name_of_term[term]

    def _uses(self, expression: str) -> list[int]:
        """The numbers of the named terms in it. A user's text can only add a needless one."""
        found = set(re.findall(rf"{self.prefix}term(\d{{1,9}})", expression)) if self._terms else ()
        return sorted({number for number in map(int, found) if number < len(self._terms)})

    def with_definitions(self, expression: str) -> str:
        """A finished expression, over subqueries that compute the named terms that it uses."""
        named = [f"{self._terms[n]} AS {self.prefix}term{n}" for n in self._uses(expression)]
        width, fence = self.dialect.most_columns, self.dialect.fence
        tables = [
            f"(SELECT {', '.join(named[i : i + width])}{fence}) AS {self.prefix}terms{i}"
            for i in range(0, len(named), width)
        ]
        return f"(SELECT {expression} FROM {', '.join(tables)})" if tables else expression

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
        if not is_short and len(literals) > _FEW_LEVELS + 2 * len(condition.level_numbers):
            predicate = self._among_most(condition)
        else:
            numbers = sorted(condition.level_numbers) if is_short else range(len(literals))
            listed = [literals[n] for n in numbers if _accepts(condition, n) != condition.missing]
            predicate = self._is_in(condition.column, listed)
        return self._negated(predicate) if condition.missing else predicate

    def _among_most(self, condition: Condition) -> str:
        """Where that side would list most of many levels, a named term lists them all, once."""
        column, literals = condition.column, self._level_literals(condition.column)
        listed = [literals[number] for number in sorted(condition.level_numbers)]
        terms = [self._negated(self._is_in(column, listed))] if listed else []
        if condition.above is not None or condition.up_to is not None:
            limits = self._limits(condition, is_met=not condition.missing)
            return (" OR " if condition.missing else " AND ").join(limits)
        if not listed and condition.excludes == condition.missing:
            return "1 = 0"
        return " AND ".join([self._is_seen(column), *terms])

    def _is_in(self, column: int, levels: Sequence[Sequence[str]]) -> str:
        name, literals = self._name(column), list(chain.from_iterable(levels))
        if len(literals) == 1:
            return f"{name} = {literals[0]}"
        return f"{name} IN ({', '.join(literals)})" if literals else "1 = 0"

    def _write_is_seen(self, column: int) -> str:
        return self._named(self._is_in(column, self._level_literals(column)))

    def _write_rank(self, column: int) -> str:
        """The number of an ordered level; NULL for any other value."""
        name, numbered = self._name(column), enumerate(self._level_literals(column))
        cases = " ".join(f"WHEN {literal} THEN {n}" for n, own in numbered for literal in own)
        return self._named(f"CASE {name} {cases} END")

    def _level_literals(self, column: int) -> Sequence[Sequence[str]]:
        """For each level, those that stand for it."""
        if column not in self._literals:
            levels = self.schema.levels(column) or ()
            require_one_type(self.dialect, f"the levels of {self.schema.name(column)!r}", levels)
            self._literals[column] = [
                list(map(self.dialect.value, own)) for own in forms_of_levels(levels)
            ]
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
        if spec.levels is not None:
            return f"{self._rank(column)} {sign} {math.floor(limit)}"
        if spec.unit is not None:
            time = self.dialect.time(math.floor(limit), spec)
            return f"{self.dialect.time_column(name, spec)} {sign} {time}"
        if spec.type is ColumnType.BOOLEAN:
            name = f"CAST({name} AS INTEGER)"
        if isinstance(limit, int):
            predicate = self.dialect.compared_with_long(name, sign, limit)
        else:
            predicate = f"{name} {sign} {self.dialect.double(limit)}"
        if is_above and self._has_nan(column):
            return f"{predicate} AND {self._is_known(column)}"
        return predicate


def _accepts(condition: Condition, level: int) -> bool:
    return (
        (level in condition.level_numbers) != condition.excludes
        and (condition.above is None or level > condition.above)
        and (condition.up_to is None or level <= condition.up_to)
    )
