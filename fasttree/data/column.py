"""The two forms in which a column leaves the library that held it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

NAT = np.iinfo(np.int64).min
EXACT_FLOAT_LIMIT = 2**53  # float64 holds every integer up to here
_FEW_VALUES = 32  # Python looks at so many before NumPy has started
_SHORT_VALUES = 2**16  # `argmin` starts sooner than `min`, but may copy the array
NO_COMPLEX = "Complex data not supported. Pass the real and imaginary parts apart."


class ColumnType(StrEnum):
    """What a column's values mean. Only `CATEGORY` has no order."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    DATETIME = "datetime"
    DATE = "date"
    DURATION = "duration"
    ORDERED = "ordered"
    CATEGORY = "category"


@dataclass(slots=True)
class Plain:
    """Numbers, booleans or times, in a dtype that kernels read."""

    values: np.ndarray
    type: ColumnType = ColumnType.NUMBER
    unit: str | None = None  # of times, which are int64 counts of it
    zone: str | None = None
    has_nat: bool = False  # the values are int64, and NAT among them means missing
    exact: Callable[[], "Coded"] | None = None  # the values as given, if these may lose some
    count_distinct: Callable[[], int] | None = None  # of those, where that is faster than `exact`

    def is_missing(self) -> np.ndarray:
        return self.values == NAT if self.has_nat else np.isnan(self.values)

    def take(self, rows: np.ndarray) -> "Plain":
        exact = self.exact
        taken = exact and (lambda: exact().take(rows))
        return replace(self, values=self.values[rows], exact=taken, count_distinct=None)


@dataclass(slots=True)
class Coded:
    """Positions in an array of levels, or -1 for missing.

    Levels may be unused, repeated or themselves missing values.
    """

    codes: np.ndarray
    levels: Any  # an array or a pandas Index, never changed
    ordered: bool = False
    is_order_known: bool = True  # False where its parts declare orders that do not make one

    def take(self, rows: np.ndarray) -> "Coded":
        return replace(self, codes=self.codes[rows])


Column = Plain | Coded


def list_values(values: Any) -> list[Any]:
    """Of an array or a pandas Index, whose own `tolist` is slow for text that Arrow holds."""
    stored: Any = getattr(values, "array", None)
    if type(stored).__name__ == "ArrowStringArray":
        text = stored.__arrow_array__()
        if not text.null_count:
            return text.to_pylist()
    return values.tolist()


def as_readable(numbers: np.ndarray) -> np.ndarray:
    """The numbers in the nearest dtype that kernels read; the same array if they read its own."""
    dtype = numbers.dtype
    if dtype.kind == "b":
        return _as_zeros_and_ones(numbers)
    if dtype.kind == "c":
        raise ValueError(NO_COMPLEX)
    if dtype.char == "e":
        return numbers.astype(np.float32)
    if dtype.char == "g":
        ordered = np.unique(numbers)
        if len(merged := np.flatnonzero(ordered[1:].astype(float) == ordered[:-1].astype(float))):
            raise merged_error(*ordered[merged[0] :][:2])
        return numbers.astype(np.float64)
    return numbers if dtype.isnative else numbers.astype(dtype.newbyteorder("="))


def _as_zeros_and_ones(flags: np.ndarray) -> np.ndarray:
    """NumPy takes any byte but 0 for true, and kernels read the byte."""
    if flags.size <= 16 * _FEW_VALUES:
        has_others = bool(flags.tobytes().strip(b"\0\1"))
    else:
        has_others = flags.view(np.uint8).max() > 1
    return flags.view(np.uint8) != 0 if has_others else flags


def are_within(indices: np.ndarray, start: int, stop: int) -> bool:
    """Whether all lie from `start` to before `stop`. Kernels trust every index that they get."""
    if len(indices) <= _FEW_VALUES:
        listed = indices.tolist()
        return not listed or (start <= min(listed) and max(listed) < stop)
    if len(indices) <= _SHORT_VALUES:
        return start <= indices.item(indices.argmin()) and indices.item(indices.argmax()) < stop
    return bool(start <= indices.min() and indices.max() < stop)


def checked_codes(codes: np.ndarray, n_levels: int, lowest: int = -1) -> np.ndarray:
    if not are_within(codes, lowest, n_levels):
        raise ValueError(f"a code is out of range for its {n_levels} categories. Rebuild it.")
    return codes


def read_numbers(numbers: np.ndarray) -> Plain:
    is_boolean = numbers.dtype.kind == "b"
    return Plain(as_readable(numbers), ColumnType.BOOLEAN if is_boolean else ColumnType.NUMBER)


def all_missing(n_rows: int) -> Plain:
    return Plain(np.broadcast_to(np.nan, n_rows))


def with_missing(column: Plain, missing: np.ndarray) -> Plain:
    """The column with the rows of a mask made missing."""
    if not missing.any():
        return column
    values = column.values
    if column.has_nat or _needs_int64(values, missing):
        marked = np.where(missing, NAT, values.astype(np.int64, copy=False))
        return Plain(marked, column.type, column.unit, column.zone, has_nat=True)
    floats = Plain(np.where(missing, np.nan, values), column.type)
    if values.dtype.kind in "iu" and values.itemsize == 8 and magnitude(values) >= 2**63:
        floats.exact = lambda: Coded(np.where(missing, -1, np.arange(len(values))), values)
    return floats


def _needs_int64(values: np.ndarray, missing: np.ndarray) -> bool:
    """Whether float64 would round known values that int64 can hold beside NAT."""
    if values.dtype.kind == "f" or values.itemsize < 8:
        return False
    if magnitude(values) <= EXACT_FLOAT_LIMIT:  # the usual case, settled without a copy
        return False
    return EXACT_FLOAT_LIMIT < magnitude(values[~missing]) < 2**63


def magnitude(integers: np.ndarray) -> int:
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0)))


def merged_error(first: Any, second: Any) -> ValueError:
    return ValueError(
        f"in the 64 bits that a value is read as, {first!s} and {second!s} are one number. "
        "Subtract an offset, round them, or cast them to float64 or to categories."
    )


def nested_error(dtype: object) -> TypeError:
    return TypeError(f"nested values ({dtype}) are not supported. Give each part its own column.")


def named_error(subject: str, error: Exception) -> Exception:
    """The error again, saying whose values it is about, which readers do not know."""
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{subject}: {error}")
