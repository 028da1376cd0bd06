"""Cases with known answers. Most are faults that users of other boosters have reported."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from fasttree import HistGradientBoostingClassifier as Classifier
from fasttree import HistGradientBoostingRegressor as Regressor
from tests.conftest import assert_probabilities, column
from tests.helpers.boosters import answers, booster, boosting_problem, each_loss, staged_scores


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_class_in_the_top_of_a_column_is_found(rng):
    X = rng.random((100_000, 2))
    y = X[:, 0] >= np.sort(X[:, 0])[-50]
    assert_array_equal(Classifier(random_state=0).fit(X, y).predict(X), y)


@pytest.mark.parametrize("dtype", ["f8", "i8", "M8[s]"])
@pytest.mark.parametrize("step", [300, 12_345])
def test_a_step_between_timestamps_a_second_apart_is_found(dtype, step, rng):
    seconds = rng.permutation(30_000)
    X, y = column(1_700_000_000 + seconds, dtype), seconds > step
    assert_array_equal(booster("binary", max_iter=20).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    "values",
    [
        np.sinh(np.linspace(-700, 700, 3000)),
        2**63 - 3000 + np.arange(3000),
        np.arange(1, 3001) + np.iinfo(np.int64).min,
    ],
    ids=["floats", "largest", "smallest"],
)
def test_the_threshold_is_midway_between_the_values_beside_a_step(values):
    X, y = column(values), np.arange(3000) > 1501
    stump = booster("squared_error", max_iter=1, learning_rate=1, l2_regularization=0).fit(X, y)
    assert_allclose(stump.predict(X), y, atol=1e-3)
    assert values[1501] <= stump[0].tree_.exact_threshold(0) < values[1502]
    assert_allclose(stump[0].tree_.threshold[0], values[1501] / 2 + values[1502] / 2)


def test_rare_values_of_a_column_of_few_stay_apart(rng):
    x = np.zeros(200_000)
    x[rng.choice(len(x), 300, replace=False)] = np.arange(300) // 3 + 1
    model = booster("binary", max_iter=8, max_leaf_nodes=128, min_samples_leaf=1)
    assert_array_equal(model.fit(column(x), x % 2).predict(column(range(101))), np.arange(101) % 2)


@pytest.mark.parametrize("l2", [0.0, 1.0])
def test_classes_of_ten_rows_do_not_diverge(l2, rng):
    y = np.repeat(np.arange(8), [15_000, 5000, 100, 10, 10, 10, 10, 10])
    X = rng.normal(size=(len(y), 4)) + 2 * rng.normal(size=(8, 4))[y]
    model = booster("multiclass", max_iter=30, l2_regularization=l2).fit(X, y)
    assert (np.diff(model.train_score_) > 0).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_labels_that_can_be_separated_give_finite_scores(n_classes):
    y = np.arange(90) % n_classes
    model = booster("binary", max_iter=300, learning_rate=1, l2_regularization=0).fit(column(y), y)
    assert np.abs(model.decision_function(column(y))).max() < 100
    assert_array_equal(model.predict(column(y)), y)


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_coin_flips_give_about_the_base_rate(n_rows, rng):
    X, y = rng.normal(size=(2 * n_rows, 10)), rng.random(n_rows) < 0.3
    shares = Classifier(random_state=0).fit(X[:n_rows], y).predict_proba(X[n_rows:])[:, 1]
    assert np.abs(shares - y.mean()).mean() < 0.04


@pytest.mark.parametrize("y", [[0] * 10 + [1] * 10, [0] * 15 + [1] * 14 + [2], [7] * 30, [0, 1]])
def test_few_rows_and_few_of_a_class(y):
    model = Classifier(random_state=0).fit(column(y), y)
    assert_probabilities(model.predict_proba(column(y)))
    assert model.predict_proba(column(y)).shape == (len(y), len(set(y)))
    assert_array_equal(model.predict(column(y))[:29], y[:29])


@pytest.mark.parametrize("n_levels", [100, 1500])
def test_many_levels_help_where_they_matter_and_do_little_harm_elsewhere(n_levels, rng):
    n_rows, half = 40 * n_levels, 20 * n_levels
    X = pd.DataFrame(rng.integers(n_levels, size=(n_rows, 2)), columns=["useful", "noise"])
    X = X.assign(x=rng.normal(size=n_rows), id=np.arange(n_rows))
    odds = X["x"] + 1.5 * rng.normal(size=n_levels)[X["useful"]]
    y = (odds + rng.logistic(size=n_rows) > 0).to_numpy()

    def loss(columns, categorical):
        model = Classifier(categorical_features=categorical, random_state=0)
        model.fit(X[columns][:half], y[:half])
        return log_loss(y[half:], model.predict_proba(X[columns][half:]))

    everything = ["x", "useful", "noise", "id"]
    assert loss(everything, everything[1:]) < loss(everything, None)
    assert loss(everything, everything[1:]) < 0.9 * loss(["x"], None)
    assert loss(["x", "noise", "id"], ["noise", "id"]) < 1.02 * loss(["x"], None)


def test_early_stopping_judges_by_rows_that_the_trees_never_saw(rng):
    X, y = rng.normal(size=(1000, 5)), rng.normal(size=1000)
    memorising = {"max_leaf_nodes": None, "min_samples_leaf": 1, "max_iter": 50}
    assert booster("squared_error", early_stopping=True, **memorising).fit(X, y).n_iter_ == 1


@each_loss
def test_the_final_trees_are_fitted_to_all_rows(loss):
    X, y = boosting_problem(loss, 600)
    stopped = booster(loss, early_stopping=True, max_iter=500).fit(X, y)
    assert 3 < stopped.n_iter_ < 500
    assert len(stopped.train_score_) == len(stopped.validation_score_) == stopped.n_iter_ + 1
    plain = booster(loss, max_iter=stopped.n_iter_).fit(X, y)
    differences = answers(stopped, X) - answers(plain, X)
    assert np.ptp(differences) < 1e-12 if loss == "quantile" else not differences.any()


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_has_its_share_of_new_targets_under_it(quantile, rng):
    """With so little noise the trees go on until they follow their own rows closely."""
    X = rng.normal(size=(12_000, 6))
    y = np.sin(3 * X).sum(axis=1) + rng.normal(size=len(X)) / 10
    model = Regressor("quantile", quantile=quantile, learning_rate=0.3, random_state=0)
    model.set_params(max_iter=80, early_stopping=True).fit(X[:3000], y[:3000])
    assert abs(np.mean(y[:3000] <= model.predict(X[:3000])) - quantile) > 0.03
    assert np.mean(y[3000:] <= model.predict(X[3000:])) == pytest.approx(quantile, abs=0.025)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_means_of_counts_and_amounts_are_positive(loss, rng):
    X, y = boosting_problem(loss, 500)
    y = np.where(X[:, 0] < 0.5, 0 if loss == "poisson" else 1e-9, y)
    model = booster(loss, max_iter=300, learning_rate=1, l2_regularization=0).fit(X, y)
    predictions = model.predict(rng.normal(size=(500, 5)))
    assert np.isfinite(predictions).all()
    assert predictions.min() > 0


@each_loss
def test_a_warm_start_equals_one_long_fit(loss):
    X, y = boosting_problem(loss, 1500)
    options = {"subsample": 0.8, "max_features": 0.6, "categorical_features": [4]}
    warm = booster(loss, max_iter=50, warm_start=True, **options).fit(X, y)
    warm.set_params(max_iter=100).fit(X, y)
    whole = booster(loss, max_iter=100, **options).fit(X, y)
    assert_array_equal(answers(warm, X), answers(whole, X))
    assert_array_equal(warm.train_score_, whole.train_score_)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "gamma"])
@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_the_targets_scale_changes_nothing(loss, scale):
    X, y = boosting_problem(loss, 1000, n_values=30)
    expected = booster(loss, early_stopping=True).fit(X, y).predict(X)
    found = booster(loss, early_stopping=True).fit(X, y * scale).predict(X)
    assert_allclose(found / scale, expected, rtol=1e-4)


def test_a_large_offset_and_a_constant():
    X, y = boosting_problem("squared_error", 1000, n_values=30)
    expected = booster("squared_error").fit(X, np.rint(9 * y)).predict(X)
    found = booster("squared_error").fit(X, np.rint(9 * y) + 1e12).predict(X)
    assert_allclose(found - 1e12, expected, atol=2e-3)
    assert_array_equal(Regressor().fit(X, np.full(1000, 0.1)).predict(X), 0.1)


@pytest.mark.parametrize("loss", ["binary", "multiclass", "squared_error", "poisson"])
def test_weight_k_equals_k_copies_and_zero_equals_removal(loss, rng):
    (X, y), weights = boosting_problem(loss, 400, n_values=12), rng.integers(4, size=400)
    rows = np.repeat(np.arange(400), weights)
    weighted = booster(loss, min_samples_leaf=1).fit(X, y, weights)
    copied = booster(loss, min_samples_leaf=1).fit(X[rows], y[rows])
    assert_allclose(staged_scores(weighted, X[rows]), staged_scores(copied, X[rows]), atol=1e-3)
    assert weighted[0].tree_.weighted_n_node_samples[0] == len(rows)


@pytest.mark.parametrize("loss", ["binary", "squared_error", "quantile", "poisson"])
@pytest.mark.parametrize(("j", "direction"), [(1, 1), (0, -1)])
def test_no_prediction_moves_the_wrong_way(loss, j, direction):
    X, y = boosting_problem(loss, 3000)
    model = booster(loss, max_iter=30, monotonic_cst={j: direction, 2: 1}, subsample=0.8).fit(X, y)
    grid = np.repeat(X[:100], 200, axis=0)
    grid[:, j] = np.tile(np.linspace(-0.1, 1.1, 200), 100)
    along = answers(model, grid).reshape(100, 200, -1)[:, :, -1]
    assert (direction * np.diff(along) >= 0).all()
    assert np.ptp(along) > 0.1


def test_by_default_the_weights_scale_changes_nothing(rng):
    (X, y), weights = boosting_problem("binary", 300), rng.random(300)
    large, small = (Classifier(random_state=0).fit(X, y, weights * scale) for scale in (1, 2**-30))
    assert_array_equal(small.predict_proba(X), large.predict_proba(X))


def test_classes_of_one_row_each_leave_nothing_to_hold_back():
    model = Classifier(learning_rate=0.5).fit(column(range(25)), range(25))
    assert (model.do_early_stopping_, model.n_iter_) == (False, 20)
    with pytest.raises(ValueError, match="no row to hold back"):
        model.set_params(early_stopping=True).fit(column(range(25)), range(25))


@pytest.mark.parametrize("outlier", [999_999_999, -1e12, 1e30])
def test_outliers_do_not_end_the_search_for_medians(outlier, rng):
    x = rng.normal(size=600)
    y = np.where(np.arange(600) < 5, outlier, x)
    model = Regressor("absolute_error", learning_rate=0.3, max_iter=40, early_stopping=True)
    model.set_params(min_samples_leaf=20, random_state=0).fit(column(x), y)
    assert np.median(np.abs(model.predict(column(x)) - x)) < 0.1
    assert_allclose(-model.train_score_[-1], np.abs(model.predict(column(x)) - y).mean())


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", "gamma"])
def test_the_target_of_a_row_without_weight_changes_nothing(loss):
    (X, y), weights = boosting_problem(loss, 300), np.arange(300) > 0
    plain, odd = (
        booster(loss, early_stopping=True).fit(X, own, weights)
        for own in (y, np.where(weights, y, 1e60))
    )
    assert_array_equal(odd.predict(X), plain.predict(X))


def test_by_default_the_unit_of_exposure_changes_nothing():
    X, counts = boosting_problem("poisson", 300)
    small, large = (
        Regressor("poisson", max_iter=9, random_state=0).fit(X, counts / k, k).predict(X) * k
        for k in (2.0**10, 2.0**25)
    )
    assert_allclose(large, small, rtol=1e-4)
    assert np.ptp(large) > 0.3


def test_gamma_does_not_chase_amounts_that_stand_for_zero():
    X, y = boosting_problem("gamma", 300)
    model = booster("gamma", max_iter=150).fit(X, np.where(X[:, 0] < 0.5, 1e-15, y))
    assert 1e-15 < model.predict(X).min() < 1e-6


def test_one_held_back_row_of_a_rare_class_does_not_end_the_search():
    X = np.random.default_rng(9).normal(size=(20_000, 2))
    y = X[:, 1] > np.sort(X[:, 1])[-11]  # this seed first holds back the lowest of the ten
    assert_array_equal(Classifier(random_state=9).fit(X, y).predict(X), y)


@pytest.mark.parametrize("heavy", [[1e8], [1e12], [1e11, 1e11, 3e11]])
def test_a_few_huge_weights_do_not_silence_the_other_rows(heavy):
    X, y = boosting_problem("squared_error", 1000)
    weights = np.append(heavy, np.ones(len(y) - len(heavy)))
    plain, model = (booster("squared_error", max_iter=60).fit(X, y, w) for w in (None, weights))
    assert model.score(X, y) > plain.score(X, y) - 0.05
    assert_allclose(model.predict(X[: len(heavy)]), y[: len(heavy)], atol=0.01)


def test_one_heavy_row_decides_neither_the_rounds_nor_a_quantiles_shift():
    x, noise = np.random.default_rng(0).normal(size=(2, 1500, 1))
    y, weights = (x + noise).ravel(), np.ones(1500)
    weights[noise.argmin()] = 1e6
    model = booster("quantile", quantile=0.9, max_iter=100, early_stopping=True).fit(x, y, weights)
    assert 0.85 < np.mean(y < model.predict(x)) < 0.95
