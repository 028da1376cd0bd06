"""Reading a table into a `Measure`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.data import ColumnSpec, as_table_like, read_training_table, require_paired
from fasttree.data.key_spaces import column_values
from fasttree.data.sources import Source, open_table
from fasttree.probability.coding import Coder, Domain, find_domains, row_weights
from fasttree.probability.combinations import Layout, tally
from fasttree.probability.imagined import Imagined
from fasttree.probability.measure import Measure
from fasttree.probability.variables import Variable, Variables
from fasttree.runtime import parameters
from fasttree.runtime.parameters import finite_numbers
from fasttree.runtime.threads import Team
from fasttree_kernels.data.columns import FLOAT32, MISSING


def open_named(table: Any, names: Any) -> Source:
    """Open any table, one column, a dict of columns or a list of dicts, and label its columns."""
    source = _open_columns(table) if isinstance(table, Mapping) else _open(table)
    if names is None and source.labels is None:
        name = getattr(table, "name", None)  # of a series
        names = [name] if name and source.n_columns == 1 else range(source.n_columns)
    if names is None:
        return source
    labels = (names,) if isinstance(names, str) else tuple(names)
    if len(labels) != source.n_columns:
        raise ValueError(f"columns has {len(labels)} names, for {source.n_columns} columns.")
    return replace(source, labels=labels)


def _open(table: Any) -> Source:
    return open_table(as_table_like(table)[0])


def _open_columns(table: Mapping[Any, Any]) -> Source:
    require_paired(None, **{f"table[{name!r}]": column for name, column in table.items()})
    columns = [_open(column) for column in table.values()]
    shapes = {(column.n_rows, column.n_columns) for column in columns}
    if len(shapes) != 1 or columns[0].n_columns != 1:
        raise ValueError("A dict must hold at least one column, and all of the same length.")
    return Source(columns[0].n_rows, len(columns), lambda j: columns[j].read_column(0), (*table,))


def imagined_rows(prior: Any) -> float:
    """How many rows of each combination a prior of this concentration adds to the MAP."""
    concentration = finite_numbers("prior", 1 if prior is None else prior)
    if concentration.ndim or concentration < 1:
        raise parameters.refuse("prior", prior, "None or a number of at least 1")
    return float(concentration) - 1


def learn(
    source: Source, sample_weight: Any, imagined: float, team: Team, *, all_values: bool = False
) -> Measure:
    """Each combination weighs as its rows do, plus `imagined`.

    With `all_values`, those that only rows of no weight have still belong to their columns.
    """
    weights = row_weights(sample_weight, source.n_rows)
    schema, table = read_training_table(source, team=team)
    domains = find_domains(schema, table, None if all_values else weights, team)
    layout = Layout(tuple(domain.size for domain in domains))
    coder = Coder(domains, layout.places)
    words = coder.code_training(table, weights, layout.zeros(table.n_rows), team)
    variables = [
        variable_of(name, schema.spec(j), domains[j], table.columns["kind"][j] == FLOAT32)
        for j, name in enumerate(source.labels or ())
    ]
    prior = Imagined.uniform(imagined, layout.sizes) if imagined else None
    return Measure(Variables(variables), tally(layout, words, weights), prior)


def variable_of(name: Any, spec: ColumnSpec, domain: Domain, is_float32: bool) -> Variable:
    keys = np.append(domain.keys, MISSING) if domain.has_missing else domain.keys
    values = column_values(spec, keys, domain.space)
    if is_float32 and values.dtype == np.float64:  # so that 0.1 finds the float32 nearest it
        values = values.astype(np.float32)
    return Variable(name, values, domain.has_missing, spec)
