"""How a kernel finds a column in the user's own memory, whatever its dtype and layout."""

import numpy as np

# Each kind names the dtype in memory. TIME is int64 whose smallest value, NaT, is missing.
FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, TIME = range(11)
SIZES = np.array([4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 8])  # in bytes, by kind

# Kernels compare values as int64 keys of the same order. The smallest key stands for "missing".
MISSING = np.iinfo(np.int64).min
LARGEST = np.iinfo(np.int64).max

COLUMN = np.dtype(
    [
        ("address", np.int64),  # of the first value, in native byte order
        ("stride", np.int64),  # bytes from one value to the next; may be 0 or negative
        ("kind", np.int64),
        # For integer codes of categories, the address of an int64 table: the key of a value is
        # table[code + 1], so code -1 has an entry. 0 where a value is its own key.
        ("code_keys", np.int64),
        # For a sparse column, the address of its `n_stored` ascending int32 row numbers; rows
        # that are not listed hold zero. `n_stored` is -1 for a dense column.
        ("stored_rows", np.int64),
        ("n_stored", np.int64),
    ]
)
