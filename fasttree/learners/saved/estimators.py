"""Saving and loading an estimator: its class, parameters, fitted model and attributes."""

import os
from collections.abc import Callable
from typing import Any

from fasttree.learners.boosting import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from fasttree.learners.classic import C45Classifier, ID3Classifier
from fasttree.learners.decision_tree import DecisionTreeClassifier
from fasttree.learners.estimator import Classifier, is_fitted
from fasttree.learners.forest.base import Forest
from fasttree.learners.forest.classifiers import ExtraTreesClassifier, RandomForestClassifier
from fasttree.learners.forest.regressors import ExtraTreesRegressor, RandomForestRegressor
from fasttree.learners.joint import JointClassifier
from fasttree.learners.neighbors.estimator import KNeighborsClassifier
from fasttree.learners.network import BayesNetworkClassifier
from fasttree.learners.optimal.estimator import OptimalTreeClassifier
from fasttree.learners.regression_tree import DecisionTreeRegressor
from fasttree.learners.rule_lists.estimator import RuleListClassifier
from fasttree.learners.saved.neighbors import read_neighbors, write_neighbors
from fasttree.learners.saved.probability import read_joint, read_network, write_joint, write_network
from fasttree.saving.checks import require
from fasttree.saving.ensembles import (
    read_booster,
    read_forest,
    read_tree,
    write_booster,
    write_forest,
    write_tree,
)
from fasttree.saving.files import savable, write_file
from fasttree.saving.rule_lists import read_rule_list, write_rule_list

# Under its name in a file: each class, and how its model is written and read.
ESTIMATORS: dict[str, tuple[type, Callable[..., Any], Callable[..., Any]]] = {
    "BayesNetworkClassifier": (BayesNetworkClassifier, write_network, read_network),
    "C45Classifier": (C45Classifier, write_tree, read_tree),
    "DecisionTreeClassifier": (DecisionTreeClassifier, write_tree, read_tree),
    "DecisionTreeRegressor": (DecisionTreeRegressor, write_tree, read_tree),
    "ExtraTreesClassifier": (ExtraTreesClassifier, write_forest, read_forest),
    "ExtraTreesRegressor": (ExtraTreesRegressor, write_forest, read_forest),
    "HistGradientBoostingClassifier": (HistGradientBoostingClassifier, write_booster, read_booster),
    "HistGradientBoostingRegressor": (HistGradientBoostingRegressor, write_booster, read_booster),
    "ID3Classifier": (ID3Classifier, write_tree, read_tree),
    "JointClassifier": (JointClassifier, write_joint, read_joint),
    "KNeighborsClassifier": (KNeighborsClassifier, write_neighbors, read_neighbors),
    "OptimalTreeClassifier": (OptimalTreeClassifier, write_tree, read_tree),
    "RandomForestClassifier": (RandomForestClassifier, write_forest, read_forest),
    "RandomForestRegressor": (RandomForestRegressor, write_forest, read_forest),
    "RuleListClassifier": (RuleListClassifier, write_rule_list, read_rule_list),
}
_NAMES = {kind: name for name, (kind, _, _) in ESTIMATORS.items()}


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    model, kind = estimator._fitted(), type(estimator)
    if kind not in _NAMES:
        raise TypeError(
            f"Only fasttree's own classes can be saved, and not {kind.__name__}. Use pickle."
        )
    _, write, _ = ESTIMATORS[_NAMES[kind]]
    derived = estimator._attributes_of(model)
    write_file(
        path,
        estimator=_NAMES[kind],
        parameters=savable(estimator.get_params(deep=False)),
        model=write(model, estimator._record) if isinstance(estimator, Forest) else write(model),
        attributes={k: v for k, v in vars(estimator).items() if is_fitted(k) and k not in derived},
        aliases=[name for name in ("tree_", "rules_") if name in derived],
    )


def restore(estimator: str, parameters: Any, model: Any, attributes: Any, aliases: Any) -> Any:
    """From a file's contents. The `aliases` are among the attributes that follow from the model."""
    require(estimator in ESTIMATORS, f"this version of fasttree knows no {estimator!r}")
    kind, _, read = ESTIMATORS[estimator]
    model, loaded = read(model), kind(**parameters)
    if isinstance(loaded, Forest):
        model, loaded._record = model
    has_classes = hasattr(model.head, "classes")
    require(has_classes == isinstance(loaded, Classifier), "the model is for another estimator")
    derived = loaded._attributes_of(model)
    is_free = all(is_fitted(name) and name not in derived for name in attributes)
    require(is_free, "an attribute has a reserved name")
    loaded._keep(model, **attributes)
    return loaded
