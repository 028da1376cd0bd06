"""The records of a single tree, a forest and a booster."""

from typing import Any

import numpy as np

from fasttree.growth.bags import Bagging, ForestRecord
from fasttree.growth.constraints import read_directions
from fasttree.model.class_counts import LeafCounts
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Ensemble, Model
from fasttree.model.number_head import NumberHead
from fasttree.model.score_head import ScoreHead
from fasttree.model.sums import Sums
from fasttree.model.tree import Tree
from fasttree.runtime import parameters
from fasttree.saving.checks import require, require_floats, require_type, require_whole
from fasttree.saving.document import Record, fields_of, parts_of
from fasttree.saving.models import (
    check_thresholds,
    model_fields,
    read_any_model,
    read_model,
    read_number_model,
    write_schema,
)
from fasttree.saving.trees import read_trees, trees_parts


def write_tree(model: Ensemble) -> Record:
    return Record.of(
        "TreeModel",
        **model_fields(model),
        tree=Record("Tree", trees_parts(model.trees)),
        observations_per_weight=model.observations_per_weight,
    )


def read_tree(record: Record) -> Ensemble:
    fields = fields_of(record, "TreeModel")
    trees = read_trees(*parts_of(fields.pop("tree"), "Tree"))
    evidence = fields.pop("observations_per_weight")
    require(isinstance(evidence, float) and evidence >= 0, "observations_per_weight is wrong")
    _check_trees_in(basis := read_any_model(**fields), trees)
    (tree,) = trees
    return Ensemble.of_tree(basis.schema, basis.head, tree, evidence)


def write_forest(model: Ensemble, record: ForestRecord) -> Record:
    bootstrap, max_samples, by_class = record.bagging
    bagging = Record.of("Bagging", bootstrap=bootstrap, max_samples=max_samples, by_class=by_class)
    voting = {"is_soft": model.head.is_soft} if isinstance(model.head, ClassHead) else {}
    return Record.of(
        "ForestModel",
        **model_fields(model),
        trees=Record("trees", trees_parts(model.trees)),
        **voting,
        tree_weights=model.tree_weights,
        seed=record.seed,
        bagging=bagging,
        fingerprint=record.fingerprint,
        accuracies=record.accuracies,
        directions=record.directions,
    )


def read_forest(record: Record) -> tuple[Ensemble, ForestRecord]:
    fields = fields_of(record, "ForestModel")
    trees, tree_weights, accuracies = map(fields.pop, ["trees", "tree_weights", "accuracies"])
    seed, bagging, fingerprint = map(fields.pop, ["seed", "bagging", "fingerprint"])
    directions = fields.pop("directions", ())
    basis, trees = read_any_model(**fields), read_trees(*parts_of(trees, "trees"))
    _check_trees_in(basis, trees)
    require_floats("tree_weights", tree_weights, len(trees))
    require(tree_weights.min() >= 0 and 0 < tree_weights.max() <= 1, "tree_weights is wrong")
    require_whole("seed", seed, 0, 2**64)
    require_type("fingerprint", fingerprint, int, type(None))
    require_floats("accuracies", accuracies, min(len(accuracies), len(trees)))
    bagging = _bagging(**fields_of(bagging, "Bagging"))
    directions = read_directions(directions or None, basis.schema)
    model = Ensemble(basis.schema, basis.head, trees, tree_weights)
    return model, ForestRecord(seed, bagging, fingerprint, accuracies, directions)


def _bagging(bootstrap: Any, max_samples: Any, by_class: Any) -> Bagging:
    draws, flag = parameters.draws("max_samples", max_samples), parameters.flag
    return Bagging(flag("bootstrap", bootstrap), draws, flag("by_class", by_class))


def write_booster(model: Ensemble) -> Record:
    head = model.head
    answers = {"classes": head.classes} if isinstance(head, ScoreHead) else {"link": head.link}
    trees, schema = Record("trees", trees_parts(model.trees)), write_schema(model.schema)
    return Record.of("BoostedModel", schema=schema, **answers, trees=trees, base=model.base)


def read_booster(record: Record) -> Ensemble:
    fields = fields_of(record, "BoostedModel")
    trees, base = read_trees(*parts_of(fields.pop("trees"), "trees")), fields.pop("base")
    if "classes" in fields:
        basis = read_model(**fields, prior=None, costs=None)
        head = ScoreHead(basis.head.classes)
        n_scores = head.n_scores
    else:
        basis = read_number_model(**fields, n_outputs=1, names=None)
        head, n_scores = basis.head, 1
        require(head.link is not None, "the link is unknown")
    require_floats("base", base, n_scores)
    require(np.isfinite(base).all(), "base is out of range")
    require(len(trees) % n_scores == 0, "the last round lacks trees")
    _check_trees_in(Model(basis.schema, NumberHead(1)), trees)
    return Ensemble(basis.schema, head, trees, np.ones(len(trees)), base)


def _check_trees_in(model: Model, trees: list[Tree]) -> None:
    """The trees, which are all alike, read the model's columns and levels and suit its head."""
    payload, head = trees[0].payload, model.head
    if isinstance(head, ClassHead):
        fits = isinstance(payload, LeafCounts) and payload.n_classes == head.n_outputs
        require(fits, "a tree is for other classes")
    else:
        fits = isinstance(payload, Sums) and payload.values.shape[1] == head.n_outputs
        require(fits and head.link is None, "a tree is for other outputs")
    require(trees[0].n_features == model.schema.n_columns, "a tree is for other columns")
    by_tree = [(t.split_columns, t.split_thresholds, t.split_n_levels, t.levels) for t in trees]
    columns, thresholds, n_listed, levels = map(np.concatenate, zip(*by_tree, strict=True))
    n_known = model.schema.n_levels.take(columns)
    require(np.array_equal(n_known > 0, np.isnan(thresholds)), "a split does not suit its column")
    check_thresholds(model.schema, columns, thresholds)
    if len(levels):
        is_known = levels < np.repeat(n_known, n_listed)
        require(is_known.all(), "a split lists a level that its column lacks")
