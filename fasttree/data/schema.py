"""The columns that a model was fitted on, and reading tables in their terms."""

import warnings
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fasttree.data.categorical_features import choose_categorical
from fasttree.data.column import Column, ColumnType, named_error
from fasttree.data.few_rows import MOST_RECORDS, RowReader
from fasttree.data.from_sparse import as_float_rows
from fasttree.data.levels import as_coded
from fasttree.data.objects import is_missing
from fasttree.data.sources import Source, find_fitted, open_table
from fasttree.data.spec import BOOLEAN, NUMBER, ColumnSpec, learn_column
from fasttree.data.table import Arrays, Encoded, Table, build_table, is_float_matrix
from fasttree.data.thresholds import format_threshold
from fasttree.runtime.limits import MAX_ROWS
from fasttree.runtime.pickling import PicklesFields
from fasttree.runtime.threads import Team
from fasttree_kernels.data.columns import MISSING

_SHARED_ROWS = 50_000  # the least that pays for waking a thread


@dataclass(frozen=True)
class Schema(PicklesFields):
    """The names and types of a model's columns. Plain data, never changed once made.

    `specs` leaves out the columns of plain numbers, so that wide arrays cost nothing. Where a
    frame had `nontext_labels`, `names` has them as text, or is None if they only counted from 0.
    `incomplete` are the columns in which a training row lacked a value, or None if not known.
    `number_units`, such as "%", are those that a training file showed, for the command line.
    """

    n_columns: int
    names: tuple[str, ...] | None
    specs: dict[int, ColumnSpec]
    nontext_labels: bool = False
    incomplete: frozenset[int] | None = None
    number_units: dict[int, str] | None = None

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names as scikit-learn has them: only if all labels were text."""
        return None if self.nontext_labels else self.names

    @cached_property
    def n_levels(self) -> np.ndarray:
        """For each column, 0 if it is ordered, or its number of levels (at least 1). Read-only."""
        counts = np.zeros(self.n_columns, np.int64)
        for j, spec in self.specs.items():
            if spec.type is ColumnType.CATEGORY:
                counts[j] = max(1, len(spec.levels or ()))
        counts.flags.writeable = False
        return counts

    def name(self, j: int) -> str:
        return _column_name(self.names, j)

    def all_names(self) -> list[str]:
        return [self.name(j) for j in range(self.n_columns)]

    def spec(self, j: int) -> ColumnSpec:
        return self.specs.get(j, NUMBER)

    def type(self, j: int) -> ColumnType:
        return self.spec(j).type

    def levels(self, j: int) -> tuple[Any, ...] | None:
        """The levels of an ordered or unordered category column, in key order."""
        return self.spec(j).levels

    def is_complete(self, j: int) -> bool:
        """Whether every training row is known to have had a value."""
        return self.incomplete is not None and j not in self.incomplete

    def with_incomplete(self, has_missing: np.ndarray) -> "Schema":
        """Add the columns in this mask to the `incomplete` ones."""
        found = frozenset(np.flatnonzero(has_missing).tolist())
        return replace(self, incomplete=found.union(self.incomplete or ()))

    def format_threshold(self, j: int, threshold: int | float) -> str:
        """The right side of `column <= threshold`, for people. Times count the fitted unit."""
        return format_threshold(self.spec(j), threshold)

    def read(self, X: Any, used: np.ndarray, *, estimator_name: str = "the model") -> Table:
        """Read rows to predict. Only the records of the columns in `used` are sure to be valid."""
        if self.feature_names is None and not self.specs and is_float_matrix(X):
            n_rows, n_columns = X.shape  # a shortcut, for one row at a time
            if n_columns == self.n_columns and 0 < n_rows <= MAX_ROWS:
                return Table(n_rows, X)
        is_request = type(X) is list and 0 < len(X) <= MOST_RECORDS and type(X[0]) is dict
        if is_request and (table := self._row_reader(used).read_records(X)):
            return table
        source = open_table(X)
        positions = self._find_columns(source, estimator_name)
        if source.read_only_row is not None:
            reader = self._row_reader(used)
            with suppress(ValueError):  # the columns' readers say what is wrong
                row = source.read_only_row([positions[j] for j in reader.order])
                if table := reader.read([row]):
                    return table
        return self.describe(self._encode(source, positions, used))

    def read_exactly(self, X: Any, estimator_name: str, but: Container[int] = ()) -> Table:
        """All columns, for a model that does more than compare times with thresholds.

        Times finer than the fitted unit are refused, except in the columns at `but`.
        """
        every = np.arange(self.n_columns)
        if not (times := [j for j, spec in self.specs.items() if spec.unit and j not in but]):
            return self.read(X, every, estimator_name=estimator_name)
        return self.describe(self.encode(X, every, estimator_name, times))

    def has_unseen_level(self, X: Any, columns: Sequence[int]) -> np.ndarray:
        """A mask of the rows in which `read` takes a value of these columns for missing."""
        source = open_table(X)
        positions, found = self._match_labels(source), np.zeros(source.n_rows, bool)
        for j in columns:
            coded = as_coded(column := source.read_column(positions[j] if positions else j))
            is_known = np.array([False, *(not is_missing(one) for one in coded.levels.tolist())])
            is_unseen = is_known & (self.spec(j).encode(column).code_keys == MISSING)
            found |= is_unseen[coded.codes.astype(np.intp) + 1]
        return found

    def _row_reader(self, used: np.ndarray) -> RowReader:
        if (reader := self._row_readers.get(key := used.tobytes())) is None:
            reader = RowReader(self.n_columns, self.names, self.specs, used.tolist())
            self._row_readers[key] = reader
        return reader

    @cached_property
    def _row_readers(self) -> dict[bytes, RowReader]:
        return {}

    def read_sparse_rows(self, X: Any) -> Any:
        """X as a CSR matrix, if it is sparse and its rows can be predicted as plain floats."""
        if not (self._takes_floats and sparse.issparse(X)):
            return None
        is_usable = X.shape[1:] == (self.n_columns,) and 0 < X.shape[0] <= MAX_ROWS
        return as_float_rows(X) if is_usable else None

    @cached_property
    def _takes_floats(self) -> bool:
        return self.feature_names is None and all(spec == BOOLEAN for spec in self.specs.values())

    def encode(
        self,
        X: Any,
        used: np.ndarray,
        estimator_name: str = "the model",
        exact: Container[int] = (),
    ) -> Arrays:
        source = open_table(X)
        return self._encode(source, self._find_columns(source, estimator_name), used, exact)

    def column_reader(self, X: Any) -> Callable[[int], Column]:
        """Reads a fitted column, by its number, as X holds it."""
        source = open_table(X)
        positions = self._find_columns(source, "the model")
        return lambda j: source.read_column(positions[j])

    def _encode(
        self, source: Source, positions: Sequence[int], used: np.ndarray, exact: Container[int] = ()
    ) -> Arrays:
        source.require_complete(positions)
        encoded, columns = {}, used.tolist() if source.numbers is None or self.specs else []
        if source.numbers is not None:  # a block of numbers is described as a whole
            columns = [j for j in columns if self.type(j) not in (NUMBER.type, BOOLEAN.type)]
        for j in columns:
            try:
                encoded[j] = self.spec(j).encode(source.read_column(positions[j]), j in exact)
            except (TypeError, ValueError) as error:
                raise named_error(f"Column {self.name(j)!r}", error) from error
        return Arrays(source.n_rows, self.n_columns, source.numbers, encoded)

    def describe(self, arrays: Arrays) -> Table:
        if not self.specs and is_float_matrix(arrays.numbers):
            return Table(arrays.n_rows, arrays.numbers)
        return build_table(arrays)

    def _find_columns(self, source: Source, estimator_name: str) -> Sequence[int]:
        """The position in `source` of each fitted column."""
        if self.names is not None and source.labels == self.names:
            return range(self.n_columns)
        if (positions := self._match_labels(source)) is not None:
            return positions
        if self.feature_names is not None:
            _warn(
                f"X does not have valid feature names, but {estimator_name} "
                "was fitted with feature names"
            )
        elif source.labels and not source.has_nontext_labels():
            _warn(f"X has feature names, but {estimator_name} was fitted without feature names")
        if source.n_columns != self.n_columns:
            raise ValueError(
                f"X has {source.n_columns} features, but {estimator_name} "
                f"is expecting {self.n_columns} features as input."
            )
        return range(self.n_columns)

    def _match_labels(self, source: Source) -> list[int] | None:
        """None where one side has no labels, or only numbers its columns and shares no label."""
        fitted, given = self.names, source.names()
        if source.labels is None or (fitted is None and not self.nontext_labels):
            return None
        if fitted is None and given is None and source.n_columns == self.n_columns:
            return None
        is_numbered = fitted is None or given is None
        fitted = fitted or tuple(map(str, range(self.n_columns)))
        given = given or tuple(map(str, range(source.n_columns)))
        if is_numbered and set(fitted).isdisjoint(given):
            return None
        return find_fitted("X", fitted, given)


def read_training_table(
    X: Any, categorical_features: Any = "from_dtype", team: Team | None = None
) -> tuple[Schema, Table]:
    """Find the names, types and levels of X's columns, and describe them all to the kernels.

    A `team` reads several long columns at once.
    """
    schema, arrays = learn_columns(X, categorical_features, team)
    return schema, schema.describe(arrays)


def learn_columns(
    X: Any, categorical_features: Any, team: Team | None = None
) -> tuple[Schema, Arrays]:
    source = open_table(X)
    source.require_complete(range(source.n_columns))
    names = source.names()
    chosen = choose_categorical(categorical_features, source.n_columns, names)
    specs: dict[int, ColumnSpec] = {}
    if source.numbers is not None and source.numbers.dtype.kind == "b":
        specs = dict.fromkeys(range(source.n_columns), BOOLEAN)

    def learn(j: int) -> tuple[ColumnSpec, Encoded]:
        try:
            return learn_column(source.read_column(j), None if chosen is None else j in chosen)
        except (TypeError, ValueError) as error:
            raise named_error(f"Column {_column_name(names, j)!r}", error) from error

    positions = range(source.n_columns) if source.numbers is None else sorted(chosen or ())
    if team is None or source.n_rows < _SHARED_ROWS:
        learned = list(map(learn, positions))
    else:
        learned = team.map(learn, zip(positions))
    encoded = {}
    for j, (spec, column) in zip(positions, learned, strict=True):
        encoded[j] = column
        if spec is not NUMBER:
            specs[j] = spec
    arrays = Arrays(source.n_rows, source.n_columns, source.numbers, encoded)
    return Schema(source.n_columns, names, specs, source.has_nontext_labels()), arrays


def with_levels_of(schema: Schema, table: Table, rows: np.ndarray) -> Schema:
    """Forget the levels that only rows of no weight have, as if those rows were not there."""
    specs = dict(schema.specs)
    for j in np.flatnonzero(schema.n_levels).tolist():
        keys = table.column_keys(j, rows)
        kept, levels = np.flatnonzero(np.bincount(keys[keys != MISSING])), schema.levels(j) or ()
        specs[j] = replace(specs[j], levels=tuple(levels[level] for level in kept))
    return replace(schema, specs=specs)


def _column_name(names: tuple[str, ...] | None, j: int) -> str:
    return f"x{j}" if names is None else names[j]


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=4)
