"""Say what is going on, and what is allowed in a training table but is seldom meant."""

import sys
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

from fasttree.data import Schema

_LEAST_ROWS = 20  # In fewer, distinct values are no surprise.


def say_progress(stage: str) -> None:
    print(f"{stage} ...", file=sys.stderr)


def note_doubtful_target(name: str, n_classes: int, n_rows: int) -> None:
    if 2 * n_classes > n_rows >= _LEAST_ROWS:
        warnings.warn(f"the target {name!r} has {n_classes:,} different classes", stacklevel=1)


def note_doubtful_columns(schema: Schema, n_rows: int) -> None:
    for j in schema.specs:
        name, levels = schema.name(j), schema.levels(j) or ()
        if len(levels) == n_rows >= _LEAST_ROWS:
            message = f"differs in every row; if it is an ID, pass --ignore {name!r}"
        elif twins := _two_spellings(levels):
            message = f"has both {twins[0]!r} and {twins[1]!r}, which count as different values"
        else:
            continue
        warnings.warn(f"column {name!r} {message}", stacklevel=1)


def _two_spellings(levels: Iterable[Any]) -> tuple[str, str] | None:
    seen: dict[str, str] = {}
    for level in map(str, levels):
        first = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().rstrip("."), level)
        if first != level:
            return first, level
    return None
