"""The levels, labels and parameters that JSON lacks, each as a list of simpler values."""

import datetime as dt
import functools
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from inspect import signature
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np


class Form(NamedTuple):
    """How values of one type are taken apart and put together again."""

    parts: Callable[[Any], Any]
    build: Callable[..., Any]


def _as_text(build: Callable[[str], Any]) -> Form:
    return Form(lambda value: [str(value)], build)


def _zone_key(time: dt.datetime) -> str | None:
    return getattr(time.tzinfo, "key", None)


def _datetime(text: str, zone: str | None) -> dt.datetime:
    time = dt.datetime.fromisoformat(text)
    return time if zone is None else time.astimezone(ZoneInfo(zone))


def _timestamp(text: str, zone: str | None) -> Any:
    time = import_module("pandas").Timestamp(text)
    return time if zone is None else time.tz_convert(zone)


def _from_pandas(name: str) -> Callable[..., Any]:
    return lambda *parts: getattr(import_module("pandas"), name)(*parts)


def _random_state(*state: Any) -> np.random.RandomState:
    if not 0 <= state[2] <= len(state[1]):  # NumPy does not check the position
        raise ValueError("a RandomState is out of range")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


@functools.cache
def _metrics() -> dict[str, Callable[..., Any]]:
    """Imported late, as the splitters are: that takes longer than all the rest of a `load`."""
    metrics = import_module("sklearn.metrics")
    names = [name for name in metrics.__all__ if name.endswith(("_score", "_loss", "_corrcoef"))]
    return {name: getattr(metrics, name) for name in names}


_SPLITTERS = [
    *("KFold", "StratifiedKFold", "RepeatedKFold", "RepeatedStratifiedKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "LeaveOneOut", "LeavePOut", "PredefinedSplit"),
]


def _splitter_form(class_name: str) -> Form:
    def build(arguments: dict[str, Any]) -> Any:
        return getattr(import_module("sklearn.model_selection"), class_name)(**arguments)

    def parts(splitter: Any) -> list[dict[str, Any]]:
        known = vars(splitter) | getattr(splitter, "cvargs", {})
        return [{name: known[name] for name in signature(type(splitter)).parameters}]

    return Form(parts, build)


FORMS: dict[str, Form] = {
    "float": _as_text(float),  # only the infinities and NaN
    "bytes": Form(lambda value: [value.hex()], bytes.fromhex),
    "tuple": Form(list, lambda *items: items),
    "set": Form(list, lambda *items: set(items)),
    "frozenset": Form(list, lambda *items: frozenset(items)),
    "range": Form(lambda value: [value.start, value.stop, value.step], range),
    "dict": Form(lambda value: map(list, value.items()), lambda *pairs: dict(pairs)),
    "Decimal": _as_text(Decimal),
    "Fraction": Form(Fraction.as_integer_ratio, Fraction),
    "UUID": _as_text(UUID),
    "date": _as_text(dt.date.fromisoformat),
    "time": _as_text(dt.time.fromisoformat),
    "datetime": Form(lambda time: [time.isoformat(), _zone_key(time)], _datetime),
    "timedelta": Form(lambda span: [span.days, span.seconds, span.microseconds], dt.timedelta),
    "Timestamp": Form(lambda time: [time.isoformat(), _zone_key(time)], _timestamp),
    "Timedelta": Form(lambda span: [span.to_numpy()], _from_pandas("Timedelta")),
    "Interval": Form(lambda span: [span.left, span.right, span.closed], _from_pandas("Interval")),
    "Period": Form(lambda period: [str(period), period.freqstr], _from_pandas("Period")),
    "RandomState": Form(lambda generator: generator.get_state(), _random_state),
    "scalar": Form(lambda value: [np.asarray(value)], lambda array: array[()]),
    "objects": Form(
        lambda array: [list(array.shape), array.ravel().tolist()],
        lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    ),
    "strings": Form(lambda array: [array.tolist()], lambda items: np.array(items, "T")),
    "metric": Form(lambda function: [function.__name__], lambda name: _metrics()[name]),
    **{name: _splitter_form(name) for name in _SPLITTERS},
}

_HOMES = {"builtins", "datetime", "decimal", "fractions", "uuid"}
_HOMES |= {"numpy", "pandas", "sklearn"}


def form_name(value: Any) -> str:
    """The key in `FORMS` for a value that is neither JSON's own nor a plain array."""
    kind = type(value)
    if isinstance(value, np.ndarray):
        return "strings" if value.dtype.kind == "T" else "objects"
    if isinstance(value, np.generic):
        return "scalar"
    if kind.__name__ in FORMS and kind.__module__.partition(".")[0] in _HOMES:
        return kind.__name__
    if _metrics().get(getattr(value, "__name__", "")) is value:
        return "metric"
    raise TypeError(f"{value!r}, of type {kind.__name__}, cannot be saved without pickle")
