"""Growing a forest's trees on all threads."""

import threading
from collections.abc import Callable

import numpy as np

from fasttree.growth.bags import Bags
from fasttree.growth.builder import Builder
from fasttree.growth.training import Preparation, Training
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel
from fasttree.pruning.cost_complexity import Path
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team, even_ranges

_BYTES_PER_EMPTY_TREE = 1_500  # its arrays' headers
_TREES_PER_CHECK = 16


def require_room_for_trees(n_trees: int, like: Tree | None = None) -> None:
    """For so many more trees, of the size of one that was grown or else of the least size."""
    n_bytes = n_trees * (_BYTES_PER_EMPTY_TREE + (like.nbytes if like else 0))
    fix = "Lower n_estimators, or limit the trees with max_depth or min_samples_leaf."
    require_memory(n_bytes, "Growing {} more trees", n_trees, fix=fix)


def tree_seeds(forest_seed: int, n_trees: int) -> np.ndarray:
    """Per tree, the seeds of its bag and of its root. More trees leave the earlier ones' alone."""
    words = np.random.SeedSequence(forest_seed).generate_state(2 * n_trees, np.uint64)
    return (words >> np.uint64(1)).astype(np.int64).reshape(n_trees, 2)


def pruned(tree: Tree, data: Preparation, ccp_alpha: float) -> Tree:
    return Path(TreeModel(*data.shared(), tree), "error").subtree(ccp_alpha) if ccp_alpha else tree


def grow_trees(
    data: Training,
    bags: Bags,
    seeds: np.ndarray,
    ccp_alpha: float,
    on_tree: Callable[[int], object] | None,
) -> list[Tree]:
    """A tree a thread where there are enough of them, and otherwise several threads on each."""
    team, n_classes = data.team, len(data.classes)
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
                builder = Builder(data.binned, n_classes, data.growth, own_team)
                room = sample.entries
            trees[number] = pruned(builder.build(sample, root_seed), data, ccp_alpha)
            if number % _TREES_PER_CHECK == 0:
                require_room_for_trees(len(seeds) - len(trees), trees[number])
            if on_tree is not None:
                on_tree(1)

    team.map(grow_some, [(stop - start,) for start, stop in even_ranges(0, team.size, len(seeds))])
    return [trees[number] for number in range(len(seeds))]
