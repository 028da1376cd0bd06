"""Joint distributions against a dense table, and against closed forms where none would fit."""

import datetime as dt
import math
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from pytest import approx  # noqa: PT013
from scipy import sparse

from fasttree.probability import JointDistribution
from tests.conftest import pick
from tests.helpers.naive_joint import Dense, random_rows

learn = JointDistribution.from_data


def some_columns(rng, names):
    return rng.permutation(names)[: rng.integers(1, len(names) + 1)].tolist()


def holds(column, value):
    return pd.isna(column) if value is None else column == value


def random_event(rng, dense):
    """An event, and the same as a test of one row."""
    rows = [row for row, _ in dense.rows()]
    wanted = {
        name: [pick(rng, rows)[name] for _ in range(rng.integers(1, 4))]
        for name in some_columns(rng, dense.names)
    }
    if rng.random() < 0.5:
        event = {name: values[0] if len(values) == 1 else values for name, values in wanted.items()}
        return event, lambda row: all(row[name] in values for name, values in wanted.items())
    return (
        lambda c: sum(holds(c[name], values[0]) for name, values in wanted.items()) % 2 == 1,
        lambda row: sum(row[name] == values[0] for name, values in wanted.items()) % 2 == 1,
    )


def assert_same_answers(rng, joint, dense):
    frame = joint.to_frame().astype(object)
    cells = {tuple(row): p for *row, p in frame.where(frame.notna(), None).itertuples(index=False)}
    assert cells == approx({cell: float(p) for cell, p in dense.cells.items()}, rel=1e-12)

    (event, test), (other, other_test) = random_event(rng, dense), random_event(rng, dense)
    p, q = dense.expectation(test), dense.expectation(other_test)
    both = dense.expectation(lambda row: test(row) and other_test(row))
    assert joint.probability(event) == approx(p)
    assert joint.independent(event, other, tolerance=0) == (both == p * q)
    if q:
        assert joint.probability(event, given=other) == approx(both / q)
    if callable(event) and callable(other):
        assert joint.expectation(lambda c: 3 * event(c) - 1) == approx(3 * p - 1)
        assert joint.covariance(event, other) == approx(both - p * q)

    a, b, c = (some_columns(rng, dense.names) for _ in range(3))
    H = dense.entropy
    assert joint.entropy() == approx(H(dense.names))
    assert joint.entropy(a, given=b) == approx(H(a + b) - H(b))
    assert joint.mutual_information(a, b) == approx(H(a) + H(b) - H(a + b))
    assert joint.mutual_information(a, b, c) == approx(H(a + c) + H(b + c) - H(a + b + c) - H(c))


@pytest.mark.parametrize("seed", range(120))
def test_any_chain_of_questions_agrees_with_the_dense_table(seed):
    rng = np.random.default_rng(seed)
    frame, rows = random_rows(rng, pick(rng, [1, 6, 40, 600]))
    weights = pick(rng, [None, rng.integers(3, size=len(rows)) / 4 + np.eye(1, len(rows))[0]])
    prior = pick(rng, [None, 1, 1.5, 3])
    joint = learn(frame, prior, sample_weight=weights)
    dense = Dense.learn(frame, rows, [1] * len(rows) if weights is None else weights, prior)
    for _ in range(4):
        assert_same_answers(rng, joint, dense)
        event, test = random_event(rng, dense)
        if rng.random() < 0.4:
            names = some_columns(rng, dense.names)
            joint, dense = joint.marginal(names), dense.marginal(names)
        elif dense.expectation(test):
            joint, dense = joint.condition(event), dense.condition(test)
        else:
            with pytest.raises(ValueError, match="has probability 0"):
                joint.condition(event)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_columns", "n_values"), [(3, 4), (3, 500), (30, 300), (200, 2)])
def test_counts_in_one_word_or_several(n_columns, n_values, weighted):
    rng = np.random.default_rng(0)
    halves = rng.integers(n_values, size=(2, 300, n_columns))
    first, second = (
        half[rng.integers(n, size=3000)] for half, n in zip(halves, (300, 5), strict=True)
    )
    X = np.where(np.arange(n_columns) < 0.7 * n_columns, first, second)
    weights = rng.integers(3, size=len(X)) if weighted else None
    counts = Counter(map(tuple, X.repeat(1 if weights is None else weights, axis=0).tolist()))
    frame = learn(X, sample_weight=weights).to_frame()
    assert_array_equal(frame.iloc[:, :-1], sorted(counts))
    assert_allclose(frame["probability"] * counts.total(), [counts[row] for row in sorted(counts)])


