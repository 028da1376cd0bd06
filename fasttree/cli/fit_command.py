"""Learn a model from a file, score it on held-out rows, and save it."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fasttree.cli import tree_size
from fasttree.cli.arguments import (
    add_table_arguments,
    add_time_limit,
    at_least,
    check_output,
    read_file,
    read_options,
    runs_on_dask,
)
from fasttree.cli.data import target_classes
from fasttree.cli.evaluation import ClassTally, NumberTally, held_out_rows, no_score
from fasttree.cli.models import MODELS, choose_task, estimator
from fasttree.cli.notes import note_doubtful_columns, note_doubtful_target, say_progress
from fasttree.cli.summaries import preview

if TYPE_CHECKING:
    from fasttree.cli.reading.examples import Examples

_DISTRIBUTED = ("tree", "forest")


class _Fitted(NamedTuple):
    model: Any
    n_rows: int
    task: str  # why `--task auto` regressed, if it did
    score: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="MODEL", help="where to save the model")
    meaning = "predict classes or numbers (default: auto, by the target's values)"
    add("--task", choices=["auto", "classify", "regress"], default="auto", help=meaning)
    add("--model", choices=MODELS, default="tree", help="default: tree, which is pruned")
    add("--max-depth", type=at_least(0), metavar="N", help="the most questions asked of a row")
    add("--min-leaf", type=at_least(1), metavar="N", help="the fewest rows that a leaf may have")
    add("--class-weight", choices=["balanced"], help="let each class weigh as much as any other")
    add_time_limit(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.file)
    estimator(args, args.task == "regress")  # refuses options that clash, before a file is read
    is_on_dask = runs_on_dask(args)
    say_progress(f"Reading {args.file}")
    fitted = _fit_on_dask(args) if is_on_dask else _fit_in_memory(args, read_file(args))
    note_doubtful_columns(fitted.model._fitted().schema)
    report = [_describe_data(fitted, args), fitted.score, preview(fitted.model)]
    if args.output:
        fitted.model.save(args.output)
    ending = f"Saved to {args.output}" if args.output else "Not saved: add -o MODEL to keep it."
    print(*report, ending, sep="\n\n")


def _fit_in_memory(args: argparse.Namespace, examples: "Examples") -> _Fitted:
    regress, task = choose_task(args, examples.target)
    model, score = estimator(args, regress), no_score(regress)
    if regress:
        X, y = examples.with_numbers(args.all_rows)
        answers, held = y, held_out_rows(np.zeros(len(y), np.uint8))
    else:
        X, y = examples.X, examples.target.labels()
        classes, answers = target_classes(y, args.target)
        note_doubtful_target(args.target, classes, len(y))
        held = held_out_rows(answers)

    def sample() -> tuple[Any, Any]:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~held))[: tree_size.SAMPLE_ROWS]
        return X.take(rows), answers[rows]

    if args.model == "tree":
        model.set_params(**tree_size.size_settings(model, len(y), sample, False))
    if held.any():
        say_progress(f"Fitting on {np.count_nonzero(~held):,} rows, to score on the rest")
        trial = model.fit(X.filter(~held), answers[~held]), X.filter(held), answers[held]
        if regress:
            score = NumberTally.of(y.mean(), *trial).report()
        else:
            score = ClassTally.of(*trial).report(classes)
    say_progress(f"Fitting on all {len(y):,} rows")
    fitted = model.fit(X, y)._fitted()
    model._model = replace(fitted, schema=replace(fitted.schema, number_units=examples.units))
    return _Fitted(model, len(y), task, score)


def _fit_on_dask(args: argparse.Namespace) -> _Fitted:
    if args.model not in _DISTRIBUTED:
        raise ValueError(
            f"--model {args.model} cannot be distributed; use {' or '.join(_DISTRIBUTED)}, "
            "or give one file without --scheduler"
        )
    from fasttree.cli.on_dask import LazyRows, scheduled

    rows = LazyRows(args.file, read_options(args))
    with scheduled(args.scheduler, args.file):
        regress, task = choose_task(args, target := rows.target(args.task))
        mean = rows.expect_numbers(target) if regress else None
        model = estimator(args, regress)
        if args.model == "tree":
            if rows.n_rows <= tree_size.SAMPLE_ROWS:  # Cross-validation needs them in one place.
                return _fit_in_memory(args, rows.gathered())
            model.set_params(**tree_size.size_settings(model, rows.n_rows, rows.sample, True))
        say_progress("Fitting on four fifths of the rows, to score on the rest")
        tally = rows.held_out_tally(model, mean)
        if not regress:
            note_doubtful_target(args.target, model.classes_, rows.n_rows)
        say_progress(f"Fitting on all {rows.n_rows:,} rows")
        model.fit(*rows.frames())
    if tally is None:
        return _Fitted(model, rows.n_rows, task, no_score(regress))
    score = tally.report() if regress else tally.report(model.classes_)
    return _Fitted(model, rows.n_rows, task, score)


def _describe_data(fitted: _Fitted, args: argparse.Namespace) -> str:
    model = fitted.model
    n_categorical = np.count_nonzero(model._fitted().schema.n_levels)
    size = (
        f"Rows: {fitted.n_rows:,}. Columns: {model.n_features_in_:,}, of which {n_categorical:,} "
        "categorical."
    )
    if not hasattr(model, "classes_"):
        return f"{size}\n{fitted.task}".rstrip()
    may_be_amounts = (
        args.task == "auto" and model.n_classes_ > 2 and model.classes_.dtype.kind in "iuf"
    )
    hint = "\nIf these numbers are amounts, and not classes, pass --task regress." * may_be_amounts
    return f"{size} Classes: {model.n_classes_:,}.{hint}"
