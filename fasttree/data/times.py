"""Dates, instants and durations as int64 counts of a unit."""

import datetime as dt
from typing import Any

import numpy as np

from fasttree.data.column import NAT, ColumnType, Plain, as_readable

NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DURATION_CLASSES = (dt.time, dt.timedelta, np.timedelta64)
TIME_CLASSES = (dt.date, np.datetime64, *DURATION_CLASSES)

_STAND_IN_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s", "generic": "s"}
_EPOCH, _UTC_EPOCH = dt.datetime(1970, 1, 1), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_LATEST = np.iinfo(np.int64).max


def read_times(times: np.ndarray, zone: str | dt.tzinfo | None = None) -> Plain:
    """Read a datetime64 or timedelta64 array. With a zone, it holds instants in UTC."""
    kind = times.dtype.kind
    own_unit, _ = np.datetime_data(times.dtype)
    unit = _STAND_IN_UNITS.get(own_unit, own_unit)
    if unit not in NANOSECONDS or (kind == "m" and own_unit in ("Y", "M")):
        raise ValueError(f"{times.dtype} is not supported. Use a unit from days to nanoseconds.")
    if kind == "m":
        column_type = ColumnType.DURATION
    else:
        column_type = ColumnType.DATE if unit == "D" else ColumnType.DATETIME
    counts = as_readable(times).astype(f"{kind}8[{unit}]", copy=False).view(np.int64)
    return Plain(counts, column_type, unit, None if zone is None else str(zone), has_nat=True)


def as_numpy_times(column: Plain) -> np.ndarray:
    kind = "m" if column.type is ColumnType.DURATION else "M"
    return column.values.view(f"{kind}8[{column.unit}]")


def convert_unit(counts: np.ndarray, unit: str, new_unit: str) -> np.ndarray:
    """Counts of `new_unit` that compare with any threshold in that unit as the true times do."""
    if unit == new_unit:
        return counts
    old, new = NANOSECONDS[unit], NANOSECONDS[new_unit]
    if old < new:
        # Round up: a time just past a threshold must not pass `<=`.
        converted = -(-counts // (new // old))
    else:
        factor = old // new
        converted = counts * factor
        converted[counts > _LATEST // factor] = _LATEST
        converted[counts < -(_LATEST // factor)] = NAT + 1
    converted[counts == NAT] = NAT
    return converted


def read_time_objects(times: list[Any]) -> Plain:
    """Read instances of `TIME_CLASSES`, none of them missing."""
    if len({isinstance(time, DURATION_CLASSES) for time in times}) > 1:
        raise ValueError("dates are mixed with durations. Give each their own column.")
    zones = [getattr(time, "tzinfo", None) for time in times]
    if len({zone is None for zone in zones}) > 1:
        raise ValueError("times with and without a time zone are mixed. Give them all a zone.")
    if len({time.utcoffset() for time in times if isinstance(time, dt.time)}) > 1:
        raise ValueError("times of day have different offsets from UTC. Convert them to one.")
    nanoseconds, units = zip(*map(count_nanoseconds, times), strict=True)
    unit = _unit_that_holds(nanoseconds, min(set(units), key=NANOSECONDS.__getitem__))
    counts = np.array([count // NANOSECONDS[unit] for count in nanoseconds], np.int64)
    kind = "m" if isinstance(times[0], DURATION_CLASSES) else "M"
    zone = next((zone for zone in zones if not isinstance(zone, dt.timezone)), zones[0])
    return read_times(counts.view(f"{kind}8[{unit}]"), zone)


def _unit_that_holds(nanoseconds: tuple[int, ...], finest: str) -> str:
    """The `finest` unit of the times, or else a coarser one in which they are whole and fit."""
    largest = max(map(abs, nanoseconds))
    for unit, size in reversed(NANOSECONDS.items()):
        if size >= NANOSECONDS[finest] and largest // size <= _LATEST:
            if unit == finest or not any(count % size for count in nanoseconds):
                return unit
            break
    raise ValueError(
        f"the times span more than 64 bits can count in their unit, {finest!r}. "
        "Round them to a coarser unit, or make the far ones missing."
    )


def count_nanoseconds(time: Any) -> tuple[int, str]:
    """From 1970 in UTC, or from midnight, as an integer that cannot overflow; and its own unit."""
    if hasattr(time, "to_numpy"):  # pandas' subclasses, which have nanoseconds
        time = time.to_numpy()
    if isinstance(time, np.datetime64 | np.timedelta64):
        unit, step = np.datetime_data(time.dtype)
        if unit not in NANOSECONDS or step != 1:
            return count_nanoseconds(as_numpy_times(read_times(np.array([time])))[0])
        return int(time.astype(np.int64)) * NANOSECONDS[unit], unit
    if isinstance(time, dt.datetime):
        time = time - (_EPOCH if time.utcoffset() is None else _UTC_EPOCH)
    elif isinstance(time, dt.date):
        return (time - _EPOCH.date()).days * NANOSECONDS["D"], "D"
    elif isinstance(time, dt.time):
        time = dt.datetime.combine(_EPOCH, time, None) - _EPOCH
    return ((time.days * 86_400 + time.seconds) * 10**6 + time.microseconds) * 1000, "us"


def unambiguous(value: Any) -> Any:
    """A time that its zone's clocks show twice gets a fixed offset: Python finds the two equal."""
    if type(value) is not dt.datetime or (offset := value.utcoffset()) is None:
        return value
    if value.replace(fold=1 - value.fold).utcoffset() == offset:
        return value
    return value.replace(tzinfo=dt.timezone(offset), fold=0)


def period_start(value: Any) -> Any:
    """A pandas period stands for its start, and any other value for itself."""
    return value.to_timestamp() if type(value).__name__ == "Period" else value


def as_time_objects(column: Plain) -> list[Any]:
    """Python objects, equal whatever the unit; NumPy's where Python's cannot hold the time."""
    times = as_numpy_times(column)
    coarse = times.astype(f"{times.dtype.kind}8[us]") if column.unit == "ns" else times
    objects = []
    for time, is_exact, value in zip(times, coarse == times, coarse.tolist(), strict=True):
        if not is_exact or isinstance(value, int):
            objects.append(time)
        else:
            objects.append(value.replace(tzinfo=dt.UTC) if column.zone else value)
    return objects
