"""A loaded model is the saved one."""

import datetime as dt
import enum
import json
import uuid
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold

import fasttree as ft
from fasttree.learners.estimator import Estimator
from fasttree.learners.saved.estimators import ESTIMATORS
from tests.conftest import column, fit, fit_problem, make_problem
from tests.helpers.model_kinds import KINDS, REGRESSORS, mixed_numbers, mixed_table
from tests.helpers.processes import output, python
from tests.saving.keep import KEPT, answers

PARIS = ZoneInfo("Europe/Paris")
VALUES = {
    "text": ["", "a,'\"\n<b>$x$\0", "日本語", "\ud800"],
    "bytes": [b"\xff", b""],
    "mixed": [1, "1", 2**70, (1, "a"), frozenset([2])],
    "bool": [False, True],
    "decimal": [Decimal("1.10"), Decimal(2)],
    "fraction": [Fraction(1, 3), Fraction(2)],
    "uuid": [uuid.UUID(int=1), uuid.UUID(int=2)],
    "date": [dt.date(2020, 1, 1), dt.date(1, 1, 1)],
    "datetime": [dt.datetime(2020, 1, 1, 1, 1, 1, 1), dt.datetime(2021, 1, 1)],
    "zoned": [dt.datetime(2020, 1, 1, tzinfo=PARIS), dt.datetime(2020, 7, 1, tzinfo=PARIS)],
    "time": [dt.time(1, 2), dt.time(3, 4, 5, 6)],
    "timedelta": [dt.timedelta(-1, 2, 3), dt.timedelta(4)],
    "timestamp": [pd.Timestamp(1, tz="UTC"), pd.Timestamp(2, tz="UTC")],
    "pandas timedelta": [pd.Timedelta(1), pd.Timedelta(2)],
    "datetime64": [np.datetime64(1, "ns"), np.datetime64(2, "ns")],
    "interval": [pd.Interval(0, 0.5), pd.Interval(0.5, np.inf)],
    "period": [pd.Period("2020-01", "M"), pd.Period("2020-02", "M")],
}


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(model):
        model.save(tmp_path / "model")
        return ft.load(tmp_path / "model")

    return reloaded


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind(kind, reloaded):
    model = KINDS[kind]().fit(*mixed_table())
    loaded, (X, _) = reloaded(model), mixed_table(seed=1)
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.fit_seconds_ == model.fit_seconds_
    for method in ("predict", "predict_proba", "apply"):
        assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X), strict=True)
    if hasattr(model, "to_text"):
        assert loaded.to_text() == model.to_text()


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("outputs", [1, 2])
def test_every_regressor(kind, outputs, reloaded):
    (X, y), model = mixed_numbers(), REGRESSORS[kind]()
    if outputs == 2:
        y, model.monotonic_cst = pd.DataFrame({"risk": y, "cost": y**2}), None
    loaded = reloaded(model.fit(X, y, np.linspace(0.1, 2, len(y))))
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    first, again = (getattr(one, "estimators_", [one])[0] for one in (model, loaded))
    assert again.to_text() == first.to_text()


def test_every_public_estimator_can_be_saved_and_has_a_kept_file():
    public = [getattr(ft, name) for name in ft.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Estimator)}
    assert kinds == {kind for kind, _, _ in ESTIMATORS.values()}
    assert kinds == {type(ft.load(path)) for path in KEPT.glob("*.fasttree")}


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.fasttree")), ids=lambda path: path.stem)
def test_kept_files_give_the_answers_that_they_gave(path):
    now, then = answers(ft.load(path)), json.loads(path.with_suffix(".json").read_text())
    assert now.pop("labels", None) == then.pop("labels", None)
    (name,) = then
    assert_allclose(now[name], then[name], atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_the_checks_accept_whatever_is_grown(seed, reloaded):
    problem = make_problem(seed, 200, levels=[3, 80], missing=0.2, weights="whole")
    missing = ["learn", "most_common", "fractional"][seed % 3]
    split, pruning = ["binary", "multiway"][seed % 2], [None, "reduced_error"][seed // 6]
    model = fit_problem(problem, missing=missing, categorical_split=split, pruning=pruning)
    assert_array_equal(reloaded(model).predict_proba(problem.X), model.predict_proba(problem.X))


@pytest.mark.parametrize("name", VALUES)
def test_levels_and_labels(name, reloaded):
    y = np.fromiter(VALUES[name], object)
    X = pd.DataFrame({"a\n'": pd.Series(y, dtype=object)})
    model = fit(X, y, categorical_features=[0])
    loaded = reloaded(model)
    assert list(map(repr, loaded.predict(X))) == list(map(repr, model.predict(X)))
    assert repr(loaded._model.schema) == repr(model._model.schema)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "U3", "S3", "T", "M8[D]", "m8[s]"])
