"""What a branch of a tree asks of a row, and how that is worded."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from fasttree.data import Schema
from fasttree.data.column import ColumnType
from fasttree.data.spec import NUMBER
from fasttree.data.thresholds import format_threshold
from fasttree.model.tree import Tree

Step = TypeVar("Step")


def display(value: Any) -> str:
    """Bare where that is unambiguous; otherwise quoted, and on one line."""
    return _quoted_if_unclear(str(value))


@functools.lru_cache(maxsize=4096)  # a large tree names the same few columns and classes throughout
def _quoted_if_unclear(text: str) -> str:
    is_plain = text.isprintable() and text == text.strip() and not set(text) & set(",{}'\"")
    return text if text and is_plain else repr(text)


@dataclass(frozen=True, repr=False, slots=True)
class Condition:
    """The values of one column that a rule accepts.

    Attributes
    ----------
    column : int
        The column's position; `name` is its name.
    above, up_to : int, float or None
        A known value must be `> above` and `<= up_to`; None is no limit. Times count the fitted
        unit from 1970, and ordered categories count their levels from 0.
    level_numbers : frozenset of int
        Positions among the column's fitted levels; `levels` has their values.
    excludes : bool
        Whether a known value must be outside `levels`, not among them. With no levels, True leaves
        it to the limits, and False accepts no known value.
    missing : bool
        Whether a missing value, or a level unseen in training, is accepted.
    margins : pair of int
        How far `above` and `up_to` may be rounded in print, as in `Tree.split_margins`.
    is_implied : bool
        Whether the wording leaves `missing` to a note, as for a column that training had complete.
    """

    schema: Schema = field(compare=False)
    column: int
    above: float | None = None
    up_to: float | None = None
    level_numbers: frozenset[int] = frozenset()
    excludes: bool = True
    missing: bool = False
    margins: tuple[int, int] = field(default=(0, 0), compare=False)
    is_implied: bool = field(default=False, compare=False)

    @property
    def name(self) -> str:
        return self.schema.name(self.column)

    @property
    def levels(self) -> tuple[Any, ...]:
        fitted = self.schema.levels(self.column) or ()
        return tuple(fitted[number] for number in sorted(self.level_numbers))

    @property
    def has_alternative(self) -> bool:
        """Whether it is worded "... or missing"."""
        return self.missing and not self.is_implied and (self.excludes or bool(self.level_numbers))

    def __and__(self, other: "Condition") -> "Condition":
        """What both accept. They are on the same column."""
        above = max((x for x in (self.above, other.above) if x is not None), default=None)
        up_to = min((x for x in (self.up_to, other.up_to) if x is not None), default=None)
        margins = (
            (self if above == self.above else other).margins[0],
            (self if up_to == self.up_to else other).margins[1],
        )
        numbers, excludes = _levels_of_both(self, other)
        if above is not None and up_to is not None and above >= up_to:
            excludes = False
        if not excludes:
            above = up_to = None
        missing = self.missing and other.missing
        accepted = above, up_to, numbers, excludes, missing
        is_implied = self.is_implied and other.is_implied
        return _shortest(Condition(self.schema, self.column, *accepted, margins, is_implied))

    def __str__(self) -> str:
        name = display(self.name)
        if self.level_numbers:
            text = self._level_text(name)
        elif not self.excludes:
            return f"{name} is missing" if self.missing else f"{name} in {{}}"
        else:
            text = self._limit_text(name)
        return f"{text} or missing" if self.has_alternative else text

    def __repr__(self) -> str:
        return f"<Condition {self}>"

    def _level_text(self, name: str) -> str:
        listed = ", ".join(map(display, self.levels))
        if len(self.level_numbers) == 1:
            return f"{name} {'!=' if self.excludes else '='} {listed}"
        return f"{name} {'not in' if self.excludes else 'in'} {{{listed}}}"

    def _limit_text(self, name: str) -> str:
        is_flag = self.schema.type(self.column) is ColumnType.BOOLEAN
        if is_flag and (self.above is None) != (self.up_to is None):
            return f"{name} = {self.up_to is None}"
        spec = self.schema.spec(self.column)
        above = None if self.above is None else format_threshold(spec, self.above, self.margins[0])
        up_to = None if self.up_to is None else format_threshold(spec, self.up_to, self.margins[1])
        if up_to is not None:
            return f"{name} <= {up_to}" if above is None else f"{above} < {name} <= {up_to}"
        if above is not None:
            return f"{name} > {above}"
        return f"{name} is not missing"


def _levels_of_both(first: Condition, second: Condition) -> tuple[frozenset[int], bool]:
    if first.excludes and second.excludes:
        return first.level_numbers | second.level_numbers, True
    if first.excludes:
        return second.level_numbers - first.level_numbers, False
    if second.excludes:
        return first.level_numbers - second.level_numbers, False
    return first.level_numbers & second.level_numbers, False


def _shortest(condition: Condition) -> Condition:
    """Name the accepted levels where they are no more than the excluded ones."""
    numbers, n_levels = condition.level_numbers, condition.schema.n_levels[condition.column]
    if not (condition.excludes and 0 < n_levels <= 2 * len(numbers)):
        return condition
    return replace(condition, level_numbers=frozenset(range(n_levels)) - numbers, excludes=False)


def branch_condition(tree: Tree, schema: Schema, node: int) -> Condition:
    """What holds for the rows that `node`'s parent sends to it, whole."""
    parent = tree.parents.item(node)
    column, branch = tree.feature.item(parent), node - tree.children_left.item(parent)
    missing = not tree.spreads_missing and branch == tree.missing_branch.item(parent)
    threshold = tree.exact_threshold(parent)
    if threshold == math.inf:
        return Condition(schema, column, excludes=branch == 0, missing=missing)
    if not math.isnan(threshold):
        above, up_to = (threshold, None) if branch else (None, threshold)
        margin = tree.margin.item(parent)
        return Condition(schema, column, above, up_to, missing=missing, margins=(margin, margin))
    listed, excludes = tree.left_levels(parent), branch > 0
    if tree.is_multiway:  # the branch of missing values also takes the levels that have none
        own = slice(branch, branch + 1)
        listed, excludes = np.delete(listed, own) if missing else listed[own], missing
    numbers = frozenset(listed.tolist())
    return _shortest(Condition(schema, column, None, None, numbers, excludes, missing))


