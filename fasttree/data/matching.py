"""Finding a value among a column's fitted levels, in whichever type it arrives."""

import datetime as dt
import itertools
import weakref
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data.column import list_values
from fasttree.data.objects import NUMBER_CLASSES, is_missing, is_whole
from fasttree.data.times import DURATION_CLASSES, TIME_CLASSES, count_nanoseconds, period_start
from fasttree_kernels.data.columns import MISSING


class Kind(Enum):
    """Values of different kinds are never equal, so one in place of another is a mistake."""

    TEXT = "text"
    BYTES = "bytes"
    NUMBER = "numbers"
    TIME = "dates or times without a time zone"
    INSTANT = "times with a time zone"
    DURATION = "durations or times of day"
    INTERVAL = "intervals"
    OTHER = "other objects"


def kind_of(value: Any) -> Kind:
    """Of a value that is not missing."""
    if isinstance(value, (str, bytes)):
        return Kind.TEXT if isinstance(value, str) else Kind.BYTES
    if isinstance(value, DURATION_CLASSES):  # before numbers, which NumPy's durations claim to be
        return Kind.DURATION
    if isinstance(value, TIME_CLASSES):
        return Kind.TIME if getattr(value, "tzinfo", None) is None else Kind.INSTANT
    if isinstance(value, NUMBER_CLASSES):
        return Kind.NUMBER
    return {"Period": Kind.TIME, "Interval": Kind.INTERVAL}.get(type(value).__name__, Kind.OTHER)


def _identity(value: Any) -> Any:
    """What equal values have in common, where Python's `==` and `hash` would tell them apart."""
    value = period_start(value)
    if isinstance(value, TIME_CLASSES):
        family = Kind.DURATION if isinstance(value, DURATION_CLASSES) else Kind.TIME
        offset = value.utcoffset() if isinstance(value, dt.time) else None
        return family, count_nanoseconds(value)[0], offset
    if isinstance(value, Decimal) and not is_whole(value):
        return float(value) if Decimal(repr(float(value))) == value else value
    return value


def is_rounded(number: Any) -> bool:
    """Whether the nearest float stands for another number."""
    if isinstance(number, np.integer):
        number = int(number)
    return not is_missing(number) and _identity(number) != float(number)


def float32_twins(floats: np.ndarray) -> np.ndarray:
    """Each short decimal as the other of float32 and float64 has it; any other number as it is."""
    with np.errstate(over="ignore"):
        narrow = floats.astype(np.float32)
    twins, (fractions,) = floats.copy(), np.nonzero(floats != np.floor(floats))
    own, narrow = floats[fractions], narrow[fractions]
    wide = narrow.astype(str).astype(np.float64)
    twins[fractions] = np.select([own == narrow, own == wide], [wide, narrow], own)
    return twins


def _twins_among(levels: Iterable[Any]) -> dict[float, float]:
    """Each float's twin, unless that is a level itself."""
    floats = dict.fromkeys(level for level in levels if type(level) is float)
    pairs = zip(floats, float32_twins(np.array(list(floats))).tolist(), strict=True)
    return {level: twin for level, twin in pairs if twin not in floats}


def forms_of_levels(levels: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Each level, and a float's twin too, which `LevelKeys` takes for it."""
    twin_of = _twins_among(levels)
    return [(level, twin_of[level]) if level in twin_of else (level,) for level in levels]


def _spelling(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class LevelKeys:
    """The position of a value among some levels, or MISSING."""

    def __init__(self, levels: Iterable[Any]) -> None:
        self._levels = levels = tuple(levels)
        self.key_of: dict[Any, int] = dict(zip(levels, itertools.count()))
        self._last: tuple[weakref.ref, np.ndarray] | None = None
        types = set(map(type, levels))
        self._is_text, self._is_whole = types == {str}, types <= {int, bool}

    @cached_property
    def _key_of_identity(self) -> dict[Any, int]:
        if self._is_text or self._is_whole:
            return self.key_of
        key_of = dict(zip(map(_identity, self._levels), itertools.count()))
        return {twin: key_of[level] for level, twin in _twins_among(key_of).items()} | key_of

    @cached_property
    def _kinds(self) -> set[Kind]:
        if self._is_text:
            return {Kind.TEXT}
        kinds = set(map(kind_of, self._levels))
        # An instant that Python's datetime cannot hold is kept as NumPy's, which has no zone.
        if np.datetime64 in map(type, self._levels) and dt.datetime not in map(type, self._levels):
            kinds.add(Kind.INSTANT)
        return kinds

    @cached_property
    def _level_spelt(self) -> dict[str, Any]:
        return {_spelling(level): level for level in self._levels} if len(self._kinds) > 1 else {}

    def find(self, value: Any, kind: Kind | None = None) -> int:
        """`kind` is that of the value's column, where the value itself has lost it."""
        if (key := self.key_of.get(value)) is not None:
            return key
        if is_missing(value) or not self._levels:
            return MISSING
        if (kind := kind or kind_of(value)) not in self._kinds:
            raise _kind_error(value, kind, self._kinds, self._levels[0])
        key = self._key_of_identity.get(_identity(value), MISSING)
        if key == MISSING and kind is Kind.INTERVAL:
            _require_same_edges(value, self._levels)
        if key == MISSING and self._level_spelt:  # "1" where the levels are 1, 2 and "3+"
            twin = self._level_spelt.get(_spelling(value), value)
            if twin is not value and kind_of(twin) is not kind:
                raise _kind_error(value, kind, {kind_of(twin)}, twin)
        return key

    def look_up(self, levels: Any, codes: np.ndarray, kind: Kind | None = None) -> np.ndarray:
        """The key of each code from -1 on. A level that no row has may be of any kind."""
        # The slices of a pandas frame share one immutable index of categories.
        last = self._last
        if last is not None and last[0]() is levels:
            return last[1]
        values = [None, *list_values(levels)]
        keys = map(self.key_of.get, values, itertools.repeat(MISSING))
        code_keys, is_reusable = np.fromiter(keys, np.int64, len(values)), True
        if not self._are_plainly_unseen(values):
            is_used = None
            for place in np.flatnonzero(code_keys == MISSING).tolist():
                try:
                    code_keys[place] = self.find(values[place], kind)
                except ValueError:
                    if is_used is None:
                        is_used = np.bincount(codes.astype(np.intp) + 1, minlength=len(values))
                    if is_used[place]:
                        raise
                    is_reusable = False
        if is_reusable:
            self._last = weakref.ref(levels), code_keys
        return code_keys

    def _are_plainly_unseen(self, values: list[Any]) -> bool:
        """Whether any of these that `==` does not find is simply a new level."""
        if self._is_text:
            return set(map(type, values)) <= {str, type(None)}
        return self._is_whole and set(map(type, values)) <= {int, float, bool, type(None)}


def _require_same_edges(interval: Any, levels: Iterable[Any]) -> None:
    for level in levels:
        if type(level) is type(interval) and interval.overlaps(level):
            raise ValueError(
                f"it holds the interval {interval}, which overlaps {level} of the fit. "
                "Cut it at the training data's edges."
            )


def _kind_error(value: Any, kind: Kind, fitted: set[Kind], example: Any) -> ValueError:
    held = " and ".join(own.value for own in Kind if own in fitted)
    return ValueError(
        f"it holds {kind.value}, such as {value!r}, but held {held} at fit, such as {example!r}. "
        "Convert it as the training data was."
    )
