"""Growing a level at a time, for trees with multiway splits or rows in several branches."""

import functools
from collections.abc import Callable

import numpy as np

from fasttree.growth.assembly import concatenate_records, enlarged
from fasttree.growth.sample import Sample
from fasttree.threads import Team
from fasttree_kernels.classic.grow import grow_level
from fasttree_kernels.classic.level import BRANCH, LEVEL_STATE, Level
from fasttree_kernels.grow import FULL
from fasttree_kernels.workspace import PENDING, Workspace

_ENTRIES_PER_JOB = 1_000
_MAX_ENTRIES = 2**31 - 1
_MANY_LEVELS = 0.3  # of the rows; C4.5 leaves such a column out of the mean gain

Grower = Callable[[Workspace], int]


class _Part:
    """Grows some of a level's nodes, into entries and children of its own."""

    def __init__(
        self, roots: np.ndarray, sample: Sample, n_levels: np.ndarray, n_classes: int
    ) -> None:
        n_entries = int((roots["stop"] - roots["start"]).sum())
        is_averaged = n_levels < _MANY_LEVELS * sample.total * sample.unit
        self._roots, widest = roots, int(n_levels.max()) + 2
        self.level = Level(
            state=np.zeros(1, LEVEL_STATE)[0],
            is_averaged=is_averaged | (n_levels == 0) | (n_levels.all() and not is_averaged.any()),
            digit_ends=np.empty(257, np.int64),
            branches=np.empty(widest, BRANCH),
            entries=np.empty(min(2 * n_entries + widest, _MAX_ENTRIES), sample.entries.dtype),
            children=np.empty(4 * len(roots) + widest, PENDING),
        )
        self.level.state["unit_weight"], self.level.state["n_classes"] = 1 / sample.unit, n_classes

    def __call__(self, work: Workspace) -> int:
        while (reason := grow_level(work, self._roots, self.level)) == FULL and self._make_room():
            pass
        return reason

    def _make_room(self) -> bool:
        """False where it is the workspace that is full."""
        level, state = self.level, self.level.state
        if state["room_needed"] > len(level.entries):
            _check_size(state["room_needed"])
            self.level = level._replace(entries=enlarged(level.entries, 2 * state["room_needed"]))
        elif state["n_children"] + len(level.branches) > len(level.children):
            self.level = level._replace(children=enlarged(level.children, 4 * len(level.children)))
        return self.level is not level


def _check_size(n_entries: int) -> None:
    if n_entries > _MAX_ENTRIES:
        raise ValueError(
            "Rows with missing values go down so many branches that a level of the tree would "
            f"hold over {_MAX_ENTRIES:,}. Limit max_depth, or fill in columns of many levels."
        )


def grow_levels(
    run: Callable[[Grower, np.ndarray], None],
    roots: np.ndarray,
    sample: Sample,
    n_levels: np.ndarray,
    team: Team,
) -> None:
    """`run(grower, entries)` runs a grower to its end, on a workspace that has these entries."""
    entries = sample.entries
    n_classes = int(np.count_nonzero(np.bincount(entries["label"])))
    while len(roots):
        n_jobs = min(1 + len(entries) // _ENTRIES_PER_JOB, 4 * team.size - 3)
        bounds = np.searchsorted(roots["stop"], np.arange(1, n_jobs) * (len(entries) / n_jobs))
        groups = [group for group in np.split(roots, bounds) if len(group)]
        parts = [_Part(group, sample, n_levels, n_classes) for group in groups]
        team.run(functools.partial(run, part, entries) for part in parts)
        entries, roots = _join([part.level for part in parts])


def _join(levels: list[Level]) -> tuple[np.ndarray, np.ndarray]:
    entries = [level.entries[: level.state["n_entries"]] for level in levels]
    children = [level.children[: level.state["n_children"]] for level in levels]
    if len(levels) == 1:
        return entries[0], children[0]
    _check_size(sum(map(len, entries)))
    offset = 0
    for own_entries, own_children in zip(entries, children, strict=True):
        own_children["start"] += offset
        own_children["stop"] += offset
        offset += len(own_entries)
    return concatenate_records(entries), concatenate_records(children)
