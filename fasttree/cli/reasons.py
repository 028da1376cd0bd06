"""The columns that moved each row's prediction most, by their SHAP values."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from fasttree.data.sources import Source
from fasttree.explain.shapley.explained_rows import ExplainedRows

_MOST_ROWS, _MOST_VALUES = 4096, 4_000_000  # at a time


def main_reasons(model: Any, X: Source, n: int) -> dict[str, pa.Array]:
    """For each rank a column's name, the row's value there, and its effect on the prediction."""
    X, ensemble = replace(X, read_column=cache(X.read_column)), model._fitted()
    step = min(_MOST_ROWS, max(64, _MOST_VALUES // (X.n_columns * ensemble.head.n_outputs)))
    parts = []
    with tqdm(total=X.n_rows, desc="Explaining", delay=1, leave=False, disable=None) as bar:
        for start in range(0, X.n_rows, step):
            rows = slice(start, min(start + step, X.n_rows))
            effects = _effects(model, _some_rows(X, rows))
            order = np.argsort(-abs(effects), axis=1, kind="stable")[:, :n].copy()
            parts.append((order, np.take_along_axis(effects, order, axis=1)))
            bar.update(len(order))
    columns, effects = map(np.concatenate, zip(*parts, strict=True))
    shown = ExplainedRows(ensemble.schema, X)
    reasons: dict[str, pa.Array] = {}
    for target, rank in np.ndindex(columns.shape[2], columns.shape[1]):
        end = f" for {ensemble.head.output_names[target]}" if columns.shape[2] > 1 else ""
        described = _described(shown, columns[:, rank, target], effects[:, rank, target])
        reasons |= {f"{word} {rank + 1}{end}": cells for word, cells in described.items()}
    return reasons


def _some_rows(X: Source, rows: Any) -> Source:
    n_rows = rows.stop - rows.start
    return Source(n_rows, X.n_columns, lambda j: X.read_column(j).take(rows), X.labels)


def _effects(model: Any, X: Source) -> np.ndarray:
    """[row, column, target]. A classifier's one target is each row's predicted class."""
    values = np.atleast_3d(model.shap_values(X).values)
    if not hasattr(model, "classes_"):
        return values
    if values.shape[2] < len(model.classes_):  # a booster scores only the second of two
        values = np.concatenate([0 - values, values], axis=2)
    classes = np.argmax(model.predict(X)[:, np.newaxis] == model.classes_, axis=1)
    return np.take_along_axis(values, classes[:, np.newaxis, np.newaxis], axis=2)


def _described(shown: ExplainedRows, columns: np.ndarray, effects: np.ndarray) -> dict[str, Any]:
    """A column without any effect is no reason, so its cells stay empty."""
    names, values = np.full((2, len(columns)), None)
    for j in np.unique(columns[effects != 0]).tolist():
        rows = np.flatnonzero((columns == j) & (effects != 0))
        names[rows], values[rows] = shown.schema.name(j), shown.texts(j, rows)
    return {
        "reason": pa.array(names, pa.string()),
        "value": pa.array(values, pa.string()),
        "effect": pa.array(effects, mask=effects == 0),
    }
