"""Each value as one byte.

Bin b of a column holds the keys in (tops[b - 1], tops[b]]; bin 0 holds the missing ones. A bin is
*mixed* if it holds any key but its top. Bins only speed the search up: no tree depends on them.
"""

import numpy as np

from fasttree_kernels.columns import LARGEST, MISSING
from fasttree_kernels.jit import helper, inlined, kernel, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.keys import read_key_range, read_keys

MAX_BINS = 256

# A value that fills this fraction of the sample gets a bin to itself, which is then never opened.
_HEAVY = 1 / 32


@kernel
def sample_keys(columns: np.ndarray, rows: np.ndarray, samples: np.ndarray) -> None:
    for j in range(len(columns)):
        for i in range(len(rows)):
            samples[j, i] = rows[i]
        read_keys(columns[j], samples[j])


@inlined
def _run_end(sample: np.ndarray, start: int) -> int:
    stop = start + 1
    while stop < len(sample) and sample[stop] == sample[start]:
        stop += 1
    return stop


@inlined
def _quantile(fraction: float) -> float:
    """Bins are finest in the tails, where a few rows change a side's class shares most."""
    return fraction * (0.25 + 0.75 * fraction * (3 - 2 * fraction))


@helper
def _place_column(sample: np.ndarray, max_bins: int, tops: np.ndarray) -> int:
    # A frequent value needs one bin however many rows it has, so its mass is capped.
    cap = max(1, len(sample) // max_bins)
    n_distinct = mass = run = 0
    for i in range(1, len(sample)):
        run = (run + 1) * (sample[i] == sample[i - 1])
        n_distinct += run == 0
        mass += run < cap
    has_room_for_all = n_distinct + 3 <= max_bins
    tops[0], n_bins, passed, start = MISSING, 1, 0, 0
    while start < len(sample) and n_bins < max_bins - 1:
        key, stop = sample[start], _run_end(sample, start)
        passed += min(stop - start, cap)
        is_heavy = stop - start > _HEAVY * len(sample) and not has_room_for_all
        if is_heavy and 1 < n_bins < max_bins - 2 and tops[n_bins - 1] < key - 1:
            tops[n_bins] = key - 1
            n_bins += 1
        is_due = has_room_for_all or is_heavy or passed >= mass * _quantile(n_bins / max_bins)
        if is_due and MISSING < key < LARGEST:
            tops[n_bins] = key
            n_bins += 1
        start = stop
    for b in range(n_bins, MAX_BINS):
        tops[b] = LARGEST
    return n_bins + 1


@kernel
def place_bins(samples: np.ndarray, max_bins: int, tops: np.ndarray, n_bins: np.ndarray) -> None:
    """Choose each column's bins from its sorted sample. The last takes whatever lies above."""
    for j in range(len(samples)):
        n_bins[j] = _place_column(samples[j], max_bins, tops[j])


@inlined
def _bin_column(
    keys: np.ndarray, tops: np.ndarray, coarse: np.ndarray, mixed: np.ndarray, out: np.ndarray
) -> None:
    """A search of two steps, each comparing the key with 16 tops at once."""
    every_16th, lowest = lanes.load(coarse, 0), lanes.load(tops, 0)
    has_few_bins = tops[WIDTH - 1] == LARGEST
    for i in range(len(keys)):
        key = keys[i]
        if has_few_bins:
            found = lanes.count(lowest < key)
        else:
            found = WIDTH * lanes.count(every_16th < key)
            found += lanes.count(lanes.load(tops, found) < key)
        out[i] = found
        if (key != tops[found]) > mixed[found]:  # one test, and rarely true
            mixed[found] = True


@kernel
def assign_bins(
    columns: np.ndarray,
    tops: np.ndarray,
    n_bins: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
    bins: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Bin rows start to stop, in blocks that stay in cache. A column of no bins is skipped."""
    coarse, block = scratch[:WIDTH], scratch[WIDTH:]
    for first in range(start, stop, len(block)):
        keys = block[: min(len(block), stop - first)]
        for j in range(len(columns)):
            if n_bins[j]:
                for lane in range(WIDTH):
                    coarse[lane] = tops[j, WIDTH * lane + WIDTH - 1]
                read_key_range(columns[j], first, keys)
                _bin_column(keys, tops[j], coarse, mixed[j], bins[first:, j])
