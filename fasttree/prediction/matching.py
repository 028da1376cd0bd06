"""Conditions in the form that kernels read, and the first rule that each row matches."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fasttree.data import Table
from fasttree.data.key_spaces import key_limits, key_spaces
from fasttree.model.conditions import Condition
from fasttree.runtime.threads import Team, count_threads
from fasttree_kernels.data.binning import sample_keys
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.rule_lists.matching import TEST, WORD, Tests, find_first_matches

_KEYS_PER_CALL = 65_536  # so that they stay in cache until they are read
_TRIALS_PER_CALL = 200_000_000  # rows times rules: the most that is done between checks for Ctrl-C


class Premises(NamedTuple):
    """Each rule's conditions, by number: rule r has `numbers[starts[r] : starts[r + 1]]`."""

    starts: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, rules: Sequence[Sequence[int]]) -> "Premises":
        starts = np.cumsum([0, *map(len, rules)])
        return cls(starts, np.fromiter(itertools.chain.from_iterable(rules), np.int64, starts[-1]))

    def part(self, start: int, stop: int) -> "Premises":
        """These rules, in the same memory."""
        return Premises(self.starts[start : stop + 1], self.numbers)


def _float_and_remainder(limit: float) -> tuple[float, int]:
    """The inverse of `Tree.exact_threshold`."""
    if isinstance(limit, float):
        return limit, 0
    below = float(limit) if float(limit) <= limit else math.nextafter(limit, -math.inf)
    return below, limit - int(below)


def _limit_keys(limits: list[float | None], spaces: np.ndarray, unlimited: int) -> np.ndarray:
    pairs = np.array([_float_and_remainder(limit or 0.0) for limit in limits]).reshape(-1, 2)
    keys = key_limits(pairs[:, 0], pairs[:, 1].astype(np.int16), spaces)
    return np.where([limit is None for limit in limits], unlimited, keys)


def pack_tests(conditions: Sequence[Condition], spaces: np.ndarray) -> Tests:
    """`spaces` has the key space of each condition's column."""
    tests = np.zeros(len(conditions), TEST)
    listed = Premises.of([sorted(condition.level_numbers) for condition in conditions])
    tests["first_level"], tests["n_levels"] = listed.starts[:-1], np.diff(listed.starts)
    for name in ("column", "excludes", "missing"):
        tests[name] = [getattr(condition, name) for condition in conditions]
    tests["above"] = _limit_keys([condition.above for condition in conditions], spaces, MISSING)
    tests["up_to"] = _limit_keys([condition.up_to for condition in conditions], spaces, LARGEST)
    # One level, or none, is a range of keys, which is faster to test.
    tests["up_to"][~tests["excludes"] & (tests["n_levels"] == 0)] = MISSING
    single = np.flatnonzero(~tests["excludes"] & (tests["n_levels"] == 1))
    level = listed.numbers[listed.starts[single]]
    tests["above"][single], tests["up_to"][single], tests["n_levels"][single] = level - 1, level, 0
    return Tests(tests, listed.numbers)


class Matcher:
    """Finds the first of some rules that a row matches. It stands in for a tree's `Predictor`."""

    def __init__(self, rules: Sequence[Sequence[Condition]]) -> None:
        number_of: dict[Condition, int] = {}
        self._premises = Premises.of(
            [[number_of.setdefault(part, len(number_of)) for part in rule] for rule in rules]
        )
        self._conditions = list(number_of)
        columns = np.array([condition.column for condition in number_of], np.intp)
        self.used_columns, self._places = np.unique(columns, return_inverse=True)
        # Limits are packed for the dtypes that come, which need not be those of the fit.
        self._packed: dict[bytes, Tests] = {}

    def map_rows(
        self, table: Table, finish: Callable[[np.ndarray], np.ndarray], n_jobs: int | None
    ) -> np.ndarray:
        """`finish` of the number of each row's first match, which is -1 where there is none."""
        columns = table.columns.take(self.used_columns)
        tests, starts = self._tests_for(key_spaces(columns)), self._premises.starts
        most = min(_KEYS_PER_CALL // (len(columns) + 1), _TRIALS_PER_CALL // len(starts))
        step = WORD * max(8, most // WORD)

        def find(start: int) -> np.ndarray:
            rows = np.arange(start, min(start + step, table.n_rows))
            keys = np.zeros((len(columns), -(-len(rows) // WORD) * WORD), np.int64)
            sample_keys(columns, rows, keys)
            found, memo = np.full(len(rows), -1), np.full((len(self._conditions), 2), -1)
            find_first_matches(tests, *self._premises, keys, memo, found)
            return finish(found)

        firsts = [(start,) for start in range(0, table.n_rows, step)]
        return np.concatenate(Team(count_threads(n_jobs)).map(find, firsts))

    def _tests_for(self, spaces: np.ndarray) -> Tests:
        tests = self._packed.get(spaces.tobytes())
        if tests is None:
            tests = pack_tests(self._conditions, spaces[self._places])
            tests.records["column"] = self._places
            self._packed[spaces.tobytes()] = tests
        return tests
