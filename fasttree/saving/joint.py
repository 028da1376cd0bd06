"""What must be true of a loaded joint table."""

import numpy as np

from fasttree.data.key_spaces import LEVELS
from fasttree.learners.joint import JointModel
from fasttree.probability.coding import Domain
from fasttree.probability.combinations import as_scalars
from fasttree.saving.checks import check_model, require, require_floats, require_type, require_whole
from fasttree_kernels.data.columns import MISSING


def check_domain(domain: Domain) -> None:
    keys = domain.keys
    require_type("a column's keys", keys, np.ndarray)
    require(keys.dtype == np.int64 and keys.ndim == 1, "a column's keys are not whole numbers")
    require((keys[:-1] < keys[1:]).all() and MISSING not in keys, "a column's keys do not ascend")
    require_whole("a column's key space", domain.space, 0, LEVELS)
    require_type("has_missing", domain.has_missing, bool)
    require(domain.size, "a column has no values")


def check_joint_model(model: JointModel) -> None:
    check_model(model)
    require_type("domains", model.domains, list)
    kinds = [type(domain) for domain in model.domains]
    require(len(kinds) == model.schema.n_columns and set(kinds) == {Domain}, "a domain is absent")
    words, weights = model.words, model.weights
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
