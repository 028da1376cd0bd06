"""Checking the parameters that tree learners share, and resolving them to `Rules`."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fasttree.growth.rules import CRITERIA, TREATMENTS, UNLIMITED, Rules

_SPLITS = ("binary", "multiway")


def refuse(name: str, value: Any, wanted: str) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}, not {value!r}.")


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def one_of(name: str, value: Any, options: Any) -> str:
    if not isinstance(value, str) or value not in options:
        raise refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_):
        raise refuse(name, value, "True or False")
    return bool(value)


def limit(name: str, value: Any, least: int) -> int:
    if value is None:
        return UNLIMITED
    if not _is_whole(value) or value < least:
        raise refuse(name, value, f"None or a whole number of at least {least}")
    return min(int(value), UNLIMITED)


def count(name: str, value: Any) -> int:
    if not _is_whole(value) or value < 1:
        raise refuse(name, value, "a whole number of at least 1")
    return int(value)


def draws(name: str, value: Any) -> float | None:
    """None, a whole number, or a float that stands for a fraction."""
    if value is None:
        return None
    if not _is_real(value) or not 0 < value < UNLIMITED:
        raise refuse(name, value, "None, a number of rows below 2**31, or a fraction of the rows")
    return int(value) if _is_whole(value) else float(value)


def above(name: str, value: Any, low: float, high: float) -> float:
    if not _is_real(value) or not low < value <= high:
        raise refuse(name, value, f"a number above {low}, up to {high}")
    return float(value)


def _rows(name: str, value: Any, least: int, n_rows: int) -> int:
    if _is_whole(value) and value >= least:
        return min(int(value), n_rows + 1)
    if _is_real(value) and not _is_whole(value) and 0 < value <= 1:
        return max(least, math.ceil(value * n_rows))
    raise refuse(name, value, f"a whole number of at least {least}, or a fraction of the rows")


def _between(name: str, value: Any, low: float, high: float) -> float:
    if not _is_real(value) or not low <= value <= high:
        raise refuse(name, value, f"a number from {low} to {high}")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    return _between(name, value, 0, math.inf)


def fraction(name: str, value: Any) -> float:
    if not _is_real(value) or not 0 < value < 1:
        raise refuse(name, value, "a number above 0 and below 1")
    return float(value)


def bits_per_unit(base: Any) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < math.inf:
        raise refuse("base", base, "a number above 1")
    return math.log2(base)


def _max_features(value: Any, n_columns: int) -> int:
    if value is None:
        return n_columns
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(1, int(math.sqrt(n_columns) if value == "sqrt" else math.log2(n_columns)))
    if _is_whole(value) and value >= 1:
        return min(int(value), n_columns)
    if _is_real(value) and 0 < value <= 1:
        return max(1, int(value * n_columns))
    raise refuse("max_features", value, "None, 'sqrt', 'log2', a number of columns or a fraction")


def resolve_rules(model: Any, n_rows: int, n_columns: int, **fixed: Any) -> Rules:
    if model.monotonic_cst is not None:
        raise ValueError("monotonic_cst is not supported. Leave it None.")
    is_multiway = one_of("categorical_split", model.categorical_split, _SPLITS) == "multiway"
    if is_multiway and model.max_levels_per_split is not None:
        raise refuse("max_levels_per_split", model.max_levels_per_split, "None for multiway splits")
    return Rules(
        criterion=one_of("criterion", model.criterion, CRITERIA),
        max_features=_max_features(model.max_features, n_columns),
        max_depth=limit("max_depth", model.max_depth, 0),
        max_leaf_nodes=limit("max_leaf_nodes", model.max_leaf_nodes, 2),
        max_levels=limit("max_levels_per_split", model.max_levels_per_split, 1),
        min_samples_split=_rows("min_samples_split", model.min_samples_split, 2, n_rows),
        min_samples_leaf=_rows("min_samples_leaf", model.min_samples_leaf, 1, n_rows),
        min_weight_fraction_leaf=_between(
            "min_weight_fraction_leaf", getattr(model, "min_weight_fraction_leaf", 0.0), 0, 0.5
        ),
        min_impurity_decrease=not_negative("min_impurity_decrease", model.min_impurity_decrease),
        is_multiway=is_multiway,
        missing=one_of("missing", model.missing, TREATMENTS),
        **fixed,
    )


def check_class_weight(value: Any, modes: tuple[str, ...]) -> None:
    if not (
        value is None or isinstance(value, dict) or (isinstance(value, str) and value in modes)
    ):
        wanted = ", ".join(map(repr, modes))
        raise refuse("class_weight", value, f"None, {wanted} or a dict from label to weight")


def draw_seed(random_state: Any) -> int:
    if _is_whole(random_state) and 0 <= random_state < 2**32:
        return int(random_state)  # seeding a generator would take longer than a small fit
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise refuse("random_state", random_state, "None, a RandomState or a whole number below 2**32")
