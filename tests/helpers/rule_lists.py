"""Comparing a rule list with that of the slow version."""

import operator

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import C45Classifier, RuleListClassifier
from tests.helpers.naive_rules import NaiveRules


def unmerged(rule):
    parts = set()
    for c in rule.conditions:
        parts |= {(c.column, operator.eq, level) for level in c.levels}
        parts |= {(c.column, operator.gt, c.above), (c.column, operator.le, c.up_to)}
    return {part for part in parts if part[2] is not None}


def assert_follows_the_steps(X, y, weights, categorical=(), confidence=0.25, min_cases=2):
    settings = {"min_cases": min_cases, "categorical_features": categorical or "from_dtype"}
    model = RuleListClassifier(confidence, **settings).fit(X, y, weights)
    tree = C45Classifier(prune=False, **settings).fit(X, y, weights).tree_
    naive = NaiveRules(
        X, y, np.ones(len(y)) if weights is None else weights, categorical, confidence
    )
    expected = naive.fit(tree)
    assert [unmerged(rule) for rule in model.rules_] == [set(rule[0]) for rule in expected]
    firsts = naive.first_matches(expected)
    assert_array_equal(model.apply(naive.X), firsts)
    for r, rule in enumerate(model.rules_):
        shares = np.bincount(naive.y, naive.weights * (firsts == r), model.n_classes_)
        assert_allclose(rule.class_weights, shares)
        assert rule.n_rows == np.count_nonzero(firsts == r)
        own = expected[r][1]
        assert rule.label == (own if shares[own] == shares.max() else shares.argmax())
