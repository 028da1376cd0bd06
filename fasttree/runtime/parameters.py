"""Checking the values of parameters."""

import math
import reprlib
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

UNLIMITED = 2**31


def refuse(name: str, value: Any, wanted: str) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}, not {value!r}.")


def is_whole(value: Any) -> bool:
    return isinstance(value, (int, Integral)) and not isinstance(value, bool)  # int is quicker


def is_real(value: Any) -> bool:
    return isinstance(value, (float, int, Real)) and not isinstance(value, bool)


def is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def one_of(name: str, value: Any, options: Any) -> str:
    if not isinstance(value, str) or value not in options:
        raise refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (int, Integral, np.bool_)):
        raise refuse(name, value, "True or False")
    return bool(value)


def limit(name: str, value: Any, least: int) -> int:
    if value is None:
        return UNLIMITED
    if not is_whole(value) or value < least:
        raise refuse(name, value, f"None or a whole number of at least {least}")
    return min(int(value), UNLIMITED)


def count(name: str, value: Any, least: int = 1) -> int:
    if not is_whole(value) or value < least:
        raise refuse(name, value, f"a whole number of at least {least}")
    return int(value)


def draws(name: str, value: Any) -> float | None:
    """None, a whole number, or a float that stands for a fraction."""
    if value is None:
        return None
    if not is_real(value) or not 0 < value < UNLIMITED:
        raise refuse(name, value, "None, a number of rows below 2**31, or a fraction of the rows")
    return int(value) if is_whole(value) else float(value)


def above(name: str, value: Any, low: float, high: float) -> float:
    if not is_real(value) or not low < value <= high:
        raise refuse(name, value, f"a number above {low}, up to {high}")
    return float(value)


def rows(name: str, value: Any, least: int, n_rows: int) -> int:
    if is_whole(value) and value >= least:
        return min(int(value), n_rows + 1)
    if is_real(value) and not is_whole(value) and 0 < value <= 1:
        return max(least, math.ceil(value * n_rows))
    raise refuse(name, value, f"a whole number of at least {least}, or a fraction of the rows")


def between(name: str, value: Any, low: float, high: float) -> float:
    if not is_real(value) or not low <= value <= high:
        raise refuse(name, value, f"a number from {low} to {high}")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    return between(name, value, 0, math.inf)


def fraction(name: str, value: Any) -> float:
    if not is_real(value) or not 0 < value < 1:
        raise refuse(name, value, "a number above 0 and below 1")
    return float(value)


def finite_numbers(name: str, value: Any) -> np.ndarray:
    try:
        numbers = np.array(value, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, not {reprlib.repr(value)}.") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite, not {reprlib.repr(value)}.")
    return numbers


def check_concentration(name: str, value: Any, n_outcomes: int, outcomes: str) -> np.ndarray:
    """Of a prior whose posterior has a mode. `outcomes` is what to call them."""
    concentration = finite_numbers(name, value)
    if concentration.shape not in ((), (n_outcomes,)) or (concentration < 1).any():
        raise ValueError(
            f"{name} must be a number of at least 1, or one for each of the {n_outcomes} "
            f"{outcomes}, not {value!r}."
        )
    return concentration


def bits_per_unit(base: Any) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < math.inf:
        raise refuse("base", base, "a number above 1")
    return math.log2(base)


def draw_seed(random_state: Any) -> int:
    if is_whole(random_state) and 0 <= random_state < 2**32:
        return int(random_state)  # seeding a generator would take longer than a small fit
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise refuse("random_state", random_state, "None, a RandomState or a whole number below 2**32")
