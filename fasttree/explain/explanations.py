"""Why a row gets its prediction: the conditions that it met, and the outputs after each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.sources import refuse_dask
from fasttree.explain.report import Report
from fasttree.model.conditions import Condition, branch_condition
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.prediction.answers import predictor_of, walk_rows
from fasttree_kernels.data.columns import MISSING

_MAX_SHOWN = 10


class Step(NamedTuple):
    """A condition that a row met, the node that it led to, and the `outputs` there.

    Those are the class probabilities, or a regressor's value for each column of y.
    The first step is the root, with no condition. A step with no node is the last: the row lacks
    the value and went down every branch, and the outputs are the mixture.
    """

    node: int | None
    condition: Condition | None
    outputs: np.ndarray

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
        (numbers, _, outputs), nodes = zip(*self.steps, strict=True), self._model.nodes
        columns = {
            "node": list(numbers),
            **dict(zip(nodes.headings, np.transpose(outputs), strict=True)),
            "condition": [step.text for step in self.steps],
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
        self._model, self._leaves = model, walk_rows(model, np.ravel, False, n_jobs, X)
        if not model.needs_sums:
            self._predictions = model.predictions(self._leaves)
            return
        predictor = predictor_of(model)
        table = model.schema.read(X, predictor.used_columns)
        self._keys = predictor.read_keys(table, np.arange(table.n_rows))
        self._mixtures = predictor.map_rows(table, model.outputs, n_jobs, sums=True)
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
            yield Step(node, branch_condition(tree, model.schema, node) if node else None, outputs)
            if tree.spreads_missing and tree.n_children[node] and self._is_spread(row, node):
                lack = Condition(
                    model.schema, int(tree.feature[node]), excludes=False, missing=True
                )
                yield Step(None, lack, self._mixtures[row])
                return

    def _is_spread(self, row: int, node: int) -> bool:
        """Whether the row's value is missing, or a level that has no branch at this split."""
        tree, used = self._model.tree, predictor_of(self._model).used_columns
        key = self._keys[np.searchsorted(used, tree.feature[node]), row]
        if tree.is_multiway and np.isnan(tree.threshold[node]):
            return key not in tree.left_levels(node)
        return bool(key == MISSING)
