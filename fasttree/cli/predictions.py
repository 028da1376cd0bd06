"""A model's predictions for a file, a batch at a time."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
from tqdm import tqdm

from fasttree.cli.cells import text_column
from fasttree.cli.files import Batch, ReadOptions, naming_file, read_batches
from fasttree.cli.fitted_columns import FittedColumns
from fasttree.cli.names import find_column

BATCH_CELLS = 2_000_000


def predict_file(
    model: Any, path: Path, options: ReadOptions, keep: Sequence[str], proba: bool
) -> Iterator[pa.Table]:
    """Tables of the kept columns, the prediction and, with `proba`, the probabilities."""
    batches = read_batches(path, options.encoding, BATCH_CELLS)
    first = next(batches)
    with naming_file(path):
        columns = FittedColumns(model._fitted().schema, first, options)
        kept = [find_column(first.table.column_names, name) for name in keep]
    with tqdm(desc="Predicting", unit="row", unit_scale=True, delay=1, disable=None) as bar:
        for batch in chain([first], batches):
            with naming_file(path):
                answers = _answers(model, columns.convert(batch), proba)
            yield _side_by_side(_copied(batch, kept), answers)
            bar.update(batch.table.num_rows)
    for name, level in columns.unseen.items():
        warnings.warn(
            f"column {name!r} has values that the model has not seen, such as {level!r}; "
            "they count as missing",
            stacklevel=1,
        )


def _answers(model: Any, X: pa.Table, proba: bool) -> dict[str, Any]:
    with warnings.catch_warnings():  # The columns of a model without names are already in order.
        warnings.filterwarnings("ignore", "X has feature names")
        answers = {"prediction": model.predict(X)}
        if proba:
            names = [f"P({label})" for label in model.classes_]
            answers.update(zip(names, model.predict_proba(X).T, strict=True))
    return answers


def _copied(batch: Batch, names: Sequence[str]) -> dict[str, Any]:
    table = batch.table
    return {name: text_column(table[name]) if batch.separator else table[name] for name in names}


def _side_by_side(copied: dict[str, Any], answers: dict[str, Any]) -> pa.Table:
    if clashes := sorted(copied.keys() & answers.keys()):
        raise ValueError(f"cannot keep {clashes[0]!r}: the output has its own column of that name")
    return pa.table(copied | answers)
