"""The estimator that lets a row's nearest neighbours vote."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fasttree.data import encode_labels, require_paired
from fasttree.learners.estimator import Classifier, require_room_for_answers
from fasttree.learners.neighbors.indexes import DenseIndex, SparseIndex
from fasttree.learners.neighbors.points import Points, open_queries, read_training_points
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Model
from fasttree.runtime import parameters
from fasttree.runtime.threads import Team, count_threads, even_ranges

_CELLS_PER_PART = 2**21  # of queries, neighbours or votes that are held at once


@dataclass(eq=False)
class NeighborsModel(Model):
    """The training rows, less an origin for each column, and the numbers of their classes."""

    origins: np.ndarray
    points: Points
    labels: np.ndarray

    @cached_property
    def index(self) -> DenseIndex | SparseIndex:
        """Never saved, so kernels need not trust a file's."""
        return (SparseIndex if sparse.issparse(self.points) else DenseIndex)(self.points)


class KNeighborsClassifier(Classifier):
    """A vote among the training rows that are nearest in Euclidean distance.

    The search is exact. Of rows that are equally near, the earlier comes first, and of classes with
    equal votes, the first in `classes_` wins. Columns must be numbers, booleans or times, with no
    missing values, and are not rescaled.

    Parameters
    ----------
    n_neighbors : int
        The rows that vote.
    weights : "uniform", "distance" or a function
        "distance" weighs each vote by one over its distance; if some neighbours are at distance 0,
        only they vote. A function takes [row, neighbour] distances and returns their weights.
    n_jobs : int or None
        Threads. None uses every core that the process may use. It never changes a result.

    Attributes
    ----------
    classes_, n_classes_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.
    """

    _model: NeighborsModel

    def __init__(
        self,
        n_neighbors: int = 5,
        weights: str | Callable[[np.ndarray], np.ndarray] = "uniform",
        *,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Copy the rows `X` and their labels `y`. If that fails, the estimator stays as it was."""
        parameters.count("n_neighbors", self.n_neighbors)
        _weighing(self.weights)
        team = Team(count_threads(self.n_jobs))
        require_paired(X, y=y)
        schema, origins, points = read_training_points(X, team)
        classes, labels = encode_labels(y, points.shape[0])
        model = NeighborsModel(schema, ClassHead(classes), origins, points, labels)
        self._keep(model, n_samples_fit_=len(labels))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The most voted class for each row of `X`.

        With None, that for each training row, by the votes of the other rows.
        """
        model = self._fitted()
        winners = [votes.argmax(axis=1) for votes in self._votes(model, X)]
        return model.head.classes.take(np.concatenate(winners))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the votes, as in `classes_`. X may be None, as for `predict`."""
        model = self._fitted()
        require_room_for_answers(model.points if X is None else X, len(model.head.classes))
        shares = [votes / votes.sum(axis=1, keepdims=True) for votes in self._votes(model, X)]
        return np.concatenate(shares)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The [row, neighbour] distances and positions among the training rows, nearest first.

        Parameters
        ----------
        X : table or None
            None stands for the training rows, none of which is then its own neighbour.
        n_neighbors : int or None
            None means the estimator's.
        return_distance : bool
            False returns the positions alone.
        """
        returns_distance = parameters.flag("return_distance", return_distance)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        model = self._fitted()
        points = model.points
        if parameters.count("n_neighbors", k) <= points.shape[0]:  # or else `_search` says why not
            require_room_for_answers(points if X is None else X, 2 * int(k))
        parts = list(self._search(model, X, k))
        rows = np.concatenate([part["row"] for part in parts])
        if not returns_distance:
            return rows
        squares = np.concatenate([part["square"] for part in parts])
        return np.sqrt(squares, out=squares), rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> sparse.csr_matrix:
        """`kneighbors` as a sparse [row, training row] matrix.

        Parameters
        ----------
        X, n_neighbors
            As for `kneighbors`.
        mode : "connectivity" or "distance"
            Whether each neighbour is marked by 1 or by its distance.
        """
        parameters.one_of("mode", mode, ("connectivity", "distance"))
        fitted = self._snapshot()
        distances, rows = fitted.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        bounds = np.arange(0, rows.size + 1, rows.shape[1])
        shape = len(rows), len(fitted._model.labels)
        return sparse.csr_matrix((values, rows.ravel(), bounds), shape)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with all its training rows, to `path`, for `fasttree.load`."""
        if callable(self.weights):
            raise TypeError("A function for weights cannot be saved. Use pickle.")
        super().save(path)

    def _votes(self, model: NeighborsModel, X: Any) -> Iterator[np.ndarray]:
        """[row, class] votes, a part of the rows at a time."""
        weigh, n_classes = _weighing(self.weights), len(model.head.classes)
        for found in self._search(model, X, self.n_neighbors):
            n_cells = len(found) * n_classes
            cells = model.labels[found["row"]] + np.arange(0, n_cells, n_classes)[:, np.newaxis]
            weights = None if weigh is None else _weights(weigh, np.sqrt(found["square"])).ravel()
            yield np.bincount(cells.ravel(), weights, n_cells).reshape(-1, n_classes)

    def _search(self, model: NeighborsModel, X: Any, n_neighbors: Any) -> Iterator[np.ndarray]:
        """[row, neighbour] records, a part of the rows at a time."""
        team = Team(count_threads(self.n_jobs))
        k, n_fitted = parameters.count("n_neighbors", n_neighbors), len(model.labels)
        if k > n_fitted - (X is None):
            raise ValueError(
                f"n_neighbors is {k}, but the fit had only n_samples = {n_fitted}"
                f"{', and a row is not its own neighbour' if X is None else ''}. Ask for fewer."
            )
        index = model.index
        if X is None:
            n_rows, read = n_fitted, lambda start, stop: model.points[start:stop]
        else:
            n_rows, read = open_queries(X, model.schema, model.origins, type(self).__name__)
        stays_sparse = isinstance(index, SparseIndex) and (X is None or sparse.issparse(X))
        width = max(k, len(model.head.classes), 0 if stays_sparse else index.cells_per_query)
        for start, stop in even_ranges(0, n_rows, 1 + n_rows * width // _CELLS_PER_PART):
            found = index.search(read(start, stop), k + (X is None), team)
            yield _without_own_rows(found, start) if X is None else found


def _without_own_rows(found: np.ndarray, start: int) -> np.ndarray:
    is_other = found["row"] != np.arange(start, start + len(found))[:, np.newaxis]
    is_other[is_other.all(axis=1), -1] = False  # earlier copies of the row crowded it out
    return found[is_other].reshape(len(found), -1)


def _weighing(weights: Any) -> Callable[[np.ndarray], np.ndarray] | None:
    if weights is None or callable(weights):  # scikit-learn takes None for "uniform"
        return weights
    if not isinstance(weights, str) or weights not in ("uniform", "distance"):
        raise parameters.refuse("weights", weights, "'uniform', 'distance' or a function")
    return _inverse_distances if weights == "distance" else None


def _inverse_distances(distances: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.where(distances[:, :1] == 0, distances == 0, 1 / distances)


def _weights(weigh: Callable[[np.ndarray], np.ndarray], distances: np.ndarray) -> np.ndarray:
    weights = np.asarray(weigh(distances), np.float64)
    is_valid = weights.shape == distances.shape and 0 <= weights.min() <= weights.max() < np.inf
    if not is_valid or not weights.any(axis=1).all():
        raise ValueError(
            "The function for weights must return a finite weight of at least 0 for each "
            "distance, and one above 0 in each row."
        )
    return weights
