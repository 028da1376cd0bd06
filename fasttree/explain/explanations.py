"""Why a row gets its prediction: the conditions that it met, and the outputs after each."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Schema
from fasttree.data.column import Column
from fasttree.data.levels import as_coded
from fasttree.data.objects import is_missing
from fasttree.data.sources import refuse_dask, snapshot
from fasttree.data.thresholds import time_zone
from fasttree.explain.report import Report
from fasttree.model.conditions import Condition, display, shown_condition
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.prediction.answers import predictor_of, walk_rows
from fasttree.prediction.walkers import Wanted
from fasttree_kernels.data.columns import MISSING

_BLOCK_ROWS = 1024
_MAX_SHOWN = 10


class Step(NamedTuple):
    """A condition that a row met, the node that it led to, and the `outputs` there.

    Those are the class probabilities, or a regressor's value for each column of y.
    The first step is the root, with no condition. A step with no node is the last: the row lacks
    the value and went down every branch, and the outputs are the mixture.
    `value` is the row's own in the tested column, None if missing. It `is_unseen` if it is a level
    that no training row had.
    """

    node: int | None
    condition: Condition | None
    outputs: np.ndarray
    value: Any = None
    is_unseen: bool = False

    @property
    def probabilities(self) -> np.ndarray:
        """A classifier's `outputs`."""
        return self.outputs

    @property
    def text(self) -> str:
        """The condition in words."""
        if self.condition is None:
            return "all rows"
        return f"{self.condition}: every branch" if self.node is None else str(self.condition)

    @property
    def value_text(self) -> str:
        """The row's value in words."""
        value, condition = self.value, self.condition
        if condition is None or value is None:
            return "" if condition is None else "missing"
        if self.is_unseen or self.node is None:
            return f"{display(value)} ({'unseen level' if self.is_unseen else 'has no branch'})"
        if not isinstance(value, float) or condition.schema.levels(condition.column):
            return display(value)
        limit = condition.up_to if condition.above is None else condition.above
        is_close = limit is not None and math.isclose(value, limit, rel_tol=1e-6)
        needs_all = is_close or value.is_integer()
        return repr(value).removesuffix(".0") if needs_all else f"{value:.7g}"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """One row's `steps` from the root, and the `prediction` that `predict` gives for it."""

    row: int
    prediction: Any
    steps: tuple[Step, ...]
    _model: Ensemble

    @property
    def label(self) -> Any:
        """A classifier's `prediction`."""
        return self.prediction

    @property
    def classes(self) -> np.ndarray:
        """A classifier's, in the order of the probabilities."""
        return self._model.head.classes

    @property
    def probabilities(self) -> np.ndarray:
        """The row's `predict_proba`."""
        return self.steps[-1].outputs

    def to_table(self) -> Report:
        """A row for each step."""
        (numbers, _, outputs, *_), nodes = zip(*self.steps, strict=True), self._model.nodes
        columns = {
            "node": list(numbers),
            **dict(zip(nodes.headings, np.transpose(outputs), strict=True)),
            "condition": [step.text for step in self.steps],
            "row's value": [step.value_text for step in self.steps],
        }
        title = f"row {self.row} -> {nodes.in_words(self.prediction)}"
        return Report(columns, title, isinstance(self._model.head, NumberHead))

    def __repr__(self) -> str:
        return repr(self.to_table())

    def _repr_html_(self) -> str:
        return self.to_table()._repr_html_()


