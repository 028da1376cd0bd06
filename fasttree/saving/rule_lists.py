"""A rule list's model as plain rows. Its rules all point at one schema, which is saved once."""

import math
from typing import Any

import numpy as np

from fasttree.data import Schema
from fasttree.data.key_spaces import ABOVE_ONLY
from fasttree.model.conditions import Condition
from fasttree.model.ensemble import Model
from fasttree.prediction.rules import Rule, RuleList, RuleListModel
from fasttree.saving.checks import require, require_floats, require_type, require_whole
from fasttree.saving.document import Record, parts_of
from fasttree.saving.models import check_thresholds, model_fields, read_model


def write_rule_list(model: RuleListModel) -> Record:
    rules = [_rule_parts(rule) for rule in model.rules]
    return Record("RuleListModel", [*model_fields(model).values(), rules])


def _rule_parts(rule: Rule) -> list[Any]:
    conditions = [
        [c.column, c.above, c.up_to, sorted(c.level_numbers), c.excludes, c.missing, c.margins]
        for c in rule.conditions
    ]
    outcome = [rule.class_number, rule.probabilities, rule.class_weights, rule.n_rows, rule.leaf]
    return [conditions, *outcome]


def read_rule_list(record: Record) -> RuleListModel:
    *shared, rows = parts_of(record, "RuleListModel")
    basis = read_model(*shared)
    rules = [_rule(basis, *row) for row in rows]
    require(rules and not rules[-1].conditions, "the last rule is not a default")
    parts = [part for rule in rules for part in rule.conditions]
    limits = [(c.column, x) for c in parts for x in (c.above, c.up_to) if x is not None]
    check_thresholds(basis.schema, *np.array(limits, np.float64).reshape(-1, 2).T)
    return RuleListModel(basis.schema, basis.head, RuleList(basis, rules))


def _rule(basis: Model, conditions: Any, *outcome: Any) -> Rule:
    rule = Rule(basis, tuple(_condition(basis.schema, *parts) for parts in conditions), *outcome)
    require_whole("a rule's class", rule.class_number, 0, len(basis.head.classes))
    require_floats("a rule's probabilities", rule.probabilities, len(basis.head.classes))
    require_floats("a rule's class_weights", rule.class_weights, len(basis.head.classes))
    shares = rule.probabilities.tolist()
    is_whole = min(shares) >= 0 and math.isclose(sum(shares), 1)
    require(is_whole, "a rule's probabilities do not add up to 1")
    require(rule.class_weights.min() >= 0, "a rule's class_weights is out of range")
    require_type("a rule's n_rows", rule.n_rows, int, type(None))
    require_type("a rule's leaf", rule.leaf, int, type(None))
    return rule


def _condition(
    schema: Schema,
    column: Any,
    above: Any,
    up_to: Any,
    levels: Any,
    excludes: Any,
    missing: Any,
    margins: Any = (0, 0),
) -> Condition:
    require_whole("a condition's column", column, 0, schema.n_columns)
    for limit in (above, up_to):
        require_type("a condition's limit", limit, int, float, type(None))
        require(limit is None or not math.isnan(limit), "a condition's limit is NaN")
        require(not isinstance(limit, int) or abs(limit) <= 2**64, "a limit is out of range")
    for level in levels:
        require_whole("a condition's level", level, 0, schema.n_levels[column])
    for flag in (excludes, missing):
        require_type("a condition's flag", flag, bool, np.bool_)
    lower, upper = margins
    for margin in margins:
        require_whole("a condition's margin", margin, 0, 2 * ABOVE_ONLY)
    test = above, up_to, frozenset(levels), excludes, missing
    return Condition(schema, column, *test, (lower, upper))
