"""Values, column labels and rows find their fitted counterparts, or are refused."""

import datetime as dt
import pickle
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fasttree
from fasttree import DecisionTreeClassifier, entropy, mutual_information
from fasttree.data import encode_labels
from fasttree.probability import JointDistribution
from tests.helpers.record_reader import fit, predict

ESTIMATORS = [
    DecisionTreeClassifier(),
    fasttree.RandomForestClassifier(5, bootstrap=False, max_features=None),
    fasttree.JointClassifier(),
    fasttree.BayesNetworkClassifier(prior=None),
]
DAYS = [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]
NANOS = [pd.Timestamp(1), pd.Timestamp(2)]
HALF_PAST_TWO = [
    dt.datetime(2024, 10, 27, 2, 30, fold=fold, tzinfo=ZoneInfo("Europe/Berlin")) for fold in (0, 1)
]
KINDS = [
    ["1", "2"],
    [b"1", b"2"],
    [1, 2],
    DAYS,
    HALF_PAST_TWO,
    [dt.timedelta(1), dt.timedelta(2)],
    [pd.Interval(0, 1), pd.Interval(1, 2)],
]


def column(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize("fitted", KINDS)
def test_another_kind_is_refused(fitted):
    schema, _ = fit(column(fitted, object), ["a"])
    for given in KINDS:
        for X in column(given), column(given, object), column(given, "category"):
            if given is fitted:
                assert predict(schema, X) == [[0, 1]]
                continue
            with pytest.raises(ValueError, match=r"Column 'a': it holds .* but held .* at fit"):
                predict(schema, X)


@pytest.mark.parametrize("dtype", [float, object, "Int8", "M8[s]", pd.CategoricalDtype([1, 2])])
def test_all_missing_has_no_kind(dtype):
    assert predict(fit(column(["1", "3+"]))[0], column([None], dtype)) == [[None]]


def test_only_used_categories_have_a_kind():
    schema, X = fit(column(["a"]))[0], column(["a", 1], "category")
    assert predict(schema, X[:1]) == [[0]]
    with pytest.raises(ValueError, match="holds numbers"):
        predict(schema, X[1:])


def test_mixed_levels_refuse_a_number_as_text():
    schema, _ = fit(column([1, 2, "3+"]))
    assert predict(schema, column([2, "4+", 7])) == [[1, None, None]]
    with pytest.raises(ValueError, match="holds text, such as '1', but held numbers"):
        predict(schema, column(["1", "3+"]))


@pytest.mark.parametrize(
    "values",
    [
        list(pd.period_range("2024-01", periods=2, freq="M")),
        [Decimal("0.1"), Decimal("0.3")],
        [Decimal("0.1"), Decimal("0.10000000000000000001")],
        [Decimal(10**25), Decimal(10**25 + 1)],
        [dt.time(1), dt.time(2)],
        NANOS,
        [time.tz_localize("UTC") for time in NANOS],
        [pd.Timedelta(1), pd.Timedelta(2)],
        DAYS,
        HALF_PAST_TWO,
    ],
)
def test_equal_values_match_in_any_container(values):
    containers = [column(values), column(values, object), column(column(values).a, "category")]
    if not isinstance(values[0], pd.Period):
        table = pa.table(column(values))
        containers += [table, pl.from_arrow(table), pa.table({"a": table["a"].dictionary_encode()})]
    if values is DAYS:
        containers.append(column(values, "M8[ns]"))
    for fitted in containers:
        schema, _ = fit(fitted, ["a"])
        assert [predict(schema, X) for X in containers] == [[[0, 1]]] * len(containers)


def test_a_mixed_column_reads_the_same_by_row():
    values = [Decimal("0.1"), "a", dt.time(1), NANOS[0], DAYS[0], 2**70 + 1, 0.5, *HALF_PAST_TWO]
    X = column(values, object)
    schema, (keys,) = fit(X)
    assert sorted(keys) == list(range(len(values)))
    assert [predict(schema, X[i : i + 1])[0][0] for i in range(len(X))] == keys


def test_times_that_python_confuses_or_numpy_overflows():
    ((first, second),) = fit(column(HALF_PAST_TWO, object))[1]
    assert second - first == 3600 * 10**6
    far = dt.datetime(9999, 1, 1)
    ((late, early),) = fit(column([far, pd.Timestamp(1000)], object))[1]
    assert (late, early) == (np.datetime64(far).astype(np.int64), 1)
    with pytest.raises(ValueError, match="Round them"):
        fit(column([far, NANOS[0]], object))


@pytest.mark.parametrize("make", [pa.array, pl.Series, list])
@pytest.mark.parametrize("low", [2**60, 10**30])
def test_decimals_that_are_one_float(make, low):
    y = make([Decimal(low + 1), Decimal(low)])
    classes, labels = encode_labels(y, 2)
    assert (classes.tolist(), labels.tolist()) == ([low, low + 1], [1, 0])
    if low < 2**63:
        assert entropy(y) == 1
    else:
        with pytest.raises(ValueError, match="are one number"):
            entropy(y)


LABELS = [
    ["age", "income", 2024],
    [0, 1, 2],
    [7, 5, 6],
    [("a", 1), ("a", 2), ("b", 1)],
    pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    pd.date_range("2024", periods=3),
]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("estimator", [*ESTIMATORS, fasttree.KNeighborsClassifier(1)])
def test_labels_of_any_type_are_matched(estimator, labels, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=labels)
    y = X.iloc[:, 2].to_numpy() > 0.5
    estimator.fit(X, y).save(tmp_path / "model")
    for model in (
        estimator,
        fasttree.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(estimator)),
    ):
        assert not hasattr(model, "feature_names_in_")
        for given in (
            X.iloc[:, ::-1],
            X.to_numpy(),
            X.iloc[:, ::-1].set_axis(list(map(str, X.columns[::-1])), axis=1),
        ):
            assert model.score(given, y) == 1
        with pytest.raises(ValueError, match="lacks columns"):
            model.predict(X.iloc[:, :2])


