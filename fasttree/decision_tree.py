"""The estimator of a single tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from fasttree import parameters
from fasttree.estimator import Classifier, Model
from fasttree.growth.builder import Builder
from fasttree.growth.sample import all_rows
from fasttree.leaves import cheapest_classes, leaf_classes, probabilities_from
from fasttree.predictor import Predictor
from fasttree.progress import progress_bar
from fasttree.text import tree_to_text
from fasttree.training import Training
from fasttree.tree import Tree


@dataclass(eq=False)
class TreeModel(Model):
    """One tree, with what prediction derives from it when first asked."""

    tree: Tree

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor([self.tree], self.schema.n_levels)

    @cached_property
    def _node_probabilities(self) -> np.ndarray:
        return probabilities_from(self.tree.deciding_counts, self.tree.weight_unit, self.prior)

    @cached_property
    def _node_labels(self) -> np.ndarray:
        """Only the leaves' are filled in."""
        numbers = np.zeros(self.tree.node_count, np.intp)
        numbers[self.tree.leaves] = leaf_classes(self.tree, self.prior, self.costs)
        return self.classes.take(numbers)

    def class_numbers(self) -> np.ndarray:
        """What each node would predict as a leaf."""
        return cheapest_classes(self._node_probabilities, self.costs)

    def probabilities(self, leaves: np.ndarray) -> np.ndarray:
        return self._node_probabilities.take(leaves.ravel(), 0)

    def labels(self, leaves: np.ndarray) -> np.ndarray:
        return self._node_labels.take(leaves.ravel())


class DecisionTreeClassifier(Classifier):
    """A binary decision tree whose numeric splits are the best of all thresholds.

    It takes arrays, sparse matrices and pandas, Polars or Arrow tables, with text, categories,
    dates and missing values as they are. docs/splits.md defines the tree exactly.

    Parameters
    ----------
    criterion : {"entropy", "log_loss", "gain_ratio", "gini", "error_rate"}
        What a split should lower. "log_loss" is another name for "entropy".
    splitter : {"best", "random"}
        Try every split of each column, or one at random.
    max_depth : int or None
        1 gives a stump, and 0 the majority vote.
    min_samples_split, min_samples_leaf : int or float
        The fewest rows that a node needs to split, and that a leaf may have. A float is a fraction
        of all rows.
    min_weight_fraction_leaf : float
        The least share of the total weight that a leaf may have.
    max_features : int, float, "sqrt", "log2" or None
        How many columns each node draws at random. Columns that are constant there do not count.
    max_leaf_nodes : int or None
        Make the splits of highest gain first, up to this many leaves.
    min_impurity_decrease : float
        The least gain, per unit of total weight, for which a node is split.
    class_weight : dict, "balanced" or None
        Multiplies the weight of each class's rows.
    categorical_features : "from_dtype", None, or names, positions or a mask
        The columns whose values are unordered levels. By default, text and unordered categories.
    max_levels_per_split : int or None
        The most levels that one condition lists.
    categorical_split : {"binary", "multiway"}
        Two groups of levels, or one branch per level.
    missing : {"learn", "most_common", "class_most_common", "fractional"}
        Where a missing value goes: to the better side; with the node's most common value; with the
        most common among the node's rows of the same class; or in part down every branch.
    cost_matrix : array of shape (classes, classes) or None
        The cost of each [true, predicted] pair. It sets the labels, not the probabilities.
    prior : float, one float per class, or None
        The concentrations, each at least 1, of a Dirichlet prior whose posterior mode gives the
        leaves' probabilities. None gives the shares of the training weight.
    monotonic_cst : None
        Not supported; anything else is refused.
    random_state : int, RandomState or None
        Matters only with `max_features` or `splitter="random"`.
    n_jobs : int or None
        Threads. None uses every core that the process may use. It never changes a result.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    tree_ : fasttree.tree.Tree
    classes_, n_classes_, n_features_in_, feature_names_in_, max_features_, feature_importances_
        As in scikit-learn.
    fit_seconds_ : dict
        The time that the fit spent to "read", "bin" and "grow".
    """

    _model: TreeModel

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        categorical_features: Any = "from_dtype",
        max_levels_per_split: int | None = None,
        categorical_split: str = "binary",
        missing: str = "learn",
        cost_matrix: Any = None,
        prior: Any = None,
        monotonic_cst: None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. If that fails, the estimator stays as it was.

        A row's `sample_weight` of k counts as k copies of it, and 0 as its absence.
        """
        is_random = parameters.one_of("splitter", self.splitter, ("best", "random")) == "random"
        parameters.check_class_weight(self.class_weight, ("balanced",))
        data = Training(self, X, y, sample_weight, self.class_weight, random_cuts=is_random)
        with progress_bar(data.verbose, len(data.labels), "row") as advance:
            builder = Builder(data.binned, len(data.classes), data.rules, data.team, advance)
            tree = builder.build(all_rows(data.labels, len(data.classes), data.weights), data.seed)
        facts = {"max_features_": data.rules.max_features, "fit_seconds_": data.seconds()}
        self._keep(TreeModel(*data.shared(), tree), tree_=tree, **facts)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest label, or its cheapest under `cost_matrix`."""
        return self._walk(X, self._fitted().labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`."""
        return self._walk(X, self._fitted().probabilities)

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches."""
        return self._walk(X, np.ravel)

    def decision_path(self, X: Any) -> csr_matrix:
        """A sparse [row, node] matrix with a 1 for each node that a row passes through."""
        nodes, tree = self.apply(X), self.tree_
        bounds = np.concatenate([[0], np.cumsum(tree.depths[nodes] + 1)])
        passed, places = np.zeros(bounds[-1], np.intp), bounds[1:] - 1
        while len(nodes):  # up from the leaves, all rows a level at a time
            passed[places] = nodes
            nodes, places = tree.parents[nodes[nodes > 0]], places[nodes > 0] - 1
        return csr_matrix(
            (np.ones_like(passed), passed, bounds), (len(bounds) - 1, tree.node_count)
        )

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._fitted().tree.feature_importances()

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self._fitted().tree.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._fitted().tree.n_leaves

    def to_text(self, max_depth: int | None = None) -> str:
        """A line per node, down to `max_depth`: its condition, label and class counts."""
        model, depth = self._fitted(), parameters.limit("max_depth", max_depth, 0)
        return tree_to_text(model.tree, model.schema, model.classes, model.class_numbers(), depth)
