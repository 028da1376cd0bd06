"""Turn a column of text cells into numbers, dates or categories, or say why that is unsafe."""

from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

# Missing among numbers and dates only: in a text column, NA may be Namibia.
_MISSING = pa.array(["na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "\\n"])
_SAMPLE_ROWS = 1000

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


def typed_column(
    name: str, cells: pa.ChunkedArray, mark: str | None, date_format: str | None
) -> pa.ChunkedArray:
    """Numbers or dates if most cells are such, and then all must be; otherwise text."""
    if mark == "point":
        with suppress(pa.ArrowInvalid):  # Most columns are clean, and need none of the rest.
            return _cast_to_numbers(cells)
    text = text_column(cells)
    values = pc.if_else(pc.is_in(pc.utf8_lower(text), _MISSING), None, text)
    distinct = pa.chunked_array([pc.drop_null(pc.unique(values))])
    rows = pc.index_in(values, distinct.combine_chunks())
    for kind, readings in (
        ("number", _number_readings(distinct, mark)),
        ("date", _date_readings(distinct, date_format)),
    ):
        columns = {option: reading.take(rows) for option, reading in readings.items()}
        if any(2 * _count(column) >= _count(values) for column in columns.values()):
            return _only_reading(name, kind, values, columns)
    return text


def _only_reading(
    name: str, kind: str, values: pa.ChunkedArray, readings: dict[str, pa.ChunkedArray]
) -> pa.ChunkedArray:
    """The reading that fits every value. Each is keyed by the option that would choose it."""

    def refusal(wrong: pa.ChunkedArray, reason: str) -> ValueError:
        row = pc.index(wrong, True).as_py()
        return ValueError(f"column {name!r}, data row {row + 1}: {values[row].as_py()!r} {reason}")

    option = max(readings, key=lambda key: _count(readings[key]))
    best = readings[option]
    if _count(best) < _count(values):
        raise refusal(
            pc.and_(pc.is_valid(values), pc.is_null(best)),
            f"is not a {kind} like the rest; correct it, or pass --categorical {name!r}",
        )
    for other_option, other in readings.items():
        differs = pc.not_equal(best, other)
        if _count(other) == _count(best) and pc.any(differs).as_py():
            raise refusal(differs, f"is an ambiguous {kind}; pass {option} or {other_option}")
    return best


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


def _number_readings(text: pa.ChunkedArray, mark: str | None) -> dict[str, pa.ChunkedArray]:
    text = _bare(text)
    if mark and not (numbers := _numbers(text, mark)).null_count:
        return {f"--decimal {mark}": numbers}
    return {f"--decimal {each}": _numbers(text, each) for each in _MARKS}


def _date_readings(text: pa.ChunkedArray, date_format: str | None) -> dict[str, pa.ChunkedArray]:
    if not date_format and not pc.any(pc.match_substring_regex(text, _DATE_START)).as_py():
        return {}
    iso = pc.if_else(pc.match_substring_regex(text, _ISO_DATE), text, None)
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
