"""How a tree is to be grown, in the engine's terms."""

import math
from dataclasses import dataclass
from typing import Any

from fasttree.growth.sample import Sample
from fasttree.runtime import tuning
from fasttree_kernels.grow.workspace import (
    CLASS_MOST_COMMON,
    ENTROPY,
    ERROR_RATE,
    FRACTIONAL,
    GINI,
    LEARN,
    MOST_COMMON,
)
from fasttree_kernels.prune.pessimism import TOLERANCE

CRITERIA = {
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "gain_ratio": ENTROPY,
    "gini": GINI,
    "error_rate": ERROR_RATE,
}

TREATMENTS = {
    "learn": LEARN,
    "most_common": MOST_COMMON,
    "class_most_common": CLASS_MOST_COMMON,
    "fractional": FRACTIONAL,
}

UNLIMITED = 2**31

# Of the mean weight. It holds a tree that divides rows to ten leaves a row.
_LIGHTEST_SHARE = 0.1

_TUNED = (
    "pairwise_rows",
    "max_buckets",
    "positions_per_root",
    "subtract_ratio",
    "precise_rows",
    "shared_cells",
    "handover_rows",
)


@dataclass(frozen=True)
class Rules:
    """An estimator's parameters with fractions and names resolved; docs/splits.md defines them."""

    criterion: str
    max_features: int
    random_cuts: bool = False
    max_depth: int = UNLIMITED
    max_leaf_nodes: int = UNLIMITED
    max_levels: int = UNLIMITED
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ties_by_seed: bool = False
    is_multiway: bool = False
    missing: str = "learn"
    min_cases: float | None = None  # set for C4.5 alone

    def needs_classic_steps(self, has_levels: bool) -> bool:
        return (self.is_multiway and has_levels) or self.missing != "learn"


def fill_settings(
    settings: Any, rules: Rules, n_columns: int, n_classes: int, sample: Sample
) -> None:
    """Write the kernels' record of the rules."""
    total, is_uniform = sample.total, sample.is_uniform
    shuffles = rules.max_features < n_columns
    counts_rows = rules.min_samples_leaf > 1 and not is_uniform
    values = {
        "criterion": CRITERIA[rules.criterion],
        "missing": TREATMENTS[rules.missing],
        "is_multiway": rules.is_multiway,
        "by_c45": rules.min_cases is not None,
        "by_gain_ratio": rules.criterion == "gain_ratio",
        "random_cuts": rules.random_cuts,
        "shuffles_columns": shuffles or rules.ties_by_seed,
        "ties_by_draw": rules.ties_by_seed or not shuffles,
        "unit_weights": is_uniform,
        "weights_are_copies": len(sample.copy_counts) > 0,
        "max_features": rules.max_features,
        "max_depth": min(rules.max_depth, rules.max_leaf_nodes - 1),
        "max_levels": rules.max_levels,
        "min_split_rows": max(rules.min_samples_split, 2 * rules.min_samples_leaf),
        "min_side_rows": rules.min_samples_leaf if counts_rows else 0,
        "min_side_weight": _least_side(rules, sample),
        "min_gain": (rules.min_impurity_decrease - 2.0**-40) * total,
        "size_plane": n_classes,
    }
    for name in _TUNED:
        values[name] = getattr(tuning.TUNING, name)
    for name, value in values.items():
        settings[name] = value


def _least_side(rules: Rules, sample: Sample) -> int:
    """The least count of a branch."""
    if rules.min_cases is not None:
        least = (rules.min_cases - TOLERANCE) / sample.unit
    elif rules.missing == "fractional":
        # Or rows would be divided without end. The slack is for the rounding of their parts.
        lightest = int(sample.entries["weight"][: sample.n_rows].min())
        row = max(lightest, _LIGHTEST_SHARE * sample.total / sample.n_rows)
        least = max(rules.min_samples_leaf * row, rules.min_weight_fraction_leaf * sample.total)
        least *= 1 - 1e-9
    else:
        least = max(rules.min_samples_leaf, least_leaf_weight(rules, sample.total))
    return max(math.ceil(min(least, sample.total)), 1)


def least_leaf_weight(rules: Rules, total: int) -> int:
    """The slack keeps a product like 0.1 * 30 from asking for one count more than 3."""
    return max(math.ceil(rules.min_weight_fraction_leaf * total * (1 - 1e-15)), 1)