def shown_condition(tree: Tree, schema: Schema, node: int) -> Condition:
    """The same for readers. It says "or missing" only where `missing_note` does not cover that."""
    condition = branch_condition(tree, schema, node)
    if not (condition.missing and schema.is_complete(condition.column)):
        return condition
    parent = tree.parents.item(node)
    first, last = tree.children_left.item(parent), tree.children_right.item(parent)
    weights = tree.weighted_n_node_samples[first : last + 1].tolist()
    if tree.is_multiway and schema.n_levels[condition.column]:
        heaviest = first + weights.index(max(weights))
    else:
        heaviest = last if weights[1] >= weights[0] else first
    return replace(condition, is_implied=True) if node == heaviest else condition


def branch_texts(tree: Tree, schema: Schema, n_splits: int) -> tuple[list[str], str]:
    """For the first splits' children, `shown_condition` in words; and their `missing_note`.

    Most splits are of plain numbers, and both their branches are worded without a `Condition`.
    """
    tests = tree.split_columns, tree.split_thresholds, tree.split_margins, tree.split_missing
    facts = (own[:n_splits].tolist() for own in (tree.n_children[tree.splits], *tests))
    texts, weights, noted = list[str](), tree.weighted_n_node_samples, 1
    for n_children, column, threshold, margin, missing in zip(*facts, strict=True):
        first = len(texts) + 1
        if column in schema.specs or not abs(threshold) < 2**53:
            for node in range(first, first + n_children):
                texts.append(str(condition := shown_condition(tree, schema, node)))
                noted = node if condition.is_implied else noted
            continue
        name, limit = display(schema.name(column)), format_threshold(NUMBER, threshold, margin)
        texts += f"{name} <= {limit}", f"{name} > {limit}"
        heavier = weights.item(first + 1) >= weights.item(first)
        if missing == heavier and schema.is_complete(column):
            noted = first + missing
        elif not tree.spreads_missing:
            texts[missing - 2] += " or missing"
    return texts, missing_note(tree, [shown_condition(tree, schema, noted)] if texts else [])


def missing_note(tree: Tree, conditions: Iterable[Condition]) -> str:
    """Where missing values go, if these conditions of the tree leave that unsaid."""
    if not any(tree.spreads_missing or condition.is_implied for condition in conditions):
        return ""
    if tree.spreads_missing:
        return "A missing value goes down every branch, in the shares of the training weight."
    size = "rows" if np.array_equal(tree.weighted_n_node_samples, tree.n_node_samples) else "weight"
    tie = "the first level or the higher numbers" if tree.is_multiway else "the last"
    return (
        "Where no branch names them, missing values and unseen levels take the one with most "
        f"{size} (on a tie, {tie})."
    )


def merged(conditions: dict[int, Condition], condition: Condition) -> dict[int, Condition]:
    """A copy of these conditions by column, which also asks for `condition`."""
    earlier = conditions.get(condition.column)
    return {**conditions, condition.column: earlier & condition if earlier else condition}


def leaf_paths(
    tree: Tree, extended: Callable[[dict[int, Step], int], dict[int, Step]], is_wanted: np.ndarray
) -> Iterator[tuple[int, dict[int, Step]]]:
    """The wanted leaves from left to right, each with its path, `extended` a node at a time."""
    wanted = np.flatnonzero(is_wanted)
    above = tree.parents[wanted]
    starts = np.searchsorted(above, wanted).tolist()
    stops = np.searchsorted(above, wanted, "right").tolist()
    nodes = wanted.tolist()
    stack: list[tuple[int, dict[int, Step]]] = [(0, {})]  # by place among the wanted
    while stack:
        place, path = stack.pop()
        children = range(starts[place], stops[place])
        stack += [(child, extended(path, nodes[child])) for child in reversed(children)]
        if not children:
            yield nodes[place], path
