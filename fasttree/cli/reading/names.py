"""The names of columns, and matching one as someone typed it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_NAMES_SHOWN = 20
_UNNAMED = re.compile(r"column \d+|Unnamed: [\d.]+")  # as we and pandas call it


def find_column(names: Sequence[str], wanted: str) -> str:
    """The name that equals `wanted`, or else the only one that does but for letter case."""
    if wanted in names:
        return wanted
    matches = [name for name in names if folded(name) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if wanted.isdecimal() and numbered(int(wanted) - 1) in names:
        return numbered(int(wanted) - 1)
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    raise ValueError(f"no column is named {wanted!r}; the columns are {shown}{more}")


def folded(name: str) -> str:
    if name.isascii():
        return name.strip().lower()
    # In an ASCII locale, Python hands over an argument's other bytes as surrogates.
    name = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFKC", name).strip().casefold()


def numbered(position: int) -> str:
    """What a column without a name is called."""
    return f"column {position + 1}"


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(name))


def require_distinct(names: Sequence[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"two columns are named {name!r}")
