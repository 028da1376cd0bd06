"""Put data in the forms that other libraries take. None of this is timed."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from fasttree.cli.data import Split


def common_input(split: Split) -> Split:
    """Arrow tables as float32 arrays if all numeric, or else as pandas frames with categories."""
    if isinstance(split.X, np.ndarray):
        return split
    if not find_spec("pandas"):
        raise ImportError("comparing on a file needs pandas: pip install pandas")
    import pyarrow as pa

    # Converted as one table, so that a level has the same code in both parts.
    table = pa.concat_tables([split.X, split.X_test])
    # LightGBM and XGBoost refuse names with punctuation.
    names = [f"x{position}" for position in range(table.num_columns)]
    frame = table.rename_columns(names).to_pandas(date_as_object=False).apply(_ordered_or_category)
    rows = len(split.y)
    split = replace(split, X=frame[:rows].copy(), X_test=frame[rows:].copy())
    if _category_columns(frame):
        return split
    return split.converted(lambda X: np.ascontiguousarray(X.to_numpy(np.float32)))


def with_codes(split: Split) -> Split:
    """Categories as their codes, for a library that takes only numbers."""
    if isinstance(split.X, np.ndarray):
        return split
    names = _category_columns(split.X)
    return split.converted(lambda X: X.assign(**{name: X[name].cat.codes for name in names}))


def with_codes_and_no_missing(split: Split) -> Split:
    """Also missing numbers as one below all others, where a threshold can set them apart.

    Given a NaN, oneDAL silently runs scikit-learn's much slower code instead of its own.
    """
    split = with_codes(split)
    if not any(np.isnan(np.asarray(X)).any() for X in (split.X, split.X_test)):
        return split
    lowest = float(np.nanmin(np.asarray(split.X), initial=0))
    below = 2 * lowest - 1
    if isinstance(split.X, np.ndarray):
        return split.converted(lambda X: np.nan_to_num(X, nan=below))
    return split.converted(lambda X: X.fillna(below))


def with_indicators(split: Split) -> Split:
    """Categories as a column for each level, and no missing numbers."""
    if not isinstance(split.X, np.ndarray):
        import pandas as pd

        split = split.converted(lambda X: pd.get_dummies(X).to_numpy(np.float64))
    return with_codes_and_no_missing(split)


def _ordered_or_category(column: Any) -> Any:
    kind = column.dtype.kind
    if kind in "mM":
        return (column - column.min()).dt.total_seconds()
    if kind == "b":
        return column.astype(np.int8)
    if kind in "iuf":
        return column
    return column.map(str, na_action="ignore").astype("category")


def _category_columns(frame: Any) -> list[str]:
    return list(frame.select_dtypes("category").columns)
