"""Scratch memory is used again, but only when nothing can see it any more."""

import numpy as np
import pytest

from fasttree import DecisionTreeClassifier
from fasttree.runtime import recycling
from fasttree.runtime.recycling import MOST_KEPT, recycled
from tests.conftest import assert_identical, smooth_problem
from tests.helpers.processes import output, python


@pytest.fixture(autouse=True)
def nothing_kept():
    recycling._kept.clear()


def kept():
    return [memory for own in recycling._kept.values() for memory in own]


def test_memory_serves_the_next_array_of_about_that_size():
    address = recycled(100_000).ctypes.data
    again = recycled((99, 2_000), np.int32)
    assert (again.ctypes.data, again.shape, again.dtype) == (address, (99, 2_000), np.int32)


def test_a_view_keeps_its_memory():
    view = recycled((10, 10_000))[3, 5:].view(np.uint8)
    assert not np.shares_memory(view, recycled((10, 10_000)))


def test_memory_that_is_in_use_stays_so_at_exit():
    program = """
import atexit, numpy as np
atexit.register(lambda: print(np.shares_memory(held, recycled(100_000))))
from fasttree.runtime.recycling import recycled
held = recycled(100_000)
"""
    with python("-c", program) as process:
        assert output(process).strip() == "False"


def test_what_is_kept_is_bounded():
    arrays = [recycled(MOST_KEPT // 8, np.uint8) for _ in range(20)]
    arrays.clear()
    assert 0 < sum(map(len, kept())) <= MOST_KEPT


def test_a_model_neither_holds_nor_reads_what_is_left_there():
    X, y = smooth_problem(30_000)
    first = DecisionTreeClassifier().fit(X, y)
    predictions = first.predict_proba(X)
    assert kept()
    for memory in kept():
        memory[:] = 255
    np.testing.assert_array_equal(first.predict_proba(X), predictions)
    assert_identical(first, DecisionTreeClassifier().fit(X, y))
