"""The column to predict, as classes or as numbers."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.data import require_target, target_numbers
from fasttree.cli.reading.cells import MOST_STRAY_WORDS, ColumnParser
from fasttree.runtime.limits import MAX_CLASSES

_FEW_VALUES, _MANY_VALUES = 10, 100


@dataclass(frozen=True)
class Target:
    """The column as the file has it. Its use decides how text is read."""

    name: str
    values: pa.ChunkedArray
    parser: ColumnParser | None = None  # None if the file or --categorical gave its type

    def numbers(self) -> np.ndarray:
        """A word or a gap is an error."""
        if self.parser is None and pa.types.is_string(self.values.type):
            raise ValueError(f"the target {self.name!r} is text, and regression needs numbers")
        numbers = self._parsed()
        require_target(numbers, self.name)
        return target_numbers(numbers, self.name)

    def labels(self) -> pa.ChunkedArray:
        """The classes as they were written: integers if those print the same, or else text."""
        if self.parser is None:
            return self.values
        written = pc.unique(self.values)
        with suppress(pa.ArrowInvalid):
            if written.cast(pa.int64()).cast(pa.string()) == written:
                return self.values.cast(pa.int64())
        try:
            numbers = self._parsed()
        except ValueError:
            return self.values
        if numbers.null_count < len(numbers) and len(pc.unique(numbers)) > 2:
            require_target(numbers, self.name)
        if _has_fractions(written, pc.unique(numbers)):
            raise ValueError(
                f"the target {self.name!r} must hold classes, but has fractions; "
                f"if they are codes, pass --categorical {self.name!r}"
            )
        return self.values

    def sign_of_regression(self) -> str | None:
        """What shows that the values are measured, and are not classes. None if nothing does."""
        if self.parser is None and not is_number(self.values.type):
            return None
        written, counts = pc.value_counts(self.values).flatten()
        numbers = self.parser.numbers_among(pa.chunked_array([written])) if self.parser else written
        if numbers.null_count > MOST_STRAY_WORDS or _has_leading_zero(written):
            return None
        if not numbers.null_count and _has_fractions(written, pc.unique(numbers)):
            return "has fractions"
        if _are_too_many(pc.unique(numbers).drop_null().to_numpy(), counts.to_numpy()):
            return f"has {len(written):,} different numbers"
        return None

    def _parsed(self) -> pa.ChunkedArray:
        """Null where a mark such as `-` stands for none."""
        if self.parser is None:
            return self.values
        return self.parser.parse("number", self.values, 0, "as regression needs")


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _has_leading_zero(written: pa.Array) -> bool:
    is_text = pa.types.is_string(written.type)
    return is_text and pc.any(pc.match_substring_regex(written, r"^0\d")).as_py()


def _has_fractions(written: pa.Array, distinct: pa.Array) -> bool:
    """Codes give themselves away by a leading zero, or by two spellings of one number."""
    return (
        pa.types.is_floating(distinct.type)
        and pc.any(pc.not_equal(pc.floor(distinct), distinct)).as_py()
        and len(distinct) == len(written)
        and not _has_leading_zero(written)
    )


def _are_too_many(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Numbered classes may be many too, but they leave no gaps, or else each has several rows."""
    if len(distinct) > MAX_CLASSES or (
        len(distinct) >= _FEW_VALUES and 2 * len(distinct) > counts.sum()
    ):
        return True
    if len(distinct) <= _MANY_VALUES or counts.min() > 1:
        return False
    return bool((np.diff(np.sort(distinct)) != 1).any())
