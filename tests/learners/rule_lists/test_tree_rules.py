"""Any tree as rules and as text."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fasttree import C45Classifier, ID3Classifier
from tests.conftest import column, fit, fit_problem, make_problem


def premises(model):
    return [str(rule).partition(" -> ")[0] for rule in model.to_rules()]


def assert_rules_are_the_leaves(model, X):
    rules = model.to_rules()
    assert sorted(rule.leaf for rule in rules) == list(model.tree_.leaves)
    found = rules.apply(X)
    assert_array_equal(len(rules) - 1 - rules[::-1].apply(X), found)  # no row matches two
    assert_array_equal([rules[r].leaf for r in found], model.apply(X))
    assert_array_equal([rules[r].label for r in found], model.predict(X))
    assert_array_equal([rules[r].probabilities for r in found], model.predict_proba(X))
    for rule in rules:
        assert len({condition.column for condition in rule.conditions}) == len(rule.conditions)


@pytest.mark.parametrize("split", ["binary", "multiway"])
@pytest.mark.parametrize("missing", ["learn", "most_common", "fractional"])
@pytest.mark.parametrize("seed", range(6))
def test_rules_route_rows_as_the_tree_does(seed, missing, split):
    problem = make_problem(seed, 300, levels=(2, 5, 20), missing=0.2, weights="whole")
    model = fit_problem(problem, categorical_split=split, missing=missing)
    X = np.random.default_rng(seed).permuted(np.tile(problem.X, (4, 1)), axis=0)
    X[::7, problem.categorical[0]] = 1000  # an unseen level
    if missing == "fractional":
        found = model.to_rules().apply(X)
        assert_array_equal(found >= 0, sum(rule.matches(X) for rule in model.to_rules()))
        X = X[found >= 0]
    assert_rules_are_the_leaves(model, X)


def test_play_tennis(load_data):
    model = ID3Classifier().fit(*load_data("small/weather.nominal"))
    rules = [str(rule).lower() for rule in model.to_rules()]
    assert len(rules) == 5
    assert "outlook = overcast -> yes (4 rows; yes: 4) p(yes) = 100%" in rules


def test_limits_on_one_column_merge():
    model = fit(pd.DataFrame({"x": [1, 2, 3, 4, 5, np.nan]}), [0, 0, 1, 1, 2, 3])
    assert premises(model) == ["x <= 2.5", "x is missing", "2.5 < x <= 4.5", "x > 4.5"]
    (condition,) = model.to_rules()[2].conditions
    assert (condition.name, condition.above, condition.up_to) == ("x", 2.5, 4.5)


def test_levels_of_one_column_merge():
    model = fit(pd.DataFrame({"c": [*"aabbccddee", None]}), [0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 1])
    assert sorted(premises(model)) == ["c = c or missing", "c in {a, b}", "c in {d, e}"]
    assert {rule.conditions[0].levels for rule in model.to_rules()} == {
        ("a", "b"),
        ("c",),
        ("d", "e"),
    }


def test_an_alternative_among_other_conditions_is_bracketed():
    model = fit(np.array([[0, 0], [0, 1], [1, 0], [1, 1], [np.nan, np.nan]]), [0, 0, 0, 1, 1])
    assert premises(model)[-1] == "(x0 > 0.5 or missing) and (x1 > 0.5 or missing)"


def test_dates_print_as_dates():
    X = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-05"])})
    model = fit(X, [0, 1, 2])
    assert "2020-01-02 00:00:00 < day <= 2020-01-04 00:00:00" in str(model.to_rules())
    assert_rules_are_the_leaves(model, X.astype("datetime64[s]"))


@pytest.mark.parametrize(
    "values",
    [
        np.array([2**63 - 3, 2**63 - 2, 2**63 - 1]),
        np.array([-(2**62) - 2, -(2**62) - 1, -(2**62)]),
        np.array([2**64 - 4, 2**64 - 3, 2**64 - 2], np.uint64),
        np.array([-np.inf, 0, np.inf]),
    ],
)
def test_extreme_values(values):
    assert_rules_are_the_leaves(fit(column(values), [0, 1, 0]), column(values))


def test_rows_may_come_in_another_dtype():
    model = fit(column([1, 2, 4]), [0, 1, 0])
    for X in (column([1.5, 1.6, 3, 3.1, np.nan], np.float32), column([1, 3, 200], np.uint8)):
        assert_rules_are_the_leaves(model, X)


def test_a_single_leaf():
    model = fit(column([1, 1]), ["a", "a"])
    assert str(model.to_rules()) == model.to_text() == "all rows -> a (2 rows; a: 2)"
    assert model.to_rules()[0].matches(column([5, np.nan])).all()


def test_a_tree_5000_deep():
    X = column(np.arange(5001))
    model = fit(X, X[:, 0] % 2)
    assert model.get_depth() == 5000
    assert_rules_are_the_leaves(model, X)
    assert str(pickle.loads(pickle.dumps(model.to_rules()))) == str(model.to_rules())


def test_multiway_text_says_where_other_levels_and_missing_values_go():
    X = pd.DataFrame({"c": [*"aabbbc"]})
    assert ID3Classifier().fit(X, [0, 0, 1, 1, 1, 2]).to_text().splitlines()[1:] == [
        "|   c = a -> 0 (2 rows; 0: 2) P(0) = 100%",
        "|   c = b -> 1 (3 rows; 1: 3) P(1) = 100%",
        "|   c = c -> 2 (1 row; 2: 1) P(2) = 100%",
        "Where no branch names them, missing values and unseen levels take the one with most rows "
        "(on a tie, the first level or the higher numbers).",
    ]
    X.loc[5, "c"] = None
    assert premises(ID3Classifier().fit(X, [0, 0, 1, 1, 1, 2]))[-1] == "c is missing"


def test_empty_leaves_and_fractions_of_rows():
    X = pd.DataFrame({"x": [0] * 8 + [1] * 12, "c": [*"aaaabbb", None, *"aaaabbbbcccc"]})
    model = C45Classifier(prune=False).fit(X, [0] * 4 + [1] * 3 + [0] + [2] * 12)
    assert model.to_text().splitlines()[2:] == [
        "|   |   c = a -> 0 (weight 4.57; 0: 4.57) P(0) = 100%",
        "|   |   c = b -> 1 (weight 3.43; 0: 0.43, 1: 3) P(1) = 87.5%",
        "|   |   c = c -> 0 (no rows) P(0) = 62.5%",
        "|   x > 0 -> 2 (12 rows; 2: 12) P(2) = 100%",
        "A missing value goes down every branch, in the shares of the training weight.",
    ]
    assert str(model.to_rules()[2]) == "x <= 0 and c = c -> 0 (no rows) P(0) = 62.5%"
    assert model.to_rules().apply(X)[7] == -1
    assert_rules_are_the_leaves(model, X.dropna().assign(x=0))
