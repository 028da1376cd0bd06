"""Learn a model from a file, score it on held-out rows, and save it."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import fasttree
from fasttree.cli.arguments import (
    add_table_arguments,
    add_time_limit,
    at_least,
    check_output,
    optimal_settings,
    read_file,
)
from fasttree.cli.data import separate_target
from fasttree.cli.evaluation import HELD_OUT_EVERY, held_out_rows, score_report
from fasttree.cli.notes import note_doubtful_columns, note_doubtful_target
from fasttree.cli.summaries import preview
from fasttree.inputs import encode_labels

if TYPE_CHECKING:
    import pyarrow as pa

MODELS: dict[str, Callable[..., Any]] = {
    "tree": partial(fasttree.DecisionTreeClassifier, pruning="pessimistic"),
    "id3": fasttree.ID3Classifier,
    "c45": fasttree.C45Classifier,
    "rules": fasttree.RuleListClassifier,
    "optimal": fasttree.OptimalTreeClassifier,
    "forest": partial(fasttree.RandomForestClassifier, random_state=0),
}
# From here up, a significance test gives far smaller trees that are about as accurate.
_ROWS_FOR_SIGNIFICANCE = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="MODEL", help="where to save the model")
    add("--model", choices=MODELS, default="tree", help="default: tree, which is pruned")
    add("--max-depth", type=at_least(0), metavar="N", help="the most questions asked of a row")
    add_time_limit(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.file)
    settings = {"max_depth": args.max_depth, **optimal_settings(args)}
    _progress(f"Reading {args.file}")
    X, y = separate_target(read_file(args.file, args), args.target)
    classes, labels = _classes(y, args.target)
    model = MODELS[args.model](**settings, verbose=sys.stderr.isatty())
    if args.model == "tree" and len(y) >= _ROWS_FOR_SIGNIFICANCE:
        model.set_params(significance=0.05)
    score = _held_out_score(model, X, classes, labels)
    _progress(f"Fitting on all {len(y):,} rows")
    model.fit(X, y)
    note_doubtful_columns(model._fitted().schema, len(y))
    report = [_describe_data(model, len(y)), score, preview(model)]
    if args.output:
        model.save(args.output)
    ending = f"Saved to {args.output}" if args.output else "Not saved: add -o MODEL to keep it."
    print(*report, ending, sep="\n\n")


def _progress(stage: str) -> None:
    print(f"{stage} ...", file=sys.stderr)


def _classes(y: "pa.ChunkedArray", name: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        classes, labels = encode_labels(y, len(y))
    except ValueError as error:
        raise ValueError(f"the target {name!r} must hold classes. {error}") from error
    note_doubtful_target(name, len(classes), len(y))
    return classes, labels


def _held_out_score(model: Any, X: "pa.Table", classes: np.ndarray, labels: np.ndarray) -> str:
    held = held_out_rows(labels)
    if not held.any():
        return f"No accuracy: holding rows out needs a class of {HELD_OUT_EVERY} rows or more."
    _progress(f"Fitting on {np.count_nonzero(~held):,} rows, to score on the rest")
    model.fit(X.filter(~held), labels[~held])
    return score_report(classes, labels[held], model.predict(X.filter(held)))


def _describe_data(model: Any, n_rows: int) -> str:
    n_categorical = np.count_nonzero(model._fitted().schema.n_levels)
    return (
        f"Rows: {n_rows:,}. Columns: {model.n_features_in_:,}, of which {n_categorical:,} "
        f"categorical. Classes: {model.n_classes_:,}."
    )
