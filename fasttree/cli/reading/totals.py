"""Recognise the rows of totals or averages that a spreadsheet has among its data."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.reading.cells import as_floats, decimal_mark

RECENT_ROWS = 100
_LABEL = re.compile(
    r"\W*((grand|sub|overall)\W?)?(totals?|totale|sum|summe|gesamt|average|avg|mean)\b", re.I
)
_INNER_LABEL = r"(?i)^\W*(sub\W?)?totals?\b|\b(sub)?total\W*$"  # as in "North Total"
_ROUNDING = 1e-3
_LEAST_TERMS = 4  # A sum of fewer may be chance.
_FAR = 1.2  # times the largest number above


def rows_of_totals(
    recent: pa.Table, all_rows: Callable[[], Iterator[pa.Table]], separator: str, mark: str | None
) -> int:
    """How many of the last rows sum up the others. Only a suspect has all rows read again."""
    rows = list(zip(*recent.to_pydict().values(), strict=True))
    n_labelled = 0
    while n_labelled < len(rows) and _has_label(rows, len(rows) - n_labelled - 1):
        n_labelled += 1
    n_last = max(1, n_labelled)
    if len(rows) < n_last + 2:
        return 0
    mark = mark or decimal_mark(recent, separator)
    numbers = as_floats(recent, mark)
    last, above = numbers[-n_last], np.nan_to_num(numbers[:-n_last])
    is_large = abs(last) / _FAR > abs(above).max(axis=0)
    if n_labelled and (is_large.any() or (np.isnan(last).all() and "" in rows[-n_last])):
        return n_last
    if not (n_labelled or is_large.any()):
        return 0
    filled = np.flatnonzero(np.isfinite(last))
    figures = sum(_figures(as_floats(table.select(filled.tolist()), mark)) for table in all_rows())
    sums, n_known, n_terms = figures - _figures(numbers[-n_last:, filled])
    is_sum = np.isclose(last[filled], sums, _ROUNDING, 0)
    is_mean = np.isclose(last[filled], sums / np.maximum(n_known, 1), 10 * _ROUNDING, 0)
    is_proof = n_labelled or (is_sum & is_large[filled] & (n_terms >= _LEAST_TERMS)).any()
    return n_last if is_proof and 2 * np.sum(is_sum | is_mean) >= max(1, len(filled)) else 0


def require_no_inner_totals(
    ends: pa.Table, all_rows: Callable[[], Iterator[pa.Table]], separator: str, mark: str | None
) -> None:
    """Subtotals, or a total on top, show in the first or the last rows of data: the `ends`.

    The proof is that a few labelled rows add up to all the others, once for each rank of totals.
    """
    for j, cells in enumerate(ends):
        if (row := pc.index(pc.match_substring_regex(cells, _INNER_LABEL), True).as_py()) < 0:
            continue
        mark = mark or decimal_mark(ends, separator)
        filled = np.flatnonzero(np.isfinite(as_floats(ends.slice(row, 1), mark)[0])).tolist()
        labelled, others = np.zeros((2, 3, len(filled)))
        for table in all_rows() if filled else ():
            numbers = as_floats(table.select(filled), mark)
            has_label = pc.match_substring_regex(table[j], _INNER_LABEL).to_numpy()
            labelled += _figures(numbers[has_label])
            others += _figures(numbers[~has_label])
        are_few = (others[2] >= np.maximum(2 * labelled[1], _LEAST_TERMS)) & (others[0] != 0)
        if (are_few & np.isclose(labelled[0], others[0] * [[1], [2], [3]], _ROUNDING, 0)).any():
            raise ValueError(
                f"it has rows of totals among its data, such as {cells[row].as_py()!r}; "
                "delete them, or if they are data, pass --all-rows"
            )


def ends_in_total(numbers: np.ndarray) -> bool:
    """Whether the last is the sum of the others, and so far from them all."""
    above, last = numbers[:-1], numbers[-1]
    return bool(
        np.count_nonzero(above) >= _LEAST_TERMS
        and abs(last) / _FAR > abs(above).max()
        and np.isclose(last, above.sum(), _ROUNDING, 0)
    )


def _has_label(rows: list[tuple[str, ...]], i: int) -> bool:
    """Such as "Total", in a column where no row above has the same."""
    return any(
        _LABEL.match(cell) and all(row[j] != cell for row in rows[:i])
        for j, cell in enumerate(rows[i])
        if len(cell) < 30
    )


def _figures(numbers: np.ndarray) -> np.ndarray:
    """Each column's sum, and its counts of numbers and of those that are not zero."""
    known = np.isfinite(numbers)
    terms = np.where(known, numbers, 0)
    return np.array([terms.sum(axis=0), known.sum(axis=0), np.count_nonzero(terms, axis=0)])