def test_labels_keep_their_dtype(dtype, reloaded):
    model = fit([[0], [1]], np.array([0, 1]).astype(dtype))
    assert_array_equal(reloaded(model).classes_, model.classes_, strict=True)


def test_parameters(reloaded):
    X, y = mixed_table()
    model = fit(
        X,
        y,
        max_depth=np.int64(3),
        class_weight={"low": 2, np.str_("top"): np.float32(3)},
        categorical_features=pd.Index(["ward", "visits"]),
        cost_matrix=pd.DataFrame(1 - np.eye(3)),
        prior=(1, 2.0, 3),
        max_features=2,
        random_state=np.random.RandomState(0),
        pruning="cost_complexity",
        cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0),
    )
    loaded = reloaded(model)
    assert loaded.ccp_alpha_ == model.ccp_alpha_
    assert (loaded.class_weight, loaded.prior) == (model.class_weight, model.prior)
    assert repr(loaded.cv) == repr(model.cv)
    assert loaded.fit(X, y).to_text() == model.fit(X, y).to_text()


def test_a_loaded_forest_grows_on_and_knows_its_bags(reloaded):
    X, y = mixed_table()
    settings = {"oob_score": balanced_accuracy_score, "voting": "weighted", "random_state": 0}
    model = ft.RandomForestClassifier(8, warm_start=True, max_samples=0.5, **settings).fit(X, y)
    loaded = reloaded(model)
    assert_array_equal(loaded.oob_decision_function_, model.oob_decision_function_)
    for forest in (loaded, model):
        forest.set_params(n_estimators=12).fit(X, y)
    assert loaded.oob_score_ == model.oob_score_
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_equal(loaded.oob_permutation_importance(X, y), model.oob_permutation_importance(X, y))
    assert reloaded(model.estimators_[0]).to_text() == model.estimators_[0].to_text()


def test_a_function_of_the_users_is_left_out_with_a_warning(reloaded):
    model = ft.RandomForestClassifier(9, oob_score=lambda true, predicted: 0.25)
    with pytest.warns(UserWarning, match="oob_score: .* cannot be saved"):
        loaded = reloaded(model.fit(*mixed_table()))
    assert (loaded.oob_score, loaded.oob_score_) == (False, 0.25)


@pytest.mark.parametrize("rows", [1, 5001])
def test_no_split_and_5000_deep(rows, reloaded):
    X, y = column(range(rows)) + 2**60, np.arange(rows) % 2
    assert_array_equal(reloaded(fit(X, y)).predict(X), y)


def test_what_cannot_be_saved_leaves_the_file_alone(tmp_path):
    class Own(ft.DecisionTreeClassifier):
        pass

    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        ft.DecisionTreeClassifier().save(path)
    with pytest.raises(TypeError, match="not Own"):
        Own().fit([[0]], [0]).save(path)
    with pytest.raises(TypeError, match="of type Colour, cannot be saved"):
        fit([[0], [1]], list(enum.Enum("Colour", "red green"))).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_plain_model_needs_none_of_the_slow_imports(tmp_path):
    program = f"""
import sys, fasttree
fasttree.DecisionTreeClassifier().fit([[0], [1]], [0, 1]).save({str(tmp_path / "model")!r})
fasttree.load({str(tmp_path / "model")!r})
print([name for name in ("sklearn.metrics", "sklearn.model_selection") if name in sys.modules])
"""
    with python("-c", program) as process:
        assert output(process).strip() == "[]"


def test_a_kept_forest_still_knows_its_bags():
    forest = ft.load(KEPT / "forest-format1.fasttree")
    X, y = mixed_table()
    fresh = KINDS["forest"]().fit(X, y)
    assert np.array_equal(forest.estimators_samples(y), fresh.estimators_samples(y))
