"""Which column's split the node takes."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics.impurity import n_log_n
from fasttree_kernels.workspace import Workspace

_RATIO_UNITS = 2.0**20
_UNRANKED = np.iinfo(np.int64).min


@inlined
def _mean_gain(splits: np.ndarray) -> int:
    """Of the columns that have a split, rounded up."""
    total = n_valid = 0
    for split in splits:
        if split.score >= 0:
            total += max(split.score - split.charge, 0)
            n_valid += 1
    return -(-total // max(n_valid, 1))


@inlined
def _gain_ratio(split: Any, node: Any, mean_gain: int) -> int:
    gain = split.score - split.charge
    if max(gain, 0) < mean_gain:
        return _UNRANKED
    bits = n_log_n(node.weight) - split.branch_terms
    ratio = gain * node.per_score / max(bits / node.weight, node.per_score)
    return int(np.rint(ratio * _RATIO_UNITS))


@helper
def winning_draw(work: Workspace) -> int:
    """-1 where no column has a valid split."""
    settings, splits = work.settings, work.splits[: work.node.n_drawn]
    mean_gain = _mean_gain(splits) if settings.by_gain_ratio else 0
    winner, best_rank = -1, _UNRANKED
    for draw in range(len(splits)):
        split = splits[draw]
        if split.score < 0:
            continue
        rank = split.score - split.charge
        if settings.by_gain_ratio:
            rank = _gain_ratio(split, work.node, mean_gain)
        is_tie = winner >= 0 and rank == best_rank and not settings.ties_by_draw
        if rank > best_rank or (is_tie and split.column < splits[winner].column):
            winner, best_rank = draw, rank
    return winner