@pytest.mark.parametrize("n_columns", [100, 1500])
def test_many_boolean_columns_with_a_prior(n_columns):
    X = np.random.default_rng(0).random((50, n_columns)) < 0.3
    X[1:3] = X[0]
    joint, known = learn(X, prior=2), dict(enumerate(X[0, :-1]))
    assert joint.n_seen == 48
    assert joint.probability({n_columns - 1: X[0, -1]}, given=known) == approx((3 + 1) / (3 + 2))
    assert joint.probability(dict(enumerate(X[0]))) == approx(4 / (50 + 2**n_columns), abs=0)
    assert joint.probability(lambda c: c[0] | c[7] & ~c[99]) == approx(5 / 8)
    assert joint.entropy() == approx(n_columns)
    assert joint.condition(lambda c: c[0] ^ c[1]).entropy() == approx(n_columns - 1)
    assert joint.entropy(given=known) == approx(-0.8 * math.log2(0.8) - 0.2 * math.log2(0.2))
    assert joint.independent(range(50), range(50, n_columns))
    assert len(joint.to_frame(seen_only=True)) == 48


def test_what_would_list_too_many_combinations_is_refused():
    X = np.random.default_rng(0).random((50, 100)) < 0.5

    def majority(columns):
        return sum(columns.values()) > 50

    assert learn(X).probability(majority) == approx((X.sum(axis=1) > 50).mean())
    for ask in (lambda joint: joint.probability(majority), JointDistribution.to_frame):
        with pytest.raises(ValueError, match=r"over the limit .* prior=None"):
            ask(learn(X, prior=2))


def test_constant_columns_cost_a_prior_nothing():
    X = np.column_stack([np.zeros((3, 80)), [1, 1, 2]])
    assert learn(X, prior=2).probability(lambda c: sum(c.values()) == 1) == approx(3 / 5)


def test_the_lectures_table(load_data):
    X, y = load_data("large/adult")
    table = {"sex": X["sex"], "long": X["hours-per-week"] > 40.5, "rich": y == max(y)}
    joint = learn(table)
    female, male = joint.values("sex")
    expected = [0.253122, 0.024589, 0.042177, 0.011629, 0.331313, 0.097130, 0.134106, 0.105933]
    assert_allclose(joint.to_frame()["probability"], expected, atol=1e-6)
    assert joint.probability({"rich": False, "sex": male}) == approx(0.4654, abs=5e-5)
    assert joint.probability({"rich": False}) == approx(0.7607, abs=5e-5)
    assert joint.probability({"sex": male}, {"rich": False}) == approx(0.612, abs=5e-4)
    given = {"sex": female, "long": False}
    assert joint.probability({"rich": True}, given) == approx(0.0885, abs=5e-5)


def test_given_tables():
    die = JointDistribution.from_table([0, 1, 2], [0.3, 0.2, 0.5], columns=["X"])
    assert (die.expectation("X"), die.variance("X")) == approx((1.2, 0.76))
    assert die.entropy(base=math.e) == approx(die.entropy() * math.log(2))
    rows = [{"a": a, "b": b, "c": a ^ b} for a in (0, 1) for b in (0, 1)]
    parity = JointDistribution.from_table(rows, [0.25] * 4)
    assert parity.independent("a", "b")
    assert not parity.independent("a", "b", given="c")
    assert not parity.independent("a", "b", given={"c": 1})
    rare = JointDistribution.from_table([[0, 0], [1, 0], [1, 1], [2, 2]], [1, 1e-200, 3e-200, 0])
    assert rare.probability({"x1": 1}, given={0: 1}) == approx(0.75)
    assert rare.values(0).tolist() == [0, 1, 2]


@pytest.mark.parametrize("prior", [None, 1 + 1e-12])
def test_ordered_levels_compare_in_their_order(prior):
    size = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"a": ["low", "high", "high", "mid", None], "b": ["mid"] * 5}).astype(size)
    frame["band"] = pd.cut([1, 2, 3, 4, 5], 3)
    joint = learn(frame, prior)
    for event in [
        lambda c: c["a"] >= "mid",
        lambda c: c["a"] < "high",
        lambda c: "mid" >= c["a"],  # noqa: SIM300
        lambda c: (c["a"] > c["b"]) | (c["a"] == "low"),
        lambda c: c["band"] > frame["band"][0],
    ]:
        assert joint.probability(event) == approx(event(frame).mean())
    assert joint.probability({"a": lambda a: a > "low"}) == approx(0.6)
    assert joint.expectation(lambda c: c["a"] > "low") == approx(0.6)
    assert joint.to_frame()["a"].dtype == size
    with pytest.raises(ValueError, match="'huge' has no place"):
        joint.probability(lambda c: c["a"] < "huge")


def test_times_with_a_zone_are_not_mistaken_for_times_without():
    plain = pd.to_datetime(["2020-01-01", "2020-01-02"])
    zoned = plain.tz_localize("Asia/Tokyo")
    joint = learn(pd.DataFrame({"plain": plain, "zoned": zoned}))
    assert joint.probability({"zoned": zoned[0]}) == 0.5
    assert joint.to_frame()["zoned"].tolist() == zoned.tolist()
    for event in [{"zoned": "2020-01-01"}, {"zoned": plain[0]}, {"plain": zoned[0]}]:
        with pytest.raises(TypeError, match="time zone"):
            joint.probability(event)


