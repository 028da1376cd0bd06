import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.metrics import mutual_info_score

import fasttree as ft
from fasttree.probability import BayesNetwork, JointDistribution
from fasttree.probability.networks import counts
from tests.helpers.model_kinds import mixed_table
from tests.helpers.networks import assert_counts_agree, drawn, random_tables, skeleton

FLU = {
    "flu": {True: 0.05, False: 0.95},
    "cough": ("flu", {True: {"yes": 0.8, "no": 0.2}, False: {"yes": 0.2, "no": 0.8}}),
}


def enumerated(tables):
    """Every combination, and its probability."""
    values = [list(next(iter(rows.values()))) for _, rows in tables.values()]
    rows = [dict(zip(tables, row, strict=True)) for row in itertools.product(*values)]
    products = [
        math.prod(own[tuple(map(row.get, parents))][row[c]] for c, (parents, own) in tables.items())
        for row in rows
    ]
    return pd.DataFrame(rows), np.array(products)


def test_flu_given_cough():
    net = BayesNetwork.from_tables(FLU)
    assert net.probability({"flu": True}, {"cough": "yes"}) == pytest.approx(0.1739, abs=5e-5)
    assert net.edges == [("flu", "cough")]
    assert net.table("flu").to_dict("list") == {"flu": [False, True], "probability": [0.95, 0.05]}


@pytest.mark.parametrize("seed", range(25))
def test_answers_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    tables = random_tables(rng, 7)
    net, (rows, shares) = BayesNetwork.from_tables(tables), enumerated(tables)
    joint = JointDistribution.from_table(rows, shares)
    assert_allclose(np.exp(net.log_probability(rows.iloc[:, ::-1])), shares)
    for _ in range(4):
        a, b, c, d = map(str, rng.permutation(net.columns)[:4])
        events = [{a: 0}, {a: [1, 2], c: 0}, {b: lambda x: x > 0}, {}, {a: 9}]
        events.append(lambda row, a=a, d=d: row[a] >= row[d])
        for given in None, {c: 0}, {a: [0, 2], d: 0}, lambda row, b=b, c=c: row[b] == row[c]:
            for event in events:
                assert net.probability(event, given) == pytest.approx(
                    joint.probability(event, given)
                )
            expected = joint.condition(given).marginal([b, a]).to_frame()
            assert_frame_equal(net.marginal([b, a], given).to_frame(), expected)


def test_with_every_edge_and_no_prior_it_is_the_joint_distribution():
    X, y = mixed_table(300)
    X, weights = X[["ward", "size", "smokes", "visits"]].assign(y=y), np.arange(300) % 4 / 3
    edges = list(itertools.combinations(X, 2))
    net = BayesNetwork.from_data(X, edges, prior=None, sample_weight=weights)
    joint = JointDistribution.from_data(X, sample_weight=weights)
    assert_frame_equal(net.marginal(net.columns).to_frame(), joint.to_frame())
    event, given = {"size": lambda s: s > "small", "ward": None}, {"visits": [1, 2, np.nan]}
    assert net.probability(event, given) == pytest.approx(joint.probability(event, given))


@pytest.mark.parametrize("weights", [None, [1, 1, 0, 2], [0, 1, 1, 0]], ids=str)
def test_a_table_of_only_categories_has_the_values_that_its_rows_have(weights):
    columns = {"a": list("xyzx"), "b": ["u", "v", None, "u"], "c": [None] * 4}
    X = pd.DataFrame({k: pd.Categorical(v, list("uvwxyz")) for k, v in columns.items()})
    net = BayesNetwork.from_data(X, sample_weight=weights)
    joint = JointDistribution.from_data(X, sample_weight=weights)
    assert [list(net.values(column)) for column in X] == [list(joint.values(c)) for c in X]


def test_rows_from_a_tree_of_30_columns_give_it_back():
    rng, tables = np.random.default_rng(0), {"c0": dict.fromkeys("abc", 1 / 3)}
    for j in range(1, 30):
        rows = {
            v: dict(zip("abc", np.roll([0.7, 0.2, 0.1], k + j), strict=True))
            for k, v in enumerate("abc")
        }
        tables[f"c{j}"] = f"c{rng.integers(j)}", rows
    truth = BayesNetwork.from_tables(tables)
    rows = truth.sample(5000, 0)
    assert BayesNetwork.from_data(rows).edges == truth.edges
    assert skeleton(BayesNetwork.from_data(rows, "search").edges) >= skeleton(truth.edges)


@pytest.mark.parametrize("seed", range(3))
def test_no_tree_has_more_information(seed):
    rows = drawn(seed, 5, 300)
    pairs = {
        frozenset(p): mutual_info_score(*map(rows.get, p)) for p in itertools.combinations(rows, 2)
    }
    joined, best = {rows.columns[0]}, 0
    while crossing := [pair for pair in pairs if len(pair & joined) == 1]:  # Prim's algorithm
        pair = max(crossing, key=pairs.get)
        joined, best = joined | pair, best + pairs[pair]
    assert sum(map(pairs.get, skeleton(BayesNetwork.from_data(rows).edges))) == pytest.approx(best)