class Explanations(Sequence[Any]):
    """An `Explanation` for each row, made when it is asked for."""

    def __init__(self, model: Ensemble, X: Any, n_jobs: int | None) -> None:
        refuse_dask(X)
        self._model, self._leaves = model, walk_rows(model, np.ravel, Wanted.LEAVES, n_jobs, X)
        self._own = _OwnValues(model.schema, X, len(self._leaves), predictor_of(model).used_columns)
        if not model.needs_sums:
            self._predictions = model.predictions(self._leaves)
            return
        predictor = predictor_of(model)
        table = model.schema.read(X, predictor.used_columns)
        self._keys = predictor.read_keys(table, np.arange(table.n_rows))
        self._mixtures = predictor.map_rows(table, model.outputs, n_jobs, Wanted.SUMS)
        self._predictions = model.head.predictions(self._mixtures, model.tree.tie_tolerance)

    def __len__(self) -> int:
        return len(self._leaves)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        return list(map(self._explain, rows)) if isinstance(rows, range) else self._explain(rows)

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self[:_MAX_SHOWN]), *self._rest()])

    def _repr_html_(self) -> str:
        return "<br>".join([*(one._repr_html_() for one in self[:_MAX_SHOWN]), *self._rest()])

    def _rest(self) -> list[str]:
        return [f"… {len(self) - _MAX_SHOWN:,} more"] if len(self) > _MAX_SHOWN else []

    def _explain(self, row: int) -> Explanation:
        return Explanation(row, self._predictions[row], tuple(self._steps(row)), self._model)

    def _steps(self, row: int) -> Iterator[Step]:
        model, tree = self._model, self._model.tree
        path = [int(self._leaves[row])]
        while path[-1]:
            path.append(int(tree.parents[path[-1]]))
        path.reverse()
        for node, outputs in zip(path, model.nodes.outputs[path], strict=True):
            yield self._step(row, node, outputs) if node else Step(node, None, outputs)
            if tree.spreads_missing and tree.n_children[node] and self._is_spread(row, node):
                column = tree.feature.item(node)
                lack = Condition(model.schema, column, excludes=False, missing=True)
                yield Step(None, lack, self._mixtures[row], *self._own.at(row, column))
                return

    def _step(self, row: int, node: int, outputs: np.ndarray) -> Step:
        condition = shown_condition(self._model.tree, self._model.schema, node)
        value, is_unseen = self._own.at(row, condition.column)
        if value is None or is_unseen:  # that is why the row came here, so it is said
            condition = replace(condition, is_implied=False)
        return Step(node, condition, outputs, value, is_unseen)

    def _is_spread(self, row: int, node: int) -> bool:
        """Whether the row's value is missing, or a level that has no branch at this split."""
        tree, used = self._model.tree, predictor_of(self._model).used_columns
        key = self._keys[np.searchsorted(used, tree.feature[node]), row]
        if tree.is_multiway and np.isnan(tree.threshold[node]):
            return key not in tree.left_levels(node)
        return bool(key == MISSING)


class _Block(NamedTuple):
    """Some rows of one column."""

    start: int
    codes: np.ndarray
    levels: Any  # an array or a pandas Index
    is_unknown: np.ndarray  # to the model's levels


class _OwnValues:
    """The rows' values. A long table is copied, and read only when its rows are shown."""

    def __init__(self, schema: Schema, X: Any, n_rows: int, used: np.ndarray) -> None:
        self._schema, self._X, self._n_rows = schema, snapshot(X), n_rows
        self._columns: dict[int, Column] = {}
        self._blocks: dict[int, _Block] = {}  # the last of each column
        if n_rows <= _BLOCK_ROWS:
            read, self._X = schema.column_reader(X), None
            self._blocks = {j: self._block(read(j), j, 0) for j in used.tolist()}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_columns": {}}

    def at(self, row: int, j: int) -> tuple[Any, bool]:
        """The value, or None if it is missing, and whether it is a level unseen in training."""
        start, place = row - row % _BLOCK_ROWS, row % _BLOCK_ROWS
        if (block := self._blocks.get(j)) is None or block.start != start:
            if j not in self._columns:
                self._columns[j] = self._schema.column_reader(self._X)(j)
            block = self._blocks[j] = self._block(self._columns[j], j, start)
        code = block.codes.item(place)
        if code < 0 or is_missing(value := block.levels[code : code + 1].tolist()[0]):
            return None, False
        if zone := self._schema.spec(j).zone:  # in which its thresholds are printed
            with suppress(AttributeError, KeyError, OSError, OverflowError, ValueError):
                value = value.astimezone(time_zone(zone))
        return value, block.is_unknown.item(place)

    def _block(self, column: Column, j: int, start: int) -> _Block:
        rows, spec = np.arange(start, min(start + _BLOCK_ROWS, self._n_rows)), self._schema.spec(j)
        column, is_unknown = column.take(rows), np.zeros(len(rows), np.bool_)
        codes, _, keys = spec.encode(column)
        if keys is not None:
            is_unknown = keys[codes.astype(np.intp) + 1] == MISSING
        coded = as_coded(column)
        return _Block(start, coded.codes, coded.levels, is_unknown)
