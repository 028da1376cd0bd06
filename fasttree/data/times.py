"""Dates, instants and durations as int64 counts of a unit."""

import datetime as dt
from typing import Any

import numpy as np

from fasttree.data.column import NAT, ColumnType, Plain, as_readable

NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
TIME_CLASSES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)

_STAND_IN_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s", "generic": "s"}
_LATEST = np.iinfo(np.int64).max


def read_times(times: np.ndarray, zone: str | None = None) -> Plain:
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
    return Plain(counts, column_type, unit, zone, has_nat=True)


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
    scalars = [_as_numpy_scalar(time) for time in times]
    zones = [getattr(time, "tzinfo", None) for time in times]
    if len({scalar.dtype.kind for scalar in scalars}) > 1:
        raise ValueError("dates are mixed with durations. Give each their own column.")
    if len({zone is None for zone in zones}) > 1:
        raise ValueError("times with and without a time zone are mixed. Give them all a zone.")
    return read_times(np.array(scalars), zone_name(zones[0]))


def zone_name(zone: dt.tzinfo | None) -> str | None:
    return None if zone is None else str(zone)


def _as_numpy_scalar(time: Any) -> Any:
    if isinstance(time, np.generic):
        return time
    if hasattr(time, "to_numpy"):  # pandas' subclasses, which have nanoseconds
        return time.to_numpy()
    if isinstance(time, dt.timedelta):
        return np.timedelta64(time)
    if isinstance(time, dt.time):
        return np.timedelta64(dt.datetime.combine(dt.date.min, time, None) - dt.datetime.min)
    if isinstance(time, dt.datetime) and (offset := time.utcoffset()) is not None:
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(time)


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
