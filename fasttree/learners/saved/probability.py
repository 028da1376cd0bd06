"""The records of the joint classifier and of the Bayes network's, which both code values."""

from typing import Any

import numpy as np

from fasttree.learners.joint import JointModel
from fasttree.learners.network import NetworkModel
from fasttree.probability.coding import Domain
from fasttree.probability.combinations import as_scalars
from fasttree.probability.networks.codebook import Codebook
from fasttree.probability.networks.structure import parents_first
from fasttree.saving.checks import (
    require,
    require_floats,
    require_indices,
    require_type,
    require_whole,
)
from fasttree.saving.document import Record, fields_of
from fasttree.saving.models import model_fields, read_model
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.midpoints import LEVELS


def _write_domains(domains: list[Domain]) -> list[Record]:
    return [
        Record.of("Domain", keys=domain.keys, space=domain.space, has_missing=domain.has_missing)
        for domain in domains
    ]


def _read_domains(records: Any, n_columns: int) -> list[Domain]:
    require(len(records) == n_columns, "a domain is absent")
    return [_domain(**fields_of(record, "Domain")) for record in records]


def write_joint(model: JointModel) -> Record:
    own = {"domains": _write_domains(model.domains), "words": model.words, "weights": model.weights}
    return Record.of("JointModel", **model_fields(model), **own)


def _domain(keys: Any, space: Any, has_missing: Any) -> Domain:
    require_type("a column's keys", keys, np.ndarray)
    require(keys.dtype == np.int64 and keys.ndim == 1, "a column's keys are not whole numbers")
    require((keys[:-1] < keys[1:]).all() and MISSING not in keys, "a column's keys do not ascend")
    require_whole("a column's key space", space, 0, LEVELS)
    require_type("has_missing", has_missing, bool)
    require(len(keys) or has_missing, "a column has no values")
    return Domain(keys, space, has_missing)


def read_joint(record: Record) -> JointModel:
    fields = fields_of(record, "JointModel")
    records, words, weights = map(fields.pop, ["domains", "words", "weights"])
    basis = read_model(**fields)
    domains = _read_domains(records, basis.schema.n_columns)
    model = JointModel(basis.schema, basis.head, domains, words, weights)
    require_type("words", words, np.ndarray)
    require(words.dtype == np.int64 and words.ndim == 2 and words.size, "words is not a table")
    require_floats("weights", weights, words.shape[1])
    require(((weights > 0) & (weights < np.inf)).all(), "a weight is not positive")
    seen = model.combinations
    require(len(words) == len(seen.layout.zeros(0)), "words is for other columns")
    _, repacked = seen.words_of(range(len(seen.layout.sizes)))
    require(np.array_equal(repacked, words), "a word is out of range")
    scalars = as_scalars(words)
    require((scalars[:-1] < scalars[1:]).all(), "the combinations do not ascend")
    return model


def write_network(model: NetworkModel) -> Record:
    return Record.of(
        "NetworkModel",
        **model_fields(model),
        domains=_write_domains(model.codebook.domains),
        is_cut=model.codebook.coder.is_cut,
        middles=np.concatenate([np.zeros(0, np.int64), *model.codebook.middles.values()]),
        is_float32=model.codebook.is_float32,
        shares=model.shares,
        parents=model.parents + 1,
        tables=np.concatenate([table.ravel() for table in model.tables]),
    )


def _middles(keys: Any, domains: list[Domain], is_cut: np.ndarray) -> dict[int, np.ndarray]:
    tops = {j: domains[j].keys for j in np.flatnonzero(is_cut).tolist()}
    if keys is None:
        return tops
    require_type("middles", keys, np.ndarray)
    ends = np.cumsum([0, *map(len, tops.values())])
    is_valid = keys.dtype == np.int64 and keys.shape == (ends[-1],) and MISSING not in keys
    require(is_valid, "middles is not a key for each quantile")
    return dict(zip(tops, np.split(keys, ends[1:-1]), strict=False))


def read_network(record: Record) -> NetworkModel:
    fields = fields_of(record, "NetworkModel")
    domains, is_cut, is_float32 = map(fields.pop, ["domains", "is_cut", "is_float32"])
    shares, parents, tables = map(fields.pop, ["shares", "parents", "tables"])
    middles = fields.pop("middles", None)
    basis = read_model(**fields)
    n_columns, n_classes = basis.schema.n_columns, len(basis.head.classes)
    for name, flags in [("is_cut", is_cut), ("is_float32", is_float32)]:
        require_type(name, flags, np.ndarray)
        require(flags.dtype == bool and flags.shape == (n_columns,), f"{name} is not a mask")
    domains = _read_domains(domains, n_columns)
    codebook = Codebook(domains, _middles(middles, domains, is_cut), is_float32)
    require_indices("parents", parents, n_columns, n_columns + 1)
    parents = parents.astype(np.int64) - 1
    parents_first([[j] if j >= 0 else [] for j in parents.tolist()])  # refuses a cycle
    sizes = np.array(codebook.sizes)
    ends = np.cumsum(n_classes * np.where(parents < 0, 1, sizes[parents]) * sizes)
    require_floats("tables", tables, ends[-1])
    require_floats("shares", shares, n_classes)
    parts = zip(np.split(tables, ends[:-1]), sizes, strict=True)
    tables = [part.reshape(n_classes, -1, size) for part, size in parts]
    for table in (shares, *tables):
        is_valid = ((table >= 0) & (table <= 1)).all() and np.allclose(table.sum(axis=-1), 1)
        require(is_valid, "a table does not hold probabilities")
    return NetworkModel(basis.schema, basis.head, codebook, shares, parents, tables)
