"""How a tree is to be grown, in the engine's terms."""

import math
from dataclasses import dataclass
from typing import Any

from fasttree.growth.sample import Sample
from fasttree.runtime import parameters as check
from fasttree.runtime import tuning
from fasttree.runtime.parameters import UNLIMITED
from fasttree_kernels.statistics.impurity import TOLERANCE
from fasttree_kernels.workspace import (
    ABSOLUTE_ERROR,
    CLASS_MOST_COMMON,
    ENTROPY,
    ERROR_RATE,
    FRACTIONAL,
    GINI,
    LEARN,
    MOST_COMMON,
    POISSON,
    SQUARED_ERROR,
)

CRITERIA = {
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "gain_ratio": ENTROPY,
    "gini": GINI,
    "error_rate": ERROR_RATE,
}
REGRESSION_CRITERIA = {
    "squared_error": SQUARED_ERROR,
    "poisson": POISSON,
    "absolute_error": ABSOLUTE_ERROR,
}

TREATMENTS = {
    "learn": LEARN,
    "most_common": MOST_COMMON,
    "class_most_common": CLASS_MOST_COMMON,
    "fractional": FRACTIONAL,
}

_SPLITS = ("binary", "multiway")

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
class GrowthSettings:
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
    level_penalty: bool = True
    missing: str = "learn"
    min_cases: float | None = None  # set for C4.5 alone
    directions: tuple[int, ...] = ()  # by column, as in `monotonic_cst`; empty without any

    @property
    def criterion_code(self) -> int:
        return (CRITERIA | REGRESSION_CRITERIA)[self.criterion]

    def needs_classic_steps(self, has_levels: bool) -> bool:
        return (self.is_multiway and has_levels) or self.missing != "learn"


def _max_features(value: Any, n_columns: int) -> int:
    if value is None:
        return n_columns
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(1, int(math.sqrt(n_columns) if value == "sqrt" else math.log2(n_columns)))
    if check.is_whole(value) and value >= 1:
        return min(int(value), n_columns)
    if check.is_real(value) and 0 < value <= 1:
        return max(1, int(value * n_columns))
    raise check.refuse(
        "max_features", value, "None, 'sqrt', 'log2', a number of columns or a fraction"
    )


def resolve_settings(
    estimator: Any, n_rows: int, n_columns: int, criteria: Any = CRITERIA, **fixed: Any
) -> GrowthSettings:
    """All but the `directions`, which depend on the columns and the targets."""
    is_multiway = (
        check.one_of("categorical_split", estimator.categorical_split, _SPLITS) == "multiway"
    )
    if is_multiway and estimator.max_levels_per_split is not None:
        raise check.refuse(
            "max_levels_per_split", estimator.max_levels_per_split, "None for multiway splits"
        )
    return GrowthSettings(
        criterion=check.one_of("criterion", estimator.criterion, criteria),
        max_features=_max_features(estimator.max_features, n_columns),
        max_depth=check.limit("max_depth", estimator.max_depth, 0),
        max_leaf_nodes=check.limit("max_leaf_nodes", estimator.max_leaf_nodes, 2),
        max_levels=check.limit("max_levels_per_split", estimator.max_levels_per_split, 1),
        min_samples_split=check.rows("min_samples_split", estimator.min_samples_split, 2, n_rows),
        min_samples_leaf=check.rows("min_samples_leaf", estimator.min_samples_leaf, 1, n_rows),
        min_weight_fraction_leaf=check.between(
            "min_weight_fraction_leaf", getattr(estimator, "min_weight_fraction_leaf", 0.0), 0, 0.5
        ),
        min_impurity_decrease=check.not_negative(
            "min_impurity_decrease", estimator.min_impurity_decrease
        ),
        is_multiway=is_multiway,
        level_penalty=check.flag("level_penalty", getattr(estimator, "level_penalty", True)),
        missing=check.one_of("missing", estimator.missing, TREATMENTS),
        **fixed,
    )


def fill_settings(
    settings: Any, growth: GrowthSettings, n_columns: int, n_sums: int, sample: Sample
) -> None:
    """Write the kernels' record of these settings."""
    total, is_uniform = sample.total, sample.is_uniform
    shuffles = growth.max_features < n_columns
    counts_rows = growth.min_samples_leaf > 1 and not is_uniform
    impurity_scale = 1.0 if sample.targets is None else growth.min_impurity_decrease
    values = {
        "criterion": growth.criterion_code,
        "missing": TREATMENTS[growth.missing],
        "is_multiway": growth.is_multiway,
        "by_c45": growth.min_cases is not None,
        "charges_levels": growth.level_penalty and not growth.random_cuts,
        "by_gain_ratio": growth.criterion == "gain_ratio",
        "random_cuts": growth.random_cuts,
        "lists_columns": growth.random_cuts or growth.criterion == "absolute_error",
        "shuffles_columns": shuffles or growth.ties_by_seed,
        "ties_by_draw": growth.ties_by_seed or not shuffles,
        "unit_weights": is_uniform,
        "is_light": total < 2**31,
        "weights_are_copies": len(sample.copy_counts) > 0,
        "max_features": growth.max_features,
        "max_depth": min(growth.max_depth, growth.max_leaf_nodes - 1),
        "max_levels": growth.max_levels,
        "min_split_rows": max(growth.min_samples_split, 2 * growth.min_samples_leaf),
        "min_side_rows": growth.min_samples_leaf if counts_rows else 0,
        "min_side_weight": _least_side(growth, sample),
        "min_gain": (growth.min_impurity_decrease - 2.0**-40 * impurity_scale) * total,
        "small_rows": tuning.TUNING.small_rows * _small_steps_suffice(growth, n_sums, sample),
        "size_channel": n_sums,
    }
    for name in _TUNED:
        values[name] = getattr(tuning.TUNING, name)
    for name, value in values.items():
        settings[name] = value


def _small_steps_suffice(growth: GrowthSettings, n_sums: int, sample: Sample) -> bool:
    plain = ("entropy", "log_loss", "gini") if sample.targets is None else ("squared_error",)
    is_special = growth.random_cuts or growth.directions or growth.max_levels < UNLIMITED
    return growth.criterion in plain and (sample.targets is None or n_sums == 1) and not is_special


def _least_side(growth: GrowthSettings, sample: Sample) -> int:
    """The least count of a branch."""
    if growth.min_cases is not None:
        least = (growth.min_cases - TOLERANCE) / sample.unit
    elif growth.missing == "fractional":
        # Or rows would be divided without end. The slack is for the rounding of their parts.
        lightest = int(sample.entries["weight"][: sample.n_rows].min())
        row = max(lightest, _LIGHTEST_SHARE * sample.total / sample.n_rows)
        least = max(growth.min_samples_leaf * row, growth.min_weight_fraction_leaf * sample.total)
        least *= 1 - 1e-9
    else:
        least = max(growth.min_samples_leaf, least_leaf_weight(growth, sample.total))
    return max(math.ceil(min(least, sample.total)), 1)


def least_leaf_weight(growth: GrowthSettings, total: int) -> int:
    """The slack keeps a product like 0.1 * 30 from asking for one count more than 3."""
    return max(math.ceil(growth.min_weight_fraction_leaf * total * (1 - 1e-15)), 1)
