"""Finding the values that a column stores for a node's rows."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, inlined, record
from fasttree_kernels.workspace import Workspace

STORED_STATE = record(
    zero=np.int64,  # the key of a value that is not stored
    first_mark=np.int64,  # of the node's entries
    next_mark=np.int64,
    is_by_rows=np.bool_,
    n_present=np.int64,
)

# A stored value, and its entry's place in the node.
CELL = record(key=np.int64, place=np.int64)

# In looks at a value through its column: reading one through its row, and drawing a column.
_COST_BY_ROWS, _COST_OF_DRAW = 3, 10


@by_reference
class Stored(NamedTuple):
    # Shared by all threads: the keys other than zero's, as in CSC and as in CSR.
    column_starts: np.ndarray
    column_rows: np.ndarray
    column_keys: np.ndarray
    row_starts: np.ndarray
    row_columns: np.ndarray
    row_keys: np.ndarray

    state: Any
    marks: np.ndarray  # by row: `first_mark` plus its place in the node; less for all other rows
    cells: np.ndarray
    present: np.ndarray  # the columns that have cells
    n_cells: np.ndarray  # by column; zero unless it is present
    cell_ends: np.ndarray  # by column
    class_cells: np.ndarray  # [cursor, or weight of the zeros; class]


@inlined
def _mark_rows(stored: Stored, entries: np.ndarray) -> None:
    """Marks only rise, so no node has to clear its own."""
    first = stored.state.first_mark = stored.state.next_mark
    for place in range(len(entries)):
        stored.marks[entries[place].row] = first + place
    stored.state.next_mark = first + len(entries)


@inlined
def _group_by_column(stored: Stored, entries: np.ndarray) -> None:
    starts, columns, ends = stored.row_starts, stored.row_columns, stored.cell_ends
    present, n_cells, n_present, end = stored.present, stored.n_cells, 0, 0
    for column in present[: stored.state.n_present]:
        n_cells[column] = 0
    for entry in entries:
        for column in columns[starts[entry.row] : starts[entry.row + 1]]:
            present[n_present] = column
            n_present += n_cells[column] == 0
            n_cells[column] += 1
    for column in present[:n_present]:
        ends[column], end = end, end + n_cells[column]
    for place in range(len(entries)):
        for i in range(starts[entries[place].row], starts[entries[place].row + 1]):
            cell = stored.cells[ends[columns[i]]]
            cell.key, cell.place = stored.row_keys[i], place
            ends[columns[i]] += 1
    stored.state.n_present = n_present


@helper
def prepare_node(work: Workspace, stored: Stored) -> None:
    """A large node picks its rows out of the columns; a small one sorts its rows' values."""
    entries = work.entries[work.node.start : work.node.stop]
    n_stored, n_columns = len(stored.row_keys), len(work.features)
    n_here = n_stored * (len(entries) / len(stored.marks))
    # Columns that store nothing here use up no draw, so a small node draws a large share of all.
    drawn = min(work.settings.max_features / min(float(n_columns), 1 + n_here / 2), 1.0)
    draws = _COST_OF_DRAW * n_columns * work.settings.shuffles_columns
    stored.state.is_by_rows = _COST_BY_ROWS * n_here < drawn * (n_stored + draws)
    if stored.state.is_by_rows:
        _group_by_column(stored, entries)
    else:
        _mark_rows(stored, entries)


@inlined
def find_cells(work: Workspace, stored: Stored, column: int) -> tuple[int, int]:
    """The range of `cells` that holds the column's values at the node, until the next call."""
    if stored.state.is_by_rows:
        n = int(stored.n_cells[column])
        stop = stored.cell_ends[column] if n else 0
        return stop - n, stop
    start, stop = stored.column_starts[column], stored.column_starts[column + 1]
    cells, marks, rows, keys = stored.cells, stored.marks, stored.column_rows, stored.column_keys
    first_mark, n = stored.state.first_mark, 0
    for i in range(start, stop):
        place = marks[rows[i]] - first_mark
        cells[n].key, cells[n].place = keys[i], place
        n += place >= 0
    work.progress.n_cells += stop - start
    return 0, n
