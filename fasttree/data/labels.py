"""Turning class labels into small integers."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from fasttree.data import from_numpy
from fasttree.data.column import Coded, Column, Plain, named_error
from fasttree.data.levels import BLOCK_ROWS, as_coded, sort_levels, used_codes
from fasttree.data.matching import LevelKeys
from fasttree.data.objects import hash_values, is_missing, object_array
from fasttree.data.sources import open_y
from fasttree.data.times import as_numpy_times, as_time_objects, read_times
from fasttree.runtime.limits import MAX_CLASSES, require_at_most


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, in the labels' dtype, and each row's position in them as uint16."""
    # Objects are read as an array, which keeps them as they are; a column's would become floats.
    has_objects = getattr(getattr(y, "dtype", None), "char", None) == "O"
    read = partial(_read_array, was_list=isinstance(y, list | tuple))
    source, is_table = open_y(y, n_rows, read, has_objects)
    if is_table:
        _check_single_column(source.n_columns)
    try:
        column = source.read_column(0)
    except (TypeError, ValueError) as error:
        raise named_error("y", error) from error
    if isinstance(column, Plain):
        _check_whole(column.values)
    classes, codes = _number_classes(as_coded(column))
    if isinstance(column, Plain) and column.unit and not column.zone:
        classes = classes.astype(as_numpy_times(column).dtype)
    return classes, codes


def number_labels(y: Any, n_rows: int, known: np.ndarray, fix: str) -> np.ndarray:
    """Each row's position among the `known` classes. `fix` says what to do about other labels."""
    classes, labels = encode_labels(y, n_rows)
    numbers = find_classes(classes, known)
    if new := classes[numbers < 0].tolist():
        raise ValueError(f"y has classes that were not there before: {new}. {fix}")
    return _renumber(labels, np.arange(len(classes)), numbers)


def find_classes(classes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each class's position among the `known` ones, or -1. Another kind of value is an error."""
    keys = LevelKeys(list_labels(known))
    try:
        return np.array([max(keys.find(label), -1) for label in list_labels(classes)])
    except ValueError as error:
        raise named_error("y", error) from error


def list_labels(classes: np.ndarray) -> list[Any]:
    """As `tolist`, which would make integers of nanoseconds."""
    return as_time_objects(read_times(classes)) if classes.dtype.kind in "mM" else classes.tolist()


def _check_single_column(n_columns: int) -> None:
    if n_columns != 1:
        raise ValueError(
            f"y should be a 1d array, but has {n_columns} columns: multi-output is not supported. "
            "Fit a model for each column, for example with sklearn's MultiOutputClassifier."
        )
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected. "
        "Please change the shape of y to (n_samples,), for example using ravel().",
        DataConversionWarning,
        stacklevel=3,
    )


def _read_array(array: np.ndarray, was_list: bool) -> Column:
    """Read labels so that their levels have the array's dtype."""
    if array.dtype.kind == "O":
        coded = hash_values(array.tolist())
        if was_list and all(map(_fits_numpy_text, coded.levels)):
            coded.levels = coded.levels.astype(str)
        return coded
    column = from_numpy.read_column(array)
    if isinstance(column, Coded):
        column.levels = column.levels.astype(array.dtype)
    return column


def _fits_numpy_text(label: Any) -> bool:
    return isinstance(label, str) and not label.endswith("\0")


def _check_whole(labels: np.ndarray) -> None:
    if labels.dtype.kind == "O":
        labels = np.array([label for label in labels if isinstance(label, float | np.floating)])
    if labels.dtype.kind != "f":
        return
    is_continuous = (np.floor(labels) < labels) | np.isinf(labels)
    if is_continuous.any():
        raise ValueError(
            f"Unknown label type: continuous. y holds {labels[is_continuous.argmax()]}. Use a "
            "regressor, or whole numbers or text as class labels."
        )


def _number_classes(column: Coded) -> tuple[np.ndarray, np.ndarray]:
    used = used_codes(column)
    labels = np.asarray(column.levels)[used]
    _check_known(column, used, labels)
    _check_whole(labels)
    if labels.dtype.kind == "O":
        classes = object_array(sort_levels(list(dict.fromkeys(labels))))
        position_of = {label: k for k, label in enumerate(classes)}
        positions = np.array([position_of[label] for label in labels])
    elif (labels[:-1] < labels[1:]).all():
        classes, positions = labels, np.arange(len(labels))
    else:
        classes, positions = np.unique(labels, return_inverse=True)
    require_at_most(MAX_CLASSES, len(classes), "y", "classes", "Merge rare ones.")
    return classes, _renumber(column.codes, used, positions)


def _check_known(column: Coded, used: np.ndarray, labels: np.ndarray) -> None:
    pairs = zip(used.tolist(), labels.tolist(), strict=True)
    missing_codes = [code for code, label in pairs if is_missing(label)]
    if missing_codes or (column.codes.dtype.kind == "i" and column.codes.min() < 0):
        row = np.isin(column.codes, [-1, *missing_codes]).argmax()
        raise ValueError(
            f"y has a missing label (NaN, None or null) in row {row}, counting from 0. "
            "Drop such rows or fill in their labels."
        )


def _renumber(codes: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The codes as uint16, each of the ascending `old` ones replaced by its `new` one."""
    if old[-1] <= MAX_CLASSES and np.array_equal(old - old[0], new):
        out = codes.astype(np.uint16)
        out -= np.uint16(old[0])
        return out
    table = np.zeros(old[-1] + 1, np.uint16)
    table[old] = new
    out = np.empty(len(codes), np.uint16)
    for start in range(0, len(codes), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        table.take(codes[block], out=out[block], mode="clip")  # "raise" would buffer the output
    return out