def test_labels_of_any_type_are_shown():
    X = pd.DataFrame({"age": [0, 0], 2024: [0, 1]})
    model = DecisionTreeClassifier().fit(X, [0, 1])
    assert "2024 <= 0.5" in model.to_text()
    assert "2024" in model.to_graphviz()
    assert "`2024` <=" in model.to_sql()
    assert fit(X, [2024])[0].n_levels.tolist() == [0, 2]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_shuffled_index_is_refused(estimator):
    X = pd.DataFrame({"a": [0, 1, 2, 3]}, index=[9, 4, 7, 5])
    y = X.a > 1
    model = estimator.fit(X, y)
    for call in estimator.fit, model.score, mutual_information:
        with pytest.raises(ValueError, match=r"y.loc\[X.index\]"):
            call(X, y.sort_index())
        with pytest.raises(ValueError, match="sample_weight has the index of X"):
            call(X, y, sample_weight=X.a.sort_index())
    assert model.score(X.reset_index(drop=True), y) == 1
    with pytest.raises(ValueError, match="pair by position"):
        model.score(X.reset_index(drop=True)[::-1], y.reset_index(drop=True))


def test_events_are_matched_as_levels_are():
    joint = JointDistribution.from_data(column(DAYS, "category").assign(b=["1", "2"]))
    assert joint.probability({"a": np.datetime64("2024-01-01T00")}) == 0.5
    assert joint.probability({"b": "3"}) == 0
    with pytest.raises(TypeError, match="cannot be compared"):
        joint.probability({"b": 1})


@pytest.mark.parametrize("make", [list, np.float32, pd.Series, pl.Series, pa.array])
def test_a_distribution_is_not_labels(make):
    for shares in [0.9, 0.1], [0.5, 0.5], [0.33, 0.33, 0.33]:
        with pytest.raises(ValueError, match="p="):
            entropy(make(shares))
    assert entropy(make([0.0, 1.0])) == entropy(make([0.5, 0.25])) == 1


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("make", [pd.Categorical, np.asarray])
def test_short_decimals_match_in_float32_and_float64(estimator, make):
    wide, y = np.array([0.1, 0.3, 0.5, 0.7]), [0, 1, 0, 1]
    narrow = wide.astype(np.float32)
    for fitted, asked in (wide, narrow), (narrow, wide):
        model = estimator.fit(pd.DataFrame({"a": make(fitted)}), y)
        assert model.predict(pd.DataFrame({"a": asked})).tolist() == y
        assert model.predict([{"a": value} for value in asked]).tolist() == y


