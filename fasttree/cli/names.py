"""Match a column name as someone typed it."""

import unicodedata
from collections.abc import Sequence

_NAMES_SHOWN = 20


def find_column(names: Sequence[str], wanted: str) -> str:
    """The name that equals `wanted`, or else the only one that does but for letter case."""
    if wanted in names:
        return wanted
    matches = [name for name in names if _folded(name) == _folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    raise ValueError(f"no column is named {wanted!r}; the columns are {shown}{more}")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
