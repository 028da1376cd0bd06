"""Trees, forests, boosters and rule lists as SQL expressions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.exports.dialects import DIALECTS, Dialect
from fasttree.exports.paths import path_sums
from fasttree.exports.sql_conditions import Predicates, require_one_type
from fasttree.exports.sql_trees import LONGEST_CHAIN, TreeWriter, chained
from fasttree.model.class_head import COST_ROUNDING
from fasttree.model.ensemble import Ensemble
from fasttree.model.leaf_values import LeafValues
from fasttree.model.number_head import NumberHead
from fasttree.model.score_head import ScoreHead
from fasttree.model.tree import Tree
from fasttree.runtime import parameters

_MOST_ARGUMENTS = 100  # of a function in SQLite
_MOST_TESTS, _MOST_TESTS_PER_NODE = 5_000_000, 100  # over both, the text is out of proportion
_MOST_EXPONENT = 600.0  # Where EXP would overflow or underflow, PostgreSQL raises an error.
_SCORE_ROUNDING = 2.0**-53  # Scores that are closer have the same probability.


def to_sql(model: Any, dialect: str, output: str) -> str | list[str]:
    spelling = DIALECTS[parameters.one_of("dialect", dialect, tuple(DIALECTS))]
    answers = ("value",) if isinstance(model.head, NumberHead) else ("label", "proba")
    parameters.one_of("output", output, (*answers, "leaf"))
    predicates = Predicates(model.schema, spelling)
    write = _trees_sql if isinstance(model, Ensemble) else _rules_sql
    sql = write(model, predicates, output)
    finish = predicates.with_definitions
    return finish(sql) if isinstance(sql, str) else list(map(finish, sql))


def _labels(classes: np.ndarray, dialect: Dialect) -> list[str]:
    require_one_type(dialect, "the labels", classes)
    return list(map(dialect.value, classes))


def _trees_sql(model: Ensemble, predicates: Predicates, output: str) -> str | list[str]:
    trees, values, dialect = model.copies_of_trees(), model.leaf_values(), predicates.dialect
    first, is_lone = trees[0], model.is_single_tree
    if output == "leaf":
        cases = [_by_leaf(t, predicates, list(map(str, t.leaves.tolist()))) for t in trees]
        return cases[0] if is_lone else cases
    if output == "label" and is_lone and not first.spreads_missing:
        labels, numbers = _labels(model.head.classes, dialect), model.head.leaf_classes(first)
        return _by_leaf(first, predicates, [labels[k] for k in numbers.tolist()])
    if output == "label" and values.n_outputs > dialect.most_columns:
        raise dialect.refusal(f"it compares at most {dialect.most_columns:,} classes.")
    # Each probability of a softmax needs the trees of all classes.
    is_softmax = output == "proba" and getattr(model.head, "link", None) == "softmax"
    _refuse_too_many_tests(trees, values, dialect, values.n_outputs if is_softmax else 1)
    outputs = _outputs(model, _sums(trees, values, predicates), dialect)
    if isinstance(model.head, ScoreHead):
        return _from_scores(model, predicates, outputs, output)
    if output == "label":
        return _cheapest(model, predicates, outputs, first.tie_tolerance)
    return outputs[0] if output == "value" and len(outputs) == 1 else outputs


def _outputs(model: Ensemble, sums: list[str], dialect: Dialect) -> list[str]:
    """As `Ensemble.outputs`, except that a boosted classifier's are its scores."""
    if model.base is not None:
        pairs = zip(sums, model.base.tolist(), strict=True)
        sums = [f"(({own}) + {dialect.double(base)})" for own, base in pairs]
    if link := getattr(model.head, "link", None):
        return [f"{'EXP' * (link == 'log')}({own})" for own in sums]
    total = dialect.double(model.total_weight)
    return sums if model.is_single_tree else [f"(({own}) / {total})" for own in sums]


def _from_scores(
    model: Ensemble, predicates: Predicates, scores: list[str], output: str
) -> str | list[str]:
    """The label, or the probabilities. Of two classes, the first has the score 0."""
    dialect, is_sigmoid = predicates.dialect, model.head.link == "sigmoid"
    if output == "label":
        scores = [dialect.double(0.0)] * is_sigmoid + scores
        return _cheapest(model, predicates, scores, _SCORE_ROUNDING)
    one, most = dialect.double(1.0), dialect.double(_MOST_EXPONENT)

    def share(leads: list[str]) -> str:
        """Of a class that the others' scores lead by this much."""
        odds = [f"EXP(-{dialect.least}({most}, -{dialect.least}({most}, {x})))" for x in leads]
        return f"({one} / ({chained([one, *odds], ' + ')}))"

    if is_sigmoid:
        return [share([f"{sign}{scores[0]}"]) for sign in ("", "-")]
    names, source = _named(scores, predicates)
    shares = [share([f"{other} - {own}" for other in names if other != own]) for own in names]
    return [f"(SELECT {own} FROM {source})" for own in shares]


def _named(expressions: list[str], predicates: Predicates) -> tuple[list[str], str]:
    """Their names in a subquery, which has each once; and the subquery."""
    prefix = predicates.prefix
    names = [f"{prefix}{k}" for k in range(len(expressions))]
    named = ", ".join(f"{own} AS {name}" for own, name in zip(expressions, names, strict=True))
    return names, f"(SELECT {named}{predicates.dialect.fence}) AS {prefix}"


