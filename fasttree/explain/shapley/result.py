"""SHAP values: how far each column moves each row's prediction."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.data import Table
from fasttree.data.column import named_error
from fasttree.data.levels import canonical
from fasttree.data.sources import list_some, name_of, refuse_dask
from fasttree.explain.report import Report, as_frame
from fasttree.explain.shapley import plots
from fasttree.explain.shapley.computing import compute_values
from fasttree.explain.shapley.explained_rows import ExplainedRows
from fasttree.explain.shapley.planning import PlannedModel
from fasttree.model.conditions import display
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.prediction.answers import predictor_of, wanted_for_outputs
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues:
    """Each row's base value and its values add up to the model's output for that row.

    `to_shap` and `plot` read the columns' own values from the explained table, which is not copied.

    Attributes
    ----------
    values : array of (rows, columns), or of (rows, columns, outputs) if there are several
    base_values : array of (rows,) or (rows, outputs)
        The model's mean output, over the training rows or the background. All rows have the same.
    feature_names : list of str
    output_names : list of str
        What each output is, such as "P(yes)".
    """

    values: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]
    output_names: list[str]
    _labels: list[Any]  # by which a user names an output
    _are_classes: bool
    _rows: ExplainedRows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        shown = self._outputs(None)
        sizes = np.mean([abs(self._of(k)).mean(axis=0) for k in shown], axis=0)
        order = np.argsort(-sizes, kind="stable")
        columns = {"column": [self.feature_names[j] for j in order], "mean |value|": sizes[order]}
        subject = self.output_names[shown[0]] if len(shown) == 1 else f"{len(shown)} outputs"
        return repr(Report(columns, f"SHAP values of {len(self.values):,} rows, for {subject}"))

    def to_frame(self, library: str = "pandas", *, output: Any = None) -> Any:
        """A data frame of the values, with the index of a pandas table.

        Parameters
        ----------
        library : {"pandas", "polars", "pyarrow"}
        output : a class, a target's name (or position, if it has none), or None
            By default the only output, or the second of two classes. Of more, all: a column is then
            named like "age: P(yes)".
        """
        shown = self._outputs(output)
        columns = {
            name if len(shown) == 1 else f"{name}: {self.output_names[k]}": self._of(k)[:, j].copy()
            for j, name in enumerate(self.feature_names)
            for k in shown
        }
        frame = as_frame(columns, library)
        if library == "pandas" and (index := self._rows.pandas_index) is not None:
            frame.index = index
        return frame

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for the plots of the shap package."""
        try:
            from shap import Explanation
        except ModuleNotFoundError as error:
            raise ImportError("to_shap needs shap: pip install shap") from error
        columns, rows = range(len(self.feature_names)), self._rows
        data, shown = np.column_stack([rows.numbers(j) for j in columns]), None
        if rows.schema.specs:  # some are not plain numbers
            shown = data.astype(object)
            for j in rows.schema.specs:
                shown[:, j] = ["missing" if text is None else text for text in rows.texts(j)]
        outputs = None if self.values.ndim == 2 else list(map(name_of, self._labels))
        return Explanation(
            self.values,
            self.base_values.copy(),
            data,
            display_data=shown,
            feature_names=list(self.feature_names),
            output_names=outputs,
        )

    def plot(
        self,
        *,
        row: int | None = None,
        column: str | int | None = None,
        output: Any = None,
        max_columns: int = 12,
        ax: Any = None,
    ) -> Any:
        """Draw all columns' values, one row's reasons, or one column's effect. Return the axes.

        Parameters
        ----------
        row : int or None
            A position among the explained rows.
        column : str, int or None
            A name or a position.
        output : a class, a target's name (or position, if it has none), or None
            By default the only output, or the second of two classes. Of more, the plot of all
            columns has them all, a row has its likeliest class, and a column the output that it
            moves most.
        max_columns : int
            The most that are named: those with the largest values.
        ax : matplotlib axes or None
        """
        if row is not None and column is not None:
            raise ValueError("Give either a row or a column to plot, not both.")
        most = parameters.count("max_columns", max_columns)
        shown = self._outputs(output)
        if row is not None:
            row = _position("row", row, len(self.values))
            totals = np.ravel(self.base_values[row] + self.values[row].sum(axis=0))
            k = max(shown, key=totals.__getitem__) if self._are_classes else shown[0]
            return plots.plot_row(self._effects(k), row, most, ax)
        if column is not None:
            j = self._find_column(column)
            k = max(shown, key=lambda k: abs(self._of(k)[:, j]).sum())
            return plots.plot_column(self._effects(k), j, ax)
        if len(shown) == 1:
            return plots.plot_columns(self._effects(shown[0]), most, ax)
        return plots.plot_outputs([self._effects(k) for k in shown], most, ax)

    def _of(self, output: int) -> np.ndarray:
        return self.values if self.values.ndim == 2 else self.values[:, :, output]

    def _effects(self, k: int) -> plots.Effects:
        base = np.ravel(self.base_values[0])[k]
        return plots.Effects(self._of(k), base, self.output_names[k], self._rows)

    def _outputs(self, output: Any) -> list[int]:
        """That one, or for None the main ones: the first of two classes only mirrors the second."""
        if output is None:
            n_outputs = len(self._labels)
            return [1] if self._are_classes and n_outputs == 2 else list(range(n_outputs))
        if output not in self._labels:
            raise parameters.refuse("output", output, f"one of {list_some(self._labels)}")
        return [self._labels.index(output)]

    def _find_column(self, column: Any) -> int:
        if column in self.feature_names:
            return self.feature_names.index(column)
        if isinstance(column, numbers.Integral):
            return _position("column", column, len(self.feature_names))
        raise parameters.refuse("column", column, f"one of {list_some(self.feature_names)}")


