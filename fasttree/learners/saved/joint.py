"""The record of a joint table."""

from typing import Any

import numpy as np

from fasttree.learners.joint import JointModel
from fasttree.probability.coding import Domain
from fasttree.probability.combinations import as_scalars
from fasttree.saving.checks import require, require_floats, require_type, require_whole
from fasttree.saving.document import Record, fields_of
from fasttree.saving.models import model_fields, read_model
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.midpoints import LEVELS


def write_domains(domains: list[Domain]) -> list[Record]:
    return [
        Record.of("Domain", keys=domain.keys, space=domain.space, has_missing=domain.has_missing)
        for domain in domains
    ]


def read_domains(records: Any, n_columns: int) -> list[Domain]:
    require(len(records) == n_columns, "a domain is absent")
    return [_domain(**fields_of(record, "Domain")) for record in records]


def write_joint(model: JointModel) -> Record:
    own = {"domains": write_domains(model.domains), "words": model.words, "weights": model.weights}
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
    domains = read_domains(records, basis.schema.n_columns)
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
