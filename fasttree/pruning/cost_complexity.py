"""Minimal cost-complexity pruning: each leaf is charged alpha."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from sklearn.utils import Bunch

from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.pruning.held_out import Cases, losses_on
from fasttree.pruning.losses import ROUNDING, split_gains, training_risks
from fasttree_kernels.prune.subtrees import LINK, weakest_links


class Path:
    """The nested subtrees that are best as alpha rises."""

    def __init__(self, model: Ensemble, loss: str) -> None:
        self._tree = tree = model.tree
        risks = training_risks(model, loss)
        gains = split_gains(tree, risks)
        gains[gains <= ROUNDING * risks] = 0
        self._least_risk, self._links = risks[tree.leaves].sum(), np.zeros(tree.node_count, LINK)
        weakest_links(tree.n_children.astype(np.int64), gains, self._links)

    @cached_property
    def node_alphas(self) -> np.ndarray:
        """At which each split goes."""
        return self._tree.least_on_path(self._links["alpha"])

    def subtree(self, alpha: float) -> Tree:
        """As in scikit-learn, an alpha of 0 keeps even the splits that gain nothing."""
        return self._tree.keeping(self._links["alpha"] > alpha) if alpha else self._tree

    def steps(self) -> Bunch:
        """The alphas at which a link goes, from 0 on, and the leaves' risk after each."""
        is_step = self._links["is_step"]
        alphas, gains = self._links["alpha"][is_step], self._links["gain"][is_step]
        order = np.argsort(alphas, kind="stable")
        return Bunch(
            ccp_alphas=np.append(0.0, alphas[order]),
            impurities=self._least_risk + np.append(0.0, np.cumsum(gains[order])),
        )

    def typical_alphas(self) -> np.ndarray:
        """One alpha from within the range of each subtree, ascending."""
        ends = np.unique(self.node_alphas[self.node_alphas > 0])
        if not len(ends):
            return np.array([ROUNDING])
        between = np.sqrt(ends[:-1]) * np.sqrt(ends[1:])
        return np.concatenate([ends[:1] / 2, between, ends[-1:] * 2])

    def losses_at(self, alphas: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """For ascending alphas, the sum of these node losses over the leaves of the subtree."""
        splits = self._tree.splits
        n_survived = np.searchsorted(alphas, self.node_alphas[splits])
        gains = np.bincount(n_survived, split_gains(self._tree, losses)[splits], len(alphas) + 1)
        return losses[0] - np.cumsum(gains[:0:-1])[::-1]


def prune_by_trials(
    model: Ensemble, trials: Iterable[tuple[Ensemble, Cases]], loss: str, n_jobs: int | None
) -> tuple[Tree, float]:
    """Return the subtree, and its alpha, for which the trials' trees lose least on their rows.

    The highest alpha wins ties.
    """
    path = Path(model, loss)
    alphas = path.typical_alphas()
    # The root alone is judged by the trials' roots, or it would get the credit for their splits.
    judged_at, totals = np.append(alphas[:-1], np.inf), np.zeros(len(alphas))
    for judged, rows in trials:
        losses = losses_on(judged, rows, loss, n_jobs)
        totals += (path if judged is model else Path(judged, loss)).losses_at(judged_at, losses)
    alpha = float(alphas[totals <= totals.min() + ROUNDING * totals.max()][-1])
    return path.subtree(alpha), alpha
