"""From an ensemble and a user's rows to its answers."""

from typing import Any

import numpy as np

from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Ensemble
from fasttree.prediction.predictor import Finish, Predictor
from fasttree.prediction.walkers import Wanted


def predictor_of(model: Ensemble) -> Predictor:
    """It is made once, and kept with the model."""
    if (predictor := model.derived.get("predictor")) is None:
        values = model.leaf_values() if model.needs_sums else None
        predictor = Predictor(model.trees, model.schema.n_levels, values)
        model.derived["predictor"] = predictor
    return predictor


def wanted_for_outputs(model: Ensemble) -> Wanted:
    return Wanted.SUMS if model.needs_sums else Wanted.LEAVES


def wanted_for_predictions(model: Ensemble) -> Wanted:
    is_vote = model.needs_sums and isinstance(model.head, ClassHead) and model.head.costs is None
    return Wanted.VOTES if is_vote else wanted_for_outputs(model)


def walk_rows(
    model: Ensemble,
    finish: Finish,
    wanted: Wanted,
    n_jobs: int | None,
    X: Any,
    name: str = "the model",
) -> np.ndarray:
    """`finish` of what is `wanted` of the rows. Messages call the model by `name`."""
    predictor = predictor_of(model)
    if type(X) is not np.ndarray and (rows := model.schema.read_sparse_rows(X)) is not None:
        return predictor.map_sparse_rows(rows, finish, n_jobs, wanted)
    table = model.schema.read(X, predictor.used_columns, estimator_name=name)
    return predictor.map_rows(table, finish, n_jobs, wanted)
