"""The data that is timed: generated, or a table's rows, split into those to fit and to predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.cli.reading.names import find_column
from fasttree.data import encode_labels
from fasttree.data.targets import read_targets

if TYPE_CHECKING:
    import pyarrow as pa

DENSE_ROWS = 1_000_000
DENSE_COLUMNS = 28
MIN_DENSE_COLUMNS = 11
_FIT_ROWS_PER_TEST_ROW = 4


@dataclass(frozen=True)
class Split:
    """Rows to fit and rows to predict, in random order, with classes coded from 0, or floats."""

    X: Any
    y: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]

    @property
    def n_classes(self) -> int | None:
        return None if is_regression(self.y) else int(max(self.y.max(), self.y_test.max())) + 1

    @property
    def metric(self) -> str:
        return "r2" if is_regression(self.y) else "accuracy"

    def converted(self, convert: Callable[[Any], Any]) -> "Split":
        """The same rows in another container."""
        return replace(self, X=convert(self.X), X_test=convert(self.X_test))

    def head(self, rows: int) -> "Split":
        """The first rows of both parts."""
        return replace(
            self.converted(lambda X: X[:rows]), y=self.y[:rows], y_test=self.y_test[:rows]
        )

    def score(self, predicted: NDArray[Any]) -> float:
        """On the test rows, by the `metric`."""
        if is_regression(self.y):
            return r2(float(np.mean(np.square(predicted - self.y_test))), float(self.y_test.var()))
        return float(np.mean(predicted == self.y_test))


def is_regression(y: NDArray[Any]) -> bool:
    return y.dtype.kind == "f"


def r2(squared_error: float, variance: float) -> float:
    """As in scikit-learn, a constant target gives 1 or 0."""
    return 1 - squared_error / variance if variance > 0 else float(squared_error == 0)


def dense(
    n: int, d: int = DENSE_COLUMNS, seed: int = 0, regress: bool = False
) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Continuous columns, some skewed, and a noisy number made of nine of them, or its sign."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d), dtype=np.float32)
    X[:, 1::4] = np.exp(X[:, 1::4])
    z = (
        X[:, 0] * X[:, 2]
        + np.sin(2 * X[:, 3])
        + 0.8 * np.log(X[:, 1])
        + 1.2 * (X[:, 4] > 0.3) * X[:, 6]
        - 0.5 * np.abs(X[:, 7])
        + 0.3 * X[:, 8]
        + 0.2 * X[:, 10]
        + 0.4
    )
    noisy = z + 0.6 * rng.logistic(size=n)
    return X, noisy if regress else (noisy > 0).astype(np.int64)


def dense_split(rows: int, columns: int = DENSE_COLUMNS, regress: bool = False) -> Split:
    """`rows` generated rows to fit, and a quarter as many to predict."""
    return Split(*dense(rows, columns, 0, regress), *dense(_test_rows(rows), columns, 1, regress))


def separate_target(
    table: "pa.Table", target: str, rows_before: int = 0
) -> tuple["pa.Table", "pa.ChunkedArray"]:
    """The other columns, and the target."""
    target = find_column(table.column_names, target)
    if table.num_columns < 2:
        raise ValueError(f"the file has no column besides the target {target!r}")
    require_target(table[target], target, rows_before)
    return table.drop_columns(target), table[target]


def require_target(values: "pa.ChunkedArray", name: str, rows_before: int = 0) -> None:
    missing = np.flatnonzero(values.is_null(nan_is_null=True))
    if len(missing):
        raise ValueError(
            f"the target {name!r} is missing in data row {rows_before + missing[0] + 1}; "
            'fill it in, or remove the row. A class such as "NA" needs its quotes'
        )


def target_classes(y: "pa.ChunkedArray", name: str) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's position among them."""
    try:
        return encode_labels(y, len(y))
    except ValueError as error:
        raise ValueError(f"the target {name!r} must hold classes. {error}") from error


def target_numbers(y: "pa.ChunkedArray", name: str) -> np.ndarray:
    try:
        return read_targets(y, len(y)).values[0]
    except (TypeError, ValueError) as error:
        raise ValueError(f"the target {name!r} must hold numbers. {error}") from error


def table_split(
    table: "pa.Table", target: str, rows: int | None = None, regress: bool = False
) -> Split:
    X, y = separate_target(table, target)
    y = target_numbers(y, target) if regress else target_classes(y, target)[1].astype(np.int64)
    return shuffled_split(X, y, rows)


def shuffled_split(X: "pa.Table", y: NDArray[Any], rows: int | None) -> Split:
    """80% to fit, or `rows` if fewer, and a quarter as many to predict."""
    if len(X) < 2:
        raise ValueError("timing needs two rows or more")
    order = np.random.default_rng(0).permutation(len(y))
    fit, test = np.split(order, [len(y) * _FIT_ROWS_PER_TEST_ROW // (_FIT_ROWS_PER_TEST_ROW + 1)])
    if rows is not None and rows < len(fit):
        fit, test = fit[:rows], test[: _test_rows(rows)]
    return Split(X.take(fit), y[fit], X.take(test), y[test])


def _test_rows(fit_rows: int) -> int:
    return max(1, fit_rows // _FIT_ROWS_PER_TEST_ROW)
