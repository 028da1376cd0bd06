"""Turn a column of text cells into numbers, dates or categories, or say why that is unsafe."""

import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.reading.dates import date_readings, looks_like_time
from fasttree.cli.reading.number_units import other_unit

# Missing among numbers and dates only: in a text column, NA may be Namibia.
MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "\\n")
MOST_STRAY_WORDS = 5  # More different ones among numbers make a column of codes.
_SAMPLE_ROWS = 1000
_FAR_YEAR = 2040  # From here on, two digits are as likely to be a year of birth.
_TRUTHS = pa.array(["false", "true", "0", "1"])

# A column's values under each option that could settle how they are written; null where one fails.
Readings = dict[str, pa.ChunkedArray]

# Signs of a unit, and spaces or apostrophes between groups of three digits.
_UNIT = r"^[$€£¥]\s*|[\s\x{a0}\x{202f}]*[$€£¥%]$"
_NEGATIVE = r"^\((.+)\)$|^(.+)-$"  # as accounts write it
_GROUP_GAP = r"[ '\x{a0}\x{202f}\x{2019}](\d{3})\b"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_NO_COMMA_YET = "no comma yet"  # Points are decimal, but a comma could still mean either.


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
    composed = list(map(one_spelling, distinct.to_pylist()))
    return pa.chunked_array([composed]).take(pc.index_in(text, distinct))


def one_spelling(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which cells are absent, empty or all white space."""
    return pc.fill_null(pc.equal(pc.utf8_trim_whitespace(cells), ""), True)


def decimal_mark(cells: pa.Table, separator: str) -> str | None:
    """The mark that most of the first rows' numbers need, or None if nothing settles it."""
    text = _bare(text_column(_all_cells(cells.slice(0, _SAMPLE_ROWS))))
    point, comma = (_count(_numbers(text, mark)) for mark in _MARKS)
    if point != comma:
        return "point" if point > comma else "comma"
    # 1.234 may be a thousand only where something suggests a locale with decimal commas.
    doubtful = separator == ";" or pc.any(pc.match_substring(text, ",")).as_py()
    if doubtful or (separator != "," and _has_hundreds_and_points(text, cells.num_columns)):
        return None
    return _NO_COMMA_YET


def _has_hundreds_and_points(text: pa.ChunkedArray, n_columns: int) -> bool:
    """Whether one of the columns, which lie end to end, has both 999 and 1.036."""

    def has(pattern: str) -> np.ndarray:
        found = pc.match_substring_regex(text, pattern).fill_null(False)
        return found.to_numpy().reshape(n_columns, -1).any(axis=1)

    return len(text) > 0 and bool((has(r"^-?\d{2,3}$") & has(r"\d\.\d{3}$")).any())


def as_floats(cells: pa.Table, mark: str | None) -> np.ndarray:
    """The table's numbers, with NaN for all else."""
    text, numbers = _all_cells(cells), None
    if mark != "comma":
        with suppress(pa.ArrowInvalid):
            numbers = _cast_to_numbers(text)
    if numbers is None:
        numbers = _numbers(_bare(text_column(text)), "comma" if mark == "comma" else "point")
    return numbers.to_numpy().astype(float).reshape(cells.num_columns, len(cells)).T


def _all_cells(cells: pa.Table) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for column in cells for chunk in column.chunks], pa.string())