def test_an_event_is_not_compared_with_a_column():
    with pytest.raises(TypeError, match="two events"):
        learn({"a": [0, 1], "b": [0, 1]}).independent({"a": 0}, "b")


def test_values_are_found_as_users_write_them():
    frame = pd.DataFrame(
        {
            "single": np.float32([0.1, 0.2, 0.2, np.nan]),
            "day": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-02", None]),
            "pair": [(1, 2), (1, 2), (3, 4), "1"],
            "size": pd.Categorical([*"ssmm"], [*"sml"], ordered=True),
        }
    )
    joint = pickle.loads(pickle.dumps(learn(frame)))
    for column, wanted, n_rows in [
        ("single", 0.1, 1),
        ("single", [np.nan, 7], 1),
        ("single", lambda x: x > 0, 3),
        ("day", ("2020-01-01", pd.NaT), 2),
        ("day", dt.date(2020, 1, 2), 2),
        ("pair", (1, 2), 2),
        ("pair", ("1", (3, 4)), 2),
        ("size", np.array(["m", "l"]), 2),
        ("size", [], 0),
        ("size", None, 0),
    ]:
        assert joint.probability({column: wanted}) == n_rows / 4
    assert joint.expectation("single", given=lambda c: c.single > 0.15) == approx(0.2)
    assert learn(frame["size"], prior=2).probability({"size": "l"}) == approx(1 / 7)


def test_containers_and_threads_agree():
    rng = np.random.default_rng(0)
    X, weights = rng.integers(9, size=(120_000, 3)), rng.random(120_000)
    expected = learn(X, sample_weight=weights, columns=[*"abc"], n_jobs=1).to_frame()
    for table in (pd.DataFrame(X), pl.DataFrame(X).to_arrow(), sparse.csr_array(X), X.astype("u1")):
        joint = learn(table, sample_weight=weights, columns=[*"abc"], n_jobs=3)
        assert_frame_equal(joint.to_frame(), expected, check_exact=True)


SMALL = {"n": [1, 2, None], "text": ["a", "b", "b"]}


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda joint: joint.probability({"m": 1}), "no column 'm'. The columns are 'n', 'text'"),
        (lambda joint: joint.probability("n"), "An event is a dict"),
        (lambda joint: joint.probability({"n": "1"}), "cannot be compared with '1'"),
        (lambda joint: joint.probability(lambda c: c["n"]), "must return booleans"),
        (lambda joint: joint.probability(lambda c: [True] * 9), "one result for each"),
        (lambda joint: joint.probability({}, {"text": "c"}), "has probability 0"),
        (lambda joint: joint.expectation("n"), "'n' can be missing"),
        (lambda joint: joint.expectation("text"), "'text' does not hold numbers"),
        (lambda joint: joint.marginal([]), "at least one column"),
        (lambda joint: joint.to_frame(name="n"), "already a column"),
        (lambda joint: joint.from_data(SMALL, 0.5), "at least 1"),
        (lambda joint: joint.from_data(SMALL, columns="n"), "1 names, for 2 columns"),
        (lambda joint: joint.from_data(SMALL, columns=["n", "n"]), "duplicate"),
        (lambda joint: joint.from_data(SMALL, sample_weight=[1e308] * 3), "overflows"),
        (lambda joint: joint.from_data({"a": [1], "b": [1, 2]}), "same length"),
        (lambda joint: joint.from_data([{"a": 1}, {"b": 1}]), "Row 1"),
        (lambda joint: joint.from_table(SMALL, [0.5, 0.4, 0]), "adding up to 1"),
        (lambda joint: joint.from_table(SMALL, [0.5, 0.5]), "2 probabilities for 3 rows"),
    ],
)
@pytest.mark.parametrize("prior", [None, 2])
def test_bad_questions(ask, message, prior):
    with pytest.raises((TypeError, ValueError), match=message):
        ask(learn(SMALL, prior))


@pytest.mark.parametrize("prior", [None, 2])
@pytest.mark.parametrize("statistic", [np.mean, np.median, lambda x: np.quantile(x + 1, 0.5)])
def test_a_function_cannot_take_a_statistic_of_the_combinations(statistic, prior):
    joint = JointDistribution.from_data(pd.DataFrame({"hours": [1, 1, 1, 1, 2, 9]}), prior=prior)
    for event in (lambda c: c.hours > statistic(c.hours), {"hours": lambda x: x > statistic(x)}):
        with pytest.raises(TypeError, match="each combination, not each row"):
            joint.probability(event)
