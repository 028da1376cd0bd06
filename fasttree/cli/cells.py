"""Turn a column of text cells into numbers, dates or categories, or say why that is unsafe."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

# Missing among numbers and dates only: in a text column, NA may be Namibia.
_MISSING = pa.array(["na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "\\n"])
_SAMPLE_ROWS = 1000
_TRUTHS = pa.array(["false", "true", "0", "1"])

# A column's values under each option that could settle how they are written; null where one fails.
Readings = dict[str, pa.ChunkedArray]

# Signs of a unit, and spaces or apostrophes between groups of three digits.
_UNIT = r"^[$€£¥]\s*|[\s\x{a0}\x{202f}]*[$€£¥%]$"
_GROUP_GAP = r"[ '\x{a0}\x{202f}\x{2019}](\d{3})\b"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands

_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"
_DATE_START = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}/\d/\d|\w{3,9} \d\d?, \d{4})(\b|T)"
_DAY_FORMATS = [
    "%Y/%m/%d",
    *(
        gap.join((*order, year))
        for year in ("%y", "%Y")
        for order in (("%d", "%m"), ("%m", "%d"), ("%d", "%b"))
        for gap in "/.- "
    ),
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
]
_TIME_FORMATS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def text_column(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells without their padding; an empty one is missing."""
    text = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(text, ""), None, text)


