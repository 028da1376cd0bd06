"""Read text as dates and times, in each way that it might be written."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.thresholds import time_zone

_START = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}/\d/\d|\w{3,9} \d\d?, \d{4})(\b|T)"
_ISO_DAY = "%Y-%m-%d"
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
_CLOCK_FORMAT = re.compile(r",?[ T]%[HI]:%M(:%S)?(\.%f)?( ?%[pzZ])*Z?$")
_CLOCK = re.compile(
    r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([AP])M)? ?"
    r"(?P<zone>(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?)",
    re.I,
)
_TRIED_DAYS = 50
_TIME = pa.timestamp("us")


class ZonedClock(pa.ExtensionType):
    """Times of day at one offset from UTC, which Arrow has no type for."""

    def __init__(self, zone: str) -> None:
        self.zone, self.tzinfo = zone, time_zone(zone)
        self.offset = datetime(1970, 1, 1, tzinfo=self.tzinfo).utcoffset()
        super().__init__(pa.duration("us"), "fasttree.zoned_clock")

    def __hash__(self) -> int:
        return hash(self.zone)

    def __arrow_ext_serialize__(self) -> bytes:
        return self.zone.encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, _: pa.DataType, zone: bytes) -> "ZonedClock":
        return cls(zone.decode())

    def showing(self, times: pa.Array) -> pa.Array:
        """What these clocks show at the times of other ones, or so long after UTC's midnight."""
        if isinstance(times.type, ZonedClock):
            times = pc.subtract(times.storage, times.type.offset)
        local = pc.add(times, self.offset).to_numpy(zero_copy_only=False)
        with np.errstate(invalid="ignore"):  # NaT
            return self.wrap_array(pa.array(local % np.timedelta64(1, "D")))


def date_readings(text: pa.Array, date_format: str | None) -> dict[str, pa.Array]:
    """The times under each format that fits some of them; null where it does not."""
    if clocks := _clock_readings(text):
        return clocks
    if not date_format and not pc.any(pc.match_substring_regex(text, _START)).as_py():
        return {}
    zone = _zone(text[0].as_py()) if len(text) else None
    with suppress(pa.ArrowInvalid):
        if not date_format:
            return {"ISO 8601": text.cast(pa.timestamp("us", zone))}
    if date_format and re.search("%[HIM]", _CLOCK_FORMAT.sub("", date_format)):
        times = pa.array([_time(date_format, each) for each in text.to_pylist()])
        return {f"--date-format {date_format!r}": times} if times.null_count < len(times) else {}
    days, hours = _days_and_clocks(text)
    since_midnight = _each_distinct(partial(_since_midnight, bool(zone)), hours, pa.duration("us"))
    distinct, readings = pc.unique(days), {}
    tried = distinct[:: 1 + len(distinct) // _TRIED_DAYS].to_pylist()
    forms = [_CLOCK_FORMAT.sub("", date_format)] if date_format else _DAY_FORMATS
    for form in [_ISO_DAY, *forms]:
        if any(_time(form, day) for day in tried):
            times = pc.add(_each_distinct(partial(_time, form), days, _TIME), since_midnight)
            readings[f"--date-format {form!r}"] = times.cast(pa.timestamp("us", zone))
    return readings


def _clock_readings(text: pa.Array) -> dict[str, pa.Array]:
    """Times of day, if all are such. With offsets, they are put in the first one's."""
    if not pc.all(pc.match_substring_regex(text, r"^\d\d?:\d\d")).as_py():
        return {}
    zone = _zone(f"T{text[0]}")
    times = _each_distinct(partial(_since_midnight, bool(zone)), text, pa.duration("us"))
    if zone:
        return {"clock": ZonedClock(zone).showing(times)}
    return {} if times.null_count else {"clock": times}


def looks_like_time(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which cells are a day and a clock time, though perhaps none that can be read."""
    return pc.match_substring_regex(text, _START.removesuffix(r"(\b|T)") + r"(,? +|T)\d\d?:\d\d")


def _days_and_clocks(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    parts = pc.extract_regex(text, r"(?s)^(?P<day>.*?)(?:(?:,? +|T)(?P<clock>\d\d?:\d\d.*))?$")
    return parts.field("day"), parts.field("clock")


def _each_distinct(read: Callable[[str], Any], text: pa.Array, dtype: pa.DataType) -> pa.Array:
    encoded = text.dictionary_encode()
    return pa.array(map(read, encoded.dictionary.to_pylist()), dtype).take(encoded.indices)


def _time(form: str, text: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except ValueError:
        return None


def _zone(time: str) -> str | None:
    """The offset that it ends with, as Arrow names it."""
    found = _CLOCK.fullmatch(_days_and_clocks(pa.array([time]))[1][0].as_py())
    if not (found and found["zone"]):
        return None
    offset = f"{int(found['hours'] or 0):02}:{found['minutes'] or '00'}"
    return "UTC" if offset == "00:00" else found["sign"] + offset


def _since_midnight(has_zone: bool, clock: str) -> timedelta | None:
    """In UTC, if it has a zone. Names such as BST are not read, since most mean several zones."""
    found = _CLOCK.fullmatch(clock or "00:00")
    if not found or bool(found["zone"]) != has_zone:
        return None
    hours, half = int(found[1]), (found[4] or "").upper()
    if half:
        hours = hours % 12 + 12 * (half == "P")
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    local = timedelta(hours=hours, minutes=int(found[2]), seconds=float(found[3] or 0))
    return local + offset if found["sign"] == "-" else local - offset
