"""What jit/ lowers in its own way means what it does in Python."""

import inspect
import itertools
import signal
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest

from fasttree_kernels.jit import (
    cache,
    compiler,
    helper,
    hooks,
    kernel,
    lowering,
    machine_code,
    passes,
)
from fasttree_kernels.jit.hints import keep_apart

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="tests the compiler")


@helper
def digits(values):
    number = 0
    for value in values:
        number = number * 10 + value
    return number


@kernel
def views(matrix, row, start, stop):
    values = matrix[row]
    inner = values[start:stop]
    ends = digits(values[:stop]), digits(values[start:]), digits(values[start:stop:2])
    return digits(inner), len(inner), inner.size, digits(inner[1:]), ends


@kernel
def loops(start, stop, step):
    first, second, third, total, last = 1, 2, 3, 0, -99
    for last in range(start, stop):
        first, second, third = second, third, first
        for inner in range(last):
            if inner == 2:
                continue
            if inner == 4:
                break
            total += inner * first
        else:
            total += 1000
    for place, value in enumerate(range(start, stop, step)):
        total += place * value
    for value in range(stop, start, -step):
        total = total * 2 + value
    before = current = 0
    while current < stop:
        before, current = current, current + 2
    if stop > 0:
        sometimes = 0.5
    return first, second, third, total, last, before, sometimes if stop > 0 else 0


@kernel
def planes(cube, plane, row):
    rows = cube[plane]
    return digits(rows[row]), rows[row, 1], digits(rows[:, 1]), len(rows), rows.size, rows.strides


@helper
def positive(number):
    if number <= 0:
        raise ValueError("not positive")
    return number


@helper
def doubled(number, factor=2):
    keep_apart()  # so that the error passes from one object file to another
    return factor * positive(number)


@kernel
def raises_two_calls_down(number):
    return doubled(number) + doubled(factor=3, number=number)


@pytest.mark.parametrize("order", ["C", "F"])
def test_rows_and_slices(order):
    matrix = np.array([[1, 2, 3, 4], [5, 6, 7, 8]], np.int16, order=order)
    for row, start, stop in itertools.product(range(2), range(-6, 7), range(-6, 7)):
        values = matrix[row].tolist()
        inner = values[start:stop]
        whole, rest, *ends = (
            int("".join(map(str, [0, *part])))
            for part in (inner, inner[1:], values[:stop], values[start:], values[start:stop:2])
        )
        assert views(matrix, row, start, stop) == (whole, len(inner), len(inner), rest, tuple(ends))


def test_planes_of_a_cube():
    cube = (np.arange(24, dtype=np.int16) % 10).reshape(2, 3, 4)
    assert planes(cube, 1, 2) == (123, 1, 371, 3, 12, (8, 2))


def test_loops_and_the_variables_that_they_carry():
    for arguments in itertools.product(range(-3, 8), range(-3, 8), [-2, 1, 3]):
        assert loops(*arguments) == loops.py_func(*arguments)
    with pytest.raises(ValueError, match="must not be zero"):
        loops(0, 1, 0)


def test_an_error_in_a_helper_reaches_python():
    assert raises_two_calls_down(1) == 5
    with pytest.raises(ValueError, match="not positive"):
        raises_two_calls_down(0)


def test_compiling_where_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(cache.KernelCache, "load", lambda *arguments: None)
    assert raises_two_calls_down(0.5) == 2.5


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_a_row_past_the_last_is_caught():
    with pytest.raises(IndexError):
        views(np.zeros((2, 4), np.int16), 2, 0, 0)


def test_every_override_is_checked_on_import():
    checked = " ".join(hooks.HOOKS.values()).split()
    for module in (compiler, lowering, machine_code, passes):
        for _, own in inspect.getmembers(module, inspect.isclass):
            if own.__module__ == module.__name__:
                overrides = {name for name in vars(own) if hasattr(own.__base__, name)}
                assert {name for name in overrides if "__" not in name} <= {*checked, "_abc_impl"}


def test_a_missing_hook_fails_the_import():
    code = "import numba; del numba.core.lowering.Lower.lower_binop; import fasttree_kernels.jit"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "ImportError: fasttree needs numba.core.lowering:Lower.lower_binop" in error


def test_ctrl_c_waits_until_numba_has_loaded():
    steps = []

    def load():
        signal.raise_signal(signal.SIGINT)
        steps.append("loaded")

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            passes._without_interruption(load)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert steps == ["loaded"]


LATE_LOWERING = """
from numba.core import types
from fasttree_kernels.jit import kernel
from fasttree_kernels.jit.native import lowers

assert kernel(lambda: 1)() == 1

def seven(): ...

lowers(seven)(lambda: (types.int64, lambda context, _: context.get_constant(types.int64, 7)))

@kernel
def later():
    return seven()

assert later() == 7
"""


def test_a_lowering_may_be_defined_after_the_first_compile(tmp_path):
    """As those of the shards are, which only a fit on Dask imports."""
    (script := tmp_path / "late.py").write_text(LATE_LOWERING)
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
