"""From an unpruned C4.5 tree and its training rows to a rule list."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix, vstack

from fasttree.growth.empty_leaves import with_empty_leaves
from fasttree.growth.training import ClassTraining
from fasttree.learners.rule_lists.bitsets import Bitsets
from fasttree.learners.rule_lists.candidates import leaf_rules
from fasttree.learners.rule_lists.generalising import Candidate, pruned_rules, useful_by_class
from fasttree.learners.rule_lists.ordering import default_class, order_rules
from fasttree.learners.rule_lists.subsets import Chooser
from fasttree.model.class_head import cheapest_classes
from fasttree.model.conditions import Condition, merged
from fasttree.model.ensemble import Ensemble, Model
from fasttree.model.tree import Tree
from fasttree.prediction.matching import Matcher
from fasttree.prediction.predictor import Predictor
from fasttree.prediction.rules import Rule, RuleList, tree_rules
from fasttree.runtime.progress import progress_bar

Premise = tuple[Condition, ...]


def unpruned_list(data: ClassTraining, tree: Tree) -> RuleList:
    """The tree's own rules, and a default for the rows that a missing value keeps from them all."""
    tree = with_empty_leaves(tree, data.schema.n_levels)
    rules = tree_rules(Ensemble.of_tree(data.schema, data.head, tree))
    # As any list's rules, these show their own class's probability.
    rules = RuleList(rules.basis, [replace(r, _focus=None, _is_weighted=False) for r in rules])
    if len(rules) == 1:
        return rules
    is_left = rules.matcher.map_rows(data.binned.table, np.ravel, data.team.size) < 0
    counts, n_rows = _tally(data, is_left.astype(np.intp), 2)
    label = default_class(counts[1], counts.sum(axis=0))
    default = _rules(data, rules.basis, [(), ()], [label, label], counts, n_rows)[1]
    return RuleList(rules.basis, [*rules, default])


def pruned_list(data: ClassTraining, tree: Tree, confidence: float) -> RuleList:
    """The steps of docs/rules.md."""
    conditions, leaves, premises = leaf_rules(tree, data.schema)
    bitsets = Bitsets(data, _leaf_ranks(data, tree, leaves), conditions, max(map(len, premises)))
    totals = _tally(data, np.zeros(len(data.labels), np.intp), 1)[0][0]
    shares = tree.value[leaves, 0]
    majorities = cheapest_classes(shares, None, tree.tie_tolerance)
    with progress_bar(data.verbose, len(leaves), "rule", "Pruning") as advance:
        candidates = pruned_rules(bitsets, premises, majorities, confidence, advance)
        useful = useful_by_class(candidates, totals)
        rules, covers = _chosen(data, bitsets, useful, totals)
    labels = np.array([rule.label for rule in rules], np.int64)
    order, default = order_rules(bitsets.rows, covers, labels, totals)
    readable = [_merged([conditions[number] for number in rules[r].premise]) for r in order]
    return _counted(data, [*readable, ()], [*labels[order].tolist(), default])


def _leaf_ranks(data: ClassTraining, tree: Tree, leaves: np.ndarray) -> np.ndarray:
    """The place of each row's leaf among `leaves`. It decides speed, never a result."""
    ranks = np.zeros(tree.node_count, np.int64)
    ranks[leaves] = np.arange(len(leaves))
    predictor = Predictor([tree], data.schema.n_levels)
    return ranks[predictor.map_rows(data.binned.table, np.ravel, data.team.size)]


def _chosen(
    data: ClassTraining, bitsets: Bitsets, by_class: list[list[Candidate]], totals: np.ndarray
) -> tuple[list[Candidate], csr_matrix]:
    chooser = Chooser(bitsets, data.schema, totals)
    parts = [chooser.choose(own) for own in by_class if own]
    no_covers = csr_matrix((0, bitsets.n_words), dtype=np.int64)
    covers = vstack([no_covers, *(covers for _, covers in parts)], "csr")
    return [rule for rules, _ in parts for rule in rules], covers


def _merged(conditions: Sequence[Condition]) -> Premise:
    by_column: dict[int, Condition] = {}
    return tuple(functools.reduce(merged, conditions, by_column).values())


def _tally(data: ClassTraining, groups: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """The [group, class] counts of the training rows, and each group's rows of positive weight."""
    n_classes, weights = len(data.classes), None if data.weights.is_uniform else data.weights.counts
    counts = np.bincount(groups * n_classes + data.labels, weights, n_groups * n_classes)
    n_rows = np.bincount(groups if weights is None else groups[weights > 0], minlength=n_groups)
    return counts.astype(np.int64).reshape(n_groups, n_classes), n_rows


def _counted(data: ClassTraining, premises: list[Premise], labels: list[int]) -> RuleList:
    """Give each rule the rows that it matches first. Only the default may have none."""
    firsts = Matcher(premises).map_rows(data.binned.table, np.ravel, data.team.size)
    counts, n_rows = _tally(data, firsts, len(premises))
    basis = Model(data.schema, data.head)
    rules = _rules(data, basis, premises, labels, counts, n_rows)
    return RuleList(basis, [rule for rule in rules if rule.n_rows or not rule.conditions])


def _rules(
    data: ClassTraining,
    basis: Model,
    premises: list[Premise],
    labels: list[int],
    counts: np.ndarray,
    n_rows: np.ndarray,
) -> list[Rule]:
    """Rules that predict from their counts, or from those of all rows where they have none."""
    deciding = np.where(n_rows[:, None] > 0, counts, counts.sum(axis=0))
    shares = data.head.probabilities(deciding, data.weights.unit)
    # A rule's own class wins a tie by the last bit, so that the label is always the likeliest.
    own = shares[np.arange(len(labels)), labels]
    tied = np.flatnonzero((own == shares.max(axis=1)) & (shares.argmax(axis=1) != labels))
    shares[tied, np.take(labels, tied)] = np.nextafter(own[tied], 1)
    numbers = cheapest_classes(shares, data.head.costs).tolist()
    weights = counts * data.weights.unit
    columns = zip(premises, numbers, shares, weights, n_rows.tolist(), strict=True)
    return [Rule(basis, *fields) for fields in columns]
