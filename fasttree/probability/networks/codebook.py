"""From a table's values to codes, with columns of many numbers cut at their quantiles."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data import Schema, Table
from fasttree.data.key_spaces import key_spaces, key_values
from fasttree.data.weights import Weights
from fasttree.probability.coding import Coder, Domain, find_domains
from fasttree.probability.contingency import Counter
from fasttree.probability.learning import variable_of
from fasttree.probability.variables import CutVariable, Variable
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory
from fasttree.runtime.pickling import PicklesFields
from fasttree.runtime.threads import Team
from fasttree_kernels.data.columns import FLOAT32, MISSING

# For max_bins="auto". Bins are few, since a table has a row for each combination of the parents'.
_FEWEST_BINS, _MOST_BINS = 6, 32
_FEW_VALUES, _MOST_VALUES, _ROWS_PER_VALUE = 16, 256, 100


@dataclass(frozen=True, eq=False)
class Codebook(PicklesFields):
    """Each column's values. Of a column that is cut, the domain has each quantile's highest."""

    domains: list[Domain]
    middles: dict[int, np.ndarray]  # by column that is cut, the keys that stand for its quantiles
    is_float32: np.ndarray

    @cached_property
    def coder(self) -> Coder:
        """Each column has a word to itself."""
        places = np.array([(j, 1) for j in range(len(self.domains))])
        return Coder(self.domains, places, self.middles)

    @cached_property
    def sizes(self) -> list[int]:
        return [domain.size for domain in self.domains]

    def variables(self, schema: Schema, names: Any) -> list[Variable]:
        variables = []
        for j, (name, domain) in enumerate(zip(names, self.domains, strict=True)):
            own = variable_of(name, schema.spec(j), domain, self.is_float32[j])
            if j in self.middles:
                shown = domain._replace(keys=self.middles[j])
                values = variable_of(name, own.spec, shown, self.is_float32[j]).values
                own = CutVariable(name, values, own.has_missing, own.spec, own.values)
            variables.append(own)
        return variables

    def code_rows(self, table: Table, start: int, stop: int) -> np.ndarray:
        """[column, row], with -1 for a value that its column does not have."""
        return self.coder.code(table, start, np.empty((len(self.domains), stop - start), np.int32))

    def code_training_rows(
        self, table: Table, weights: Weights, team: Team, n_classes: int
    ) -> np.ndarray:
        """[column, row], as bytes if they fit."""
        shape = len(self.domains) + bool(n_classes), table.n_rows
        n_cells, job = shape[0] * shape[1], "Coding {} columns of {} rows"
        fix = "Use fewer rows or columns."
        dtype = np.dtype(np.uint8 if max(*self.sizes, n_classes) <= 256 else np.int32)
        require_memory(n_cells * (dtype.itemsize + 2), job, *shape, fix=fix)
        counts = None if weights.is_uniform else weights.counts
        return self.coder.code_training(table, counts, np.empty(shape, dtype), team)


def learn_codes(
    schema: Schema, table: Table, weights: Weights, max_bins: Any, team: Team, n_classes: int = 0
) -> tuple[Codebook, np.ndarray]:
    """Also return the [column, row] codes. With classes, one more column is left for them."""
    # The schema lists the categories' levels, and their codes will show which have missing values.
    are_categories = bool(schema.n_levels.all())
    if are_categories:
        spaces = enumerate(key_spaces(table.columns).tolist())
        domains = [Domain(np.arange(len(schema.levels(j) or ())), own, True) for j, own in spaces]
    else:
        domains = find_domains(schema, table, None if weights.is_uniform else weights.counts, team)
    middles = _cut(domains, schema, table, weights, max_bins, team)
    codebook = Codebook(domains, middles, table.columns["kind"] == FLOAT32)
    codes = codebook.code_training_rows(table, weights, team, n_classes)
    if are_categories:
        highest = zip(domains, codes[: len(domains)].max(axis=1).tolist(), strict=True)
        domains = [own._replace(has_missing=code == len(own.keys)) for own, code in highest]
    return replace(codebook, domains=domains), codes


def _cut(
    domains: list[Domain], schema: Schema, table: Table, weights: Weights, max_bins: Any, team: Team
) -> dict[int, np.ndarray]:
    """Replace the domains of too many numbers by their quantiles, and return their `middles`."""
    n_rows = table.n_rows if weights.is_uniform else weights.counts.sum() * weights.unit
    if is_auto := isinstance(max_bins, str):
        parameters.one_of("max_bins", max_bins, ["auto"])
        max_bins = min(max(_FEWEST_BINS, round(n_rows**0.2)), _MOST_BINS)
    n_bins, is_cut = parameters.limit("max_bins", max_bins, 1), np.zeros(len(domains), bool)
    for j, domain in enumerate(domains):
        if len(domain.keys) > n_bins and schema.levels(j) is None:
            is_cut[j] = not (is_auto and _looks_discrete(domain, n_rows))
    middles = {}
    if cut := np.flatnonzero(is_cut).tolist():
        chosen = Table(table.n_rows, None, table.columns[cut], table)
        counter = Counter(chosen, np.zeros(table.n_rows, np.uint16), 1, weights, team)
        for j, (keys, _) in zip(cut, counter.tables(np.zeros(len(cut)), n_bins), strict=True):
            distinct, tops = domains[j].keys, keys[keys != MISSING]
            ends = distinct.searchsorted(tops, "right")
            middles[j] = distinct[(np.append(0, ends[:-1]) + ends - 1) // 2]
            domains[j] = domains[j]._replace(keys=tops)
    return middles


def _looks_discrete(domain: Domain, n_rows: float) -> bool:
    """Consecutive whole numbers are often codes, which a cut would mix up."""
    if (n_values := len(domain.keys)) > _MOST_VALUES:
        return False
    if n_values <= max(_FEW_VALUES, n_rows / _ROWS_PER_VALUE):
        return True
    values = key_values(domain.keys, domain.space)
    return np.array_equal(values, values[0] + np.arange(n_values, dtype=values.dtype))
