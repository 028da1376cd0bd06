"""What a file cannot say for itself, under the names of the command line's options."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    header: bool | None = None  # None: there is one, unless it looks like data
    sheet: str | None = None
    all_rows: bool = False  # also those that look like units or totals
    target: str | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()  # though they look like IDs
    fitted: Sequence[str] = ()  # a model's columns

    @property
    def expected(self) -> Sequence[str]:
        """Names that the header must hold, and that so tell it from other rows."""
        if self.header is False:
            return ()
        return self.fitted if self.target is None else [self.target]
