"""Parameters that carry labels, such as a Series or a frame, are read by those labels."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import narwhals as nw

from fasttree.data.sources import list_some, name_of
from fasttree.runtime.parameters import is_whole


def as_mapping(value: Any) -> Any:
    """A Series as a dict, a square frame as a dict of its rows' dicts, and all else as it is."""
    if value is None or isinstance(value, str | float | int | list):
        return value
    if nw.dependencies.is_pandas_like_series(value):
        return _paired(value.index.tolist(), value.tolist())
    if nw.dependencies.is_pandas_like_dataframe(value):
        rows, columns, cells = value.index.tolist(), value.columns.tolist(), value.to_numpy()
    elif isinstance(frame := nw.from_native(value, pass_through=True), nw.DataFrame):
        rows, columns, cells = list(range(len(frame))), frame.columns, frame.to_numpy()
    else:
        return value
    # Where only one axis has labels of its own, they are those of both.
    if len(rows) == len(columns) and set(rows) != set(columns):
        rows = columns if _are_positions(rows) else rows
        columns = rows if _are_positions(columns) else columns
    return _paired(rows, [_paired(columns, row) for row in cells.tolist()])


def in_order(name: str, value: Any, labels: Sequence[Any]) -> Any:
    """Whatever has labels as nested lists in the order of `labels`, and all else as it is.

    Other labels are passed over, since a fold may lack a class. Labels are also found by their
    text, which is all that the columns of Polars and Arrow can have.
    """
    if isinstance(value, list) and value and all(map(nw.dependencies.is_pandas_series, value)):
        value = nw.dependencies.get_pandas().DataFrame(value)  # whose rows have their names
    if not isinstance(value := as_mapping(value), Mapping):
        return value
    keys = [label if label in value else str(label) for label in labels]
    absent = [label for label, key in zip(labels, keys, strict=True) if key not in value]
    if absent and not _are_positions(keys := list(value)):
        raise ValueError(
            f"{name} is read by its labels, which are {list_some(keys)}, and lacks "
            f"{list_some(absent)}. Add them, or give a plain array."
        )
    return [in_order(name, value[key], labels) for key in keys]


def find_columns(
    name: str,
    columns: list[Any],
    n_columns: int,
    names: Sequence[str] | None,
    may_be_position: Callable[[Any], bool] = is_whole,
) -> list[int]:
    """Where these columns of X are. Numbers are positions if all can be, and otherwise labels."""
    outside = [int(j) for j in columns if may_be_position(j) and not 0 <= j < n_columns]
    position_of = {own: j for j, own in enumerate(names or ())}
    found = [
        int(one) if may_be_position(one) and not outside else position_of.get(name_of(one), -1)
        for one in columns
    ]
    if not (absent := [one for one, j in zip(columns, found, strict=True) if j < 0]):
        return found
    if any(map(may_be_position, absent)):
        raise ValueError(
            f"{name} has the positions {list_some(outside)}, "
            f"but those of X run from 0 to {n_columns - 1}."
        )
    if names is None:
        raise ValueError(f"{name} has names, but X has none. Give positions instead.")
    raise ValueError(f"{name} names columns that X lacks: {list_some(list(map(name_of, absent)))}.")


def labels_of(value: Any) -> list[Any] | None:
    """Those along the last axis of a pandas Series or frame, unless they only count from 0."""
    is_pandas = nw.dependencies.is_pandas_like_series, nw.dependencies.is_pandas_like_dataframe
    if not any(test(value) for test in is_pandas) or hasattr(axis := value.axes[-1], "step"):
        return None
    return axis.tolist()


def aligned(name: str, value: Any, labels: list[Any] | None) -> Any:
    """With its last axis in the order of another argument's `labels`, if both have labels."""
    if labels is None or (own := labels_of(value)) is None:
        return value
    if len(own) != len(labels) or set(own) != set(labels):
        raise ValueError(f"{name} has the labels {list_some(own)}, but needs {list_some(labels)}.")
    return value.reindex(labels, axis=value.ndim - 1)


def _are_positions(labels: list[Any]) -> bool:
    """Whether these are the labels that pandas or Polars make up where none are given."""
    pairs = enumerate(labels)
    return all((type(label) is int and label == i) or label == f"column_{i}" for i, label in pairs)


def _paired(labels: list[Any], values: list[Any]) -> dict[Any, Any]:
    if len(pairs := dict(zip(labels, values, strict=True))) < len(labels):
        raise ValueError(f"A parameter's labels must differ, but are {list_some(labels)}.")
    return pairs
