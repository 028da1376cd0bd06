"""Columns whose types or levels differ from one partition to the next."""

import numpy as np
import pandas as pd

ROWS = 60

BIG = 2**60


def _ints(rng, low=0, dtype="Int64", missing=False):
    values = pd.array(low + rng.integers(50, size=ROWS), dtype)
    values[:5] = pd.NA if missing else values[:5]
    return values


def _times(rng, unit):
    return (rng.integers(90, size=ROWS) * np.timedelta64(1, "D") + np.datetime64("2024")).astype(
        unit
    )


def _words(rng, words, dtype=object):
    return pd.Series(rng.choice(np.array(words, object), ROWS), dtype=dtype)


def _grades(rng, grades):
    return _words(rng, grades, pd.CategoricalDtype(["low", "mid", "high"], ordered=True))


# The values of a column in each of two partitions.
COLUMNS = {
    "other levels": lambda rng: [_words(rng, ["d", "b", None]), _words(rng, ["a", "b", "c"])],
    "other categories": lambda rng: [_words(rng, w, "category") for w in (["z", "y"], ["y", "x"])],
    "text or all missing": lambda rng: [_words(rng, [None]), _words(rng, ["a", "b", "c"])],
    "text or numbers": lambda rng: [_words(rng, [1, 2, 3]), _words(rng, ["a", 1, "c"])],
    "ordered categories": lambda rng: [_grades(rng, ["low", "high"]), _grades(rng, ["mid", None])],
    "integers, some missing": lambda rng: [_ints(rng), _ints(rng, missing=True)],
    "huge integers": lambda rng: [_ints(rng, BIG), _ints(rng, missing=True)],
    "unsigned": lambda rng: [_ints(rng, dtype="UInt64"), _ints(rng, dtype="UInt64", missing=True)],
    "other widths": lambda rng: [rng.random(ROWS, np.float32), rng.integers(2, size=ROWS)],
    "booleans": lambda rng: [_words(rng, w, "boolean") for w in ([True, False], [True, None])],
    "other time units": lambda rng: [_times(rng, "M8[s]"), _times(rng, "M8[ns]")],
}
