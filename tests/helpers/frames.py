"""One table of every type of column, in the frames of each library."""

from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

CASES = {
    "float": (pa.array([1.5, None, -np.inf]), "number", [1.5, None, -np.inf]),
    "int": (pa.array([3, 1, 2], pa.int16()), "number", [3, 1, 2]),
    "big": (pa.array([2**60 + 1, None, 2**60]), "number", [2**60 + 1, None, 2**60]),
    "decimal": (pa.array([Decimal("0.3"), None, Decimal("2.7")]), "number", [0.3, None, 2.7]),
    "null": (pa.nulls(3), "number", [None] * 3),
    "flag": (pa.array([True, None, False]), "boolean", [1, None, 0]),
    "text": (pa.array(["é", None, ""]), "category", [1, None, 0]),
    "bytes": (pa.array([b"b", None, b"a"]), "category", [1, None, 0]),
    "coded": (pa.array(["z", None, "a"]).dictionary_encode(), "category", [1, None, 0]),
    "date": (pa.array([1, None, -3], pa.date32()), "date", [1, None, -3]),
    "naive": (pa.array([1, None, 2], pa.timestamp("ns")), "datetime", [1, None, 2]),
    "aware": (pa.array([1, None, 2], pa.timestamp("us", "Asia/Tokyo")), "datetime", [1, None, 2]),
    "span": (pa.array([1, None, -2], pa.duration("ms")), "duration", [1, None, -2]),
}

TABLE = pa.table({name: case[0] for name, case in CASES.items()})

NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}

FRAMES = {
    "arrow": TABLE,
    "batch": TABLE.to_batches()[0],
    "split": pa.concat_tables([TABLE.slice(0, 1), TABLE.slice(1)]),
    "pandas": TABLE.to_pandas(types_mapper=NULLABLE.get),
    "pandas objects": TABLE.to_pandas(types_mapper=NULLABLE.get).astype({"text": object}),
    "pandas on arrow": TABLE.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow(TABLE),
    "narwhals": nw.from_native(TABLE),
}
