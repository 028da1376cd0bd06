"""A model whose columns and classes go by other names, to be shown."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.data.labelled import as_mapping
from fasttree.data.labels import list_labels
from fasttree.data.sources import list_some
from fasttree.model.ensemble import Ensemble
from fasttree.runtime import parameters


def renamed(model: Ensemble, feature_names: Any, class_names: Any) -> Ensemble:
    schema, head = model.schema, model.head
    if feature_names is not None:
        names = _names("feature_names", feature_names, schema.all_names())
        model = replace(model, schema=replace(schema, names=names))
    if class_names is not None:
        if not hasattr(head, "classes"):
            raise ValueError("class_names is for classifiers, and this tree predicts numbers.")
        names = _names("class_names", class_names, list_labels(head.classes))
        model = replace(model, head=replace(head, classes=np.array(names, object)))
    return model


def _names(parameter: str, given: Any, own: list[Any]) -> tuple[str, ...]:
    """From a name for each of its `own`, in order, or a dict that renames some of them."""
    if isinstance(given := as_mapping(given), Mapping):
        known = set(own)
        if not (strays := [key for key in given if key not in known]):
            return tuple(str(given.get(name, name)) for name in own)
        if list(given) != list(range(len(own))):  # a Series that only counts its names
            raise ValueError(
                f"{parameter} renames {list_some(strays)}, but the tree has {list_some(own)}."
            )
        given = given.values()
    is_list = parameters.is_list(given) and not isinstance(given, set | frozenset)
    if not is_list or len(names := tuple(map(str, given))) != len(own):
        wanted = f"a list of {len(own)} names, for {list_some(own)}, or a dict"
        raise parameters.refuse(parameter, given, wanted)
    return names
