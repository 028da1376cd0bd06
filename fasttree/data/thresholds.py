"""Printing a `<=` threshold in its column's own terms."""

import datetime as dt
import decimal
import functools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from zoneinfo import ZoneInfo

import numpy as np

from fasttree.data.column import ColumnType
from fasttree.data.key_spaces import ABOVE_ONLY
from fasttree.data.spec import ColumnSpec
from fasttree.data.times import NANOSECONDS

_FIXED_OFFSET = re.compile(r"(?:UTC)?([+-]\d\d:\d\d)")


def format_threshold(spec: ColumnSpec, threshold: int | float, margin: int = 0) -> str:
    """A number is rounded only within its `margin`, which `margins_between` explains."""
    if not math.isfinite(threshold):
        return str(float(threshold))
    if spec.type is ColumnType.BOOLEAN:
        return str(bool(threshold >= 1))
    whole = int(threshold // 1)
    if spec.levels:
        return str(spec.levels[min(max(whole, 0), len(spec.levels) - 1)])
    if spec.unit is None:
        is_whole = whole == threshold and abs(whole) < 2**64
        return str(whole) if is_whole else _number(float(threshold), margin)
    if spec.type is ColumnType.DATE:
        return str(np.datetime64(whole, "D"))
    nanoseconds = whole * NANOSECONDS[spec.unit]
    if spec.type is ColumnType.DURATION:
        return _duration(nanoseconds)
    return _instant(nanoseconds, spec.zone)


@functools.lru_cache(maxsize=1024)  # all the rules below a split repeat its threshold
def _number(value: float, margin: int) -> str:
    """Seven digits, and more where fewer would take a training row to the other side."""
    reach = math.ulp(value) * 2.0 ** (margin % ABOVE_ONLY - 4)
    lowest = 0.0 if margin >= ABOVE_ONLY else -reach
    for rounded in _roundings(value, upwards=margin >= ABOVE_ONLY):
        # Values on both sides of a whole number must not seem to be on one.
        if lowest <= rounded - value <= reach and not (rounded.is_integer() and abs(value) < 2**53):
            return repr(rounded)
    return repr(value)


def _roundings(value: float, upwards: bool) -> Iterator[float]:
    # The midpoint of two short decimals is short too, but for noise in the last bits.
    if (denoised := float(f"{value:.15g}")) == float(f"{value:.12g}"):
        yield denoised
    for digits in range(7, 17):
        if upwards:
            context = decimal.Context(digits, decimal.ROUND_CEILING)
            yield float(context.create_decimal_from_float(value))
        else:
            yield float(f"{value:.{digits}g}")


def _fraction(nanoseconds: int) -> str:
    return f".{nanoseconds:09d}".rstrip("0") if nanoseconds else ""


def _duration(nanoseconds: int) -> str:
    seconds, fraction = divmod(abs(nanoseconds), 10**9)
    days, seconds = divmod(seconds, 86_400)
    parts = [f"{days} day" + "s" * (days != 1)] if days else []
    if seconds or fraction or not days:
        parts.append(f"{dt.timedelta(seconds=seconds)}{_fraction(fraction)}")
    return "-" * (nanoseconds < 0) + " ".join(parts)


def _instant(nanoseconds: int, zone: str | None) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    clock, suffix = str(np.datetime64(seconds, "s")), " UTC" if zone else ""
    if zone and zone != "UTC":
        with suppress(KeyError, OSError, OverflowError, ValueError):  # unknown to Python
            local = dt.datetime.fromtimestamp(seconds, time_zone(zone))
            # The offset tells apart the two hours that share a clock time when summer time ends.
            clock = local.replace(tzinfo=None).isoformat()
            name = "" if _FIXED_OFFSET.fullmatch(zone) else f" {zone}"
            suffix = local.isoformat().removeprefix(clock) + name
    return f"{clock.replace('T', ' ')}{_fraction(fraction)}{suffix}"


def time_zone(zone: str) -> dt.tzinfo | None:
    fixed = _FIXED_OFFSET.fullmatch(zone)
    return dt.datetime.strptime(fixed[1], "%z").tzinfo if fixed else ZoneInfo(zone)
