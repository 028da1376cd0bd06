"""A small table with every type of column, and one model of each kind for it."""

import numpy as np
import pandas as pd

import fasttree as ft

COSTS = [[0, 1, 4], [3, 0, 1], [1, 2, 0]]
SIZES = pd.CategoricalDtype(["small", "medium", "large", "huge"], ordered=True)

KINDS = {
    "tree": lambda: ft.DecisionTreeClassifier(cost_matrix=COSTS, prior=1.5),
    "id3": ft.ID3Classifier,
    "c45": ft.C45Classifier,
    "forest": lambda: ft.RandomForestClassifier(5, oob_score=True, random_state=0),
    "extra_trees": lambda: ft.ExtraTreesClassifier(3, voting="hard", random_state=0),
    "rules": ft.RuleListClassifier,
    "optimal": ft.OptimalTreeClassifier,
}

REGRESSORS = {
    "regression_tree": lambda: ft.DecisionTreeRegressor(max_depth=5, monotonic_cst={"dose": 1}),
    "regression_forest": lambda: ft.RandomForestRegressor(
        4, max_depth=4, oob_score=True, random_state=0
    ),
    "regression_extra_trees": lambda: ft.ExtraTreesRegressor(3, max_depth=4, random_state=0),
}


def mixed_table(rows=150, seed=0):
    """Return the table and three classes."""
    X, risk = mixed_numbers(rows, seed)
    return X, np.array(["low", "mid", "top"])[np.digitize(risk, [2, 3.5])]


def mixed_numbers(rows=150, seed=0):
    """Return the table and a number a row. RandomState's stream is the same in every NumPy."""
    rng = np.random.RandomState(seed)
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=rows),
            "visits": rng.randint(9, size=rows).astype(float),
            "ward": rng.choice(["east", "north", "south", "west", "o'clock"], rows),
            "size": pd.Categorical.from_codes(rng.randint(4, size=rows), dtype=SIZES),
            "seen": pd.to_datetime(rng.randint(10**8, size=rows), unit="s").as_unit("us"),
            "smokes": rng.rand(rows) < 0.5,
        }
    )
    risk = X["dose"] + X["ward"].isin(["east", "south"]) * 2 + X["size"].cat.codes / 2
    risk += X["smokes"] + (X["seen"].dt.year - 1970) / 2 + rng.normal(size=rows) / 2
    for name in X.columns[:-1]:
        X[name] = X[name].mask(rng.rand(rows) < 0.1)
    return X, risk.to_numpy()
