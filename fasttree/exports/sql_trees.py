"""One tree as a SQL expression that nests so little that any database parses it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from fasttree.exports.sql_conditions import Predicates
from fasttree.model.conditions import Condition, branch_condition
from fasttree.model.tree import Tree

LONGEST_CHAIN = 200  # each operator is a level of the parsed expression, and 1,000 is the limit
_MOST_NESTED_SUMS = 8  # SQLite's parser has a stack of 100, and each takes 5
_MOST_FACTORS = 1_000_000


def chained(terms: Sequence[str], operator: str, longest: int = LONGEST_CHAIN) -> str:
    """The terms joined from left to right; in groups, if they are very many."""
    while len(terms) > longest:
        starts = range(0, len(terms), longest)
        terms = [f"({operator.join(terms[start : start + longest])})" for start in starts]
    return operator.join(terms)


class TreeWriter:
    """Writes expressions that give each leaf of a tree a value."""

    def __init__(self, tree: Tree, predicates: Predicates) -> None:
        self._tree, self._predicates, self._dialect = tree, predicates, predicates.dialect
        bounds = zip(tree.children_left.tolist(), tree.n_children.tolist(), strict=True)
        self._children = [range(first, first + width) for first, width in bounds]
        self._predicate = cache(
            lambda node: predicates.of(branch_condition(tree, predicates.schema, node))
        )
        self._factor, self._has_branch = cache(self._write_factor), cache(self._write_has_branch)
        self._parents = tree.parents.tolist()
        self._n_factors = tree.depths[tree.leaves].sum() if tree.spreads_missing else 0

    def value(self, leaf_values: Mapping[int, float]) -> str:
        """The number that a row gets from the tree. `leaf_values` has those that are not 0."""
        double = cache(self._dialect.double)
        literals = {leaf: double(value) for leaf, value in leaf_values.items()}
        return (self._mixture if self._tree.spreads_missing else self.case)(literals)

    def case(self, leaf_values: Mapping[int, str]) -> str:
        """The value of the leaf that a row reaches, by node number; 0 for those left out.

        Each split's deepest-nested branch carries on its parent's list of WHENs, so a CASE is
        inside at most log2(leaves) others, however deep the tree is.
        """
        values, nesting = self._summarised(leaf_values)
        pieces: list[str] = []
        waiting: list[str | int] = [0]
        while waiting:
            item = waiting.pop()
            if isinstance(item, str):
                pieces.append(item)
            elif item in values:
                pieces.append(values[item])
            else:
                waiting += reversed(self._one_case(item, values, nesting))
        return "".join(pieces)

    def _splits_above(self, leaves: Mapping[int, str]) -> list[int]:
        """From the bottom up. With many classes, each has few of a tree's leaves."""
        splits: set[int] = set()
        for node in leaves:
            while node and (node := self._parents[node]) not in splits:
                splits.add(node)
        return sorted(splits, reverse=True)

    def _summarised(self, leaf_values: Mapping[int, str]) -> tuple[dict[int, str], dict[int, int]]:
        """The value of each node whose leaves all agree, and how many CASEs the others nest."""
        zero = self._dialect.double(0.0)
        values, nesting = dict(leaf_values) or {0: zero}, defaultdict[int, int](int)
        for node in self._splits_above(leaf_values):
            children = self._children[node]
            for child in children:
                if child not in nesting:
                    values.setdefault(child, zero)
            if children[0] in values and len(set(map(values.get, children))) == 1:
                values[node] = values[children[0]]
            else:
                *_, second, deepest = sorted([0, *(nesting[child] for child in children)])
                nesting[node] = max(deepest, second + 1)
        return values, nesting

    def _one_case(
        self, node: int, values: dict[int, str], nesting: dict[int, int]
    ) -> list[str | int]:
        """Text, between the nodes whose expressions go there."""
        items: list[str | int] = ["CASE"]
        while node not in values:
            children, missing = self._children[node], self._tree.missing_branch[node]
            last = max([children[missing], *children], key=nesting.__getitem__)
            for child in children:
                if child != last:
                    items += [f" WHEN {self._predicate(child)} THEN ", child]
            node = last
        return [*items, f" ELSE {values[node]} END"]

    def _mixture(self, leaf_values: Mapping[int, str]) -> str:
        """For a tree that spreads missing values: the sum of each leaf's part times its value.

        The lowest subtrees nest as the tree does. Above them, each path is a product of its own.
        """
        if self._n_factors > _MOST_FACTORS:
            raise self._dialect.refusal(
                f"mixing its branches for missing values takes over {_MOST_FACTORS:,} factors. "
                "Set max_depth."
            )
        sums = self._low_sums(leaf_values)
        terms = [chained([*self._factors_above(node), sums[node]], " * ") for node in sums]
        return f"({chained(terms or [self._dialect.double(0.0)], ' + ')})"

    def _low_sums(self, leaf_values: Mapping[int, str]) -> dict[int, str]:
        """The mixture under the root of each largest subtree that may nest, unless it is 0."""
        sums, heights = dict(leaf_values), defaultdict[int, int](int)
        for node in self._splits_above(leaf_values):
            heights[node] = 1 + max(heights[child] for child in self._children[node])
            children = [child for child in self._children[node] if child in sums]
            if children and heights[node] <= _MOST_NESTED_SUMS:
                terms = [f"{self._factor(child)} * {sums.pop(child)}" for child in children]
                sums[node] = f"({chained(terms, ' + ', LONGEST_CHAIN // _MOST_NESTED_SUMS)})"
        return sums

    def _factors_above(self, node: int) -> Iterator[str]:
        while node:
            yield self._factor(node)
            node = self._parents[node]

    def _write_factor(self, node: int) -> str:
        """The part of a row at the node's parent that comes down to the node."""
        parent, weights = self._parents[node], self._tree.node_weights
        share = self._dialect.double(float(weights[node] / weights[parent]))
        return (
            f"CASE WHEN {self._predicates.shared(self._predicate(node))} THEN 1 "
            f"WHEN {self._has_branch(parent)} THEN 0 ELSE {share} END"
        )

    def _write_has_branch(self, split: int) -> str:
        tree, predicates = self._tree, self._predicates
        listed = frozenset(tree.left_levels(split).tolist() if tree.is_multiway else ())
        column = int(tree.feature[split])
        condition = Condition(predicates.schema, column, level_numbers=listed, excludes=not listed)
        return predicates.shared(predicates.of(condition))
