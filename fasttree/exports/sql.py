"""Trees, forests and rule lists as SQL expressions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.exports.dialects import DIALECTS, Dialect
from fasttree.exports.sql_conditions import Predicates, require_one_type
from fasttree.exports.sql_trees import TreeWriter, chained
from fasttree.exports.voters import voters_of
from fasttree.learners.forest.model import ForestModel
from fasttree.model.leaves import COST_ROUNDING, leaf_classes, tie_tolerance
from fasttree.model.tree_model import TreeModel
from fasttree.runtime import parameters

_MOST_ARGUMENTS = 100  # of a function in SQLite


def to_sql(model: Any, dialect: str, output: str) -> str | list[str]:
    spelling = DIALECTS[parameters.one_of("dialect", dialect, tuple(DIALECTS))]
    parameters.one_of("output", output, ("label", "proba", "leaf"))
    predicates = Predicates(model.schema, spelling)
    if isinstance(model, ForestModel):
        return _forest_sql(model, predicates, output)
    if isinstance(model, TreeModel):
        return _tree_sql(model, predicates, output)
    return _rules_sql(model, predicates, output)


def _labels(classes: np.ndarray, dialect: Dialect) -> list[str]:
    require_one_type(dialect, "the labels", classes)
    return list(map(dialect.value, classes))


def _doubles(values: np.ndarray, dialect: Dialect) -> list[str]:
    distinct, numbers = np.unique(values, return_inverse=True)
    return np.array(list(map(dialect.double, distinct.tolist())), object)[numbers].tolist()


def _tree_sql(model: TreeModel, predicates: Predicates, output: str) -> str | list[str]:
    ((tree,), (outcomes,), votes, _), dialect = voters_of(model), predicates.dialect
    if output == "leaf":  # as `apply` does, a missing value follows one branch
        whole = replace(tree, spreads_missing=False)
        return TreeWriter(whole, predicates).case(list(map(str, tree.leaves.tolist())))
    writer = TreeWriter(tree, predicates)
    if tree.spreads_missing:
        shares = [writer.mixture(column[outcomes]) for column in votes.T]
        if output == "proba":
            return shares
        return _cheapest(model, predicates, shares, tie_tolerance(tree))
    if output == "proba":
        return [writer.case(_doubles(column[outcomes], dialect)) for column in votes.T]
    labels = _labels(model.classes, dialect)
    return writer.case([labels[k] for k in leaf_classes(tree, model.prior, model.costs).tolist()])


def _forest_sql(model: ForestModel, predicates: Predicates, output: str) -> str | list[str]:
    (trees, outcomes, votes, weights), dialect = voters_of(model), predicates.dialect
    if output == "leaf":
        return [TreeWriter(t, predicates).case(list(map(str, t.leaves.tolist()))) for t in trees]
    terms = []
    for tree, own, weight in zip(trees, outcomes, weights, strict=True):
        writer = TreeWriter(tree, predicates)
        terms.append([writer.case(_doubles(weight * column[own], dialect)) for column in votes.T])
    total = dialect.double(float(weights.sum()))
    shares = [f"(({chained(own, ' + ')}) / {total})" for own in zip(*terms, strict=True)]
    return shares if output == "proba" else _cheapest(model, predicates, shares, 0.0)


def _rules_sql(model: Any, predicates: Predicates, output: str) -> str | list[str]:
    rules, dialect = list(model.rules), predicates.dialect
    premises = [
        chained([predicates.of(condition) for condition in rule.conditions], " AND ")
        for rule in rules[:-1]
    ]
    if output == "leaf":
        return _first_match(premises, list(map(str, range(len(rules)))))
    if output == "proba":
        shares = np.array([rule.probabilities for rule in rules])
        return [_first_match(premises, _doubles(column, dialect)) for column in shares.T]
    labels = _labels(model.classes, dialect)
    return _first_match(premises, [labels[rule.class_number] for rule in rules])


def _first_match(premises: Sequence[str], values: Sequence[str]) -> str:
    """The value of the first premise that holds. There is one more, for where none does."""
    pairs = zip(premises, values, strict=False)
    cases = "".join(f" WHEN {premise or '1 = 1'} THEN {value}" for premise, value in pairs)
    return f"CASE{cases} ELSE {values[-1]} END" if premises else values[-1]


def _cheapest(model: Any, predicates: Predicates, shares: list[str], tolerance: float) -> str:
    """`cheapest_classes` of these probabilities, which a subquery names so as to have each once."""
    dialect, prefix = predicates.dialect, predicates.unused_prefix()
    labels = _labels(model.classes, dialect)
    if len(labels) == 1:
        return labels[0]
    if len(labels) > dialect.most_columns:
        raise dialect.refusal(f"it compares at most {dialect.most_columns:,} classes.")
    names = [f"{prefix}{k}" for k in range(len(labels))]
    costs, roundings = _costs(names, model.costs, tolerance, dialect)
    least = _least(costs, dialect)
    is_least = [f"{c}{r} <= {least}" for c, r in zip(costs[:-1], roundings, strict=False)]
    named = ", ".join(f"{share} AS {name}" for share, name in zip(shares, names, strict=True))
    choice = _first_match(is_least, labels)
    return f"(SELECT {choice} FROM (SELECT {named}{dialect.fence}) AS {prefix})"


def _costs(
    names: list[str], matrix: np.ndarray | None, tolerance: float, dialect: Dialect
) -> tuple[list[str], list[str]]:
    """Each class's expected cost, and what to append to it to allow for rounding."""
    if matrix is None:
        rounding = f" - {dialect.double(tolerance)}" if tolerance else ""
        return [f"-{name}" for name in names], [rounding] * len(names)

    def expected(column: np.ndarray) -> str:
        pairs = zip(names, column.tolist(), strict=True)
        terms = [f"{name} * {dialect.double(cost)}" for name, cost in pairs if cost]
        return f"({chained(terms or ['0'], ' + ')})"

    scale = dialect.double(max(tolerance, COST_ROUNDING))
    roundings = [f" - {scale} * {expected(column)}" for column in np.abs(matrix).T]
    return [expected(column) for column in matrix.T], roundings


def _least(terms: list[str], dialect: Dialect) -> str:
    while len(terms) > 1:
        groups = [terms[i : i + _MOST_ARGUMENTS] for i in range(0, len(terms), _MOST_ARGUMENTS)]
        terms = [f"{dialect.least}({', '.join(g)})" if len(g) > 1 else g[0] for g in groups]
    return terms[0]
