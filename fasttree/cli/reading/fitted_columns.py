"""Give a file's batches the columns and types that a model was fitted on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fasttree.cli.reading.cells import ColumnParser, decimal_mark, one_spelling, text_column
from fasttree.cli.reading.dates import ZonedClock
from fasttree.cli.reading.files import Batch, is_filler, wanted_columns
from fasttree.cli.reading.names import find_column, is_unnamed
from fasttree.cli.reading.number_units import require_same_unit, unit_of
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.parquet import decoded
from fasttree.data import ColumnType, Schema
from fasttree.data.sources import Source, open_table

_KINDS = {ColumnType.NUMBER: "number", ColumnType.BOOLEAN: "boolean"}


class FittedColumns:
    """Converts the batches of one file, whose `first` settles the names and the decimal mark.

    `unseen` has, for each column that held a level new to the model, the first such level.
    """

    def __init__(self, schema: Schema, first: Batch, options: ReadOptions) -> None:
        self._schema, self._names = schema, _names_in_batch(schema, first, options)
        self._levels = {
            j: _Levels(spec.levels) for j, spec in schema.specs.items() if spec.levels is not None
        }
        plain = first.table.select([n for j, n in enumerate(self._names) if j not in self._levels])
        mark = options.decimal or (first.separator and decimal_mark(plain, first.separator))
        self._parsers = [ColumnParser(name, mark, options.date_format) for name in self._names]
        self.unseen: dict[str, Any] = {}

    def convert(self, batch: Batch) -> Source:
        """With names only if the model has them."""
        positions = range(self._schema.n_columns)
        table = pa.table({self._schema.name(j): self._column(j, batch) for j in positions})
        for j, unit in (self._schema.number_units or {}).items():
            require_same_unit(self._names[j], unit, unit_of(batch.table[self._names[j]], table[j]))
        return replace(open_table(table), labels=self._schema.names)

    def _column(self, j: int, batch: Batch) -> pa.ChunkedArray:
        name, spec = self._names[j], self._schema.spec(j)
        column = decoded(batch.table[name])
        if j in self._levels:
            return self._as_levels(j, text_column(column) if batch.separator else column)
        if not pa.types.is_string(column.type):
            return column
        is_duration = spec.type is ColumnType.DURATION
        why = "as the column was at fit" + "; durations other than h:mm need Parquet" * is_duration
        parsed = self._parsers[j].parse(
            _KINDS.get(spec.type, "date"), column, batch.rows_before, why
        )
        is_zoned_clock = isinstance(parsed.type, ZonedClock)
        if is_zoned_clock and is_duration and spec.zone:
            return ZonedClock(spec.zone).showing(parsed.combine_chunks())
        if (
            spec.type in _KINDS
            or is_duration
            or is_zoned_clock
            or pa.types.is_duration(parsed.type)
        ):
            return parsed  # The model refuses times of another kind.
        has_zone = bool(getattr(parsed.type, "tz", None))
        if has_zone != bool(spec.zone) and spec.zone != "UTC" and parsed.null_count < len(parsed):
            had = f"the time zone {spec.zone}" if spec.zone else "no time zone"
            fix = "give each time its offset" if spec.zone else "drop the offsets, or fit again"
            raise ValueError(f"column {name!r} had {had} at fit; {fix}")
        return parsed.cast(pa.timestamp("us", spec.zone and "UTC"))

    def _as_levels(self, j: int, column: pa.ChunkedArray) -> pa.Array:
        encoded = column.combine_chunks().dictionary_encode()
        values = encoded.dictionary.to_pylist()
        levels = list(map(self._levels[j].find, values))
        if None in levels:
            self.unseen.setdefault(self._names[j], values[levels.index(None)])
        return pa.array(levels).take(encoded.indices)


class _Levels:
    """Finds the level that a cell spells, though one be text and the other a number or a truth."""

    def __init__(self, levels: Sequence[Any]) -> None:
        texts = [level for level in levels if isinstance(level, str)]
        self._exact = {_spelling(text): text for text in texts} | {level: level for level in levels}
        self._texts = {_meaning(text): text for text in texts}
        self._others = {_meaning(level): level for level in levels if not isinstance(level, str)}

    def find(self, value: Any) -> Any:
        if value in self._exact:
            return self._exact[value]
        if not isinstance(value, str):
            return self._texts.get(_meaning(value))
        # Text is not matched to text by its meaning: the codes 007 and 7 differ.
        return self._exact.get(_spelling(value), self._others.get(_meaning(value)))


def _spelling(text: str) -> str:
    """Undo what saving a file changes: macOS splits accents off, and spreadsheets write TRUE."""
    text = one_spelling(text.strip())
    return text.lower() if text.lower() in ("true", "false") else text


def _meaning(value: Any) -> Any:
    text = str(value).strip().casefold()
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def _names_in_batch(schema: Schema, first: Batch, options: ReadOptions) -> list[str]:
    names = first.table.column_names
    if schema.names is None or options.header is False:  # The order is all there is to go by.
        own = wanted_columns(names, options)
        if len(own) > schema.n_columns:
            own = [name for name in own if not is_filler(name, first)]
        if options.header is not False and len(own) > schema.n_columns:
            own = [name for name in own if not is_unnamed(name)]  # row numbers
        if len(own) == schema.n_columns:
            return own
        if schema.names is not None and not set(schema.names) <= set(names):
            raise ValueError(
                f"without a header it needs just the model's {schema.n_columns} columns, "
                f"in order; it has {len(names)}"
            )
    return names_in_file(schema, names)


def names_in_file(schema: Schema, names: list[str]) -> list[str]:
    if schema.names is not None:
        return [find_column(names, name) for name in schema.names]
    if len(names) != schema.n_columns:
        raise ValueError(
            f"the model was fitted on {schema.n_columns} columns without names, so the file "
            f"needs just those, in order; it has {len(names)}"
        )
    return names