def shap_values(
    model: Ensemble, X: Any, background: Any, n_jobs: int | None, verbose: bool, name: str
) -> ShapValues:
    """Messages call the model by `name`."""
    refuse_dask(X)
    refuse_dask(background)
    schema, used = model.schema, predictor_of(model).used_columns
    table = schema.read(X, used, estimator_name=name)
    n_outputs = model.head.n_outputs if model.base is None else len(model.base)
    shape = table.n_rows, schema.n_columns, n_outputs
    job, fix = "The SHAP values of {} rows by {} columns", "Explain fewer rows at a time."
    require_memory(8 * math.prod(shape), job, *shape[:2], fix=fix)
    if (planned := model.derived.get("shapley")) is None:
        planned = model.derived["shapley"] = PlannedModel(model, used)
    others, base = None, planned.mean.copy()
    if background is not None:
        try:
            others = schema.read(background, used, estimator_name=name)
        except (TypeError, ValueError) as error:
            raise named_error("background", error) from error
        base = _mean_output(model, others, n_jobs)
    values = np.zeros(shape)
    compute_values(planned, table, others, values, n_jobs, verbose)
    if n_outputs == 1:
        values, base = values[:, :, 0], base[0]
    return ShapValues(
        values,
        np.broadcast_to(base, (table.n_rows, *base.shape)),
        schema.all_names(),
        *_name_outputs(model, n_outputs),
        ExplainedRows(schema, X),
    )


def _mean_output(model: Ensemble, table: Table, n_jobs: int | None) -> np.ndarray:
    """Before a booster's link."""
    finish = model.outputs if model.base is None else lambda sums: sums + model.base
    outputs = predictor_of(model).map_rows(table, finish, n_jobs, wanted_for_outputs(model))
    return (outputs.reshape(table.n_rows, -1) / table.n_rows).sum(axis=0)


def _name_outputs(model: Ensemble, n_outputs: int) -> tuple[list[str], list[Any], bool]:
    """Their names in words, their labels, and whether those are classes."""
    head = model.head
    if isinstance(head, NumberHead):
        names = head.headings("log of the prediction" if head.link == "log" else "prediction")
        return names, list(head.names or range(n_outputs)), False
    labels = list(map(canonical, head.classes[-n_outputs:]))  # a booster scores one of two
    words = "P({})" if model.base is None else "log-odds of {}" if n_outputs == 1 else "score of {}"
    return [words.format(display(label)) for label in labels], labels, True


def _position(name: str, given: Any, size: int) -> int:
    if not (isinstance(given, numbers.Integral) and -size <= int(given) < size):
        raise parameters.refuse(name, given, f"a position from 0 to {size - 1}")
    return int(given) % size
