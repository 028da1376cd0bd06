"""What users do before and after a fit: queries that move rows, and the model's other methods."""

import re
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import DecisionTreeClassifier, RandomForestClassifier
from tests.conftest import assert_identical, fit, smooth_problem

ROWS = 400


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.random(ROWS),
            "branch": rng.integers(20, size=ROWS),
            "purpose": rng.choice(["car", "house", "boat"], ROWS),
            "unknown": np.nan,
        }
    )
    is_repaid = (frame["income"] > 0.5) ^ (frame["purpose"] == "car")
    return frame.assign(repaid=np.where(is_repaid, "yes", "no"))


def split(frame):
    return frame.drop(columns="repaid"), frame["repaid"]


def test_the_example_in_the_docs(loans, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "dask.md").read_text(encoding="utf-8")
    (example,) = re.findall("```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    dd.from_pandas(loans, 3).to_parquet("loans")
    exec(example, {})
    assert capsys.readouterr().out == "1.0\n"
    scored = pd.read_parquet("scored")
    assert scored["expected"].tolist() == scored["repaid"].tolist() == loans["repaid"].tolist()


def _reordered_anew(part):
    """As a shuffle may do."""
    return part.sample(frac=1).reset_index(drop=True)


_BRANCHES = pd.DataFrame({"branch": range(20), "staff": np.arange(20) % 3})

QUERIES = {
    "filtered": lambda frame: frame[frame["branch"] > 3].repartition(npartitions=7),
    "unknown categories": lambda frame: frame.astype({"purpose": "category", "repaid": "category"}),
    "indexed": lambda frame: frame.set_index("branch"),
    "merged": lambda frame: frame.merge(dd.from_pandas(_BRANCHES, 3), broadcast=False),
    "in any order": lambda frame: frame.map_partitions(_reordered_anew),
    "one class": lambda frame: frame[frame["repaid"] == "no"],
    "one row": lambda frame: frame.head(1, compute=False),
}


@pytest.mark.parametrize("memory", [None, "20 kB"])
@pytest.mark.parametrize("query", QUERIES)
def test_rows_keep_their_labels(loans, query, memory):
    frame = QUERIES[query](dd.from_pandas(loans, 4))
    with dask.config.set({"fasttree.memory": memory}):
        model = fit(*split(frame))
    assert_identical(model, fit(*split(frame.compute())))
    assert model.score(*split(frame)) == 1


def test_labels_in_another_order_are_an_error(loans):
    X, y = split(dd.from_pandas(loans, 4))
    with pytest.raises(ValueError, match="X and y have the same index in different orders"):
        fit(X, y.map_partitions(lambda part: part[::-1]))
    assert_identical(fit(X, y.reset_index(drop=True)), fit(X, y))


def test_lazy_values_that_are_not_columns(loans):
    X, y = split(dd.from_pandas(loans, 4))
    with pytest.raises(TypeError, match="y is a Dask Delayed"):
        fit(X, dask.delayed(loans["repaid"]))
    with pytest.raises(TypeError, match="sample_weight is a Dask Scalar"):
        fit(X, y, X["income"].mean())


def test_a_class_of_no_weight_brings_no_levels(loans):
    frame = loans.copy()
    frame.loc[:50, ["purpose", "repaid"]] = "bicycle", "pending"
    options = {"class_weight": {"pending": 0}}
    assert_identical(
        fit(*split(dd.from_pandas(frame, 4)), **options), fit(*split(frame), **options)
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-200, 1])
def test_pruning_ignores_the_scale_of_weights(scale):
    X, y = smooth_problem(ROWS)
    weights = np.linspace(0.1, 1, ROWS) * scale
    model = fit(da.from_array(X, 100), y, weights, pruning="pessimistic")
    expected = fit(X, y, weights, pruning="pessimistic")
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.filterwarnings("error")
def test_log_probabilities_are_lazy_and_quiet():
    X, y = smooth_problem(100)
    model = fit(X, y)
    for lazy in (da.from_array(X, 40), dd.from_pandas(pd.DataFrame(X), 3)):
        assert_array_equal(model.predict_log_proba(lazy).compute(), model.predict_log_proba(X))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (DecisionTreeClassifier(), "decision_path"),
        (DecisionTreeClassifier(), "explain"),
        (DecisionTreeClassifier(), "to_sklearn"),
        (RandomForestClassifier(2), "decision_path"),
    ],
)
def test_methods_that_need_the_rows_ask_for_them(model, method):
    X, y = smooth_problem(100)
    with pytest.raises(TypeError, match="Collect it first"):
        getattr(model.fit(X, y), method)(da.from_array(X, 40))


def test_a_forest_grows_on_in_memory_but_has_no_bags(loans):
    forest = RandomForestClassifier(2, random_state=0).fit(*split(dd.from_pandas(loans, 4)))
    X, y = split(loans)
    with pytest.raises(ValueError, match="A fit on Dask"):
        forest.oob_permutation_importance(X, y)
    leaves = forest.apply(X)
    forest.set_params(warm_start=True, n_estimators=3).fit(X, y)
    assert_array_equal(forest.apply(X)[:, :-1], leaves)