def bic(rows, edges):
    net = BayesNetwork.from_data(rows, edges, prior=None)
    n_free = sum(net._tables[j][..., 1:].size for j in range(rows.shape[1]))
    return net.log_probability(rows).sum() - n_free * np.log(len(rows)) / 2


@pytest.mark.parametrize(("seed", "most"), [(0, 1), (1, 2), (2, 2), (3, 3), (4, None)])
def test_no_single_move_improves_the_search(seed, most):
    rows = drawn(seed)
    edges = set(BayesNetwork.from_data(rows, "search", max_parents=most).edges)

    def is_allowed(edges):
        links = np.array([[(a, b) in edges for a in rows] for b in rows])
        return links.sum(axis=1).max() <= (most or 9) and not np.linalg.matrix_power(links, 6).any()

    near = [edges ^ {pair} for pair in itertools.permutations(rows, 2)]
    near += [edges ^ {edge, edge[::-1]} for edge in edges]
    assert is_allowed(edges)
    assert max(bic(rows, other) for other in filter(is_allowed, near)) <= bic(rows, edges) + 1e-6


@pytest.mark.parametrize("n_rows", [1, 63, 64, 1000])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_entropies_and_tables(n_rows, is_weighted, dtype):
    assert_counts_agree(n_rows, is_weighted, dtype)


@pytest.mark.parametrize("structure", ["tree", "search"])
def test_weights_are_copies_and_threads_change_nothing(structure, monkeypatch):
    X, y = mixed_table(600)
    X, weights = X.assign(y=y, twin=y), np.arange(600) % 4
    copied = BayesNetwork.from_data(X.iloc[np.repeat(range(600), weights)], structure, n_jobs=1)
    monkeypatch.setattr(counts, "_SHARED_WORDS", 1)
    monkeypatch.setattr(counts, "_SHARED_ROWS", 1)
    for net in (
        BayesNetwork.from_data(X, structure, sample_weight=weights, n_jobs=3),
        BayesNetwork.from_data(X.iloc[np.repeat(range(600), weights)], structure, n_jobs=3),
    ):
        assert net.edges == copied.edges
        assert_array_equal(net.log_probability(X), copied.log_probability(X))


def test_the_prior_is_added_to_each_row_of_a_table():
    rows = {"a": list("xxxy"), "b": [0, 0, 1, 1]}
    table = BayesNetwork.from_data(rows, [("a", "b")], prior=3).table("b")
    assert_allclose(table["probability"], [4 / 7, 3 / 7, 2 / 5, 3 / 5])


def test_samples_follow_the_distribution():
    tables = random_tables(np.random.default_rng(1), 4, smallest=2)
    net, (rows, shares) = BayesNetwork.from_tables(tables), enumerated(tables)
    seen = net.sample(100_000, 0).value_counts(normalize=True)
    assert_allclose(seen.reindex(pd.MultiIndex.from_frame(rows), fill_value=0), shares, atol=0.005)
    assert_frame_equal(net.sample(9, 1), net.sample(9, 1))
    assert net.sample(0).shape == (0, 4)
    certain = BayesNetwork.from_tables({"a": {0: 0, 1: 1, 2: 0}})
    assert set(certain.sample(1000)["a"]) == {1}


def test_every_type_of_column_goes_out_and_comes_back():
    X, _ = mixed_table()
    net = pickle.loads(pickle.dumps(BayesNetwork.from_data(X)))
    rows = net.sample(50, 0)
    assert_allclose(
        np.exp(net.log_probability(rows)), [net.probability(row) for row in rows.to_dict("records")]
    )
    again = BayesNetwork.from_tables({column: net.table(column) for column in X})
    assert_allclose(again.log_probability(rows), net.log_probability(rows))
    unseen, missing = (net.log_probability(X.assign(ward=ward)) for ward in ("attic", None))
    assert np.isneginf(unseen).all()
    assert np.isfinite(missing).all()
    assert net.log_probability(X[:1].assign(visits=0.5)) == -np.inf


def test_numbers_are_cut_as_for_mutual_information():
    x = np.random.default_rng(0).normal(size=1000) * 3
    net = BayesNetwork.from_data({"x": x, "n": np.arange(1000) % 200}, [], prior=None)
    tops = ft.class_counts(x, np.zeros(1000), max_bins=6).values
    assert_array_equal(tops.searchsorted(net.values("x")), range(6))
    assert net.marginal("x").expectation("x") == pytest.approx(x.mean(), abs=0.1)
    assert net.probability({"x": lambda x: x > 0}) == pytest.approx(0.5, abs=0.002)
    assert len(net.values("n")) == 200
    assert net.probability({"x": [-99, tops[0], 0.123, 99]}) == pytest.approx(0.5, abs=0.002)
    assert len(BayesNetwork.from_data(x, max_bins=None).values(0)) == 1000
    finer = BayesNetwork.from_data({"x": x, "high": x > 1}, max_bins=50)
    rows = pd.DataFrame({"x": np.arange(-20, 20), "high": True})
    expected = np.log([finer.probability(row) for row in rows.to_dict("records")])
    for dtype in np.int8, np.float32:
        assert_allclose(finer.log_probability(rows.astype({"x": dtype})), expected)


