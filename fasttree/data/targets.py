"""Reading the numbers that a regressor is to predict."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.data import from_numpy
from fasttree.data.column import Coded, Column, named_error
from fasttree.data.objects import NUMBER_CLASSES, decode, is_missing
from fasttree.data.sources import find_fitted, open_y
from fasttree.data.weights import Weights

LARGEST_TARGET = 1e100  # the squares of such numbers can still be weighed and added up


class Targets(NamedTuple):
    values: np.ndarray  # [output, row] float64, in an array of their own
    names: tuple[str, ...] | None  # of a frame's columns, if it has several


def read_targets(y: Any, n_rows: int) -> Targets:
    source, _ = open_y(y, n_rows, from_numpy.read_column)
    if not source.n_columns:
        raise ValueError("y has no column. Give at least one target for each row.")
    names = source.names("y") if source.n_columns > 1 else None
    values = np.empty((source.n_columns, n_rows))
    for k, row in enumerate(values):
        try:
            row[:] = _numbers(source.read_column(k))
            _check_range(row)
        except (TypeError, ValueError) as error:
            raise named_error(_subject(names, k, len(values)), error) from error
    return Targets(values, names)


def match_targets(y: Any, n_rows: int, n_outputs: int, names: tuple[str, ...] | None) -> Targets:
    """In the order of a model's outputs, by name where both have names."""
    values, given = read_targets(y, n_rows)
    if names and given and given != names:
        values = values[find_fitted("y", names, given)]
    if len(values) != n_outputs:
        raise ValueError(f"y has {len(values)} columns, but had {n_outputs} at fit.")
    return Targets(values, names)


def require_measurable(targets: Targets) -> None:
    """Squared errors that underflow would spoil pruning and importances unnoticed."""
    if 0 < (size := max(targets.values.max(), -targets.values.min())) < 1 / LARGEST_TARGET:
        raise ValueError(f"y is at most {size} in size, too small to square. Scale it up.")


def require_not_negative(targets: Targets) -> None:
    values = targets.values
    k, row = divmod(int(values.argmin()), values.shape[1])
    if values[k, row] < 0:
        raise ValueError(
            f"{_subject(targets.names, k, len(values))} is {values[k, row]} in row {row}, counting "
            "from 0, and 'poisson' takes no negative target. Use 'squared_error'."
        )


def require_counts(targets: Targets, weights: Weights) -> None:
    """What the Poisson deviance needs: a positive mean of targets that are not negative."""
    require_not_negative(targets)
    for k, values in enumerate(targets.values):
        if not (values if weights.is_uniform else values[weights.counts > 0]).any():
            raise ValueError(
                f"{_subject(targets.names, k, len(targets.values))} is 0 in every row that has "
                "weight, and 'poisson' needs a positive sum. Use 'squared_error'."
            )


def _subject(names: tuple[str, ...] | None, k: int, n_outputs: int) -> str:
    return "y" if n_outputs == 1 else f"Column {names[k] if names else k!r} of y"


def _numbers(column: Column) -> np.ndarray:
    """NaN where one is missing."""
    if isinstance(column, Coded):
        column = decode(_without_text(column))
    if column.unit is not None:
        raise ValueError("it holds times. Convert them to numbers, such as seconds.")
    return np.where(column.is_missing(), np.nan, column.values) if column.has_nat else column.values


def _without_text(column: Coded) -> Coded:
    levels = np.array(column.levels, object)
    is_text = np.array([not (is_missing(x) or isinstance(x, NUMBER_CLASSES)) for x in levels], bool)
    if (has_text := np.append(is_text, False)[column.codes]).any():
        row = has_text.argmax()
        raise ValueError(
            f"row {row}, counting from 0, holds {levels[column.codes[row]]!r}, which is not a "
            "number. Convert the text to numbers, or use a classifier."
        )
    levels[is_text] = None  # no row has these
    return Coded(column.codes, levels)


def _check_range(values: np.ndarray) -> None:
    if values.min() >= -LARGEST_TARGET and values.max() <= LARGEST_TARGET:
        return
    value = values[row := (np.abs(values) <= LARGEST_TARGET).argmin()]
    where = f"row {row}, counting from 0,"
    if np.isnan(value):
        raise ValueError(f"{where} is missing (NaN, None or null). Drop such rows or fill them in.")
    if np.isinf(value):
        raise ValueError(f"{where} holds infinity. Drop such rows or give them finite values.")
    raise ValueError(f"{where} holds {value}, and the limit is ±{LARGEST_TARGET}. Scale y down.")
