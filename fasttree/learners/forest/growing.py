"""Growing a forest's trees on all threads."""

import threading
from collections.abc import Iterable

import numpy as np

from fasttree.growth.bags import Bags
from fasttree.growth.training import Preparation, Training
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import Path
from fasttree.runtime.limits import require_memory
from fasttree.runtime.progress import Advance, progress_bar
from fasttree.runtime.threads import Team, even_ranges

_BYTES_PER_EMPTY_TREE = 1_500  # its arrays' headers
_TREES_PER_CHECK = 16


def require_room_for_trees(n_trees: int, like: Tree | None = None) -> None:
    """For so many more trees, of the size of one that was grown or else of the least size."""
    n_bytes = n_trees * (_BYTES_PER_EMPTY_TREE + (like.nbytes if like else 0))
    fix = "Lower n_estimators, or limit the trees with max_depth or min_samples_leaf."
    require_memory(n_bytes, "Growing {} more trees", n_trees, fix=fix)


def _pruned(tree: Tree, data: Preparation, ccp_alpha: float) -> Tree:
    if not ccp_alpha:
        return tree
    return Path(Ensemble.of_tree(data.schema, data.head, tree), "error").subtree(ccp_alpha)


def gather_trees(
    data: Preparation, grown: Iterable[Tree], n_trees: int, ccp_alpha: float
) -> list[Tree]:
    """Trees that are grown elsewhere, as they arrive."""
    trees = []
    with progress_bar(data.verbose, n_trees, "tree") as advance:
        for tree in grown:
            trees.append(_pruned(tree, data, ccp_alpha))
            require_room_for_trees(n_trees - len(trees), trees[-1])
            advance(1)
    return trees


def grow_trees(
    data: Training, bags: Bags, seeds: np.ndarray, ccp_alpha: float, advance: Advance
) -> list[Tree]:
    """A tree a thread where there are enough of them, and otherwise several threads on each."""
    team = data.team
    waiting, lock, trees = iter(enumerate(seeds.tolist())), threading.Lock(), {}

    def next_tree() -> tuple[int, list[int]] | None:
        with lock:
            team.check()
            return next(waiting, None)

    def grow_some(n_threads: int) -> None:
        own_team, builder, room = Team(n_threads, team), None, None
        for number, (bag_seed, root_seed) in iter(next_tree, None):
            sample = bags.draw(bag_seed, room)
            if builder is None or sample.entries is not room:
                builder = data.builder(data.growth, own_team)
                room = sample.entries
            trees[number] = _pruned(builder.build(sample, root_seed), data, ccp_alpha)
            if number % _TREES_PER_CHECK == 0:
                require_room_for_trees(len(seeds) - len(trees), trees[number])
            advance(1)

    team.map(grow_some, [(stop - start,) for start, stop in even_ranges(0, team.size, len(seeds))])
    return [trees[number] for number in range(len(seeds))]
