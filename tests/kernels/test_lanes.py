"""Each compiled operation on lanes does what its Python body says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree_kernels.jit import kernel, lanes
from fasttree_kernels.jit.lane_bits import shift_right
from fasttree_kernels.jit.lanes import BYTE_WIDTH, WIDTH
from fasttree_kernels.jit.native import highest_bit


@kernel
def on_any_numbers(values, at, out):
    a, b = lanes.load(values, 0, at), lanes.load(values, 1, at)
    lanes.store(a + b, out, 0, 0)
    lanes.store(a - b, out, 1, 0)
    lanes.store(a * b, out, 2, 0)
    lanes.store(3 - a * 2, out, 3, 0)
    lanes.store(lanes.minimum(a, b), out, 4, 0)
    lanes.store(lanes.maximum(a, 1), out, 5, 0)
    lanes.store(lanes.where(a < b, a, -7), out, 6, 0)
    lanes.store(lanes.shift_up(a), out, 7, 0)
    lanes.store(lanes.spread_last(a), out, 8, 0)
    lanes.store(lanes.convert(lanes.positions(), values), out, 9, 0)
    lanes.store(lanes.convert(5, values), out, 10, 0)
    out[11, 0], out[11, 1], out[11, 2] = lanes.smallest(a), lanes.largest(a), lanes.total(a)
    out[11, 3], out[11, 4] = lanes.to_bits(a < b), lanes.to_bits(a <= b)
    out[11, 5], out[11, 6] = lanes.to_bits(a > b), lanes.to_bits((a >= b) & (b > 0))
    out[11, 7], out[11, 8] = lanes.count(a > 0), lanes.is_double(a)
    out[11, 9] = lanes.to_bits(a == b)


@kernel
def on_integers(values, at, out):
    a = lanes.load(values, 0, at)
    lanes.store(lanes.running_sum(a), out, 0, 0)
    lanes.store(lanes.convert(a, np.float32(0)), out, 1, 0)
    lanes.store(lanes.convert(a, np.int32(0)), out, 2, 0)
    lanes.store(lanes.convert(a, np.int64(0)), out, 3, 0)
    lanes.store(shift_right(a, 3), out, 4, 0)
    lanes.store(shift_right(a, lanes.load(values, 1, at) & 31), out, 5, 0)
    out[6, 0] = highest_bit(np.int64(values[0, at]))


@kernel
def on_floats(values, at, out):
    a = lanes.load(values, 0, at)
    mantissa, exponent = lanes.split_float(a)
    lanes.store(mantissa, out, 0, 0)
    lanes.store(exponent, out, 1, 0)
    lanes.store(a / lanes.load(values, 1, at), out, 2, 0)
    lanes.store(lanes.convert(a, np.float32(0)), out, 3, 0)


@kernel
def on_bytes(values, at, out):
    a, b = lanes.load(values, 0, at), lanes.load(values, 1, at)
    lanes.store(lanes.minimum(a, b), out, 0, 0)
    lanes.store(lanes.maximum(a, b), out, 1, 0)


def assert_compiled_equals_python(function, values, out_dtype=np.float64):
    for at in range(values.shape[1] - BYTE_WIDTH):  # at every alignment
        compiled, python = np.zeros((2, 12, BYTE_WIDTH + 1), out_dtype)
        function(values, at, compiled)
        getattr(function, "py_func", function)(values, at, python)
        assert python.any()
        assert_array_equal(compiled, python)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
def test_arithmetic_comparisons_and_shuffles(dtype):
    values = np.random.default_rng(0).integers(-9, 10, (2, 100)).astype(dtype)
    assert_compiled_equals_python(on_any_numbers, values)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_running_sums_and_conversions(dtype):
    limit = np.iinfo(dtype).max // WIDTH
    values = np.random.default_rng(0).integers(-limit, limit, (2, 100), dtype)
    assert_compiled_equals_python(on_integers, values)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_division_and_splitting_floats(dtype):
    values = np.random.default_rng(0).lognormal(sigma=9, size=(2, 100)).astype(dtype)
    values[0, :4] = 1, 0.5, 0.7071, 0.7072
    assert_compiled_equals_python(on_floats, values)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_zero_splits_into_finite_parts(dtype):
    values, out = np.array([[0] * WIDTH, [1] * WIDTH], dtype), np.empty((4, WIDTH))
    on_floats(values, 0, out)
    assert np.isfinite(out).all()
    assert_allclose(out[0] * 2 ** out[1], 0, atol=1e-37)


def test_bytes_are_unsigned_and_twice_as_many():
    values = np.random.default_rng(0).integers(256, size=(2, 100), dtype=np.uint8)
    assert_compiled_equals_python(on_bytes, values, np.uint8)
