"""Copies and pickles that leave caches behind."""

from dataclasses import fields
from typing import Any


class PicklesFields:
    """For a dataclass that is made again from its fields, without its cached properties."""

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))