def test_much_evidence_does_not_underflow():
    row = {0: {0: 0.999, 1: 0.001}, 1: {0: 0.001, 1: 0.999}}
    net = BayesNetwork.from_tables({"y": {0: 0.5, 1: 0.5}} | dict.fromkeys(range(601), ("y", row)))
    assert net.probability({"y": 1}, {j: int(j >= 300) for j in range(601)}) == pytest.approx(0.999)


def test_bad_questions_name_their_cause():
    net = BayesNetwork.from_tables(FLU)
    with pytest.raises(ValueError, match="no column 'fever'"):
        net.probability({"fever": True})
    for ask in lambda given: net.probability({}, given), lambda given: net.marginal("flu", given):
        with pytest.raises(ValueError, match=r"'maybe'.* probability 0"):
            ask({"cough": "maybe"})
    with pytest.raises(ValueError, match=r"lacks columns.*'cough'"):
        net.log_probability([{"flu": True}])
    wide = BayesNetwork.from_data(np.eye(70), [])
    with pytest.raises(MemoryError, match="fewer columns"):
        wide.marginal(wide.columns)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"structure": [("a", "b"), ("b", "a")]}, "cycle: 'a' -> 'b' -> 'a'"),
        ({"structure": [("a", "a")]}, "cycle"),
        ({"structure": [("a", "z")]}, "no column 'z'"),
        ({"structure": ["ab"]}, "pair"),
        ({"structure": "forest"}, "'structure'"),
        ({"prior": 0.5}, "'prior'"),
        ({"max_bins": "many"}, "'max_bins'"),
        ({"max_parents": 0}, "'max_parents'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        BayesNetwork.from_data({"a": [0, 1], "b": [0, 1]}, **arguments)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"yes": 0.5, "no": 0.4}, "'cough' must be probabilities adding up to 1.* 0.9"),
        (("flu", {True: {"yes": 1}}), "'cough', given flu=False, must be"),
        ({"yes": 2, "no": -1}, "negative"),
        (("flu", {(True, 1): {"yes": 1}}), "has 1 parents"),
        (("flu", {7: {"yes": 1}}), "7, which is no value of 'flu'"),
        (("cold", {True: {"yes": 1}}), "no column 'cold'"),
        (("cough", {"yes": {"yes": 1}}), "cycle"),
        ([0.5, 0.5], "must be {value: probability}"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises((ValueError, TypeError), match=message):
        BayesNetwork.from_tables(FLU | {"cough": table})


def test_names_stay_text_in_pictures():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    names = ['say "a" \\N', r"$\broken{$"]
    net = BayesNetwork.from_data(np.eye(2), columns=names)
    assert r'0 [label="say \"a\" \\N\l"];' in net.to_graphviz()
    assert "0 -> 1;" in net.to_graphviz()
    ax = net.plot(figure.subplots())
    figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == [*names, ""]


def test_a_new_level_is_impossible_though_missing_is_not():
    net = BayesNetwork.from_tables({"a": pd.Series({"x": 0.75, None: 0.25}), "b": {1: 1}})
    rows = pd.DataFrame({"b": 1, "a": ["x", None, "new"]})
    for table in rows, rows.astype("category"), rows.to_dict("records"):
        assert_allclose(np.exp(net.log_probability(table)), [0.75, 0.25, 0])


def test_a_saved_classifier_s_network_knows_its_columns_and_bins(tmp_path):
    months = pd.period_range("2020", periods=300, freq="M")
    X = pd.DataFrame({7: np.arange(300) ** 2, 2024: months})
    model = ft.BayesNetworkClassifier().fit(X, np.arange(300) < 100)
    model.save(tmp_path / "model")
    net = ft.load(tmp_path / "model").network_
    assert_array_equal(net.values(7), np.arange(24, 300, 50) ** 2)
    assert net.probability({"class": True}, {2024: months[0]}) > 0.8


def test_a_huge_question_is_refused_before_any_of_it_is_worked_out(monkeypatch):
    side, n = 28, 28**2
    edges = [(j - 1, j) for j in range(n) if j % side] + [(j - side, j) for j in range(side, n)]
    grid = BayesNetwork.from_data(np.tile([[0], [1]], n), edges)
    monkeypatch.setenv("FASTTREE_MAX_BYTES", "1e12")  # enough for many of the steps
    with pytest.raises(MemoryError, match="An exact answer"):
        grid.probability({n - 1: 1})


def test_lists_as_evidence_on_many_children():
    row = {0: {0: 0.2, 1: 0.3, 2: 0.5}, 1: {0: 0.4, 1: 0.1, 2: 0.5}}
    net = BayesNetwork.from_tables({"y": {0: 0.5, 1: 0.5}} | dict.fromkeys(range(300), ("y", row)))
    given = dict.fromkeys(range(1, 300), (0, 1)) | {0: [0, 2]}
    assert net.probability({"y": 1}, given) == pytest.approx(0.9 / 1.6)
