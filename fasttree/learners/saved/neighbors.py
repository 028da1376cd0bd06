"""A neighbours model as plain arrays. Its index is not saved, but built again from the rows."""

from typing import Any

import numpy as np
from scipy import sparse

from fasttree.learners.neighbors.estimator import NeighborsModel
from fasttree.learners.neighbors.points import Points, require_finite, require_no_categories
from fasttree.saving.checks import require, require_floats, require_indices, require_type
from fasttree.saving.document import Record, parts_of
from fasttree.saving.models import model_fields, read_model


def write_neighbors(model: NeighborsModel) -> Record:
    points = model.points
    if sparse.issparse(points):
        points = [points.data, points.indices.astype(np.uint32), points.indptr.astype(np.int64)]
    parts = [*model_fields(model).values(), model.origins, points, model.labels]
    return Record("NeighborsModel", parts)


def read_neighbors(record: Record) -> NeighborsModel:
    *shared, origins, points, labels = parts_of(record, "NeighborsModel")
    basis = read_model(*shared)
    model = NeighborsModel(basis.schema, basis.head, origins, points, labels)
    require_no_categories(model.schema)
    shape = len(model.labels), model.schema.n_columns
    require(shape[0], "the model has no rows")
    require_indices("labels", model.labels, shape[0], len(model.head.classes))
    require_floats("origins", model.origins, shape[1])
    require((np.abs(model.origins) <= 2.0**64).all(), "an origin is out of range")
    if isinstance(model.points, list):
        model.points = _sparse_points(shape, *model.points)
    else:
        require_type("points", model.points, np.ndarray)
        require(model.points.dtype in (np.float32, np.float64), "points is not floats")
        require(model.points.shape == shape, "points does not suit the labels and columns")
    require_finite(model.points, model.schema)
    return model


def _sparse_points(shape: tuple[int, int], values: Any, columns: Any, bounds: Any) -> Points:
    require_floats("a sparse matrix's values", values, len(values))
    require_indices("a sparse matrix's columns", columns, len(values), shape[1])
    require_indices("a sparse matrix's bounds", bounds, shape[0] + 1, len(values) + 1)
    require((bounds[:-1] <= bounds[1:]).all(), "a sparse matrix's bounds are out of order")
    points = sparse.csr_array((values, columns, bounds), shape)
    require(points.has_canonical_format, "a sparse matrix's columns are out of order")
    return points