class ColumnParser:
    """Parses one column, whole or a batch at a time. All batches get the same reading."""

    def __init__(self, name: str, mark: str | None, date_format: str | None) -> None:
        self._name, self._mark, self._date_format = name, mark, date_format
        self._ruled_out: set[str] = set()

    def infer(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """Numbers or dates if most cells are such, and then all must be; otherwise text."""
        column = self._infer(cells)
        if not _merges_integers(cells, column):
            return column
        message = "has integers too long to tell apart as numbers"
        if pa.types.is_integer(column.type):
            message = "has codes that differ only in their leading zeros"
        warnings.warn(f"column {self._name!r} {message}, and is text", stacklevel=1)
        return level_column(_known_values(cells))

    def _infer(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if (numbers := self._plain_numbers(cells)) is not None:
            return numbers
        values = _known_values(cells)
        for kind, readings in self._readings(values, "number", "date"):
            if not _is_mostly(kind, values, readings):
                continue
            if kind == "number" and len(words := _words(values, readings)) > MOST_STRAY_WORDS:
                message = f"has many words among its numbers, such as {words[0].as_py()!r}"
                warnings.warn(f"column {self._name!r} {message}, and is text", stacklevel=1)
                break
            fix = f"like the rest; correct it, or pass --categorical {self._name!r}"
            column = self._only_reading(kind, values, readings, fix, 0)
            return _days_if_whole(column) if kind == "date" else column
        return level_column(cells)

    def parse(
        self, kind: str, cells: pa.ChunkedArray, rows_before: int, why: str
    ) -> pa.ChunkedArray:
        """The cells as a "number", "date" or "boolean" each."""
        if kind == "number" and (numbers := self._plain_numbers(cells)) is not None:
            return numbers
        values = _known_values(cells)
        ((_, readings),) = self._readings(values, kind)
        return self._only_reading(kind, values, readings, f"{why}; correct it", rows_before)

    def numbers_among(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """Null for all else. Under the decimal mark that reads the most, if that is open."""
        if (numbers := self._plain_numbers(cells)) is not None:
            return numbers
        ((_, readings),) = self._readings(_known_values(cells), "number")
        return max(readings.values(), key=_count)

    def _plain_numbers(self, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """Most columns are clean, or only have gaps, and need no pattern matching."""
        if self._mark in ("point", _NO_COMMA_YET):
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
                found = date_readings(distinct.combine_chunks(), self._date_format)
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
            wrong = pc.and_(pc.is_valid(values), pc.is_null(best))
            if kind == "date" and looks_like_time(values.filter(wrong)[:1])[0].as_py():
                fix += ". Either all times have an offset, such as +01:00, or none; BST is not one"
            raise refusal(wrong, f"is not a {kind} {fix}")
        if kind == "number" and (is_other := other_unit(values, best)) is not None:
            raise refusal(is_other, "has another unit than the rest; write them all in one")
        is_guessed = "%y" in option and not self._date_format
        if is_guessed and pc.any(is_far := pc.greater_equal(pc.year(best), _FAR_YEAR)).as_py():
            fix = f"write its year in full, or pass {option} if 00 to 68 are 2000 to 2068"
            raise refusal(is_far, f"may be of either century; {fix}")
        for other_option, other in readings.items():
            if _count(other) < _count(best):
                self._ruled_out.add(other_option)
            elif other is not best and pc.any(differs := pc.not_equal(best, other)).as_py():
                raise refusal(differs, f"is an ambiguous {kind}; pass {option} or {other_option}")
        return best


def _is_mostly(kind: str, values: pa.ChunkedArray, readings: Readings) -> bool:
    counts = list(map(_count, readings.values()))
    if kind == "date" and readings:
        counts.append(len(values.filter(looks_like_time(values))))
    return any(2 * count >= _count(values) for count in counts)


def _merges_integers(cells: pa.ChunkedArray, column: pa.ChunkedArray) -> bool:
    """As with 01 and 1, or past 64 bits, where they were read as floats."""
    if pa.types.is_integer(column.type):
        is_long = pc.greater(pc.binary_length(cells), pa.scalar(1, pa.int32()))
        may_merge = pc.any(pc.starts_with(cells.filter(is_long), "0")).as_py()
    else:
        may_merge = pa.types.is_floating(column.type) and (pc.max(column).as_py() or 0) >= 2**63
    if not may_merge:
        return False
    is_integer = pc.utf8_is_digit(text := text_column(cells))
    return len(pc.unique(text.filter(is_integer))) > len(pc.unique(column.filter(is_integer)))


def _words(values: pa.ChunkedArray, readings: Readings) -> pa.Array:
    """The different values that fit no reading."""
    unread = reduce(pc.and_, map(pc.is_null, readings.values()))
    return pc.drop_null(pc.unique(values.filter(unread)))


def _known_values(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as text, less the marks that mean missing among numbers and dates."""
    text = text_column(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING_MARKS)), None, text)


def _days_if_whole(times: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_timestamp(times.type) or times.type.tz:
        return times
    is_whole = pc.all(pc.equal(pc.floor_temporal(times, unit="day"), times)).as_py()
    return times.cast(pa.date32()) if is_whole else times


def _booleans(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _TRUTHS), text, None).cast(pa.bool_())


def _count(column: pa.ChunkedArray) -> int:
    return len(column) - column.null_count


def _cast_to_numbers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        text.slice(0, _SAMPLE_ROWS).cast(pa.int64())  # A failing cast does not stop early.
        for chunk in text.chunks:
            if np.frombuffer(chunk.buffers()[2] or b"", np.uint8).max(initial=0) > ord("9"):
                chunk.cast(pa.float64())  # refuses 0x10, which a cast to integers takes
        return text.cast(pa.int64())
    text.slice(0, _SAMPLE_ROWS).cast(pa.float64())
    return text.cast(pa.float64())


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers without the dress that spreadsheets give them."""
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, _NEGATIVE, r"-\1\2")
    text = pc.replace_substring_regex(text, r"^-([$€£¥])", r"\1-")
    text = pc.replace_substring_regex(text, _UNIT, "")
    return pc.replace_substring_regex(text, _GROUP_GAP, r"\1")


def _numbers(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """The cells as numbers with this decimal mark; null where they are not."""
    decimal, thousands = _MARKS[mark]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)"
    number = rf"^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    text = pc.if_else(pc.match_substring_regex(text, number, ignore_case=True), text, None)
    text = pc.replace_substring(text, thousands, "")
    return _cast_to_numbers(pc.replace_substring(text, decimal, "."))


def _number_readings(text: pa.ChunkedArray, mark: str | None) -> Readings:
    text = _bare(text)
    if mark == _NO_COMMA_YET:
        mark = None if pc.any(pc.match_substring(text, ",")).as_py() else "point"
    if mark and not (numbers := _numbers(text, mark)).null_count:
        return {f"--decimal {mark}": numbers}
    return {f"--decimal {each}": _numbers(text, each) for each in _MARKS}
