"""The methods by which every fitted single tree is read. docs/reading.md shows their results."""

from typing import Any

from fasttree.explain.dot import tree_to_dot
from fasttree.explain.explanations import Explanations
from fasttree.explain.leaf_table import leaf_table
from fasttree.explain.notebook import tree_to_html
from fasttree.explain.plain_data import tree_to_dict
from fasttree.explain.renaming import renamed
from fasttree.explain.report import Report
from fasttree.explain.split_table import check_rows, split_table
from fasttree.explain.text import tree_to_text
from fasttree.learners.ensemble_estimator import EnsembleEstimator
from fasttree.model.tree import Tree
from fasttree.prediction.rules import RuleList, tree_rules
from fasttree.runtime import parameters
from fasttree.runtime.plotting import require_pyplot


class TreeViews(EnsembleEstimator):
    def to_text(
        self, max_depth: int | None = None, *, feature_names: Any = None, class_names: Any = None
    ) -> str:
        """A line per node: its condition, prediction and training rows.

        Parameters
        ----------
        max_depth : int or None
            Leave out the nodes below this depth.
        feature_names, class_names : list, dict or None
            Names to show in place of the fitted ones: one for each column, or for each of
            `classes_`, in order; or a dict from some of those to their new names.
        """
        model = renamed(self._fitted(), feature_names, class_names)
        return tree_to_text(model, parameters.limit("max_depth", max_depth, 0))

    def to_rules(self) -> RuleList:
        """A rule for each leaf, from left to right, with its conditions on one column merged."""
        return tree_rules(self._fitted())

    def to_dict(self, max_depth: int | None = None) -> dict[str, Any]:
        """The columns, outputs and nodes down to `max_depth`, as data that `json.dumps` takes."""
        return tree_to_dict(self._fitted(), parameters.limit("max_depth", max_depth, 0))

    def to_graphviz(
        self,
        max_depth: int | None = None,
        *,
        node: int = 0,
        feature_names: Any = None,
        class_names: Any = None,
    ) -> str:
        """The tree as the text of a DOT file.

        Parameters
        ----------
        max_depth : int or None
            The depth to show below `node`. None shows as much as has 1,000 ends, up to 100.
            A cut is marked.
        node : int
            Show only the branch from this node down.
        feature_names, class_names
            As for `to_text`.
        """
        return tree_to_dot(renamed(self._fitted(), feature_names, class_names), max_depth, node)

    def plot(
        self,
        max_depth: int | None = None,
        ax: Any = None,
        *,
        node: int = 0,
        feature_names: Any = None,
        class_names: Any = None,
    ) -> Any:
        """Draw the tree from left to right with matplotlib, and return the Axes.

        Parameters
        ----------
        max_depth, node, feature_names, class_names
            As for `to_graphviz`, but a depth of None shows as much as has 40 ends, up to 16.
        ax : matplotlib Axes or None
            The tree and its text are scaled to fit it. None makes a figure as large as needed.
        """
        model = renamed(self._fitted(), feature_names, class_names)
        require_pyplot()
        from fasttree.explain.picture import draw_tree

        return draw_tree(model, max_depth, node, ax)

    def explain(self, X: Any) -> Explanations:
        """For each row of `X`: the conditions it met, its values, and the outputs after each."""
        return Explanations(self._fitted(), X, self.n_jobs)

    def leaf_table(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Report:
        """For each leaf, from left to right: its label, rows, class shares and rule.

        A regressor's has the value and spread. Given y, it has the mean of that, and as "error" its
        spread around the leaf's value.

        Parameters
        ----------
        X : rows or None
            Count these in place of the training rows.
        y : labels, numbers or None
            Those of X. Without them its class shares are left out.
        sample_weight : array or None
            The weights of X's rows. `class_weight` does not apply to them.
        """
        return leaf_table(self._fitted(), X, y, sample_weight, self.n_jobs)

    def split_table(self, X: Any, y: Any, node: int = 0, sample_weight: Any = None) -> Report:
        """Why this column: each column's best split at a node, with its gain, ratio and error.

        The rows are sorted by `score`, by which the tree's criterion ranks columns. A regressor's
        have the gain and the impurity that is left.

        Parameters
        ----------
        X, y, sample_weight
            The training data, or any other; those rows that reach the node are used.
            `class_weight` applies to them as at fit.
        node : int
            A split or a leaf.
        """
        model = self._fitted()
        check_rows(model, X, y)
        options = {"earlier": model, "min_cases": getattr(self, "min_cases", None)}
        data = self._training(X, y, sample_weight, self._class_weight(), **options)
        return split_table(model, data, node, self._finished)

    def _finished(self, tree: Tree, data: Any) -> Tree:
        """A learner that changes the grower's splits does so here, for `split_table`."""
        return tree

    @property
    def _repr_html_(self) -> Any:
        """scikit-learn's diagram until the tree is fitted, and absent if that is turned off."""
        diagram = super()._repr_html_
        if not hasattr(self, "_model"):
            return diagram
        return lambda: tree_to_html(self._model, repr(self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if hasattr(self, "_model") and hasattr(self, "_repr_html_"):
            return {"text/plain": repr(self), "text/html": self._repr_html_()}
        return super()._repr_mimebundle_(**options)
