"""A model's predictions for a file, a batch at a time."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from tqdm import tqdm

from fasttree.cli.reading.cells import text_column
from fasttree.cli.reading.files import Batch, naming_file, read_batches
from fasttree.cli.reading.fitted_columns import FittedColumns
from fasttree.cli.reading.names import find_column
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.parquet import decoded
from fasttree.cli.reasons import main_reasons
from fasttree.data.sources import Source

BATCH_CELLS = 2_000_000


class Predicted(NamedTuple):
    table: pa.Table  # the kept columns, the prediction and, if asked for, probabilities and reasons
    unseen: dict[str, Any]  # as in `FittedColumns`


@dataclass
class Answerer:
    """Predicts for batches of the same columns."""

    model: Any
    options: ReadOptions
    keep: Sequence[str] = ()
    proba: bool = False
    n_reasons: int = 0
    _columns: FittedColumns | None = field(default=None, init=False)

    def answer(self, path: Path, batch: Batch) -> Predicted:
        with naming_file(path):
            if self._columns is None:
                self._columns = FittedColumns(self.model._fitted().schema, batch, self.options)
            kept = [find_column(batch.table.column_names, name) for name in self.keep]
            X = self._columns.convert(batch)
            answers = _answers(self.model, X, self.proba)
        if self.n_reasons:
            answers |= main_reasons(self.model, X, self.n_reasons)
        if clash := min(answers.keys() & kept, default=None):
            raise ValueError(f"cannot keep {clash!r}: the output has its own column of that name")
        copy = text_column if batch.separator else decoded
        copied = {name: copy(batch.table[name]) for name in kept}
        return Predicted(pa.table(copied | answers), self._columns.unseen)


def predict_file(answerer: Answerer, path: Path) -> Iterator[Predicted]:
    names = list(map(str, getattr(answerer.model, "feature_names_in_", ())))
    for batch in read_batches(path, replace(answerer.options, fitted=names), BATCH_CELLS):
        yield answerer.answer(path, batch)


def noted(predictions: Iterator[Predicted]) -> Iterator[pa.Table]:
    """Their tables, with a progress bar, and at the end a note on each column with new levels."""
    unseen: dict[str, Any] = {}
    with tqdm(desc="Predicting", unit="row", unit_scale=True, delay=1, disable=None) as bar:
        for table, new_levels in predictions:
            yield table
            unseen = new_levels | unseen
            bar.update(table.num_rows)
    for name, level in unseen.items():
        new = f"values that the model has not seen, such as {level!r}"
        warnings.warn(f"column {name!r} has {new}; they count as missing", stacklevel=1)


def _answers(model: Any, X: Source, proba: bool) -> dict[str, Any]:
    predicted = model.predict(X)
    if predicted.ndim > 1:  # A regressor of several outputs.
        return dict(zip(model._fitted().head.headings("prediction"), predicted.T, strict=True))
    answers = {"prediction": predicted}
    if proba:
        names = [f"P({label})" for label in model.classes_]
        answers.update(zip(names, model.predict_proba(X).T, strict=True))
    return answers
