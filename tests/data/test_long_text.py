"""Long columns of text and objects, which are coded by a kernel, keep every row's value."""

import numpy as np
import pyarrow as pa
import pytest

from fasttree.data import from_arrow
from fasttree.data.objects import object_array, read_objects
from tests.helpers.columns import assert_holds

# Of every size up to several words, and differing in each single place.
NEAR_TWINS = [None, "", "\0", "\0\0", "日本語"]
NEAR_TWINS += ["a" * i + "b" + "a" * (size - i) for size in range(27) for i in range(size + 1)]
POOLS = {
    "near twins": NEAR_TWINS,
    "only empty": ["", None],
    "a full table": [f"{i} with the same ending" for i in range(60_000)],
    "too many": [f"{i}" for i in range(150_000)],
    "equal objects": [f"word {i % 7}" for i in range(500)],
}


def draw(pool):
    return object_array(POOLS[pool])[
        np.random.default_rng(0).integers(len(POOLS[pool]), size=130_000)
    ]


@pytest.mark.parametrize("pool", POOLS)
def test_objects(pool):
    objects = draw(pool)[::-1]
    assert_holds(read_objects(objects), objects.tolist())


@pytest.mark.parametrize("dtype", [pa.string(), pa.large_binary()], ids=str)
@pytest.mark.parametrize("pool", POOLS)
def test_arrow_slices_and_chunks(pool, dtype):
    whole = pa.array(draw(pool), dtype)
    for array in (whole[3:], pa.chunked_array([whole[70_001:], whole[:0], whole[5:70_000]])):
        assert_holds(from_arrow.read_column(array), array.to_pylist())
