"""Write the kept files that are absent: python -m tests.saving.keep

Those that exist stand for users' files, which every later version must open. Never rewrite them.
"""

import json
from pathlib import Path

from sklearn.base import is_regressor

from fasttree import (
    BayesNetworkClassifier,
    DecisionTreeClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    JointClassifier,
    KNeighborsClassifier,
)
from fasttree.saving.archive import FORMAT_VERSION
from tests.helpers.model_kinds import KINDS, REGRESSORS, mixed_numbers, mixed_table

KEPT = Path(__file__).parent / "kept"


def table_for(model, *args):
    X, y = (mixed_numbers if is_regressor(model) else mixed_table)(*args)
    if getattr(model, "monotonic_cst", None) and not is_regressor(model):
        y = y == "top"
    if isinstance(model, KNeighborsClassifier):  # it takes no categories or missing values
        X = X[["dose", "visits", "smokes"]].fillna(0)
    return X, y


def answers(model):
    X, _ = table_for(model, 30, 1)
    if is_regressor(model):
        return {"numbers": model.predict(X).tolist()}
    return {"labels": model.predict(X).tolist(), "probabilities": model.predict_proba(X).tolist()}


if __name__ == "__main__":
    others = {"joint": JointClassifier, "neighbors": KNeighborsClassifier}
    others["monotonic"] = lambda: DecisionTreeClassifier(monotonic_cst={"dose": 1}, prior=2)
    others["booster"] = lambda: HistGradientBoostingClassifier(max_iter=3, random_state=0)
    others["regression_booster"] = lambda: HistGradientBoostingRegressor(max_iter=3, random_state=0)
    for kind, make in (KINDS | REGRESSORS | others | {"network": BayesNetworkClassifier}).items():
        path = KEPT / f"{kind}-format{FORMAT_VERSION}.fasttree"
        if not path.exists():
            model = make()
            model.fit(*table_for(model)).save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
