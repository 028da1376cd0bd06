"""The estimator of a single tree."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from fasttree import parameters
from fasttree.estimator import Classifier, Model
from fasttree.growth.builder import Builder
from fasttree.leaves import cheapest_classes, node_probabilities
from fasttree.predictor import Predictor
from fasttree.progress import progress_bar
from fasttree.text import tree_to_text
from fasttree.training import Training
from fasttree.tree import Tree


class TreeModel(Model):
    """One tree, with what prediction derives from it when first asked."""

    def __init__(self, tree: Tree, *shared: Any) -> None:
        super().__init__(*shared)
        self.tree = tree

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeModel, (self.tree, *self.shared())

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.tree, self.schema.n_levels)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return node_probabilities(self.tree, self.prior)

    @cached_property
    def class_numbers(self) -> np.ndarray:
        return cheapest_classes(self.probabilities, self.costs)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.classes.take(self.class_numbers)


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
        cost_matrix: Any = None,
        prior: Any = None,
        monotonic_cst: None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.max_levels_per_split = max_levels_per_split
        self.cost_matrix = cost_matrix
        self.prior = prior
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. If that fails, the estimator stays as it was.

        A row's `sample_weight` of k counts as k copies of it, and 0 as its absence.
        """
        is_random = parameters.one_of("splitter", self.splitter, ("best", "random")) == "random"
        parameters.check_class_weight(self.class_weight, ("balanced",))
        data = Training(self, X, y, sample_weight, self.class_weight, random_cuts=is_random)
        with progress_bar(data.verbose, len(data.labels), "row") as advance:
            builder = Builder(data.binned, len(data.classes), data.rules, data.team, advance)
            tree = builder.build(data.labels, data.weights, data.seed)
        self._keep(TreeModel(tree, *data.shared()), data.rules.max_features)
        self.tree_, self.fit_seconds_ = tree, data.seconds()
        return self

    def _look_up(self, X: Any, by_node: np.ndarray | None) -> np.ndarray:
        predictor = self._model.predictor
        table = self._model.schema.read(X, predictor.used_columns, estimator_name=type(self).__name__)
        return predictor.look_up(table, by_node, self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest label, or its cheapest under `cost_matrix`."""
        return self._look_up(X, self._fitted().labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`."""
        return self._look_up(X, self._fitted().probabilities)

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches."""
        self._fitted()
        return self._look_up(X, None)

    def decision_path(self, X: Any) -> csr_matrix:
        """A sparse [row, node] matrix with a 1 for each node that a row passes through."""
        nodes, tree = self.apply(X), self.tree_
        bounds = np.concatenate([[0], np.cumsum(tree.depths[nodes] + 1)])
        passed, places = np.zeros(bounds[-1], np.intp), bounds[1:] - 1
        while len(nodes):  # up from the leaves, all rows a level at a time
            passed[places] = nodes
            nodes, places = tree.parents[nodes[nodes > 0]], places[nodes > 0] - 1
        return csr_matrix((np.ones_like(passed), passed, bounds), (len(bounds) - 1, tree.node_count))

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
        return tree_to_text(model.tree, model.schema, model.classes, model.class_numbers, depth)
