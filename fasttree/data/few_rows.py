"""Reading a request of a few rows value by value, where arrays cost more than they save.

This is only a shortcut. Whatever is unusual or wrong is left to the readers of columns.
"""

import array
import datetime as dt
import math
import struct
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from fasttree.data.column import EXACT_FLOAT_LIMIT, NAT
from fasttree.data.key_spaces import key_spaces
from fasttree.data.matching import Kind, kind_of
from fasttree.data.objects import is_missing
from fasttree.data.spec import NUMBER, ColumnSpec
from fasttree.data.table import Table
from fasttree.data.times import NANOSECONDS, TIME_CLASSES, count_nanoseconds
from fasttree_kernels.data import columns as kinds
from fasttree_kernels.data.columns import COLUMN, MISSING

MOST_RECORDS = 32

_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}
_NUMBERS_OR_NONE = {*_NUMBERS, type(None)}
_WORD = 8  # bytes
_WORDS_PER_COLUMN = COLUMN.itemsize // _WORD


class RowReader:
    """Packs the `used` columns of each row as floats, then codes of levels, then counts of time."""

    def __init__(
        self,
        n_columns: int,
        names: tuple[str, ...] | None,
        specs: dict[int, ColumnSpec],
        used: list[int],
    ) -> None:
        levels = [j for j in used if specs.get(j, NUMBER).levels is not None]
        times = [j for j in used if specs.get(j, NUMBER).unit is not None]
        numbers = sorted(set(used).difference(levels, times))
        self.order = numbers + levels + times
        self._numbers = slice(len(numbers))
        self._levels = slice(len(numbers), len(numbers) + len(levels))
        self._times = slice(self._levels.stop, len(used))
        self._level_keys = [specs[j].level_keys for j in levels]
        self._key_of = [keys.key_of for keys in self._level_keys]
        self._time_specs = [specs[j] for j in times]
        self._pack = struct.Struct(f"{len(numbers)}d{len(levels) + len(times)}q").pack
        # Unused keys must be there too. The first comes twice, so that the result is a tuple.
        keys = [*self.order, *sorted(set(range(n_columns)).difference(used)), 0]
        self._values_of = names and itemgetter(*(names[j] for j in keys))
        self._code_keys = np.append(MISSING, np.arange(max(map(len, self._key_of), default=0)))
        columns = np.zeros(n_columns, COLUMN)
        columns["address"][self.order] = _WORD * np.arange(len(used))
        columns["stride"], columns["n_stored"], columns["kind"] = _WORD * len(used), -1, kinds.TIME
        columns["kind"][numbers], columns["kind"][levels] = kinds.FLOAT64, kinds.INT64
        columns["code_keys"][levels] = self._code_keys.ctypes.data
        self._used = np.array(used, np.intp).tobytes()
        self._n_columns, self._spaces = n_columns, key_spaces(columns[used])
        self._words = np.append(columns, columns[used]).view(np.int64)

    def read_records(self, records: Sequence[Any]) -> Table | None:
        if not self._values_of:
            return None
        try:
            # A subclass of dict may make up a key that it lacks.
            rows = [self._values_of(record) for record in records if type(record) is dict]
        except KeyError:
            return None
        return self.read(rows) if len(rows) == len(records) else None

    def read(self, rows: list[Sequence[Any]]) -> Table | None:
        """Each row starts with the values of the columns in `order`."""
        try:
            cells = array.array("q", b"".join(map(self._packed, rows)))
        except (OverflowError, TypeError, ValueError, struct.error):
            return None
        words = self._words.copy()
        addresses = words[::_WORDS_PER_COLUMN]
        addresses += cells.buffer_info()[0]
        records, n = np.frombuffer(words, COLUMN), self._n_columns
        used = self._used, records[n:], self._spaces
        return Table(len(rows), None, records[:n], (cells, self), None, used)

    def _packed(self, row: Sequence[Any]) -> bytes:
        levels = row[self._levels]
        codes = list(map(dict.get, self._key_of, levels))
        if None in codes:
            pairs = zip(self._level_keys, levels, strict=True)
            codes = [max(keys.find(level), -1) for keys, level in pairs]
        counts = map(_count, self._time_specs, row[self._times])
        return self._pack(*_exact_floats(row[self._numbers]), *codes, *counts)


def _exact_floats(numbers: Sequence[Any]) -> Sequence[Any]:
    if not _NUMBERS.issuperset(map(type, numbers)):
        if not _NUMBERS_OR_NONE.issuperset(map(type, numbers)):
            raise TypeError("not plain numbers")
        numbers = [math.nan if number is None else number for number in numbers]
    is_small = math.hypot(*numbers) < EXACT_FLOAT_LIMIT  # one call settles the usual case
    if not is_small and any(abs(n) >= EXACT_FLOAT_LIMIT for n in numbers if type(n) is not float):
        raise OverflowError("float64 may round an integer")
    return numbers


def _count(spec: ColumnSpec, time: Any) -> int:
    """In the fitted unit, rounded up as `convert_unit` does."""
    if type(time) is dt.datetime:
        kind = Kind.TIME if time.tzinfo is None else Kind.INSTANT
    elif is_missing(time):
        return NAT
    else:
        kind = kind_of(time) if isinstance(time, TIME_CLASSES) else Kind.OTHER
    has_offset = type(time) is dt.time and time.tzinfo is not None
    if kind is not spec.kind or (kind is Kind.DURATION and (spec.zone or has_offset)):
        raise TypeError("not a time of the fitted kind")
    return -(-count_nanoseconds(time)[0] // NANOSECONDS[spec.unit or "ns"])