def level_column(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as text, with each accented letter in one form, so that equal looks are equal."""
    text = text_column(cells)
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    distinct = pc.drop_null(pc.unique(text))
    composed = [unicodedata.normalize("NFC", level) for level in distinct.to_pylist()]
    return pa.chunked_array([composed]).take(pc.index_in(text, distinct))


def is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which cells are absent, empty or all white space."""
    return pc.fill_null(pc.equal(pc.utf8_trim_whitespace(cells), ""), True)


def decimal_mark(cells: pa.Table, separator: str) -> str | None:
    """The mark that most of the first rows' numbers need, or None if nothing settles it."""
    sample = pa.chunked_array(
        [chunk for column in cells.slice(0, _SAMPLE_ROWS).columns for chunk in column.chunks],
        pa.string(),
    )
    text = _bare(text_column(sample))
    point, comma = (_count(_numbers(text, mark)) for mark in _MARKS)
    if point != comma:
        return "point" if point > comma else "comma"
    # 1.234 may be a thousand only where semicolons suggest a locale with decimal commas.
    doubtful = separator == ";" or pc.any(pc.match_substring(text, ",")).as_py()
    return None if doubtful else "point"


class ColumnParser:
    """Parses one column, whole or a batch at a time. All batches get the same reading."""

    def __init__(self, name: str, mark: str | None, date_format: str | None) -> None:
        self._name, self._mark, self._date_format = name, mark, date_format
        self._ruled_out: set[str] = set()

    def infer(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """Numbers or dates if most cells are such, and then all must be; otherwise text."""
        if (numbers := self._plain_numbers(cells)) is not None:
            return numbers
        values = _known_values(cells)
        for kind, readings in self._readings(values, "number", "date"):
            if any(2 * _count(column) >= _count(values) for column in readings.values()):
                fix = f"like the rest; correct it, or pass --categorical {self._name!r}"
                column = self._only_reading(kind, values, readings, fix, 0)
                return _days_if_whole(column) if kind == "date" else column
        return level_column(cells)

    def parse(self, kind: str, cells: pa.ChunkedArray, rows_before: int) -> pa.ChunkedArray:
        """The cells as a "number", "date" or "boolean" each."""
        if kind == "number" and (numbers := self._plain_numbers(cells)) is not None:
            return numbers
        values = _known_values(cells)
        ((_, readings),) = self._readings(values, kind)
        fix = "as the column was at fit; correct it"
        return self._only_reading(kind, values, readings, fix, rows_before)

    def _plain_numbers(self, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """Most columns are clean, or only have gaps, and need no pattern matching."""
        if self._mark == "point":
            with suppress(pa.ArrowInvalid):
                return _cast_to_numbers(cells)
            with suppress(pa.ArrowInvalid):
                _cast_to_numbers(_known_values(cells.slice(0, _SAMPLE_ROWS)))
                return _cast_to_numbers(_known_values(cells))
        return None

    def _readings(self, values: pa.ChunkedArray, *kinds: str) -> Iterator[tuple[str, Readings]]:
        """Each distinct value is parsed once."""
        distinct = pa.chunked_array([pc.drop_null(pc.unique(values))])
        rows = pc.index_in(values, distinct.combine_chunks())
        for kind in kinds:
            if kind == "number":
                found = _number_readings(distinct, self._mark)
            elif kind == "date":
                found = _date_readings(distinct, self._date_format)
            else:
                found = {kind: _booleans(distinct)}
            allowed = [option for option in found if option not in self._ruled_out]
            yield kind, {option: found[option].take(rows) for option in allowed}

    def _only_reading(
        self, kind: str, values: pa.ChunkedArray, readings: Readings, fix: str, rows_before: int
    ) -> pa.ChunkedArray:
        """The reading that fits every value."""

        def refusal(wrong: pa.ChunkedArray, reason: str) -> ValueError:
            row = pc.index(wrong, True).as_py()
            place = f"column {self._name!r}, data row {rows_before + row + 1}"
            return ValueError(f"{place}: {values[row].as_py()!r} {reason}")

        option = max(readings, key=lambda key: _count(readings[key]), default="")
        best = readings.get(option, pa.nulls(len(values)))
        if _count(best) < _count(values):
            raise refusal(pc.and_(pc.is_valid(values), pc.is_null(best)), f"is not a {kind} {fix}")
        for other_option, other in readings.items():
            if _count(other) < _count(best):
                self._ruled_out.add(other_option)
            elif pc.any(differs := pc.not_equal(best, other)).as_py():
                raise refusal(differs, f"is an ambiguous {kind}; pass {option} or {other_option}")
        return best


def _known_values(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as text, less the marks that mean missing among numbers and dates."""
    text = text_column(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _MISSING), None, text)


def _days_if_whole(times: pa.ChunkedArray) -> pa.ChunkedArray:
    is_whole = pc.all(pc.equal(pc.floor_temporal(times, unit="day"), times)).as_py()
    return times.cast(pa.date32()) if is_whole else times


def _booleans(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _TRUTHS), text, None).cast(pa.bool_())


def _count(column: pa.ChunkedArray) -> int:
    return len(column) - column.null_count


def _cast_to_numbers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        text.slice(0, _SAMPLE_ROWS).cast(pa.int64())  # A failing cast does not stop early.
        return text.cast(pa.int64())
    text.slice(0, _SAMPLE_ROWS).cast(pa.float64())
    return text.cast(pa.float64())


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers without the dress that spreadsheets give them."""
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, r"^-([$€£¥])", r"\1-")
    return pc.replace_substring_regex(
        pc.replace_substring_regex(text, _UNIT, ""), _GROUP_GAP, r"\1"
    )


def _numbers(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """The cells as numbers with this decimal mark; null where they are not."""
    decimal, thousands = _MARKS[mark]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)"
    number = rf"^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    text = pc.if_else(pc.match_substring_regex(text, number, ignore_case=True), text, None)
    return _cast_to_numbers(
        pc.replace_substring(pc.replace_substring(text, thousands, ""), decimal, ".")
    )


def _number_readings(text: pa.ChunkedArray, mark: str | None) -> Readings:
    text = _bare(text)
    if mark and not (numbers := _numbers(text, mark)).null_count:
        return {f"--decimal {mark}": numbers}
    return {f"--decimal {each}": _numbers(text, each) for each in _MARKS}


def _date_readings(text: pa.ChunkedArray, date_format: str | None) -> Readings:
    if not date_format and not pc.any(pc.match_substring_regex(text, _DATE_START)).as_py():
        return {}
    iso = pc.if_else(pc.match_substring_regex(text, _ISO_DATE), text, None)
    # DuckDB 1.5 reads an offset only after seconds.
    iso = pc.replace_substring_regex(iso, r"([T ]\d\d:\d\d)([-+Z])", r"\1:00\2")
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        connection.register("cells", pa.table({"text": text, "iso": iso}))

        def read(expression: str, *parameters: object) -> pa.ChunkedArray:
            result = connection.sql(f"SELECT {expression} FROM cells", params=parameters)
            return result.to_arrow_table().column(0)

        readings = {"ISO 8601": read("try_cast(iso AS TIMESTAMPTZ)::TIMESTAMP")}
        if readings["ISO 8601"].null_count:
            for day in [date_format] if date_format else _DAY_FORMATS:
                formats = [day] if "%M" in day else [day + time for time in _TIME_FORMATS]
                dates = read("try_strptime(text, ?)::TIMESTAMP", formats)
                # %Y also takes the 24 of 01/02/24, as a year in the first century.
                readings[f"--date-format {day!r}"] = pc.if_else(
                    pc.greater(pc.year(dates), 99), dates, None
                )
    return readings
