"""Saving and loading an estimator: its class, parameters, fitted model and attributes."""

import os
import warnings
from dataclasses import fields
from typing import Any, get_type_hints

from fasttree.data.labelled import as_mapping
from fasttree.learners.classic import C45Classifier, ID3Classifier
from fasttree.learners.decision_tree import DecisionTreeClassifier
from fasttree.learners.forest import ExtraTreesClassifier, RandomForestClassifier
from fasttree.learners.joint import JointClassifier
from fasttree.learners.neighbors.estimator import KNeighborsClassifier
from fasttree.learners.optimal.estimator import OptimalTreeClassifier
from fasttree.learners.rule_lists.estimator import RuleListClassifier
from fasttree.saving import archive
from fasttree.saving.checks import require, require_type
from fasttree.saving.document import from_json, to_json

# Each annotates `_model` with a class that `document` can write.
ESTIMATORS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        C45Classifier,
        DecisionTreeClassifier,
        ExtraTreesClassifier,
        ID3Classifier,
        JointClassifier,
        KNeighborsClassifier,
        OptimalTreeClassifier,
        RandomForestClassifier,
        RuleListClassifier,
    )
}
_FROM_THE_MODEL = {"classes_", "n_classes_", "n_features_in_", "feature_names_in_"}


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    model, name = estimator._fitted(), type(estimator).__name__
    if ESTIMATORS.get(name) is not type(estimator):
        raise TypeError(f"Only fasttree's own classes can be saved, and not {name}. Use pickle.")
    attributes = {key: value for key, value in vars(estimator).items() if _is_saved(key)}
    aliases = [
        key
        for key, value in _fields_as_attributes(model).items()
        if attributes.get(key, ...) is value
    ]
    contents = {
        "estimator": name,
        "parameters": _savable_parameters(estimator),
        "model": model,
        "attributes": {key: attributes[key] for key in attributes if key not in aliases},
        "aliases": aliases,
    }
    arrays = archive.ArrayWriter()
    try:
        document = to_json(contents, arrays)
    except TypeError as error:
        raise TypeError(f"{error}. Fit with text or numbers as levels and labels.") from None
    archive.write_archive(path, document, arrays)


def _fields_as_attributes(model: Any) -> dict[str, Any]:
    """An attribute such as `tree_` is the model's own field, and is not written twice."""
    return {f"{field.name}_": getattr(model, field.name) for field in fields(model)}


def _is_saved(attribute: str) -> bool:
    return attribute.endswith("_") and attribute[0] != "_" and attribute not in _FROM_THE_MODEL


def _savable_parameters(estimator: Any) -> dict[str, Any]:
    """Predictions never depend on the others, such as a function of the user's own."""
    savable = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            to_json({name: as_mapping(value)}, archive.ArrayWriter())
            savable[name] = as_mapping(value)
        except TypeError as error:
            message = f"{name}: {error}. The loaded model predicts the same, but has the default."
            warnings.warn(message, UserWarning, stacklevel=4)
    return savable


def load(path: str | os.PathLike[str]) -> Any:
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        try:
            return _estimator_from(**from_json(*archive.read_archive(file)))
        except archive.NewerFormatError as error:
            raise archive.ModelFileError(
                f"{name} is in format {error}, and this version of fasttree reads formats up to "
                f"{archive.FORMAT_VERSION}. Upgrade fasttree."
            ) from None
        except ImportError as error:
            raise ImportError(f"{name} holds values that need {error.name}. Install it.") from error
        except MemoryError:
            raise
        except Exception as error:  # zipfile, json and NumPy each have many ways to refuse
            raise archive.ModelFileError(
                f"{name} is not a fasttree model, or is damaged: {error}."
            ) from error


def _estimator_from(
    estimator: str,
    parameters: dict[str, Any],
    model: Any,
    attributes: dict[str, Any],
    aliases: list[str],
) -> Any:
    require(estimator in ESTIMATORS, f"this version of fasttree knows no {estimator!r}")
    kind = ESTIMATORS[estimator]
    require_type("the model", model, get_type_hints(kind)["_model"])
    own = _fields_as_attributes(model)
    attributes = attributes | {name: own[name] for name in aliases}
    require(all(map(_is_saved, attributes)), "an attribute has a reserved name")
    loaded = kind(**parameters)
    loaded._keep(model, **attributes)
    return loaded
