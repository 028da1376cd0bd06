"""The estimator of a single tree."""

from typing import Any

from fasttree.learners.tree_estimator import TreeClassifier


class DecisionTreeClassifier(TreeClassifier):
    """A decision tree whose numeric splits are the best of all thresholds.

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
    ccp_alpha : float
        Keep the subtree of least impurity plus this much per leaf. It applies before `pruning`.
    categorical_features : "from_dtype", None, or names, positions or a mask
        The columns whose values are unordered levels. By default, text and unordered categories.
    max_levels_per_split : int or None
        The most levels that one condition lists.
    level_penalty : bool
        Charge a categorical column for its many ways to split, so that it does not win by chance.
        False gives the textbook's CART.
    categorical_split : {"binary", "multiway"}
        Two groups of levels, or one branch per level.
    missing : {"learn", "most_common", "class_most_common", "fractional"}
        Where a missing value goes: to the better side; with the node's most common value; with the
        most common among the node's rows of the same class; or in part down every branch.
    significance : float or None
        Such as 0.05: stop where a split's chi-squared p-value, corrected for the number of splits
        tried, is higher.
    pruning : {"reduced_error", "pessimistic", "cost_complexity"} or None
        Prune by held-back rows; by an upper limit on each leaf's training errors; or at the alpha
        that cross-validation finds best. docs/pruning.md compares them.
    pruning_loss : {"error", "log_loss"}
        What "reduced_error" and "cost_complexity" measure. "log_loss" keeps a useful tree where
        one class is rare.
    validation_fraction : float
        The share of each class's rows that "reduced_error" holds back from growing.
    cv : int, splitter, or pairs of train and test positions
        The folds of "cost_complexity". A number means stratified folds, unshuffled.
    cost_matrix : array of shape (classes, classes) or None
        The cost of each [true, predicted] pair. It sets labels and pruning, not probabilities.
    prior : float, one float per class, or None
        The concentrations, each at least 1, of a Dirichlet prior whose posterior mode gives the
        leaves' probabilities. None gives the shares of the training weight.
    monotonic_cst : list, dict by column name, or None
        For each column: 1 if the probability of the second of two classes may only rise along it,
        -1 if only fall, or 0. It needs binary splits and `missing="learn"`.
    random_state : int, RandomState or None
        Matters only with `max_features`, `splitter="random"` or `pruning="reduced_error"`.
    n_jobs : int or None
        Threads. None uses every core that the process may use. It never changes a result.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    tree_ : Tree
    classes_, n_classes_, n_features_in_, feature_names_in_, max_features_, feature_importances_
        As in scikit-learn.
    ccp_alpha_ : float
        The alpha that `pruning="cost_complexity"` chose.
    fit_seconds_ : dict
        The time that the fit spent to "read", "bin" and "grow", which includes pruning.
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
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_levels_per_split: int | None = None,
        level_penalty: bool = True,
        categorical_split: str = "binary",
        missing: str = "learn",
        significance: float | None = None,
        pruning: str | None = None,
        pruning_loss: str = "error",
        validation_fraction: float = 1 / 3,
        cv: Any = 5,
        cost_matrix: Any = None,
        prior: Any = None,
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())
