"""What a user does with SHAP values: frames, the shap package, and plots."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from tests.explain.conftest import AWKWARD
from tests.helpers.model_kinds import mixed_table

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def two_classes(patients):
    X, y = patients
    model, X = ft.DecisionTreeClassifier(max_depth=5).fit(X, y), X.set_axis(X.index + 1000)
    X.iloc[0] = [71.25, "attic", np.nan]
    return model, X, model.shap_values(X)


@pytest.fixture
def three_classes():
    X, y = mixed_table()
    model = ft.RandomForestClassifier(4, random_state=0).fit(X, y)
    return model, X, model.shap_values(X)


def labels(ax):
    ax.figure.canvas.draw()
    return [label.get_text() for label in ax.get_yticklabels()]


def test_frames(two_classes, three_classes):
    _, X, result = two_classes
    expected = pd.DataFrame(result.values[:, :, 1], X.index, X.columns)
    pd.testing.assert_frame_equal(result.to_frame(), expected)
    assert_array_equal(result.to_frame("polars", output="ill").to_numpy(), result.values[:, :, 0])
    assert_array_equal(np.asarray(result), result.values)
    assert repr(result).splitlines()[0] == "SHAP values of 300 rows, for P(well)"
    result = three_classes[2]
    assert_array_equal(result.to_frame()["ward: P(top)"], result.values[:, 2, 2])
    assert result.to_frame("pyarrow").shape == (150, 18)


def test_targets_go_by_name(patients):
    X = patients[0]
    y = pd.DataFrame({"stay": X["age"] / 9, "cost": 900.0 * (X["ward"] == "east")})
    result = ft.DecisionTreeRegressor().fit(X, y).shap_values(X)
    assert_array_equal(result.to_frame(output="cost"), result.values[:, :, 1])
    assert result.to_frame().shape == (300, 6)
    assert result.plot(column="ward").get_xlabel() == "effect on prediction cost"
    alone = ft.DecisionTreeRegressor().fit(X, y["stay"]).shap_values(X)
    assert labels(alone.plot(row=0))[0].startswith("age = ")
    assert alone.base_values.shape == (300,)


def test_the_shap_package_draws_them(three_classes):
    shap = pytest.importorskip("shap")
    _, X, result = three_classes
    explanation = result.to_shap()[:, :, "top"]
    assert_array_equal(explanation.values, result.values[:, :, 2])
    assert_array_equal(explanation.base_values, result.base_values[:, 2])
    assert_array_equal(explanation.data[:, 0], X["dose"])
    assert explanation.display_data[:, 2].tolist() == X["ward"].fillna("missing").tolist()
    shap.plots.beeswarm(explanation, show=False)
    shap.plots.waterfall(explanation[0], show=False)
    shap.plots.scatter(explanation[:, "dose"], show=False)


def test_the_plot_of_all_columns(two_classes, three_classes):
    result = two_classes[2]
    ax = result.plot(max_columns=2)
    assert labels(ax) == ["age", "ward"]
    assert_array_equal(
        np.sort(ax.collections[1].get_offsets()[:, 0]), np.sort(result.values[:, 1, 1])
    )
    result = three_classes[2]
    ax = result.plot()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == result.output_names
    assert_allclose(sum(bar.get_width() for bar in ax.patches), abs(result.values).mean(0).sum())


def test_the_plot_of_a_row_steps_from_the_base_to_the_prediction(two_classes, three_classes):
    model, X, result = two_classes
    assert set(labels(result.plot(row=0))) == {"age = 71.25", "ward = attic", "dose is missing"}
    ax = result.plot(row=-1, max_columns=1, output="ill")
    top, bottom = ax.patches
    assert labels(ax)[1] == "2 other columns"
    assert_allclose(bottom.get_x(), result.base_values[0, 0])
    assert_allclose(top.get_x() + top.get_width(), model.predict_proba(X)[-1, 0], atol=1e-6)
    model, X, result = three_classes
    row = np.argmax(model.predict_proba(X)[:, 1])
    assert result.plot(row=row).get_xlabel() == "P(mid)"


def test_the_plot_of_a_column(three_classes):
    _, X, result = three_classes
    ax = result.plot(column="dose", output="top")
    drawn, is_known = ax.collections[0].get_offsets().tolist(), X["dose"].notna()
    assert sorted(drawn) == sorted(np.c_[X["dose"], result.values[:, 0, 2]][is_known].tolist())
    assert len(ax.lines[0].get_ydata()) == (~is_known).sum()
    assert labels(result.plot(column="size")) == ["small", "medium", "large", "huge", "(missing)"]
    assert labels(result.plot(column=-1)) == ["False", "True"]
    assert len(labels(result.plot(column="ward"))) == 6
    ax = result.plot(column="seen")
    ax.figure.canvas.draw()
    assert ax.get_xticklabels()[1].get_text().startswith("1970")


def test_users_text_stays_text():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"$a^$": rng.choice(AWKWARD, 400), "$b_$": rng.random(400)})
    y = np.array([f"${k}^$" for k in range(14)])[rng.integers(14, size=400)]
    result = ft.DecisionTreeClassifier(max_depth=4).fit(X, y).shap_values(X)
    assert set(labels(result.plot())) == set(X.columns)
    for choice in [{"output": "$3^$"}, {"row": 0}, {"column": 0}, {"column": 1}]:
        labels(result.plot(**choice))  # a formula like these would not parse


def test_times_are_worded_as_thresholds_are():
    noon = pd.to_datetime(["2020-01-04 12:00", None]).tz_localize("Asia/Tokyo")
    X = pd.DataFrame({"at": noon, "wait": pd.to_timedelta([-(10**9) - 1, 0], "ns")})
    result = ft.DecisionTreeClassifier().fit(X, [0, 1]).shap_values(X)
    expected = {"at = 2020-01-04 12:00:00+09:00 Asia/Tokyo", "wait = -0:00:01.000000001"}
    assert set(labels(result.plot(row=0))) == expected
    assert "at is missing" in labels(result.plot(row=1))


def test_values_keep_their_rows_when_the_table_changes(two_classes):
    _, X, result = two_classes
    index = X.index
    X.index = index[::-1]
    X["age"] = 0.0
    assert result.to_frame().index.equals(index)
    assert "age = 71.25" in labels(result.plot(row=0))


def test_plots_of_one_row_and_of_no_effect():
    X = pd.DataFrame({"a": [np.nan] * 2, "b": ["u", "u"], "c": pd.to_timedelta([1, 1], "s")})
    result = ft.DecisionTreeClassifier().fit(X, [0, 1]).shap_values(X[:1])
    for choice in [{}, {"row": 0}, {"column": "a"}, {"column": "b"}, {"column": "c"}]:
        assert labels(result.plot(**choice))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"row": 300}, "from 0 to 299"),
        ({"column": "height"}, "'age', 'ward', 'dose'"),
        ({"output": 1}, "'ill', 'well'"),
        ({"row": 0, "column": 0}, "not both"),
        ({"max_columns": 0}, "at least 1"),
    ],
)
def test_bad_choices(two_classes, choice, message):
    with pytest.raises(ValueError, match=message):
        two_classes[2].plot(**choice)
