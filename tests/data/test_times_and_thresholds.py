import datetime as dt

import numpy as np
import pandas as pd
import pytest

from fasttree.data import ColumnSpec, ColumnType, Schema
from fasttree.data.thresholds import format_threshold
from tests.helpers.record_reader import fit, predict


def times(counts, dtype):
    return np.array(counts, dtype)[:, None]


def zoned(zone):
    return pd.DataFrame({"t": pd.to_datetime([0], unit="s", utc=True).tz_convert(zone)})


def test_finer_units_round_up():
    schema, _ = fit(times([0], "M8[s]"))
    assert predict(schema, times([1000, 1001, -999, "NaT"], "M8[ms]")) == [[1, 2, 0, None]]


def test_coarser_units_saturate():
    schema, _ = fit(times([0], "M8[ns]"))
    X = times(["1970-01-02", "9999-01-01", "0001-01-01", "NaT"], "M8[D]")
    assert predict(schema, X) == [[86_400 * 10**9, 2**63 - 1, 1 - 2**63, None]]


def test_unusual_units():
    assert fit(times(["1970-02"], "M8[M]"))[1] == [[31]]
    assert fit(times([2], ">m8[h]"))[1] == [[7200]]
    with pytest.raises(ValueError, match="Use a unit from days to nanoseconds"):
        fit(times([1], "m8[M]"))


def test_zones_are_instants():
    schema, _ = fit(zoned("Asia/Tokyo"))
    assert predict(schema, zoned("America/Lima")) == [[0]]
    aware = dt.datetime(1970, 1, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=1)))
    assert predict(schema, pd.DataFrame({"t": [aware]}, dtype=object)) == [[0]]


@pytest.mark.parametrize("value", [pd.Timestamp(0), pd.Timedelta(0), 0])
def test_other_meanings_are_refused(value):
    other = pd.DataFrame({"t": [value]})
    with pytest.raises(ValueError, match=r"Column 't'.*held times with a time zone at fit"):
        predict(fit(zoned("UTC"))[0], other)
    with pytest.raises(ValueError, match=r"Column 't'.*holds times with a time zone"):
        predict(fit(other)[0], zoned("UTC"))


@pytest.mark.parametrize(
    ("column_type", "unit", "zone", "threshold", "text"),
    [
        ("number", None, None, 3.0, "3"),
        ("number", None, None, 2**60 + 1, "1152921504606846977"),
        ("number", None, None, 2.449999988079071, "2.45"),
        ("number", None, None, 0.1 + 0.2, "0.3"),
        ("number", None, None, 0.123456789012345, "0.1234568"),
        ("number", None, None, 1.00000005, "1.00000005"),
        ("number", None, None, 1 + 2**-52, "1.0000000000000002"),
        ("number", None, None, 1700000000.5, "1700000000.5"),
        ("number", None, None, 5e-8, "5e-08"),
        ("number", None, None, 1e308, "1e+308"),
        ("number", None, None, -np.inf, "-inf"),
        ("boolean", None, None, 0.5, "False"),
        ("date", "D", None, 31, "1970-02-01"),
        ("datetime", "ns", None, -1, "1969-12-31 23:59:59.999999999"),
        ("datetime", "ms", "UTC", 1500, "1970-01-01 00:00:01.5 UTC"),
        ("datetime", "s", "Asia/Tokyo", 0, "1970-01-01 09:00:00+09:00 Asia/Tokyo"),
        ("datetime", "s", "-05:30", 0, "1969-12-31 18:30:00-05:30"),
        ("datetime", "s", "tzlocal()", 0, "1970-01-01 00:00:00 UTC"),
        ("duration", "D", None, 2, "2 days"),
        ("duration", "ms", None, -90_000_500, "-1 day 1:00:00.5"),
    ],
)
def test_format_threshold(column_type, unit, zone, threshold, text):
    schema = Schema(1, None, {0: ColumnSpec(ColumnType(column_type), None, unit, zone)})
    assert format_threshold(schema.spec(0), threshold, margin=40) == text
