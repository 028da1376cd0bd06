"""From the user's tables and labels to typed columns that kernels read in place.

The way of a column: `sources` opens X, a `from_*` module reads the column as `Plain` or `Coded`,
its `ColumnSpec` puts it in the terms of the fit, and `table` describes it to the kernels.
"""

from fasttree.data.column import ColumnType
from fasttree.data.labels import encode_labels
from fasttree.data.pairing import require_paired
from fasttree.data.schema import Schema, read_training_table
from fasttree.data.sources import as_table_like, is_dask
from fasttree.data.spec import ColumnSpec
from fasttree.data.table import Table, keys_at

__all__ = [
    "ColumnSpec",
    "ColumnType",
    "Schema",
    "Table",
    "as_table_like",
    "encode_labels",
    "is_dask",
    "keys_at",
    "read_training_table",
    "require_paired",
]
