"""Say what is going on, and what is allowed in a training table but is seldom meant."""

import re
import sys
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from typing import Any

from fasttree.data import Schema

_LEAST_ROWS = 20  # In fewer, distinct values are no surprise.


def say_progress(stage: str) -> None:
    print(f"{stage} ...", file=sys.stderr)


def note_doubtful_target(name: str, classes: Collection[Any], n_rows: int) -> None:
    if 2 * len(classes) > n_rows >= _LEAST_ROWS:
        warnings.warn(f"the target {name!r} has {len(classes):,} different classes", stacklevel=1)
    _note_two_spellings(f"the target {name!r}", classes)


def note_doubtful_columns(schema: Schema) -> None:
    for j in schema.specs:
        _note_two_spellings(f"column {schema.name(j)!r}", schema.levels(j) or ())


def _note_two_spellings(holder: str, levels: Iterable[Any]) -> None:
    seen: dict[str, str] = {}
    for level in map(str, levels):
        plain = re.sub(r"\.+0*$", "", unicodedata.normalize("NFKC", level).casefold())
        if (first := seen.setdefault(plain, level)) != level:
            message = f"has both {first!r} and {level!r}, which count as different values"
            warnings.warn(f"{holder} {message}", stacklevel=1)
            return
