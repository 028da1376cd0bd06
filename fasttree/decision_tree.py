"""The estimator of a single tree."""

from typing import Any, Self

from fasttree import parameters
from fasttree.training import Training
from fasttree.tree_estimator import TreeClassifier, TreeModel

__all__ = ["DecisionTreeClassifier", "TreeModel"]


class DecisionTreeClassifier(TreeClassifier):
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
        self._keep_tree(data, data.grow_tree())
        return self
