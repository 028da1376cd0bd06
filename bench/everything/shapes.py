"""Generated tables. Each differs in one way from the first: 28 float32 columns and two classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn.datasets import load_iris

from fasttree.cli.data import dense

WIDE = 2_000
_TEXT_COLUMNS, _FEW_LEVELS, _MANY_LEVELS = 8, 20, 70_000


class Data(NamedTuple):
    X: Any
    y: Any
    weights: np.ndarray | None = None
    text: tuple = ()  # the columns that scikit-learn has to encode


class Shape(NamedTuple):
    make: Callable[[int], Data]
    sizes: tuple[int, ...] = (100, 10_000, 1_000_000)


def _converted(convert):
    def make(rows):
        X, y = dense(rows)
        return Data(convert(X), y)

    return make


def _named(X):
    return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(X.T)}


def _with_missing(X):
    return np.where(np.random.default_rng(1).random(X.shape, np.float32) < 0.5, np.nan, X)


def _with_text(rows, n_levels=_FEW_LEVELS, n_columns=_TEXT_COLUMNS):
    """A Polars frame whose first columns are levels, in an order that their names do not show."""
    X, y = dense(rows)
    frame, rng = pl.DataFrame(_named(X)), np.random.default_rng(1)
    text = tuple(frame.columns[:n_columns])
    for name in text:
        words = pl.Series([f"level {number}" for number in rng.permutation(n_levels)])
        ranks = frame[name].rank("ordinal").cast(pl.Int64) - 1
        frame = frame.with_columns(words.gather(ranks * n_levels // rows).alias(name))
    return Data(frame, y, None, text)


def _text(convert, **options):
    def make(rows):
        data = _with_text(rows, **options)
        return data._replace(X=convert(data.X))

    return make


def _categories(frame):
    return frame.cast({pl.String: pl.Categorical})


def _pandas_categories(frame):
    text = frame.select(pl.col(pl.String)).columns
    return frame.to_pandas().astype(dict.fromkeys(text, "category"))


def _pandas_objects(frame):
    text = frame.select(pl.col(pl.String)).columns
    return frame.to_pandas().astype(dict.fromkeys(text, object))


def _sparse(layout):
    def make(rows):
        """20 values a row; the class is the sign of a sum over a tenth of the columns."""
        rng = np.random.default_rng(0)
        X = sparse.random(rows, WIDE, 20 / WIDE, "csr", np.float32, rng)
        score = X @ (rng.standard_normal(WIDE) * (rng.random(WIDE) < 0.1))
        return Data(X.asformat(layout), (score + 0.1 * rng.logistic(size=rows) > 0).astype(int))

    return make


def _many_classes(rows):
    X, _ = dense(rows)
    digits = np.clip(2 * X[:, [0, 2]] + X[:, [3, 4]] / 2 + 5, 0, 9).astype(np.int64)
    return Data(X, digits @ [10, 1])


def _text_labels(rows):
    X, y = dense(rows)
    return Data(X, np.array(["no", "yes"])[y])


def _weighted(rows):
    return Data(*dense(rows), np.random.default_rng(1).exponential(size=rows))


def _sorted(rows):
    X, y = dense(rows)
    order = np.lexsort([X[:, 0], y])
    return Data(X[order], y[order])


def _duplicates(rows):
    """A hundred copies of each row, a tenth of them with the other label."""
    rng, (X, y) = np.random.default_rng(1), dense(max(rows // 100, 10))
    chosen = rng.integers(len(y), size=rows)
    return Data(X[chosen], y[chosen] ^ (rng.random(rows) < 0.1))


BASE = "float32"
SHAPES = {
    BASE: Shape(lambda rows: Data(*dense(rows)), (100, 10_000, 1_000_000, 10_000_000)),
    "iris": Shape(lambda rows: Data(*load_iris(return_X_y=True)), (150,)),
    "float64": Shape(_converted(lambda X: X.astype(np.float64))),
    "integers": Shape(_converted(lambda X: (10 * X).astype(np.int64))),
    "fortran": Shape(_converted(np.asfortranarray)),
    "csr": Shape(_sparse("csr"), (100, 10_000, 100_000)),
    "csc": Shape(_sparse("csc"), (100, 10_000, 100_000)),
    "pandas": Shape(_converted(lambda X: pd.DataFrame(_named(X)))),
    "polars": Shape(_converted(lambda X: pl.DataFrame(_named(X)))),
    "arrow": Shape(_converted(lambda X: pa.table(_named(X)))),
    "pandas-categories": Shape(_text(_pandas_categories)),
    "pandas-objects": Shape(_text(_pandas_objects)),
    "polars-categories": Shape(_text(_categories)),
    "polars-strings": Shape(_text(pl.DataFrame)),
    "arrow-strings": Shape(_text(pl.DataFrame.to_arrow)),
    "70000-levels": Shape(_text(_pandas_categories, n_levels=_MANY_LEVELS, n_columns=1)),
    "2000-columns": Shape(lambda rows: Data(*dense(rows, WIDE)), (100, 10_000)),
    "100-classes": Shape(_many_classes),
    "text-labels": Shape(_text_labels),
    "half-missing": Shape(_converted(_with_missing)),
    "float-weights": Shape(_weighted),
    "sorted": Shape(_sorted),
    "duplicates": Shape(_duplicates),
}
