"""Learn a model from a file, score it on held-out rows, and save it."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fasttree
from fasttree.cli.arguments import (
    add_table_arguments,
    add_time_limit,
    at_least,
    check_output,
    optimal_settings,
    read_file,
    read_options,
    runs_on_dask,
)
from fasttree.cli.data import target_classes
from fasttree.cli.evaluation import held_out_rows, score_report
from fasttree.cli.notes import note_doubtful_columns, note_doubtful_target, say_progress
from fasttree.cli.summaries import preview
from fasttree.pruning.significance import least_gain

MODELS: dict[str, Callable[..., Any]] = {
    "tree": partial(fasttree.DecisionTreeClassifier, pruning="pessimistic"),
    "id3": fasttree.ID3Classifier,
    "c45": fasttree.C45Classifier,
    "rules": fasttree.RuleListClassifier,
    "optimal": fasttree.OptimalTreeClassifier,
    "forest": partial(fasttree.RandomForestClassifier, random_state=0),
}
_DISTRIBUTED = ("tree", "forest")
# From here up, a significance test gives far smaller trees that are about as accurate.
_ROWS_FOR_SIGNIFICANCE, _LEVEL = 1000, 0.05
_CUTS_PER_COLUMN = 100  # about how many independent tries its thresholds or subsets amount to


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
    model = MODELS[args.model](**settings, verbose=sys.stderr.isatty())
    n_rows, score = (_fit_on_dask if runs_on_dask(args) else _fit_in_memory)(model, args)
    note_doubtful_columns(model._fitted().schema)
    report = [_describe_data(model, n_rows), score, preview(model)]
    if args.output:
        model.save(args.output)
    ending = f"Saved to {args.output}" if args.output else "Not saved: add -o MODEL to keep it."
    print(*report, ending, sep="\n\n")


def _fit_in_memory(model: Any, args: argparse.Namespace) -> tuple[int, str]:
    """Return the number of rows, and the score on held-out ones."""
    say_progress(f"Reading {args.file}")
    X, target = read_file(args)
    y = target.labels()
    classes, labels = target_classes(y, args.target)
    note_doubtful_target(args.target, classes, len(y))
    if args.model == "tree" and len(y) >= _ROWS_FOR_SIGNIFICANCE:
        model.set_params(significance=_LEVEL)
    held, predicted = held_out_rows(labels), labels[:0]
    if held.any():
        say_progress(f"Fitting on {np.count_nonzero(~held):,} rows, to score on the rest")
        predicted = model.fit(X.filter(~held), labels[~held]).predict(X.filter(held))
    say_progress(f"Fitting on all {len(y):,} rows")
    model.fit(X, y)
    return len(y), score_report(classes, labels[held], predicted)


def _fit_on_dask(model: Any, args: argparse.Namespace) -> tuple[int, str]:
    if args.model not in _DISTRIBUTED:
        raise ValueError(
            f"--model {args.model} cannot be distributed; use {' or '.join(_DISTRIBUTED)}, "
            "or give one file without --scheduler"
        )
    from fasttree.cli.on_dask import LazyRows, scheduled

    say_progress(f"Reading {args.file}")
    rows = LazyRows(args.file, read_options(args))
    if args.model == "tree" and rows.n_rows >= _ROWS_FOR_SIGNIFICANCE:
        # The test itself needs every column's distinct values in one place.
        gain = least_gain(_LEVEL / (len(rows.names) * _CUTS_PER_COLUMN), rows.n_rows)
        model.set_params(min_impurity_decrease=gain)
    with scheduled(args.scheduler, args.file):
        say_progress("Fitting on four fifths of the rows, to score on the rest")
        counts = rows.held_out_counts(model)
        note_doubtful_target(args.target, model.classes_, rows.n_rows)
        say_progress(f"Fitting on all {rows.n_rows:,} rows")
        model.fit(*rows.all())
    return rows.n_rows, score_report(model.classes_, *counts)


def _describe_data(model: Any, n_rows: int) -> str:
    n_categorical = np.count_nonzero(model._fitted().schema.n_levels)
    return (
        f"Rows: {n_rows:,}. Columns: {model.n_features_in_:,}, of which {n_categorical:,} "
        f"categorical. Classes: {model.n_classes_:,}."
    )
