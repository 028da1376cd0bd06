"""Rules that people can read and that can be tried on data, and the rules of a tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np

from fasttree.model.class_head import Support
from fasttree.model.conditions import Condition, leaf_paths, merged, missing_note, shown_condition
from fasttree.model.ensemble import Ensemble, Model
from fasttree.model.head import Summary
from fasttree.model.number_head import NumberHead
from fasttree.prediction.matching import Matcher


@dataclass(frozen=True, eq=False, repr=False)
class BaseRule:
    """What rules have in common, whatever they predict."""

    basis: Model  # the columns and the head, without a tree
    conditions: tuple[Condition, ...]

    def matches(self, X: Any) -> np.ndarray:
        """Whether each row of X meets all the conditions."""
        return RuleList(self.basis, [self]).apply(X) == 0

    @property
    def premise(self) -> str:
        """The conditions, in words."""
        return next(premises([self]))

    def _outcome(self) -> Summary:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.premise} -> {self._outcome()}"

    def __repr__(self) -> str:
        return f"<Rule {self}>"


@dataclass(frozen=True, eq=False, repr=False)
class Rule(BaseRule):
    """If a row meets all the conditions, then the label.

    Attributes
    ----------
    conditions : tuple of Condition
        At most one for each column, in the order in which the tree first tests them.
    class_number : int
        The position of `label` among the model's classes.
    probabilities, class_weights : arrays with a value for each class
        What the rule predicts, and the training weight behind that.
    n_rows : int or None
        The training rows behind it; None where some may be fractions of rows.
    leaf : int or None
        The node that the rule stands for; None for a pruned rule or a default.
    """

    class_number: int
    probabilities: np.ndarray
    class_weights: np.ndarray
    n_rows: int | None
    leaf: int | None = None
    _focus: int | None = None  # these two are as in `Support`
    _is_weighted: bool = False

    @property
    def label(self) -> Any:
        """The class that the rule predicts."""
        return self.basis.head.classes[self.class_number]

    def _outcome(self) -> Summary:
        counts = self.n_rows, self.class_weights.tolist(), self.probabilities.tolist()
        support = Support(*counts, self._focus, self._is_weighted)
        return self.basis.head.summary(self.class_number, support)


@dataclass(frozen=True, eq=False, repr=False)
class NumberRule(BaseRule):
    """A regression tree's rule: if a row meets all the conditions, then the value.

    Attributes
    ----------
    conditions, n_rows, leaf
        As in `Rule`.
    value : float, or an array with one for each column of y
    spread, weight : float
        Of the training rows behind it.
    """

    value: Any
    spread: float
    weight: float
    n_rows: int
    leaf: int
    _summary: Summary

    def _outcome(self) -> Summary:
        return self._summary


def premises(rules: Sequence[Any]) -> Iterator[str]:
    """Each rule's conditions in words. Those that rules share are worded once."""
    parts: dict[int, str] = {}
    for rule in rules:
        for c in rule.conditions:
            if id(c) not in parts:
                parts[id(c)] = f"({c})" if c.has_alternative else str(c)
        if len(rule.conditions) == 1:
            yield str(rule.conditions[0])
        else:
            text = " and ".join([parts[id(c)] for c in rule.conditions])
            yield text or ("all rows" if rule.leaf == 0 else "otherwise")


class RuleList(Sequence[Rule]):
    """Rules in order, which print one to a line. The first that a row matches decides."""

    def __init__(self, basis: Model, rules: Iterable[Any], note: str = "") -> None:
        self.basis, self._rules, self.note = basis, tuple(rules), note

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> "RuleList": ...
    def __getitem__(self, index: int | slice) -> "Rule | RuleList":
        if isinstance(index, slice):
            return RuleList(self.basis, self._rules[index], self.note)
        return self._rules[index]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __repr__(self) -> str:
        pairs = zip(premises(self._rules), self._rules, strict=True)
        lines = [f"{premise} -> {rule._outcome()}" for premise, rule in pairs]
        return "\n".join([*lines, self.note] if self.note else lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleList, (self.basis, self._rules, self.note)  # without the cache

    @cached_property
    def matcher(self) -> Matcher:
        """The conditions in the form that the kernels read."""
        return Matcher([rule.conditions for rule in self._rules])

    def apply(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The position of the first rule that each row of X matches, or -1 if there is none.

        `n_jobs` is the number of threads, as for the estimators.
        """
        table = self.basis.schema.read(X, self.matcher.used_columns)
        return self.matcher.map_rows(table, np.ravel, n_jobs)


@dataclass(eq=False)
class RuleListModel(Model):
    """Rules of which the last matches every row."""

    rules: RuleList

    @cached_property
    def probabilities(self) -> np.ndarray:
        """[rule, class]."""
        return np.array([rule.probabilities for rule in self.rules])

    @cached_property
    def labels(self) -> np.ndarray:
        return self.head.classes.take([rule.class_number for rule in self.rules])


def tree_rules(model: Ensemble) -> RuleList:
    """A rule for each leaf, from left to right."""
    tree, basis = model.tree, Model(model.schema, model.head)
    rule = _number_rule if isinstance(model.head, NumberHead) else _class_rule

    def extended(path: dict[int, Condition], node: int) -> dict[int, Condition]:
        return merged(path, shown_condition(tree, model.schema, node))

    paths = leaf_paths(tree, extended, np.ones(tree.node_count, np.bool_))
    rules = [rule(basis, tuple(path.values()), model.nodes, leaf) for leaf, path in paths]
    note = missing_note(tree, (c for one in rules for c in one.conditions if c.missing))
    return RuleList(basis, rules, note)


def _class_rule(basis: Model, conditions: Any, nodes: Any, leaf: int) -> BaseRule:
    outcome = int(nodes.class_numbers[leaf]), nodes.outputs[leaf].copy()
    support = nodes.tree.class_weights[leaf], nodes.tree.whole_rows(leaf)
    return Rule(
        basis, conditions, *outcome, *support, leaf, nodes.focus, nodes.is_weighted.item(leaf)
    )


def _number_rule(basis: Model, conditions: Any, nodes: Any, leaf: int) -> BaseRule:
    outcome = nodes.leaf_predictions[leaf], nodes.spreads.item(leaf)
    support = nodes.tree.weighted_n_node_samples.item(leaf), nodes.tree.n_node_samples.item(leaf)
    return NumberRule(basis, conditions, *outcome, *support, leaf, nodes.summary(leaf))
