"""Each value as one byte.

Bin b of a column holds the keys in (tops[b - 1], tops[b]]; bin 0 holds the missing ones. A bin is
*mixed* if it holds any key but its top. Bins only speed the search up: no tree depends on them.
"""

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import helper, inlined, kernel, lanes
from fasttree_kernels.jit.lanes import WIDTH

MAX_BINS = 256

# A value that fills this fraction of the sample gets a bin to itself, which is then never opened.
_HEAVY = 1 / 32
_FEW_TOPS = 12  # up to here, comparing with each top beats a search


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


@inlined
def _place_tops(
    sample: np.ndarray, cap: int, mass: int, heavy: float, max_bins: int, tops: np.ndarray
) -> int:
    """At quantiles of the mass; if that is 0, at every value."""
    n_tops, passed, start, due = 1, 0, 0, 0.0
    while start < len(sample) and n_tops < max_bins - 1:
        key, stop = sample[start], _run_end(sample, start)
        passed += min(stop - start, cap)
        is_heavy = stop - start > heavy * len(sample)
        if (is_heavy or passed >= due) and MISSING < key < LARGEST:
            if is_heavy and n_tops < max_bins - 2 and tops[n_tops - 1] < key - 1:
                tops[n_tops] = key - 1
                n_tops += 1
            tops[n_tops] = key
            n_tops += 1
            due = mass * _quantile(n_tops / max_bins)
        start = stop
    return n_tops


@helper
def _place_column(
    sample: np.ndarray, is_partial: bool, max_bins: int, tops: np.ndarray, mixed: np.ndarray
) -> int:
    # A frequent value needs one bin however many rows it has, so its mass is capped.
    cap = max(1, len(sample) // max_bins)
    n_distinct, n_rare, mass = 1, 0, cap
    for i in range(1, len(sample)):
        n_distinct += sample[i] != sample[i - 1]
    for i in range(2, len(sample)):
        n_rare += (sample[i] != sample[i - 1]) & (sample[i - 1] != sample[i - 2])
    for i in range(cap, len(sample)):
        mass += sample[i] != sample[i - cap]
    tops[0], has_room_for_all = MISSING, n_distinct + 2 <= max_bins
    # Where the sample has values only once it has missed others, which would mix the heavy bins.
    expects_more = is_partial and n_rare > 0 and n_distinct + 3 + 1 / _HEAVY <= max_bins
    heavy = 1.0 if has_room_for_all and not expects_more else _HEAVY
    n_tops = _place_tops(sample, cap, 0 if has_room_for_all else mass, heavy, max_bins, tops)
    for b in range(n_tops, MAX_BINS):
        tops[b] = LARGEST
    for b in range(1, n_tops + 1):
        mixed[b] = not has_room_for_all and tops[b] - 1 > tops[b - 1]
    return n_tops + 1


@kernel
def place_bins(
    samples: np.ndarray,
    is_partial: bool,
    chosen: np.ndarray,
    max_bins: int,
    tops: np.ndarray,
    mixed: np.ndarray,
    n_bins: np.ndarray,
) -> None:
    """Place each chosen column's bins from its sorted sample. The last takes whatever lies above.

    Where every sampled value gets a bin, none is mixed until `assign_bins` finds otherwise.
    """
    for i in range(len(samples)):
        j = chosen[i]
        n_bins[j] = _place_column(samples[i], is_partial, max_bins, tops[j], mixed[j])


@inlined
def _rank_among_few(
    keys: np.ndarray, n_keys: int, tops: np.ndarray, step: int, ranks: np.ndarray
) -> bool:
    """Rank 16 keys at a time among every `step`th top. Return whether each key equals one."""
    zero, n_matches = lanes.convert(0, ranks), 0
    for at in range(0, n_keys, WIDTH):
        some, rank, matches = lanes.load(keys, at), zero, zero
        for top in range(step - 1, len(tops), step):
            rank += lanes.where(some > tops[top], zero + step, 0)
            if step == 1:
                matches += lanes.where(some >= tops[top], zero + 1, 0)
        lanes.store(rank, ranks, at)
        n_matches += lanes.count((matches > rank) & (lanes.positions() < n_keys - at))
    return n_matches == n_keys


@inlined
def rank_keys(
    keys: np.ndarray, n_keys: int, tops: np.ndarray, n_tops: int, checks: bool, ranks: np.ndarray
) -> bool:
    """Count the tops below each key. Return False if it `checks` and a key equals no top.

    The last of the tops is LARGEST. All three arrays have room for whole lanes, `tops` filled up
    with LARGEST.
    """
    if n_tops <= _FEW_TOPS:
        return _rank_among_few(keys, n_keys, tops[: n_tops - 1], 1, ranks) or not checks
    step = WIDTH
    while step * WIDTH < n_tops:
        step *= 2
    _rank_among_few(keys, n_keys, tops[: n_tops - 1], step, ranks)
    while step > WIDTH:
        step >>= 1
        for i in range(n_keys):
            ranks[i] += step * (tops[min(ranks[i] + step, n_tops) - 1] < keys[i])
    differences = 0
    for i in range(n_keys):
        ranks[i] += lanes.count(lanes.load(tops, ranks[i]) < keys[i])
    for i in range(n_keys if checks else 0):
        differences |= tops[ranks[i]] ^ keys[i]
    return differences == 0
