"""What a user does with a booster besides fitting it."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from subprocess import TimeoutExpired

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss

import fasttree as ft
from fasttree.model.number_head import NumberHead
from fasttree.runtime import threads, tuning
from tests.helpers.boosters import answers, booster, boosting_problem, each_loss
from tests.helpers.damage import assert_refused, kept
from tests.helpers.model_kinds import mixed_table
from tests.helpers.processes import posix_only, python

INTERRUPTED = """
import signal
import numpy as np
from fasttree import HistGradientBoostingRegressor

signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((100_000, 5))
model = HistGradientBoostingRegressor(max_iter=2, early_stopping=False).fit(X, X[:, 0])
try:
    print("fitting", flush=True)
    model.set_params(max_iter=10**6).fit(X, X[:, 0])
except KeyboardInterrupt:
    print("interrupted", model.n_iter_)
"""


def paths(tree):
    """The columns above each leaf."""
    above = [set()]
    for parent in tree.parents[1:]:
        above.append(above[parent] | {tree.feature[parent]})
    return [above[leaf] for leaf in tree.leaves]


@each_loss
def test_the_last_stage_is_the_model_and_any_stage_a_shorter_fit(loss):
    X, y = boosting_problem(loss, 400)
    model, shorter = booster(loss).fit(X, y), booster(loss, max_iter=2).fit(X, y)
    for name in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, name):
            stages = list(getattr(model, f"staged_{name}")(X))
            assert len(stages) == model.n_iter_ == 5
            assert_array_equal(stages[-1], getattr(model, name)(X))
            assert_array_equal(stages[1], getattr(shorter, name)(X))


def test_the_trees_add_up_to_the_scores():
    X, y = mixed_table()
    model = booster("multiclass").fit(X, y)
    assert len(model) == len(list(model)) == 15 == model.apply(X).shape[1]
    added = sum(tree.predict(X) for tree in model[:, 1])
    assert np.ptp(model.decision_function(X)[:, 1] - added) < 1e-12
    assert model[4].to_text() == model[1, 1].to_text() != model[-1].to_text()
    assert_array_equal(model[4].apply(X), model.apply(X)[:, 4])


def test_importances_are_shares_of_the_loss_removed():
    X = np.array([[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5]] * 20)
    model = booster("squared_error", l2_regularization=0).fit(X, 3 * X[:, 0] + X[:, 1])
    assert_allclose(model.feature_importances_, [0.9, 0.1, 0], atol=1e-4)
    assert_allclose(model[0].tree_.impurity[0], -model.train_score_[0], rtol=1e-4)


@pytest.mark.parametrize(
    ("constraint", "is_allowed"),
    [
        ("no_interactions", lambda path: len(path) == 1),
        ("pairwise", lambda path: len(path) <= 2),
        ([["a", "e"], ["b", 0]], lambda path: any(path <= own for own in ({0, 4}, {0, 1}, {2, 3}))),
    ],
)
def test_interaction_constraints(constraint, is_allowed):
    X, y = boosting_problem("squared_error", 2000)
    X = pd.DataFrame(X, columns=list("abcde"))
    for given, holds in [(constraint, True), (None, False)]:
        model = booster("squared_error", interaction_cst=given, max_iter=20).fit(X, y)
        assert all(is_allowed(path) for tree in model for path in paths(tree.tree_)) == holds


def test_integers_that_cannot_all_be_positions_are_labels():
    X, y = boosting_problem("binary", 300)
    frame = pd.DataFrame(X, columns=[1, 2, 3, 4, 2024])
    by_label = booster("binary", interaction_cst=[[1, 2024]]).fit(frame, y)
    by_position = booster("binary", interaction_cst=[[0, 4]]).fit(X, y)
    assert_array_equal(answers(by_label, frame), answers(by_position, X))


def test_limits_and_draws():
    X, y = boosting_problem("binary", 4000)
    model = booster("binary", subsample=0.25, max_features=0.2, max_iter=40, max_leaf_nodes=None)
    trees = [view.tree_ for view in model.set_params(max_depth=6).fit(X, y)]
    assert np.mean([tree.n_node_samples[0] for tree in trees]) == pytest.approx(1000, abs=20)
    assert min(tree.leaf_rows.min() for tree in trees) == 9
    assert max(tree.max_depth for tree in trees) == 6
    assert {tree.feature[0] for tree in trees} >= set(range(5))
    before = answers(model, X)
    assert not np.array_equal(answers(model.set_params(random_state=1).fit(X, y), X), before)


def test_class_weights_multiply_sample_weights():
    X, y = boosting_problem("binary", 500)
    weighted = booster("binary", class_weight={1: 3}).fit(X, y)
    assert_array_equal(answers(weighted, X), answers(booster("binary").fit(X, y, 1 + 2 * y), X))


def test_given_rows_stop_it_at_their_best_round():
    X, y = mixed_table(300)
    X_val, y_val = mixed_table(200, seed=1)
    whole = booster("multiclass", max_iter=60).fit(X, y)
    losses = [log_loss(y_val, shares) for shares in whole.staged_predict_proba(X_val)]
    model = booster("multiclass", max_iter=60, early_stopping="auto", n_iter_no_change=20)
    model.fit(X, y, X_val=X_val.iloc[:, ::-1], y_val=y_val)
    assert model.n_iter_ == 1 + np.argmin(losses) < 40
    assert_allclose(-model.validation_score_[1:], losses[: model.n_iter_])
    lines = model.plot_learning_curve().get_lines()
    assert_array_equal(lines[1].get_ydata(), -model.validation_score_)


def test_a_warm_start_goes_on_with_given_rows_and_never_holds_rows_back():
    X, y = boosting_problem("binary", 900)
    rows, given = (X[:600], y[:600]), {"X_val": X[600:], "y_val": y[600:]}
    model = booster("binary", max_iter=2, warm_start=True, early_stopping=True).fit(*rows, **given)
    model.set_params(max_iter=5).fit(*rows, **given)
    whole = booster("binary", early_stopping=True).fit(*rows, **given)
    assert_array_equal(model.validation_score_, whole.validation_score_)
    with pytest.raises(ValueError, match="none can be held back"):
        model.set_params(max_iter=9).fit(*rows)
    with pytest.raises(ValueError, match="at least the 5 rounds"):
        model.set_params(max_iter=3, early_stopping=False).fit(*rows)


def test_stopping_on_the_training_loss():
    X, y = boosting_problem("squared_error", 300)
    options = {"validation_fraction": None, "early_stopping": True, "tol": 0.01, "max_iter": 999}
    model = booster("squared_error", **options).fit(X, y)
    assert 3 < model.n_iter_ < 30
    assert not len(model.validation_score_)


def test_the_progress_bar_shows_the_loss(capsys):
    model = booster("binary", verbose=True).fit(*boosting_problem("binary", 200))
    assert f"loss {-model.train_score_[-1]:.5g}" in capsys.readouterr().err


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_table_of_zeros(convert):
    X, y = boosting_problem("binary", 500)
    model = booster("binary").fit(convert(np.zeros_like(X)), y)
    assert_allclose(answers(model, X)[:, 1], y.mean(), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("loss", "hinge"), ("learning_rate", 0), ("learning_rate", "fast"), ("max_iter", 0)],
        *[("max_leaf_nodes", 1), ("max_depth", 0), ("min_samples_leaf", 0.5), ("tol", -1)],
        *[("l2_regularization", -1), ("l2_regularization", np.inf), ("max_features", 2)],
        *[("subsample", 0), ("early_stopping", "yes"), ("validation_fraction", 1.0)],
        *[("n_iter_no_change", 0), ("interaction_cst", [0, 1]), ("interaction_cst", [[9]])],
        *[("monotonic_cst", [1]), ("quantile", 1), ("quantile", None), ("warm_start", "no")],
    ],
    ids=str,
)
def test_a_bad_parameter_is_named_and_leaves_the_model(name, value):
    X, y = boosting_problem("quantile", 100)
    model = booster("quantile").fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X, y)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    ("loss", "y", "given", "match"),
    [
        ("gamma", [1, 0, 2], {}, "row 1"),
        ("poisson", [1, 2, -1], {}, "row 2"),
        ("poisson", [0, 0, 0], {}, "positive sum"),
        ("squared_error", [1, np.nan, 2], {}, "row 1"),
        ("squared_error", np.ones((3, 2)), {}, "2 columns"),
        ("gamma", [1, 2, 3], {"X_val": [[0]], "y_val": [0]}, "y_val.*row 0"),
        ("binary", [0, 1, 0], {"X_val": [[0]], "y_val": [2]}, "y_val.*not there before"),
        ("binary", [0, 1, 0], {"X_val": [[0]]}, "go together"),
    ],
)
def test_bad_targets_are_named(loss, y, given, match):
    with pytest.raises(ValueError, match=match):
        booster(loss, early_stopping="auto").fit([[0], [1], [2]], y, **given)


def test_dask_is_refused_by_name():
    array = pytest.importorskip("dask.array")
    with pytest.raises(TypeError, match="HistGradientBoostingClassifier cannot be fitted on Dask"):
        booster("binary").fit(array.ones((4, 1)), [0, 1, 0, 1])


@each_loss
def test_saved_and_pickled_models_are_whole(loss, tmp_path):
    X, y = boosting_problem(loss, 300)
    model = booster(loss, categorical_features=[4], interaction_cst=[{0, 1}, (4,)]).fit(X, y)
    model.save(tmp_path / "model")
    longer = booster(loss, **model.get_params() | {"max_iter": 7}).fit(X, y)
    for copy in ft.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(answers(copy, X), answers(model, X))
        assert_array_equal(copy.feature_importances_, model.feature_importances_)
        copy.set_params(warm_start=True, max_iter=7).fit(X, y)
        assert_array_equal(answers(copy, X), answers(longer, X))


def test_damaged_files_are_refused(tmp_path):
    path, trees = tmp_path / "model", ft.load(kept("booster"))._model.trees
    assert_refused("booster", path, "base", base=np.zeros(2))
    assert_refused("booster", path, "base", base=np.full(3, np.nan))
    assert_refused("booster", path, "last round", trees=trees[:-1])
    assert_refused(
        "booster", path, "other outputs", trees=ft.load(kept("extra_trees"))._model.trees
    )
    assert_refused(
        "booster", path, "other columns", trees=[replace(t, n_features=9) for t in trees]
    )
    assert_refused("regression_booster", path, "link", head=NumberHead(1))


def test_threads_that_never_start_or_are_too_many_hold_nothing_up(monkeypatch):
    X, y = boosting_problem("binary", 9000)
    expected = answers(booster("binary", n_jobs=1).fit(X, y), X)
    monkeypatch.setattr(tuning, "TUNING", replace(tuning.TUNING, boosting_shard_cost=0))
    with ThreadPoolExecutor(3) as pool:
        for model in pool.map(lambda _: booster("binary", n_jobs=8).fit(X, y), range(3)):
            assert_array_equal(answers(model, X), expected)
    monkeypatch.setattr(threads, "_pool", lambda: pool)  # which has shut down
    assert_array_equal(answers(booster("binary", n_jobs=8).fit(X, y), X), expected)


@posix_only
def test_ctrl_c_leaves_the_model():
    with python("-c", INTERRUPTED) as process:
        assert process.stdout.readline() == "fitting\n"
        with pytest.raises(TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "interrupted 2\n"