def _by_leaf(tree: Tree, predicates: Predicates, literals: Sequence[str]) -> str:
    """The literal of a row's leaf. As in `apply`, a missing value follows one branch."""
    writer = TreeWriter(replace(tree, spreads_missing=False), predicates)
    return writer.case(dict(zip(tree.leaves.tolist(), literals, strict=True)))


def _sums(trees: Sequence[Tree], values: LeafValues, predicates: Predicates) -> list[str]:
    """For each output, the sum of what the trees add to it."""
    terms: list[list[str]] = [[] for _ in range(values.n_outputs)]
    for number, tree in enumerate(trees):
        writer = TreeWriter(tree, predicates)
        for output, leaf_values in _added_by(tree, values, number).items():
            terms[output].append(writer.value(leaf_values))
    has_fractions = len(values.table) or (values.tree_weights % 1).any()
    is_whole = not (trees[0].spreads_missing or has_fractions)
    zero = [predicates.dialect.double(0.0)]
    # Whole numbers add up alike in any order.
    return [
        chained(own or zero, " + ") if is_whole else _in_order(own or zero, predicates)
        for own in terms
    ]


def _added_by(tree: Tree, values: LeafValues, number: int) -> dict[int, dict[int, float]]:
    """By output and then by leaf, the values of the tree with this `number` that are not 0."""
    entries, weight = values.entries[number].astype(np.intp), values.tree_weights[number]
    first = 0 if values.first_outputs is None else values.first_outputs[number]
    is_lone = entries < values.width
    listed = values.table[entries[~is_lone] - values.width]
    rows, places = listed.nonzero()
    added: dict[int, dict[int, float]] = defaultdict(dict)
    for output, leaf, value in zip(
        (first + np.append(entries[is_lone], places)).tolist(),
        np.append(tree.leaves[is_lone], tree.leaves[~is_lone][rows]).tolist(),
        (weight * np.append(np.ones(is_lone.sum()), listed[rows, places])).tolist(),
        strict=True,
    ):
        added[output][leaf] = value
    return added


def _refuse_too_many_tests(
    trees: Sequence[Tree], values: LeafValues, dialect: Dialect, n_copies: int
) -> None:
    """Each output repeats the tests on the paths to its leaves."""
    n_values = np.append(np.ones(values.width, np.int64), np.count_nonzero(values.table, axis=1))
    n_tests = 0
    for tree, entries in zip(trees, values.entries, strict=True):
        on_paths = path_sums(tree, tree.n_children[tree.parents].astype(np.int64) - 1)[tree.leaves]
        n_tests += n_copies * min(int(on_paths @ n_values[entries]), values.width * tree.n_leaves)
    if n_tests > max(_MOST_TESTS, _MOST_TESTS_PER_NODE * sum(tree.node_count for tree in trees)):
        raise dialect.refusal(
            f"its {values.n_outputs:,} outputs would take about {n_tests:,} tests. "
            "Set max_depth, merge classes, or use to_onnx."
        )


def _in_order(terms: Sequence[str], predicates: Predicates) -> str:
    """The sum from left to right, as the predictor rounds it, so that ties are the same.

    One that is too long for a parser is carried from each step of a WITH to the next.
    """
    if len(terms) <= LONGEST_CHAIN:
        return " + ".join(terms)
    total, steps, source = f"{predicates.prefix}sum", [], ""
    for start in range(0, len(terms), LONGEST_CHAIN):
        part = " + ".join([total] * bool(start) + list(terms[start : start + LONGEST_CHAIN]))
        query = f"SELECT {part} AS {total}{source}{predicates.dialect.fence}"
        steps.append(f"{total}{start} AS ({query})")
        source = f" FROM {total}{start}"
    return f"(WITH {', '.join(steps)} SELECT {total}{source})"


def _rules_sql(model: Any, predicates: Predicates, output: str) -> str | list[str]:
    rules, dialect = list(model.rules), predicates.dialect
    premises = [
        chained([predicates.of(condition) for condition in rule.conditions], " AND ")
        for rule in rules[:-1]
    ]
    if output == "leaf":
        return _first_match(premises, list(map(str, range(len(rules)))))
    if output == "proba":
        by_class = np.array([rule.probabilities for rule in rules]).T.tolist()
        return [_first_match(premises, list(map(dialect.double, own))) for own in by_class]
    labels = _labels(model.head.classes, dialect)
    return _first_match(premises, [labels[rule.class_number] for rule in rules])


def _first_match(premises: Sequence[str], values: Sequence[str]) -> str:
    """The value of the first premise that holds. There is one more, for where none does."""
    pairs = zip(premises, values, strict=False)
    cases = "".join(f" WHEN {premise or '1 = 1'} THEN {value}" for premise, value in pairs)
    return f"CASE{cases} ELSE {values[-1]} END" if premises else values[-1]


def _cheapest(model: Any, predicates: Predicates, shares: list[str], tolerance: float) -> str:
    """`cheapest_classes` of these probabilities. Without costs, scores do as well."""
    dialect, prefix = predicates.dialect, predicates.prefix
    labels = _labels(model.head.classes, dialect)
    if len(labels) == 1:
        return labels[0]
    names, source = _named(shares, predicates)
    costs, roundings = _costs(names, getattr(model.head, "costs", None), tolerance, dialect)
    least = f"{prefix}least"
    is_least = [f"{c}{r} <= {least}" for c, r in zip(costs[:-1], roundings, strict=False)]
    source = f"(SELECT *, {_least(costs, dialect)} AS {least} FROM {source}{dialect.fence})"
    return f"(SELECT {_first_match(is_least, labels)} FROM {source} AS {prefix})"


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
