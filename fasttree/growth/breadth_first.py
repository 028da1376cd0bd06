"""Growing breadth first, for trees with multiway splits or rows in several branches."""

from collections.abc import Callable

import numpy as np

from fasttree.growth.assembly import concatenate_records, enlarged
from fasttree.growth.sample import Sample
from fasttree.growth.settings import GrowthSettings
from fasttree.runtime import tuning
from fasttree.runtime.threads import Team
from fasttree_kernels.grow.classic.frontier import BRANCH, FRONTIER_STATE, Frontier
from fasttree_kernels.grow.classic.grow import grow_frontier
from fasttree_kernels.grow.grower import FULL
from fasttree_kernels.workspace import PENDING, Workspace

_ENTRIES_PER_JOB = 1_000
_MOST_LOGARITHMS = 2**20
_MAX_ENTRIES = 2**31 - 1
# C4.5 divides a row until a part is under `min_cases`, so far heavier rows could fill memory.
_HEAVY_ROW, _PARTS_OF_HEAVY_ROW = 10, 16
_MANY_LEVELS = 0.3  # of the rows; C4.5 leaves such a column out of the mean gain

Grower = Callable[[Workspace], int]
Job = Callable[[], None]


def make_frontier(sample: Sample, n_levels: np.ndarray, growth: GrowthSettings) -> Frontier:
    """With what holds for the whole tree. `with_scratch` makes one that a thread can use."""
    is_averaged = n_levels < _MANY_LEVELS * sample.total * sample.unit
    state = np.zeros(1, FRONTIER_STATE)
    state["unit_weight"], state["few_levels"] = 1 / sample.unit, tuning.TUNING.few_levels
    numbers, state["most_entries"] = np.arange(1.0), _MAX_ENTRIES
    if growth.min_cases is not None:
        if sample.total * sample.unit > _HEAVY_ROW * growth.min_cases * sample.n_rows:
            state["most_entries"] = min(_PARTS_OF_HEAVY_ROW * sample.n_rows + 2**21, _MAX_ENTRIES)
        state["n_classes"] = np.count_nonzero(np.bincount(sample.entries["label"]))
        numbers = np.arange(min(sample.n_rows + 1.0, _MOST_LOGARITHMS))
    return Frontier(
        state=state[0],
        is_averaged=is_averaged | (n_levels == 0) | (n_levels.all() and not is_averaged.any()),
        n_log_n=numbers * np.log2(np.maximum(numbers, 1)),
        branches=np.empty(int(n_levels.max()) + 2, BRANCH),
        entries=np.empty(0, sample.entries.dtype),
        children=np.empty(0, PENDING),
    )


def with_scratch(frontier: Frontier, n_entries: int = 0, n_roots: int = 0) -> Frontier:
    """A copy for one thread, with room for the children of so many nodes and entries."""
    widest = len(frontier.branches)
    return Frontier(
        state=np.array([frontier.state], FRONTIER_STATE)[0],
        is_averaged=frontier.is_averaged,
        n_log_n=frontier.n_log_n,
        branches=np.empty_like(frontier.branches),
        entries=np.empty(min(2 * n_entries + widest, _MAX_ENTRIES), frontier.entries.dtype),
        children=np.empty(4 * n_roots + widest, PENDING),
    )


class _Part:
    """Grows some of one depth's nodes, into entries and children of its own."""

    def __init__(self, roots: np.ndarray, frontier: Frontier) -> None:
        self.roots, self.n_entries = roots, int(roots["stop"][-1] - roots["start"][0])
        self.frontier = with_scratch(frontier, self.n_entries, len(roots))

    def assist(self, work: Workspace) -> int:
        """Only with its passes over rows, since the children must stay in order."""
        return grow_frontier(work, self.roots[:0], self.frontier)

    def __call__(self, work: Workspace) -> int:
        while (
            reason := grow_frontier(work, self.roots, self.frontier)
        ) == FULL and self._make_room():
            pass
        return reason

    def _make_room(self) -> bool:
        """False where it is the workspace that is full."""
        frontier, state = self.frontier, self.frontier.state
        if state["room_needed"] > len(frontier.entries):
            _check_size(state["room_needed"], frontier)
            self.frontier = frontier._replace(
                entries=enlarged(frontier.entries, 2 * state["room_needed"])
            )
        elif state["n_children"] + len(frontier.branches) > len(frontier.children):
            self.frontier = frontier._replace(
                children=enlarged(frontier.children, 4 * len(frontier.children))
            )
        return self.frontier is not frontier


def _check_size(n_entries: int, frontier: Frontier) -> None:
    if n_entries > (most := frontier.state["most_entries"]):
        fix = "Limit max_depth, or fill in columns of many levels."
        if most < _MAX_ENTRIES:
            fix = "Weights count as cases: scale sample_weight to a mean of 1, or raise min_cases."
        raise ValueError(
            "Rows with missing values go down so many branches that one depth of the tree would "
            f"hold over {most:,}. {fix}"
        )


def grow_breadth_first(
    make_jobs: Callable[[list[Grower], int, np.ndarray], list[Job]],
    roots: np.ndarray,
    entries: np.ndarray,
    frontier: Frontier,
    team: Team,
) -> None:
    """`make_jobs` takes the growers of one crew, its number of roots, and the entries."""
    while len(roots):
        n_jobs = min(1 + len(entries) // _ENTRIES_PER_JOB, 4 * team.size - 3)
        parts = [_Part(group, frontier) for group in _even_groups(roots, len(entries), n_jobs)]
        jobs, n_shared = [], max(len(entries), tuning.TUNING.shared_cells)
        for part in parts:
            n_threads = round(team.size * part.n_entries / n_shared)
            jobs += make_jobs([part, *[part.assist] * (n_threads - 1)], len(part.roots), entries)
        team.run(jobs)
        entries, roots = _join([part.frontier for part in parts])


def _even_groups(roots: np.ndarray, n_entries: int, n_groups: int) -> list[np.ndarray]:
    if n_groups == 1:
        return [roots]
    bounds = np.searchsorted(roots["stop"], np.arange(1, n_groups) * (n_entries / n_groups))
    return [group for group in np.split(roots, bounds) if len(group)]


def _join(frontiers: list[Frontier]) -> tuple[np.ndarray, np.ndarray]:
    entries = [frontier.entries[: frontier.state["n_entries"]] for frontier in frontiers]
    children = [frontier.children[: frontier.state["n_children"]] for frontier in frontiers]
    _check_size(sum(map(len, entries)), frontiers[0])
    if len(frontiers) == 1:
        return entries[0], children[0]
    offset = 0
    for own_entries, own_children in zip(entries, children, strict=True):
        own_children["start"] += offset
        own_children["stop"] += offset
        offset += len(own_entries)
    return concatenate_records(entries), concatenate_records(children)