@pytest.mark.parametrize(
    "y", [pd.cut([0, 1], 2), HALF_PAST_TWO, [Decimal(1), Decimal(2)], [b"a", b"b"], NANOS, [1, "a"]]
)
def test_score_takes_the_labels_that_fit_does(y):
    model = DecisionTreeClassifier().fit([[0], [1]], y)
    assert model.score([[0], [0]], y, sample_weight=[3, 1]) == 0.75


def test_score_refuses_what_fit_does_and_counts_new_classes_as_wrong():
    X = [[0], [1]]
    model = DecisionTreeClassifier().fit(X, [1, 2])
    assert model.score(X, [1.0, 3.0]) == 0.5
    with pytest.raises(ValueError, match="y: it holds text"):
        model.score(X, ["1", "2"])
    with pytest.raises(ValueError, match="not negative"):
        model.score(X, [1, 2], sample_weight=[2, -1])


LONG = [Decimal("0.1"), Decimal("0.10000000000000000001")]
MERGED = [
    pd.DataFrame({"a": LONG}),
    pl.DataFrame({"a": pl.Series(LONG, dtype=pl.Decimal(38, 20))}),
    pa.table({"a": [*LONG, None]}),
    pa.table({"a": [-(2**63), 2**60, 2**60 + 1, None]}),
    pd.DataFrame({"b": 0.5, "a": [-(2**63), 1 - 2**63]}),
    np.array([[2**64 - 1], [2**64 - 2]], np.uint64),
    np.append(np.arange(5000) % 2, [-(2**63), 1 - 2**63])[:, None],
    np.array([[1], [1 + np.finfo(np.longdouble).eps]], np.longdouble),
][: None if np.finfo(np.longdouble).nmant > 52 else -1]


@pytest.mark.parametrize("X", MERGED)
def test_numbers_that_would_be_merged_are_refused(X):
    for call in *(estimator.fit for estimator in ESTIMATORS), mutual_information:
        with pytest.raises(ValueError, match="are one number"):
            call(X, np.arange(len(X)) % 2)


@pytest.mark.parametrize("estimator", [*ESTIMATORS[2:], fasttree.KNeighborsClassifier(1)])
def test_finer_times_are_not_rounded_to_other_values(estimator):
    model, midnights = estimator.fit(column(DAYS), [0, 1]), column(pd.to_datetime(DAYS))
    assert model.predict(midnights).tolist() == [0, 1]
    with pytest.raises(ValueError, match="'a': it holds times finer than 'D'"):
        model.predict(midnights + pd.Timedelta(hours=1))


@pytest.mark.parametrize(
    "values", [DAYS, [dt.time(1), dt.time(2)], [dt.timedelta(1), dt.timedelta(2)]]
)
def test_one_row_of_times_that_arrow_holds(values):
    X = pa.table({"a": values}).to_pandas(types_mapper=pd.ArrowDtype)
    model = DecisionTreeClassifier().fit(X, [0, 1])
    assert [model.predict(X[row : row + 1])[0] for row in (0, 1)] == [0, 1]


def test_times_of_day_in_another_zone():
    def times(offset):
        zone = dt.timezone(dt.timedelta(hours=offset))
        return [{"a": dt.time(hour + offset, tzinfo=zone)} for hour in (9, 10)]

    model = DecisionTreeClassifier(categorical_features=["a"]).fit(times(1), [0, 1])
    assert model.predict(times(0)).tolist() == [0, 1]
    model = DecisionTreeClassifier().fit(times(1), [0, 1])
    assert model.predict(times(1)).tolist() == [0, 1]
    with pytest.raises(ValueError, match="have the zone UTC, but had UTC"):
        model.predict(times(0))


def test_a_far_date_in_a_list_does_not_wrap_around():
    far, fine = np.datetime64("9999-01-01"), np.datetime64(10**18, "ns")
    model = DecisionTreeClassifier().fit([[day] for day in DAYS], [0, 1])
    assert model.predict([[far], [fine]]).tolist() == [1, 0]


