"""The values of an ordered category, which compare in its order and not the alphabet's."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from fasttree.data.sources import list_some


def _by_rank(compare: Callable[[Any, Any], Any]) -> Callable[["Ranked", Any], Any]:
    def method(self: "Ranked", other: Any) -> Any:
        if not self.levels:
            return compare(np.asarray(self), other)
        return compare(self.ranks_of(self), self.ranks_of(other))

    return method


class Ranked(np.ndarray):
    """An array of levels. Like NaN, a missing one is neither below nor above any other."""

    levels: Sequence[Any]

    def __new__(cls, values: np.ndarray, levels: Sequence[Any]) -> Self:
        ranked = values.view(cls)
        ranked.levels = levels
        return ranked

    def __array_finalize__(self, parent: Any) -> None:
        """Slices and copies are still levels. What `astype` makes of them is not."""
        self.levels = getattr(parent, "levels", ()) if self.dtype == object else ()

    def __array_wrap__(self, result: np.ndarray, context: Any = None, scalar: bool = False) -> Any:
        """What is computed from levels is a plain array."""
        return np.asarray(result)[()]

    def ranks_of(self, values: Any) -> np.ndarray:
        rank_of = {level: rank for rank, level in enumerate(self.levels)} | {None: np.nan}
        try:
            return np.asarray(np.frompyfunc(rank_of.__getitem__, 1, 1)(values), np.float64)
        except KeyError as error:
            raise ValueError(
                f"{error} has no place in the order of the levels {list_some(list(self.levels))}."
            ) from None

    __lt__, __le__ = _by_rank(operator.lt), _by_rank(operator.le)
    __gt__, __ge__ = _by_rank(operator.gt), _by_rank(operator.ge)
