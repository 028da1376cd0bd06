from datetime import date

import numpy as np
import pyarrow as pa

from fasttree.cli.data import table_split
from fasttree.cli.peer_inputs import common_input, with_codes, with_codes_and_no_missing


def split_of(**columns):
    return common_input(table_split(pa.table({**columns, "y": range(10)}), "y"))


def test_ordered_columns_become_one_float32_array():
    split = split_of(n=range(10), day=[date(2024, 1, day + 1) for day in range(10)])
    assert split.X.dtype == np.float32
    np.testing.assert_array_equal(split.X, np.column_stack([split.y, split.y * 86_400]))


def test_a_level_has_one_code_in_both_parts():
    split = with_codes(split_of(level=list("abcdefghij")))
    np.testing.assert_array_equal(split.X["x0"], split.y)
    np.testing.assert_array_equal(split.X_test["x0"], split.y_test)


def test_missing_numbers_are_filled_below_all_others():
    split = with_codes_and_no_missing(split_of(n=[None] * 5 + [-9.0] * 5))
    np.testing.assert_array_equal(split.X[:, 0] < -9, split.y < 5)