def test_rows_that_carry_their_labels():
    X = pd.DataFrame({"a": [0, 1], "b": [5, 5]})
    model, swapped = DecisionTreeClassifier().fit(X, [0, 1]), X[["b", "a"]]
    for rows in ([row for _, row in swapped.iterrows()], list(swapped.itertuples())):
        assert model.predict(rows).tolist() == [0, 1]


def test_parameters_find_classes_that_are_nanoseconds():
    X, y = np.zeros((3, 1)), pd.to_datetime([DAYS[0], *DAYS]).as_unit("ns")
    favour = pd.Series([99, 1], y[:0:-1])
    costs = [
        pd.Series([0, 99], favour.index, name=y[2]),
        pd.Series([1, 0], favour.index, name=y[0]),
    ]
    for given in ({"prior": favour}, {"class_weight": favour}, {"cost_matrix": costs}):
        assert DecisionTreeClassifier(**given).fit(X, y).predict(X)[0] == y[2]
    network = fasttree.BayesNetworkClassifier().fit(X, y).network_
    assert list(network.values("class")) == list(y[1:])


def test_a_classifiers_network_takes_an_array():
    rows = np.array([[0, 0], [0, 0], [1, 1], [0, 1]])
    network = fasttree.BayesNetworkClassifier(prior=None).fit(rows[:, :1], rows[:, 1]).network_
    assert np.exp(network.log_probability(rows)) == pytest.approx([0.5, 0.5, 0.25, 0.25])


def test_a_masked_weight_is_refused():
    with pytest.raises(ValueError, match="nan at row 1"):
        DecisionTreeClassifier().fit([[0], [1]], [0, 1], np.ma.masked_array([1, 9], [0, 1]))


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, np.ndarray.tolist])
def test_explanations_outlast_a_change_of_the_table(make):
    X = make(np.arange(2000.0)[:, np.newaxis])
    model = DecisionTreeClassifier().fit(X, np.arange(2000) > 9)
    explanations, shap_values = model.explain(X), model.shap_values(X)
    getattr(X, "iloc", X)[1] = [77]
    assert explanations[1].steps[1].value == 1
    if make is np.array:
        with pytest.raises(ValueError, match="X has changed"):
            shap_values._rows.values(0)
    else:
        assert shap_values._rows.values(0)[1] == 1


def test_intervals_cut_at_other_edges_are_refused():
    ages = np.arange(40.0)
    model = DecisionTreeClassifier().fit(pd.DataFrame({"age": pd.qcut(ages, 4)}), ages // 10)
    with pytest.raises(ValueError, match="training data's edges"):
        model.predict(pd.DataFrame({"age": pd.qcut(ages + 1, 4)}))
    beyond, missing = pd.cut([70], [60, 80]), pd.cut([0], [60, 80])
    assert len({model.predict(pd.DataFrame({"age": age}))[0] for age in (beyond, missing)}) == 1


def test_periods_in_arrow_are_their_starts():
    months = pd.period_range("2020-01", periods=3, freq="M")
    model = DecisionTreeClassifier().fit(pa.table(pd.DataFrame({"t": months})), [0, 1, 2])
    for times in (months.asfreq("D", "start"), months.to_timestamp()):
        assert model.predict(pa.table(pd.DataFrame({"t": times}))).tolist() == [0, 1, 2]


def test_an_unsigned_zero_is_over_the_lowest_threshold():
    model = DecisionTreeClassifier().fit(np.array([[-(2**63)], [2 - 2**63]]), [0, 1])
    assert model.predict(np.zeros((1, 1), np.uint64)).tolist() == [1]
    assert model.predict(np.array([[-(2**63)]])).tolist() == [0]


def test_a_list_of_masked_rows_keeps_its_masks():
    model = DecisionTreeClassifier().fit([[0.0], [1.0], [np.nan]], [0, 1, 2])
    rows = np.ma.masked_array([[0.0], [1.0], [0.0]], [[False], [False], [True]])
    assert model.predict(list(rows)).tolist() == [0, 1, 2]


def test_labels_that_differ_in_a_last_nul():
    labels = ["a", "a\0", "b"]
    assert DecisionTreeClassifier().fit([[0], [1], [2]], labels).classes_.tolist() == labels
