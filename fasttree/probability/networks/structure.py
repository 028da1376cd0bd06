"""Choosing each column's parents."""

import math
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from fasttree.probability.networks.counts import Counts
from fasttree.probability.variables import Variables
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team

Parents = list[tuple[int, ...]]  # of each column

_LEAST_GAIN = 1e-10  # in nats a row; rounding cannot make so much


def parents_first(parents: Sequence[Sequence[int]]) -> list[int]:
    return list(TopologicalSorter(dict(enumerate(parents))).static_order())


def parents_from_edges(edges: Any, variables: Variables) -> Parents:
    if isinstance(edges, str) or not hasattr(edges, "__iter__"):
        raise parameters.refuse("structure", edges, "'tree', 'search' or a list of (parent, child)")
    parents: list[dict[int, None]] = [{} for _ in variables]
    for edge in edges:
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) != 2:
            raise ValueError(f"An edge is a pair (parent, child), not {edge!r}.")
        parents[variables.position(edge[1])][variables.position(edge[0])] = None
    found = [tuple(own) for own in parents]
    try:
        parents_first(found)
    except CycleError as error:
        cycle = " -> ".join(repr(variables.names[j]) for j in error.args[1])
        raise ValueError(f"The edges make a cycle: {cycle}. Remove or reverse one.") from None
    return found


def chow_liu(counts: Counts, n_columns: int, given: Sequence[int], verbose: bool) -> Parents:
    """The spanning tree of most mutual information, `given` some later columns. Its root is 0."""
    pairs = counts.pair_entropies(given, n_columns, verbose)
    # Less the information, plus a constant: every spanning tree has as many edges, and SciPy
    # takes a length of 0 for no edge.
    lengths = pairs - pairs.diagonal() - pairs.diagonal()[:, None]
    tree = csgraph.minimum_spanning_tree(np.triu(lengths - lengths.min() + 1, 1))
    _, above = csgraph.breadth_first_order(tree, 0, directed=False)
    return [(*given, parent) if parent >= 0 else (*given,) for parent in above.tolist()]


def hill_climb(counts: Counts, max_parents: int, team: Team, verbose: bool) -> Parents:
    """From no edges, add, remove or reverse the one that gains most BIC, until none gains.

    An edge often gains the same in either direction, and that choice decides which summit is
    reached. So there are two climbs, which settle every tie in opposite ways.
    """
    n_columns = len(counts.sizes)
    counts.pair_entropies((), n_columns, verbose)
    most_edges = sum(min(j, max_parents) for j in range(n_columns))
    with progress_bar(verbose, 2 * most_edges, "move", "Climbing") as advance:

        def climb(prefers_forward: bool) -> _Climb:
            own = _Climb(counts, max_parents, prefers_forward)
            while own.step():
                team.check()
                advance(1)
            return own

        forward, backward = team.map(climb, [(True,), (False,)])
    return (backward if backward.gained > forward.gained + _LEAST_GAIN else forward).parents


class _Climb:
    """BIC is a sum over families, so a move changes the gains of only one child, or of two."""

    def __init__(self, counts: Counts, max_parents: int, prefers_forward: bool) -> None:
        self._counts, self._max_parents, n = counts, max_parents, len(counts.sizes)
        self._prefers_forward, self.gained = prefers_forward, 0.0
        # Of a parameter. Scores are in nats a row.
        self._price = math.log(max(counts.weight, 2)) / 2 / counts.weight
        self.parents: Parents = [()] * n
        self._is_parent = np.zeros((n, n), bool)  # [child, parent]
        self._descends = np.eye(n, dtype=bool)  # [column, itself or an ancestor]
        # [child, column]: from adding the column to the child's parents, or removing it.
        self._gains = np.array([self._gains_of(child) for child in range(n)])

    def step(self) -> bool:
        """Make the best move, if it gains."""
        toggles = np.where(self._descends.T, -np.inf, self._gains)
        if self._prefers_forward:  # of equal gains, the one with the first parent
            parent, child = divmod(int(toggles.T.argmax()), len(toggles))
        else:
            child, parent = divmod(int(toggles.argmax()), len(toggles))
        gain, edges = toggles[child, parent], [(child, parent)]
        children, parents = self._is_parent.nonzero()
        n_paths = (self._is_parent[children] & self._descends.T[parents]).sum(axis=1)
        reversals = self._gains[children, parents] + self._gains[parents, children]
        reversals[n_paths > 1] = -np.inf
        if reversals.max(initial=-np.inf) > gain:
            best = reversals.argmax()
            child, parent = int(children[best]), int(parents[best])
            gain, edges = reversals[best], [(child, parent), (parent, child)]
        if gain <= _LEAST_GAIN:
            return False
        for edge in edges:
            self._toggle(*edge)
        self.gained += gain
        return True

    def _toggle(self, child: int, parent: int) -> None:
        self._is_parent[child, parent] ^= True
        self.parents[child] = tuple(self._is_parent[child].nonzero()[0].tolist())
        self._gains[child] = self._gains_of(child)
        if self._is_parent[child, parent]:
            self._descends[self._descends[:, child]] |= self._descends[parent]
            return
        for j in parents_first(self.parents):
            self._descends[j] = self._descends[self._is_parent[j]].any(axis=0)
            self._descends[j, j] = True

    def _gains_of(self, child: int) -> np.ndarray:
        parents, sizes = self.parents[child], self._counts.sizes
        entropy, gains = self._entropy(child, parents), np.full(len(sizes), -np.inf)
        penalty = self._price * (sizes[child] - 1) * math.prod(map(sizes.item, parents))
        for parent in parents:
            lost = self._entropy(child, [j for j in parents if j != parent]) - entropy
            gains[parent] = penalty * (1 - 1 / sizes[parent]) - lost
        if len(parents) < self._max_parents:
            is_open = np.ones(len(sizes), bool)
            is_open[[child, *parents]] = False
            (others,), entropies = is_open.nonzero(), self._counts.entropies
            left = entropies([*parents, child], others) - entropies(parents, others)
            gains[others] = entropy - left - penalty * (sizes[others] - 1)
        return gains

    def _entropy(self, child: int, parents: Sequence[int]) -> float:
        """H(child | parents)."""
        family = self._counts.entropies(parents, np.array([child, *parents[:1]]))
        return float(family[0] - family[1:].sum())
