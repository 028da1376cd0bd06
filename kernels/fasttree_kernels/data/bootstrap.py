"""Drawing rows with replacement."""

import numpy as np

from fasttree_kernels.data.draws import below, fraction
from fasttree_kernels.jit import inlined, kernel


@inlined
def _holder(reach: np.ndarray, guide: np.ndarray, point: int) -> int:
    """The entry whose stretch of the summed weights holds the point."""
    entry = guide[min(int(point / reach[len(reach) - 1] * len(guide)), len(guide) - 1)]
    while entry > 0 and reach[entry - 1] > point:
        entry -= 1
    while reach[entry] <= point:
        entry += 1
    return entry


@kernel
def draw_counts(
    seed: int, strata: np.ndarray, reach: np.ndarray, guide: np.ndarray, counts: np.ndarray
) -> None:
    """Count how often each entry is drawn.

    Each row of `strata` is (start, stop, draws): so many points from that stretch of the summed
    weights. `reach` holds the running sums, and `guide` the entry at each of evenly spaced points;
    both are empty where all weights are 1.
    """
    for i in range(len(counts)):
        counts[i] = 0
    n_drawn = 0
    for stratum in range(len(strata)):
        start, stop, n_draws = strata[stratum, 0], strata[stratum, 1], strata[stratum, 2]
        for draw in range(n_drawn, n_drawn + n_draws):
            if len(reach):
                point = min(start + int(fraction(seed, draw) * (stop - start)), stop - 1)
                counts[_holder(reach, guide, point)] += 1
            else:
                counts[start + below(seed, draw, stop - start)] += 1
        n_drawn += n_draws


@kernel
def keep_drawn(entries: np.ndarray, counts: np.ndarray, drawn: np.ndarray) -> int:
    """Write the entries that were drawn, with their counts as weights. Return how many."""
    n_drawn = 0
    for i in range(len(entries)):
        entry = drawn[n_drawn]
        entry.row, entry.label, entry.weight = entries[i].row, entries[i].label, counts[i]
        n_drawn += counts[i] > 0
    return n_drawn
