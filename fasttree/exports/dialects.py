"""How each database spells names and values. A user's text only ever becomes a quoted literal."""

import datetime as dt
import math
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from fasttree.data.column import ColumnType
from fasttree.data.spec import ColumnSpec
from fasttree.data.times import NANOSECONDS, read_time_objects
from fasttree.exports.refusals import refusal

_EPOCH = dt.datetime(1970, 1, 1)


def _double_floor(number: int) -> float:
    return float(number) if float(number) <= number else math.nextafter(number, -math.inf)


class Dialect:
    """What DuckDB and PostgreSQL share."""

    title = ""
    not_true = "IS NOT TRUE"
    nan: str | None = "'NaN'::float8"  # which is equal to itself, and above every number
    mixes_types = False
    most_columns = 1_500  # of a subquery; PostgreSQL takes 1,600
    fence = ""  # ends a subquery that must be computed once
    least = "least"
    name_quote = '"'
    blob = "unhex('{}')"  # of hexadecimal digits
    booleans = "FALSE", "TRUE"

    def refusal(self, reason: str) -> ValueError:
        return refusal(self.title, reason)

    def _quoted(self, text: str, quote: str) -> str:
        if "\0" in text:
            raise self.refusal(f"{text!r} holds a NUL character.")
        return quote + text.replace(quote, 2 * quote) + quote

    def name(self, name: str) -> str:
        if not name:
            raise self.refusal("a column's name is empty. Rename it.")
        return self._quoted(name, self.name_quote)

    def folded(self, name: str) -> bytes:
        """Equal for names that the database cannot tell apart."""
        return name.encode().lower()

    def text(self, text: str) -> str:
        return self._quoted(text, "'")

    def double(self, value: float) -> str:
        """A literal that is read as exactly this float64, and never as a decimal."""
        if math.isinf(value):
            return f"'{value}'::float8"
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def compared_with_long(self, name: str, sign: str, limit: int) -> str:
        """Exact for integers and floats alike, though a database rounds one to meet the other.

        Doubles decide, except between the two around the limit.
        """
        floor = _double_floor(limit)
        below, above = self.double(floor), self.double(math.nextafter(floor, math.inf))
        is_under, is_over = self.booleans[sign == "<="], self.booleans[sign != "<="]
        return (
            f"CASE WHEN {name} < {below} THEN {is_under} WHEN {name} > {above} THEN {is_over} "
            f"ELSE {self._excess(name, int(floor))} {sign} {limit - int(floor)} END"
        )

    def _excess(self, name: str, origin: int) -> str:
        """The exact difference of a column from a whole double that it is near."""
        return f"{name} - ({origin})"

    def time_column(self, name: str, spec: ColumnSpec) -> str:
        """The column, such that it can be compared with `time`."""
        return name

    def time(self, count: int, spec: ColumnSpec) -> str:
        """So many of the column's unit: a duration, or the instant so long after 1970 began."""
        nanoseconds = count * NANOSECONDS[spec.unit or ""]
        if spec.type is ColumnType.DURATION:
            # Each part has the sign: under IntervalStyle=sql_standard, a lone one covers them all.
            sign = "-" * (count < 0)
            hours, microseconds = divmod(abs(nanoseconds // 1000), 3_600_000_000)
            seconds, microseconds = divmod(microseconds, 1_000_000)
            parts = f"{hours} hours", f"{seconds} seconds", f"{microseconds} microseconds"
            return f"INTERVAL '{' '.join(sign + part for part in parts)}'"
        clock = self._clock(nanoseconds)[:-3]
        if spec.type is ColumnType.DATE:
            return f"DATE '{clock[:10]}'"
        return f"TIMESTAMPTZ '{clock}+00:00'" if spec.zone else f"TIMESTAMP '{clock}'"

    def _clock(self, nanoseconds: int) -> str:
        seconds, fraction = divmod(nanoseconds, 10**9)
        try:
            return f"{_EPOCH + dt.timedelta(seconds=seconds)}.{fraction:09d}"
        except OverflowError:
            raise self.refusal("a time is outside the years 1 to 9999.") from None

    def time_value(self, value: Any) -> str:
        plain = read_time_objects([value])
        return self.time(int(plain.values[0]), ColumnSpec(plain.type, None, plain.unit, plain.zone))

    def value(self, value: Any) -> str:
        """A level or a label."""
        if isinstance(value, dt.date | np.datetime64):
            return self.time_value(value)
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, str | UUID):
            return self.text(str(value))
        if isinstance(value, bytes):
            return self.blob.format(value.hex())
        if isinstance(value, float):
            return self.double(value)
        if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
            return str(value)
        raise self.refusal(f"it has no literal for {value!r}. Fit with such values as text.")


class DuckDb(Dialect):
    title = "DuckDB"
    most_columns = 2**16

    def _excess(self, name: str, origin: int) -> str:
        return super()._excess(f"CAST({name} AS HUGEINT)", origin)  # or a FLOAT rounds the origin

    def time_column(self, name: str, spec: ColumnSpec) -> str:
        """A duration may be a TIME or an INTERVAL, which no one literal compares with."""
        if spec.type is ColumnType.DURATION:
            return f"epoch_{'ns' if spec.unit == 'ns' else 'us'}({name})"
        return name

    def time(self, count: int, spec: ColumnSpec) -> str:
        if spec.type is ColumnType.DURATION:
            return str(count if spec.unit == "ns" else count * NANOSECONDS[spec.unit or ""] // 1000)
        if spec.type is ColumnType.DATETIME and spec.unit == "ns" and not spec.zone:
            return f"TIMESTAMP_NS '{self._clock(count)}'"
        return super().time(count, spec)


class PostgreSql(Dialect):
    title = "PostgreSQL"
    fence = " OFFSET 0"
    blob = "decode('{}', 'hex')"

    def folded(self, name: str) -> bytes:
        return name.encode()[:63]

    def text(self, text: str) -> str:
        if "\\" in text:  # the same whatever standard_conforming_strings is
            return "E" + super().text(text.replace("\\", "\\\\"))
        return super().text(text)

    def double(self, value: float) -> str:
        return f"{value!r}::float8" if math.isfinite(value) else super().double(value)


class Sqlite(Dialect):
    """It stores NaN as NULL, times as ISO 8601 text, and durations as counts of their unit."""

    title = "SQLite"
    not_true = "IS NOT 1"  # TRUE could be a column
    nan = None
    mixes_types = True
    least = "min"
    name_quote = "`"  # in double quotes, an absent column would pass as text
    blob = "X'{}'"
    booleans = "0", "1"

    def double(self, value: float) -> str:
        """Some versions misread the shortest digits by a bit, and any digits of tiny numbers."""
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        if 0 < abs(value) < 2.0**-600:
            return f"({value * 2.0**600:.18g} * {2.0**-600:.18g})"
        digits = f"{value:.18g}"
        return f"{digits}.0" if digits.lstrip("-").isdigit() else digits

    def compared_with_long(self, name: str, sign: str, limit: int) -> str:
        """It compares integers with floats exactly, and has no integers past 64 signed bits."""
        return f"{name} {sign} {limit if limit < 2**63 else self.double(_double_floor(limit))}"

    def time_column(self, name: str, spec: ColumnSpec) -> str:
        if spec.type is ColumnType.DURATION:  # a time of day is text, which is above any number
            seconds = f"strftime('%s', '1970-01-01 ' || substr({name}, 1, 8))"
            nanoseconds = f"{seconds} * 1000000000 + round(('0' || substr({name}, 9)) * 1e9)"
            count = f"({nanoseconds}) / {NANOSECONDS[spec.unit or '']}"
            return f"CASE typeof({name}) WHEN 'text' THEN {count} ELSE {name} END"
        if not spec.zone:
            return f"replace({name}, 'T', ' ')"
        # `datetime` applies the offset but would round the fraction, so that is set aside.
        rest = f"substr({name}, 20)"
        in_utc = f"datetime(substr({name}, 1, 19) || ltrim({rest}, '.0123456789'))"
        return f"({in_utc} || rtrim({rest}, 'Z'))"

    def time(self, count: int, spec: ColumnSpec) -> str:
        if spec.type is ColumnType.DURATION:
            return str(count)
        return f"'{self._clock(count * NANOSECONDS[spec.unit or ''])}'"

    def time_value(self, value: Any) -> str:
        if type(value) is not dt.date and getattr(value, "dtype", None) != "M8[D]":
            raise self.refusal(f"it has many spellings of {value!r}. Fit with such values as text.")
        return self.text(str(value))


DIALECTS: dict[str, Dialect] = {
    "sqlite": Sqlite(),
    "duckdb": DuckDb(),
    "postgresql": PostgreSql(),
}
