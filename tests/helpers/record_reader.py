"""A slow, obvious reader of `COLUMN` records: what a kernel would see."""

import ctypes
import math

import numpy as np

from fasttree.data import read_training_table
from fasttree_kernels.data import columns as kinds

C_TYPES = {
    kinds.FLOAT32: ctypes.c_float,
    kinds.FLOAT64: ctypes.c_double,
    kinds.INT8: ctypes.c_int8,
    kinds.INT16: ctypes.c_int16,
    kinds.INT32: ctypes.c_int32,
    kinds.INT64: ctypes.c_int64,
    kinds.UINT8: ctypes.c_uint8,
    kinds.UINT16: ctypes.c_uint16,
    kinds.UINT32: ctypes.c_uint32,
    kinds.UINT64: ctypes.c_uint64,
    kinds.TIME: ctypes.c_int64,
}


def load(c_type, address):
    return c_type.from_buffer_copy(ctypes.string_at(address, ctypes.sizeof(c_type))).value


def read_column(table, j):
    """Each row's value, or its key for a category; None where it is missing."""
    address, stride, kind, code_keys, stored_rows, n_stored = table.columns[j].tolist()

    def value_at(i):
        value = load(C_TYPES[kind], address + i * stride)
        if code_keys:
            key = load(ctypes.c_int64, code_keys + 8 * (value + 1))
            return None if key == kinds.MISSING else key
        return None if math.isnan(value) or (kind == kinds.TIME and value == -(2**63)) else value

    if n_stored < 0:
        return [value_at(i) for i in range(table.n_rows)]
    rows = [load(ctypes.c_int32, stored_rows + 4 * i) for i in range(n_stored)]
    assert rows == sorted(set(rows))
    return [value_at(rows.index(row)) if row in rows else 0 for row in range(table.n_rows)]


def read_columns(table):
    return [read_column(table, j) for j in range(len(table.columns))]


def fit(X, categorical_features="from_dtype"):
    schema, table = read_training_table(X, categorical_features)
    return schema, read_columns(table)


def predict(schema, X):
    return read_columns(schema.read(X, np.arange(schema.n_columns)))
